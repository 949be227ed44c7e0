//! A sorted multimap from numbers to numbers. It is stored as it lies in memory, so opening one sorts
//! and hashes nothing.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::raw;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct MultiMap {
    /// Keys with their values.
    #[serde(with = "raw")]
    sorted: Vec<[u64; 2]>,
    /// Those that were added since [`MultiMap::compact`].
    recent: BTreeSet<[u64; 2]>,
}

impl MultiMap {
    pub(crate) fn insert(&mut self, key: u64, value: u64) {
        if self.sorted.binary_search(&[key, value]).is_err() {
            self.recent.insert([key, value]);
        }
    }

    /// Only for an entry that was added since [`MultiMap::compact`].
    pub(crate) fn remove(&mut self, key: u64, value: u64) {
        self.recent.remove(&[key, value]);
    }

    /// The values of `key`. They are in order if they were added in order.
    pub(crate) fn get(&self, key: u64) -> impl DoubleEndedIterator<Item = u64> {
        self.get_within(key, 0..u64::MAX)
    }

    /// As [`MultiMap::get`], but only the values in `range`.
    pub(crate) fn get_within(
        &self,
        key: u64,
        range: Range<u64>,
    ) -> impl DoubleEndedIterator<Item = u64> {
        let ends = [[key, range.start], [key, range.end]];
        let [start, end] = ends.map(|end| self.sorted.partition_point(|&it| it < end));
        let entries = self.sorted[start..end].iter();
        entries
            .chain(self.recent.range(ends[0]..ends[1]))
            .map(|[_, value]| *value)
    }

    pub(crate) fn compact(&mut self) {
        self.sorted.extend(std::mem::take(&mut self.recent));
        // The stable sort merges two runs in one pass.
        self.sorted.sort();
    }
}
