#version 460
// Appends each item that a view can see to its command's run of `visible`. `Frustum` on the host
// makes the same test.
#include "scene.glsl"

layout(local_size_x = 64) in;

struct Draw {
    uint index_count;
    uint instance_count;
    uint first_index;
    int vertex_offset;
    uint first_instance;
};

layout(binding = 4, std430) writeonly buffer Visible { Item at[]; } visible;
layout(binding = 5, std430) readonly buffer Items { Item at[]; } items;
layout(binding = 6, std430) readonly buffer Slots { uint at[]; } slots;
layout(binding = 7, std430) buffer Draws { Draw at[]; } draws;
layout(binding = 8) uniform Cull {
    uint item_count;
    uint eye_count;
};

const uint NO_COMMAND = ~0u;

bool outside(vec4 plane, vec3 center, vec3 extent) {
    return dot(plane.xyz, center) + dot(abs(plane.xyz), extent) + plane.w < 0.0;
}

bool in_view(uint view, vec3 center, vec3 extent) {
    mat4 rows = transpose(views.at[view].clip_from_world);
    return !(outside(rows[3] + rows[0], center, extent) || outside(rows[3] - rows[0], center, extent)
        || outside(rows[3] + rows[1], center, extent) || outside(rows[3] - rows[1], center, extent)
        || outside(rows[3] - rows[2], center, extent) || outside(rows[2], center, extent)
        || outside(views.at[view].clip_plane, center, extent));
}

void main() {
    uint index = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 64 + gl_GlobalInvocationID.x;
    if (index >= item_count) return;
    Item item = items.at[index];
    if (item.command == NO_COMMAND || (objects.at[item.object].flags & VIEW.hidden) != 0u) return;

    mat4x3 m = world_from_object(item.object);
    if (item.instance != 0u) m = m * mat4(pose_transform(item.instance));
    vec3 center = m * vec4(objects.at[item.object].center, 1);
    vec3 extent = mat3(abs(m[0]), abs(m[1]), abs(m[2])) * objects.at[item.object].extent;
    if (length(abs(center) + extent) < VIEW.min_distance) return;
    extent += abs(VIEW.eye_offset);
    if (!in_view(view_index, center, extent) && !(eye_count > 1u && in_view(view_index + 1, center, extent))) return;

    uint slot = slots.at[item.command];
    visible.at[draws.at[slot].first_instance + atomicAdd(draws.at[slot].instance_count, 1u)] = item;
}
