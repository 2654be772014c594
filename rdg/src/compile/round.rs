//! The life of a cell is a series of *rounds*. A pass that has the cell alone *leads* a round, and the passes that then
//! read it in one layout and on one queue follow. These are the round's two *turns*. A pass depends on the turn before
//! its own, and a barrier goes between each turn and the next, so turns stand for the edges of the graph.
//!
//! The readers of a transient cell *share* it across queues if one barrier, straight after the write, can serve them all.

use super::{Packed, Time, Traits, Use};
use crate::graph::NONE;
use crate::model::{Layout, Usage};

#[derive(Clone, Copy, Debug)]
pub(super) struct Round {
    /// The state of the lead, and its time. If no pass leads, they are what came before: other readers, or the entry.
    pub lead: Packed,
    pub led: Time,
    /// The states of all the readers together. Until there is one, it has only the bits that the first must have to join
    /// at once. `FAR` bars every reader: the round is the entry, is none, or spans queues.
    pub readers: Packed,
    pub first: Time,
    /// Of the readers, or else of the lead.
    pub last: Time,
    /// Its place among the rounds that are past.
    pub previous: u32,
    /// Of the lead: `ALONE` if it is a pass, `DRAWN` if all its uses are, `DISCARDS` if its first is, and `WRITES`.
    pub traits: Traits,
}

#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub state: Packed,
    pub first: Time,
    pub last: Time,
    pub traits: Traits,
}

/// Whether a reader in `state` can be in one turn with `readers`.
#[inline]
pub(super) fn goes_with(readers: Packed, state: Packed, may_share: impl FnOnce() -> bool) -> bool {
    !readers.differs(state, Packed::LAYOUT) && (readers.intersects(state & Packed::QUEUE) || may_share())
}

impl Round {
    /// Of a cell with neither contents nor a layout.
    pub const NONE: Round = Round::after(Packed::empty(), Time::START, Packed::FAR, NONE);

    const fn after(lead: Packed, led: Time, readers: Packed, previous: u32) -> Round {
        Round { lead, led, readers, first: Time::NEVER, last: led, previous, traits: Traits::empty() }
    }

    /// How a cell comes into the frame.
    pub fn entry(layout: Layout) -> Round {
        let state = Packed::GRAPHICS | Packed::FAR;
        Round::after(state.in_layout(layout), Time::START, state, NONE)
    }

    #[inline]
    pub fn has_readers(&self) -> bool {
        self.first != Time::NEVER
    }

    /// Whether `each` needs more than to come after a time on its own queue.
    #[inline]
    pub fn bars(&self, each: &Use) -> bool {
        self.barring(each) != 0
    }

    /// The bits for which it does.
    #[inline]
    pub fn barring(&self, each: &Use) -> u16 {
        self.readers.high() & each.bars
    }

    /// That time, for a use that it does not bar.
    #[inline]
    pub fn time_before(&self, each: &Use) -> Time {
        if each.has(Traits::ALONE) { self.last } else { self.led }
    }

    /// If `each` draws to the cell, and the last pass to have it alone only drew to it too, the time of that pass.
    #[inline(always)]
    pub fn drawn_before(&self, each: &Use, past: &[Round]) -> Option<Time> {
        const DRAWS: Traits = Traits::ALONE.union(Traits::DRAWN);
        let mut round = each.traits.contains(DRAWS).then_some(self)?;
        while !round.traits.contains(Traits::ALONE) {
            round = past.get(round.previous as usize)?;
        }
        round.traits.contains(DRAWS).then_some(round.led)
    }

    #[inline]
    pub fn lead_turn(&self) -> Turn {
        Turn { state: self.lead, first: self.led, last: self.led, traits: self.traits }
    }

    #[inline]
    pub fn reading_turn(&self) -> Turn {
        Turn { state: self.readers, first: self.first, last: self.last, traits: Traits::empty() }
    }

    #[inline]
    pub fn last_turn(&self) -> Turn {
        if self.has_readers() { self.reading_turn() } else { self.lead_turn() }
    }

    /// Whether `each` must wait for the readers so far, and not just for the lead.
    #[inline]
    pub fn is_ended_by(&self, each: &Use, is_transient: impl FnOnce() -> bool) -> bool {
        self.has_readers()
            && (each.has(Traits::ALONE)
                || !goes_with(self.readers, each.state, || self.lead.writes() && is_transient()))
    }
}

/// A cell's present round, and what it has been through before.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Track {
    pub round: Round,
    /// Of the rounds that are past: all their states together, and their first level.
    pub scope: Packed,
    pub birth: u32,
    /// Of all its uses.
    pub usage: Usage,
}

impl Track {
    pub const NEW: Track = Track { round: Round::NONE, scope: Packed::empty(), birth: NONE, usage: Usage::empty() };

    /// All its states together, and its first level; [`NONE`] if it is not used.
    #[inline]
    pub fn summary(&self) -> (Packed, u32) {
        let round = &self.round;
        let start = if round.traits.contains(Traits::ALONE) { round.led } else { round.first };
        (self.scope | round.lead | round.readers, self.birth.min(start.level()))
    }

    /// Ends the round, and returns its place.
    #[inline]
    fn retire(&mut self, past: &mut Vec<Round>) -> u32 {
        (self.scope, self.birth) = self.summary();
        past.push(self.round);
        past.len() as u32 - 1
    }

    /// Makes way for a reader that the round [bars](Round::bars).
    #[inline]
    pub fn admit(&mut self, each: &Use, ends_round: bool, past: &mut Vec<Round>) {
        if ends_round {
            let (Round { readers, last, .. }, previous) = (self.round, self.retire(past));
            self.round = Round::after(readers, last, Packed::empty(), previous);
        }
        let round = &mut self.round;
        round.readers = if round.has_readers() { round.readers | each.state } else { each.state };
        let is_near = |state: Packed| !state.differs(each.state, Packed::QUEUE);
        round.readers.set(Packed::FAR, !(is_near(round.readers) && (is_near(round.lead) || round.led == Time::START)));
    }

    /// Takes a use at `now`. If it only reads, it has been admitted.
    #[inline(always)]
    pub fn take(&mut self, each: &Use, now: Time, past: &mut Vec<Round>) {
        self.usage |= each.usage();
        let round = &mut self.round;
        if !each.has(Traits::ALONE) {
            round.readers |= each.state;
            (round.first, round.last) = (round.first.or_earlier(now), round.last.or_later(now));
            return;
        }
        let mut previous = NONE;
        // Only `Round::NONE` is on no queue, and it is not worth keeping.
        if round.readers.intersects(Packed::QUEUE) {
            // It is another use by the lead, or goes on in its render pass.
            if round.led.level() == now.level() {
                round.traits = round.traits & (each.traits | !Traits::DRAWN) | each.traits & Traits::WRITES;
                (round.lead, round.led, round.last) = (round.lead | each.state, now, now);
                return;
            }
            previous = self.retire(past);
        }
        self.round =
            Round { traits: each.traits, ..Round::after(each.state, now, each.state & Packed::QUEUE, previous) };
    }
}

/// The rounds of all cells.
#[derive(Default)]
pub(super) struct Rounds {
    /// By cell.
    pub tracks: Vec<Track>,
    pub past: Vec<Round>,
}

impl Rounds {
    /// Those of a cell, the latest first.
    #[inline]
    pub fn of(&self, cell: usize) -> impl Iterator<Item = &Round> {
        std::iter::successors(Some(&self.tracks[cell].round), |round| self.past.get(round.previous as usize))
    }
}
