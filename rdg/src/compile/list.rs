//! Lists the frame's passes and their uses: those of each pass's form, once for each cell that they cover.

use super::contents::{Cell, Lister};
use super::form::{Form, Forms};
use super::{Frame, KEPT, Pass, Traits, Use, room};
use crate::error::Result;
use crate::graph::{Binding, NONE, Span};

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn list_passes(&mut self, forms: &Forms, cells: &mut Vec<Cell>) -> Result<()> {
        let decl = self.decl;
        self.enter_contents(cells);
        let (mut passes, mut uses) = (std::mem::take(&mut self.out.passes), std::mem::take(&mut self.out.uses));
        passes.resize(decl.passes.len(), Pass::default());
        room(&mut uses, forms.uses, Use::NONE);
        self.out.merges.clear();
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
        let start = lister.list_all(forms, &mut passes)?;
        let end = lister.list(decl.passes.len(), &forms.handovers, &decl.bindings, start)?;
        lister.uses.truncate(end as usize);
        (self.out.uses, self.out.passes, self.out.handovers) = (lister.uses, passes, Span { start, end });
        Ok(())
    }
}

impl Lister<'_> {
    /// Returns the end of their uses.
    #[inline(never)]
    fn list_all(&mut self, forms: &Forms, passes: &mut [Pass]) -> Result<u32> {
        let (declared, bindings, mut start) = (&self.decl.passes[..passes.len()], &self.decl.bindings[..], 0);
        for (form, run) in forms.runs() {
            for own in run {
                let (declared, pass) = (&declared[own], &mut passes[own]);
                let end = self.list(own, form, &bindings[declared.first_binding as usize..], start)?;
                (pass.uses, pass.queue, pass.draws) = (Span { start, end }, form.queue, form.draws);
                (pass.needed_by, pass.leader, pass.follower) =
                    (if declared.never_cull { KEPT } else { NONE }, own as u32, NONE);
                start = end;
            }
        }
        Ok(start)
    }

    /// Lists the uses of a pass from `start` on, or past the last pass those of the hand-overs. Returns their end.
    #[inline(always)]
    fn list(&mut self, pass: usize, form: &Form, bindings: &[Binding], start: u32) -> Result<u32> {
        let mut end = start;
        for template in &form.uses {
            let resource = bindings[template.cell as usize].resource;
            let (each, cell) = (&mut self.uses[end as usize], &mut self.cells[resource as usize]);
            *each = *template;
            each.cell = resource;
            end += 1;
            // Most uses are a pass's only one of a whole resource, and only read what is there or write.
            if !cell.try_take(template.traits, start, end) {
                (self.pass, self.start) = (pass, start);
                end = self.look_closer(form, template, bindings, end as usize - 1)?;
            }
        }
        if self.is_tangled {
            self.untangle(Span { start, end });
        }
        Ok(end)
    }

    /// Takes the use at `index`, repeated for each of its cells. Returns their end.
    #[cold]
    #[inline(never)]
    fn look_closer(&mut self, form: &Form, template: &Use, bindings: &[Binding], index: usize) -> Result<u32> {
        self.written = index + 1;
        if let Some(grid) = self.out.grid(self.uses[index].cell as usize) {
            let (_, range) = form.view(form.uses.element_offset(template).expect("it is one of them"), bindings);
            let cells = grid.cells_of(&range, &self.out.cuts);
            self.uses[index].cell = cells.first;
            if cells.count() > 1 {
                (self.room, self.written) = (self.room + cells.count() - 1, index + cells.count());
                let rest = &mut room(&mut self.uses, self.room, Use::NONE)[index + 1..];
                for (each, cell) in rest.iter_mut().zip(cells.iter().skip(1)) {
                    *each = *template;
                    (each.cell, each.traits) = (cell, template.traits | Traits::CONTINUES);
                }
            }
        }
        for index in index..self.written {
            self.follow(index)?;
        }
        Ok(self.written as u32)
    }
}
