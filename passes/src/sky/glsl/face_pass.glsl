// The entry point of a pass that shades each texel of one mip of a cube, as compute or as one raster pass a face.

vec3 shade(uvec3 texel);

layout(binding = 0) uniform Target {
    uint size;
    // The face being drawn, or the first that is dispatched.
    uint face;
};

#if COMPUTE_SHADER
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1) uniform writeonly image2DArray target;

void main() {
    uvec3 texel = gl_GlobalInvocationID;
    if (max(texel.x, texel.y) < size) imageStore(target, ivec3(texel), vec4(shade(texel + uvec3(0u, 0u, face)), 1.0));
}
#else
layout(location = 0) out vec4 target;

void main() {
    target = vec4(shade(uvec3(gl_FragCoord.xy, face)), 1.0);
}
#endif
