//! Lists a frame's resources, and finds how much memory they need.
//!
//! Resources that are described alike are of one *kind*, which is checked and measured once and then remembered.

use rustc_hash::FxHashMap;

use super::{Frame, Kind, Part, Requirements, check_desc, room};
use crate::error::Result;
use crate::graph::{Declaration, NONE, ResourceDecl};
use crate::model::{Desc, Profile, Range, Usage};
use crate::plan::Origin;

/// All are forgotten when there are this many, so that a size that changes each frame costs no memory.
const MAX_KINDS: usize = 4096;

/// A description, an origin and whether it is gated.
type Key = (u64, u64, u64);

/// Resources that one image could serve.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Species {
    /// No bytes, unless they are transient and used.
    pub needs: Requirements,
    pub index: u32,
    pub usage: Usage,
}

#[derive(Default)]
pub(super) struct Kinds {
    known: FxHashMap<Key, (Kind, Range)>,
    /// By kind and inferred usage.
    species: FxHashMap<u64, Species>,
    /// Some of them with their keys, each at a place that its key gives.
    recent: Vec<(u64, Species)>,
    /// Every class of memory that any kind has needed.
    pub classes: Vec<u32>,
}

#[inline]
fn key_of(&ResourceDecl { desc, origin, gated, .. }: &ResourceDecl) -> Key {
    let tail = |is_buffer: bool| u32::from(is_buffer) << 16 | (origin as u32) << 8 | u32::from(gated);
    match desc {
        Desc::Texture(desc) => {
            let [a, b, c, d, e]: [u32; 5] = bytemuck::cast(desc);
            (bytemuck::cast([a, b]), bytemuck::cast([c, d]), bytemuck::cast([e, tail(false)]))
        }
        Desc::Buffer { size, usage } => (size, usage.bits().into(), bytemuck::cast([0, tail(true)])),
    }
}

/// Of the species of a resource that passes use with `usage`, if any do.
#[inline(always)]
pub(super) fn species_key(kind: Kind, usage: Option<Usage>) -> u64 {
    u64::from(kind.index()) << 32 | u64::from(usage.map_or(NONE, |usage| usage.bits()))
}

#[inline(always)]
fn place_of(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
}

impl Kinds {
    pub fn is_full(&self) -> bool {
        self.known.len() > MAX_KINDS
    }

    /// None if it is not at hand.
    #[inline(always)]
    pub fn recent_species(&self, key: u64) -> Option<&Species> {
        self.recent.get(place_of(key)).filter(|recent| recent.0 == key).map(|recent| &recent.1)
    }

    /// Brings a species to hand.
    pub fn recall(&mut self, key: u64, make: impl FnOnce() -> Result<(Usage, Requirements)>) -> Result<()> {
        let species = match self.species.get(&key) {
            Some(&known) => known,
            None => self.add_species(key, make)?,
        };
        room(&mut self.recent, 256, (key, species))[place_of(key)] = (key, species);
        Ok(())
    }

    fn add_species(&mut self, key: u64, make: impl FnOnce() -> Result<(Usage, Requirements)>) -> Result<Species> {
        let (index, (usage, needs)) = (self.species.len() as u32, make()?);
        if needs.size > 0 && !self.classes.contains(&needs.class) {
            self.classes.push(needs.class);
            // Then the order of a plan's heaps does not depend on earlier frames.
            self.classes.sort_unstable();
        }
        Ok(*self.species.entry(key).or_insert(Species { index, usage, needs }))
    }
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn list_resources(&mut self, kinds: &mut Kinds) -> Result<()> {
        let (decl, out, count) = (self.decl, &mut *self.out, self.decl.resources.len());
        out.kinds.resize(count, Kind::default());
        out.cells.resize(count, Part { resource: 0, range: Range::default() });
        out.lasting.clear();
        let (declared, own_kinds, cells, mut index) =
            (&decl.resources[..], &mut out.kinds[..count], &mut out.cells[..count], 0);
        while index < count {
            let (key, start) = (key_of(&declared[index]), index);
            let (kind, range) = match kinds.known.get(&key) {
                Some(&known) => known,
                None => kinds.add(decl, index, self.profile)?,
            };
            loop {
                (own_kinds[index], cells[index]) = (kind, Part { resource: index as u32, range });
                index += 1;
                if index == count || key_of(&declared[index]) != key {
                    break;
                }
            }
            if declared[start].origin != Origin::Transient {
                out.lasting.extend(start as u32..index as u32);
            }
        }
        Ok(())
    }
}

impl Kinds {
    #[cold]
    fn add(&mut self, decl: &Declaration, index: usize, profile: &Profile) -> Result<(Kind, Range)> {
        let declared @ ResourceDecl { desc, .. } = &decl.resources[index];
        check_desc(desc, &profile.limits).map_err(|problem| decl.misuse(usize::MAX, Some(index), None, problem))?;
        let telling_bits = match desc {
            Desc::Buffer { .. } => 255,
            desc if desc.is_volume() => u32::MAX,
            Desc::Texture(_) => 0,
        };
        let kind = Kind::new(self.known.len() as u32, telling_bits);
        Ok(*self.known.entry(key_of(declared)).or_insert((kind, desc.range())))
    }
}
