// Lights, and how each shape looks from a point.
#include "brdf.glsl"

const uint SHAPE_DIRECTIONAL = 0;
const uint SHAPE_SPHERE = 1;
const uint SHAPE_RECT = 2;
const uint SHAPE_TUBE = 3;

// `GpuLight` on the host.
struct Light {
    vec3 position;
    float inverse_range;
    vec3 color;
    uint shape;
    vec3 forward;
    float radius;
    vec3 right;
    uint first_shadow;
    vec2 half_size;
    vec2 cone; // Scale and bias of the cosine to the axis.
    uint shadow_count;
};

// A light as one point sees it.
struct AreaLight {
    vec3 direction; // Where its diffuse light comes from.
    float falloff;
    vec3 center;
    uint shape;
    float radius;
    vec3 right;
    vec3 up;
    vec2 half_size;
};

AreaLight distant_light(vec3 direction) {
    return AreaLight(direction, 1.0, direction, SHAPE_DIRECTIONAL, 0.0, vec3(1, 0, 0), vec3(0, 1, 0), vec2(0));
}

// One edge's term in Lambert's formula for the irradiance of a polygon.
vec3 edge_irradiance(vec3 a, vec3 b) {
    vec3 c = cross(a, b);
    float sine = length(c);
    return sine > 1e-3 ? 0.5 * c * atan(sine, dot(a, b)) / sine : 0.5 * c;
}

AreaLight area_light(Light light, vec3 position) {
    AreaLight a = distant_light(-light.forward);
    if (light.shape == SHAPE_DIRECTIONAL) return a;

    a.center = light.position - position;
    a.radius = light.radius;
    float distance2 = max(dot(a.center, a.center), 1e-20);
    a.direction = a.center * inversesqrt(distance2);
    a.falloff = 1.0 / max(distance2, square(light.radius));
    float cone = square(saturate(-dot(a.direction, light.forward) * light.cone.x + light.cone.y));
#if LIGHTS_AREA
    a.shape = light.shape;
    a.right = light.right;
    a.up = cross(light.right, light.forward);
    a.half_size = light.half_size;
    vec3 x = a.right * a.half_size.x, y = a.up * a.half_size.y;
    if (light.shape == SHAPE_RECT) {
        vec3 p = normalize(a.center - x - y), q = normalize(a.center + x - y);
        vec3 r = normalize(a.center + x + y), s = normalize(a.center - x + y);
        vec3 e = edge_irradiance(p, q) + edge_irradiance(q, r) + edge_irradiance(r, s) + edge_irradiance(s, p);
        bool in_front = dot(a.center, light.forward) < 0.0;
        a.falloff = in_front ? length(e) / (4.0 * a.half_size.x * a.half_size.y) : 0.0;
        a.direction = normalize_or(e, a.direction);
    } else if (light.shape == SHAPE_TUBE) {
        // The irradiance of a line segment (Karis 2013).
        vec3 p = a.center - x, q = a.center + x, mean = 0.5 * (normalize(p) + normalize(q));
        a.falloff = 2.0 * length(mean) / max(length(p) * length(q) + dot(p, q), 2.0 * square(a.radius) + 1e-20);
        a.direction = normalize_or(mean, a.direction);
    }
#endif
    // The window that KHR_lights_punctual recommends.
    a.falloff *= cone * saturate(1.0 - square(distance2 * square(light.inverse_range)));
    return a;
}

// The direction to the point of the light nearest the mirror ray `r` (Karis 2013). `energy` undoes
// the widening of the lobe, such that a mirror shows the light's own radiance.
vec3 representative_point(AreaLight a, vec3 r, float alpha, out float energy) {
    vec3 p = a.center;
    vec2 spread = vec2(square(a.radius));
#if LIGHTS_AREA
    if (a.shape == SHAPE_RECT) {
        vec3 n = cross(a.right, a.up);
        vec3 hit = r * dot(p, n) / max(dot(r, n), 1e-4) - p;
        vec2 local = clamp(vec2(dot(hit, a.right), dot(hit, a.up)), -a.half_size, a.half_size);
        spread = a.half_size * a.half_size * (4.0 / PI) * abs(dot(normalize(p), n));
        p += a.right * local.x + a.up * local.y;
    } else if (a.shape == SHAPE_TUBE) {
        float along = dot(r, a.right);
        float t = (dot(p, r) * along - dot(p, a.right)) / max(1.0 - along * along, 1e-6);
        spread.x = square(a.radius + a.half_size.x * (4.0 / PI));
        p += a.right * clamp(t, -a.half_size.x, a.half_size.x);
    }
#endif
    vec2 widened = alpha * alpha + spread / (4.0 * dot(a.center, a.center));
    energy = alpha * alpha * inversesqrt(widened.x * widened.y);
    vec3 to_ray = max(dot(p, r), 0.0) * r - p;
    return normalize_or(p + to_ray * saturate(a.radius / max(length(to_ray), 1e-20)), a.direction);
}
