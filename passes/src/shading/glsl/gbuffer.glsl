// Reads the G-buffer.
#include "surface.glsl"
#include "view.glsl"

layout(binding = 17) uniform usampler2DArray gbuffer_a;
layout(binding = 18) uniform usampler2DArray gbuffer_b;

Surface surface_at(ivec2 pixel) {
    return unpack_surface(texelFetch(gbuffer_a, ivec3(pixel, EYE), 0), texelFetch(gbuffer_b, ivec3(pixel, EYE), 0));
}
