//! GPU time from a filled top mip to mips, brightness, SH and specular, on Unreal's ladder.

use std::time::Instant;

use rdg::ash::vk::PhysicalDeviceType;
use rdg::{Access, Buffer, Config, Format, GpuTexture, Graph, Layout, Runtime, Stages, State, Texture, TextureDesc};
use rdg_passes::sky::{self, Filter, Form, Harmonics, Ladder, Placement, Prefilter, Settings, Sky, Source, unreal};

use super::median;
use crate::Result;

const SIZES: [u32; 3] = [128, 256, 512];

enum Contender {
    /// The reference algorithm in compute. Its first `copied` mips are not filtered.
    Unreal {
        copied: usize,
    },
    Gather(Prefilter),
}

/// What one contender works on: a cube whose top mip is filled.
struct Case {
    radiance: GpuTexture,
    contender: Contender,
}

impl Case {
    fn declare(&mut self, graph: &mut Graph) -> Result<(Texture, Buffer)> {
        let radiance = graph.import(&self.radiance);
        let target = graph.texture("specular", radiance.desc().with_usage(rdg::Usage::empty()));
        let harmonics = graph.buffer("harmonics", Harmonics::BYTES);
        graph.scope("SH and brightness", |graph| sky::project(graph, Source::cube(radiance), harmonics))?;
        match &mut self.contender {
            Contender::Gather(prefilter) => prefilter.filter(graph, Source::cube(radiance), target)?,
            Contender::Unreal { copied } => {
                graph.scope("mips", |graph| unreal::mips(graph, radiance, Form::Compute))?;
                let mut ladder = Ladder::Unreal.roughness(target.mips());
                ladder[..*copied].fill(0.0);
                graph.scope("specular", |graph| {
                    let mut mips = (0..).map(|mip| target.mip(mip)).zip(ladder);
                    mips.try_for_each(|(mip, roughness)| {
                        unreal::filter(graph, radiance, roughness, mip, 0..6, Form::Compute)
                    })
                })?;
            }
        }
        Ok((target, harmonics))
    }

    /// A frame of `repeats` runs. An empty pass that reads the results and rewrites the top mip keeps them apart.
    fn frame(&mut self, runtime: &mut Runtime, repeats: u32) -> Result {
        let mut graph = runtime.graph();
        for _ in 0..repeats {
            let (target, harmonics) = self.declare(&mut graph)?;
            let top = graph.import(&self.radiance).mip(0);
            let compute = |access, layout| State::new(Stages::COMPUTE_SHADER, access, layout);
            graph
                .compute("use")
                .require(target.read(), compute(Access::SHADER_READ, Layout::ShaderRead))
                .require(harmonics.read(), compute(Access::SHADER_READ, Layout::Undefined))
                .require(top.write(), compute(Access::SHADER_WRITE, Layout::General));
        }
        Ok(graph.execute()?)
    }

    /// Microseconds a run, by the wait for many: timestamps between such short passes would stop them overlapping.
    fn total(&mut self, runtime: &mut Runtime, effort: Effort) -> Result<f64> {
        let frames = (0..effort.frames).map(|_| {
            self.frame(runtime, effort.repeats)?;
            let submitted = Instant::now();
            runtime.wait_idle()?;
            Ok(submitted.elapsed().as_secs_f64() * 1e6 / f64::from(effort.repeats))
        });
        Ok(median(frames.collect::<Result<_>>()?))
    }

    /// Microseconds in each stage, as sums over the timestamps of its passes.
    fn stages(&mut self, runtime: &mut Runtime, effort: Effort) -> Result<String> {
        let mut stages: Vec<(String, Vec<f64>)> = Vec::new();
        runtime.options().timing = true;
        for frame in 0..effort.frames {
            self.frame(runtime, 1)?;
            runtime.wait_idle()?;
            for time in runtime.timings()? {
                let Some(stage) = time.scopes.first() else { continue };
                let index = stages.iter().position(|(name, _)| name == stage).unwrap_or(stages.len());
                if index == stages.len() {
                    stages.push((stage.clone(), vec![0.0; effort.frames]));
                }
                stages[index].1[frame] += (time.end_ns - time.start_ns) / 1e3;
            }
        }
        runtime.options().timing = false;
        Ok(stages
            .into_iter()
            .map(|(name, times)| format!("{name} {:.0}", median(times)))
            .collect::<Vec<_>>()
            .join(", "))
    }
}

#[derive(Clone, Copy)]
struct Effort {
    frames: usize,
    repeats: u32,
}

fn filled_cube(runtime: &mut Runtime, sky: &Sky, size: u32, format: Format) -> Result<GpuTexture> {
    let mut graph = runtime.graph();
    let cube = graph.texture("radiance", TextureDesc::cube(size, format).all_mips());
    let source = Source::upload(&mut graph, sky, Placement::default())?;
    sky::capture(&mut graph, source, cube.mip(0))?;
    let cube = graph.export(cube)?;
    graph.execute()?;
    Ok(cube)
}

pub fn run(sky: &Sky) -> Result {
    let mut runtime = Runtime::new(Config::default())?;
    let info = runtime.device().info();
    println!("GPU microseconds from a filled top mip to mips, brightness, SH and specular, on Unreal's ladder");
    println!("{}, {}\n", info.name, info.driver);
    let effort = match info.kind {
        PhysicalDeviceType::CPU => Effort { frames: 3, repeats: 1 },
        _ => Effort { frames: 15, repeats: 100 },
    };

    let mut by_stage = Vec::new();
    println!("format   size   unreal  top copied     fast     best  unreal/fast  copied/fast");
    for (format, size) in
        [Format::RGBA16F, Format::RGBA32F].into_iter().flat_map(|format| SIZES.map(|size| (format, size)))
    {
        let radiance = filled_cube(&mut runtime, sky, size, format)?;
        let gather = |filter| {
            Prefilter::new(Settings { size, mips: None, filter, ladder: Ladder::Unreal }).map(Contender::Gather)
        };
        let contenders = [
            ("unreal", Contender::Unreal { copied: 0 }),
            ("top copied", Contender::Unreal { copied: 1 }),
            ("fast", gather(Filter::Fast)?),
            ("best", gather(Filter::Best)?),
        ];
        let mut totals = Vec::new();
        for (name, contender) in contenders {
            let mut case = Case { radiance: radiance.clone(), contender };
            // The first frame makes pipelines and uploads tables.
            case.frame(&mut runtime, 1)?;
            by_stage.push(format!("{format:?} {size:5}  {name:10}  {}", case.stages(&mut runtime, effort)?));
            totals.push(case.total(&mut runtime, effort)?);
        }
        let [unreal, copied, fast, best] = totals[..] else { unreachable!("there are four contenders") };
        println!(
            "{format:?} {size:5} {unreal:8.1} {copied:11.1} {fast:8.1} {best:8.1} {:12.2} {:12.2}",
            unreal / fast,
            copied / fast
        );
    }
    println!("\nBy stage. Each pass runs alone between two timestamps, which adds some microseconds to it.");
    println!("{}\n", by_stage.join("\n"));
    Ok(())
}
