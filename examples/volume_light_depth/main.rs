//! Adds a mesh pass from outside rdg-passes: how deep each pixel sees into the volumes of lights.
//!
//! `cargo run --example volume_light_depth` writes volume_light_depth.png, brighter where nearer.

use std::error::Error;

use rdg::glam::{DAffine3, DQuat, DVec3};
use rdg::{Config, Cull, Format, Params, RasterState, Runtime, Sampled, Sampler};
use rdg_passes::mesh::{
    self, Batch, Camera, DrawState, Material, MaterialDomain, MeshData, MeshPassProcessor, PassFlags, Primitive,
    Renderer, Scene, Settings, View,
};
use rdg_shaders::{ShaderDef, Sources, sources};

const SIZE: [u32; 2] = [321, 181];
const NEAR: f32 = 3.0;

static GLSL: Sources = sources!("examples/volume_light_depth", ["volume.frag"]).with(&[&mesh::GLSL]);
static VOLUME: ShaderDef =
    ShaderDef::mesh_material("volume_light_depth", &GLSL).vertex("mesh.vert").fragment("volume.frag");

struct VolumeLightDepth;

impl MeshPassProcessor for VolumeLightDepth {
    fn process(&self, batch: &Batch) -> rdg_passes::Result<Option<DrawState>> {
        if batch.material.domain != MaterialDomain::Volume {
            return Ok(None);
        }
        // Back faces are there even when the camera is inside the volume.
        batch.draw(&VOLUME, (), RasterState { cull: Cull::Front, ..batch.raster_state() })
    }
}

#[derive(Params)]
struct VolumeParams {
    scene_depth: Sampled,
}

/// Two light volumes. A solid ball lies in the right one.
fn scene() -> rdg_passes::Result<Scene> {
    let mut scene = Scene::new();
    let sphere = scene.add_mesh(&MeshData::sphere(32))?;
    let solid = scene.add_material(Material::default())?;
    let volume = scene.add_material(Material { domain: MaterialDomain::Volume, ..Material::default() })?;
    for (material, radius, x) in [(volume, 1.0, 0.0), (volume, 1.2, 2.2), (solid, 0.5, 2.2)] {
        let place = DAffine3::from_scale_rotation_translation(DVec3::splat(radius), DQuat::IDENTITY, DVec3::X * x);
        scene.add(Primitive::new(sphere, material, place))?;
    }
    Ok(scene)
}

/// The pass's reversed depth, which is `NEAR` over the distance.
fn render(runtime: &mut Runtime) -> Result<Vec<f32>, Box<dyn Error>> {
    let mut renderer = Renderer::new(scene()?, Settings::default())?;
    let pass = renderer.register("volume light depth", PassFlags::CACHED | PassFlags::MAIN_VIEW, VolumeLightDepth);
    let view = View::new(Camera::look_at(DVec3::Z * 6.0, DVec3::ZERO, 0.75, NEAR), SIZE);

    let mut graph = runtime.graph();
    let target = graph.texture("volume light depth", view.desc(Format::D32));
    renderer.render_with(&mut graph, &[view], None, |graph, seen| {
        let params = VolumeParams { scene_depth: seen.depth.sampled(Sampler::NEAREST) };
        seen.list(pass)?.draw(graph.raster("volume light depth").depth(target.cleared(0.0)), params);
        Ok::<_, rdg_passes::Error>(())
    })?;
    let depth = graph.read_back(target);
    graph.execute()?;
    Ok(runtime.read(depth)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let depth = render(&mut Runtime::new(Config::default())?)?;
    let pixels = depth.iter().map(|depth| (1.7 * depth).powi(4)).map(|grey| [grey, grey, grey, 1.0]).collect();
    let picture = rdg_assets::Picture { width: SIZE[0], height: SIZE[1], pixels };
    Ok(picture.write_png("volume_light_depth.png".as_ref())?)
}

#[test]
fn a_volume_ends_at_its_far_side_or_at_what_is_in_it() {
    let depth = render(&mut rdg_validation::runtime()).unwrap();
    let distance = |x: usize| NEAR / depth[90 * SIZE[0] as usize + x];
    assert!((distance(160) - 7.0).abs() < 0.01);
    // This pixel looks at the middle of the ball.
    assert!((distance(244) - 6.0 * (1.0 - 0.5 / 6f32.hypot(2.2))).abs() < 0.02);
    assert_eq!(depth[0], 0.0);
}
