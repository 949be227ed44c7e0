//! What a prop draws: a mesh turned into an asset, or an engine's own asset.

use std::borrow::Cow;
use std::sync::Arc;

use openacre_mesh_core::stored::{MeshAsset, MeshPart, MeshView, PropModel, StoredError};
use openacre_mesh_core::{
    self as mesh_core, AlphaMode, IndexedMesh, Material, Matrix, Scene, matrix,
};
use openacre_worldpart::{Blob, CellKey, ContentHash, Tag};

use super::collision::{Body, PlacedBody};
use super::fingerprint::Fingerprint;
use super::hull::Hull;
use super::look::{Asset, Look};
use super::node_names;
use crate::source::{EngineAsset, rules::MAX_COORDINATE};

/// The kind of an asset that holds an engine asset's declared memory and its name.
pub(super) const ENGINE_ASSET: Tag = *b"ENGN";

pub(super) struct Model {
    shape: Shape,
    /// The stored vertices are relative to this point of the source's space.
    centre: [f64; 3],
    pub(super) hull: Hull,
    /// One for each part of the mesh.
    pub(super) looks: Vec<Arc<Look>>,
    pub(super) body: Option<Arc<Body>>,
    /// Covers the shape and the looks.
    pub(super) hash: ContentHash,
}

enum Shape {
    Mesh(Arc<Asset>),
    Engine {
        name: String,
        cost: Arc<Asset>,
        stand_in: Option<Arc<Asset>>,
        stand_in_offset: [f32; 3],
    },
}

/// The transform for points that are measured from `centre`, given one for the source's.
pub(super) fn about_centre(transform: &Matrix, centre: [f64; 3]) -> Matrix {
    let [x, y, z] = matrix::apply(transform, centre);
    [transform[0], transform[1], transform[2], [x, y, z, 1.0]]
}

/// The looks of a scene's materials, in the scene's order.
pub(super) fn looks_of(scene: &Scene) -> Vec<Arc<Look>> {
    let scene = scene.with_blended_glass();
    let images: Vec<_> = scene.images.iter().map(Asset::image).collect();
    let look = |material: &Material| {
        let mut material = material.clone();
        if material.alpha_mode == AlphaMode::Opaque
            && node_names::has_suffix(&material.name, "alpha")
        {
            material.alpha_mode = AlphaMode::Blend;
        }
        Look::new(&material, &images)
    };
    scene.materials.iter().map(look).collect()
}

impl Model {
    /// All of a scene as one mesh.
    pub(super) fn whole(scene: &Scene) -> Result<Self, String> {
        let mesh = scene.flatten().map_err(|cause| cause.to_string())?;
        Self::new(&mesh, &looks_of(scene))?.ok_or_else(|| "it has no triangles".to_owned())
    }

    /// `None` if the mesh has no triangles.
    pub(super) fn new(mesh: &IndexedMesh, palette: &[Arc<Look>]) -> Result<Option<Self>, String> {
        let render = mesh.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
        let Some(bounds) = mesh_core::Bounds::of_points(render.positions.iter().copied()) else {
            return Ok(None);
        };
        if let Some(side) = bounds
            .size()
            .into_iter()
            .find(|&side| side > MAX_COORDINATE)
        {
            return Err(format!(
                "it is {side:e} units across, past the limit of {MAX_COORDINATE:e}"
            ));
        }
        // Adding zero turns -0 into 0, which `min` and `max` do not tell apart.
        let centre = bounds.center().map(|at| at + 0.0);
        let near_centre =
            |point: &[f64; 3]| [0, 1, 2].map(|axis| (point[axis] - centre[axis]) as f32);
        let positions: Vec<_> = render.positions.iter().map(near_centre).collect();
        let parts = render.parts.iter().map(|part| MeshPart {
            first: (part.indices.start / 3) as u32,
            count: (part.indices.len() / 3) as u32,
        });
        let stored = MeshAsset {
            positions: &positions,
            normals: &render.normals,
            tangents: &render.tangents,
            uvs: &render.uvs.concat(),
            colors: &render.colors,
            triangles: render.indices.as_chunks().0,
            parts: &parts.collect::<Vec<_>>(),
        };
        let asset = Asset::new(
            MeshView::TAG,
            stored.to_bytes().map_err(|cause| cause.to_string())?,
            None,
        );
        let look_of = |material: Option<u32>| {
            material.map_or_else(|| Look::blank(""), |index| palette[index as usize].clone())
        };
        let looks: Vec<_> = render
            .parts
            .iter()
            .map(|part| look_of(part.material))
            .collect();
        let look_hashes: Vec<_> = looks.iter().map(|look| look.hash).collect();
        let hash = Fingerprint::new()
            .value(asset.hash())
            .list(&look_hashes)
            .finish();
        Ok(Some(Self {
            shape: Shape::Mesh(asset),
            centre,
            hull: Hull::new(positions),
            looks,
            body: None,
            hash,
        }))
    }

