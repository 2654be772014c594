//! Tests that need a Vulkan device and nothing else.

mod explaining;
mod snapshots;
