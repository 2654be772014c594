//! Groups passes into batches by level and queue, finds the waits between queues, and cuts submissions at them.
//!
//! The graphics queue opens the frame before any other queue starts, and closes it after all have finished.

use super::{Buckets, Frame, Step, Submission, refill};
use crate::graph::{NONE, Span};
use crate::model::Queue;

const GRAPHICS: usize = Queue::Graphics as usize;

/// The passes of one level on one queue.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub level: u32,
    pub queue: Queue,
    /// In [`Scratch::passes`].
    pub passes: Span,
    pub before: Span,
    pub after: Span,
    /// The first and last level of the graphics queue that may overlap it in time.
    pub beside: [u32; 2],
    /// By queue, the batch that it waits for.
    waits: [u32; 3],
    signals: bool,
    /// Whether another queue waits for the graphics batch before this one.
    starts_beside: bool,
    after_host: bool,
    submission: u32,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// By level, then queue.
    pub batches: Vec<Batch>,
    /// By batch, then in the order of declaration.
    pub passes: Buckets,
    /// By pass.
    batch_of: Vec<u32>,
    sorted: Buckets,
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn batch(&mut self, scratch: &mut Scratch) {
        let (decl, out) = (self.decl, &*self.out);
        let Scratch { batches, passes, .. } = scratch;
        let running = (0..).zip(&out.passes).filter(|(_, pass)| pass.runs());
        let is_async = out.is_async && running.clone().any(|(_, pass)| pass.queue != Queue::Graphics);
        let queues = if is_async { 3 } else { 1 };
        passes.fill(
            (out.closing as usize + 1) * queues,
            running.map(|(index, pass)| (pass.level * queues as u32 + pass.queue as u32, index)),
        );
        // With one queue and nothing to acquire, the first level's barriers can open the frame too.
        let opens = is_async || decl.entries.iter().any(|rest| rest.foreign.is_some());
        batches.clear();
        for level in 0..=out.closing {
            for &queue in &Queue::ALL[..queues] {
                let own = passes.span(level as usize * queues + queue as usize);
                let frames = queue == Queue::Graphics && (level == out.closing || (level == 0 && opens));
                if own.start < own.end || frames {
                    batches.push(Batch {
                        level,
                        queue,
                        passes: own,
                        before: Span::default(),
                        after: Span::default(),
                        beside: [level; 2],
                        waits: [NONE; 3],
                        signals: false,
                        starts_beside: false,
                        after_host: false,
                        submission: 0,
                    });
                }
            }
        }
        if is_async {
            self.find_waits(scratch);
            find_overlaps(&mut scratch.batches);
        }
        self.find_gate(scratch);
    }

    fn find_waits(&self, Scratch { batches, passes, batch_of, .. }: &mut Scratch) {
        let out = &*self.out;
        refill(batch_of, out.passes.len(), NONE);
        // By waiting queue and signalling queue, one past the latest batch that has been waited for.
        let (mut waited, mut latest) = ([[0; 3]; 3], [None; 3]);
        for index in 0..batches.len() {
            let own = batches[index].queue as usize;
            let mut needs = if index == batches.len() - 1 { latest } else { [Some(0), None, None] };
            for &pass in &passes.items[batches[index].passes.get()] {
                batch_of[pass as usize] = index as u32;
                let pass = &out.passes[pass as usize];
                let froms = out.edges[pass.edges.get()].iter().map(|edge| edge.from).chain(Some(pass.fork));
                for from in
                    froms.filter_map(|from| out.passes.get(from as usize)).filter(|from| from.queue != pass.queue)
                {
                    let need = &mut needs[from.queue as usize];
                    *need = (*need).max(Some(batch_of[from.join as usize]));
                }
            }
            for (other, need) in needs.into_iter().enumerate() {
                if let Some(need) = need.filter(|&need| other != own && need >= waited[own][other]) {
                    waited[own][other] = need + 1;
                    batches[index].waits[other] = need;
                    batches[need as usize].signals = true;
                }
            }
            latest[own] = Some(index as u32);
        }
    }

    /// Marks the first batch that touches a resource which the host's semaphores guard.
    fn find_gate(&self, Scratch { batches, passes, .. }: &mut Scratch) {
        let decl = self.decl;
        let lasting = self.out.lasting.iter().map(|&index| &decl.resources[index as usize]);
        let mut gated = lasting.filter(|resource| resource.gated).peekable();
        if gated.peek().is_none() {
            return;
        }
        let acquired =
            gated.any(|resource| decl.entries[resource.entry.get()].iter().any(|rest| rest.foreign.is_some()));
        let touches = |batch: &Batch| {
            let mut uses = passes.items[batch.passes.get()].iter().flat_map(|&pass| self.out.uses_of(pass as usize));
            acquired || uses.any(|each| decl.resources[each.resource as usize].gated)
        };
        let first = batches.iter().position(touches).unwrap_or(batches.len() - 1);
        batches[first].after_host = true;
    }

    #[inline(never)]
    pub(super) fn submit_batches(&mut self, Scratch { batches, passes, sorted, .. }: &mut Scratch) {
        let out = &mut *self.out;
        out.submissions.clear();
        let mut open = [None; 3];
        for index in 0..batches.len() {
            let Batch { queue, waits, signals, after_host, .. } = batches[index];
            let goes_on = open[queue as usize].filter(|_| waits == [NONE; 3] && !after_host);
            batches[index].submission = goes_on.unwrap_or_else(|| {
                let waits = waits.map(|batch| batches.get(batch as usize).map_or(NONE, |batch| batch.submission));
                out.submissions.push(Submission { queue, waits, after_host, steps: Span::default() });
                out.submissions.len() as u32 - 1
            });
            open[queue as usize] = (!signals).then_some(batches[index].submission);
        }
        sorted.fill(out.submissions.len(), (0..).zip(&*batches).map(|(index, batch)| (batch.submission, index)));
        out.steps.clear();
        for (index, submission) in out.submissions.iter_mut().enumerate() {
            let start = out.steps.len();
            for &batch in sorted.get(index) {
                let Batch { level, before, after, passes: own, .. } = batches[batch as usize];
                let leaders = passes.items[own.get()].iter().filter(|&&pass| out.passes[pass as usize].leader == pass);
                out.steps.extend((before.start < before.end).then_some(Step::Before { level, barriers: before }));
                out.steps.extend(leaders.map(|&leader| Step::Group { level, leader }));
                out.steps.extend((after.start < after.end).then_some(Step::After { level, barriers: after }));
            }
            submission.steps = Span::new(start, out.steps.len());
        }
    }
}

