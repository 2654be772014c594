//! Gives each pass a level: the one after the turns that come before its own.

use super::round::{Round, Track};
use super::timetable::Timetable;
use super::{Buckets, Compiled, Frame, Options, Part, Pass, STREAK, Time, Use, room, schedule};
use crate::graph::{Declaration, NONE};
use crate::model::Queue;
use crate::plan::Merge;

/// Places one pass after another.
pub(super) struct Placer<'a> {
    pub decl: &'a Declaration,
    pub options: &'a Options,
    pub passes: &'a mut [Pass],
    pub uses: &'a [Use],
    pub cells: &'a [Part],
    pub merges: &'a mut Vec<(u32, Merge)>,
    pub tracks: &'a mut [Track],
    pub past: &'a mut Vec<Round>,
    /// By cell that is shared, its last reader on each queue.
    pub sharers: &'a mut [[Time; 3]],
    /// By asynchronous pass, the last of its branch, which other queues wait for in its place.
    pub joins: &'a mut [Time],
    pub timetable: &'a mut Timetable,
    /// By pass, those that order-only edges put before it.
    pub ordered: Option<&'a Buckets>,
    /// Of the present passes: their queue, its batch at level zero, and their least level.
    pub queue: Queue,
    first_batch: usize,
    pub floor: u32,
    /// By queue, the level that the present pass must wait for.
    pub awaited: [u32; 3],
    /// How many plain passes have come in a row.
    streak: usize,
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn assign_levels(&mut self, scratch: &mut schedule::Scratch) {
        let schedule::Scratch { order, windows, ordered, rounds, sharers, joins, timetable, .. } = scratch;
        let (decl, options, is_async) = (self.decl, self.options, self.out.is_async);
        self.enter(rounds);
        timetable.reset(order.len(), is_async);
        let Compiled { passes, uses, cells, merges, .. } = &mut *self.out;
        // There may have been an earlier schedule.
        for (pass, merge) in merges.drain(..) {
            (passes[pass as usize].leader, passes[merge.with].follower) = (pass, NONE);
        }
        let mut placer = Placer {
            decl,
            options,
            joins: room(joins, if is_async { passes.len() } else { 0 }, Time::START),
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
            placer.first_batch = placer.timetable.batches.index(placer.queue as usize, 0);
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
        // Any bit of `bars` sends the pass the long way, as order-only edges do.
        let (mut latest, mut host, mut bars) = (Time::START, Time::START, u16::from(!PLAIN && self.ordered.is_some()));
        for each in uses {
            let round = &self.tracks[each.cell as usize].round;
            bars |= round.barring(each);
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
            self.timetable.batches.list[batch].groups += 1;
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
}
