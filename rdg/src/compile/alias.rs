//! Places transient resources in heaps, so that those whose lives do not meet share memory.
//!
//! A tenant always starts at a later level than the last one ended, so sharing adds no barrier call.

use super::packing::{Block, Packer};
use super::{Frame, Heap};
use crate::graph::NONE;
use crate::model::State;

#[derive(Default)]
pub(super) struct Scratch {
    packer: Packer,
    classes: Vec<u32>,
    /// The resources of one class, and their blocks.
    members: Vec<u32>,
    blocks: Vec<Block>,
    /// The latest tenant of each range of addresses, in order.
    tenants: Vec<(u64, u64, u32)>,
}

impl Frame<'_> {
    pub(super) fn alias(&mut self, Scratch { packer, classes, members, blocks, tenants }: &mut Scratch) {
        let out = &mut *self.out;
        // The largest power of two that one allocation can be; a larger resource gets a heap to itself.
        let largest = out.resources.iter().map(|resource| resource.needs.size).max().unwrap_or(0);
        let heap_size = (1 << self.profile.limits.allocation.ilog2()).max(largest.next_power_of_two());
        out.heaps.clear();
        classes.clear();
        for resource in out.resources.iter().filter(|resource| resource.needs.size > 0) {
            if !classes.contains(&resource.needs.class) {
                classes.push(resource.needs.class);
            }
        }
        for &class in &*classes {
            members.clear();
            blocks.clear();
            for (index, resource) in
                (0..).zip(&out.resources).filter(|(_, each)| each.needs.size > 0 && each.needs.class == class)
            {
                let levels = if self.options.alias { resource.memory.levels } else { [0, out.closing] };
                members.push(index);
                blocks.push(Block {
                    size: resource.needs.size,
                    alignment: resource.needs.alignment,
                    levels,
                    offset: 0,
                });
            }
            packer.pack(blocks, out.closing as usize + 1, heap_size);
            let first_heap = out.heaps.len();
            tenants.clear();
            for &member in &packer.born.items {
                let (block, index) = (&blocks[member as usize], members[member as usize]);
                let mut inherited = (State::default(), NONE);
                succeed(tenants, (block.offset, block.offset + block.size, index), |earlier| {
                    let (state, pass) = &out.resources[earlier as usize].footprint;
                    inherited.0.widen(state);
                    inherited.1 = if *pass == NONE { inherited.1 } else { *pass };
                });
                let (heap, offset) =
                    (first_heap + (block.offset >> heap_size.ilog2()) as usize, block.offset & (heap_size - 1));
                while out.heaps.len() <= heap {
                    out.heaps.push(Heap { class, index: (out.heaps.len() - first_heap) as u32, size: 0, alignment: 1 });
                }
                let (resource, own) = (&mut out.resources[index as usize], &mut out.heaps[heap]);
                (own.size, own.alignment) = (own.size.max(offset + block.size), own.alignment.max(block.alignment));
                resource.memory = crate::plan::Placement { heap, offset, size: block.size, levels: block.levels };
                resource.inherited = inherited;
            }
        }
    }
}

/// Gives a range of addresses to a new tenant, and reports each earlier one that it displaces.
#[inline]
fn succeed(tenants: &mut Vec<(u64, u64, u32)>, new: (u64, u64, u32), mut displaced: impl FnMut(u32)) {
    let first = tenants.partition_point(|tenant| tenant.1 <= new.0);
    let count = tenants[first..].iter().take_while(|tenant| tenant.0 < new.1).count();
    let met = &mut tenants[first..first + count];
    met.iter().for_each(|tenant| displaced(tenant.2));
    if let [only] = met
        && (only.0, only.1) == (new.0, new.1)
    {
        *only = new;
        return;
    }
    let head = met.first().filter(|head| head.0 < new.0).map(|head| (head.0, new.0, head.2));
    let tail = met.last().filter(|tail| tail.1 > new.1).map(|tail| (new.1, tail.1, tail.2));
    tenants.splice(first..first + count, head.into_iter().chain([new]).chain(tail));
}
