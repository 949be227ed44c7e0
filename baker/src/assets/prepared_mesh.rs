//! A mesh as cells store it: with normals and tangents, split by material, about its own centre, and
//! with its LODs.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{Vec2, Vec3};
use openacre_mesh_core::stored::{ContentHash, MeshAsset, MeshLod, MeshPart};
use openacre_mesh_core::{Bounds, IndexedMesh, RenderMesh};

use super::UvScale;
use super::lod_chain::{Lods, MOST_TRIANGLES_LEFT_ALONE};
use super::point_tree::PointTree;
use super::scene_encoding::{decode_materials, encode_geometry, encode_materials};
use crate::cache::{Cache, Cached, Decoder, Encoder};
use crate::source::rules::MAX_COORDINATE;

/// A smaller mesh with no LODs is prepared sooner than it is read from the cache.
const FEWEST_CACHED_TRIANGLES: usize = 200;

pub(super) struct PreparedMesh {
    /// From coarse to fine. The last is the mesh itself.
    pub(super) levels: Vec<StoredLod>,
    /// The stored vertices are relative to this point of the source's space.
    pub(super) centre: [f64; 3],
    pub(super) points: PointTree,
    /// The source's material for each part. A level has an empty part for one that it does not use.
    pub(super) materials: Vec<Option<u32>>,
    /// One for each part too.
    pub(super) uv_scales: Vec<UvScale>,
}

pub(super) struct StoredLod {
    /// Those of its asset.
    pub(super) bytes: Arc<[u8]>,
    pub(super) error: f32,
    pub(super) triangles: u32,
}

impl PreparedMesh {
    /// `None` if it has no triangles.
    pub(super) fn of(
        mesh: &IndexedMesh,
        lods: Lods<'_>,
        cache: &Cache,
    ) -> Result<Option<Self>, String> {
        let fewest = match lods {
            Lods::None => FEWEST_CACHED_TRIANGLES,
            _ => MOST_TRIANGLES_LEFT_ALONE,
        };
        let key = || {
            let mut inputs = Encoder::default();
            encode_geometry(mesh, &mut inputs);
            lods.encode(&mut inputs);
            inputs.hash()
        };
        if cache.is_on() && mesh.triangles.len() >= fewest {
            cache.get_or_make("meshes", key(), || Self::new(mesh, lods))
        } else {
            Self::new(mesh, lods)
        }
    }

    fn new(mesh: &IndexedMesh, lods: Lods<'_>) -> Result<Option<Self>, String> {
        let finest = mesh.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
        let Some(bounds) = Bounds::of_points(finest.positions.iter().copied()) else {
            return Ok(None);
        };
        if let Some(side) = (bounds.size().into_iter()).find(|&side| side > MAX_COORDINATE) {
            return Err(format!(
                "it is {side:e} units across, past the limit of {MAX_COORDINATE:e}"
            ));
        }
        // Adding zero turns -0 into 0, which `min` and `max` do not tell apart.
        let centre = bounds.center().map(|at| at + 0.0);
        let coarser = lods.of(mesh).map_err(|cause| cause.to_string())?;
        let coarser = coarser.iter().rev().map(|(mesh, error)| {
            (
                mesh.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE),
                *error as f32,
            )
        });
        let chain: Vec<_> = coarser.chain([(finest, 0.0)]).collect();
        let parts = chain.iter().flat_map(|(mesh, _)| &mesh.parts);
        let materials = Vec::from_iter(BTreeSet::from_iter(parts.map(|it| it.material)));

        let (mut levels, mut positions) = (Vec::new(), Vec::new());
        let mut uv_scales = vec![UvScale::default(); materials.len()];
        let name = (chain.len() > 1).then(|| name_of(&chain));
        for (mesh, error) in &chain {
            let near_centre =
                |at: &[f64; 3]| [0, 1, 2].map(|axis| (at[axis] - centre[axis]) as f32);
            positions = mesh.positions.iter().map(near_centre).collect();
            let mut parts = vec![MeshPart::default(); materials.len()];
            for part in &mesh.parts {
                let slot = materials.partition_point(|it| *it < part.material);
                let triangles = mesh.indices[part.indices.clone()].as_chunks().0;
                parts[slot] = MeshPart {
                    first: (part.indices.start / 3) as u32,
                    count: triangles.len() as u32,
                };
                uv_scales[slot] = [0, 1].map(|set| {
                    (mesh.uvs.get(set)).map_or(0.0, |it| uv_scale(triangles, &positions, it))
                });
            }
            let stored = MeshAsset {
                positions: &positions,
                normals: &mesh.normals,
                tangents: &mesh.tangents,
                uvs: &mesh.uvs.concat(),
                colors: &mesh.colors,
                triangles: mesh.indices.as_chunks().0,
                parts: &parts,
                lod: name.map(|chain| MeshLod {
                    chain,
                    error: *error,
                }),
            };
            let bytes = super::in_cache_order(&stored).map_err(|cause| cause.to_string())?;
            levels.push(StoredLod {
                bytes: bytes.into(),
                error: *error,
                triangles: stored.triangles.len() as u32,
            });
        }
        // An artist may give one mesh twice, and equal bytes cannot be two levels.
        levels.dedup_by(|a, b| a.bytes == b.bytes);
        Ok(Some(Self {
            levels,
            centre,
            points: PointTree::new(positions),
            materials,
            uv_scales,
        }))
    }
}

/// Covers all that the levels store.
fn name_of(chain: &[(RenderMesh, f32)]) -> ContentHash {
    let mut all = Encoder::default();
    all.each(chain, |(mesh, error), out| {
        out.value(*error).list(&mesh.positions).list(&mesh.indices);
        out.list(&mesh.normals)
            .list(&mesh.tangents)
            .list(&mesh.colors);
        out.each(&mesh.uvs, |set, out| _ = out.list(set));
        out.each(&mesh.parts, |part, out| {
            encode_materials(&[part.material], out.value(part.indices.end as u64));
        });
    });
    all.hash()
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
        out.each(&self.levels, |it, out| {
            out.list(&it.bytes).value(it.error).value(it.triangles);
        });
        out.value(self.centre);
        self.points.encode(out);
        encode_materials(&self.materials, out);
        out.list(&self.uv_scales);
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        let level = |from: &mut Decoder<'_>| {
            Some(StoredLod {
                bytes: from.bytes()?.into(),
                error: from.value()?,
                triangles: from.value()?,
            })
        };
        Some(Self {
            levels: (from.each(level)).filter(|it| !it.is_empty())?,
            centre: from.value()?,
            points: PointTree::decode(from)?,
            materials: decode_materials(from)?,
            uv_scales: from.list()?,
        })
    }
}
