//! Descriptions of textures and buffers.

use std::fmt;

use bytemuck::{NoUninit, Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{Format, Range};

bitflags::bitflags! {
    /// Ways to use a resource or a format. For a graph's own resources they are inferred.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Pod, Zeroable)]
    #[repr(transparent)]
    pub struct Usage: u32 {
        /// The source of a copy, blit or read-back.
        const COPY_SRC = 1;
        /// The target of a copy, blit, clear or upload.
        const COPY_DST = 1 << 1;
        /// A sampled texture.
        const SAMPLED = 1 << 2;
        /// A storage image or storage buffer.
        const STORAGE = 1 << 3;
        /// A colour attachment.
        const COLOR = 1 << 4;
        /// A depth or stencil attachment.
        const DEPTH_STENCIL = 1 << 5;
        /// A texture that is viewed in another format.
        const REINTERPRET = 1 << 6;
        /// A uniform buffer.
        const UNIFORM = 1 << 7;
        /// A vertex buffer, or a format of vertex attributes.
        const VERTEX = 1 << 8;
        /// An index buffer.
        const INDEX = 1 << 9;
        /// Arguments of an indirect draw or dispatch.
        const INDIRECT = 1 << 10;
        /// A buffer that is reached by its address.
        const ADDRESS = 1 << 11;
        /// An acceleration structure.
        const ACCELERATION = 1 << 12;
        /// A format that can be filtered linearly.
        const FILTER = 1 << 13;
        /// A format that can be blended.
        const BLEND = 1 << 14;
        /// A format that can be the source of a blit.
        const BLIT_SRC = 1 << 15;
        /// A format that can be the target of a blit.
        const BLIT_DST = 1 << 16;
        /// A transient resource that several queues read at once.
        const CONCURRENT = 1 << 17;
    }
}

impl Usage {
    /// The bits that describe a format and are not chosen when a resource is made.
    pub const OF_FORMAT: Usage = Usage::FILTER.union(Usage::BLEND).union(Usage::BLIT_SRC).union(Usage::BLIT_DST);

    /// Every use of an ordinary buffer.
    pub const OF_BUFFER: Usage = Usage::COPY_SRC
        .union(Usage::COPY_DST)
        .union(Usage::STORAGE)
        .union(Usage::UNIFORM)
        .union(Usage::VERTEX)
        .union(Usage::INDEX)
        .union(Usage::INDIRECT)
        .union(Usage::ADDRESS);
}

/// The shape of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, NoUninit)]
#[repr(u8)]
pub enum TextureKind {
    /// One picture.
    D2,
    /// Layers of pictures.
    Array,
    /// Layers in sixes, which can be sampled by direction.
    Cube,
    /// A volume.
    D3,
}

/// A face of a cube, in Vulkan's layer order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Face {
    PosX,
    NegX,
    PosY,
    NegY,
    PosZ,
    NegZ,
}

impl Face {
    /// The six faces in layer order.
    pub const ALL: [Face; 6] = [Face::PosX, Face::NegX, Face::PosY, Face::NegY, Face::PosZ, Face::NegZ];

    /// The face's layer.
    pub const fn index(self) -> u32 {
        self as u32
    }
}

impl fmt::Display for Face {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["+X", "-X", "+Y", "-Y", "+Z", "-Z"][*self as usize])
    }
}

/// The size, shape and format of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, NoUninit)]
#[repr(C)]
pub struct TextureDesc {
    /// Texels across.
    pub width: u32,
    /// Texels down.
    pub height: u32,
    /// Layers of an array, faces of a cube or slices of a volume.
    pub layers: u32,
    /// A graph adds what it infers. For a persistent texture, empty means all that the format allows.
    pub usage: Usage,
    /// The format.
    pub format: Format,
    /// The shape.
    pub kind: TextureKind,
    /// The number of mips.
    pub mips: u8,
    /// Samples per texel.
    pub samples: u8,
}

impl TextureDesc {
    /// A 2D texture with one mip.
    pub const fn d2(width: u32, height: u32, format: Format) -> Self {
        Self { width, height, layers: 1, usage: Usage::empty(), format, kind: TextureKind::D2, mips: 1, samples: 1 }
    }

    /// An array of 2D layers.
    pub const fn array(width: u32, height: u32, layers: u32, format: Format) -> Self {
        Self { layers, kind: TextureKind::Array, ..Self::d2(width, height, format) }
    }

