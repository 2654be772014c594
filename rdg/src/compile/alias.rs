//! Places transient resources in heaps, so that those whose lives do not meet share memory.
//!
//! A tenant always starts at a later level than the last one ended, so sharing adds no barrier call.

use super::packing::Packer;
use super::tiles::Tiler;
use super::{Block, Footprint, Frame, Heap};

#[derive(Default)]
pub(super) struct Scratch {
    tiler: Tiler,
    packer: Packer,
    /// By resource, the one that next has exactly its bytes, if any does.
    heirs: Vec<u32>,
    /// Ranges of addresses in order, each with a resource that took it afresh.
    tenants: Vec<(u64, u64, u32)>,
}

impl Frame<'_> {
    /// Returns whether the heaps are within `allowance`. Up to that, one that is `at_hand` is free to fill.
    #[inline(never)]
    pub(super) fn alias(&mut self, classes: &[u32], at_hand: &[Heap], allowance: u64, scratch: &mut Scratch) -> bool {
        self.out.heaps.clear();
        for &class in classes {
            let heap = at_hand.iter().find(|heap| (heap.class, heap.index) == (class, 0));
            let (levels, allocation) = (self.out.closing as usize + 1, self.profile.limits.allocation);
            let place = self.out.heaps.len() as u32;
            if let Some(needed) =
                heap.and_then(|heap| scratch.tiler.settle(&mut self.out.blocks, heap, place, levels, allowance))
            {
                self.out.heaps.push(needed);
                continue;
            }
            let room = heap.map_or(0, |heap| heap.size);
            let heap_size = scratch.packer.pack(&mut self.out.blocks, class, levels, allocation, room.min(allowance));
            self.inherit(class, heap_size, scratch);
        }
        // Each class may have spread over the whole allowance, which is no fault of the schedule.
        self.out.transient_bytes() <= allowance
            || (classes.len() > 1 && !at_hand.is_empty() && self.alias(classes, &[], allowance, scratch))
    }

    /// Lists the heaps of a class that has been packed, and tells each block what was done with its bytes before.
    fn inherit(&mut self, class: u32, heap_size: u64, Scratch { packer, heirs, tenants, .. }: &mut Scratch) {
        let (heaps, blocks) = (&mut self.out.heaps, &mut self.out.blocks[..]);
        let (first_heap, shift) = (heaps.len() as u32, heap_size.ilog2());
        tenants.clear();
        heirs.resize(blocks.len(), 0);
        let heirs = &mut heirs[..];
        for &index in &packer.sweep.by_birth {
            let block = &mut blocks[index as usize];
            let (start, end) = (block.offset, block.offset + block.needs.size);
            (block.heap, block.offset) = (first_heap + (start >> shift) as u32, start & (heap_size - 1));
            heirs[index as usize] = index;
            let Block { heap, offset, follows, .. } = *block;
            let mut inherited = Footprint::default();
            if let Some(predecessor) = blocks.get(follows as usize) {
                (inherited, heirs[follows as usize]) = (predecessor.footprint, index);
            } else {
                succeed(tenants, (start, end, index), |tenant| {
                    while heirs[*tenant as usize] != *tenant {
                        *tenant = heirs[*tenant as usize];
                    }
                    inherited = inherited.join(blocks[*tenant as usize].footprint);
                });
                let missing = heaps.len() as u32..heap + 1;
                heaps.extend(missing.map(|heap| Heap { class, index: heap - first_heap, size: 0, alignment: 1 }));
                let home = &mut heaps[heap as usize];
                (home.size, home.alignment) = (home.size.max(offset + end - start), packer.sweep.alignment.into());
            }
            blocks[index as usize].inherited = inherited;
        }
    }
}

/// Gives a range of addresses to a new tenant, and reports each earlier one that it displaces.
#[inline]
fn succeed(tenants: &mut Vec<(u64, u64, u32)>, new: (u64, u64, u32), mut displaced: impl FnMut(&mut u32)) {
    let first = tenants.partition_point(|tenant| tenant.1 <= new.0);
    let count = tenants[first..].iter().take_while(|tenant| tenant.0 < new.1).count();
    let met = &mut tenants[first..first + count];
    met.iter_mut().for_each(|tenant| displaced(&mut tenant.2));
    let head = met.first().filter(|head| head.0 < new.0).map(|head| (head.0, new.0, head.2));
    let tail = met.last().filter(|tail| tail.1 > new.1).map(|tail| (new.1, tail.1, tail.2));
    let (length, kept) = (tenants.len(), 1 + usize::from(head.is_some()) + usize::from(tail.is_some()));
    if kept != count {
        tenants.extend([new; 2]);
        tenants.copy_within(first + count..length, first + kept);
        tenants.truncate(length - count + kept);
    }
    let pieces = [head, Some(new), tail].into_iter().flatten();
    tenants[first..].iter_mut().zip(pieces).for_each(|(place, piece)| *place = piece);
}
