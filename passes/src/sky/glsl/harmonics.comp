#version 460
// Adds the partial sums of project.comp, and derives the brightness and the SH that shading uses.

#include "brightness.glsl"
#include "ggx.glsl"
#include "sh.glsl"

const uint LANES = 56u, THREADS = LANES * SH_COUNT;
layout(local_size_x = THREADS) in;

layout(binding = 0) readonly buffer Partials { vec4 sums[]; } partials;
layout(binding = 1) writeonly buffer Result { Harmonics sky; } harmonics;

// The cosine lobe over pi, by band.
const vec3 COSINE = vec3(1.0, 2.0 / 3.0, 0.25);
// This window turns a point of light into (1 + cos)^2: the sharpest shape in three bands that only falls, and to zero.
const vec3 FULL_WINDOW = vec3(1.0, 0.75, 0.4);
// A lone point stops being negative at 0.62 of the full window, but still has a ring behind it.
const float RING_MARGIN = 1.7;

shared vec4 shares[THREADS];
shared vec3 radiance[SH_COUNT];
shared uint needed_bits;

int band(uint index) {
    return index == 0u ? 0 : index < 4u ? 1 : 2;
}

// How much of the full window keeps irradiance from being negative at `normal`.
float needed_window(vec3 normal) {
    float basis[SH_COUNT] = sh_basis(normal);
    vec3 raw = vec3(0.0), windowed = vec3(0.0);
    for (uint i = 0u; i < SH_COUNT; i++) {
        vec3 term = radiance[i] * (basis[i] * COSINE[band(i)]);
        raw += term;
        windowed += term * FULL_WINDOW[band(i)];
    }
    vec3 needed = mix(vec3(0.0), -raw / max(windowed - raw, -raw), lessThan(raw, vec3(-1e-30)));
    return max(needed.r, max(needed.g, needed.b));
}

void main() {
    uint thread = gl_LocalInvocationIndex;
    vec4 sum = vec4(0.0);
    for (uint i = thread; i < partials.sums.length(); i += THREADS) sum += partials.sums[i];
    shares[thread] = sum;
    if (thread == 0u) needed_bits = 0u;
    barrier();

    float constant = sh_basis(vec3(0.0))[0];
    if (thread < SH_COUNT) {
        // Dividing by the area that was summed takes out the error of the pixels' solid angles.
        float area = 0.0;
        sum = vec4(0.0);
        for (uint lane = 0u; lane < THREADS; lane += SH_COUNT) {
            sum += shares[lane + thread];
            area += shares[lane].a;
        }
        radiance[thread] = sum.rgb * (4.0 * PI * constant / area);
    }
    barrier();

    // Normals on a golden spiral. Floats that are not negative order as their bits do.
    float step = float(thread) + 0.5;
    float needed = needed_window(spherical_direction(fract(step * 0.618034), 1.0 - 2.0 * step / float(THREADS)));
    if (needed > 0.0) atomicMax(needed_bits, floatBitsToUint(needed));
    barrier();

    if (thread >= SH_COUNT) return;
    vec3 window = mix(vec3(1.0), FULL_WINDOW, min(RING_MARGIN * uintBitsToFloat(needed_bits), 1.0));
    harmonics.sky.radiance[thread] = vec4(radiance[thread], 0.0);
    harmonics.sky.diffuse[thread] = vec4(radiance[thread] * (COSINE * window)[band(thread)], 0.0);
    if (thread == 0u) harmonics.sky.average_brightness = vec4(brightness(radiance[0]) * constant, 0.0, 0.0, 0.0);
}
