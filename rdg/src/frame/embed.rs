//! Running a graph inside a host's own Vulkan loop.

use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;

use super::claims::Frozen;
use super::persistent::Persistent;
use super::{Graph, Runtime};
use crate::compile::Options;
use crate::error::{Problem, Result};
use crate::graph::Resource;
use crate::model::State;
use crate::plan::{Origin, Rest};

/// A frame that was recorded into the host's command buffer. Report it to [`Runtime::submitted`], or
/// [`abandon`](Self::abandon) it. Until then, no other graph can import what it uses.
#[must_use = "dropping a recording abandons it"]
pub struct Recorded {
    token: Arc<()>,
    exits: Vec<(Arc<Persistent>, Vec<Rest>, Option<u64>)>,
    frozen: Vec<Frozen>,
}

impl Recorded {
    /// Says that the command buffer will never be submitted. No tracked state changes. Dropping does the same.
    pub fn abandon(self) {}
}

impl Graph<'_> {
    /// Makes the first use of `resource`, and all that follows it on the graphics queue, wait for a semaphore.
    ///
    /// # Safety
    /// The semaphore is the device's and outlives the frame. If it is binary, its signal has been submitted and
    /// `value` is ignored.
    pub unsafe fn wait_before(&mut self, resource: impl Into<Resource>, semaphore: vk::Semaphore, value: u64) {
        let (resource, id, session) = (resource.into(), self.session.decl.id, &mut *self.session);
        let declared = session.decl.resources.get_mut(resource.binding().resource as usize);
        let Some(declared) = declared.filter(|declared| resource.graph == id && declared.origin == Origin::Persistent)
        else {
            return self.refuse(None, Problem::invalid("only an import of this graph can wait for a semaphore"));
        };
        declared.gated = true;
        session.host.waits.push((semaphore, value));
    }

    /// Signals a semaphore when the whole frame has finished.
    ///
    /// # Safety
    /// The semaphore is the device's, outlives the frame, and may be signalled with `value` (ignored if binary).
    pub unsafe fn signal_after(&mut self, semaphore: vk::Semaphore, value: u64) {
        self.session.host.signals.push((semaphore, value));
    }

    /// Like [`hand_over`](Self::hand_over), and then releases the view to another queue family of the host's.
    ///
    /// # Safety
    /// The host acquires it with `state`'s layout as both the old and the new one. Before the next frame that imports
    /// it, the host releases it back in the same way, or calls [`set_state`](crate::Gpu::set_state).
    pub unsafe fn release_to(&mut self, resource: impl Into<Resource>, state: State, family: u32) {
        let is_own = self.profile().families[0] == Some(family);
        self.add_handover(resource.into(), state, (!is_own).then_some(family));
    }

    /// Like [`execute`](Self::execute), with replay and all queues, but `submit` is called in place of
    /// `vkQueueSubmit2`. The host may take its own lock, or add command buffers, semaphores and a fence.
    ///
    /// # Safety
    /// Before `submit` returns `Ok`, it submits all that it is given to that queue, in order. If it returns an error,
    /// it has submitted none of it.
    pub unsafe fn execute_with(
        self,
        mut submit: impl FnMut(vk::Queue, &[vk::SubmitInfo2]) -> VkResult<()>,
    ) -> Result<()> {
        self.execute_by(Some(&mut submit))
    }

    /// Records the frame into the host's command buffer. It uses one queue, and nothing is replayed but the plan.
    ///
    /// The frame first waits for all earlier commands. Use [`hand_over`](Self::hand_over) for what later ones use.
    /// It leaves its own pipeline, descriptor sets, buffers and viewport bound.
    ///
    /// # Safety
    /// `buffer` is a primary command buffer of the graphics queue's family, recording and outside any render pass. It
    /// is submitted at most once, to the graphics queue, and only while the result and the runtime are alive. After
    /// an error it is not submitted.
    pub unsafe fn record_into(mut self, buffer: vk::CommandBuffer) -> Result<Recorded> {
        let host = &self.session.host;
        Problem::unless(
            host.waits.is_empty() && host.signals.is_empty(),
            "a host that submits also waits and signals",
        )?;
        let (token, options) = (Arc::new(()), Options { async_queues: false, ..self.session.options });
        self.run(options, |engine, job, _| engine.record_into(job, buffer, Arc::downgrade(&token)))?.transpose()?;
        let session = &mut *self.session;
        let exits = session.persistent.drain(..).zip(session.cache.plans[0].compiled.exits());
        let exits = exits.map(|((_, resource), (rests, written))| {
            resource.tracked().lent = Arc::downgrade(&token);
            (resource, rests.to_vec(), written.then_some(session.stats.frames))
        });
        Ok(Recorded { exits: exits.collect(), token, frozen: std::mem::take(&mut session.frozen) })
    }
}

impl Runtime {
    /// Says that the command buffer of `recorded` has been submitted. Tracked state changes now. To learn when the
    /// frame finishes, the runtime makes one empty submission to the graphics queue.
    ///
    /// # Safety
    /// It has been submitted.
    pub unsafe fn submitted(&mut self, recorded: Recorded) -> Result<()> {
        recorded.exits.iter().for_each(|(resource, rests, written)| resource.settle(rests, *written));
        recorded.frozen.into_iter().for_each(|frozen| self.session.admit_static(frozen));
        self.engine().flight.submitted(&recorded.token)
    }
}
