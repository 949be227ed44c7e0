//! A slab whose items carry no tag. Finding an item's address reads none of it, so it can be
//! prefetched, or passed on untouched.

use std::ops::{Index, IndexMut};

use super::Id;

#[derive(Default)]
pub(crate) struct Pool<I, T> {
    /// A vacant entry holds the default.
    items: Vec<T>,
    is_used: Vec<bool>,
    vacant: Vec<I>,
}

impl<I: Id, T: Default> Pool<I, T> {
    /// The id that the next item gets.
    pub(crate) fn next_id(&self) -> I {
        self.vacant
            .last()
            .copied()
            .unwrap_or(I::from_index(self.items.len()))
    }

    pub(crate) fn insert(&mut self, item: T) -> I {
        let id = self.next_id();
        if self.vacant.pop().is_some() {
            self.items[id.index()] = item;
            self.is_used[id.index()] = true;
        } else {
            self.items.push(item);
            self.is_used.push(true);
        }
        id
    }

    pub(crate) fn remove(&mut self, id: I) -> T {
        assert!(std::mem::take(&mut self.is_used[id.index()]));
        self.vacant.push(id);
        std::mem::take(&mut self.items[id.index()])
    }

    /// One past the highest index that has been used.
    #[inline]
    pub(crate) fn id_limit(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub(crate) fn contains(&self, id: I) -> bool {
        self.is_used.get(id.index()) == Some(&true)
    }

    #[inline]
    pub(crate) fn get(&self, id: I) -> Option<&T> {
        self.contains(id).then(|| &self.items[id.index()])
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.contains(id).then(|| &mut self.items[id.index()])
    }

    /// Panics if the two ids are the same.
    pub(crate) fn pair_mut(&mut self, a: I, b: I) -> [&mut T; 2] {
        debug_assert!(self.contains(a) && self.contains(b));
        let pair = self.items.get_disjoint_mut([a.index(), b.index()]);
        pair.expect("the ids differ, and both are in use")
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        let all = self.items.iter().enumerate().zip(&self.is_used);
        all.filter_map(|((index, item), is_used)| is_used.then_some((I::from_index(index), item)))
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (I, &mut T)> {
        let all = self.items.iter_mut().enumerate().zip(&self.is_used);
        all.filter_map(|((index, item), is_used)| is_used.then_some((I::from_index(index), item)))
    }
}

impl<I: Id, T> Index<I> for Pool<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        debug_assert!(self.is_used[id.index()]);
        &self.items[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Pool<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        debug_assert!(self.is_used[id.index()]);
        &mut self.items[id.index()]
    }
}
