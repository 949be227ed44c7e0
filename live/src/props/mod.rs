//! The world's props and collision bodies under edits: which have changed, how, and where they all are now.
//!
//! Both are *objects* here. A prop and its bodies share a name, so they move and go together, but each
//! is cut by itself, since a body may have shapes of its own.

mod edited;
mod folded;
mod fracture;
mod ground;
mod indexing;
mod object;
mod operations;
mod pieces;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openacre_baker::assets::Model;
use openacre_baker::props::{Objects, Props, affected_area, area_under};
use openacre_baker::spatial_hash::{Handle, SpatialHash};
use openacre_baker::{Fingerprint, Inputs};
use openacre_foliage::Area;
use openacre_mesh_core::matrix;
use openacre_protocol::edit::{EditError, ErrorCode, Fracture, Op, Piece, Place};
use openacre_worldpart::{CellKey, ContentHash, NameId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub(crate) use operations::NamedObjects;

use crate::changes::{Changes, Scope};
use crate::checkpoints::Checkpoints;
use crate::history::{History, RecentStates, Sources, State};
use crate::journal::{OperationId, Part};
use crate::lifts::Lifts;
use crate::limits::SPATIAL_HASH_SIDE;
use crate::log::EditLog;
use crate::store::{List, Store};
use crate::tool::Tool;
use edited::{EditedObject, Placement, SavedObject};
use object::{CutMesh, CutShape, Object};
use operations::cuttable_prop_of;

/// The world file's props are numbered first, then its bodies. After those, each operation has two
/// numbers, for a prop that it may place and for that one's body.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ObjectId(u64);

impl ObjectId {
    const FIRST: Self = Self(0);
    const LAST: Self = Self(u64::MAX);

    /// This one, and those after it.
    fn onwards(self) -> impl Iterator<Item = Self> {
        (self.0..).map(Self)
    }
}

/// The kinds of list in the store.
#[derive(Clone, Copy)]
enum Table {
    /// For each object, the steps of its history.
    Cuts,
    /// For each object, the transform of each of those steps' tools.
    ToolTransforms,
    /// For each area cut, the objects in its way.
    Targets,
}

impl Table {
    fn of(self, key: u64) -> List {
        [self as u64, key]
    }
}

/// What a saved index keeps of the edited objects.
pub(crate) type Saved = Vec<(ObjectId, SavedObject)>;

#[derive(Clone)]
pub(crate) struct PropEdits<'a> {
    inputs: Inputs<'a>,
    originals_by_name: Arc<FxHashMap<&'a str, Vec<ObjectId>>>,
    originals_by_area: Arc<SpatialHash<ObjectId>>,
    /// The objects that are not as the world file has them, each with its entry in `edited_by_area`.
    edited: BTreeMap<ObjectId, (EditedObject<'a>, Handle)>,
    edited_by_area: SpatialHash<ObjectId>,
    edited_by_cell: BTreeSet<(CellKey, ObjectId)>,
    /// Only those that edits have placed.
    placed_by_name: BTreeSet<(String, ObjectId)>,
    lifts: Lifts<ObjectId>,
    pub(crate) store: Store,
    /// What cells now show of each edited object.
    built: BTreeMap<ObjectId, Built>,
    recent: RecentStates<CutMesh>,
    /// What a rehearsal has built, by the chain of its cuts, which the next rebuild may take.
    rehearsed: FxHashMap<ContentHash, Built>,
    /// Those for which `built` may be out of date.
    dirty: BTreeSet<ObjectId>,
    /// Objects whose checkpoints are out of date.
    unsaved: BTreeSet<ObjectId>,
}

/// An edited object's geometry, and what it was built from.
#[derive(Clone)]
struct Built {
    hash: ContentHash,
    cell: CellKey,
    area: Area,
    state: State<CutMesh>,
    shape: CutShape,
}

impl<'a> PropEdits<'a> {
    pub(crate) fn new(inputs: Inputs<'a>) -> Self {
        let Objects { props, bodies, .. } = inputs.objects;
        let props = (0..).map_while(|it| {
            props
                .get(it)
                .map(|prop| (props.name(it), prop.bounds, prop.foot))
        });
        let bodies = (0..).map_while(|it| {
            bodies
                .get(it)
                .map(|body| (bodies.name(it), body.bounds, body.foot))
        });
        let (mut by_name, mut areas) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        let mut feet = Vec::new();
        for (id, (name, bounds, foot)) in ObjectId::FIRST.onwards().zip(props.chain(bodies)) {
            by_name.entry(name).or_default().push(id);
            areas.push((affected_area(bounds), id));
            feet.extend(foot.map(|it| (id, it)));
        }
        by_name.remove("");
        Self {
            inputs,
            originals_by_name: by_name.into(),
            originals_by_area: SpatialHash::new(SPATIAL_HASH_SIDE, areas).into(),
            edited: BTreeMap::new(),
            edited_by_area: SpatialHash::new(SPATIAL_HASH_SIDE, Vec::new()),
            edited_by_cell: BTreeSet::new(),
            placed_by_name: BTreeSet::new(),
            lifts: Lifts::new(feet.into_iter()),
            store: Store::default(),
            built: BTreeMap::new(),
            recent: RecentStates::default(),
            rehearsed: FxHashMap::default(),
            dirty: BTreeSet::new(),
            unsaved: BTreeSet::new(),
        }
    }

    /// Adds all that indexing reads of the world file's props, bodies and assets.
    pub(crate) fn fingerprint(&self, print: &mut Fingerprint) {
        let add_model = |print: &mut Fingerprint, model: &Model| {
            let centred = model.stored_transform(&matrix::IDENTITY);
            print.value(model.hash).value(model.bounds(&centred));
        };
        for object in self.original_ids().filter_map(|id| self.original(id)) {
            print
                .value(object.hash())
                .value(object.bounds())
                .value([object.can_be_cut(), object.foot().is_some()].map(u8::from));
            match object {
                Object::Prop(prop) => add_model(print.value(prop.anchor), prop.model),
                Object::Body(body) => _ = print.value(body.anchor),
            }
        }
        let any_cell = CellKey::new(NameId::NONE, 0, 0);
        let assets = self.inputs.source.assets.iter();
        for model in assets.filter_map(|it| self.inputs.library.engine_asset(&it.name).ok()) {
            add_model(print, model);
            let body = model.body_at(any_cell, "".into(), &matrix::IDENTITY);
            print.value(body.map(|it| Object::Body(it).hash()).unwrap_or_default());
        }
    }

    pub(crate) fn saved(&self) -> Saved {
        (self.edited.iter().map(|(&id, it)| (id, it.0.saved()))).collect()
    }

    pub(crate) fn restore(&mut self, objects: Saved, store: Store, log: &EditLog) {
        self.store = store;
        for (id, saved) in objects {
            let placed = || self.as_it_first_was(id, log).map(Placement::new);
            let first = self.original_placement(id).or_else(placed);
            self.put(id, first.map(|it| EditedObject::restored(it, saved)));
        }
    }

    /// Those of the objects that are not removed.
    pub(crate) fn histories(&self) -> impl Iterator<Item = &History> {
        let edits = self.edited.values().map(|it| &it.0.edits);
        edits.filter(|it| !it.is_removed).map(|it| &it.cuts)
    }

    /// The first id that is not one of the world file's.
    fn first_placed_id(&self) -> ObjectId {
        let Objects { props, bodies, .. } = self.inputs.objects;
        ObjectId((props.len() + bodies.len()) as u64)
    }

    fn original_ids(&self) -> impl Iterator<Item = ObjectId> + use<> {
        (0..self.first_placed_id().0).map(ObjectId)
    }

    /// The id of the prop that an operation places. Its body has the next.
    fn id_placed_by(&self, operation: OperationId) -> ObjectId {
        ObjectId(self.first_placed_id().0 + 2 * operation.0)
    }

    /// An object as the world file has it; `None` if an edit placed it.
    fn original(&self, id: ObjectId) -> Option<Object<'a>> {
        let Objects { props, bodies, .. } = self.inputs.objects;
        let index = usize::try_from(id.0).ok()?;
        let body = || bodies.get(index - props.len()).map(Object::Body);
        props.get(index).map(Object::Prop).or_else(body)
    }

    fn original_placement(&self, id: ObjectId) -> Option<Placement<'a>> {
        let mut placement = Placement::new(self.original(id)?);
        placement.has_own_name = self.is_one_thing(placement.object.name());
        Some(placement)
    }

    fn placed_by(&self, id: ObjectId) -> Option<OperationId> {
        Some(OperationId(id.0.checked_sub(self.first_placed_id().0)? / 2))
    }

    /// The operation that placed an object; `None` for one of the world file's.
    fn placing(&self, id: ObjectId, log: &EditLog) -> Option<Place> {
        let operation = self.placed_by(id)?;
        match log.record(operation.record()).operation(operation).op {
            Op::Place(place) => Some(place.clone()),
            _ => None,
        }
    }

    /// An object as the world file has it, or as an edit placed it.
    fn as_it_first_was(&self, id: ObjectId, log: &EditLog) -> Option<Object<'a>> {
        self.original(id).or_else(|| {
            let mut objects = self
                .objects_placed_by(&self.placing(id, log)?)
                .ok()?
                .into_iter();
            objects.nth((id.0 - self.id_placed_by(self.placed_by(id)?).0) as usize)
        })
    }

    fn edited(&self, id: ObjectId) -> Option<&EditedObject<'a>> {
        self.edited.get(&id).map(|(object, _)| object)
    }

    /// Where an object now is; `None` if it is removed, or was never placed.
    fn placement(&self, id: ObjectId) -> Option<Placement<'a>> {
        match self.edited(id) {
            Some(edited) => (!edited.edits.is_removed).then(|| edited.placement.clone()),
            None => self.original_placement(id),
        }
    }

    /// Takes an object out of the tables, to be changed and [`put`](Self::put) back.
    fn take(&mut self, id: ObjectId) -> Option<EditedObject<'a>> {
        self.dirty.insert(id);
        let Some((edited, handle)) = self.edited.remove(&id) else {
            return self
                .original_placement(id)
                .map(|it| EditedObject::new(id, it));
        };
        let object = &edited.placement.object;
        self.edited_by_area.remove(handle);
        self.edited_by_cell.remove(&(object.cell(), id));
        self.placed_by_name.remove(&(object.name().to_owned(), id));
        Some(edited)
    }

    /// With `None`, the object is as the world file has it, or does not exist.
    fn put(&mut self, id: ObjectId, edited: Option<EditedObject<'a>>) {
        if self.edited.contains_key(&id) {
            self.take(id);
        }
        self.dirty.insert(id);
        let Some(edited) = edited else { return };
        let object = &edited.placement.object;
        if id >= self.first_placed_id() {
            self.placed_by_name.insert((object.name().to_owned(), id));
        }
        self.edited_by_cell.insert((object.cell(), id));
        let handle = self.edited_by_area.push(edited.placement.area(), id);
        self.edited.insert(id, (edited, handle));
    }

    /// The objects that are over `area`, or that the world file puts there.
    fn ids_over(&self, area: Area) -> impl Iterator<Item = ObjectId> {
        (self.originals_by_area.touching(area))
            .chain(self.edited_by_area.touching(area))
            .copied()
    }

    fn ids_named(&self, name: &str) -> Vec<ObjectId> {
        let originals = self.originals_by_name.get(name).into_iter().flatten();
        let all = (name.to_owned(), ObjectId::FIRST)..=(name.to_owned(), ObjectId::LAST);
        let placed = self.placed_by_name.range(all).map(|it| &it.1);
        originals.chain(placed).copied().collect()
    }

    /// As they now are.
    fn objects_named(&self, name: &str) -> NamedObjects<'a> {
        let ids = self.ids_named(name).into_iter();
        ids.filter_map(|id| Some((id, self.placement(id)?)))
            .collect()
    }

    /// What the objects with this name now lie over.
    pub(crate) fn areas_named(&self, name: &str) -> Vec<Area> {
        let objects = self.objects_named(name).into_iter();
        (objects.map(|it| area_under(it.1.largest_bounds()))).collect()
    }

    /// The triangles of the props over `area` that have not been cut yet, all of which a first cut reads.
    pub(crate) fn uncut_triangles_over(&self, area: Area) -> usize {
        let uncut = (self.ids_over(area)).filter(|id| {
            self.built
                .get(id)
                .is_none_or(|it| it.state.content.0.is_none())
        });
        let placements = uncut.filter_map(|id| self.placement(id));
        let over = placements.filter(|it| area_under(it.largest_bounds()).overlap(&area).is_some());
        (over.filter_map(|it| Some(it.object.as_prop()?.model.triangle_count()))).sum()
    }

    /// As the world file has them.
    pub(crate) fn originals_named(&self, name: &str) -> NamedObjects<'a> {
        let ids = self.originals_by_name.get(name).into_iter().flatten();
        (ids.filter_map(|&id| Some((id, self.original_placement(id)?)))).collect()
    }

    /// The pieces of a prop as it was last rebuilt.
    pub(crate) fn fracture(&self, asked: &Fracture) -> Result<Vec<Piece>, EditError> {
        let objects = self.objects_named(&asked.prop);
        let prop = &cuttable_prop_of(&objects, &asked.prop)?.object;
        let state = self.built.get(&objects[0].0).map(|it| &it.state.content);
        let mesh = prop
            .mesh(state)
            .map_err(|cause| EditError::new(ErrorCode::BuildFailed, cause))?;
        let shown = self.shown(objects[0].0).map(|it| it.object.transform());
        fracture::pieces_of(&mesh, &shown.unwrap_or(prop.transform()), asked)
    }

    /// With `None`, forgets the last one's.
    pub(crate) fn take_from_rehearsal(&mut self, rehearsal: Option<Self>) {
        let built = rehearsal.into_iter().flat_map(|it| it.built.into_values());
        self.rehearsed = built.map(|it| (it.state.chain(), it)).collect();
    }

    /// Brings `current` up to date, and also returns why any cut failed.
    fn replay(
        &self,
        current: Option<&Built>,
        edited: &EditedObject<'_>,
        log: &EditLog,
        checkpoints: &Checkpoints,
    ) -> (Built, Vec<String>) {
        let (object, cuts) = (&edited.placement.object, &edited.edits.cuts);
        let step = |mesh: &mut CutMesh, id: OperationId| {
            let record = log.record(id.record());
            if let Some(Part::Mesh(folded)) = &record.part {
                match folded::unfold(folded) {
                    Some(unfolded) => *mesh = unfolded,
                    None => log.note_damage(id.record(), "its mesh is malformed"),
                }
            }
            let to_own_space = edited.tool_transform(&self.store, id);
            (Tool::of(record.operation(id)))
                .map_or(Ok(()), |it| object.cut(mesh, &it, &to_own_space))
        };
        let mut warnings = Vec::new();
        // A move alone keeps the shape.
        let same = current.filter(|it| it.state.chain() == cuts.chain());
        let (state, shape) = match same.or(self.rehearsed.get(&cuts.chain())) {
            Some(it) => (cuts.state_of(it.state.content.clone()), it.shape.clone()),
            None => {
                let sources = Sources {
                    steps: &self.store,
                    recent: &self.recent,
                    checkpoints,
                };
                let state = cuts.replay(current.map(|it| &it.state), &sources, &mut warnings, step);
                let old = current.map_or(&CutShape::Unchanged, |it| &it.shape);
                let shape = object.shape_of(&state.content, old, &self.inputs.source.detail);
                (
                    state,
                    shape.map_err(|it| warnings.push(it)).unwrap_or_default(),
                )
            }
        };
        let built = Built {
            hash: edited.hash(),
            cell: object.cell(),
            area: edited.placement.area(),
            state,
            shape,
        };
        (built, warnings)
    }

    /// Replays the objects that have changed, in parallel.
    pub(crate) fn rebuild(
        &mut self,
        log: &EditLog,
        checkpoints: &Checkpoints,
        changes: &mut Changes,
    ) {
        let mut dirty = Vec::from_iter(std::mem::take(&mut self.dirty));
        dirty.retain(|id| {
            let wanted = self.edited.get_mut(id).map(|(edited, _)| {
                edited.edits.cuts.rehash(&mut self.store);
                edited.hash()
            });
            wanted != self.built.get(id).map(|it| it.hash)
        });
        let replay = |id: &ObjectId| {
            Some(self.replay(self.built.get(id), self.edited(*id)?, log, checkpoints))
        };
        let replayed: Vec<_> = dirty.par_iter().map(replay).collect();
        for (id, replayed) in dirty.into_iter().zip(replayed) {
            let current = self.built.remove(&id);
            let old = current.as_ref().map(|it| (it.cell, it.area));
            let new_chain = replayed.as_ref().map(|it| it.0.state.chain());
            if let Some(Built { state, .. }) = current
                && state.content.0.is_some()
                && Some(state.chain()) != new_chain
            {
                self.recent.push(state, &CutMesh::default());
            }
            let original = (self.original(id)).map(|it| (it.cell(), affected_area(it.bounds())));
            let new = replayed.map(|(built, warnings)| {
                changes.warnings.extend(warnings);
                self.unsaved.insert(id);
                let built = self.built.entry(id).or_insert(built);
                (built.cell, built.area)
            });
            for (cell, area) in [old.or(original), new.or(original)].into_iter().flatten() {
                changes.cells.insert(cell);
                changes.areas.push(area);
            }
        }
    }

    /// Call it once rebuilt.
    pub(crate) fn save(&mut self, checkpoints: &Checkpoints) {
        for id in std::mem::take(&mut self.unsaved) {
            let cuts = (self.edited(id).map(|it| &it.edits.cuts)).filter(|it| !it.is_empty());
            if let Some((cuts, built)) = cuts.zip(self.built.get(&id)) {
                cuts.save(&built.state.content, &self.store, checkpoints);
            }
        }
    }

    /// The objects in a scope's cells or near them, or all objects.
    fn ids_in(&self, scope: Option<&Scope>) -> BTreeSet<ObjectId> {
        let Some(scope) = scope else {
            return (self.original_ids().chain(self.edited.keys().copied())).collect();
        };
        let mut ids: BTreeSet<_> = (scope.areas.iter().flat_map(|&it| self.ids_over(it))).collect();
        let Objects { props, bodies, .. } = self.inputs.objects;
        for &cell in &scope.cells {
            let own_bodies = bodies.range_in_cell(cell).map(|it| it + props.len());
            let originals = props.range_in_cell(cell).chain(own_bodies);
            ids.extend(originals.map(|it| ObjectId(it as u64)));
            let all = (cell, ObjectId::FIRST)..=(cell, ObjectId::LAST);
            ids.extend(self.edited_by_cell.range(all).map(|it| it.1));
        }
        ids
    }

    /// The props and bodies as they were last rebuilt, not yet sorted.
    pub(crate) fn objects(&self, scope: Option<&Scope>) -> Objects<'_> {
        let current = |id| {
            let shape = self
                .built
                .get(&id)
                .map_or(&CutShape::Unchanged, |it| &it.shape);
            self.shown(id)
                .map_or(Vec::new(), |it| it.object.with_shape(shape))
        };
        let Objects { props, bodies, .. } = self.inputs.objects;
        let mut objects = Objects::default();
        for id in self.ids_in(scope) {
            let is_unedited = id < self.first_placed_id()
                && !self.edited.contains_key(&id)
                && !self.built.contains_key(&id)
                && self.lifts.of(id).is_none();
            if is_unedited {
                match (id.0 as usize).checked_sub(props.len()) {
                    None => objects.props.push_from(props, id.0 as usize),
                    Some(body) => objects.bodies.push_from(bodies, body),
                }
                continue;
            }
            for piece in current(id) {
                match piece {
                    Object::Prop(prop) => objects.props.push(prop),
                    Object::Body(body) => objects.bodies.push(body),
                }
            }
            let placement = self.edited(id).map(|it| &it.placement);
            if let Some(it) = placement.filter(|it| !it.pose.properties.is_empty()) {
                (objects.prop_properties).insert(it.object.name(), &it.pose.properties);
            }
        }
        objects
    }

    /// The props that plants keep clear of. Where the world file puts one stays clear too, so that no
    /// tree springs up when a wall is knocked down.
    pub(crate) fn avoided_by_plants(&self, scope: Option<&Scope>) -> Props<'a> {
        let ids = self.ids_in(scope);
        let (originals, mut avoided) = (&self.inputs.objects.props, Props::default());
        for &id in ids.range(..ObjectId(originals.len() as u64)) {
            match self.lifts.of(id).and_then(|_| self.original_on_ground(id)) {
                Some(Object::Prop(lifted)) => avoided.push(lifted),
                _ => avoided.push_from(originals, id.0 as usize),
            }
        }
        let elsewhere = |&id: &ObjectId| {
            let placement = &self.edited(id)?.placement;
            let is_elsewhere = id >= self.first_placed_id() || placement.is_moved();
            placement.object.as_prop().filter(|_| is_elsewhere)
        };
        for prop in ids.iter().filter_map(elsewhere) {
            avoided.push(prop.clone());
        }
        avoided
    }
}
