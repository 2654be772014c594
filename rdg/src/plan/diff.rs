//! What differs between two plans.
//!
//! Each pass and resource is reduced to facts that mention names, never indices or source lines. So an edit shows
//! where it acts, and not in all that was declared after it.

use std::fmt;

use rustc_hash::FxHashMap;

use super::index::Index;
use super::words::{self, bracketed, shown};
use super::{Barrier, Fate, Hazard, Merge, Obstacle, Plan};

/// How many of the passes or resources that only moved are named.
const MOVED_NAMED: usize = 5;

/// The differences between two plans. It displays in the manner of a unified diff.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    lines: Vec<String>,
}

impl Diff {
    /// Whether the plans are the same but for source lines.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Adds what changed among things of one kind, matched by name.
    fn compare(&mut self, noun: &str, moved_to: &str, old: &[Item], new: &[Item]) {
        let mut unmatched: FxHashMap<&str, &Item> = old.iter().map(|item| (item.name.as_str(), item)).collect();
        let mut moved = Vec::new();
        for after in new {
            let Some(before) = unmatched.remove(after.name.as_str()) else {
                self.lines.push(format!("+ {noun} \"{}\" ({})", after.name, after.source));
                self.lines.extend(after.facts.iter().map(|fact| format!("    + {fact}")));
                continue;
            };
            let changes = changes(&before.facts, &after.facts);
            let step = (before.position != after.position).then(|| format!("{} → {}", before.position, after.position));
            if changes.is_empty() {
                moved.extend(step.map(|step| format!("    \"{}\": {step}", after.name)));
            } else {
                self.lines.push(format!("~ {noun} \"{}\" ({})", after.name, after.source));
                self.lines.extend(changes.into_iter().chain(step.map(|step| format!("    ~ {step}"))));
            }
        }
        let removed = old.iter().filter(|item| unmatched.contains_key(item.name.as_str()));
        self.lines.extend(removed.map(|item| format!("- {noun} \"{}\" ({})", item.name, item.source)));
        if !moved.is_empty() {
            self.lines.push(format!("~ {} only moved {moved_to}", words::counted(moved.len(), noun)));
            self.lines.extend(moved.iter().take(MOVED_NAMED).cloned());
            self.lines.extend(moved.get(MOVED_NAMED).map(|_| "    …".into()));
        }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_empty() { f.write_str("the plans are the same") } else { f.write_str(&self.lines.join("\n")) }
    }
}

impl Plan {
    /// What changed from this plan to `new`. Passes and resources are matched by name, scope and ordinal.
    pub fn diff(&self, new: &Plan) -> Diff {
        let (old, new) = (Index::new(self), Index::new(new));
        let mut diff = Diff::default();
        let frame = changes(&old.frame_facts(), &new.frame_facts());
        if !frame.is_empty() {
            diff.lines.push("~ frame".into());
            diff.lines.extend(frame);
        }
        diff.compare("pass", "to another level", &old.passes(), &new.passes());
        diff.compare("resource", "in memory or in time", &old.resources(), &new.resources());
        if diff.is_empty() && without_sources(old.plan) != without_sources(new.plan) {
            diff.lines.push("~ only the order of recording, or details of barriers and reasons".into());
        }
        diff
    }
}

fn without_sources(plan: &Plan) -> Plan {
    let mut plan = plan.clone();
    let passes = plan.passes.iter_mut().map(|pass| &mut pass.source);
    for source in passes.chain(plan.resources.iter_mut().map(|resource| &mut resource.source)) {
        (source.file, source.line) = Default::default();
    }
    plan
}

/// The facts that only one side has, or has more often.
fn changes(old: &[String], new: &[String]) -> Vec<String> {
    let surplus = |sign: char, these: &[String], those: &[String]| {
        let mut left = FxHashMap::<&str, isize>::default();
        those.iter().for_each(|fact| *left.entry(fact).or_default() += 1);
        let mut is_extra = |fact| *left.entry(fact).and_modify(|left| *left -= 1).or_insert(-1) < 0;
        these.iter().filter(|fact| is_extra(fact)).map(|fact| format!("    {sign} {fact}")).collect::<Vec<_>>()
    };
    [surplus('-', old, new), surplus('+', new, old)].concat()
}

struct Item {
    name: String,
    source: String,
    facts: Vec<String>,
    /// A fact that an edit elsewhere is likely to change.
    position: String,
}

