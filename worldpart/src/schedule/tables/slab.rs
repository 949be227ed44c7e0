//! A [`Slab`] with typed keys.

use std::{
    marker::PhantomData,
    ops::{Index, IndexMut},
};

use slab::Slab;

use super::Id;

pub(crate) struct IdSlab<I, T>(Slab<T>, PhantomData<I>);

impl<I, T> Default for IdSlab<I, T> {
    fn default() -> Self {
        Self(Slab::new(), PhantomData)
    }
}

impl<I: Id, T> IdSlab<I, T> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The id that the next item gets.
    pub(crate) fn next_id(&self) -> I {
        I::from_index(self.0.vacant_key())
    }

    pub(crate) fn insert(&mut self, item: T) -> I {
        I::from_index(self.0.insert(item))
    }

    pub(crate) fn remove(&mut self, id: I) -> T {
        self.0.remove(id.index())
    }

    #[inline]
    pub(crate) fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.0.get_mut(id.index())
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, item)| item)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|(_, item)| item)
    }
}

impl<I: Id, T> Index<I> for IdSlab<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdSlab<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}
