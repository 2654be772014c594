//! Copy, mip, sky-light and mesh passes for rdg.

mod error;
pub mod sky;

pub use error::{Error, Result};
