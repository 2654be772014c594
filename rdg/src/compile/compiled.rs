//! A compiled frame in flat arrays: what the recorder reads, and what a [`Plan`](crate::Plan) is written from.

use std::sync::Arc;

use super::Requirements;
use crate::graph::{NONE, Span};
use crate::model::{Access, Effect, Queue, Range, Stages, State, Usage};
use crate::plan::{Hazard, Load, Merge, Rest, Store};
use crate::shader::{Link, Transfer};

/// What a binding is to its command.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u16)]
pub(crate) enum Role {
    /// An index into the parameters of the command's link.
    Param(u16),
    Attachment,
    /// Parts of an attachment's image that rendering may disturb.
    Beside,
    Resolve,
    Explicit,
    Vertices,
    Indices,
    Arguments,
    Source,
    Target,
    Handover,
}

impl Role {
    /// Its name, for people. `link` is that of the command.
    pub fn name(self, link: Option<&Link>) -> String {
        match self {
            Role::Param(index) => link.map_or("a parameter", |link| &link.params[usize::from(index)].name),
            Role::Attachment => "an attachment",
            Role::Beside => "the rest of an attachment",
            Role::Resolve => "a resolve target",
            Role::Explicit => "a declared state",
            Role::Vertices => "vertices",
            Role::Indices => "indices",
            Role::Arguments => "indirect arguments",
            Role::Source => "a source",
            Role::Target => "a target",
            Role::Handover => "a hand-over",
        }
        .to_owned()
    }
}

/// The cells of a use: from `first` to `last`, in runs of `columns` with `skip` cells between them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cells {
    pub first: u32,
    pub last: u32,
    pub columns: u32,
    pub skip: u32,
}

/// One use of one aspect of a tracked resource.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub state: State,
    pub range: Range,
    pub cells: Cells,
    pub resource: u32,
    pub command: u32,
    pub usage: Usage,
    pub role: Role,
    pub effect: Effect,
}

/// What the compiler adds to a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lowered {
    Nothing,
    /// An index into [`Compiled::links`], and the offset of the command's constants.
    Bind {
        link: u32,
        constants: u32,
    },
    Attach(Load, Store),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pass {
    pub uses: Span,
    pub edges: Span,
    /// The pass that needs its work, [`OUTPUT`] or [`KEPT`]; [`NONE`] if it is culled.
    pub needed_by: u32,
    /// The resource that is needed.
    pub needed_for: u32,
    pub queue: Queue,
    pub level: u32,
    /// The first pass of its render pass; itself unless merged.
    pub leader: u32,
    /// The next pass of its render pass.
    pub follower: u32,
    /// The last graphics pass that feeds its asynchronous branch.
    pub fork: u32,
    /// The last pass of that branch, which other queues wait for in its place; itself on the graphics queue.
    pub join: u32,
}

/// In place of a pass that needs something: it outlives the frame.
pub(crate) const OUTPUT: u32 = NONE - 2;
/// In place of a pass that needs something: nothing does, but culling was forbidden.
pub(crate) const KEPT: u32 = NONE - 1;

impl Pass {
    #[inline]
    pub fn runs(&self) -> bool {
        self.needed_by != NONE
    }
}

/// Why a pass follows another. There may be several between two passes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub from: u32,
    pub resource: u32,
    pub hazard: Hazard,
    /// Whether both use it as an attachment, which rendering orders by itself if they share a render pass.
    pub attachment: bool,
}

/// How a resource is cut into cells: by aspect, then by mip if `rows` is above 1, then at `cuts`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub first: u32,
    pub rows: u32,
    pub columns: u32,
    /// In [`Compiled::cuts`], with both ends; empty if there is one column.
    pub cuts: Span,
}

/// All that the graphics queue does with some memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    pub stages: Stages,
    pub access: Access,
    /// The last pass to use it, if `stages` is not empty.
    pub pass: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resource {
    pub whole: Range,
    /// Equal for resources that are described alike.
    pub kind: u32,
    /// The bits of a view's first layer or byte that any rule looks at.
    pub telling_bits: u32,
    /// In [`Compiled::grids`]. If [`NONE`] it is never divided, and its one cell has the resource's own index.
    pub grid: u32,
    pub usage: Usage,
    /// Whether a pass that runs uses it, and whether one writes it.
    pub used: bool,
    pub written: bool,
    pub is_transient: bool,
    /// A bit for each queue, and for each layout, in which it is only read.
    pub read_on: u8,
    pub read_in: u16,
    /// Zero bytes unless it is transient and used.
    pub needs: Requirements,
    pub heap: u32,
    pub offset: u64,
    /// The first and last level at which its memory is taken.
    pub levels: [u32; 2],
    pub footprint: Footprint,
    /// That of the resources that had its memory before.
    pub inherited: Footprint,
    /// In [`Compiled::exits`].
    pub exit: Span,
}

