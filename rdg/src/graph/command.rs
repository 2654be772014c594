//! The steps of a pass.

use std::ops;

use super::{ByAddress, Filter, Shape};
use crate::model::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Point {
    Color,
    Depth,
    Stencil,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    Dispatch,
    Draw,
    DrawIndexed,
    DrawMesh,
}

impl Work {
    /// The size of the arguments of one indirect draw or dispatch.
    pub fn argument_bytes(self) -> u32 {
        match self {
            Work::Dispatch | Work::DrawMesh => 12,
            Work::Draw => 16,
            Work::DrawIndexed => 20,
        }
    }
}

/// The numbers of a direct draw or dispatch, in the order of Vulkan's arguments.
pub(crate) type Counts = [u32; 5];

#[inline]
pub(crate) fn draw_counts(vertices: ops::Range<u32>, instances: ops::Range<u32>) -> Counts {
    [vertices.len() as u32, instances.len() as u32, vertices.start, instances.start, 0]
}

#[inline]
pub(crate) fn indexed_counts(indices: ops::Range<u32>, base_vertex: i32, instances: ops::Range<u32>) -> Counts {
    [indices.len() as u32, instances.len() as u32, indices.start, base_vertex.cast_unsigned(), instances.start]
}

/// One step of a pass. Fields named for a resource index the bindings, and those that are not [`NONE`](super::NONE)
/// follow each other; `baked` indexes the baked words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Command {
    Attach {
        point: Point,
        texture: u32,
        resolve: u32,
        baked: u32,
    },
    Bind {
        pipeline: u64,
        shape: ByAddress<Shape>,
        bindings: u32,
        values: u32,
    },
    Require {
        resource: u32,
        state: State,
    },
    Vertices {
        slot: u32,
        buffer: u32,
    },
    Indices {
        buffer: u32,
        wide: bool,
    },
    Viewport {
        baked: u32,
    },
    Direct {
        work: Work,
        baked: u32,
    },
    Indirect {
        work: Work,
        arguments: u32,
        counter: u32,
        draws: u32,
    },
    Copy {
        from: u32,
        to: u32,
        region: u32,
    },
    Blit {
        from: u32,
        to: u32,
        filter: Filter,
    },
    Clear {
        target: u32,
        baked: u32,
    },
    /// `geometry` holds triangles if `stride` is not zero, else instances.
    Build {
        structure: u32,
        geometry: u32,
        indices: u32,
        scratch: u32,
        stride: u32,
    },
    /// `baked` holds the cache key, if there is one.
    Closure {
        index: u32,
        baked: u32,
    },
}
