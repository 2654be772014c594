//! Submission, on one timeline semaphore for each queue.

use ash::prelude::VkResult;
use ash::vk;
use smallvec::SmallVec;

use super::Device;
use super::object::Owned;
use super::outcome::OrError;
use super::segments::Segment;
use crate::compile::Compiled;
use crate::error::Result;
use crate::graph::{NONE, Span};
use crate::model::Queue;

/// Hands work to a queue, as `vkQueueSubmit2` with no fence does.
pub(crate) type Submit<'a> = &'a mut dyn FnMut(vk::Queue, &[vk::SubmitInfo2]) -> VkResult<()>;

/// The host's semaphores around a frame, each with its value.
#[derive(Default)]
pub(crate) struct HostSync {
    pub waits: Vec<(vk::Semaphore, u64)>,
    pub signals: Vec<(vk::Semaphore, u64)>,
}

pub(super) struct Timelines {
    /// By queue.
    semaphores: Vec<Owned<vk::Semaphore>>,
    /// The last value submitted to each queue.
    pub submitted: [u64; 3],
    /// A value that the graphics queue is known to have reached.
    pub reached: u64,
    /// The submissions of the current frame, and what they point into.
    parts: Vec<Part>,
    semaphore_infos: Vec<vk::SemaphoreSubmitInfo<'static>>,
    buffers: Vec<vk::CommandBufferSubmitInfo<'static>>,
}

struct Part {
    value: u64,
    waits: Span,
    signals: Span,
    buffers: Span,
    sent: bool,
}

fn at(&(semaphore, value): &(vk::Semaphore, u64)) -> vk::SemaphoreSubmitInfo<'static> {
    vk::SemaphoreSubmitInfo::default()
        .semaphore(semaphore)
        .value(value)
        .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
}

pub(super) fn queue_submit(device: &Device) -> impl FnMut(vk::Queue, &[vk::SubmitInfo2]) -> VkResult<()> {
    // SAFETY: the runtime has its queues to itself during its calls, and the slot keeps all that the frame uses.
    |queue, infos| unsafe { device.raw().queue_submit2(queue, infos, vk::Fence::null()) }
}

fn send(device: &Device, queue: Queue, infos: &[vk::SubmitInfo2], submit: Submit) -> Result<()> {
    let _queues = device.lock_queues();
    submit(device.0.queues[queue as usize], infos).or_error("a submission")
}

impl Timelines {
    pub fn new(device: &Device) -> Result<Timelines> {
        let timeline = |_| device.semaphore(vk::SemaphoreType::TIMELINE);
        let semaphores = Queue::ALL.into_iter().map(timeline).collect::<Result<_>>()?;
        let (submitted, reached, parts, semaphore_infos, buffers) = Default::default();
        Ok(Timelines { semaphores, submitted, reached, parts, semaphore_infos, buffers })
    }

    fn device(&self) -> &Device {
        &self.semaphores[0].device
    }

    /// Submits a frame: `buffers` are those of `segments`. If this fails, earlier submissions may have been made.
    pub fn submit_frame(
        &mut self,
        compiled: &Compiled,
        segments: &[Segment],
        buffers: &[vk::CommandBuffer],
        host: &HostSync,
        submit: Submit,
    ) -> Result<()> {
        self.describe(compiled, segments, buffers, host);
        // A call costs more than a submission, so each takes all of its queue's that wait for nothing unsent.
        for first in 0..self.parts.len() {
            let (queue, parts) = (compiled.submissions[first].queue, &mut self.parts);
            let (mut infos, mut value) = (SmallVec::<[_; 8]>::new(), 0);
            for (index, submission) in compiled.submissions.iter().enumerate().skip(first) {
                let ready =
                    || submission.waits.iter().all(|&awaited| parts.get(awaited as usize).is_none_or(|part| part.sent));
                if submission.queue == queue {
                    if parts[index].sent || !ready() {
                        break;
                    }
                    let part = &mut parts[index];
                    (part.sent, value) = (true, part.value);
                    let info = vk::SubmitInfo2::default()
                        .wait_semaphore_infos(&self.semaphore_infos[part.waits.get()])
                        .signal_semaphore_infos(&self.semaphore_infos[part.signals.get()]);
                    infos.push(info.command_buffer_infos(&self.buffers[part.buffers.get()]));
                }
            }
            if !infos.is_empty() {
                send(&self.semaphores[0].device, queue, &infos, submit)?;
                self.submitted[queue as usize] = value;
            }
        }
        Ok(())
    }

