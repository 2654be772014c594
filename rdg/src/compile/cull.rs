//! Walks back from the frame's outputs to find the passes that matter. Chooses each attachment's store.

use super::{Frame, KEPT, Lowered, OUTPUT, Traits, refill};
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
        for index in (0..out.passes.len()).rev() {
            let pass = &mut out.passes[index];
            let uses;
            (rest, uses) = rest.split_at(pass.uses.start as usize);
            let mut written = uses.iter().rev().filter(|each| each.has(Traits::WRITES));
            if let Some(each) = written.find(|each| needed[each.cell as usize] != NONE) {
                (pass.needed_by, pass.needed_for) = (needed[each.cell as usize], each.cell);
            } else if !pass.runs() {
                culled += 1;
                continue;
            }
            queues |= pass.queue as u8;
            for each in uses {
                let cell = &mut needed[each.cell as usize];
                if each.has(Traits::ATTACHMENT) && each.has(Traits::WRITES) && *cell != NONE {
                    store(&mut out.lowered[(self.decl.passes[index].first_command + each.command) as usize]);
                }
                if each.has(Traits::LOADS) {
                    *cell = index as u32;
                } else if each.has(Traits::DISCARDS) {
                    *cell = NONE;
                }
            }
        }
        (out.running, out.is_async) = (out.passes.len() - culled, queues != Queue::Graphics as u8);
    }
}

#[inline(always)]
fn store(attachment: &mut Lowered) {
    if let Lowered::Attach(_, store) = attachment {
        *store = Store::Store;
    }
}
