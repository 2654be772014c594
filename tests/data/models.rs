//! Each sample model shows what its authors say a right render shows.

use std::f32::consts::PI;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DVec3, Quat, Vec3, Vec4, Vec4Swizzles};
use rdg::Runtime;
use rdg_assets::Picture;
use rdg_assets::gltf::Model;
use rdg_passes::gltf::{PlacedModel, Selection};
use rdg_passes::mesh::{Camera, Orbit, Projection, Renderer, Scene, Settings, View};
use rdg_passes::sky::{self, SkyLight};
use rdg_shaders::FeatureLevel;

use crate::data;

fn path(name: &str) -> PathBuf {
    data().join("models").join(name)
}

fn sky_of(sky: rdg_assets::sky::Sky) -> SkyLight {
    let mut light = SkyLight::new(sky::Settings { size: 32, ..Default::default() }).unwrap();
    light.set_sky(sky, Default::default());
    light
}

/// Radiance 0.5 from everywhere.
fn even_sky() -> SkyLight {
    sky_of(rdg_assets::sky::read(&path("Furnace/uniform_0.5.hdr"), Default::default()).unwrap().sky)
}

/// Red tells left from right, and green up from down.
fn telling_sky() -> SkyLight {
    let panorama = Picture::from_fn(64, 32, |x, y| {
        let (around, down) = ((x as f32 + 0.5) * PI / 32.0, (y as f32 + 0.5) * PI / 32.0);
        [0.5 + 0.5 * around.cos() * down.sin(), 0.5 + 0.5 * down.cos(), 0.5, 1.0]
    });
    sky_of(rdg_assets::sky::Sky::Panorama(panorama))
}

struct Subject {
    renderer: Renderer,
    model: PlacedModel,
}

impl Subject {
    fn new(runtime: &mut Runtime, file: &Path, scene_index: Option<usize>) -> Self {
        let (model, mut scene) = (Arc::new(Model::load(file, &Default::default()).unwrap()), Scene::new());
        let selection = Selection { scene: scene_index, animations: None };
        let model = PlacedModel::new(runtime, &mut scene, model, selection).unwrap();
        Self { renderer: Renderer::new(scene, Settings { show_sky: false, ..Settings::default() }).unwrap(), model }
    }

    fn draw(&mut self, runtime: &mut Runtime, view: View, sky: Option<&mut SkyLight>) -> Shot {
        let mut graph = runtime.graph();
        let lighting = sky.map(|sky| sky.update(&mut graph).unwrap());
        let color = self.renderer.render(&mut graph, &[view], lighting.as_ref()).unwrap().color;
        let pixels = graph.read_back(color);
        graph.execute().unwrap();
        Shot(Picture { width: view.size[0], height: view.size[1], pixels: runtime.read(pixels).unwrap() })
    }

    /// A parallel view down -Z of the square that `half` spans around `centre`.
    fn elevation(&self, centre: DVec3, half: f64, size: u32) -> View {
        let bounds = self.model.bounds().unwrap();
        let depth = bounds.radius();
        let projection = Projection::Orthographic { half_height: half as f32, near: 0.0, far: 4.0 * depth as f32 };
        View::new(
            Camera { position: centre.with_z(bounds.max.z + depth), rotation: Quat::IDENTITY, projection },
            [size; 2],
        )
    }
}

struct Shot(Picture);

impl Shot {
    /// From the front through a long lens, 448 pixels square, which is what the tests' positions refer to.
    fn chart(name: &str, height: f64, fov_degrees: f32, mut sky: SkyLight) -> Self {
        let mut runtime = rdg_validation::runtime();
        let middle = DVec3::Y * height;
        let camera = Camera::look_at(middle + DVec3::Z * 100.0, middle, fov_degrees.to_radians(), 1.0);
        Subject::new(&mut runtime, &path(name), None).draw(&mut runtime, View::new(camera, [448; 2]), Some(&mut sky))
    }

