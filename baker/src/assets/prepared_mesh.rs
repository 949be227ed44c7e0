//! A mesh as cells store it: with normals and tangents, split by material, and about its own centre.

use std::sync::Arc;

use glam::{Vec2, Vec3};
use openacre_mesh_core::stored::{MeshAsset, MeshPart};
use openacre_mesh_core::{Bounds, IndexedMesh};

use super::UvScale;
use super::point_tree::PointTree;
use super::scene_encoding::{decode_materials, encode_geometry, encode_materials};
use crate::cache::{Cache, Cached, Decoder, Encoder};
use crate::source::rules::MAX_COORDINATE;

/// A smaller mesh is prepared sooner than it is read from the cache.
const FEWEST_CACHED_TRIANGLES: usize = 200;

pub(super) struct PreparedMesh {
    /// Those of its asset.
    pub(super) bytes: Arc<[u8]>,
    /// The stored vertices are relative to this point of the source's space.
    pub(super) centre: [f64; 3],
    pub(super) points: PointTree,
    /// The source's material for each part.
    pub(super) materials: Vec<Option<u32>>,
    /// One for each part too.
    pub(super) uv_scales: Vec<UvScale>,
}

impl PreparedMesh {
    /// `None` if it has no triangles.
    pub(super) fn of(mesh: &IndexedMesh, cache: &Cache) -> Result<Option<Self>, String> {
        if cache.is_on() && mesh.triangles.len() >= FEWEST_CACHED_TRIANGLES {
            let key = {
                let mut inputs = Encoder::default();
                encode_geometry(mesh, &mut inputs);
                inputs.hash()
            };
            cache.get_or_make("meshes", key, || Self::new(mesh))
        } else {
            Self::new(mesh)
        }
    }

    fn new(mesh: &IndexedMesh) -> Result<Option<Self>, String> {
        let render = mesh.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
        let Some(bounds) = Bounds::of_points(render.positions.iter().copied()) else {
            return Ok(None);
        };
        if let Some(side) = (bounds.size().into_iter()).find(|&side| side > MAX_COORDINATE) {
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
        let uv_scales = render.parts.iter().map(|part| {
            let triangles = render.indices[part.indices.clone()].as_chunks().0;
            [0, 1].map(|set| {
                (render.uvs.get(set)).map_or(0.0, |it| uv_scale(triangles, &positions, it))
            })
        });
        Ok(Some(Self {
            uv_scales: uv_scales.collect(),
            bytes: super::in_cache_order(&stored)
                .map_err(|cause| cause.to_string())?
                .into(),
            centre,
            points: PointTree::new(positions),
            materials: render.parts.iter().map(|part| part.material).collect(),
        }))
    }
}

/// From the areas in space and in UV. It is infinite if UVs only pick colours from a palette, since
/// no smaller mip then has the right ones.
fn uv_scale(triangles: &[[u32; 3]], positions: &[[f32; 3]], uvs: &[[f32; 2]]) -> f32 {
    let (mut in_space, mut in_uv) = (0.0, 0.0);
    for corners in triangles {
        let [a, b, c] = corners.map(|it| Vec3::from(positions[it as usize]).as_dvec3());
        in_space += (b - a).cross(c - a).length();
        let [a, b, c] = corners.map(|it| Vec2::from(uvs[it as usize]).as_dvec2());
        in_uv += (b - a).perp_dot(c - a).abs();
    }
    (in_space / in_uv).sqrt() as f32
}

impl Cached for PreparedMesh {
    fn encode(&self, out: &mut Encoder) {
        out.list(&self.bytes).value(self.centre);
        self.points.encode(out);
        encode_materials(&self.materials, out);
        out.list(&self.uv_scales);
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        Some(Self {
            bytes: from.bytes()?.into(),
            centre: from.value()?,
            points: PointTree::decode(from)?,
            materials: decode_materials(from)?,
            uv_scales: from.list()?,
        })
    }
}
