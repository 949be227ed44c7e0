//! A table by id whose cost follows the elements in use, not the size of the mesh.

use rustc_hash::FxHashMap;

pub(super) enum IdMap<T> {
    Dense(Vec<Option<T>>),
    Sparse(FxHashMap<u32, T>),
}

impl<T: Copy> IdMap<T> {
    /// For about `expected` of `slots` ids.
    pub(super) fn new(slots: usize, expected: usize) -> Self {
        if expected * 32 >= slots {
            Self::Dense(vec![None; slots])
        } else {
            Self::Sparse(FxHashMap::with_capacity_and_hasher(
                expected,
                Default::default(),
            ))
        }
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<T> {
        match self {
            Self::Dense(values) => values[index],
            Self::Sparse(values) => values.get(&(index as u32)).copied(),
        }
    }

    /// Returns the value that it replaces.
    #[inline]
    pub(super) fn insert(&mut self, index: usize, value: T) -> Option<T> {
        match self {
            Self::Dense(values) => values[index].replace(value),
            Self::Sparse(values) => values.insert(index as u32, value),
        }
    }
}
