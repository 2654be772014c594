//! Attachments of raster passes, and clear values.

use bytemuck::{Pod, Zeroable};

use super::{Marks, Read, Texture, Write};

/// The bits of a clear: `[f32; 4]`, `[u32; 4]` or `[i32; 4]` for colour, an `f32` for depth, or `(depth, stencil)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct ClearValue(pub(crate) [u32; 4]);

impl ClearValue {
    /// Whether depth can be cleared to it.
    #[inline]
    pub(crate) fn is_depth(self) -> bool {
        (0.0..=1.0).contains(&f32::from_bits(self.0[0]))
    }
}

macro_rules! clear_values {
    ($($from:ty => |$value:pat_param| $bits:expr;)*) => {$(
        impl From<$from> for ClearValue {
            fn from($value: $from) -> ClearValue {
                ClearValue($bits)
            }
        }
    )*};
}

clear_values! {
    [f32; 4] => |color| color.map(f32::to_bits);
    glam::Vec4 => |color| color.to_array().map(f32::to_bits);
    [u32; 4] => |color| color;
    [i32; 4] => |color| color.map(i32::cast_unsigned);
    f32 => |depth| [depth.to_bits(), 0, 0, 0];
    (f32, u32) => |(depth, stencil)| [depth.to_bits(), stencil, 0, 0];
}

/// A target of a raster pass: one mip of a texture, and how rendering begins and ends.
///
/// | Given as | Meaning |
/// |---|---|
/// | `texture` | Draw over its contents, or over zero if it has none yet |
/// | `texture.cleared(value)` | Clear it first |
/// | `texture.overwrite()` | The pass covers every pixel |
/// | `texture.read()` | Test against depth or stencil without writing; the pass may also sample it |
/// | `texture.resolve_to(other)` | Resolve its samples into `other` at the end |
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    pub(crate) texture: Texture,
    pub(crate) clear: Option<ClearValue>,
    pub(crate) resolve: Option<Texture>,
}

impl Attachment {
    /// Resolves into `target` when the pass ends: the mean of float colours, otherwise the first sample.
    pub fn resolve_to(self, target: Texture) -> Attachment {
        Attachment { resolve: Some(target), ..self }
    }
}

impl Texture {
    /// As an attachment that starts with `value`.
    #[inline]
    pub fn cleared(self, value: impl Into<ClearValue>) -> Attachment {
        Attachment { clear: Some(value.into()), ..self.overwrite().into() }
    }

    /// As a multisampled attachment; see [`Attachment::resolve_to`].
    pub fn resolve_to(self, target: Texture) -> Attachment {
        Attachment::from(self).resolve_to(target)
    }
}

impl From<Texture> for Attachment {
    #[inline]
    fn from(mut texture: Texture) -> Attachment {
        texture.view.words.mark(Marks::WRITES);
        Attachment { texture, clear: None, resolve: None }
    }
}

impl From<Write<Texture>> for Attachment {
    #[inline]
    fn from(Write(texture): Write<Texture>) -> Attachment {
        texture.into()
    }
}

impl From<Read<Texture>> for Attachment {
    fn from(Read(texture): Read<Texture>) -> Attachment {
        Attachment { texture, clear: None, resolve: None }
    }
}
