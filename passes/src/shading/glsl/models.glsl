// The nine lighting functions. Each gives the light sent towards `v` per unit of the light's colour.
//
// MODEL_MASK has a bit for each shading model that can occur; the others compile to nothing.
#include "light.glsl"

#define IS_MODEL(s, id) ((MODEL_MASK & (1u << id)) != 0u && s.model == id)

layout(binding = 9) uniform sampler2DArray shading_tables;

vec4 look_up(vec2 p, float layer) {
    vec2 size = textureSize(shading_tables, 0).xy;
    return textureLod(shading_tables, vec3((p * (size - 1.0) + 0.5) / size, layer), 0.0);
}

vec3 albedo_table(float NoV, float roughness) { return look_up(vec2(sqrt(NoV), roughness), 0.0).xyz; }
vec4 ring_table(float NoL, float size) { return look_up(vec2(0.5 + 0.5 * NoL, sqrt(saturate(size))), 1.0); }

const float COAT_IOR = 1.5;
const float COAT_F0 = 0.04;

// What the lighting functions share and no light changes.
struct Response {
    vec3 v;
    float NoV;
    vec3 f0;              // With `f90`, the ends of Schlick's curve, multiple scattering included.
    vec3 f90;
    vec3 specular_albedo;
    vec3 diffuse_albedo;
    vec3 entering;        // The share of light that gets under the surface, before its colour.
    float layer_albedo;   // Of the coat or the sheen.
};

Response response(Surface s, vec3 v) {
    Response r;
    r.v = v;
    r.NoV = clamp(dot(s.normal, v), 1e-4, 1.0);
    vec2 table = albedo_table(r.NoV, s.roughness).xy;

    // Light lost between microfacets comes back tinted by one more bounce (Turquin 2019).
    float lost = 1.0 / (table.x + table.y) - 1.0;
    vec3 plain = s.reflectance * s.specular;
    vec3 plain_gain = 1.0 + plain * lost, metal_gain = 1.0 + s.base_color * lost;
    r.f0 = mix(plain * plain_gain, s.base_color * metal_gain, s.metallic);
    r.f90 = mix(s.specular * plain_gain, metal_gain, s.metallic);
    r.specular_albedo = r.f0 * table.x + r.f90 * table.y;
    float reflected = max_channel((plain * table.x + s.specular * table.y) * plain_gain);
    r.entering = vec3((1.0 - s.metallic) * saturate(1.0 - reflected));
    r.diffuse_albedo = r.entering * s.base_color;

    r.layer_albedo = 0.0;
    if (IS_MODEL(s, MODEL_THIN_TRANSLUCENT) || IS_MODEL(s, MODEL_SINGLE_LAYER_WATER)) {
        r.diffuse_albedo *= 1.0 - s.layer_weight;
    } else if (IS_MODEL(s, MODEL_TWO_SIDED_FOLIAGE)) {
        r.diffuse_albedo *= 1.0 - s.layer_roughness;
    } else if (IS_MODEL(s, MODEL_CLEAR_COAT)) {
        vec2 coat = albedo_table(clamp(dot(s.layer_normal, v), 1e-4, 1.0), s.layer_roughness).xy;
        r.layer_albedo = COAT_F0 * coat.x + coat.y;
    } else if (IS_MODEL(s, MODEL_CLOTH)) {
        r.layer_albedo = min(albedo_table(r.NoV, s.layer_roughness).z, 1.0);
    }
    return r;
}

struct Shadow {
    float lit;       // How much of the light reaches the surface.
    float thickness; // How far the light has come through matter.
};

// How much light arrives, if matter lets it go this far.
float penetrating(Shadow shadow, float reach) { return max(shadow.lit, exp(-shadow.thickness / max(reach, 1e-20))); }

struct Shaded {
    vec3 diffuse;
    vec3 specular;
};

