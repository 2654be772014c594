//! Runs each pass as early as it can, unless that would cost too much memory.
//!
//! To bound memory, the order is cut into windows that run one after another. A window ends when the bytes that were
//! live at its start, with all that it allocates, would pass the budget. Within it, passes still run early.

use super::round::Rounds;
use super::species::Catalogue;
use super::timetable::Timetable;
use super::{Buckets, Frame, Heap, Measure, Time, lifetimes};
use crate::error::Result;

/// Below this, memory is not worth any parallelism.
const FREE_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Scratch {
    pub order: Vec<u32>,
    /// The positions in `order` at which windows start.
    pub windows: Vec<u32>,
    /// By pass, those that order-only edges put before it; stale if the frame has no such edges.
    pub ordered: Buckets,
    pub rounds: Rounds,
    /// See [`Placer`](super::levels::Placer).
    pub sharers: Vec<[Time; 3]>,
    pub joins: Vec<Time>,
    pub timetable: Timetable,
    live: lifetimes::Scratch,
}

/// The live bytes that a schedule may reach.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Budget {
    /// All that running early needs, in the hope that this is next to nothing, as for the frames before.
    Hopeful,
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
    /// Those to try in turn, on a runtime that has heaps `at_hand`.
    pub fn attempts(at_hand: &[Heap]) -> &'static [Budget] {
        let is_hopeful = (1..=FREE_BYTES).contains(&at_hand.iter().map(|heap| heap.size).sum());
        &[Budget::Hopeful, Budget::Early, Budget::Roomy, Budget::Tight, Budget::InOrder][usize::from(!is_hopeful)..]
    }
}

impl Frame<'_> {
    /// Returns the most bytes that the heaps may have: reordering costs at most half more than the declared order.
    #[inline(never)]
    pub(super) fn schedule(
        &mut self,
        budget: Budget,
        scratch: &mut Scratch,
        species: &mut Catalogue,
        measure: Measure,
    ) -> Result<u64> {
        scratch.windows.clear();
        if !self.decl.edges.is_empty() {
            self.out.list_ordered(self.decl, &mut scratch.ordered);
        }
        let total = self.schedule_in_windows(scratch, species, measure)?;
        let Scratch { order, windows, live, .. } = scratch;
        if total <= FREE_BYTES || !self.options.alias || self.options.shuffle.is_some() {
            return Ok(u64::MAX);
        } else if budget == Budget::Hopeful {
            return Ok(FREE_BYTES);
        }
        let early = self.peak_bytes(order, |_, pass| pass.level, live);
        let in_order = self.peak_bytes(order, |position, _| position, live);
        let allowance = FREE_BYTES.max(in_order + in_order / 2);
        let bytes = match budget {
            Budget::Early if early <= allowance => early,
            Budget::Tight => in_order,
            Budget::InOrder => 0,
            _ => FREE_BYTES.max(in_order + in_order / 4),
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
            self.schedule_in_windows(scratch, species, measure)?;
        }
        Ok(allowance)
    }

    /// Returns the bytes of all transient resources.
    fn schedule_in_windows(&mut self, scratch: &mut Scratch, species: &mut Catalogue, measure: Measure) -> Result<u64> {
        self.assign_levels(scratch);
        let Scratch { rounds: Rounds { tracks, .. }, timetable, .. } = scratch;
        self.gather_cells(tracks);
        self.cut_submissions(tracks, timetable);
        self.list_blocks(tracks, timetable, species, measure)
    }
}
