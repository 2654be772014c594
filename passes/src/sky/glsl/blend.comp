#version 460
// Mixes two filtered skies: one mip of their cubes, or their harmonics. Filtering is linear, so this is exact.

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform Blend { float fraction; };

#if HARMONICS
layout(binding = 1) readonly buffer From { vec4 values[]; } from;
layout(binding = 2) readonly buffer To { vec4 values[]; } to;
layout(binding = 3) writeonly buffer Target { vec4 values[]; } target;

void main() {
    uint i = gl_LocalInvocationIndex;
    if (i < target.values.length()) target.values[i] = from.values[i] * (1.0 - fraction) + to.values[i] * fraction;
}
#else
layout(binding = 1) uniform sampler2DArray from;
layout(binding = 2) uniform sampler2DArray to;
layout(binding = 3) uniform writeonly image2DArray target;

void main() {
    ivec3 texel = ivec3(gl_GlobalInvocationID);
    if (max(texel.x, texel.y) >= imageSize(target).x) return;
    imageStore(target, texel, texelFetch(from, texel, 0) * (1.0 - fraction) + texelFetch(to, texel, 0) * fraction);
}
#endif
