//! Lists a frame's resources.
//!
//! Resources that are described alike are of one *kind*, which is checked once and then remembered.

use rustc_hash::FxHashMap;

use super::{Frame, Part, check_desc};
use crate::error::Result;
use crate::graph::Declaration;
use crate::model::{Desc, Profile, Range};
use crate::plan::Origin;

/// All are forgotten when there are this many, so that a size that changes each frame costs no memory.
const MAX_KINDS: usize = 4096;

/// Equal for resources that are described alike.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Kind(u64);

impl Kind {
    /// `telling_bits` are those of a view's first layer or byte that any rule looks at.
    #[inline]
    pub fn new(index: u32, telling_bits: u32) -> Kind {
        Kind(bytemuck::cast([index, telling_bits]))
    }

    #[inline]
    pub fn index(self) -> u32 {
        bytemuck::cast::<_, [u32; 2]>(self.0)[0]
    }

    /// Takes a resource of this kind and the start of a view, as a binding has them in one word, and leaves what tells.
    #[inline]
    pub fn tell(self, word: u64) -> u64 {
        (word | bytemuck::cast::<_, u64>([u32::MAX, 0])) & self.0
    }
}

#[derive(Default)]
pub(super) struct Kinds {
    known: FxHashMap<(u64, u64, u64), (Kind, Range)>,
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
            let (key, start) = (declared[index].likeness(), index);
            let (kind, range) = match kinds.known.get(&key) {
                Some(&known) => known,
                None => kinds.add(decl, index, self.profile)?,
            };
            loop {
                (own_kinds[index], cells[index]) = (kind, Part { resource: index as u32, range });
                index += 1;
                if index == count || declared[index].likeness() != key {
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
    pub fn is_full(&self) -> bool {
        self.known.len() > MAX_KINDS
    }

    #[cold]
    fn add(&mut self, decl: &Declaration, index: usize, profile: &Profile) -> Result<(Kind, Range)> {
        let desc = &decl.resources[index].desc();
        check_desc(desc, &profile.limits).map_err(|problem| decl.misuse(usize::MAX, Some(index), None, problem))?;
        let telling_bits = match desc {
            Desc::Buffer { .. } => 255,
            desc if desc.is_volume() => u32::MAX,
            Desc::Texture(_) => 0,
        };
        let kind = Kind::new(self.known.len() as u32, telling_bits);
        Ok(*self.known.entry(decl.resources[index].likeness()).or_insert((kind, desc.range())))
    }
}
