//! Declaring a pass.

use std::marker::PhantomData;
use std::ops::Range;

use super::Graph;
use crate::error::UserError;
use crate::graph::*;
use crate::model::{Aspects, Queue, State};
use crate::plan::PassKind;
use crate::shader::{ComputePipeline, Pipeline, RasterPipeline};
use crate::vulkan::Commands;

/// Marks a [`Pass`] that draws.
pub enum Raster {}
/// Marks a [`Pass`] that dispatches.
pub enum Compute {}
/// Marks a [`Pass`] that copies, blits or clears.
pub enum Transfer {}

/// A view with an access: the result of `read()`, `write()`, `overwrite()` or `read_write()`.
pub struct Accessed(Resource);

macro_rules! accessed {
    ($($access:ident),*) => {$(
        impl<T: Into<Resource>> From<$access<T>> for Accessed {
            fn from(view: $access<T>) -> Accessed {
                Accessed(view.0.into())
            }
        }
    )*};
}

accessed!(Read, Write, ReadWrite);

/// A pass while it is declared. Its commands run in the order given, with no barrier between them.
pub struct Pass<'g, 'a, K> {
    pub(super) graph: &'g mut Graph<'a>,
    kind: PhantomData<K>,
}

impl<'a> Graph<'a> {
    /// A pass that draws.
    #[inline]
    #[track_caller]
    pub fn raster(&mut self, name: impl Name) -> Pass<'_, 'a, Raster> {
        self.pass(name, PassKind::Raster)
    }

    /// A pass that dispatches.
    #[inline]
    #[track_caller]
    pub fn compute(&mut self, name: impl Name) -> Pass<'_, 'a, Compute> {
        self.pass(name, PassKind::Compute)
    }

    /// A pass that copies, blits or clears.
    #[inline]
    #[track_caller]
    pub fn transfer(&mut self, name: impl Name) -> Pass<'_, 'a, Transfer> {
        self.pass(name, PassKind::Transfer)
    }

    #[inline]
    #[track_caller]
    fn pass<K>(&mut self, name: impl Name, kind: PassKind) -> Pass<'_, 'a, K> {
        let decl = &mut self.session.decl;
        let (label, first_command, first_baked) =
            (decl.label(name), decl.commands.len() as u32, decl.baked.len() as u32);
        let (first_binding, queue, scope) = (decl.bindings.len() as u32, Queue::Graphics, self.scope);
        decl.passes.push(PassDecl {
            label,
            kind,
            queue,
            never_cull: false,
            multiview: false,
            scope,
            first_command,
            first_binding,
            first_baked,
            unused: 0,
        });
        Pass::new(self)
    }
}

impl<'g, 'a, K> Pass<'g, 'a, K> {
    #[inline]
    pub(super) fn new(graph: &'g mut Graph<'a>) -> Self {
        Pass { graph, kind: PhantomData }
    }

    #[inline]
    pub(super) fn decl(&mut self) -> &mut Declaration {
        &mut self.graph.session.decl
    }

    #[inline]
    fn declared(&mut self) -> &mut PassDecl {
        self.decl().passes.last_mut().expect("the pass has been added")
    }

    /// Adds the command that `make` returns, having declared what it refers to.
    #[inline(always)]
    pub(super) fn push(&mut self, make: impl FnOnce(&mut Declaration) -> Command) -> &mut Self {
        let command = make(self.decl());
        self.add(command)
    }

    #[inline(always)]
    fn add(&mut self, command: Command) -> &mut Self {
        self.decl().commands.push(Code::of(command));
        self
    }

    /// Its id, for order-only edges.
    #[inline]
    pub fn id(&self) -> PassId {
        let decl = &self.graph.session.decl;
        PassId { index: decl.passes.len() as u32 - 1, graph: decl.id }
    }

    /// Runs it even if nothing needs what it writes.
    #[inline]
    pub fn never_cull(&mut self) -> &mut Self {
        self.declared().never_cull = true;
        self
    }

    /// Makes it wait for `earlier`; see [`Graph::order`].
    pub fn after(&mut self, earlier: PassId) -> &mut Self {
        self.graph.order(earlier, self.id());
        self
    }

    /// Asks for an asynchronous queue. It stays on the graphics queue if the device has no such queue, or if that
    /// queue cannot do all that the pass does.
    #[inline]
    pub fn on(&mut self, queue: Queue) -> &mut Self {
        self.declared().queue = queue;
        self
    }

    /// Declares a barrier outright: the pass uses `view` in `state`. The graph places and batches it like any other.
    pub fn require(&mut self, view: impl Into<Accessed>, state: State) -> &mut Self {
        self.push(|decl| Command::Require { resource: decl.bind(view.into().0), state })
    }

