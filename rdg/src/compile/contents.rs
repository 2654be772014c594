//! Follows what each cell holds, in the order of declaration: refuses reads of nothing and clashes within a pass, and
//! chooses each attachment's load.

use super::{Frame, Lowered, Role, Use, refill};
use crate::error::{Error, Problem, Result};
use crate::graph::{Command, NONE};
use crate::model::{Effect, Layout, Usage};
use crate::plan::{Load, PassKind, Store};

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub defined: bool,
    /// Whether it was defined before the pass of `latest`.
    was_defined: bool,
    /// The latest use of it; of several in one pass, one that writes.
    latest: u32,
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn follow_contents(&mut self, cells: &mut Vec<Cell>) -> Result<()> {
        let decl = self.decl;
        refill(cells, self.out.cell_count, Cell { defined: false, was_defined: false, latest: NONE });
        for index in self.out.lasting.iter().map(|&index| index as usize) {
            for rest in &decl.entries[decl.resources[index].entry.get()] {
                self.out.cells_of(index, rest.range).for_each(|cell| cells[cell].defined = rest.defined);
            }
        }
        let cells = &mut cells[..];
        for pass in 0..=decl.passes.len() {
            let span = self.out.passes.get(pass).map_or(self.out.handovers, |pass| pass.uses);
            for index in span.start..span.end {
                let each = &self.out.uses[index as usize];
                let (effect, is_attachment, own) = (each.effect, matches!(each.role, Role::Attachment), each.cells);
                for place in own.iter() {
                    let cell = &mut cells[place];
                    if (span.start..span.end).contains(&cell.latest) {
                        self.check_pair(pass, cell.latest as usize, index as usize)?;
                        cell.latest = if effect.writes() { index } else { cell.latest };
                    } else {
                        (cell.was_defined, cell.latest) = (cell.defined, index);
                    }
                    if effect.reads() && !cell.was_defined {
                        return Err(self.unwritten(pass, &self.out.uses[index as usize], place));
                    }
                    cell.defined |= effect.writes();
                }
                if is_attachment {
                    self.choose_load(pass, index as usize, cells)?;
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn unwritten(&self, pass: usize, each: &Use, cell: usize) -> Error {
        let (resource, role) = (each.resource as usize, self.out.role_name(each));
        self.decl.misuse(
            pass,
            Some(resource),
            Some(self.out.cell_range(resource, cell)),
            Problem::ReadBeforeWrite { role },
        )
    }

    /// Checks two uses of one cell by one pass, between which there can be no barrier.
    #[inline(never)]
    fn check_pair(&mut self, pass: usize, earlier: usize, later: usize) -> Result<()> {
        let (first, second) = (&{ self.out.uses[earlier] }, &{ self.out.uses[later] });
        let in_shader =
            |each: &Use| matches!(each.role, Role::Param(_)) && each.usage.intersects(Usage::STORAGE | Usage::ADDRESS);
        let is_raster = || self.decl.passes[pass].kind == PassKind::Raster;
        // Invocations of one dispatch, or the draws of one pass, share storage on their own terms.
        let shared = in_shader(first) && in_shader(second) && (first.command == second.command || is_raster());
        let harmless = |each: &Use| !each.effect.writes();
        let beside = first.role == Role::Beside || second.role == Role::Beside;
        if first.state.layout == second.state.layout && (shared || beside || (harmless(first) && harmless(second))) {
            // What one use would discard, the other may need.
            if shared && [first, second].iter().any(|each| each.effect != Effect::Overwrite) {
                for each in [earlier, later] {
                    let effect = &mut self.out.uses[each].effect;
                    *effect = if *effect == Effect::Overwrite { Effect::Write } else { *effect };
                }
            }
            return Ok(());
        }
        let name = |each: &Use| {
            let layout = Some(each.state.layout).filter(|&layout| layout != Layout::Undefined);
            let role = self.out.role_name(each);
            layout.map_or(role.clone(), |layout| format!("{role} ({layout:?})"))
        };
        let problem = Problem::Conflict { first: name(first), second: name(second) };
        Err(self.decl.misuse(pass, Some(first.resource as usize), first.range.intersection(&second.range), problem))
    }

    #[inline(never)]
    fn choose_load(&mut self, pass: usize, index: usize, cells: &[Cell]) -> Result<()> {
        let each = self.out.uses[index];
        let Command::Attach { baked, .. } = self.decl.commands[each.command as usize] else { unreachable!() };
        let load = match (each.effect, each.cells.iter().find(|&cell| !cells[cell].was_defined)) {
            (Effect::Overwrite, _) if baked == NONE => Load::DontCare,
            (Effect::Overwrite, _) => Load::Clear,
            (_, None) => Load::Load,
            // Some layers hold something and others nothing, so neither loading nor clearing is right.
            (_, Some(empty)) if each.cells.iter().any(|cell| cells[cell].was_defined) => {
                return Err(self.unwritten(pass, &each, empty));
            }
            (_, Some(_)) => Load::Clear,
        };
        if load == Load::Clear {
            self.out.uses[index].effect = Effect::Overwrite;
        }
        self.out.lowered[each.command as usize] = Lowered::Attach(load, Store::None);
        Ok(())
    }
}
