#version 460
// Writes the changed records of a table. Each is its index, then `stride` words.

layout(local_size_x = 64) in;
layout(std430) readonly buffer Changes { uint at[]; } changes;
layout(std430) buffer Table { uint at[]; } table;
uniform Patch {
    uint count;
    uint stride;
};

void main() {
    uint record = gl_GlobalInvocationID.x;
    if (record >= count) return;
    uint from = record * (stride + 1u), to = changes.at[from] * stride;
    for (uint i = 0; i < stride; i++) table.at[to + i] = changes.at[from + 1u + i];
}
