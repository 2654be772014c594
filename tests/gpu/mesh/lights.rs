//! Lights, shadows, occlusion and fog, against closed forms and sums.

use std::f32::consts::PI;

use rdg_passes::shading::{Fog, Light, LightShape};
use rdg_shaders::{FeatureLevel, Quality};
use rdg_validation::runtime;

use super::*;

/// A white floor at Z = 0, under a light of 1 candela at Z = `height`.
fn floor_under(shape: LightShape, height: f64) -> Scene {
    let mut scene = scene_of(&MeshData::square(), matte(1.0), placed(2.0, [0.0; 3]));
    scene.lights.push(Light { shape, position: DVec3::Z * height, ..Light::default() });
    scene
}

/// The middle of the pixel that `Image::at` reads.
fn snapped(x: f32) -> f32 {
    (((0.5 + 0.5 * x) * SIZE as f32).floor() + 0.5) * 2.0 / SIZE as f32 - 1.0
}

#[test]
fn punctual_lights_fall_off_as_gltf_says() {
    let mut runtime = runtime();
    let point = |x: f32| Vec3::splat(2.0 / (4.0 + snapped(x).powi(2)).powf(1.5) / PI);
    let image = shoot(&mut runtime, floor_under(LightShape::Point { radius: 0.0 }, 2.0), ortho(Vec3::Z));
    for x in [0.0, 0.9] {
        assert_near(image.at(x, 0.0), point(x), 0.01);
    }
    let mut scene = floor_under(LightShape::Spot { radius: 0.0, inner: 0.1, outer: 0.3 }, 2.0);
    scene.lights[0].range = 4.0;
    let image = shoot(&mut runtime, scene, ortho(Vec3::Z));
    assert_near(image.center(), point(0.0) * (1.0 - 0.5f32.powi(4)), 0.01);
    assert!(image.at(0.55, 0.0).x > 0.0 && image.at(0.65, 0.0).x == 0.0);
}

#[test]
fn area_lights_match_a_sum_of_points() {
    let mut runtime = runtime();
    let steps = || (0..40).map(|i| (i as f32 + 0.5) / 40.0 - 0.5);
    let rect = shoot(&mut runtime, floor_under(LightShape::Rect { width: 1.5, height: 0.5 }, 0.5), ortho(Vec3::Z));
    let tube = shoot(&mut runtime, floor_under(LightShape::Tube { radius: 0.0, length: 1.5 }, 0.5), ortho(Vec3::Z));
    for x in [0.0, 0.9] {
        let to = |u: f32, v: f32| Vec3::new(1.5 * u - snapped(x), 0.5 * v, 0.5);
        let patches = steps().flat_map(|u| steps().map(move |v| 0.25 / to(u, v).length().powi(4)));
        assert_near(rect.at(x, 0.0), Vec3::splat(patches.sum::<f32>() / 1600.0 / PI), 0.01);
        let points = steps().map(|u| 0.5 / to(u, 0.0).length().powi(3));
        assert_near(tube.at(x, 0.0), Vec3::splat(points.sum::<f32>() / 40.0 / PI), 0.01);
    }
}

#[test]
fn a_mirror_shows_an_area_light_at_its_own_shape_and_radiance() {
    let mut runtime = runtime();
    let shapes = [
        (LightShape::Rect { width: 1.2, height: 0.4 }, 0.48, 0.5),
        (LightShape::Point { radius: 0.3 }, PI * 0.09, 0.2),
    ];
    for (shape, area, inside) in shapes {
        let mut scene =
            scene_of(&MeshData::square(), Material { roughness: 0.1, ..Material::default() }, DAffine3::IDENTITY);
        scene.lights.push(Light { shape, position: DVec3::Z * 4.0, ..Light::default() });
        let image = shoot(&mut runtime, scene, ortho(Vec3::Z));
        assert_near(image.at(inside, 0.0), Vec3::splat(1.0 / area), 0.25);
        assert!(image.at(0.0, 0.6).x < 0.02 / area);
    }
}

