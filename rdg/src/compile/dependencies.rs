//! Spells out the edges between the passes that run, which [turns](super::round) imply. Only an explanation or an
//! unusual order needs them.

use super::round::goes_with;
use super::{Buckets, Compiled, Packed, Traits, Use};
use crate::graph::{NONE, Structure};
use crate::plan::{Hazard, Origin};

/// Why a pass follows another. There may be several between two passes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub from: u32,
    pub resource: u32,
    pub hazard: Hazard,
    /// Whether both use it as an attachment, which rendering orders by itself if they share a render pass.
    pub attachment: bool,
}

/// The passes of a cell's latest turns.
#[derive(Clone, Default)]
struct Users {
    /// The last to have it alone, and whether that only drew to it.
    writer: Option<(u32, bool)>,
    /// The present turn of readers since then, their state, and the turn of readers before them.
    readers: Vec<u32>,
    state: Packed,
    earlier: Vec<u32>,
}

impl Users {
    fn take(&mut self, own: u32, each: &Use) {
        if each.has(Traits::ALONE) {
            let only_draws = self.writer.is_none_or(|(pass, draws)| pass != own || draws);
            *self = Users { writer: Some((own, only_draws && each.has(Traits::DRAWN))), ..Users::default() };
        } else {
            self.readers.push(own);
            self.state |= each.state;
        }
    }
}

impl Compiled {
    /// Lists under each pass those that run and that an order-only edge puts before it.
    pub(super) fn list_ordered(&self, structure: &Structure, ordered: &mut Buckets) {
        let running = structure.edges.iter().filter(|(earlier, _)| self.passes[*earlier as usize].runs());
        ordered.fill(self.passes.len(), running.map(|&(earlier, later)| (later, earlier)));
    }

    /// The edges into each pass in turn.
    pub(super) fn edges(&self, structure: &Structure) -> impl Iterator<Item = Vec<Edge>> {
        let (mut cells, mut ordered) = (vec![Users::default(); self.cells.len()], Buckets::default());
        self.list_ordered(structure, &mut ordered);
        self.passes.iter().enumerate().map(move |(index, pass)| {
            let mut edges = Vec::new();
            if !pass.runs() {
                return edges;
            }
            for each in self.uses_of(index) {
                let (users, writes) = (&mut cells[each.cell as usize], each.state.writes());
                let resource = self.resource_of(each);
                let is_transient = structure.resources[resource as usize].origin == Origin::Transient;
                let may_share = is_transient && users.writer.is_some() && users.earlier.is_empty();
                if !users.readers.is_empty()
                    && (each.has(Traits::ALONE) || !goes_with(users.state, each.state, || may_share))
                {
                    (users.earlier, users.state) = (std::mem::take(&mut users.readers), Packed::empty());
                }
                let mut add = |from, hazard, attachment| edges.push(Edge { from, resource, hazard, attachment });
                if let Some((writer, draws)) = users.writer {
                    let hazard = if writes && !each.has(Traits::READS) {
                        Hazard::WriteAfterWrite
                    } else {
                        Hazard::ReadAfterWrite
                    };
                    add(writer, hazard, writes && draws && each.has(Traits::DRAWN));
                }
                for &reader in &users.earlier {
                    let hazard = match self.passes[reader as usize].queue == pass.queue {
                        _ if each.has(Traits::ALONE) => Hazard::WriteAfterRead,
                        true => Hazard::Layout,
                        false => Hazard::Queue,
                    };
                    add(reader, hazard, false);
                }
            }
            self.uses_of(index).iter().for_each(|each| cells[each.cell as usize].take(index as u32, each));
            let order = |&from| Edge { from, resource: NONE, hazard: Hazard::Order, attachment: false };
            edges.extend(ordered.get(index).iter().map(order));
            edges
        })
    }
}