vec3 microfacets(float alpha, vec3 f0, vec3 f90, vec3 n, vec3 v, vec3 l) {
    vec3 h = normalize_or(v + l, n);
    float NoL = saturate(dot(n, l)), NoV = clamp(dot(n, v), 1e-4, 1.0);
    float lobe = ggx_d(saturate(dot(n, h)), alpha) * ggx_visibility(NoV, NoL, alpha);
    return mix(f0, f90, schlick_weight(dot(v, h))) * lobe * NoL;
}

vec3 highlight(float roughness, vec3 f0, vec3 f90, vec3 n, vec3 v, AreaLight light) {
    float alpha = square(max(roughness, MIN_ROUGHNESS)), energy;
    vec3 l = representative_point(light, reflect(-v, n), alpha, energy);
    return energy * microfacets(alpha, f0, f90, n, v, l);
}

// Karis 2013. Thin translucent and single-layer water share it.
Shaded default_lit(Surface s, Response r, AreaLight light, Shadow shadow) {
    vec3 diffuse = r.diffuse_albedo * saturate(dot(s.normal, light.direction)) / PI;
    return Shaded(shadow.lit * diffuse, shadow.lit * highlight(s.roughness, r.f0, r.f90, s.normal, r.v, light));
}

// Beer's law along both refracted paths; the tint is what is left of a round trip head on.
vec3 coat_absorption(vec3 tint, float NoV, float NoL) {
    vec2 inside = sqrt(1.0 - (1.0 - vec2(NoV * NoV, NoL * NoL)) / square(COAT_IOR));
    return pow(max(tint, 1e-4), vec3(0.5 / inside.x + 0.5 / inside.y));
}

// Weidlich and Wilkie 2007: the base sees refracted directions, through an absorbing layer.
Shaded clear_coat(Surface s, Response r, AreaLight light, Shadow shadow, Shaded base) {
    vec3 n = s.layer_normal;
    float NoV = saturate(dot(n, r.v)), NoL = saturate(dot(n, light.direction));
    vec3 through = (1.0 - r.layer_albedo) * coat_absorption(s.layer_color, NoV, NoL);

    // Refraction magnifies the base's lobe and slopes. Both shrink to match, so that a coat does
    // not change the roughness that the material's author chose.
    float alpha = square(max(s.roughness, MIN_ROUGHNESS)), energy;
    vec3 l = representative_point(light, reflect(-r.v, s.normal), alpha, energy);
    vec3 v_inside = -refract(-r.v, n, 1.0 / COAT_IOR), l_inside = -refract(-l, n, 1.0 / COAT_IOR);
    vec3 base_normal = normalize_or(mix(n, s.normal, 1.0 / COAT_IOR), n);
    vec3 under = microfacets(alpha / COAT_IOR, r.f0, r.f90, base_normal, v_inside, l_inside);
    under *= energy * saturate(dot(n, l)) / (max(dot(n, l_inside), 0.1) * square(COAT_IOR));

    vec3 coat = highlight(s.layer_roughness, vec3(COAT_F0), vec3(1), n, r.v, light);
    return Shaded(
        base.diffuse * mix(vec3(1), through, s.layer_weight),
        mix(base.specular, shadow.lit * (coat + through * under), s.layer_weight));
}

// Estevez and Kulla 2017: the base gets what the sheen does not reflect.
Shaded cloth(Surface s, Response r, AreaLight light, Shadow shadow, Shaded base) {
    vec3 h = normalize_or(r.v + light.direction, s.normal);
    float sheen = sheen_lobe(s.layer_roughness, r.NoV, saturate(dot(s.normal, light.direction)), dot(s.normal, h));
    float left = 1.0 - max_channel(s.layer_color) * r.layer_albedo;
    return Shaded(base.diffuse * left, base.specular * left + shadow.lit * sheen * s.layer_color);
}

