//! Lists a frame's resources, and finds how much memory they need.
//!
//! Resources that are described alike are of one *kind*, which is checked and measured once and then remembered.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Frame, Measure, Requirements, Resource, check_desc};
use crate::error::{Problem, Result};
use crate::graph::NONE;
use crate::model::{Desc, Usage};
use crate::plan::Origin;

/// All are forgotten when there are this many, so that a size that changes each frame costs no memory.
const MAX_KINDS: usize = 4096;

#[derive(Default)]
pub(super) struct Kinds {
    /// By description, origin and whether it is gated.
    known: FxHashMap<(Desc, Origin, bool), Resource>,
    /// By kind, for each usage that has been inferred.
    needs: Vec<SmallVec<[(Usage, Requirements); 2]>>,
}

impl Kinds {
    pub fn is_full(&self) -> bool {
        self.needs.len() > MAX_KINDS
    }
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn list_resources(&mut self, Kinds { known, needs }: &mut Kinds) -> Result<()> {
        let (decl, out) = (self.decl, &mut *self.out);
        out.resources.clear();
        out.lasting.clear();
        let alike = decl.resources.chunk_by(|a, b| a.desc == b.desc && a.origin == b.origin && a.gated == b.gated);
        for run in alike {
            let (first, key) = (out.resources.len(), (run[0].desc, run[0].origin, run[0].gated));
            let resource = match known.get(&key) {
                Some(resource) => resource,
                None => {
                    check_desc(&key.0, &self.profile.limits)
                        .map_err(|problem| decl.misuse(usize::MAX, Some(first), None, problem))?;
                    let (whole, usage, kind, is_transient) =
                        (key.0.range(), key.0.usage(), needs.len() as u32, key.1 == Origin::Transient);
                    needs.push(SmallVec::new());
                    let telling_bits = match key.0 {
                        Desc::Buffer { .. } => 255,
                        desc if desc.is_volume() => u32::MAX,
                        Desc::Texture(_) => 0,
                    };
                    known.entry(key).or_insert(Resource {
                        whole,
                        usage,
                        kind,
                        telling_bits,
                        is_transient,
                        grid: NONE,
                        ..Resource::default()
                    })
                }
            };
            out.resources.resize(first + run.len(), *resource);
            if !resource.is_transient {
                out.lasting.extend(first as u32..out.resources.len() as u32);
            }
        }
        Ok(())
    }

    /// Returns the bytes of all transient resources that are used.
    #[inline(never)]
    pub(super) fn measure(&mut self, measure: Measure, kinds: &mut Kinds) -> Result<u64> {
        let mut total = 0;
        for (index, resource) in
            self.out.resources.iter_mut().enumerate().filter(|(_, each)| each.is_transient && each.used)
        {
            // An image needs some usage, even if its passes name only a layout.
            resource.usage = if resource.usage.is_empty() { Usage::SAMPLED } else { resource.usage };
            resource.usage.set(Usage::CONCURRENT, resource.is_shared());
            let known = &mut kinds.needs[resource.kind as usize];
            resource.needs = match known.iter().find(|known| known.0 == resource.usage) {
                Some(known) => known.1,
                None => {
                    let needs = match self.decl.resources[index].desc {
                        Desc::Buffer { size, .. } => Ok(Requirements::of_buffer(size)),
                        Desc::Texture(desc) => measure(&desc.with_usage(resource.usage)),
                    };
                    let fits = |needs: Requirements| {
                        Problem::within("its size in bytes", needs.size, self.profile.limits.allocation).map(|()| needs)
                    };
                    let needs = needs
                        .and_then(fits)
                        .map_err(|problem| self.decl.misuse(usize::MAX, Some(index), None, problem))?;
                    known.push((resource.usage, needs));
                    needs
                }
            };
            total += resource.needs.size;
        }
        Ok(total)
    }
}
