//! A world's whole history, with an index of it, so that nothing needs to go over all its records.

mod index;
mod states;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use openacre_foliage::Area;
use openacre_protocol::edit::{Edit, EditEntry, EditList, EditState, Op};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub(super) use states::Reckoned;

use super::journal::{Journal, Outcome, Record, Writer};
use super::limits;
use super::part::PartId;
use crate::error::{Error, Fault};
use index::{Index, Topic};

pub(super) struct Ledger {
    /// In the order that they apply in. New edits go into the last.
    pub(super) journals: Vec<Journal>,
    /// Edits that are in no journal yet.
    pending: Vec<Arc<Record>>,
    /// The records that the work in hand has read.
    parsed: Mutex<FxHashMap<usize, Arc<Record>>>,
    pub(super) books: Books,
}

/// All that has been worked out from the records.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Books {
    states: Vec<EditState>,
    /// Why each stranded edit is.
    problems: BTreeMap<usize, String>,
    layers_off: BTreeSet<String>,
    index: Index,
}

impl Books {
    /// Call it only while no edit is pending.
    pub(super) fn compact(&mut self) {
        self.index.compact();
    }
}

impl Ledger {
    /// It has no records until [`Ledger::take_in`].
    pub(super) fn new(journals: Vec<Journal>) -> Self {
        Self {
            journals,
            pending: Vec::new(),
            parsed: Mutex::default(),
            books: Books::default(),
        }
    }

    /// The records of its journals that its books lack. Give each to [`Ledger::take_in`], in order.
    pub(super) fn read_on(&mut self, warnings: &mut Vec<String>) -> Result<Vec<Record>, Error> {
        let mut records = Vec::new();
        for journal in &mut self.journals {
            records.extend(journal.check_rest(warnings)?);
        }
        Ok(records)
    }

    /// Enters a journal's next record, and returns its place.
    pub(super) fn take_in(&mut self, record: Record) -> usize {
        let (place, record) = (self.len(), Arc::new(record));
        self.parsed().insert(place, record.clone());
        self.enter(&record);
        place
    }

    pub(super) fn len(&self) -> usize {
        self.books.states.len()
    }

    fn parsed(&self) -> MutexGuard<'_, FxHashMap<usize, Arc<Record>>> {
        self.parsed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Frees the records that have been read since the last call, and returns how many they were.
    pub(super) fn close_records(&mut self) -> usize {
        std::mem::take(&mut *self.parsed()).len()
    }

    pub(super) fn record(&self, place: usize) -> Arc<Record> {
        if let Some(record) = self.parsed().get(&place) {
            return record.clone();
        }
        let mut rest = place;
        for journal in &self.journals {
            if rest < journal.count() {
                let record = Arc::new(journal.record(rest));
                self.parsed().insert(place, record.clone());
                return record;
            }
            rest -= journal.count();
        }
        self.pending[rest].clone()
    }

    /// Of the first edit with this id.
    pub(super) fn place_of(&self, id: &str) -> Option<usize> {
        (self.books.index.places(Topic::Id, id)).find(|&it| self.record(it).edit.id == id)
    }

    fn undone_by(&self, place: usize, record: &Record) -> Option<usize> {
        match &record.edit.op {
            Op::Undo { edit } => self.place_of(edit).filter(|&it| it < place),
            _ => None,
        }
    }

    /// The places of the edits that may name this prop, in order, whether or not they count.
    pub(super) fn naming(&self, prop: &str) -> impl Iterator<Item = usize> {
        self.books.index.places(Topic::Prop, prop)
    }

    /// The parts in `span` that cut whichever props they touch, and may lie over `area`; whether or
    /// not they count.
    pub(super) fn blasts(&self, area: Area, span: Range<PartId>) -> BTreeSet<PartId> {
        let blasts = self.books.index.on(Topic::Blast);
        let keys = index::keys_over(area).into_iter();
        (keys.flat_map(|key| blasts.within(key, span.start.0..span.end.0)))
            .map(PartId)
            .collect()
    }

