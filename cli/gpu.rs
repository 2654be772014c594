//! The options of every subcommand that runs a graph: which device, what to check, and what to dump.

use std::io::Write;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use rdg::{Config, DeviceConfig, Options, Runtime};
use rdg_assets::Outputs;
use rdg_validation::Report;

use crate::Result;
use crate::save::{Save, Saving};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Device and graph")]
pub struct GpuOptions {
    /// Use the device whose name contains this [default: the best one; see `rdg devices`]
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
    /// Run under the validation layer and the plan checker, and fail on any message
    #[arg(long)]
    pub validate: bool,
    /// Write the last frame's graph for Graphviz; with --trace, it has GPU times
    #[arg(long, value_name = "FILE")]
    pub dot: Option<PathBuf>,
    /// Write the last frame's plan as JSON, for `rdg plan`
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Write the last frame's GPU times as a trace, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Write a texture as it is after a pass, to .png or .exr; TEXTURE may end in @mip=2,face=+X,layer=3,stencil
    #[arg(long, num_args = 3, value_names = ["PASS", "TEXTURE", "FILE"])]
    pub save: Vec<String>,
    /// Turn optimisations off, to find which one matters
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub disable: Vec<Optimisation>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Optimisation {
    Cull,
    Reorder,
    Merge,
    Alias,
    Async,
    Replay,
}

/// A runtime that follows the options. Call [`end_frame`](Self::end_frame) before writing a result, and then
/// [`close`](Self::close).
pub struct Gpu {
    runtime: Runtime,
    report: Option<Report>,
    options: GpuOptions,
    savings: Vec<Saving>,
}

impl GpuOptions {
    pub fn open(&self) -> Result<Gpu> {
        self.open_with(DeviceConfig::default())
    }

    /// With the extensions and features that `device` asks for.
    pub fn open_with(&self, device: DeviceConfig) -> Result<Gpu> {
        let saves = self.save.as_chunks().0.iter().map(Save::parse).collect::<Result<Vec<_>, _>>()?;
        let on = |optimisation| !self.disable.contains(&optimisation);
        let options = Options {
            cull: on(Optimisation::Cull),
            reorder: on(Optimisation::Reorder),
            merge: on(Optimisation::Merge),
            alias: on(Optimisation::Alias),
            async_queues: on(Optimisation::Async),
            replay: on(Optimisation::Replay),
            timing: self.trace.is_some(),
            ..Options::default()
        };
        let device = DeviceConfig { name: self.device.clone(), ..device };
        let pipeline_cache = rdg_shaders::cache_folder().map(|folder| folder.join("pipelines"));
        let config = Config { device, options, pipeline_cache, ..Config::default() };
        let (mut runtime, report) = if self.validate {
            rdg_validation::validated(config).map(|(runtime, report)| (runtime, Some(report)))?
        } else {
            (Runtime::new(config)?, None)
        };
        let savings = saves.into_iter().map(|save| save.start(&mut runtime)).collect();
        Ok(Gpu { runtime, report, savings, options: self.clone() })
    }
}

impl Gpu {
    /// Waits for the last frame, fails on any validation message so far, and adds the dumps that were asked for.
    pub fn end_frame(&mut self, outputs: &mut Outputs) -> Result {
        self.runtime.wait_idle()?;
        self.report.iter().try_for_each(Report::finish)?;
        self.savings.iter().try_for_each(|saving| saving.finish(&mut self.runtime, outputs))?;
        let times = self.runtime.timings()?.to_vec();
        let GpuOptions { dot, plan, trace, .. } = &self.options;
        let mut add = |path, text: String| outputs.add(path, |file| file.write_all(text.as_bytes()));
        let last_plan = || self.runtime.last_plan().ok_or("no frame has run");
        if let Some(path) = dot {
            add(path, last_plan()?.to_timed_dot(&times))?;
        }
        if let Some(path) = plan {
            add(path, last_plan()?.to_json())?;
        }
        if let Some(path) = trace {
            add(path, rdg::plan::trace(&times))?;
        }
        Ok(())
    }

    /// The layer reports leaks only when the device goes, so drop every resource first.
    pub fn close(self) -> Result {
        drop(self.runtime);
        Ok(self.report.iter().try_for_each(Report::finish)?)
    }
}

impl Deref for Gpu {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

impl DerefMut for Gpu {
    fn deref_mut(&mut self) -> &mut Runtime {
        &mut self.runtime
    }
}
