//! A compiled frame in flat arrays: what the recorder reads, and what a [`Plan`](crate::Plan) is written from.

use std::sync::Arc;

use super::Requirements;
use crate::graph::{NONE, Span};
use crate::model::{Effect, Queue, Range, State, Usage};
use crate::plan::{Fate, Hazard, Load, Merge, Placement, Rest, Store};
use crate::shader::{Link, Transfer};

/// What a binding is to its command.
#[derive(Clone, Copy, Debug, PartialEq)]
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

/// The cells of a use: `rows` runs of `columns`, `stride` apart.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cells {
    pub first: u32,
    pub columns: u32,
    pub stride: u32,
    pub rows: u32,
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
    pub fate: Fate,
    pub queue: Queue,
    pub level: u32,
    /// The first pass of its render pass; itself unless merged.
    pub leader: u32,
    /// The next pass of its render pass.
    pub follower: u32,
    pub merge: Option<Merge>,
}

impl Pass {
    #[inline]
    pub fn runs(&self) -> bool {
        !matches!(self.fate, Fate::Culled)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub from: u32,
    pub resource: u32,
    pub hazard: Hazard,
    /// Whether rendering orders the two accesses by itself, if the passes share a render pass.
    pub in_render_pass: bool,
    /// Whether any of the accesses behind it are to a shared attachment.
    pub attachment: bool,
}

/// How a resource is cut into cells: by aspect, then by mip if `rows` is above 1, then at `cuts`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Grid {
    pub first: u32,
    pub rows: u32,
    pub columns: u32,
    /// In [`Compiled::cuts`], with both ends; empty if there is one column.
    pub cuts: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resource {
    pub whole: Range,
    pub grid: Grid,
    pub usage: Usage,
    /// Whether a pass that runs uses it, and whether one writes it.
    pub used: bool,
    pub written: bool,
    /// Zero bytes unless it is transient and used.
    pub needs: Requirements,
    pub memory: Placement,
    /// All that the graphics queue does with it, and the last pass to do so.
    pub footprint: (State, u32),
    /// The joint footprint of the resources that had its memory before; empty if none did.
    pub inherited: (State, u32),
    /// In [`Compiled::exits`].
    pub exit: Span,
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
    pub cuts: Vec<u32>,
    pub cell_count: usize,
    pub edges: Vec<Edge>,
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

    /// The name of a role, for people.
    pub fn role_name(&self, command: u32, role: Role) -> String {
        match role {
            Role::Param(index) => &self.bound(command as usize).0.params[usize::from(index)].name,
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