    /// The applied parts that change a plant with this id, from the last.
    pub(super) fn tending(&self, plant: u64) -> impl Iterator<Item = PartId> {
        let parts = self.books.index.on(Topic::Plant).under(plant).rev();
        (parts.map(PartId)).filter(|it| self.state(it.place()) == EditState::Applied)
    }

    /// Checks all that needs nothing of the world.
    pub(super) fn check(&self, edit: &Edit) -> Result<(), Fault> {
        limits::check_name("id", &edit.id, 1..=128)?;
        limits::check_name("layer", &edit.layer, 0..=64)?;
        match &edit.op {
            Op::SwitchLayer { name, .. } => limits::check_name("name", name, 0..=64),
            Op::Undo { edit: id } => match self.place_of(id).map(|it| self.state(it)) {
                None => Err(Fault::new("edit", format!("no edit has the id {id:?}"))),
                Some(EditState::Undone) => {
                    Err(Fault::new("edit", format!("{id:?} is undone already")))
                }
                Some(_) => Ok(()),
            },
            _ if self.is_off(&edit.layer) => Err(Fault::new(
                "layer",
                format!("{:?} is switched off", edit.layer),
            )),
            op => limits::check(op),
        }
    }

    /// It has no say, as if it were undone, until it is given a state.
    fn enter(&mut self, record: &Record) {
        let place = self.len();
        let entries = index::entries_of(place, record, self.undone_by(place, record));
        self.books.index.insert(entries);
        self.books.states.push(EditState::Undone);
    }

    /// Enters a new edit, and returns its place.
    pub(super) fn push(&mut self, edit: Edit) -> usize {
        let outcomes = Vec::new();
        let record = Arc::new(Record { edit, outcomes });
        self.enter(&record);
        self.pending.push(record);
        self.len() - 1
    }

    /// Notes what one of the newest edit's `count` operations came to.
    pub(super) fn set_outcome(&mut self, index: usize, count: usize, outcome: Outcome) {
        if outcome != Outcome::default() {
            let id = PartId::new(self.len() - 1, index);
            let record = Arc::make_mut(self.pending.last_mut().expect("an edit was pushed"));
            record.outcomes.resize_with(count, Outcome::default);
            record.outcomes[index] = outcome;
            (self.books.index).insert(index::entries_of_part(record.part(id)));
        }
    }

    /// Forgets pending edits that have no say, so that `count` are left in all.
    pub(super) fn truncate(&mut self, count: usize) {
        for place in (count..self.len()).rev() {
            let record = self.record(place);
            let entries = index::entries_of(place, &record, self.undone_by(place, &record));
            self.books.index.remove(entries);
            self.pending.pop();
            self.books.states.pop();
        }
    }

    /// Syncs the pending edits to the journal, and returns how long the disk took.
    pub(super) fn commit(&mut self, writer: &mut Writer) -> Result<Duration, String> {
        let journal = self.journals.last_mut().expect("there is a journal");
        let sync = writer.append(journal, self.pending.iter().map(|it| &**it))?;
        self.pending.clear();
        Ok(sync)
    }

    /// At most `count` edits, from the one after number `after`.
    pub(super) fn list(&self, after: u64, count: usize) -> EditList {
        let mut list = EditList::default();
        list.total = self.len() as u64;
        for place in (after.min(list.total) as usize..self.len()).take(count) {
            let (record, listed) = (
                self.record(place),
                list.edits.push_mut(EditEntry::default()),
            );
            let edit = &record.edit;
            (listed.number, listed.id) = (place as u64 + 1, edit.id.clone());
            (listed.layer, listed.op) = (edit.layer.clone(), edit.op.name().to_owned());
            listed.state = self.state(place);
            listed.problem = self.books.problems.get(&place).cloned();
        }
        list
    }
}
