//! A second opinion on races, to tell which barriers of a plan are needed. It is slow and literal, and shares nothing
//! with the checker: for each pair of conflicting accesses it walks the commands between them. In doubt it finds no
//! race, so every race that it does find is real.

use rdg::plan::{Barrier, Hazard, Origin, Plan, Resource};
use rdg::{Access, Queue, Range, Stages, State};

#[derive(Clone, Copy, Debug)]
enum Command<'a> {
    /// A use by a pass, or by earlier frames.
    Use {
        resource: usize,
        range: Range,
        state: State,
    },
    Barrier(&'a Barrier),
}

#[derive(Clone, Copy, Debug)]
struct Step<'a> {
    queue: Queue,
    /// None for earlier frames.
    submission: Option<usize>,
    /// The same within a barrier call or a render pass.
    time: usize,
    command: Command<'a>,
}

impl Step<'_> {
    /// The range that it accesses, and whether it writes it.
    fn access(&self, plan: &Plan) -> Option<(usize, Range, bool)> {
        match self.command {
            Command::Use { resource, range, state } => Some((resource, range, state.access.intersects(Access::WRITES))),
            Command::Barrier(barrier) => {
                let (resource, range) = barrier.target?;
                let moves =
                    barrier.src.layout != barrier.dst.layout && plan.resources[resource].desc.texture().is_some();
                (moves || barrier.transfer.is_some()).then_some((resource, range, true))
            }
        }
    }
}

fn steps(plan: &Plan) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    let queues = Queue::ALL.into_iter().filter(|&queue| plan.families[queue as usize].is_some());
    let from_host =
        |each: &Resource| each.origin == Origin::Readback || each.entry.iter().any(|rest| rest.foreign.is_some());
    for (resource, each) in plan.resources.iter().enumerate().filter(|(_, each)| !from_host(each)) {
        let command = Command::Use { resource, range: each.desc.range(), state: State::ANYTHING };
        steps.extend(queues.clone().map(|queue| Step { queue, submission: None, time: 0, command }));
    }
    for (index, submission) in plan.submissions.iter().enumerate() {
        for batch in &submission.batches {
            let groups = batch.groups.iter().map(|group| {
                let uses = group.iter().flat_map(|&pass| &plan.passes[pass].uses);
                uses.map(|each| Command::Use { resource: each.resource, range: each.range, state: each.state })
                    .collect()
            });
            let [before, after] = [&batch.before, &batch.after].map(|call| call.iter().map(Command::Barrier).collect());
            for commands in [before].into_iter().chain(groups).chain([after]).collect::<Vec<Vec<Command>>>() {
                let (queue, submission, time) = (submission.queue, Some(index), steps.len() + 1);
                steps.extend(commands.into_iter().map(|command| Step { queue, submission, time, command }));
            }
        }
    }
    steps
}

/// Whether semaphores put `step` before submission `later`, or before an earlier one on its queue.
fn waits_for(plan: &Plan, later: usize, step: &Step) -> bool {
    let mut reach = [None; 3];
    reach[plan.submissions[later].queue as usize] = Some(later);
    for (index, submission) in plan.submissions.iter().enumerate().take(later + 1).rev() {
        if reach[submission.queue as usize] >= Some(index) {
            if step.submission.is_none() && submission.after_earlier_frames && submission.queue != step.queue {
                return true;
            }
            for &wait in &submission.waits {
                let queue = plan.submissions[wait].queue;
                if queue == step.queue && Some(wait) >= step.submission {
                    return true;
                }
                reach[queue as usize] = reach[queue as usize].max(Some(wait));
            }
        }
    }
    false
}

/// Whether some stage of `first` is, or is logically before, some stage of `second`.
fn leads_to(first: Stages, second: Stages) -> bool {
    let pipelines: [&[Stages]; 2] = [
        &[
            Stages::DRAW_INDIRECT,
            Stages::INDEX_INPUT,
            Stages::VERTEX_ATTRIBUTE_INPUT,
            Stages::VERTEX_SHADER,
            Stages::EARLY_FRAGMENT_TESTS,
            Stages::FRAGMENT_SHADER,
            Stages::LATE_FRAGMENT_TESTS,
            Stages::COLOR_ATTACHMENT_OUTPUT,
        ],
        &[Stages::DRAW_INDIRECT, Stages::COMPUTE_SHADER],
    ];
    let within = |order: &&[Stages]| {
        order.iter().skip_while(|&&stage| !first.contains(stage)).any(|&stage| second.contains(stage))
    };
    let anything = second.contains(Stages::ALL_COMMANDS) || first.contains(Stages::ALL_COMMANDS) && !second.is_empty();
    anything || first.intersects(second) || pipelines.iter().any(within)
}