    pub(super) fn engine(asset: &EngineAsset, stand_in: Option<&Self>) -> Self {
        let declared = asset.bounds.map(|bounds| mesh_core::Bounds {
            min: bounds.min,
            max: bounds.max,
        });
        let measured = stand_in.map(|model| model.hull.bounds(&model.place(&matrix::IDENTITY)));
        let measured = measured.map(|bounds| mesh_core::Bounds {
            min: bounds.min,
            max: bounds.max,
        });
        let corners = declared
            .into_iter()
            .chain(measured)
            .flat_map(|bounds| bounds.corners());
        let body = stand_in.and_then(|model| model.body.clone());
        let stand_in_offset = stand_in.map_or([0.0; 3], |model| model.centre.map(|at| at as f32));
        let stand_in = stand_in.and_then(|model| model.assets().next()).cloned();
        let hash = (Fingerprint::new()
            .text(&asset.name)
            .value(asset.memory)
            .value(stand_in_offset))
        .value(stand_in.as_ref().map_or([0; 16], |mesh| mesh.hash()))
        .finish();
        // With the cost in its bytes, a new cost makes a new asset for clients that hold the old one.
        let bytes = [&asset.memory.to_le_bytes(), asset.name.as_bytes()].concat();
        let cost = Asset::new(ENGINE_ASSET, bytes, Some(asset.memory));
        Self {
            shape: Shape::Engine {
                name: asset.name.clone(),
                cost,
                stand_in,
                stand_in_offset,
            },
            centre: [0.0; 3],
            hull: Hull::new(corners.map(|corner| corner.map(|at| at as f32)).collect()),
            looks: Vec::new(),
            body,
            hash,
        }
    }

    /// The transform for the stored vertices, given one for the source's.
    pub(super) fn place(&self, transform: &Matrix) -> Matrix {
        about_centre(transform, self.centre)
    }

    /// The transform for the source's vertices, given one for the stored ones.
    pub(super) fn source_transform(&self, transform: &Matrix) -> Matrix {
        about_centre(transform, self.centre.map(|at| -at))
    }

    /// Its collision, if it has any. `transform` is for the source's vertices.
    pub(super) fn body_at<'a>(
        &'a self,
        cell: CellKey,
        name: Cow<'a, str>,
        transform: &Matrix,
    ) -> Option<PlacedBody<'a>> {
        let body = self.body.as_ref()?.place(cell, name, transform);
        Some(PlacedBody {
            stands_in: self.mesh_bytes().is_none(),
            ..body
        })
    }

    /// `None` for an engine's asset.
    pub(super) fn mesh_bytes(&self) -> Option<&[u8]> {
        match &self.shape {
            Shape::Mesh(mesh) => Some(mesh.bytes()),
            Shape::Engine { .. } => None,
        }
    }

    /// The stored mesh, with its parts' numbers for materials.
    pub(super) fn surface(&self) -> Result<IndexedMesh, StoredError> {
        // A view needs alignment that the shared bytes do not promise.
        let bytes = Blob::from(self.mesh_bytes().unwrap_or_default().to_vec());
        crate::export::rebuild(&bytes, &Vec::from_iter(0..self.looks.len() as u32))
    }

    pub(super) fn stored(&self) -> PropModel<'_> {
        match &self.shape {
            Shape::Mesh(mesh) => PropModel::Mesh(mesh.hash()),
            Shape::Engine {
                name,
                stand_in,
                stand_in_offset,
                ..
            } => PropModel::Engine {
                asset: name,
                stand_in: stand_in.as_ref().map(|mesh| mesh.hash()),
                stand_in_offset: *stand_in_offset,
            },
        }
    }

    /// What it needs resident, images aside.
    pub(super) fn assets(&self) -> impl Iterator<Item = &Arc<Asset>> {
        let (first, second) = match &self.shape {
            Shape::Mesh(mesh) => (mesh, None),
            Shape::Engine { cost, stand_in, .. } => (cost, stand_in.as_ref()),
        };
        [first].into_iter().chain(second)
    }
}
