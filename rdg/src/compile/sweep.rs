//! Goes through the levels once, and places each block as it is born.
//!
//! An image cannot move, so each offset at which a species has not been before costs a new image and its views. In a
//! heap that is there already, blocks therefore *settle* where their species has been.

use super::lifetimes::peak;
use super::{Block, refill};
use crate::graph::NONE;

/// Looking at more dead blocks or gaps than this would make a fragmented heap quadratic.
const SEARCH: usize = 64;
/// The most offsets that are remembered for a species.
const MAX_HAUNTS: usize = 1024;

#[derive(Default)]
pub(super) struct Sweep {
    /// The blocks of the class by first level, and the largest alignment among them.
    pub by_birth: Vec<u32>,
    pub alignment: u32,
    levels: Vec<Level>,
    /// By block, the next that is born with it and the next that dies with it.
    links: Vec<[u32; 2]>,
    /// Blocks that have died and are still whole, in case a like one comes.
    spare: Vec<u32>,
    gaps: Gaps,
    pub haunts: Haunts,
}

/// By species, the offsets that it has had, in order.
#[derive(Default)]
pub(super) struct Haunts(Vec<Vec<u64>>);

impl Haunts {
    #[inline]
    pub fn of(&self, block: &Block) -> &[u64] {
        self.0.get(block.species as usize).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, block: &Block) {
        self.0.resize_with(self.0.len().max(block.species as usize + 1), Vec::new);
        let offsets = &mut self.0[block.species as usize];
        if let (Err(place), ..MAX_HAUNTS) = (offsets.binary_search(&block.offset), offsets.len()) {
            offsets.insert(place, block.offset);
        }
    }
}

#[derive(Clone, Copy)]
struct Level {
    /// The first block that is born, and the first that dies.
    heads: [u32; 2],
    /// The bytes of each.
    bytes: [u64; 2],
}

impl Sweep {
    /// Takes on the blocks of a class. Returns the sizes of the smallest and the largest, and the most bytes that are
    /// live at once.
    #[inline(never)]
    pub fn list(&mut self, blocks: &[Block], class: u32, levels: usize) -> ([u64; 2], u64) {
        refill(&mut self.levels, levels, Level { heads: [NONE; 2], bytes: [0; 2] });
        self.links.resize(blocks.len(), [NONE; 2]);
        let (levels, mut sizes, mut alignment) = (&mut self.levels[..], [u64::MAX, 0], 1);
        for (index, (block, link)) in blocks.iter().zip(&mut self.links).enumerate().rev() {
            if block.is_of(class) {
                sizes = [sizes[0].min(block.needs.size), sizes[1].max(block.needs.size)];
                alignment = alignment.max(block.needs.alignment);
                for (end, link) in link.iter_mut().enumerate() {
                    let level = &mut levels[block.levels[end] as usize];
                    *link = std::mem::replace(&mut level.heads[end], index as u32);
                    level.bytes[end] += block.needs.size;
                }
            }
        }
        self.alignment = alignment;
        self.by_birth.clear();
        for &Level { heads: [mut born, _], .. } in &*levels {
            while let Some(link) = self.links.get(born as usize) {
                self.by_birth.push(born);
                born = link[0];
            }
        }
        (sizes, peak(levels.iter().map(|level| level.bytes.into())))
    }

    /// Puts each block in the place of a dead one of its size, or else in the smallest gap. Returns the bytes it took.
    pub fn pack(&mut self, blocks: &mut [Block], heap: u64) -> u64 {
        let suits = |dead: &Block, block: &Block| {
            dead.needs.size == block.needs.size && dead.offset & (u64::from(block.needs.alignment) - 1) == 0
        };
        self.run(blocks, 0, suits, |gaps, _, block| Some(gaps.take_best(block, heap)));
        self.gaps.top
    }

    /// Puts each block where its species has been, if it can. Returns whether all fit in `room` bytes.
    pub fn settle(&mut self, blocks: &mut [Block], heap: u64, room: u64) -> bool {
        let mut strayed = false;
        let find = |gaps: &mut Gaps, haunts: &[u64], block: &Block| {
            gaps.take_any(haunts, block, heap).or_else(|| {
                strayed = true;
                Some(gaps.take_best(block, heap)).filter(|_| gaps.top == room)
            })
        };
        let fits = self.run(blocks, room, |dead, block| dead.species == block.species, find);
        if fits && strayed {
            self.remember(blocks);
        }
        fits
    }

    /// Notes the offsets that the blocks have ended up at.
    pub fn remember(&mut self, blocks: &[Block]) {
        let is_first =
            |block: &&Block| blocks.get(block.follows as usize).is_none_or(|dead| dead.species != block.species);
        self.by_birth
            .iter()
            .map(|&index| &blocks[index as usize])
            .filter(is_first)
            .for_each(|block| self.haunts.add(block));
    }

