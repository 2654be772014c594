//! Cuts each resource into cells: the largest ranges that no use divides. Later phases then need know nothing of
//! ranges. A resource that is only used whole has a single cell.

use super::form::{Form, Forms};
use super::{Compiled, Frame, Grid, MAX_USES, Part, refill};
use crate::error::Problem;
use crate::graph::{Binding, NONE, Span};
use crate::model::{Aspects, Range};

const BOTH_PLANES: Aspects = Aspects::DEPTH.union(Aspects::STENCIL);

impl Frame<'_> {
    /// Each of `cuts` has a grid in its high half, and a layer or byte in its low half.
    #[inline(never)]
    pub(super) fn split_into_cells(&mut self, forms: &Forms, cuts: &mut Vec<u64>) -> Result<(), Problem> {
        let (decl, out) = (self.decl, &mut *self.out);
        cuts.clear();
        refill(&mut out.grid_of, decl.resources.len(), NONE);
        out.grids.clear();
        out.cuts.clear();
        for &(form, first_binding) in &forms.partial {
            let (form, bindings) = (forms.get(form), &decl.bindings[first_binding as usize..]);
            form.partial_views(bindings).for_each(|(resource, range)| out.divide(resource, &range, cuts));
        }
        forms.handovers.partial_views(&decl.bindings).for_each(|(resource, range)| out.divide(resource, &range, cuts));
        for place in 0..out.lasting.len() {
            let resource = out.lasting[place];
            for rest in decl.entry(resource as usize) {
                if rest.range != out.whole(resource) || rest.range.aspects == BOTH_PLANES {
                    out.divide(resource, &rest.range, cuts);
                }
            }
        }
        let mut uses = forms.uses as u64;
        if !out.grids.is_empty() {
            cuts.sort_unstable();
            cuts.dedup();
            out.list_cells(cuts)?;
            if forms.uses.saturating_mul(out.cells.len()) > MAX_USES {
                let views = |(form, bindings): (&'_ Form, &'_ [Binding])| {
                    let views = (0..form.uses.len()).map(|index| form.view(index, bindings));
                    let count = |(resource, range)| {
                        out.grid(resource as usize).map_or(1, |grid| grid.cells_of(&range, &out.cuts).count())
                    };
                    views.map(count).sum::<usize>() as u64
                };
                uses = forms.passes(decl).map(views).sum();
            }
        }
        Problem::within("the number of uses, with one for each distinct range that a use covers", uses, MAX_USES as u64)
    }
}

/// Some rows of neighbouring cells.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    pub first: u32,
    rows: u32,
    columns: u32,
    /// From one row to the next.
    stride: u32,
}

impl Cells {
    #[inline]
    pub fn count(self) -> usize {
        self.rows as usize * self.columns as usize
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = u32> {
        let (mut next, mut left) = (self.first, self.columns);
        (0..self.count()).map(move |_| {
            let cell = next;
            (next, left) =
                if left > 1 { (cell + 1, left - 1) } else { (cell + 1 + self.stride - self.columns, self.columns) };
            cell
        })
    }
}

impl Grid {
    /// The cells of a range of one aspect, whose edges are all cuts: a row for each mip.
    #[inline(always)]
    pub(super) fn cells_of(&self, range: &Range, cuts: &[u32]) -> Cells {
        let (mut first, mut rows, mut columns, stride) = (self.first, 1, 1, self.columns);
        if self.planes > 1 && range.aspects == Aspects::STENCIL {
            first += self.rows * stride;
        }
        if self.rows > 1 {
            first += u32::from(range.mip) * stride;
            rows = range.mips.into();
        }
        if stride > 1 {
            // Most resources that are cut at all are cut at every layer.
            let cuts = &cuts[self.cuts.get()];
            let column = |at: u32| {
                if cuts[stride as usize] == stride { at } else { cuts.partition_point(|&cut| cut < at) as u32 }
            };
            let start = column(range.start);
            (first, columns) = (first + start, column(range.end) - start);
        }
        Cells { first, rows, columns, stride }
    }
}

impl Compiled {
    #[inline]
    fn divide(&mut self, resource: u32, range: &Range, cuts: &mut Vec<u64>) {
        let (whole, grid) = (self.whole(resource), &mut self.grid_of[resource as usize]);
        if *grid == NONE {
            *grid = self.grids.len() as u32;
            let planes = if whole.aspects == BOTH_PLANES { 2 } else { 1 };
            self.grids.push(Grid { resource, first: 0, planes, rows: 1, columns: 1, cuts: Span::default() });
        }
        if range.mips != whole.mips {
            self.grids[*grid as usize].rows = whole.mips.into();
        }
        for cut in [range.start, range.end] {
            let keyed = u64::from(*grid) << 32 | u64::from(cut);
            // Neighbouring uses often share an edge, which then need not be sorted twice.
            if cut != 0 && cut != whole.end && !cuts.iter().rev().take(2).any(|&recent| recent == keyed) {
                cuts.push(keyed);
            }
        }
    }

    /// `cuts` are those within each grid, in order.
    fn list_cells(&mut self, mut cuts: &[u64]) -> Result<(), Problem> {
        for (index, grid) in (0..).zip(&mut self.grids) {
            let (resource, start) = (grid.resource, self.cuts.len());
            let whole = self.cells[resource as usize].range;
            let own = cuts.split_off(..cuts.partition_point(|cut| cut >> 32 == index)).expect("it is a part of them");
            self.cuts.push(0);
            self.cuts.extend(own.iter().map(|&cut| cut as u32));
            self.cuts.push(whole.end);
            (grid.first, grid.columns, grid.cuts) =
                (self.cells.len() as u32, own.len() as u32 + 1, Span::new(start, self.cuts.len()));
            let cells = self.cells.len() as u64 + u64::from(grid.planes * grid.rows) * u64::from(grid.columns);
            Problem::within("the number of distinct ranges", cells, MAX_USES as u64)?;
            let planes = if grid.planes > 1 { &[Aspects::DEPTH, Aspects::STENCIL][..] } else { &[whole.aspects] };
            let mips = if grid.rows > 1 { 1 } else { whole.mips };
            for &aspects in planes {
                for mip in 0..grid.rows as u8 {
                    for edges in self.cuts[start..].windows(2) {
                        let range = Range { start: edges[0], end: edges[1], mip, mips, aspects };
                        self.cells.push(Part { resource, range });
                    }
                }
            }
        }
        Ok(())
    }

    /// None if the resource is one cell, which has the resource's own index.
    #[inline(always)]
    pub(super) fn grid(&self, resource: usize) -> Option<&Grid> {
        self.grids.get(self.grid_of[resource] as usize)
    }

    /// Every cell of a resource.
    #[inline]
    pub(super) fn all_cells(&self, resource: usize) -> std::ops::Range<usize> {
        let (first, count) = self
            .grid(resource)
            .map_or((resource, 1), |grid| (grid.first as usize, grid.planes * grid.rows * grid.columns));
        first..first + count as usize
    }

    /// Visits the cells of any range whose edges are all cuts.
    #[inline]
    pub(super) fn for_each_cell(&self, resource: usize, range: Range, mut visit: impl FnMut(usize)) {
        let Some(grid) = self.grid(resource) else { return visit(resource) };
        let stencil = (range.aspects == BOTH_PLANES).then_some(Aspects::STENCIL);
        for aspects in [range.aspects.sampled()].into_iter().chain(stencil) {
            grid.cells_of(&Range { aspects, ..range }, &self.cuts).iter().for_each(|cell| visit(cell as usize));
        }
    }
}
