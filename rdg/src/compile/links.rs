//! The links that forms refer to, and those of them that a frame uses.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::refill;

use crate::shader::Link;

/// All that forms refer to.
#[derive(Default)]
pub(super) struct Catalogue {
    list: Arc<Vec<Arc<Link>>>,
    by_address: FxHashMap<usize, u32>,
}

/// Those of one frame. It shares the whole catalogue, as a reference to each link would cost two atomic operations.
#[derive(Debug, Default)]
pub(crate) struct Links {
    all: Arc<Vec<Arc<Link>>>,
    is_used: Vec<bool>,
}

impl Catalogue {
    pub fn intern(&mut self, link: &Arc<Link>) -> u32 {
        *self.by_address.entry(Arc::as_ptr(link).addr()).or_insert_with(|| {
            Arc::make_mut(&mut self.list).push(link.clone());
            self.list.len() as u32 - 1
        })
    }
}

impl Links {
    /// Starts those of a frame, whose own have all been interned.
    pub(super) fn begin(&mut self, catalogue: &Catalogue) {
        refill(&mut self.is_used, catalogue.list.len(), false);
        if !Arc::ptr_eq(&self.all, &catalogue.list) {
            self.all = catalogue.list.clone();
        }
    }

    #[inline(always)]
    pub(super) fn note_use(&mut self, place: u32) {
        self.is_used[place as usize] = true;
    }

    #[inline]
    pub fn get(&self, place: usize) -> &Link {
        &self.all[place]
    }

    /// Each of the catalogue, if the frame uses it.
    pub fn by_place(&self) -> impl ExactSizeIterator<Item = Option<&Link>> {
        self.all.iter().zip(&self.is_used).map(|(link, is_used)| is_used.then_some(&**link))
    }

    pub fn used(&self) -> impl Iterator<Item = &Link> {
        self.by_place().flatten()
    }
}
