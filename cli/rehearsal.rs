//! Compiling the shaders that most frames need while the driver starts, which leaves the processor idle.
//!
//! Declaring a pass compiles its shaders, and needs no device. So small frames are declared and thrown away.

use std::thread::{self, Scope};

use glam::{DAffine3, DVec3};
use rdg::{Format, Graph, Planner, Profile, TextureDesc};
use rdg_passes::mesh::{Camera, Material, MeshData, Primitive, Renderer, Scene, Settings, View};
use rdg_passes::sky::SkyLight;
use rdg_passes::{Result, post};

type Part = fn(&mut Graph, Settings) -> Result<()>;

const PARTS: [Part; 2] = [frame, tone_map];

/// Starts the parts on cores that are spare. Some of their shaders may go unused, so with few cores nothing starts.
pub fn start<'scope>(scope: &'scope Scope<'scope, '_>, settings: Settings) {
    if thread::available_parallelism().is_ok_and(|cores| cores.get() >= 4) {
        for part in PARTS {
            // A real frame that needs a failing shader reports it.
            scope.spawn(move || _ = declare(part, settings));
        }
    }
}

fn declare(part: Part, settings: Settings) -> Result<()> {
    part(&mut Planner::new(Profile::simulated(1)).graph(), settings)
}

fn frame(graph: &mut Graph, settings: Settings) -> Result<()> {
    let lighting = SkyLight::new(Default::default())?.update(graph)?;
    let mut scene = Scene::new();
    let (mesh, material) = (scene.add_mesh(&MeshData::square())?, scene.add_material(Material::default())?);
    scene.add(Primitive::new(mesh, material, DAffine3::IDENTITY))?;
    let view = View::new(Camera::look_at(DVec3::ONE, DVec3::ZERO, 1.0, 0.1), [8, 8]);
    Renderer::new(scene, settings)?.render(graph, &[view], Some(&lighting)).map(drop)
}

fn tone_map(graph: &mut Graph, _: Settings) -> Result<()> {
    let [linear, mapped] =
        [Format::RGBA32F, Format::RGBA8].map(|format| graph.texture("", TextureDesc::d2(8, 8, format)));
    post::tone_map(graph, linear, mapped, 1.0)
}

#[test]
fn every_part_can_be_declared_without_a_device() {
    PARTS.into_iter().try_for_each(|part| declare(part, Settings::default())).unwrap();
}
