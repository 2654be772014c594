#version 460
// From linear, premultiplied light to a display's colours with straight alpha.
#include "srgb.glsl"

layout(binding = 0) uniform sampler2D source;
layout(binding = 1) uniform ToneMap {
    float exposure;
    uint encode; // The target does not apply the sRGB curve itself.
};

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// Stephen Hill's fit of the ACES reference and sRGB output transforms. Vectors multiply from the left.
const mat3 TO_ACES = mat3(0.59719, 0.35458, 0.04823, 0.07600, 0.90834, 0.01566, 0.02840, 0.13383, 0.83777);
const mat3 FROM_ACES = mat3(1.60475, -0.53108, -0.07367, -0.10208, 1.10813, -0.00605, -0.00327, -0.07276, 1.07602);

// The fit darkens middle grey by this much.
const float GREY = 0.6;

void main() {
    vec4 light = textureLod(source, uv, 0.0);
    vec3 c = (light.rgb * exposure / (GREY * max(light.a, 1e-6))) * TO_ACES;
    c = (c * (c + 0.0245786) - 0.000090537) / (c * (0.983729 * c + 0.432951) + 0.238081);
    c = clamp(c * FROM_ACES, 0.0, 1.0);
    if (encode != 0u) c = srgb_encode(c);
    color = vec4(c, light.a);
}
