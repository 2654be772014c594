//! glTF 2.0 and GLB files to plain, validated data.
//!
//! ```no_run
//! use rdg_assets::gltf::{Model, Options};
//!
//! let model = Model::load("Fox.glb", &Options::default())?;
//! let pose = model.pose(model.default_scene, &model.default_animations(), 0.5);
//! println!("after half a second the fox fills {:?}", pose.bounds(&model));
//! # Ok::<(), rdg_assets::gltf::Error>(())
//! ```

mod animation;
mod error;
mod material;
mod model;
mod pose;
mod read;
#[cfg(test)]
mod tests;

pub use animation::{Animation, Channel, Interpolation, Property};
pub use error::{Error, ErrorKind};
pub use material::{AlphaMode, Filter, Image, Material, Sampler, Slot, Texture, Wrap};
pub use model::{
    Camera, Light, LightKind, Mesh, Model, MorphTarget, Node, Primitive, Scene, Skin, Topology, Transform,
};
pub use pose::Pose;
pub use read::{EXTENSIONS, Options};
