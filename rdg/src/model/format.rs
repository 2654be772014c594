//! Texel and vertex formats.

use ash::vk;
use serde::{Deserialize, Serialize};

use super::Aspects;

/// How a shader sees the channels of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Numeric {
    /// Floats, normalised integers and depth.
    Float,
    /// Signed integers.
    Int,
    /// Unsigned integers and stencil.
    Uint,
}

macro_rules! formats {
    ($($name:ident = $raw:ident, $bytes:literal, $channels:literal, $numeric:ident;)*) => {
        /// A format. A bare name such as `RGBA8` is unsigned normalised; the suffixes are F for float,
        /// U and I for integers and S for signed normalised.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, bytemuck::NoUninit)]
        #[repr(u8)]
        pub enum Format {
            $(#[doc = concat!("`VK_FORMAT_", stringify!($raw), "`")] $name,)*
        }

        impl Format {
            /// Every format, in the order of their discriminants.
            pub const ALL: &[Format] = &[$(Format::$name),*];

            const fn facts(self) -> (vk::Format, u32, u32, Numeric) {
                const FACTS: &[(vk::Format, u32, u32, Numeric)] =
                    &[$((vk::Format::$raw, $bytes, $channels, Numeric::$numeric)),*];
                FACTS[self as usize]
            }
        }
    };
}

formats! {
    R8 = R8_UNORM, 1, 1, Float;
    R8S = R8_SNORM, 1, 1, Float;
    R8U = R8_UINT, 1, 1, Uint;
    R8I = R8_SINT, 1, 1, Int;
    RG8 = R8G8_UNORM, 2, 2, Float;
    RG8S = R8G8_SNORM, 2, 2, Float;
    RG8U = R8G8_UINT, 2, 2, Uint;
    RG8I = R8G8_SINT, 2, 2, Int;
    RGBA8 = R8G8B8A8_UNORM, 4, 4, Float;
    RGBA8S = R8G8B8A8_SNORM, 4, 4, Float;
    RGBA8U = R8G8B8A8_UINT, 4, 4, Uint;
    RGBA8I = R8G8B8A8_SINT, 4, 4, Int;
    RGBA8Srgb = R8G8B8A8_SRGB, 4, 4, Float;
    BGRA8 = B8G8R8A8_UNORM, 4, 4, Float;
    BGRA8Srgb = B8G8R8A8_SRGB, 4, 4, Float;
    R16 = R16_UNORM, 2, 1, Float;
    R16S = R16_SNORM, 2, 1, Float;
    R16U = R16_UINT, 2, 1, Uint;
    R16I = R16_SINT, 2, 1, Int;
    R16F = R16_SFLOAT, 2, 1, Float;
    RG16 = R16G16_UNORM, 4, 2, Float;
    RG16S = R16G16_SNORM, 4, 2, Float;
    RG16U = R16G16_UINT, 4, 2, Uint;
    RG16I = R16G16_SINT, 4, 2, Int;
    RG16F = R16G16_SFLOAT, 4, 2, Float;
    RGBA16 = R16G16B16A16_UNORM, 8, 4, Float;
    RGBA16S = R16G16B16A16_SNORM, 8, 4, Float;
    RGBA16U = R16G16B16A16_UINT, 8, 4, Uint;
    RGBA16I = R16G16B16A16_SINT, 8, 4, Int;
    RGBA16F = R16G16B16A16_SFLOAT, 8, 4, Float;
    R32U = R32_UINT, 4, 1, Uint;
    R32I = R32_SINT, 4, 1, Int;
    R32F = R32_SFLOAT, 4, 1, Float;
    RG32U = R32G32_UINT, 8, 2, Uint;
    RG32I = R32G32_SINT, 8, 2, Int;
    RG32F = R32G32_SFLOAT, 8, 2, Float;
    RGB32U = R32G32B32_UINT, 12, 3, Uint;
    RGB32I = R32G32B32_SINT, 12, 3, Int;
    RGB32F = R32G32B32_SFLOAT, 12, 3, Float;
    RGBA32U = R32G32B32A32_UINT, 16, 4, Uint;
    RGBA32I = R32G32B32A32_SINT, 16, 4, Int;
    RGBA32F = R32G32B32A32_SFLOAT, 16, 4, Float;
    RGB10A2 = A2B10G10R10_UNORM_PACK32, 4, 4, Float;
    RGB10A2U = A2B10G10R10_UINT_PACK32, 4, 4, Uint;
    RG11B10F = B10G11R11_UFLOAT_PACK32, 4, 3, Float;
    RGB9E5 = E5B9G9R9_UFLOAT_PACK32, 4, 3, Float;
    D16 = D16_UNORM, 2, 1, Float;
    D32 = D32_SFLOAT, 4, 1, Float;
    D24S8 = D24_UNORM_S8_UINT, 4, 2, Float;
    D32S8 = D32_SFLOAT_S8_UINT, 5, 2, Float;
    S8 = S8_UINT, 1, 1, Uint;
    BC1 = BC1_RGBA_UNORM_BLOCK, 8, 4, Float;
    BC1Srgb = BC1_RGBA_SRGB_BLOCK, 8, 4, Float;
    BC3 = BC3_UNORM_BLOCK, 16, 4, Float;
    BC3Srgb = BC3_SRGB_BLOCK, 16, 4, Float;
    BC4 = BC4_UNORM_BLOCK, 8, 1, Float;
    BC5 = BC5_UNORM_BLOCK, 16, 2, Float;
    BC6H = BC6H_UFLOAT_BLOCK, 16, 3, Float;
    BC7 = BC7_UNORM_BLOCK, 16, 4, Float;
    BC7Srgb = BC7_SRGB_BLOCK, 16, 4, Float;
}

impl Format {
    /// The Vulkan format.
    pub const fn raw(self) -> vk::Format {
        self.facts().0
    }

    /// The format that stands for `raw`, if there is one.
    pub fn from_raw(raw: vk::Format) -> Option<Format> {
        Self::ALL.iter().copied().find(|format| format.raw() == raw)
    }

    /// Bytes in a texel, or in a block of a compressed format.
    pub const fn bytes(self) -> u32 {
        self.facts().1
    }

    /// The number of channels.
    pub const fn channels(self) -> u32 {
        self.facts().2
    }

    /// How a shader sees the channels.
    pub const fn numeric(self) -> Numeric {
        self.facts().3
    }

    /// Texels along each side of a block: 4 if compressed, else 1.
    pub const fn block_side(self) -> u32 {
        if self as u8 >= Self::BC1 as u8 { 4 } else { 1 }
    }

    /// Colour, or depth and stencil.
    pub const fn aspects(self) -> Aspects {
        match self {
            Self::D16 | Self::D32 => Aspects::DEPTH,
            Self::D24S8 | Self::D32S8 => Aspects::DEPTH.union(Aspects::STENCIL),
            Self::S8 => Aspects::STENCIL,
            _ => Aspects::COLOR,
        }
    }

    /// The same bits without the sRGB curve.
    pub const fn linear(self) -> Format {
        match self {
            Self::RGBA8Srgb => Self::RGBA8,
            Self::BGRA8Srgb => Self::BGRA8,
            Self::BC1Srgb => Self::BC1,
            Self::BC3Srgb => Self::BC3,
            Self::BC7Srgb => Self::BC7,
            other => other,
        }
    }

    /// Whether sampling decodes, and rendering encodes, the sRGB curve.
    pub fn is_srgb(self) -> bool {
        self.linear() != self
    }

    /// Whether a texture of this format can be viewed as, or copied to, `other`.
    pub fn is_compatible(self, other: Format) -> bool {
        let plain = |format: Format| format.aspects() == Aspects::COLOR && format.block_side() == 1;
        self.linear() == other.linear() || (plain(self) && plain(other) && self.bytes() == other.bytes())
    }

    /// Bytes that one layer of `extent` takes in a buffer, tightly packed. Depth and stencil are copied apart.
    pub fn packed_bytes(self, aspects: Aspects, [width, height, depth]: [u32; 3]) -> u64 {
        let bytes = match self {
            Self::D24S8 | Self::D32S8 if aspects == Aspects::STENCIL => 1,
            Self::D32S8 => 4,
            _ => self.bytes(),
        };
        let side = self.block_side();
        let blocks = u64::from(width.div_ceil(side)) * u64::from(height.div_ceil(side));
        blocks.saturating_mul(u64::from(depth) * u64::from(bytes))
    }
}
