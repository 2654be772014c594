//! Packs blocks with lifetimes into one range of addresses.

use super::refill;
use crate::graph::NONE;

/// Bytes that are needed from one level to another, both included.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub size: u64,
    pub alignment: u32,
    pub levels: [u32; 2],
    pub offset: u64,
    /// The block that had exactly these bytes just before it, where that is known.
    pub follows: u32,
}

/// Orders blocks for placement: the heaviest goes first.
type Weight = fn(&Block) -> (u64, u64);

/// Looking at more dead blocks or gaps than this would make a fragmented heap quadratic.
const SEARCH: usize = 64;
/// Past this many blocks, only the linear method is tried.
const MAX_THOROUGH: usize = 1024;
const LARGE_HEAP: u64 = 16 << 20;
/// How many times an order is improved before the next is tried.
const PROMOTIONS: usize = 12;

#[derive(Default)]
pub(super) struct Packer {
    /// The blocks by first level.
    pub by_birth: Vec<u32>,
    /// By level, then by block: linked lists of those that are born, and of those that die.
    heads: Vec<[u32; 2]>,
    links: Vec<[u32; 2]>,
    /// Blocks that have died and are still whole, in case another of their size comes.
    spare: Vec<u32>,
    /// Free ranges below the top, in order.
    gaps: Vec<(u64, u64)>,
    queue: Vec<u32>,
    /// A copy of each block so far, with its index, in order of offset.
    placed: Vec<(Block, u32)>,
}

impl Block {
    /// The first offset from `start` at which it is aligned and within one heap.
    #[inline]
    fn fit(&self, start: u64, heap: u64) -> u64 {
        let offset = (start + u64::from(self.alignment) - 1) & !(u64::from(self.alignment) - 1);
        if (offset ^ (offset + self.size - 1)) < heap { offset } else { offset.next_multiple_of(heap) }
    }
}

impl Packer {
    /// Sets each block's offset. None crosses a multiple of `heap`, which is a power of two.
    pub fn pack(&mut self, blocks: &mut [Block], levels: usize, heap: u64) {
        let (mut top, least) = self.sweep(blocks, levels, heap);
        let weights: [Weight; 3] = [
            |block| (block.size, (block.levels[1] - block.levels[0]).into()),
            |block| (block.size * u64::from(block.levels[1] - block.levels[0] + 1), block.size),
            |block| ((block.levels[1] - block.levels[0]).into(), block.size),
        ];
        let tries = [0, PROMOTIONS].into_iter().flat_map(|promotions| {
            weights.into_iter().flat_map(move |weight| (0..=promotions).map(move |step| (weight, step)))
        });
        // A seventh is within the promise of 15%. A large heap is worth more effort, which also leaves room for
        // asynchronous resources, whose levels overstate their lives.
        let slack = least / if least > LARGE_HEAP { 14 } else { 7 };
        for (weight, step) in tries {
            if top <= least + slack || blocks.len() > MAX_THOROUGH {
                break;
            }
            if step == 0 {
                self.heaviest_first(blocks, weight);
            } else {
                self.promote_highest();
            }
            let better = self.place_in_order(blocks, heap);
            if better < top {
                top = better;
                self.placed.iter().for_each(|&(block, index)| blocks[index as usize] = block);
            }
        }
    }

    /// Goes through the levels, putting each block in the place of a dead one of its size, or else in the smallest gap
    /// that holds it. Returns the bytes it took and the most that were live at once.
    fn sweep(&mut self, blocks: &mut [Block], levels: usize, heap: u64) -> (u64, u64) {
        let Packer { by_birth, heads, links, spare, gaps, .. } = self;
        refill(heads, levels, [NONE; 2]);
        links.resize(blocks.len(), [NONE; 2]);
        for (index, (block, link)) in blocks.iter().zip(&mut *links).enumerate().rev() {
            *link = [0, 1].map(|end| std::mem::replace(&mut heads[block.levels[end] as usize][end], index as u32));
        }
        by_birth.clear();
        spare.clear();
        gaps.clear();
        let (mut top, mut alive, mut least) = (0, 0, 0);
        for &[mut born, mut dead] in &*heads {
            while let Some(&block) = blocks.get(born as usize) {
                let suits =
                    |dead: &Block| dead.size == block.size && dead.offset & (u64::from(block.alignment) - 1) == 0;
                let place = match (0..spare.len()).rev().take(SEARCH).find(|&at| suits(&blocks[spare[at] as usize])) {
                    Some(found) => (blocks[spare[found] as usize].offset, spare.swap_remove(found)),
                    None => {
                        spare
                            .drain(..)
                            .map(|dead| &blocks[dead as usize])
                            .for_each(|dead| give(gaps, dead.offset, dead.offset + dead.size));
                        (take(gaps, &mut top, &block, heap), NONE)
                    }
                };
                (blocks[born as usize].offset, blocks[born as usize].follows) = place;
                alive += block.size;
                by_birth.push(born);
                born = links[born as usize][0];
            }
            least = least.max(alive);
            while let Some(block) = blocks.get(dead as usize) {
                alive -= block.size;
                spare.push(dead);
                dead = links[dead as usize][1];
            }
        }
        (top, least)
    }