    /// Calls `record` each frame, on the thread that executes the graph, to record anything that is not data.
    ///
    /// It sees what the pass has bound so far. It is not called if the pass is culled. If it fails or panics, nothing
    /// of the frame is submitted.
    #[inline]
    pub fn run(&mut self, record: impl FnOnce(&mut Commands) -> Result<(), UserError> + 'a) -> &mut Self {
        self.closure(NONE, record)
    }

    /// Like [`run`](Self::run), but what it recorded is replayed for as long as `key` stays the same. So `key` must
    /// change whenever the commands would, or an object of the host's that they use is replaced.
    pub fn run_cached(
        &mut self,
        key: u64,
        record: impl FnOnce(&mut Commands) -> Result<(), UserError> + 'a,
    ) -> &mut Self {
        let baked = self.decl().bake(key);
        self.closure(baked, record)
    }

    #[inline]
    fn closure(&mut self, baked: u32, record: impl FnOnce(&mut Commands) -> Result<(), UserError> + 'a) -> &mut Self {
        let mut record = Some(record);
        let once = self
            .graph
            .arena
            .alloc(move |commands: &mut Commands| record.take().map_or(Ok(()), |record| record(commands)));
        // SAFETY: the closure lives in the arena for 'a, and the box is now its only owner.
        self.graph.closures.push(unsafe { bumpalo::boxed::Box::from_raw(once) });
        let index = self.graph.closures.len() as u32 - 1;
        self.add(Command::Closure { index, baked })
    }

    #[inline(always)]
    fn bind_any<P: Params>(&mut self, pipeline: &Pipeline, params: P) -> &mut Self {
        let pipeline = self.graph.session.compiler.programs.register(pipeline);
        let decl = self.decl();
        let (bindings, values) = (decl.bindings.len() as u32, decl.values.len() as u32);
        // Inside a closure, this would not be inlined, and the parameters would go through memory.
        params.declare(&mut ParamWriter(decl));
        self.add(Command::Bind { pipeline, shape: ByAddress(P::SHAPE), bindings, values })
    }

    #[inline(always)]
    fn direct(&mut self, work: Work, counts: Counts) -> &mut Self {
        let baked = self.decl().bake(counts);
        self.add(Command::Direct { work, baked })
    }

    fn indirect(&mut self, work: Work, arguments: Buffer, counter: Option<Buffer>) -> &mut Self {
        let draws = if work == Work::Dispatch { 1 } else { (arguments.size() as u32 / work.argument_bytes()).max(1) };
        self.push(|decl| {
            let (arguments, counter) = (decl.bind(arguments.0), counter.map_or(NONE, |counter| decl.bind(counter.0)));
            Command::Indirect { work, arguments, counter, draws }
        })
    }
}

impl Pass<'_, '_, Compute> {
    /// Binds a pipeline and its parameters for a closure. The resources among them are the pass's dependencies.
    #[inline(always)]
    pub fn bind(&mut self, pipeline: &ComputePipeline, params: impl Params) -> &mut Self {
        self.bind_any(&pipeline.0, params)
    }

    /// Dispatches `groups` work groups. The resources among `params` are the pass's dependencies.
    #[inline(always)]
    pub fn dispatch(&mut self, pipeline: &ComputePipeline, params: impl Params, [x, y, z]: [u32; 3]) -> &mut Self {
        self.decl().group_bits |= x | y | z;
        self.bind(pipeline, params).direct(Work::Dispatch, [x, y, z, 0, 0])
    }

    /// Dispatches a thread for each texel of the first mip of `area`, with its layers or slices along z. Groups at the
    /// edges reach past it. Only its size counts: it is a dependency only if it is among `params`.
    #[inline(always)]
    pub fn dispatch_over(&mut self, pipeline: &ComputePipeline, params: impl Params, area: Texture) -> &mut Self {
        self.dispatch(pipeline, params, area.groups(pipeline.group_size()))
    }

    /// Dispatches as many work groups as the first three `u32` of `groups` say.
    pub fn dispatch_indirect(&mut self, pipeline: &ComputePipeline, params: impl Params, groups: Buffer) -> &mut Self {
        self.bind(pipeline, params).indirect(Work::Dispatch, groups, None)
    }
}

impl Pass<'_, '_, Raster> {
    /// Adds the next colour attachment.
    #[inline(always)]
    pub fn color(&mut self, attachment: impl Into<Attachment>) -> &mut Self {
        self.attach(Point::Color, attachment.into())
    }

