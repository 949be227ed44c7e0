//! The world's plants under edits. Painting, erasing and regenerating are recorded as the entries
//! that they change in the foliage layers, so replaying them scatters nothing.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::{
    Anchor, Area, Brush, Editor, Entry, Exclusion, HandWork, Id, Instance, Layer, Layers, Region,
    Site,
};
use openacre_protocol::edit::Op;
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Changes;
use crate::baking::buckets::Buckets;
use crate::baking::foliage::Stock;

const BUCKET_SIDE: f64 = 64.0;

/// One entry of the hand layer, or of the procedural one, set or dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PlantChange {
    id: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    procedural: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    entry: Option<PlantEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct PlantEntry {
    foliage: String,
    anchor: PlantAnchor,
    position: [f64; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PlantAnchor {
    Ground,
    Fixed,
    Deleted,
}

pub(super) struct Garden {
    first: Stock,
    first_places: Buckets<Id>,
    /// The hand layer's changed entries, then the procedural layer's.
    changed: [BTreeMap<Id, Option<Entry>>; 2],
    places: Buckets<Id>,
    roads: Buckets<Exclusion>,
    /// Where each step that counts lies; those that counted before a replay; and what is new since.
    steps: FxHashMap<ContentHash, Area>,
    former_steps: FxHashMap<ContentHash, Area>,
    stale: Vec<Area>,
}

fn spot(at: [f64; 2]) -> Area {
    Area::new(at, at)
}

impl Garden {
    pub(super) fn new(first: Stock, site: &Site<'_>) -> Self {
        let Layers {
            hand,
            imported,
            procedural,
            ..
        } = &first.layers;
        let entries = [hand]
            .into_iter()
            .chain(imported)
            .chain(procedural)
            .flat_map(|it| &it.entries);
        // An entry also hides the scattered plant with its id, wherever that would stand.
        let places = entries.flat_map(|(&id, entry)| {
            site.homes(id)
                .chain([entry.spot()])
                .map(move |at| (spot(at), id))
        });
        Self {
            first_places: Buckets::new(BUCKET_SIDE, places.collect()),
            first,
            changed: Default::default(),
            places: Buckets::new(BUCKET_SIDE, Vec::new()),
            roads: Buckets::new(BUCKET_SIDE, Vec::new()),
            steps: FxHashMap::default(),
            former_steps: FxHashMap::default(),
            stale: Vec::new(),
        }
    }

    pub(super) fn forget(&mut self) {
        self.former_steps.extend(self.steps.drain());
        self.changed = Default::default();
        (self.places, self.roads) = (
            Buckets::new(BUCKET_SIDE, Vec::new()),
            Buckets::new(BUCKET_SIDE, Vec::new()),
        );
    }

    /// Applies a step that lies within `area`. A road also keeps grass and scatter off itself.
    pub(super) fn add(
        &mut self,
        hash: ContentHash,
        area: Area,
        plants: &[PlantChange],
        road: Option<Region>,
    ) {
        for change in plants {
            let (id, entry) = (
                Id(change.id),
                change.entry.as_ref().map(PlantEntry::to_entry),
            );
            let known = self.changed[usize::from(change.procedural)]
                .insert(id, entry.clone())
                .flatten();
            if let Some(at) = entry
                .map(|it| it.spot())
                .filter(|&at| known.is_none_or(|it| it.spot() != at))
            {
                self.places.push(spot(at), id);
            }
        }
        if let Some(road) = road {
            self.roads.push(road.bounds(), Exclusion::new(road, 0.0));
        }
        if self.former_steps.remove(&hash).is_none() {
            self.stale.push(area);
        }
        self.steps.insert(hash, area);
    }

    pub(super) fn settle(&mut self, changes: &mut Changes) {
        changes.areas.extend(
            self.stale
                .drain(..)
                .chain(self.former_steps.drain().map(|(_, area)| area)),
        );
    }

    /// The layers as they now are: all of them, or at least all that bears on `areas`.
    pub(super) fn stock(&self, areas: Option<&[Area]>) -> Stock {
        let areas = areas.unwrap_or(&[Area::ALL]);
        let near = areas.iter().flat_map(|&it| {
            self.first_places
                .touching(it)
                .chain(self.places.touching(it))
        });
        let ids: BTreeSet<Id> = near.copied().collect();
        let unchanged = BTreeMap::new();
        let part = |first: &Layer, changed: &BTreeMap<Id, Option<Entry>>| {
            let entry = |id: &Id| {
                changed
                    .get(id)
                    .map_or(first.entries.get(id), Option::as_ref)
            };
            let mut layer = Layer::new(first.kind);
            layer.entries = ids
                .iter()
                .filter_map(|id| Some((*id, entry(id)?.clone())))
                .collect();
            layer
        };
        let (first, mut layers) = (&self.first.layers, Layers::default());
        layers.hand = part(&first.hand, &self.changed[0]);
        layers.imported = first
            .imported
            .iter()
            .map(|it| part(it, &unchanged))
            .collect();
        layers.procedural = first
            .procedural
            .as_ref()
            .map(|it| part(it, &self.changed[1]));
        let whole = areas.iter().copied().reduce(Area::union);
        let roads = whole
            .into_iter()
            .flat_map(|it| self.roads.touching(it))
            .cloned()
            .collect();
        Stock {
            masks: self.first.masks.clone(),
            layers,
            roads,
            warnings: self.first.warnings.clone(),
        }
    }
}

/// What a foliage operation, or a road, does to the plants in `region`.
pub(super) fn tend(
    op: &Op,
    region: Region,
    seed: u64,
    site: &Site<'_>,
    before: &Layers,
) -> Result<Vec<PlantChange>, String> {
    let (mut editor, mut brush) = (Editor::new(before.clone()), Brush::new(region));
    let tend = match op {
        Op::PaintFoliage(tend) | Op::EraseFoliage(tend) | Op::RegenerateFoliage(tend) => Some(tend),
        _ => None,
    };
    let species = tend
        .and_then(|it| it.foliage.as_ref())
        .map(|name| site.species_named(name));
    let species = species
        .transpose()
        .map_err(|cause| format!("foliage: {}", cause.message))?;
    (brush.strength, brush.seed) = (tend.map_or(1.0, |it| it.strength as f32), seed);
    let done = match op {
        Op::PaintFoliage(_) => editor.paint(
            site,
            species.ok_or("foliage: name the type to paint")?,
            &brush,
        ),
        Op::RegenerateFoliage(tend) => {
            let hand_work = if tend.discard_hand_work {
                HandWork::Discard
            } else {
                HandWork::Keep
            };
            editor.regenerate(site, &brush.region, species, hand_work)
        }
        _ => editor.erase(site, species, &brush),
    };
    done.map_err(|cause| cause.to_string())?;
    let after = editor.layers();
    let procedural = before
        .procedural
        .iter()
        .zip(&after.procedural)
        .flat_map(|(old, new)| differences(old, new, true));
    Ok(differences(&before.hand, &after.hand, false)
        .chain(procedural)
        .collect())
}

fn differences<'a>(
    old: &'a Layer,
    new: &'a Layer,
    procedural: bool,
) -> impl Iterator<Item = PlantChange> {
    let dropped = old
        .entries
        .keys()
        .filter(|id| !new.entries.contains_key(id))
        .map(|id| (id, None));
    let set = new
        .entries
        .iter()
        .filter(|(id, entry)| old.entries.get(id) != Some(entry));
    let all = dropped.chain(set.map(|(id, entry)| (id, Some(PlantEntry::of(entry)))));
    all.map(move |(id, entry)| PlantChange {
        id: id.0,
        procedural,
        entry,
    })
}

impl PlantEntry {
    fn of(entry: &Entry) -> Self {
        let anchor = match entry.anchor {
            Anchor::Ground => PlantAnchor::Ground,
            Anchor::Deleted => PlantAnchor::Deleted,
            _ => PlantAnchor::Fixed,
        };
        let Entry {
            position,
            rotation,
            scale,
            ..
        } = *entry;
        Self {
            foliage: entry.species.clone(),
            anchor,
            position,
            rotation,
            scale,
        }
    }

    fn to_entry(&self) -> Entry {
        let anchor = match self.anchor {
            PlantAnchor::Ground => Anchor::Ground,
            PlantAnchor::Fixed => Anchor::Fixed,
            PlantAnchor::Deleted => Anchor::Deleted,
        };
        let mut plant = Instance::new(Id(0), 0, self.position);
        (plant.rotation, plant.scale) = (self.rotation, self.scale);
        Entry::new(&self.foliage, anchor, &plant)
    }
}
