#version 460
// The split sum's second factor: specular albedo is f0 * red + f90 * green. NoV runs across and roughness down.

#include "ggx.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform writeonly image2D target;

const uint SAMPLES = 512u;

void main() {
    if (any(greaterThanEqual(ivec2(gl_GlobalInvocationID.xy), imageSize(target)))) return;
    vec2 at = (vec2(gl_GlobalInvocationID.xy) + 0.5) / vec2(imageSize(target));
    float no_v = at.x, alpha = at.y * at.y;
    vec3 view = spherical_direction(0.0, no_v);
    vec3 stretch = vec3(alpha, alpha, 1.0), stretched = normalize(view * stretch);

    // Visible normals as points of a spherical cap (Dupuy and Benyoub, 2023); their weights never exceed 1.
    vec2 sum = vec2(0.0);
    for (uint i = 0u; i < SAMPLES; i++) {
        vec2 u = hammersley(i, SAMPLES) + 0.5 / float(SAMPLES);
        vec3 half_vector = normalize((spherical_direction(u.y, mix(1.0, -stretched.z, u.x)) + stretched) * stretch);
        float no_l = max(reflect(-view, half_vector).z, 0.0);
        float fresnel = pow(clamp(1.0 - dot(view, half_vector), 1e-6, 1.0), 5.0);
        sum += vec2(1.0 - fresnel, fresnel) * no_l * ggx_visibility(no_v, no_l, alpha);
    }
    // 4 NoV / G1(V), which the density of visible normals leaves over.
    float scale = 2.0 * (no_v + length(view * stretch));
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), vec4(sum * (scale / float(SAMPLES)), 0.0, 1.0));
}
