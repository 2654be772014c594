//! The quick way to place a frame in a heap that is there already: cut the heap into as many equal tiles as a word has
//! bits, so that a few instructions find a block's place.
//!
//! An image cannot move, so each offset at which a species has not been before costs a new image and its views. Blocks
//! therefore go where their species has been, if they can.

use super::{Block, Footprint, Heap, refill, room};
use crate::graph::NONE;

/// A bit for each tile.
type Mask = u64;
const TILES: usize = Mask::BITS as usize;

#[derive(Default)]
pub(super) struct Tiler {
    floors: Vec<Floor>,
    levels: Vec<Level>,
    /// By block, the next that is born with it.
    next: Vec<u32>,
    /// By block.
    reserved: Vec<Reservation>,
    /// By level, the tiles that are reserved.
    busy: Vec<Mask>,
}

#[derive(Clone, Copy, Default)]
struct Reservation {
    tiles: Mask,
    /// The next block that has as many.
    next: u32,
}

/// How a heap is tiled.
struct Floor {
    heap: Heap,
    tile: u64,
    /// By species.
    shapes: Vec<Shape>,
}

#[derive(Clone, Copy, Default)]
struct Shape {
    /// The tiles that it has started at.
    haunts: Mask,
    /// The tiles that it covers when it starts at the first, and their number.
    cover: Mask,
    length: u32,
}

#[derive(Clone, Copy)]
struct Level {
    /// The first block that is born.
    born: u32,
    /// The tiles and the bytes of those that die.
    freed: Mask,
    bytes: u64,
}

impl Tiler {
    /// Places the blocks of the heap's class within its first `limit` bytes, and returns what they need of it, which
    /// is to have this `place` among the frame's heaps. If they do not fit, where they are is left undefined.
    #[inline(never)]
    pub fn settle(&mut self, blocks: &mut [Block], heap: &Heap, place: u32, levels: usize, limit: u64) -> Option<Heap> {
        refill(&mut self.levels, levels, Level { born: NONE, freed: 0, bytes: 0 });
        let (levels, next) = (&mut self.levels[..], room(&mut self.next, blocks.len(), NONE));
        let (is_own, mut any, mut all) = (|block: &Block| block.is_of(heap.class), 0, u64::MAX);
        for (index, (block, next)) in blocks.iter_mut().zip(&mut *next).enumerate().rev() {
            if is_own(block) {
                *next = std::mem::replace(&mut levels[block.levels[0] as usize].born, index as u32);
                (block.heap, any, all) = (place, any | block.needs.size, all & block.needs.size);
            }
        }
        if any == 0 {
            return None;
        }
        if !self.floors.iter().any(|floor| floor.heap == *heap) {
            self.floors.retain(|floor| floor.heap.class != heap.class);
            self.floors.push(Floor::new(heap, blocks.iter().filter(|block| is_own(block)))?);
        }
        let floor = self.floors.iter_mut().find(|floor| floor.heap == *heap)?;
        let (tile, excess) = (floor.tile, (TILES as u64).saturating_sub(limit.min(heap.size) / floor.tile));
        let free = Mask::MAX.checked_shr(excess as u32)?;
        let (size, peak) = if any == all {
            sweep(blocks, levels, next, tile, free, |_, block, free| floor.choose(block, free))?
        } else {
            // Going by birth would strand large blocks between small ones.
            refill(&mut self.busy, levels.len(), !free);
            let reserved = room(&mut self.reserved, blocks.len(), Reservation::default());
            floor.reserve(blocks, reserved, &mut self.busy)?;
            sweep(blocks, levels, next, tile, free, |index, _, _| Some(reserved[index].tiles))?
        };
        // A heap is freed once no frame needs half of it, which a small frame must not prevent by spreading out.
        (3 * peak >= heap.size || 2 * size < heap.size).then_some(Heap { size, ..*heap })
    }
}

/// Goes through the levels, gives each block the tiles that `choose` picks from those that are free when it is born,
/// and tells it what was done with them before. Returns the bytes that all span, and the most that are live at once.
#[inline(never)]
fn sweep(
    blocks: &mut [Block],
    levels: &mut [Level],
    next: &[u32],
    tile: u64,
    mut free: Mask,
    mut choose: impl FnMut(usize, &Block, Mask) -> Option<Mask>,
) -> Option<(u64, u64)> {
    let (mut tenants, mut size, mut alive, mut peak) = ([(Footprint::default(), NONE); TILES], 0, 0, 0);
    let next = &next[..blocks.len()];
    for level in 0..levels.len() {
        let mut index = levels[level].born;
        while let Some(block) = blocks.get_mut(index as usize) {
            let taken = choose(index as usize, block, free)?;
            let (start, tenant) = (taken.trailing_zeros() as usize % TILES, (block.footprint, index));
            let (mut inherited, follows) = std::mem::replace(&mut tenants[start], tenant);
            let mut rest = taken & (taken - 1);
            while rest != 0 {
                inherited = inherited.join(std::mem::replace(&mut tenants[rest.trailing_zeros() as usize], tenant).0);
                rest &= rest - 1;
            }
            (block.offset, block.follows, block.inherited) = (start as u64 * tile, follows, inherited);
            let death = &mut levels[block.levels[1] as usize];
            (death.freed, death.bytes) = (death.freed | taken, death.bytes + block.needs.size);
            (free, alive, size) = (free ^ taken, alive + block.needs.size, size.max(block.offset + block.needs.size));
            index = next[index as usize];
        }
        (peak, alive, free) = (peak.max(alive), alive - levels[level].bytes, free | levels[level].freed);
    }
    Some((size, peak))
}

