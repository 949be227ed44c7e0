//! An active cell's props and plants, unpacked once and sorted into clusters.

use std::collections::hash_map::Entry;

use glam::{Affine3A, DVec3, Mat4, Quat, Vec3};
use openacre_foliage::Camera;
use openacre_foliage::stored::Batch;
use openacre_mesh_core::stored::{PIXEL_ANGLE, Prop, PropModel, StoredError};
use rustc_hash::FxHashMap;

use super::Kind;
use super::cluster::{Clusters, Placement, Sphere, View};
use super::frustum::{Frustum, Overlap};
use super::ground::GroundLod;
use super::model::{Model, ModelId, Models, Source};
use crate::{Bounds, Cell};

pub(super) struct PreparedCell {
    pub(super) cell: Cell,
    pub(super) bounds: Bounds,
    pub(super) last_active: u64,
    /// Whether it has yet to be filled, or must be again.
    pub(super) is_stale: bool,
    pub(super) ground: GroundLod,
    /// The model of each layer of grass.
    pub(super) grass: Vec<ModelId>,
    /// The furthest that any of those is drawn.
    grass_range: f32,
    origin: DVec3,
    /// Of its plants, which sway by that many times as much.
    largest_scale: f32,
    /// Each that it has added.
    models: Vec<ModelId>,
    clusters: Clusters,
}

impl PreparedCell {
    pub(super) fn empty(cell: &Cell) -> Self {
        Self {
            cell: cell.clone(),
            bounds: cell.view().bounds(),
            last_active: 0,
            is_stale: true,
            ground: GroundLod::default(),
            grass: Vec::new(),
            grass_range: 0.0,
            origin: cell.view().origin().into(),
            largest_scale: 1.0,
            models: Vec::new(),
            clusters: Clusters::default(),
        }
    }

    /// What comes before a fault is still drawn.
    pub(super) fn fill(
        &mut self,
        is_hidden: &dyn Fn(usize) -> bool,
        uses_stand_ins: bool,
        models: &mut Models,
    ) -> Result<(), StoredError> {
        self.is_stale = false;
        let cell = &self.cell.clone();
        let source = Source {
            cell,
            drawing: cell.drawing()?,
        };
        self.add_props(&source, is_hidden, uses_stand_ins, models)?;
        for batch in cell.foliage()?.batches() {
            self.add_plants(&batch?, &source, models)?;
        }
        let mut grass = Vec::new();
        for layer in cell.lawn()?.iter().flat_map(|it| it.grass.layers()) {
            let appearance = layer?.appearance();
            grass.push(self.add_model(source.plant(Kind::Grass, &appearance, false)?, models));
            self.grass_range = self.grass_range.max(appearance.fade()[1]);
        }
        self.grass = grass;
        Ok(())
    }

    fn add_model(&mut self, model: Model, models: &mut Models) -> ModelId {
        let id = models.add(model);
        self.models.push(id);
        id
    }

    fn add_props(
        &mut self,
        source: &Source<'_>,
        is_hidden: &dyn Fn(usize) -> bool,
        uses_stand_ins: bool,
        models: &mut Models,
    ) -> Result<(), StoredError> {
        let (mut ids, mut placements) = (FxHashMap::default(), Vec::new());
        for (_, prop) in source
            .drawing
            .props
            .iter()
            .enumerate()
            .filter(|it| !is_hidden(it.0))
        {
            let mut prop = prop?;
            if uses_stand_ins {
                use_stand_in(&mut prop);
            }
            let shape = match prop.model {
                PropModel::Mesh(mesh) => Ok(mesh),
                PropModel::Engine { asset, .. } => Err(asset),
            };
            let id = match ids.entry((shape, prop.materials, prop.mirrored)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(vacant) => {
                    *vacant.insert(self.add_model(source.prop(&prop)?, models))
                }
            };
            let [min, max] = prop.bounds.map(Vec3::from);
            let axes = prop.transform[..3]
                .iter()
                .map(|&it| Vec3::from(it).length());
            let sphere = Sphere {
                center: min.midpoint(max),
                radius: prop.size() / 2.0,
                scale: axes.fold(0.0, f32::max),
                cull_distance: prop.cull_distance(),
            };
            let transform = Affine3A::from_cols_array_2d(&prop.transform);
            placements.push((id, Placement::new(transform.into(), sphere)));
        }
        placements.sort_by_key(|it| it.0);
        for own in placements.chunk_by(|a, b| a.0 == b.0) {
            let mut placements = Vec::from_iter(own.iter().map(|it| it.1));
            self.clusters.add(own[0].0, false, &mut placements);
        }
        Ok(())
    }

