//! What sets each shading model apart.

use std::f32::consts::PI;

use rdg::glam::Vec3Swizzles;
use rdg_passes::mesh::showcase;
use rdg_passes::shading::Light;
use rdg_shaders::FeatureLevel;
use rdg_validation::runtime;

use super::*;

/// The direction that leans from +Z towards +X.
fn leaning(degrees: f32) -> Vec3 {
    Vec3::new(degrees.to_radians().sin(), 0.0, degrees.to_radians().cos())
}

fn lit(mesh: &MeshData, material: &Material, light: Vec3) -> Scene {
    let mut scene = scene_of(mesh, material.clone(), DAffine3::IDENTITY);
    scene.lights.push(Light::directional(light, Vec3::ONE));
    scene
}

/// The light that a square facing +Z sends one way, under 1 lux from another.
fn probe(runtime: &mut Runtime, material: &Material, light: Vec3, view: Vec3) -> Vec3 {
    shoot(runtime, lit(&MeshData::square(), material, light), ortho(view)).center()
}

fn model(shading_model: ShadingModel, color: Vec3, roughness: f32) -> Material {
    Material { shading_model, ..Material::plain(color, roughness) }
}

/// The specular term of the glTF specification's appendix B, times NoL.
fn microfacets(f0: Vec3, roughness: f32, l: Vec3, v: Vec3) -> Vec3 {
    let (h, a2) = ((l + v).normalize(), roughness.powi(4));
    let d = a2 / (PI * (h.z * h.z * (a2 - 1.0) + 1.0).powi(2));
    let root = |cosine: f32| (a2 + (1.0 - a2) * cosine * cosine).sqrt();
    (f0 + (1.0 - f0) * (1.0 - v.dot(h)).powi(5)) * d * 0.5 / (l.z * root(v.z) + v.z * root(l.z)) * l.z
}

#[test]
fn unlit_takes_no_light() {
    let (mut runtime, color) = (runtime(), Vec3::new(0.9, 0.5, 0.1));
    for light in [Vec3::Z, Vec3::NEG_Z] {
        assert_near(probe(&mut runtime, &unlit(color), light, Vec3::Z), color, 1e-3);
    }
}

#[test]
fn default_lit_follows_the_gltf_brdf() {
    let (mut runtime, color) = (runtime(), Vec3::new(0.8, 0.5, 0.2));
    for (l, v) in [(0.0, 0.0), (30.0, -35.0), (55.0, -45.0), (-20.0, -30.0)].map(|(l, v)| (leaning(l), leaning(v))) {
        let metal = Material { metallic: 1.0, ..Material::plain(color, 0.3) };
        assert_near(probe(&mut runtime, &metal, l, v), microfacets(color, 0.3, l, v), 0.05);
        let plastic = 0.96 * color * l.z / PI + microfacets(Vec3::splat(0.04), 0.4, l, v);
        assert_near(probe(&mut runtime, &Material::plain(color, 0.4), l, v), plastic, 0.04);
    }
}

#[test]
fn white_spheres_vanish_in_a_furnace() {
    let mut runtime = runtime();
    let mut scene = Scene::new();
    for (index, roughness) in [0.0, 0.3, 0.6, 1.0].into_iter().enumerate() {
        let white = Material::plain(Vec3::ONE, roughness);
        let rows = [
            Material { metallic: 1.0, ..white.clone() },
            Material { shading_model: ShadingModel::ClearCoat, clear_coat: 1.0, ..white.clone() },
            Material {
                shading_model: ShadingModel::Cloth,
                sheen_color: Vec3::ONE,
                sheen_roughness: roughness,
                ..white.clone()
            },
            white,
        ];
        for (row, material) in rows.into_iter().enumerate() {
            let position = [index as f64 * 0.5 - 0.75, row as f64 * 0.5 - 0.75, 0.0];
            add(&mut scene, &MeshData::sphere(12), material, placed(0.24, position));
        }
    }
    let settings = Settings { accumulate: true, shadow_size: 256, ..Settings::default() };
    let (mut renderer, mut sky) = (Renderer::new(scene, settings).unwrap(), even_sky(0.5));
    // The first frame has ambient occlusion, and the others sky shadows.
    for _ in 0..3 {
        let image = frame(&mut runtime, &mut renderer, &[ortho(Vec3::Z)], Some(&mut sky));
        image.pixels.iter().for_each(|pixel| assert_near(pixel.truncate(), Vec3::splat(0.5), 0.02));
    }
}

