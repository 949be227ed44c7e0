//! All of a world's edits in order, with the state of each and an index, so that nothing needs to go
//! over every record.

mod cache;
mod index;
mod states;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use openacre_baker::{Error, Place};
use openacre_protocol::edit::{Edit, EditEntry, EditError, EditList, EditState, ErrorCode, Op};
use serde::{Deserialize, Serialize};

pub(crate) use index::key_of;
pub(crate) use states::{OldStates, Tail};

use crate::journal::{Extent, Journal, OperationId, Outcome, Part, Record, RecordNumber, Writer};
use crate::limits;
use crate::store::Store;
use cache::RecordCache;
use index::Table;

/// A list of edits ends once it has this many bytes of them.
const LIST_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub(crate) struct EditLog {
    /// In the order that they apply in. New edits go into the last.
    pub(crate) journals: Vec<Journal>,
    /// Edits that are in no journal yet.
    pending: Vec<Arc<Record>>,
    cache: RecordCache,
    pub(crate) summary: Summary,
    pub(crate) index: Store,
    /// Set once a record turns out to be unreadable. Nothing that was worked out since can be trusted.
    damage: Arc<OnceLock<String>>,
}

/// What has been worked out from the records, beside the index.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    count: usize,
    /// Why each stranded edit cannot apply.
    problems: BTreeMap<RecordNumber, String>,
    layers_off: BTreeSet<String>,
    pub(crate) folded: Folded,
}

/// What the last snapshot stands for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Folded {
    /// How many edits came before it, in an earlier journal.
    earlier: u64,
    /// How many edits users count up to its end.
    pub(crate) edits: u64,
    /// The first record after it.
    pub(crate) end: RecordNumber,
    /// The edit layers that it has applied edits of.
    pub(crate) layers: BTreeSet<String>,
}

impl EditLog {
    /// It is empty until [`EditLog::push_stored`] is given the journals' records.
    pub(crate) fn new(journals: Vec<Journal>) -> Self {
        Self {
            journals,
            pending: Vec::new(),
            cache: RecordCache::default(),
            summary: Summary::default(),
            index: Store::default(),
            damage: Arc::default(),
        }
    }

