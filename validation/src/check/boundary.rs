//! The edges of the frame: how resources arrive, and how they must leave.

use rdg::plan::{Handover, Origin, Rest};
use rdg::{Queue, Stages};

use super::Checker;
use super::cells::{Cell, Owner, Release};
use super::clock::HOST;
use super::fault::{Actor, Fault, Rule, Site};
use super::history::{History, Stamp};
use super::pipeline::{HOST_READ, named, ops};

const GRAPHICS: usize = Queue::Graphics as usize;

impl Checker<'_> {
    /// Earlier frames may still be using a persistent resource on any queue. Read-back memory is handed out only
    /// once the host has seen its last user finish.
    pub(super) fn enter(&mut self, index: usize) {
        let resource = &self.plan.resources[index];
        if resource.origin != Origin::Persistent {
            return;
        }
        let gate = resource.gated.then_some(HOST);
        let (idle, released) = (History::unknown(self.queues().chain(gate)), History::unknown(gate.into_iter()));
        let (graphics, grid) = (self.family(), &mut self.grids[index]);
        grid.cells.iter_mut().for_each(|cell| cell.history = idle.clone());
        for rest in &resource.entry {
            for cell in grid.within(rest.range) {
                (cell.layout, cell.owner) = (rest.layout, Owner::Family(graphics));
                if rest.defined {
                    cell.contents.arrive_defined();
                }
                if let Some(family) = rest.foreign {
                    let stamp = Stamp { actor: Actor::EarlierWork, queue: HOST, time: 0 };
                    let layouts = (rest.layout, rest.layout);
                    cell.owner = Owner::Released(Release { stamp, families: (family, graphics), layouts, range: None });
                    // The host could release it only after taking it from the frames that had it.
                    cell.history = released.clone();
                }
            }
        }
    }

    pub(super) fn leave(&mut self, index: usize) -> Result<(), Fault> {
        let resource = &self.plan.resources[index];
        if resource.origin == Origin::Transient {
            return Ok(());
        }
        let site = self.site(Actor::LaterWork, index, resource.desc.range());
        resource.handovers.iter().try_for_each(|handover| self.hand_over(&site, handover))?;
        let graphics = self.family();
        for rest in &resource.exit {
            let mut cells = self.grids[index].within(rest.range);
            cells.try_for_each(|cell| rests_as(cell, &Site { range: cell.range, ..site }, rest, graphics))?;
        }
        let defined = resource.exit.iter().filter(|rest| rest.defined);
        defined.for_each(|rest| self.grids[index].within(rest.range).for_each(|cell| cell.remembered = true));
        for cell in self.grids[index].cells.iter().filter(|cell| cell.contents.promised(Actor::LaterWork)) {
            let site = Site { range: cell.range, ..site };
            cell.contents.read(&site)?;
            if resource.origin == Origin::Readback {
                self.host_reads(cell, &site)?;
            } else if !cell.remembered {
                return Err(site.fault(Rule::Exit, "it has contents, but is recorded as undefined"));
            }
        }
        Ok(())
    }

    /// The host waits for every queue, but sees only what a barrier on one of them has made visible to it.
    fn host_reads(&self, cell: &Cell, site: &Site) -> Result<(), Fault> {
        let through = |queue: usize| cell.history.allows(queue, &self.clocks[queue], Stages::HOST, HOST_READ);
        self.queues()
            .fold(through(GRAPHICS), |outcome, queue| outcome.or_else(|_| through(queue)))
            .map_err(|race| site.race(race))
    }

    fn hand_over(&mut self, site: &Site, handover: &Handover) -> Result<(), Fault> {
        let (graphics, covered) = (self.family(), self.subresources(site.resource, handover.range));
        let cells: Vec<Cell> = self.grids[site.resource].within(covered).map(|cell| cell.clone()).collect();
        let (stages, ops) = (named(handover.state.stages) - Stages::HOST, ops(&handover.state));
        for cell in &cells {
            let (site, clock) = (Site { range: cell.range, ..*site }, &self.clocks[GRAPHICS]);
            cell.expect_layout(&site, handover.state.layout)?;
            if let Some(family) = handover.family.filter(|&family| family != graphics) {
                if !matches!(cell.owner, Owner::Released(release) if release.families == (graphics, family)) {
                    return Err(site.fault(Rule::Ownership, format!("it is not released to queue family {family}")));
                }
                continue;
            }
            if ops & HOST_READ != 0 {
                self.host_reads(cell, &site)?;
            }
            if handover.state.stages != Stages::HOST {
                cell.history.signalled_by(GRAPHICS, clock).map_err(|race| site.race(race))?;
                cell.history.allows(GRAPHICS, clock, stages, ops & !HOST_READ).map_err(|race| site.race(race))?;
            }
        }
        Ok(())
    }
}

/// Whether the next frame will be told the truth.
fn rests_as(cell: &Cell, site: &Site, rest: &Rest, graphics: u32) -> Result<(), Fault> {
    cell.expect_layout(site, rest.layout).map_err(|fault| Fault { rule: Rule::Exit, ..fault })?;
    if rest.defined {
        cell.contents.read(site)?;
    }
    let owned_as_recorded = match (cell.owner, rest.foreign) {
        (Owner::Released(Release { families, .. }), Some(host)) => {
            [(graphics, host), (host, graphics)].contains(&families)
        }
        (Owner::Family(family), None) => family == graphics || !rest.defined && rest.layout == rdg::Layout::Undefined,
        (Owner::Nobody, None) => true,
        _ => false,
    };
    if owned_as_recorded {
        Ok(())
    } else {
        Err(site.fault(Rule::Ownership, "the frame leaves it with the wrong queue family"))
    }
}
