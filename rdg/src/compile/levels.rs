//! Gives each pass a level: the one after the turns that come before its own.
//!
//! Passes that follow each other on one asynchronous queue are a *branch*, with one fork and one join, since each wait
//! costs a submission. Graphics passes that come after a branch stay after its fork, so that it has work to overlap.

use super::round::{Round, Rounds, Track, Turn};
use super::timetable::Timetable;
use super::{
    Buckets, Compiled, Frame, Options, Packed, Part, Pass, Role, STREAK, Time, Traits, Use, refill, room, schedule,
};
use crate::graph::{Declaration, NONE};
use crate::model::{Access, Layout, Queue, Stages, State, Usage};
use crate::plan::{Merge, Origin};

/// Places one pass after another.
pub(super) struct Placer<'a> {
    pub decl: &'a Declaration,
    pub options: &'a Options,
    pub passes: &'a mut [Pass],
    pub uses: &'a [Use],
    cells: &'a [Part],
    pub merges: &'a mut Vec<(u32, Merge)>,
    pub tracks: &'a mut [Track],
    pub past: &'a mut Vec<Round>,
    /// By cell that is shared, its last reader on each queue.
    sharers: &'a mut [[Time; 3]],
    timetable: &'a mut Timetable,
    /// By pass, those that order-only edges put before it.
    ordered: Option<&'a Buckets>,
    /// The queue of the present passes, and their least level.
    queue: Queue,
    first_batch: usize,
    pub floor: u32,
    /// By queue, the level that the present pass must wait for.
    awaited: [u32; 3],
    /// How many plain passes have come in a row.
    streak: usize,
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn assign_levels(&mut self, scratch: &mut schedule::Scratch) {
        let schedule::Scratch { order, windows, ordered, rounds, sharers, timetable, .. } = scratch;
        let (decl, options, is_async) = (self.decl, self.options, self.out.is_async);
        self.enter(rounds);
        timetable.reset(order.len(), is_async);
        let Compiled { passes, uses, cells, merges, .. } = &mut *self.out;
        let mut placer = Placer {
            decl,
            options,
            passes,
            uses,
            cells,
            merges,
            sharers: room(sharers, if is_async { rounds.tracks.len() } else { 0 }, [Time::START; 3]),
            tracks: &mut rounds.tracks,
            past: &mut rounds.past,
            timetable,
            ordered: (!decl.edges.is_empty()).then_some(&*ordered),
            queue: Queue::Graphics,
            first_batch: 0,
            floor: 1,
            awaited: [0; 3],
            streak: 0,
        };
        let mut random = options.shuffle.map(fastrand::Rng::with_seed);
        let in_order = !options.reorder || random.is_some();
        let may_wait = in_order || options.full_barriers || !windows.is_empty();
        let (mut top, mut windows) = (0, windows.iter().peekable());
        let (mut position, mut rest) = (0, &order[..]);
        while let Some(&first) = rest.first() {
            placer.queue = placer.passes[first as usize].queue;
            placer.first_batch = placer.timetable.index(placer.queue as usize, 0);
            let other = |&pass: &u32| placer.passes[pass as usize].queue != placer.queue;
            let length = is_async.then(|| rest.iter().position(other)).flatten().unwrap_or(rest.len());
            let members = rest.split_off(..length).expect("it is a part of the rest");
            let fork = (placer.queue != Queue::Graphics).then(|| placer.fork(members));
            for piece in members.chunks(if may_wait { 1 } else { length }) {
                let mut apart = || random.as_mut().is_some_and(|random| random.u8(..4) == 0);
                if windows.next_if_eq(&&position).is_some() || options.full_barriers || apart() {
                    placer.floor = top + 1;
                }
                let level = placer.place_all(piece);
                (top, position) = (top.max(level), position + 1);
                placer.floor = if in_order { level } else { placer.floor };
            }
            fork.into_iter().for_each(|fork| placer.join(members, fork));
        }
        self.out.closing = top + 1;
        timetable.close(top + 1);
        self.leave(rounds);
    }

    /// Starts each cell as it comes into the frame.
    fn enter(&mut self, Rounds { tracks, past }: &mut Rounds) {
        let (decl, out) = (self.decl, &mut *self.out);
        // There may have been an earlier schedule.
        for (pass, merge) in out.merges.drain(..) {
            (out.passes[pass as usize].leader, out.passes[merge.with].follower) = (pass, NONE);
        }
        refill(tracks, out.cells.len(), Track::NEW);
        past.clear();
        for index in out.lasting.iter().map(|&index| index as usize) {
            let rests = decl.entries[decl.resources[index].entry.get()].iter();
            for rest in rests.filter(|rest| rest.defined || rest.layout != Layout::Undefined) {
                out.for_each_cell(index, rest.range, |cell| tracks[cell].round = Round::entry(rest.layout));
            }
        }
    }

    /// Hands cells over, readies read-backs for the host, and brings back what another queue had last.
    fn leave(&self, Rounds { tracks, past }: &mut Rounds) {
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
}

