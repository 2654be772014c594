#version 460
// Unwraps a cube into an equirectangular picture, which is `height` rows of the target from `top`.
#include "constants.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
uniform samplerCube cube;
layout(rgba32f) uniform writeonly image2D target;
uniform Panorama {
    uint top;
    uint height;
};

void main() {
    uvec2 size = uvec2(imageSize(target).x, height), texel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(texel, size))) return;
    vec2 angles = PI * ((vec2(texel) + 0.5) / vec2(size) * vec2(2, 1) - vec2(1, 0));
    vec3 direction = vec3(sin(angles.y) * cos(angles.x), cos(angles.y), sin(angles.y) * sin(angles.x));
    imageStore(target, ivec2(texel.x, top + texel.y), textureLod(cube, direction, 0.0));
}
