//! rdg with its defaults: aliasing, culling and every check are on, and the whole graph is declared each frame.
//!
//! | Mode | Each frame |
//! |---|---|
//! | `rdg` | Every pass is data, with its constants in a uniform block |
//! | `rdg-one-queue` | The same with asynchronous queues off, as every peer runs. Only where a pass asks for one |
//! | `rdg-closures` | Every pass is a closure with push constants, recorded on one thread |

use std::sync::Arc;

use anyhow::{Context, Result};
use rdg::{Config, DeviceConfig, Host, Queue, Runtime};
use rdg_validation::workloads::{Frame, Renderer, View};

use super::{Case, Contender, Counters, Entrant, Frames, Library, PUSH, Role, UNIFORM};
use crate::raw::RawDevice;

pub const ENTRANT: Entrant = Entrant {
    role: Role::Ours,
    modes: &[("rdg", Frames::Both), ("rdg-one-queue", Frames::Both), ("rdg-closures", Frames::Steady)],
    open: |name| Ok(Box::new(Rdg::open(name)?)),
};

struct Rdg {
    raw: RawDevice,
    device: rdg::Device,
}

impl Rdg {
    fn open(name: &str) -> Result<Self> {
        let device = DeviceConfig { name: Some(name.into()), ..Default::default() };
        let device = Runtime::new(Config { device, ..Default::default() })?.device().clone();
        let (family, queue) = device.queue(Queue::Graphics).context("no graphics queue")?;
        let (instance, physical) = (device.instance().clone(), device.physical());
        Ok(Self { raw: RawDevice { instance, physical, device: device.raw().clone(), queue, family }, device })
    }
}

impl Library for Rdg {
    fn device(&self) -> &RawDevice {
        &self.raw
    }

    /// Each measurement has a runtime of its own, so that it starts with empty caches and its memory is its own.
    fn prepare(&self, mode: &str, case: &Arc<Case>) -> Result<Option<Box<dyn Contender + '_>>> {
        let (device, closures) = (&self.device, mode == "rdg-closures");
        let one_queue = mode == "rdg-one-queue";
        if one_queue && !case.steady.passes.iter().any(|pass| pass.asynchronous) {
            return Ok(None);
        }
        let host = Host {
            entry: device.entry().clone(),
            instance: device.instance().clone(),
            physical_device: device.physical(),
            device: device.raw().clone(),
            features: device.profile().features,
            graphics: (self.raw.family, self.raw.queue),
            compute: device.queue(Queue::Compute),
            transfer: device.queue(Queue::Transfer),
            allocator: None,
            debug_utils: false,
        };
        let mut config = if closures { Config { threads: 1, ..Default::default() } } else { Config::default() };
        config.options.async_queues = !one_queue;
        // SAFETY: rdg made this device, which outlives the contender, and one thread uses it.
        let runtime = unsafe { Runtime::adopt(host, config) }?;
        let mut renderer =
            Renderer::with_shaders(&case.workload, &case.spirv[if closures { &PUSH } else { &UNIFORM }])?;
        renderer.closures = closures;
        Ok(Some(Box::new(Ours { renderer, runtime, compiles: 0 })))
    }
}

struct Ours {
    renderer: Renderer,
    runtime: Runtime,
    compiles: u64,
}

impl Contender for Ours {
    fn run(&mut self, frame: &Arc<Frame>, number: u32) -> Result<()> {
        Ok(self.renderer.run(self.runtime.graph(), frame, number)?)
    }

    /// rdg cleans up within the next frame.
    fn clean_up(&mut self) -> Result<()> {
        Ok(())
    }

    fn read(&mut self, view: View, number: u32) -> Result<Vec<u8>> {
        Ok(self.renderer.read(&mut self.runtime, view, number)?)
    }

    fn counters(&mut self) -> Counters {
        let stats = self.runtime.stats();
        let compiled = std::mem::replace(&mut self.compiles, stats.compiles) != stats.compiles;
        Counters {
            compile: compiled.then_some(stats.compile_time),
            passes: Some(stats.passes_run),
            objects: Some(stats.objects_created),
            transient_bytes: Some(stats.transient_bytes),
            allocated_bytes: Some(stats.reserved_bytes),
        }
    }
}
