//! Resources that each frame reads from the last and writes for the next.

use super::{Gpu, Graph, Handle};
use crate::error::Result;
use crate::graph::{Command, Texture};
use crate::model::Desc;

/// Two textures or buffers that take turns as the previous frame's and this one's. See [`Graph::history`].
#[derive(Debug)]
pub struct History<H = Texture> {
    name: String,
    /// Each with the description that was asked for.
    pair: [Option<(Gpu<H>, Desc)>; 2],
}

/// The two sides of a [`History`] in one frame.
#[derive(Clone, Copy, Debug)]
pub struct HistoryPair<H = Texture> {
    /// What the last frame that wrote the history left. After a resize it still has the old size.
    pub previous: H,
    /// For this frame to write.
    pub current: H,
    /// Whether any frame has written it. If none has, `previous` is all zero.
    pub valid: bool,
}

impl<H> History<H> {
    /// A history that no frame has written.
    pub fn new(name: &str) -> History<H> {
        History { name: name.to_owned(), pair: [None, None] }
    }

    /// Forgets its contents, as after a camera cut, and frees its memory.
    pub fn reset(&mut self) {
        self.pair = [None, None];
    }
}

impl Graph<'_> {
    /// Brings a history into this frame, with `current` as `desc` says.
    ///
    /// The two sides swap only once a frame that writes `current` is submitted, so a frame that fails or skips the
    /// effect loses nothing.
    #[track_caller]
    pub fn history<H: Handle>(&mut self, history: &mut History<H>, desc: H::Desc) -> Result<HistoryPair<H>> {
        let written =
            |side: &Option<(Gpu<H>, Desc)>| side.as_ref().map_or(0, |(resource, _)| resource.0.tracked().written);
        if written(&history.pair[1]) > written(&history.pair[0]) {
            history.pair.swap(0, 1);
        }
        let [previous, current] = &mut history.pair;
        if current.as_ref().is_none_or(|(_, asked)| *asked != H::describe(desc)) {
            *current = None;
            *current = Some((self.persistent(&history.name, desc)?, H::describe(desc)));
        }
        let current = self.import(&current.as_ref().expect("it was just made").0);
        if written(previous) > 0 {
            return Ok(HistoryPair {
                previous: self.import(&previous.as_ref().expect("it was written").0),
                current,
                valid: true,
            });
        }
        let previous: H = self.transient(&history.name, desc);
        self.transfer("clear history")
            .push(|decl| Command::Clear { target: decl.bind(previous.into()), baked: decl.bake([0u32; 4]) });
        Ok(HistoryPair { previous, current, valid: false })
    }
}
