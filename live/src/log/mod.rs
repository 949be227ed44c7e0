//! All of a world's edits in order, with the state of each and an index, so that nothing needs to go
//! over every record.

mod index;
mod states;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use openacre_baker::Error;
use openacre_foliage::Area;
use openacre_protocol::edit::{Edit, EditEntry, EditError, EditList, EditState, ErrorCode, Op};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub(crate) use states::{OldStates, Tail};

use crate::journal::{Journal, OperationId, Outcome, Record, RecordNumber, Writer};
use crate::limits;
use index::{Index, Table};

pub(crate) struct EditLog {
    /// In the order that they apply in. New edits go into the last.
    pub(crate) journals: Vec<Journal>,
    /// Edits that are in no journal yet.
    pending: Vec<Arc<Record>>,
    /// The records that the work in hand has parsed.
    cache: Mutex<FxHashMap<RecordNumber, Arc<Record>>>,
    pub(crate) summary: Summary,
}

/// All that has been worked out from the records. A snapshot stores it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// One for each record.
    states: Vec<EditState>,
    /// Why each stranded edit cannot apply.
    problems: BTreeMap<RecordNumber, String>,
    layers_off: BTreeSet<String>,
    index: Index,
}

impl Summary {
    /// Call it only while no edit is pending.
    pub(crate) fn compact(&mut self) {
        self.index.compact();
    }
}

impl EditLog {
    /// It is empty until [`EditLog::push_stored`] is given the journals' records.
    pub(crate) fn new(journals: Vec<Journal>) -> Self {
        Self {
            journals,
            pending: Vec::new(),
            cache: Mutex::default(),
            summary: Summary::default(),
        }
    }

    /// The records of its journals that its summary lacks.
    pub(crate) fn read_rest(&mut self, warnings: &mut Vec<String>) -> Result<Vec<Record>, Error> {
        let mut records = Vec::new();
        for journal in &mut self.journals {
            records.extend(journal.read_rest(warnings)?);
        }
        Ok(records)
    }

    /// Adds the next of those that [`EditLog::read_rest`] gave.
    pub(crate) fn push_stored(&mut self, record: Record) -> RecordNumber {
        let record = Arc::new(record);
        self.cache().insert(self.end(), record.clone());
        self.add_to_summary(&record)
    }

    /// Adds a new edit, which is pending until [`EditLog::commit`].
    pub(crate) fn push_new(&mut self, edit: Edit) -> RecordNumber {
        let outcomes = Vec::new();
        let record = Arc::new(Record { edit, outcomes });
        let number = self.add_to_summary(&record);
        self.pending.push(record);
        number
    }

    /// A record starts as undone, so that it has no effect until it is given a state.
    fn add_to_summary(&mut self, record: &Record) -> RecordNumber {
        let number = self.end();
        let entries = index::entries_of(number, record, self.target_of_undo(number, record));
        self.summary.index.insert(entries);
        self.summary.states.push(EditState::Undone);
        number
    }

    /// The number that the next record will have.
    pub(crate) fn end(&self) -> RecordNumber {
        RecordNumber(self.summary.states.len())
    }

    fn numbers_from(
        &self,
        first: RecordNumber,
    ) -> impl DoubleEndedIterator<Item = RecordNumber> + use<> {
        (first.0..self.end().0).map(RecordNumber)
    }

    fn cache(&self) -> MutexGuard<'_, FxHashMap<RecordNumber, Arc<Record>>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Frees the records that have been parsed since the last call, and returns how many they were.
    pub(crate) fn clear_cache(&mut self) -> usize {
        std::mem::take(&mut *self.cache()).len()
    }

    pub(crate) fn record(&self, number: RecordNumber) -> Arc<Record> {
        if let Some(record) = self.cache().get(&number) {
            return record.clone();
        }
        let mut index = number.0;
        for journal in &self.journals {
            if index < journal.count() {
                let record = Arc::new(journal.record(index));
                self.cache().insert(number, record.clone());
                return record;
            }
            index -= journal.count();
        }
        self.pending[index].clone()
    }

    /// The first edit with this id.
    pub(crate) fn find(&self, id: &str) -> Option<RecordNumber> {
        let mut candidates = self.summary.index.records(Table::ById, id);
        candidates.find(|&it| self.record(it).edit.id == id)
    }

