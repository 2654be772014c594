//! Gives each `Bind` command its link and its place among the frame's constants.

use super::links::Catalogue;
use super::{Compiled, Lowered, room};
use crate::error::Problem;
use crate::graph::{Code, Command, PassDecl};
use crate::plan::{Load, Store};
use crate::shader::{Link, Transfer};

/// A `Bind` command of a form.
pub(super) struct Bind {
    /// Counted from the pass's first.
    command: u32,
    /// Its place in the catalogue.
    link: u32,
    /// What the link says of its constants: their size with padding, the first part of them, and whether they have more.
    bytes: u32,
    first: Option<Transfer>,
    has_more: bool,
}

impl Bind {
    pub fn new(command: u32, place: u32, link: &Link, alignment: u32) -> Bind {
        let (bytes, first) = (link.constant_bytes.next_multiple_of(alignment), link.constants.first().copied());
        Bind { command, link: place, bytes, first, has_more: link.constants.len() > 1 || !link.addresses.is_empty() }
    }
}

/// Lays out one command's constants after another.
pub(super) struct Constants<'a> {
    commands: &'a [Code],
    links: &'a mut Catalogue,
}

impl<'a> Constants<'a> {
    pub fn new(commands: &'a [Code], links: &'a mut Catalogue, out: &mut Compiled) -> Self {
        out.constants.clear();
        out.addresses.clear();
        out.constant_bytes = 0;
        room(&mut out.lowered, commands.len(), Lowered::Attach(Load::Load, Store::None));
        links.begin(&mut out.links);
        Constants { commands, links }
    }

    /// Takes the same command of each pass of a run.
    #[inline(always)]
    pub fn add(&mut self, bind: &Bind, run: &[PassDecl], out: &mut Compiled) -> Result<(), Problem> {
        let (link, start) = (self.links.place(bind.link, &mut out.links), out.constant_bytes);
        let end = u64::from(start) + u64::from(bind.bytes) * run.len() as u64;
        Problem::within("the size of a frame's constants", end, 1u64 << 30)?;
        out.constant_bytes = end as u32;
        let (commands, lowered, first) = (self.commands, &mut out.lowered[..], bind.first);
        let places = (0..).map(|index| start + index * bind.bytes);
        let each = run.iter().map(|pass| (pass.first_command + bind.command) as usize).zip(places);
        for (command, constants) in each.clone() {
            lowered[command] = Lowered::Bind { link, constants };
            if let Some(first) = first {
                out.constants.push(first.shifted(commands[command].data, constants));
            }
        }
        if bind.has_more {
            each.for_each(|(command, constants)| out.add_more(link, &commands[command], constants));
        }
        Ok(())
    }
}

impl Compiled {
    #[cold]
    #[inline(never)]
    fn add_more(&mut self, link: u32, code: &Code, constants: u32) {
        let Command::Bind { bindings, values, .. } = code.get() else { unreachable!("its form says so") };
        let link = self.links.get(link as usize);
        self.constants.extend(link.constants.iter().skip(1).map(|each| each.shifted(values, constants)));
        let binding = |param: u32| bindings + link.params[param as usize].binding;
        self.addresses.extend(link.addresses.iter().map(|&(param, to)| (binding(param), constants + to)));
    }
}
