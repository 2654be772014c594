//! The plans of recent frames, found by exact structure.

use crate::compile::{Compiled, Options};
use crate::graph::Structure;
use crate::vulkan::Prepared;

/// Enough for frames that cycle through several shapes, as time-sliced work does.
const MAX_PLANS: usize = 16;

#[derive(Default)]
pub(super) struct Cached {
    pub structure: Structure,
    pub options: Options,
    pub compiled: Compiled,
    pub prepared: Prepared,
    pub last_used: u64,
    /// The passes that run.
    pub passes: usize,
}

#[derive(Default)]
pub(super) struct Cache {
    /// The most recent first.
    #[allow(clippy::vec_box, reason = "plans are large, and move on every change of order")]
    pub plans: Vec<Box<Cached>>,
}

impl Cache {
    /// Moves the plan of this structure to the front, if there is one.
    #[inline]
    pub fn find(&mut self, structure: &Structure, options: &Options) -> bool {
        let found = self.plans.iter().position(|plan| plan.options == *options && plan.structure == *structure);
        found.inspect(|&index| self.plans[..=index].rotate_right(1)).is_some()
    }

    /// Room for a new plan: the memory of the oldest, if the cache is full or keeps nothing.
    pub fn make_room(&mut self, keeps: bool) -> Box<Cached> {
        let full = self.plans.len() >= if keeps { MAX_PLANS } else { 1 };
        let mut plan = self.plans.pop_if(|_| full).unwrap_or_default();
        plan.prepared.reset();
        plan
    }
}
