//! How the flat arrays of a frame refer to one another.

use std::ops;

use bytemuck::NoUninit;

/// An absent index.
pub(crate) const NONE: u32 = u32::MAX;

/// A static reference that compares by address, which is quick and never makes two different things equal.
#[derive(Debug)]
#[repr(transparent)]
pub(crate) struct ByAddress<T: 'static>(pub &'static T);

// SAFETY: a thin reference has no padding, and its bytes are only read, never made into a reference again.
unsafe impl<T> NoUninit for ByAddress<T> {}

impl<T> Copy for ByAddress<T> {}

impl<T> Clone for ByAddress<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> PartialEq for ByAddress<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

/// A run of items in one of the flat arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn get(self) -> ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}
