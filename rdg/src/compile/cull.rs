//! Walks back from the frame's outputs to find the passes that matter. Chooses each attachment's load and store.

use std::hint::select_unpredictable;

use super::{Frame, KEPT, Lowered, OUTPUT, Role, Traits, Use, refill};
use crate::graph::NONE;
use crate::model::Queue;
use crate::plan::{Load, Store};

impl Frame<'_> {
    /// `needed` holds, for each cell, the pass that needs its present contents.
    #[inline(never)]
    pub(super) fn cull(&mut self, needed: &mut Vec<u32>) {
        let (declared, out) = (&self.decl.passes[..], &mut *self.out);
        refill(needed, out.cells.len(), NONE);
        out.lasting.iter().for_each(|&index| needed[out.all_cells(index as usize)].fill(OUTPUT));
        if !self.options.cull {
            out.passes.iter_mut().for_each(|pass| pass.needed_by = KEPT);
        }
        let (needed, mut rest, mut culled, mut queues) =
            (&mut needed[..], &out.uses[..out.handovers.start as usize], 0, 0);
        for index in (0..out.passes.len()).rev() {
            let pass = &mut out.passes[index];
            let uses;
            (rest, uses) = rest.split_at(pass.uses.start as usize);
            // Most passes are needed for their first attachment or their last parameter.
            let likely = uses.get(select_unpredictable(pass.draws, 0, uses.len().wrapping_sub(1)));
            let is_needed = |each: &&Use| each.has(Traits::WRITES) && needed[each.cell as usize] != NONE;
            if let Some(each) = likely.filter(is_needed).or_else(|| uses.iter().find(is_needed)) {
                (pass.needed_by, pass.needed_for) = (needed[each.cell as usize], each.cell);
            }
            let mut attach = |each: &Use, user: u32| {
                each.attach(user != NONE, &mut out.lowered[declared[index].first_command as usize..])
            };
            if !pass.runs() {
                uses.iter().for_each(|each| attach(each, NONE));
                culled += 1;
                continue;
            }
            queues |= pass.queue as u8;
            for each in uses {
                let cell = &mut needed[each.cell as usize];
                if each.has(Traits::ATTACHMENT) {
                    attach(each, *cell);
                }
                let kept = select_unpredictable(each.has(Traits::DISCARDS), NONE, *cell);
                *cell = select_unpredictable(each.has(Traits::LOADS), index as u32, kept);
            }
        }
        (out.running, out.is_async) = (out.passes.len() - culled, queues != Queue::Graphics as u8);
    }
}

impl Use {
    /// If it is an attachment, notes its load and store among the `lowered` commands of its pass.
    #[inline(always)]
    fn attach(&self, is_needed: bool, lowered: &mut [Lowered]) {
        let Role::Attachment { clears } = self.role else { return };
        let lowered = &mut lowered[self.command as usize];
        let is_needed =
            is_needed || (self.has(Traits::CONTINUES) && matches!(lowered, Lowered::Attach(_, Store::Store)));
        let unloaded = if clears { Load::Clear } else { Load::DontCare };
        let written = if is_needed { Store::Store } else { Store::DontCare };
        *lowered = Lowered::Attach(
            select_unpredictable(self.has(Traits::LOADS), Load::Load, unloaded),
            select_unpredictable(self.has(Traits::WRITES), written, Store::None),
        );
    }
}