    fn heaviest_first(&mut self, blocks: &[Block], weight: Weight) {
        self.queue.clear();
        self.queue.extend(0..blocks.len() as u32);
        self.queue.sort_unstable_by_key(|&index| (std::cmp::Reverse(weight(&blocks[index as usize])), index));
    }

    /// Lets the block that ended highest choose its place first.
    fn promote_highest(&mut self) {
        let highest = self.placed.iter().max_by_key(|(block, _)| block.offset + block.size).map(|placed| placed.1);
        let position = self.queue.iter().position(|&index| Some(index) == highest).expect("each block was placed");
        self.queue[..=position].rotate_right(1);
    }

    /// Puts each block of the queue at the lowest offset that is free for all its life.
    fn place_in_order(&mut self, blocks: &[Block], heap: u64) -> u64 {
        self.placed.clear();
        for &index in &self.queue {
            let mut block = Block { offset: 0, follows: NONE, ..blocks[index as usize] };
            for (other, _) in &self.placed {
                if other.offset >= block.offset + block.size {
                    break;
                }
                if other.levels[0] <= block.levels[1] && block.levels[0] <= other.levels[1] {
                    block.offset = block.fit(block.offset.max(other.offset + other.size), heap);
                }
            }
            let at = self.placed.partition_point(|(other, _)| other.offset <= block.offset);
            self.placed.insert(at, (block, index));
        }
        self.placed.iter().map(|(block, _)| block.offset + block.size).max().unwrap_or(0)
    }
}

#[inline]
fn take(gaps: &mut Vec<(u64, u64)>, top: &mut u64, block: &Block, heap: u64) -> u64 {
    let mut best: Option<(u64, usize)> = None;
    for (index, &(start, end)) in gaps.iter().enumerate().rev().take(SEARCH) {
        if block.fit(start, heap) + block.size <= end && best.is_none_or(|(size, _)| end - start <= size) {
            best = Some((end - start, index));
        }
    }
    let (index, (start, end)) = match (best, gaps.last()) {
        (Some((_, index)), _) => (index, gaps[index]),
        (None, Some(&last)) if last.1 == *top => (gaps.len() - 1, last),
        (None, _) => {
            gaps.push((*top, *top));
            (gaps.len() - 1, (*top, *top))
        }
    };
    let offset = block.fit(start, heap);
    *top = (*top).max(offset + block.size);
    if offset + block.size < end {
        gaps[index].0 = offset + block.size;
    } else {
        gaps.remove(index);
    }
    if start < offset {
        gaps.insert(index, (start, offset));
    }
    offset
}

#[inline]
fn give(gaps: &mut Vec<(u64, u64)>, start: u64, end: u64) {
    let at = gaps.partition_point(|gap| gap.0 < start);
    match (at > 0 && gaps[at - 1].1 == start, gaps.get(at).is_some_and(|next| next.0 == end)) {
        (true, true) => gaps[at - 1].1 = gaps.remove(at).1,
        (true, false) => gaps[at - 1].1 = end,
        (false, true) => gaps[at].0 = start,
        (false, false) => gaps.insert(at, (start, end)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_that_live_together_are_apart_aligned_and_within_a_heap() {
        let (mut random, mut packer, heap) = (fastrand::Rng::with_seed(1), Packer::default(), 1 << 14);
        for _ in 0..500 {
            let block = |_| {
                let first = random.u32(..12);
                let levels = [first, random.u32(first..12)];
                Block {
                    size: 100 * random.u64(1..12).pow(2),
                    alignment: 1 << random.u32(..10),
                    levels,
                    offset: 0,
                    follows: NONE,
                }
            };
            let mut blocks: Vec<Block> = (0..30).map(block).collect();
            packer.pack(&mut blocks, 12, heap);
            for (index, a) in blocks.iter().enumerate() {
                assert_eq!((a.offset % u64::from(a.alignment), a.offset / heap), (0, (a.offset + a.size - 1) / heap));
                for b in blocks[..index].iter().filter(|b| a.levels[0] <= b.levels[1] && b.levels[0] <= a.levels[1]) {
                    assert!(a.offset + a.size <= b.offset || b.offset + b.size <= a.offset, "{a:?} meets {b:?}");
                }
            }
        }
    }
}
