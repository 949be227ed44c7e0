//! The world's plants under edits. Painting, erasing and regenerating are recorded as the entries
//! that they change in the foliage layers, so replaying them scatters nothing.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::{
    Anchor, Area, Brush, Editor, Entry, Exclusion, HandWork, Id, Instance, Layer, Layers, Region,
    Site, Species,
};
use openacre_protocol::edit::Op;
use serde::{Deserialize, Serialize};

use super::Changes;
use super::ledger::Ledger;
use super::part::{Part, PartId};
use super::stroke::{Way, disk};
use crate::baking::buckets::{Buckets, Handle};
use crate::baking::fingerprint::Fingerprint;
use crate::baking::foliage::Stock;

const BUCKET_SIDE: f64 = 64.0;

/// One entry of the hand layer, or of the procedural one, set or dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PlantChange {
    pub(super) id: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    procedural: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    entry: Option<PlantEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PlantEntry {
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

/// An entry's id, and whether it is the procedural layer's.
type Key = (u64, bool);

/// The changed entries, and the roads.
pub(super) type Books = (Vec<(Key, Option<PlantEntry>)>, Vec<PartId>);

pub(super) struct Garden {
    pub(super) species: Vec<Species>,
    first: Stock,
    first_places: Buckets<Id>,
    /// Where each plant that the hand layer moves came from, and where it went.
    moves: BTreeMap<Id, [Area; 2]>,
    /// The entries that differ from the layer files'. `None` is one that was dropped.
    changed: BTreeMap<Key, Option<(PlantEntry, Handle)>>,
    places: Buckets<Id>,
    roads: BTreeMap<PartId, Handle>,
    road_places: Buckets<(PartId, Exclusion)>,
    /// Entries that a part has begun or ceased to change, and where those parts lie.
    doubtful: BTreeSet<Key>,
    stale: Vec<Area>,
}

/// Where an operation changes plants, if it does.
pub(super) fn region_of(op: &Op) -> Result<Option<Region>, String> {
    let region = match op {
        Op::Road(road) => Region::path(&Way::new(road, None).plan(), road.width),
        Op::PaintFoliage(tend) | Op::EraseFoliage(tend) | Op::RegenerateFoliage(tend) => {
            Region::circle(disk(tend.center, 0.0).min, tend.radius)
        }
        _ => return Ok(None),
    };
    region.map(Some).map_err(|cause| cause.to_string())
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
        let moves = hand.entries.iter().filter_map(|(&id, entry)| {
            let home = first.layers.home(site, id)?;
            (home != entry.spot()).then(|| (id, [home, entry.spot()].map(spot)))
        });
        Self {
            first_places: Buckets::new(BUCKET_SIDE, places.collect()),
            moves: moves.collect(),
            species: site.species.to_vec(),
            first,
            changed: BTreeMap::new(),
            places: Buckets::new(BUCKET_SIDE, Vec::new()),
            roads: BTreeMap::new(),
            road_places: Buckets::new(BUCKET_SIDE, Vec::new()),
            doubtful: BTreeSet::new(),
            stale: Vec::new(),
        }
    }

    /// Adds all that booking reads of the layer files.
    pub(super) fn fingerprint(&self, print: &mut Fingerprint) {
        let layers = &self.first.layers;
        for layer in [&layers.hand].into_iter().chain(&layers.procedural) {
            print.list(&Vec::from_iter(layer.entries.keys().map(|it| it.0)));
        }
    }

    /// Call it once settled.
    pub(super) fn books(&self) -> Books {
        let entries =
            (self.changed.iter()).map(|(&key, it)| (key, it.as_ref().map(|it| it.0.clone())));
        (entries.collect(), self.roads.keys().copied().collect())
    }

    pub(super) fn restore(&mut self, (entries, roads): Books, ledger: &Ledger) {
        for (key, entry) in entries {
            self.put(key, Some(entry));
        }
        for id in roads {
            if let Ok(Some(region)) = region_of(ledger.record(id.place()).part(id).op) {
                self.set_road(id, Some(region));
            }
        }
    }

    /// Notes that a part, which lies in `region`, has begun or ceased to count.
    pub(super) fn set(&mut self, part: Part<'_>, counts: bool, region: Region) {
        let plants = part.outcome.plants.iter();
        self.doubtful
            .extend(plants.map(|it| (it.id, it.procedural)));
        self.stale.push(region.bounds());
        if matches!(part.op, Op::Road(_)) {
            self.set_road(part.id, counts.then_some(region));
        }
    }

    /// A road keeps grass and scatter off itself.
    fn set_road(&mut self, id: PartId, region: Option<Region>) {
        if let Some(handle) = self.roads.remove(&id) {
            self.road_places.remove(handle);
        }
        if let Some(region) = region {
            let handle =
                (self.road_places).push(region.bounds(), (id, Exclusion::new(region, 0.0)));
            self.roads.insert(id, handle);
        }
    }

    /// With no `change`, the entry is as its layer file has it.
    fn put(&mut self, key @ (id, is_procedural): Key, change: Option<Option<PlantEntry>>) {
        if let Some(Some((_, handle))) = self.changed.remove(&key) {
            self.places.remove(handle);
        }
        let layer = match is_procedural {
            true => self.first.layers.procedural.as_ref(),
            false => Some(&self.first.layers.hand),
        };
        let is_in_file = layer.is_some_and(|it| it.entries.contains_key(&Id(id)));
        if let Some(entry) = change.filter(|it| it.is_some() || is_in_file) {
            let place = |entry: PlantEntry| {
                let at = spot(entry.to_entry().spot());
                (entry, self.places.push(at, Id(id)))
            };
            let entry = entry.map(place);
            self.changed.insert(key, entry);
        }
    }

    /// Gives each doubtful entry what the last part that changes it says.
    pub(super) fn settle(&mut self, ledger: &Ledger, changes: &mut Changes) {
        let mut said = BTreeMap::new();
        for key in std::mem::take(&mut self.doubtful) {
            let word_of = |id: PartId| {
                let plants = said.entry(id).or_insert_with(|| {
                    let record = ledger.record(id.place());
                    let plants = record.part(id).outcome.plants.iter();
                    BTreeMap::from_iter(plants.map(|it| ((it.id, it.procedural), it.entry.clone())))
                });
                plants.remove(&key)
            };
            let change = ledger.tending(key.0).find_map(word_of);
            self.put(key, change);
            // A moved plant can come or go at either end, whichever the part lay over.
            (self.stale).extend(self.moves.get(&Id(key.0)).into_iter().flatten());
        }
        changes.areas.append(&mut self.stale);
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
        let part = |first: &Layer, is_procedural: Option<bool>| {
            let entry = |id: &Id| match is_procedural.and_then(|it| self.changed.get(&(id.0, it))) {
                Some(change) => change.as_ref().map(|(entry, _)| entry.to_entry()),
                None => first.entries.get(id).cloned(),
            };
            let mut layer = Layer::new(first.kind);
            layer.entries = ids
                .iter()
                .filter_map(|id| Some((*id, entry(id)?)))
                .collect();
            layer
        };
        let (first, mut layers) = (&self.first.layers, Layers::default());
        layers.hand = part(&first.hand, Some(false));
        layers.imported = first.imported.iter().map(|it| part(it, None)).collect();
        layers.procedural = first.procedural.as_ref().map(|it| part(it, Some(true)));
        let whole = areas.iter().copied().reduce(Area::union);
        let near = whole
            .into_iter()
            .flat_map(|it| self.road_places.touching(it));
        let roads: BTreeMap<_, _> = near.cloned().collect();
        Stock {
            masks: self.first.masks.clone(),
            layers,
            roads: roads.into_values().collect(),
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
