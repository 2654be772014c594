//! The links that forms refer to, and those of them that a frame uses.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::refill;
use crate::graph::NONE;
use crate::shader::Link;

/// All that forms refer to.
#[derive(Default)]
pub(super) struct Catalogue {
    list: Arc<Vec<Arc<Link>>>,
    by_address: FxHashMap<usize, u32>,
    /// The place of each among the present frame's, if it has one.
    places: Vec<u32>,
}

/// Those of one frame. It shares the whole catalogue, as a reference to each link would cost two atomic operations.
#[derive(Debug, Default)]
pub(crate) struct Links {
    all: Arc<Vec<Arc<Link>>>,
    used: Vec<u32>,
}

impl Catalogue {
    pub fn intern(&mut self, link: &Arc<Link>) -> u32 {
        *self.by_address.entry(Arc::as_ptr(link).addr()).or_insert_with(|| {
            Arc::make_mut(&mut self.list).push(link.clone());
            self.list.len() as u32 - 1
        })
    }

    /// Starts the links of a frame, whose own have all been interned.
    pub fn begin(&mut self, frame: &mut Links) {
        refill(&mut self.places, self.list.len(), NONE);
        frame.used.clear();
        if !Arc::ptr_eq(&frame.all, &self.list) {
            frame.all = self.list.clone();
        }
    }

    /// Gives an interned link a place among the frame's, unless it has one.
    #[inline(always)]
    pub fn place(&mut self, link: u32, frame: &mut Links) -> u32 {
        let place = &mut self.places[link as usize];
        if *place == NONE {
            *place = frame.used.len() as u32;
            frame.used.push(link);
        }
        *place
    }
}

impl Links {
    #[inline]
    pub fn get(&self, place: usize) -> &Link {
        &self.all[self.used[place] as usize]
    }

    /// Lets go of the rest of the catalogue.
    pub fn detach(&mut self) {
        self.all = Arc::new(self.used.iter().map(|&link| self.all[link as usize].clone()).collect());
        self.used = (0..self.all.len() as u32).collect();
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Link> {
        (0..self.used.len()).map(|place| self.get(place))
    }
}
