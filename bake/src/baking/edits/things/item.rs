//! One prop or collision body as edits change it. The two are cut apart, since a body may have
//! shapes of its own.

use glam::DVec3;
use openacre_foliage::Area;
use openacre_mesh_core::{Attribute, IndexedMesh, Matrix, Mesh};
use openacre_ops as ops;
use openacre_worldpart::{Bounds, CellKey, ContentHash};

use crate::baking::collision::{Body, PlacedBody};
use crate::baking::edits::area_under;
use crate::baking::edits::tool::{self, Tool};
use crate::baking::fingerprint::Fingerprint;
use crate::baking::model::Model;
use crate::baking::population::PlacedProp;

/// A prop or a body where it now stands, with its first shape.
#[derive(Clone)]
pub(super) enum Item<'a> {
    Prop(PlacedProp<'a>),
    Body(PlacedBody<'a>),
}

/// What cuts have made of an item.
pub(super) enum Reshaped {
    /// They all missed.
    Same,
    Gone,
    Prop(Box<Model>),
    Body(Box<Body>),
}

/// The ground that a thing with these bounds can affect. Plants keep clear of a box that is turned
/// with it, whose corners reach past the upright one by less than half its longer side.
pub(in crate::baking) fn spread(Bounds { min, max }: Bounds) -> Area {
    let area = area_under(min, max);
    area.grown(area.size()[0].max(area.size()[1]) / 2.0)
}

/// Gives a tool the look of the target's nearest triangle, and returns that one's material. A texture
/// that does not repeat may be an atlas, over which a projection would draw stripes.
fn dress(tool: &mut IndexedMesh, target: &IndexedMesh) -> Option<u32> {
    let middle = DVec3::from(tool.bounds()?.center());
    let distance = |&triangle: &usize| {
        let corners =
            target.triangles[triangle].map(|it| DVec3::from(target.positions[it as usize]));
        (corners.iter().sum::<DVec3>() / 3.0)
            .distance(middle)
            .to_bits()
    };
    let nearest = (0..target.triangles.len()).min_by_key(distance)?;
    fn even<const N: usize>(
        from: &Attribute<[f32; N]>,
        target: &IndexedMesh,
        triangle: usize,
        count: usize,
    ) -> Attribute<[f32; N]> {
        let corners = from.at(&target.triangles, triangle);
        let mean = std::array::from_fn(|at| corners.iter().map(|it| it[at]).sum::<f32>() / 3.0);
        Attribute::per_vertex(vec![mean; count])
    }
    let (count, uvs) = (tool.positions.len(), target.uvs.iter());
    if uvs
        .clone()
        .flat_map(|it| it.values.as_flattened())
        .all(|it| (-0.01..=1.01).contains(it))
    {
        tool.uvs = uvs.map(|it| even(it, target, nearest, count)).collect();
    }
    tool.colors = target
        .colors
        .as_ref()
        .map(|it| even(it, target, nearest, count));
    target.material(nearest)
}

impl<'a> Item<'a> {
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
            Self::Prop(it) => it.model.mesh_bytes().is_some(),
            Self::Body(it) => !it.stands_in,
        }
    }

    /// The same item, with this transform, in `cell`.
    pub(super) fn at(&self, transform: Matrix, cell: CellKey) -> Self {
        match self {
            Self::Prop(it) => Self::Prop(PlacedProp {
                cell,
                transform,
                bounds: it.model.hull.bounds(&transform),
                ..it.clone()
            }),
            Self::Body(it) => {
                Self::Body(it.replaced(it.body, cell, &it.body.source_transform(&transform)))
            }
        }
    }

    /// Covers its first shape and its place.
    pub(super) fn hash(&self) -> ContentHash {
        let mut print = Fingerprint::new();
        match self {
            Self::Prop(it) => print
                .value(it.model.hash)
                .value(it.look.map(|it| it.hash).unwrap_or_default()),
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

    fn first_mesh(&self) -> Result<Mesh, String> {
        let mesh = match self {
            Self::Prop(it) => it.model.surface().map_err(|cause| cause.to_string())?,
            Self::Body(it) => it.body.surface(),
        };
        tool::welded(&mesh).map_err(|cause| cause.to_string())
    }

    /// Its mesh in its own space, given the bytes of its state.
    pub(super) fn mesh(&self, state: &[u8]) -> Result<Mesh, String> {
        match state {
            [] => self.first_mesh(),
            _ => Mesh::from_bytes(state).map_err(|cause| cause.to_string()),
        }
    }

    /// One step of its history.
    pub(super) fn after(
        &self,
        state: &[u8],
        tool: &Tool,
        inward: &Matrix,
    ) -> Result<Vec<u8>, String> {
        let cut = || {
            let mut mesh = self.mesh(state)?;
            let report = tool::mesh_of(&tool.shape, inward).and_then(|mut shape| {
                let mut settings = ops::Boolean::from(tool.operation);
                settings.material = dress(&mut shape, &mesh.to_indexed());
                ops::boolean(&mut mesh, &tool::welded(&shape)?, &settings)
            });
            let report = report.map_err(|cause| cause.to_string())?;
            if report.removed_triangles + report.added_triangles == 0 {
                return Ok(state.to_vec());
            }
            mesh.compact();
            mesh.to_bytes().map_err(|cause| cause.to_string())
        };
        cut().map_err(|cause: String| format!("{:?} was not cut: {cause}", self.name()))
    }

    pub(super) fn reshaped(&self, state: &[u8]) -> Result<Reshaped, String> {
        if state.is_empty() {
            return Ok(Reshaped::Same);
        }
        let mesh: IndexedMesh = self.mesh(state)?.to_indexed();
        let left = match self {
            Self::Prop(it) => {
                Model::new(&mesh, &it.model.looks)?.map(|it| Reshaped::Prop(it.into()))
            }
            Self::Body(it) => Body::of_triangles(&mesh, it.body.materials.clone())
                .map(|it| Reshaped::Body(it.into())),
        };
        Ok(left.unwrap_or(Reshaped::Gone))
    }

    /// The item with the shape that cuts have left it; `None` if they have left nothing.
    pub(super) fn with(&self, shape: &'a Reshaped) -> Option<Self> {
        Some(match (self, shape) {
            (_, Reshaped::Gone) => return None,
            (Self::Prop(it), Reshaped::Prop(model)) => {
                let transform = model.place(&it.transform);
                Self::Prop(PlacedProp {
                    model,
                    transform,
                    bounds: model.hull.bounds(&transform),
                    ..it.clone()
                })
            }
            (Self::Body(it), Reshaped::Body(body)) => {
                Self::Body(it.replaced(body, it.cell, &it.transform))
            }
            _ => self.clone(),
        })
    }
}
