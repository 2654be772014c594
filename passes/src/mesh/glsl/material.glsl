// The material template: the standard values and maps make a Surface, then the material's own
// code may change it.
#include "surface.glsl"
#include "view.glsl"
#include "interpolants.glsl"
#include "material_data.glsl"

#define MATERIAL materials.at[material_index]

// Maps come in groups, so that few materials need shaders of their own. Unused ones are white.
#if CORE_MAPS
layout(binding = 20) uniform sampler2D base_color_map;
layout(binding = 21) uniform sampler2D metallic_roughness_map;
layout(binding = 22) uniform sampler2D normal_map;
layout(binding = 23) uniform sampler2D occlusion_map;
layout(binding = 24) uniform sampler2D emissive_map;
#endif
#if SPECULAR_MAPS
layout(binding = 25) uniform sampler2D specular_map;
layout(binding = 26) uniform sampler2D specular_color_map;
#endif
#if LAYER_MAPS
layout(binding = 27) uniform sampler2D layer_color_map;
layout(binding = 28) uniform sampler2D layer_weight_map;
layout(binding = 29) uniform sampler2D layer_roughness_map;
layout(binding = 30) uniform sampler2D layer_normal_map;
#endif
#if LIGHT_MAPPED
layout(binding = 31) uniform sampler2D light_map;
#endif

struct Fragment {
    vec3 position;
    vec3 to_viewer;
    vec3 normal; // Turned to the side that is seen.
    vec4 uvs;
    vec4 color;
};

vec2 map_uv(Fragment f, uint slot) {
    MapData map = MATERIAL.maps[slot];
    return mat2(map.matrix) * (map.uv_set == 0u ? f.uvs.xy : f.uvs.zw) + map.offset;
}

vec4 read_map(sampler2D map, Fragment f, uint slot) { return texture(map, map_uv(f, slot), VIEW.mip_bias); }

// Tangent (growing u), bitangent (falling v, as in glTF) and normal, all turned with the side seen.
mat3 uv_frame(Fragment f, vec2 uv) {
    vec3 dx = dFdx(f.position), dy = dFdy(f.position);
    vec2 du = dFdx(uv), dv = dFdy(uv);
    float side = gl_FrontFacing ? 1.0 : -1.0, winding = du.x * dv.y - dv.x * du.y < 0.0 ? -1.0 : 1.0;
    bool given = vertex_tangent.w != 0.0;
    vec3 t = given ? vertex_tangent.xyz : winding * (dv.y * dx - du.y * dy);
    t = normalize_or(t - f.normal * dot(t, f.normal), unpack_direction(0u));
    vec3 b = cross(side * f.normal, t);
    b *= (given ? vertex_tangent.w : winding * dot(b, dv.x * dx - du.x * dy)) < 0.0 ? -1.0 : 1.0;
    return mat3(side * t, side * b, f.normal);
}

vec3 mapped_normal(sampler2D map, Fragment f, uint slot, float scale) {
    vec3 n = (2.0 * read_map(map, f, slot).xyz - 1.0) * vec3(scale, scale, 1);
    return normalize_or(uv_frame(f, MATERIAL.maps[slot].uv_set == 0u ? f.uvs.xy : f.uvs.zw) * n, f.normal);
}

// A normal that faces away from the viewer would reflect what is inside the object.
vec3 facing(vec3 n, vec3 v) { return normalize_or(n + v * max(0.01 - dot(n, v), 0.0), v); }

Fragment fragment() {
    Fragment f = Fragment(position_and_scale.xyz, to_viewer(position_and_scale.xyz), vec3(0), vertex_uvs, vertex_color);
    vec3 face = cross(normalize_or(dFdy(f.position), vec3(0)), normalize_or(dFdx(f.position), vec3(0)));
    f.normal = normalize_or(gl_FrontFacing ? vertex_normal : -vertex_normal, normalize_or(face, f.to_viewer));
    return f;
}

#if MATERIAL_SURFACE
void material_surface(Fragment fragment, vec4 parameters[2], inout Surface surface) {
#include "surface_code.glsl"
}
#endif

