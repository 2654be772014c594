//! What runs at each level on each queue, where the queues wait for each other, and so where submissions begin.
//!
//! The graphics queue opens the frame before any other queue starts, and closes it after all have finished.

use super::barrier::join_calls;
use super::round::Track;
use super::{Frame, Step, Submission, refill, room};
use crate::graph::{NONE, Span};
use crate::model::Queue;
use crate::plan::Rest;

const GRAPHICS: usize = Queue::Graphics as usize;

/// The passes of one level on one queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Batch {
    /// How many passes it has, with a render pass as one. While steps are listed, where the next goes.
    pub groups: u32,
    /// The barrier calls before and after it; zero for none.
    pub calls: [u32; 2],
}

/// By queue, then level.
#[derive(Default)]
pub(super) struct Batches {
    pub list: Vec<Batch>,
    levels: usize,
}

impl Batches {
    #[inline]
    pub fn index(&self, queue: usize, level: u32) -> usize {
        queue * self.levels + level as usize
    }
}

/// A level of one queue that waits for a level of another.
#[derive(Clone, Copy)]
struct Wait {
    level: u32,
    awaited: u32,
}

/// The levels of one submission.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stretch {
    start: u32,
    queue: usize,
    end: u32,
}

#[derive(Default)]
pub(super) struct Timetable {
    pub batches: Batches,
    /// The level of the frame's first barrier.
    pub opening: u32,
    /// By queue, its last level.
    top: [u32; 3],
    /// By the queue that waits and the queue that it waits for. In the end, both levels rise along each list.
    waits: [[Vec<Wait>; 3]; 3],
    /// The graphics levels that come straight after one that is awaited, in order.
    resumes: Vec<u32>,
    /// The first level to touch a resource which the host's semaphores guard.
    gate: Option<u32>,
    /// In the order of submission.
    stretches: Vec<Stretch>,
}

impl Timetable {
    pub fn reset(&mut self, passes: usize, is_async: bool) {
        (self.batches.levels, self.top) = (passes + 2, [0; 3]);
        refill(&mut self.batches.list, (passes + 2) * if is_async { 3 } else { 1 }, Batch::default());
        self.waits.as_flattened_mut().iter_mut().for_each(Vec::clear);
    }

    #[inline]
    pub fn wait(&mut self, queue: usize, level: u32, from: usize, awaited: u32) {
        let waits = &mut self.waits[queue][from];
        if !waits.last().is_some_and(|last| last.level <= level && last.awaited >= awaited) {
            waits.push(Wait { level, awaited });
        }
    }

    pub fn add_branch(&mut self, queue: usize, fork: u32, [first, last]: [u32; 2]) {
        self.wait(queue, first, GRAPHICS, fork);
        self.top[queue] = self.top[queue].max(last);
    }

    /// Ends the frame at `level`.
    pub fn close(&mut self, level: u32) {
        self.top[GRAPHICS] = level;
        for queue in 1..3 {
            if self.top[queue] > 0 {
                self.wait(GRAPHICS, level, queue, self.top[queue]);
            }
        }
        for waits in self.waits.as_flattened_mut().iter_mut().filter(|waits| waits.len() > 1) {
            waits.sort_unstable_by_key(|wait| (wait.level, !wait.awaited));
            waits.dedup_by(|next, kept| next.awaited <= kept.awaited);
        }
    }

    /// Cuts each queue's levels before a wait or the `gate`, and after what is awaited.
    fn cut(&mut self, opening: u32, gate: Option<u32>) {
        let mut stretches = std::mem::take(&mut self.stretches);
        (self.opening, self.gate) = (opening, gate);
        self.resumes.clear();
        stretches.clear();
        let mut begin = |queue, start| stretches.push(Stretch { start, queue, end: 0 });
        begin(GRAPHICS, opening);
        gate.into_iter().for_each(|gate| begin(GRAPHICS, gate));
        for (pair, waits) in self.waits.as_flattened().iter().enumerate() {
            for &Wait { level, awaited } in waits {
                let (queue, from) = (pair / 3, pair % 3);
                begin(queue, level);
                if let Some(next) = (awaited + 1..self.top[from] + 1).find(|&level| self.has_batch(from, level)) {
                    begin(from, next);
                    self.resumes.extend((from == GRAPHICS).then_some(next));
                }
            }
        }
        self.resumes.sort_unstable();
        stretches.sort_unstable();
        stretches.dedup();
        let mut ends = self.top.map(|top| top + 1);
        stretches.iter_mut().rev().for_each(|each| each.end = std::mem::replace(&mut ends[each.queue], each.start));
        self.stretches = stretches;
    }