    /// From the front, in a square of `size` pixels that the model's longer side just fills.
    fn fitted(name: &str, size: u32, mut sky: Option<SkyLight>) -> Self {
        let mut runtime = rdg_validation::runtime();
        let mut subject = Subject::new(&mut runtime, &path(name), None);
        let bounds = subject.model.bounds().unwrap();
        let view = subject.elevation(bounds.center(), bounds.extent().truncate().max_element(), size);
        subject.draw(&mut runtime, view, sky.as_mut())
    }

    /// The mean of the pixels up to `reach` from a point.
    fn around(&self, x: u32, y: u32, reach: u32) -> Vec4 {
        let pixels = (y - reach..=y + reach).flat_map(|y| (x - reach..=x + reach).map(move |x| (x, y)));
        pixels.map(|(x, y)| Vec4::from(self.0.pixel(x, y))).sum::<Vec4>() / (2 * reach + 1).pow(2) as f32
    }

    fn covered(&self) -> impl Iterator<Item = ([u32; 2], Vec3)> + Clone {
        let width = self.0.width;
        let pixels = (0..).zip(&self.0.pixels).filter(|(_, pixel)| pixel[3] > 0.5);
        pixels.map(move |(index, pixel)| ([index % width, index / width], Vec3::from_slice(pixel)))
    }

    /// How many pixels have much more of this channel than of the others.
    fn count_pure(&self, channel: usize) -> usize {
        self.covered().filter(|(_, color)| color[channel] > 0.05 && color[channel] > 0.75 * color.element_sum()).count()
    }

    fn row_width(&self, y: u32) -> usize {
        self.covered().filter(|(at, _)| at[1] == y).count()
    }
}

#[test]
fn every_model_draws_cleanly_and_alike_in_both_feature_levels() {
    let list =
        |folder: &Path| Vec::from_iter(folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
    let files = list(&path("")).into_iter().flat_map(|entry| list(&entry).into_iter().chain([entry]));
    let files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|end| end == "gltf" || end == "glb")).collect();
    assert!(files.len() >= 27, "{files:?}");
    let (mut runtime, mut sky) = (rdg_validation::runtime(), telling_sky());
    for file in files {
        let mut subject = Subject::new(&mut runtime, &file, None);
        let bounds = subject.model.bounds().unwrap();
        let view = View::new(Orbit::framing(bounds, 0.7, 1.0).camera(bounds.radius()), [96; 2]);
        let [deferred, forward] = [FeatureLevel::Deferred, FeatureLevel::Forward].map(|level| {
            subject.renderer.settings.feature_level = level;
            let shot = subject.draw(&mut runtime, view, Some(&mut sky));
            assert!(shot.0.pixels.as_flattened().iter().all(|value| (0.0..1e5).contains(value)), "{file:?}");
            assert!(shot.covered().count() > 300, "{file:?} is hardly seen");
            shot.covered().map(|(_, color)| color.min(Vec3::ONE).element_sum()).sum::<f32>()
        });
        assert!(deferred > 5.0 && (forward / deferred - 1.0).abs() < 0.1, "{file:?}: {deferred} and {forward}");
    }
}

#[test]
fn the_furnace_spheres_vanish() {
    let mut runtime = rdg_validation::runtime();
    let mut subject = Subject::new(&mut runtime, &path("Furnace/Furnace.gltf"), None);
    let (view, mut sky) = (subject.model.view(0, [250, 100]).unwrap(), even_sky());
    subject.renderer.settings.anti_aliasing = false;
    for level in [FeatureLevel::Deferred, FeatureLevel::Forward] {
        subject.renderer.settings.feature_level = level;
        let shot = subject.draw(&mut runtime, view, Some(&mut sky));
        assert!(shot.covered().count() > 10_000);
        for (at, color) in shot.covered() {
            assert!(color.abs_diff_eq(Vec3::splat(0.5), 0.01), "{level:?}: {color} at {at:?}");
        }
    }
}

