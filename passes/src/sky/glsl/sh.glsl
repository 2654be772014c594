// Three bands of real spherical harmonics, with the Condon-Shortley sign.

const int SH_COUNT = 9;

float[SH_COUNT] sh_basis(vec3 d) {
    return float[](
        0.282095,
        -0.488603 * d.y,
        0.488603 * d.z,
        -0.488603 * d.x,
        1.092548 * d.x * d.y,
        -1.092548 * d.y * d.z,
        0.315392 * (3.0 * d.z * d.z - 1.0),
        -1.092548 * d.x * d.z,
        0.546274 * (d.x * d.x - d.y * d.y));
}

// What a sky light keeps of its sky beside the cube. The fourth components are unused.
struct Harmonics {
    // The raw projection of radiance.
    vec4 radiance[SH_COUNT];
    // Irradiance over pi, windowed as far as it takes to keep it from going negative or ringing.
    vec4 diffuse[SH_COUNT];
    // In x, the mean of (r + g + b) / 3 over the sphere.
    vec4 average_brightness;
};
