//! `rdg demo`: something to look at, with no input.

use std::io::Write;
use std::path::PathBuf;

use rdg_assets::Outputs;
use rdg_assets::baked::Export;
use rdg_passes::sky::{self, Baker, Extras, Filter, Form, Ladder, Placement, Settings};

use crate::gpu::{Gpu, GpuOptions};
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
    bake_sky(&mut gpu, &args, &mut outputs)?;
    gpu.end_frame(&mut outputs)?;
    gpu.close()?;
    outputs.commit()?;

    let path = |name| args.output.join(name).display().to_string();
    print(format_args!("{}: the built-in sky, a mip for each roughness", path("preview.png")))?;
    print(format_args!("{}: the graph that baked it; draw it with `dot -Tsvg -O`", path("graph.dot")))
}

/// With a raster pass for each mip and face, which shows the graph's transitions best.
fn bake_sky(gpu: &mut Gpu, args: &Args, outputs: &mut Outputs) -> Result {
    let settings = Settings { size: 128, mips: None, filter: Filter::Unreal(Form::Raster), ladder: Ladder::Unreal };
    let baked = Baker::new(settings, Extras::default())?.bake(gpu, &sky::procedural(), Placement::default())?;
    let graph = gpu.last_plan().ok_or("no frame has run")?.to_dot();
    outputs.add(&args.output.join("graph.dot"), |file| file.write_all(graph.as_bytes()))?;
    Ok(baked.stage(&args.output, Export::default(), outputs)?)
}
