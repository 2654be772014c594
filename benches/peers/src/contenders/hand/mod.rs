//! Vulkan written by hand: what a frame costs with no graph at all.
//!
//! | Mode | Each frame |
//! |---|---|
//! | `ash` | Records passes by level, with one barrier call a level. Barriers and descriptor sets are prebuilt |
//! | `ash-general` | The same with every image always in the general layout, and so only global barriers |
//! | `ash-replanned` | Sorts the passes, finds the barriers and pushes descriptors |
//! | `ash-replay` | Writes the constants and submits a recording again: the floor under any graph |

mod objects;
mod plan;

use std::sync::Arc;

use anyhow::{Context, Result};
use ash::vk;
use rdg_validation::workloads::{Frame, Pass, View, Write};

use super::{Case, Contender, Counters, Entrant, Frames, Library, Role, phase, range};
use crate::raw::{self, RawDevice};
use objects::{Binding, Objects};
use plan::{Layouts, Plan};

pub const ENTRANT: Entrant = Entrant {
    role: Role::Hand,
    modes: &[
        ("ash", Frames::Steady),
        ("ash-general", Frames::Steady),
        ("ash-replanned", Frames::Both),
        ("ash-replay", Frames::Steady),
    ],
    open: |name| Ok(Box::new(Hand::open(name)?)),
};

struct Hand {
    raw: RawDevice,
    push: ash::khr::push_descriptor::Device,
    _entry: ash::Entry,
}

impl Hand {
    fn open(name: &str) -> Result<Self> {
        let (entry, instance) = raw::create_instance()?;
        let devices = raw::physical_devices(&instance)?;
        let physical = devices.iter().find(|device| device.1 == name).context("the device is gone")?.0;
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default().synchronization2(true).dynamic_rendering(true);
        // As in vk-graph and wgpu, the first family is taken to be the general one.
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [ash::khr::push_descriptor::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut v12)
            .push_next(&mut v13);
        // SAFETY: The description is complete, and asks for the queue.
        let (queue, device) = unsafe {
            let device = instance.create_device(physical, &info, None)?;
            (device.get_device_queue(0, 0), device)
        };
        let push = ash::khr::push_descriptor::Device::new(&instance, &device);
        Ok(Self { raw: RawDevice { instance, physical, device, queue, family: 0 }, push, _entry: entry })
    }
}

impl Drop for Hand {
    fn drop(&mut self) {
        // SAFETY: Each contender borrowed this, and has destroyed its objects.
        unsafe {
            self.raw.device.destroy_device(None);
            self.raw.instance.destroy_instance(None);
        }
    }
}

impl Library for Hand {
    fn device(&self) -> &RawDevice {
        &self.raw
    }

    fn prepare(&self, mode: &str, case: &Arc<Case>) -> Result<Option<Box<dyn Contender + '_>>> {
        let layouts = if mode == "ash-general" { Layouts::General } else { Layouts::Optimal };
        let binding = match mode {
            "ash-replanned" => Binding::Pushed,
            "ash-replay" => Binding::SetsWithUniforms,
            _ => Binding::Sets,
        };
        let objects = Objects::new(&self.raw, case, binding, layouts)?;
        let scratch = Plan::new(case, layouts);
        let mut renderer = Renderer { hand: self, case: case.clone(), objects, scratch, phases: Vec::new() };
        if binding != Binding::Pushed {
            let phases = (0..case.workload.period()).map(|number| renderer.prebuild(&case.steady, number));
            renderer.phases = phases.collect::<Result<_>>()?;
        }
        Ok(Some(Box::new(renderer)))
    }
}

struct Renderer<'a> {
    hand: &'a Hand,
    case: Arc<Case>,
    objects: Objects<'a>,
    scratch: Plan,
    phases: Vec<Prebuilt>,
}

struct Prebuilt {
    plan: Plan,
    sets: Vec<vk::DescriptorSet>,
    recording: Option<vk::CommandBuffer>,
}

