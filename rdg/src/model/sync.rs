//! Stages, accesses, layouts and queues.

use std::fmt;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::Aspects;

/// Of the flags here only two lie past bit 29, at 36 and 37. Moving them down lets a set fit in 32 bits.
const fn pack(raw: u64) -> u32 {
    let packed = (raw & LOW_BITS | raw >> 6 & !LOW_BITS) as u32;
    assert!(unpack(packed) == raw);
    packed
}

const fn unpack(packed: u32) -> u64 {
    packed as u64 & LOW_BITS | (packed as u64 & !LOW_BITS) << 6
}

const LOW_BITS: u64 = (1 << 30) - 1;

macro_rules! vulkan_flags {
    ($(#[$doc:meta])* $flags:ident as $raw:ident: $($name:ident = $bit:ident,)*) => {
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
            pub struct $flags: u32 {
                $(#[doc = concat!("Vulkan's `", stringify!($bit), "`.")] const $name = pack(vk::$raw::$bit.as_raw());)*
            }
        }

        impl $flags {
            /// The Vulkan flags.
            #[inline]
            pub const fn raw(self) -> vk::$raw {
                vk::$raw::from_raw(unpack(self.bits()))
            }
        }

        impl fmt::Display for $flags {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                if self.is_empty() { f.write_str("NONE") } else { bitflags::parser::to_writer(self, f) }
            }
        }
    };
}

vulkan_flags! {
    /// Pipeline stages.
    Stages as PipelineStageFlags2:
    DRAW_INDIRECT = DRAW_INDIRECT,
    VERTEX_SHADER = VERTEX_SHADER,
    TESSELLATION_CONTROL_SHADER = TESSELLATION_CONTROL_SHADER,
    TESSELLATION_EVALUATION_SHADER = TESSELLATION_EVALUATION_SHADER,
    GEOMETRY_SHADER = GEOMETRY_SHADER,
    FRAGMENT_SHADER = FRAGMENT_SHADER,
    EARLY_FRAGMENT_TESTS = EARLY_FRAGMENT_TESTS,
    LATE_FRAGMENT_TESTS = LATE_FRAGMENT_TESTS,
    COLOR_ATTACHMENT_OUTPUT = COLOR_ATTACHMENT_OUTPUT,
    COMPUTE_SHADER = COMPUTE_SHADER,
    TRANSFER = ALL_TRANSFER,
    HOST = HOST,
    ALL_COMMANDS = ALL_COMMANDS,
    INDEX_INPUT = INDEX_INPUT,
    VERTEX_ATTRIBUTE_INPUT = VERTEX_ATTRIBUTE_INPUT,
    TASK_SHADER = TASK_SHADER_EXT,
    MESH_SHADER = MESH_SHADER_EXT,
    ACCELERATION_BUILD = ACCELERATION_STRUCTURE_BUILD_KHR,
}

vulkan_flags! {
    /// Kinds of memory access.
    Access as AccessFlags2:
    INDIRECT_READ = INDIRECT_COMMAND_READ,
    INDEX_READ = INDEX_READ,
    VERTEX_READ = VERTEX_ATTRIBUTE_READ,
    UNIFORM_READ = UNIFORM_READ,
    SHADER_READ = SHADER_READ,
    SHADER_WRITE = SHADER_WRITE,
    COLOR_READ = COLOR_ATTACHMENT_READ,
    COLOR_WRITE = COLOR_ATTACHMENT_WRITE,
    DEPTH_STENCIL_READ = DEPTH_STENCIL_ATTACHMENT_READ,
    DEPTH_STENCIL_WRITE = DEPTH_STENCIL_ATTACHMENT_WRITE,
    TRANSFER_READ = TRANSFER_READ,
    TRANSFER_WRITE = TRANSFER_WRITE,
    HOST_READ = HOST_READ,
    MEMORY_READ = MEMORY_READ,
    MEMORY_WRITE = MEMORY_WRITE,
    ACCELERATION_READ = ACCELERATION_STRUCTURE_READ_KHR,
    ACCELERATION_WRITE = ACCELERATION_STRUCTURE_WRITE_KHR,
}

impl Stages {
    /// Where depth and stencil attachments are loaded, tested and stored.
    pub const FRAGMENT_TESTS: Stages = Stages::EARLY_FRAGMENT_TESTS.union(Stages::LATE_FRAGMENT_TESTS);

    /// Another name for [`TRANSFER`](Self::TRANSFER): rdg does not tell copies, blits, resolves and clears apart.
    pub const COPY: Stages = Stages::TRANSFER;
}

impl Access {
    /// Every access that writes.
    pub const WRITES: Access = Access::SHADER_WRITE
        .union(Access::COLOR_WRITE)
        .union(Access::DEPTH_STENCIL_WRITE)
        .union(Access::TRANSFER_WRITE)
        .union(Access::MEMORY_WRITE)
        .union(Access::ACCELERATION_WRITE);
}

