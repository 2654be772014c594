#version 460
// Spreads the diffuse light of subsurface-profile pixels by Burley's normalised diffusion.
#include "brdf.glsl"
#include "gbuffer.glsl"
#include "screen.glsl"

layout(binding = 19) uniform sampler2DArray to_scatter;

layout(location = 0) out vec4 color;

const int SAMPLES = 64;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 own = texelFetch(to_scatter, ivec3(pixel, EYE), 0);
    if (own.a == 0.0) discard;

    Surface s = surface_at(pixel);
    vec3 position = position_at(pixel, depth_at(pixel));
    float width = pixel_width(position);
    vec3 d = max(s.layer_weight * s.layer_color / width, 1e-2);
    float widest = max_channel(d), turn = 2.0 * PI * fract(dot(vec2(pixel), vec2(0.7548777, 0.5698403)));

    vec3 sum = own.rgb * 1e-6, total = vec3(1e-6);
    for (int i = 0; i < SAMPLES; i++) {
        // The inverse of the widest channel's distribution of radii (Golubev 2019).
        float u = 1.0 - (i + 0.5) / SAMPLES;
        float g = pow(1.0 + 4.0 * u * (2.0 * u + sqrt(1.0 + 4.0 * u * u)), 1.0 / 3.0);
        float radius = 3.0 * widest * log((1.0 + g + 1.0 / g) / (4.0 * u)), angle = turn + 2.3999632 * i;
        ivec2 tap = clamp(pixel + ivec2(round(radius * vec2(cos(angle), sin(angle)))), ivec2(0), screen_size() - 1);

        vec4 light = texelFetch(to_scatter, ivec3(tap, EYE), 0);
        float away = length(vec2(radius, dot(position_at(tap, depth_at(tap)) - position, to_viewer(position)) / width));
        vec3 weight = light.a * burley_density(away, d) / burley_density(radius, vec3(widest));
        sum += weight * light.rgb;
        total += weight;
    }
    color = vec4(storable(max(s.base_color, 1e-3) * sum / total), 0);
}
