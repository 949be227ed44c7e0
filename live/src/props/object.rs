//! One prop or collision body, and the geometry of cutting it.

use std::sync::Arc;

use glam::DVec3;
use openacre_baker::Fingerprint;
use openacre_baker::assets::{Body, Model, PlacedBody};
use openacre_baker::props::PlacedProp;
use openacre_baker::source::Detail;
use openacre_mesh_core::mesh::Blend;
use openacre_mesh_core::{Matrix, Mesh};
use openacre_ops::{self as ops, TriangleId};
use openacre_worldpart::{Bounds, CellKey, ContentHash};

use super::pieces::{self, Pieces};
use crate::coarsen::{self, Freedom};
use crate::history::Content;
use crate::tool::{self, Tool};

/// A layer of a cut mesh, which is 1 for the triangles of tools that had a tolerance.
const LOOSE_LAYER: &str = "loose";
/// About what a triangle takes in a mesh with layers and a BVH.
const BYTES_OF_A_TRIANGLE: usize = 300;

/// A prop or a body where it now is, with its original shape.
#[derive(Clone)]
pub(super) enum Object<'a> {
    Prop(PlacedProp<'a>),
    Body(PlacedBody<'a>),
}

/// An object's mesh in its own space, once a cut has changed it. It is kept between cuts with its BVH, so
/// that each costs what it touches. Its stored form has every id, and no cut depends on the BVH.
#[derive(Clone, Default)]
pub(super) struct CutMesh(pub(super) Option<Arc<Mesh>>);

impl Content for CutMesh {
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mesh = (!bytes.is_empty()).then(|| Mesh::from_bytes(bytes).map(Arc::new));
        mesh.transpose().ok().map(Self)
    }

    fn to_bytes(&self) -> Option<Vec<u8>> {
        let bytes = self.0.as_deref().map(Mesh::to_bytes);
        bytes.unwrap_or(Ok(Vec::new())).ok()
    }

    fn bytes_beside(&self, _: &Self) -> usize {
        self.0.as_ref().map_or(0, |it| it.triangle_count()) * BYTES_OF_A_TRIANGLE
    }
}

/// What cuts have made of an object. They may have left no piece.
#[derive(Clone, Default)]
pub(super) enum CutShape {
    /// They all missed.
    #[default]
    Unchanged,
    Prop(Pieces<Model>),
    Body(Pieces<Body>),
}

fn freedom(mesh: &Mesh, triangle: TriangleId) -> Freedom {
    match mesh.layer(LOOSE_LAYER).map(|it| mesh.get(it, triangle)) {
        Some(1_u32) => Freedom::Loose,
        _ => Freedom::Flat,
    }
}

