//! glTF 2.0 and GLB files to plain, validated data.

mod animation;
mod material;
mod model;

pub use animation::{Animation, Channel, Interpolation, Property};
pub use material::{AlphaMode, Filter, Image, Material, Sampler, Slot, Texture, Wrap};
pub use model::{
    Camera, Light, LightKind, Mesh, Model, MorphTarget, Node, Primitive, Scene, Skin, Topology, Transform,
};
