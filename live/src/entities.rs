//! The world's entities under edits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openacre_baker::props::{PlacedEntity, range_in_cell};
use openacre_baker::terrain::Terrain;
use openacre_baker::{Fingerprint, Inputs};
use openacre_foliage::Area;
use openacre_mesh_core::matrix::NO_ROTATION;
use openacre_protocol::edit::{
    AddEntity, ChangeEntity, EditError, ErrorCode, MoveEntity, Op, Properties,
};
use openacre_worldpart::{CellKey, Entity};
use rustc_hash::FxHashMap;

use crate::changes::Changes;
use crate::journal::{Name, Operation};
use crate::lifts::Lifts;
use crate::limits::{self, merged_properties};
use crate::log::EditLog;

/// An entity as it now is, with what it takes to say that again in a few operations.
#[derive(Clone)]
pub(crate) struct EditedEntity {
    placed: PlacedEntity,
    /// `None` for one of the world file's. Otherwise, its data layer.
    added_to: Option<Option<String>>,
    is_moved: bool,
    /// The last that an edit gave, before it was brought to unit length.
    rotation: Option<[f64; 4]>,
}

#[derive(Clone)]
pub(crate) struct EntityEdits<'a> {
    inputs: Inputs<'a>,
    originals: Arc<FxHashMap<&'a str, &'a PlacedEntity>>,
    /// By id. `None` is one of the world file's that was removed.
    edited: BTreeMap<String, Option<EditedEntity>>,
    edited_by_cell: BTreeSet<(CellKey, String)>,
    lifts: Lifts<&'a str>,
    /// The cells that entities have left or entered since the last rebuild, and those entities.
    dirty: Changes,
}

fn unit(rotation: [f64; 4]) -> [f64; 4] {
    let length = rotation.iter().map(|part| part * part).sum::<f64>().sqrt();
    rotation.map(|part| part / length)
}

fn parsed(properties: &str) -> Properties {
    serde_json::from_str(properties).unwrap_or_default()
}

impl<'a> EntityEdits<'a> {
    pub(crate) fn new(inputs: Inputs<'a>) -> Self {
        let originals = inputs.objects.entities.iter();
        Self {
            inputs,
            lifts: Lifts::new(
                originals
                    .clone()
                    .filter_map(|it| Some((&*it.entity.id, it.foot?))),
            ),
            originals: Arc::new(originals.map(|it| (&*it.entity.id, it)).collect()),
            edited: BTreeMap::new(),
            edited_by_cell: BTreeSet::new(),
            dirty: Changes::default(),
        }
    }

    /// Adds all that indexing reads of the world file's entities.
    pub(crate) fn fingerprint(&self, print: &mut Fingerprint) {
        for PlacedEntity { entity, .. } in &self.inputs.objects.entities {
            print
                .text(&entity.id)
                .text(&entity.class)
                .text(&entity.properties)
                .value(entity.scale);
        }
    }

    /// As the world file has it.
    pub(crate) fn original(&self, id: &str) -> Option<EditedEntity> {
        self.originals.get(id).map(|&placed| EditedEntity {
            placed: placed.clone(),
            added_to: None,
            is_moved: false,
            rotation: None,
        })
    }

    fn current(&self, id: &str) -> Option<EditedEntity> {
        (self.edited.get(id).cloned()).unwrap_or_else(|| self.original(id))
    }

    pub(crate) fn position(&self, id: &str) -> Option<[f64; 3]> {
        self.current(id).map(|it| it.placed.entity.position)
    }

    /// What an operation makes of the entity that it names.
    pub(crate) fn apply(
        &self,
        operation: Operation<'_>,
        entity: Option<EditedEntity>,
    ) -> Result<Option<EditedEntity>, EditError> {
        let id = operation.entity_id().unwrap_or_default();
        let mut it = match (operation.op, entity) {
            (Op::AddEntity(asked), None) => return self.added(asked).map(Some),
            (Op::AddEntity(_), Some(_)) => {
                let message = format!("there is an entity with the id {id:?} already");
                return Err(EditError::new(ErrorCode::AlreadyExists, message));
            }
            (_, None) => {
                let message = format!("no entity has the id {id:?}");
                return Err(EditError::new(ErrorCode::NotApplicable, message));
            }
            (_, Some(entity)) => entity,
        };
        match operation.op {
            Op::MoveEntity(to) => {
                it.placed.move_to(to.position, self.inputs.grids);
                (it.is_moved, it.rotation) = (true, to.rotation.or(it.rotation));
                it.placed.entity.rotation = it.rotation.map_or(it.placed.entity.rotation, unit);
            }
            Op::ChangeEntity(asked) => {
                let entity = &mut it.placed.entity;
                if let Some(class) = &asked.class {
                    entity.class = class.clone().into();
                }
                entity.scale = asked.scale.unwrap_or(entity.scale);
                if let Some(changes) = &asked.properties {
                    entity.properties = merged_properties(&entity.properties, changes)?.into();
                }
            }
            _ => return Ok(None),
        }
        Ok(Some(it))
    }

    fn added(&self, asked: &AddEntity) -> Result<EditedEntity, EditError> {
        let mut entity = Entity::new(asked.entity.clone(), asked.class.clone(), asked.position);
        entity.rotation = asked.rotation.map_or(NO_ROTATION, unit);
        entity.scale = asked.scale.unwrap_or(entity.scale);
        if let Some(properties) = &asked.properties {
            entity.properties = merged_properties("", properties)?.into();
        }
        let placed = PlacedEntity::new(entity, asked.data_layer.as_deref(), self.inputs.grids);
        Ok(EditedEntity {
            placed: placed.map_err(limits::refuse_placing)?,
            added_to: Some(asked.data_layer.clone()),
            is_moved: false,
            rotation: asked.rotation,
        })
    }

