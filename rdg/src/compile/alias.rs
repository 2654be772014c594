//! Places transient resources in heaps, so that those whose lives do not meet share memory.
//!
//! A tenant always starts at a later level than the last one ended, so sharing adds no barrier call.

use super::packing::{Block, Packer};
use super::{Footprint, Frame, Heap};
use crate::graph::NONE;

#[derive(Default)]
pub(super) struct Scratch {
    packer: Packer,
    classes: Vec<u32>,
    /// The blocks of one class, and their resources.
    blocks: Vec<Block>,
    members: Vec<Member>,
    /// Ranges of addresses in order, each with the block that last took it afresh.
    tenants: Vec<(u64, u64, u32)>,
}

#[derive(Clone, Copy)]
struct Member {
    resource: u32,
    /// The first of the blocks that have had exactly its bytes, one after another.
    founder: u32,
    /// Of a founder: the resource of the latest of them.
    heir: u32,
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn alias(&mut self, scratch: &mut Scratch) {
        self.out.heaps.clear();
        scratch.classes.clear();
        let mut next = 0;
        // The first round finds the classes as it gathers the first.
        while self.gather(next, scratch) {
            self.place(scratch.classes[next], scratch);
            next += 1;
        }
    }

    /// Lists the blocks of the class at `place` among those seen so far. Returns whether there are any.
    fn gather(&mut self, place: usize, Scratch { classes, blocks, members, .. }: &mut Scratch) -> bool {
        blocks.clear();
        members.clear();
        if place > 0 && place == classes.len() {
            return false;
        }
        for (index, resource) in (0..).zip(&mut self.out.resources).filter(|(_, resource)| resource.needs.size > 0) {
            let needs = resource.needs;
            if classes.get(place) != Some(&needs.class) && !classes.contains(&needs.class) {
                classes.push(needs.class);
            }
            if classes[place] == needs.class {
                resource.levels = if self.options.alias { resource.levels } else { [0, self.out.closing] };
                members.push(Member { resource: index, founder: blocks.len() as u32, heir: index });
                blocks.push(Block {
                    size: needs.size,
                    alignment: needs.alignment,
                    levels: resource.levels,
                    offset: 0,
                    follows: NONE,
                });
            }
        }
        !blocks.is_empty()
    }

    fn place(&mut self, class: u32, Scratch { packer, blocks, members, tenants, .. }: &mut Scratch) {
        let (heaps, resources) = (&mut self.out.heaps, &mut self.out.resources[..]);
        // The largest power of two that one allocation can be; a larger resource gets a heap to itself.
        let largest = blocks.iter().map(|block| block.size).max().unwrap_or(0);
        let heap_size = (1 << self.profile.limits.allocation.ilog2()).max(largest.next_power_of_two());
        packer.pack(blocks, self.out.closing as usize + 1, heap_size);
        let first_heap = heaps.len() as u32;
        tenants.clear();
        for &index in &packer.by_birth {
            let (block, own) = (&blocks[index as usize], members[index as usize].resource);
            let (heap, offset) =
                (first_heap + (block.offset >> heap_size.ilog2()) as u32, block.offset & (heap_size - 1));
            let mut inherited = Footprint::default();
            if let Some(&Member { resource, founder, .. }) = members.get(block.follows as usize) {
                inherited = resources[resource as usize].footprint;
                members[index as usize].founder = founder;
                members[founder as usize].heir = own;
            } else {
                succeed(tenants, (block.offset, block.offset + block.size, index), |founder| {
                    let Footprint { stages, access, pass } =
                        resources[members[founder as usize].heir as usize].footprint;
                    let pass = if stages.is_empty() { inherited.pass } else { pass };
                    inherited =
                        Footprint { stages: inherited.stages | stages, access: inherited.access | access, pass };
                });
                let missing = heaps.len() as u32..=heap;
                heaps.extend(missing.map(|heap| Heap { class, index: heap - first_heap, size: 0, alignment: 1 }));
            }
            let (resource, home) = (&mut resources[own as usize], &mut heaps[heap as usize]);
            (home.size, home.alignment) =
                (home.size.max(offset + block.size), home.alignment.max(block.alignment.into()));
            (resource.heap, resource.offset, resource.inherited) = (heap, offset, inherited);
        }
    }
}

/// Gives a range of addresses to a new tenant, and reports each earlier one that it displaces.
#[inline]
fn succeed(tenants: &mut Vec<(u64, u64, u32)>, new: (u64, u64, u32), mut displaced: impl FnMut(u32)) {
    let first = tenants.partition_point(|tenant| tenant.1 <= new.0);
    let count = tenants[first..].iter().take_while(|tenant| tenant.0 < new.1).count();
    let met = &tenants[first..first + count];
    met.iter().for_each(|tenant| displaced(tenant.2));
    let head = met.first().filter(|head| head.0 < new.0).map(|head| (head.0, new.0, head.2));
    let tail = met.last().filter(|tail| tail.1 > new.1).map(|tail| (new.1, tail.1, tail.2));
    tenants.drain(first..first + count);
    [tail, Some(new), head].into_iter().flatten().for_each(|tenant| tenants.insert(first, tenant));
}
