//! What `rdg render` and `rdg view` share: the options that choose a model, a sky and a camera, and their loading.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DVec3;
use rdg::Runtime;
use rdg_assets::gltf::{ErrorKind, Model, Options};
use rdg_passes::gltf::{PlacedModel, Selection};
use rdg_passes::mesh::{self, Bounds, Orbit, Renderer, Scene, View};
use rdg_passes::sky::{self, Baked, Placement, SkyLight};
use rdg_shaders::FeatureLevel;

use crate::{Result, Usage};

const DEFAULT_FOV_DEGREES: f64 = 40.0;

#[derive(clap::Args, Clone, Default)]
pub struct StageOptions {
    /// A sky file, a folder written by `rdg bake`, or `none` for black [default: the built-in sky]
    #[arg(long, value_name = "PANORAMA|BAKED_DIR|none")]
    sky: Option<PathBuf>,
    /// Look through this one of the model's cameras
    #[arg(long, value_name = "INDEX", conflicts_with_all = ["eye", "look_at", "fov"])]
    camera: Option<usize>,
    /// Where the camera is; +Y is up [default: where it frames the scene]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    eye: Option<DVec3>,
    /// What it looks at [default: the scene's middle]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse_point)]
    look_at: Option<DVec3>,
    /// The field of view [default: 40]
    #[arg(long, value_name = "VERTICAL_DEGREES", allow_hyphen_values = true, value_parser = parse_fov)]
    fov: Option<f64>,
    /// Show this one of the model's scenes [default: the model's choice]
    #[arg(long = "scene", value_name = "INDEX")]
    scene_index: Option<usize>,
    /// Play this clip [default: the first, and any others that move other things]
    #[arg(long, value_name = "NAME|INDEX")]
    animation: Option<String>,
    /// Brighten the tone-mapped picture by this many stops
    #[arg(long, value_name = "STOPS", default_value = "0", allow_hyphen_values = true, value_parser = parse_number)]
    exposure: f64,
    /// Light each surface as it is drawn, with no G-buffer
    #[arg(long)]
    forward: bool,
    /// Let the model name files outside its own folder
    #[arg(long)]
    allow_outside_folder: bool,
}

pub fn parse_number(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|&number: &f64| (number as f32).is_finite()).ok_or("expected a number")
}

fn parse_point(text: &str) -> Result<DVec3, &'static str> {
    let numbers: Result<Vec<_>, _> = text.split(',').map(parse_number).collect();
    numbers
        .ok()
        .and_then(|xyz| xyz.try_into().ok())
        .map(DVec3::from_array)
        .ok_or("expected three numbers, as in 0,1.5,-2")
}

fn parse_fov(text: &str) -> Result<f64, &'static str> {
    parse_number(text)
        .ok()
        .filter(|degrees| (1e-3..179.9).contains(degrees))
        .ok_or("expected degrees between 0 and 180")
}

pub fn parse_size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=8192).contains(side));
    let size = text.split_once(['x', 'X']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or("expected a width and a height from 1 to 8192, as in 1280x720")
}

/// A scene that is ready to be drawn.
pub struct Stage {
    pub renderer: Renderer,
    /// `None` for the built-in scene.
    pub model: Option<PlacedModel>,
    /// Around the scene as it was first posed.
    pub bounds: Bounds,
    /// The view that the built-in scene was made for.
    home: Option<Orbit>,
}

impl StageOptions {
    /// The factor on linear light before tone mapping.
    pub fn exposure(&self) -> f32 {
        self.exposure.clamp(-100.0, 100.0).exp2() as f32
    }

    /// The options' defaults for the renderer.
    pub fn settings(&self) -> mesh::Settings {
        let feature_level = if self.forward { FeatureLevel::Forward } else { FeatureLevel::Deferred };
        mesh::Settings { feature_level, ..mesh::Settings::default() }
    }

    pub fn read_model(&self, path: &Path) -> Result<Arc<Model>, String> {
        let options = Options { allow_outside_folder: self.allow_outside_folder, ..Options::default() };
        let model = Model::load(path, &options).map_err(|error| match error.kind() {
            ErrorKind::OutsideFolder => format!("{error}; if you trust the model, pass --allow-outside-folder"),
            _ => error.to_string(),
        })?;
        if !model.ignored_extensions.is_empty() {
            eprintln!(
                "warning: {}: drawn without its optional extensions {:?}",
                path.display(),
                model.ignored_extensions
            );
        }
        Ok(Arc::new(model))
    }

