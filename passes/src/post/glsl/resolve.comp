#version 460
// Smooths a view's edges and blends it into its place in the picture.

layout(local_size_x = 8, local_size_y = 8) in;
uniform sampler2DArray source;
layout(rgba32f) uniform image2DArray target;
uniform Resolve {
    ivec2 offset;
    uint mirror;       // Cube faces are left-handed.
    uint smooth_edges;
    float share;       // Of this frame in the mean.
};

const int SEARCH = 12;

vec4 color_at(ivec2 pixel) {
    pixel = clamp(pixel, ivec2(0), textureSize(source, 0).xy - 1);
    return min(texelFetch(source, ivec3(pixel, gl_GlobalInvocationID.z), 0), 65504.0);
}

// Roughly as displayed. Coverage counts too, or a dark object on nothing would have no edge.
float brightness(ivec2 pixel) {
    vec4 c = color_at(pixel);
    float luminance = dot(c.rgb, vec3(0.2126, 0.7152, 0.0722));
    return sqrt(luminance / (1.0 + luminance)) + 0.5 * c.a;
}

// Finds the stair step that a pixel is part of, and covers it as the straight edge would have
// (after Lottes, FXAA, 2009).
vec4 smoothed(ivec2 p) {
    const ivec2 X = ivec2(1, 0), Y = ivec2(0, 1);
    float here = brightness(p);
    vec4 sides = vec4(brightness(p - X), brightness(p + X), brightness(p - Y), brightness(p + Y));
    vec4 steps = abs(sides - here);
    if (max(max(steps.x, steps.y), max(steps.z, steps.w)) < 0.06) return color_at(p);

    vec4 corners = vec4(brightness(p - X - Y), brightness(p + X - Y), brightness(p - X + Y), brightness(p + X + Y));
    vec3 down = abs(vec3(corners.x + corners.z, corners.y + corners.w, sides.z + sides.w) - 2.0 * vec3(sides.xy, here));
    vec3 over = abs(vec3(corners.x + corners.y, corners.z + corners.w, sides.x + sides.y) - 2.0 * vec3(sides.zw, here));
    bool level = dot(down, vec3(1, 1, 2)) >= dot(over, vec3(1, 1, 2));
    ivec2 along = level ? X : Y;
    ivec2 across = level ? (steps.z > steps.w ? -Y : Y) : (steps.x > steps.y ? -X : X);
    float there = brightness(p + across), middle = 0.5 * (here + there);

    vec2 run = vec2(SEARCH), change = vec2(0);
    for (int side = 0; side < 2; side++) {
        for (int i = 1; i <= SEARCH; i++) {
            ivec2 q = p + along * (side == 0 ? -i : i);
            float difference = 0.5 * (brightness(q) + brightness(q + across)) - middle;
            if (abs(difference) < 0.25 * abs(there - here)) continue;
            run[side] = i - 0.5;
            change[side] = difference;
            break;
        }
    }
    int nearer = run.x < run.y ? 0 : 1;
    float cover = change[nearer] * (there - here) > 0.0 ? 0.5 - run[nearer] / (run.x + run.y) : 0.0;
    return mix(color_at(p), color_at(p + across), cover);
}

void main() {
    ivec3 texel = ivec3(gl_GlobalInvocationID);
    ivec2 size = textureSize(source, 0).xy;
    if (any(greaterThanEqual(texel.xy, size))) return;
    vec4 color = smooth_edges != 0u ? smoothed(texel.xy) : color_at(texel.xy);
    if (mirror != 0u) texel.x = size.x - 1 - texel.x;
    texel.xy += offset;
    imageStore(target, texel, share < 1.0 ? mix(imageLoad(target, texel), color, share) : color);
}
