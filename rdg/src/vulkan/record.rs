//! Writes a script into a command buffer.
//!
//! Every call here is sound for one reason, which the `SAFETY` comments call *checked*: the command buffer is
//! recording on this thread, the compiler has checked the command, and the frame's slot keeps its objects alive.

use ash::vk;

use super::device::c_name;
use super::rendering::Rendering;
use super::scene::Scene;
use super::script::{Bound, Op, Script};
use crate::error::{Error, Result, UserError};
use crate::graph::{Binding, Command, Counts, NONE, Rect, Work};
use crate::model::Queue;
use crate::shader::Intake;

/// Runs the frame's closure of some index.
type Closures<'c, 'a> = &'c mut dyn FnMut(&mut Recorder<'a>, usize) -> Result<(), UserError>;

/// What the current pass has set.
#[derive(Default)]
pub(super) struct PassState {
    pub index: usize,
    /// Of the pipeline that it has bound.
    pub intake: Option<Intake>,
    /// A bit for each vertex slot.
    pub vertices: u32,
    /// How many the index buffer holds.
    pub indices: Option<u32>,
}

pub(super) struct Recorder<'a> {
    pub scene: &'a Scene<'a>,
    pub device: &'a ash::Device,
    pub buffer: vk::CommandBuffer,
    pub pass: PassState,
    /// The size of the attachments, and zero outside rendering.
    pub extent: [u32; 2],
    /// The pipeline that was last bound.
    pub pipeline: vk::Pipeline,
    /// The viewport that was last set, if it is known.
    pub viewport: Option<Rect>,
    timed: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(scene: &'a Scene<'a>, buffer: vk::CommandBuffer, queue: Queue) -> Self {
        let timed = scene.queries != vk::QueryPool::null() && scene.device.0.details.timestamp_bits[queue as usize] > 0;
        let (pass, extent, pipeline, viewport) = Default::default();
        Recorder { scene, device: scene.device.raw(), buffer, pass, extent, pipeline, viewport, timed }
    }

    /// The script is of this recorder's scene.
    pub fn record(&mut self, script: &Script, closures: Closures<'_, 'a>) -> Result<()> {
        for op in &script.ops {
            match *op {
                // SAFETY: checked.
                Op::Barriers(ref call) => unsafe { script.barriers.record(call, self.scene.device, self.buffer) },
                Op::Enter(pass) => {
                    self.mark(pass as usize, 0);
                    self.pass = PassState { index: pass as usize, ..PassState::default() };
                    self.reset_viewport();
                }
                Op::Leave(pass) => self.mark(pass as usize, 1),
                Op::BeginRendering(ref rendering) => self.begin_rendering(script, rendering),
                Op::EndRendering => {
                    // SAFETY: checked.
                    unsafe { self.device.cmd_end_rendering(self.buffer) };
                    self.extent = [0; 2];
                }
                Op::Bind(ref bound) => self.bind(script, bound),
                Op::Command(index) => self.command(index as usize, closures)?,
            }
        }
        Ok(())
    }

    #[inline]
    pub fn binding(&self, index: u32) -> &'a Binding {
        &self.scene.decl.bindings[index as usize]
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

    #[inline]
    fn begin_rendering(&mut self, script: &Script, rendering: &Rendering) {
        if rendering.view_mask != 0 {
            // Multiview makes all state undefined at the start of a subpass.
            (self.pipeline, self.viewport) = (vk::Pipeline::null(), None);
        }
        // SAFETY: checked.
        unsafe { self.device.cmd_begin_rendering(self.buffer, &script.attachments.info(rendering)) };
        self.extent = rendering.extent;
        self.reset_viewport();
    }

    #[inline]
    fn command(&mut self, index: usize, closures: Closures<'_, 'a>) -> Result<()> {
        let (scene, decl) = (self.scene, self.scene.decl);
        match decl.commands[index].get() {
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
            Command::Bind { .. } | Command::Attach { .. } | Command::Require { .. } => {
                unreachable!("the script has dealt with it")
            }
        }
        Ok(())
    }

    #[inline]
    fn bind(&mut self, script: &Script, bound: &Bound) {
        let &Bound { pipeline, layout, point, intake, table, push, push_stages, .. } = bound;
        self.pass.intake = Some(intake);
        // SAFETY: checked.
        unsafe {
            if std::mem::replace(&mut self.pipeline, pipeline) != pipeline {
                self.device.cmd_bind_pipeline(self.buffer, point, pipeline);
                if let Some(index) = table {
                    self.device.cmd_bind_descriptor_sets(self.buffer, point, layout, index, &[self.scene.table], &[]);
                }
            }
            script.sets.bind(self.scene.device, self.buffer, bound);
            if push.start < push.end {
                self.device.cmd_push_constants(self.buffer, layout, push_stages, 0, &script.pushed[push.get()]);
            }
        }
    }

    /// Makes the viewport all of the attachments, if there are any.
    #[inline]
    fn reset_viewport(&mut self) {
        let [width, height] = self.extent;
        if width > 0 {
            self.change_viewport(Rect { x: 0, y: 0, width, height });
        }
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
