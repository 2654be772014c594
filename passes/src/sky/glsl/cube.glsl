// Vulkan's cube faces, in the order +X, -X, +Y, -Y, +Z, -Z. On a face, uv runs from -1 to 1, right and down.

#include "constants.glsl"

// The direction through a point of a face. Its largest component is 1.
vec3 cube_vector(uint face, vec2 uv) {
    float side = (face & 1u) == 0u ? 1.0 : -1.0;
    if (face < 2u) return vec3(side, -uv.y, -side * uv.x);
    if (face < 4u) return vec3(uv.x, side, side * uv.y);
    return vec3(side * uv.x, -uv.y, side);
}

// A face's right, down and forward.
mat3 cube_axes(uint face) {
    vec3 forward = cube_vector(face, vec2(0.0));
    return mat3(cube_vector(face, vec2(1.0, 0.0)) - forward, cube_vector(face, vec2(0.0, 1.0)) - forward, forward);
}

// The inverse of cube_vector, for a direction of any length.
vec2 cube_uv(vec3 direction, out uint face) {
    vec3 size = abs(direction);
    float major = max(size.x, max(size.y, size.z));
    face = size.x == major ? uint(direction.x < 0.0)
         : size.y == major ? 2u + uint(direction.y < 0.0)
                           : 4u + uint(direction.z < 0.0);
    return (direction * cube_axes(face)).xy / major;
}

// From a position in texels, where centres are at halves, to uv.
vec2 cube_uv(vec2 position, uint size) {
    return position * (2.0 / float(size)) - 1.0;
}

// The unit direction through the centre of a texel; z is the face.
vec3 cube_direction(uvec3 texel, uint size) {
    return normalize(cube_vector(texel.z, cube_uv(vec2(texel.xy) + 0.5, size)));
}

// Solid angle per unit area of a face.
float cube_density(vec2 uv) {
    float cosine = inversesqrt(1.0 + dot(uv, uv));
    return cosine * cosine * cosine;
}

// The solid angle of a rectangle of a face, by Gauss's rule: the closed form cancels to noise for small texels.
float cube_solid_angle(vec2 centre, vec2 extent) {
    vec2 node = extent * 0.28867513;
    vec2 mirrored = vec2(node.x, -node.y);
    float sum = cube_density(centre + node) + cube_density(centre - node)
              + cube_density(centre + mirrored) + cube_density(centre - mirrored);
    return 0.25 * sum * extent.x * extent.y;
}
