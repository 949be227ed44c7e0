//! The index as it stood after some number of records, kept as a checkpoint. A restart hashes those
//! records' bytes, which still finds any damage, and parses only the records after them.

use bincode::config;
use openacre_baker::Fingerprint;
use openacre_worldpart::ContentHash;

use super::EditedWorld;
use crate::history::History;
use crate::journal::{Journal, Prefix};
use crate::{foliage, log, props, terrain};

/// The name that release 0.1.0 gave it, so that its file is replaced and not left behind.
const FILE: &str = "books";
/// Raise this whenever the layout, or the result of indexing an edit, changes.
const VERSION: u32 = 1;

/// A snapshot takes time in proportion to the records, so it waits until they have grown by one part
/// in this many.
const GROWTH_DIVISOR: usize = 64;
/// Fewer records than this are quicker to parse than a snapshot is to write.
const FEWEST_NEW_RECORDS: usize = 64;

type Snapshot = (
    Vec<(Prefix, ContentHash)>,
    log::Summary,
    terrain::Histories,
    props::Saved,
    Option<foliage::Saved>,
);

impl EditedWorld<'_> {
    /// Covers all that indexing reads of the world file.
    pub(super) fn hash_inputs(&self) -> ContentHash {
        let (mut print, grids) = (Fingerprint::new(), self.inputs.grids);
        print
            .value(VERSION)
            .text(env!("CARGO_PKG_VERSION"))
            .text(&format!("{:?} {:?}", grids.all(), grids.layers()));
        if let Some(foliage) = &self.foliage_edits {
            foliage.fingerprint(&mut print);
        }
        if let Some(terrain) = &self.terrain {
            let samples = terrain.axes.each_ref().map(|it| it.samples as u64);
            print.value(terrain.hash).value(terrain.grid).value(samples);
        }
        self.prop_edits.fingerprint(&mut print);
        print.finish()
    }

    /// Takes up a snapshot, if one fits the world file and the journals. Call it before any indexing.
    pub(super) fn restore_snapshot(&mut self) {
        let snapshots = self.checkpoints.read(FILE.into());
        let fitting = { snapshots }.find_map(|bytes| self.decode_if_it_fits(&bytes));
        let Some((prefixes, summary, terrain_edits, prop_edits, foliage_edits)) = fitting else {
            return;
        };
        for (journal, (prefix, _)) in self.log.journals.iter_mut().zip(prefixes) {
            journal.resume_after(prefix);
        }
        self.log.summary = summary;
        self.snapshot_end = self.log.end();
        if let Some(terrain) = &self.terrain {
            self.terrain_edits.restore(terrain_edits, terrain);
        }
        self.prop_edits.restore(prop_edits, &self.log);
        if let Some((foliage, saved)) = self.foliage_edits.as_mut().zip(foliage_edits) {
            foliage.restore(saved, &self.log);
        }
    }

    fn decode_if_it_fits(&self, bytes: &[u8]) -> Option<Snapshot> {
        let body = bytes.strip_prefix(&self.inputs_hash.to_bytes())?;
        let (snapshot, _): (Snapshot, _) =
            bincode::serde::borrow_decode_from_slice(body, config::legacy()).ok()?;
        let prefixes = &snapshot.0;
        let fits = |(index, prefix)| {
            // Only the last journal may have grown, or its records would get other numbers.
            let is_whole = index + 1 < prefixes.len();
            (self.log.journals.get(index))
                .is_some_and(|it: &Journal| it.starts_with(prefix, is_whole))
        };
        prefixes.iter().enumerate().all(fits).then_some(snapshot)
    }

    /// In records.
    pub(super) fn snapshot_interval(&self) -> usize {
        FEWEST_NEW_RECORDS.max(self.snapshot_end.0 / GROWTH_DIVISOR)
    }

    pub(super) fn is_snapshot_due(&self) -> bool {
        self.log.end().0 - self.snapshot_end.0 >= self.snapshot_interval()
    }

    /// Call it only while no edit is pending.
    pub(super) fn take_snapshot(&mut self) {
        if std::mem::replace(&mut self.snapshot_end, self.log.end()) == self.log.end() {
            return;
        }
        self.checkpoints.write(FILE, || {
            self.log.summary.compact();
            let prefixes: Vec<_> = self.log.journals.iter().map(Journal::prefix).collect();
            let snapshot = (
                prefixes,
                &self.log.summary,
                self.terrain_edits.histories(),
                self.prop_edits.saved(),
                self.foliage_edits.as_ref().map(|it| it.saved()),
            );
            let mut bytes = self.inputs_hash.to_bytes().to_vec();
            bincode::serde::encode_into_std_write(snapshot, &mut bytes, config::legacy())
                .expect("a snapshot is plain data");
            Some(bytes)
        });
        let histories =
            (self.terrain_edits.histories().values()).chain(self.prop_edits.histories());
        History::remove_checkpoints_of_all_but(histories, &self.checkpoints);
    }
}
