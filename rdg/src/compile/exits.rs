//! Ends a frame: files each release under its batch, and notes how each persistent resource is left.

use super::queues::Batch;
use super::{Barrier, Frame, barriers, contents};
use crate::graph::Span;
use crate::model::{Range, State};
use crate::plan::{Hazard, Origin, Rest};

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn finish(
        &mut self,
        scratch: &mut barriers::Scratch,
        batches: &mut [Batch],
        contents: &[contents::Cell],
    ) {
        let (decl, out, barriers::Scratch { cells, releases }) = (self.decl, &mut *self.out, scratch);
        let released = decl
            .handovers
            .iter()
            .filter_map(|handover| Some((&decl.bindings[handover.binding as usize], handover.family?)));
        for (binding, family) in released.clone() {
            let cell = out.cells_of(binding.resource as usize, binding.range).next().expect("a range has a cell");
            let layout = cells[cell].written.layout;
            let (src, dst) = (State { layout, ..State::ANYTHING }, State { layout, ..State::default() });
            let (resource, range, transfer) =
                (binding.resource, binding.range, self.profile.families[0].map(|own| (own, family)));
            releases.push((
                batches.len() as u32 - 1,
                Barrier { src, dst, resource, range, transfer, ..Barrier::full(Hazard::Queue) },
            ));
        }
        releases.sort_by_key(|release| release.0);
        for own in releases.chunk_by(|a, b| a.0 == b.0) {
            batches[own[0].0 as usize].after = Span::new(out.barriers.len(), out.barriers.len() + own.len());
            out.barriers.extend(own.iter().map(|release| release.1));
        }
        out.exits.clear();
        let lasting = out.lasting.iter().map(|&index| index as usize);
        for index in lasting.filter(|&index| decl.resources[index].origin == Origin::Persistent) {
            let start = out.exits.len();
            let released = released.clone().filter(|(binding, _)| binding.resource as usize == index);
            for cell in out.all_cells(index).filter(|&cell| cells[cell].holds) {
                let (range, layout) = (out.cell_range(index, cell), cells[cell].written.layout);
                let foreign =
                    released.clone().find(|(binding, _)| binding.range.contains(&range)).map(|(_, family)| family);
                out.exits.push(Rest { range, layout, defined: contents[cell].defined, foreign });
                while let [.., last, new] = &mut out.exits[start..]
                    && (Rest { range: last.range, ..*new }) == *last
                    && join_planes(&mut last.range, &new.range)
                {
                    out.exits.pop();
                }
            }
            out.resources[index].exit = Span::new(start, out.exits.len());
        }
    }
}

fn join_planes(range: &mut Range, next: &Range) -> bool {
    let other_plane = (Range { aspects: range.aspects, ..*next }) == *range;
    if other_plane {
        range.aspects |= next.aspects;
    }
    other_plane || range.join(next)
}
