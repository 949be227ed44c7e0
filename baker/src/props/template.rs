//! A prop of the world file, less its name and its pose: what a table's like rows share.

use openacre_mesh_core::Matrix;
use openacre_worldpart::{Bounds, CellKey};

use super::{PlacedProp, Pose, cell_of};
use crate::assets::{Body, Library, Material, Model, PlacedBody};
use crate::error::Fault;
use crate::grids::{Grids, centre};
use crate::source::{Collision, Prop};

pub(super) struct Template<'a> {
    source: &'a Prop,
    model: &'a Model,
    material: Option<&'a Material>,
}

impl<'a> Template<'a> {
    pub(super) fn of(source: &'a Prop, library: &'a Library<'a>) -> Result<Self, Fault> {
        let named = source.material.as_ref().map(|name| library.material(name));
        Ok(Self {
            source,
            material: named.transpose()?.map(|named| &*named.material),
            model: library.model_of(source)?,
        })
    }

    /// A prop in the cell under its centre, and its body if it has one.
    pub(super) fn place(
        &self,
        pose: &Pose,
        grids: &Grids,
    ) -> Result<(PlacedProp<'a>, Option<PlacedBody<'a>>), Fault> {
        let (name, choice) = (&self.source.name, self.source.cell_choice());
        let transform = pose.matrix();
        let bounds = self.model.bounds(&self.model.stored_transform(&transform));
        let cell = cell_of(bounds, choice, grids)?;
        let prop = self.prop(name, &transform, bounds, cell);
        let body = self.body(name, &transform, prop.anchor, cell);
        if let Some(body) = &body {
            // It stays with its prop, but must be within the world's limits too.
            cell_of(body.bounds, choice, grids)?;
        }
        Ok((prop, body))
    }

    /// `transform` is for the vertices of the model's file.
    pub(super) fn prop(
        &self,
        name: &'a str,
        transform: &Matrix,
        bounds: Bounds,
        cell: CellKey,
    ) -> PlacedProp<'a> {
        PlacedProp {
            cell,
            anchor: centre(&bounds),
            name: name.into(),
            model: self.model,
            transform: self.model.stored_transform(transform),
            bounds,
            material: self.material,
            engine_material: self.source.engine_material.as_deref(),
            priority: self.source.priority,
            foot: self.foot(transform),
            is_water: self.source.is_water,
        }
    }

    fn foot(&self, [.., [x, _, z, _]]: &Matrix) -> Option<[f64; 2]> {
        self.source.on_ground.then_some([*x, *z])
    }

    pub(super) fn body(
        &self,
        name: &'a str,
        transform: &Matrix,
        anchor: [f64; 3],
        cell: CellKey,
    ) -> Option<PlacedBody<'a>> {
        let (_, material) = self.unplaced_body()?;
        Some(PlacedBody {
            material,
            anchor,
            foot: self.foot(transform),
            ..self.model.body_at(cell, name.into(), transform)?
        })
    }

    /// With the material that replaces its own.
    pub(super) fn unplaced_body(&self) -> Option<(&'a Body, Option<&'a str>)> {
        let body = self.model.body.as_deref()?;
        let is_solid = self.source.collision != Collision::None;
        is_solid.then_some((body, self.source.material.as_deref()))
    }
}
