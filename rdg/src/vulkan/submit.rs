//! Submission, on one timeline semaphore for each queue.

use ash::prelude::VkResult;
use ash::vk;

use super::Device;
use super::object::{OrError, Owned};
use super::segments::Segment;
use crate::compile::Compiled;
use crate::error::Result;
use crate::graph::NONE;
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
    /// The last value of each queue that the graphics queue has been told to wait for.
    joined: [u64; 3],
    /// A value that the graphics queue is known to have reached.
    pub reached: u64,
    /// By submission of the current frame.
    values: Vec<u64>,
    waits: Vec<vk::SemaphoreSubmitInfo<'static>>,
    signals: Vec<vk::SemaphoreSubmitInfo<'static>>,
    buffers: Vec<vk::CommandBufferSubmitInfo<'static>>,
}

fn at(&(semaphore, value): &(vk::Semaphore, u64)) -> vk::SemaphoreSubmitInfo<'static> {
    vk::SemaphoreSubmitInfo::default()
        .semaphore(semaphore)
        .value(value)
        .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
}

impl Timelines {
    pub fn new(device: &Device) -> Result<Timelines> {
        let timeline = |_| device.semaphore(vk::SemaphoreType::TIMELINE);
        let semaphores = Queue::ALL.into_iter().map(timeline).collect::<Result<_>>()?;
        let (submitted, joined, reached, values, waits, signals, buffers) = Default::default();
        Ok(Timelines { semaphores, submitted, joined, reached, values, waits, signals, buffers })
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
        self.values.clear();
        let mut recorded = segments.iter().zip(buffers).peekable();
        for (index, submission) in compiled.submissions.iter().enumerate() {
            let own = std::iter::from_fn(|| recorded.next_if(|(segment, _)| segment.submission as usize == index));
            self.buffers.clear();
            self.buffers.extend(own.map(|(_, &buffer)| vk::CommandBufferSubmitInfo::default().command_buffer(buffer)));
            self.waits.clear();
            let mut joined = self.joined;
            for (queue, &awaited) in submission.waits.iter().enumerate() {
                // Each frame ends by joining every queue, so only one that failed midway leaves any to wait for here.
                let earlier =
                    (index == 0 && queue > 0 && self.submitted[queue] > joined[queue]).then_some(self.submitted[queue]);
                if let Some(value) = earlier.or_else(|| (awaited != NONE).then(|| self.values[awaited as usize])) {
                    self.waits.push(at(&(self.semaphores[queue].raw, value)));
                    joined[queue] = if submission.queue == Queue::Graphics { value } else { joined[queue] };
                }
            }
            self.waits.extend(host.waits.iter().filter(|_| submission.after_host).map(at));
            self.signals.clear();
            self.signals.extend(host.signals.iter().filter(|_| index == compiled.submissions.len() - 1).map(at));
            let value = self.send(submission.queue, submit)?;
            self.values.push(value);
            self.joined = joined;
        }
        Ok(())
    }

    /// Signals the graphics timeline after all that the host has submitted, and returns the value.
    pub fn mark(&mut self, submit: Submit) -> Result<u64> {
        self.buffers.clear();
        self.waits.clear();
        self.signals.clear();
        self.send(Queue::Graphics, submit)
    }

    fn send(&mut self, queue: Queue, submit: Submit) -> Result<u64> {
        let (queue, value) = (queue as usize, self.submitted[queue as usize] + 1);
        self.signals.push(at(&(self.semaphores[queue].raw, value)));
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&self.waits)
            .command_buffer_infos(&self.buffers)
            .signal_semaphore_infos(&self.signals);
        let lock = self.device().lock_queues();
        submit(self.device().0.queues[queue], &[info]).or_error("a submission")?;
        drop(lock);
        self.submitted[queue] = value;
        Ok(value)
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
        if self.reached < value {
            self.wait_for(0, value)?;
            self.reached = value;
        }
        Ok(())
    }

    pub fn wait_idle(&mut self) -> Result<()> {
        (1..3)
            .filter(|&queue| self.submitted[queue] > self.joined[queue])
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
