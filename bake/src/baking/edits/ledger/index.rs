//! Finds the records that bear on an id, a layer, a prop, a place or a plant, whether or not they count.

use openacre_foliage::Area;
use openacre_protocol::edit::Op;
use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

use crate::baking::buckets::squares_of;
use crate::baking::edits::journal::Record;
use crate::baking::edits::pairs::Pairs;
use crate::baking::edits::part::Part;
use crate::baking::edits::{area_under, limits};

const SQUARE_SIDE: f64 = 64.0;
/// No shape covers more. For a larger prop, every blast is looked at.
const MOST_SQUARES: f64 = 256.0;
const ANYWHERE: u64 = 1 << 63;

/// Names are hashed, so what is found by one is checked against its record.
#[derive(Clone, Copy)]
pub(super) enum Topic {
    /// Places, by the edit's id.
    Id,
    /// Places, by the edit's layer.
    Layer,
    /// Places of switches, by the layer that they switch.
    Switch,
    /// Places of undos, by the place that they undo.
    Undo,
    /// Places, by a prop that they name.
    Prop,
    /// Parts that cut whichever props they touch, by square.
    Blast,
    /// Parts, by the id of a plant that they change.
    Plant,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index([Pairs; 7]);

pub(super) type Entry = (Topic, [u64; 2]);

pub(super) fn key_of(name: &str) -> u64 {
    u128::from_be_bytes(ContentHash::of(name.as_bytes()).to_bytes()) as u64
}

/// The keys under which to look for the blasts that touch `area`.
pub(super) fn keys_over(area: Area) -> Vec<u64> {
    let key = |[x, z]: [i64; 2]| u64::from(x as u32) << 32 | u64::from(z as u32);
    let squares = squares_of(&area, SQUARE_SIDE, MOST_SQUARES);
    squares.map_or(vec![ANYWHERE], |it| it.map(key).collect())
}

/// `undone` is the place of the edit that it undoes, if it does.
pub(super) fn entries_of(place: usize, record: &Record, undone: Option<usize>) -> Vec<Entry> {
    let (edit, value) = (&record.edit, place as u64);
    let mut entries = vec![(Topic::Id, [key_of(&edit.id), value])];
    match &edit.op {
        Op::Undo { .. } => entries.extend(undone.map(|it| (Topic::Undo, [it as u64, value]))),
        Op::SwitchLayer { name, .. } => entries.push((Topic::Switch, [key_of(name), value])),
        op => {
            entries.push((Topic::Layer, [key_of(&edit.layer), value]));
            if limits::check(op).is_ok() {
                entries.extend(record.parts(place).flat_map(entries_of_part));
            }
        }
    }
    entries
}

pub(super) fn entries_of_part(part: Part<'_>) -> impl Iterator<Item = Entry> {
    let prop = (part.prop()).map(|it| (Topic::Prop, [key_of(it), part.id.place() as u64]));
    let squares = part.blast().into_iter().flat_map(|it| {
        let keys = keys_over(area_under(it.min, it.max));
        keys.into_iter().chain([ANYWHERE])
    });
    let blasts = squares.map(move |key| (Topic::Blast, [key, part.id.0]));
    let plants = (part.outcome.plants.iter()).map(move |it| (Topic::Plant, [it.id, part.id.0]));
    prop.into_iter().chain(blasts).chain(plants)
}

impl Index {
    pub(super) fn on(&self, topic: Topic) -> &Pairs {
        &self.0[topic as usize]
    }

    /// For the topics that list places by name.
    pub(super) fn places(
        &self,
        topic: Topic,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = usize> {
        self.on(topic).under(key_of(name)).map(|it| it as usize)
    }

    pub(super) fn insert(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for (topic, pair) in entries {
            self.0[topic as usize].insert(pair);
        }
    }

    /// Only for entries that were added since [`Index::compact`].
    pub(super) fn remove(&mut self, entries: Vec<Entry>) {
        for (topic, pair) in entries {
            self.0[topic as usize].remove(pair);
        }
    }

    pub(super) fn compact(&mut self) {
        self.0.iter_mut().for_each(Pairs::compact);
    }
}