    /// A cube. Raise `layers` to a multiple of six for an array of cubes.
    pub const fn cube(size: u32, format: Format) -> Self {
        Self { layers: 6, kind: TextureKind::Cube, ..Self::d2(size, size, format) }
    }

    /// A volume.
    pub const fn d3(width: u32, height: u32, depth: u32, format: Format) -> Self {
        Self { layers: depth, kind: TextureKind::D3, ..Self::d2(width, height, format) }
    }

    /// With this many mips.
    pub fn with_mips(self, mips: u32) -> Self {
        Self { mips: narrow(mips), ..self }
    }

    /// With every mip down to one texel.
    pub fn all_mips(self) -> Self {
        self.with_mips(self.max_mips())
    }

    /// With this many samples per texel.
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples: narrow(samples), ..self }
    }

    /// With this usage.
    pub const fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// The length of a full mip chain.
    pub fn max_mips(&self) -> u32 {
        let [width, height, depth] = self.extent(0);
        u32::BITS - (width | height | depth).leading_zeros()
    }

    /// Width, height and depth of a mip. Only a volume has a depth above 1.
    #[inline]
    pub fn extent(&self, mip: u32) -> [u32; 3] {
        let depth = if self.kind == TextureKind::D3 { self.layers } else { 1 };
        [self.width, self.height, depth].map(|side| side.checked_shr(mip).unwrap_or(0).max(1))
    }

    /// The whole texture.
    #[inline]
    pub const fn range(&self) -> Range {
        Range { start: 0, end: self.layers, mip: 0, mips: self.mips, aspects: self.format.aspects() }
    }

    /// Bytes that `range` takes in a buffer: largest mip first, in each mip layer after layer, with no padding.
    pub fn packed_bytes(&self, range: &Range) -> u64 {
        let layers = if self.kind == TextureKind::D3 { 1 } else { range.count() };
        let mips = range.mip_range().map(|mip| self.format.packed_bytes(range.aspects, self.extent(mip)));
        mips.fold(0, u64::saturating_add).saturating_mul(layers.into())
    }
}

/// Saturates, so that an absurd count is still refused when the graph is checked.
fn narrow(count: u32) -> u8 {
    count.try_into().unwrap_or(u8::MAX)
}

impl fmt::Display for TextureDesc {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { width, height, layers, format, .. } = self;
        match self.kind {
            TextureKind::D2 => write!(f, "{width}x{height} {format:?}")?,
            TextureKind::Cube if *layers == 6 && width == height => write!(f, "{width} cube {format:?}")?,
            TextureKind::D3 => write!(f, "{width}x{height}x{layers} {format:?}")?,
            _ => write!(f, "{width}x{height} {format:?}, {layers} layers")?,
        }
        for (count, noun) in [(self.mips, "mips"), (self.samples, "samples")] {
            if count != 1 {
                write!(f, ", {count} {noun}")?;
            }
        }
        Ok(())
    }
}

/// The description of any resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Desc {
    /// A texture.
    Texture(TextureDesc),
    /// A buffer.
    Buffer {
        /// Bytes; less than 4 GiB.
        size: u64,
        /// A graph adds what it infers.
        usage: Usage,
    },
}

impl Desc {
    /// The whole resource.
    #[inline]
    pub fn range(&self) -> Range {
        match self {
            Desc::Texture(desc) => desc.range(),
            Desc::Buffer { size, .. } => Range::bytes(0, (*size).try_into().unwrap_or(u32::MAX)),
        }
    }

    /// The usage that the description names.
    #[inline]
    pub fn usage(&self) -> Usage {
        match *self {
            Desc::Texture(TextureDesc { usage, .. }) | Desc::Buffer { usage, .. } => usage,
        }
    }

    /// The description of a texture; `None` for a buffer.
    #[inline]
    pub fn texture(&self) -> Option<&TextureDesc> {
        match self {
            Desc::Texture(desc) => Some(desc),
            Desc::Buffer { .. } => None,
        }
    }

    /// Whether this is a 3D texture, whose slices share a layout.
    #[inline]
    pub fn is_volume(&self) -> bool {
        self.texture().is_some_and(|desc| desc.kind == TextureKind::D3)
    }
}

impl fmt::Display for Desc {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Desc::Texture(desc) => desc.fmt(f),
            Desc::Buffer { size, .. } => write!(f, "{size} bytes"),
        }
    }
}