impl Renderer<'_> {
    fn prebuild(&self, frame: &Frame, number: u32) -> Result<Prebuilt> {
        let mut plan = Plan::new(&self.case, self.objects.layouts);
        plan.build(&self.case, &self.objects.images, frame, number);
        let sets =
            frame.passes.iter().enumerate().map(|(index, pass)| self.objects.set(&self.case, index, pass, number));
        let mut built = Prebuilt { plan, sets: sets.collect::<Result<_>>()?, recording: None };
        if self.objects.binding == Binding::SetsWithUniforms {
            let commands = self.objects.lasting_commands()?;
            self.record(commands, &built.plan, &built.sets, frame, number)?;
            built.recording = Some(commands);
        }
        Ok(built)
    }

    /// Records into a command buffer that has begun, and ends it. With no `sets`, it pushes descriptors.
    fn record(
        &self,
        commands: vk::CommandBuffer,
        plan: &Plan,
        sets: &[vk::DescriptorSet],
        frame: &Frame,
        number: u32,
    ) -> Result<()> {
        let (device, case, objects) = (&self.hand.raw.device, &*self.case, &self.objects);
        let mut bound = usize::MAX;
        // SAFETY: The plan orders every access, and each pass matches its pipeline.
        unsafe {
            for (barrier, batches) in plan.levels() {
                device.cmd_pipeline_barrier2(commands, &barrier);
                for batch in batches {
                    let compute = case.workload.is_compute(&frame.passes[batch.start]);
                    if !compute {
                        self.begin_rendering(commands, &frame.passes[batch.start], number);
                    }
                    for (index, pass) in batch.clone().zip(&frame.passes[batch.clone()]) {
                        let objects::Pipeline { handle, layout, point, stages, .. } = objects.pipelines[pass.program];
                        if std::mem::replace(&mut bound, pass.program) != pass.program {
                            device.cmd_bind_pipeline(commands, point, handle);
                        }
                        match sets.get(index) {
                            Some(&set) => device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]),
                            None => objects.with_writes(case, vk::DescriptorSet::null(), pass, number, |writes| {
                                self.hand.push.cmd_push_descriptor_set(commands, point, layout, 0, writes);
                            }),
                        }
                        if objects.binding != Binding::SetsWithUniforms {
                            let constants = pass.constants(number);
                            device.cmd_push_constants(commands, layout, stages, 0, bytemuck::bytes_of(&constants));
                        }
                        if compute {
                            let [x, y, z] = pass.groups();
                            device.cmd_dispatch(commands, x, y, z);
                        } else {
                            device.cmd_draw(commands, 3, 1, 0, 0);
                        }
                    }
                    if !compute {
                        device.cmd_end_rendering(commands);
                    }
                }
            }
            Ok(device.end_command_buffer(commands)?)
        }
    }

    fn begin_rendering(&self, commands: vk::CommandBuffer, pass: &Pass, number: u32) {
        let attachment = |write: &Write| {
            vk::RenderingAttachmentInfo::default()
                .image_view(*self.objects.views.get(&self.case, write.view, number))
                .image_layout(self.objects.layouts.attachment())
                .load_op(if write.load { vk::AttachmentLoadOp::LOAD } else { vk::AttachmentLoadOp::CLEAR })
                .store_op(vk::AttachmentStoreOp::STORE)
        };
        let mut colors = [vk::RenderingAttachmentInfo::default(); 4];
        colors.iter_mut().zip(&pass.writes).for_each(|(color, write)| *color = attachment(write));
        let depth = pass.depth.as_ref().map(attachment).unwrap_or_default();
        let [width, height] = pass.size;
        let area = vk::Extent2D { width, height }.into();
        let info = vk::RenderingInfo::default()
            .render_area(area)
            .layer_count(1)
            .color_attachments(&colors[..pass.writes.len()])
            .depth_attachment(&depth);
        let viewport = vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0);
        let device = &self.hand.raw.device;
        // SAFETY: The plan has put the attachments in this layout.
        unsafe {
            device.cmd_begin_rendering(commands, &info);
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_set_scissor(commands, 0, &[area]);
        }
    }
}

impl Contender for Renderer<'_> {
    fn run(&mut self, frame: &Arc<Frame>, number: u32) -> Result<()> {
        self.objects.write_uniforms(frame, number);
        if self.objects.binding == Binding::Pushed {
            self.scratch.build(&self.case, &self.objects.images, frame, number);
            let commands = self.objects.frame_commands()?;
            self.record(commands, &self.scratch, &[], frame, number)?;
            return self.objects.submit(commands);
        }
        let unforeseen;
        let built = match phase(&self.phases, number) {
            Some(built) if self.case.is_steady(frame) => built,
            _ => {
                unforeseen = self.prebuild(frame, number)?;
                &unforeseen
            }
        };
        if let Some(recording) = built.recording {
            return self.objects.submit(recording);
        }
        let commands = self.objects.frame_commands()?;
        self.record(commands, &built.plan, &built.sets, frame, number)?;
        self.objects.submit(commands)
    }

    fn clean_up(&mut self) -> Result<()> {
        self.objects.wait()
    }

    fn read(&mut self, view: View, number: u32) -> Result<Vec<u8>> {
        use vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stage};
        let (region, bytes) = self.case.copy_region(view);
        let texture = self.case.texture(view);
        let image = self.objects.images[texture.image(number)];
        let buffer = self.objects.host_buffer(bytes, vk::BufferUsageFlags::TRANSFER_DST)?;
        let (sampled, source) = (self.objects.layouts.sampled(), vk::ImageLayout::TRANSFER_SRC_OPTIMAL);
        let (device, commands) = (&self.hand.raw.device, self.objects.frame_commands()?);
        let transition = |old, new| {
            let image = [vk::ImageMemoryBarrier2::default()
                .src_stage_mask(Stage::ALL_COMMANDS)
                .src_access_mask(Access::MEMORY_WRITE)
                .dst_stage_mask(Stage::ALL_COMMANDS)
                .dst_access_mask(Access::MEMORY_READ)
                .old_layout(old)
                .new_layout(new)
                .image(image)
                .subresource_range(range(texture, view))];
            let host = [vk::MemoryBarrier2::default()
                .src_stage_mask(Stage::COPY)
                .src_access_mask(Access::TRANSFER_WRITE)
                .dst_stage_mask(Stage::HOST)
                .dst_access_mask(Access::HOST_READ)];
            let info = vk::DependencyInfo::default().image_memory_barriers(&image).memory_barriers(&host);
            // SAFETY: Between frames every lasting image is in the sampled layout.
            unsafe { device.cmd_pipeline_barrier2(commands, &info) };
        };
        transition(sampled, source);
        // SAFETY: The buffer has the size of the region.
        unsafe {
            device.cmd_copy_image_to_buffer(commands, image, source, self.objects.buffers[buffer].0, &[region]);
            transition(source, sampled);
            device.end_command_buffer(commands)?;
        }
        self.objects.submit(commands)?;
        self.objects.wait()?;
        Ok(self.objects.buffers[buffer].1.mapped_slice().context("not mapped")?[..bytes as usize].to_vec())
    }

    fn counters(&mut self) -> Counters {
        Counters { transient_bytes: Some(self.objects.transient_bytes), ..Default::default() }
    }
}
