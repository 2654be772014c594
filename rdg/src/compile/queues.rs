//! Places what does not simply follow on its own queue: a reader in a new layout, and a pass that waits for another
//! queue.
//!
//! Passes that follow each other on one asynchronous queue are a *branch*, with one fork and one join, since each wait
//! costs a submission. Graphics passes that come after a branch stay after its fork, so that it has work to overlap.

use super::levels::Placer;
use super::round::{Round, Turn};
use super::{Packed, Pass, Time, Traits, Use};
use crate::graph::NONE;
use crate::model::{Queue, Usage};
use crate::plan::Origin;

impl Placer<'_> {
    fn is_transient(&self, each: &Use) -> bool {
        self.decl.resources[self.cells[each.cell as usize].resource as usize].origin == Origin::Transient
    }

    /// Whether `each` must wait for the readers of its round, and not just for the lead.
    #[inline(always)]
    fn ends_round(&self, each: &Use) -> bool {
        self.tracks[each.cell as usize].round.is_ended_by(each, || self.is_transient(each))
    }

    /// Raises `latest`, by queue, to the last passes of the turn before that of `each`.
    #[inline(always)]
    fn follow(&self, each: &Use, ends_round: bool, latest: &mut [Time; 4]) {
        let round = &self.tracks[each.cell as usize].round;
        let Turn { state, last, .. } = if ends_round { round.reading_turn() } else { round.lead_turn() };
        if state.is_shared() {
            latest
                .iter_mut()
                .zip(self.sharers[each.cell as usize])
                .for_each(|(latest, own)| *latest = own.max(*latest));
        } else {
            latest[state.queue_index()] = last.or_later(latest[state.queue_index()]);
        }
    }

    /// The same for the passes that order-only edges put before `pass`.
    #[inline]
    fn follow_ordered(&self, pass: u32, latest: &mut [Time; 4]) {
        for &earlier in self.ordered.map_or(&[][..], |ordered| ordered.get(pass as usize)) {
            let Pass { queue, level, .. } = self.passes[earlier as usize];
            latest[queue as usize] = latest[queue as usize].max(Time::new(level, earlier));
        }
    }

    /// Deals with the uses that their rounds bar and with order-only edges, and returns the time that they must follow.
    #[inline(never)]
    pub(super) fn reach(&mut self, index: u32, uses: &[Use]) -> Time {
        let mut latest = [Time::START; 4];
        for each in uses {
            let cell = each.cell as usize;
            if !self.tracks[cell].round.bars(each) {
                continue;
            }
            let ends_round = self.ends_round(each);
            self.follow(each, ends_round, &mut latest);
            let (track, mode) = (&mut self.tracks[cell], each.state & (Packed::QUEUE | Packed::LAYOUT));
            let Round { readers, last, .. } = track.round;
            if each.has(Traits::ALONE) || (track.round.has_readers() && readers.contains(mode) && !ends_round) {
                continue;
            }
            track.admit(each, ends_round, self.past);
            if track.round.readers.is_shared() && !readers.is_shared() {
                self.sharers[cell] = [Time::START; 3];
                self.sharers[cell][readers.queue_index()] = last;
                track.usage |= Usage::CONCURRENT;
            }
        }
        self.follow_ordered(index, &mut latest);
        for (queue, latest) in latest[..3].iter_mut().enumerate() {
            if queue != self.queue as usize && latest.pass() != NONE {
                if queue != Queue::Graphics as usize {
                    *latest = self.joins[latest.pass() as usize];
                }
                self.awaited[queue] = latest.level();
            }
        }
        latest[0].max(latest[1]).max(latest[2])
    }

    /// Finishes what [`Self::reach`] began, once the pass has its time.
    #[inline(never)]
    pub(super) fn note_far(&mut self, uses: &[Use], now: Time) {
        for cell in uses.iter().map(|each| each.cell as usize) {
            if self.tracks[cell].round.readers.is_shared() {
                let last = &mut self.sharers[cell][self.queue as usize];
                *last = now.or_later(*last);
            }
        }
        for (from, awaited) in std::mem::take(&mut self.awaited).into_iter().enumerate().filter(|each| each.1 > 0) {
            self.timetable.wait(self.queue as usize, now.level(), from, awaited);
        }
    }

    /// Puts a branch after the last graphics pass that feeds it, and returns that one's level; 0 if none does.
    pub(super) fn fork(&mut self, branch: &[u32]) -> u32 {
        let mut latest = [Time::START; 4];
        for &pass in branch {
            for each in &self.uses[self.passes[pass as usize].uses.get()] {
                self.follow(each, self.ends_round(each), &mut latest);
            }
            self.follow_ordered(pass, &mut latest);
        }
        let fork = latest[Queue::Graphics as usize].level();
        self.floor = self.floor.max(fork + 1);
        fork
    }

    /// Ends a branch that has been placed.
    pub(super) fn join(&mut self, branch: &[u32], fork: u32) {
        let times = branch.iter().map(|&pass| Time::new(self.passes[pass as usize].level, pass));
        let (first, last) = times.fold((Time::NEVER, Time::START), |ends, now| (ends.0.min(now), ends.1.max(now)));
        branch.iter().for_each(|&pass| self.joins[pass as usize] = last);
        self.timetable.add_branch(self.queue as usize, fork, [first.level(), last.level()]);
    }
}
