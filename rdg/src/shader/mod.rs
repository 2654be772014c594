//! Shaders and pipelines as device-free values, and the matching of parameters to them.

mod block;
mod capability;
mod instructions;
mod layout;
mod limits;
mod link;
mod module;
mod outline;
mod pipeline;
mod programs;
mod raster;
mod rebind;
mod reflect;
mod sizes;

pub(crate) use layout::Transfer;
pub(crate) use link::{Entry, Link, Param};
pub use module::Shader;
pub use pipeline::{ComputePipeline, RasterPipeline};
pub(crate) use pipeline::{Intake, Pipeline, Program};
pub(crate) use programs::Programs;
pub use raster::{Blend, Cull, DepthBias, RasterState, Stencil, Topology, VertexAttribute, VertexBuffer};
pub use reflect::Stage;
pub(crate) use reflect::{Descriptor, Image, ViewKind};
