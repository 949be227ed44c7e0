//! What a prop draws: a mesh turned into an asset, or an engine's own asset.

use std::borrow::Cow;
use std::sync::Arc;

use openacre_mesh_core::stored::{MeshView, PIXEL_ANGLE, PropModel, StoredError};
use openacre_mesh_core::{self as mesh_core, AlphaMode, IndexedMesh, Matrix, Scene, matrix};
use openacre_worldpart::{Blob, Bounds, CellKey, ContentHash, Tag};

use super::asset::level_distance;
use super::collision::{Body, PlacedBody};
use super::lod_chain::Lods;
use super::outline::Outlines;
use super::point_tree::{PointTree, about_centre};
use super::prepared_mesh::PreparedMesh;
use super::{Asset, BakedImpostor, Material, Texture, UvScale, indexed_mesh_of, node_names};
use crate::cache::Cache;
use crate::fingerprint::Fingerprint;
use crate::source::{Detail, EngineAsset, Reader};

/// The kind of an asset that holds an engine asset's declared memory and its name.
pub(crate) const ENGINE_ASSET: Tag = *b"ENGN";

/// What a prop or a plant draws, with its collision.
pub struct Model {
    shape: Shape,
    /// The stored vertices are relative to this point of the source's space.
    centre: [f64; 3],
    pub(crate) points: PointTree,
    /// One for each part of the mesh.
    pub materials: Vec<Arc<Material>>,
    /// One for each part too.
    uv_scales: Vec<UvScale>,
    pub(crate) body: Option<Arc<Body>>,
    pub(super) has_authored_lods: bool,
    /// With its own materials, as a prop.
    pub(crate) impostor: Option<BakedImpostor>,
    /// Covers `points`.
    pub(crate) shape_hash: ContentHash,
    /// Covers the shape and the materials.
    pub hash: ContentHash,
    pub(super) outlines: Outlines,
}

enum Shape {
    /// From coarse to fine. Cells list the first, and the others are its finer levels.
    Mesh(Vec<Lod>),
    Engine {
        name: String,
        cost: Arc<Asset>,
        stand_in: Option<Arc<Asset>>,
        stand_in_offset: [f32; 3],
    },
}

pub(super) struct Lod {
    asset: Arc<Asset>,
    pub(super) error: f32,
    pub(super) triangles: u32,
}

impl Lod {
    /// A view needs alignment that the shared bytes do not promise.
    pub(super) fn aligned(&self) -> Blob {
        Blob::from(self.asset.bytes().to_vec())
    }
}

/// A scene's materials, in the scene's order.
pub(crate) fn materials_of(
    scene: &Scene,
    reader: &Reader<'_>,
) -> Result<Vec<Arc<Material>>, String> {
    let scene = scene.with_blended_glass();
    let texture_of = |index: u32, settings| {
        let image = &scene.images[index as usize];
        Texture::of(image, settings, reader).map_err(|cause| match image.name.as_str() {
            "" => format!("image {index}: {cause}"),
            name => format!("the texture `{name}`: {cause}"),
        })
    };
    let convert = |material: &mesh_core::Material| {
        let mut material = material.clone();
        if material.alpha_mode == AlphaMode::Opaque
            && node_names::has_suffix(&material.name, "alpha")
        {
            material.alpha_mode = AlphaMode::Blend;
        }
        Material::new(&material, texture_of)
    };
    scene.materials.iter().map(convert).collect()
}

impl Model {
    /// A piece of what cuts have left of this model, with no collision; `None` if it has no triangles.
    /// Its LODs keep the vertices at `shared`, so that it meets the other pieces at any LOD of theirs.
    ///
    /// # Errors
    /// If it is past the limit on coordinates, or on an asset's size.
    pub fn piece(
        &self,
        mesh: &IndexedMesh,
        shared: &[[f64; 3]],
        detail: &Detail,
    ) -> Result<Option<Self>, String> {
        let lods = if detail.lods || self.has_authored_lods {
            Lods::Simplified(shared)
        } else {
            Lods::None
        };
        Self::with_lods(mesh, lods, &self.materials, &Cache::default())
    }

    /// The triangles' materials index `all_materials`.
    pub(crate) fn with_lods(
        mesh: &IndexedMesh,
        lods: Lods<'_>,
        all_materials: &[Arc<Material>],
        cache: &Cache,
    ) -> Result<Option<Self>, String> {
        let Some(prepared) = PreparedMesh::of(mesh, lods, cache)? else {
            return Ok(None);
        };
        let levels = (0..).zip(prepared.levels).map(|(level, it)| Lod {
            asset: Asset::level(MeshView::TAG, it.bytes, level),
            error: it.error,
            triangles: it.triangles,
        });
        let levels: Vec<_> = levels.collect();
        // Each level's bytes have the hash of the whole chain.
        let shape_hash = levels[0].asset.hash();
        let material_of = |material: Option<u32>| {
            material.map_or_else(
                || Material::blank(""),
                |index| all_materials[index as usize].clone(),
            )
        };
        let materials: Vec<_> = prepared.materials.into_iter().map(material_of).collect();
        let material_hashes: Vec<_> = materials.iter().map(|material| material.hash).collect();
        let hash = Fingerprint::new()
            .value(shape_hash)
            .list(&material_hashes)
            .finish();
        Ok(Some(Self {
            shape_hash,
            shape: Shape::Mesh(levels),
            centre: prepared.centre,
            points: prepared.points,
            materials,
            uv_scales: prepared.uv_scales,
            body: None,
            has_authored_lods: matches!(lods, Lods::Authored(_)),
            impostor: None,
            outlines: Outlines::default(),
            hash,
        }))
    }

