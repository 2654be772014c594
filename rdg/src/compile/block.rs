//! The memory of a transient resource.

use super::Packed;
use crate::graph::NONE;
use crate::model::Usage;

/// The memory that a resource needs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Requirements {
    pub size: u64,
    pub alignment: u32,
    /// The memory types it may lie in. Only equal classes share a heap.
    pub class: u32,
}

impl Requirements {
    /// The class of all buffers. It is no image's, so linear and tiled memory are never neighbours.
    pub const BUFFERS: u32 = 0;

    /// A buffer is a range of its heap's one Vulkan buffer, aligned for any use.
    pub fn of_buffer(size: u64) -> Requirements {
        Requirements { size: size.next_multiple_of(256), alignment: 256, class: Self::BUFFERS }
    }
}

/// All that is done with some memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    pub scope: Packed,
    /// A pass that used it last, if `scope` is not empty.
    pub pass: u32,
}

impl Footprint {
    #[inline]
    pub fn join(self, other: Footprint) -> Footprint {
        Footprint { scope: self.scope | other.scope, pass: self.pass.max(other.pass) }
    }
}

/// Bytes that are needed from one level to another, both included.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Block {
    pub needs: Requirements,
    /// Equal for blocks that one image could serve.
    pub species: u32,
    /// Of its resource, whether or not that has memory here.
    pub usage: Usage,
    pub levels: [u32; 2],
    /// The packer counts it through all the heaps of its class; afterwards it is within `heap`.
    pub offset: u64,
    pub heap: u32,
    /// A block that had its first byte before it, if one is known. The packer names only one that had just the same bytes.
    pub follows: u32,
    /// What it does with these bytes, and what was done with them before.
    pub footprint: Footprint,
    pub inherited: Footprint,
}

impl Block {
    pub const UNUSED: Block = {
        let (needs, nothing) =
            (Requirements { size: 0, alignment: 0, class: 0 }, Footprint { scope: Packed::empty(), pass: 0 });
        Block {
            needs,
            species: 0,
            usage: Usage::empty(),
            levels: [NONE, 0],
            offset: 0,
            heap: 0,
            follows: 0,
            footprint: nothing,
            inherited: nothing,
        }
    };

    /// Whether it takes memory of this class.
    #[inline]
    pub(super) fn is_of(&self, class: u32) -> bool {
        self.needs.class == class && self.needs.size > 0
    }

    /// Whether the readers of a cell may run on several queues at once.
    pub fn is_shared(&self) -> bool {
        self.usage.contains(Usage::CONCURRENT)
    }

    /// Whether one image serves both.
    #[inline]
    pub fn has_image_of(&self, other: &Block) -> bool {
        (self.species, self.heap, self.offset) == (other.species, other.heap, other.offset)
    }

    /// The first of `offsets`, which are in order, from `start` on, if it can lie there and end by `end`.
    #[inline]
    pub(super) fn first_of(&self, offsets: &[u64], start: u64, end: u64, heap: u64) -> Option<u64> {
        let first = offsets.get(offsets.partition_point(|&offset| offset < start)).copied();
        first.filter(|&offset| offset + self.needs.size <= end && self.fit(offset, heap) == offset)
    }

    /// The first offset from `start` at which it is aligned and within one heap.
    #[inline]
    pub(super) fn fit(&self, start: u64, heap: u64) -> u64 {
        let offset = (start + u64::from(self.needs.alignment) - 1) & !(u64::from(self.needs.alignment) - 1);
        if (offset ^ (offset + self.needs.size - 1)) < heap { offset } else { offset.next_multiple_of(heap) }
    }
}
