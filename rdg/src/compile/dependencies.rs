//! Finds the edges between the passes that run.
//!
//! Readers of a cell in one layout and on one queue form a group, whose members are unordered. A writer, or a reader
//! that needs another layout or queue, follows the whole group. Queues do not part the readers of a shared resource.

use super::{Buckets, Edge, Frame, Role, Use, refill};
use crate::graph::{NONE, Span};
use crate::model::{Access, Layout, Queue};
use crate::plan::Hazard;

#[derive(Default)]
pub(super) struct Scratch {
    cells: Vec<Cell>,
    /// Linked lists of readers: the pass, and the next node.
    readers: Vec<(u32, u32)>,

    ordered: Buckets,
}

#[derive(Clone, Copy)]
struct Cell {
    writer: u32,
    /// The readers since the last change of state, and the group before them.
    readers: u32,
    earlier_readers: u32,
    /// What parts the two groups.
    parting: Hazard,
    attached: bool,
    layout: Layout,
    queue: Queue,
}

/// Gathers the edges into one pass.
struct Edges<'a> {
    list: &'a mut Vec<Edge>,
    pass: u32,
}

impl Edges<'_> {
    #[inline(always)]
    fn add(&mut self, from: u32, resource: u32, hazard: Hazard, attachment: bool) {
        // This is also false for no pass at all.
        if from < self.pass {
            self.list.push(Edge { from, resource, hazard, attachment });
        }
    }

    #[inline(always)]
    fn add_readers(&mut self, mut node: u32, readers: &[(u32, u32)], resource: u32, hazard: Hazard) {
        while let Some(&(reader, next)) = readers.get(node as usize) {
            self.add(reader, resource, hazard, false);
            node = next;
        }
    }
}

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn find_dependencies(&mut self, Scratch { cells, readers, ordered }: &mut Scratch) {
        let (decl, out) = (self.decl, &mut *self.out);
        let (layout, queue, parting) = (Layout::Undefined, Queue::Graphics, Hazard::Layout);
        let unused =
            Cell { writer: NONE, readers: NONE, earlier_readers: NONE, parting, attached: false, layout, queue };
        refill(cells, out.cell_count, unused);
        readers.clear();
        out.edges.clear();
        let has_order = !decl.edges.is_empty();
        if has_order {
            let running = decl.edges.iter().filter(|(earlier, _)| out.passes[*earlier as usize].runs());
            ordered.fill(out.passes.len(), running.map(|&(earlier, later)| (later, earlier)));
        }
        let cells = &mut cells[..];
        for (index, pass) in (0..).zip(&mut out.passes).filter(|(_, pass)| pass.runs()) {
            let (start, mut edges) = (out.edges.len(), Edges { list: &mut out.edges, pass: index });
            for each in &out.uses[pass.uses.get()] {
                let is_shared = out.is_async && out.resources[each.resource as usize].is_shared();
                let queue = if is_shared { Queue::Graphics } else { pass.queue };
                for cell in each.cells.iter() {
                    follow(&mut cells[cell], each, queue, &mut edges, readers);
                }
            }
            if has_order {
                let edge = |&from| Edge { from, resource: NONE, hazard: Hazard::Order, attachment: false };
                out.edges.extend(ordered.get(index as usize).iter().map(edge));
            }
            pass.edges = Span::new(start, out.edges.len());
        }
    }
}

#[inline(always)]
fn follow(cell: &mut Cell, each: &Use, queue: Queue, edges: &mut Edges, readers: &mut Vec<(u32, u32)>) {
    if each.state.access.intersects(Access::WRITES) {
        let attached = matches!(each.role, Role::Attachment | Role::Beside);
        let hazard = if each.effect.reads() { Hazard::ReadAfterWrite } else { Hazard::WriteAfterWrite };
        edges.add(cell.writer, each.resource, hazard, attached && cell.attached);
        edges.add_readers(cell.readers, readers, each.resource, Hazard::WriteAfterRead);
        *cell = Cell { writer: edges.pass, readers: NONE, earlier_readers: NONE, attached, ..*cell };
    } else {
        if cell.readers != NONE && (cell.layout != each.state.layout || cell.queue != queue) {
            cell.parting = if cell.queue == queue { Hazard::Layout } else { Hazard::Queue };
            cell.earlier_readers = std::mem::replace(&mut cell.readers, NONE);
        }
        edges.add(cell.writer, each.resource, Hazard::ReadAfterWrite, false);
        edges.add_readers(cell.earlier_readers, readers, each.resource, cell.parting);
        readers.push((edges.pass, cell.readers));
        (cell.readers, cell.layout, cell.queue) = (readers.len() as u32 - 1, each.state.layout, queue);
    }
}
