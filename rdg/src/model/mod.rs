//! The plain vocabulary that every layer shares: formats, descriptions, ranges and synchronisation states.

mod desc;
mod format;
mod profile;
mod range;
mod stats;
mod sync;

pub use desc::{Desc, Face, TextureDesc, TextureKind, Usage};
pub use format::{Format, Numeric};
pub use profile::{Features, Limits, Profile};
pub use range::{Aspects, Range};
pub use stats::Stats;
pub use sync::{Access, Effect, Layout, Queue, Stages, State};