impl Index<'_> {
    fn pass(&self, pass: usize) -> String {
        format!("\"{}\"", self.pass_names[pass].stable())
    }

    fn resource(&self, resource: usize) -> String {
        format!("\"{}\"", self.resource_names[resource].stable())
    }

    fn barrier_fact(&self, barrier: &Barrier) -> String {
        let target = barrier.target.map_or("all memory".into(), |(target, range)| {
            self.resource(target) + &bracketed(&self.plan.resources[target].desc, &range)
        });
        let owner = barrier.transfer.map(|(from, to)| format!(", family {from} → {to}")).unwrap_or_default();
        let dst = words::state(&barrier.dst);
        // What a first use waits for depends on who had the memory before, which any edit may change.
        if barrier.target.is_some() && matches!(barrier.hazard, Hazard::FirstUse | Hazard::Aliasing) {
            return format!("barrier on {target} (first use): {dst}");
        }
        format!(
            "barrier on {target} ({}): {} → {dst}{owner}",
            words::hazard(barrier.hazard),
            words::state(&barrier.src)
        )
    }

    fn frame_facts(&self) -> Vec<String> {
        let plan = self.plan;
        let mut facts = vec![plan.summary(), format!("queue families {:?}", plan.families)];
        facts.extend(plan.heaps.iter().enumerate().map(|(heap, bytes)| format!("heap {heap}: {bytes} bytes")));
        for (number, submission) in plan.submissions.iter().enumerate() {
            let mut waits: Vec<String> =
                submission.waits.iter().map(|wait| format!(", after submission {wait}")).collect();
            waits.extend(submission.after_earlier_frames.then(|| ", after earlier frames".into()));
            waits.extend(submission.after_host.then(|| ", after the host".into()));
            facts.push(format!(
                "submission {number} on the {} queue{}",
                words::queue(submission.queue),
                waits.concat()
            ));
        }
        let unowned = plan.barriers().filter(|barrier| barrier.later.is_none() && barrier.target.is_none());
        facts.extend(unowned.map(|barrier| self.barrier_fact(barrier)));
        facts
    }

    fn passes(&self) -> Vec<Item> {
        let item = |(number, pass): (usize, &super::Pass)| {
            let slot = self.slots[number];
            let fate = match pass.fate {
                Fate::Culled => "culled",
                Fate::NeverCull => "never culled",
                Fate::CullingOff | Fate::Output { .. } | Fate::NeededBy { .. } => "kept",
            };
            let queue = slot.map(|slot| format!(", on the {} queue", words::queue(slot.queue))).unwrap_or_default();
            let mut facts = vec![format!("{}, {fate}{queue}", words::kind(pass.kind))];
            facts.extend(pass.uses.iter().map(|used| {
                let what =
                    self.resource(used.resource) + &bracketed(&self.plan.resources[used.resource].desc, &used.range);
                let ops = used.ops.map(|ops| format!(", {}", words::ops(ops))).unwrap_or_default();
                let (effect, role, state) = (words::effect(used.effect), shown(&used.role), words::state(&used.state));
                format!("{effect} {what} as {role}{ops}: {state}")
            }));
            let waits = pass.waits_for.iter();
            facts.extend(waits.map(|it| format!("waits for {} ({})", self.pass(it.pass), words::hazard(it.hazard))));
            facts.extend(pass.merge.map(|Merge { with, obstacle }| match obstacle {
                None => format!("merged with {}", self.pass(with)),
                Some(Obstacle::Barrier(_)) => format!("not merged with {} (Barrier)", self.pass(with)),
                Some(obstacle) => format!("not merged with {} ({obstacle:?})", self.pass(with)),
            }));
            facts.extend(self.pass_barriers[number].iter().map(|(_, barrier)| self.barrier_fact(barrier)));
            let position = slot.map_or("no level".into(), |slot| format!("level {}", slot.level));
            Item { name: self.pass_names[number].stable(), source: shown(&pass.source.to_string()), facts, position }
        };
        self.plan.passes.iter().enumerate().map(item).collect()
    }

    fn resources(&self) -> Vec<Item> {
        let item = |(number, resource): (usize, &super::Resource)| {
            let usage: Vec<&str> = resource.usage.iter_names().map(|(name, _)| name).collect();
            let mut facts = vec![
                format!("{}, {}", words::origin(resource.origin), resource.desc),
                format!("usage {}", usage.join(" | ")),
            ];
            for (verb, rests) in [("arrives", &resource.entry), ("leaves", &resource.exit)] {
                facts.extend(rests.iter().map(|rest| {
                    let contents = if rest.defined { "" } else { ", with no contents" };
                    format!("{verb}{} in {:?}{contents}", bracketed(&resource.desc, &rest.range), rest.layout)
                }));
            }
            facts.extend(resource.handovers.iter().map(|handover| {
                format!(
                    "handed over{} for {}",
                    bracketed(&resource.desc, &handover.range),
                    words::state(&handover.state)
                )
            }));
            let closing = self.resource_barriers[number].iter().filter(|(_, barrier)| barrier.later.is_none());
            facts.extend(closing.map(|(_, barrier)| self.barrier_fact(barrier)));
            let position = resource.memory.map_or("no transient memory".into(), |memory| {
                let (bytes, [first, last]) = (memory.offset..memory.offset + memory.size, memory.levels);
                format!("heap {}, bytes {bytes:?}, levels {first} to {last}", memory.heap)
            });
            let (name, source) = (self.resource_names[number].stable(), shown(&resource.source.to_string()));
            Item { name, source, facts, position }
        };
        self.plan.resources.iter().enumerate().map(item).collect()
    }
}
