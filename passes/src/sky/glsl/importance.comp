#version 460
// Fills the importance table: a workgroup for each row, and then one for their totals.

#include "brightness.glsl"
#include "cube.glsl"
#include "importance.glsl"

layout(local_size_x = IMPORTANCE_SIZE) in;

layout(binding = 0) buffer Importance { float sums[]; } importance;

#if TOTALS
const uint COUNT = IMPORTANCE_ROWS;

float term(uint row) {
    return importance.sums[(row + 1u) * IMPORTANCE_SIZE - 1u];
}
#else
const uint COUNT = IMPORTANCE_SIZE;
layout(binding = 1) uniform samplerCube source;

float term(uint x) {
    uvec3 texel = uvec3(x, gl_WorkGroupID.x % IMPORTANCE_SIZE, gl_WorkGroupID.x / IMPORTANCE_SIZE);
    // The integral of the bilinear sky over the cell: a sun spills into its neighbours, so they must be drawn too.
    vec4 light = vec4(0.0);
    for (int tap = 0; tap < 4; tap++) {
        vec2 uv = cube_uv(vec2(texel.xy) + 0.25 + 0.5 * vec2(tap & 1, tap >> 1), IMPORTANCE_SIZE);
        vec3 radiance = textureLod(source, cube_vector(texel.z, uv), 0.0).rgb;
        light += vec4(radiance, 1.0) * (cube_density(uv) / float(4u * IMPORTANCE_TOTALS));
    }
    return direction_weight(light);
}
#endif

shared float sums[COUNT];

void main() {
    uint thread = gl_LocalInvocationIndex, start = TOTALS != 0 ? IMPORTANCE_TOTALS : gl_WorkGroupID.x * COUNT;
    for (uint i = thread; i < COUNT; i += IMPORTANCE_SIZE) sums[i] = term(i);
    barrier();
    // In order, on one thread: the rounding of a parallel scan can make a running sum fall.
    if (thread == 0u) {
        float sum = 0.0;
        for (uint i = 0u; i < COUNT; i++) sums[i] = sum += sums[i];
    }
    barrier();
    for (uint i = thread; i < COUNT; i += IMPORTANCE_SIZE) importance.sums[start + i] = sums[i];
}
