//! Writes the steps of a compiled frame into a command buffer.
//!
//! Every call here is sound for one reason, which the `SAFETY` comments call *checked*: the command buffer is
//! recording on this thread, the compiler has checked the command, and the frame's slot keeps its objects alive.

use ash::vk;
use smallvec::SmallVec;

use super::descriptors::Unbound;
use super::device::c_name;
use super::pipelines::Framing;
use super::resource::{ViewKey, subresources};
use super::scene::Scene;
use crate::compile::{Barrier, Extent, Lowered, Packed, Part, Step, Target, Targets};
use crate::error::{Error, Result, UserError};
use crate::graph::{Binding, Command, Counts, NONE, Point, Rect, Span, Work};
use crate::model::{Numeric, Queue, Range, Stages, Usage};
use crate::plan::{Hazard, Load, PassKind, Store};
use crate::shader::{Program, ViewKind};

/// Runs the frame's closure of some index.
type Closures<'c, 'a> = &'c mut dyn FnMut(&mut Recorder<'a>, usize) -> Result<(), UserError>;

/// Room for the barriers of one call.
#[derive(Default)]
pub(super) struct Scratch {
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
    buffers: Vec<vk::BufferMemoryBarrier2<'static>>,
}

/// What the current pass has set.
#[derive(Default)]
pub(super) struct PassState<'a> {
    pub index: usize,
    pub program: Option<&'a Program>,
    /// A bit for each vertex slot.
    pub vertices: u32,
    /// How many the index buffer holds.
    pub indices: Option<u32>,
}

