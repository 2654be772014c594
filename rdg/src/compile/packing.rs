//! Packs blocks with lifetimes into one range of addresses.

use super::Buckets;

/// Bytes that are needed from one level to another, both included.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub size: u64,
    pub alignment: u64,
    pub levels: [u32; 2],
    pub offset: u64,
}

/// Orders blocks for placement: the heaviest goes first.
type Weight = fn(&Block) -> (u64, u64);

/// Past this many blocks, only the linear method is tried.
const MAX_THOROUGH: usize = 1024;

#[derive(Default)]
pub(super) struct Packer {
    /// The blocks by first level.
    pub born: Buckets,
    died: Buckets,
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
        let offset = (start + self.alignment - 1) & !(self.alignment - 1);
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
        for weight in weights {
            if top <= least + least / 10 || blocks.len() > MAX_THOROUGH {
                break;
            }
            let better = self.heaviest_first(blocks, weight, heap);
            if better < top {
                top = better;
                self.placed.iter().for_each(|&(block, index)| blocks[index as usize] = block);
            }
        }
    }

    /// Goes through the levels, putting each block in the smallest gap that holds it. Returns the bytes it took and
    /// the most that were live at once.
    fn sweep(&mut self, blocks: &mut [Block], levels: usize, heap: u64) -> (u64, u64) {
        let by = |end: usize| (0..).zip(&*blocks).map(move |(index, block)| (block.levels[end], index));
        self.born.fill(levels, by(0));
        self.died.fill(levels, by(1));
        let gaps = &mut self.gaps;
        gaps.clear();
        let (mut top, mut alive, mut least) = (0, 0, 0);
        for level in 0..levels {
            for &index in self.born.get(level) {
                let block = &mut blocks[index as usize];
                block.offset = take(gaps, &mut top, block, heap);
                alive += block.size;
            }
            least = least.max(alive);
            for &index in self.died.get(level) {
                let block = &blocks[index as usize];
                give(gaps, block.offset, block.offset + block.size);
                alive -= block.size;
            }
        }
        (top, least)
    }

    /// Puts each block, the heaviest first, at the lowest offset that is free for all its life.
    fn heaviest_first(&mut self, blocks: &[Block], weight: Weight, heap: u64) -> u64 {
        self.queue.clear();
        self.queue.extend(0..blocks.len() as u32);
        self.queue.sort_unstable_by_key(|&index| (std::cmp::Reverse(weight(&blocks[index as usize])), index));
        self.placed.clear();
        for &index in &self.queue {
            let mut block = Block { offset: 0, ..blocks[index as usize] };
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
    /// Looking at more gaps would make a fragmented heap quadratic.
    const SEARCH: usize = 64;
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
                Block { size: random.u64(1..5000), alignment: 1 << random.u32(..10), levels, offset: 0 }
            };
            let mut blocks: Vec<Block> = (0..30).map(block).collect();
            packer.pack(&mut blocks, 12, heap);
            for (index, a) in blocks.iter().enumerate() {
                assert_eq!((a.offset % a.alignment, a.offset / heap), (0, (a.offset + a.size - 1) / heap));
                for b in blocks[..index].iter().filter(|b| a.levels[0] <= b.levels[1] && b.levels[0] <= a.levels[1]) {
                    assert!(a.offset + a.size <= b.offset || b.offset + b.size <= a.offset, "{a:?} meets {b:?}");
                }
            }
        }
    }
}
