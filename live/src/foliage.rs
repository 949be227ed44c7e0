//! The world's plants under edits. Painting, erasing and regenerating are recorded as the entries
//! that they change in the foliage layers, so replaying them scatters nothing. Erasing also leaves a
//! clearing, which takes the plants that other rules would grow there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openacre_baker::Fingerprint;
use openacre_baker::foliage::{FoliageFiles, FoliagePlan};
use openacre_baker::spatial_hash::{Handle, SpatialHash};
use openacre_foliage::{
    Area, Brush, Clearing, Editor, Exclusion, HandEdits, Id, Layer, Layers, Region, Site, Species,
};
use openacre_protocol::edit::{EditError, ErrorCode, Op};
use rustc_hash::FxHashMap;

use crate::changes::Changes;
use crate::journal::{Operation, OperationId, Outcome, Part, PlantChange, PlantEntry, Record};
use crate::limits::{self, SPATIAL_HASH_SIDE};
use crate::log::EditLog;
use crate::terrain::RoadPath;

/// An entry's id, and whether it is the procedural layer's.
type Key = (u64, bool);

/// A record of a snapshot has at most this many entries.
const ENTRIES_IN_A_PART: usize = 4096;

/// What a saved index keeps: the changed entries, and the operations that keep plants off.
pub(crate) type Saved = (Vec<(Key, Option<PlantEntry>)>, Vec<OperationId>);

#[derive(Clone)]
pub(crate) struct FoliageEdits {
    pub(crate) species: Vec<Species>,
    /// As the world's files have them.
    original: Arc<FoliageFiles>,
    originals_by_area: Arc<SpatialHash<Id>>,
    /// Where each plant that the hand layer moves came from, and where it went.
    moves: BTreeMap<Id, [Area; 2]>,
    /// The entries that differ from the layer files'. `None` is one that was dropped.
    changed: BTreeMap<Key, Option<(PlantEntry, Handle)>>,
    changed_by_area: SpatialHash<Id>,
    /// By the id that release 0.1.0 gave an imported plant, its id now; and the other way round.
    renamed: Arc<[FxHashMap<u64, u64>; 2]>,
    bare: BTreeMap<OperationId, Handle>,
    bare_by_area: SpatialHash<(OperationId, Bare)>,
    /// Entries that are changed by an operation which has been applied or undone since the last rebuild.
    dirty: BTreeSet<Key>,
    /// Where those operations lie.
    dirty_areas: Vec<Area>,
}

/// Ground that an operation keeps plants off, or lets them back onto.
#[derive(Clone)]
enum Bare {
    /// It keeps grass off too.
    Road(Exclusion),
    Clearing(Clearing),
}

impl Bare {
    fn of(operation: Operation<'_>, region: Region) -> Option<Self> {
        let (asked, restores) = match operation.op {
            Op::Road(_) => return Some(Self::Road(Exclusion::new(region, 0.0))),
            Op::EraseFoliage(asked) => (asked, false),
            Op::RegenerateFoliage(asked) if asked.discard_hand_work => (asked, true),
            _ => return None,
        };
        let mut clearing = Clearing::new(region);
        (clearing.species, clearing.restores) = (asked.foliage.clone(), restores);
        (clearing.strength, clearing.seed) = (asked.strength as f32, operation.seed());
        Some(Self::Clearing(clearing))
    }
}

/// Where an operation changes plants, if it does.
pub(crate) fn region_of(operation: Operation<'_>) -> Result<Option<Region>, EditError> {
    let region = match operation.op {
        Op::Road(road) => Region::path(&RoadPath::new(road, None).center_line(), road.width),
        Op::PaintFoliage(asked) | Op::EraseFoliage(asked) | Op::RegenerateFoliage(asked) => {
            Region::circle([asked.center[0], asked.center[2]], asked.radius)
        }
        _ => match operation.outcome.plant_at {
            Some(at) => Region::circle(at, 0.001),
            None => return Ok(None),
        },
    };
    region
        .map(Some)
        .map_err(|cause| EditError::new(ErrorCode::InvalidValue, cause))
}

fn point(at: [f64; 2]) -> Area {
    Area::new(at, at)
}

impl FoliageEdits {
    pub(crate) fn new(plan: &FoliagePlan<'_>) -> Self {
        plan.with_site(point([0.0; 2]), |site| Self::over(plan.files(), site))
    }

