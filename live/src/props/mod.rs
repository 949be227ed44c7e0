//! The world's props and collision bodies under edits: which have changed, how, and where they all are now.
//!
//! Both are *objects* here. A prop and its bodies share a name, so they move and go together, but each
//! is cut by itself, since a body may have shapes of its own.

mod edited;
mod fracture;
mod indexing;
mod object;
mod operations;

use std::collections::{BTreeMap, BTreeSet};

use openacre_baker::assets::Model;
use openacre_baker::props::{Objects, Props, affected_area};
use openacre_baker::spatial_hash::{Handle, SpatialHash};
use openacre_baker::{Fingerprint, Inputs};
use openacre_foliage::Area;
use openacre_mesh_core::matrix;
use openacre_protocol::edit::{EditError, ErrorCode, Fracture, Op, Piece};
use openacre_worldpart::{CellKey, ContentHash, NameId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub(crate) use operations::NamedObjects;

use crate::changes::{Changes, Scope};
use crate::checkpoints::Checkpoints;
use crate::history::{History, State};
use crate::journal::OperationId;
use crate::limits::SPATIAL_HASH_SIDE;
use crate::log::EditLog;
use crate::multimap::MultiMap;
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

/// What a snapshot keeps: the edited objects, and the targets of each area cut.
pub(crate) type Saved = (Vec<(ObjectId, SavedObject)>, MultiMap);

pub(crate) struct PropEdits<'a> {
    inputs: Inputs<'a>,
    originals_by_name: FxHashMap<&'a str, Vec<ObjectId>>,
    originals_by_area: SpatialHash<ObjectId>,
    /// The objects that are not as the world file has them, each with its entry in `edited_by_area`.
    edited: BTreeMap<ObjectId, (EditedObject<'a>, Handle)>,
    edited_by_area: SpatialHash<ObjectId>,
    edited_by_cell: BTreeSet<(CellKey, ObjectId)>,
    /// Only those that edits have placed.
    placed_by_name: BTreeSet<(String, ObjectId)>,
    /// For each area cut, applied or not, at least the objects that were in its way.
    area_cut_targets: MultiMap,
    /// What cells now show of each edited object.
    built: BTreeMap<ObjectId, Built>,
    /// Those for which `built` may be out of date.
    dirty: BTreeSet<ObjectId>,
    /// Objects whose checkpoints are out of date.
    unsaved: BTreeSet<ObjectId>,
}

/// An edited object's geometry, and what it was built from.
struct Built {
    hash: ContentHash,
    cell: CellKey,
    area: Area,
    state: State<CutMesh>,
    shape: CutShape,
}

impl Built {
    /// Brings `current` up to date, and also returns why any cut failed.
    fn replay(
        current: Option<Self>,
        edited: &EditedObject<'_>,
        log: &EditLog,
        checkpoints: &Checkpoints,
    ) -> (Self, Vec<String>) {
        let (object, cuts) = (&edited.placement.object, &edited.edits.cuts);
        let step = |mesh: &mut CutMesh, id: OperationId| {
            let tool = Tool::of(log.record(id.record()).operation(id).op).expect("only shapes cut");
            object.cut(mesh, &tool, &edited.edits.tool_transforms[&id])
        };
        let mut warnings = Vec::new();
        let (state, shape) = match current {
            // A move alone keeps the shape.
            Some(it) if it.state.chain == cuts.chain() => (it.state, it.shape),
            _ => {
                let current = current.map(|it| it.state);
                let state = cuts.replay(current, checkpoints, &mut warnings, step);
                let shape = object.shape_of(&state.content);
                let shape = shape.map_err(|it| warnings.push(it));
                (state, shape.unwrap_or(CutShape::Unchanged))
            }
        };
        let built = Self {
            hash: edited.hash(),
            cell: object.cell(),
            area: edited.placement.area(),
            state,
            shape,
        };
        (built, warnings)
    }
}

impl<'a> PropEdits<'a> {
    pub(crate) fn new(inputs: Inputs<'a>) -> Self {
        let Objects { props, bodies, .. } = inputs.objects;
        let props = (0..props.len()).map(|it| (props.name(it), props.bounds(it)));
        let bodies =
            (0..).map_while(|it| bodies.get(it).map(|body| (bodies.name(it), body.bounds)));
        let (mut by_name, mut areas) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (id, (name, bounds)) in ObjectId::FIRST.onwards().zip(props.chain(bodies)) {
            by_name.entry(name).or_default().push(id);
            areas.push((affected_area(bounds), id));
        }
        by_name.remove("");
        Self {
            inputs,
            originals_by_name: by_name,
            originals_by_area: SpatialHash::new(SPATIAL_HASH_SIDE, areas),
            edited: BTreeMap::new(),
            edited_by_area: SpatialHash::new(SPATIAL_HASH_SIDE, Vec::new()),
            edited_by_cell: BTreeSet::new(),
            placed_by_name: BTreeSet::new(),
            area_cut_targets: MultiMap::default(),
            built: BTreeMap::new(),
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
                .value(u8::from(object.can_be_cut()));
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

    /// Serialises as [`Saved`].
    pub(crate) fn saved(&mut self) -> (Vec<(ObjectId, SavedObject)>, &MultiMap) {
        self.area_cut_targets.compact();
        let objects = self.edited.iter().map(|(&id, it)| (id, it.0.saved()));
        (objects.collect(), &self.area_cut_targets)
    }

    pub(crate) fn restore(&mut self, (objects, area_cut_targets): Saved, log: &EditLog) {
        self.area_cut_targets = area_cut_targets;
        for (id, saved) in objects {
            let object = self.original(id).or_else(|| self.as_placed(id, log));
            self.put(id, object.map(|it| EditedObject::restored(it, saved)));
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

    /// An object as an edit placed it.
    fn as_placed(&self, id: ObjectId, log: &EditLog) -> Option<Object<'a>> {
        let operation = OperationId((id.0 - self.first_placed_id().0) / 2);
        let record = log.record(operation.record());
        let Op::Place(place) = record.operation(operation).op else {
            return None;
        };
        let mut objects = self.objects_placed_by(place).ok()?.into_iter();
        objects.nth((id.0 - self.id_placed_by(operation).0) as usize)
    }

    fn edited(&self, id: ObjectId) -> Option<&EditedObject<'a>> {
        self.edited.get(&id).map(|(object, _)| object)
    }

    /// Where an object now is; `None` if it is removed, or was never placed.
    fn placement(&self, id: ObjectId) -> Option<Placement<'a>> {
        match self.edited(id) {
            Some(edited) => (!edited.edits.is_removed).then(|| edited.placement.clone()),
            None => self.original(id).map(Placement::new),
        }
    }

    /// Takes an object out of the tables, to be changed and [`put`](Self::put) back.
    fn take(&mut self, id: ObjectId) -> Option<EditedObject<'a>> {
        self.dirty.insert(id);
        let Some((edited, handle)) = self.edited.remove(&id) else {
            return self.original(id).map(EditedObject::new);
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

    /// As the world file has them.
    pub(crate) fn originals_named(&self, name: &str) -> NamedObjects<'a> {
        let ids = self.originals_by_name.get(name).into_iter().flatten();
        (ids.filter_map(|&id| Some((id, Placement::new(self.original(id)?))))).collect()
    }

    /// The pieces of a prop as it was last rebuilt.
    pub(crate) fn fracture(&self, asked: &Fracture) -> Result<Vec<Piece>, EditError> {
        let objects = self.objects_named(&asked.prop);
        let prop = &cuttable_prop_of(&objects, &asked.prop)?.object;
        let state = self.built.get(&objects[0].0).map(|it| &it.state.content);
        let mesh = prop
            .mesh(state)
            .map_err(|cause| EditError::new(ErrorCode::BuildFailed, cause))?;
        fracture::pieces_of(&mesh, &prop.transform(), asked)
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
                edited.edits.cuts.rehash();
                edited.hash()
            });
            wanted != self.built.get(id).map(|it| it.hash)
        });
        let dirty = Vec::from_iter(dirty.into_iter().map(|id| (id, self.built.remove(&id))));
        let replay = |(id, current): (ObjectId, Option<Built>)| {
            let old = current.as_ref().map(|it| (it.cell, it.area));
            let edited = self.edited(id);
            let replayed = edited.map(|it| Built::replay(current, it, log, checkpoints));
            (id, old, replayed)
        };
        let replayed: Vec<_> = dirty.into_par_iter().map(replay).collect();
        for (id, old, replayed) in replayed {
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
                cuts.save(&built.state, checkpoints);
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
            let object = self.placement(id)?.object;
            match self.built.get(&id) {
                Some(built) => object.with_shape(&built.shape),
                None => Some(object),
            }
        };
        let Objects { props, bodies, .. } = self.inputs.objects;
        let mut objects = Objects::default();
        for id in self.ids_in(scope) {
            let is_unedited = id < self.first_placed_id()
                && !self.edited.contains_key(&id)
                && !self.built.contains_key(&id);
            if is_unedited {
                match (id.0 as usize).checked_sub(props.len()) {
                    None => objects.props.push_from(props, id.0 as usize),
                    Some(body) => objects.bodies.push_from(bodies, body),
                }
                continue;
            }
            match current(id) {
                Some(Object::Prop(prop)) => objects.props.push(prop),
                Some(Object::Body(body)) => objects.bodies.push(body),
                None => {}
            }
        }
        objects
    }

    /// The props that plants keep clear of. Where the world file puts one stays clear too, so that no
    /// tree springs up when a wall is knocked down.
    pub(crate) fn avoided_by_plants(&self, scope: Option<&Scope>) -> Props<'a> {
        let ids = self.ids_in(scope);
        let (originals, mut avoided) = (&self.inputs.objects.props, Props::default());
        for id in ids.range(..ObjectId(originals.len() as u64)) {
            avoided.push_from(originals, id.0 as usize);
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
