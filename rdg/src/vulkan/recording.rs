//! A command buffer with the script that it is recorded from.

use ash::vk;
use smallvec::SmallVec;

use super::Device;
use super::commands::{Closure, Commands};
use super::object::Owned;
use super::outcome::OrError;
use super::record::Recorder;
use super::scene::Scene;
use super::script::Script;
use super::threads::Thread;
use crate::error::Result;
use crate::graph::{Rect, Span};
use crate::model::Queue;

/// It belongs to one slot, and is touched only while that slot's frame is not pending.
pub(super) struct Recording {
    pub queue: Queue,
    pub buffer: vk::CommandBuffer,
    /// The ids of the persistent resources that it binds.
    pub imports: SmallVec<[u64; 6]>,
    /// Whether its script is that of its segment and `imports`.
    pub has_script: bool,
    /// The frame in which its commands were recorded, if they can be submitted again.
    pub recorded: Option<u64>,
    pub last_used: u64,
    /// The thread that last recorded it, and so may have its memory in cache.
    pub thread: Thread,
    pool: Owned<vk::CommandPool>,
    script: Box<Script>,
}

impl Recording {
    pub fn new(device: &Device, queue: Queue) -> Result<Recording> {
        let family = device.profile().families[queue as usize].expect("the compiler uses only the device's queues");
        // SAFETY: the family is the device's, and the buffer is freed with its pool.
        let (pool, buffer) = unsafe {
            let pool = device.own(
                device
                    .raw()
                    .create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(family), None),
            )?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.raw).command_buffer_count(1);
            (pool, device.raw().allocate_command_buffers(&info).or_error("a command buffer")?[0])
        };
        let (imports, thread, script) = Default::default();
        Ok(Recording { queue, buffer, imports, has_script: false, recorded: None, last_used: 0, thread, pool, script })
    }

    /// Records `steps` afresh. With `keep`, the commands can be submitted again in later frames.
    pub fn record(&mut self, scene: &Scene, steps: Span, keep: bool, closures: &mut [Closure]) -> Result<()> {
        let device = scene.device.raw();
        (self.recorded, self.thread) = (None, Thread::current());
        let flags =
            if keep { vk::CommandBufferUsageFlags::empty() } else { vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT };
        // SAFETY: the buffer is not pending, and this thread has its pool to itself.
        unsafe {
            device.reset_command_pool(self.pool.raw, Default::default()).or_error("commands")?;
            device
                .begin_command_buffer(self.buffer, &vk::CommandBufferBeginInfo::default().flags(flags))
                .or_error("commands")?;
        }
        self.record_into(self.buffer, scene, steps, closures)?;
        // SAFETY: the buffer is recording, and every render pass in it has ended.
        unsafe { device.end_command_buffer(self.buffer) }.or_error("commands")?;
        self.recorded = keep.then_some(self.last_used);
        Ok(())
    }

    /// Records `steps` into a buffer that has begun.
    pub fn record_into(
        &mut self,
        buffer: vk::CommandBuffer,
        scene: &Scene,
        steps: Span,
        closures: &mut [Closure],
    ) -> Result<()> {
        if !self.has_script {
            self.script.write(scene, steps)?;
            self.has_script = true;
        }
        self.script.refresh(scene.decl);
        let mut recorder = Recorder::new(scene, buffer, self.queue);
        let pad = |recorder: &mut Recorder| {
            if scene.device.0.details.skips_outer_barriers {
                recorder.set_viewport(Rect { x: 0, y: 0, width: 1, height: 1 });
            }
        };
        pad(&mut recorder);
        recorder.record(&self.script, &mut |recorder, index| closures[index](&mut Commands::new(recorder)))?;
        pad(&mut recorder);
        Ok(())
    }
}
