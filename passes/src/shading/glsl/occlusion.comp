#version 460
// Ambient occlusion from depth, by visibility bitmasks (Therrien et al. 2023). Each pixel of a
// 4x4 tile takes other slices, and occlusion_blur.comp averages the tile.
#include "brdf.glsl"
#include "screen.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 19, rgba16f) uniform writeonly image2DArray target;

const int SLICES = QUALITY_HIGH != 0 ? 3 : QUALITY_MEDIUM != 0 ? 2 : 1;
const int STEPS = QUALITY_LOW != 0 ? 4 : 8;
const float REACH = 0.25;     // Of the screen's longer side, so that any scale of scene works.
const float THICKNESS = 0.5;  // Of the reach.
const float LIFT = 0.1;       // The sine below which facets and rounding pass for occluders.

// The cosine-weighted measure of a slice, from the view direction to an angle (Jimenez et al. 2016).
float swept(float angle, float tilt) {
    return sign(angle) * 0.25 * (cos(tilt) - cos(2.0 * angle - tilt) + 2.0 * angle * sin(tilt));
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = screen_size();
    if (any(greaterThanEqual(pixel, size))) return;
    float depth = depth_at(pixel);
    vec3 position = position_at(pixel, depth), v = to_viewer(position), n = face_normal(pixel, depth, v);
    float reach = REACH * max(size.x, size.y), thickness = THICKNESS * reach * pixel_width(position);
    int cell = (pixel.x & 3) + 4 * (pixel.y & 3);

    vec3 right = normalize(position_at(pixel + ivec2(64, 0), depth) - position);
    vec3 down = normalize(position_at(pixel + ivec2(0, 64), depth) - position);
    float hidden = 0.0, total = 1e-6;
    for (int slice = 0; slice < (depth > 0.0 ? SLICES : 0); slice++) {
        float angle = PI * (slice + (cell * 7 % 16 + 0.5) / 16.0) / SLICES;
        vec2 along = vec2(cos(angle), sin(angle));
        vec3 sideways = along.x * right + along.y * down;
        sideways = normalize(sideways - v * dot(sideways, v));
        vec2 flat_normal = vec2(dot(n, v), dot(n, sideways));
        float tilt = atan(flat_normal.y, max(flat_normal.x, 1e-4));
        float first = swept(tilt - 0.5 * PI, tilt), whole = swept(tilt + 0.5 * PI, tilt) - first;

        // Each sector lets in the same share of an even sky.
        uint sectors = 0u;
        for (int i = 0; i < 2 * STEPS; i++) {
            float t = (i / 2 + fract(0.618034 * (cell + 16 * slice))) / STEPS, side = i % 2 == 0 ? 1.0 : -1.0;
            ivec2 tap = pixel + ivec2(round(side * along * (1.5 + reach * t * t)));
            float tap_depth = depth_at(tap);
            vec3 to_front = position_at(tap, tap_depth) - position;
            vec3 front = normalize(to_front), back = normalize(to_front - v * thickness);
            if (tap_depth == 0.0 || dot(front, n) < LIFT || tap != clamp(tap, ivec2(0), size - 1)) continue;
            vec2 angles = side * acos(clamp(vec2(dot(front, v), dot(back, v)), -1.0, 1.0));
            angles = clamp(angles, tilt - 0.5 * PI, tilt + 0.5 * PI);
            vec2 ends = (vec2(swept(angles.x, tilt), swept(angles.y, tilt)) - first) * 32.0 / whole;
            ivec2 bits = clamp(ivec2(round(vec2(min(ends.x, ends.y), max(ends.x, ends.y)))), 0, 32);
            sectors = bitfieldInsert(sectors, ~0u, bits.x, bits.y - bits.x);
        }
        hidden += length(flat_normal) * whole * bitCount(sectors) / 32.0;
        total += length(flat_normal) * whole;
    }
    imageStore(target, ivec3(pixel, EYE), vec4(n, 1.0 - hidden / total));
}
