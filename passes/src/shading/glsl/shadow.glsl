// Reads shadow maps. The views of the lights' maps come first in `views`, in the order of their layers.
#include "surface.glsl"
#include "view.glsl"

layout(binding = 8) uniform sampler2DArray shadow_maps;

// The side of the filter, in pairs of texels.
#if LIGHTS_PUNCTUAL || LIGHTS_AREA
const int SHADOW_TAPS = 2;
#else
const int SHADOW_TAPS = 1;
#endif

bool in_shadow_map(uint view, vec3 position) {
    vec4 clip = views.at[view].clip_from_world * vec4(position, 1);
    float margin = 1.0 - 16.0 / textureSize(shadow_maps, 0).x;
    return max(abs(clip.x), abs(clip.y)) < margin * clip.w;
}

// How much light arrives, and how far behind the first surface the position lies.
vec2 read_shadow(uint view, uint layer, vec3 position, vec3 normal, vec3 l) {
    mat4 clip_from_world = views.at[view].clip_from_world;
    float texel = views.at[view].texel * (clip_from_world * vec4(position, 1)).w;

    // Lifts the filter's whole footprint off the surface, on the side that faces the light.
    float NoL = dot(normal, l), lift = (0.3 + 1.2 * SHADOW_TAPS * sqrt(saturate(1.0 - NoL * NoL))) * texel;
    vec4 clip = clip_from_world * vec4(position + normal * (NoL < 0.0 ? -lift : lift) + l * texel, 1);
    vec3 p = clip.xyz / clip.w;

    float size = textureSize(shadow_maps, 0).x, scale = views.at[view].depth_scale;
    bool perspective = views.at[view].eye.w != 0.0;
    vec2 center = (0.5 * p.xy + 0.5) * size, corner = round(center), sum = vec2(0);
    for (int i = 0; i < SHADOW_TAPS * SHADOW_TAPS; i++) {
        vec2 tap = corner + 2.0 * vec2(i % SHADOW_TAPS, i / SHADOW_TAPS) - (SHADOW_TAPS - 1);
        vec4 depth = textureGather(shadow_maps, vec3(tap / size, layer));
        vec4 x = clamp(SHADOW_TAPS - abs(tap.x + vec4(-0.5, 0.5, 0.5, -0.5) - center.x), 0.0, 1.0);
        vec4 y = clamp(SHADOW_TAPS - abs(tap.y + vec4(0.5, 0.5, -0.5, -0.5) - center.y), 0.0, 1.0);
        vec4 behind = perspective ? clip.w - scale / max(depth, 1e-20) : (depth - max(p.z, 0.0)) * scale;
        sum += vec2(dot(x * y, step(behind, vec4(0))), dot(x * y, max(behind, 0.0)));
    }
    return sum / square(2 * SHADOW_TAPS - 1);
}
