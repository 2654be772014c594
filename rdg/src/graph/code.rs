//! A [`Command`] as a declaration holds it: plain bytes, so that commands compare in bulk and without a branch.

use std::ptr;

use bytemuck::NoUninit;

use super::{ByAddress, Command, Filter, NONE, Point, Work};
use crate::model::{Access, Layout, Stages, State};

#[derive(Clone, Copy, Debug, PartialEq, NoUninit)]
#[repr(C)]
pub(crate) struct Code {
    /// The low byte is its kind.
    verb: [u64; 2],
    /// Its first binding, which the others follow; or its closure.
    first: u32,
    /// Its first value, its baked words or its region.
    pub data: u32,
}

const ATTACH: u8 = 0;
const BIND: u8 = 1;
const REQUIRE: u8 = 2;
const VERTICES: u8 = 3;
const INDICES: u8 = 4;
const INDIRECT: u8 = 5;
const COPY: u8 = 6;
const BLIT: u8 = 7;
const CLEAR: u8 = 8;
const BUILD: u8 = 9;
// These have no binding.
const VIEWPORT: u8 = 10;
const DIRECT: u8 = 11;
const CLOSURE: u8 = 12;

impl Code {
    #[inline(always)]
    pub fn of(command: Command) -> Code {
        let has = |index: u32| u64::from(index != NONE);
        let (kind, small, large, first, data) = match command {
            Command::Attach { point, texture, resolve, baked } => {
                (ATTACH, point as u64 | has(baked) << 8, has(resolve), texture, baked)
            }
            Command::Bind { pipeline, shape, bindings, values } => {
                (BIND, pipeline, ptr::from_ref(shape.0).expose_provenance() as u64, bindings, values)
            }
            Command::Require { resource, state: State { stages, access, layout } } => {
                (REQUIRE, layout as u64, u64::from(access.bits()) << 32 | u64::from(stages.bits()), resource, 0)
            }
            Command::Vertices { slot, buffer } => (VERTICES, slot.into(), 0, buffer, 0),
            Command::Indices { buffer, wide } => (INDICES, wide.into(), 0, buffer, 0),
            Command::Indirect { work, arguments, counter, draws } => {
                (INDIRECT, work as u64 | u64::from(draws) << 8, has(counter), arguments, 0)
            }
            Command::Copy { from, region, .. } => (COPY, has(region), 0, from, region),
            Command::Blit { from, filter, .. } => (BLIT, filter as u64, 0, from, 0),
            Command::Clear { target, baked } => (CLEAR, 0, 0, target, baked),
            Command::Build { structure, indices, stride, .. } => (BUILD, stride.into(), has(indices), structure, 0),
            Command::Viewport { baked } => (VIEWPORT, 0, 0, 0, baked),
            Command::Direct { work, baked } => (DIRECT, work as u64, 0, 0, baked),
            Command::Closure { index, baked } => (CLOSURE, 0, 0, index, baked),
        };
        let code = Code { verb: [small << 8 | u64::from(kind), large], first, data };
        debug_assert_eq!(code.get(), command);
        code
    }

    #[inline(always)]
    pub fn get(&self) -> Command {
        let (Code { verb: [head, large], first, data }, small) = (*self, self.verb[0] >> 8);
        let work = [Work::Dispatch, Work::Draw, Work::DrawIndexed, Work::DrawMesh][small as usize & 3];
        let optional = |index: u32| if large == 0 { NONE } else { index };
        match head as u8 {
            ATTACH => {
                let point = [Point::Color, Point::Depth, Point::Stencil][small as usize & 3];
                Command::Attach { point, texture: first, resolve: optional(first + 1), baked: data }
            }
            BIND => {
                // SAFETY: only `of` makes a code of this kind, and it exposed this address of a static shape.
                let shape = ByAddress(unsafe { &*ptr::with_exposed_provenance(large as usize) });
                Command::Bind { pipeline: small, shape, bindings: first, values: data }
            }
            REQUIRE => {
                let (stages, access) =
                    (Stages::from_bits_retain(large as u32), Access::from_bits_retain((large >> 32) as u32));
                Command::Require { resource: first, state: State::new(stages, access, Layout::ALL[small as usize]) }
            }
            VERTICES => Command::Vertices { slot: small as u32, buffer: first },
            INDICES => Command::Indices { buffer: first, wide: small != 0 },
            INDIRECT => {
                Command::Indirect { work, arguments: first, counter: optional(first + 1), draws: (small >> 8) as u32 }
            }
            COPY => Command::Copy { from: first, to: first + 1, region: data },
            BLIT => Command::Blit {
                from: first,
                to: first + 1,
                filter: if small == 0 { Filter::Nearest } else { Filter::Linear },
            },
            CLEAR => Command::Clear { target: first, baked: data },
            BUILD => {
                let (indices, scratch) = (optional(first + 2), first + 2 + large as u32);
                Command::Build { structure: first, geometry: first + 1, indices, scratch, stride: small as u32 }
            }
            VIEWPORT => Command::Viewport { baked: data },
            DIRECT => Command::Direct { work, baked: data },
            _ => Command::Closure { index: first, baked: data },
        }
    }

    /// All that is the same wherever in a frame the command stands, but for its region.
    #[inline(always)]
    pub fn verb(&self) -> [u64; 2] {
        self.verb
    }

    /// Moves its bindings, if it has any, from counting at `from` to counting at `to`.
    pub fn move_bindings(&mut self, from: u32, to: u32) {
        if (self.verb[0] as u8) < VIEWPORT {
            self.first = self.first - from + to;
        }
    }
}
