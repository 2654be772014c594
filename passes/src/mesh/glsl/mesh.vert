#version 460
// The vertex shader of every mesh pass.
#include "vertex_factory.glsl"
#if !VF_POSITION_ONLY
#include "interpolants.glsl"
#endif

// The base pass must reach exactly the pre-pass's depth, from another shader.
invariant gl_Position;
out float gl_ClipDistance[1];

#if MATERIAL_OFFSET
#include "material_data.glsl"

vec3 material_offset(Vertex vertex, vec4 parameters[2]) {
    vec3 offset = vec3(0);
#include "offset_code.glsl"
    return offset;
}
#endif

void main() {
    Vertex v = fetch_vertex();
#if MATERIAL_OFFSET
    v.position += material_offset(v, materials.at[v.material].parameters);
#endif
    gl_Position = VIEW.clip_from_world * vec4(v.position - stereo_shift(v.position), 1);
    gl_ClipDistance[0] = dot(VIEW.clip_plane, vec4(v.position, 1));
    gl_PointSize = 1.0;
#if !VF_POSITION_ONLY
    position_and_scale = vec4(v.position, v.scale);
    vertex_normal = v.normal;
    vertex_tangent = v.tangent;
    vertex_uvs = v.uvs;
    vertex_color = v.color;
    material_index = v.material;
#endif
}
