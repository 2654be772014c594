//! When a pass runs.

use std::hint::select_unpredictable;

use crate::graph::NONE;

/// A level, and a pass at it. Ordered by level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Time(u64);

impl Time {
    /// Before any pass.
    pub const START: Time = Time::new(0, NONE);
    /// After every pass.
    pub const NEVER: Time = Time::new(NONE, NONE);

    #[inline]
    pub const fn new(level: u32, pass: u32) -> Time {
        Time((level as u64) << 32 | pass as u64)
    }

    #[inline]
    pub fn level(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub fn pass(self) -> u32 {
        self.0 as u32
    }

    /// The later of two, without a branch: which that is, is as good as random.
    #[inline]
    pub fn or_later(self, other: Time) -> Time {
        select_unpredictable(other > self, other, self)
    }

    #[inline]
    pub fn or_earlier(self, other: Time) -> Time {
        select_unpredictable(other < self, other, self)
    }
}
