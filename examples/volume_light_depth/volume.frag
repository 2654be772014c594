#version 460
// A light's volume ends at its far side, or sooner where the pre-pass found a surface inside it.
#include "screen.glsl"

void main() {
    gl_FragDepth = max(gl_FragCoord.z, depth_at(ivec2(gl_FragCoord.xy)));
}
