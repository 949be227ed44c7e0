//! The index as it stood after some number of records, kept as a checkpoint. A restart reads only the
//! records after them.

use bincode::config;
use openacre_baker::Fingerprint;
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashSet;

use super::EditedWorld;
use crate::checkpoints::{DRAFT_EXTENSION, MAPPED_EXTENSION};
use crate::history::EXTENSIONS;
use crate::journal::{Bookmark, Operation, Scrutiny};
use crate::store::{self, Store};
use crate::{foliage, log, props, terrain};

/// The name that release 0.1.0 gave it, so that its file is replaced and not left behind.
const FILE: &str = "books";
/// Raise this whenever the layout, or the result of indexing an edit, changes.
const VERSION: u32 = 3;

/// Saving takes time in proportion to what has been edited, so it waits until the records have grown by
/// one part in this many.
const GROWTH_DIVISOR: usize = 64;
/// Fewer records are quicker to parse than the index is to write, and more would slow a restart.
const FEWEST_NEW_RECORDS: usize = 64;
const MOST_NEW_RECORDS: usize = 1024;

/// The entities are the JSON of some operations.
type SavedIndex = (
    Vec<Bookmark>,
    [store::Saved; 3],
    log::Summary,
    terrain::Histories,
    props::Saved,
    Option<foliage::Saved>,
    String,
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
        self.entity_edits.fingerprint(&mut print);
        print.finish()
    }

    fn stores(&self) -> [&Store; 3] {
        [
            &self.log.index,
            &self.terrain_edits.steps,
            &self.prop_edits.store,
        ]
    }

    /// Moves what has piled up in memory to disk.
    pub(crate) fn spill(&mut self) {
        for store in [
            &mut self.log.index,
            &mut self.terrain_edits.steps,
            &mut self.prop_edits.store,
        ] {
            store.spill(&self.checkpoints);
        }
        if let Some(terrain) = &mut self.terrain {
            (self.terrain_edits).spill(terrain, &self.checkpoints, terrain::MOST_ON_HEAP);
        }
    }

    /// Takes up a saved index, if one fits the world file and the journals. Call it before any indexing.
    pub(super) fn restore_index(&mut self, scrutiny: Scrutiny) {
        let checkpoints = self.checkpoints.clone();
        (checkpoints.read(FILE.into())).find_map(|bytes| self.restore_if_it_fits(&bytes, scrutiny));
    }

    fn restore_if_it_fits(&mut self, bytes: &[u8], scrutiny: Scrutiny) -> Option<()> {
        let body = bytes.strip_prefix(&self.inputs_hash.to_bytes())?;
        let (saved, _): (SavedIndex, _) =
            bincode::serde::decode_from_slice(body, config::legacy()).ok()?;
        let (bookmarks, stores, summary, terrain_edits, prop_edits, foliage_edits, entities) =
            saved;
        let fits = |(index, bookmark)| {
            // Only the last journal may have grown, or its records would get other numbers.
            let is_whole = index + 1 < bookmarks.len();
            let journal: Option<&crate::journal::Journal> = self.log.journals.get(index);
            journal.is_some_and(|it| it.starts_with(bookmark, is_whole, scrutiny))
        };
        bookmarks.iter().enumerate().all(fits).then_some(())?;
        let entities: Vec<_> = serde_json::from_str(&entities).ok()?;
        let [index, steps, cuts] = stores.map(|it| Store::restored(it, &self.checkpoints));
        let (index, steps, cuts) = (index?, steps?, cuts?);

        for (journal, bookmark) in self.log.journals.iter_mut().zip(bookmarks) {
            journal.resume_after(bookmark);
        }
        (self.log.summary, self.log.index) = (summary, index);
        self.saved_end = self.log.end();
        if let Some(terrain) = &self.terrain {
            self.terrain_edits.restore(terrain_edits, steps, terrain);
        }
        self.prop_edits.restore(prop_edits, cuts, &self.log);
        if let Some((foliage, saved)) = self.foliage_edits.as_mut().zip(foliage_edits) {
            foliage.restore(saved, &self.log);
        }
        for op in &entities {
            // It applied to these very inputs before.
            _ = self.entity_edits.index(Operation::proposed(op));
        }
        Some(())
    }

    /// In records.
    pub(super) fn saving_interval(&self) -> usize {
        (self.saved_end.0 / GROWTH_DIVISOR).clamp(FEWEST_NEW_RECORDS, MOST_NEW_RECORDS)
    }

    pub(super) fn is_saving_due(&self) -> bool {
        self.log.end().0 - self.saved_end.0 >= self.saving_interval()
    }

    /// So that the next start reads every record.
    pub(super) fn forget_saved_index(&self) {
        self.checkpoints.remove_if(|name| name == FILE);
    }

    /// Call it only while no edit is pending.
    pub(super) fn save_index(&mut self) {
        if std::mem::replace(&mut self.saved_end, self.log.end()) == self.log.end() {
            return;
        }
        self.checkpoints.write(FILE, || {
            let saved: SavedIndex = (
                self.log.journals.iter().map(|it| it.bookmark()).collect(),
                self.stores().map(Store::saved),
                self.log.summary.clone(),
                self.terrain_edits.histories().clone(),
                self.prop_edits.saved(),
                self.foliage_edits.as_ref().map(|it| it.saved()),
                serde_json::to_string(&self.entity_edits.folded()).ok()?,
            );
            let mut bytes = self.inputs_hash.to_bytes().to_vec();
            bincode::serde::encode_into_std_write(saved, &mut bytes, config::legacy()).ok()?;
            Some(bytes)
        });
        self.remove_unused_checkpoints();
    }

    /// Debris that is placed, cut and removed would otherwise fill the disk.
    fn remove_unused_checkpoints(&self) {
        let histories =
            (self.terrain_edits.histories().values()).chain(self.prop_edits.histories());
        let originals = histories.filter(|it| !it.is_empty()).map(|it| it.original);
        let runs = self.stores().into_iter().flat_map(Store::files);
        let used: FxHashSet<_> = originals.chain(runs).collect();
        self.checkpoints.remove_if(|name| {
            let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
            let is_own = EXTENSIONS.contains(&extension) || extension == MAPPED_EXTENSION;
            extension == DRAFT_EXTENSION
                || is_own
                    && stem
                        .parse()
                        .is_ok_and(|it: ContentHash| !used.contains(&it))
        });
    }
}
