//! Cuts each resource into cells: the largest ranges that no use divides. Later phases keep their state by cell, so a
//! resource costs what its distinct ranges cost, and one that is only used whole has a single cell.

use super::{Cells, Compiled, Frame, Grid};
use crate::graph::Span;
use crate::model::{Aspects, Range};

#[derive(Default)]
pub(super) struct Scratch {
    /// A resource in the high half, and a layer or byte in the low half.
    cuts: Vec<u64>,
}

impl Frame<'_> {
    pub(super) fn split_into_cells(&mut self, Scratch { cuts }: &mut Scratch) {
        let (decl, out) = (self.decl, &mut *self.out);
        cuts.clear();
        let mut divide = |index: u32, range: &Range| {
            let resource = &mut out.resources[index as usize];
            if range.mips != resource.whole.mips {
                resource.grid.rows = resource.whole.mips.into();
            }
            if range.count() != resource.whole.end {
                cuts.extend([range.start, range.end].map(|cut| u64::from(index) << 32 | u64::from(cut)));
            }
        };
        out.uses.iter().for_each(|each| divide(each.resource, &each.range));
        if !decl.entries.is_empty() {
            for (index, resource) in decl.resources.iter().enumerate() {
                decl.entries[resource.entry.get()].iter().for_each(|rest| divide(index as u32, &rest.range));
            }
        }
        cuts.sort_unstable();
        cuts.dedup();
        out.cuts.clear();
        for own in cuts.chunk_by(|a, b| a >> 32 == b >> 32) {
            let (resource, start) = (&mut out.resources[(own[0] >> 32) as usize], out.cuts.len());
            let inner = own.iter().map(|&cut| cut as u32).filter(|&cut| cut != 0 && cut != resource.whole.end);
            out.cuts.extend([0].into_iter().chain(inner).chain([resource.whole.end]));
            resource.grid.cuts = Span::new(start, out.cuts.len());
        }
        let mut first = 0;
        for resource in &mut out.resources {
            let Grid { rows, cuts, .. } = resource.grid;
            resource.grid = Grid { first, rows: rows.max(1), columns: (cuts.end - cuts.start).max(2) - 1, cuts };
            first += resource.grid.rows * resource.grid.columns * resource.whole.aspects.bits().count_ones().max(1);
        }
        out.cell_count = first as usize;
        for index in 0..out.uses.len() {
            out.uses[index].cells = out.cells(out.uses[index].resource as usize, &out.uses[index].range);
        }
    }
}

impl Compiled {
    /// The cells of a range of one aspect, whose edges are all cuts.
    #[inline]
    pub(super) fn cells(&self, resource: usize, range: &Range) -> Cells {
        let super::Resource { grid, whole, .. } = &self.resources[resource];
        let mut cells = Cells { first: grid.first, columns: 1, stride: grid.columns, rows: 1 };
        if range.aspects != whole.aspects && range.aspects == Aspects::STENCIL {
            cells.first += grid.rows * grid.columns;
        }
        if grid.rows > 1 {
            cells.first += u32::from(range.mip) * grid.columns;
            cells.rows = range.mips.into();
        }
        if grid.columns > 1 {
            let column = |at: u32| self.cuts[grid.cuts.get()].partition_point(|&cut| cut < at) as u32;
            cells.first += column(range.start);
            cells.columns = column(range.end) - column(range.start);
        }
        cells
    }

    /// Every cell of a resource.
    #[inline]
    pub(super) fn all_cells(&self, resource: usize) -> std::ops::Range<usize> {
        let next = self.resources.get(resource + 1).map_or(self.cell_count, |next| next.grid.first as usize);
        self.resources[resource].grid.first as usize..next
    }

    /// The cells of any range whose edges are all cuts.
    pub(super) fn cells_of(&self, resource: usize, range: Range) -> impl Iterator<Item = usize> {
        let planes = range.aspects.iter().chain(range.aspects.is_empty().then_some(range.aspects));
        planes.flat_map(move |aspects| self.cells(resource, &Range { aspects, ..range }).iter())
    }

    /// The range of one cell.
    #[inline]
    pub(super) fn cell_range(&self, resource: usize, cell: usize) -> Range {
        let super::Resource { grid, whole, .. } = &self.resources[resource];
        let (mut range, index) = (*whole, cell as u32 - grid.first);
        if whole.aspects == Aspects::DEPTH | Aspects::STENCIL {
            range.aspects = if index < grid.rows * grid.columns { Aspects::DEPTH } else { Aspects::STENCIL };
        }
        if grid.rows > 1 {
            (range.mip, range.mips) = ((index / grid.columns % grid.rows) as u8, 1);
        }
        if grid.columns > 1 {
            let cut = (grid.cuts.start + index % grid.columns) as usize;
            (range.start, range.end) = (self.cuts[cut], self.cuts[cut + 1]);
        }
        range
    }
}

impl Cells {
    #[inline]
    pub(super) fn iter(self) -> CellIter {
        CellIter { next: self.first, row_end: self.first + self.columns, cells: self }
    }
}

/// Counts through the cells of a use, mip by mip.
pub(super) struct CellIter {
    next: u32,
    row_end: u32,
    cells: Cells,
}

impl Iterator for CellIter {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.next == self.row_end {
            if self.cells.rows == 1 {
                return None;
            }
            self.cells.rows -= 1;
            self.row_end += self.cells.stride;
            self.next = self.row_end - self.cells.columns;
        }
        self.next += 1;
        Some(self.next as usize - 1)
    }
}