    /// The next few records of its journals that it lacks; `None` once it has them all.
    pub(crate) fn read_some(
        &mut self,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Vec<(Record, Extent)>>, Error> {
        let unread = self.journals.iter_mut().find(|it| it.has_unread());
        unread.map(|it| it.read_some(warnings)).transpose()
    }

    /// Adds the next of those that [`EditLog::read_some`] gave.
    pub(crate) fn push_stored(&mut self, record: Record, extent: Extent) -> RecordNumber {
        let (record, number) = (Arc::new(record), self.end());
        self.cache.insert(number, record.clone(), extent.length);
        match &record.part {
            Some(Part::Head(head)) => {
                let earlier = self.total();
                let folded = &mut self.summary.folded;
                (folded.earlier, folded.edits) = (earlier, earlier + head.edits.min(1 << 60));
                folded.end = RecordNumber(number.0 + head.records.max(1) as usize);
                folded.layers.extend(head.layers.iter().cloned());
            }
            Some(Part::Ids { skipped, hashes }) => match hashes.bytes() {
                Some(bytes) => {
                    let first = self.summary.folded.earlier + skipped.min(&(1 << 60)) + 1;
                    for (&key, number) in bytes.as_chunks().0.iter().zip(first..) {
                        (self.index).add(Table::Folded.list(u64::from_le_bytes(key)), number);
                    }
                }
                None => self.note_damage(number, "its ids cannot be unpacked"),
            },
            _ => {}
        }
        self.add_to_index(&record, extent)
    }

    /// Adds a new edit, which is pending until [`EditLog::commit`].
    pub(crate) fn push_new(&mut self, edit: &Edit) -> RecordNumber {
        let mut record = Record::folded(edit.op.clone());
        (record.edit.id, record.edit.layer) = (edit.id.clone(), edit.layer.clone());
        record.author.clone_from(&edit.author);
        record.time = (SystemTime::UNIX_EPOCH.elapsed().ok()).map(|it| it.as_millis() as u64);
        let number = self.add_to_index(&record, Extent::default());
        self.pending.push(record.into());
        number
    }

    /// A record starts as undone, so that it has no effect until it is given a state.
    fn add_to_index(&mut self, record: &Record, extent: Extent) -> RecordNumber {
        let number = self.end();
        for (list, at) in index::entries_of(number, record, self.target_of_undo(number, record)) {
            self.index.add(list, at);
        }
        self.set_entry(number, extent, EditState::Undone);
        self.summary.count += 1;
        number
    }

    /// The number that the next record will have.
    pub(crate) fn end(&self) -> RecordNumber {
        RecordNumber(self.summary.count)
    }

    /// Users count edits from 1, and count those that a snapshot stands for instead of its records.
    pub(crate) fn for_users(&self, number: RecordNumber) -> u64 {
        let Folded { edits, end, .. } = self.summary.folded;
        1 + (number.0.checked_sub(end.0)).map_or(number.0 as u64, |after| edits + after as u64)
    }

    /// How many edits there have ever been.
    pub(crate) fn total(&self) -> u64 {
        self.for_users(self.end()) - 1
    }

    pub(crate) fn numbers_from(
        &self,
        first: RecordNumber,
    ) -> impl DoubleEndedIterator<Item = RecordNumber> + use<> {
        (first.0..self.end().0).map(RecordNumber)
    }

    /// Frees the records that have been parsed since the last call, and returns how many they were.
    pub(crate) fn clear_cache(&mut self) -> usize {
        self.cache.clear()
    }

    /// A record's journal and its index in that; or else its index among the pending ones.
    fn locate(&self, RecordNumber(mut index): RecordNumber) -> Result<(&Journal, usize), usize> {
        for journal in &self.journals {
            if index < journal.count() {
                return Ok((journal, index));
            }
            index -= journal.count();
        }
        Err(index)
    }

    /// That of a stored record's journal.
    pub(crate) fn path_of(&self, number: RecordNumber) -> Option<&Path> {
        Some(&self.locate(number).ok()?.0.path)
    }

    /// One that cannot be read does nothing, and [`EditLog::check_damage`] fails from then on.
    pub(crate) fn record(&self, number: RecordNumber) -> Arc<Record> {
        let (journal, index) = match self.locate(number) {
            Ok(stored) => stored,
            Err(index) => return self.pending[index].clone(),
        };
        self.cache.get(number).unwrap_or_else(|| {
            let (extent, _) = self.entry(number);
            let record = Arc::new(journal.record(index, extent).unwrap_or_else(|error| {
                _ = self.damage.set(error.to_string());
                Record::of_part(None)
            }));
            self.cache.insert(number, record.clone(), extent.length);
            record
        })
    }

    /// A record as it was written, with any keys that only a later release knows.
    pub(crate) fn json(&self, number: RecordNumber) -> Result<Vec<u8>, Error> {
        match self.locate(number) {
            Ok((journal, index)) => journal.json(index, self.entry(number).0),
            Err(index) => Ok(self.pending[index].to_json()),
        }
    }

    /// For a stored record that passed its checksum, but cannot be used.
    pub(crate) fn note_damage(&self, number: RecordNumber, cause: &str) {
        if let Ok((journal, index)) = self.locate(number) {
            _ = self.damage.set(journal.damage(index, cause).to_string());
        }
    }

    pub(crate) fn check_damage(&self) -> Result<(), Error> {
        (self.damage.get()).map_or(Ok(()), |it| Err(Error::input(Place::default(), it)))
    }

    /// The earlier record that this one undoes, if it is an undo.
    fn target_of_undo(&self, number: RecordNumber, record: &Record) -> Option<RecordNumber> {
        match &record.edit.op {
            Op::Undo { edit } => self.find(edit).filter(|&it| it < number),
            _ => None,
        }
    }

    /// The edit that an undo of `number` comes down to, through any other undos; `None` if that is folded.
    pub(crate) fn first_undone(&self, mut number: RecordNumber) -> Option<RecordNumber> {
        loop {
            let record = self.record(number);
            if !matches!(record.edit.op, Op::Undo { .. }) {
                return Some(number).filter(|&it| it >= self.summary.folded.end);
            }
            number = self.target_of_undo(number, &record)?;
        }
    }

    /// Checks all that needs nothing of the world.
    pub(crate) fn check(&self, edit: &Edit) -> Result<(), EditError> {
        limits::check_name("id", &edit.id, 1..=128).map_err(limits::refuse)?;
        limits::check_name("layer", &edit.layer, 0..=64).map_err(limits::refuse)?;
        match &edit.op {
            Op::SwitchLayer { name, .. } => {
                limits::check_name("name", name, 0..=64).map_err(limits::refuse)
            }
            Op::Undo { edit: id } => self.check_undo(id),
            _ if self.is_off(&edit.layer) => Err(EditError::new(
                ErrorCode::NotApplicable,
                format!("layer: {:?} is switched off", edit.layer),
            )),
            op => limits::check(op).map_err(limits::refuse),
        }
    }

    fn check_undo(&self, id: &str) -> Result<(), EditError> {
        let (code, cause) = match self.find(id) {
            None if self.find_folded(id).is_none() => {
                (ErrorCode::NoSuchEdit, format!("no edit has the id {id:?}"))
            }
            Some(it) if self.state(it) == EditState::Undone => (
                ErrorCode::NotApplicable,
                format!("{id:?} is undone already"),
            ),
            Some(it) if self.first_undone(it).is_some() => return Ok(()),
            _ => {
                let first = self.summary.folded.edits + 1;
                let cause =
                    format!("{id:?} lies behind a snapshot; undo reaches back to edit {first}");
                (ErrorCode::NotApplicable, cause)
            }
        };
        Err(EditError::new(code, format!("edit: {cause}")))
    }

    /// Stores the outcome of one of the newest edit's `count` operations.
    pub(crate) fn set_outcome(&mut self, index_in_batch: usize, count: usize, outcome: Outcome) {
        if outcome != Outcome::default() {
            let id = OperationId::new(RecordNumber(self.end().0 - 1), index_in_batch);
            let record = Arc::make_mut(self.pending.last_mut().expect("an edit was pushed"));
            record.outcomes.resize_with(count, Outcome::default);
            record.outcomes[index_in_batch] = outcome;
            for (list, at) in index::entries_of_operation(record.operation(id)) {
                self.index.add(list, at);
            }
        }
    }

    /// Forgets the pending edits from `first` on, which must have no effect any more.
    pub(crate) fn truncate(&mut self, first: RecordNumber) {
        for number in self.numbers_from(first).rev() {
            let record = self.record(number);
            let entries = index::entries_of(number, &record, self.target_of_undo(number, &record));
            for (list, at) in entries {
                self.index.remove(list, at);
            }
            self.index.remove(Table::Records.list(0), number.0 as u64);
            self.pending.pop();
            self.summary.count -= 1;
        }
    }

    /// Syncs the pending edits to the journal, and returns how long the disk took.
    pub(crate) fn commit(&mut self, writer: &mut Writer) -> Result<Duration, EditError> {
        let journal = self.journals.last_mut().expect("there is a journal");
        let (extents, sync) = writer.append(journal, self.pending.iter().map(|it| &**it))?;
        let first = RecordNumber(self.end().0 - extents.len());
        for (number, extent) in self.numbers_from(first).zip(extents) {
            self.set_entry(number, extent, self.state(number));
        }
        self.pending.clear();
        Ok(sync)
    }

    /// At most `count` edits, leaving out the first `skip` and those that are folded.
    pub(crate) fn list(&self, skip: u64, count: usize) -> EditList {
        let (mut list, folded, mut bytes) = (EditList::default(), &self.summary.folded, 0);
        (list.total, list.folded) = (self.total(), folded.edits);
        let skipped = skip.min(list.total).saturating_sub(folded.edits) as usize;
        for number in (self.numbers_from(RecordNumber(folded.end.0 + skipped))).take(count) {
            let record = self.record(number);
            let listed = list.edits.push_mut(EditEntry::default());
            listed.number = self.for_users(number);
            listed.id.clone_from(&record.edit.id);
            listed.layer.clone_from(&record.edit.layer);
            listed.op = record.edit.op.name().to_owned();
            listed.state = self.state(number);
            listed.problem = self.summary.problems.get(&number).cloned();
            listed.edit = Some(record.edit.clone().into());
            (listed.author, listed.time) = (record.author.clone(), record.time);
            bytes += serde_json::to_vec(&record.edit).map_or(0, |it| it.len());
            if bytes >= LIST_BYTES {
                break;
            }
        }
        list
    }
}
