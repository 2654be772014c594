//! Lists a frame's passes with their uses.
//!
//! The *form* of a pass is all of it but which resources it names and where its views start: its commands, pipelines, views and the kinds of its
//! resources. Nearly every rule is a rule about the form, so a form is expanded and checked once and then remembered.
//! A frame with new edges has new passes but few new forms.

mod expand;
mod raster;
mod transfers;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Cells, Frame, Lowered, Pass, Resource, Targets, Use, check_baked, refill};
use crate::error::{Problem, Result};
use crate::graph::{Binding, Command, Declaration, Marks, NONE, Point, Span};
use crate::model::{Desc, Queue, Range};
use crate::shader::{Link, Programs, Transfer};
use expand::{Bound, Expander};

/// All are forgotten when there are this many.
const MAX_FORMS: usize = 8192;
/// A pass with a longer key is unlikely to come again unchanged, and is not remembered.
const MAX_KEY: usize = 128;

#[derive(Default)]
struct Form {
    /// In each, `resource` is a binding and `command` a command, both counted from the pass's first. The range
    /// counts from the binding's first layer or byte.
    uses: Vec<Use>,
    /// A command, counted likewise, and its place in [`Links`].
    binds: Vec<(u32, u32)>,
    statics: Vec<u32>,
    queue: Queue,
    /// Whether any use is of less than a whole resource of one aspect.
    divides: bool,
}

/// The links that forms refer to.
#[derive(Default)]
struct Links {
    /// Each with its index among the links of the last frame that used it.
    list: Vec<(Arc<Link>, u32)>,
    by_address: FxHashMap<usize, u32>,
}

impl Links {
    fn intern(&mut self, link: &Arc<Link>) -> u32 {
        *self.by_address.entry(Arc::as_ptr(link).addr()).or_insert_with(|| {
            self.list.push((link.clone(), NONE));
            self.list.len() as u32 - 1
        })
    }
}

#[derive(Default)]
pub(super) struct Forms {
    known: FxHashMap<Box<[u64]>, Form>,
    links: Links,
}

impl Forms {
    pub fn is_full(&self) -> bool {
        self.known.len() > MAX_FORMS
    }
}

