// Both stages of the plain renderer. The depth passes run the vertex stage alone.
#extension GL_EXT_samplerless_texture_functions : require

layout(set = 0, binding = 0) uniform View { mat4 to_clip; mat4 to_shadow; vec4 light; } view;

#ifdef VERTEX
layout(set = 0, binding = 1) readonly buffer Objects { mat4 transforms[]; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uint object;
layout(location = 0) out vec3 world_normal;
layout(location = 1) out vec3 in_shadow_map;
invariant gl_Position;

void main() {
    vec4 world = transforms[object] * vec4(position, 1.0);
    world_normal = mat3(transforms[object]) * normal;
    in_shadow_map = (view.to_shadow * world).xyz;
    gl_Position = view.to_clip * world;
}
#else
layout(set = 1, binding = 0) uniform texture2D shadow_map;
layout(set = 2, binding = 0) uniform Material { vec4 color; };
layout(location = 0) in vec3 world_normal;
layout(location = 1) in vec3 in_shadow_map;
layout(location = 0) out vec4 shaded;

void main() {
    vec2 uv = clamp(in_shadow_map.xy * vec2(0.5, -0.5) + 0.5, 0.0, 0.9999);
    float lit = step(texelFetch(shadow_map, ivec2(uv * textureSize(shadow_map, 0)), 0).r, in_shadow_map.z + 1e-3);
    shaded = vec4(color.rgb * lit * max(dot(normalize(world_normal), -view.light.xyz), 0.0), 1.0);
}
#endif
