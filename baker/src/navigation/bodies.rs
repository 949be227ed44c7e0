//! A world's collision bodies, as the navmesh builder takes them.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use openacre_foliage::Area;
use openacre_mesh_core::Matrix;
use openacre_navmesh::build::{BuildError, Model};
use openacre_worldpart::{ContentHash, Grid, NameId};
use quick_cache::{Weighter, unsync};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::assets::Body;
use crate::fingerprint::Fingerprint;
use crate::props::{Bodies, area_under};
use crate::source::Navmesh;
use crate::spatial_hash::SpatialHash;

/// Models of cut bodies are kept up to this many triangles, at some 200 bytes each with their voxels.
const MOST_CUT_TRIANGLES: u64 = 1 << 18;

/// A body is named by its index in the world's list.
pub(super) struct NavBodies<'a> {
    source: &'a Navmesh,
    bodies: &'a Bodies<'a>,
    cut_models: &'a CutModels,
    footprints: Vec<Area>,
    /// For each body, a hash that covers its model.
    hashes: Vec<ContentHash>,
    runs: SpatialHash<Range<usize>>,
}

/// The models that were last used of bodies that edits have cut, so that an edit makes only the new ones.
pub(crate) struct CutModels(Mutex<unsync::Cache<ContentHash, CountedModel, ByTriangles>>);

/// With its count of triangles.
type CountedModel = (Arc<Model<'static>>, u64);

struct ByTriangles;

impl Weighter<ContentHash, CountedModel> for ByTriangles {
    fn weight(&self, _: &ContentHash, (_, triangles): &CountedModel) -> u64 {
        // A model of a few triangles still has its tables.
        triangles + 16
    }
}

impl Default for CutModels {
    fn default() -> Self {
        let cache = unsync::Cache::with_weighter(MOST_CUT_TRIANGLES, ByTriangles);
        Self(Mutex::new(cache))
    }
}

fn area_type(source: &Navmesh, material: Option<&str>) -> u8 {
    let named = source.areas.get(material.unwrap_or_default());
    named.map_or(0, |it| it.number())
}

impl<'a> NavBodies<'a> {
    pub(super) fn new(
        source: &'a Navmesh,
        bodies: &'a Bodies<'a>,
        cut_models: &'a CutModels,
        grid: &Grid,
    ) -> Self {
        let mut known = FxHashMap::default();
        let hash = |index| {
            let (body, area) = with_area(source, bodies.body(index));
            let known = known.entry((std::ptr::from_ref(body), area));
            *known.or_insert_with(|| hash_of(source, body, area))
        };
        let hashes = (0..bodies.len()).map(hash).collect();
        let footprints: Vec<_> = ((0..bodies.len()).into_par_iter())
            .map(|it| area_under(bodies.at(it).bounds))
            .collect();
        Self {
            runs: bodies.index_runs(grid.cell_size, |it| footprints[it]),
            source,
            bodies,
            cut_models,
            footprints,
            hashes,
        }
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

    /// The hash of its model, and the transform from that to the world.
    pub(super) fn placed(&self, body: usize) -> (ContentHash, Matrix) {
        (self.hashes[body], self.bodies.transform(body))
    }

    /// It is made when a tile first needs it.
    pub(super) fn model(&self, index: usize) -> Result<Arc<Model<'static>>, BuildError> {
        let (body, area) = with_area(self.source, self.bodies.body(index));
        let make = || model_of(self.source, body, area);
        if !body.is_cut() {
            return body.nav_models.get(area, || Ok(make()?.0));
        }
        let kept = || (self.cut_models.0.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some((model, _)) = kept().get(&self.hashes[index]) {
            return Ok(model.clone());
        }
        let made = make()?;
        kept().insert(self.hashes[index], made.clone());
        Ok(made.0)
    }

    pub(super) fn has_material(&self, name: &str) -> bool {
        let mut all = self.all().map(|it| self.bodies.body(it));
        all.any(|(body, own)| own == Some(name) || body.materials.iter().any(|it| it == name))
    }
}

/// A placed body's own material gives the area type that replaces those of its triangles.
fn with_area<'b>(
    source: &Navmesh,
    (body, material): (&'b Body, Option<&str>),
) -> (&'b Body, Option<u8>) {
    (body, material.map(|name| area_type(source, Some(name))))
}

/// Covers all that [`model_of`] reads.
fn hash_of(source: &Navmesh, body: &Body, area: Option<u8>) -> ContentHash {
    let names = body.materials.iter().map(|it| Some(it.as_str()));
    let areas = (names.chain([None])).map(|it| area.unwrap_or_else(|| area_type(source, it)));
    Fingerprint::new()
        .value([body.hash, body.material_hash])
        .list(&Vec::from_iter(areas))
        .value(u8::from(body.is_cut()))
        .finish()
}

fn model_of(source: &Navmesh, body: &Body, area: Option<u8>) -> Result<CountedModel, BuildError> {
    let surface = body.surface();
    let own = |triangle| {
        let material = surface.material(triangle);
        area_type(source, material.map(|it| &*body.materials[it as usize]))
    };
    let areas: Vec<_> = (0..surface.triangles.len())
        .map(|it| area.unwrap_or_else(|| own(it)))
        .collect();
    let model = Model::new(surface.positions, surface.triangles)?;
    let mut model = model.with_areas(|triangle| areas[triangle])?;
    if body.is_cut() {
        model = model.keeping_voxels();
    }
    Ok((Arc::new(model), areas.len() as u64))
}
