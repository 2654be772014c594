//! Hot reload: source files are compared with the disk, and permutations whose input changed are built again.

use std::{
    collections::BTreeMap,
    fs,
    sync::{
        Arc,
        atomic::Ordering,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use super::{ShaderMap, Slot};
use crate::{Error, Result, Sources};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// What a reload did.
#[derive(Clone, Debug, Default)]
pub struct Reload {
    /// How many permutations have new code.
    pub rebuilt: usize,
    /// Each distinct failure, with its file and line. These permutations keep their last good pipeline.
    pub errors: Vec<Error>,
}

/// Keeps [`ShaderMap::watch`] going until it is dropped.
#[must_use = "watching stops when this is dropped"]
pub struct Watcher {
    _stop: mpsc::Sender<()>,
}

impl ShaderMap {
    /// Reads the family's source files from where they were at build time, and rebuilds the permutations in use
    /// that a change reaches, through includes too. A file that cannot be read counts as unchanged.
    pub fn reload(&self) -> Reload {
        let family = &self.0.family;
        let _alone = family.reloading.lock().unwrap();
        if !self.read_edits() {
            return Reload::default();
        }
        // Listed after the edits are in, so that a slot is either here or was first built from the new text.
        let slots = self.family_slots();
        let mut reload = Reload::default();
        for outcome in self.in_parallel(&slots, |(map, slot)| map.rebuild(slot)) {
            match outcome {
                Ok(changed) => reload.rebuilt += usize::from(changed),
                Err(error) if reload.errors.iter().any(|other| same_cause(&error, other)) => {}
                Err(error) => reload.errors.push(error),
            }
        }
        family.generation.fetch_add(u64::from(reload.rebuilt > 0), Ordering::Release);
        reload
    }

    /// Calls [`reload`](Self::reload) five times a second on a thread of its own, and `report` when it did anything.
    /// Frames go on with the old pipelines until the new ones are ready.
    pub fn watch(&self, mut report: impl FnMut(Reload) + Send + 'static) -> Watcher {
        let (stop, stopped) = mpsc::channel();
        let map = self.clone();
        thread::spawn(move || {
            while stopped.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let reload = map.reload();
                if reload.rebuilt > 0 || !reload.errors.is_empty() {
                    report(reload);
                }
            }
        });
        Watcher { _stop: stop }
    }

    /// Changes whenever a reload has replaced a pipeline of the family. Whoever keeps pipelines should then ask again.
    pub fn generation(&self) -> u64 {
        self.0.family.generation.load(Ordering::Acquire)
    }

    fn family_slots(&self) -> Vec<(Self, Arc<Slot>)> {
        let maps: Vec<_> = self.0.family.maps.lock().unwrap().iter().filter_map(|map| map.upgrade()).collect();
        let mut slots = Vec::new();
        for map in maps {
            slots.extend(map.slots.read().unwrap().values().map(|slot| (Self(map.clone()), slot.clone())));
        }
        slots
    }

    /// Whether any file has changed. Contents are compared, as two quick saves can have the same modification time.
    fn read_edits(&self) -> bool {
        let slots = self.family_slots();
        let sets = slots
            .iter()
            .flat_map(|(map, slot)| map.0.code.includes.iter().copied().chain([slot.shader.outline().sources]));
        let files: BTreeMap<_, _> = Sources::search_path(sets).map(|file| (file.path(), file.bytes)).collect();
        let edits = &self.compiler().edits;
        let mut changed = false;
        for (path, embedded) in files {
            let Ok(bytes) = fs::read(&path) else { continue };
            if edits.read().unwrap().get(&path).map_or(embedded, |edited| edited) != bytes {
                edits.write().unwrap().insert(path, bytes.into());
                changed = true;
            }
        }
        changed
    }

    /// Whether the slot has new code. Unchanged input finds the program that the slot already holds.
    fn rebuild(&self, slot: &Slot) -> Result<bool> {
        let current = self.program(slot);
        let old = current.read().unwrap().clone();
        let new = match (self.build(slot), old) {
            (Err(Error::Filtered { .. }), _) => return Ok(false),
            (Ok(new), Ok(old)) if Arc::ptr_eq(&new, &old) => return Ok(false),
            (Ok(new), Ok(old)) => Ok(new.succeed(&old).map(|()| new)?),
            (Err(error), Ok(_)) => return Err(error),
            (new, Err(_)) => new,
        };
        *current.write().unwrap() = new.clone();
        new.map(|_| true)
    }
}

fn same_cause(a: &Error, b: &Error) -> bool {
    match (a, b) {
        (Error::Compile { log: a, .. }, Error::Compile { log: b, .. }) => a == b,
        _ => a.to_string() == b.to_string(),
    }
}
