//! Notes each operation against the ground, props and plants that it reaches, and takes it out again.

use std::collections::BTreeMap;

use openacre_foliage::Region;
use openacre_ops::Operation;
use openacre_protocol::edit::{Carve, Edit, EditState, Op, Surfaces};
use openacre_worldpart::ContentHash;

use super::garden::Garden;
use super::journal::{Outcome, Record};
use super::stroke::{Coat, Stroke, Way, disk};
use super::tool::{self, Tool};
use super::{Works, explain, limits};
use crate::baking::ground::Ground;

pub(super) fn step_hash(edit: &Edit, index: usize, op: &Op, outcome: &Outcome) -> ContentHash {
    ContentHash::of(
        &serde_json::to_vec(&(&edit.id, index, op, outcome)).expect("edits are plain data"),
    )
}

impl Works<'_> {
    /// Books the whole history afresh, as after an undo.
    pub(super) fn replay(&mut self, ground: Option<&Ground<'_>>) {
        let (mut ledger, mut problems) = (std::mem::take(&mut self.ledger), BTreeMap::new());
        ledger.reckon();
        'again: loop {
            self.earth.forget();
            self.things.forget();
            self.garden.iter_mut().for_each(Garden::forget);
            for (place, entry) in ledger.entries.iter().enumerate() {
                if entry.state != EditState::Applied || problems.contains_key(&place) {
                    continue;
                }
                if let Err((index, problem)) = self.book_record(&entry.record, ground) {
                    problems.insert(place, problem);
                    // The first part of a batch must not stand without the rest.
                    if index > 0 {
                        continue 'again;
                    }
                }
            }
            break;
        }
        for (place, problem) in problems {
            (ledger.entries[place].state, ledger.entries[place].problem) =
                (EditState::Stranded, Some(problem));
        }
        self.ledger = ledger;
    }

    fn book_record(
        &mut self,
        Record { edit, outcomes }: &Record,
        ground: Option<&Ground<'_>>,
    ) -> Result<(), (usize, String)> {
        limits::check(&edit.op).map_err(|fault| (0, explain(fault)))?;
        let empty = Outcome::default();
        limits::parts_of(&edit.op)
            .iter()
            .enumerate()
            .try_for_each(|(index, op)| {
                let outcome = outcomes.get(index).unwrap_or(&empty);
                self.book(op, outcome, step_hash(edit, index, op, outcome), ground)
                    .map_err(|it| (index, it))
            })
    }

    /// Carries out an undo with no replay, if no other edit's booking can rest on the one undone.
    pub(super) fn retract(&mut self, undo: &Op) -> bool {
        let Op::Undo { edit } = undo else {
            return false;
        };
        let place = self.ledger.place_of(edit).expect("the undo was checked");
        let entry = &mut self.ledger.entries[place];
        let Record { edit, outcomes } = &entry.record;
        let stands_alone = |op: &Op| match op {
            Op::Add(carve) => carve.prop.is_none(),
            _ => matches!(
                op,
                Op::Subtract(_)
                    | Op::Raise(_)
                    | Op::Lower(_)
                    | Op::Flatten(_)
                    | Op::Smooth(_)
                    | Op::Paint(_)
            ),
        };
        let (parts, empty) = (limits::parts_of(&edit.op), Outcome::default());
        if entry.state != EditState::Applied || parts.is_empty() || !parts.iter().all(stands_alone)
        {
            return false;
        }
        for (index, op) in parts.iter().enumerate() {
            let hash = step_hash(edit, index, op, outcomes.get(index).unwrap_or(&empty));
            self.earth.retract(hash);
            self.things.retract(hash);
        }
        entry.state = EditState::Undone;
        true
    }

    /// Notes one operation against all that it reaches. If it fails, it has noted nothing.
    pub(super) fn book(
        &mut self,
        op: &Op,
        outcome: &Outcome,
        hash: ContentHash,
        ground: Option<&Ground<'_>>,
    ) -> Result<(), String> {
        let terrain = || ground.ok_or_else(|| "the world has no [terrain]".to_owned());
        let stroke = match op {
            Op::Subtract(carve) => {
                return self.book_carve(carve, Operation::Difference, hash, ground);
            }
            Op::Add(carve) => return self.book_carve(carve, Operation::Union, hash, ground),
            Op::Place(place) => return self.things.place(place),
            Op::Move(to) => return self.things.shift(to),
            Op::Remove { prop } => return self.things.remove(prop),
            Op::Fracture(asked) => return self.things.remove(&asked.prop),
            Op::Raise(sculpt) => Some(Stroke::Lift(sculpt.brush.clone(), sculpt.height)),
            Op::Lower(sculpt) => Some(Stroke::Lift(sculpt.brush.clone(), -sculpt.height)),
            Op::Flatten(brush) => Some(Stroke::Flatten(brush.clone())),
            Op::Smooth(_) => Some(Stroke::Shift(outcome.shifts.clone().unwrap_or_default())),
            Op::Paint(paint) => Some(Stroke::Paint(
                paint.brush.clone(),
                coat_named(&paint.paint, terrain()?)?,
            )),
            Op::Road(road) => {
                let coat = road.paint.as_ref().map(|name| coat_named(name, terrain()?));
                Some(Stroke::Pave(Way::new(road, coat.transpose()?)))
            }
            _ if self.garden.is_none() => return Err("the world has no [[foliage]]".into()),
            _ => None,
        };
        let region = plants_reached_by(op)?;
        if let Some(stroke) = stroke {
            if terrain()?.height_scale == 0.0 && !matches!(stroke, Stroke::Paint(..)) {
                return Err("the terrain's height_scale is 0, so it cannot be shaped".into());
            }
            self.earth.add(terrain()?, hash, stroke)?;
        }
        if let Some((garden, region)) = self.garden.as_mut().zip(region) {
            garden.add(
                hash,
                region.bounds(),
                &outcome.plants,
                matches!(op, Op::Road(_)).then_some(region),
            );
        }
        Ok(())
    }

    fn book_carve(
        &mut self,
        carve: &Carve,
        operation: Operation,
        hash: ContentHash,
        ground: Option<&Ground<'_>>,
    ) -> Result<(), String> {
        let bounds = tool::bounds_of(&carve.shape).ok_or("shape: it is empty")?;
        let tool = || Tool {
            shape: carve.shape.clone(),
            operation,
            bounds,
        };
        let is_union = operation == Operation::Union;
        match (&carve.prop, carve.only) {
            (Some(_), Some(Surfaces::Terrain)) => {
                return Err("give `prop`, or `only` the terrain, not both".into());
            }
            (Some(name), _) => return self.things.cut(hash, tool(), Some(name)),
            (None, Some(Surfaces::Props)) if is_union => {
                return Err("name the `prop` to add to".into());
            }
            (None, Some(Surfaces::Props)) => {}
            (None, only) => match ground {
                Some(ground) => {
                    let coat = carve
                        .paint
                        .as_ref()
                        .map(|name| coat_named(name, ground))
                        .transpose()?;
                    self.earth.add(ground, hash, Stroke::Cut(tool(), coat))?;
                }
                None if is_union || only.is_some() => {
                    return Err("the world has no [terrain]".into());
                }
                None => {}
            },
        }
        match is_union || carve.only == Some(Surfaces::Terrain) {
            true => Ok(()),
            false => self.things.cut(hash, tool(), None),
        }
    }
}

fn coat_named(name: &str, ground: &Ground<'_>) -> Result<Coat, String> {
    let names = || ground.layers.iter().map(|it| it.name);
    match names().position(|it| it == name) {
        None if !name.is_empty() => Err(format!(
            "paint: the terrain has no layer {name:?}; it has {:?}",
            names().collect::<Vec<_>>()
        )),
        coat => Ok(coat),
    }
}

pub(super) fn plants_reached_by(op: &Op) -> Result<Option<Region>, String> {
    let region = match op {
        Op::Road(road) => Region::path(&Way::new(road, None).plan(), road.width),
        Op::PaintFoliage(tend) | Op::EraseFoliage(tend) | Op::RegenerateFoliage(tend) => {
            Region::circle(disk(tend.center, 0.0).min, tend.radius)
        }
        _ => return Ok(None),
    };
    region.map(Some).map_err(|cause| cause.to_string())
}
