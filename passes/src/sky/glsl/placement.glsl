// How a source is placed in the world. Mirrors `Placement`.

layout(binding = 0) uniform Placement {
    vec4 lower_hemisphere;
    // Radians about +Y, counter-clockwise from above.
    float rotation;
};

vec3 turn_about_y(vec3 d, float angle) {
    return vec3(cos(angle) * d.x + sin(angle) * d.z, d.y, cos(angle) * d.z - sin(angle) * d.x);
}

// The radiance of a patch of sky that has the share `below` of its area under the horizon.
vec3 placed_radiance(vec3 source, float below) {
    float cover = lower_hemisphere.a * clamp(below, 0.0, 1.0);
    return max(source, 0.0) * (1.0 - cover) + lower_hemisphere.rgb * cover;
}

// The same for a texel or pixel, which the horizon either misses or halves.
vec3 placed_radiance(vec3 source, vec3 centre) {
    return placed_radiance(source, 0.5 - 1e5 * centre.y);
}