    /// Whether a queue has passes at a level, or ends there.
    #[inline]
    fn has_batch(&self, queue: usize, level: u32) -> bool {
        self.batches.list[self.batches.index(queue, level)].groups > 0 || level == self.top[queue]
    }

    /// The levels of the graphics queue that an asynchronous batch may overlap: from just after the one that its queue
    /// last waited for, until the one that waits for it. That counts too if a queue may start beside it.
    pub fn beside(&self, queue: usize, level: u32) -> [u32; 2] {
        let (forks, joins) = (&self.waits[queue][GRAPHICS], &self.waits[GRAPHICS][queue]);
        let fork = forks[forks.partition_point(|wait| wait.level <= level) - 1].awaited;
        let join = joins[joins.partition_point(|wait| wait.awaited < level)].level;
        [fork + 1, join - u32::from(self.resumes.binary_search(&join).is_err())]
    }

    /// By queue, the submission that a stretch waits for.
    fn waits_of(&self, stretch: &Stretch) -> [u32; 3] {
        std::array::from_fn(|from| {
            let waits = &self.waits[stretch.queue][from];
            let Ok(found) = waits.binary_search_by_key(&stretch.start, |wait| wait.level) else { return NONE };
            let begun = self.stretches.partition_point(|other| other.start <= waits[found].awaited);
            self.stretches[..begun].iter().rposition(|other| other.queue == from).expect("it has a stretch") as u32
        })
    }
}

impl Frame<'_> {
    /// `tracks` has each resource's, with its cells summed up.
    pub(super) fn cut_submissions(&self, tracks: &[Track], timetable: &mut Timetable) {
        let (decl, out) = (self.decl, &*self.out);
        let is_acquired = |rests: &[Rest]| rests.iter().any(|rest| rest.foreign.is_some());
        // With one queue and nothing to acquire, the first level's barriers can open the frame too.
        let opening = u32::from(!out.is_async && !is_acquired(&decl.entries));
        let gated = out.lasting.iter().map(|&index| index as usize).filter(|&index| decl.resources[index].gated);
        let gates = gated.map(|index| {
            if is_acquired(decl.entry(index)) { opening } else { tracks[index].summary().1.min(out.closing) }
        });
        timetable.cut(opening, gates.min());
    }

    #[inline(never)]
    pub(super) fn list_steps(&mut self, timetable: &mut Timetable) {
        let (out, mut count) = (&mut *self.out, 0);
        let batches: u32 = timetable.stretches.iter().map(|each| each.end - each.start).sum();
        let steps = room(
            &mut out.steps,
            out.running + batches as usize + timetable.stretches.len(),
            Step::Before { level: 0, call: 0 },
        );
        out.submissions.clear();
        for stretch @ &Stretch { queue, start, end } in &timetable.stretches {
            let (first, waits) = (count, timetable.waits_of(stretch));
            let own = timetable.batches.index(queue, start)..timetable.batches.index(queue, end);
            // With no work between them, the call after a batch and the one before the next are one. An empty level
            // is no batch.
            let mut closing = None;
            for (level, Batch { groups, calls: [before, after] }) in (start..end).zip(&mut timetable.batches.list[own])
            {
                if let Some((_, earlier)) = closing.take_if(|_| *groups | *before | *after > 0) {
                    *before = join_calls(&mut out.barriers, *before, earlier);
                }
                steps[count] = Step::Before { level, call: *before };
                count += usize::from(*before > 0);
                count += std::mem::replace(groups, count as u32) as usize;
                if *after > 0 {
                    closing = Some((level, *after));
                }
            }
            if let Some((level, call)) = closing {
                steps[count] = Step::After { level, call };
                count += 1;
            }
            let (after_host, queue) = (queue == GRAPHICS && timetable.gate == Some(start), Queue::ALL[queue]);
            out.submissions.push(Submission { queue, waits, after_host, steps: Span::new(first, count) });
        }
        let batches = &mut timetable.batches;
        for (_, pass) in
            out.passes.iter().enumerate().filter(|(index, pass)| pass.leader as usize == *index && pass.runs())
        {
            let batch = batches.index(pass.queue as usize, pass.level);
            let next = &mut batches.list[batch].groups;
            steps[*next as usize] =
                Step::Group { level: pass.level, leader: pass.leader, is_alone: pass.follower == NONE };
            *next += 1;
        }
        out.steps.truncate(count);
    }
}
