//! The types of a plan. Passes, resources, scopes, heaps and submissions are referred to by index.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{Desc, Effect, Layout, Queue, Range, State, Usage};

/// Everything that a frame does, and why.
///
/// The recorder adds no order that is not here. It only repeats some: the barrier before an indirect command on
/// NVIDIA's driver, and an asynchronous queue's wait for its own earlier frames.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The version of the format: [`Plan::VERSION`].
    pub version: u32,
    /// The family of the graphics, compute and transfer queue, where the device has one.
    pub families: [Option<u32>; 3],
    /// Named groups of passes; a parent precedes its children.
    pub scopes: Vec<Scope>,
    /// In the order of declaration, culled ones included.
    pub passes: Vec<Pass>,
    /// In the order of declaration. Static resources and upload memory are never written on the device, and not listed.
    pub resources: Vec<Resource>,
    /// The bytes needed of each block of transient memory. Every plan and every frame shares these blocks.
    pub heaps: Vec<u64>,
    /// In the order in which they are submitted.
    pub submissions: Vec<Submission>,
}

impl Plan {
    /// The version of the format that this release writes.
    pub const VERSION: u32 = 1;

    /// Every batch with its queue, in the order of submission.
    pub fn batches(&self) -> impl Iterator<Item = (Queue, &Batch)> {
        self.submissions.iter().flat_map(|each| each.batches.iter().map(|batch| (each.queue, batch)))
    }

    /// Every barrier, in the order of submission.
    pub fn barriers(&self) -> impl Iterator<Item = &Barrier> {
        self.batches().flat_map(|(_, batch)| batch.before.iter().chain(&batch.after))
    }

    /// The number of calls to `vkCmdPipelineBarrier2`.
    pub fn barrier_calls(&self) -> usize {
        self.batches().flat_map(|(_, batch)| [&batch.before, &batch.after]).filter(|call| !call.is_empty()).count()
    }

    /// Bytes of transient memory.
    pub fn transient_bytes(&self) -> u64 {
        self.heaps.iter().fold(0, |sum, &heap| sum.saturating_add(heap))
    }
}

/// A line of the program that declared the graph.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The path as the compiler gave it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A named group of passes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// The user's name for it.
    pub name: String,
    /// The scope around it.
    pub parent: Option<usize>,
}

/// What sort of work a pass does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, bytemuck::NoUninit)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum PassKind {
    /// Draws, inside dynamic rendering.
    Raster,
    /// Dispatches.
    Compute,
    /// Copies, blits and clears.
    Transfer,
}

/// A declared pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// The user's name for it; not unique.
    pub name: String,
    /// Where it was declared.
    pub source: Source,
    /// What sort of work it does.
    pub kind: PassKind,
    /// The innermost scope.
    pub scope: Option<usize>,
    /// Whether it runs, and why.
    pub fate: Fate,
    /// The ranges it reads and writes.
    pub uses: Vec<Use>,
    /// The passes that must precede it directly; none if culled.
    pub waits_for: Vec<Dependency>,
    /// How it relates to the raster pass that last drew to one of its attachments, if there is one.
    pub merge: Option<Merge>,
}

/// Why a pass was kept or culled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// Nothing that runs or outlives the frame needs what it writes.
    Culled,
    /// It was declared never to be culled.
    NeverCull,
    /// Culling was turned off.
    CullingOff,
    /// It writes a resource that outlives the frame or is read back.
    Output {
        /// That resource.
        resource: usize,
    },
    /// A pass that runs needs what it writes.
    NeededBy {
        /// That pass.
        pass: usize,
        /// What it needs.
        resource: usize,
    },
}

/// One use of a range by a pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use {
    /// What is used.
    pub resource: usize,
    /// Which part.
    pub range: Range,
    /// The name of the shader parameter, or a role such as `color attachment`.
    pub role: String,
    /// The stages, accesses and layout of the use. Those of an attachment include its load and store.
    pub state: State,
    /// What it does to the contents.
    pub effect: Effect,
    /// For an attachment: what happens as rendering begins and ends. Of merged passes, the first one's load and the
    /// last one's store take effect.
    pub ops: Option<(Load, Store)>,
}

/// What an attachment holds when rendering begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Load {
    /// Its earlier contents.
    Load,
    /// The clear value.
    Clear,
    /// Anything.
    DontCare,
}

/// What becomes of an attachment when rendering ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Store {
    /// It is kept.
    Store,
    /// Nothing needs it.
    DontCare,
    /// It was only read.
    None,
}

/// Why two accesses must be ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hazard {
    /// A read follows a write.
    ReadAfterWrite,
    /// A write follows a read.
    WriteAfterRead,
    /// A write follows a write.
    WriteAfterWrite,
    /// The range changes layout between two reads.
    Layout,
    /// The range moves to another queue.
    Queue,
    /// The first use in this frame of a range that holds nothing.
    FirstUse,
    /// The first use of memory that another resource has used in this frame.
    Aliasing,
    /// Earlier frames, and the host's own commands, precede this frame.
    EarlierWork,
    /// The user asked for this order.
    Order,
    /// Full barriers were turned on.
    Forced,
}

