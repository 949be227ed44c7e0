//! A world's collision bodies, as the navmesh builder takes them.

use std::ops::Range;
use std::sync::Arc;

use openacre_foliage::Area;
use openacre_mesh_core::Matrix;
use openacre_navmesh::build::{BuildError, Model};
use openacre_worldpart::{ContentHash, NameId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::assets::Body;
use crate::fingerprint::Fingerprint;
use crate::parallel::in_order;
use crate::props::{Bodies, area_under};
use crate::source::Navmesh;
use crate::spatial_hash::SpatialHash;

/// A body is named by its index in the world's list.
pub(super) struct NavBodies<'a> {
    bodies: &'a Bodies<'a>,
    footprints: Vec<Area>,
    /// For each body, its index in `models`.
    model_indices: Vec<u32>,
    /// Bodies that share their shapes and their area types share a model.
    models: Vec<NavModel>,
    runs: SpatialHash<Range<usize>>,
}

#[derive(Clone)]
pub(crate) struct NavModel {
    pub(super) model: Arc<Model<'static>>,
    /// Covers the model.
    pub(super) hash: ContentHash,
}

fn area_type(source: &Navmesh, material: Option<&str>) -> u8 {
    let named = source.areas.get(material.unwrap_or_default());
    named.map_or(0, |it| it.number())
}

impl<'a> NavBodies<'a> {
    pub(super) fn new(
        source: &Navmesh,
        bodies: &'a Bodies<'a>,
        cell_size: f64,
    ) -> Result<Self, BuildError> {
        let (mut indices, mut firsts) = (FxHashMap::default(), Vec::new());
        let mut model_indices = Vec::with_capacity(bodies.len());
        for index in 0..bodies.len() {
            let (body, material) = bodies.body(index);
            let area = material.map(|name| area_type(source, Some(name)));
            let known = indices.entry((std::ptr::from_ref(body), area));
            model_indices.push(*known.or_insert_with(|| {
                firsts.push((body, area));
                firsts.len() as u32 - 1
            }));
        }
        let models = firsts.par_iter();
        let models = in_order(models.map(|&(body, area)| {
            (body.nav_models).get(area, || NavModel::new(source, body, area))
        }))?;
        let footprints: Vec<_> = ((0..bodies.len()).into_par_iter())
            .map(|it| area_under(bodies.at(it).bounds))
            .collect();
        Ok(Self {
            runs: bodies.index_runs(cell_size, |_| true, |it| footprints[it]),
            bodies,
            footprints,
            model_indices,
            models,
        })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = usize> {
        0..self.bodies.len()
    }

    pub(super) fn layer(&self, body: usize) -> NameId {
        self.bodies.cell(body).layer
    }

    /// Those whose footprints touch `area`, in order.
    pub(super) fn over(&self, area: Area) -> impl Iterator<Item = usize> {
        let near = self.runs.touching(area).flat_map(Range::clone);
        near.filter(move |&it| self.footprints[it].overlap(&area).is_some())
    }

    pub(super) fn footprint(&self, body: usize) -> Area {
        self.footprints[body]
    }

    /// Its model, and the transform from that to the world.
    pub(super) fn placed(&self, body: usize) -> (&NavModel, Matrix) {
        let model = &self.models[self.model_indices[body] as usize];
        (model, self.bodies.transform(body))
    }

    pub(super) fn has_material(&self, name: &str) -> bool {
        let mut all = self.all().map(|it| self.bodies.body(it));
        all.any(|(body, own)| own == Some(name) || body.materials.iter().any(|it| it == name))
    }
}

impl NavModel {
    /// `area` replaces the types that the body's own materials have.
    fn new(source: &Navmesh, body: &Body, area: Option<u8>) -> Result<Self, BuildError> {
        let surface = body.surface();
        let own = |triangle| {
            let material = surface.material(triangle);
            area_type(source, material.map(|it| &*body.materials[it as usize]))
        };
        let areas: Vec<_> = (0..surface.triangles.len())
            .map(|it| area.unwrap_or_else(|| own(it)))
            .collect();
        let hash = Fingerprint::new()
            .list(&surface.positions)
            .list(&surface.triangles)
            .list(&areas)
            .value(u8::from(body.is_cut))
            .finish();
        let model = Model::new(surface.positions, surface.triangles)?;
        let model = model.with_areas(|triangle| areas[triangle])?;
        let model = Arc::new(if body.is_cut {
            model.keeping_voxels()
        } else {
            model
        });
        Ok(Self { model, hash })
    }
}
