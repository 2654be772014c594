//! All that the form of a pass depends on.

use crate::compile::{Kind, Packed, Targets};
use crate::graph::{Binding, Command, Declaration, Marks, NONE, PassDecl, Point};

/// A pass with more commands and bindings is unlikely to come again unchanged, and is not remembered.
const MAX_KEY: usize = 64;
/// In place of a command that has parts outside its pass.
const UNKEYED: [u64; 2] = [0; 2];

/// The default is the key of no pass.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Key {
    head: Head,
    commands: Vec<[u64; 2]>,
    views: Vec<View>,
}

/// The kind of a pass, its queue and whether it is multiview; and its numbers of commands and bindings.
type Head = (u32, u64);

/// A binding, but for which resource it names and where it starts.
type View = [u64; 3];

/// The passes of a frame.
pub(super) struct Declared<'a> {
    decl: &'a Declaration,
    passes: &'a [PassDecl],
    commands: &'a [Command],
    bindings: &'a [Binding],
    /// By resource.
    kinds: &'a [Kind],
}

/// One of them.
pub(super) struct Parts<'a> {
    pub pass: &'a PassDecl,
    pub commands: &'a [Command],
    pub bindings: &'a [Binding],
}

#[inline(always)]
fn flags(&PassDecl { kind, queue, never_cull, multiview, .. }: &PassDecl) -> u32 {
    // All four bytes are one load.
    u32::from_ne_bytes([kind as u8, queue as u8, never_cull.into(), multiview.into()])
        | u32::from_ne_bytes([0, 0, 1, 0])
}

#[inline(always)]
fn head_of(pass: &PassDecl, next: &PassDecl) -> Head {
    let firsts = |pass: &PassDecl| u64::from(pass.first_binding) << 32 | u64::from(pass.first_command);
    (flags(pass), firsts(next) - firsts(pass))
}

impl Parts<'_> {
    #[inline(always)]
    fn head(&self) -> Head {
        (flags(self.pass), (self.bindings.len() as u64) << 32 | self.commands.len() as u64)
    }
}

impl<'a> Declared<'a> {
    #[inline]
    pub fn new(decl: &'a Declaration, kinds: &'a [Kind]) -> Self {
        Declared { decl, passes: &decl.passes, commands: &decl.commands, bindings: &decl.bindings, kinds }
    }

