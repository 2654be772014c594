//! Viewports, stereo, precision, captures and post-processing.

use rdg::glam::DVec4;
use rdg::{Face, Format, TextureDesc};
use rdg_passes::mesh::{BlendMode, Capture};
use rdg_passes::post::tone_map;
use rdg_passes::shading::Light;
use rdg_validation::runtime;

use super::*;

fn still_life(at: DVec3, scale: f64) -> (Scene, View) {
    let place = DAffine3::from_translation(at) * placed(scale, [0.0; 3]);
    let mut scene = scene_of(&MeshData::square(), matte(0.5), place * placed(2.0, [0.0, 0.0, -0.5]));
    add(&mut scene, &MeshData::sphere(12), Material::plain(Vec3::X, 0.5), place * placed(0.5, [0.0; 3]));
    let smoke = Material { blend: BlendMode::Translucent, base_color: Vec4::new(0.0, 1.0, 0.0, 0.5), ..matte(1.0) };
    add(&mut scene, &MeshData::square(), smoke, place * placed(0.2, [-0.4, 0.0, 1.0]));
    scene.lights.push(Light::directional(Vec3::ONE, Vec3::ONE));
    (scene, View::new(Camera::look_at(at + DVec3::new(0.3, 0.2, 3.0) * scale, at, 0.8, 1e-3 * scale as f32), [SIZE; 2]))
}

#[test]
fn neither_distance_from_the_origin_nor_scale_changes_the_picture() {
    let (mut runtime, mut sky) = (runtime(), even_sky(0.3));
    let mut draw = |(scene, view)| {
        let mut renderer = Renderer::new(scene, Settings { ambient_occlusion: true, ..plain() }).unwrap();
        frame(&mut runtime, &mut renderer, &[view], Some(&mut sky))
    };
    let wanted = draw(still_life(DVec3::ZERO, 1.0));
    for (at, scale) in [(DVec3::new(6.4e9, -1e8, 3e7), 1.0), (DVec3::ZERO, 1e-5), (DVec3::ZERO, 1e6)] {
        let error = draw(still_life(at, scale)).error(&wanted);
        assert!(error < 0.01, "{error} at {at}, scale {scale}");
    }
}

#[test]
fn viewports_and_multiview_match_views_drawn_alone() {
    let (mut runtime, mut sky) = (runtime(), even_sky(0.3));
    let (scene, view) = still_life(DVec3::ZERO, 1.0);
    let mut renderer =
        Renderer::new(scene, Settings { shadow_cascades: 1, shadow_size: 256, ..Settings::default() }).unwrap();
    let mut draw = |views: &[View]| frame(&mut runtime, &mut renderer, views, Some(&mut sky));
    let [left, right] = [-0.4, 0.4].map(|x| {
        let position = view.camera.position + (view.camera.rotation * Vec3::X * x).as_dvec3();
        View::new(Camera { position, ..view.camera }, view.size)
    });
    let alone = [draw(&[left]), draw(&[right])];
    assert!(alone[0].error(&alone[1]) > 0.05);
    let wanted = Image { size: [SIZE, 2 * SIZE], pixels: alone.map(|image| image.pixels).concat() };
    assert!(draw(&[left, View { offset: [0, SIZE], ..right }]).error(&wanted) < 0.002);
    assert!(draw(&[View { stereo: Some(0.8), ..view }]).error(&wanted) < 0.002);
}

#[test]
fn the_clip_plane_cuts_in_world_space() {
    let scene = scene_of(&MeshData::square(), unlit(Vec3::ONE), DAffine3::IDENTITY);
    let view = View { clip_plane: Some(DVec4::new(0.0, 1.0, 0.1, -0.5)), ..ortho(Vec3::Z) };
    let image = shoot(&mut runtime(), scene, view);
    assert_eq!([image.at(0.0, 0.55).x, image.at(0.0, 0.45).x], [1.0, 0.0]);
}

#[test]
fn an_empty_scene_shows_the_sky() {
    let mut renderer = Renderer::new(Scene::new(), Settings::default()).unwrap();
    let image = frame(&mut runtime(), &mut renderer, &[ortho(Vec3::Z)], Some(&mut even_sky(0.25)));
    assert_near(image.center(), Vec3::splat(0.25), 0.002);
}

#[test]
fn edges_approach_their_true_coverage() {
    let mut runtime = runtime();
    let (slope, turn) = (0.15f32, DAffine3::from_rotation_z(0.15f64.atan()));
    let scene = scene_of(&MeshData::square(), unlit(Vec3::ONE), turn * placed(4.0, [0.0, -4.0, 0.0]));
    let mut renderer = Renderer::new(scene, plain()).unwrap();
    let mut error = |settings, frames| {
        renderer.settings = settings;
        let image = (0..frames).map(|_| frame(&mut runtime, &mut renderer, &[ortho(Vec3::Z)], None)).last().unwrap();
        let column = |x: u32| (0..SIZE).map(|y| image.pixel(x, y).w).sum::<f32>() - 32.5 - slope * (x as f32 - 32.0);
        (10..55).map(|x| column(x).abs()).sum::<f32>() / 45.0
    };
    assert!(error(plain(), 1) > 0.2);
    assert!(error(Settings { anti_aliasing: true, ..plain() }, 1) < 0.08);
    assert!(error(Settings { accumulate: true, ..plain() }, 48) < 0.04);
}

