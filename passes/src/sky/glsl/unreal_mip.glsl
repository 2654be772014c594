#version 460
// One mip of the reference algorithm's chain: nine bilinear taps of the mip above, which reach across face edges.

#include "cube.glsl"
#include "face_pass.glsl"

layout(binding = 2) uniform samplerCube source;

const vec2 RING[4] = vec2[](vec2(1.0, 0.0), vec2(0.0, 1.0), vec2(0.7, 0.7), vec2(0.7, -0.7));

vec3 shade(uvec3 texel) {
    vec2 uv = cube_uv(vec2(texel.xy) + 0.5, size);
    vec3 centre = cube_vector(texel.z, uv), normal = normalize(centre);
    vec3 tangent = normalize(cross(cube_vector(texel.z, uv + vec2(0.0, 1.0)), normal));
    mat2x3 frame = mat2x3(tangent, cross(normal, tangent)) * (4.0 / float(size));

    vec3 sum = textureLod(source, centre, 0.0).rgb;
    for (int i = 0; i < 4; i++) {
        vec3 offset = frame * RING[i];
        sum += 0.375 * (textureLod(source, centre + offset, 0.0).rgb + textureLod(source, centre - offset, 0.0).rgb);
    }
    return sum / 4.0;
}
