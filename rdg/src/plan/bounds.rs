//! What a plan from a file must satisfy before a tool may index into it.

use super::{Barrier, Fate, Merge, Obstacle, Pass, Plan, Resource, Submission};
use crate::model::{Desc, Range};

type Verdict = Result<(), String>;

/// More than any device allows.
const MAX_LAYERS: u32 = 1 << 16;

/// Fails with the path of the first field that is out of bounds.
pub(super) fn check(plan: &Plan) -> Verdict {
    unless(plan.version > 0, || "there is no version 0".into())?;
    each("scopes", &plan.scopes, |index, scope| earlier("scope", scope.parent, index))?;
    each("resources", &plan.resources, |_, resource| plan.check_resource(resource))?;
    each("passes", &plan.passes, |_, pass| plan.check_pass(pass))?;
    each("submissions", &plan.submissions, |index, submission| plan.check_submission(index, submission))
}

fn unless(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}

fn each<T>(field: &str, items: &[T], check: impl Fn(usize, &T) -> Verdict) -> Verdict {
    let mut items = items.iter().enumerate();
    items.try_for_each(|(index, item)| check(index, item).map_err(|fault| format!("{field}[{index}]: {fault}")))
}

fn exist<T>(noun: &str, indices: impl IntoIterator<Item = usize>, items: &[T]) -> Verdict {
    let (mut indices, count) = (indices.into_iter(), items.len());
    indices.try_for_each(|index| unless(index < count, || format!("it names {noun} {index}, but there are {count}")))
}

/// References that only point backwards cannot form a cycle.
fn earlier(noun: &str, indices: impl IntoIterator<Item = usize>, own: usize) -> Verdict {
    let mut indices = indices.into_iter();
    indices.try_for_each(|index| unless(index < own, || format!("it names {noun} {index}, which does not precede it")))
}

fn within(desc: &Desc, range: &Range) -> Verdict {
    unless(desc.range().contains(range), || format!("the range ({range}) is not within the resource ({desc})"))
}

impl Plan {
    fn check_range(&self, resource: usize, range: &Range) -> Verdict {
        exist("resource", [resource], &self.resources)?;
        within(&self.resources[resource].desc, range)
    }

    fn check_resource(&self, Resource { desc, entry, exit, handovers, memory, .. }: &Resource) -> Verdict {
        let possible = match desc {
            Desc::Texture(desc) => desc.layers <= MAX_LAYERS && u32::from(desc.mips) <= u32::BITS,
            Desc::Buffer { size, .. } => *size <= u32::MAX.into(),
        };
        unless(possible, || format!("no resource can be {desc}"))?;
        each("entry", entry, |_, rest| within(desc, &rest.range))?;
        each("exit", exit, |_, rest| within(desc, &rest.range))?;
        each("handovers", handovers, |_, handover| within(desc, &handover.range))?;
        let Some(memory) = memory else { return Ok(()) };
        exist("heap", [memory.heap], &self.heaps)?;
        let fits = memory.offset.checked_add(memory.size).is_some_and(|end| end <= self.heaps[memory.heap]);
        unless(fits, || format!("its memory reaches past the end of heap {}", memory.heap))?;
        unless(memory.levels[0] <= memory.levels[1], || "its lifetime ends before it begins".into())
    }

    fn check_pass(&self, pass: &Pass) -> Verdict {
        exist("scope", pass.scope, &self.scopes)?;
        if let Fate::Output { resource } | Fate::NeededBy { resource, .. } = pass.fate {
            exist("resource", [resource], &self.resources)?;
        }
        if let Fate::NeededBy { pass, .. } = pass.fate {
            exist("pass", [pass], &self.passes)?;
        }
        if let Some(Merge { obstacle: Some(Obstacle::Barrier(pass)), .. }) = pass.merge {
            exist("pass", [pass], &self.passes)?;
        }
        exist("pass", pass.merge.map(|merge| merge.with), &self.passes)?;
        each("uses", &pass.uses, |_, used| self.check_range(used.resource, &used.range))?;
        each("waits_for", &pass.waits_for, |_, dependency| {
            exist("pass", [dependency.pass], &self.passes)?;
            exist("resource", dependency.resource, &self.resources)
        })
    }

    fn check_submission(&self, index: usize, submission: &Submission) -> Verdict {
        earlier("submission", submission.waits.iter().copied(), index)?;
        let check_barrier = |_, barrier: &Barrier| {
            exist("pass", barrier.earlier.into_iter().chain(barrier.later), &self.passes)?;
            barrier.target.map_or(Ok(()), |(resource, range)| self.check_range(resource, &range))
        };
        each("batches", &submission.batches, |_, batch| {
            each("before", &batch.before, check_barrier)?;
            each("groups", &batch.groups, |_, group| exist("pass", group.iter().copied(), &self.passes))?;
            each("after", &batch.after, check_barrier)
        })
    }
}
