//! Lets a raster pass go on in the render pass of the one that last drew to its attachments.

use super::levels::Placer;
use super::{Role, Time, Traits, Use};
use crate::graph::{Command, NONE};
use crate::model::Usage;
use crate::plan::{Merge, Obstacle};

impl Placer<'_> {
    /// Joins `pass` to the render pass of `host` if it can. `latest` is the last time that it must follow for anything
    /// but drawing over what was drawn.
    #[inline(never)]
    pub(super) fn merge(&mut self, pass: u32, uses: &[Use], host: Time, latest: Time) -> bool {
        let with = host.pass() as usize;
        let obstacle = self.mismatch(with, pass as usize, uses).or_else(|| {
            if latest.level() >= host.level() {
                Some(Obstacle::Barrier(latest.pass() as usize))
            } else {
                (host.level() < self.floor || self.passes[with].follower != NONE).then_some(Obstacle::Schedule)
            }
        });
        self.merges.push((pass, Merge { with, obstacle }));
        if obstacle.is_none() {
            self.passes[with].follower = pass;
            self.passes[pass as usize].leader = self.passes[with].leader;
        }
        obstacle.is_none()
    }

    /// What keeps two passes apart, wherever they are scheduled. `uses` are those of the later.
    #[inline]
    fn mismatch(&self, earlier: usize, later: usize, uses: &[Use]) -> Option<Obstacle> {
        let (decl, hosted) = (self.decl, &self.uses[self.passes[earlier].uses.get()]);
        let multiview = decl.passes[later].multiview;
        let format = |pass: usize, each: &Use| {
            let Command::Attach { texture, .. } =
                decl.commands[(decl.passes[pass].first_command + each.command) as usize].get()
            else {
                unreachable!()
            };
            decl.bindings[texture as usize].format
        };
        // Inside a multiview render pass, a timestamp would take a query for each view.
        if !self.options.merge || (multiview && self.options.timing) {
            return Some(Obstacle::Disabled);
        }
        // The uses of attachments come first, and those of their resolves next. Each comes after what is beside it.
        let (mut count, mut all) = (0, Traits::empty());
        for (each, other) in uses.iter().zip(hosted) {
            let alike = other.cell == each.cell
                && !(other.traits ^ each.traits)
                    .intersects(Traits::WRITES | Traits::CONTINUES | Traits::ATTACHMENT | Traits::DRAWN)
                && each.has(Traits::DRAWN)
                && (!(other.usage() | each.usage()).contains(Usage::REINTERPRET)
                    || format(earlier, other) == format(later, each));
            if !alike {
                break;
            }
            (count, all) = (count + 1, all | each.traits);
        }
        let next = |uses: &[Use]| uses[count..].iter().map(|each| each.role).find(|&role| role != Role::Beside);
        match [next(hosted), next(uses)] {
            [Some(Role::Attachment { .. }), _] | [_, Some(Role::Attachment { .. })] => Some(Obstacle::Attachments),
            _ if decl.passes[earlier].multiview != multiview => Some(Obstacle::Attachments),
            _ if all.contains(Traits::DISCARDS) => Some(Obstacle::Clears),
            [Some(Role::Resolve), _] => Some(Obstacle::Resolves),
            _ => None,
        }
    }
}