    /// Gives each block the place of a dead one that `suits`, or else what `find` takes from the gaps, if anything.
    #[inline(never)]
    fn run(
        &mut self,
        blocks: &mut [Block],
        room: u64,
        suits: impl Fn(&Block, &Block) -> bool,
        mut find: impl FnMut(&mut Gaps, &[u64], &Block) -> Option<u64>,
    ) -> bool {
        let Sweep { levels, links, spare, gaps, haunts, .. } = self;
        spare.clear();
        gaps.reset(room);
        let mut search = |spare: &mut Vec<u32>, blocks: &[Block], block: &Block| {
            if let Some(found) =
                (0..spare.len()).rev().take(SEARCH).find(|&at| suits(&blocks[spare[at] as usize], block))
            {
                return Some((blocks[spare[found] as usize].offset, spare.swap_remove(found)));
            }
            spare.drain(..).for_each(|dead| gaps.give(&blocks[dead as usize]));
            Some((find(gaps, haunts.of(block), block)?, NONE))
        };
        for &Level { heads: [mut born, mut dead], .. } in &*levels {
            while let Some(block) = blocks.get(born as usize) {
                let place = match spare.pop_if(|dead| suits(&blocks[*dead as usize], block)) {
                    Some(dead) => (blocks[dead as usize].offset, dead),
                    None => match search(spare, blocks, block) {
                        Some(place) => place,
                        None => return false,
                    },
                };
                (blocks[born as usize].offset, blocks[born as usize].follows) = place;
                born = links[born as usize][0];
            }
            while let Some(link) = links.get(dead as usize) {
                spare.push(dead);
                dead = link[1];
            }
        }
        true
    }
}

/// The free ranges below `top`, in order.
#[derive(Default)]
struct Gaps {
    list: Vec<(u64, u64)>,
    top: u64,
}

impl Gaps {
    fn reset(&mut self, room: u64) {
        self.list.clear();
        self.list.extend((room > 0).then_some((0, room)));
        self.top = room;
    }

    /// Takes the smallest gap that holds `block`, or else raises the top.
    #[inline(never)]
    fn take_best(&mut self, block: &Block, heap: u64) -> u64 {
        let recent = self.list.iter().enumerate().rev().take(SEARCH);
        let wide = recent.filter(|&(_, &(start, end))| block.fit(start, heap) + block.needs.size <= end);
        let index = match wide.min_by_key(|&(index, &(start, end))| (end - start, index)) {
            Some((index, _)) => index,
            None => {
                if self.list.last().is_none_or(|last| last.1 < self.top) {
                    self.list.push((self.top, self.top));
                }
                self.list.len() - 1
            }
        };
        self.take(index, block.fit(self.list[index].0, heap), block)
    }

    /// Takes the one of `offsets` that lies in the smallest gap with room for `block` there.
    #[inline(never)]
    fn take_any(&mut self, offsets: &[u64], block: &Block, heap: u64) -> Option<u64> {
        let (mut best, size) = (None::<(u64, usize, u64)>, block.needs.size);
        for (index, &(start, end)) in self.list.iter().enumerate().rev().take(SEARCH) {
            if end - start >= size
                && best.is_none_or(|best| end - start <= best.0)
                && let Some(offset) = block.first_of(offsets, start, end, heap)
            {
                best = Some((end - start, index, offset));
            }
        }
        best.map(|(_, index, offset)| self.take(index, offset, block))
    }

    #[inline]
    fn take(&mut self, index: usize, offset: u64, block: &Block) -> u64 {
        let ((start, end), past) = (self.list[index], offset + block.needs.size);
        self.top = self.top.max(past);
        match (start < offset, past < end) {
            (true, true) => {
                self.list[index].0 = past;
                self.list.insert(index, (start, offset));
            }
            (true, false) => self.list[index].1 = offset,
            (false, true) => self.list[index].0 = past,
            (false, false) => _ = self.list.remove(index),
        }
        offset
    }

    #[inline]
    fn give(&mut self, block: &Block) {
        let (gaps, start, end) = (&mut self.list, block.offset, block.offset + block.needs.size);
        let at = gaps.partition_point(|gap| gap.0 < start);
        match (at > 0 && gaps[at - 1].1 == start, gaps.get(at).is_some_and(|next| next.0 == end)) {
            (true, true) => gaps[at - 1].1 = gaps.remove(at).1,
            (true, false) => gaps[at - 1].1 = end,
            (false, true) => gaps[at].0 = start,
            (false, false) => gaps.insert(at, (start, end)),
        }
    }
}
