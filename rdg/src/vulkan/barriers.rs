//! A plan's barrier calls as Vulkan takes them.

use ash::vk;

use super::Device;
use super::resource::subresources;
use super::scene::Scene;
use crate::compile::{Barrier, Extent, Packed, Part};
use crate::graph::{Binding, Span};
use crate::model::Stages;
use crate::plan::Hazard;

/// Those of a script that change a layout or an owner.
#[derive(Default)]
pub(super) struct Barriers {
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
    buffers: Vec<vk::BufferMemoryBarrier2<'static>>,
}

pub(super) struct Call {
    /// Its other barriers are pooled in one on all memory.
    src: Packed,
    dst: Packed,
    images: Span,
    buffers: Span,
}

/// A barrier of any kind, with its stages and accesses.
macro_rules! scoped {
    ($kind:ident, $src:expr, $dst:expr) => {
        vk::$kind::default()
            .src_stage_mask($src.stages.raw())
            .src_access_mask($src.access.raw())
            .dst_stage_mask($dst.stages.raw())
            .dst_access_mask($dst.access.raw())
    };
}

impl Barriers {
    pub fn clear(&mut self) {
        self.images.clear();
        self.buffers.clear();
    }

    /// Takes a call of the compiled frame.
    pub fn add(&mut self, scene: &Scene, call: u32) -> Call {
        let Barriers { images, buffers } = self;
        let (first_image, first_buffer) = (images.len(), buffers.len());
        let (mut all_src, mut all_dst) = (Packed::empty(), Packed::empty());
        for barrier @ &Barrier { src, dst, .. } in scene.compiled.call(call) {
            let extent = scene.changed_by(barrier);
            if extent.is_none() || barrier.hazard() == Hazard::Aliasing {
                all_src |= src & Packed::SCOPE;
                all_dst |= dst & Packed::SCOPE;
            }
            let Some(Extent { part: Part { resource, range }, transfer }) = extent else { continue };
            let (src, dst, binding) = (src.state(), dst.state(), Binding { resource, range, ..Binding::NONE });
            let (from, to) = transfer.unwrap_or((vk::QUEUE_FAMILY_IGNORED, vk::QUEUE_FAMILY_IGNORED));
            if range.aspects.is_empty() {
                let (buffer, offset) = scene.buffer(&binding);
                let barrier = scoped!(BufferMemoryBarrier2, src, dst).src_queue_family_index(from);
                buffers
                    .push(barrier.dst_queue_family_index(to).buffer(buffer).offset(offset).size(range.count().into()));
            } else {
                let image = scene.image(&binding);
                let barrier = scoped!(ImageMemoryBarrier2, src, dst).src_queue_family_index(from);
                let barrier =
                    barrier.dst_queue_family_index(to).old_layout(src.layout.raw()).new_layout(dst.layout.raw());
                images.push(barrier.image(image.raw).subresource_range(subresources(&range, image.is_volume())));
            }
        }
        let (images, buffers) = (Span::new(first_image, images.len()), Span::new(first_buffer, buffers.len()));
        Call { src: all_src, dst: all_dst, images, buffers }
    }

    /// # Safety
    /// `buffer` is recording outside a render pass, and the images and buffers of `call` are alive.
    #[inline]
    pub unsafe fn record(&self, call: &Call, device: &Device, buffer: vk::CommandBuffer) {
        let (src, dst) = (call.src.state(), call.dst.state());
        let global = [scoped!(MemoryBarrier2, src, dst)];
        let info = vk::DependencyInfo::default().memory_barriers(&global[..usize::from(!src.stages.is_empty())]);
        // SAFETY: the caller's contract.
        unsafe {
            if dst.stages.contains(Stages::DRAW_INDIRECT) && device.0.details.repeats_indirect_barriers {
                device.raw().cmd_pipeline_barrier2(buffer, &info);
            }
            let info = info.image_memory_barriers(&self.images[call.images.get()]);
            device.raw().cmd_pipeline_barrier2(buffer, &info.buffer_memory_barriers(&self.buffers[call.buffers.get()]));
        }
    }
}
