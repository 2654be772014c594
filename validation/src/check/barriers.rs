//! Barrier calls: memory dependencies, layout transitions and transfers of ownership.

use rdg::plan::{Barrier, Hazard};
use rdg::{Layout, Range, Stages};

use super::Checker;
use super::cells::{Cell, Owner, Release};
use super::contents::Loss;
use super::fault::{Actor, Fault, Rule, Site};
use super::history::Dependency;
use super::pipeline::{Ops, first_scope, ops, second_scope};

impl Checker<'_> {
    /// The barriers of one call do not chain with each other: each starts from what was known before the call.
    ///
    /// The one exception is how a transition follows writes that went through another resource in the same memory:
    /// its own source accesses must name them, and a barrier on all memory in the same call must too.
    pub(super) fn barrier_call(&mut self, level: u32, barriers: &[Barrier]) -> Result<(), Fault> {
        self.now += 1;
        let flushed = barriers.iter().filter(|each| covers_all_memory(each)).fold(0, |all, each| all | ops(&each.src));
        let dependencies: Vec<_> = barriers.iter().map(|barrier| self.dependency(level, barrier, flushed)).collect();
        for (barrier, dependency) in barriers.iter().zip(&dependencies) {
            if let Some((resource, range)) = barrier.target {
                self.apply(barrier, dependency, resource, range)?;
            }
            let visible = if covers_all_memory(barrier) { dependency.dst } else { 0 };
            self.clocks[self.queue].after_barrier(&dependency.known, dependency.scope, visible);
        }
        Ok(())
    }

    fn dependency(&self, level: u32, barrier: &Barrier, flushed: Ops) -> Dependency {
        let clock = &self.clocks[self.queue];
        let mut dependency = Dependency {
            stamp: self.stamp(Actor::Barrier(level)),
            known: clock.before_barrier(self.now, first_scope(barrier.src.stages)),
            src: ops(&barrier.src),
            src_everywhere: 0,
            dst: ops(&barrier.dst),
            scope: second_scope(barrier.dst.stages),
        };
        // A release has no second scope and an acquire no first: a semaphore stands in for them.
        match barrier.transfer {
            Some((from, _)) if from == self.family() => {
                (dependency.dst, dependency.scope) = (0, second_scope(Stages::empty()));
            }
            Some(_) => (dependency.src, dependency.known) = (0, clock.waited),
            None => {}
        }
        dependency.src_everywhere = dependency.src & flushed;
        if covers_all_memory(barrier) {
            dependency.known.flush(self.now, dependency.src);
        }
        dependency
    }

    fn apply(
        &mut self,
        barrier: &Barrier,
        dependency: &Dependency,
        resource: usize,
        range: Range,
    ) -> Result<(), Fault> {
        let desc = &self.plan.resources[resource].desc;
        let layouts =
            if desc.texture().is_some() { (barrier.src.layout, barrier.dst.layout) } else { Default::default() };
        let rewrites = layouts.0 != layouts.1 || barrier.transfer.is_some();
        let site = self.site(dependency.stamp.actor, resource, range);
        self.reside(&site, rewrites)?;
        let (family, covered) = (self.family(), self.subresources(resource, range));
        for cell in self.grids[resource].within(covered) {
            let site = Site { range: cell.range, ..site };
            if !rewrites {
                cell.history.barrier(dependency);
                continue;
            }
            match barrier.transfer.map(|families| Release {
                stamp: dependency.stamp,
                families,
                layouts,
                range: Some(range),
            }) {
                Some(acquire) if acquire.families.1 == family => acquire_cell(cell, &site, &acquire)?,
                release => {
                    cell.take(&site, family)?;
                    cell.expect_layout(&site, layouts.0)?;
                    cell.owner = release.map_or(cell.owner, Owner::Released);
                }
            }
            cell.history.transition(dependency).map_err(|race| site.race(race))?;
            if layouts.0 == Layout::Undefined && desc.texture().is_some() {
                cell.contents.lose(Loss::Discarded, site.actor);
            }
            cell.layout = layouts.1;
        }
        Ok(())
    }
}

fn covers_all_memory(barrier: &Barrier) -> bool {
    barrier.target.is_none() || barrier.hazard == Hazard::Aliasing
}

fn acquire_cell(cell: &mut Cell, site: &Site, acquire: &Release) -> Result<(), Fault> {
    let Owner::Released(release) = cell.owner else {
        return Err(site.fault(Rule::Ownership, "it is acquired, but was not released"));
    };
    let same_range = release.range.is_none() || release.range == acquire.range;
    if (release.families, release.layouts) != (acquire.families, acquire.layouts) || !same_range {
        let by = release.stamp.actor.name(site.plan);
        return Err(
            site.fault(Rule::Ownership, format!("its families, layouts or range differ from the release by {by}"))
        );
    }
    cell.owner = Owner::Family(acquire.families.1);
    Ok(())
}
