//! One prop or collision body, and the geometry of cutting it.

use openacre_baker::Fingerprint;
use openacre_baker::assets::{Body, Model, PlacedBody};
use openacre_baker::props::PlacedProp;
use openacre_mesh_core::{Matrix, Mesh};
use openacre_ops as ops;
use openacre_worldpart::{Bounds, CellKey, ContentHash};

use crate::history::Content;
use crate::tool::{self, Tool};

/// A prop or a body where it now is, with its original shape.
#[derive(Clone)]
pub(super) enum Object<'a> {
    Prop(PlacedProp<'a>),
    Body(PlacedBody<'a>),
}

/// An object's mesh in its own space, once a cut has changed it. It is kept between cuts with its BVH, so
/// that each costs what it touches. Its stored form has every id, and no cut depends on the BVH.
#[derive(Default)]
pub(super) struct CutMesh(Option<Mesh>);

impl Content for CutMesh {
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mesh = (!bytes.is_empty()).then(|| Mesh::from_bytes(bytes));
        mesh.transpose().ok().map(Self)
    }

    fn to_bytes(&self) -> Option<Vec<u8>> {
        let bytes = self.0.as_ref().map(Mesh::to_bytes);
        bytes.unwrap_or(Ok(Vec::new())).ok()
    }
}

/// What cuts have made of an object.
pub(super) enum CutShape {
    /// They all missed.
    Unchanged,
    Gone,
    Prop(Box<Model>),
    Body(Box<Body>),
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

    /// Only the engine knows the shape of an engine's asset.
    pub(super) fn can_be_cut(&self) -> bool {
        match self {
            Self::Prop(it) => !it.model.is_engine_asset(),
            Self::Body(it) => !it.stands_in,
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
        let cut = cut.and_then(|it| it.0.clone());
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
        let cut = |mesh: &mut Mesh| {
            let report = tool::mesh_of(&tool.shape, to_own_space).and_then(|shape| {
                ops::boolean(mesh, &tool::welded(&shape)?, &tool.operation.into())
            });
            report.map_err(|cause| failure(cause.to_string()))
        };
        if let Some(mesh) = state {
            return cut(mesh).map(drop);
        }
        let mut mesh = self.original_mesh().map_err(failure)?;
        let report = cut(&mut mesh)?;
        *state = (report.removed_triangles + report.added_triangles > 0).then_some(mesh);
        Ok(())
    }

    /// What a state of its history comes to.
    pub(super) fn shape_of(&self, CutMesh(state): &CutMesh) -> Result<CutShape, String> {
        let Some(mesh) = state.as_ref().map(Mesh::to_indexed) else {
            return Ok(CutShape::Unchanged);
        };
        let left = match self {
            Self::Prop(it) => {
                Model::new(&mesh, &it.model.materials)?.map(|it| CutShape::Prop(it.into()))
            }
            Self::Body(it) => Body::of_triangles(&mesh, it.body.materials.clone())
                .map(|it| CutShape::Body(it.into())),
        };
        Ok(left.unwrap_or(CutShape::Gone))
    }

    /// The object with the shape that cuts have left it; `None` if they have left nothing.
    pub(super) fn with_shape(&self, shape: &'a CutShape) -> Option<Self> {
        Some(match (self, shape) {
            (_, CutShape::Gone) => return None,
            (Self::Prop(it), CutShape::Prop(model)) => {
                let mut prop = it.clone();
                (prop.model, prop.transform) = (model, model.stored_transform(&it.transform));
                prop.bounds = model.bounds(&prop.transform);
                Self::Prop(prop)
            }
            (Self::Body(it), CutShape::Body(body)) => {
                Self::Body(it.replaced(body, it.cell, &it.transform))
            }
            _ => self.clone(),
        })
    }
}
