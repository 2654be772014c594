//! Noticing that files were saved.

use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use super::POLL;

type Stamps = Vec<Option<(SystemTime, u64)>>;

pub struct Watch {
    paths: Vec<PathBuf>,
    reported: Stamps,
    seen: Stamps,
    looked: Instant,
}

impl Watch {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        let seen = stamps(&paths);
        Self { paths, reported: seen.clone(), seen, looked: Instant::now() }
    }

    /// True once for each change, when the files have then stayed the same for a poll: an exporter writes several.
    pub fn has_settled_anew(&mut self) -> bool {
        if self.looked.elapsed() < POLL {
            return false;
        }
        self.looked = Instant::now();
        let before = std::mem::replace(&mut self.seen, stamps(&self.paths));
        before == self.seen && std::mem::replace(&mut self.reported, before) != self.seen
    }
}

fn stamps(paths: &[PathBuf]) -> Stamps {
    let stamp = |path: &PathBuf| path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok();
    paths.iter().map(stamp).collect()
}
