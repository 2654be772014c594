//! What a filtered sky looks like.

use super::{Ladder, invalid};
use crate::Result;

/// The largest cube.
pub const MAX_SIZE: u32 = 4096;

/// How the specular mips are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// A tree gather that is within about half a percent of the exact convolution.
    #[default]
    Best,
    /// The same gather over fewer nodes, for every frame.
    Fast,
    /// Unreal Engine 4's importance sampling, as a reference.
    Unreal(Form),
}

/// How the passes of [`Filter::Unreal`] run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One dispatch for each mip.
    Compute,
    /// One raster pass for each mip and face.
    Raster,
}

/// The shape of the specular cube, and how it is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Texels along an edge of the top mip: any number from 1 to [`MAX_SIZE`].
    pub size: u32,
    /// How many mips; all of them if `None`.
    pub mips: Option<u32>,
    /// The algorithm.
    pub filter: Filter,
    /// The roughness of each mip.
    pub ladder: Ladder,
}

impl Default for Settings {
    fn default() -> Self {
        Self { size: 256, mips: None, filter: Filter::Best, ladder: Ladder::Linear }
    }
}

impl Settings {
    /// The number of mips, or why no cube has this shape.
    pub fn mip_count(&self) -> Result<u32> {
        let size = self.size;
        if !(1..=MAX_SIZE).contains(&size) {
            return Err(invalid(format!("the size is {size}, but must be from 1 to {MAX_SIZE}")));
        }
        let most = size.ilog2() + 1;
        match self.mips.unwrap_or(most) {
            mips if (1..=most).contains(&mips) => Ok(mips),
            mips => Err(invalid(format!("a cube of size {size} has from 1 to {most} mips, not {mips}"))),
        }
    }
}