/// An asynchronous batch may run from just after the graphics level that its queue last waited for, until the
/// graphics level that waits for it. That level counts too if a queue may start beside it, having waited only for the
/// one before.
fn find_overlaps(batches: &mut [Batch]) {
    let mut from = [1; 3];
    for index in 0..batches.len() {
        let Batch { queue, waits, .. } = batches[index];
        if queue != Queue::Graphics {
            if let Some(awaited) = batches.get(waits[GRAPHICS] as usize) {
                from[queue as usize] = awaited.level + 1;
                let mut later = batches[waits[GRAPHICS] as usize + 1..].iter_mut();
                let next = later.find(|batch| batch.queue == Queue::Graphics).expect("graphics closes the frame");
                next.starts_beside = true;
            }
            batches[index].beside[0] = from[queue as usize];
        }
    }
    // By queue, the first batch that the graphics queue has not waited for.
    let mut pending = [0; 3];
    for index in 0..batches.len() {
        let Batch { queue, level, waits, starts_beside, .. } = batches[index];
        for awaited in waits.into_iter().filter(|&awaited| queue == Queue::Graphics && awaited != NONE) {
            let (other, end) = (batches[awaited as usize].queue, awaited as usize + 1);
            let earlier = &mut batches[std::mem::replace(&mut pending[other as usize], end)..end];
            let last = level - u32::from(!starts_beside);
            earlier.iter_mut().filter(|batch| batch.queue == other).for_each(|batch| batch.beside[1] = last);
        }
    }
}
