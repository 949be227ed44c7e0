//! Keeps props on the ground as it is sculpted, and keeps their cuts with them.
//!
//! An edit records where the props in its way stood. So a cut stays in its place on a prop, wherever
//! later sculpting or the world file takes that.

use openacre_baker::props::{affected_area, area_under};
use openacre_baker::terrain::Terrain;
use openacre_foliage::Area;
use openacre_mesh_core::Matrix;
use openacre_protocol::edit::Op;

use super::edited::{Placement, touch};
use super::object::Object;
use super::{ObjectId, PropEdits};
use crate::changes::Changes;
use crate::journal::{CutProp, Lift, Operation, Outcome};
use crate::tool;

/// Transforms that differ by less than this are the same, but for rounding.
const ROUNDING: f64 = 1e-9;

fn is_same(a: &Matrix, b: &Matrix) -> bool {
    (a.as_flattened().iter().zip(b.as_flattened()))
        .all(|(a, b)| (a - b).abs() <= ROUNDING * a.abs().max(1.0))
}

impl<'a> Placement<'a> {
    fn lifted(mut self, height: Option<f64>) -> Self {
        if let Some(height) = height.filter(|_| !self.is_moved()) {
            let mut transform = self.object.transform();
            transform[3][1] += height;
            self.object = self.object.moved(transform, self.object.cell());
        }
        self
    }

    /// Where it stood when an operation was made, if no other has moved it since.
    pub(super) fn at_time_of(&self, operation: Operation<'_>) -> Self {
        let Outcome { props, lifts, .. } = operation.outcome;
        let recorded = props
            .iter()
            .find(|it| self.has_own_name && it.name == self.object.name());
        let mut then = self.clone();
        let Some(CutProp { transform, .. }) = recorded.filter(|_| !self.is_moved()) else {
            let lift = lifts.iter().find(|it| Some(it.foot) == self.object.foot());
            return then.lifted(lift.map(|it| it.height));
        };
        if !is_same(transform, &self.object.source_transform()) {
            then.object = self
                .object
                .moved(self.object.own_transform(transform), self.object.cell());
        }
        then
    }
}

impl<'a> PropEdits<'a> {
    /// After the terrain in `areas` has changed.
    pub(crate) fn follow_ground(
        &mut self,
        terrain: &Terrain<'_>,
        areas: &[Area],
        changes: &mut Changes,
    ) {
        for id in self.lifts.update(terrain, areas) {
            if let Some(it) = self.placement(id) {
                changes.cells.insert(it.object.cell());
                changes.areas.push(affected_area(it.largest_bounds()));
            }
        }
    }

    /// Where an object shows; `None` if it is removed, or was never placed.
    pub(super) fn shown(&self, id: ObjectId) -> Option<Placement<'a>> {
        Some(self.placement(id)?.lifted(self.lifts.of(id)))
    }

    /// One of the world file's, where that and the ground put it.
    pub(super) fn original_on_ground(&self, id: ObjectId) -> Option<Object<'a>> {
        Some(
            Placement::new(self.original(id)?)
                .lifted(self.lifts.of(id))
                .object,
        )
    }

    /// Records where the world file's props stand that a shape may cut.
    pub(crate) fn note_targets(&self, op: &Op, outcome: &mut Outcome) {
        let (Op::Subtract(carve) | Op::Add(carve)) = op else {
            return;
        };
        let Some(shape) = tool::bounds_of(&carve.shape) else {
            return;
        };
        let ids = match &carve.prop {
            Some(name) => self.ids_named(name),
            None if Operation::proposed(op).area_cut().is_some() => {
                self.ids_over(area_under(shape)).collect()
            }
            None => return,
        };
        for id in ids.into_iter().filter(|&it| it < self.first_placed_id()) {
            let Some(placement) = self
                .shown(id)
                .filter(|it| !it.is_moved() && it.object.can_be_cut())
            else {
                continue;
            };
            let (name, transform) = (placement.object.name(), placement.object.source_transform());
            let is_met = carve.prop.is_some() || touch(placement.largest_bounds(), shape);
            if is_met && !outcome.props.iter().any(|it| it.name == name) && self.is_one_thing(name)
            {
                let name = name.to_owned();
                outcome.props.push(CutProp { name, transform });
            }
            let foot = self.original(id).and_then(|it| it.foot());
            let lift = foot
                .zip(self.lifts.of(id))
                .map(|(foot, height)| Lift { foot, height });
            outcome
                .lifts
                .extend(lift.filter(|it| !outcome.lifts.contains(it)));
        }
    }

    /// Whether the world file has one prop with this name, and only bodies of that name that stand as it does.
    pub(super) fn is_one_thing(&self, name: &str) -> bool {
        let ids = self
            .originals_by_name
            .get(name)
            .map_or(&[][..], Vec::as_slice);
        let mut objects = ids.iter().filter_map(|&id| self.original(id));
        let Some(prop @ Object::Prop(_)) = objects.next() else {
            return false;
        };
        objects.all(|it| {
            it.as_prop().is_none() && is_same(&it.source_transform(), &prop.source_transform())
        })
    }
}
