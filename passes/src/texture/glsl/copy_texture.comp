#version 460
// Copies a box of texels. Each thread takes ROWS of them: one load in flight per thread cannot keep memory busy.

#include "srgb.glsl"

layout(local_size_x = GROUP_X, local_size_y = GROUP_Y, local_size_z = GROUP_Z) in;

layout(binding = 0) uniform SOURCE_TYPE source;
layout(binding = 1) writeonly uniform TARGET_TYPE target;
layout(binding = 2) uniform Copy {
    uvec3 source_offset;
    uvec3 target_offset;
    uvec3 extent;
    uint encode; // The target is sRGB, seen through a linear view.
};

#if SOURCE_D2
#define in_source(at) ivec2(at + source_offset)
#else
#define in_source(at) ivec3(at + source_offset)
#endif

#if TARGET_D2
#define in_target(at) ivec2(at + target_offset)
#else
#define in_target(at) ivec3(at + target_offset)
#endif

uvec3 position(uint row) {
    return gl_WorkGroupID * uvec3(GROUP_X, GROUP_Y * ROWS, GROUP_Z) + gl_LocalInvocationID + uvec3(0, row * GROUP_Y, 0);
}

void main() {
    TEXEL_TYPE texels[ROWS];
    for (uint row = 0; row < ROWS; row++) {
        texels[row] = texelFetch(source, in_source(min(position(row), extent - 1)), 0);
    }
#if VALUE_FLOAT
    if (encode != 0) {
        for (uint row = 0; row < ROWS; row++) texels[row].rgb = srgb_encode(texels[row].rgb);
    }
#endif
    for (uint row = 0; row < ROWS; row++) {
        if (all(lessThan(position(row), extent))) imageStore(target, in_target(position(row)), texels[row]);
    }
}
