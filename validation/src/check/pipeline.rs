//! The specification's tables: the logical order of stages, and the accesses that each stage performs.

use rdg::{Access, Layout, Queue, Stages, State};

use Stages as S;

/// Every stage, as an index of the clocks. `ALL_COMMANDS` stands for the end of the pipeline, which every second
/// scope holds and which only a first scope of all commands reaches.
pub const STAGES: [Stages; 18] = [
    S::DRAW_INDIRECT,
    S::INDEX_INPUT,
    S::VERTEX_ATTRIBUTE_INPUT,
    S::VERTEX_SHADER,
    S::TESSELLATION_CONTROL_SHADER,
    S::TESSELLATION_EVALUATION_SHADER,
    S::GEOMETRY_SHADER,
    S::EARLY_FRAGMENT_TESTS,
    S::FRAGMENT_SHADER,
    S::LATE_FRAGMENT_TESTS,
    S::COLOR_ATTACHMENT_OUTPUT,
    S::TASK_SHADER,
    S::MESH_SHADER,
    S::COMPUTE_SHADER,
    S::TRANSFER,
    S::ACCELERATION_BUILD,
    S::HOST,
    S::ALL_COMMANDS,
];

/// The pipelines that have more than one stage, as indices of [`STAGES`] in logical order.
const PIPELINES: [&[usize]; 3] = [&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10], &[0, 11, 12, 7, 8, 9, 10], &[0, 13]];

const SHADERS: Stages = S::VERTEX_SHADER
    .union(S::TESSELLATION_CONTROL_SHADER)
    .union(S::TESSELLATION_EVALUATION_SHADER)
    .union(S::GEOMETRY_SHADER)
    .union(S::FRAGMENT_SHADER)
    .union(S::TASK_SHADER)
    .union(S::MESH_SHADER)
    .union(S::COMPUTE_SHADER);

/// Each access with the stages that perform it, writes first.
const SUPPORT: [(Access, Stages); 15] = [
    (Access::SHADER_WRITE, SHADERS),
    (Access::COLOR_WRITE, S::COLOR_ATTACHMENT_OUTPUT),
    (Access::DEPTH_STENCIL_WRITE, S::FRAGMENT_TESTS),
    (Access::TRANSFER_WRITE, S::TRANSFER.union(S::ACCELERATION_BUILD)),
    (Access::ACCELERATION_WRITE, S::ACCELERATION_BUILD),
    (Access::INDIRECT_READ, S::DRAW_INDIRECT.union(S::ACCELERATION_BUILD)),
    (Access::INDEX_READ, S::INDEX_INPUT),
    (Access::VERTEX_READ, S::VERTEX_ATTRIBUTE_INPUT),
    (Access::UNIFORM_READ, SHADERS),
    (Access::SHADER_READ, SHADERS.union(S::ACCELERATION_BUILD)),
    (Access::COLOR_READ, S::COLOR_ATTACHMENT_OUTPUT),
    (Access::DEPTH_STENCIL_READ, S::FRAGMENT_TESTS),
    (Access::TRANSFER_READ, S::TRANSFER.union(S::ACCELERATION_BUILD)),
    (Access::ACCELERATION_READ, SHADERS.union(S::ACCELERATION_BUILD)),
    (Access::HOST_READ, S::HOST),
];

/// The number of operations that write.
pub const WRITE_OPS: usize = 14;

/// Every operation: one access at one stage.
pub const OPS: [(Access, Stages); 50] = {
    let mut ops = [(Access::empty(), S::empty()); 50];
    let (mut count, mut cell) = (0, 0);
    while cell < SUPPORT.len() * STAGES.len() {
        let ((access, stages), stage) = (SUPPORT[cell / STAGES.len()], STAGES[cell % STAGES.len()]);
        if stages.contains(stage) {
            assert!(Access::WRITES.contains(access) == (count < WRITE_OPS));
            ops[count] = (access, stage);
            count += 1;
        }
        cell += 1;
    }
    assert!(count == ops.len());
    ops
};

