//! Transient memory. A resource moves in when it is first touched, and takes on the history of its bytes.

use std::collections::BTreeMap;

use super::Checker;
use super::fault::{Fault, Rule, Site, resource_name};
use super::history::History;

/// Where a transient resource is in its life.
#[derive(Clone, Default)]
pub enum Tenancy {
    #[default]
    Waiting,
    Resident {
        written: bool,
    },
    Evicted {
        by: usize,
        /// All that a successor must wait for.
        history: Box<History>,
    },
}

/// Spans of a heap by their first byte: one past the last, and the resource that had them last.
pub type Heap = BTreeMap<u64, (u64, usize)>;

/// Gives `start..end` to `tenant`. Returns who had any of it, and whether they had all of it.
fn occupy(heap: &mut Heap, start: u64, end: u64, tenant: usize) -> (Vec<usize>, bool) {
    let overlaps = heap.range(..end).rev().take_while(|(_, span)| span.0 > start);
    let overlaps: Vec<_> = overlaps.map(|(&first, &(last, resource))| (first, last, resource)).collect();
    let mut covered = 0;
    for &(first, last, resource) in &overlaps {
        covered += last.min(end) - first.max(start);
        heap.remove(&first);
        heap.extend((first < start).then_some((first, (start, resource))));
        heap.extend((last > end).then_some((end, (last, resource))));
    }
    heap.insert(start, (end, tenant));
    (overlaps.iter().map(|span| span.2).collect(), covered == end - start)
}

impl Checker<'_> {
    /// Makes sure that the resource has its memory. The checker's order is one that the device may take, so no
    /// resource may come back once another has had its bytes.
    pub(super) fn reside(&mut self, site: &Site, writes: bool) -> Result<(), Fault> {
        let Some(memory) = self.plan.resources[site.resource].memory else { return Ok(()) };
        match &mut self.tenancies[site.resource] {
            Tenancy::Resident { written } => *written |= writes,
            Tenancy::Evicted { by, .. } => {
                return Err(site.fault(Rule::Overlap, format!("{} has its memory", resource_name(self.plan, *by))));
            }
            waiting => {
                *waiting = Tenancy::Resident { written: writes };
                let heap = &mut self.heaps[memory.heap];
                let (tenants, covered) = occupy(heap, memory.offset, memory.offset + memory.size, site.resource);
                let mut history = History::default();
                if !covered {
                    history.inherit(&History::unknown(self.queues()), false);
                }
                tenants.into_iter().for_each(|tenant| self.evict(tenant, site.resource, &mut history));
                self.grids[site.resource].cells.iter_mut().for_each(|cell| cell.history = history.clone());
            }
        }
        Ok(())
    }

    fn evict(&mut self, tenant: usize, by: usize, heir: &mut History) {
        if let Tenancy::Resident { written } = self.tenancies[tenant] {
            let mut history = Box::<History>::default();
            self.grids[tenant].cells.iter().for_each(|cell| history.inherit(&cell.history, written));
            self.tenancies[tenant] = Tenancy::Evicted { by, history };
        }
        if let Tenancy::Evicted { history, .. } = &self.tenancies[tenant] {
            heir.inherit(history, false);
        }
    }
}
