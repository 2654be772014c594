#version 450
#extension GL_EXT_samplerless_texture_functions : require

// Hashes a texel of each input, the pixel and the constants. Values are whole 255ths, which every format in use keeps.

#if PUSH
layout(push_constant)
#else
layout(binding = LAST_BINDING)
#endif
uniform Constants {
    uvec4 values; // The frame, the pass, and whether a draw covers only part of its target.
} constants;

uint hash(uint state, uint value) {
    state = (state ^ value) * 0x9e3779b1u;
    return state ^ (state >> 15);
}

uint seed() {
    return hash(hash(1u, constants.values.x), constants.values.y);
}

#ifdef GL_VERTEX_SHADER

// Covers everything right of an edge, at one depth. It is symmetric in y, so a flipped viewport draws the same pixels.
void main() {
    float edge = constants.values.z == 0u ? -1.0 : float(seed() & 15u) / 8.0 - 1.0;
    vec2 corner = gl_VertexIndex == 2 ? vec2(9.0, 0.0) : vec2(edge, gl_VertexIndex == 0 ? -9.0 : 9.0);
    // Later passes are nearer, as in a frame sorted back to front, but some of their draws still fail the test.
    gl_Position = vec4(corner, float((constants.values.y + (seed() >> 29)) & 255u) / 255.0, 1.0);
}

#else

#if CUBE && COMBINED
#define INPUT samplerCube
#define FETCH(image, at) textureLod(image, vec3(at.xyz & 63u) - 31.5, 0.0)
#elif CUBE
layout(binding = LAST_BINDING) uniform sampler nearest;
#define INPUT textureCube
#define FETCH(image, at) textureLod(samplerCube(image, nearest), vec3(at.xyz & 63u) - 31.5, 0.0)
#else
#if COMBINED
#define INPUT sampler2D
#else
#define INPUT texture2D
#endif
#define FETCH(image, at) fetch(image, at)
// `at` is in 1024ths of the width, the height and the mips.
vec4 fetch(INPUT image, uvec3 at) {
    ivec3 texel = ivec3(at * uvec3(textureSize(image, 0), textureQueryLevels(image)) >> 10);
    return texelFetch(image, min(texel.xy >> texel.z, max((textureSize(image, 0) >> texel.z) - 1, 0)), texel.z);
}
#endif

#if INPUTS > 0
layout(binding = 0) uniform INPUT input0;
#endif
#if INPUTS > 1
layout(binding = 1) uniform INPUT input1;
#endif
#if INPUTS > 2
layout(binding = 2) uniform INPUT input2;
#endif
#if INPUTS > 3
layout(binding = 3) uniform INPUT input3;
#endif

uint mix_inputs(uvec2 pixel) {
    uint state = hash(seed(), pixel.x << 16 | pixel.y);
    uvec3 at = uvec3(state, state >> 10, state >> 20) & 1023u;
#if INPUTS > 0
    state = hash(state, packUnorm4x8(FETCH(input0, at)));
#endif
#if INPUTS > 1
    state = hash(state, packUnorm4x8(FETCH(input1, at)));
#endif
#if INPUTS > 2
    state = hash(state, packUnorm4x8(FETCH(input2, at)));
#endif
#if INPUTS > 3
    state = hash(state, packUnorm4x8(FETCH(input3, at)));
#endif
    return state;
}

#ifdef GL_COMPUTE_SHADER

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;
layout(binding = INPUTS, FORMAT) uniform writeonly image2D target;

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (all(lessThan(pixel, imageSize(target)))) {
        imageStore(target, ivec2(pixel), unpackUnorm4x8(mix_inputs(pixel)));
    }
}

#else

#if OUTPUTS > 0
layout(location = 0) out vec4 colors[OUTPUTS];
#endif

void main() {
#if OUTPUTS > 0
    uint state = mix_inputs(uvec2(gl_FragCoord.xy));
    for (uint i = 0u; i < OUTPUTS; i++) {
        colors[i] = unpackUnorm4x8(hash(state, i));
    }
#endif
}

#endif
#endif
