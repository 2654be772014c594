//! rdg's renderer, with three mesh passes: one shadow map, the depth pre-pass and the G-buffer.
//!
//! It also lights the G-buffer and tone-maps the picture, which the plain renderer is spared.

use anyhow::Result;
use fastrand::Rng;
use glam::{DAffine3, Vec3};
use rdg::{Config, DeviceConfig, Format, GpuTexture, Readback, Runtime, TextureDesc, Usage};
use rdg_passes::mesh::{Camera, Material, MeshData, Primitive, PrimitiveId, Renderer, Scene, Settings, View};
use rdg_passes::post;
use rdg_passes::shading::Light;

use crate::Contender;
use crate::world::{self, FOV_Y, LIGHT, NEAR, SIZE, World};

pub struct Ours {
    pub renderer: Renderer,
    /// How many objects, chosen at random, move each frame.
    pub moving: usize,
    screen: GpuTexture,
    runtime: Runtime,
    objects: Vec<PrimitiveId>,
    transforms: Vec<DAffine3>,
    /// The next frame's moves. Choosing them is the game's work, and is not timed.
    moves: Vec<(PrimitiveId, DAffine3)>,
}

impl Ours {
    pub fn new(world: &World, device_name: &str) -> Result<Self> {
        let mut scene = Scene::new();
        let mut meshes = Vec::new();
        for world::Shape { positions, normals, indices } in &world.shapes {
            let (positions, normals, indices) = (positions.clone(), normals.clone(), indices.clone());
            meshes.push(scene.add_mesh(&MeshData { positions, normals, indices, ..MeshData::default() })?);
        }
        let materials = world.colors.iter().map(|color| scene.add_material(Material::plain(color.truncate(), 0.6)));
        let materials = materials.collect::<Result<Vec<_>, _>>()?;
        let transforms: Vec<_> = world.objects.iter().map(|object| object.transform.as_daffine3()).collect();
        let objects = world.objects.iter().zip(&transforms).map(|(object, &transform)| {
            scene.add(Primitive::new(meshes[object.mesh], materials[object.material], transform))
        });
        let objects = objects.collect::<Result<_, _>>()?;
        scene.lights.push(Light::directional(-LIGHT, Vec3::splat(3.0)));
        let settings = Settings {
            shadow_cascades: 1,
            ambient_occlusion: false,
            anti_aliasing: false,
            show_sky: false,
            ..Settings::default()
        };
        let device = DeviceConfig { name: Some(device_name.into()), ..DeviceConfig::default() };
        let runtime = Runtime::new(Config { device, ..Config::default() })?;
        let screen = TextureDesc::d2(SIZE[0], SIZE[1], Format::RGBA8Srgb).with_usage(Usage::COLOR);
        let screen = runtime.device().texture("screen", screen)?;
        Ok(Self {
            renderer: Renderer::new(scene, settings)?,
            moving: 0,
            screen,
            runtime,
            objects,
            transforms,
            moves: Vec::new(),
        })
    }

    /// Whether the last frame built no command and recorded no pass.
    pub fn replayed(&self) -> bool {
        self.renderer.stats().commands_built == 0 && self.runtime.stats().passes_recorded == 0
    }

    fn draw(&mut self, frame: usize, read_back: bool) -> Result<Option<Readback>> {
        for (object, transform) in self.moves.drain(..) {
            self.renderer.scene_mut().set_transform(object, transform)?;
        }
        let [eye, target] = world::camera(frame).map(|point| point.as_dvec3());
        let mut graph = self.runtime.graph();
        let view = View::new(Camera::look_at(eye, target, FOV_Y, NEAR), SIZE);
        let picture = self.renderer.render(&mut graph, &[view], None)?.color;
        let readback = read_back.then(|| graph.read_back(picture));
        let screen = graph.import(&self.screen);
        post::tone_map(&mut graph, picture, screen, 1.0)?;
        graph.execute()?;
        Ok(readback)
    }
}

impl Contender for Ours {
    fn plan(&mut self, frame: usize) {
        let mut rng = Rng::with_seed(frame as u64);
        self.moves.extend((0..self.moving).map(|_| {
            let object = rng.usize(..self.objects.len());
            (self.objects[object], self.transforms[object] * DAffine3::from_rotation_z(rng.f64()))
        }));
    }

    fn submit(&mut self, frame: usize) -> Result<()> {
        self.draw(frame, false).map(drop)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.runtime.wait_idle()?)
    }

    fn coverage(&mut self, frame: usize) -> Result<Vec<bool>> {
        let picture = self.draw(frame, true)?.expect("it was asked for");
        Ok(self.runtime.read::<[f32; 4]>(picture)?.iter().map(|pixel| pixel[3] > 0.5).collect())
    }

    fn work(&self) -> String {
        let (mesh, graph) = (self.renderer.stats(), self.runtime.stats());
        let (built, recorded, run) = (mesh.commands_built, graph.passes_recorded, graph.passes_run);
        format!(
            "{built} commands built, {} draws in {} calls, {recorded} of {run} passes recorded",
            mesh.draws, mesh.calls
        )
    }
}