pub(super) struct Recorder<'a> {
    pub scene: &'a Scene<'a>,
    pub device: &'a ash::Device,
    pub buffer: vk::CommandBuffer,
    pub pass: PassState<'a>,
    /// The size of the attachments, and zero outside rendering.
    pub extent: [u32; 2],
    /// The pipeline that was last bound.
    pub pipeline: vk::Pipeline,
    /// The viewport that was last set, if it is known.
    pub viewport: Option<Rect>,
    framing: Framing,
    sets: Unbound<'a>,
    timed: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(scene: &'a Scene<'a>, buffer: vk::CommandBuffer, queue: Queue, sets: Unbound<'a>) -> Self {
        let timed = scene.queries != vk::QueryPool::null() && scene.device.0.details.timestamp_bits[queue as usize] > 0;
        let (pass, extent, pipeline, viewport, framing) = Default::default();
        Recorder { scene, device: scene.device.raw(), buffer, pass, extent, pipeline, viewport, framing, sets, timed }
    }

    pub fn record(&mut self, steps: Span, scratch: &mut Scratch, closures: Closures<'_, 'a>) -> Result<()> {
        let compiled = self.scene.compiled;
        for step in &compiled.steps[steps.get()] {
            match *step {
                Step::Before { call, .. } | Step::After { call, .. } => self.barriers(call, scratch),
                Step::Group { .. } => self.group(compiled.passes_in(*step), closures)?,
            }
        }
        Ok(())
    }

    #[inline]
    pub fn binding(&self, index: u32) -> &'a Binding {
        &self.scene.decl.bindings[index as usize]
    }

    fn barriers(&mut self, call: u32, Scratch { images, buffers }: &mut Scratch) {
        images.clear();
        buffers.clear();
        let (mut all_src, mut all_dst) = (Packed::empty(), Packed::empty());
        for barrier @ &Barrier { src, dst, .. } in self.scene.compiled.call(call) {
            let extent = self.scene.changed_by(barrier);
            if extent.is_none() || barrier.hazard() == Hazard::Aliasing {
                all_src |= src & Packed::SCOPE;
                all_dst |= dst & Packed::SCOPE;
            }
            let Some(Extent { part: Part { resource, range }, transfer }) = extent else { continue };
            let (src, dst) = (src.state(), dst.state());
            let (from, to) = transfer.unwrap_or((vk::QUEUE_FAMILY_IGNORED, vk::QUEUE_FAMILY_IGNORED));
            let binding = Binding { resource, range, ..Binding::NONE };
            macro_rules! barrier {
                ($kind:ident) => {
                    vk::$kind::default()
                        .src_stage_mask(src.stages.raw())
                        .src_access_mask(src.access.raw())
                        .dst_stage_mask(dst.stages.raw())
                        .dst_access_mask(dst.access.raw())
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to)
                };
            }
            if range.aspects.is_empty() {
                let (buffer, offset) = self.scene.buffer(&binding);
                buffers.push(barrier!(BufferMemoryBarrier2).buffer(buffer).offset(offset).size(range.count().into()));
            } else {
                let image = self.scene.image(&binding);
                let barrier = barrier!(ImageMemoryBarrier2).old_layout(src.layout.raw()).new_layout(dst.layout.raw());
                images.push(barrier.image(image.raw).subresource_range(subresources(&range, image.is_volume())));
            }
        }
        let (all_src, all_dst) = (all_src.state(), all_dst.state());
        let global = [vk::MemoryBarrier2::default()
            .src_stage_mask(all_src.stages.raw())
            .src_access_mask(all_src.access.raw())
            .dst_stage_mask(all_dst.stages.raw())
            .dst_access_mask(all_dst.access.raw())];
        let global = &global[..usize::from(!all_src.stages.is_empty())];
        if all_dst.stages.contains(Stages::DRAW_INDIRECT) && self.scene.device.0.details.repeats_indirect_barriers {
            // SAFETY: checked.
            unsafe {
                self.device.cmd_pipeline_barrier2(self.buffer, &vk::DependencyInfo::default().memory_barriers(global))
            };
        }
        let info = vk::DependencyInfo::default()
            .memory_barriers(global)
            .image_memory_barriers(images)
            .buffer_memory_barriers(buffers);
        // SAFETY: checked.
        unsafe { self.device.cmd_pipeline_barrier2(self.buffer, &info) };
    }

    #[inline]
    fn group(&mut self, passes: impl Iterator<Item = usize> + Clone, closures: Closures<'_, 'a>) -> Result<()> {
        let (decl, leader) = (self.scene.decl, passes.clone().next().expect("a group has a pass"));
        let (is_raster, last) = (decl.passes[leader].kind == PassKind::Raster, passes.clone().last().unwrap_or(leader));
        for pass in passes {
            self.mark(pass, 0);
            self.pass = PassState { index: pass, ..PassState::default() };
            if is_raster {
                if pass == leader {
                    self.begin_rendering(pass, last)?;
                }
                self.change_viewport(Rect { x: 0, y: 0, width: self.extent[0], height: self.extent[1] });
            }
            for command in decl.command_range(pass) {
                self.command(command, closures)?;
            }
            if is_raster && pass == last {
                // SAFETY: checked.
                unsafe { self.device.cmd_end_rendering(self.buffer) };
                (self.extent, self.framing) = Default::default();
            }
            self.mark(pass, 1);
        }
        Ok(())
    }

    /// Marks the start (0) or end (1) of a pass for the timer and for debuggers.
    #[inline]
    fn mark(&self, pass: usize, end: u32) {
        if self.timed {
            // SAFETY: checked; the slot has reset two queries for each pass.
            unsafe {
                self.device.cmd_write_timestamp2(
                    self.buffer,
                    vk::PipelineStageFlags2::ALL_COMMANDS,
                    self.scene.queries,
                    2 * pass as u32 + end,
                )
            };
        }
        if self.scene.labels {
            self.label(pass, end == 0);
        }
    }

    fn label(&self, pass: usize, opens: bool) {
        let (decl, Some(debug)) = (self.scene.decl, &self.scene.device.0.debug) else { return };
        if opens {
            // Levels interleave the passes of different scopes, so each label carries its whole path.
            let name =
                c_name(&[decl.scope_path(pass), vec![decl.name(decl.passes[pass].label.name)]].concat().join(" / "));
            // SAFETY: checked.
            unsafe {
                debug.cmd_begin_debug_utils_label(self.buffer, &vk::DebugUtilsLabelEXT::default().label_name(&name))
            };
        } else {
            // SAFETY: checked; the start of the pass opened it.
            unsafe { debug.cmd_end_debug_utils_label(self.buffer) };
        }
    }

    /// Loads as `first` asks, and stores and resolves as `last` does.
    fn begin_rendering(&mut self, first: usize, last: usize) -> Result<()> {
        let decl = self.scene.decl;
        let (targets, ends) = (Targets::of(decl, first), (last != first).then(|| Targets::of(decl, last)));
        let mut colors = SmallVec::<[_; 8]>::new();
        let mut planes = [vk::RenderingAttachmentInfo::default(); 2];
        for (target, end) in targets.iter().zip(ends.as_ref().unwrap_or(&targets).iter()) {
            let attachment = self.attachment(target, end)?;
            match target.point {
                Point::Color => colors.push(attachment),
                Point::Depth => planes[0] = attachment,
                Point::Stencil => planes[1] = attachment,
            }
        }
        (self.extent, self.framing) = (targets.extent(decl), Framing::of(decl, first, &targets));
        if self.framing.view_mask != 0 {
            // Multiview makes all state undefined at the start of a subpass.
            (self.pipeline, self.viewport) = (vk::Pipeline::null(), None);
        }
        let mut info = vk::RenderingInfo::default()
            .render_area(vk::Extent2D { width: self.extent[0], height: self.extent[1] }.into())
            .layer_count(targets.first(decl).0.range.count())
            .view_mask(self.framing.view_mask)
            .color_attachments(&colors);
        if targets.depth.is_some() {
            info = info.depth_attachment(&planes[0]);
        }
        if targets.stencil.is_some() {
            info = info.stencil_attachment(&planes[1]);
        }
        // SAFETY: checked.
        unsafe { self.device.cmd_begin_rendering(self.buffer, &info) };
        Ok(())
    }

    fn attachment(&self, target: &Target, end: &Target) -> Result<vk::RenderingAttachmentInfo<'static>> {
        let (decl, lowered) = (self.scene.decl, &self.scene.compiled.lowered);
        let (Lowered::Attach(load, _), Lowered::Attach(_, store)) =
            (lowered[target.command as usize], lowered[end.command as usize])
        else {
            unreachable!("the compiler chose a load and a store")
        };
        let usage = if target.point == Point::Color { Usage::COLOR } else { Usage::DEPTH_STENCIL };
        let view = |binding: &Binding| {
            let kind = if binding.range.count() == 1 { ViewKind::D2 } else { ViewKind::Array };
            let range = Range { aspects: binding.format.aspects(), ..binding.range };
            self.scene.image(binding).view(ViewKey { range, usage, kind, format: binding.format })
        };
        // Depth and stencil lie where the first two words of a colour do.
        let clear =
            vk::ClearColorValue { uint32: if target.baked == NONE { [0; 4] } else { decl.baked(target.baked) } };
        let (binding, layout) = (target.binding(decl), target.layout(decl).raw());
        let info = vk::RenderingAttachmentInfo::default()
            .image_view(view(binding)?)
            .image_layout(layout)
            .clear_value(vk::ClearValue { color: clear })
            .load_op(match load {
                Load::Load => vk::AttachmentLoadOp::LOAD,
                Load::Clear => vk::AttachmentLoadOp::CLEAR,
                Load::DontCare => vk::AttachmentLoadOp::DONT_CARE,
            })
            .store_op(match store {
                Store::Store => vk::AttachmentStoreOp::STORE,
                Store::DontCare => vk::AttachmentStoreOp::DONT_CARE,
                Store::None => vk::AttachmentStoreOp::NONE,
            });
        if end.resolve == NONE {
            return Ok(info);
        }
        let averages = target.point == Point::Color && binding.format.numeric() == Numeric::Float;
        let mode = if averages { vk::ResolveModeFlags::AVERAGE } else { vk::ResolveModeFlags::SAMPLE_ZERO };
        let layout = if target.point == Point::Color { layout } else { vk::ImageLayout::ATTACHMENT_OPTIMAL };
        Ok(info.resolve_mode(mode).resolve_image_view(view(self.binding(end.resolve))?).resolve_image_layout(layout))
    }

    #[inline]
    fn command(&mut self, index: usize, closures: Closures<'_, 'a>) -> Result<()> {
        let (scene, decl) = (self.scene, self.scene.decl);
        match decl.commands[index].get() {
            Command::Bind { values, .. } => self.bind(index, values)?,
            Command::Direct { work, baked } => self.direct(work, &decl.baked(baked)),
            Command::Indirect { work, arguments, counter, draws } => self.indirect(work, arguments, counter, draws),
            Command::Viewport { baked } => self.change_viewport(decl.baked(baked)),
            Command::Vertices { slot, buffer } => {
                let (buffer, offset) = scene.buffer(self.binding(buffer));
                self.pass.vertices |= 1 << slot;
                // SAFETY: checked.
                unsafe { self.device.cmd_bind_vertex_buffers(self.buffer, slot, &[buffer], &[offset]) };
            }
            Command::Indices { buffer, wide } => {
                let (kind, bytes) = if wide { (vk::IndexType::UINT32, 4) } else { (vk::IndexType::UINT16, 2) };
                self.pass.indices = Some(self.binding(buffer).range.count() / bytes);
                let (buffer, offset) = scene.buffer(self.binding(buffer));
                // SAFETY: checked.
                unsafe { self.device.cmd_bind_index_buffer(self.buffer, buffer, offset, kind) };
            }
            Command::Copy { from, to, region } => {
                self.copy(self.binding(from), self.binding(to), decl.regions.get(region as usize))
            }
            Command::Blit { from, to, filter } => self.blit(self.binding(from), self.binding(to), filter),
            Command::Clear { target, baked } => self.clear(self.binding(target), decl.baked(baked)),
            Command::Build { structure, geometry, indices, scratch, stride } => {
                self.build([structure, geometry, indices, scratch], stride)?
            }
            Command::Closure { index, .. } => {
                let pass = self.pass.index;
                let failed = |cause| Error::Pass { pass: decl.place(&decl.passes[pass].label), cause };
                closures(self, index as usize).map_err(failed)?;
            }
            Command::Attach { .. } | Command::Require { .. } => {}
        }
        Ok(())
    }

    #[inline]
    fn bind(&mut self, command: usize, values: u32) -> Result<()> {
        let (scene, loaded) = (self.scene, self.scene.loaded(command));
        let (pipeline, point, layout) = (loaded.pipeline(self.framing)?, loaded.point, loaded.layout.raw);
        let (link, _) = scene.compiled.bound(command);
        self.pass.program = Some(&loaded.program);
        // SAFETY: checked; the sets were written for these commands, in this order.
        unsafe {
            if std::mem::replace(&mut self.pipeline, pipeline) != pipeline {
                self.device.cmd_bind_pipeline(self.buffer, point, pipeline);
                if let Some(index) = loaded.program.table {
                    self.device.cmd_bind_descriptor_sets(self.buffer, point, layout, index, &[scene.table], &[]);
                }
            }
            self.sets.bind_next(scene.device, self.buffer, &loaded.sets, point, layout);
            if link.push_bytes > 0 {
                let mut bytes = SmallVec::<[u8; 256]>::from_elem(0, link.push_bytes as usize);
                link.push.iter().for_each(|each| each.apply(&scene.decl.values[values as usize..], &mut bytes));
                self.device.cmd_push_constants(self.buffer, layout, link.push_stages, 0, &bytes);
            }
        }
        Ok(())
    }

    #[inline]
    fn change_viewport(&mut self, rect: Rect) {
        if self.viewport != Some(rect) {
            self.set_viewport(rect);
        }
    }

    pub fn set_viewport(&mut self, rect @ Rect { x, y, width, height }: Rect) {
        self.viewport = Some(rect);
        let viewport = vk::Viewport {
            x: x as f32,
            y: y as f32,
            width: width as f32,
            height: height as f32,
            min_depth: 0.0,
            max_depth: 1.0,
        };
        let scissor =
            vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent: vk::Extent2D { width, height } };
        // SAFETY: checked.
        unsafe {
            self.device.cmd_set_viewport(self.buffer, 0, &[viewport]);
            self.device.cmd_set_scissor(self.buffer, 0, &[scissor]);
        }
    }

    fn mesh(&self) -> &ash::ext::mesh_shader::Device {
        self.scene.device.0.mesh.as_ref().expect("a mesh shader is bound, so the extension is on")
    }

    #[inline]
    pub fn direct(&self, work: Work, &[a, b, c, d, e]: &Counts) {
        // SAFETY: checked.
        unsafe {
            match work {
                Work::Dispatch => self.device.cmd_dispatch(self.buffer, a, b, c),
                Work::Draw => self.device.cmd_draw(self.buffer, a, b, c, d),
                Work::DrawIndexed => self.device.cmd_draw_indexed(self.buffer, a, b, c, d.cast_signed(), e),
                Work::DrawMesh => self.mesh().cmd_draw_mesh_tasks(self.buffer, a, b, c),
            }
        }
    }

    fn indirect(&self, work: Work, arguments: u32, counter: u32, draws: u32) {
        let (device, cb, stride) = (self.device, self.buffer, work.argument_bytes());
        let (buffer, offset) = self.scene.buffer(self.binding(arguments));
        let counter = (counter != NONE).then(|| self.scene.buffer(self.binding(counter)));
        // SAFETY: checked.
        unsafe {
            match (work, counter) {
                (Work::Dispatch, _) => device.cmd_dispatch_indirect(cb, buffer, offset),
                (Work::Draw, None) => device.cmd_draw_indirect(cb, buffer, offset, draws, stride),
                (Work::Draw, Some((count, at))) => {
                    device.cmd_draw_indirect_count(cb, buffer, offset, count, at, draws, stride)
                }
                (Work::DrawIndexed, None) => device.cmd_draw_indexed_indirect(cb, buffer, offset, draws, stride),
                (Work::DrawIndexed, Some((count, at))) => {
                    device.cmd_draw_indexed_indirect_count(cb, buffer, offset, count, at, draws, stride)
                }
                (Work::DrawMesh, _) => self.mesh().cmd_draw_mesh_tasks_indirect(cb, buffer, offset, draws, stride),
            }
        }
    }
}