#[test]
fn tone_mapping_gives_the_aces_fit_in_srgb_whatever_the_format() {
    let mut runtime = runtime();
    let fit = |x: f32| (x * (x + 0.024_578_6) - 0.000_090_537) / (x * (0.983_729 * x + 0.432_951) + 0.238_081);
    let wanted = 255.0 * (1.055 * fit(0.18 * 2.0 / 0.6).powf(1.0 / 2.4) - 0.055);
    for format in [Format::RGBA8, Format::RGBA8Srgb] {
        let mut graph = runtime.graph();
        let [source, target] =
            [Format::RGBA32F, format].map(|format| graph.texture("picture", TextureDesc::d2(1, 1, format)));
        graph.clear(source, [0.072, 0.072, 0.072, 0.4]);
        tone_map(&mut graph, source, target, 2.0).unwrap();
        let bytes = graph.read_back(target);
        graph.execute().unwrap();
        let bytes: Vec<u8> = runtime.read(bytes).unwrap();
        assert!(bytes[..3].iter().all(|&byte| (f32::from(byte) - wanted).abs() <= 1.0) && bytes[3] == 102, "{bytes:?}");
    }
}

#[test]
fn a_capture_puts_each_direction_where_the_sky_expects_it() {
    let position = DVec3::new(5.0, 6.0, 7.0);
    let compass = Material {
        surface_code: Some("surface.base_color = 0.5 + 0.5 * normalize(fragment.position);".into()),
        two_sided: true,
        ..unlit(Vec3::ONE)
    };
    let mut renderer =
        Renderer::new(scene_of(&MeshData::sphere(8), compass, placed(3.0, position.into())), plain()).unwrap();
    let image = Image::of(&mut runtime(), |graph| {
        let cube = graph.texture("cube", TextureDesc::cube(8, Format::RGBA32F));
        renderer.capture(graph, &Capture { position, ..Capture::default() }, None, &Face::ALL, cube).unwrap();
        cube
    });
    for (index, pixel) in (0..).zip(&image.pixels) {
        let uv = (rdg::glam::UVec2::new(index % 8, index / 8 % 8).as_vec2() + 0.5) / 4.0 - 1.0;
        assert_near(pixel.truncate(), 0.5 + 0.5 * rdg_assets::cube::face_vector(index / 64, uv).normalize(), 0.01);
    }
}

#[test]
fn the_sky_light_captures_what_its_modes_ask_for() {
    let mut runtime = runtime();
    let glowing = |emissive, albedo| Material { emissive, two_sided: true, ..matte(albedo) };
    let mut scene = scene_of(&MeshData::sphere(32), glowing(Vec3::Z, 1.0), placed(10.0, [0.0; 3]));
    let movable = Primitive { transform: placed(5.0, [0.0; 3]), movable: true, ..Primitive::default() };
    add_with(&mut scene, &MeshData::sphere(8), glowing(Vec3::Y, 0.0), movable);
    add(&mut scene, &MeshData::sphere(8), glowing(Vec3::X, 0.0), placed(1.0, [0.0; 3]));
    let shape = rdg_passes::shading::LightShape::Point { radius: 0.0 };
    scene.lights.push(Light {
        shape,
        color: Vec3::splat(50.0 * std::f32::consts::PI),
        casts_shadow: false,
        ..Light::default()
    });
    let mut renderer = Renderer::new(scene, plain()).unwrap();

    let (near, far) = (Capture::default(), Capture { min_distance: 2.0, ..Capture::default() });
    let still = Capture { static_only: true, ..far };
    let modes =
        [(near, Vec3::X), (far, Vec3::Y), (still, Vec3::Z + 0.5), (Capture { emissive_only: true, ..still }, Vec3::Z)];
    let (mut light, mut viewer) =
        (even_sky(0.0), Renderer::new(scene_of(&MeshData::square(), matte(1.0), DAffine3::IDENTITY), plain()).unwrap());
    for (capture, wanted) in modes {
        light.mark_dirty();
        let image = Image::of(&mut runtime, |graph| {
            let sky = renderer.capture_sky(graph, &mut light, &capture, None, Placement::default()).unwrap();
            viewer.render(graph, &[ortho(Vec3::Z)], Some(&sky)).unwrap().color
        });
        assert_near(image.center(), wanted, 0.02);
    }
}

#[test]
fn a_stereo_panorama_has_the_same_parallax_in_every_direction() {
    let mut runtime = runtime();
    for azimuth in [-2.2f64, 0.3, 1.6] {
        let place = placed(0.2, [2.0 * azimuth.cos(), 0.0, 2.0 * azimuth.sin()]);
        let mut renderer = Renderer::new(scene_of(&MeshData::sphere(12), unlit(Vec3::X), place), plain()).unwrap();
        let both =
            Image::of(&mut runtime, |graph| renderer.stereo_panorama(graph, DVec3::ZERO, 0.4, 256, None).unwrap());
        for (eye, side) in both.pixels.chunks(256 * 128).zip([1.0, -1.0]) {
            let wanted = 128.0 + (azimuth + side * (0.2f64 / 2.0).asin()) * 256.0 / std::f64::consts::TAU;
            let got = Image { size: [256, 128], pixels: eye.into() }.centroid();
            assert!((got - wanted as f32).abs() < 0.5, "{got} for {wanted}");
        }
    }
}
