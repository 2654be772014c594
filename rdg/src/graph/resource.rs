//! A resource as a declaration holds it: plain bytes, so that resources compare in bulk.

use bytemuck::NoUninit;

use super::{Label, Span};
use crate::model::{Desc, Format, TextureDesc};
use crate::plan::Origin;

#[derive(Clone, Copy, Debug, NoUninit)]
#[repr(C)]
pub(crate) struct ResourceDecl {
    /// Of a buffer, it has the usage, and the halves of the size as its width and height.
    desc: TextureDesc,
    is_buffer: bool,
    pub origin: Origin,
    pub concurrent: bool,
    pub gated: bool,
    pub label: Label,
    /// In [`Structure::entries`](super::Structure::entries).
    pub entry: Span,
}

impl ResourceDecl {
    #[inline(always)]
    pub fn new(label: Label, desc: Desc, origin: Origin) -> ResourceDecl {
        let (desc, is_buffer) = match desc {
            Desc::Texture(desc) => (desc, false),
            Desc::Buffer { size, usage } => {
                (TextureDesc { usage, ..TextureDesc::d2(size as u32, (size >> 32) as u32, Format::R8) }, true)
            }
        };
        // Sharing a buffer between queue families costs nothing, unlike sharing an image.
        let concurrent = is_buffer && origin != Origin::Persistent;
        ResourceDecl { desc, is_buffer, origin, concurrent, gated: false, label, entry: Span::default() }
    }

    #[inline]
    pub fn desc(&self) -> Desc {
        let desc @ TextureDesc { width, height, usage, .. } = self.desc;
        let size = u64::from(height) << 32 | u64::from(width);
        if self.is_buffer { Desc::Buffer { size, usage } } else { Desc::Texture(desc) }
    }

    #[inline]
    pub fn texture(&self) -> Option<&TextureDesc> {
        (!self.is_buffer).then_some(&self.desc)
    }

    /// All of it but its label and its entry.
    #[inline]
    pub fn likeness(&self) -> (u64, u64, u64) {
        bytemuck::pod_read_unaligned::<[u64; 3]>(&bytemuck::bytes_of(self)[..24]).into()
    }
}