    fn over(original: FoliageFiles, site: &Site<'_>) -> Self {
        let Layers {
            hand,
            imported,
            procedural,
            ..
        } = &original.layers;
        let entries = [hand]
            .into_iter()
            .chain(imported)
            .chain(procedural)
            .flat_map(|it| &it.entries);
        // An entry also hides the scattered plant with its id, wherever that would stand.
        let places = entries.flat_map(|(&id, entry)| {
            site.scattered_positions(id)
                .chain([entry.position_xz()])
                .map(move |at| (point(at), id))
        });
        let moves = hand.entries.iter().filter_map(|(&id, entry)| {
            let home = original.layers.original_position(site, id)?;
            (home != entry.position_xz()).then(|| (id, [home, entry.position_xz()].map(point)))
        });
        let pairs = original
            .former_ids
            .iter()
            .map(|(former, id)| (former.0, id.0));
        Self {
            renamed: [
                pairs.clone().collect(),
                pairs.map(|(former, id)| (id, former)).collect(),
            ]
            .into(),
            originals_by_area: SpatialHash::new(SPATIAL_HASH_SIDE, places.collect()).into(),
            moves: moves.collect(),
            species: site.species.to_vec(),
            original: original.into(),
            changed: BTreeMap::new(),
            changed_by_area: SpatialHash::new(SPATIAL_HASH_SIDE, Vec::new()),
            bare: BTreeMap::new(),
            bare_by_area: SpatialHash::new(SPATIAL_HASH_SIDE, Vec::new()),
            dirty: BTreeSet::new(),
            dirty_areas: Vec::new(),
        }
    }

    /// Adds all that indexing reads of the layer files.
    pub(crate) fn fingerprint(&self, print: &mut Fingerprint) {
        let layers = &self.original.layers;
        for layer in [&layers.hand].into_iter().chain(&layers.procedural) {
            print.list(&Vec::from_iter(layer.entries.keys().map(|it| it.0)));
        }
        print.list(&Vec::from_iter(
            self.original.former_ids.iter().map(|it| it.0.0),
        ));
    }

    /// Call it once rebuilt.
    pub(crate) fn saved(&self) -> Saved {
        let entries =
            (self.changed.iter()).map(|(&key, it)| (key, it.as_ref().map(|it| it.0.clone())));
        (entries.collect(), self.bare.keys().copied().collect())
    }

    pub(crate) fn restore(&mut self, (entries, bare): Saved, log: &EditLog) {
        for (key, entry) in entries {
            self.put(key, Some(entry));
        }
        for id in bare {
            let record = log.record(id.record());
            self.set_bare(
                record.operation(id),
                region_of(record.operation(id)).ok().flatten(),
            );
        }
    }

    /// Notes that an operation, which lies in `region`, is now applied or is not. A snapshot's has none.
    pub(crate) fn index(
        &mut self,
        operation: Operation<'_>,
        is_applied: bool,
        region: Option<Region>,
    ) {
        let plants = operation.plants().iter();
        let id_now = |id| self.renamed[0].get(&id).copied().unwrap_or(id);
        self.dirty
            .extend(plants.map(|it| (id_now(it.id), it.procedural)));
        self.dirty_areas.extend(region.as_ref().map(Region::bounds));
        self.set_bare(operation, region.filter(|_| is_applied));
    }

    /// A plant that the hand layer moves can come or go at either end, whichever an operation lay over.
    pub(crate) fn ends_of_move(&self, id: u64) -> impl Iterator<Item = Area> + use<> {
        self.moves.get(&Id(id)).copied().into_iter().flatten()
    }

    /// Where the layers have the plant with this id, if they do.
    pub(crate) fn stored_position(&self, id: Id) -> Option<[f64; 2]> {
        let changed =
            [false, true].map(|it| self.changed.get(&(id.0, it)).and_then(Option::as_ref));
        let changed = changed
            .into_iter()
            .flatten()
            .map(|it| it.0.to_entry().position_xz());
        { changed }
            .next()
            .or_else(|| Some(self.original.layers.entry(id)?.position_xz()))
    }

