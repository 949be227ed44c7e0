//! Finds the records that bear on an id, a layer, a name, an area or a plant, whatever their state.

use std::collections::BTreeSet;
use std::ops::Range;

use openacre_baker::props::area_under;
use openacre_baker::spatial_hash::squares_of;
use openacre_foliage::Area;
use openacre_protocol::edit::Op;
use openacre_worldpart::ContentHash;

use super::EditLog;
use crate::journal::{Name, Operation, OperationId, Record, RecordNumber};
use crate::store::List;

/// Area cuts are listed under each square of this side that they touch.
const SQUARE_SIDE: f64 = 64.0;
/// No shape covers more squares. A larger prop looks under [`ANYWHERE`] instead.
const MOST_SQUARES: f64 = 256.0;
/// A key that no square has, under which every area cut is listed too.
const ANYWHERE: u64 = 1 << 63;

/// One of the index's tables. Names are hashed, so what is found by one must be checked against its record.
#[derive(Clone, Copy)]
pub(super) enum Table {
    /// One list, with each record's extent and state.
    Records,
    /// Records, by their edit's id.
    ById,
    /// The numbers that users know folded edits by, by their ids.
    Folded,
    /// Records, by their edit's layer.
    ByLayer,
    /// Switches, by the layer that they switch.
    Switches,
    /// Undos, by the record that they undo.
    Undos,
    /// Records, by a prop that they name.
    ByProp,
    /// Records, by an entity that they name.
    ByEntity,
    /// Operations that are area cuts, by square.
    AreaCuts,
    /// Operations, by the id of a plant that they change.
    ByPlant,
    /// Operations that are area cuts, by a prop that they met.
    AreaCutsByProp,
}

impl Table {
    pub(super) fn list(self, key: u64) -> List {
        [self as u64, key]
    }

    pub(super) fn named(self, name: &str) -> List {
        self.list(key_of(name))
    }
}

/// A list, and a position in it.
pub(super) type Entry = (List, u64);

/// A snapshot stores these for ids, so it may never change.
pub(crate) fn key_of(name: &str) -> u64 {
    u128::from_be_bytes(ContentHash::of(name.as_bytes()).to_bytes()) as u64
}

fn list_of(name: &Name) -> List {
    match name {
        Name::Prop(name) => Table::ByProp.named(name),
        Name::Entity(id) => Table::ByEntity.named(id),
    }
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
    let (edit, at) = (&record.edit, number.0 as u64);
    let mut entries = Vec::new();
    match &edit.op {
        Op::Undo { .. } => entries.extend(undone.map(|it| (Table::Undos.list(it.0 as u64), at))),
        Op::SwitchLayer { name, .. } => entries.push((Table::Switches.named(name), at)),
        _ => {
            entries.extend((!record.is_folded()).then(|| (Table::ByLayer.named(&edit.layer), at)));
            if record.check_limits().is_ok() {
                entries.extend(record.operations(number).flat_map(entries_of_operation));
            }
        }
    }
    entries.extend((!record.is_folded()).then(|| (Table::ById.named(&edit.id), at)));
    entries
}

pub(super) fn entries_of_operation(operation: Operation<'_>) -> impl Iterator<Item = Entry> {
    let (id, record) = (operation.id.0, operation.id.record().0 as u64);
    let named = operation.name().map(|it| (list_of(&it), record));
    let squares = (operation.area_cut().into_iter())
        .flat_map(|it| keys_over(area_under(it)).into_iter().chain([ANYWHERE]));
    let cuts = squares.map(move |key| (Table::AreaCuts.list(key), id));
    let plants = (operation.plants().iter()).map(move |it| (Table::ByPlant.list(it.id), id));
    let met = operation
        .outcome
        .props
        .iter()
        .filter(move |_| operation.area_cut().is_some());
    let met = met.map(move |it| (Table::AreaCutsByProp.named(&it.name), id));
    named.into_iter().chain(cuts).chain(plants).chain(met)
}

impl EditLog {
    /// For the tables that list records.
    pub(super) fn records_in(&self, list: List) -> impl DoubleEndedIterator<Item = RecordNumber> {
        (self.index.positions(list)).map(|it| RecordNumber(it as usize))
    }

    /// The edits that may give this name, in order, whatever their state.
    pub(crate) fn naming(&self, name: &Name) -> impl Iterator<Item = RecordNumber> + use<'_> {
        self.records_in(list_of(name))
    }

    /// The area cuts in `span` that may lie over `area`, or have met this prop, whatever their state.
    pub(crate) fn area_cuts(
        &self,
        prop: &str,
        area: Area,
        span: Range<OperationId>,
    ) -> BTreeSet<OperationId> {
        let lists = keys_over(area)
            .into_iter()
            .map(|it| Table::AreaCuts.list(it))
            .chain([Table::AreaCutsByProp.named(prop)]);
        let cuts = lists.flat_map(|it| self.index.range(it, span.start.0..span.end.0));
        cuts.map(|it| OperationId(it.0)).collect()
    }

    /// The applied operations that change a plant with this id, the latest first.
    pub(crate) fn changing_plant(&self, id: u64) -> impl Iterator<Item = OperationId> {
        let operations = self.index.positions(Table::ByPlant.list(id)).rev();
        (operations.map(OperationId)).filter(|it| self.is_applied(it.record()))
    }

    /// The first edit with this id, unless it is folded.
    pub(crate) fn find(&self, id: &str) -> Option<RecordNumber> {
        let mut candidates = self.records_in(Table::ById.named(id));
        candidates.find(|&it| self.record(it).edit.id == id)
    }

    /// The number that users know a folded edit by.
    pub(crate) fn find_folded(&self, id: &str) -> Option<u64> {
        self.index.positions(Table::Folded.named(id)).next()
    }
}
