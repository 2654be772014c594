//! Gives each `Bind` command its link and its place among the frame's constants.

use std::sync::Arc;

use super::{Compiled, Lowered, refill, room};
use crate::error::Problem;
use crate::graph::{Code, Command, NONE, PassDecl};
use crate::plan::{Load, Store};
use crate::shader::{Link, Transfer};

/// A `Bind` command of a form.
pub(super) struct Bind {
    /// Counted from the pass's first.
    command: u32,
    /// Its place among the links of all forms.
    link: u32,
    /// What the link says of its constants: their size, the first part of them, and whether they have more.
    bytes: u32,
    first: Option<Transfer>,
    has_more: bool,
}

impl Bind {
    pub fn new(command: u32, place: u32, link: &Link) -> Bind {
        let has_more = link.constants.len() > 1 || !link.addresses.is_empty();
        Bind { command, link: place, bytes: link.constant_bytes, first: link.constants.first().copied(), has_more }
    }
}

/// Lays out one command's constants after another.
pub(super) struct Constants<'a> {
    commands: &'a [Code],
    /// Those of all forms, and the place of each among the frame's if it has one.
    links: &'a [Arc<Link>],
    places: &'a mut [u32],
    /// One less than their alignment.
    mask: u32,
}

impl<'a> Constants<'a> {
    pub fn new(
        commands: &'a [Code],
        links: &'a [Arc<Link>],
        places: &'a mut Vec<u32>,
        alignment: u32,
        out: &mut Compiled,
    ) -> Self {
        out.constants.clear();
        out.addresses.clear();
        out.links.clear();
        out.constant_bytes = 0;
        room(&mut out.lowered, commands.len(), Lowered::Attach(Load::Load, Store::None));
        refill(places, links.len(), NONE);
        Constants { commands, links, places, mask: alignment - 1 }
    }

    /// Takes the same command of each pass of a run.
    #[inline(always)]
    pub fn add(&mut self, bind: &Bind, run: &[PassDecl], out: &mut Compiled) -> Result<(), Problem> {
        let place = &mut self.places[bind.link as usize];
        if *place == NONE {
            *place = out.links.len() as u32;
            out.links.push(self.links[bind.link as usize].clone());
        }
        let (link, mut end) = (*place, out.constant_bytes);
        for pass in run {
            let (command, constants) = ((pass.first_command + bind.command) as usize, (end + self.mask) & !self.mask);
            end = constants + bind.bytes;
            Problem::within("the size of a frame's constants", end, 1u32 << 30)?;
            out.lowered[command] = Lowered::Bind { link, constants };
            let code = &self.commands[command];
            if let Some(first) = bind.first {
                out.constants.push(first.shifted(code.data, constants));
            }
            if bind.has_more {
                out.add_more(&self.links[bind.link as usize], code, constants);
            }
        }
        out.constant_bytes = end;
        Ok(())
    }
}

impl Compiled {
    #[cold]
    #[inline(never)]
    fn add_more(&mut self, link: &Link, code: &Code, constants: u32) {
        let Command::Bind { bindings, values, .. } = code.get() else { unreachable!("its form says so") };
        self.constants.extend(link.constants.iter().skip(1).map(|each| each.shifted(values, constants)));
        let binding = |param: u32| bindings + link.params[param as usize].binding;
        self.addresses.extend(link.addresses.iter().map(|&(param, to)| (binding(param), constants + to)));
    }
}