#[test]
fn each_punctual_light_puts_one_lux_on_the_plane() {
    let mut runtime = rdg_validation::runtime();
    for (scene, name) in ["directional", "point", "spot"].into_iter().enumerate() {
        let mut subject = Subject::new(&mut runtime, &path("PunctualLights.gltf"), Some(scene));
        let view = subject.elevation(DVec3::ZERO, 1.0, 101);
        let shot = subject.draw(&mut runtime, view, None);
        let centre = shot.around(50, 50, 0).xyz() / (0.97 / PI);
        assert!(centre.abs_diff_eq(Vec3::ONE, 0.05), "{name}: {centre} of what it should be");
        // The spot's cone ends at 0.846, which is 42.7 pixels.
        assert!(shot.around(50 + 41, 50, 0).x > 0.0);
        assert_eq!(shot.around(50 + 44, 50, 0).x == 0.0, name == "spot");
    }
}

#[test]
fn the_device_deforms_as_the_host_does() {
    let (mut runtime, mut sky) = (rdg_validation::runtime(), telling_sky());
    for name in ["Fox.glb", "RiggedSimple.glb", "AnimatedMorphCube.glb", "MorphPrimitivesTest.glb"] {
        let mut subject = Subject::new(&mut runtime, &path(name), None);
        subject.renderer.settings.anti_aliasing = false;
        let rest = subject.model.bounds().unwrap();
        let half = 1.5 * rest.extent().truncate().max_element();
        let view = subject.elevation(rest.center(), half, 200);
        let [early, late] = [0.0, 0.6].map(|share| {
            subject.model.set_time(subject.renderer.scene_mut(), share * subject.model.duration()).unwrap();
            let (bounds, shot) = (subject.model.bounds().unwrap(), subject.draw(&mut runtime, view, Some(&mut sky)));
            for (axis, sign) in [(0, 1.0), (1, -1.0)] {
                let seen = shot.covered().map(|(at, _)| sign * (f64::from(at[axis]) + 0.5 - 100.0));
                let seen = [seen.clone().reduce(f64::min), seen.reduce(f64::max)].map(Option::unwrap);
                let expected = [bounds.min, bounds.max].map(|corner| (corner - rest.center())[axis] * 100.0 / half);
                assert!((0..2).all(|end| (seen[end] - expected[end]).abs() < 2.0), "{name}: {seen:?}, {expected:?}");
            }
            shot.0
        });
        assert_eq!(early != late, subject.model.duration() > 0.0, "{name}");
    }
}

#[test]
fn alpha_is_ignored_blended_or_cut_off() {
    let shot = Shot::chart("AlphaBlendModeTest.glb", 1.0, 5.0, even_sky());
    // The stripes have little red, and the marble behind them much.
    let marble = |x, y| shot.around(x, y, 2).x / shot.around(x, y, 2).y;
    assert!(marble(77, 185) < 0.7, "the opaque panel fades");
    let fade = [190, 220, 250].map(|y| shot.around(153, y, 8)).map(|color| color.x / color.y);
    assert!(fade[0] > fade[1] + 0.1 && fade[1] > fade[2] + 0.1, "{fade:?}");
    for (x, cut) in [(230, 200), (307, 220), (384, 240)] {
        assert!(marble(x, cut - 6) > 0.95 && marble(x, cut + 6) < 0.7, "no edge at {x}, {cut}");
    }
}

#[test]
fn mirrored_meshes_are_culled_and_lit_like_the_others() {
    let shot = Shot::chart("NegativeScaleTest.glb", 0.0, 7.0, even_sky());
    assert!(shot.count_pure(0) == 0 && shot.count_pure(1) > 300, "there are crosses, or no ticks");
    let shot = Shot::chart("NegativeScaleTest.glb", 0.0, 7.0, telling_sky());
    for (x, y) in [(252, 254), (268, 266), (254, 346), (266, 358)] {
        let (plain, mirrored) = (shot.around(x, y, 1), shot.around(x + 73, y, 1));
        assert!(plain.abs_diff_eq(mirrored, 0.06), "{plain} and {mirrored} at {x}, {y}");
    }
}