#[test]
fn every_kind_of_light_casts_a_shadow_of_the_right_size() {
    let mut runtime = runtime();
    let spot = LightShape::Spot { radius: 0.0, inner: 0.7, outer: 0.8 };
    let rect = LightShape::Rect { width: 0.1, height: 0.1 };
    for (shape, size) in
        [(LightShape::Directional, 0.25), (LightShape::Point { radius: 0.0 }, 0.5), (spot, 0.5), (rect, 0.5)]
    {
        let mut scene = floor_under(shape, 2.0);
        let blocker =
            Primitive { transform: placed(0.25, [0.25, 0.25, 1.0]), main_pass: false, ..Primitive::default() };
        add_with(&mut scene, &MeshData::square(), matte(1.0), blocker);
        let mut renderer = Renderer::new(scene, plain()).unwrap();
        let mut draw = |quality, max_shadow_maps| {
            renderer.settings = Settings { quality, max_shadow_maps, ..plain() };
            (frame(&mut runtime, &mut renderer, &[ortho(Vec3::Z)], None), renderer.stats().lights_without_shadows)
        };
        let (open, unshadowed) = draw(Quality::High, 0);
        assert_eq!(unshadowed, 1);
        for (image, _) in [draw(Quality::High, 6), draw(Quality::Low, 6)] {
            assert_eq!(
                [image.at(0.1, 0.1), image.at(2.0 * size - 0.1, 2.0 * size - 0.1)],
                [Vec3::ZERO; 2],
                "{shape:?}"
            );
            for (x, y) in [(-0.1, 0.3), (0.3, -0.1), (-0.8, -0.8)] {
                assert_near(image.at(x, y), open.at(x, y), 0.005);
            }
            assert_eq!(image.at(0.6, 0.3).x > 0.0, size < 0.3);
        }
    }
}

/// A sphere whose underside the camera can look past, over a dark floor.
fn hovering_sphere() -> Scene {
    let mut scene = scene_of(&MeshData::square(), matte(0.01), placed(2.0, [0.0; 3]));
    add(&mut scene, &MeshData::sphere(24), matte(0.01), placed(0.2, [0.0, 0.0, 0.28]));
    scene
}

#[test]
fn accumulated_sky_shadows_converge_to_the_form_factor() {
    let (mut runtime, mut sky, view) = (runtime(), even_sky(100.0), ortho(Vec3::new(0.0, -2.0, 1.0)));
    for feature_level in [FeatureLevel::Deferred, FeatureLevel::Forward] {
        let settings = Settings { accumulate: true, sky_shadows: 16, shadow_size: 512, feature_level, ..plain() };
        let mut renderer = Renderer::new(hovering_sphere(), settings).unwrap();
        let image = (0..24).map(|_| frame(&mut runtime, &mut renderer, &[view], Some(&mut sky))).last().unwrap();
        for x in [0.0, 0.3, 0.9] {
            let hidden = 0.2 * 0.2 * 0.28 / snapped(x).hypot(0.28).powi(3);
            assert_near(image.at(x, 0.0), Vec3::splat(1.0 - hidden), 0.1);
        }
        assert_eq!(renderer.stats().samples, 24);
        frame(&mut runtime, &mut renderer, &[ortho(Vec3::Z)], Some(&mut sky));
        assert_eq!(renderer.stats().samples, 1, "a new camera starts a new mean");
    }
}

#[test]
fn ambient_occlusion_darkens_a_corner_and_leaves_open_ground_alone() {
    let mut scene = scene_of(&MeshData::square(), matte(0.01), placed(2.0, [0.0; 3]));
    add(
        &mut scene,
        &MeshData::square(),
        matte(0.01),
        DAffine3::from_rotation_y(std::f64::consts::FRAC_PI_2) * placed(2.0, [0.0; 3]),
    );
    let mut renderer = Renderer::new(scene, Settings { ambient_occlusion: true, ..plain() }).unwrap();
    let view = View { size: [257; 2], ..ortho(Vec3::new(1.0, 0.0, 1.0)) };
    let image = frame(&mut runtime(), &mut renderer, &[view], Some(&mut even_sky(100.0)));
    // An endless wall hides half the sky.
    assert_near(image.at(0.03, 0.0), Vec3::splat(0.55), 0.25);
    assert_near(image.at(0.7, 0.0), Vec3::ONE, 0.01);
}

#[test]
fn fog_follows_its_integral_on_both_feature_levels() {
    let mut runtime = runtime();
    let mut scene = scene_of(&MeshData::square(), Material { emissive: Vec3::X, ..matte(1.0) }, DAffine3::IDENTITY);
    scene.lights.push(Light::directional(Vec3::Z, PI * Vec3::Y));
    scene.fog = Some(Fog { color: Vec3::Z, density: 0.3, falloff: 0.5 });
    let mut renderer = Renderer::new(scene, plain()).unwrap();
    let view = View::new(Camera::look_at(DVec3::new(0.0, 3.0, 4.0), DVec3::ZERO, 0.5, 0.1), [SIZE; 2]);
    let depth: f32 = (0..1000).map(|i| 0.3 * (-0.5 * 3.0 * (i as f32 + 0.5) / 1000.0).exp() * 5.0 / 1000.0).sum();
    for feature_level in [FeatureLevel::Deferred, FeatureLevel::Forward] {
        renderer.settings.feature_level = feature_level;
        let wanted = Vec3::Z.lerp(Vec3::new(1.0, 1.0, 0.0), (-depth).exp());
        assert_near(frame(&mut runtime, &mut renderer, &[view], None).center(), wanted, 0.01);
    }
}
