//! A state and its queue in one word, so that one instruction joins or compares two.

use crate::model::{Access, Layout, Queue, Stages, State};

bitflags::bitflags! {
    /// A [`State`] on a [`Queue`]. The constants are masks.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(crate) struct Packed: u64 {
        const STAGES = u32::MAX as u64;
        const ACCESS = 0x7f_ffff << 32;
        const WRITES = (Access::WRITES.bits() as u64) << 32;
        /// Holds one of [`CODES`].
        const LAYOUT = 0x1f << 55;
        /// A bit for each queue.
        const QUEUE = 0b111 << 60;
        const GRAPHICS = 1 << 60;
        /// Marks a turn that does not simply follow a pass on its own queue.
        const FAR = 1 << 63;
        /// What two uses can pool behind one barrier.
        const SCOPE = Self::STAGES.bits() | Self::ACCESS.bits();
    }
}

/// By layout. Each that a pass can ask for has two bits, so none has all the bits of another: one test then tells
/// whether a use agrees with all the uses that were joined before it, if there were any.
const CODES: [u8; Layout::ALL.len()] = [0, 3, 5, 6, 9, 10, 12, 17, 18, 20, 24];

const LAYOUTS: [Layout; 32] = {
    let (mut layouts, mut index) = ([Layout::Undefined; 32], 0);
    while index < CODES.len() {
        layouts[CODES[index] as usize] = Layout::ALL[index];
        index += 1;
    }
    layouts
};

const _: () = assert!(Access::all().bits() < 1 << 23);

impl Packed {
    pub const ANYTHING: Packed = Packed::of(State::ANYTHING);
    pub const ALL_COMMANDS: Packed = Packed::stages(Stages::ALL_COMMANDS);

    /// `state` on no queue.
    #[inline]
    pub const fn of(State { stages, access, layout }: State) -> Packed {
        let access = (access.bits() as u64) << 32 & Packed::ACCESS.bits();
        Packed::from_bits_retain(stages.bits() as u64 | access | (CODES[layout as usize] as u64) << 55)
    }

    #[inline]
    pub const fn stages(stages: Stages) -> Packed {
        Packed::from_bits_retain(stages.bits() as u64)
    }

    #[inline]
    pub fn on(self, queue: Queue) -> Packed {
        self | Packed::from_bits_retain(Packed::GRAPHICS.bits() << queue as u64)
    }

    #[inline]
    pub fn in_layout(self, layout: Layout) -> Packed {
        (self - Packed::LAYOUT) | Packed::from_bits_retain(u64::from(CODES[layout as usize]) << 55)
    }

    /// Whether the two differ within `mask`.
    #[inline]
    pub fn differs(self, other: Packed, mask: Packed) -> bool {
        (self ^ other).intersects(mask)
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.intersects(Packed::WRITES)
    }

    /// What later work must wait for: its stages and its writes.
    #[inline]
    pub fn as_source(self) -> Packed {
        self & (Packed::STAGES | Packed::WRITES | Packed::LAYOUT)
    }

    /// The bits that hold the layout, the queues and `FAR`.
    #[inline]
    pub fn high(self) -> u16 {
        (self.bits() >> 48) as u16
    }

    #[inline]
    pub fn layout(self) -> Layout {
        LAYOUTS[(self.bits() >> 55 & 0x1f) as usize]
    }

    /// The index of its one queue. No queue counts as the graphics queue.
    #[inline]
    pub fn queue_index(self) -> usize {
        (self.bits() >> 61 & 0b11) as usize
    }

    /// Whether it is on several queues.
    #[inline]
    pub fn is_shared(self) -> bool {
        let queues = (self & Packed::QUEUE).bits();
        queues & queues.wrapping_sub(1) != 0
    }

    #[inline]
    pub fn state(self) -> State {
        let access = Access::from_bits_retain(((self & Packed::ACCESS).bits() >> 32) as u32);
        State::new(Stages::from_bits_retain(self.bits() as u32), access, self.layout())
    }
}
