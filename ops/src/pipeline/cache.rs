//! The results of steps, by the hash of all that led to them. The least recently used go first.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Model;

#[derive(Default)]
pub(super) struct Cache {
    pub(super) limit: usize,
    pub(super) bytes: usize,
    /// Each with the time of its last use.
    entries: FxHashMap<u128, (u64, Arc<Model>)>,
    by_age: BTreeMap<u64, u128>,
    clock: u64,
}

impl Cache {
    pub(super) fn get(&mut self, key: u128) -> Option<Arc<Model>> {
        let (used, model) = self.entries.get_mut(&key)?;
        self.clock += 1;
        self.by_age.remove(&std::mem::replace(used, self.clock));
        self.by_age.insert(self.clock, key);
        Some(model.clone())
    }

    pub(super) fn has_room_for(&self, model: &Model) -> bool {
        model.bytes() <= self.limit
    }

    pub(super) fn insert(&mut self, key: u128, model: &Arc<Model>) {
        if self.has_room_for(model) && !self.entries.contains_key(&key) {
            self.shrink_to(self.limit - model.bytes());
            self.clock += 1;
            self.bytes += model.bytes();
            self.by_age.insert(self.clock, key);
            self.entries.insert(key, (self.clock, model.clone()));
        }
    }

    pub(super) fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes
            && let Some((_, key)) = self.by_age.pop_first()
        {
            self.bytes -= self
                .entries
                .remove(&key)
                .map_or(0, |(_, model)| model.bytes());
        }
    }
}
