//! A set of pairs of numbers, looked up by the first. It is stored as it lies in memory, so opening
//! one sorts and hashes nothing.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::snapshot::raw;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pairs {
    #[serde(with = "raw")]
    sorted: Vec<[u64; 2]>,
    /// Those that were added since [`Pairs::compact`].
    recent: BTreeSet<[u64; 2]>,
}

impl Pairs {
    pub(super) fn insert(&mut self, pair: [u64; 2]) {
        if self.sorted.binary_search(&pair).is_err() {
            self.recent.insert(pair);
        }
    }

    /// Only for one that was added since [`Pairs::compact`].
    pub(super) fn remove(&mut self, pair: [u64; 2]) {
        self.recent.remove(&pair);
    }

    /// The second numbers that go with `key`. They are in order if they were added in order.
    pub(super) fn under(&self, key: u64) -> impl DoubleEndedIterator<Item = u64> {
        self.within(key, 0..u64::MAX)
    }

    /// As [`Pairs::under`], but only those in `range`.
    pub(super) fn within(
        &self,
        key: u64,
        range: Range<u64>,
    ) -> impl DoubleEndedIterator<Item = u64> {
        let ends = [[key, range.start], [key, range.end]];
        let [start, end] = ends.map(|end| self.sorted.partition_point(|&it| it < end));
        let pairs = self.sorted[start..end].iter();
        pairs
            .chain(self.recent.range(ends[0]..ends[1]))
            .map(|it| it[1])
    }

    pub(super) fn compact(&mut self) {
        self.sorted.extend(std::mem::take(&mut self.recent));
        // The stable sort merges two runs in one pass.
        self.sorted.sort();
    }
}