impl<'a> Object<'a> {
    pub(super) fn as_prop(&self) -> Option<&PlacedProp<'a>> {
        match self {
            Self::Prop(it) => Some(it),
            Self::Body(_) => None,
        }
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Prop(it) => &it.name,
            Self::Body(it) => &it.name,
        }
    }

    pub(super) fn cell(&self) -> CellKey {
        match self {
            Self::Prop(it) => it.cell,
            Self::Body(it) => it.cell,
        }
    }

    pub(super) fn bounds(&self) -> Bounds {
        match self {
            Self::Prop(it) => it.bounds,
            Self::Body(it) => it.bounds,
        }
    }

    /// From its own space to the world.
    pub(super) fn transform(&self) -> Matrix {
        match self {
            Self::Prop(it) => it.transform,
            Self::Body(it) => it.transform,
        }
    }

    /// That for the vertices of its model's file.
    pub(super) fn source_transform(&self) -> Matrix {
        match self {
            Self::Prop(it) => it.model.source_transform(&it.transform),
            Self::Body(it) => it.body.source_transform(&it.transform),
        }
    }

    /// From its own space to the world, given a [source transform](Self::source_transform).
    pub(super) fn own_transform(&self, source: &Matrix) -> Matrix {
        match self {
            Self::Prop(it) => it.model.stored_transform(source),
            Self::Body(it) => it.body.surface_transform(source),
        }
    }

    pub(super) fn foot(&self) -> Option<[f64; 2]> {
        match self {
            Self::Prop(it) => it.foot,
            Self::Body(it) => it.foot,
        }
    }

    /// Only the engine knows the shape of an engine's asset, and water closes again.
    pub(super) fn can_be_cut(&self) -> bool {
        match self {
            Self::Prop(it) => !it.model.is_engine_asset() && !it.is_water,
            Self::Body(it) => !it.stands_in,
        }
    }

    pub(super) fn material_count(&self) -> usize {
        match self {
            Self::Prop(it) => it.model.materials.len(),
            Self::Body(it) => it.body.materials.len(),
        }
    }

    /// The same object, with this transform, in `cell`.
    pub(super) fn moved(&self, transform: Matrix, cell: CellKey) -> Self {
        match self {
            Self::Prop(it) => {
                let mut prop = it.clone();
                (prop.cell, prop.transform) = (cell, transform);
                prop.bounds = prop.model.bounds(&transform);
                Self::Prop(prop)
            }
            Self::Body(it) => {
                Self::Body(it.replaced(it.body, cell, &it.body.source_transform(&transform)))
            }
        }
    }

    /// Covers its original shape and its place.
    pub(super) fn hash(&self) -> ContentHash {
        let mut print = Fingerprint::new();
        match self {
            Self::Prop(it) => print
                .value(it.model.hash)
                .value(it.material.map(|it| it.hash).unwrap_or_default()),
            Self::Body(it) => print
                .value(it.shapes.hash())
                .text(&it.body.materials.join("\n")),
        };
        print
            .text(self.name())
            .value(self.cell())
            .value(self.transform())
            .finish()
    }

    fn original_mesh(&self) -> Result<Mesh, String> {
        let mesh = match self {
            Self::Prop(it) => it.model.surface().map_err(|cause| cause.to_string())?,
            Self::Body(it) => it.body.surface(),
        };
        tool::welded(&mesh).map_err(|cause| cause.to_string())
    }

    /// A copy of its mesh in its own space, after any cuts.
    pub(super) fn mesh(&self, cut: Option<&CutMesh>) -> Result<Mesh, String> {
        let cut = cut.and_then(|it| it.0.as_deref().cloned());
        cut.map_or_else(|| self.original_mesh(), Ok)
    }

    /// One step of its history.
    pub(super) fn cut(
        &self,
        CutMesh(state): &mut CutMesh,
        tool: &Tool,
        to_own_space: &Matrix,
    ) -> Result<(), String> {
        let failure = |cause: String| format!("{:?} was not cut: {cause}", self.name());
        let axes = to_own_space[..3]
            .iter()
            .map(|it| DVec3::from_slice(it).length());
        let tolerance = tool.tolerance * axes.fold(f64::MAX, f64::min);
        let cut = |mesh: &mut Mesh| -> Result<bool, ops::Error> {
            let mut shape = tool::welded(&tool::mesh_of(&tool.shape, to_own_space)?)?;
            if tolerance > 0.0 {
                let layer = shape.add_layer::<TriangleId, u32>(LOOSE_LAYER, 0, Blend::Nearest)?;
                shape.values_mut(layer).fill(1);
            }
            coarsen::cut(mesh, &shape, tool.operation, tolerance, freedom)
        };
        let cut = |mesh: &mut Mesh| cut(mesh).map_err(|cause| failure(cause.to_string()));
        if let Some(mesh) = state {
            return cut(Arc::make_mut(mesh)).map(drop);
        }
        let mut mesh = self.original_mesh().map_err(failure)?;
        *state = cut(&mut mesh)?.then(|| mesh.into());
        Ok(())
    }

    /// What a state of its history comes to. Pieces that `old` has are not made again.
    pub(super) fn shape_of(
        &self,
        CutMesh(state): &CutMesh,
        old: &CutShape,
        detail: &Detail,
    ) -> Result<CutShape, String> {
        let Some(mesh) = state else {
            return Ok(CutShape::Unchanged);
        };
        let (models, bodies) = match old {
            CutShape::Unchanged => (&[][..], &[][..]),
            CutShape::Prop(models) => (&models[..], &[][..]),
            CutShape::Body(bodies) => (&[][..], &bodies[..]),
        };
        match self {
            Self::Prop(it) => pieces::of(mesh, models, |piece, shared| {
                it.model.piece(piece, shared, detail)
            })
            .map(CutShape::Prop),
            Self::Body(it) => {
                let body = |piece: &_, _: &_| Ok(Body::of_cut(piece, it.body.materials.clone()));
                pieces::of(mesh, bodies, body).map(CutShape::Body)
            }
        }
    }

    /// The pieces that cuts have left of it, each as an object with its name.
    pub(super) fn with_shape(&self, shape: &'a CutShape) -> Vec<Self> {
        match (self, shape) {
            (Self::Prop(it), CutShape::Prop(models)) => {
                Vec::from_iter(models.iter().map(|(_, model)| {
                    let mut prop = it.clone();
                    (prop.model, prop.transform) = (model, model.stored_transform(&it.transform));
                    prop.bounds = model.bounds(&prop.transform);
                    Self::Prop(prop)
                }))
            }
            (Self::Body(it), CutShape::Body(bodies)) => {
                let bodies = bodies
                    .iter()
                    .map(|(_, body)| it.replaced(body, it.cell, &it.transform));
                bodies.map(Self::Body).collect()
            }
            _ => vec![self.clone()],
        }
    }
}
