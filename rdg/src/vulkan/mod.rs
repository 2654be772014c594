//! From a compiled frame to Vulkan: the device, memory, pipelines, recording, replay and submission.

mod acceleration;
mod barriers;
mod bindless;
mod commands;
mod debug;
mod descriptors;
mod device;
mod engine;
mod features;
mod flight;
mod geometry;
mod heaps;
mod instance;
mod memo;
mod object;
mod outcome;
mod pipeline_cache;
mod pipelines;
mod prepared;
#[cfg(feature = "present")]
mod present;
mod probe;
mod realize;
mod record;
mod recording;
mod rendering;
mod replay;
mod resource;
mod scene;
mod script;
mod segments;
mod set_layout;
mod slot;
mod submit;
mod threads;
mod transfer;

pub(crate) use bindless::TableEntry;
pub(crate) use commands::Closure;
pub use commands::Commands;
pub use debug::Messages;
pub use device::{Device, DeviceConfig, Host};
pub(crate) use engine::{Engine, Job};
pub use features::DeviceFeatures;
pub use geometry::Geometry;
pub(crate) use prepared::Prepared;
#[cfg(feature = "present")]
pub use present::SwapchainConfig;
#[cfg(feature = "present")]
pub(crate) use present::{Chain, MakeSurface, Surface};
pub use probe::{DeviceInfo, devices};
pub(crate) use resource::Backing;
pub(crate) use slot::Delivery;
pub(crate) use submit::{HostSync, Submit};