/// An edge of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    /// The pass that goes first.
    pub pass: usize,
    /// Why.
    pub hazard: Hazard,
    /// A resource that causes it; none for an order-only edge.
    pub resource: Option<usize>,
}

/// Whether a raster pass shares a render pass with an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    /// The earlier pass.
    pub with: usize,
    /// Why they did not merge; none if they did.
    pub obstacle: Option<Obstacle>,
}

/// Why two raster passes did not merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// Merging was turned off.
    Disabled,
    /// Their attachments or views differ, or one writes what the other only reads.
    Attachments,
    /// The later pass clears or overwrites an attachment.
    Clears,
    /// The earlier pass resolves an attachment.
    Resolves,
    /// The later pass needs a barrier after this pass, which runs no sooner than the earlier one.
    Barrier(usize),
    /// The schedule keeps them apart, to bound memory or to keep a given order.
    Schedule,
}

/// Where a resource comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, bytemuck::NoUninit)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Origin {
    /// It lives for this frame, in shared memory.
    Transient,
    /// It outlives the frame: an import, an export or history.
    Persistent,
    /// Memory that the host reads once the frame has finished.
    Readback,
}

/// A declared resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    /// The user's name for it; not unique.
    pub name: String,
    /// Where it was declared.
    pub source: Source,
    /// Its size and format.
    pub desc: Desc,
    /// Where it comes from.
    pub origin: Origin,
    /// How the passes that run use it.
    pub usage: Usage,
    /// Whether every queue family may use it with no transfer of ownership.
    pub concurrent: bool,
    /// Whether it may be touched only after a semaphore of the host, as a swapchain image is.
    pub gated: bool,
    /// How a persistent resource arrives. A range that is not listed is undefined and has no owner.
    pub entry: Vec<Rest>,
    /// How the runtime believes it leaves, and so how it arrives in the next frame.
    pub exit: Vec<Rest>,
    /// States that it must be in when the frame ends.
    pub handovers: Vec<Handover>,
    /// Where a transient resource lies, unless nothing that runs uses it.
    pub memory: Option<Placement>,
}

/// A range of a persistent resource between frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rest {
    /// Which part.
    pub range: Range,
    /// Its layout.
    pub layout: Layout,
    /// Whether it has contents.
    pub defined: bool,
    /// The host's queue family that has released it, in this layout, to the graphics queue. If none, the graphics
    /// queue owns it.
    pub foreign: Option<u32>,
}

/// A state that a range must be in when the frame ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    /// Which part.
    pub range: Range,
    /// The use that follows the frame, on the graphics queue or on the host.
    pub state: State,
    /// The host's queue family to which the graphics queue releases it.
    pub family: Option<u32>,
}

/// The memory of a transient resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    /// The block.
    pub heap: usize,
    /// Its first byte there.
    pub offset: u64,
    /// Bytes taken.
    pub size: u64,
    /// The first and last level at which nothing else may have these bytes.
    pub levels: [u32; 2],
}

/// Work that is handed to a queue at once. When all commands so far on that queue have finished, it signals the
/// queue's timeline. Waits and signals cover every stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// Where it runs.
    pub queue: Queue,
    /// Earlier submissions, on other queues, whose signal it waits for.
    pub waits: Vec<usize>,
    /// Whether it follows all that earlier frames submitted to the other queues. Their last submissions see to that.
    pub after_earlier_frames: bool,
    /// Whether it waits for the host's semaphores.
    pub after_host: bool,
    /// Its commands.
    pub batches: Vec<Batch>,
}

/// The passes of one level on one queue. Nothing orders its groups among each other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// Passes start at level 1. Level 0 opens the frame, and the level after the last pass closes it.
    pub level: u32,
    /// One barrier call before the passes.
    pub before: Vec<Barrier>,
    /// Passes in the order of recording. Those of one group share a render pass.
    pub groups: Vec<Vec<usize>>,
    /// One barrier call after them, if they end a submission: for what other queues use next.
    pub after: Vec<Barrier>,
}

/// A barrier. Those of one call that change neither layout nor owner are recorded as one global memory barrier,
/// which covers at least what each of them does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Barrier {
    /// The resource and range; none for all memory.
    pub target: Option<(usize, Range)>,
    /// What it waits for, and the old layout.
    pub src: State,
    /// What waits for it, and the new layout.
    pub dst: State,
    /// The queue families of a release or acquire: from, to.
    pub transfer: Option<(u32, u32)>,
    /// Why. With [`Hazard::Aliasing`] its access scopes are all memory, not only the target.
    pub hazard: Hazard,
    /// The last pass whose access it waits for; none for earlier work.
    pub earlier: Option<usize>,
    /// The first pass that needs it; none at the end of the frame.
    pub later: Option<usize>,
}

/// When a pass ran on the device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassTime {
    /// The index of the pass in its plan.
    pub pass: usize,
    /// Its name.
    pub name: String,
    /// The names of its scopes, outermost first.
    pub scopes: Vec<String>,
    /// Where it ran.
    pub queue: Queue,
    /// Nanoseconds from the frame's first timestamp to its start.
    pub start_ns: f64,
    /// Nanoseconds from the frame's first timestamp to its end. Passes of one level may overlap.
    pub end_ns: f64,
}
