//! Walks back from the frame's outputs to find the passes that matter. Chooses each attachment's store.

use super::{Frame, KEPT, Lowered, OUTPUT, Traits, Use, refill};
use crate::graph::NONE;
use crate::model::Queue;
use crate::plan::Store;

impl Frame<'_> {
    /// `needed` holds, for each cell, the pass that needs its present contents.
    #[inline(never)]
    pub(super) fn cull(&mut self, needed: &mut Vec<u32>) {
        let (out, keeps_all) = (&mut *self.out, !self.options.cull);
        refill(needed, out.cells.len(), NONE);
        out.lasting.iter().for_each(|&index| needed[out.all_cells(index as usize)].fill(OUTPUT));
        if keeps_all {
            out.passes.iter_mut().for_each(|pass| pass.needed_by = KEPT);
        }
        let (needed, mut rest, mut culled, mut queues) =
            (&mut needed[..], &out.uses[..out.handovers.start as usize], 0, 0);
        for (index, pass) in out.passes.iter_mut().enumerate().rev() {
            let uses;
            (rest, uses) = rest.split_at(pass.uses.start as usize);
            let mut written = uses.iter().rev().filter(|each| each.has(Traits::WRITES));
            if let Some(each) = written.find(|each| needed[each.cell as usize] != NONE) {
                (pass.needed_by, pass.needed_for) = (needed[each.cell as usize], each.cell);
            }
            if pass.draws {
                choose_stores(uses, needed, &mut out.lowered[self.decl.passes[index].first_command as usize..]);
            }
            if !pass.runs() {
                culled += 1;
                continue;
            }
            queues |= pass.queue as u8;
            for each in uses {
                if each.has(Traits::LOADS) {
                    needed[each.cell as usize] = index as u32;
                } else if each.has(Traits::DISCARDS) {
                    needed[each.cell as usize] = NONE;
                }
            }
        }
        (out.running, out.is_async) = (out.passes.len() - culled, queues != Queue::Graphics as u8);
    }
}

#[inline(always)]
fn choose_stores(uses: &[Use], needed: &[u32], lowered: &mut [Lowered]) {
    for each in uses.iter().filter(|each| each.traits.contains(Traits::ATTACHMENT | Traits::WRITES)) {
        if let Lowered::Attach(_, store) = &mut lowered[each.command as usize] {
            let is_needed = needed[each.cell as usize] != NONE || *store == Store::Store;
            *store = if is_needed { Store::Store } else { Store::DontCare };
        }
    }
}
