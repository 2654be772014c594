//! Walks back from the frame's outputs to find the passes that matter. Chooses each attachment's load and store.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::form::Forms;
use super::{Frame, KEPT, Lowered, OUTPUT, Pass, Role, Traits, Use, refill};
use crate::graph::{NONE, PassDecl};
use crate::model::Queue;
use crate::plan::{Load, Store};

/// The walk, from the last pass to the first.
struct Culler<'a> {
    declared: &'a [PassDecl],
    passes: &'a mut [Pass],
    /// Those of the passes that are yet to come.
    uses: &'a [Use],
    lowered: &'a mut [Lowered],
    /// By cell, the pass that needs its present contents.
    needed: &'a mut [u32],
    culled: usize,
    /// A bit for each asynchronous queue that runs a pass.
    queues: u8,
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn cull(&mut self, forms: &Forms, needed: &mut Vec<u32>) {
        let out = &mut *self.out;
        refill(needed, out.cells.len(), NONE);
        out.lasting.iter().for_each(|&index| needed[out.all_cells(index as usize)].fill(OUTPUT));
        if !self.options.cull {
            out.passes.iter_mut().for_each(|pass| pass.needed_by = KEPT);
        }
        let (declared, uses, mut end) =
            (&self.decl.passes, &out.uses[..out.handovers.start as usize], out.passes.len());
        let mut culler =
            Culler { declared, passes: &mut out.passes, uses, lowered: &mut out.lowered, needed, culled: 0, queues: 0 };
        for run in forms.long_runs().rev() {
            culler.walk::<false>(run.end..end);
            end = run.start;
            culler.walk::<true>(run);
        }
        culler.walk::<false>(0..end);
        (out.running, out.is_async) = (declared.len() - culler.culled, culler.queues != Queue::Graphics as u8);
    }
}

impl Culler<'_> {
    /// A `RUN` is of like passes that draw nothing. There the processor foresees branches; elsewhere selects are quicker.
    #[inline(never)]
    fn walk<const RUN: bool>(&mut self, passes: Range<usize>) {
        let (needed, mut rest, mut queues) = (&mut *self.needed, self.uses, self.queues);
        let all = &mut self.passes[..passes.end];
        for index in passes.rev() {
            let pass = &mut all[index];
            let uses;
            (rest, uses) = rest.split_at(pass.uses.start as usize);
            // Most passes are needed for their first attachment or their last parameter.
            let draws = !RUN && pass.draws;
            let likely = uses.get(select_unpredictable(draws, 0, uses.len().wrapping_sub(1)));
            let is_needed = |each: &&Use| each.has(Traits::WRITES) && needed[each.cell as usize] != NONE;
            if let Some(each) = likely.filter(is_needed).or_else(|| uses.iter().find(is_needed)) {
                (pass.needed_by, pass.needed_for) = (needed[each.cell as usize], each.cell);
            }
            let mut attach = |each: &Use, user: u32| {
                each.attach(user != NONE, &mut self.lowered[self.declared[index].first_command as usize..])
            };
            if !pass.runs() {
                uses.iter().for_each(|each| attach(each, NONE));
                self.culled += 1;
                continue;
            }
            queues |= pass.queue as u8;
            for each in uses {
                let cell = &mut needed[each.cell as usize];
                if !RUN && each.has(Traits::ATTACHMENT) {
                    attach(each, *cell);
                }
                if RUN && each.has(Traits::LOADS) {
                    *cell = index as u32;
                } else {
                    let kept = select_unpredictable(each.has(Traits::DISCARDS), NONE, *cell);
                    *cell = select_unpredictable(each.has(Traits::LOADS), index as u32, kept);
                }
            }
        }
        (self.uses, self.queues) = (rest, queues);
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