#if MATERIAL_EYE
// Moves the first UV set to where the refracted view meets the iris, a disc about its middle.
// Returns how far inside the iris that is, and its normal, which leans in as the cornea leans out.
vec4 look_into_eye(inout Fragment f) {
    mat3 frame = uv_frame(f, f.uvs.xy);
    float radius = MATERIAL.layer_weight, dome = saturate(1.0 - square(distance(f.uvs.xy, vec2(0.5)) / radius));
    vec3 ray = refract(-f.to_viewer, f.normal, 1.0 / MATERIAL.ior) * frame;
    f.uvs.xy += vec2(ray.x, -ray.y) * dome * MATERIAL.depth / max(-ray.z, 0.1);
    vec2 outward = (f.uvs.xy - 0.5) / radius;
    return vec4(normalize(frame * vec3(-outward.x, outward.y, 1)), 1.0 - smoothstep(0.9, 1.0, length(outward)));
}
#endif

// `depth` is the thickness of a volume, in the world's units.
Surface evaluate_material(Fragment f, out float depth) {
#if MATERIAL_EYE
    vec4 iris = look_into_eye(f);
#endif
    vec4 color = MATERIAL.base_color * f.color;
    Surface s = Surface(
        MATERIAL.model, vec3(0), 1.0, MATERIAL.metallic, MATERIAL.roughness, MATERIAL.reflectance,
        MATERIAL.specular, 1.0, MATERIAL.emissive, f.normal, f.normal,
        MATERIAL.layer_color, MATERIAL.layer_weight, MATERIAL.layer_roughness, f.normal, false);
    depth = MATERIAL.depth * position_and_scale.w;
#if CORE_MAPS
    color *= read_map(base_color_map, f, 0);
    vec4 finish = read_map(metallic_roughness_map, f, 1);
    s.metallic *= finish.b;
    s.roughness *= finish.g;
    s.normal = mapped_normal(normal_map, f, 2, MATERIAL.normal_scale);
    s.occlusion = mix(1.0, read_map(occlusion_map, f, 3).r, MATERIAL.occlusion_strength);
    s.emissive *= read_map(emissive_map, f, 4).rgb;
#endif
#if SPECULAR_MAPS
    s.specular *= read_map(specular_map, f, 5).a;
    s.reflectance *= read_map(specular_color_map, f, 6).rgb;
#endif
#if LAYER_MAPS
    s.layer_color *= read_map(layer_color_map, f, 7).rgb;
    s.layer_weight *= read_map(layer_weight_map, f, 8)[MATERIAL.maps[8].channel];
    float scale = read_map(layer_roughness_map, f, 9)[MATERIAL.maps[9].channel];
    s.layer_roughness *= scale;
    depth *= scale;
    s.layer_normal = mapped_normal(layer_normal_map, f, 10, MATERIAL.layer_normal_scale);
#endif
    s.base_color = color.rgb;
    s.alpha = color.a;
#if MATERIAL_CURVATURE
    float curvature = length(fwidth(f.normal)) / max(length(fwidth(f.position)), 1e-20);
    s.layer_roughness = sqrt(saturate(s.layer_weight * curvature));
#elif MATERIAL_HAIR
    s.layer_normal = uv_frame(f, f.uvs.xy)[1];
#elif MATERIAL_EYE
    s.layer_normal = iris.xyz;
    s.layer_weight = iris.w;
#endif
#if MATERIAL_SURFACE
    material_surface(f, MATERIAL.parameters, s);
#endif
#if MATERIAL_MASKED
    if (s.alpha < MATERIAL.alpha_cutoff) discard;
#endif
    // A handedness without a normal marks points and lines that have no surface to light.
    if (vertex_normal == vec3(0) && vertex_tangent.w != 0.0) s.model = MODEL_UNLIT;
    if (s.model == MODEL_UNLIT) s.emissive += s.base_color;
    s.base_color = clamp(s.base_color, 0.0, 1.0);
    s.reflectance = clamp(s.reflectance, 0.0, 1.0);
    s.metallic = saturate(s.metallic);
    s.roughness = saturate(s.roughness);
    s.normal = facing(s.normal, f.to_viewer);
    return s;
}
