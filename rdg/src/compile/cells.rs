//! Cuts each resource into cells: the largest ranges that no use divides. Later phases keep their state by cell, so a
//! resource costs what its distinct ranges cost, and one that is only used whole has a single cell.

use super::{Cells, Compiled, Frame, Grid, Resource};
use crate::graph::{NONE, Span};
use crate::model::{Aspects, Range};

#[derive(Default)]
pub(super) struct Scratch {
    /// A grid in the high half, and a layer or byte in the low half.
    cuts: Vec<u64>,
    /// By grid, its whole resource.
    wholes: Vec<Range>,
}

const BOTH_PLANES: Aspects = Aspects::DEPTH.union(Aspects::STENCIL);

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn split_into_cells(&mut self, Scratch { cuts, wholes }: &mut Scratch) {
        let (decl, out) = (self.decl, &mut *self.out);
        cuts.clear();
        wholes.clear();
        out.grids.clear();
        out.cuts.clear();
        let mut divide = |index: u32, range: &Range| {
            let Resource { whole, grid, .. } = &mut out.resources[index as usize];
            if range == whole && whole.aspects != BOTH_PLANES {
                return;
            }
            if *grid == NONE {
                *grid = out.grids.len() as u32;
                out.grids.push(Grid { first: 0, rows: 1, columns: 1, cuts: Span::default() });
                wholes.push(*whole);
            }
            if range.mips != whole.mips {
                out.grids[*grid as usize].rows = whole.mips.into();
            }
            if range.count() != whole.end {
                cuts.extend([range.start, range.end].map(|cut| u64::from(*grid) << 32 | u64::from(cut)));
            }
        };
        if out.divided {
            out.uses.iter().for_each(|each| divide(each.resource, &each.range));
        }
        for &index in &out.lasting {
            decl.entries[decl.resources[index as usize].entry.get()].iter().for_each(|rest| divide(index, &rest.range));
        }
        cuts.sort_unstable();
        cuts.dedup();
        for own in cuts.chunk_by(|a, b| a >> 32 == b >> 32) {
            let (index, start) = ((own[0] >> 32) as usize, out.cuts.len());
            let inner = own.iter().map(|&cut| cut as u32).filter(|&cut| cut != 0 && cut != wholes[index].end);
            out.cuts.extend([0].into_iter().chain(inner).chain([wholes[index].end]));
            (out.grids[index].cuts, out.grids[index].columns) =
                (Span::new(start, out.cuts.len()), (out.cuts.len() - start - 1) as u32);
        }
        out.cell_count = out.resources.len();
        for (grid, whole) in out.grids.iter_mut().zip(&*wholes) {
            grid.first = out.cell_count as u32;
            out.cell_count += grid.len(whole) as usize;
        }
        if !out.grids.is_empty() {
            for each in &mut out.uses {
                let resource = &out.resources[each.resource as usize];
                if let Some(grid) = out.grids.get(resource.grid as usize) {
                    each.cells = grid.cells(&resource.whole, &each.range, &out.cuts);
                }
            }
        }
    }
}

impl Grid {
    fn len(&self, whole: &Range) -> u32 {
        self.rows * self.columns * if whole.aspects == BOTH_PLANES { 2 } else { 1 }
    }

    /// The cells of a range of one aspect, whose edges are all cuts.
    fn cells(&self, whole: &Range, range: &Range, cuts: &[u32]) -> Cells {
        let (mut first, mut rows, mut columns) = (self.first, 1, 1);
        if whole.aspects == BOTH_PLANES && range.aspects == Aspects::STENCIL {
            first += self.rows * self.columns;
        }
        if self.rows > 1 {
            first += u32::from(range.mip) * self.columns;
            rows = range.mips.into();
        }
        if self.columns > 1 {
            let column = |at: u32| cuts[self.cuts.get()].partition_point(|&cut| cut < at) as u32;
            first += column(range.start);
            columns = column(range.end) - column(range.start);
        }
        Cells { first, last: first + (rows - 1) * self.columns + columns - 1, columns, skip: self.columns - columns }
    }
}

impl Compiled {
    /// Every cell of a resource.
    #[inline]
    pub(super) fn all_cells(&self, resource: usize) -> std::ops::Range<usize> {
        let Resource { whole, grid, .. } = &self.resources[resource];
        let (first, count) =
            self.grids.get(*grid as usize).map_or((resource, 1), |grid| (grid.first as usize, grid.len(whole)));
        first..first + count as usize
    }

    /// The cells of any range whose edges are all cuts.
    pub(super) fn cells_of(&self, resource: usize, range: Range) -> impl Iterator<Item = usize> {
        let Resource { whole, grid, .. } = &self.resources[resource];
        let cells = |aspects| match self.grids.get(*grid as usize) {
            Some(grid) => grid.cells(whole, &Range { aspects, ..range }, &self.cuts),
            None => Cells::one(resource as u32),
        };
        let stencil = (range.aspects == BOTH_PLANES).then(|| cells(Aspects::STENCIL));
        cells(range.aspects.sampled()).iter().chain(stencil.into_iter().flat_map(Cells::iter))
    }

    /// The range of one cell.
    #[inline]
    pub(super) fn cell_range(&self, resource: usize, cell: usize) -> Range {
        let Resource { whole, grid, .. } = &self.resources[resource];
        let Some(grid) = self.grids.get(*grid as usize) else { return *whole };
        let (mut range, index) = (*whole, cell as u32 - grid.first);
        if whole.aspects == BOTH_PLANES {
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
    pub(super) fn one(cell: u32) -> Cells {
        Cells { first: cell, last: cell, columns: 1, skip: 0 }
    }

    /// Counts through the cells, mip by mip.
    #[inline(always)]
    pub(super) fn iter(self) -> impl Iterator<Item = usize> {
        let (mut next, mut column) = (Some(self.first), 0);
        std::iter::from_fn(move || {
            let cell = next.take()?;
            if cell != self.last {
                column = if column + 1 == self.columns { 0 } else { column + 1 };
                next = Some(cell + 1 + if column == 0 { self.skip } else { 0 });
            }
            Some(cell as usize)
        })
    }
}
