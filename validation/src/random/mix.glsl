// Every shader of the random graphs. Each hashes its inputs into its outputs in integers, so that a stale or missing
// input changes the bytes and no rounding does. One SOURCE_* is defined, and for compute one TARGET_*.

layout(binding = 0) uniform Constants { uint salt; };

uint stir(uint hash, uint value) {
    hash = (hash ^ value) * 0x9E3779B1u;
    return hash ^ (hash >> 15);
}

#if defined(SOURCE_ARRAY)
layout(binding = 1) uniform usampler2DArray source;
#elif defined(SOURCE_DEPTH)
layout(binding = 1) uniform sampler2DArray source;
#elif defined(SOURCE_VOLUME)
layout(binding = 1) uniform usampler3D source;
#elif defined(SOURCE_SAMPLES)
layout(binding = 1) uniform usampler2DMS source;
#elif defined(SOURCE_IMAGE)
layout(binding = 1, r32ui) readonly uniform uimage2DArray source;
#elif defined(SOURCE_BUFFER)
layout(binding = 1) readonly buffer Source { uint words[]; } source;
#else
layout(binding = 1) uniform Source { uvec4 words[16]; } source;
#endif

// A hash of one texel of every mip and layer of the source, or of one word of every 64.
uint gather(ivec3 at) {
    uint hash = stir(salt, at.x + 8 * at.y + 64 * at.z);
    int word = at.x + 8 * at.y;
#if defined(SOURCE_SAMPLES)
    hash = stir(hash, texelFetch(source, at.xy, at.x % 4).x);
#elif defined(SOURCE_IMAGE)
    ivec3 size = imageSize(source);
    for (int z = 0; z < size.z; z++) hash = stir(hash, imageLoad(source, ivec3(at.xy % size.xy, z)).x);
#elif defined(SOURCE_BUFFER)
    for (; word < source.words.length(); word += 64) hash = stir(hash, source.words[word]);
#elif defined(SOURCE_UNIFORM)
    hash = stir(hash, source.words[word / 4].x);
#else
    for (int mip = 0; mip < textureQueryLevels(source); mip++) {
        ivec3 size = textureSize(source, mip);
        for (int z = 0; z < size.z; z++) {
            // Depths are multiples of 1/256.
            hash = stir(hash, uint(texelFetch(source, ivec3(at.xy % size.xy, z), mip).x * 257));
        }
    }
#endif
    return hash;
}

#ifdef COMPUTE
layout(local_size_x = 8, local_size_y = 8) in;

#ifdef UPDATES
#define ACCESS
#else
#define ACCESS writeonly
#endif

#if defined(TARGET_BUFFER)
layout(binding = 2) ACCESS buffer Target { uint words[]; } target;
#elif defined(TARGET_VOLUME)
layout(binding = 2, r32ui) ACCESS uniform uimage3D target;
#else
layout(binding = 2, r32ui) ACCESS uniform uimage2DArray target;
#endif

void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    uint hash = gather(at);
#ifdef TARGET_BUFFER
    int word = at.x + 8 * at.y + 64 * at.z;
#ifdef UPDATES
    hash = stir(hash, target.words[word]);
#endif
    target.words[word] = hash;
#else
    if (any(greaterThanEqual(at, imageSize(target)))) return;
#ifdef UPDATES
    hash = stir(hash, imageLoad(target, at).x);
#endif
    imageStore(target, at, uvec4(hash));
#endif
}
#else
layout(location = 0) flat in uint fromVertex;
#if COLORS > 0
layout(location = 0) out uint colors[COLORS];
#endif

void main() {
    uint hash = stir(gather(ivec3(gl_FragCoord.xy, 0)), fromVertex);
    // An odd salt leaves holes, through which the load shows.
    if ((salt & hash & 1) != 0) discard;
    gl_FragDepth = float(hash >> 24) / 256;
#if COLORS > 0
    for (int index = 0; index < COLORS; index++) colors[index] = hash + index;
#endif
}
#endif
