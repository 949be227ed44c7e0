//! A slab whose items carry no tag. Finding an item's address reads none of it, so it can be
//! fetched early, or passed on untouched.

use std::ops::{Index, IndexMut};

#[derive(Default)]
pub(super) struct Pool<T> {
    /// A vacant place holds the default.
    items: Vec<T>,
    is_used: Vec<bool>,
    vacant: Vec<u32>,
}

impl<T: Default> Pool<T> {
    /// The place that the next item gets.
    pub(super) fn next_place(&self) -> usize {
        (self.vacant.last()).map_or(self.items.len(), |&place| place as usize)
    }

    pub(super) fn insert(&mut self, item: T) -> usize {
        let place = self.next_place();
        if self.vacant.pop().is_some() {
            (self.items[place], self.is_used[place]) = (item, true);
        } else {
            self.items.push(item);
            self.is_used.push(true);
        }
        place
    }

    pub(super) fn remove(&mut self, place: usize) -> T {
        assert!(std::mem::take(&mut self.is_used[place]));
        self.vacant.push(place as u32);
        std::mem::take(&mut self.items[place])
    }

    /// One past the highest place that has been used.
    #[inline]
    pub(super) fn extent(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub(super) fn contains(&self, place: usize) -> bool {
        self.is_used.get(place) == Some(&true)
    }

    #[inline]
    pub(super) fn get(&self, place: usize) -> Option<&T> {
        self.contains(place).then(|| &self.items[place])
    }

    #[inline]
    pub(super) fn get_mut(&mut self, place: usize) -> Option<&mut T> {
        self.contains(place).then(|| &mut self.items[place])
    }

    /// `None` if the two places are the same.
    pub(super) fn get2_mut(&mut self, a: usize, b: usize) -> Option<(&mut T, &mut T)> {
        debug_assert!(self.contains(a) && self.contains(b));
        self.items.get_disjoint_mut([a, b]).ok().map(Into::into)
    }

    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        let all = self.items.iter().enumerate().zip(&self.is_used);
        all.filter_map(|(entry, is_used)| is_used.then_some(entry))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut T)> {
        let all = self.items.iter_mut().enumerate().zip(&self.is_used);
        all.filter_map(|(entry, is_used)| is_used.then_some(entry))
    }
}

impl<T> Index<usize> for Pool<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: usize) -> &T {
        debug_assert!(self.is_used[place]);
        &self.items[place]
    }
}

impl<T> IndexMut<usize> for Pool<T> {
    #[inline(always)]
    fn index_mut(&mut self, place: usize) -> &mut T {
        debug_assert!(self.is_used[place]);
        &mut self.items[place]
    }
}
