//! Counters of a runtime's work and memory.

use std::time::Duration;

/// What a runtime has done, and what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Frames so far.
    pub frames: u64,
    /// Plans compiled so far.
    pub compiles: u64,
    /// How long the latest compile took.
    pub compile_time: Duration,
    /// Plans in the cache.
    pub cached_plans: usize,
    /// Command buffers recorded so far.
    pub recordings: u64,
    /// Passes that ran in the latest frame.
    pub passes_run: usize,
    /// Those of them that had to be recorded; the rest were replayed.
    pub passes_recorded: usize,
    /// Vulkan objects made so far.
    pub objects_created: u64,
    /// Those of them that still exist.
    pub objects_alive: u64,
    /// Bytes of the transient heaps, which serve all cached plans and frames in flight.
    pub transient_bytes: u64,
    /// Bytes of all resources, heaps and mapped buffers.
    pub allocated_bytes: u64,
    /// Bytes that the allocator has taken from Vulkan; with a host's allocator, the host's too.
    pub reserved_bytes: u64,
}
