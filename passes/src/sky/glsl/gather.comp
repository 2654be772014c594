#version 460
// Convolves the tree with a GGX lobe, for a tile of 8x8 texels.
//
// Every texel of the tile weighs the same nodes, listed by the host. So there is no traversal and no divergence: the
// workgroup stages nodes in shared memory, and the inner loop is a dozen arithmetic instructions.

#include "cube.glsl"
#include "node.glsl"

// A thread takes ROWS texels. SLICES sets of threads share the list between them, which shortens the wait for a small mip.
#if SLICED
#define ROWS 2
#define SLICES 4
#else
#define ROWS 4
#define SLICES 1
#endif
const uint SLICE = 64u / ROWS, THREADS = SLICE * SLICES;
layout(local_size_x = 8, local_size_y = 8 / ROWS, local_size_z = SLICES) in;

layout(binding = 0) uniform Lobe {
    float alpha;
    // The face of the target's first layer.
    uint face;
    // Which list the first cell of this mip has; cells along a face; tiles along a cell.
    uint first_list, cells, cell_tiles;
};
// The start of each list and the end of the last, then the lists. See lists.rs.
layout(binding = 1) readonly buffer Lists { uint words[]; } lists;
layout(binding = 2) readonly buffer Tree { Node nodes[]; } tree;
layout(binding = 3) uniform writeonly image2DArray target;

shared vec4 lights[THREADS];
shared vec4 directions[THREADS];
#if SLICES > 1
shared vec4 shares[SLICES][SLICE][ROWS];
#endif

// An entry is the centre of a node in half texels, along the right, down and forward of the face being filtered.
Node listed_node(uint entry, uint own_face) {
    vec3 local = vec3(uvec3(entry, entry >> 11, entry >> 22) & 2047u) - vec3(512.0, 512.0, 511.0);
    vec3 centre = cube_axes(own_face) * local;
    float size = max(abs(local.x), max(abs(local.y), abs(local.z)));
    uint node_face;
    vec2 uv = cube_uv(centre, node_face);
    return tree.nodes[node_index(uvec3((uv + 1.0) * (0.5 * size), node_face), uint(size))];
}

void main() {
    uint size = imageSize(target).x, own_face = face + gl_WorkGroupID.z;
    uint thread = gl_LocalInvocationIndex, slice = SLICES > 1 ? gl_LocalInvocationID.z : 0u;
    uvec2 first_texel = gl_WorkGroupID.xy * 8u + gl_LocalInvocationID.xy * uvec2(1u, ROWS);
    vec3 normals[ROWS];
    vec4 sums[ROWS];
    for (uint row = 0u; row < ROWS; row++) {
        normals[row] = cube_direction(uvec3(first_texel + uvec2(0u, row), own_face), size);
        sums[row] = vec4(0.0);
    }

    // With N = V, D * NoL is in proportion to NoL / (1 + (1 - NoL) * sharpness)^2.
    float sharpness = (1.0 - alpha * alpha) / (2.0 * alpha * alpha);
    uvec2 cell = gl_WorkGroupID.xy / cell_tiles;
    uint list = first_list + cell.y * cells + cell.x, end = lists.words[list + 1u];
    for (uint start = lists.words[list]; start < end; start += THREADS) {
        Node node = listed_node(lists.words[min(start + thread, end - 1u)], own_face);
        barrier();
        lights[thread] = start + thread < end ? node.light : vec4(0.0);
        // Not normalised: its dot product with a normal is then the mean of NoL over the node's light.
        directions[thread] = node.moment / direction_weight(node.light);
        barrier();

        uint count = min(end - start, THREADS);
        for (uint first = slice * 8u; first < count; first += SLICES * 8u) {
            for (uint i = 0u; i < 8u; i++) {
                vec3 direction = directions[first + i].xyz;
                vec4 light = lights[first + i];
                for (uint row = 0u; row < ROWS; row++) {
                    float no_l = clamp(dot(normals[row], direction), 0.0, 1.0);
                    float root = (1.0 + sharpness) - no_l * sharpness;
                    sums[row] += light * (no_l / (root * root));
                }
            }
        }
    }

#if SLICES > 1
    shares[slice][thread % SLICE] = sums;
    barrier();
    if (slice > 0u) return;
    for (uint other = 1u; other < SLICES; other++) {
        for (uint row = 0u; row < ROWS; row++) sums[row] += shares[other][thread][row];
    }
#endif
    // Dividing by the weighted area makes each texel a mean of the sky: a white sky stays exactly white.
    for (uint row = 0u; row < ROWS; row++) {
        uvec2 texel = first_texel + uvec2(0u, row);
        if (max(texel.x, texel.y) < size) imageStore(target, ivec3(texel, gl_WorkGroupID.z), sums[row] / sums[row].a);
    }
}