/// A pane, turned about Y, before a wall that is white right of X = 0.
fn through(runtime: &mut Runtime, pane: Material, degrees: f64) -> Image {
    let mut scene = scene_of(&MeshData::square(), unlit(Vec3::ONE), placed(2.0, [2.0, 0.0, -4.0]));
    add(&mut scene, &MeshData::square(), pane, DAffine3::from_rotation_y(degrees.to_radians()) * placed(3.0, [0.0; 3]));
    shoot(runtime, scene, ortho(Vec3::Z))
}

/// Where the middle row turns bright.
fn edge(image: &Image) -> f32 {
    let dark = (0..SIZE).take_while(|&x| image.pixel(x, SIZE / 2).x < 0.4).count();
    2.0 * dark as f32 / SIZE as f32 - 1.0
}

#[test]
fn thin_translucent_tints_without_bending() {
    let (mut runtime, tint) = (runtime(), Vec3::new(1.0, 0.5, 0.25));
    let glass = Material { transmission: 1.0, thickness: 1.0, ..model(ShadingModel::ThinTranslucent, tint, 0.0) };
    assert_near(through(&mut runtime, glass.clone(), 0.0).at(0.5, 0.0), 0.96 * tint, 0.01);
    assert!(edge(&through(&mut runtime, glass.clone(), 45.0)).abs() < 0.04);
    let frosted = through(&mut runtime, Material { roughness: 0.8, ..glass }, 0.0);
    assert!((0.05..0.5).contains(&frosted.at(-0.08, 0.0).x), "a rough pane blurs the edge");
}

#[test]
fn water_absorbs_by_beer_and_bends_by_snell() {
    let (mut runtime, attenuation_color) = (runtime(), Vec3::new(1.0, 0.5, 0.2));
    let clear = model(ShadingModel::SingleLayerWater, Vec3::ONE, 0.0);
    let water = Material { transmission: 1.0, thickness: 0.5, attenuation_color, attenuation_distance: 0.75, ..clear };
    // The pane's scale of 3 makes it 1.5 deep.
    assert_near(through(&mut runtime, water.clone(), 0.0).at(0.5, 0.0), 0.96 * attenuation_color.powf(2.0), 0.01);
    let bend = PI / 4.0 - ((PI / 4.0).sin() / 1.5).asin();
    assert!((edge(&through(&mut runtime, water, 45.0)) - 1.5 * bend.sin()).abs() < 0.04);
}

#[test]
fn clear_coat_adds_a_sharp_highlight_and_absorbs_along_the_path() {
    let (mut runtime, red) = (runtime(), Vec3::new(0.8, 0.0, 0.0));
    let coated = Material {
        clear_coat: 1.0,
        clear_coat_roughness: 0.2,
        specular: 0.0,
        ..model(ShadingModel::ClearCoat, red, 0.8)
    };
    let (l, v) = (leaning(20.0), leaning(-20.0));
    let base = 0.96 * red * l.z / PI;
    assert_near(probe(&mut runtime, &coated, l, v), base + microfacets(Vec3::splat(0.04), 0.2, l, v), 0.03);
    assert_near(probe(&mut runtime, &coated, l, l), base, 0.02);

    let (tinted, slant) = (Material { clear_coat_color: Vec3::splat(0.25), ..coated.clone() }, leaning(60.0));
    let left = probe(&mut runtime, &tinted, slant, slant).x / probe(&mut runtime, &coated, slant, slant).x;
    assert_near(Vec3::splat(left), Vec3::splat(0.25f32.powf(1.0 / (slant.x / 1.5).asin().cos())), 0.03);
}

