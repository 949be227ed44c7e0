//! Parallel loops whose result does not depend on which thread was quickest.

use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// Collects results so that the error is the first in order, not the first that a thread met.
pub(crate) fn in_order<T: Send, E: Send>(
    results: impl IndexedParallelIterator<Item = Result<T, E>>,
) -> Result<Vec<T>, E> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Keeps at most one item under way on each thread, which bounds memory. A parallel iterator would
/// let a thread that waits inside one item start another, and another.
pub(crate) fn one_at_a_time<T: Sync, E: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let next = AtomicUsize::new(0);
    let workers = (0..rayon::current_num_threads().min(items.len()))
        .into_par_iter()
        .with_max_len(1);
    let failures = workers.filter_map(|_| {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if let Err(error) = work(items.get(index)?) {
                next.store(items.len(), Ordering::Relaxed);
                return Some((index, error));
            }
        }
    });
    failures
        .min_by_key(|(index, _)| *index)
        .map_or(Ok(()), |(_, error)| Err(error))
}

/// Results that threads share.
pub(crate) struct Memo<K, T>(Mutex<FxHashMap<K, T>>);

impl<K, T> Default for Memo<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, T: Clone> Memo<K, T> {
    /// Two threads may both make it. Waiting instead could deadlock the pool that `make` uses.
    pub(crate) fn get<E>(&self, key: K, make: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(made) = known().get(&key) {
            return Ok(made.clone());
        }
        let made = make()?;
        Ok(known().entry(key).or_insert(made).clone())
    }
}