    /// The earlier record that this one undoes, if it is an undo.
    fn target_of_undo(&self, number: RecordNumber, record: &Record) -> Option<RecordNumber> {
        match &record.edit.op {
            Op::Undo { edit } => self.find(edit).filter(|&it| it < number),
            _ => None,
        }
    }

    /// The edits that may name this prop, in order, whatever their state.
    pub(crate) fn naming_prop(&self, name: &str) -> impl Iterator<Item = RecordNumber> {
        self.summary.index.records(Table::ByProp, name)
    }

    /// The area cuts in `span` that may lie over `area`, whatever their state.
    pub(crate) fn area_cuts(&self, area: Area, span: Range<OperationId>) -> BTreeSet<OperationId> {
        self.summary.index.area_cuts(area, span)
    }

    /// The applied operations that change a plant with this id, the latest first.
    pub(crate) fn changing_plant(&self, id: u64) -> impl Iterator<Item = OperationId> {
        let operations = self.summary.index.changing_plant(id).rev();
        operations.filter(|it| self.is_applied(it.record()))
    }

    /// Checks all that needs nothing of the world.
    pub(crate) fn check(&self, edit: &Edit) -> Result<(), EditError> {
        limits::check_name("id", &edit.id, 1..=128).map_err(limits::refuse)?;
        limits::check_name("layer", &edit.layer, 0..=64).map_err(limits::refuse)?;
        match &edit.op {
            Op::SwitchLayer { name, .. } => {
                limits::check_name("name", name, 0..=64).map_err(limits::refuse)
            }
            Op::Undo { edit: id } => match self.find(id).map(|it| self.state(it)) {
                None => Err(EditError::new(
                    ErrorCode::NoSuchEdit,
                    format!("edit: no edit has the id {id:?}"),
                )),
                Some(EditState::Undone) => Err(EditError::new(
                    ErrorCode::NotApplicable,
                    format!("edit: {id:?} is undone already"),
                )),
                Some(_) => Ok(()),
            },
            _ if self.is_off(&edit.layer) => Err(EditError::new(
                ErrorCode::NotApplicable,
                format!("layer: {:?} is switched off", edit.layer),
            )),
            op => limits::check(op).map_err(limits::refuse),
        }
    }

    /// Stores the outcome of one of the newest edit's `count` operations.
    pub(crate) fn set_outcome(&mut self, index_in_batch: usize, count: usize, outcome: Outcome) {
        if outcome != Outcome::default() {
            let id = OperationId::new(RecordNumber(self.end().0 - 1), index_in_batch);
            let record = Arc::make_mut(self.pending.last_mut().expect("an edit was pushed"));
            record.outcomes.resize_with(count, Outcome::default);
            record.outcomes[index_in_batch] = outcome;
            (self.summary.index).insert(index::entries_of_operation(record.operation(id)));
        }
    }

    /// Forgets the pending edits from `first` on, which must have no effect any more.
    pub(crate) fn truncate(&mut self, first: RecordNumber) {
        for number in self.numbers_from(first).rev() {
            let record = self.record(number);
            let entries = index::entries_of(number, &record, self.target_of_undo(number, &record));
            self.summary.index.remove(entries);
            self.pending.pop();
            self.summary.states.pop();
        }
    }

    /// Syncs the pending edits to the journal, and returns how long the disk took.
    pub(crate) fn commit(&mut self, writer: &mut Writer) -> Result<Duration, EditError> {
        let journal = self.journals.last_mut().expect("there is a journal");
        let sync = writer.append(journal, self.pending.iter().map(|it| &**it))?;
        self.pending.clear();
        Ok(sync)
    }

    /// At most `count` edits, leaving out the first `skip`.
    pub(crate) fn list(&self, skip: u64, count: usize) -> EditList {
        let mut list = EditList::default();
        list.total = self.end().0 as u64;
        let first = RecordNumber(skip.min(list.total) as usize);
        for number in self.numbers_from(first).take(count) {
            let record = self.record(number);
            let listed = list.edits.push_mut(EditEntry::default());
            listed.number = number.for_users();
            listed.id.clone_from(&record.edit.id);
            listed.layer.clone_from(&record.edit.layer);
            listed.op = record.edit.op.name().to_owned();
            listed.state = self.state(number);
            listed.problem = self.summary.problems.get(&number).cloned();
        }
        list
    }
}
