// What mesh.vert hands to a pass's fragment shader.
#if VERTEX_SHADER
#define INTERPOLANT out
#else
#define INTERPOLANT in
#endif

layout(location = 0) INTERPOLANT vec4 position_and_scale;
layout(location = 1) INTERPOLANT vec3 vertex_normal;
layout(location = 2) INTERPOLANT vec4 vertex_tangent;
layout(location = 3) INTERPOLANT vec4 vertex_uvs;
layout(location = 4) INTERPOLANT vec4 vertex_color;
layout(location = 5) flat INTERPOLANT uint material_index;