/// A set of [`OPS`], one bit each.
pub type Ops = u64;

pub const WRITES: Ops = (1 << WRITE_OPS) - 1;
pub const HOST_READ: Ops = 1 << (OPS.len() - 1);
/// The write of a layout transition or ownership transfer, which happens in no stage.
pub const TRANSITION: Ops = 1 << OPS.len();

/// The indices of the bits that are set.
pub fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        bit
    })
}

/// The indices in [`STAGES`] of the stages in a mask.
pub fn indices(stages: Stages) -> impl Iterator<Item = usize> {
    (0..STAGES.len()).filter(move |&index| stages.contains(STAGES[index]))
}

/// The stages that a queue's family has.
pub fn stages_of(queue: Queue) -> Stages {
    let everywhere = S::TRANSFER | S::HOST | S::ALL_COMMANDS;
    match queue {
        Queue::Graphics => S::all(),
        Queue::Compute => everywhere | S::DRAW_INDIRECT | S::COMPUTE_SHADER | S::ACCELERATION_BUILD,
        Queue::Transfer => everywhere,
    }
}

/// Spells out `ALL_COMMANDS`, which leaves out the host.
pub fn named(stages: Stages) -> Stages {
    if stages.contains(S::ALL_COMMANDS) { stages | (S::all() - S::HOST) } else { stages }
}

fn with_followers(stages: Stages, order: impl Iterator<Item = &'static usize>) -> Stages {
    let followers = order.map(|&index| STAGES[index]).skip_while(|&stage| !stages.contains(stage));
    followers.fold(stages, Stages::union)
}

/// The first synchronisation scope of a source mask: its stages and the logically earlier ones.
pub fn first_scope(stages: Stages) -> Stages {
    PIPELINES.iter().fold(named(stages), |all, order| all | with_followers(stages, order.iter().rev()))
}

/// The second synchronisation scope of a destination mask: its stages and the logically later ones.
pub fn second_scope(stages: Stages) -> Stages {
    PIPELINES.iter().fold(named(stages) | S::ALL_COMMANDS, |all, order| all | with_followers(stages, order.iter()))
}

/// The operations of a use, or the access scope of a barrier, which holds only the stages that are named.
pub fn ops(state: &State) -> Ops {
    let stages = named(state.stages);
    OPS.iter().enumerate().fold(0, |set, (index, &(access, stage))| {
        let wildcard = if index < WRITE_OPS { Access::MEMORY_WRITE } else { Access::MEMORY_READ };
        set | Ops::from(stages.contains(stage) && state.access.intersects(access | wildcard)) << index
    })
}

/// The accesses of a state that none of its stages performs.
pub fn unsupported(state: &State) -> Access {
    let performed = SUPPORT.iter().filter(|(_, stages)| stages.intersects(named(state.stages)));
    performed.fold(state.access - Access::MEMORY_READ - Access::MEMORY_WRITE, |rest, &(access, _)| rest - access)
}

/// The accesses that a command may make to a texture in a layout.
pub fn allowed_in(layout: Layout) -> Access {
    let color = Access::COLOR_READ | Access::COLOR_WRITE;
    let specific = match layout {
        Layout::Undefined => return Access::empty(),
        Layout::General => Access::all(),
        Layout::ShaderRead => Access::SHADER_READ,
        Layout::ColorAttachment => color,
        // Depth and stencil are resolved with the colour accesses.
        Layout::DepthStencilAttachment | Layout::Attachment => {
            color | Access::DEPTH_STENCIL_READ | Access::DEPTH_STENCIL_WRITE
        }
        Layout::DepthStencilRead | Layout::ReadOnly => {
            Access::SHADER_READ | Access::DEPTH_STENCIL_READ | Access::COLOR_READ
        }
        Layout::TransferSrc => Access::TRANSFER_READ,
        Layout::TransferDst => Access::TRANSFER_WRITE,
        Layout::Present => Access::empty(),
    };
    specific | Access::MEMORY_READ | Access::MEMORY_WRITE
}