#[test]
fn cloth_shines_at_grazing_angles_and_not_in_the_mirror_direction() {
    let mut runtime = runtime();
    let velvet = Material {
        sheen_color: Vec3::Z,
        sheen_roughness: 0.6,
        specular: 0.0,
        ..model(ShadingModel::Cloth, Vec3::ZERO, 1.0)
    };
    assert_near(probe(&mut runtime, &velvet, leaning(30.0), leaning(-30.0)), Vec3::ZERO, 0.0);
    // Equations 2 and 3 of Estevez and Kulla, for light that goes back the way it came.
    let (slant, alpha) = (leaning(70.0), 0.36f32);
    let d = (2.0 + 1.0 / alpha) * slant.x.powf(1.0 / alpha) / (2.0 * PI);
    let fit = |smooth: f32, rough: f32| rough + (smooth - rough) * (1.0 - alpha).powi(2);
    let bend = 1.0 + fit(3.32435, 3.82987) * slant.z.powf(fit(0.16801, 0.19823));
    let lambda = (fit(25.3245, 21.5473) / bend + fit(-1.27393, -1.97760) * slant.z + fit(-4.85967, -4.32054)).exp();
    assert_near(probe(&mut runtime, &velvet, slant, slant), Vec3::Z * d / (1.0 + 2.0 * lambda) / (4.0 * slant.z), 0.02);
}

#[test]
fn foliage_is_lit_from_behind_and_past_the_terminator() {
    let (mut runtime, green) = (runtime(), Vec3::new(0.2, 0.8, 0.1));
    let leaf = Material {
        subsurface: 0.6,
        subsurface_color: green,
        specular: 0.0,
        ..model(ShadingModel::TwoSidedFoliage, Vec3::ZERO, 1.0)
    };
    for light in [180.0, 120.0, 80.0].map(leaning) {
        assert_near(probe(&mut runtime, &leaf, light, Vec3::Z), 0.6 * green * (0.5 - light.z) / (2.25 * PI), 0.02);
    }
    assert_eq!(probe(&mut runtime, &matte(1.0), Vec3::NEG_Z, Vec3::Z), Vec3::ZERO);
}

#[test]
fn subsurface_glows_towards_the_light_where_it_is_thin() {
    let mut runtime = runtime();
    let black = model(ShadingModel::Subsurface, Vec3::ZERO, 1.0);
    let jade = Material { subsurface: 1.0, subsurface_color: Vec3::Y, scatter_distance: 1.0, specular: 0.0, ..black };
    let [against, aside] = [0.0, 60.0].map(|view| probe(&mut runtime, &jade, Vec3::NEG_Z, leaning(view)));
    assert!(against.y > 3.0 * aside.y && aside.y > 0.0 && against.x == 0.0, "{against} {aside}");
    let ball = shoot(&mut runtime, lit(&MeshData::sphere(24), &jade, Vec3::NEG_Z), ortho(Vec3::Z));
    assert_near(ball.center(), against * (-2.0f32).exp(), 0.06);
    assert!(ball.at(0.9, 0.0).y > 1.5 * ball.center().y);
}

#[test]
fn skin_reddens_the_terminator_only_where_it_is_curved() {
    let mut runtime = runtime();
    let skin =
        Material { scatter_distance: 0.2, specular: 0.0, ..model(ShadingModel::PreintegratedSkin, Vec3::ONE, 1.0) };
    let dusk = shoot(&mut runtime, lit(&MeshData::sphere(24), &skin, Vec3::X), ortho(Vec3::Z)).at(-0.1, 0.0);
    assert!(dusk.x > 0.004 && dusk.x > 5.0 * dusk.y && dusk.y >= dusk.z, "{dusk}");
    assert_near(probe(&mut runtime, &skin, leaning(60.0), Vec3::Z), Vec3::splat(0.5 / PI), 0.02);
}

