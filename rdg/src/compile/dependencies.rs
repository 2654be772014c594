//! Finds the edges between the passes that run.
//!
//! Readers of a cell in one layout and on one queue form a group, whose members are unordered. A writer, or a reader
//! that needs another layout or queue, follows the whole group.

use super::{Buckets, Edge, Frame, Role, Use, refill};
use crate::graph::{NONE, Span};
use crate::model::{Access, Layout, Queue};
use crate::plan::Hazard;

#[derive(Default)]
pub(super) struct Scratch {
    cells: Vec<Cell>,
    /// Linked lists of readers: the pass, and the next node.
    readers: Vec<(u32, u32)>,
    /// By pass, the latest edge from it.
    latest: Vec<u32>,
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

/// Gathers the edges into one pass, without repeats.
struct Edges<'a> {
    list: &'a mut Vec<Edge>,
    latest: &'a mut [u32],
    first: u32,
    pass: u32,
}

impl Edges<'_> {
    #[inline(always)]
    fn add(&mut self, from: u32, resource: u32, hazard: Hazard, attachment: bool) {
        if from == self.pass || from == NONE {
            return;
        }
        let (latest, in_render_pass) = (&mut self.latest[from as usize], attachment);
        if (self.first..self.list.len() as u32).contains(latest) {
            let edge = &mut self.list[*latest as usize];
            edge.attachment |= attachment;
            if edge.in_render_pass && !in_render_pass {
                *edge = Edge { resource, hazard, in_render_pass, ..*edge };
            }
        } else {
            *latest = self.list.len() as u32;
            self.list.push(Edge { from, resource, hazard, in_render_pass, attachment });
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
    pub(super) fn find_dependencies(&mut self, Scratch { cells, readers, latest, ordered }: &mut Scratch) {
        let (decl, out) = (self.decl, &mut *self.out);
        let (layout, queue, parting) = (Layout::Undefined, Queue::Graphics, Hazard::Layout);
        let unused =
            Cell { writer: NONE, readers: NONE, earlier_readers: NONE, parting, attached: false, layout, queue };
        refill(cells, out.cell_count, unused);
        refill(latest, out.passes.len(), NONE);
        readers.clear();
        out.edges.clear();
        if !decl.edges.is_empty() {
            ordered.fill(out.passes.len(), decl.edges.iter().map(|&(earlier, later)| (later, earlier)));
        }
        for index in 0..out.passes.len() {
            let pass = &out.passes[index];
            if !pass.runs() {
                continue;
            }
            let first = out.edges.len() as u32;
            let mut edges = Edges { list: &mut out.edges, latest, first, pass: index as u32 };
            for each in &out.uses[pass.uses.get()] {
                each.cells.iter().for_each(|cell| follow(&mut cells[cell], each, pass.queue, &mut edges, readers));
            }
            if !decl.edges.is_empty() {
                for &earlier in ordered.get(index).iter().filter(|&&earlier| out.passes[earlier as usize].runs()) {
                    // Beside any data edge from that pass, which would wait only for the stages that use the data.
                    let (resource, hazard) = (NONE, Hazard::Order);
                    out.edges.push(Edge { from: earlier, resource, hazard, in_render_pass: false, attachment: false });
                }
            }
            out.passes[index].edges = Span { start: first, end: out.edges.len() as u32 };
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
