//! Follows what each cell holds, in the order of declaration: refuses reads of nothing and clashes within a pass, and
//! clears attachments that hold nothing.

use std::hint::select_unpredictable;

use super::{Compiled, Frame, Packed, Role, Traits, Use, refill};
use crate::error::{Error, Problem, Result};
use crate::graph::{Declaration, NONE, Span};
use crate::model::Layout;
use crate::plan::PassKind;

/// Each field is one more than the place of a use.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// The strictest of its uses by the latest pass; [`NONE`] if it is divided into other cells.
    latest: u32,
    /// Its first write: zero if it comes with contents, and [`NONE`] while it holds nothing.
    defined: u32,
}

impl Cell {
    pub fn is_defined(&self) -> bool {
        self.defined != NONE
    }

    /// Takes the use before `end`, unless it needs a closer look. Those of its pass begin at `start`.
    ///
    /// In a `RUN` of like passes the processor foresees branches; elsewhere it is quicker to make none.
    #[inline(always)]
    pub fn try_take<const RUN: bool>(&mut self, traits: Traits, start: u32, end: u32) -> bool {
        let (loads, writes) = (traits.contains(Traits::LOADS), traits.contains(Traits::WRITES));
        let is_hard = if RUN {
            self.latest > start || (loads && self.defined > start)
        } else {
            self.latest.max(self.defined & u32::from(loads).wrapping_neg()) > start
        };
        if is_hard {
            return false;
        }
        if !RUN || !loads {
            self.defined = self.defined.min(select_unpredictable(writes, end, NONE));
        }
        self.latest = end;
        true
    }
}

/// The listing of one pass after another.
pub(super) struct Lister<'a> {
    pub decl: &'a Declaration,
    pub out: &'a mut Compiled,
    pub uses: Vec<Use>,
    pub cells: &'a mut [Cell],
    /// The present pass, the start of its uses, and the end of those of the present view.
    pub pass: usize,
    pub start: u32,
    pub written: usize,
    /// The uses that the frame is known to have.
    pub room: usize,
    /// Whether the pass has a cell alone that it uses several times.
    pub is_tangled: bool,
}

impl Frame<'_> {
    /// Starts each cell as it comes into the frame.
    pub(super) fn enter_contents(&self, cells: &mut Vec<Cell>) {
        let (decl, out) = (self.decl, &*self.out);
        refill(cells, out.cells.len(), Cell { latest: 0, defined: NONE });
        out.grids.iter().for_each(|grid| cells[grid.resource as usize].latest = NONE);
        for index in out.lasting.iter().map(|&index| index as usize) {
            for rest in decl.entry(index).iter().filter(|rest| rest.defined) {
                out.for_each_cell(index, rest.range, |cell| cells[cell].defined = 0);
            }
        }
    }
}

