//! Sorted lists of small values, which hold all that grows with the journal. Only the latest changes are
//! in memory. The rest lie in sorted runs on disk, which are mapped, and merged as they grow (O'Neil,
//! Cheng, Gawlick and O'Neil, "The Log-Structured Merge-Tree", 1996).

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

use crate::checkpoints::{Checkpoints, Mapped};

/// Changes are written out once they are this many.
const MOST_RECENT: usize = 4096;

/// Names a list: a kind, which its user numbers, and a key.
pub(crate) type List = [u64; 2];
pub(crate) type Value = [u64; 4];
/// A list, and a position in it.
type Key = [u64; 3];

/// Hides the entry of an older run.
const REMOVED: Value = [u64::MAX; 4];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    key: Key,
    value: Value,
}

/// Clones share their runs.
#[derive(Clone, Default)]
pub(crate) struct Store {
    /// The oldest first. Each is over twice as long as the next.
    runs: Vec<Arc<Mapped>>,
    recent: BTreeMap<Key, Value>,
}

/// The hashes of a store's runs, and its latest changes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Saved(Vec<ContentHash>, Vec<(Key, Value)>);

fn entries(run: &Mapped) -> &[Entry] {
    bytemuck::try_cast_slice(run.bytes()).unwrap_or_default()
}

fn key([kind, name]: List, at: u64) -> Key {
    [kind, name, at]
}

impl Store {
    pub(crate) fn get(&self, list: List, at: u64) -> Option<Value> {
        let key = key(list, at);
        let value = self.recent.get(&key).copied().or_else(|| self.in_runs(key));
        value.filter(|it| *it != REMOVED)
    }

    fn in_runs(&self, key: Key) -> Option<Value> {
        self.runs
            .iter()
            .rev()
            .map(|it| entries(it))
            .find_map(|run| {
                let index = run.binary_search_by_key(&key, |it| it.key).ok()?;
                Some(run[index].value)
            })
    }

    pub(crate) fn set(&mut self, list: List, at: u64, value: Value) {
        self.recent.insert(key(list, at), value);
    }

    /// For a list whose positions are all that it says.
    pub(crate) fn add(&mut self, list: List, at: u64) {
        self.set(list, at, Value::default());
    }

    pub(crate) fn remove(&mut self, list: List, at: u64) {
        match self.in_runs(key(list, at)) {
            Some(_) => self.recent.insert(key(list, at), REMOVED),
            None => self.recent.remove(&key(list, at)),
        };
    }

    /// The positions of a list, in order.
    pub(crate) fn positions(&self, list: List) -> impl DoubleEndedIterator<Item = u64> {
        self.range(list, 0..u64::MAX).map(|it| it.0)
    }

    /// The positions within `span`, in order, with their values.
    pub(crate) fn range(
        &self,
        list: List,
        span: Range<u64>,
    ) -> impl DoubleEndedIterator<Item = (u64, Value)> {
        let cursor = Cursor {
            store: self,
            keys: key(list, span.start)..key(list, span.end),
        };
        (cursor.filter(|it| it.value != REMOVED)).map(|it| (it.key[2], it.value))
    }

    /// Moves the latest changes to disk, if they are many and there is a folder that takes them.
    pub(crate) fn spill(&mut self, checkpoints: &Checkpoints) {
        if self.recent.len() < MOST_RECENT {
            return;
        }
        let (mut kept, mut length) = (self.runs.len(), self.recent.len());
        while kept > 0 && entries(&self.runs[kept - 1]).len() <= 2 * length {
            kept -= 1;
            length += entries(&self.runs[kept]).len();
        }
        let run = checkpoints.write_mapped(|out| {
            let recent = Vec::from_iter(
                self.recent
                    .iter()
                    .map(|(&key, &value)| Entry { key, value }),
            );
            let runs = self.runs[kept..].iter().map(|it| entries(it));
            merged(runs.chain([&recent[..]]).collect())
                .filter(|it| kept > 0 || it.value != REMOVED)
                .try_for_each(|it| out.write_all(bytemuck::bytes_of(&it)))
        });
        if let Some(run) = run {
            self.runs.splice(kept.., [Arc::new(run)]);
            self.recent.clear();
        }
    }

