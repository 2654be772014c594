//! Gives each pass a level: as early as its edges allow, unless that would cost too much memory.
//!
//! To bound memory, the order is cut into windows that run one after another. A window ends when the bytes that were
//! live at its start, with all that it allocates, would pass the budget. Within it, passes still run early.
//!
//! Passes that follow each other on one asynchronous queue are a *branch*, with one fork and one join, since each wait
//! costs a submission. Graphics passes that come after a branch stay after its fork, so that it has work to overlap.

use super::{Compiled, Frame, lifetimes};
use crate::graph::NONE;
use crate::model::Queue;
use crate::plan::PassKind;

/// Below this, memory is not worth any parallelism.
const FREE_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Scratch {
    pub order: Vec<u32>,
    /// The positions in `order` at which windows start.
    windows: Vec<u32>,
}

/// The live bytes that a schedule may reach.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Budget {
    /// All that running early needs, if that is within the promise; else as the next.
    Early,
    /// A quarter more than the order of declaration needs, which leaves room for gaps in the heaps.
    Roomy,
    /// What that order needs.
    Tight,
    /// That order itself.
    InOrder,
}

impl Budget {
    pub const ATTEMPTS: [Budget; 4] = [Budget::Early, Budget::Roomy, Budget::Tight, Budget::InOrder];
}

/// Whether heaps of `bytes` keep the promise that reordering costs at most half more than `in_order`.
pub(super) fn is_thrifty(bytes: u64, in_order: Option<u64>) -> bool {
    bytes <= FREE_BYTES || in_order.is_none_or(|in_order| bytes <= in_order + in_order / 2)
}

impl Frame<'_> {
    /// Returns the most bytes live in the order of declaration, if memory is a concern.
    #[inline(never)]
    pub(super) fn schedule(
        &mut self,
        budget: Budget,
        scratch: &mut Scratch,
        live: &mut lifetimes::Scratch,
    ) -> Option<u64> {
        let Scratch { order, windows } = scratch;
        windows.clear();
        self.assign_levels(order, windows);
        if live.total <= FREE_BYTES || !self.options.alias || self.options.shuffle.is_some() {
            return None;
        }
        let early = self.peak_bytes(order, |_, pass| pass.level, live);
        let in_order = self.peak_bytes(order, |position, _| position, live);
        let bytes = match budget {
            Budget::Early if is_thrifty(early, Some(in_order)) => early,
            Budget::Early | Budget::Roomy => FREE_BYTES.max(in_order + in_order / 4),
            Budget::Tight => in_order,
            Budget::InOrder => 0,
        };
        if early > bytes {
            let (mut alive, mut charged) = (0, 0);
            for (position, &(born, died)) in (0..).zip(&live.changes) {
                if charged + born > bytes && born > 0 {
                    windows.push(position);
                    charged = alive;
                }
                charged += born;
                alive = alive + born - died;
            }
            self.assign_levels(order, windows);
        }
        Some(in_order)
    }

    fn assign_levels(&mut self, order: &[u32], windows: &[u32]) {
        let options = self.options;
        let mut random = options.shuffle.map(fastrand::Rng::with_seed);
        let in_order = !options.reorder || random.is_some();
        let may_wait = in_order || options.full_barriers || !windows.is_empty();
        let (mut floor, mut top, mut windows) = (1, 0, windows.iter().peekable());
        self.out.merges.clear();
        let mut position = 0;
        while let Some(&first) = order.get(position) {
            let queue = self.out.passes[first as usize].queue;
            let alike = |&&pass: &&u32| !self.out.is_async || self.out.passes[pass as usize].queue == queue;
            let run = &order[position..][..order[position..].iter().take_while(alike).count()];
            if queue != Queue::Graphics {
                floor = floor.max(self.fork(run) + 1);
            }
            for &index in run {
                let mut apart = || random.as_mut().is_some_and(|random| random.u8(..4) == 0);
                if may_wait && (windows.next_if_eq(&&(position as u32)).is_some() || options.full_barriers || apart()) {
                    floor = top + 1;
                }
                let level = self.assign_level(index as usize, floor);
                top = top.max(level);
                floor = if in_order { level } else { floor };
                position += 1;
            }
            if queue != Queue::Graphics {
                let passes = &mut self.out.passes;
                let last = run.iter().copied().max_by_key(|&pass| passes[pass as usize].level).unwrap_or(first);
                run.iter().for_each(|&pass| passes[pass as usize].join = last);
            }
        }
        self.out.closing = top + 1;
    }

    #[inline]
    fn assign_level(&mut self, index: usize, floor: u32) -> u32 {
        let (queue, out) = (self.out.passes[index].queue, &mut *self.out);
        let edges = out.edges[out.passes[index].edges.get()].iter();
        let mut level = edges.fold(floor, |level, edge| level.max(out.awaited(edge.from, queue).level + 1));
        (out.passes[index].leader, out.passes[index].follower) = (index as u32, NONE);
        if self.decl.passes[index].kind == PassKind::Raster {
            level = self.merge(index, floor).unwrap_or(level);
        }
        self.out.passes[index].level = level;
        level
    }

    /// Finds the last graphics pass that feeds a branch, and returns its level; 0 if none does.
    fn fork(&mut self, branch: &[u32]) -> u32 {
        let Compiled { passes, edges, .. } = &mut *self.out;
        let feeders = branch.iter().flat_map(|&pass| &edges[passes[pass as usize].edges.get()]).map(|edge| edge.from);
        let feeders = feeders.filter(|&from| passes[from as usize].queue == Queue::Graphics);
        let (level, fork) = feeders.map(|from| (passes[from as usize].level, from)).max().unwrap_or((0, NONE));
        branch.iter().for_each(|&pass| passes[pass as usize].fork = fork);
        level
    }
}
