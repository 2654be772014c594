float brightness(vec3 rgb) {
    return dot(rgb, vec3(1.0 / 3.0));
}

// What a patch counts for in a mean direction. `light` is radiance times area, and area.
// The floor gives a black patch its centre.
float direction_weight(vec4 light) {
    return brightness(light.rgb) + 1e-18 * light.a;
}
