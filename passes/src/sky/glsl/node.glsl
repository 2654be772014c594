// The tree that `best` and `fast` gather from: a pyramid of cubes in one buffer, the smallest first.

#include "brightness.glsl"

// Both members are plain sums over the node's part of the sphere, whose area is 1.
struct Node {
    // Radiance times area, and area.
    vec4 light;
    // Unit directions times their direction_weight.
    vec4 moment;
};

Node add(Node a, Node b) {
    return Node(a.light + b.light, a.moment + b.moment);
}

// Where a texel of the level of this size is. The smaller levels take 6 * (size^2 - 1) / 3 places.
uint node_index(uvec3 texel, uint size) {
    return 2u * (size * size - 1u) + (texel.z * size + texel.y) * size + texel.x;
}
