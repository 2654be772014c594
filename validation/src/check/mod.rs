//! The plan checker. It plays a plan against the rules of the Vulkan specification, and shares no logic with the
//! compiler: it trusts the declared uses and the plan's commands, and none of the reasons given for them.

mod barriers;
mod boundary;
mod cells;
mod clock;
mod contents;
mod fault;
mod form;
mod history;
mod memory;
mod passes;
mod pipeline;

use std::fmt;

use rdg::plan::{Plan, Submission};
use rdg::{Queue, Range};

use cells::Grid;
use clock::{Clock, HOST, Time};
use fault::{Actor, Site};
pub use fault::{Fault, Rule};
use history::{Run, Stamp};
use memory::{Heap, Tenancy};

/// What was proved safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    /// Passes that run.
    pub passes: usize,
    /// Their uses of ranges.
    pub uses: usize,
    /// Barriers.
    pub barriers: usize,
    /// Submissions.
    pub submissions: usize,
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Proof { passes, uses, barriers, submissions } = self;
        write!(f, "no hazard (passes: {passes}, uses: {uses}, barriers: {barriers}, submissions: {submissions})")
    }
}

/// Proves that in every execution that Vulkan allows, each pair of conflicting accesses is ordered and visible, each
/// use finds the right layout and owner, and each read sees the write that the order of declaration says.
///
/// # Errors
///
/// The first fault, in the order of submission. A malformed plan is a fault too, never a panic.
pub fn check(plan: &Plan) -> Result<Proof, Fault> {
    form::check(plan)?;
    let mut checker = Checker::new(plan)?;
    (0..plan.resources.len()).for_each(|resource| checker.enter(resource));
    plan.submissions.iter().try_for_each(|submission| checker.submit(submission))?;
    checker.queue = Queue::Graphics as usize;
    (0..plan.resources.len()).try_for_each(|resource| checker.leave(resource))?;
    let ran = || plan.passes.iter().zip(&checker.runs).filter(|(_, run)| run.is_some());
    Ok(Proof {
        passes: ran().count(),
        uses: ran().map(|(pass, _)| pass.uses.len()).sum(),
        barriers: plan.barriers().count(),
        submissions: plan.submissions.len(),
    })
}

struct Checker<'a> {
    plan: &'a Plan,
    now: Time,
    /// The queue whose commands are being played.
    queue: usize,
    clocks: [Clock; 3],
    /// By submission: what its signal tells.
    signals: Vec<[Time; HOST + 1]>,
    /// By pass, once it has run.
    runs: Vec<Option<Run>>,
    /// By resource.
    grids: Vec<Grid>,
    /// By resource.
    tenancies: Vec<Tenancy>,
    heaps: Vec<Heap>,
}

impl<'a> Checker<'a> {
    fn new(plan: &'a Plan) -> Result<Self, Fault> {
        let mut grids = Grid::all(plan)?;
        for (index, pass) in plan.passes.iter().enumerate() {
            for each in pass.uses.iter().filter(|each| each.effect.writes()) {
                grids[each.resource].within(each.range).for_each(|cell| cell.contents.declare_writer(index));
            }
        }
        Ok(Checker {
            plan,
            now: 0,
            queue: Queue::Graphics as usize,
            clocks: Queue::ALL.map(|_| Clock::new()),
            signals: Vec::new(),
            runs: vec![None; plan.passes.len()],
            grids,
            tenancies: vec![Tenancy::Waiting; plan.resources.len()],
            heaps: vec![Heap::new(); plan.heaps.len()],
        })
    }

    fn submit(&mut self, submission: &Submission) -> Result<(), Fault> {
        self.queue = submission.queue as usize;
        let mut outside = [Time::from(submission.after_earlier_frames); HOST + 1];
        (outside[self.queue], outside[HOST]) = (0, submission.after_host.into());
        for told in submission.waits.iter().map(|&earlier| self.signals[earlier]).chain([outside]) {
            self.clocks[self.queue].wait(told);
        }
        for batch in &submission.batches {
            self.barrier_call(batch.level, &batch.before)?;
            batch.groups.iter().try_for_each(|group| self.group(group))?;
            self.barrier_call(batch.level, &batch.after)?;
        }
        let mut signal = self.clocks[self.queue].waited.finished;
        signal[self.queue] = self.now + 1;
        self.signals.push(signal);
        Ok(())
    }

    /// The queues that the device has.
    fn queues(&self) -> impl Iterator<Item = usize> + use<> {
        let families = self.plan.families;
        (0..families.len()).filter(move |&queue| families[queue].is_some())
    }

    fn family(&self) -> u32 {
        self.plan.families[self.queue].expect("a well-formed plan uses only queues that exist")
    }

    fn stamp(&self, actor: Actor) -> Stamp {
        Stamp { actor, queue: self.queue, time: self.now }
    }

    fn site(&self, actor: Actor, resource: usize, range: Range) -> Site<'a> {
        Site { plan: self.plan, actor, resource, range }
    }

    /// The whole subresources that a range lies in: the slices of a volume form one.
    fn subresources(&self, resource: usize, range: Range) -> Range {
        let desc = &self.plan.resources[resource].desc;
        if desc.is_volume() { Range { start: 0, end: desc.range().end, ..range } } else { range }
    }
}
