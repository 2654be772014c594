#version 460
// A quad over the middle of the view, in the colour that the permutation names.

#if VERTEX_SHADER
void main() {
    gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) - 0.5, 0.5, 1.0);
}
#else
layout(location = 0) out vec4 color;

void main() {
    color = vec4(COLOR_RED, COLOR_GREEN, COLOR_BLUE, 1);
}
#endif