impl Resource {
    /// Whether the readers of a cell may run on several queues at once. They can if one barrier, straight after each
    /// write, serves them all.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.read_on & self.read_on.wrapping_sub(1) != 0 && self.read_in.is_power_of_two() && self.is_transient
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Heap {
    pub class: u32,
    /// Its place among the heaps of its class.
    pub index: u32,
    pub size: u64,
    pub alignment: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Barrier {
    pub src: State,
    pub dst: State,
    /// [`NONE`] for all memory.
    pub resource: u32,
    pub range: Range,
    pub transfer: Option<(u32, u32)>,
    pub earlier: u32,
    pub later: u32,
    pub hazard: Hazard,
}

impl Barrier {
    /// A barrier between everything before and everything after.
    pub fn full(hazard: Hazard) -> Barrier {
        let (src, dst) = (State::ANYTHING, State::ANYTHING);
        Barrier {
            src,
            dst,
            resource: NONE,
            range: Range::default(),
            transfer: None,
            earlier: NONE,
            later: NONE,
            hazard,
        }
    }
}

/// The unit of recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    /// A barrier call that opens the batch at `level`.
    Before { level: u32, barriers: Span },
    /// A pass, with its followers.
    Group { level: u32, leader: u32 },
    /// A barrier call that closes the batch at `level`.
    After { level: u32, barriers: Span },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Submission {
    pub queue: Queue,
    /// By queue, the submission that it waits for.
    pub waits: [u32; 3],
    pub after_host: bool,
    pub steps: Span,
}

/// A compiled frame.
#[derive(Debug, Default)]
pub(crate) struct Compiled {
    pub passes: Vec<Pass>,
    pub resources: Vec<Resource>,
    /// By pass; then those of the handovers.
    pub uses: Vec<Use>,
    pub handovers: Span,
    /// The resources that are not transient.
    pub lasting: Vec<u32>,
    /// Whether any use is of less than a whole resource of one aspect.
    pub divided: bool,
    /// Whether any pass, culled or not, is on another queue than the graphics queue.
    pub is_async: bool,
    pub grids: Vec<Grid>,
    pub cuts: Vec<u32>,
    pub cell_count: usize,
    pub edges: Vec<Edge>,
    /// By raster pass that follows another on an attachment.
    pub merges: Vec<(u32, Merge)>,
    /// By command.
    pub lowered: Vec<Lowered>,
    pub links: Vec<Arc<Link>>,
    /// The ids of the static resources in use, with repeats.
    pub statics: Vec<u32>,
    /// From the frame's values to its constants.
    pub constants: Vec<Transfer>,
    pub constant_bytes: u32,
    /// A binding, and where among the constants its address goes.
    pub addresses: Vec<(u32, u32)>,
    /// The level that closes the frame.
    pub closing: u32,
    pub heaps: Vec<Heap>,
    pub barriers: Vec<Barrier>,
    pub exits: Vec<Rest>,
    /// By submission.
    pub steps: Vec<Step>,
    pub submissions: Vec<Submission>,
}

impl Compiled {
    #[inline]
    pub fn uses_of(&self, pass: usize) -> &[Use] {
        &self.uses[self.passes[pass].uses.get()]
    }

    /// The pass that one on `queue` waits for, to follow the pass `from`.
    #[inline]
    pub fn awaited(&self, from: u32, queue: Queue) -> &Pass {
        let from = &self.passes[from as usize];
        if from.queue == queue { from } else { &self.passes[from.join as usize] }
    }

    /// The passes of the render pass that `leader` begins, or `leader` alone.
    #[inline]
    pub fn group(&self, leader: u32) -> impl Iterator<Item = usize> + Clone {
        let next =
            |&pass: &usize| Some(self.passes[pass].follower).filter(|&next| next != NONE).map(|next| next as usize);
        std::iter::successors(Some(leader as usize), next)
    }

    /// The passes of some steps, in the order of recording.
    #[inline]
    pub fn passes_of(&self, steps: Span) -> impl Iterator<Item = usize> {
        let leader = |step: &Step| if let Step::Group { leader, .. } = *step { Some(leader) } else { None };
        self.steps[steps.get()].iter().filter_map(leader).flat_map(|leader| self.group(leader))
    }

    /// The link of a `Bind` command, and the offset of its constants.
    #[inline]
    pub fn bound(&self, command: usize) -> (&Link, u32) {
        let Lowered::Bind { link, constants } = self.lowered[command] else { unreachable!("not a Bind command") };
        (&self.links[link as usize], constants)
    }

    pub fn transient_bytes(&self) -> u64 {
        self.heaps.iter().map(|heap| heap.size).sum()
    }

    /// What a use is to its pass, for people.
    pub fn role_name(&self, each: &Use) -> String {
        each.role.name(matches!(each.role, Role::Param(_)).then(|| self.bound(each.command as usize).0))
    }
}
