//! Keeps the picture still while a new session catches up with what the game already shows.
//!
//! The daemon starts from its coarsest proxies. Activations that would overlap a cell from the last
//! session are therefore put off until the daemon has finished, when most have been taken back.

use std::collections::{BTreeMap, BTreeSet};

use openacre_worldpart::{CellKey, ContentHash, Grid};

#[derive(Default)]
pub(crate) struct Resumption {
    /// Cells that the game shows, and that this session has not activated.
    unconfirmed: BTreeMap<CellKey, ContentHash>,
    /// For each proxy, how many of those lie under it.
    below: BTreeMap<CellKey, usize>,
    deferred: BTreeSet<ContentHash>,
}

fn ancestors(key: CellKey) -> impl Iterator<Item = CellKey> {
    let parent = |it: &CellKey| (it.level < Grid::MAX_HLOD_LEVELS).then(|| it.parent());
    std::iter::successors(parent(&key), parent)
}

impl Resumption {
    pub(crate) fn new(shown: impl Iterator<Item = (CellKey, ContentHash)>) -> Self {
        let (unconfirmed, mut below): (BTreeMap<_, _>, _) = (shown.collect(), BTreeMap::new());
        for proxy in unconfirmed.keys().flat_map(|&key| ancestors(key)) {
            *below.entry(proxy).or_default() += 1;
        }
        Self {
            unconfirmed,
            below,
            deferred: BTreeSet::new(),
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.unconfirmed.is_empty() && !self.has_deferred()
    }

    pub(crate) fn has_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// The daemon activates a cell. If the game may not show it yet, it is remembered.
    pub(crate) fn may_show(&mut self, key: CellKey, hash: ContentHash) -> bool {
        self.forget(key, hash);
        let overlaps = self.below.get(&key).is_some_and(|&count| count > 0)
            || ancestors(key).any(|proxy| self.unconfirmed.contains_key(&proxy));
        self.deferred.extend(overlaps.then_some(hash));
        !overlaps
    }

    pub(crate) fn forget(&mut self, key: CellKey, hash: ContentHash) {
        self.deferred.remove(&hash);
        if self.unconfirmed.get(&key) == Some(&hash) {
            self.unconfirmed.remove(&key);
            for proxy in ancestors(key) {
                self.below.entry(proxy).and_modify(|count| *count -= 1);
            }
        }
    }

    /// The cells to hide, and those to show.
    pub(crate) fn finish(
        self,
    ) -> (
        impl Iterator<Item = ContentHash>,
        impl Iterator<Item = ContentHash>,
    ) {
        (self.unconfirmed.into_values(), self.deferred.into_iter())
    }
}
