#version 460
// Averages the occlusion of the 4x4 pixels that lie in this one's plane.
#include "screen.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 19, rgba16f) uniform writeonly image2DArray target;
layout(binding = 20) uniform sampler2DArray noisy;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, screen_size()))) return;
    float depth = depth_at(pixel);
    vec3 position = position_at(pixel, depth), n = texelFetch(noisy, ivec3(pixel, EYE), 0).xyz;
    float tolerance = 3.0 * pixel_width(position);
    vec2 sum = vec2(1e-6);
    for (int i = 0; i < (depth > 0.0 ? 16 : 0); i++) {
        ivec2 tap = clamp(pixel + ivec2(i % 4, i / 4) - 2, ivec2(0), screen_size() - 1);
        float weight = saturate(1.0 - abs(dot(position_at(tap, depth_at(tap)) - position, n)) / tolerance);
        sum += weight * vec2(texelFetch(noisy, ivec3(tap, EYE), 0).w, 1);
    }
    imageStore(target, ivec3(pixel, EYE), vec4(sum.x / sum.y));
}