    /// Records that bring the layers to what they were last rebuilt as. The terrain's must follow them,
    /// to replace what their roads do to it.
    pub(crate) fn folded(&self, log: &EditLog) -> Vec<Record> {
        let (entries, bare) = self.saved();
        let fold = |id: OperationId| {
            let record = log.record(id.record());
            let operation = record.operation(id);
            let mut folded = Record::folded(operation.op.clone());
            if let Op::Road(road) = &mut folded.edit.op {
                road.paint = None;
            } else {
                folded.outcomes.push_mut(Outcome::default()).seed = Some(operation.seed());
            }
            folded
        };
        let change = |((id, procedural), entry): &(Key, Option<PlantEntry>)| PlantChange {
            id: *id,
            procedural: *procedural,
            entry: entry.clone(),
        };
        let parts = (entries.chunks(ENTRIES_IN_A_PART))
            .map(|it| Part::Plants(it.iter().map(change).collect()));
        (bare.into_iter().map(fold).chain(parts.map(Record::of_part))).collect()
    }

    /// With no `region`, the operation is not applied.
    fn set_bare(&mut self, operation: Operation<'_>, region: Option<Region>) {
        if let Some(handle) = self.bare.remove(&operation.id) {
            self.bare_by_area.remove(handle);
        }
        if let Some((area, bare)) =
            region.and_then(|it| Some((it.bounds(), Bare::of(operation, it)?)))
        {
            let handle = self.bare_by_area.push(area, (operation.id, bare));
            self.bare.insert(operation.id, handle);
        }
    }

    /// With no `change`, the entry is as its layer file has it.
    fn put(&mut self, key @ (id, is_procedural): Key, change: Option<Option<PlantEntry>>) {
        if let Some(Some((_, handle))) = self.changed.remove(&key) {
            self.changed_by_area.remove(handle);
        }
        let layer = if is_procedural {
            self.original.layers.procedural.as_ref()
        } else {
            Some(&self.original.layers.hand)
        };
        let is_in_file = layer.is_some_and(|it| it.entries.contains_key(&Id(id)));
        if let Some(entry) = change.filter(|it| it.is_some() || is_in_file) {
            let place = |entry: PlantEntry| {
                let at = point(entry.to_entry().position_xz());
                (entry, self.changed_by_area.push(at, Id(id)))
            };
            let entry = entry.map(place);
            self.changed.insert(key, entry);
        }
    }

    /// Gives each dirty entry the value from the last applied operation that changes it.
    pub(crate) fn rebuild(&mut self, log: &EditLog, changes: &mut Changes) {
        let mut entries_of = BTreeMap::new();
        for key in std::mem::take(&mut self.dirty) {
            let mut entry_from = |plant: u64, id: OperationId| {
                let plants = entries_of.entry(id).or_insert_with(|| {
                    let record = log.record(id.record());
                    let plants = record.operation(id).plants().iter();
                    BTreeMap::from_iter(plants.map(|it| ((it.id, it.procedural), it.entry.clone())))
                });
                plants.remove(&(plant, key.1))
            };
            let mut ids = [key.0]
                .into_iter()
                .chain(self.renamed[1].get(&key.0).copied());
            let change = ids.find_map(|plant| {
                log.changing_plant(plant)
                    .find_map(|it| entry_from(plant, it))
            });
            self.put(key, change);
            self.dirty_areas.extend(self.ends_of_move(key.0));
        }
        changes.areas.append(&mut self.dirty_areas);
    }

    /// The layers as they now are: all of them, or at least all that bears on `areas`.
    pub(crate) fn files(&self, areas: Option<&[Area]>) -> FoliageFiles {
        let areas = areas.unwrap_or(&[Area::ALL]);
        let near = areas.iter().flat_map(|&it| {
            self.originals_by_area
                .touching(it)
                .chain(self.changed_by_area.touching(it))
        });
        let ids: BTreeSet<Id> = near.copied().collect();
        let edited = |original: &Layer, is_procedural: Option<bool>| {
            let entry = |id: &Id| match is_procedural.and_then(|it| self.changed.get(&(id.0, it))) {
                Some(change) => change.as_ref().map(|(entry, _)| entry.to_entry()),
                None => original.entries.get(id).cloned(),
            };
            let mut layer = Layer::new(original.kind);
            layer.entries = ids
                .iter()
                .filter_map(|id| Some((*id, entry(id)?)))
                .collect();
            layer
        };
        let (original, mut layers) = (&self.original.layers, Layers::default());
        layers.hand = edited(&original.hand, Some(false));
        layers.imported = original
            .imported
            .iter()
            .map(|it| edited(it, None))
            .collect();
        layers.procedural = original
            .procedural
            .as_ref()
            .map(|it| edited(it, Some(true)));
        let whole = areas.iter().copied().reduce(Area::union);
        let near = whole
            .into_iter()
            .flat_map(|it| self.bare_by_area.touching(it));
        let (mut roads, mut clearings) = (Vec::new(), Vec::new());
        for bare in BTreeMap::from_iter(near.cloned()).into_values() {
            match bare {
                Bare::Road(it) => roads.push(it),
                Bare::Clearing(it) => clearings.push(it),
            }
        }
        FoliageFiles {
            masks: self.original.masks.clone(),
            layers,
            roads,
            clearings,
            former_ids: self.original.former_ids.clone(),
            warnings: self.original.warnings.clone(),
        }
    }
}