// Diffuse light from behind, wrapped past the terminator and normalised to keep its energy.
Shaded two_sided_foliage(Surface s, Response r, AreaLight light, Shadow shadow, Shaded base) {
    const float WRAP = 0.5;
    float wrapped = saturate((WRAP - dot(s.normal, light.direction)) / square(1.0 + WRAP));
    base.diffuse += penetrating(shadow, s.layer_weight) * r.entering * s.layer_roughness * s.layer_color * wrapped / PI;
    return base;
}

// Barre-Brisebois and Bouchard 2011: a forward lobe bent by the normal, plus an even glow.
Shaded subsurface(Surface s, Response r, AreaLight light, Shadow shadow, Shaded base) {
    const float DISTORTION = 0.2, POWER = 8.0, GLOW = 0.25;
    vec3 bent = normalize(light.direction + DISTORTION * s.normal);
    float lobe = pow(saturate(-dot(r.v, bent)), POWER) + GLOW * saturate(0.5 - dot(s.normal, light.direction));
    float surviving = s.layer_roughness * penetrating(shadow, s.layer_weight);
    base.diffuse += r.entering * s.layer_color * lobe * surviving / PI;
    return base;
}

// On the far side a shadow map shows only the object's own shadow, which the ring tables have.
float scattered_shadow(float NoL, Shadow shadow, float reach) {
    return mix(penetrating(shadow, reach), shadow.lit, smoothstep(0.0, 0.3, NoL));
}

// Penner and Borshukov 2011.
Shaded preintegrated_skin(Surface s, Response r, AreaLight light, Shadow shadow, Shaded base) {
    // Red travels furthest, so it sees the least of the bumps.
    vec3 NoL = mix(vec3(dot(s.normal, light.direction)), vec3(dot(s.vertex_normal, light.direction)), vec3(0.8, 0.35, 0.2));
    float size = square(s.layer_roughness);
    vec3 ring = vec3(ring_table(NoL.r, size).r, ring_table(NoL.g, size).g, ring_table(NoL.b, size).b);
    // For the same reason it reaches furthest into a penumbra.
    vec3 lit = pow(vec3(scattered_shadow(NoL.r, shadow, s.layer_weight / max(size, 1e-3))), vec3(0.6, 0.9, 1.0));
    return Shaded(r.diffuse_albedo * ring * lit / PI, base.specular);
}

// Christensen and Burley 2015. With a G-buffer, the scatter pass spreads the diffuse light over the
// screen; without one, the profile is integrated around a ring.
Shaded subsurface_profile(Surface s, Response r, AreaLight light, Shadow shadow, Shaded base) {
    float NoL = dot(s.normal, light.direction);
#if !SCREEN_SCATTER
    float size = square(s.layer_roughness);
    vec3 sizes = size * s.layer_color;
    vec3 ring = vec3(ring_table(NoL, sizes.r).a, ring_table(NoL, sizes.g).a, ring_table(NoL, sizes.b).a);
    base.diffuse = r.diffuse_albedo * ring * scattered_shadow(NoL, shadow, s.layer_weight / max(size, 1e-3)) / PI;
#endif
    // The part of the profile that lies beyond the object's thickness comes out on this side.
    vec3 e = exp(-shadow.thickness / max(3.0 * s.layer_weight * s.layer_color, 1e-20));
    base.diffuse += r.diffuse_albedo * 0.25 * (e * e * e + 3.0 * e) * saturate(-NoL) / PI;
    return base;
}

float gaussian(float width, float x) { return exp(-0.5 * square(x / width)) / (sqrt(2.0 * PI) * width); }

