//! Walks back from the frame's outputs to find the passes that matter, and chooses each attachment's store.

use super::{Frame, Lowered, Role, refill};
use crate::graph::NONE;
use crate::model::Effect;
use crate::plan::{Fate, Origin, Store};

/// In place of a pass: the cell outlives the frame.
const OUTPUT: u32 = NONE - 1;

impl Frame<'_> {
    /// `needed` holds, for each cell, the pass that needs its present contents.
    pub(super) fn cull(&mut self, needed: &mut Vec<u32>) {
        let (decl, out) = (self.decl, &mut *self.out);
        refill(needed, out.cell_count, NONE);
        for (index, _) in decl.resources.iter().enumerate().filter(|(_, each)| each.origin != Origin::Transient) {
            needed[out.all_cells(index)].fill(OUTPUT);
        }
        for (index, (pass, declared)) in out.passes.iter_mut().zip(&decl.passes).enumerate().rev() {
            let uses = &out.uses[pass.uses.get()];
            pass.fate = Fate::Culled;
            for each in uses.iter().filter(|each| each.effect.writes()) {
                let (user, resource) = (each.cells.iter().map(|cell| needed[cell]).min(), each.resource as usize);
                let fate = match user {
                    None | Some(NONE) => Fate::Culled,
                    Some(OUTPUT) => Fate::Output { resource },
                    Some(pass) => Fate::NeededBy { pass: pass as usize, resource },
                };
                if each.role == Role::Attachment
                    && let Lowered::Attach(_, store) = &mut out.lowered[each.command as usize]
                {
                    *store = if fate == Fate::Culled { Store::DontCare } else { Store::Store };
                }
                if !pass.runs() {
                    pass.fate = fate;
                }
            }
            if !pass.runs() {
                pass.fate = match (declared.never_cull, self.options.cull) {
                    (true, _) => Fate::NeverCull,
                    (false, false) => Fate::CullingOff,
                    (false, true) => continue,
                };
            }
            for each in uses.iter().filter(|each| each.effect == Effect::Overwrite) {
                each.cells.iter().for_each(|cell| needed[cell] = NONE);
            }
            for each in uses {
                let resource = &mut out.resources[each.resource as usize];
                (resource.usage, resource.used) = (resource.usage | each.usage, true);
                resource.written |= each.effect.writes();
                // Tests and blending read an attachment that is loaded, whether or not it is stored.
                if each.effect.reads() || (each.role == Role::Attachment && each.effect == Effect::Write) {
                    each.cells.iter().for_each(|cell| needed[cell] = index as u32);
                }
            }
        }
    }
}
