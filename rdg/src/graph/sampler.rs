//! Samplers, as plain values.

use bytemuck::NoUninit;

/// How texels or mips are blended. The discriminants are Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(u8)]
pub enum Filter {
    /// The nearest one.
    Nearest,
    /// A linear blend.
    Linear,
}

/// What lies outside a texture. The discriminants are Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(u8)]
pub enum Wrap {
    /// It repeats.
    Repeat,
    /// It repeats, mirrored each time.
    Mirror,
    /// The edge goes on.
    Clamp,
    /// Transparent black.
    Border,
}

/// A depth, stencil or shadow test of a new value against a stored one. The discriminants are Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(u8)]
#[allow(missing_docs)]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// How a texture is sampled. The runtime makes and keeps the Vulkan object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Sampler {
    /// Between texels, when they are larger than pixels.
    pub magnify: Filter,
    /// Between texels, when they are smaller than pixels.
    pub minify: Filter,
    /// Between mips.
    pub mip: Filter,
    /// Along u, v and w.
    pub wrap: [Wrap; 3],
    /// The most taps of anisotropic filtering, capped by the device; 1 turns it off.
    pub anisotropy: u8,
    /// The test of a shadow sampler; `Never` for any other.
    pub compare: Compare,
}

// SAFETY: it is `repr(C)` and every field is made of single bytes, so it has no padding.
unsafe impl NoUninit for Sampler {}

impl Sampler {
    /// Trilinear, clamped to the edge.
    pub const LINEAR: Sampler = Sampler::filtered(Filter::Linear);
    /// The nearest texel of the nearest mip, clamped to the edge.
    pub const NEAREST: Sampler = Sampler::filtered(Filter::Nearest);

    const fn filtered(filter: Filter) -> Sampler {
        let wrap = [Wrap::Clamp; 3];
        Sampler { magnify: filter, minify: filter, mip: filter, wrap, anisotropy: 1, compare: Compare::Never }
    }

    /// With this wrap mode along every axis.
    pub const fn wrapped(self, wrap: Wrap) -> Sampler {
        Sampler { wrap: [wrap; 3], ..self }
    }

    /// As a shadow sampler with this test.
    pub const fn comparing(self, compare: Compare) -> Sampler {
        Sampler { compare, ..self }
    }

    /// Whether the format must support linear filtering. Shadow samplers are exempt.
    #[inline]
    pub(crate) fn filters(&self) -> bool {
        self.compare == Compare::Never && [self.magnify, self.minify, self.mip].contains(&Filter::Linear)
    }
}
