//! Flat arrays that keep their memory from one compile to the next.

/// Refills `list` with `count` copies of `value`.
#[inline]
pub(super) fn refill<T: Clone>(list: &mut Vec<T>, count: usize, value: T) {
    list.clear();
    list.resize(count, value);
}

/// The first `count` items of `list`, which are stale or else `filler`. It never shrinks, so it is seldom filled.
#[inline]
pub(super) fn room<T: Clone>(list: &mut Vec<T>, count: usize, filler: T) -> &mut [T] {
    if list.len() < count {
        list.resize(count, filler);
    }
    &mut list[..count]
}

/// Sorts items by a small key, stably and in linear time.
#[derive(Default)]
pub(super) struct Buckets {
    pub ends: Vec<u32>,
    pub items: Vec<u32>,
}

impl Buckets {
    /// Takes pairs of a key below `keys` and an item.
    #[inline]
    pub fn fill(&mut self, keys: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) {
        refill(&mut self.ends, keys, 0);
        let ends = &mut self.ends[..];
        pairs.clone().for_each(|(key, _)| ends[key as usize] += 1);
        let total = self.ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        self.items.resize(total as usize, 0);
        let (ends, items) = (&mut self.ends[..], &mut self.items[..]);
        pairs.for_each(|(key, item)| {
            let end = &mut ends[key as usize];
            items[*end as usize] = item;
            *end += 1;
        });
    }

    #[inline]
    pub fn get(&self, key: usize) -> &[u32] {
        &self.items[key.checked_sub(1).map_or(0, |previous| self.ends[previous]) as usize..self.ends[key] as usize]
    }
}
