// Views. Positions are relative to the frame's origin, which is the first camera; depth is reversed.

// `GpuView` on the host.
struct View {
    mat4 clip_from_world;
    mat4 world_from_clip;
    vec4 eye;          // A point, or with w = 0 the direction towards an orthographic viewer.
    vec4 clip_plane;
    vec3 origin_high;
    float texel;       // The width of a pixel where clip w is 1.
    vec3 origin_low;
    float depth_scale; // The near distance, or an orthographic view's whole depth.
    vec3 fog_color;
    float fog_density; // At the origin's height.
    float fog_falloff;
    float eye_offset;  // Of omnidirectional stereo.
    float min_distance;
    uint hidden;       // Object flags that this view leaves out.
    uint light_count;
    float mip_bias;
    float time;
    float weight;      // Of a sky direction, in a sum by brightness. In an even sum it is 1 - weight.
};
