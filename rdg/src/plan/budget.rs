//! Limits that a project sets on its own frames.

use super::Plan;

/// The most that a plan may cost. `None` sets no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    /// Barriers, however they are batched.
    pub barriers: Option<u64>,
    /// Calls to `vkCmdPipelineBarrier2`.
    pub barrier_calls: Option<u64>,
    /// Bytes of transient memory.
    pub transient_bytes: Option<u64>,
}

/// A plan costs more than its [`Budget`]. The message names every limit that it is past.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("over budget: {}", .0.join("; "))]
pub struct OverBudget(Vec<String>);

impl Budget {
    /// Fails if `plan` is past any limit.
    pub fn check(&self, plan: &Plan) -> Result<(), OverBudget> {
        let costs = [
            ("barriers", plan.barriers().count() as u64, self.barriers),
            ("barrier calls", plan.barrier_calls() as u64, self.barrier_calls),
            ("bytes of transient memory", plan.transient_bytes(), self.transient_bytes),
        ];
        let overruns = costs.into_iter().filter_map(|(what, cost, limit)| {
            limit.filter(|&limit| cost > limit).map(|limit| format!("{cost} {what}, where {limit} are allowed"))
        });
        let overruns: Vec<String> = overruns.collect();
        if overruns.is_empty() { Ok(()) } else { Err(OverBudget(overruns)) }
    }
}
