// The GPU scene: one record for each primitive, and a pool of joints, morph weights and instances.
#include "view.glsl"

// `GpuObject` on the host. The translation is split in two floats, high in `rows` and `low`.
struct Object {
    mat3x4 rows;
    vec3 low;
    uint pose; // In `poses`: the counts of joints and morph weights, the joints, then the weights.
    vec3 center;
    uint flags;
    vec3 extent;
};

// One instance of one element. `instance` is where its transform is in `poses`, or 0.
struct Item {
    uint object;
    uint material;
    uint instance;
    uint command;
};

layout(binding = 2, std430) readonly buffer Objects { Object at[]; } objects;
layout(binding = 3, std430) readonly buffer Poses { vec4 at[]; } poses;

mat4x3 pose_transform(uint at) { return transpose(mat3x4(poses.at[at], poses.at[at + 1], poses.at[at + 2])); }

// The high parts cancel exactly when the object is near the camera, however far out both are.
mat4x3 world_from_object(uint object) {
    mat4x3 m = transpose(objects.at[object].rows);
    precise vec3 translation = (m[3] - VIEW.origin_high) + (objects.at[object].low - VIEW.origin_low);
    m[3] = translation;
    return m;
}
