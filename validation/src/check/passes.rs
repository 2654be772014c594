//! Passes, alone or merged into one render pass.

use rdg::plan::{Hazard, Load, PassKind, Store, Use};
use rdg::{Effect, Range, Stages};

use super::Checker;
use super::cells::{Cell, Claim};
use super::contents::Loss;
use super::fault::{Actor, Fault, Rule, Site};
use super::form::span;
use super::history::Run;
use super::pipeline::{WRITES, named, ops, stages_of};

impl Checker<'_> {
    /// No barrier lies inside a group, so all its uses are checked against the state before it, and then against each
    /// other.
    pub(super) fn group(&mut self, group: &[usize]) -> Result<(), Fault> {
        self.now += 1;
        let plan = self.plan;
        let uses = |pass: &'_ usize| {
            let pass = *pass;
            plan.passes[pass].uses.iter().map(move |each| (pass, each))
        };
        group.windows(2).try_for_each(|pair| self.mergeable(pair[0], pair[1]))?;
        group.iter().try_for_each(|&pass| self.keep_order(pass))?;
        // All move in first, so that one which evicts another of the group is found out.
        for (pass, each) in group.iter().flat_map(uses) {
            self.reside(&self.site(Actor::Pass(pass), each.resource, each.range), false)?;
        }
        group.iter().flat_map(uses).try_for_each(|(pass, each)| self.admit(pass, each))?;
        for (position, pass) in group.iter().enumerate() {
            uses(pass).try_for_each(|(pass, each)| self.read(pass, each, position == 0))?;
            uses(pass).try_for_each(|(pass, each)| self.write(pass, each, group))?;
        }
        Ok(())
    }

    fn mergeable(&self, earlier: usize, later: usize) -> Result<(), Fault> {
        let passes = [earlier, later].map(|pass| &self.plan.passes[pass]);
        let [first, second] = passes.map(|pass| pass.uses.iter().filter(|each| each.ops.is_some()).collect::<Vec<_>>());
        let place = |each: &&Use| (each.resource, each.range, each.state.layout);
        let obstacle = if passes.iter().any(|pass| pass.kind != PassKind::Raster) {
            "only raster passes can"
        } else if !first.iter().map(place).eq(second.iter().map(place)) {
            "their attachments differ"
        } else if second.iter().any(|each| matches!(each.ops, Some((Load::Clear, _)))) {
            "the second one's clear would be lost"
        } else {
            return Ok(());
        };
        let [earlier, later] = [earlier, later].map(|pass| Actor::Pass(pass).name(self.plan));
        Err(Fault {
            rule: Rule::Merge,
            message: format!("{earlier} and {later} cannot share a render pass: {obstacle}"),
        })
    }

    /// An order-only edge asks that one pass has finished before the other begins.
    fn keep_order(&mut self, pass: usize) -> Result<(), Fault> {
        let [first, last] = span(self.plan.passes[pass].kind);
        for edge in self.plan.passes[pass].waits_for.iter().filter(|edge| edge.hazard == Hazard::Order) {
            let mut start = self.clocks[self.queue].at(first);
            if !self.runs[edge.pass].is_some_and(|run| start.all(|(_, known)| run.precedes(self.queue, known))) {
                let [earlier, later] = [edge.pass, pass].map(|pass| Actor::Pass(pass).name(self.plan));
                return Err(Fault {
                    rule: Rule::Race,
                    message: format!("{later} does not wait for {earlier}, as it was told to"),
                });
            }
        }
        self.runs[pass] = Some(Run { stamp: self.stamp(Actor::Pass(pass)), stages: last });
        Ok(())
    }

    /// The memory that a use may touch. Loading or storing an attachment may rewrite its whole subresource, and the
    /// other of depth and stencil.
    fn footprint(&self, usage: &Use) -> Range {
        if usage.ops.is_none() || ops(&usage.state) & WRITES == 0 {
            return usage.range;
        }
        let aspects = self.plan.resources[usage.resource].desc.range().aspects;
        Range { aspects, ..self.subresources(usage.resource, usage.range) }
    }

    fn stages(&self, usage: &Use) -> Stages {
        named(usage.state.stages) & stages_of(rdg::Queue::ALL[self.queue])
    }

    /// Whether the memory, owner, layout and history of the range allow this use.
    fn admit(&mut self, pass: usize, usage: &Use) -> Result<(), Fault> {
        let site = self.site(Actor::Pass(pass), usage.resource, usage.range);
        let (stages, ops, family, footprint) =
            (self.stages(usage), ops(&usage.state), self.family(), self.footprint(usage));
        self.reside(&site, ops & WRITES != 0)?;
        for cell in self.grids[usage.resource].within(footprint) {
            let site = Site { range: cell.range, ..site };
            if usage.range.contains(&cell.range) {
                cell.take(&site, family)?;
                cell.expect_layout(&site, usage.state.layout)?;
            }
            cell.history.allows(self.queue, &self.clocks[self.queue], stages, ops).map_err(|race| site.race(race))?;
        }
        Ok(())
    }

    fn read(&mut self, pass: usize, usage: &Use, first: bool) -> Result<(), Fault> {
        let site = self.site(Actor::Pass(pass), usage.resource, usage.range);
        let attached = |each: &Use| each.ops.is_some() && each.resource == usage.resource;
        let beside = usage.effect == Effect::Touch && self.plan.passes[pass].uses.iter().any(attached);
        let attachment = attached(usage) || beside;
        // What an attachment only reads is rewritten, if at all, before the first draw or after the last.
        let writes = if attachment { usage.effect.writes() } else { ops(&usage.state) & WRITES != 0 };
        let claim = Claim { time: self.now, pass, writes, attachment };
        let load = usage.ops.map(|(load, _)| if first { load } else { Load::Load });
        for cell in self.grids[usage.resource].within(usage.range) {
            let site = Site { range: cell.range, ..site };
            stake(cell, &site, claim)?;
            if load.is_some_and(|load| load != Load::Load) {
                cell.contents.lose(Loss::NotLoaded, site.actor);
            }
            // Tests and blending see what an attachment held, which is zero if nothing has written it.
            let draws_over = load == Some(Load::Load) || load.is_some() && usage.effect == Effect::Write;
            let starts_from_zero = load == Some(Load::Clear) && !cell.contents.promised(site.actor);
            if (usage.effect.reads() || draws_over) && !starts_from_zero {
                cell.contents.read(&site)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, pass: usize, usage: &Use, group: &[usize]) -> Result<(), Fault> {
        let actor = Actor::Pass(pass);
        let (run, ops) = (Run { stamp: self.stamp(actor), stages: self.stages(usage) }, ops(&usage.state));
        let footprint = self.footprint(usage);
        self.grids[usage.resource].within(footprint).for_each(|cell| cell.history.record(run, ops));
        let store = usage.ops.filter(|_| group.last() == Some(&pass)).map(|(_, store)| store);
        for cell in self.grids[usage.resource].within(usage.range) {
            match usage.effect {
                Effect::Overwrite => cell.contents.overwrite(actor),
                Effect::Write | Effect::ReadWrite => cell.contents.write(actor),
                Effect::Read | Effect::Touch => {}
            }
            let drawn = |&pass: &usize| cell.contents.is_by(Actor::Pass(pass));
            if store == Some(Store::DontCare) || (store == Some(Store::None) && group.iter().any(drawn)) {
                cell.contents.lose(Loss::NotStored, actor);
            }
        }
        Ok(())
    }
}

/// Within a render pass only the accesses to attachments are ordered, by rasterisation order.
fn stake(cell: &mut Cell, site: &Site, claim: Claim) -> Result<(), Fault> {
    cell.claims.retain(|other| other.time == claim.time);
    let conflicts = |other: &&Claim| {
        other.pass != claim.pass && (other.writes || claim.writes) && !(other.attachment && claim.attachment)
    };
    if let Some(other) = cell.claims.iter().find(conflicts) {
        let other = Actor::Pass(other.pass).name(site.plan);
        return Err(
            site.fault(Rule::Merge, format!("it needs a barrier after {other}, which is in the same render pass"))
        );
    }
    if !cell.claims.iter().any(|other| (other.writes, other.attachment) == (claim.writes, claim.attachment)) {
        cell.claims.push(claim);
    }
    Ok(())
}
