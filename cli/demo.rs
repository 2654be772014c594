//! `rdg demo`: something to look at, with no input.

use std::io::Write;
use std::path::{Path, PathBuf};

use rdg_assets::Outputs;
use rdg_assets::baked::Export;
use rdg_passes::sky::{self, Baker, Extras, Filter, Form, Ladder, Placement, Settings};

use crate::gpu::{Gpu, GpuOptions};
use crate::render::{Encoding, shoot};
use crate::stage::StageOptions;
use crate::{Result, print};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write
    #[arg(short, long, value_name = "DIR", default_value = "rdg-demo")]
    output: PathBuf,
    #[command(flatten)]
    gpu: GpuOptions,
}

pub fn run(args: Args) -> Result {
    let mut gpu = args.gpu.open()?;
    eprintln!("running on {}", gpu.device().info().name);
    let mut outputs = Outputs::default();
    draw_scene(&mut gpu, &args, &mut outputs)?;
    bake_sky(&mut gpu, &args, &mut outputs)?;
    gpu.end_frame(&mut outputs)?;
    gpu.close()?;
    outputs.commit()?;

    let path = |name| args.output.join(name).display().to_string();
    print(format_args!("{}: the eleven shading models under the built-in sky", path("scene.png")))?;
    print(format_args!("{}: the graph that drew them", path("scene.dot")))?;
    print(format_args!("{}: the built-in sky, a mip for each roughness", path("preview.png")))?;
    print(format_args!("{}: the graph that baked it; draw it with `dot -Tsvg -O`", path("graph.dot")))
}

fn draw_scene(gpu: &mut Gpu, args: &Args, outputs: &mut Outputs) -> Result {
    const SIZE: [u32; 2] = [960, 540];
    let (options, encoding) = (StageOptions::default(), Encoding::ToneMapped { exposure: 1.0 });
    let (mut stage, mut sky) = (options.built_in_stage(options.settings())?, options.read_sky(false)?);
    let view = options.view(&stage, SIZE)?;
    let picture = shoot(gpu, &mut stage.renderer, sky.as_mut(), view, 1, encoding)?;
    encoding.add(outputs, &args.output.join("scene.png"), SIZE, &gpu.read(picture)?)?;
    add_graph(gpu, &args.output.join("scene.dot"), outputs)
}

fn add_graph(gpu: &Gpu, path: &Path, outputs: &mut Outputs) -> Result {
    let graph = gpu.last_plan().ok_or("no frame has run")?.to_dot();
    Ok(outputs.add(path, |file| file.write_all(graph.as_bytes()))?)
}

/// With a raster pass for each mip and face, which shows the graph's transitions best.
fn bake_sky(gpu: &mut Gpu, args: &Args, outputs: &mut Outputs) -> Result {
    let settings = Settings { size: 128, mips: None, filter: Filter::Unreal(Form::Raster), ladder: Ladder::Unreal };
    let baked = Baker::new(settings, Extras::default())?.bake(gpu, &sky::procedural(), Placement::default())?;
    add_graph(gpu, &args.output.join("graph.dot"), outputs)?;
    Ok(baked.stage(&args.output, Export::default(), outputs)?)
}