impl Floor {
    /// Of the tiles that the largest block fills, chooses the largest that waste the least.
    #[cold]
    fn new<'a>(&heap: &Heap, blocks: impl Iterator<Item = &'a Block> + Clone) -> Option<Floor> {
        let (needs, least) = (blocks.map(|block| block.needs), heap.size.div_ceil(TILES as u64));
        let largest = needs.clone().map(|needs| needs.size).max()?.max(least);
        let alignment = needs.clone().map(|needs| u64::from(needs.alignment)).filter(|&each| each <= least).max();
        let tiles = (1..=(largest / least).min(TILES as u64))
            .map(|parts| largest.div_ceil(parts).next_multiple_of(alignment.unwrap_or(1)));
        let tile =
            tiles.min_by_key(|&tile| needs.clone().map(|needs| needs.size.next_multiple_of(tile)).sum::<u64>())?;
        Some(Floor { heap, tile, shapes: Vec::new() })
    }

    /// Reserves tiles for the whole life of each block, the longest in tiles first.
    #[inline(never)]
    fn reserve(&mut self, blocks: &[Block], reserved: &mut [Reservation], busy: &mut [Mask]) -> Option<()> {
        let (mut firsts, mut lengths, class) = ([NONE; TILES], 0 as Mask, self.heap.class);
        for (index, (block, own)) in blocks.iter().zip(&mut *reserved).enumerate().rev() {
            if block.is_of(class) {
                let rank = (TILES - self.shape(block)?.length as usize) % TILES;
                (own.next, lengths) = (std::mem::replace(&mut firsts[rank], index as u32), lengths | 1 << rank);
            }
        }
        while lengths != 0 {
            let mut index = firsts[lengths.trailing_zeros() as usize] as usize;
            while let Some(block) = blocks.get(index) {
                let life = &mut busy[block.levels[0] as usize..block.levels[1] as usize + 1];
                let taken = self.choose(block, !life.iter().fold(0, |all, busy| all | busy))?;
                life.iter_mut().for_each(|busy| *busy |= taken);
                (reserved[index].tiles, index) = (taken, reserved[index].next as usize);
            }
            lengths &= lengths - 1;
        }
        Some(())
    }

    #[inline(always)]
    fn shape(&mut self, block: &Block) -> Option<Shape> {
        match self.shapes.get(block.species as usize) {
            Some(&shape) if shape.length > 0 => Some(shape),
            _ => self.add_shape(block),
        }
    }

    #[cold]
    fn add_shape(&mut self, block: &Block) -> Option<Shape> {
        if u64::from(block.needs.alignment) > self.heap.alignment {
            return None;
        }
        let (species, length) = (block.species as usize, block.needs.size.div_ceil(self.tile).try_into().ok()?);
        let shape = Shape { haunts: 0, cover: Mask::MAX >> Mask::BITS.checked_sub(length)?, length };
        room(&mut self.shapes, species + 1, Shape::default())[species] = shape;
        Some(shape)
    }

    /// The tiles of the lowest place for `block`, among its haunts if there is one.
    #[inline(always)]
    fn choose(&mut self, block: &Block, free: Mask) -> Option<Mask> {
        if let Some(&Shape { haunts, cover, length }) = self.shapes.get(block.species as usize) {
            let mut starts = haunts & free & free.wrapping_shr(length.wrapping_sub(1));
            while starts != 0 {
                let taken = cover << starts.trailing_zeros();
                if taken & !free == 0 {
                    return Some(taken);
                }
                starts &= starts - 1;
            }
        }
        self.stray(block, free)
    }

    /// Takes a place where the species has not been.
    #[cold]
    #[inline(never)]
    fn stray(&mut self, block: &Block, free: Mask) -> Option<Mask> {
        let Shape { cover, length, .. } = self.shape(block)?;
        let is_aligned = |start: u32| (u64::from(start) * self.tile).is_multiple_of(block.needs.alignment.into());
        let start = (0..=Mask::BITS - length).find(|&start| cover << start & !free == 0 && is_aligned(start))?;
        self.shapes[block.species as usize].haunts |= 1 << start;
        Some(cover << start)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::compile::{Packed, Requirements};

    const LEVELS: u32 = 24;
    const HEAP: Heap = Heap { class: 1, index: 0, size: 40_000, alignment: 1 << 16 };

    /// Each block has a bit of its own as its scope. Every fifth is of another class.
    fn frame(random: &mut fastrand::Rng, sizes: &[u64]) -> Vec<Block> {
        let block = |index: u32| {
            let (species, first) = (random.usize(..sizes.len()), random.u32(..LEVELS));
            let class = if index % 5 == 4 { 2 } else { HEAP.class };
            let needs = Requirements { size: sizes[species], alignment: 16 << (2 * species), class };
            let footprint = Footprint { scope: Packed::from_bits_retain(1 << index), pass: index };
            let levels = [first, (first + random.u32(..8)).min(LEVELS - 1)];
            Block { needs, species: species as u32, levels, footprint, ..Block::UNUSED }
        };
        (0..50).map(block).collect()
    }

    /// Goes byte by byte, and knows nothing of tiles.
    fn check(blocks: &[Block], needed: &Heap) {
        let mut own: Vec<&Block> = blocks.iter().filter(|block| block.needs.class == HEAP.class).collect();
        own.sort_by_key(|block| block.levels[0]);
        let (mut bytes, mut follows) = (vec![None::<&Block>; needed.size as usize], [Packed::empty(); 64]);
        for block in own {
            let alignment = u64::from(block.needs.alignment);
            assert_eq!((block.heap, block.offset % alignment, needed.alignment % alignment), (3, 0, 0));
            // A barrier chains to those of the tenants that it waits for.
            let waited = (0..64).filter(|bit| block.inherited.scope.bits() >> bit & 1 != 0);
            let all = waited.fold(block.inherited.scope, |all, earlier| all | follows[earlier]);
            follows[block.footprint.pass as usize] = all;
            for byte in &mut bytes[block.offset as usize..][..block.needs.size as usize] {
                if let Some(earlier) = byte.replace(block) {
                    assert!(earlier.levels[1] < block.levels[0], "{earlier:?} meets {block:?}");
                    assert!(all.contains(earlier.footprint.scope), "{block:?} does not wait for {earlier:?}");
                }
            }
            let mut awaited = blocks.iter().filter(|other| block.inherited.scope.contains(other.footprint.scope));
            assert!(awaited.all(|other| other.levels[1] < block.levels[0]), "{block:?} waits for a live block");
        }
    }

    #[test]
    fn live_blocks_are_apart_and_each_waits_for_the_last_tenants_of_its_bytes() {
        for sizes in [&[1600][..], &[1999], &[4000, 900, 2500, 64]] {
            let (mut random, mut tiler, mut fitted) = (fastrand::Rng::with_seed(1), Tiler::default(), 0);
            for round in 0..200 {
                let (mut blocks, limit) = (frame(&mut random, sizes), HEAP.size - round % 4 * 9000);
                if let Some(needed) = tiler.settle(&mut blocks, &HEAP, 3, LEVELS as usize, limit) {
                    assert!(needed.size <= limit);
                    check(&blocks, &needed);
                    fitted += 1;
                }
            }
            assert!((50..200).contains(&fitted), "{fitted} frames of {sizes:?} fitted");
        }
    }

    #[test]
    fn a_block_that_needs_more_alignment_than_the_heap_has_is_refused_and_forgotten() {
        let (mut tiler, mut blocks) = (Tiler::default(), frame(&mut fastrand::Rng::with_seed(1), &[1600]));
        let mut odd = blocks[..1].to_vec();
        (odd[0].species, odd[0].needs.alignment) = (1, 1 << 20);
        let mut settle = |blocks: &mut [Block]| tiler.settle(blocks, &HEAP, 3, LEVELS as usize, u64::MAX);
        let before = settle(&mut blocks).unwrap();
        assert!(settle(&mut odd).is_none());
        assert!(settle(&mut blocks) == Some(before));
    }

    #[test]
    fn new_frames_soon_need_no_new_images() {
        let (mut random, mut tiler, mut places) = (fastrand::Rng::with_seed(1), Tiler::default(), HashSet::new());
        let mut run = |frames: usize| {
            for mut blocks in std::iter::repeat_with(|| frame(&mut random, &[4000, 900, 2500, 64])).take(frames) {
                if tiler.settle(&mut blocks, &HEAP, 0, LEVELS as usize, u64::MAX).is_some() {
                    places.extend(blocks.iter().map(|block| (block.species, block.offset)));
                }
            }
            places.len()
        };
        let (early, late) = (run(100), run(900));
        assert!(early > 20 && late < early + early / 2, "{early} places after 100 frames, and {late} after 1000");
    }
}
