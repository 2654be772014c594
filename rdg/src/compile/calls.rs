//! The barrier calls before and after each batch. Barriers on neighbouring ranges are joined where those form one.

use super::timetable::Batches;
use super::{Barrier, Extent, Packed, Part};
use crate::plan::Hazard;

pub(super) const BEFORE: usize = 0;
pub(super) const AFTER: usize = 1;

pub(super) struct Calls<'a> {
    pub batches: &'a mut Batches,
    pub barriers: Vec<Barrier>,
    cells: &'a [Part],
    pub extents: Vec<Extent>,
}

impl<'a> Calls<'a> {
    /// It uses the memory of `barriers` and `extents`.
    pub fn new(
        batches: &'a mut Batches,
        cells: &'a [Part],
        mut barriers: Vec<Barrier>,
        mut extents: Vec<Extent>,
    ) -> Calls<'a> {
        barriers.clear();
        barriers.push(Barrier::full(Hazard::Forced));
        extents.clear();
        Calls { batches, barriers, cells, extents }
    }

    pub fn is_empty(&self, batch: usize, side: usize) -> bool {
        self.batches.list[batch].calls[side] == 0
    }

    /// What a barrier names to be on `extent`.
    pub fn target(&mut self, extent: Extent) -> u32 {
        self.extents.push(extent);
        (self.cells.len() + self.extents.len() - 1) as u32
    }

    #[inline(always)]
    pub fn push(&mut self, batch: usize, side: usize, barrier: Barrier) {
        let last = std::mem::replace(&mut self.batches.list[batch].calls[side], self.barriers.len() as u32);
        self.barriers.push(barrier.after(last));
    }

    #[inline(always)]
    pub fn join(&mut self, batch: usize, side: usize, barrier: Barrier) {
        self.push(batch, side, barrier);
        if barrier.is_like(&self.barriers[self.barriers[self.barriers.len() - 1].previous()]) {
            self.join_last(batch, side);
        }
    }

    #[inline(never)]
    fn join_last(&mut self, batch: usize, side: usize) {
        loop {
            let new = self.barriers[self.batches.list[batch].calls[side] as usize];
            let last = self.barriers[new.previous()];
            let [Some(mut both), Some(next)] = [last, new].map(|each| Extent::of(&each, self.cells, &self.extents))
            else {
                return;
            };
            if !(last.is_like(&new) && both.transfer.is_none() && both.join(&next)) {
                return;
            }
            match self.own_extent(&last) {
                Some(own) => *own = both,
                None => self.barriers[new.previous()].target = self.target(both),
            }
            self.batches.list[batch].calls[side] = new.previous() as u32;
        }
    }

    /// Adds a release after one batch and an acquire before another. They must match exactly, so they share an extent,
    /// and are joined to their neighbours only together.
    pub fn transfer(
        &mut self,
        (after, release): (usize, Barrier),
        (before, acquire): (usize, Barrier),
        extent: Extent,
    ) {
        let [last_release, last] = [(after, AFTER), (before, BEFORE)]
            .map(|(batch, side)| self.barriers[self.batches.list[batch].calls[side] as usize]);
        let is_pair = last_release.target == last.target && last_release.is_like(&release) && last.is_like(&acquire);
        if !(is_pair && self.own_extent(&last).is_some_and(|both| both.join(&extent))) {
            let target = self.target(extent);
            self.push(after, AFTER, Barrier { target, ..release });
            self.push(before, BEFORE, Barrier { target, ..acquire });
        }
    }

    fn own_extent(&mut self, barrier: &Barrier) -> Option<&mut Extent> {
        self.extents.get_mut((barrier.target as usize).checked_sub(self.cells.len())?)
    }
}

impl Extent {
    fn join(&mut self, next: &Extent) -> bool {
        (self.part.resource, self.transfer) == (next.part.resource, next.transfer)
            && self.part.range.join(&next.part.range)
    }
}

impl Barrier {
    #[inline]
    fn is_like(&self, other: &Barrier) -> bool {
        !((self.src ^ other.src) | (self.dst ^ other.dst)).intersects(Packed::SCOPE | Packed::LAYOUT)
            && self.hazard() == other.hazard()
    }
}
