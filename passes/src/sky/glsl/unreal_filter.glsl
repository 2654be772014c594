#version 460
// The reference algorithm's GGX filter: importance samples, each from the mip whose texels are as large as its share.

#include "cube.glsl"
#include "face_pass.glsl"
#include "ggx.glsl"

layout(binding = 2) uniform samplerCube source;
layout(binding = 3) uniform Lobe { float roughness; };

vec3 shade(uvec3 texel) {
    vec3 normal = cube_direction(texel, size);
    if (roughness < 0.01) return textureLod(source, normal, 0.0).rgb;

    uint count = roughness < 0.1 ? 32u : 64u;
    float alpha = roughness * roughness, top = float(textureSize(source, 0).x);
    float texel_angle = 2.0 * 4.0 * PI / (6.0 * top * top);
    mat3 frame = tangent_frame(normal);
    vec4 sum = vec4(0.0);
    for (uint i = 0u; i < count; i++) {
        vec2 u = hammersley(i, count);
        vec3 light;
        float density, weight;
        if (roughness > 0.99) {
            light = spherical_direction(u.x, sqrt(u.y));
            // Point 0 has density 0; it gets the last mip.
            density = max(light.z / PI, 1e-9);
            weight = 1.0;
        } else {
            vec3 half_vector = ggx_half_vector(u * vec2(1.0, 0.995), alpha);
            light = reflect(vec3(0.0, 0.0, -1.0), half_vector);
            density = ggx_d(half_vector.z, alpha) / 4.0;
            weight = light.z;
        }
        if (weight > 0.0) {
            float level = -0.5 * log2(float(count) * density * texel_angle);
            sum += vec4(textureLod(source, frame * light, level).rgb, 1.0) * weight;
        }
    }
    return sum.rgb / sum.a;
}
