#version 460
// Depth-only passes need a fragment shader only to cut out a masked material.
#include "material.glsl"

void main() {
    float depth;
    evaluate_material(fragment(), depth);
}
