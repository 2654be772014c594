//! Happens-before, as vector clocks.
//!
//! Time counts barrier calls and render passes in the order of submission; time 0 is every earlier frame. Each stage of
//! each queue has a [`Known`]: what has certainly happened before a new command reaches that stage. Barriers and
//! semaphores only ever pass such knowledge on, so dependency chains need no search.

use rdg::{Queue, Stages};

use super::pipeline::{HOST_READ, OPS, Ops, STAGES, WRITE_OPS, WRITES, bits, indices};

pub type Time = u32;

/// The timeline of the host's semaphores, after those of the three queues.
pub const HOST: usize = Queue::ALL.len();

/// Each entry says that all work of one sort from before that time is behind us.
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// By stage, on this queue: it has run.
    executed: [Time; STAGES.len()],
    /// By write operation, on this queue: it is available.
    flushed: [Time; WRITE_OPS],
    /// By timeline: it has run and is available, as a semaphore has told.
    pub finished: [Time; HOST + 1],
}

impl Known {
    pub fn join(&mut self, other: &Known) {
        let raise = |mine: &mut [Time], theirs: &[Time]| {
            mine.iter_mut().zip(theirs).for_each(|(mine, theirs)| *mine = (*mine).max(*theirs));
        };
        raise(&mut self.executed, &other.executed);
        raise(&mut self.flushed, &other.flushed);
        raise(&mut self.finished, &other.finished);
    }

    /// Whether all of `stages` of the command at `time` on this queue have run.
    pub fn has_run(&self, time: Time, stages: Stages) -> bool {
        indices(stages).all(|stage| self.executed[stage] > time)
    }

    /// Whether a chain leads here from the barrier at `time` on this queue whose second scope was `scope`.
    pub fn chains_from(&self, time: Time, scope: Stages) -> bool {
        indices(scope).any(|stage| self.executed[stage] > time)
    }

    /// Those of `ops`, done at `time` on this queue, that no barrier on all memory has made available.
    pub fn unflushed(&self, time: Time, ops: Ops) -> Ops {
        bits(ops & WRITES).filter(|&op| self.flushed[op] > time).fold(ops, |rest, op| rest & !(1 << op))
    }

    /// Makes `ops` of all commands before `now` available.
    pub fn flush(&mut self, now: Time, ops: Ops) {
        bits(ops & WRITES).for_each(|op| self.flushed[op] = now);
    }
}

/// What one queue knows.
pub struct Clock {
    /// By stage.
    reached: [Known; STAGES.len()],
    /// By operation: what was known when all memory was last made visible to it.
    pub visible: [Known; OPS.len()],
    /// What the semaphores that it has waited for have told.
    pub waited: Known,
}

impl Clock {
    pub fn new() -> Clock {
        let nothing = Known::default();
        Clock { reached: [nothing; STAGES.len()], visible: [nothing; OPS.len()], waited: nothing }
    }

    /// Waits for a semaphore at every stage. That makes memory visible to the device, but not to the host.
    pub fn wait(&mut self, finished: [Time; HOST + 1]) {
        let told = Known { finished, ..Known::default() };
        let device = &mut self.visible[..HOST_READ.trailing_zeros() as usize];
        self.reached.iter_mut().chain(device).chain([&mut self.waited]).for_each(|known| known.join(&told));
    }

    /// What is known at each of `stages`.
    pub fn at(&self, stages: Stages) -> impl Iterator<Item = (Stages, &Known)> {
        indices(stages).map(|stage| (STAGES[stage], &self.reached[stage]))
    }

    /// What a barrier at `now` with this first scope comes after. With an empty scope it still follows the queues'
    /// semaphores, but not the host's: a presentation engine is only waited for through a stage.
    pub fn before_barrier(&self, now: Time, scope: Stages) -> Known {
        let mut known = self.waited;
        known.finished[HOST] = 0;
        self.at(scope).for_each(|(_, reached)| known.join(reached));
        indices(scope).for_each(|stage| known.executed[stage] = now);
        known
    }

    /// Hands what a barrier knows to its second scope, and makes all memory visible to `ops`.
    pub fn after_barrier(&mut self, known: &Known, scope: Stages, ops: Ops) {
        indices(scope).for_each(|stage| self.reached[stage].join(known));
        bits(ops).for_each(|op| self.visible[op].join(known));
    }
}
