//! When each transient resource is alive.

use super::kinds::{Kinds, species_key};
use super::round::Track;
use super::timetable::Timetable;
use super::{Block, Footprint, Frame, Measure, Packed, Pass, Requirements, Time, refill};
use crate::error::{Problem, Result};
use crate::graph::{Declaration, NONE, ResourceDecl};
use crate::model::{Desc, Profile, Queue, Usage};
use crate::plan::Origin;

#[derive(Default)]
pub(super) struct Scratch {
    /// By time, the bytes whose life begins and ends then.
    pub changes: Vec<(u64, u64)>,
    spans: Vec<[u32; 2]>,
}

impl Frame<'_> {
    /// The most bytes live at once, if each pass runs at `time(position in order, pass)`.
    pub(super) fn peak_bytes(&self, order: &[u32], time: impl Fn(u32, &Pass) -> u32, scratch: &mut Scratch) -> u64 {
        let (out, Scratch { changes, spans, .. }) = (&*self.out, scratch);
        refill(spans, out.blocks.len(), [NONE, 0]);
        for (position, &pass) in (0..).zip(order) {
            let now = time(position, &out.passes[pass as usize]);
            out.uses_of(pass as usize)
                .iter()
                .for_each(|each| extend(&mut spans[out.resource_of(each) as usize], [now, now]));
        }
        refill(changes, order.len().max(out.closing as usize), (0, 0));
        for (block, &[first, last]) in out.blocks.iter().zip(&*spans).filter(|(_, span)| span[0] != NONE) {
            changes[first as usize].0 += block.needs.size;
            changes[last as usize].1 += block.needs.size;
        }
        let alive =
            changes.iter().scan(0, |alive, &(born, died)| Some(std::mem::replace(alive, *alive + born - died) + born));
        alive.max().unwrap_or(0)
    }

    /// Sums up the cells of each divided resource in its own track, which has no other use.
    pub(super) fn gather_cells(&self, tracks: &mut [Track]) {
        for resource in self.out.grids.iter().map(|grid| grid.resource as usize) {
            let mut whole = Track::NEW;
            for track in &tracks[self.out.all_cells(resource)] {
                let (scope, birth) = track.summary();
                (whole.scope, whole.birth) = (whole.scope | scope, whole.birth.min(birth));
                (whole.usage, whole.round.last) =
                    (whole.usage | track.usage, whole.round.last.or_later(track.round.last));
            }
            tracks[resource] = whole;
        }
    }

    /// Gives each resource its usage and its block, with the levels of the graphics queue between which its memory is
    /// taken. Returns the bytes of all.
    #[inline(never)]
    pub(super) fn list_blocks(
        &mut self,
        tracks: &[Track],
        timetable: &Timetable,
        kinds: &mut Kinds,
        measure: Measure,
    ) -> Result<u64> {
        let (decl, profile, out, mut total) = (self.decl, self.profile, &mut *self.out, 0);

        out.blocks.resize(out.kinds.len(), Block::UNUSED);
        let (count, mut index) = (out.kinds.len(), 0);
        let (blocks, tracks) = (&mut out.blocks[..count], &tracks[..count]);
        while index < count {
            let (track, last) = (&tracks[index], tracks[index].round.last);
            let usage = (last != Time::START).then_some(track.usage);
            let key = species_key(out.kinds[index], usage);
            let Some(species) = kinds.recent_species(key) else {
                recall(kinds, key, decl, index, usage, profile, measure)?;
                continue;
            };
            let ((scope, birth), block) = (track.summary(), &mut blocks[index]);

            (block.needs, block.species, block.usage) = (species.needs, species.index, species.usage);
            block.levels = [birth, last.level()];
            (block.footprint, block.inherited.scope) = (Footprint { scope, pass: last.pass() }, Packed::empty());
            (total, index) = (total + species.needs.size, index + 1);
        }
        for pass in out.passes.iter().filter(|pass| out.is_async && pass.queue != Queue::Graphics && pass.runs()) {
            let beside = timetable.beside(pass.queue as usize, pass.level);
            out.uses[pass.uses.get()].iter().for_each(|each| {
                extend(&mut out.blocks[out.cells[each.cell as usize].resource as usize].levels, beside)
            });
        }
        if !self.options.alias {
            out.blocks.iter_mut().for_each(|block| block.levels = [0, out.closing]);
        }
        Ok(total)
    }
}

#[cold]
#[inline(never)]
fn recall(
    kinds: &mut Kinds,
    key: u64,
    decl: &Declaration,
    index: usize,
    inferred: Option<Usage>,
    profile: &Profile,
    measure: Measure,
) -> Result<()> {
    kinds.recall(key, || needs_of(decl, index, inferred, profile, measure))
}

/// All the usage and the memory of a resource that passes use with `inferred`, if any do.
#[cold]
fn needs_of(
    decl: &Declaration,
    index: usize,
    inferred: Option<Usage>,
    profile: &Profile,
    measure: Measure,
) -> Result<(Usage, Requirements)> {
    let ResourceDecl { desc, origin, .. } = decl.resources[index];
    let Some(inferred) = inferred.filter(|_| origin == Origin::Transient) else {
        return Ok(((desc.usage() - Usage::CONCURRENT) | inferred.unwrap_or_default(), Requirements::default()));
    };
    let mut usage = (desc.usage() - Usage::CONCURRENT) | inferred;
    // An image needs some usage, even if its passes name only a layout.
    if (usage - Usage::CONCURRENT).is_empty() {
        usage |= Usage::SAMPLED;
    }
    let needs = match desc {
        Desc::Buffer { size, .. } => Ok(Requirements::of_buffer(size)),
        Desc::Texture(desc) => measure(&desc.with_usage(usage)),
    };
    let fits = |needs: Requirements| {
        Problem::within("its size in bytes", needs.size, profile.limits.allocation).map(|()| (usage, needs))
    };
    needs.and_then(fits).map_err(|problem| decl.misuse(usize::MAX, Some(index), None, problem))
}

#[inline]
fn extend(span: &mut [u32; 2], [first, last]: [u32; 2]) {
    *span = [span[0].min(first), span[1].max(last)];
}
