//! Copy, mip, sky-light and mesh passes for rdg.

mod error;
pub mod mesh;
pub mod post;
pub mod shading;
pub mod sky;

pub use error::{Error, Result};
