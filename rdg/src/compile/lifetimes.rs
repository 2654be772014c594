//! How much memory each transient resource needs, and for which levels.

use rustc_hash::FxHashMap;

use super::{Frame, Measure, Pass, Requirements, queues, refill};
use crate::error::{Problem, Result};
use crate::graph::NONE;
use crate::model::{Access, Desc, Queue, State, TextureDesc, Usage};
use crate::plan::Origin;

/// Sizes are forgotten when there are this many, so that a size that changes each frame costs no memory.
const MAX_MEASURED: usize = 4096;

#[derive(Default)]
pub(super) struct Scratch {
    measured: FxHashMap<TextureDesc, Requirements>,
    /// The bytes of all transient resources.
    pub total: u64,
    /// By time, the bytes whose life begins and ends then.
    pub changes: Vec<(u64, u64)>,
    spans: Vec<[u32; 2]>,
}

impl Frame<'_> {
    pub(super) fn measure(&mut self, measure: Measure, scratch: &mut Scratch) -> Result<()> {
        if scratch.measured.len() > MAX_MEASURED {
            scratch.measured.clear();
        }
        scratch.total = 0;
        let mut latest: Option<(TextureDesc, Requirements)> = None;
        for (index, (resource, declared)) in self.out.resources.iter_mut().zip(&self.decl.resources).enumerate() {
            if declared.origin != Origin::Transient || !resource.used {
                continue;
            }
            let refuse = |problem| self.decl.misuse(usize::MAX, Some(index), None, problem);
            resource.needs = match declared.desc {
                Desc::Buffer { size, .. } => Requirements::of_buffer(size),
                Desc::Texture(desc) => {
                    // An image needs some usage, even if its passes name only a layout.
                    resource.usage |= if resource.usage.is_empty() { Usage::SAMPLED } else { Usage::empty() };
                    let desc = desc.with_usage(resource.usage);
                    let known = latest.filter(|latest| latest.0 == desc).map(|latest| latest.1);
                    let needs = match known.or_else(|| scratch.measured.get(&desc).copied()) {
                        Some(needs) => needs,
                        None => *scratch.measured.entry(desc).or_insert(measure(&desc).map_err(refuse)?),
                    };
                    latest.insert((desc, needs)).1
                }
            };
            Problem::within("its size in bytes", resource.needs.size, self.profile.limits.allocation)
                .map_err(refuse)?;
            scratch.total += resource.needs.size;
        }
        Ok(())
    }

    /// The most bytes live at once, if each pass runs at `time(position in order, pass)`.
    pub(super) fn peak_bytes(&self, order: &[u32], time: impl Fn(u32, &Pass) -> u32, scratch: &mut Scratch) -> u64 {
        let (out, Scratch { changes, spans, .. }) = (&*self.out, scratch);
        refill(spans, out.resources.len(), [NONE, 0]);
        for (position, &pass) in (0..).zip(order) {
            let now = time(position, &out.passes[pass as usize]);
            out.uses_of(pass as usize).iter().for_each(|each| extend(&mut spans[each.resource as usize], [now, now]));
        }
        refill(changes, order.len().max(out.closing as usize), (0, 0));
        for (resource, &[first, last]) in out.resources.iter().zip(&*spans).filter(|(_, span)| span[0] != NONE) {
            changes[first as usize].0 += resource.needs.size;
            changes[last as usize].1 += resource.needs.size;
        }
        let alive =
            changes.iter().scan(0, |alive, &(born, died)| Some(std::mem::replace(alive, *alive + born - died) + born));
        alive.max().unwrap_or(0)
    }

    /// Finds the levels of the graphics queue between which each resource's memory is taken.
    pub(super) fn find_lifetimes(&mut self, queues: &queues::Scratch) {
        let out = &mut *self.out;
        for resource in &mut out.resources {
            (resource.memory.levels, resource.footprint) = ([NONE, 0], (State::default(), NONE));
        }
        for batch in &queues.batches {
            for &pass in &queues.passes[batch.passes.get()] {
                for each in &out.uses[out.passes[pass as usize].uses.get()] {
                    let resource = &mut out.resources[each.resource as usize];
                    extend(&mut resource.memory.levels, batch.beside);
                    if batch.queue == Queue::Graphics {
                        resource.footprint.0.widen(&State { access: each.state.access & Access::WRITES, ..each.state });
                        resource.footprint.1 = pass;
                    }
                }
            }
        }
    }
}

#[inline]
fn extend(span: &mut [u32; 2], [first, last]: [u32; 2]) {
    *span = [span[0].min(first), span[1].max(last)];
}
