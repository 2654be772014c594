//! Gives each pass a level: as early as its edges allow, unless that would cost too much memory.
//!
//! To bound memory, the order is cut into windows that run one after another. A window ends when the bytes that were
//! live at its start, with all that it allocates, would pass the budget. Within it, passes still run early.

use super::{Frame, lifetimes};
use crate::graph::NONE;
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
    /// A quarter more than the order of declaration needs, which leaves room for gaps in the heaps.
    Roomy,
    /// What that order needs.
    Tight,
    /// That order itself.
    InOrder,
}

impl Budget {
    pub const ATTEMPTS: [Budget; 3] = [Budget::Roomy, Budget::Tight, Budget::InOrder];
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
            Budget::Roomy => FREE_BYTES.max(in_order + in_order / 4),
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
        let (options, declared) = (self.options, &self.decl.passes[..]);
        let mut random = options.shuffle.map(fastrand::Rng::with_seed);
        let in_order = !options.reorder || random.is_some();
        let may_wait = in_order || options.full_barriers || !windows.is_empty();
        let (mut floor, mut top, mut windows) = (1, 0, windows.iter().peekable());
        self.out.merges.clear();
        for (position, &index) in (0..).zip(order) {
            let mut apart = || random.as_mut().is_some_and(|random| random.u8(..4) == 0);
            if may_wait && (windows.next_if_eq(&&position).is_some() || options.full_barriers || apart()) {
                floor = top + 1;
            }
            let (passes, index) = (&mut self.out.passes[..], index as usize);
            let edges = self.out.edges[passes[index].edges.get()].iter();
            let mut level = edges.fold(floor, |level, edge| level.max(passes[edge.from as usize].level + 1));
            (passes[index].level, passes[index].leader, passes[index].follower) = (level, index as u32, NONE);
            if declared[index].kind == PassKind::Raster {
                level = self.merge(index, floor).unwrap_or(level);
                self.out.passes[index].level = level;
            }
            top = top.max(level);
            if in_order {
                floor = level;
            }
        }
        self.out.closing = top + 1;
    }
}