    /// The hashes of its runs.
    pub(crate) fn files(&self) -> impl Iterator<Item = ContentHash> {
        self.runs.iter().map(|it| it.hash)
    }

    pub(crate) fn saved(&self) -> Saved {
        let recent = self.recent.iter().map(|(&key, &value)| (key, value));
        Saved(self.files().collect(), recent.collect())
    }

    /// `None` if a run is missing or damaged.
    pub(crate) fn restored(Saved(runs, recent): Saved, checkpoints: &Checkpoints) -> Option<Self> {
        let runs = runs.into_iter().map(|it| checkpoints.map(it).map(Arc::new));
        Some(Self {
            runs: runs.collect::<Option<_>>()?,
            recent: recent.into_iter().collect(),
        })
    }
}

/// Of equal keys, that of the last run is kept.
fn merged(mut runs: Vec<&[Entry]>) -> impl Iterator<Item = Entry> {
    std::iter::from_fn(move || {
        let firsts = runs.iter().rev().filter_map(|it| it.first());
        let least = *firsts.min_by_key(|it| it.key)?;
        for run in &mut runs {
            *run = &run[usize::from(run.first().is_some_and(|it| it.key == least.key))..];
        }
        Some(least)
    })
}

/// The newest entry of each key in a range of one list.
struct Cursor<'a> {
    store: &'a Store,
    keys: Range<Key>,
}

impl Cursor<'_> {
    /// The first or the last entry in range of each run, the newest run first.
    fn candidates(&self, is_first: bool) -> impl Iterator<Item = Entry> {
        let (keys, mut recent) = (&self.keys, self.store.recent.range(self.keys.clone()));
        let recent = if is_first {
            recent.next()
        } else {
            recent.next_back()
        };
        let runs = self.store.runs.iter().rev().filter_map(move |run| {
            let (run, bound) = (entries(run), if is_first { keys.start } else { keys.end });
            let index = run.partition_point(|it| it.key < bound);
            let entry = run.get(index.checked_sub(usize::from(!is_first))?)?;
            keys.contains(&entry.key).then_some(*entry)
        });
        let recent = recent.map(|(&key, &value)| Entry { key, value });
        recent.into_iter().chain(runs)
    }
}

impl Iterator for Cursor<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let entry = self.candidates(true).min_by_key(|it| it.key)?;
        self.keys.start[2] = entry.key[2] + 1;
        Some(entry)
    }
}

impl DoubleEndedIterator for Cursor<'_> {
    fn next_back(&mut self) -> Option<Entry> {
        let entry = (self.candidates(false)).min_by_key(|it| std::cmp::Reverse(it.key))?;
        self.keys.end[2] = entry.key[2];
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_answers_as_a_map_does_and_holds_little_of_it_in_memory() {
        let folder = tempfile::tempdir().unwrap();
        let checkpoints = Checkpoints::inside(folder.path());
        let (mut store, mut map) = (Store::default(), BTreeMap::new());
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..60_000 {
            let (list, at) = ([random.u64(..3), random.u64(..40)], random.u64(..400));
            if random.u8(..4) == 0 {
                store.remove(list, at);
                map.remove(&(list, at));
            } else {
                store.set(list, at, [step; 4]);
                map.insert((list, at), [step; 4]);
            }
            store.spill(&checkpoints);
            assert!(store.recent.len() < MOST_RECENT);
            if step % 20_000 == 19_999 {
                store = Store::restored(store.saved(), &checkpoints).unwrap();
            }
            if step % 100 == 0 {
                let span = at..at + random.u64(..200);
                let expected = map.range((list, span.start)..(list, span.end));
                let expected = expected.map(|(key, value)| (key.1, *value));
                assert!(
                    store.range(list, span.clone()).eq(expected.clone()),
                    "{step}"
                );
                assert!(store.range(list, span).rev().eq(expected.rev()), "{step}");
                assert_eq!(store.get(list, at / 2), map.get(&(list, at / 2)).copied());
            }
        }
        assert!((1..5).contains(&store.runs.len()));
        let saved = store.saved();
        checkpoints.remove_if(|_| true);
        assert!(Store::restored(saved, &checkpoints).is_none());
    }
}
