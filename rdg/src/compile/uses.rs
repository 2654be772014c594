//! What a pass does with one cell of a resource.

use super::Packed;
use crate::graph::NONE;
use crate::model::{Effect, Queue, Usage};
use crate::shader::Link;

/// What a binding is to its command.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub(crate) enum Role {
    /// An index into the parameters of the command's link, as bytes so that a [`Use`] needs no padding.
    Param([u8; 2]),
    /// With whether it is cleared, unless it is loaded.
    Attachment {
        clears: bool,
    },
    /// Parts of an attachment's image that rendering may disturb.
    Beside,
    Resolve,
    Explicit,
    Vertices,
    Indices,
    Arguments,
    Source,
    Target,
    Handover,
}

impl Role {
    pub fn param(index: usize) -> Role {
        Role::Param((index as u16).to_ne_bytes())
    }

    /// Its name, for people. `link` is that of the command.
    pub fn name(self, link: Option<&Link>) -> String {
        match self {
            Role::Param(index) => {
                link.map_or("a parameter", |link| &link.params[usize::from(u16::from_ne_bytes(index))].name)
            }
            Role::Attachment { .. } => "an attachment",
            Role::Beside => "the rest of an attachment",
            Role::Resolve => "a resolve target",
            Role::Explicit => "a declared state",
            Role::Vertices => "vertices",
            Role::Indices => "indices",
            Role::Arguments => "indirect arguments",
            Role::Source => "a source",
            Role::Target => "a target",
            Role::Handover => "a hand-over",
        }
        .to_owned()
    }
}

bitflags::bitflags! {
    /// The questions that the phases ask of a use's effect and role, answered once.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(crate) struct Traits: u8 {
        /// No other pass may use the cell meanwhile, as this use or another of its pass has a write access.
        const ALONE = 1;
        const READS = 1 << 1;
        const WRITES = 1 << 2;
        const DISCARDS = 1 << 3;
        /// It reads, or is a loaded attachment, which tests and blending read whether or not it is stored.
        const LOADS = 1 << 4;
        const ATTACHMENT = 1 << 5;
        /// Rendering orders it after earlier ones of this kind in its render pass.
        const DRAWN = 1 << 6;
        /// It is the next cell of the same view as the use before it.
        const CONTINUES = 1 << 7;
    }
}

impl Traits {
    pub fn of(role: Role, effect: Effect, state: Packed) -> Traits {
        let attachment = matches!(role, Role::Attachment { .. });
        let answers = [
            (Traits::ALONE, state.writes()),
            (Traits::READS, effect.reads()),
            (Traits::WRITES, effect.writes()),
            (Traits::DISCARDS, effect == Effect::Overwrite),
            (Traits::LOADS, effect.reads() || (attachment && effect == Effect::Write)),
            (Traits::ATTACHMENT, attachment),
            (Traits::DRAWN, attachment || role == Role::Beside),
        ];
        answers.into_iter().filter(|answer| answer.1).fold(Traits::empty(), |all, answer| all | answer.0)
    }

    pub fn effect(self) -> Effect {
        match (self.contains(Traits::READS), self.contains(Traits::WRITES)) {
            (true, false) => Effect::Read,
            (true, true) => Effect::ReadWrite,
            (false, true) if self.contains(Traits::DISCARDS) => Effect::Overwrite,
            (false, true) => Effect::Write,
            (false, false) => Effect::Touch,
        }
    }
}

/// One use of one cell.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Use {
    pub state: Packed,
    /// See [`Use::usage`].
    usage: u16,
    /// The high bits of [`Packed`] that keep it from simply following the readers of a round, if they have any.
    pub bars: u16,
    pub role: Role,
    pub traits: Traits,
    /// In a form, a binding, counted from the pass's first.
    pub cell: u32,
    /// Counted from the pass's first.
    pub command: u32,
}

impl Use {
    /// Of nothing.
    pub const NONE: Use = Use::new(Packed::empty(), Usage::empty(), Role::Handover, Traits::empty(), NONE, 0);

    /// It is on no queue yet.
    pub const fn new(state: Packed, usage: Usage, role: Role, traits: Traits, cell: u32, command: u32) -> Use {
        assert!(usage.bits() <= u16::MAX as u32);
        Use { state, usage: usage.bits() as u16, bars: 0, role, traits, cell, command }
    }

    pub fn on(self, queue: Queue) -> Use {
        Use { state: self.state.on(queue), ..self }.barred()
    }

    /// With no other pass using the cell meanwhile.
    pub fn alone(self) -> Use {
        Use { traits: self.traits | Traits::ALONE, ..self }.barred()
    }

    fn barred(self) -> Use {
        let mode = if self.has(Traits::ALONE) { Packed::QUEUE } else { Packed::QUEUE | Packed::LAYOUT | Packed::FAR };
        Use { bars: (mode - self.state).high(), ..self }
    }

    #[inline]
    pub fn usage(&self) -> Usage {
        Usage::from_bits_retain(self.usage.into())
    }

    #[inline]
    pub fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether a shader reaches it as storage or by address.
    pub fn is_storage(&self) -> bool {
        matches!(self.role, Role::Param(_)) && self.usage().intersects(Usage::STORAGE | Usage::ADDRESS)
    }
}