/// Whether an access scope holds some of `state`'s `access`.
fn in_scope(scope: &State, state: &State, access: Access) -> bool {
    let wildcard = if access.intersects(Access::WRITES) { Access::MEMORY_WRITE } else { Access::MEMORY_READ };
    scope.stages.intersects(state.stages | Stages::ALL_COMMANDS) && scope.access.intersects(access | wildcard)
}

/// Whether the barriers between two steps of one queue order them, and make a write available and visible.
fn ordered(plan: &Plan, steps: &[Step], first: &Step, second: &Step) -> bool {
    let (Some((resource, range, writes)), Some((other, ..))) = (first.access(plan), second.access(plan)) else {
        return true;
    };
    let wanted = match second.command {
        Command::Use { state, .. } => Some(state),
        Command::Barrier(_) => None,
    };
    let reads = wanted.map_or(Access::empty(), |state| state.access - Access::WRITES);
    let shows = |barrier: &Barrier| wanted.is_some_and(|state| in_scope(&barrier.dst, &state, reads));
    // The second scopes so far that follow the access, and those that follow its being available.
    let (mut after, mut available, mut visible) = match first.command {
        Command::Use { .. } => (Stages::empty(), None, false),
        Command::Barrier(barrier) => (barrier.dst.stages, Some(barrier.dst.stages), shows(barrier)),
    };
    let between =
        steps.iter().filter(|step| step.queue == first.queue && first.time < step.time && step.time <= second.time);
    for step in between {
        let Command::Barrier(barrier) = step.command else { continue };
        let covers = barrier.hazard == Hazard::Aliasing
            || barrier.target.is_none_or(|target| target.0 == resource && target.1.intersection(&range).is_some());
        let (follows, flushes) = match first.command {
            Command::Use { state, .. } => (
                leads_to(state.stages, barrier.src.stages),
                covers && in_scope(&barrier.src, &state, state.access & Access::WRITES),
            ),
            Command::Barrier(_) => (false, false),
        };
        let follows = follows || leads_to(after, barrier.src.stages);
        let flushed = flushes || available.is_some_and(|scope| leads_to(scope, barrier.src.stages));
        if std::ptr::eq(step, second) {
            return follows && (flushed || !writes);
        }
        after |= if follows { barrier.dst.stages } else { Stages::empty() };
        if flushed {
            available = Some(available.unwrap_or_default() | barrier.dst.stages);
            visible |= covers && shows(barrier);
        }
    }
    let stages = wanted.map_or(Stages::empty(), |state| state.stages);
    let scope = if writes { available.unwrap_or_default() } else { after };
    !scope.is_empty() && leads_to(scope, stages) && (visible || !writes || reads.is_empty() || resource != other)
}

pub fn share_memory(plan: &Plan, first: usize, second: usize) -> bool {
    let both = plan.resources[first].memory.zip(plan.resources[second].memory);
    both.is_some_and(|(a, b)| a.heap == b.heap && a.offset < b.offset + b.size && b.offset < a.offset + a.size)
}

/// Two steps that race, if there are any.
pub fn find_race(plan: &Plan) -> Option<String> {
    let steps = steps(plan);
    let accesses: Vec<_> = steps.iter().filter_map(|step| Some((step, step.access(plan)?))).collect();
    accesses.iter().enumerate().find_map(|(index, &(first, (resource, range, writes)))| {
        let mut overwritten = false;
        let racing = accesses[index + 1..].iter().find(|&&(second, (other, its_range, it_writes))| {
            let Some(submission) = second.submission else { return false };
            let aliases = resource != other && first.submission.is_some() && share_memory(plan, resource, other);
            overwritten |= aliases;
            let same = resource == other && range.intersection(&its_range).is_some();
            let conflicts = (same && first.time != second.time || aliases) && (writes || it_writes);
            let safe = || {
                waits_for(plan, submission, first)
                    || first.queue == second.queue && ordered(plan, &steps, first, second)
            };
            (overwritten && resource == other) || (conflicts && !safe())
        });
        racing.map(|(second, _)| format!("{first:?} and {second:?}"))
    })
}
