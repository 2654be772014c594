//! Objects that are made on demand by any recording thread, and kept.

use std::hash::Hash;
use std::sync::{OnceLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

use super::object::{Object, Owned};
use crate::error::Result;

/// The first `N` are found without a lock, and most owners need no more.
pub(super) struct Memo<K, T: Object, const N: usize> {
    first: [OnceLock<(K, Owned<T>)>; N],
    rest: RwLock<FxHashMap<K, Owned<T>>>,
}

impl<K, T: Object, const N: usize> Default for Memo<K, T, N> {
    fn default() -> Self {
        Memo { first: [const { OnceLock::new() }; N], rest: RwLock::default() }
    }
}

impl<K: Copy + Eq + Hash, T: Object, const N: usize> Memo<K, T, N> {
    #[inline]
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<Owned<T>>) -> Result<T> {
        self.early(&key).map_or_else(|| self.late(key, make), Ok)
    }

    #[inline]
    fn early(&self, key: &K) -> Option<T> {
        self.first.iter().map_while(OnceLock::get).find(|known| known.0 == *key).map(|known| known.1.raw)
    }

    #[inline(never)]
    fn late(&self, key: K, make: impl FnOnce() -> Result<Owned<T>>) -> Result<T> {
        if let Some(known) = self.rest.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(known.raw);
        }
        let mut rest = self.rest.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = rest.get(&key).map(|known| known.raw).or_else(|| self.early(&key)) {
            return Ok(known);
        }
        let new = make()?;
        Ok(match self.first.iter().find(|place| place.get().is_none()) {
            Some(place) => place.get_or_init(|| (key, new)).1.raw,
            None => rest.entry(key).or_insert(new).raw,
        })
    }
}