impl Placer<'_> {
    /// Returns the highest of their levels.
    #[inline(never)]
    fn place_all(&mut self, mut members: &[u32]) -> u32 {
        let mut top = 0;
        while let Some(&pass) = members.split_off_first() {
            top = top.max(self.place::<false>(pass).expect("any pass can be placed"));
            if self.streak >= STREAK && self.ordered.is_none() {
                top = top.max(self.place_plain(&mut members));
            }
        }
        top
    }

    /// The same for as long as the passes at the front are plain.
    #[inline(never)]
    fn place_plain(&mut self, members: &mut &[u32]) -> u32 {
        let (mut top, mut rest) = (0, *members);
        while let [pass, others @ ..] = rest
            && let Some(level) = self.place::<true>(*pass)
        {
            (top, rest) = (top.max(level), others);
        }
        *members = rest;
        top
    }

    /// Returns its level. With `PLAIN`, it takes only a pass that draws nothing and just follows turns on its own queue.
    #[inline(always)]
    fn place<const PLAIN: bool>(&mut self, index: u32) -> Option<u32> {
        if PLAIN && self.passes[index as usize].draws {
            return None;
        }
        let uses = &self.uses[self.passes[index as usize].uses.get()];
        let (mut latest, mut host, mut bars) = (Time::START, Time::START, u16::from(!PLAIN && self.ordered.is_some()));
        for each in uses {
            let round = &self.tracks[each.cell as usize].round;
            bars |= round.readers.high() & each.bars;
            if PLAIN && bars != 0 {
                return None;
            }
            if !PLAIN && let Some(drawn) = round.drawn_before(each, self.past) {
                host = host.or_later(drawn);
                // Rendering can order that by itself.
                if !round.has_readers() {
                    continue;
                }
            }
            latest = latest.or_later(round.time_before(each));
        }
        if !PLAIN {
            self.streak = if bars != 0 || self.passes[index as usize].draws { 0 } else { self.streak + 1 };
        }
        if !PLAIN && bars != 0 {
            latest = latest.max(self.reach(index, uses));
        }
        let mut level = self.floor.max(latest.max(host).level() + 1);
        if host != Time::START && self.merge(index, uses, host, latest) {
            level = host.level();
        } else {
            let batch = self.first_batch + level as usize;
            self.timetable.batches[batch].groups += 1;
        }
        self.passes[index as usize].level = level;
        let (now, tracks) = (Time::new(level, index), &mut *self.tracks);
        for each in uses {
            tracks[each.cell as usize].take(each, now, self.past);
        }
        if !PLAIN && bars != 0 {
            self.note_far(uses, now);
        }
        Some(level)
    }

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
    #[cold]
    #[inline(never)]
    fn reach(&mut self, index: u32, uses: &[Use]) -> Time {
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
        for queue in (0..3).filter(|&queue| queue != self.queue as usize) {
            if let Some(&Pass { join, .. }) = self.passes.get(latest[queue].pass() as usize) {
                if queue != Queue::Graphics as usize {
                    latest[queue] = Time::new(self.passes[join as usize].level, join);
                }
                self.awaited[queue] = latest[queue].level();
            }
        }
        latest[0].max(latest[1]).max(latest[2])
    }

    /// Finishes what [`Self::reach`] began, once the pass has its time.
    #[cold]
    #[inline(never)]
    fn note_far(&mut self, uses: &[Use], now: Time) {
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
    fn fork(&mut self, branch: &[u32]) -> u32 {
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
    fn join(&mut self, branch: &[u32], fork: u32) {
        let times = branch.iter().map(|&pass| Time::new(self.passes[pass as usize].level, pass));
        let (first, last) = times.fold((Time::NEVER, Time::START), |ends, now| (ends.0.min(now), ends.1.max(now)));
        branch.iter().for_each(|&pass| self.passes[pass as usize].join = last.pass());
        self.timetable.add_branch(self.queue as usize, fork, [first.level(), last.level()]);
    }
}
