// What the depth buffer says about the scene.
#include "surface.glsl"
#include "view.glsl"

layout(binding = 16) uniform sampler2DArray scene_depth;

ivec2 screen_size() { return textureSize(scene_depth, 0).xy; }

float depth_at(ivec2 pixel) {
    return texelFetch(scene_depth, ivec3(clamp(pixel, ivec2(0), screen_size() - 1), EYE), 0).x;
}

// The sky is put at a great but finite distance.
vec3 position_at(ivec2 pixel, float depth) {
    return world_position((vec2(pixel) + 0.5) / vec2(screen_size()), max(depth, 1e-12));
}

// The step to a neighbour on the same surface. Depth is linear across a plane on the screen, so
// that is the side whose two next pixels extrapolate to this one.
vec3 surface_step(ivec2 pixel, float depth, ivec2 axis) {
    float before = depth_at(pixel - axis), after = depth_at(pixel + axis);
    bool back = abs(2.0 * before - depth_at(pixel - 2 * axis) - depth) < abs(2.0 * after - depth_at(pixel + 2 * axis) - depth);
    back = back ? all(greaterThanEqual(pixel, axis)) : any(greaterThanEqual(pixel + axis, screen_size()));
    vec3 here = position_at(pixel, depth);
    return normalize_or(back ? here - position_at(pixel - axis, before) : position_at(pixel + axis, after) - here, vec3(0));
}

vec3 face_normal(ivec2 pixel, float depth, vec3 v) {
    return normalize_or(cross(surface_step(pixel, depth, ivec2(0, 1)), surface_step(pixel, depth, ivec2(1, 0))), v);
}
