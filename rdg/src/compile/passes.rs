//! Lists the frame's passes and their uses: those of each pass's form, once for each cell that they cover.

use std::ops::Range;

use super::constants::Constants;
use super::contents::{Cell, Lister};
use super::form::{Form, Forms};
use super::links::Catalogue;
use super::{Frame, KEPT, Pass, Traits, Use, room};
use crate::error::Result;
use crate::graph::{Binding, NONE, PassDecl, Span};

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn list_passes(&mut self, forms: &Forms, cells: &mut Vec<Cell>, links: &Catalogue) -> Result<()> {
        let decl = self.decl;
        self.enter_contents(cells);
        let (mut passes, mut uses) = (std::mem::take(&mut self.out.passes), std::mem::take(&mut self.out.uses));
        passes.resize(decl.passes.len(), Pass::default());
        room(&mut uses, forms.uses, Use::NONE);
        self.out.merges.clear();
        let constants = Constants::new(&decl.commands, links, self.profile.limits.uniform_alignment, self.out);
        let mut lister = Lister {
            decl,
            out: self.out,
            uses,
            cells,
            pass: 0,
            start: 0,
            written: 0,
            room: forms.uses,
            is_tangled: false,
        };
        let start = lister.list_all(forms, &mut passes, &constants)?;
        let end = lister.list(decl.passes.len(), &forms.handovers, &decl.bindings, start, 0)?;
        lister.uses.truncate(end as usize);
        (self.out.uses, self.out.passes, self.out.handovers) = (lister.uses, passes, Span { start, end });
        Ok(())
    }
}

impl Lister<'_> {
    /// Returns the end of their uses.
    #[inline(never)]
    fn list_all(&mut self, forms: &Forms, passes: &mut [Pass], constants: &Constants) -> Result<u32> {
        let mut start = 0;
        for (form, run) in forms.runs() {
            start = if run.len() == 1 {
                let declared = std::slice::from_ref(&self.decl.passes[run.start]);
                form.binds.iter().try_for_each(|bind| constants.add(bind, declared, self.out))?;
                self.list_pass(run.start, form, passes, start, 0)?
            } else {
                self.list_run(form, run, passes, constants, start)?
            };
        }
        Ok(start)
    }

    /// Lists passes that have one form, with their uses from `start` on. Returns the end of those.
    #[inline(never)]
    fn list_run(
        &mut self,
        form: &Form,
        mut run: Range<usize>,
        passes: &mut [Pass],
        constants: &Constants,
        mut start: u32,
    ) -> Result<u32> {
        form.binds.iter().try_for_each(|bind| constants.add(bind, &self.decl.passes[run.clone()], self.out))?;
        while let Err((pass, taken)) = self.list_plain(form, run.clone(), passes, &mut start) {
            (start, run.start) = (self.list_pass(pass, form, passes, start, taken)?, pass + 1);
        }
        Ok(start)
    }

    /// Does so until a use needs a closer look. Then it returns that pass, and how many of its uses it has taken.
    #[inline(never)]
    fn list_plain(
        &mut self,
        form: &Form,
        run: Range<usize>,
        passes: &mut [Pass],
        start: &mut u32,
    ) -> Result<(), (usize, usize)> {
        let (templates, bindings, cells) = (&form.uses[..], &self.decl.bindings[..], &mut *self.cells);
        let (mut uses, declared) = (&mut self.uses[*start as usize..], &self.decl.passes[run.clone()]);
        for (index, (declared, pass)) in run.clone().zip(declared.iter().zip(&mut passes[run])) {
            let (bindings, mut end) = (&bindings[declared.first_binding as usize..], *start);
            for (template, each) in templates.iter().zip(uses.split_off_mut(..templates.len()).expect("there is room"))
            {
                let cell = bindings[template.cell as usize].resource;
                if !cells[cell as usize].try_take::<true>(template.traits, *start, end + 1) {
                    return Err((index, (end - *start) as usize));
                }
                copy(template, each);
                (each.cell, end) = (cell, end + 1);
            }
            pass.begin(index, declared, form, Span { start: *start, end });
            *start = end;
        }
        Ok(())
    }

    #[inline(always)]
    fn list_pass(&mut self, index: usize, form: &Form, passes: &mut [Pass], start: u32, taken: usize) -> Result<u32> {
        let declared = &self.decl.passes[index];
        let end = self.list(index, form, &self.decl.bindings[declared.first_binding as usize..], start, taken)?;
        passes[index].begin(index, declared, form, Span { start, end });
        Ok(end)
    }

    /// Lists the uses of a pass, or past the last pass those of the hand-overs. They begin at `start`, and some may
    /// have been `taken`. Returns their end.
    #[inline(always)]
    fn list(&mut self, pass: usize, form: &Form, bindings: &[Binding], start: u32, taken: usize) -> Result<u32> {
        let mut end = start + taken as u32;
        for (place, template) in form.uses.iter().enumerate().skip(taken) {
            let binding = &bindings[template.cell as usize];
            let each = &mut self.uses[end as usize];
            copy(template, each);
            (each.cell, end) = (binding.resource, end + 1);
            // Most uses are a pass's only one of a whole resource, and only read what is there or write.
            if !self.cells[binding.resource as usize].try_take::<false>(template.traits, start, end) {
                (self.pass, self.start, self.written) = (pass, start, end as usize);
                end = self.look_closer(template, form.ranges[place].shifted(binding.range.start), binding.resource)?;
            }
        }
        if self.is_tangled {
            self.untangle(Span { start, end });
        }
        Ok(end)
    }

    /// Takes the last use that was written, repeated for each of its cells. Returns their end.
    #[inline(never)]
    fn look_closer(&mut self, template: &Use, range: crate::Range, resource: u32) -> Result<u32> {
        let first = self.written - 1;
        if let Some(grid) = self.out.grid(resource as usize) {
            let cells = grid.cells_of(&range, &self.out.cuts);
            self.uses[first].cell = cells.first;
            if cells.count() > 1 {
                (self.room, self.written) = (self.room + cells.count() - 1, first + cells.count());
                let rest = &mut room(&mut self.uses, self.room, Use::NONE)[first + 1..];
                for (each, cell) in rest.iter_mut().zip(cells.iter().skip(1)) {
                    copy(template, each);
                    (each.cell, each.traits) = (cell, template.traits | Traits::CONTINUES);
                }
            }
        }
        for index in first..self.written {
            self.follow(index)?;
        }
        Ok(self.written as u32)
    }
}

impl Pass {
    #[inline(always)]
    fn begin(&mut self, index: usize, declared: &PassDecl, form: &Form, uses: Span) {
        (self.uses, self.queue, self.draws) = (uses, form.queue, form.draws);
        (self.needed_by, self.leader, self.follower) =
            (if declared.never_cull { KEPT } else { NONE }, index as u32, NONE);
    }
}

/// An assignment would move the fields one by one.
#[inline(always)]
fn copy(from: &Use, to: &mut Use) {
    std::slice::from_mut(to).copy_from_slice(std::slice::from_ref(from));
}
