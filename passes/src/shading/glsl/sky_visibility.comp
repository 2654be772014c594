#version 460
// Adds this frame's sky directions to two sums per lobe, shadowed and not. Their ratio scales the
// filtered sky (Heitz et al. 2018), so open and wholly hidden places have no noise at all.
#include "brdf.glsl"
#include "screen.glsl"
#include "shadow.glsl"
#if DEFERRED
#include "gbuffer.glsl"
#endif

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 19, rgba16f) uniform writeonly image2DArray target;
layout(binding = 20, rgba32f) uniform image2DArray sums;
layout(binding = 21) uniform Directions {
    uint first_direction;
    uint direction_count;
};

// A few hundred directions cannot resolve a narrower lobe.
const float MIN_ALPHA = 0.12;

void main() {
    ivec3 texel = ivec3(gl_GlobalInvocationID);
    if (any(greaterThanEqual(texel.xy, screen_size()))) return;
    float depth = depth_at(texel.xy);
    vec3 position = position_at(texel.xy, depth), v = to_viewer(position);
    vec3 face = face_normal(texel.xy, depth, v), n = face;
    float alpha = 0.3;
#if DEFERRED
    Surface s = surface_at(texel.xy);
    n = s.normal;
    alpha = max(square(s.roughness), MIN_ALPHA);
#endif

    vec4 sum = imageLoad(sums, texel);
    for (uint i = 0; i < (depth > 0.0 ? direction_count : 0); i++) {
        uint view = first_direction + i;
        vec3 l = views.at[view].eye.xyz;
        // Below a facet's horizon the map shows the facet itself, which smooth normals are there to hide.
        float NoL = saturate(dot(n, l)) * saturate(10.0 * dot(face, l));
        float lobe = ggx_d(saturate(dot(n, normalize(v + l))), alpha) * ggx_visibility(saturate(dot(n, v)), NoL, alpha);
        vec2 weights = views.at[view].weight * NoL * vec2(1, lobe);
        sum += vec4(weights * read_shadow(view, i, position, face, l).x, weights);
    }
    imageStore(sums, texel, sum);
    imageStore(target, texel, vec4((sum.xy + 1e-3) / (sum.zw + 1e-3), 0, 0));
}
