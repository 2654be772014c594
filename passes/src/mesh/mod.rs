//! The mesh-draw pipeline, and a renderer built on it.
//!
//! A [`Scene`] holds [`Primitive`]s, whose [`MeshBatch`]es know no pass. For each registered [`MeshPass`], a
//! [`MeshPassProcessor`] turns batches into draw commands, which are cached, sorted and merged. Culling makes a
//! [`DrawList`] of them for each view, and the [`Renderer`] draws those lists in the passes of a frame.

mod accumulation;
mod bounds;
mod built_in;
mod capture;
mod commands;
mod draw_list;
mod frame;
mod geometry;
mod material;
mod orbit;
mod primitive;
mod processor;
mod registry;
mod renderer;
mod scene;
mod shaders;
mod shadow_views;
mod shapes;
mod showcase;
mod table;
#[cfg(test)]
mod tests;
mod vertex_factory;
mod view;
mod visibility;

use rdg::Features;

pub use self::bounds::Bounds;
pub use self::capture::Capture;
pub use self::draw_list::DrawList;
pub use self::frame::PrePassed;
pub use self::geometry::{MeshData, MorphTarget, Topology};
pub use self::material::{BlendMode, Map, Material, MaterialDomain, TextureMap, Usage};
pub use self::orbit::Orbit;
pub use self::primitive::{MeshBatch, Primitive};
pub use self::processor::{Batch, Conditions, DrawState, Filters, MeshPassProcessor};
pub use self::registry::{MeshPass, PassFlags};
pub use self::renderer::{Culling, Frame, Renderer, Settings, Stats};
pub use self::scene::{MaterialId, MeshId, PrimitiveId, Scene};
pub use self::shaders::{
    BASE_PASS, BasePermutation, FogPolicy, GLSL, LightMapPolicy, MESH_SHADERS, Output, SHADERS, shader_maps,
};
pub use self::showcase::showcase;
pub use self::vertex_factory::VertexFactory;
pub use self::view::{Camera, Projection, View};

fn invalid(reason: String) -> crate::Error {
    crate::Error::Invalid { pass: "mesh", reason }
}

/// What to enable on a device that rdg adopts, for a [`Renderer`] to run on it. Wireframes also need `WIREFRAME`.
pub const FEATURES: Features = Features::MULTI_DRAW.union(Features::CLIP_DISTANCE).union(Features::MULTIVIEW);
