//! `rdg render`: a glTF scene in, a picture out.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use indicatif::ProgressBar;
use rdg::{Format, Graph, Readback, Runtime, Texture, TextureDesc};
use rdg_assets::{Outputs, Picture};
use rdg_passes::mesh::{Renderer, Settings, View};
use rdg_passes::post;
use rdg_passes::sky::SkyLight;

use crate::gpu::GpuOptions;
use crate::stage::{StageOptions, parse_number, parse_size};
use crate::{Result, Usage, rehearsal};

#[derive(clap::Args)]
pub struct Args {
    /// A .gltf or .glb file
    #[arg(value_name = "SCENE")]
    model: PathBuf,
    /// The picture: a .png is tone-mapped; an .exr is linear RGBA with premultiplied alpha
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The picture's width and height
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = parse_size)]
    size: [u32; 2],
    /// Average this many jittered frames, with shadows from the sky
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    samples: u32,
    /// Leave the background clear; the sky still lights the scene
    #[arg(long)]
    transparent: bool,
    /// Pose the model this far into its animation [default: the rest pose]
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true, value_parser = parse_number)]
    time: Option<f64>,
    #[command(flatten)]
    stage: StageOptions,
    /// Say how long each step took
    #[arg(long)]
    timings: bool,
    #[command(flatten)]
    gpu: GpuOptions,
}

/// How a picture leaves the device.
#[derive(Clone, Copy)]
pub enum Encoding {
    Linear,
    ToneMapped { exposure: f32 },
}

impl Encoding {
    /// Adds the file of a picture that [`shoot`] read back.
    pub fn add(self, outputs: &mut Outputs, path: &Path, [width, height]: [u32; 2], bytes: &[u8]) -> Result {
        Ok(outputs.add(path, |file| match self {
            Self::Linear => Picture { width, height, pixels: bytemuck::pod_collect_to_vec(bytes) }.encode_exr(file),
            Self::ToneMapped { .. } => rdg_assets::encode_png_rgba8(file, width, height, bytes),
        })?)
    }
}

pub fn run(args: Args) -> Result {
    let encoding = match args.output.extension().map(|ending| ending.to_ascii_lowercase()) {
        Some(ending) if ending == "exr" => Encoding::Linear,
        Some(ending) if ending == "png" => Encoding::ToneMapped { exposure: args.stage.exposure() },
        _ => return Err(Usage(format!("{}: the picture must end in .png or .exr", args.output.display())).into()),
    };
    let settings = Settings { show_sky: !args.transparent, accumulate: args.samples > 1, ..args.stage.settings() };
    thread::scope(|scope| {
        rehearsal::start(scope, settings);
        render(&args, settings, encoding)
    })
}

fn render(args: &Args, settings: Settings, encoding: Encoding) -> Result {
    let start = Instant::now();
    let done = |step: &str| {
        if args.timings {
            eprintln!("{:9.1} ms  {step}", start.elapsed().as_secs_f64() * 1e3);
        }
    };

    // Reading the model, reading the sky and starting the driver each take a while, and need nothing of each other.
    let (model, sky, gpu) = thread::scope(|scope| {
        let model = scope.spawn(|| (args.stage.read_model(&args.model), done("model read")).0);
        let sky =
            scope.spawn(|| (args.stage.read_sky(!args.transparent).map_err(|e| e.to_string()), done("sky read")).0);
        let gpu = (args.gpu.open(), done("device made")).0;
        (model.join().expect("the loader does not panic"), sky.join().expect("the reader does not panic"), gpu)
    });
    let (model, mut sky, mut gpu) = (model?, sky?, gpu?);

    let mut stage = args.stage.stage(&mut gpu, (&args.model, model), args.time.map(|time| time as f32), settings)?;
    let view = args.stage.view(&stage, args.size)?;
    done("scene built");
    let picture = shoot(&mut gpu, &mut stage.renderer, sky.as_mut(), view, args.samples, encoding)
        .map_err(|error| format!("{}: {error}", args.model.display()))?;
    done("frames submitted");
    let picture = gpu.read(picture)?;
    done("picture read back");
    let mut outputs = Outputs::default();
    gpu.end_frame(&mut outputs)?;
    encoding.add(&mut outputs, &args.output, args.size, &picture)?;
    drop((stage, sky));
    gpu.close()?;
    outputs.commit()?;
    done("picture written");
    Ok(())
}

/// Draws `samples` frames, and reads the last one back.
pub fn shoot(
    runtime: &mut Runtime,
    renderer: &mut Renderer,
    mut sky: Option<&mut SkyLight>,
    view: View,
    samples: u32,
    encoding: Encoding,
) -> Result<Readback> {
    let mut draw = |graph: &mut Graph| -> Result<Texture> {
        let lighting = sky.as_mut().map(|sky| sky.update(graph)).transpose()?;
        Ok(renderer.render(graph, &[view], lighting.as_ref())?.color)
    };
    let progress = ProgressBar::new(samples.into());
    for _ in 1..samples {
        let mut graph = runtime.graph();
        draw(&mut graph)?;
        graph.execute()?;
        progress.inc(1);
    }
    let mut graph = runtime.graph();
    let mut picture = draw(&mut graph)?;
    if let Encoding::ToneMapped { exposure } = encoding {
        let mapped = graph.texture("tone-mapped", TextureDesc::d2(view.size[0], view.size[1], Format::RGBA8));
        post::tone_map(&mut graph, picture, mapped, exposure)?;
        picture = mapped;
    }
    let picture = graph.read_back(picture);
    graph.execute()?;
    Ok(picture)
}