impl Lister<'_> {
    /// Takes any use.
    #[inline(always)]
    pub fn follow(&mut self, index: usize) -> Result<()> {
        let Use { cell, traits, .. } = self.uses[index];
        let (cell, end) = (&mut self.cells[cell as usize], index as u32 + 1);
        let was_defined = cell.defined <= self.start;
        if traits.contains(Traits::WRITES) {
            cell.defined = cell.defined.min(end);
        }
        if cell.latest > self.start {
            self.follow_again(index)?;
        } else {
            cell.latest = end;
        }
        if traits.contains(Traits::READS) && !was_defined {
            return Err(self.unwritten(index));
        }
        if traits.contains(Traits::ATTACHMENT | Traits::LOADS) { self.choose_load(index, was_defined) } else { Ok(()) }
    }

    /// Takes a use of a cell that its pass has used before.
    #[inline(never)]
    fn follow_again(&mut self, index: usize) -> Result<()> {
        let cell = self.uses[index].cell as usize;
        let strictest = self.cells[cell].latest as usize - 1;
        self.check_pair(strictest, index)?;
        let [latest, each] = self.uses.get_disjoint_mut([strictest, index]).expect("they are two");
        if (latest.traits | each.traits).contains(Traits::ALONE) {
            (*latest, *each, self.is_tangled) = (latest.alone(), each.alone(), true);
        }
        // Later uses are checked against the strictest so far. Of writes that is the first, as a turn discards only if
        // its first use does.
        if !latest.has(Traits::WRITES) && (each.has(Traits::WRITES) || (latest.is_storage() && !each.is_storage())) {
            self.cells[cell].latest = index as u32 + 1;
        }
        Ok(())
    }

    /// Where one of a pass's `uses` has a cell alone, makes all say so.
    #[cold]
    pub fn untangle(&mut self, uses: Span) {
        self.is_tangled = false;
        for index in uses.get() {
            let strictest = self.uses[self.cells[self.uses[index].cell as usize].latest as usize - 1];
            if strictest.has(Traits::ALONE) {
                self.uses[index] = self.uses[index].alone();
            }
        }
    }

    fn first_command(&self) -> usize {
        self.decl.passes.get(self.pass).map_or(0, |pass| pass.first_command as usize)
    }

    /// Clears an attachment that would load nothing.
    #[inline(always)]
    fn choose_load(&mut self, index: usize, was_defined: bool) -> Result<()> {
        // If some layers hold something and others nothing, neither loading nor clearing is right.
        if self.uses[index].has(Traits::CONTINUES) && was_defined != self.uses[index - 1].has(Traits::LOADS) {
            return Err(self.unwritten(if was_defined { self.view_around(index).start } else { index }));
        }
        if !was_defined {
            let each = &mut self.uses[index];
            (each.role, each.traits) =
                (Role::Attachment { clears: true }, (each.traits - Traits::LOADS) | Traits::DISCARDS);
        }
        Ok(())
    }

    #[cold]
    fn unwritten(&self, index: usize) -> Error {
        let each = &self.uses[index];
        let (part, role) = (self.out.cells[each.cell as usize], self.out.role_name(self.first_command(), each));
        self.decl.misuse(self.pass, Some(part.resource as usize), Some(part.range), Problem::ReadBeforeWrite { role })
    }

    /// Checks two uses of one cell by one pass, between which there can be no barrier.
    #[inline]
    fn check_pair(&mut self, earlier: usize, later: usize) -> Result<()> {
        let (first, second) = (&{ self.uses[earlier] }, &{ self.uses[later] });
        let is_raster = || self.decl.passes[self.pass].kind == PassKind::Raster;
        // Invocations of one dispatch, or the draws of one pass, share storage on their own terms.
        let shared = first.is_storage() && second.is_storage() && (first.command == second.command || is_raster());
        let harmless = !(first.traits | second.traits).contains(Traits::WRITES);
        let beside = first.role == Role::Beside || second.role == Role::Beside;
        if first.state.differs(second.state, Packed::LAYOUT) || !(shared || beside || harmless) {
            return Err(self.conflict([earlier, later]));
        }
        // What one use would discard, the other may need.
        if shared && first.has(Traits::DISCARDS) != second.has(Traits::DISCARDS) {
            let view = self.view_around(if first.has(Traits::DISCARDS) { earlier } else { later });
            self.uses[view].iter_mut().for_each(|each| each.traits -= Traits::DISCARDS);
        }
        Ok(())
    }

    #[cold]
    fn conflict(&self, pair: [usize; 2]) -> Error {
        let [first, second] = pair.map(|index| {
            let each = &self.uses[index];
            match (self.out.role_name(self.first_command(), each), each.state.layout()) {
                (role, Layout::Undefined) => role,
                (role, layout) => format!("{role} ({layout:?})"),
            }
        });
        let [a, b] = pair.map(|index| self.out.part_of(&self.uses[self.view_around(index)]));
        self.decl.misuse(
            self.pass,
            Some(a.resource as usize),
            a.range.intersection(&b.range),
            Problem::Conflict { first, second },
        )
    }

    /// The uses of all the cells of the view that the use at `index` is of.
    fn view_around(&self, index: usize) -> std::ops::Range<usize> {
        let (uses, continues) = (&self.uses[..self.written], |each: &&Use| each.has(Traits::CONTINUES));
        let before = uses[..=index].iter().rev().take_while(continues).count();
        index - before..index + 1 + uses[index + 1..].iter().take_while(continues).count()
    }
}
