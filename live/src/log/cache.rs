//! The records that the work in hand has parsed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::journal::{Record, RecordNumber};

/// It is emptied when it has this many records, or their lines this many bytes.
const MOST_RECORDS: usize = 4096;
const MOST_BYTES: u64 = 64 << 20;

/// A clone is empty.
#[derive(Default)]
pub(super) struct RecordCache(Mutex<Parsed>);

#[derive(Default)]
struct Parsed {
    records: FxHashMap<RecordNumber, Arc<Record>>,
    bytes: u64,
}

impl Clone for RecordCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl RecordCache {
    fn parsed(&self) -> MutexGuard<'_, Parsed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn get(&self, number: RecordNumber) -> Option<Arc<Record>> {
        self.parsed().records.get(&number).cloned()
    }

    pub(super) fn insert(&self, number: RecordNumber, record: Arc<Record>, bytes: u64) {
        let mut parsed = self.parsed();
        if parsed.records.len() >= MOST_RECORDS || parsed.bytes >= MOST_BYTES {
            *parsed = Parsed::default();
        }
        parsed.records.insert(number, record);
        parsed.bytes += bytes;
    }

    /// Returns how many it had.
    pub(super) fn clear(&self) -> usize {
        std::mem::take(&mut *self.parsed()).records.len()
    }
}
