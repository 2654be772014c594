//! Tests that need a Vulkan device and nothing else.

mod bake;
mod embedding;
mod explaining;
mod mesh;
mod models;
mod shader_stages;
mod sky_filters;
mod sky_light;
mod snapshots;
mod texture_passes;
