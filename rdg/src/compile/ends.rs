//! The ends of a frame: how each cell comes into it, and how each persistent resource is left.

use super::round::{Round, Rounds, Track};
use super::{Exit, Frame, Packed, Role, Time, Traits, Use, contents, refill};
use crate::graph::{NONE, Span};
use crate::model::{Access, Layout, Queue, Range, Stages, State, Usage};
use crate::plan::{Origin, Rest};

impl Frame<'_> {
    /// Starts each cell as it comes into the frame.
    pub(super) fn enter(&self, Rounds { tracks, past }: &mut Rounds) {
        let (decl, out) = (self.decl, &*self.out);
        refill(tracks, out.cells.len(), Track::NEW);
        past.clear();
        for index in out.lasting.iter().map(|&index| index as usize) {
            let rests = decl.entry(index).iter();
            for rest in rests.filter(|rest| rest.defined || rest.layout != Layout::Undefined) {
                out.for_each_cell(index, rest.range, |cell| tracks[cell].round = Round::entry(rest.layout));
            }
        }
    }

    /// Hands cells over, readies read-backs for the host, and brings back what another queue had last.
    pub(super) fn leave(&self, Rounds { tracks, past }: &mut Rounds) {
        let (decl, out, end) = (self.decl, &*self.out, Time::new(self.out.closing, NONE));
        let mut close = |track: &mut Track, each: Use| {
            if !each.has(Traits::ALONE) {
                track.admit(&each, track.round.is_ended_by(&each, || false), past);
            }
            track.take(&each, end, past);
        };
        for mut each in out.uses[out.handovers.get()].iter().copied() {
            // With no stage to wait, the next frame could not chain to the transition.
            let stages = if each.state.intersects(Packed::STAGES) { Packed::empty() } else { Packed::ALL_COMMANDS };
            each.state |= stages;
            close(&mut tracks[each.cell as usize], each);
        }
        for &resource in &out.lasting {
            let is_read_back = decl.resources[resource as usize].origin == Origin::Readback;
            for cell in out.all_cells(resource as usize).filter(|_| is_read_back || out.is_async) {
                let left = tracks[cell].round.last_turn().state;
                let (state, traits) = match left.queue_index() {
                    _ if is_read_back => {
                        (Packed::of(State::new(Stages::HOST, Access::HOST_READ, Layout::Undefined)), Traits::empty())
                    }
                    1.. => (Packed::ANYTHING | (left & Packed::LAYOUT), Traits::ALONE),
                    0 => continue,
                };
                close(
                    &mut tracks[cell],
                    Use::new(state, Usage::empty(), Role::Handover, traits, NONE, 0).on(Queue::Graphics),
                );
            }
        }
    }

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