macro_rules! layouts {
    ($($name:ident = $raw:ident,)*) => {
        /// The layout of a texture. A buffer's is always `Undefined`.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Layout {
            #[default]
            $(#[doc = concat!("`VK_IMAGE_LAYOUT_", stringify!($raw), "`")] $name,)*
        }

        impl Layout {
            /// In the order of their discriminants.
            pub(crate) const ALL: &[Layout] = &[$(Layout::$name,)*];

            /// The Vulkan layout.
            pub const fn raw(self) -> vk::ImageLayout {
                match self {
                    $(Layout::$name => vk::ImageLayout::$raw,)*
                }
            }

            /// The layout that stands for `raw`, if there is one.
            pub const fn from_raw(raw: vk::ImageLayout) -> Option<Layout> {
                match raw {
                    $(vk::ImageLayout::$raw => Some(Layout::$name),)*
                    _ => None,
                }
            }
        }
    };
}

layouts! {
    Undefined = UNDEFINED,
    General = GENERAL,
    ShaderRead = SHADER_READ_ONLY_OPTIMAL,
    ColorAttachment = COLOR_ATTACHMENT_OPTIMAL,
    DepthStencilAttachment = DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    DepthStencilRead = DEPTH_STENCIL_READ_ONLY_OPTIMAL,
    Attachment = ATTACHMENT_OPTIMAL,
    ReadOnly = READ_ONLY_OPTIMAL,
    TransferSrc = TRANSFER_SRC_OPTIMAL,
    TransferDst = TRANSFER_DST_OPTIMAL,
    Present = PRESENT_SRC_KHR,
}

impl Layout {
    /// The layout in which these aspects are sampled. Depth and stencil can be tested against in theirs.
    #[inline]
    pub(crate) fn for_sampling(aspects: Aspects) -> Layout {
        if aspects == Aspects::COLOR { Layout::ShaderRead } else { Layout::ReadOnly }
    }
}

/// One side of a barrier: the stages, accesses and layout in which a range is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct State {
    /// When.
    pub stages: Stages,
    /// How.
    pub access: Access,
    /// In which layout; ignored for a buffer.
    pub layout: Layout,
}

impl State {
    /// Ready for presentation.
    pub const PRESENT: State = State::new(Stages::empty(), Access::empty(), Layout::Present);

    /// Read by a copy or a blit.
    pub const COPY_SRC: State = State::new(Stages::COPY, Access::TRANSFER_READ, Layout::TransferSrc);

    /// Written by a copy, a blit, a fill or a clear.
    pub const COPY_DST: State = State::new(Stages::COPY, Access::TRANSFER_WRITE, Layout::TransferDst);

    /// Any access by any command.
    pub const ANYTHING: State =
        State::new(Stages::ALL_COMMANDS, Access::MEMORY_READ.union(Access::MEMORY_WRITE), Layout::Undefined);

    /// A state from its parts.
    pub const fn new(stages: Stages, access: Access, layout: Layout) -> State {
        State { stages, access, layout }
    }

    /// Sampled by shaders of these stages, in [`Layout::ShaderRead`].
    pub const fn sampled(stages: Stages) -> State {
        State::new(stages, Access::SHADER_READ, Layout::ShaderRead)
    }

    /// Adds the stages and accesses of `other`.
    #[inline]
    pub(crate) fn widen(&mut self, other: &State) {
        self.stages |= other.stages;
        self.access |= other.access;
    }
}

/// What a use does to the contents of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Needs the contents, and leaves them.
    Read,
    /// Needs the contents, and changes them.
    ReadWrite,
    /// Changes some of the range. What it leaves must survive.
    Write,
    /// Replaces all of the range, so earlier contents are dead.
    Overwrite,
    /// Neither needs nor changes the contents, yet needs the state: another slice of a volume, or a hand-over.
    Touch,
}

impl Effect {
    /// Whether something must have written the range before.
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Effect::Read | Effect::ReadWrite)
    }

    /// Whether the range has new contents afterwards.
    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Effect::ReadWrite | Effect::Write | Effect::Overwrite)
    }
}

/// A queue, by its job.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, bytemuck::NoUninit,
)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Queue {
    /// The main queue, which runs anything and owns persistent resources between frames.
    #[default]
    Graphics,
    /// Asynchronous compute.
    Compute,
    /// Asynchronous copies.
    Transfer,
}

impl Queue {
    /// The three queues, in the order of their discriminants.
    pub const ALL: [Queue; 3] = [Queue::Graphics, Queue::Compute, Queue::Transfer];

    /// The stages that exist on this queue.
    pub fn stages(self) -> Stages {
        let anywhere = Stages::TRANSFER | Stages::HOST | Stages::ALL_COMMANDS;
        match self {
            Queue::Graphics => Stages::all(),
            Queue::Compute => anywhere | Stages::COMPUTE_SHADER | Stages::DRAW_INDIRECT | Stages::ACCELERATION_BUILD,
            Queue::Transfer => anywhere,
        }
    }
}