    /// With no `change`, the entity is as the world file has it, or does not exist.
    fn put(&mut self, id: &str, change: Option<Option<EditedEntity>>) {
        let cell = |own: &Self| own.current(id).map(|it| it.placed.cell);
        let old = cell(self);
        self.edited.remove(id);
        old.inspect(|&it| _ = self.edited_by_cell.remove(&(it, id.to_owned())));
        if let Some(entity) = change.filter(|it| it.is_some() || self.originals.contains_key(id)) {
            (self.edited_by_cell).extend(entity.as_ref().map(|it| (it.placed.cell, id.to_owned())));
            self.edited.insert(id.to_owned(), entity);
        }
        let new = cell(self);
        self.dirty.cells.extend(old.into_iter().chain(new));
        self.dirty.entities.insert(id.to_owned(), new);
    }

    /// Indexes an operation that follows all others that name its entity. If it cannot apply, or names
    /// none, nothing changes.
    pub(crate) fn index(&mut self, operation: Operation<'_>) -> Result<(), EditError> {
        if let Some(id) = operation.entity_id() {
            self.put(id, Some(self.apply(operation, self.current(id))?));
        }
        Ok(())
    }

    /// Indexes each applied operation that names this entity afresh.
    pub(crate) fn reindex(&mut self, id: &str, log: &EditLog) {
        self.put(id, None);
        for number in (log.naming(&Name::Entity(id.to_owned()))).filter(|&it| log.is_applied(it)) {
            let record = log.record(number);
            for operation in record
                .operations(number)
                .filter(|it| it.entity_id() == Some(id))
            {
                // It was validated.
                _ = self.index(operation);
            }
        }
    }

    /// After the terrain in `areas` has changed.
    pub(crate) fn follow_ground(
        &mut self,
        terrain: &Terrain<'_>,
        areas: &[Area],
        changes: &mut Changes,
    ) {
        let moved = self.lifts.update(terrain, areas);
        changes
            .cells
            .extend(moved.into_iter().map(|id| self.originals[id].cell));
    }

    pub(crate) fn rebuild(&mut self, changes: &mut Changes) {
        changes.cells.append(&mut self.dirty.cells);
        changes.entities.append(&mut self.dirty.entities);
    }

    /// The entities of these cells, or all of them; not yet sorted by cell.
    pub(crate) fn in_cells(&self, cells: Option<&BTreeSet<CellKey>>) -> Vec<PlacedEntity> {
        let all = &self.inputs.objects.entities;
        let (originals, edited): (Vec<_>, Vec<_>) = match cells {
            None => (all.iter().collect(), self.edited.keys().collect()),
            Some(cells) => {
                let originals = |&cell| &all[range_in_cell(all, cell, |it| it.cell)];
                let edited = |&cell| {
                    let from = self.edited_by_cell.range((cell, String::new())..);
                    from.take_while(move |it| it.0 == cell).map(|it| &it.1)
                };
                (
                    cells.iter().flat_map(originals).collect(),
                    cells.iter().flat_map(edited).collect(),
                )
            }
        };
        let unedited =
            (originals.into_iter()).filter(|it| !self.edited.contains_key(&*it.entity.id));
        let edited = edited.into_iter().filter_map(|id| self.edited[id].as_ref());
        let lifted = |mut it: PlacedEntity| {
            // One that an edit has moved or added has no foot.
            let original = it
                .foot
                .and_then(|_| self.originals.get_key_value(&*it.entity.id));
            if let Some(lift) = original.and_then(|it| self.lifts.of(it.0)) {
                it.entity.position[1] += lift;
            }
            it
        };
        (unedited.chain(edited.map(|it| &it.placed)).cloned())
            .map(lifted)
            .collect()
    }

    /// A few operations that bring the world file's entities to what they now are.
    pub(crate) fn folded(&self) -> Vec<Op> {
        let mut ops = Vec::new();
        for (id, edited) in &self.edited {
            let original = self.originals.get(&**id).map(|it| &it.entity);
            if original.is_some() && edited.as_ref().is_none_or(|it| it.added_to.is_some()) {
                ops.push(Op::RemoveEntity { entity: id.clone() });
            }
            let Some(edited) = edited else { continue };
            let (entity, mut properties) = (
                &edited.placed.entity,
                parsed(&edited.placed.entity.properties),
            );
            let (None, Some(original)) = (&edited.added_to, original) else {
                let mut add = AddEntity::new(id, &*entity.class, entity.position);
                (add.rotation, add.scale) = (edited.rotation, Some(entity.scale));
                (add.properties, add.data_layer) =
                    (Some(properties), edited.added_to.clone().flatten());
                ops.push(Op::AddEntity(add));
                continue;
            };
            // Only what differs is said, so that the rest still follows the world file.
            for (key, old) in parsed(&original.properties) {
                if *properties
                    .entry(key.clone())
                    .or_insert(serde_json::Value::Null)
                    == old
                {
                    properties.remove(&key);
                }
            }
            let mut change = ChangeEntity::new(id, properties);
            change.properties.take_if(|it| it.is_empty());
            change.class = (entity.class != original.class).then(|| entity.class.to_string());
            change.scale = Some(entity.scale).filter(|it| *it != original.scale);
            ops.push(Op::ChangeEntity(change));
            if edited.is_moved {
                let mut to = MoveEntity::new(id, entity.position);
                to.rotation = edited.rotation;
                ops.push(Op::MoveEntity(to));
            }
        }
        ops
    }
}
