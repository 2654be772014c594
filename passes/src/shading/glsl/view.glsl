// The view being drawn.
#include "view_data.glsl"

layout(binding = 0, std430) readonly buffer Views { View at[]; } views;
layout(binding = 1) uniform ViewChoice { uint view_index; };

#if COMPUTE_SHADER
#define EYE int(gl_GlobalInvocationID.z)
#else
#extension GL_EXT_multiview : require
#define EYE gl_ViewIndex
#endif
#define VIEW views.at[view_index + EYE]

// In omnidirectional stereo each direction is seen from its own point on a circle. The circle
// shrinks towards the poles, where left and right have no meaning.
vec3 stereo_shift(vec3 position) {
    return VIEW.eye_offset == 0.0 ? vec3(0) : VIEW.eye_offset * cross(normalize(position), vec3(0, 1, 0));
}

vec3 world_position(vec2 uv, float depth) {
    vec4 p = VIEW.world_from_clip * vec4(2.0 * uv - 1.0, depth, 1);
    return p.xyz / p.w + stereo_shift(p.xyz);
}

vec3 to_viewer(vec3 position) { return normalize(VIEW.eye.xyz - position * VIEW.eye.w); }

// The width of a pixel at a position.
float pixel_width(vec3 position) { return VIEW.texel * (VIEW.clip_from_world * vec4(position, 1)).w; }

// What is left of light from a position after fog that thins exponentially with height.
float fog_transmittance(vec3 position) {
    vec3 ray = position - VIEW.eye.xyz * VIEW.eye.w;
    float rise = clamp(VIEW.fog_falloff * ray.y, -60.0, 60.0);
    float mean = abs(rise) > 1e-3 ? (1.0 - exp(-rise)) / rise : 1.0;
    return exp(-VIEW.fog_density * length(ray) * mean);
}
