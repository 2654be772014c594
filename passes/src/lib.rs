//! Copy, mip, sky-light and mesh passes for rdg.

mod error;

pub use error::{Error, Result};