    /// `None` for no sky. One that is `shown` behind the scene gets a sharper cube than lighting alone needs.
    pub fn read_sky(&self, shown: bool) -> Result<Option<SkyLight>> {
        let picture = match self.sky.as_deref() {
            None => sky::procedural(),
            Some(path) if path == Path::new("none") => return Ok(None),
            Some(path) if path.join("sky.json").exists() => return Ok(Some(SkyLight::from_baked(Baked::read(path)?)?)),
            Some(path) => rdg_assets::sky::read(path, Default::default())?.sky,
        };
        let mut light = SkyLight::new(sky::Settings { size: if shown { 512 } else { 256 }, ..Default::default() })?;
        light.set_sky(picture, Placement::default());
        Ok(Some(light))
    }

    /// The model that was read from `path`, at rest or at `time`.
    pub fn stage(
        &self,
        runtime: &mut Runtime,
        (path, model): (&Path, Arc<Model>),
        time: Option<f32>,
        settings: mesh::Settings,
    ) -> Result<Stage> {
        let place = || -> Result<Stage> {
            let animations = self.animation.as_deref().map(|name| find_clip(&model, name)).transpose()?;
            let selection = Selection { scene: self.scene_index, animations: animations.map(|clip| vec![clip]) };
            let mut scene = Scene::new();
            let mut placed = PlacedModel::new(runtime, &mut scene, model, selection)?;
            if let Some(time) = time {
                placed.set_time(&mut scene, time)?;
            }
            if let Some(camera) = self.camera {
                placed.view(camera, [1, 1])?;
            }
            let bounds = placed.bounds().unwrap_or_else(|| {
                eprintln!("warning: {}: the scene has nothing to draw", path.display());
                Bounds { min: DVec3::ZERO, max: DVec3::ZERO }
            });
            Ok(Stage { renderer: Renderer::new(scene, settings)?, model: Some(placed), bounds, home: None })
        };
        place().map_err(|error| format!("{}: {error}", path.display()).into())
    }

    /// The eleven shading models side by side.
    pub fn built_in_stage(&self, settings: mesh::Settings) -> Result<Stage> {
        if self.camera.is_some() || self.scene_index.is_some() || self.animation.is_some() {
            return Err(Usage("--camera, --scene and --animation need a model".into()).into());
        }
        let (scene, camera) = mesh::showcase()?;
        let bounds = scene.bounds().ok_or("the built-in scene is empty")?;
        let home = Some(Orbit::of(&camera, camera.position.length()));
        Ok(Stage { renderer: Renderer::new(scene, settings)?, model: None, bounds, home })
    }

    /// The view through the model's camera, if one was chosen.
    pub fn model_view(&self, stage: &Stage, size: [u32; 2]) -> Result<Option<View>> {
        Ok(self.camera.zip(stage.model.as_ref()).map(|(camera, model)| model.view(camera, size)).transpose()?)
    }

    /// The camera that frames the scene, as far as `--eye`, `--look-at` and `--fov` leave it free to.
    pub fn orbit(&self, stage: &Stage, [width, height]: [u32; 2]) -> Result<Orbit> {
        let fov_y = self.fov.unwrap_or(DEFAULT_FOV_DEGREES).to_radians() as f32;
        let framing = stage.home.filter(|_| self.fov.is_none());
        let framing =
            framing.unwrap_or_else(|| Orbit::framing(stage.bounds, fov_y, f64::from(width) / f64::from(height)));
        let target = self.look_at.unwrap_or(framing.target);
        match self.eye {
            Some(eye) if eye == target => Err(Usage(format!("the eye is at {eye}, the point that it looks at")).into()),
            Some(eye) => Ok(Orbit::look_at(eye, target, fov_y)),
            None => Ok(Orbit { target, ..framing }),
        }
    }

    /// The view that the options ask for.
    pub fn view(&self, stage: &Stage, size: [u32; 2]) -> Result<View> {
        match self.model_view(stage, size)? {
            Some(view) => Ok(view),
            None => Ok(View::new(self.orbit(stage, size)?.camera(stage.bounds.radius()), size)),
        }
    }
}

fn find_clip(model: &Model, wanted: &str) -> Result<usize, String> {
    let names: Vec<_> = model.animations.iter().map(|clip| clip.name.as_str()).collect();
    let found = names.iter().position(|&name| name == wanted).or(wanted.parse().ok());
    found.ok_or_else(|| format!("there is no animation {wanted:?}: the model has {names:?}"))
}