#[test]
fn normal_mapped_domes_reflect_as_modelled_ones_do() {
    let charts: [(_, _, &[u32], _); 2] = [
        ("NormalTangentTest.glb", 1.45, &[337, 394], [82, 153, 224, 294, 365]),
        ("NormalTangentMirrorTest.glb", 1.8, &[267, 312, 358, 404], [109, 166, 223, 281, 338]),
    ];
    for (name, fov, columns, rows) in charts {
        let shot = Shot::chart(name, 0.0, fov, telling_sky());
        let slopes = |x: u32, y: u32| {
            let across = shot.around(x + 6, y, 1) - shot.around(x - 6, y, 1);
            let up = shot.around(x, y - 6, 1) - shot.around(x, y + 6, 1);
            Vec4::new(across.x, across.y, up.x, up.y)
        };
        for y in rows {
            let modelled = slopes(columns[0], y);
            assert!(modelled.x.abs() > 0.2 && modelled.w > 0.2, "{name}: the sky does not tell: {modelled}");
            for &x in &columns[1..] {
                assert!(slopes(x, y).abs_diff_eq(modelled, 0.12), "{name} at {x}, {y}: {}, {modelled}", slopes(x, y));
            }
        }
    }
}

#[test]
fn texture_transforms_point_the_arrows_at_the_green_markers() {
    let shot = Shot::chart("TextureTransformTest/TextureTransformTest.gltf", 0.0, 2.0, even_sky());
    for (x, y) in [(62, 330), (212, 283), (349, 307)] {
        assert!(shot.around(x, y, 0).x < 0.1, "no arrowhead at {x}, {y}");
    }
    let lit = |x| shot.around(x, 107, 1).xyz().to_array().map(|channel| channel > 0.1);
    assert_eq!([32, 175, 315].map(lit), [[false, true, false], [false, false, true], [false, true, true]]);
}

#[test]
fn vertex_colours_make_the_test_row_like_the_sample_row() {
    let shot = Shot::fitted("VertexColorTest.glb", 200, Some(even_sky()));
    // Without the colours, crosses of the other channels show in each of the upper tiles.
    for channel in [0, 1] {
        let strong = shot.covered().filter(|(at, color)| (50..100).contains(&at[1]) && color[channel] > 0.2);
        let (pure, mixed): (Vec<_>, Vec<_>) =
            strong.partition(|(_, color)| color[channel] > 0.75 * color.element_sum());
        assert!(pure.len() > 100 && mixed.len() < pure.len() / 10, "{} pure, {} mixed", pure.len(), mixed.len());
    }
}

#[test]
fn the_cameras_see_a_trapezoid_and_a_rectangle() {
    let mut runtime = rdg_validation::runtime();
    let mut subject = Subject::new(&mut runtime, &path("Cameras.gltf"), None);
    let [perspective, parallel] = [0, 1].map(|camera| {
        let view = subject.model.view(camera, [128; 2]).unwrap();
        let shot = subject.draw(&mut runtime, view, None);
        let rows = Vec::from_iter((0..128).map(|y| shot.row_width(y)).filter(|&width| width > 0));
        (rows[1], rows[rows.len() - 2])
    });
    assert!(perspective.0 + 5 < perspective.1 && parallel == (64, 64), "{perspective:?}, {parallel:?}");
}

#[test]
fn small_models_have_their_shapes_and_colours() {
    let share = |name| Shot::fitted(name, 120, None).covered().count() as f32 / 14_400.0;
    assert!((share("TriangleWithoutIndices/TriangleWithoutIndices.gltf") - 0.5).abs() < 0.02);
    // A strip 6 by 1 with peaks 1, 2 and 3 higher, each 2 wide, in a square of side 6.
    assert!((share("SimpleSparseAccessor.gltf") - 12.0 / 36.0).abs() < 0.02);

    let cube = Shot::fitted("BoxInterleaved.glb", 32, Some(even_sky()));
    assert!(cube.count_pure(0) > 950);
    let unlit = Shot::fitted("UnlitTest.glb", 100, Some(telling_sky()));
    for (x, color) in [(22, Vec4::new(1.0, 0.2176, 0.0, 1.0)), (78, Vec4::new(0.0, 0.2176, 1.0, 1.0))] {
        assert!([34, 50, 66].into_iter().all(|y| unlit.around(x, y, 1).abs_diff_eq(color, 2e-3)));
    }
    // With no light at all, only the logo on the second UV set shows.
    let logo = Shot::fitted("MultiUVTest.glb", 64, None).covered().filter(|(_, color)| color.y > 0.05).count();
    assert!((100..1500).contains(&logo), "{logo}");
}
