//! Lets a raster pass go on in the render pass of the one that last drew to its attachments.

use super::levels::Placer;
use super::{Role, Time, Traits, Use};
use crate::graph::{Command, NONE};
use crate::model::Usage;
use crate::plan::{Merge, Obstacle};

/// The uses of a raster pass's attachments, which come before those of its commands.
#[inline]
fn rendered(uses: &[Use]) -> impl Iterator<Item = &Use> {
    uses.iter().take_while(|each| matches!(each.role, Role::Attachment | Role::Beside | Role::Resolve))
}

impl Placer<'_> {
    /// Returns the least level of a raster pass, and whether it begins a render pass. `latest` is the last time that it must
    /// follow for anything but drawing over what was drawn.
    #[inline]
    pub(super) fn merge(&mut self, pass: u32, uses: &[Use], latest: Time) -> (u32, bool) {
        let written = rendered(uses).filter(|each| each.has(Traits::ALONE));
        let rounds = written.map(|each| (each, self.tracks[each.cell as usize].round.last_led(self.past)));
        let hosts = rounds.filter(|(each, round)| round.is_drawn_over(each));
        let host = hosts.fold(Time::START, |host, (_, round)| host.or_later(round.led));
        if host == Time::START {
            return (latest.level() + 1, true);
        }
        let with = host.pass() as usize;
        let obstacle = self.mismatch(with, pass as usize, uses).or_else(|| {
            if latest.level() >= host.level() {
                Some(Obstacle::Barrier(latest.pass() as usize))
            } else {
                (host.level() < self.floor || self.passes[with].follower != NONE).then_some(Obstacle::Schedule)
            }
        });
        self.merges.push((pass, Merge { with, obstacle }));
        if obstacle.is_some() {
            return (latest.max(host).level() + 1, true);
        }
        self.passes[with].follower = pass;
        self.passes[pass as usize].leader = self.passes[with].leader;
        (host.level(), false)
    }

    /// What keeps two passes apart, wherever they are scheduled. `uses` are those of the later.
    #[inline]
    fn mismatch(&self, earlier: usize, later: usize, uses: &[Use]) -> Option<Obstacle> {
        let (decl, hosted) = (self.decl, &self.uses[self.passes[earlier].uses.get()]);
        let multiview = decl.passes[later].multiview;
        let format = |pass: usize, each: &Use| {
            let Command::Attach { texture, .. } = decl.commands(pass)[each.command as usize] else { unreachable!() };
            decl.bindings[texture as usize].format
        };
        let is_attached = |each: &&Use| each.has(Traits::ATTACHMENT);
        let (mut others, mut all) = (rendered(hosted).filter(is_attached), Traits::empty());
        let alike = rendered(uses).filter(is_attached).all(|each| {
            all |= each.traits;
            others.next().is_some_and(|other| {
                other.cell == each.cell
                    && !(other.traits ^ each.traits).intersects(Traits::WRITES | Traits::CONTINUES)
                    && (!(other.usage() | each.usage()).contains(Usage::REINTERPRET)
                        || format(earlier, other) == format(later, each))
            })
        });
        // Inside a multiview render pass, a timestamp would take a query for each view.
        if !self.options.merge || (multiview && self.options.timing) {
            Some(Obstacle::Disabled)
        } else if !alike || others.next().is_some() || decl.passes[earlier].multiview != multiview {
            Some(Obstacle::Attachments)
        } else if all.contains(Traits::DISCARDS) {
            Some(Obstacle::Clears)
        } else {
            rendered(hosted).any(|each| each.role == Role::Resolve).then_some(Obstacle::Resolves)
        }
    }
}
