#version 460
// Integrates a cube over each texel of another, whose size is no less than an eighth.

#include "cube.glsl"
#include "placement.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

#if ALIGNED
layout(binding = 1) uniform sampler2DArray source;
#else
layout(binding = 1) uniform samplerCube source;
#endif
layout(binding = 2) uniform writeonly image2DArray target;

void main() {
    uvec3 texel = gl_GlobalInvocationID;
    uint size = imageSize(target).x, source_size = textureSize(source, 0).x;
    if (max(texel.x, texel.y) >= size) return;

    vec4 light = vec4(0.0);
#if ALIGNED
    if (size == source_size) {
        vec3 radiance = placed_radiance(texelFetch(source, ivec3(texel), 0).rgb, cube_direction(texel, size));
        imageStore(target, ivec3(texel), vec4(radiance, 1.0));
        return;
    }
    // Each source texel counts by the area that it shares. Edges are whole multiples of 1 / (size * source_size).
    uvec2 low = texel.xy * source_size, high = low + source_size;
    uvec2 first = uvec2((vec2(low) + 0.5) / float(size));
    for (uint y = first.y; y * size < high.y; y++) {
        for (uint x = first.x; x * size < high.x; x++) {
            vec2 from = vec2(max(uvec2(x, y) * size, low)), to = vec2(min(uvec2(x + 1u, y + 1u) * size, high));
            vec2 uv = cube_uv(0.5 * (from + to), size * source_size);
            float area = cube_solid_angle(uv, max(to - from, 0.0) * (2.0 / float(size * source_size)));
            vec3 radiance = texelFetch(source, ivec3(x, y, texel.z), 0).rgb;
            light += vec4(placed_radiance(radiance, cube_vector(texel.z, uv)), 1.0) * (area * float(size));
        }
    }
#else
    // Bilinear taps this close give each source texel its share to within a percent, or two at a corner of a small cube.
    uint taps = (4u * source_size + size - 1u) / size;
    for (uint y = 0u; y < taps; y++) {
        for (uint x = 0u; x < taps; x++) {
            vec2 uv = cube_uv(vec2(texel.xy) + (vec2(x, y) + 0.5) / float(taps), size);
            vec3 direction = cube_vector(texel.z, uv);
            vec3 radiance = textureLod(source, turn_about_y(direction, -rotation), 0.0).rgb;
            light += vec4(placed_radiance(radiance, direction), 1.0) * (cube_density(uv) / float(taps * taps));
        }
    }
#endif
    imageStore(target, ivec3(texel), light / light.a);
}
