//! When each transient resource is alive.

use super::round::Track;
use super::species::Catalogue;
use super::timetable::Timetable;
use super::{Block, Footprint, Frame, Measure, Packed, Pass, Time, refill};
use crate::error::Result;
use crate::graph::NONE;
use crate::model::Queue;

#[derive(Default)]
pub(super) struct Scratch {
    /// By time, the bytes whose life begins and ends then.
    pub changes: Vec<(u64, u64)>,
    spans: Vec<[u32; 2]>,
}

impl Frame<'_> {
    /// The most bytes live at once, if each pass runs at `time(position in order, pass)`.
    pub(super) fn peak_bytes(&self, order: &[u32], time: impl Fn(u32, &Pass) -> u32, scratch: &mut Scratch) -> u64 {
        let (out, Scratch { changes, spans, .. }) = (&*self.out, scratch);
        refill(spans, out.blocks.len(), [NONE, 0]);
        for (position, &pass) in (0..).zip(order) {
            let now = time(position, &out.passes[pass as usize]);
            out.uses_of(pass as usize)
                .iter()
                .for_each(|each| extend(&mut spans[out.resource_of(each) as usize], [now, now]));
        }
        refill(changes, order.len().max(out.closing as usize), (0, 0));
        for (block, &[first, last]) in out.blocks.iter().zip(&*spans).filter(|(_, span)| span[0] != NONE) {
            changes[first as usize].0 += block.needs.size;
            changes[last as usize].1 += block.needs.size;
        }
        peak(changes.iter().copied())
    }

    /// Sums up the cells of each divided resource in its own track, which has no other use.
    pub(super) fn gather_cells(&self, tracks: &mut [Track]) {
        for resource in self.out.grids.iter().map(|grid| grid.resource as usize) {
            let mut whole = Track::NEW;
            for track in &tracks[self.out.all_cells(resource)] {
                let (scope, birth) = track.summary();
                (whole.scope, whole.birth) = (whole.scope | scope, whole.birth.min(birth));
                (whole.usage, whole.round.last) =
                    (whole.usage | track.usage, whole.round.last.or_later(track.round.last));
            }
            tracks[resource] = whole;
        }
    }

    /// Gives each resource its usage and its block, with the levels of the graphics queue between which its memory is
    /// taken. Returns the bytes of all.
    #[inline(never)]
    pub(super) fn list_blocks(
        &mut self,
        tracks: &[Track],
        timetable: &Timetable,
        catalogue: &mut Catalogue,
        measure: Measure,
    ) -> Result<u64> {
        let (decl, profile, out, mut total) = (self.decl, self.profile, &mut *self.out, 0);
        out.blocks.resize(out.kinds.len(), Block::UNUSED);
        let (count, mut index) = (out.kinds.len(), 0);
        let (blocks, tracks) = (&mut out.blocks[..count], &tracks[..count]);
        while index < count {
            let (track, last) = (&tracks[index], tracks[index].round.last);
            let usage = (last != Time::START).then_some(track.usage);
            let Some(species) = catalogue.recent(out.kinds[index], usage) else {
                (catalogue.recall(out.kinds[index], usage, &decl.resources[index], measure, &profile.limits))
                    .map_err(|problem| decl.misuse(usize::MAX, Some(index), None, problem))?;
                continue;
            };
            let ((scope, birth), block) = (track.summary(), &mut blocks[index]);
            (block.needs, block.species, block.usage) = (species.needs, species.index, species.usage);
            block.levels = [birth, last.level()];
            (block.footprint, block.inherited.scope) = (Footprint { scope, pass: last.pass() }, Packed::empty());
            (total, index) = (total + species.needs.size, index + 1);
        }
        for pass in out.passes.iter().filter(|pass| out.is_async && pass.queue != Queue::Graphics && pass.runs()) {
            let beside = timetable.beside(pass.queue as usize, pass.level);
            out.uses[pass.uses.get()].iter().for_each(|each| {
                extend(&mut out.blocks[out.cells[each.cell as usize].resource as usize].levels, beside)
            });
        }
        if !self.options.alias {
            out.blocks.iter_mut().for_each(|block| block.levels = [0, out.closing]);
        }
        Ok(total)
    }
}

/// The most bytes live at once, given those that are born and those that die at each time.
#[inline]
pub(super) fn peak(changes: impl Iterator<Item = (u64, u64)>) -> u64 {
    changes.fold((0, 0), |(alive, most), (born, died)| (alive + born - died, u64::max(most, alive + born))).1
}

#[inline]
fn extend(span: &mut [u32; 2], [first, last]: [u32; 2]) {
    *span = [span[0].min(first), span[1].max(last)];
}
