#version 460
// Projects a source's own pixels on SH. Each workgroup leaves one partial sum for harmonics.comp.

#include "cube.glsl"
#include "panorama.glsl"
#include "placement.glsl"
#include "sh.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
const uint THREADS = 64u;

layout(binding = 1) uniform sampler2DArray source;
// The fourth components project a white sky.
layout(binding = 2) writeonly buffer Partials { vec4 sums[]; } partials;

shared vec4 shares[THREADS][SH_COUNT];

// The direction of a pixel in the source's own frame, and its solid angle.
vec4 locate(uvec3 pixel, uvec2 size) {
    vec2 centre = vec2(pixel.xy) + 0.5;
#if PANORAMA
    vec2 pitch = vec2(2.0 * PI, PI) / vec2(size);
    vec3 direction = panorama_direction(centre.x * pitch.x - PI, centre.y * pitch.y);
    return vec4(direction, length(direction.xz) * pitch.x * pitch.y);
#else
    float pitch = 2.0 / float(size.x);
    return vec4(cube_direction(pixel, size.x), cube_density(cube_uv(centre, size.x)) * pitch * pitch);
#endif
}

void main() {
    uvec2 size = textureSize(source, 0).xy, stride = 2u * gl_NumWorkGroups.xy * gl_WorkGroupSize.xy;
    vec4 sums[SH_COUNT];
    for (int i = 0; i < SH_COUNT; i++) sums[i] = vec4(0.0);
    for (uint y = 2u * gl_GlobalInvocationID.y; y < size.y; y += stride.y) {
        for (uint x = 2u * gl_GlobalInvocationID.x; x < size.x; x += stride.x) {
            // Four pixels and no branch, so that their loads wait together.
            for (uint corner = 0u; corner < 4u; corner++) {
                uvec2 wanted = uvec2(x, y) + uvec2(corner & 1u, corner >> 1);
                uvec3 pixel = uvec3(min(wanted, size - 1u), gl_WorkGroupID.z);
                vec4 place = locate(pixel, size);
                vec3 radiance = placed_radiance(texelFetch(source, ivec3(pixel), 0).rgb, place.xyz);
                vec4 light = vec4(radiance, 1.0) * (wanted == pixel.xy ? place.w : 0.0);
                float basis[SH_COUNT] = sh_basis(turn_about_y(place.xyz, rotation));
                for (int i = 0; i < SH_COUNT; i++) sums[i] += light * basis[i];
            }
        }
    }

    uint thread = gl_LocalInvocationIndex;
    shares[thread] = sums;
    barrier();
    if (thread >= SH_COUNT) return;
    vec4 sum = vec4(0.0);
    for (uint other = 0u; other < THREADS; other++) sum += shares[other][thread];
    uint group = (gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y) * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    partials.sums[group * SH_COUNT + thread] = sum;
}
