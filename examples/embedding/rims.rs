//! A mesh pass of our own: whatever can move gets a bright rim, unless something hides it.

use rdg::glam::{DAffine3, DVec3, Vec3};
use rdg::{Compare, Format, Graph, Params, RasterState, Texture};
use rdg_passes::Result;
use rdg_passes::mesh::{
    self, Batch, Camera, DrawState, Material, MeshData, MeshPass, MeshPassProcessor, PassFlags, Primitive, Renderer,
    Scene, Settings, View,
};
use rdg_shaders::{ShaderDef, Sources, sources};

use super::scene::SIZE;

static GLSL: Sources = sources!("examples/embedding", ["rim.frag"]).with(&[&mesh::GLSL]);
static RIM: ShaderDef = ShaderDef::mesh_material("rim", &GLSL).vertex("mesh.vert").fragment("rim.frag");

struct Movables;

impl MeshPassProcessor for Movables {
    fn process(&self, batch: &Batch) -> Result<Option<DrawState>> {
        if !batch.filters.movable {
            return Ok(None);
        }
        let state = RasterState { depth_test: Some(Compare::Equal), depth_write: false, ..batch.raster_state() };
        batch.draw(&RIM, (), state)
    }
}

#[derive(Params)]
struct Rim {
    sharpness: f32,
}

pub struct Rims {
    renderer: Renderer,
    pass: MeshPass,
}

impl Rims {
    /// A green ball that can move, partly behind one that cannot.
    pub fn new() -> Result<Rims> {
        let mut scene = Scene::new();
        let ball = scene.add_mesh(&MeshData::sphere(16))?;
        let green = scene.add_material(Material::plain(Vec3::Y, 0.5))?;
        let at = |x, z| Primitive::new(ball, green, DAffine3::from_translation(DVec3::new(x, 0.0, z)));
        scene.add(Primitive { movable: true, ..at(-3.0, 0.0) })?;
        scene.add(at(-4.0, 2.0))?;
        let mut renderer = Renderer::new(scene, Settings::default())?;
        let pass = renderer.register("rims", PassFlags::CACHED | PassFlags::MAIN_VIEW, Movables);
        Ok(Rims { renderer, pass })
    }

    /// Nothing reads the renderer's own picture, so of its passes only culling and the depth pre-pass run.
    pub fn declare(&mut self, graph: &mut Graph) -> Result<Texture> {
        let view = View::new(Camera::look_at(DVec3::Z * 32.0, DVec3::ZERO, 0.2, 0.1), SIZE);
        let rims = graph.texture("rims", view.desc(Format::RGBA8));
        self.renderer.render_with(graph, &[view], None, |graph, seen| -> Result<()> {
            let list = seen.list(self.pass)?;
            list.draw(graph.raster("rims").color(rims).depth(seen.depth.read()), Rim { sharpness: 0.7 });
            Ok(())
        })?;
        Ok(rims)
    }
}
