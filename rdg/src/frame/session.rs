//! What a runtime and a planner both keep between frames.

use std::sync::Arc;
use std::time::Instant;

use super::cache::Cache;
use super::claims::{Frozen, Statics, Watched};
use super::persistent::Persistent;
use crate::compile::{Compiled, Compiler, Options, Requirements, check_baked, explain};
use crate::error::{Error, Result, UserError};
use crate::graph::Declaration;
use crate::model::{Profile, Stats, TextureDesc};
use crate::plan::Plan;
use crate::vulkan::{Backing, Delivery, Engine, HostSync};

/// Plans, images and heaps that have not been used for this many frames are freed.
const MAX_IDLE_FRAMES: u64 = 256;
const FRAMES_BETWEEN_SWEEPS: u64 = 32;

pub(super) type Hook = Box<dyn FnMut(&Plan) -> Result<(), UserError> + Send>;

pub(super) struct Session {
    pub decl: Declaration,
    /// The persistent resources of the frame, by resource index.
    pub persistent: Vec<(u32, Arc<Persistent>)>,
    pub backings: Vec<(u64, Arc<Backing>)>,
    pub readbacks: Vec<(u32, Delivery)>,
    pub frozen: Vec<Frozen>,
    pub host: HostSync,
    pub options: Options,
    pub compiler: Compiler,
    pub cache: Cache,
    pub statics: Statics,
    pub hook: Option<Hook>,
    pub watched: Vec<Watched>,
    pub stats: Stats,
    /// None for a planner.
    pub engine: Option<Engine>,
}

impl Session {
    pub fn new(profile: Profile, options: Options, engine: Option<Engine>) -> Session {
        let (decl, persistent, backings, readbacks, frozen, host, cache, statics, hook, stats) = Default::default();
        Session {
            decl,
            persistent,
            backings,
            readbacks,
            frozen,
            host,
            options,
            compiler: Compiler::new(profile),
            cache,
            statics,
            hook,
            watched: Vec::new(),
            stats,
            engine,
        }
    }

    /// Starts the declaration of a frame.
    #[inline]
    pub fn begin(&mut self) {
        self.end();
        self.decl.reset();
        self.forget_statics();
        if self.stats.frames.is_multiple_of(FRAMES_BETWEEN_SWEEPS) {
            self.sweep(MAX_IDLE_FRAMES);
        }
    }

    /// Lets go of what the last declaration held.
    #[inline]
    pub fn end(&mut self) {
        self.persistent.clear();
        self.backings.clear();
        self.readbacks.clear();
        self.frozen.clear();
        self.host.waits.clear();
        self.host.signals.clear();
    }

    pub fn admit_static(&mut self, Frozen(lease, resource): Frozen) {
        let Some(lease) = lease.upgrade() else { return };
        self.compiler.statics.insert(lease.id, lease.desc);
        if let (Some(engine), Some((_, backing))) = (&mut self.engine, &resource.backing) {
            engine.statics.insert(lease.id, backing.clone());
        }
    }

    /// Frees the static resources that users have dropped, and the plans that bind them.
    #[inline]
    fn forget_statics(&mut self) {
        let known = self.compiler.statics.len();
        for id in self.statics.dropped.1.try_iter() {
            self.compiler.statics.remove(&id);
            if let Some(engine) = &mut self.engine {
                let garbage = (engine.statics.remove(&id), self.statics.in_table.remove(&id));
                engine.flight.retire(Arc::new(garbage));
            }
        }
        if self.compiler.statics.len() < known {
            self.compiler.forget_forms();
            self.cache
                .plans
                .retain(|plan| plan.compiled.statics.iter().all(|id| self.compiler.statics.contains_key(id)));
        }
    }

    /// Frees the pipelines that users have dropped, and what has been idle for `age` frames.
    pub fn sweep(&mut self, age: u64) {
        let (dead, frame) = (self.compiler.programs.sweep(), self.stats.frames);
        let uses_dead = |compiled: &Compiled| compiled.links.iter().any(|link| dead.contains(&link.program.id));
        self.cache.plans.retain(|plan| plan.last_used + age > frame && !uses_dead(&plan.compiled));
        if !dead.is_empty() {
            self.compiler.forget_forms();
            self.cache.plans.iter_mut().for_each(|plan| plan.compiled.links.detach());
        }
        if let Some(engine) = &mut self.engine {
            dead.iter().for_each(|&id| engine.objects.forget_program(id));
            if engine.trim(age, self.cache.plans.iter().map(|plan| &plan.compiled)) {
                self.cache.plans.iter_mut().for_each(|plan| plan.prepared.reset());
            }
        }
    }

    /// Puts the plan of the declared frame at the front of the cache, compiling it if it is not there.
    #[inline]
    pub fn find_plan(&mut self, options: Options) -> Result<()> {
        if !(options.replay && self.cache.find(&self.decl, &options)) {
            self.engine.iter().for_each(|engine| engine.expect_to_record(self.decl.commands.len()));
            let mut plan = self.cache.make_room(options.replay);
            self.compile(options, &mut plan.compiled)?;
            if let Some(hook) = &mut self.hook {
                hook(&explain(&self.decl, &plan.compiled, &self.compiler.profile)).map_err(Error::Rejected)?;
            }
            plan.structure.copy_from(&self.decl);
            plan.options = options;
            self.cache.plans.insert(0, plan);
        } else if !self.cache.plans[0].prepared.has_run {
            check_baked(&self.decl, 0..self.decl.passes.len(), &self.compiler.profile.limits)?;
        }
        self.stats.frames += 1;
        let plan = &mut self.cache.plans[0];
        (plan.last_used, self.stats.passes_run) = (self.stats.frames, plan.compiled.running);
        Ok(())
    }

    pub fn compile(&mut self, options: Options, out: &mut Compiled) -> Result<()> {
        let (device, start) = (self.engine.as_ref().map(Engine::device), Instant::now());
        let measure = |desc: &TextureDesc| device.map_or_else(|| Ok(estimate(desc)), |device| device.measure(desc));
        let at_hand = self.engine.as_ref().map_or(&[][..], Engine::heaps);
        self.compiler.compile(&self.decl, &options, &measure, at_hand, out)?;
        self.stats.compiles += 1;
        self.stats.compile_time = start.elapsed();
        Ok(())
    }

    pub fn last_plan(&self) -> Option<Plan> {
        self.cache.plans.first().map(|plan| explain(&plan.structure, &plan.compiled, &self.compiler.profile))
    }

    pub fn stats(&self) -> Stats {
        let mut stats = self.stats;
        stats.cached_plans = self.cache.plans.len();
        self.engine.iter().for_each(|engine| engine.fill_stats(&mut stats));
        stats
    }
}

/// The memory of a texture on a simulated device: its texels, in pages.
fn estimate(desc: &TextureDesc) -> Requirements {
    let bytes = desc.packed_bytes(&desc.range()).saturating_mul(desc.samples.into()).min(1 << 60);
    Requirements { size: bytes.next_multiple_of(4096), alignment: 4096, class: 1 }
}