/// What a foliage operation, or a road, does to the plants in `region`.
pub(crate) fn plant_changes(
    op: &Op,
    region: Region,
    seed: u64,
    site: &Site<'_>,
    before: &Layers,
) -> Result<Vec<PlantChange>, EditError> {
    let (mut editor, mut brush) = (Editor::new(before.clone()), Brush::new(region));
    let asked = match op {
        Op::PaintFoliage(asked) | Op::EraseFoliage(asked) | Op::RegenerateFoliage(asked) => {
            Some(asked)
        }
        _ => None,
    };
    let species = asked.and_then(|it| it.foliage.as_ref());
    let species = species.map(|it| species_named(it, site)).transpose()?;
    (brush.strength, brush.seed) = (asked.map_or(1.0, |it| it.strength as f32), seed);
    let done = match op {
        Op::PaintFoliage(_) => editor.paint(
            site,
            species.ok_or_else(|| {
                EditError::new(ErrorCode::InvalidValue, "foliage: name the type to paint")
            })?,
            &brush,
        ),
        Op::RegenerateFoliage(asked) => {
            let hand_work = if asked.discard_hand_work {
                HandEdits::Discard
            } else {
                HandEdits::Keep
            };
            editor.regenerate(site, &brush.region, species, hand_work)
        }
        _ => editor.erase(site, species, &brush),
    };
    done.map_err(|cause| EditError::new(ErrorCode::InvalidValue, cause))?;
    Ok(changes_between(before, editor.layers()))
}

/// The id of the one plant that an operation names.
pub(crate) fn plant_named_by(op: &Op) -> Option<Id> {
    match op {
        Op::RemovePlant { plant } => limits::plant_id(plant).ok(),
        Op::ReplacePlant(asked) => limits::plant_id(&asked.plant).ok(),
        _ => None,
    }
}

/// What an operation does to the one plant that it names; `None` if that does not stand on this site.
pub(crate) fn change_of_one_plant(
    op: &Op,
    id: Id,
    site: &Site<'_>,
    before: &Layers,
) -> Result<Option<Outcome>, EditError> {
    let refuse = |cause| EditError::new(ErrorCode::InvalidValue, cause);
    let Some(mut plant) = before.plant(site, id).map_err(refuse)? else {
        return Ok(None);
    };
    let mut editor = Editor::new(before.clone());
    let done = if let Op::ReplacePlant(asked) = op {
        plant.species = species_named(&asked.foliage, site)?;
        plant.scale = asked.scale.map_or(plant.scale, |it| it.map(|it| it as f32));
        editor.place(site, &[plant])
    } else {
        editor.delete(site, &[id])
    };
    done.map_err(refuse)?;
    Ok(Some(Outcome {
        plants: changes_between(before, editor.layers()),
        plant_at: Some(plant.position_xz()),
        ..Outcome::default()
    }))
}

fn species_named(name: &str, site: &Site<'_>) -> Result<u32, EditError> {
    site.species_named(name).map_err(|cause| {
        EditError::new(
            ErrorCode::NoSuchFoliage,
            format!("foliage: {}", cause.message),
        )
    })
}

fn changes_between(before: &Layers, after: &Layers) -> Vec<PlantChange> {
    let procedural = (before.procedural.iter().zip(&after.procedural))
        .flat_map(|(old, new)| differences(old, new, true));
    (differences(&before.hand, &after.hand, false).chain(procedural)).collect()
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
