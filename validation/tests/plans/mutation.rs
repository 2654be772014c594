//! Breaks correct plans in every small way. The checker may pass a mutant only if the oracle finds no race in it.

use std::collections::BTreeMap;

use rdg::plan::{Barrier, Batch, Fate, Load, Origin, Plan, Store};
use rdg::{Access, Effect, Layout, Stages};
use rdg_validation::check;

use crate::oracle::{find_race, share_memory};

/// Mutants of one sort.
#[derive(Debug, Default)]
struct Tally {
    caught: usize,
    /// Of those, the ones in which the oracle finds a race too.
    confirmed: usize,
    harmless: usize,
}

struct Lab<'a> {
    plan: &'a Plan,
    seed: u64,
    tallies: &'a mut BTreeMap<&'static str, Tally>,
}

impl Lab<'_> {
    /// `fatal` says that the change is wrong whatever the oracle thinks.
    fn try_out(&mut self, sort: &'static str, fatal: bool, change: impl FnOnce(&mut Plan)) {
        let mut mutant = self.plan.clone();
        change(&mut mutant);
        if mutant == *self.plan {
            return;
        }
        let tally = self.tallies.entry(sort).or_default();
        if check(&mutant).is_err() {
            tally.caught += 1;
            tally.confirmed += usize::from(tally.confirmed < 20 && (fatal || find_race(&mutant).is_some()));
        } else {
            assert_eq!((fatal, find_race(&mutant)), (false, None), "seed {}: the checker missed: {sort}", self.seed);
            tally.harmless += 1;
        }
    }

    fn barriers(&mut self) {
        for (index, barrier) in self.plan.barriers().enumerate() {
            let transitions = barrier.src.layout != barrier.dst.layout && barrier.src.layout != Layout::Undefined;
            self.try_out("drop a barrier", transitions || barrier.transfer.is_some(), |plan| {
                let mut position = 0..;
                calls(plan).for_each(|call| call.retain(|_| position.next() != Some(index)));
            });
            let mut weaken = |sort, fatal, change: &dyn Fn(&mut Barrier)| {
                self.try_out(sort, fatal, |plan| change(calls(plan).flatten().nth(index).unwrap()));
            };
            // Accesses become wildcards, so that the mutant is valid Vulkan and must be caught for its effect.
            for stage in barrier.src.stages.iter() {
                weaken("drop a source stage", false, &|it| {
                    (it.src.stages, it.src.access) = (it.src.stages - stage, any(it.src.access))
                });
            }
            for stage in barrier.dst.stages.iter() {
                weaken("drop a destination stage", false, &|it| {
                    (it.dst.stages, it.dst.access) = (it.dst.stages - stage, any(it.dst.access))
                });
            }
            for access in barrier.src.access.iter() {
                weaken("drop a source access", false, &|it| it.src.access -= access);
            }
            for access in barrier.dst.access.iter() {
                weaken("drop a destination access", false, &|it| it.dst.access -= access);
            }
            weaken("wait for copies only", false, &|it| {
                (it.src.stages, it.src.access) = (Stages::TRANSFER, any(it.src.access))
            });
            weaken("keep the old layout", transitions, &|it| it.dst.layout = it.src.layout);
            weaken("keep the owner", true, &|it| it.transfer = None);
            // A barrier on a volume is always recorded for all its slices.
            let divisible = |(resource, range): &(usize, rdg::Range)| {
                range.count() > 1 && !self.plan.resources[*resource].desc.is_volume()
            };
            if let Some((resource, range)) = barrier.target.filter(divisible) {
                self.try_out("narrow a barrier", transitions, |plan| {
                    calls(plan).flatten().nth(index).unwrap().target =
                        Some((resource, rdg::Range { end: range.end - 1, ..range }));
                });
            }
        }
        for index in 0..self.plan.batches().count() {
            self.try_out("drop a barrier call", false, |plan| batches(plan).nth(index).unwrap().before.clear());
            self.try_out("run passes before their barriers", false, |plan| {
                let batch = batches(plan).nth(index).unwrap();
                batch.after.splice(..0, batch.before.drain(..));
            });
        }
    }

    fn waits(&mut self) {
        for (index, submission) in self.plan.submissions.iter().enumerate() {
            self.try_out("ignore earlier frames", false, |plan| plan.submissions[index].after_earlier_frames = false);
            for (position, &wait) in submission.waits.iter().enumerate() {
                self.try_out("drop a wait", false, |plan| _ = plan.submissions[index].waits.remove(position));
                let queue = self.plan.submissions[wait].queue;
                if let Some(sooner) = self.plan.submissions[..wait].iter().rposition(|each| each.queue == queue) {
                    self.try_out("wait for less", false, |plan| plan.submissions[index].waits[position] = sooner);
                }
            }
        }
    }

    fn overlaps(&mut self) {
        let placed: Vec<_> =
            self.plan.resources.iter().enumerate().filter_map(|(index, each)| Some((index, each.memory?))).collect();
        for (&(moved, mut memory), &(other, there)) in placed.iter().flat_map(|a| placed.iter().map(move |b| (a, b))) {
            if !share_memory(self.plan, moved, other) {
                // One byte in common is enough.
                (memory.heap, memory.offset) = (there.heap, there.offset + there.size - 1);
                self.try_out("force an overlap", false, |plan| {
                    plan.resources[moved].memory = Some(memory);
                    plan.heaps[memory.heap] += memory.size;
                });
            }
        }
    }

    fn contents(&mut self) {
        for (index, pass) in self.plan.passes.iter().enumerate().filter(|(_, pass)| pass.fate != Fate::Culled) {
            let needed = matches!(pass.fate, Fate::Output { .. });
            self.try_out("cull a pass", needed, |plan| {
                plan.passes[index].fate = Fate::Culled;
                batches(plan).flat_map(|batch| &mut batch.groups).for_each(|group| group.retain(|&pass| pass != index));
            });
            let alone = self.plan.batches().any(|(_, batch)| batch.groups.contains(&vec![index]));
            for (position, each) in pass.uses.iter().enumerate().filter(|_| alone) {
                let Some((load, store)) = each.ops.filter(|_| each.effect.writes()) else { continue };
                let mut set = |sort, fatal, ops| {
                    self.try_out(sort, fatal, |plan| plan.passes[index].uses[position].ops = Some(ops))
                };
                set("skip a load", each.effect != Effect::Overwrite, (Load::DontCare, store));
                let resource = &self.plan.resources[each.resource];
                let mut later = self.plan.passes[index + 1..].iter().flat_map(|pass| &pass.uses);
                let is_final =
                    resource.origin == Origin::Persistent && later.all(|other| other.resource != each.resource);
                self.try_out("skip a store", is_final, |plan| {
                    plan.passes[index].uses[position].ops = Some((load, Store::DontCare))
                });
            }
        }
        let readbacks = self.plan.resources.iter().any(|resource| resource.origin == Origin::Readback);
        self.try_out("hide writes from the host", readbacks, |plan| {
            calls(plan).flatten().for_each(|barrier| barrier.dst.access -= Access::HOST_READ);
        });
    }
}