/// Writes all that the form of a pass depends on into `key`, unless it is too long or has parts outside the pass.
#[inline]
fn key_of<'k>(
    decl: &Declaration,
    pass: usize,
    resources: &[Resource],
    key: &'k mut [u64; MAX_KEY],
) -> Option<&'k [u64]> {
    let (declared, commands, bindings) = (&decl.passes[pass], decl.commands(pass), decl.bindings(pass));
    let key = key.get_mut(..1 + 2 * commands.len() + 3 * bindings.len())?;
    let (head, rest) = key.split_first_mut()?;
    let (command_words, binding_words) = rest.split_at_mut(2 * commands.len());
    *head = (commands.len() as u64) << 24
        | (declared.kind as u64) << 16
        | (declared.queue as u64) << 8
        | u64::from(declared.multiview);
    // Commands take their bindings in order, so which they take follows from how many.
    for (words, command) in command_words.as_chunks_mut().0.iter_mut().zip(commands) {
        *words = match *command {
            Command::Bind { pipeline, shape, .. } => [pipeline << 8, std::ptr::from_ref(shape.0).addr() as u64],
            Command::Direct { work, .. } => [1, work as u64],
            Command::Attach { point, resolve, .. } => {
                let agree = point != Point::Stencil || Targets::of(decl, pass).planes_agree(decl);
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
            Command::Copy { .. } | Command::Require { .. } | Command::Build { .. } => return None,
        };
    }
    for (words, binding) in binding_words.as_chunks_mut::<3>().0.iter_mut().zip(bindings) {
        let (resource, telling) = match binding.tracked() {
            Some(index) => (resources[index].kind, resources[index].telling_bits),
            None => (binding.resource, if binding.marks.contains(Marks::UPLOAD) { 15 } else { u32::MAX }),
        };
        let range = binding.range.shifted((binding.range.start & !telling).wrapping_neg());
        *words = bytemuck::cast(Binding { resource, range, ..*binding });
    }
    Some(key)
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn list_passes(
        &mut self,
        forms: &mut Forms,
        programs: &mut Programs,
        statics: &FxHashMap<u32, Desc>,
    ) -> Result<()> {
        let (decl, profile, out, Forms { known, links }) = (self.decl, self.profile, &mut *self.out, forms);
        out.passes.clear();
        out.uses.clear();
        out.statics.clear();
        out.constants.clear();
        out.addresses.clear();
        out.links.clear();
        (out.constant_bytes, out.divided, out.is_async) = (0, false, false);
        refill(&mut out.lowered, decl.commands.len(), Lowered::Nothing);
        let mut expand = |pass: usize, links: &mut Links| {
            let mut form = Form::default();
            let mut expander =
                Expander { decl, profile, statics, programs, links, form: &mut form, pass, bound: Bound::default() };
            if pass < decl.passes.len() { expander.expand_pass() } else { expander.expand_handovers() }.map(|()| form)
        };
        let mut key = [0; MAX_KEY];
        for pass in 0..decl.passes.len() {
            let (key, new) = (key_of(decl, pass, &self.out.resources, &mut key), &mut None);
            let form = match key.and_then(|key| known.get(key)) {
                Some(form) => form,
                None => new.insert(expand(pass, links)?),
            };
            self.add_pass(pass, form, links)?;
            if let (Some(key), Some(form)) = (key, new.take()) {
                known.insert(key.into(), form);
            }
        }
        let form = if decl.handovers.is_empty() { Form::default() } else { expand(decl.passes.len(), links)? };
        self.out.handovers = self.add_uses(&form, &decl.bindings, 0);
        Ok(())
    }

    #[inline]
    fn add_pass(&mut self, pass: usize, form: &Form, links: &mut Links) -> Result<()> {
        let (decl, declared) = (self.decl, &self.decl.passes[pass]);
        check_baked(decl, pass, &self.profile.limits)?;
        let uses = self.add_uses(form, &decl.bindings[declared.first_binding as usize..], declared.first_command);
        for &(command, link) in &form.binds {
            self.add_constants((declared.first_command + command) as usize, &mut links.list[link as usize])?;
        }
        let queue = if self.options.async_queues { form.queue } else { Queue::Graphics };
        self.out.is_async |= queue != Queue::Graphics;
        let (edges, leader) = (Span::default(), pass as u32);
        self.out.passes.push(Pass {
            uses,
            edges,
            needed_by: NONE,
            needed_for: NONE,
            queue,
            level: 0,
            leader,
            follower: NONE,
            fork: NONE,
            join: leader,
        });
        Ok(())
    }

    #[inline]
    fn add_uses(&mut self, form: &Form, bindings: &[Binding], first_command: u32) -> Span {
        let (start, out) = (self.out.uses.len(), &mut *self.out);
        out.uses.extend(form.uses.iter().map(|each| {
            let Binding { resource, range: Range { start, .. }, .. } = bindings[each.resource as usize];
            Use {
                resource,
                range: each.range.shifted(start),
                cells: Cells::one(resource),
                command: first_command + each.command,
                ..*each
            }
        }));
        out.divided |= form.divides;
        if !form.statics.is_empty() {
            out.statics.extend(&form.statics);
        }
        Span::new(start, out.uses.len())
    }

    /// Gives a `Bind` command its link and its place among the frame's constants.
    #[inline]
    fn add_constants(&mut self, command: usize, (link, index): &mut (Arc<Link>, u32)) -> Result<(), Problem> {
        let (out, Command::Bind { bindings, values, .. }) = (&mut *self.out, self.decl.commands[command]) else {
            unreachable!()
        };
        if !out.links.get(*index as usize).is_some_and(|listed| Arc::ptr_eq(listed, link)) {
            *index = out.links.len() as u32;
            out.links.push(link.clone());
        }
        let mask = self.profile.limits.uniform_alignment - 1;
        let constants = (out.constant_bytes + mask) & !mask;
        out.lowered[command] = Lowered::Bind { link: *index, constants };
        out.constant_bytes = constants + link.constant_bytes;
        Problem::within("the size of a frame's constants", out.constant_bytes, 1u32 << 30)?;
        for each in &link.constants {
            Transfer { from: values + each.from, to: constants + each.to, ..*each }.append_to(&mut out.constants);
        }
        for &(param, to) in &link.addresses {
            out.addresses.push((bindings + link.params[param as usize].binding, constants + to));
        }
        Ok(())
    }
}
