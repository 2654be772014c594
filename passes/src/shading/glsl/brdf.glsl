// The lobes and diffusion profiles that the shading models are made of.
#include "ggx.glsl"
#include "surface.glsl"

// Below this, a point light's highlight falls between pixels and overflows.
const float MIN_ROUGHNESS = 0.04;

float schlick_weight(float cosine) {
    float m = saturate(1.0 - cosine);
    return square(square(m)) * m;
}

float schlick(float f0, float cosine) { return mix(f0, 1.0, schlick_weight(cosine)); }

// The fitted exponent of the sheen's masking term (Estevez and Kulla 2017, table 1).
float sheen_fit(float x, float alpha) {
    float t = square(1.0 - alpha);
    vec4 k = mix(vec4(21.5473, 3.82987, 0.19823, -1.97760), vec4(25.3245, 3.32435, 0.16801, -1.27393), t);
    return k.x / (1.0 + k.y * pow(x, k.z)) + k.w * x + mix(-4.32054, -4.85967, t);
}

float sheen_lambda(float cosine, float alpha) {
    float near_side = sheen_fit(max(min(cosine, 1.0 - cosine), 1e-6), alpha);
    return exp(cosine < 0.5 ? near_side : 2.0 * sheen_fit(0.5, alpha) - near_side);
}

// The sheen BRDF times NoL.
float sheen_lobe(float roughness, float NoV, float NoL, float NoH) {
    float alpha = square(max(roughness, 0.2));
    float d = (2.0 + 1.0 / alpha) * pow(max(1.0 - NoH * NoH, 1e-7), 0.5 / alpha) / (2.0 * PI);
    float g = 1.0 / (1.0 + sheen_lambda(NoV, alpha) + sheen_lambda(NoL, alpha));
    return NoL > 0.0 ? d * g / (4.0 * NoV) : 0.0;
}

// Normalised diffusion (Christensen and Burley 2015) times 2 pi r: the density of exit radii.
vec3 burley_density(float r, vec3 d) {
    vec3 e = exp(-r / (3.0 * d));
    return (e * e * e + e) / (4.0 * d);
}
