//! Sorts the passes topologically.
//!
//! Data flows only forwards, so the order of declaration will do unless an order-only edge points backwards or a
//! random order is wanted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::Direction::Incoming;
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::Frame;
use crate::error::{Error, Problem, Result};

impl Frame<'_> {
    /// Lists the passes that run, each after all that it depends on.
    #[inline(never)]
    pub(super) fn order(&self, order: &mut Vec<u32>) -> Result<()> {
        let out = &*self.out;
        let runs = |pass: &u32| out.passes[*pass as usize].runs();
        order.clear();
        if self.options.shuffle.is_none() && self.decl.edges.iter().all(|(earlier, later)| earlier < later) {
            order.extend(0..out.passes.len() as u32);
            if out.running < order.len() {
                order.retain(runs);
            }
            return Ok(());
        }
        let mut graph = DiGraph::<(), ()>::with_capacity(out.passes.len(), out.uses.len());
        out.passes.iter().for_each(|_| _ = graph.add_node(()));
        for (later, edges) in (0..).zip(out.edges(self.decl)) {
            graph.extend_with_edges(edges.iter().map(|edge| (edge.from, later)));
        }
        // A cycle is misuse even where culling would have broken it.
        graph.extend_with_edges(&self.decl.edges);

        let mut random = self.options.shuffle.map(fastrand::Rng::with_seed);
        let mut ranked = |node: NodeIndex| Reverse((random.as_mut().map_or(0, |random| random.u32(..)), node));
        let mut waiting: Vec<usize> =
            graph.node_indices().map(|node| graph.neighbors_directed(node, Incoming).count()).collect();
        let mut ready: BinaryHeap<_> = graph.externals(Incoming).map(&mut ranked).collect();
        while let Some(Reverse((_, node))) = ready.pop() {
            order.push(node.index() as u32);
            for next in graph.neighbors(node) {
                waiting[next.index()] -= 1;
                if waiting[next.index()] == 0 {
                    ready.push(ranked(next));
                }
            }
        }
        if order.len() < out.passes.len() {
            return Err(self.cycle(&graph));
        }
        order.retain(runs);
        Ok(())
    }

    /// Names the passes of a shortest cycle through some order-only edge.
    fn cycle(&self, graph: &DiGraph<(), ()>) -> Error {
        let mut component = vec![0; graph.node_count()];
        for (index, nodes) in kosaraju_scc(graph).into_iter().enumerate() {
            nodes.into_iter().for_each(|node| component[node.index()] = index);
        }
        let closes = |&&(from, to): &&(u32, u32)| from >= to && component[from as usize] == component[to as usize];
        let &(from, to) = self.decl.edges.iter().find(closes).expect("a cycle has an edge that points backwards");
        let (_, path) =
            astar(graph, to.into(), |node| node == from.into(), |_| 1, |_| 0).expect("both are in one component");
        let places = path.iter().chain(&path[..1]).map(|node| self.decl.place(&self.decl.passes[node.index()].label));
        Problem::Cycle { passes: places.collect() }.into()
    }
}
