//! A barrier as the recorder reads it.

use super::{Packed, Part};
use crate::graph::NONE;
use crate::plan::Hazard;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Barrier {
    pub src: Packed,
    pub dst: Packed,
    /// What it is on: a cell, or past the cells one of [the extents](super::Compiled::extents), or [`NONE`] for all memory.
    pub target: u32,
    pub earlier: u32,
    pub later: u32,
    /// Its hazard in the low four bits, and above them the barrier before it in its call, or zero.
    pub tag: u32,
}

/// By discriminant.
const HAZARDS: [Hazard; 10] = {
    use Hazard::*;
    [ReadAfterWrite, WriteAfterRead, WriteAfterWrite, Layout, Queue, FirstUse, Aliasing, EarlierWork, Order, Forced]
};

const _: () = {
    let mut index = 0;
    while index < HAZARDS.len() {
        assert!(HAZARDS[index] as usize == index);
        index += 1;
    }
};

impl Barrier {
    /// A barrier between everything before and everything after.
    #[inline]
    pub fn full(hazard: Hazard) -> Barrier {
        Barrier {
            src: Packed::ANYTHING,
            dst: Packed::ANYTHING,
            target: NONE,
            earlier: NONE,
            later: NONE,
            tag: hazard as u32,
        }
    }

    #[inline]
    pub fn hazard(&self) -> Hazard {
        HAZARDS[self.tag as usize & 15]
    }

    #[inline]
    pub(super) fn previous(&self) -> usize {
        self.tag as usize >> 4
    }

    /// It has none before it yet.
    #[inline]
    pub(super) fn after(self, previous: u32) -> Barrier {
        Barrier { tag: self.tag | previous << 4, ..self }
    }
}

/// Makes one call of two, of which the `first` may be empty, and returns it.
pub(super) fn join_calls(barriers: &mut [Barrier], first: u32, second: u32) -> u32 {
    let mut place = second as usize;
    while barriers[place].previous() > 0 {
        place = barriers[place].previous();
    }
    barriers[place] = barriers[place].after(first);
    second
}

/// What a barrier is on, and the queue families between which it moves that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub part: Part,
    pub transfer: Option<(u32, u32)>,
}

impl Extent {
    #[inline]
    pub(super) fn of(barrier: &Barrier, cells: &[Part], extents: &[Extent]) -> Option<Extent> {
        match cells.get(barrier.target as usize) {
            Some(&part) => Some(Extent { part, transfer: None }),
            None => extents.get(barrier.target as usize - cells.len()).copied(),
        }
    }
}
