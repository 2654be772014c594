#version 460
// Writes up to five levels of the tree: the first from texels or from the level below, the others from shared memory.

#include "cube.glsl"
#include "node.glsl"

const uint SIDE = 16u, SPAN = 1u << SPAN_LOG2;
layout(local_size_x = SIDE, local_size_y = SIDE) in;

layout(binding = 0) uniform Level { uint size; };
layout(binding = 1) buffer Tree { Node nodes[]; } tree;
#if !FROM_NODES
// Its size is a multiple of the level's.
layout(binding = 2) uniform sampler2DArray source;
#endif
#if FROM_CENTROIDS
layout(binding = 3) uniform sampler2DArray centroids;
#endif

shared Node block[SIDE][SIDE];

Node child(uvec3 texel, uint child_size) {
#if FROM_NODES
    return tree.nodes[node_index(texel, child_size)];
#else
    float area = cube_density(cube_uv(vec2(texel.xy) + 0.5, child_size)) / (PI * float(child_size * child_size));
    vec4 light = vec4(max(texelFetch(source, ivec3(texel), 0).rgb, 0.0), 1.0) * area;
#if FROM_CENTROIDS
    vec3 direction = texelFetch(centroids, ivec3(texel), 0).xyz;
#else
    // The mean of the unit directions over a square lies a twelfth of its solid angle inside the sphere.
    vec3 direction = cube_direction(texel, child_size) * (1.0 - area * (PI / 3.0));
#endif
    return Node(light, vec4(direction * direction_weight(light), 0.0));
#endif
}

void main() {
    uvec3 texel = gl_GlobalInvocationID;
    uvec2 local = gl_LocalInvocationID.xy;
    Node node = Node(vec4(0.0), vec4(0.0));
    if (max(texel.x, texel.y) < size) {
        for (uint y = 0u; y < SPAN; y++) {
            for (uint x = 0u; x < SPAN; x++) {
                node = add(node, child(uvec3(texel.xy * SPAN + uvec2(x, y), texel.z), size * SPAN));
            }
        }
        tree.nodes[node_index(texel, size)] = node;
    }
    block[local.y][local.x] = node;

    // The first threads take each level, so whole subgroups drop out. A parent replaces its first child.
    uint thread = gl_LocalInvocationIndex;
    for (uint level = 1u; level <= 4u; level++) {
        barrier();
        uint side = SIDE >> level, step = 1u << (level - 1u);
        uvec2 parent = uvec2(thread & (side - 1u), thread >> (4u - level)), at = parent << level;
        uvec3 parent_texel = uvec3(gl_WorkGroupID.xy * side + parent, texel.z);
        if (parent.y < side && max(parent_texel.x, parent_texel.y) < size >> level) {
            node = add(add(block[at.y][at.x], block[at.y][at.x + step]),
                       add(block[at.y + step][at.x], block[at.y + step][at.x + step]));
            block[at.y][at.x] = node;
            tree.nodes[node_index(parent_texel, size >> level)] = node;
        }
    }
}