    #[inline(always)]
    pub fn parts(&self, index: usize) -> Parts<'a> {
        let pass = &self.passes[index];
        let [commands, bindings] = match self.passes.get(index + 1) {
            Some(next) => [next.first_command, next.first_binding],
            None => [self.commands.len() as u32, self.bindings.len() as u32],
        };
        let (commands, bindings) = (
            &self.commands[pass.first_command as usize..commands as usize],
            &self.bindings[pass.first_binding as usize..bindings as usize],
        );
        Parts { pass, commands, bindings }
    }

    /// A number that is the same for passes with the same key, and is quicker to find than the key.
    #[inline(always)]
    pub fn hint(&self, parts: &Parts) -> u64 {
        let pipeline = match parts.commands {
            [.., Command::Bind { pipeline, .. }, _] => *pipeline,
            _ => 0,
        };
        let hint = parts.bindings.iter().fold(pipeline << 8 | parts.commands.len() as u64, |hint, binding| {
            let [named, range, view] = self.view(binding);
            hint.rotate_left(19).wrapping_add(named ^ range.rotate_left(16) ^ view)
        });
        (hint ^ hint >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline(always)]
    pub fn has_key(&self, parts: &Parts, key: &Key) -> bool {
        parts.head() == key.head && self.has_rest_of(key, parts)
    }

    #[inline(always)]
    fn has_rest_of(&self, key: &Key, &Parts { pass, commands, bindings }: &Parts) -> bool {
        for (binding, view) in bindings.iter().zip(&key.views) {
            let [named, range, rest] = self.view(binding);
            if named != view[0] || range != view[1] || rest != view[2] {
                return false;
            }
        }
        for (command, words) in commands.iter().zip(&key.commands) {
            let [kind, details] = self.command(pass, command);
            if kind != words[0] || details != words[1] {
                return false;
            }
        }
        true
    }

    /// How many passes from `first` on have this key. The last of the frame is never counted.
    #[inline(never)]
    pub fn count_with_key(&self, first: usize, key: &Key) -> usize {
        let passes @ [_, _, ..] = &self.passes[first..] else { return 0 };
        let mut commands = &self.commands[passes[0].first_command as usize..];
        let mut bindings = &self.bindings[passes[0].first_binding as usize..];
        for (count, [pass, next]) in passes.array_windows().enumerate() {
            let own = (commands.split_off(..key.commands.len()), bindings.split_off(..key.views.len()));
            let (Some(commands), Some(bindings)) = own else { return count };
            if head_of(pass, next) != key.head || !self.has_rest_of(key, &Parts { pass, commands, bindings }) {
                return count;
            }
        }
        passes.len() - 1
    }

    /// Returns whether the pass is one to remember.
    #[inline]
    pub fn write_key(&self, parts @ &Parts { pass, commands, bindings }: &Parts, key: &mut Key) -> bool {
        if commands.len() + bindings.len() > MAX_KEY {
            return false;
        }
        key.head = parts.head();
        key.commands.clear();
        key.commands.extend(commands.iter().map(|command| self.command(pass, command)));
        key.views.clear();
        key.views.extend(bindings.iter().map(|binding| self.view(binding)));
        !key.commands.contains(&UNKEYED)
    }

    /// The kind of its resource if that is tracked, else the resource itself, with the bits of its start that matter;
    /// the length of its range, its mips and aspects; and its sampler, format and marks.
    #[inline(always)]
    fn view(&self, binding: &Binding) -> View {
        let kind = self.kinds.get(binding.resource as usize).copied().unwrap_or_else(|| {
            std::hint::cold_path();
            Kind {
                index: binding.resource,
                telling_bits: if binding.marks.contains(Marks::UPLOAD) { 15 } else { u32::MAX },
            }
        });
        let ([_, range, view], start): ([u64; 3], u32) = (bytemuck::cast(*binding), binding.range.start);
        let named = bytemuck::cast::<_, u64>(kind) & bytemuck::cast::<_, u64>([u32::MAX, start]);
        [named, range.wrapping_sub(bytemuck::cast([start, 0])), view]
    }

    /// Commands take their bindings in order, so which they take follows from how many.
    #[inline(always)]
    fn command(&self, pass: &PassDecl, command: &Command) -> [u64; 2] {
        match *command {
            Command::Bind { pipeline, shape, .. } => [pipeline << 8 | 255, std::ptr::from_ref(shape.0).addr() as u64],
            Command::Direct { work, .. } => [1, work as u64],
            Command::Attach { point, resolve, .. } => {
                let agree = point != Point::Stencil || planes_agree(self.decl, pass);
                [2, (point as u64) << 2 | u64::from(resolve == NONE) << 1 | u64::from(agree)]
            }
            Command::Vertices { slot, .. } => [3, slot.into()],
            Command::Indices { wide, .. } => [4, wide.into()],
            Command::Indirect { work, counter, draws, .. } => {
                [5, u64::from(draws) << 32 | (work as u64) << 1 | u64::from(counter == NONE)]
            }
            Command::Copy { region: NONE, .. } => [6, 0],
            Command::Blit { filter, .. } => [7, filter as u64],
            Command::Clear { .. } => [8, 0],
            Command::Viewport { .. } => [9, 0],
            Command::Closure { .. } => [10, 0],
            Command::Require { state, .. } => [11, Packed::of(self.decl.states[state as usize]).bits()],
            Command::Copy { .. } | Command::Build { .. } => UNKEYED,
        }
    }
}

#[inline(never)]
fn planes_agree(decl: &Declaration, pass: &PassDecl) -> bool {
    Targets::of(decl, decl.passes.element_offset(pass).expect("it is one of them")).planes_agree(decl)
}
