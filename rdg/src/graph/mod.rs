//! What a user declares, as flat data. Touches no device.

mod attachment;
mod binding;
mod code;
mod command;
mod declaration;
mod handle;
mod index;
mod name;
mod params;
mod region;
mod reorder;
mod resource;
mod sampler;
mod shape;
mod words;

pub use attachment::{Attachment, ClearValue};
pub(crate) use binding::*;
pub(crate) use code::Code;
pub(crate) use command::*;
pub(crate) use declaration::*;
pub use handle::{Buffer, PassId, Resource, Texture};
pub(crate) use index::*;
pub use name::Name;
pub use params::{Address, ParamWriter, Params, Read, ReadWrite, Sampled, Uniform, Write};
pub use region::{Rect, Region};
pub(crate) use resource::ResourceDecl;
pub(crate) use sampler::PackedSampler;
pub use sampler::{Compare, Filter, Sampler, Wrap};
pub use shape::{Field, Scalar, Shape, Slot};
pub(crate) use words::Words;