#[test]
fn a_profile_carries_light_into_a_shadow_as_far_as_burley_says() {
    let (mut runtime, reach) = (runtime(), Vec3::new(0.1, 0.06, 0.03));
    let white = model(ShadingModel::SubsurfaceProfile, Vec3::ONE, 1.0);
    let wax = Material { scatter_distance: 0.1, subsurface_color: reach / 0.1, specular: 0.0, ..white };
    let mut scene = lit(&MeshData::square(), &wax, Vec3::Z);
    let shade = Primitive { transform: placed(1.0, [-1.0, 0.0, 1.0]), main_pass: false, ..Primitive::default() };
    add_with(&mut scene, &MeshData::square(), matte(1.0), shade);
    let image = shoot(&mut runtime, scene, ortho(Vec3::Z));

    // What the profile has beyond a line, four pixels away.
    let angles = (0..100).map(|i| (i as f32 + 0.5) / 100.0 * PI / 2.0);
    let radii = angles.map(|angle| 8.0 / SIZE as f32 / angle.cos() / reach);
    let beyond = radii.map(|r| 0.25 * (-r).exp() + 0.75 * (-r / 3.0).exp()).sum::<Vec3>() / 200.0;
    let column = (20..45).map(|y| image.pixel(SIZE / 2 - 4, y).truncate()).sum::<Vec3>() / 25.0;
    assert_near(column, beyond / PI, 0.15);
}

#[test]
fn hair_has_a_white_and_a_coloured_highlight_on_either_side_of_a_cone() {
    let (mut runtime, hair) = (runtime(), model(ShadingModel::Hair, Vec3::new(0.6, 0.05, 0.01), 0.2));
    // The fibres run along Y. Their scales tilt the two highlights apart.
    let [white, coloured, neither] =
        [-0.07, 0.14, 0.6].map(|sine| probe(&mut runtime, &hair, leaning(sine * 180.0 / PI).yxz(), Vec3::Z));
    let (white, coloured) = (white - neither, coloured - neither);
    assert!(white.z > 0.08 && white.z > 0.7 * white.x, "{white}");
    assert!(coloured.x > 0.08 && coloured.z < 0.2 * coloured.x, "{coloured}");
    let around = probe(&mut runtime, &hair, leaning(70.0) - 0.07 * Vec3::Y, Vec3::Z);
    assert!(around.z > 0.7 * white.z, "the highlight goes all round the fibre: {around}");
    assert!(probe(&mut runtime, &hair, Vec3::NEG_Z, Vec3::Z).x > 1.0, "light from behind comes through");
}

#[test]
fn an_eye_refracts_its_iris_and_lights_the_far_side() {
    let mut runtime = runtime();
    let eye =
        Material { iris_radius: 0.45, iris_depth: 0.2, specular: 0.0, ..model(ShadingModel::Eye, Vec3::ONE, 1.0) };
    let image = shoot(&mut runtime, lit(&MeshData::square(), &eye, leaning(60.0)), ortho(Vec3::Z));
    assert!(image.at(-0.6, 0.0).x > 2.0 * image.at(0.6, 0.0).x);

    let shows_uv = Material { surface_code: Some("surface.emissive.xy = fragment.uvs.xy;".into()), ..eye };
    let seen = shoot(&mut runtime, scene_of(&MeshData::square(), shows_uv, DAffine3::IDENTITY), ortho(leaning(45.0)));
    let inside = (leaning(45.0).x / 1.5).asin();
    assert_near(seen.center(), Vec3::new(0.5 - 0.2 * inside.tan(), 0.5, 0.0), 0.01);
}

#[test]
fn forward_and_deferred_agree_on_every_model() {
    let (mut runtime, mut sky) = (runtime(), even_sky(0.3));
    let (scene, camera) = showcase().unwrap();
    let mut renderer = Renderer::new(scene, Settings { shadow_size: 256, ..Settings::default() }).unwrap();
    let [deferred, forward] = [FeatureLevel::Deferred, FeatureLevel::Forward].map(|feature_level| {
        renderer.settings.feature_level = feature_level;
        frame(&mut runtime, &mut renderer, &[View::new(camera, [160, 90])], Some(&mut sky))
    });
    assert!(forward.error(&deferred) < 0.01, "{}", forward.error(&deferred));
    assert_ne!(forward.pixels, deferred.pixels);
}
