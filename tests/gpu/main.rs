//! Tests that need a Vulkan device and nothing else.

mod bake;
mod embedding;
mod explaining;
#[cfg(target_os = "linux")]
mod hardship;
mod mesh;
mod models;
mod shader_stages;
mod sky_filters;
mod sky_light;
mod snapshots;
mod texture_passes;
