//! Lists the frame's passes and their uses: those of each pass's form, once for each cell that they cover.

use std::ops::Range;

use super::constants::Constants;
use super::contents::{Cell, Lister};
use super::form::{Form, Forms};
use super::links::Catalogue;
use super::{Frame, KEPT, Pass, Traits, Use, room};
use crate::error::Result;
use crate::graph::{Binding, NONE, Span};

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn list_passes(&mut self, forms: &Forms, cells: &mut Vec<Cell>, links: &mut Catalogue) -> Result<()> {
        let decl = self.decl;
        self.enter_contents(cells);
        let (mut passes, mut uses) = (std::mem::take(&mut self.out.passes), std::mem::take(&mut self.out.uses));
        passes.resize(decl.passes.len(), Pass::default());
        room(&mut uses, forms.uses, Use::NONE);
        self.out.merges.clear();
        let mut constants = Constants::new(&decl.commands, links, self.out);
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
        let start = lister.list_all(forms, &mut passes, &mut constants)?;
        let end = lister.list::<false>(decl.passes.len(), &forms.handovers, &decl.bindings, start)?;
        lister.uses.truncate(end as usize);
        (self.out.uses, self.out.passes, self.out.handovers) = (lister.uses, passes, Span { start, end });
        Ok(())
    }
}

impl Lister<'_> {
    /// Returns the end of their uses.
    #[inline(never)]
    fn list_all(&mut self, forms: &Forms, passes: &mut [Pass], constants: &mut Constants) -> Result<u32> {
        let mut start = 0;
        for (form, run) in forms.runs() {
            start = match run.len() {
                1 => self.list_run::<false>(form, run.start..run.start + 1, passes, constants, start)?,
                _ => self.list_long_run(form, run, passes, constants, start)?,
            };
        }
        Ok(start)
    }

    /// Keeps the loops over a run out of the code for single passes.
    #[inline(never)]
    fn list_long_run(
        &mut self,
        form: &Form,
        run: Range<usize>,
        passes: &mut [Pass],
        constants: &mut Constants,
        start: u32,
    ) -> Result<u32> {
        self.list_run::<true>(form, run, passes, constants, start)
    }

    /// Lists passes that have one form, with their uses from `start` on. Returns the end of those. `RUN` says that
    /// they are several.
    #[inline(always)]
    fn list_run<const RUN: bool>(
        &mut self,
        form: &Form,
        run: Range<usize>,
        passes: &mut [Pass],
        constants: &mut Constants,
        mut start: u32,
    ) -> Result<u32> {
        let (first, declared, passes) = (run.start, &self.decl.passes[run.clone()], &mut passes[run]);
        for bind in &form.binds {
            constants.add(bind, declared, self.out)?;
        }
        for (index, (declared, pass)) in declared.iter().zip(passes).enumerate() {
            let end =
                self.list::<RUN>(first + index, form, &self.decl.bindings[declared.first_binding as usize..], start)?;
            (pass.uses, pass.queue, pass.draws) = (Span { start, end }, form.queue, form.draws);
            (pass.needed_by, pass.leader, pass.follower) =
                (if declared.never_cull { KEPT } else { NONE }, (first + index) as u32, NONE);
            start = end;
        }
        Ok(start)
    }

    /// Lists the uses of a pass from `start` on, or past the last pass those of the hand-overs. Returns their end.
    #[inline(always)]
    fn list<const RUN: bool>(&mut self, pass: usize, form: &Form, bindings: &[Binding], start: u32) -> Result<u32> {
        let mut end = start;
        for (place, template) in form.uses.iter().enumerate() {
            let binding = &bindings[template.cell as usize];
            let each = &mut self.uses[end as usize];
            copy(template, each);
            (each.cell, end) = (binding.resource, end + 1);
            // Most uses are a pass's only one of a whole resource, and only read what is there or write.
            if !self.cells[binding.resource as usize].try_take::<RUN>(template.traits, start, end) {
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

/// An assignment would move the fields one by one.
#[inline(always)]
fn copy(from: &Use, to: &mut Use) {
    std::slice::from_mut(to).copy_from_slice(std::slice::from_ref(from));
}