fn any(access: Access) -> Access {
    let given = |holds: bool, wildcard| if holds { wildcard } else { Access::empty() };
    given(access.intersects(Access::WRITES), Access::MEMORY_WRITE)
        | given(!Access::WRITES.contains(access), Access::MEMORY_READ)
}

fn batches(plan: &mut Plan) -> impl Iterator<Item = &mut Batch> {
    plan.submissions.iter_mut().flat_map(|submission| &mut submission.batches)
}

fn calls(plan: &mut Plan) -> impl Iterator<Item = &mut Vec<Barrier>> {
    batches(plan).flat_map(|batch| [&mut batch.before, &mut batch.after])
}

#[test]
fn every_harmful_mutation_is_caught() {
    let (mut tallies, mut pipelines) = (BTreeMap::new(), Default::default());
    for seed in rdg_validation::random::seeds(30) {
        let plan = &crate::random::plan(seed, &mut pipelines);
        assert_eq!((check(plan).err(), find_race(plan)), (None, None), "seed {seed} is wrong as it is");
        let mut lab = Lab { plan, seed, tallies: &mut tallies };
        lab.barriers();
        lab.waits();
        lab.overlaps();
        lab.contents();
    }
    println!("{tallies:#?}");
    assert_eq!(tallies.len(), 19);
    for (sort, tally) in tallies {
        assert!(tally.confirmed >= 3, "too few mutants show that the checker catches: {sort}: {tally:?}");
    }
}