    /// Each frame ends by joining every queue, or else fails and is waited for. So the first submission is after all
    /// earlier frames with no wait of its own.
    fn describe(&mut self, compiled: &Compiled, segments: &[Segment], recorded: &[vk::CommandBuffer], host: &HostSync) {
        let Timelines { semaphores, parts, semaphore_infos: infos, buffers, .. } = self;
        parts.clear();
        infos.clear();
        buffers.clear();
        buffers.extend(recorded.iter().map(|&buffer| vk::CommandBufferSubmitInfo::default().command_buffer(buffer)));
        let (mut values, mut first) = (self.submitted, 0);
        for (index, submission) in compiled.submissions.iter().enumerate() {
            let (queue, start) = (submission.queue as usize, infos.len());
            let awaited = semaphores.iter().zip(submission.waits).filter(|&(_, awaited)| awaited != NONE);
            infos.extend(awaited.map(|(semaphore, awaited)| at(&(semaphore.raw, parts[awaited as usize].value))));
            infos.extend(host.waits.iter().filter(|_| submission.after_host).map(at));
            // The graphics queue has already joined this queue's earlier frames, but the validation layer loses track
            // of that and reports them as hazards.
            if submission.queue != Queue::Graphics && values[queue] == self.submitted[queue] {
                infos.push(at(&(semaphores[queue].raw, values[queue])));
            }
            let middle = infos.len();
            values[queue] += 1;
            infos.extend(host.signals.iter().filter(|_| index == compiled.submissions.len() - 1).map(at));
            infos.push(at(&(semaphores[queue].raw, values[queue])));
            let end =
                first + segments[first..].iter().take_while(|segment| segment.submission as usize == index).count();
            let (waits, signals) = (Span::new(start, middle), Span::new(middle, infos.len()));
            parts.push(Part { value: values[queue], waits, signals, buffers: Span::new(first, end), sent: false });
            first = end;
        }
    }

    /// Signals the graphics timeline after all that the host has submitted, and returns the value.
    pub fn mark(&mut self, submit: Submit) -> Result<u64> {
        let signal = [at(&(self.semaphores[0].raw, self.submitted[0] + 1))];
        send(self.device(), Queue::Graphics, &[vk::SubmitInfo2::default().signal_semaphore_infos(&signal)], submit)?;
        self.submitted[0] += 1;
        Ok(self.submitted[0])
    }

    /// Asks how far the graphics queue has come.
    #[inline]
    pub fn poll(&mut self) -> Result<u64> {
        if self.reached < self.submitted[0] {
            // SAFETY: the semaphore is a timeline.
            self.reached = unsafe { self.device().raw().get_semaphore_counter_value(self.semaphores[0].raw) }
                .or_error("a frame")?;
        }
        Ok(self.reached)
    }

    /// Waits until the graphics queue has reached `value`, which has been submitted.
    #[inline]
    pub fn wait(&mut self, value: u64) -> Result<()> {
        // Asking is quicker than waiting, and may tell of later frames too.
        if self.reached < value && self.poll()? < value {
            self.wait_for(0, value)?;
            self.reached = value;
        }
        Ok(())
    }

    pub fn wait_idle(&mut self) -> Result<()> {
        (1..3)
            .filter(|&queue| self.submitted[queue] > 0)
            .try_for_each(|queue| self.wait_for(queue, self.submitted[queue]))?;
        self.wait(self.submitted[0])
    }

    fn wait_for(&self, queue: usize, value: u64) -> Result<()> {
        let (semaphores, values) = ([self.semaphores[queue].raw], [value]);
        // SAFETY: the semaphore is a timeline. The wait ends, since the value was submitted or the device is lost.
        unsafe {
            self.device()
                .raw()
                .wait_semaphores(&vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values), u64::MAX)
        }
        .or_error("a frame")
    }
}