    /// Gives it an impostor for when it is a prop, if it gains from one.
    pub(super) fn with_impostor(mut self, reader: &Reader<'_>) -> Result<Self, String> {
        self.impostor = BakedImpostor::of_prop(&self, reader)?;
        if let Some(impostor) = &self.impostor {
            self.hash = Fingerprint::new()
                .value([self.hash, impostor.hash()])
                .finish();
        }
        Ok(self)
    }

    pub(crate) fn engine(asset: &EngineAsset, stand_in: Option<&Self>) -> Self {
        let declared = asset.bounds.map(|bounds| mesh_core::Bounds {
            min: bounds.min,
            max: bounds.max,
        });
        let measured = stand_in.map(|model| {
            model
                .points
                .bounds(&model.stored_transform(&matrix::IDENTITY))
        });
        let measured = measured.map(|bounds| mesh_core::Bounds {
            min: bounds.min,
            max: bounds.max,
        });
        let corners = declared
            .into_iter()
            .chain(measured)
            .flat_map(|bounds| bounds.corners());
        let corners: Vec<_> = corners.map(|corner| corner.map(|at| at as f32)).collect();
        let body = stand_in.and_then(|model| model.body.clone());
        let stand_in_offset = stand_in.map_or([0.0; 3], |model| model.centre.map(|at| at as f32));
        let stand_in = stand_in.and_then(|model| model.assets().next()).cloned();
        let hash = (Fingerprint::new()
            .text(&asset.name)
            .value(asset.memory)
            .value(stand_in_offset))
        .value(
            stand_in
                .as_ref()
                .map(|mesh| mesh.hash())
                .unwrap_or_default(),
        )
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
            shape_hash: Fingerprint::new().list(&corners).finish(),
            points: PointTree::new(corners),
            materials: Vec::new(),
            uv_scales: Vec::new(),
            body,
            has_authored_lods: false,
            impostor: None,
            outlines: Outlines::default(),
            hash,
        }
    }

    /// The transform for the stored vertices, given one for the source's.
    pub fn stored_transform(&self, transform: &Matrix) -> Matrix {
        about_centre(transform, self.centre)
    }

    /// The transform for the source's vertices, given one for the stored ones.
    pub fn source_transform(&self, transform: &Matrix) -> Matrix {
        about_centre(transform, self.centre.map(|at| -at))
    }

    /// Its collision, if it has any. `transform` is for the source's vertices.
    pub fn body_at<'a>(
        &'a self,
        cell: CellKey,
        name: Cow<'a, str>,
        transform: &Matrix,
    ) -> Option<PlacedBody<'a>> {
        let body = self.body.as_ref()?.place(cell, name, transform);
        Some(PlacedBody {
            stands_in: self.is_engine_asset(),
            ..body
        })
    }

    /// The exact box round it, given a transform for the stored vertices.
    pub fn bounds(&self, transform: &Matrix) -> Bounds {
        self.points.bounds(transform)
    }

    /// Whether only the game's engine has its shape.
    pub fn is_engine_asset(&self) -> bool {
        self.lods().is_empty()
    }

    /// At full detail.
    pub fn triangle_count(&self) -> usize {
        self.lods().last().map_or(0, |it| it.triangles as usize)
    }

    /// From coarse to fine; none for an engine's asset.
    pub(super) fn lods(&self) -> &[Lod] {
        match &self.shape {
            Shape::Mesh(levels) => levels,
            Shape::Engine { .. } => &[],
        }
    }

    /// Each finer level, with the mesh that it is of, and the distance within which the level before
    /// errs by a pixel, for a copy of `scale` times the size.
    pub(crate) fn levels(&self, scale: f32) -> impl Iterator<Item = (&Asset, ContentHash, f32)> {
        self.lods().windows(2).map(move |pair| {
            let distance = level_distance(pair[0].error * scale / PIXEL_ANGLE);
            (&*pair[1].asset, self.shape_hash, distance)
        })
    }

    /// The stored mesh at full detail, with its parts' numbers for materials.
    ///
    /// # Errors
    /// If it is an engine's asset.
    pub fn surface(&self) -> Result<IndexedMesh, StoredError> {
        let bytes = (self.lods().last()).map_or_else(|| Vec::new().into(), Lod::aligned);
        indexed_mesh_of(&bytes, &Vec::from_iter(0..self.materials.len() as u32))
    }

    pub(crate) fn stored(&self) -> PropModel<'_> {
        match &self.shape {
            Shape::Mesh(levels) => PropModel::Mesh(levels[0].asset.hash()),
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

    /// Each part's material and the scale of its UVs, for a copy of `scale` times the size.
    pub(crate) fn parts(&self, scale: f32) -> impl Iterator<Item = (&Material, UvScale)> {
        let scales = self.uv_scales.iter().map(move |it| it.map(|it| it * scale));
        self.materials.iter().map(|it| &**it).zip(scales)
    }

    /// What it needs resident, images aside.
    pub(crate) fn assets(&self) -> impl Iterator<Item = &Arc<Asset>> {
        let (first, second) = match &self.shape {
            Shape::Mesh(levels) => (&levels[0].asset, None),
            Shape::Engine { cost, stand_in, .. } => (cost, stand_in.as_ref()),
        };
        [first].into_iter().chain(second)
    }
}
