//! A *species* is a kind of resource with the usage that its passes give it, so one image could serve any resource of
//! it. Each is measured once and then remembered.

use rustc_hash::FxHashMap;

use super::{Kind, Measure, Requirements, room};
use crate::error::Problem;
use crate::graph::{NONE, ResourceDecl};
use crate::model::{Desc, Limits, Usage};
use crate::plan::Origin;

const RECENT_BITS: u32 = 10;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Species {
    /// No bytes, unless its resources are transient and used.
    pub needs: Requirements,
    pub index: u32,
    pub usage: Usage,
}

#[derive(Default)]
pub(super) struct Catalogue {
    known: FxHashMap<u64, Species>,
    /// Some of them with their keys, each at a place that its key gives.
    recent: Vec<(u64, Species)>,
    /// Every class of memory that any has needed.
    pub classes: Vec<u32>,
}

/// The key of a species, and its place among the recent ones.
#[inline(always)]
fn locate(kind: Kind, inferred: Option<Usage>) -> (u64, usize) {
    let key = u64::from(kind.index()) << 32 | u64::from(inferred.map_or(NONE, |usage| usage.bits()));
    (key, (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS)) as usize)
}

impl Catalogue {
    /// Of a resource that passes use with `inferred`, if any do. None if it must first be [recalled](Self::recall).
    #[inline(always)]
    pub fn recent(&self, kind: Kind, inferred: Option<Usage>) -> Option<&Species> {
        let (key, place) = locate(kind, inferred);
        self.recent.get(place).filter(|recent| recent.0 == key).map(|recent| &recent.1)
    }

    #[cold]
    #[inline(never)]
    pub fn recall(
        &mut self,
        kind: Kind,
        inferred: Option<Usage>,
        resource: &ResourceDecl,
        measure: Measure,
        limits: &Limits,
    ) -> Result<(), Problem> {
        let (key, place) = locate(kind, inferred);
        if !self.known.contains_key(&key) {
            let (usage, needs) = needs_of(resource, inferred, measure)?;
            Problem::within("its size in bytes", needs.size, limits.allocation)?;
            if needs.size > 0 && !self.classes.contains(&needs.class) {
                self.classes.push(needs.class);
                // Then the order of a plan's heaps does not depend on earlier frames.
                self.classes.sort_unstable();
            }
            self.known.insert(key, Species { index: self.known.len() as u32, usage, needs });
        }
        let recent = (key, self.known[&key]);
        room(&mut self.recent, 1 << RECENT_BITS, recent)[place] = recent;
        Ok(())
    }
}

/// All the usage of a resource, and its memory.
fn needs_of(
    resource: &ResourceDecl,
    inferred: Option<Usage>,
    measure: Measure,
) -> Result<(Usage, Requirements), Problem> {
    let (desc, origin) = (resource.desc(), resource.origin);
    let mut usage = (desc.usage() - Usage::CONCURRENT) | inferred.unwrap_or_default();
    if inferred.is_none() || origin != Origin::Transient {
        return Ok((usage, Requirements::default()));
    }
    // An image needs some usage, even if its passes name only a layout.
    if (usage - Usage::CONCURRENT).is_empty() {
        usage |= Usage::SAMPLED;
    }
    match desc {
        Desc::Buffer { size, .. } => Ok((usage, Requirements::of_buffer(size))),
        Desc::Texture(desc) => Ok((usage, measure(&desc.with_usage(usage))?)),
    }
}
