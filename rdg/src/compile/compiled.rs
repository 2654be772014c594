//! A compiled frame in flat arrays: what the recorder reads, and what a [`Plan`](crate::Plan) is written from.

use super::links::Links;
use super::{Barrier, Block, Extent, Kind, Role, Traits, Use};
use crate::graph::{NONE, Span};
use crate::model::{Queue, Range};
use crate::plan::{Load, Merge, Rest, Store};
use crate::shader::{Link, Transfer};

/// What the compiler adds to a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lowered {
    /// An index into [`Compiled::links`], and the offset of the command's constants.
    Bind {
        link: u32,
        constants: u32,
    },
    Attach(Load, Store),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pass {
    pub uses: Span,
    /// The pass that needs its work, [`OUTPUT`] or [`KEPT`]; [`NONE`] if it is culled.
    pub needed_by: u32,
    /// The cell that is needed.
    pub needed_for: u32,
    pub queue: Queue,
    pub draws: bool,
    pub level: u32,
    /// The first pass of its render pass; itself unless merged.
    pub leader: u32,
    /// The next pass of its render pass.
    pub follower: u32,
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

/// How a resource is cut into cells: by aspect, then by mip if `rows` is above 1, then at `cuts`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub resource: u32,
    pub first: u32,
    pub planes: u32,
    pub rows: u32,
    pub columns: u32,
    /// In [`Compiled::cuts`], with both ends.
    pub cuts: Span,
}

/// A part of a resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Part {
    pub resource: u32,
    pub range: Range,
}

/// How a frame leaves a persistent resource.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Exit {
    /// In [`Compiled::rests`].
    pub rests: Span,
    pub is_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Heap {
    pub class: u32,
    /// Its place among the heaps of its class.
    pub index: u32,
    pub size: u64,
    pub alignment: u64,
}

/// The unit of recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    /// A barrier call that opens the batch at `level`.
    Before { level: u32, call: u32 },
    /// A pass, with its followers unless it is alone.
    Group { level: u32, leader: u32, is_alone: bool },
    /// A barrier call that closes a submission, whose last batch is at `level`.
    After { level: u32, call: u32 },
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
    /// How many of them run.
    pub running: usize,

    /// By resource.
    pub kinds: Vec<Kind>,
    /// By resource. A block has no bytes unless its resource is transient and used.
    pub blocks: Vec<Block>,
    /// By pass; then those of the handovers.
    pub uses: Vec<Use>,
    pub handovers: Span,
    /// The resources that are not transient.
    pub lasting: Vec<u32>,
    /// Whether any pass runs on another queue than the graphics queue.
    pub is_async: bool,

    /// By resource, its place in `grids`. If [`NONE`] it is never divided, and its one cell has the resource's index.
    pub grid_of: Vec<u32>,
    pub grids: Vec<Grid>,
    pub cuts: Vec<u32>,
    /// First each resource whole, then the cells of each grid.
    pub cells: Vec<Part>,
    /// By raster pass that follows another on an attachment.
    pub merges: Vec<(u32, Merge)>,
    /// By command; stale for one that has nothing to add.
    pub lowered: Vec<Lowered>,
    pub links: Links,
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
    /// Each call is a linked list, which its last barrier stands for. The first of all is in none.
    pub barriers: Vec<Barrier>,
    /// Of the barriers that are on several cells or change the owner.
    pub extents: Vec<Extent>,
    /// By persistent resource, in the order of declaration.
    pub exits: Vec<Exit>,
    pub rests: Vec<Rest>,
    /// By submission.
    pub steps: Vec<Step>,
    pub submissions: Vec<Submission>,
}

impl Compiled {
    #[inline]
    pub fn uses_of(&self, pass: usize) -> &[Use] {
        &self.uses[self.passes[pass].uses.get()]
    }

    #[inline]
    pub fn resource_of(&self, each: &Use) -> u32 {
        self.cells[each.cell as usize].resource
    }

    /// The views that a pass uses: the use of each one's first cell, and all that it covers.
    pub fn views_of(&self, pass: usize) -> impl Iterator<Item = (&Use, Part)> {
        self.uses_of(pass).chunk_by(|_, next| next.has(Traits::CONTINUES)).map(|run| (&run[0], self.part_of(run)))
    }

    /// The view whose cells `run` uses.
    pub fn part_of(&self, run: &[Use]) -> Part {
        let [Part { resource, range: first }, Part { range: last, .. }] =
            [0, run.len() - 1].map(|end| self.cells[run[end].cell as usize]);
        Part { resource, range: Range { end: last.end, mips: last.mip + last.mips - first.mip, ..first } }
    }

    #[inline]
    pub fn whole(&self, resource: u32) -> Range {
        self.cells[resource as usize].range
    }

    /// The passes of a step: those of a render pass, or one, or none.
    #[inline]
    pub fn passes_in(&self, step: Step) -> impl Iterator<Item = usize> + Clone {
        // What a recording thread reads, the next compile has to fetch back from its cache.
        let (leader, is_alone) = match step {
            Step::Group { leader, is_alone, .. } => (Some(leader as usize), is_alone),
            _ => (None, true),
        };
        let follower = move |&pass: &usize| {
            (!is_alone).then(|| self.passes[pass].follower).filter(|&next| next != NONE).map(|next| next as usize)
        };
        std::iter::successors(leader, follower)
    }

    /// The passes of some steps, in the order of recording.
    #[inline]
    pub fn passes_of(&self, steps: Span) -> impl Iterator<Item = usize> {
        self.steps[steps.get()].iter().flat_map(|&step| self.passes_in(step))
    }

    /// The barriers of a call, from the last to the first.
    #[inline]
    pub fn call(&self, call: u32) -> impl Iterator<Item = &Barrier> {
        let at = |place: usize| (place > 0).then(|| &self.barriers[place]);
        std::iter::successors(at(call as usize), move |barrier| at(barrier.previous()))
    }

    /// None for a barrier on all memory.
    #[inline]
    pub fn extent_of(&self, barrier: &Barrier) -> Option<Extent> {
        Extent::of(barrier, &self.cells, &self.extents)
    }

    /// The place of a `Bind` command's link, and the offset of its constants.
    #[inline]
    pub fn link_of(&self, command: usize) -> (usize, u32) {
        let Lowered::Bind { link, constants } = self.lowered[command] else { unreachable!("not a Bind command") };
        (link as usize, constants)
    }

    /// The link of a `Bind` command, and the offset of its constants.
    #[inline]
    pub fn bound(&self, command: usize) -> (&Link, u32) {
        let (link, constants) = self.link_of(command);
        (self.links.get(link), constants)
    }

    /// How the frame leaves each persistent resource, and whether it writes any of it.
    #[inline]
    pub fn exits(&self) -> impl Iterator<Item = (&[Rest], bool)> {
        self.exits.iter().map(|exit| (&self.rests[exit.rests.get()], exit.is_written))
    }

    pub fn transient_bytes(&self) -> u64 {
        self.heaps.iter().map(|heap| heap.size).sum()
    }

    /// What a use is to its pass, for people.
    pub fn role_name(&self, first_command: usize, each: &Use) -> String {
        each.role.name(matches!(each.role, Role::Param(_)).then(|| self.bound(first_command + each.command as usize).0))
    }
}
