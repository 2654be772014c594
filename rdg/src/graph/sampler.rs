//! Samplers, as plain values.

use bytemuck::NoUninit;

/// How texels or mips are blended. The discriminants are Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Filter {
    /// The nearest one.
    Nearest,
    /// A linear blend.
    Linear,
}

/// What lies outside a texture. The discriminants are Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// A sampler in one word, so that bindings are small and compare as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(transparent)]
pub(crate) struct PackedSampler(u32);

impl PackedSampler {
    pub fn unpack(self) -> Sampler {
        use Compare::*;
        let field = |place: u32| (self.0 >> (3 * place) & 7) as usize;
        let [magnify, minify, mip] = [0, 1, 2].map(|place| [Filter::Nearest, Filter::Linear][field(place)]);
        let wrap = [3, 4, 5].map(|place| [Wrap::Repeat, Wrap::Mirror, Wrap::Clamp, Wrap::Border][field(place)]);
        let compare = [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always][field(6)];
        Sampler { magnify, minify, mip, wrap, compare, anisotropy: (self.0 >> 24) as u8 }
    }
}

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

    #[inline]
    pub(crate) const fn pack(self) -> PackedSampler {
        let filters = self.magnify as u32 | (self.minify as u32) << 3 | (self.mip as u32) << 6;
        let wraps = (self.wrap[0] as u32) << 9 | (self.wrap[1] as u32) << 12 | (self.wrap[2] as u32) << 15;
        PackedSampler(filters | wraps | (self.compare as u32) << 18 | (self.anisotropy as u32) << 24)
    }

    /// Whether the format must support linear filtering. Shadow samplers are exempt.
    #[inline]
    pub(crate) fn filters(&self) -> bool {
        self.compare == Compare::Never && [self.magnify, self.minify, self.mip].contains(&Filter::Linear)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_loses_nothing() {
        let wrap = [Wrap::Border, Wrap::Repeat, Wrap::Mirror];
        let odd =
            Sampler { minify: Filter::Nearest, wrap, anisotropy: 255, ..Sampler::LINEAR.comparing(Compare::Always) };
        for sampler in [odd, Sampler::LINEAR, Sampler::NEAREST.comparing(Compare::Greater)] {
            assert_eq!(sampler.pack().unpack(), sampler);
        }
    }
}
