//! A part of a resource.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// The planes of a texture. The bits are Vulkan's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Pod, Zeroable)]
    #[repr(transparent)]
    pub struct Aspects: u16 {
        /// Colour.
        const COLOR = 1;
        /// Depth.
        const DEPTH = 2;
        /// Stencil.
        const STENCIL = 4;
    }
}

impl Aspects {
    /// The one of these that a shader samples.
    #[inline]
    pub(crate) fn sampled(self) -> Aspects {
        if self.contains(Aspects::DEPTH) { Aspects::DEPTH } else { self }
    }
}

/// Aspects, mips and layers of a texture, or bytes of a buffer.
///
/// `start..end` counts layers (a cube's faces, a 3D texture's slices) or bytes. A buffer has no aspects and one mip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Range {
    /// The first layer or byte.
    pub start: u32,
    /// One past the last layer or byte.
    pub end: u32,
    /// The first mip.
    pub mip: u8,
    /// The number of mips.
    pub mips: u8,
    /// Empty for a buffer.
    pub aspects: Aspects,
}

impl Range {
    /// Bytes `start..end` of a buffer.
    pub const fn bytes(start: u32, end: u32) -> Range {
        Range { start, end, mip: 0, mips: 1, aspects: Aspects::empty() }
    }

    /// The number of layers or bytes.
    pub const fn count(&self) -> u32 {
        self.end.saturating_sub(self.start)
    }

    /// The mips, as numbers.
    pub const fn mip_range(&self) -> std::ops::Range<u32> {
        self.mip as u32..self.mip as u32 + self.mips as u32
    }

    /// Whether `other` is not empty and lies within this range.
    pub fn contains(&self, other: &Range) -> bool {
        (self.start <= other.start && other.start < other.end && other.end <= self.end)
            && (self.mip <= other.mip && other.mips > 0 && other.mip_range().end <= self.mip_range().end)
            && (self.aspects.contains(other.aspects) && self.aspects.is_empty() == other.aspects.is_empty())
    }

    /// The part that both ranges cover, if any.
    pub fn intersection(&self, other: &Range) -> Option<Range> {
        let mip = self.mip.max(other.mip);
        let mips = self.mip_range().end.min(other.mip_range().end).saturating_sub(mip.into()) as u8;
        let (start, end) = (self.start.max(other.start), self.end.min(other.end));
        Some(Range { start, end, mip, mips, aspects: self.aspects & other.aspects }).filter(|both| self.contains(both))
    }

    /// Moved along its layers or bytes, wrapping around.
    #[inline]
    pub(crate) fn shifted(self, by: u32) -> Range {
        Range { start: self.start.wrapping_add(by), end: self.end.wrapping_add(by), ..self }
    }

    /// Grows to cover `next` too, if that follows directly and together they form a range.
    pub(crate) fn join(&mut self, next: &Range) -> bool {
        if (Range { start: self.end, end: next.end, ..*self }) == *next {
            self.end = next.end;
        } else if (Range { mip: self.mip + self.mips, mips: next.mips, ..*self }) == *next {
            self.mips += next.mips;
        } else {
            return false;
        }
        true
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let span = |noun: &str, span: std::ops::Range<u32>| match span.len() {
            1 => format!("{noun} {}", span.start),
            _ => format!("{noun}s {span:?}"),
        };
        let aspect = match self.aspects {
            Aspects::DEPTH => "depth, ",
            Aspects::STENCIL => "stencil, ",
            none if none.is_empty() => return f.write_str(&span("byte", self.start..self.end)),
            _ => "",
        };
        write!(f, "{aspect}{}, {}", span("mip", self.mip_range()), span("layer", self.start..self.end))
    }
}
