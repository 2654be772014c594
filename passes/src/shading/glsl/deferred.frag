#version 460
// Lights the G-buffer. The result is added to what the base pass left: emission and light maps.
#include "lighting.glsl"
#include "gbuffer.glsl"
#include "screen.glsl"

layout(location = 0) out vec4 color;
#if SCREEN_SCATTER
layout(location = 1) out vec4 to_scatter;
#endif

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    Surface s = surface_at(pixel);
    vec3 position = position_at(pixel, depth_at(pixel));
    Shaded c = light_surface(s, response(s, to_viewer(position)), position, surroundings_at(gl_FragCoord.xy));
    float fog = fog_transmittance(position);
#if SCREEN_SCATTER
    // Without the colour, which would blur too.
    bool scatters = s.model == MODEL_SUBSURFACE_PROFILE;
    to_scatter = scatters ? vec4(storable(fog * c.diffuse / max(s.base_color, 1e-3)), 1) : vec4(0);
    if (scatters) c.diffuse = vec3(0);
#endif
    color = vec4(storable(fog * (c.diffuse + c.specular)), 0);
}
