//! A render-graph compiler and runtime for Vulkan.
