//! The plans of recent frames, found by exact structure.

use crate::compile::{Compiled, Options};
use crate::graph::Structure;
use crate::vulkan::Prepared;

/// Enough for frames that cycle through several shapes, as time-sliced work does.
const MAX_PLANS: usize = 16;
/// A pass of a few uses takes about a kilobyte. Past this many, a new plan replaces an old one, though two always fit.
const MAX_CACHED_PASSES: usize = 1 << 15;
/// A prime, so that it falls on each frame of a shorter cycle in turn. One hit then lets all the others in.
const ADMIT_EVERY: usize = 31;

#[derive(Default)]
pub(super) struct Cached {
    pub structure: Structure,
    pub options: Options,
    pub compiled: Compiled,
    pub prepared: Prepared,
    pub last_used: u64,
}

#[derive(Default)]
pub(super) struct Cache {
    /// The most recent first.
    #[allow(clippy::vec_box, reason = "plans are large, and move on every change of order")]
    pub plans: Vec<Box<Cached>>,
    /// Frames since a plan was last found.
    misses: usize,
}

impl Cache {
    /// Moves the plan of this structure to the front, if there is one.
    #[inline]
    pub fn find(&mut self, structure: &Structure, options: &Options) -> bool {
        let found = self.plans.iter().position(|plan| plan.options == *options && plan.structure == *structure);
        self.misses = if found.is_some() { 0 } else { self.misses + 1 };
        found.inspect(|&index| self.plans[..=index].rotate_right(1)).is_some()
    }

    /// Room for a new plan: the memory of the oldest, if the cache is full.
    ///
    /// While every frame is new, going round all the plans would only keep them out of the processor's caches. So then
    /// most frames take the place of the one before, and a few stay, in case frames start to repeat.
    pub fn make_room(&mut self, keeps: bool) -> Box<Cached> {
        let is_passing = !keeps || (self.misses > 2 * MAX_PLANS && !self.misses.is_multiple_of(ADMIT_EVERY));
        let passes: usize =
            self.plans.iter().map(|plan| plan.compiled.passes.len().max(plan.compiled.uses.len() / 8)).sum();
        let mut plan = match self.plans.len() {
            1.. if is_passing => self.plans.remove(0),
            count => self
                .plans
                .pop_if(|_| count >= MAX_PLANS || (count > 1 && passes > MAX_CACHED_PASSES))
                .unwrap_or_default(),
        };
        plan.prepared.reset();
        plan
    }
}