// The R, TT and TRT paths of Marschner et al. 2003, in the closed forms of Karis 2016.
Shaded hair_fibre(Surface s, vec3 v, vec3 l, float roughness) {
    const float TILT = 0.035, F0 = 0.0465;
    vec3 t = s.layer_normal, color = max(s.base_color, 1e-4);
    float sin_l = clamp(dot(t, l), -1.0, 1.0), sin_v = clamp(dot(t, v), -1.0, 1.0);
    float cos_d = max(cos(0.5 * (asin(sin_v) - asin(sin_l))), 0.05);
    float cos_phi = dot(normalize_or(l - sin_l * t, s.normal), normalize_or(v - sin_v * t, s.normal));
    float cos_half_phi = sqrt(saturate(0.5 + 0.5 * cos_phi));
    float width = square(max(roughness, 0.15)), along = sin_l + sin_v;

    float r = gaussian(width, along + 2.0 * TILT) * 0.25 * cos_half_phi
        * schlick(F0, sqrt(saturate(0.5 + 0.5 * dot(v, l))));

    float a = 1.0 / (1.19 / cos_d + 0.36 * cos_d);
    float h = min(cos_half_phi * (1.0 + a * (0.6 - 0.8 * cos_phi)), 1.0);
    float f = schlick(F0, cos_d * sqrt(1.0 - h * h));
    vec3 tt = gaussian(0.5 * width, along - TILT) * exp(-3.65 * cos_phi - 3.98) * square(1.0 - f)
        * pow(color, vec3(0.5 * sqrt(1.0 - square(h * a)) / cos_d));

    f = schlick(F0, 0.5 * cos_d);
    vec3 trt = gaussian(2.0 * width, along - 4.0 * TILT) * exp(17.0 * cos_phi - 16.78) * square(1.0 - f) * f
        * pow(color, vec3(0.8 / cos_d));

    // Light that has met many fibres: diffuse, about the fibre's normal that faces the viewer.
    float wrapped = 0.25 * (1.0 + dot(normalize_or(v - sin_v * t, s.normal), l));
    return Shaded(color * wrapped / PI, s.specular * r + tt + trt);
}

Shaded hair(Surface s, Response r, AreaLight light, Shadow shadow) {
    Shaded fibre = hair_fibre(s, r.v, light.direction, s.roughness);
    float lit = penetrating(shadow, s.layer_weight);
    return Shaded(fibre.diffuse * lit, fibre.specular * lit);
}

// Jimenez and von der Pahlen 2013: the cornea reflects, and focuses light on the side of the
// concave iris that lies away from the light. The material refracts the view of the iris.
Shaded eye(Surface s, Response r, AreaLight light, Shadow shadow, Shaded base) {
    float facing = saturate(dot(s.layer_normal, light.direction));
    float power = mix(12.0, 1.0, saturate(dot(s.normal, light.direction)));
    float caustic = 0.8 + 0.1 * (power + 1.0) * pow(facing, power);
    base.diffuse = mix(base.diffuse, shadow.lit * r.diffuse_albedo * facing * caustic / PI, s.layer_weight);
    return base;
}

Shaded shade(Surface s, Response r, AreaLight light, Shadow shadow) {
    Shaded c = default_lit(s, r, light, shadow);
    if (IS_MODEL(s, MODEL_CLEAR_COAT)) c = clear_coat(s, r, light, shadow, c);
    if (IS_MODEL(s, MODEL_CLOTH)) c = cloth(s, r, light, shadow, c);
    if (IS_MODEL(s, MODEL_TWO_SIDED_FOLIAGE)) c = two_sided_foliage(s, r, light, shadow, c);
    if (IS_MODEL(s, MODEL_SUBSURFACE)) c = subsurface(s, r, light, shadow, c);
    if (IS_MODEL(s, MODEL_PREINTEGRATED_SKIN)) c = preintegrated_skin(s, r, light, shadow, c);
    if (IS_MODEL(s, MODEL_SUBSURFACE_PROFILE)) c = subsurface_profile(s, r, light, shadow, c);
    if (IS_MODEL(s, MODEL_HAIR)) c = hair(s, r, light, shadow);
    if (IS_MODEL(s, MODEL_EYE)) c = eye(s, r, light, shadow, c);
    return Shaded(c.diffuse * light.falloff, c.specular * light.falloff);
}
