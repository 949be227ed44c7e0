//! The copies of cells and assets that are in memory for clients. Clients share them, and they are
//! bounded in all.

use rustc_hash::FxHashMap;

use super::readers::Job;
use crate::{Blob, WeakBlob};

/// Why a copy is wanted.
#[derive(Clone, Copy)]
pub(super) enum Need {
    /// For a client's very next load, which takes this many bytes with its assets.
    Now(u64),
    /// For a later load, and of this many bytes.
    Soon(u64),
}

pub(super) struct Copies {
    limit: u64,
    /// Each lives for as long as a client's reads, or whoever it was delivered to, holds it.
    shared: FxHashMap<Job, WeakBlob>,
    /// The bytes of `shared`, those too that have been dropped since it was last pruned.
    bytes: u64,
    /// The bytes of the reads under way.
    reading: u64,
    count_after_pruning: usize,
    is_pruned: bool,
}

impl Copies {
    pub(super) fn new(limit: u64) -> Self {
        Self {
            limit,
            shared: FxHashMap::default(),
            bytes: 0,
            reading: 0,
            count_after_pruning: 0,
            is_pruned: false,
        }
    }

    /// Copies may have been dropped since the last pass.
    pub(super) fn start_pass(&mut self) {
        self.is_pruned = false;
    }

    pub(super) fn get(&self, job: &Job) -> Option<Blob> {
        self.shared.get(job)?.upgrade()
    }

    /// A load that is small enough for each of `clients` to have one always may start. So clients that
    /// have stopped reading can hold up only large ones, and the total stays within twice the limit
    /// and one load.
    pub(super) fn has_room(&mut self, need: Need, clients: usize) -> bool {
        let limit = match need {
            Need::Now(bytes) if bytes <= self.limit / clients as u64 => return true,
            Need::Now(_) => self.limit,
            Need::Soon(bytes) => (self.limit / 2).saturating_sub(bytes),
        };
        if self.bytes + self.reading >= limit && !self.is_pruned {
            self.prune();
        }
        self.bytes + self.reading < limit
    }

    pub(super) fn start_reading(&mut self, job: &Job) {
        self.reading += job.copy_bytes();
    }

    pub(super) fn finish_reading(&mut self, job: Job, copy: Option<&Blob>) {
        self.reading -= job.copy_bytes();
        let Some(weak) = copy.map(Blob::downgrade) else {
            return;
        };
        if self.shared.insert(job, weak).is_none() {
            self.bytes += job.copy_bytes();
        }
        // Pruning only when the table has doubled costs little for each read.
        if self.shared.len() > 2 * self.count_after_pruning + 64 {
            self.prune();
        }
    }

    fn prune(&mut self) {
        self.shared.retain(|_, copy| copy.upgrade().is_some());
        let lengths = self.shared.keys().map(Job::copy_bytes);
        self.bytes = lengths.sum();
        (self.count_after_pruning, self.is_pruned) = (self.shared.len(), true);
    }
}
