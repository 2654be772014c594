//! Each resource, cut into cells: the largest pieces that no range of the plan splits.

use rdg::plan::Plan;
use rdg::{Aspects, Layout, Range};

use super::clock::Time;
use super::contents::{Contents, Loss};
use super::fault::{Fault, Rule, Site};
use super::history::{History, Stamp};

/// The most cells that a plan may have, and the most that all its ranges may cover between them.
pub const MAX_CELLS: usize = 1 << 21;
pub const MAX_VISITS: usize = 1 << 28;

/// A release that awaits its acquire.
#[derive(Clone, Copy)]
pub struct Release {
    pub stamp: Stamp,
    pub families: (u32, u32),
    pub layouts: (Layout, Layout),
    /// Unknown if the host released it.
    pub range: Option<Range>,
}

#[derive(Clone, Copy, Default)]
pub enum Owner {
    #[default]
    Nobody,
    Family(u32),
    Released(Release),
}

/// A use of a cell in the render pass that is being checked.
#[derive(Clone, Copy)]
pub struct Claim {
    pub time: Time,
    pub pass: usize,
    pub writes: bool,
    pub attachment: bool,
}

#[derive(Clone, Default)]
pub struct Cell {
    pub range: Range,
    pub layout: Layout,
    pub owner: Owner,
    pub history: History,
    pub contents: Contents,
    pub claims: Vec<Claim>,
    /// Whether the plan records it as having contents when the frame ends.
    pub remembered: bool,
}

impl Cell {
    /// Touches the cell from a queue of `family`. With no transfer that is legal, but leaves it undefined.
    pub fn take(&mut self, site: &Site, family: u32) -> Result<(), Fault> {
        match self.owner {
            _ if site.plan.resources[site.resource].concurrent => return Ok(()),
            Owner::Released(Release { families: (from, to), .. }) if self.contents.promised(site.actor) => {
                let what = format!("queue family {from} released it to {to}, which has not acquired it");
                return Err(site.fault(Rule::Ownership, what));
            }
            Owner::Nobody => {}
            Owner::Family(owner) if owner == family => {}
            Owner::Family(_) | Owner::Released(_) => {
                self.contents.lose(Loss::NotTransferred, site.actor);
                self.layout = Layout::Undefined;
            }
        }
        self.owner = Owner::Family(family);
        Ok(())
    }

    pub fn expect_layout(&self, site: &Site, layout: Layout) -> Result<(), Fault> {
        if self.range.aspects.is_empty() || layout == Layout::Undefined || layout == self.layout {
            return Ok(());
        }
        Err(site.fault(Rule::Layout, format!("it is taken to be in layout {layout:?}, but is in {:?}", self.layout)))
    }
}

/// The cells of one resource: a row for each aspect and mip, cut at the same layers or bytes.
pub struct Grid {
    cuts: Vec<u32>,
    pub cells: Vec<Cell>,
}

impl Grid {
    /// One grid for each resource of a well-formed plan.
    pub fn all(plan: &Plan) -> Result<Vec<Grid>, Fault> {
        let mut cuts: Vec<Vec<u32>> = plan.resources.iter().map(|each| vec![0, each.desc.range().end]).collect();
        ranges(plan).for_each(|(resource, range)| cuts[resource].extend([range.start, range.end]));
        for cuts in &mut cuts {
            cuts.sort_unstable();
            cuts.dedup();
        }
        let size = |(resource, range): (usize, Range)| rows(range).count() * columns(&cuts[resource], range).len();
        let wholes = || plan.resources.iter().map(|resource| resource.desc.range());
        if wholes().enumerate().map(size).sum::<usize>() > MAX_CELLS
            || ranges(plan).map(size).sum::<usize>() > MAX_VISITS
        {
            let message =
                format!("the plan is too large to check: over {MAX_CELLS} distinct ranges, or {MAX_VISITS} uses");
            return Err(Fault { rule: Rule::Form, message });
        }
        Ok(wholes().zip(cuts).map(|(whole, cuts)| Grid::new(whole, cuts)).collect())
    }

    fn new(whole: Range, cuts: Vec<u32>) -> Grid {
        let cell = |(aspects, mip), span: &[u32]| Cell {
            range: Range { start: span[0], end: span[1], mip, mips: 1, aspects },
            ..Cell::default()
        };
        let cells = rows(whole).flat_map(|row| cuts.windows(2).map(move |span| cell(row, span))).collect();
        Grid { cuts, cells }
    }

    pub fn within(&mut self, range: Range) -> impl Iterator<Item = &mut Cell> {
        let columns = columns(&self.cuts, range);
        let inside = move |row: &&mut [Cell]| {
            range.aspects.contains(row[0].range.aspects) && range.mip_range().contains(&row[0].range.mip.into())
        };
        self.cells.chunks_mut(self.cuts.len() - 1).filter(inside).flat_map(move |row| &mut row[columns.clone()])
    }
}

fn rows(range: Range) -> impl Iterator<Item = (Aspects, u8)> {
    let aspects = range.aspects.iter().chain(range.aspects.is_empty().then_some(Aspects::empty()));
    aspects.flat_map(move |aspect| range.mip_range().map(move |mip| (aspect, mip as u8)))
}

fn columns(cuts: &[u32], range: Range) -> std::ops::Range<usize> {
    cuts.partition_point(|&cut| cut < range.start)..cuts.partition_point(|&cut| cut < range.end)
}

/// Every range that the plan mentions, with its resource.
fn ranges(plan: &Plan) -> impl Iterator<Item = (usize, Range)> {
    let uses = plan.passes.iter().flat_map(|pass| &pass.uses).map(|each| (each.resource, each.range));
    let outside = plan.resources.iter().enumerate().flat_map(|(index, resource)| {
        let rests = resource.entry.iter().chain(&resource.exit).map(|rest| rest.range);
        rests.chain(resource.handovers.iter().map(|handover| handover.range)).map(move |range| (index, range))
    });
    uses.chain(plan.barriers().filter_map(|barrier| barrier.target)).chain(outside)
}
