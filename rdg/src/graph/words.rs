//! A [`Binding`] on its way from a handle to the graph.
//!
//! It is three words that are only ever read and written whole. The compiler would take a binding apart into nine
//! fields, and store each alone.

use std::mem::offset_of;

use bytemuck::{NoUninit, Pod};

use super::{Binding, Marks, PackedSampler};
use crate::model::{Aspects, Format, Range};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Words([u64; 3]);

/// A word that has `value` where a binding has the field at `offset`, and is otherwise zero.
#[inline(always)]
fn spread(offset: usize, value: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    bytes[offset % 8..][..value.len()].copy_from_slice(value);
    u64::from_ne_bytes(bytes)
}

impl Words {
    #[inline(always)]
    pub fn of(binding: Binding) -> Words {
        Words(bytemuck::cast(binding))
    }

    #[inline(always)]
    pub fn get(self) -> Binding {
        // SAFETY: these are the bytes of a binding, in which fields have only been given other values of their types.
        unsafe { std::mem::transmute::<[u64; 3], Binding>(self.0) }
    }

    #[inline(always)]
    fn read<T: Pod>(&self, offset: usize) -> T {
        bytemuck::pod_read_unaligned(&self.0[offset / 8].to_ne_bytes()[offset % 8..][..size_of::<T>()])
    }

    #[inline(always)]
    fn write<T: NoUninit>(&mut self, offset: usize, value: T) {
        let (word, mask) = (&mut self.0[offset / 8], spread(offset, &[u8::MAX; 8][..size_of::<T>()]));
        *word = *word & !mask | spread(offset, bytemuck::bytes_of(&value));
    }

    #[inline(always)]
    pub fn range(&self) -> Range {
        Range {
            start: self.read(offset_of!(Binding, range.start)),
            end: self.read(offset_of!(Binding, range.end)),
            mip: self.read(offset_of!(Binding, range.mip)),
            mips: self.read(offset_of!(Binding, range.mips)),
            aspects: self.read(offset_of!(Binding, range.aspects)),
        }
    }

    #[inline(always)]
    pub fn set_span(&mut self, start: u32, end: u32) {
        self.write(offset_of!(Binding, range.start), start);
        self.write(offset_of!(Binding, range.end), end);
    }

    #[inline(always)]
    pub fn set_mips(&mut self, mip: u8, mips: u8) {
        self.write(offset_of!(Binding, range.mip), mip);
        self.write(offset_of!(Binding, range.mips), mips);
    }

    #[inline(always)]
    pub fn set_aspects(&mut self, aspects: Aspects) {
        self.write(offset_of!(Binding, range.aspects), aspects);
    }

    #[inline(always)]
    pub fn set_sampler(&mut self, sampler: PackedSampler) {
        self.write(offset_of!(Binding, sampler), sampler);
    }

    #[inline(always)]
    pub fn set_format(&mut self, format: Format) {
        self.write(offset_of!(Binding, format), format);
    }

    #[inline(always)]
    pub fn mark(&mut self, marks: Marks) {
        const MARKS: usize = offset_of!(Binding, marks);
        self.0[MARKS / 8] |= spread(MARKS, &[marks.bits()]);
    }
}

impl std::fmt::Debug for Words {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.get().fmt(f)
    }
}
