// The GGX microfacet distribution. Alpha is roughness squared; tangent space has the normal along z.

#include "constants.glsl"

float ggx_d(float no_h, float alpha) {
    float scaled = no_h * alpha;
    float k = alpha / (max(1.0 - no_h * no_h, 0.0) + scaled * scaled);
    return k * k / PI;
}

// Smith's height-correlated shadowing, divided by 4 NoV NoL.
float ggx_visibility(float no_v, float no_l, float alpha) {
    float a2 = alpha * alpha;
    float view = no_l * sqrt(no_v * no_v * (1.0 - a2) + a2);
    float light = no_v * sqrt(no_l * no_l * (1.0 - a2) + a2);
    return 0.5 / max(view + light, 1e-12);
}

// The unit vector at an azimuth of `turns` whose z is `cosine`.
vec3 spherical_direction(float turns, float cosine) {
    float sine = sqrt(max(1.0 - cosine * cosine, 0.0));
    return vec3(sine * cos(2.0 * PI * turns), sine * sin(2.0 * PI * turns), cosine);
}

// A half vector in tangent space with density D * NoH. u.x gives the azimuth and u.y the polar angle.
vec3 ggx_half_vector(vec2 u, float alpha) {
    // By way of the tangent, since 1 - cos^2 has no digits left in a narrow lobe.
    float tangent = alpha * sqrt(u.y / (1.0 - u.y));
    return normalize(vec3(tangent * spherical_direction(u.x, 0.0).xy, 1.0));
}

vec2 hammersley(uint index, uint count) {
    return vec2(float(index) / float(count), float(bitfieldReverse(index)) * exp2(-32.0));
}

// An orthonormal frame whose third column is the unit vector `normal` (Duff and others, 2017).
mat3 tangent_frame(vec3 normal) {
    float side = normal.z >= 0.0 ? 1.0 : -1.0;
    float a = -1.0 / (side + normal.z);
    float b = normal.x * normal.y * a;
    return mat3(
        vec3(1.0 + side * a * normal.x * normal.x, side * b, -side * normal.x),
        vec3(b, side + a * normal.y * normal.y, -normal.y),
        normal);
}
