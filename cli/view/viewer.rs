//! The window's state, and its frames.

use std::f64::consts::PI;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use glam::DVec2;
use rdg::plan::PassTime;
use rdg::{DeviceConfig, Swapchain};
use rdg_assets::Outputs;
use rdg_passes::mesh::{Orbit, Settings, View};
use rdg_passes::post;
use rdg_passes::sky::SkyLight;
use rdg_shaders::Watcher;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use super::Args;
use super::controls::{Action, Controls, HELP};
use super::watch::Watch;
use crate::gpu::Gpu;
use crate::stage::Stage;
use crate::{Result, print};

pub struct Viewer<'a> {
    args: &'a Args,
    window: Arc<Window>,
    swapchain: Swapchain,
    stage: Stage,
    sky: Option<SkyLight>,
    gpu: Gpu,
    controls: Controls,
    /// `None` while looking through the model's camera.
    orbit: Option<Orbit>,
    /// Seconds into the animation.
    time: f32,
    /// When `time` was last advanced; `None` while paused.
    ticked: Option<Instant>,
    model_files: Watch,
    shader_generation: u64,
    _shader_files: Watcher,
}

impl<'a> Viewer<'a> {
    pub fn open(args: &'a Args, events: &ActiveEventLoop) -> Result<Self> {
        let mut gpu = args.gpu.open_with(DeviceConfig::default().presenting(events)?)?;
        gpu.options().timing = true;
        let (stage, model_files) = load(args, &mut gpu)?;
        let sky = args.stage.read_sky(true)?;
        let orbit = args.stage.orbit(&stage, args.size)?;
        let attributes =
            Window::default_attributes().with_title("rdg").with_inner_size(PhysicalSize::<u32>::from(args.size));
        let window = Arc::new(events.create_window(attributes)?);
        eprintln!("{HELP}");
        Ok(Self {
            swapchain: Swapchain::new(gpu.device(), window.clone(), window.inner_size().into(), Default::default())?,
            orbit: args.stage.model_view(&stage, args.size)?.is_none().then_some(orbit),
            controls: Controls::default(),
            time: 0.0,
            ticked: Some(Instant::now()),
            shader_generation: rdg_shaders::global().generation(),
            _shader_files: rdg_shaders::global().watch(|reload| match &reload.errors[..] {
                [] => eprintln!("reloaded {} shader permutations", reload.rebuilt),
                errors => errors.iter().for_each(|error| eprintln!("warning: {error}")),
            }),
            args,
            window,
            stage,
            sky,
            gpu,
            model_files,
        })
    }

    pub fn close(self) -> Result {
        let Self { mut gpu, swapchain, stage, sky, .. } = self;
        let mut outputs = Outputs::default();
        gpu.end_frame(&mut outputs)?;
        drop((swapchain, stage, sky));
        gpu.close()?;
        Ok(outputs.commit()?)
    }

    pub fn handle(&mut self, events: &ActiveEventLoop, event: WindowEvent) -> Result {
        match event {
            WindowEvent::RedrawRequested => return self.draw(),
            WindowEvent::Resized(size) => self.swapchain.resize(size.into()),
            _ => match self.controls.interpret(&event, self.size()[1]) {
                None => return Ok(()),
                Some(action) => self.act(events, action)?,
            },
        }
        self.window.request_redraw();
        Ok(())
    }

    /// A model that no longer loads leaves the last good one on show.
    pub fn follow_files(&mut self) {
        if self.model_files.has_settled_anew() {
            match load(self.args, &mut self.gpu) {
                Ok(loaded) => {
                    (self.stage, self.model_files) = loaded;
                    eprintln!("reloaded {}", self.name());
                    self.window.request_redraw();
                }
                Err(error) => eprintln!("warning: {error}"),
            }
        }
        let generation = rdg_shaders::global().generation();
        if std::mem::replace(&mut self.shader_generation, generation) != generation {
            self.sky.iter_mut().for_each(SkyLight::mark_dirty);
            self.stage.renderer.restart();
            self.window.request_redraw();
        }
    }

