//! A view of a resource, as a command refers to it.

use bytemuck::{NoUninit, Pod, Zeroable};

use super::{NONE, PackedSampler, Sampler};
use crate::model::{Effect, Format, Range};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
    #[repr(transparent)]
    pub(crate) struct Marks: u8 {
        const READS = 1;
        const WRITES = 1 << 1;
        const DISCARDS = 1 << 2;
        /// `resource` is the id of a static resource.
        const STATIC = 1 << 3;
        /// `range` is in the frame's upload memory.
        const UPLOAD = 1 << 4;
        /// The view was narrowed past its own bounds.
        const ESCAPED = 1 << 5;
        /// The handle came from another graph.
        const FOREIGN = 1 << 6;
    }
}

/// A view that a command refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub(crate) struct Binding {
    pub resource: u32,
    pub range: Range,
    pub sampler: PackedSampler,
    pub format: Format,
    pub marks: Marks,
    pub unused: u16,
}

impl Binding {
    pub const NONE: Binding = Binding {
        resource: NONE,
        range: Range::bytes(0, 0),
        sampler: Sampler::NEAREST.pack(),
        format: Format::R8,
        marks: Marks::empty(),
        unused: 0,
    };

    /// The index of the resource, if the graph tracks it.
    #[inline]
    pub fn tracked(&self) -> Option<usize> {
        let untracked = self.resource == NONE || self.marks.intersects(Marks::STATIC | Marks::FOREIGN);
        (!untracked).then_some(self.resource as usize)
    }

    /// What the marks say is done to the contents.
    #[inline]
    pub fn effect(&self) -> Effect {
        match (self.marks.contains(Marks::WRITES), self.marks.contains(Marks::READS)) {
            (false, _) => Effect::Read,
            (true, true) => Effect::ReadWrite,
            (true, false) if self.marks.contains(Marks::DISCARDS) => Effect::Overwrite,
            (true, false) => Effect::Write,
        }
    }
}