    /// Sets the depth attachment, and the stencil attachment too if the view has both.
    #[inline(always)]
    pub fn depth(&mut self, attachment: impl Into<Attachment>) -> &mut Self {
        let attachment = attachment.into();
        self.attach(Point::Depth, attachment);
        if attachment.texture.range().aspects.contains(Aspects::STENCIL) { self.stencil(attachment) } else { self }
    }

    /// Sets the stencil attachment. Call it after [`depth`](Self::depth) to write one and only read the other.
    pub fn stencil(&mut self, attachment: impl Into<Attachment>) -> &mut Self {
        self.attach(Point::Stencil, attachment.into())
    }

    #[inline(always)]
    fn attach(&mut self, point: Point, Attachment { texture, clear, resolve }: Attachment) -> &mut Self {
        let plane = |texture: Texture| match point {
            Point::Color => texture.view,
            Point::Depth => texture.aspect(Aspects::DEPTH).view,
            Point::Stencil => texture.aspect(Aspects::STENCIL).view,
        };
        let decl = self.decl();
        let texture = decl.bind(plane(texture));
        let resolve = resolve.map_or(NONE, |resolve| decl.bind(plane(resolve)));
        let baked = clear.map_or(NONE, |clear| decl.bake(clear));
        decl.has_odd_depth |= point == Point::Depth && clear.is_some_and(|clear| !clear.is_depth());
        self.add(Command::Attach { point, texture, resolve, baked })
    }

    /// Draws each layer of the attachments as a view of its own, which shaders tell apart by `gl_ViewIndex`.
    pub fn multiview(&mut self) -> &mut Self {
        self.declared().multiview = true;
        self
    }

    /// Sets the viewport and scissor of the draws that follow. They start as all of the attachments.
    #[inline]
    pub fn viewport(&mut self, rect: Rect) -> &mut Self {
        self.push(|decl| Command::Viewport { baked: decl.bake(rect) })
    }

    /// Binds a pipeline and its parameters for the draws that follow. The resources among them are dependencies.
    #[inline(always)]
    pub fn bind(&mut self, pipeline: &RasterPipeline, params: impl Params) -> &mut Self {
        self.bind_any(&pipeline.0, params)
    }

    /// Binds a vertex buffer.
    #[inline]
    pub fn vertices(&mut self, slot: u32, buffer: Buffer) -> &mut Self {
        self.push(|decl| Command::Vertices { slot, buffer: decl.bind(buffer.0) })
    }

    /// Binds a buffer of `u32` indices.
    #[inline]
    pub fn indices(&mut self, buffer: Buffer) -> &mut Self {
        self.push(|decl| Command::Indices { buffer: decl.bind(buffer.0), wide: true })
    }

    /// Binds a buffer of `u16` indices.
    #[inline]
    pub fn short_indices(&mut self, buffer: Buffer) -> &mut Self {
        self.push(|decl| Command::Indices { buffer: decl.bind(buffer.0), wide: false })
    }

    /// Draws vertices.
    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> &mut Self {
        self.direct(Work::Draw, draw_counts(vertices, instances))
    }

    /// Draws indexed vertices.
    #[inline]
    pub fn draw_indexed(&mut self, indices: Range<u32>, base_vertex: i32, instances: Range<u32>) -> &mut Self {
        self.direct(Work::DrawIndexed, indexed_counts(indices, base_vertex, instances))
    }

    /// Runs work groups of the task or mesh shader.
    pub fn draw_mesh(&mut self, [x, y, z]: [u32; 3]) -> &mut Self {
        self.direct(Work::DrawMesh, [x, y, z, 0, 0])
    }

    /// Makes a draw of each `vk::DrawIndirectCommand` in `arguments`; with a `count`, only of as many as its `u32` says.
    pub fn draw_indirect(&mut self, arguments: Buffer, count: Option<Buffer>) -> &mut Self {
        self.indirect(Work::Draw, arguments, count)
    }

    /// Like [`draw_indirect`](Self::draw_indirect), with `vk::DrawIndexedIndirectCommand`.
    pub fn draw_indexed_indirect(&mut self, arguments: Buffer, count: Option<Buffer>) -> &mut Self {
        self.indirect(Work::DrawIndexed, arguments, count)
    }

    /// Runs the task or mesh shader for each three `u32` of `groups`.
    pub fn draw_mesh_indirect(&mut self, groups: Buffer) -> &mut Self {
        self.indirect(Work::DrawMesh, groups, None)
    }

    /// Binds a pipeline whose vertex shader covers the viewport with one triangle, and draws it.
    #[inline]
    pub fn fullscreen(&mut self, pipeline: &RasterPipeline, params: impl Params) -> &mut Self {
        self.bind(pipeline, params).draw(0..3, 0..1)
    }
}