    fn act(&mut self, events: &ActiveEventLoop, action: Action) -> Result {
        match action {
            Action::Orbit(drag) => self.take_camera()?.turn(-PI * drag.x, PI * drag.y),
            Action::Pan(drag) => self.take_camera()?.pan(DVec2::new(-drag.x, drag.y)),
            Action::Zoom(notches) => {
                let orbit = self.take_camera()?;
                orbit.distance = (orbit.distance * 0.85_f64.powf(notches)).clamp(1e-12, 1e12);
            }
            Action::Reframe => {
                let (options, size) = (&self.args.stage, self.size());
                let orbit = options.orbit(&self.stage, size)?;
                self.orbit = options.model_view(&self.stage, size)?.is_none().then_some(orbit);
            }
            Action::Pause => self.ticked = self.ticked.xor(Some(Instant::now())),
            Action::PrintTimings => {
                self.gpu.wait_idle()?;
                print(table(self.gpu.timings()?))?;
            }
            Action::Quit => events.exit(),
        }
        Ok(())
    }

    /// The first move leaves the model's camera, from where that is.
    fn take_camera(&mut self) -> Result<&mut Orbit> {
        let camera = self.args.stage.view(&self.stage, self.size())?.camera;
        let distance = camera.position.distance(self.stage.bounds.center()).max(self.stage.bounds.radius()).max(1e-12);
        Ok(self.orbit.get_or_insert_with(|| Orbit::of(&camera, distance)))
    }

    /// Whether an animation is playing.
    fn advance(&mut self) -> Result<bool> {
        let Stage { model: Some(model), renderer, .. } = &mut self.stage else { return Ok(false) };
        let duration = model.duration();
        if duration <= 0.0 {
            return Ok(false);
        }
        if let Some(ticked) = &mut self.ticked {
            self.time = (self.time + std::mem::replace(ticked, Instant::now()).elapsed().as_secs_f32()) % duration;
        }
        model.set_time(renderer.scene_mut(), self.time)?;
        Ok(self.ticked.is_some())
    }

    fn draw(&mut self) -> Result {
        let playing = self.advance()?;
        let Self { args, swapchain, stage, sky, gpu, orbit, .. } = self;
        let drawn = swapchain.present(gpu.graph(), |graph, target| -> Result<_> {
            let size = [target.desc().width, target.desc().height];
            let view = match orbit {
                Some(orbit) => View::new(orbit.camera(stage.bounds.radius()), size),
                None => args.stage.view(stage, size)?,
            };
            let lighting = sky.as_mut().map(|sky| sky.update(graph)).transpose()?;
            let frame = stage.renderer.render(graph, &[view], lighting.as_ref())?;
            post::tone_map(graph, frame.color, target, args.stage.exposure())?;
            Ok(size)
        })?;
        let Some([width, height]) = drawn else { return Ok(()) };

        let stats = self.stage.renderer.stats();
        let state = match (stats.materials_compiling, stats.samples) {
            (1.., _) => "compiling",
            _ if playing => "playing",
            (_, samples) if samples < self.args.samples => "refining",
            _ => "still",
        };
        if state != "still" {
            self.window.request_redraw();
        }
        let busy = self.gpu.timings()?.iter().map(|pass| pass.end_ns).fold(0.0, f64::max) / 1e6;
        self.window.set_title(&format!("rdg: {}, {width}x{height}, GPU {busy:.2} ms, {state}", self.name()));
        Ok(())
    }

    fn size(&self) -> [u32; 2] {
        <[u32; 2]>::from(self.window.inner_size()).map(|side| side.max(1))
    }

    fn name(&self) -> String {
        let file = self.args.model.as_deref().and_then(Path::file_name);
        file.map_or("shading models".into(), |name| name.display().to_string())
    }
}

fn load(args: &Args, gpu: &mut Gpu) -> Result<(Stage, Watch)> {
    let settings = Settings { accumulate: args.samples > 1, wait_for_shaders: false, ..args.stage.settings() };
    let Some(path) = &args.model else { return Ok((args.stage.built_in_stage(settings)?, Watch::new(Vec::new()))) };
    let model = args.stage.read_model(path)?;
    let watch = Watch::new(model.linked_files.iter().chain([path]).cloned().collect());
    Ok((args.stage.stage(gpu, (path, model), None, settings)?, watch))
}

/// A line for each pass, in the order in which they began.
fn table(passes: &[PassTime]) -> String {
    let mut passes = Vec::from_iter(passes);
    passes.sort_by(|a, b| a.start_ns.total_cmp(&b.start_ns));
    passes.iter().fold("  start ms   took ms  pass".into(), |mut text, pass| {
        let name = Vec::from_iter(pass.scopes.iter().chain([&pass.name]).map(String::as_str)).join(" / ");
        _ = write!(text, "\n{:10.3}{:10.3}  {name}", pass.start_ns / 1e6, (pass.end_ns - pass.start_ns) / 1e6);
        text
    })
}
