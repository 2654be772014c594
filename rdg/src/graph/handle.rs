//! Handles to the resources and passes of one graph, and views of their parts.

use std::ops::{Bound, RangeBounds};

use super::{Binding, Marks, Words};
use crate::model::{Aspects, Desc, Face, Format, Range, TextureDesc, TextureKind};

/// A pass of the current graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassId {
    pub(crate) index: u32,
    pub(crate) graph: u32,
}

/// A view of a texture or of a buffer. Calls that take either accept `impl Into<Resource>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    pub(crate) words: Words,
    /// The graph that made the handle; 0 for a static resource, which any graph may use, and for an upload.
    pub(crate) graph: u32,
}

impl Resource {
    #[inline]
    pub(crate) fn whole(index: u32, graph: u32, desc: &Desc) -> Resource {
        let format = desc.texture().map_or(Format::R8, |desc| desc.format);
        let marks = if graph == 0 { Marks::STATIC } else { Marks::empty() };
        Resource::new(Binding { resource: index, range: desc.range(), format, marks, ..Binding::NONE }, graph)
    }

    #[inline]
    pub(crate) fn new(binding: Binding, graph: u32) -> Resource {
        Resource { words: Words::of(binding), graph }
    }

    #[inline]
    pub(crate) fn binding(&self) -> Binding {
        self.words.get()
    }

    /// Takes `part` of the `count` items from `first` on. A mistake is marked, and reported where the view is used.
    #[inline]
    fn narrow(&mut self, first: u64, count: u64, part: impl RangeBounds<u64>) -> (u32, u32) {
        let start = match part.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match part.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => count,
        };
        if start < end && end <= count {
            return ((first + start) as u32, (first + end) as u32);
        }
        std::hint::cold_path();
        self.words.mark(Marks::ESCAPED);
        let absolute = |index: u64| first.saturating_add(index).try_into().unwrap_or(u32::MAX);
        (absolute(start), absolute(end))
    }

    #[inline]
    fn span(mut self, part: impl RangeBounds<u64>) -> Resource {
        let range = self.words.range();
        let (start, end) = self.narrow(range.start.into(), range.count().into(), part);
        self.words.set_span(start, end);
        self
    }
}

#[inline]
fn widened(part: impl RangeBounds<u32>) -> (Bound<u64>, Bound<u64>) {
    (part.start_bound().map(|&start| start.into()), part.end_bound().map(|&end| end.into()))
}

/// A view of a texture, valid in the graph that made it.
///
/// Views narrow like slices: indices count from the view's own first mip and layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    pub(crate) view: Resource,
    pub(crate) desc: TextureDesc,
}

impl Texture {
    /// One mip.
    #[inline]
    pub fn mip(self, mip: u32) -> Texture {
        self.mip_range(mip..=mip)
    }

    /// Several mips.
    #[inline]
    pub fn mip_range(mut self, mips: impl RangeBounds<u32>) -> Texture {
        let range = self.range();
        let (start, end) = self.view.narrow(range.mip.into(), range.mips.into(), widened(mips));
        let [mip, mips] = [start, end.saturating_sub(start)].map(|count| count.try_into().unwrap_or(u8::MAX));
        self.view.words.set_mips(mip, mips);
        self
    }

    /// One layer of an array or cube. Of a volume, one slice to render to.
    #[inline]
    pub fn layer(self, layer: u32) -> Texture {
        self.layer_range(layer..=layer)
    }

    /// Several layers.
    #[inline]
    pub fn layer_range(self, layers: impl RangeBounds<u32>) -> Texture {
        Texture { view: self.view.span(widened(layers)), ..self }
    }

    /// One face of a cube.
    #[inline]
    pub fn face(self, face: Face) -> Texture {
        self.layer(face.index())
    }

    /// Only the depth or only the stencil. Sampling a view of both reads the depth.
    #[inline]
    pub fn aspect(mut self, aspects: Aspects) -> Texture {
        self.view.words.set_aspects(aspects);
        self
    }

    /// The same bits seen in another format of the same texel size, by shaders and as an attachment.
    pub fn reinterpret(mut self, format: Format) -> Texture {
        self.view.words.set_format(format);
        self
    }

    /// The description of the whole texture.
    #[inline]
    pub fn desc(&self) -> TextureDesc {
        self.desc
    }

    /// The part of the texture that this view covers.
    #[inline]
    pub fn range(&self) -> Range {
        self.view.words.range()
    }

    /// The view's format.
    pub fn format(&self) -> Format {
        self.view.binding().format
    }

    /// Width, height and depth of the view's first mip.
    #[inline]
    pub fn extent(&self) -> [u32; 3] {
        self.desc.extent(self.range().mip.into())
    }

    /// The number of mips in the view.
    pub fn mips(&self) -> u32 {
        self.range().mips.into()
    }

    /// The number of layers in the view; 1 for a volume.
    #[inline]
    pub fn layers(&self) -> u32 {
        if self.desc.kind == TextureKind::D3 { 1 } else { self.range().count() }
    }

    /// The work groups of size `group` that cover the view's first mip, with its layers or slices along z.
    ///
    /// No number of empty groups does, so a side of zero gives counts that `execute` refuses.
    #[inline]
    pub fn groups(&self, group: [u32; 3]) -> [u32; 3] {
        if group[0] == 0 || group[1] == 0 || group[2] == 0 {
            return [u32::MAX; 3];
        }
        let [width, height, depth] = self.extent();
        [width.div_ceil(group[0]), height.div_ceil(group[1]), (depth * self.layers()).div_ceil(group[2])]
    }

    /// Whether both are views of one texture that share a mip and layer.
    pub fn overlaps(&self, other: &Texture) -> bool {
        (self.view.graph, self.view.binding().resource) == (other.view.graph, other.view.binding().resource)
            && self.range().intersection(&other.range()).is_some()
    }
}

/// A view of a buffer, valid in the graph that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer(pub(crate) Resource);

impl Buffer {
    /// Some bytes, counted from the start of this view.
    #[inline]
    pub fn slice(self, bytes: impl RangeBounds<u64>) -> Buffer {
        Buffer(self.0.span(bytes))
    }

    /// Bytes in the view.
    pub fn size(&self) -> u64 {
        self.0.words.range().count().into()
    }
}

impl From<Texture> for Resource {
    #[inline]
    fn from(texture: Texture) -> Resource {
        texture.view
    }
}

impl From<Buffer> for Resource {
    #[inline]
    fn from(buffer: Buffer) -> Resource {
        buffer.0
    }
}
