//! Walks back from the frame's outputs to find the passes that matter. Chooses each attachment's store, and infers
//! each resource's usage from the passes that stay.

use super::{Frame, KEPT, Lowered, OUTPUT, Role, refill};
use crate::graph::NONE;
use crate::model::{Access, Effect, Queue};
use crate::plan::Store;

impl Frame<'_> {
    /// `needed` holds, for each cell, the pass that needs its present contents.
    #[inline(never)]
    pub(super) fn cull(&mut self, needed: &mut Vec<u32>) {
        let (decl, out) = (self.decl, &mut *self.out);
        refill(needed, out.cell_count, NONE);
        out.lasting.iter().for_each(|&index| needed[out.all_cells(index as usize)].fill(OUTPUT));
        let (needed, resources, is_async) = (&mut needed[..], &mut out.resources[..], out.is_async);
        for (index, (pass, declared)) in out.passes.iter_mut().zip(&decl.passes).enumerate().rev() {
            let (index, uses) = (index as u32, &out.uses[pass.uses.get()]);
            pass.needed_by = if declared.never_cull || !self.options.cull { KEPT } else { NONE };
            for each in uses.iter().filter(|each| each.effect.writes()) {
                let user = each.cells.iter().fold(NONE, |user, cell| user.min(needed[cell]));
                if user < pass.needed_by {
                    (pass.needed_by, pass.needed_for) = (user, each.resource);
                }
                if each.role == Role::Attachment
                    && let Lowered::Attach(_, store) = &mut out.lowered[each.command as usize]
                {
                    *store = if user == NONE { Store::DontCare } else { Store::Store };
                }
            }
            if !pass.runs() {
                continue;
            }
            for each in uses {
                // Tests and blending read an attachment that is loaded, whether or not it is stored.
                let loads = each.effect.reads() || (each.role == Role::Attachment && each.effect == Effect::Write);
                if loads || each.effect == Effect::Overwrite {
                    each.cells.iter().for_each(|cell| needed[cell] = if loads { index } else { NONE });
                }
                let resource = &mut resources[each.resource as usize];
                resource.usage |= each.usage;
                resource.used = true;
                resource.written |= each.effect.writes();
                if is_async && !each.state.access.intersects(Access::WRITES) {
                    resource.read_on |= 1 << pass.queue as u8;
                    // A touch may come before any write, with no writer for a shared barrier to follow.
                    resource.read_in |=
                        if each.effect == Effect::Touch { u16::MAX } else { 1 << each.state.layout as u16 };
                }
                if pass.queue == Queue::Graphics {
                    let footprint = &mut resource.footprint;
                    footprint.stages |= each.state.stages;
                    footprint.access |= each.state.access;
                    footprint.pass = footprint.pass.max(index);
                }
            }
        }
    }
}
