//! Finds the records that bear on an id, a layer, a prop, an area or a plant, whatever their state.

use std::collections::BTreeSet;
use std::ops::Range;

use openacre_baker::props::area_under;
use openacre_baker::spatial_hash::squares_of;
use openacre_foliage::Area;
use openacre_protocol::edit::Op;
use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

use crate::journal::{Operation, OperationId, Record, RecordNumber};
use crate::limits;
use crate::multimap::MultiMap;

/// Area cuts are listed under each square of this side that they touch.
const SQUARE_SIDE: f64 = 64.0;
/// No shape covers more squares. A larger prop looks under [`ANYWHERE`] instead.
const MOST_SQUARES: f64 = 256.0;
/// A key that no square has, under which every area cut is listed too.
const ANYWHERE: u64 = 1 << 63;

/// One of the index's tables. Names are hashed, so what is found by one must be checked against its record.
#[derive(Clone, Copy)]
pub(super) enum Table {
    /// Records, by their edit's id.
    ById,
    /// Records, by their edit's layer.
    ByLayer,
    /// Switches, by the layer that they switch.
    Switches,
    /// Undos, by the record that they undo.
    Undos,
    /// Records, by a prop that they name.
    ByProp,
    /// Operations that are area cuts, by square.
    AreaCuts,
    /// Operations, by the id of a plant that they change.
    ByPlant,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index([MultiMap; 7]);

/// A table, a key and a value.
pub(super) type Entry = (Table, u64, u64);

fn key_of(name: &str) -> u64 {
    u128::from_be_bytes(ContentHash::of(name.as_bytes()).to_bytes()) as u64
}

fn keys_over(area: Area) -> Vec<u64> {
    let key = |[x, z]: [i64; 2]| u64::from(x as u32) << 32 | u64::from(z as u32);
    let squares = squares_of(&area, SQUARE_SIDE, MOST_SQUARES);
    squares.map_or(vec![ANYWHERE], |it| it.map(key).collect())
}

/// `undone` is the record that it undoes, if it does.
pub(super) fn entries_of(
    number: RecordNumber,
    record: &Record,
    undone: Option<RecordNumber>,
) -> Vec<Entry> {
    let (edit, value) = (&record.edit, number.0 as u64);
    let mut entries = vec![(Table::ById, key_of(&edit.id), value)];
    match &edit.op {
        Op::Undo { .. } => entries.extend(undone.map(|it| (Table::Undos, it.0 as u64, value))),
        Op::SwitchLayer { name, .. } => entries.push((Table::Switches, key_of(name), value)),
        op => {
            entries.push((Table::ByLayer, key_of(&edit.layer), value));
            if limits::check(op).is_ok() {
                entries.extend(record.operations(number).flat_map(entries_of_operation));
            }
        }
    }
    entries
}

pub(super) fn entries_of_operation(operation: Operation<'_>) -> impl Iterator<Item = Entry> {
    let (id, record) = (operation.id.0, operation.id.record().0 as u64);
    let prop = (operation.prop_name()).map(|it| (Table::ByProp, key_of(it), record));
    let squares = (operation.area_cut().into_iter())
        .flat_map(|it| keys_over(area_under(it)).into_iter().chain([ANYWHERE]));
    let cuts = squares.map(move |key| (Table::AreaCuts, key, id));
    let plants = (operation.outcome.plants.iter()).map(move |it| (Table::ByPlant, it.id, id));
    prop.into_iter().chain(cuts).chain(plants)
}

impl Index {
    fn table(&self, table: Table) -> &MultiMap {
        &self.0[table as usize]
    }

    /// For the tables that list records by name.
    pub(super) fn records(
        &self,
        table: Table,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = RecordNumber> {
        let values = self.table(table).get(key_of(name));
        values.map(|it| RecordNumber(it as usize))
    }

    pub(super) fn undos_of(
        &self,
        number: RecordNumber,
    ) -> impl DoubleEndedIterator<Item = RecordNumber> {
        let values = self.table(Table::Undos).get(number.0 as u64);
        values.map(|it| RecordNumber(it as usize))
    }

    pub(super) fn area_cuts(&self, area: Area, span: Range<OperationId>) -> BTreeSet<OperationId> {
        let cuts = self.table(Table::AreaCuts);
        let keys = keys_over(area).into_iter();
        let ids = keys.flat_map(|key| cuts.get_within(key, span.start.0..span.end.0));
        ids.map(OperationId).collect()
    }

    pub(super) fn changing_plant(&self, id: u64) -> impl DoubleEndedIterator<Item = OperationId> {
        self.table(Table::ByPlant).get(id).map(OperationId)
    }

    pub(super) fn insert(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for (table, key, value) in entries {
            self.0[table as usize].insert(key, value);
        }
    }

    /// Only for entries that were added since [`Index::compact`].
    pub(super) fn remove(&mut self, entries: Vec<Entry>) {
        for (table, key, value) in entries {
            self.0[table as usize].remove(key, value);
        }
    }

    pub(super) fn compact(&mut self) {
        self.0.iter_mut().for_each(MultiMap::compact);
    }
}
