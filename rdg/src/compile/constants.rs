//! Gives each `Bind` command its link and its place among the frame's constants.

use std::sync::Arc;

use super::form::Forms;
use super::{Frame, Lowered, room};
use crate::error::Problem;
use crate::graph::{Command, PassDecl};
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

impl Frame<'_> {
    /// `places` has, by link of the forms, its place in the last frame that had it.
    #[inline(never)]
    pub(super) fn lay_out_constants(&mut self, forms: &Forms, places: &mut Vec<u32>) -> Result<(), Problem> {
        let (decl, out, mask) = (self.decl, &mut *self.out, u64::from(self.profile.limits.uniform_alignment - 1));
        out.constants.clear();
        out.addresses.clear();
        out.links.clear();
        let lowered = room(&mut out.lowered, decl.commands.len(), Lowered::Attach(Load::Load, Store::None));
        let (places, mut end) = (room(places, forms.links.list.len(), 0), 0);
        for (form, run) in forms.runs() {
            let run = &decl.passes[run];
            for bind in &form.binds {
                let (place, link) = (&mut places[bind.link as usize], &forms.links.list[bind.link as usize]);
                if !out.links.get(*place as usize).is_some_and(|listed| Arc::ptr_eq(listed, link)) {
                    *place = out.links.len() as u32;
                    out.links.push(link.clone());
                }
                let (start, stride) = ((end + mask) & !mask, (u64::from(bind.bytes) + mask) & !mask);
                end = start + stride * (run.len() as u64 - 1) + u64::from(bind.bytes);
                Problem::within("the size of a frame's constants", end, 1u32 << 30)?;
                let sites = Sites {
                    run,
                    commands: &decl.commands,
                    command: bind.command,
                    start: start as u32,
                    stride: stride as u32,
                };
                let (link, place, first) = (link, *place, bind.first);
                sites.for_each(|command, _, values, constants| {
                    lowered[command] = Lowered::Bind { link: place, constants };
                    if let Some(first) = first {
                        out.constants.push(first.shifted(values, constants));
                    }
                });
                if bind.has_more {
                    std::hint::cold_path();
                    sites.for_each(|_, bindings, values, constants| {
                        out.constants.extend(link.constants.iter().skip(1).map(|each| each.shifted(values, constants)));
                        let binding = |param: u32| bindings + link.params[param as usize].binding;
                        out.addresses
                            .extend(link.addresses.iter().map(|&(param, to)| (binding(param), constants + to)));
                    });
                }
            }
        }
        out.constant_bytes = end as u32;
        Ok(())
    }
}

/// The same `Bind` command in each pass of a run.
#[derive(Clone, Copy)]
struct Sites<'a> {
    run: &'a [PassDecl],
    commands: &'a [Command],
    command: u32,
    /// Of their constants.
    start: u32,
    stride: u32,
}

impl Sites<'_> {
    /// Gives each command, with the first of its bindings, values and constants.
    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(usize, u32, u32, u32)) {
        let mut constants = self.start;
        for pass in self.run {
            let command = (pass.first_command + self.command) as usize;
            let Command::Bind { bindings, values, .. } = self.commands[command] else {
                unreachable!("its form says so")
            };
            visit(command, bindings, values, constants);
            constants += self.stride;
        }
    }
}

impl Transfer {
    #[inline]
    fn shifted(self, values: u32, constants: u32) -> Transfer {
        Transfer { from: values + self.from, to: constants + self.to, ..self }
    }
}
