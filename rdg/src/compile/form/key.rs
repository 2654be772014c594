//! All that the form of a pass depends on.

use smallvec::SmallVec;

use crate::compile::Kind;
use crate::graph::{Binding, Code, Command, Declaration, Marks, NONE, PassDecl};

/// A pass with more commands and bindings is unlikely to come again unchanged, and is not remembered.
const MAX_KEY: usize = 64;

/// The default is the key of no pass.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub(super) struct Key {
    head: Head,
    views: SmallVec<[View; 5]>,
    commands: SmallVec<[[u64; 2]; 4]>,
}

/// The kind of a pass, its queue and whether it is multiview; and its numbers of commands and bindings.
type Head = (u32, u64);

/// A binding, but for which resource it names and where it starts.
type View = [u64; 3];

/// The passes of a frame.
pub(super) struct Declared<'a> {
    passes: &'a [PassDecl],
    commands: &'a [Code],
    bindings: &'a [Binding],
    /// By resource.
    kinds: &'a [Kind],
}

/// One of them.
pub(super) struct Parts<'a> {
    pub pass: &'a PassDecl,
    pub commands: &'a [Code],
    pub bindings: &'a [Binding],
}

#[inline(always)]
fn flags(&PassDecl { kind, queue, never_cull, multiview, .. }: &PassDecl) -> u32 {
    // All four bytes are one load. Setting `never_cull` ignores it, and keeps any pass from having the default key.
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
        Declared { passes: &decl.passes, commands: &decl.commands, bindings: &decl.bindings, kinds }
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

    /// A number that is the same for passes with the same key and seldom for others, and takes no loop to find.
    #[inline(always)]
    pub fn hint(&self, parts: &Parts) -> u64 {
        // That is the pipeline of most passes.
        let pipeline = parts.commands.iter().nth_back(1).map_or(0, |code| code.verb()[0]);
        let mut hint = pipeline.wrapping_add(parts.head().1 << 16).wrapping_add(u64::from(flags(parts.pass)) << 8);
        if let [first, .., last] | [first @ last] = parts.bindings {
            for binding in [first, &parts.bindings[parts.bindings.len() / 2], last] {
                let kind = self.kinds.get(binding.resource as usize).map_or(0, |kind| kind.index());
                hint = hint.rotate_left(11).wrapping_add(kind.into());
            }
            let [[_, first_range, view], [_, last_range, _]]: [[u64; 3]; 2] =
                [first, last].map(|each| bytemuck::cast(*each));
            hint ^= first_range >> 32 ^ (last_range >> 32) << 5 ^ view;
        }
        (hint ^ hint >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline(always)]
    pub fn has_key(&self, parts: &Parts, key: &Key) -> bool {
        parts.head() == key.head && self.has_rest_of(&key.commands, &key.views, parts)
    }

    #[inline(always)]
    fn has_rest_of(&self, verbs: &[[u64; 2]], views: &[View], &Parts { commands, bindings, .. }: &Parts) -> bool {
        for (binding, view) in bindings.iter().zip(views) {
            let [named, range, rest] = self.view(binding);
            if named != view[0] || range != view[1] || rest != view[2] {
                return false;
            }
        }
        // Commands take their bindings in order, so which they take follows from how many.
        commands.iter().zip(verbs).all(|(code, verb)| code.verb() == *verb)
    }

    /// How many passes from `first` on have this key. The last of the frame is never counted.
    #[inline(never)]
    pub fn count_with_key(&self, first: usize, key: &Key) -> usize {
        let passes @ [_, _, ..] = &self.passes[first..] else { return 0 };
        let (verbs, views) = (&key.commands[..], &key.views[..]);
        let mut commands = &self.commands[passes[0].first_command as usize..];
        let mut bindings = &self.bindings[passes[0].first_binding as usize..];
        for (count, [pass, next]) in passes.array_windows().enumerate() {
            let own = (commands.split_off(..verbs.len()), bindings.split_off(..views.len()));
            let (Some(commands), Some(bindings)) = own else { return count };
            if head_of(pass, next) != key.head || !self.has_rest_of(verbs, views, &Parts { pass, commands, bindings }) {
                return count;
            }
        }
        passes.len() - 1
    }

    /// Returns whether the pass is one to remember.
    #[inline]
    pub fn write_key(&self, parts @ &Parts { commands, bindings, .. }: &Parts, key: &mut Key) -> bool {
        if commands.len() + bindings.len() > MAX_KEY {
            return false;
        }
        key.head = parts.head();
        key.commands.clear();
        key.commands.extend(commands.iter().map(Code::verb));
        key.views.clear();
        key.views.extend(bindings.iter().map(|binding| self.view(binding)));
        // These have parts outside their pass.
        !commands.iter().any(|code| match code.get() {
            Command::Copy { region, .. } => region != NONE,
            other => matches!(other, Command::Build { .. }),
        })
    }

    /// The kind of its resource if that is tracked, else the resource itself, with the bits of its start that matter;
    /// the length of its range, its mips and aspects; and its sampler, format and marks.
    #[inline(always)]
    fn view(&self, binding: &Binding) -> View {
        let kind = self.kinds.get(binding.resource as usize).copied().unwrap_or_else(|| {
            std::hint::cold_path();
            Kind::new(binding.resource, if binding.marks.contains(Marks::UPLOAD) { 15 } else { u32::MAX })
        });
        let [named, range, view]: [u64; 3] = bytemuck::cast(*binding);
        let [_, start]: [u32; 2] = bytemuck::cast(named);
        [kind.tell(named), range.wrapping_sub(bytemuck::cast([start, 0])), view]
    }
}