    fn add_plants(
        &mut self,
        batch: &Batch<'_>,
        source: &Source<'_>,
        models: &mut Models,
    ) -> Result<(), StoredError> {
        let appearance = batch.appearance();
        let [min, max] = appearance.bounds().map(Vec3::from);
        let (plain, mirrored): (Vec<_>, Vec<_>) = (batch.instances([0.0; 3]).into_iter())
            .partition(|it| Vec3::from(it.scale).element_product() >= 0.0);
        for (plants, is_mirrored) in [(plain, false), (mirrored, true)] {
            if plants.is_empty() {
                continue;
            }
            let id = self.add_model(source.plant(Kind::Plant, &appearance, is_mirrored)?, models);
            let placements = plants.iter().map(|plant| {
                let (scale, root) = (
                    Vec3::from(plant.scale),
                    DVec3::from(plant.position).as_vec3(),
                );
                let mut pose = Mat4::from_scale_rotation_translation(
                    scale,
                    Quat::from_array(plant.rotation),
                    root,
                );
                let scale = scale.abs().max_element();
                self.largest_scale = self.largest_scale.max(scale);
                let sphere = Sphere {
                    center: pose.transform_point3(min.midpoint(max)),
                    radius: min.distance(max) / 2.0 * scale,
                    scale,
                    cull_distance: appearance.cull_distance_of(plant.id),
                };
                pose.w_axis = pose * models[id].offset.extend(1.0);
                Placement::new(pose, sphere)
            });
            let mut placements: Vec<_> = placements.collect();
            self.clusters.add(id, true, &mut placements);
        }
        Ok(())
    }

    pub(super) fn release(self, models: &mut Models) {
        self.models.into_iter().for_each(|it| models.release(it));
    }

    pub(super) fn may_be_seen(&self, camera: &Camera, frustum: &Frustum) -> bool {
        let center = DVec3::from(self.bounds.center()) - DVec3::from(camera.eye);
        let half =
            DVec3::from(self.bounds.size()).as_vec3() / 2.0 + camera.sway * self.largest_scale;
        frustum.overlap(center.as_vec3(), half) != Overlap::Outside
    }

    pub(super) fn has_grass_near(&self, camera: &Camera) -> bool {
        // The meadow keeps its tufts a little past their range.
        let range = f64::from(self.grass_range * camera.distance_scale) * 1.25;
        !self.grass.is_empty() && self.bounds.horizontal_distance(camera.eye) < range
    }

    pub(super) fn draw(&mut self, eye: [f64; 3], view: &View, models: &mut Models) {
        let shift = (self.origin - DVec3::from(eye)).as_vec3();
        self.clusters.draw(shift, view, models);
        let eye = DVec3::from(eye);
        let distance = eye.distance(eye.max(self.bounds.min.into()).min(self.bounds.max.into()));
        let error = distance as f32 * PIXEL_ANGLE / view.distance_scale;
        self.ground.update(&self.cell, error, view.hysteresis);
    }
}

/// Gives an engine's asset its stand-in, or else the transform that takes a unit cube to its bounds.
fn use_stand_in(prop: &mut Prop<'_>) {
    match prop.model {
        PropModel::Mesh(_) => {}
        PropModel::Engine {
            stand_in: Some(mesh),
            stand_in_offset,
            ..
        } => {
            prop.transform[3] = prop.transform_point(stand_in_offset).map(|it| it as f32);
            prop.model = PropModel::Mesh(mesh);
        }
        PropModel::Engine { .. } => {
            let [min, max] = prop.bounds.map(Vec3::from);
            let cube = Affine3A::from_scale_rotation_translation(max - min, Quat::IDENTITY, min);
            (prop.transform, prop.mirrored) = (cube.to_cols_array_2d(), false);
        }
    }
}
