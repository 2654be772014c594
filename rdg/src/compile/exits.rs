//! Notes how a frame leaves each persistent resource.

use super::round::Rounds;
use super::{Exit, Frame, Traits, contents};
use crate::graph::Span;
use crate::model::Range;
use crate::plan::{Origin, Rest};

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn list_exits(&mut self, rounds: &Rounds, contents: &[contents::Cell]) {
        let (decl, out) = (self.decl, &mut *self.out);
        out.rests.clear();
        out.exits.clear();
        let lasting = out.lasting.iter().map(|&index| index as usize);
        for index in lasting.filter(|&index| decl.resources[index].origin == Origin::Persistent) {
            let (start, mut is_written) = (out.rests.len(), false);
            let released = decl.released().filter(|(binding, _)| binding.resource as usize == index);
            for cell in out.all_cells(index) {
                let state = rounds.tracks[cell].round.last_turn().state;
                if state.is_empty() {
                    continue;
                }
                is_written |= rounds.of(cell).any(|round| round.traits.contains(Traits::WRITES));
                let (range, layout) = (out.cells[cell].range, state.layout());
                let foreign =
                    released.clone().find(|(binding, _)| binding.range.contains(&range)).map(|(_, family)| family);
                out.rests.push(Rest { range, layout, defined: contents[cell].is_defined(), foreign });
                while let [.., last, new] = &mut out.rests[start..]
                    && (Rest { range: last.range, ..*new }) == *last
                    && join_planes(&mut last.range, &new.range)
                {
                    out.rests.pop();
                }
            }
            out.exits.push(Exit { rests: Span::new(start, out.rests.len()), is_written });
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
