//! Ending a graph: finding its plan, running it, and noting how it leaves each persistent resource.

use super::Graph;
use super::persistent::Persistent;
use super::session::Session;
use crate::compile::{Compiled, Options, explain};
use crate::error::Result;
use crate::plan::{Plan, Rest};
use crate::vulkan::{Engine, HostSync, Job, Prepared, Submit};

impl Graph<'_> {
    /// Compiles the frame, unless an earlier one had the same structure, and submits it. It waits only if as many
    /// frames as the runtime allows are still in flight.
    ///
    /// On an error, persistent resources are as they were. The exception is a submission that fails after others of
    /// the frame were made: then what the frame imported counts as holding nothing.
    #[inline]
    pub fn execute(self) -> Result<()> {
        self.execute_by(None)
    }

    /// The plan of what has been declared so far. Nothing runs, and the graph can go on.
    pub fn plan(&mut self) -> Result<Plan> {
        self.error.take().map_or(Ok(()), |error| {
            // The mistake stands, and must stop `execute` too.
            self.refuse(None, crate::Problem::Invalid(error.to_string()));
            Err(error)
        })?;
        let mut compiled = Compiled::default();
        self.session.compile(self.session.options, &mut compiled)?;
        Ok(explain(&self.session.decl, &compiled, &self.session.compiler.profile))
    }

    pub(super) fn execute_by(mut self, submit: Option<Submit>) -> Result<()> {
        let options = self.session.options;
        let ran = self.run(options, |engine, job, host| engine.execute(job, host, submit))?;
        let Session { decl, persistent, cache, stats, .. } = &mut *self.session;
        if let Some(Err((error, partly))) = ran {
            persistent.iter().filter(|_| partly).for_each(|(_, resource)| resource.settle(&[], Some(0)));
            return Err(error);
        }
        let compiled = &cache.plans[0].compiled;
        for ((index, resource), (rests, written)) in persistent.iter().zip(compiled.exits()) {
            if written || rests != decl.entry(*index as usize) {
                resource.settle(rests, written.then_some(stats.frames));
            }
        }
        while let Some(frozen) = self.session.frozen.pop() {
            self.session.admit_static(frozen);
        }
        self.session.end();
        Ok(())
    }

    /// Finds the frame's plan and hands it to `action`, unless this is a planner's graph.
    #[inline]
    pub(super) fn run<T>(
        &mut self,
        options: Options,
        action: impl FnOnce(&mut Engine, Job, &HostSync) -> T,
    ) -> Result<Option<T>> {
        self.error.take().map_or(Ok(()), Err)?;
        if !self.session.watched.is_empty() {
            self.take_snapshots()?;
        }
        self.session.find_plan(options)?;
        let Session { decl, persistent, backings, readbacks, host, cache, engine: Some(engine), .. } =
            &mut *self.session
        else {
            return Ok(None);
        };
        backings.extend(
            persistent.iter().filter_map(|(_, resource)| Some((resource.id, resource.backing.as_ref()?.1.clone()))),
        );
        let (plan, others) = cache.plans.split_first_mut().expect("a plan was just found");
        let job = Job {
            decl,
            compiled: &plan.compiled,
            prepared: &mut plan.prepared,
            others: &mut |visit: &mut dyn FnMut(&mut Prepared)| {
                others.iter_mut().for_each(|other| visit(&mut other.prepared))
            },
            imports: backings,
            uploads: &self.uploads,
            readbacks,
            closures: &mut self.closures,
            timing: options.timing,
        };
        Ok(Some(action(engine, job, host)))
    }
}

impl Persistent {
    /// Takes on the state that a submitted frame leaves it in. `written` is that frame, if it wrote it.
    #[inline]
    pub(super) fn settle(&self, rests: &[Rest], written: Option<u64>) {
        let mut tracked = self.tracked();
        if tracked.rests[..] != *rests {
            tracked.rests = rests.into();
        }
        tracked.written = written.unwrap_or(tracked.written);
    }
}
