// The values of all materials. Those with equal code and no textures can share a draw.

struct MapData {
    vec4 matrix;
    vec2 offset;
    uint uv_set;
    uint channel;
};

// `GpuMaterial` on the host.
struct MaterialData {
    vec4 base_color;
    vec3 emissive;
    float alpha_cutoff;
    vec3 reflectance;
    float specular;
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    vec3 layer_color;
    float layer_weight;
    float layer_roughness;
    float layer_normal_scale;
    float ior;
    float depth; // A volume's thickness, or how deep an iris lies.
    vec3 absorption;
    uint model;
    vec4 parameters[2];
    MapData maps[12];
};

layout(binding = 6, std430) readonly buffer Materials { MaterialData at[]; } materials;
