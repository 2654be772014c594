//! Lets a raster pass go on in the render pass of the one that last drew to its attachments.

use super::{Frame, Lowered, Target, Targets};
use crate::graph::NONE;
use crate::plan::{Load, Merge, Obstacle};

impl Frame<'_> {
    /// Joins `pass` to a render pass at or after level `floor` if it can, and returns that level.
    pub(super) fn merge(&mut self, pass: usize, floor: u32) -> Option<u32> {
        let out = &*self.out;
        let drawn = out.edges[out.passes[pass].edges.get()].iter().filter(|edge| edge.attachment);
        let with = drawn.map(|edge| edge.from as usize).max_by_key(|&from| (out.passes[from].level, from))?;
        let obstacle = self.obstacle(with, pass, floor);
        self.out.merges.push((pass as u32, Merge { with, obstacle }));
        let passes = &mut self.out.passes;
        obstacle.is_none().then(|| {
            passes[with].follower = pass as u32;
            passes[pass].leader = passes[with].leader;
            passes[with].level
        })
    }

    fn obstacle(&self, earlier: usize, later: usize, floor: u32) -> Option<Obstacle> {
        let (decl, out) = (self.decl, &*self.out);
        let (first, second, host) = (Targets::of(decl, earlier), Targets::of(decl, later), &out.passes[earlier]);
        let view = |target: &Target| {
            let binding = target.binding(decl);
            (target.point, binding.resource, binding.range, binding.format, target.writes(decl))
        };
        let loads = |target: &Target| matches!(out.lowered[target.command as usize], Lowered::Attach(Load::Load, _));
        let blocker = out.edges[out.passes[later].edges.get()].iter().find(|edge| {
            let from = out.awaited(edge.from, host.queue);
            from.level >= host.level && !(edge.attachment && from.leader == host.leader)
        });
        let multiview = decl.passes[later].multiview;
        // Inside a multiview render pass, a timestamp would take a query for each view.
        if !self.options.merge || (multiview && self.options.timing) {
            Some(Obstacle::Disabled)
        } else if !first.iter().map(view).eq(second.iter().map(view)) || decl.passes[earlier].multiview != multiview {
            Some(Obstacle::Attachments)
        } else if !second.iter().all(loads) {
            Some(Obstacle::Clears)
        } else if first.iter().any(|target| target.resolve != NONE) {
            Some(Obstacle::Resolves)
        } else if let Some(edge) = blocker {
            Some(Obstacle::Barrier(edge.from as usize))
        } else {
            (host.level < floor || host.follower != NONE).then_some(Obstacle::Schedule)
        }
    }
}
