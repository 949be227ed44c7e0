//! The coarser meshes of a model, each with its error: an artist's own, or else simplified ones.

use glam::DVec3;
use openacre_mesh_core::{IndexedMesh, Mesh};
use openacre_ops as ops;

use super::scene_encoding::encode_geometry;
use crate::cache::Encoder;
use crate::source::Detail;

/// A mesh of no more triangles costs less than another draw call would.
pub(super) const MOST_TRIANGLES_LEFT_ALONE: usize = 64;
/// The coarsest LOD is what a tight budget shows up close, so it errs by at most this share of its size.
const LARGEST_ERROR: f64 = 1.0 / 12.0;
/// A LOD is left out if the next one takes over within this multiple of its distance.
const LEAST_STEP: f64 = 1.2;
/// An artist's second level shows no sooner than when the model fills half the screen's height, and
/// each further one where its triangles are as large on screen as those of the last were, or at twice that
/// distance if that is nearer. It may differ in ways that are not measured, such as textures.
const LEAST_AUTHORED_ERROR: f64 = 1.0 / 540.0;

/// Where a model's coarser meshes come from.
#[derive(Clone, Copy)]
pub(crate) enum Lods<'a> {
    None,
    /// The vertices at these positions stay.
    Simplified(&'a [[f64; 3]]),
    /// From fine to coarse.
    Authored(&'a [AuthoredLod]),
}

pub(crate) struct AuthoredLod {
    /// In the space of the finest, and with the same table of materials.
    pub(crate) mesh: IndexedMesh,
    /// `None` to have it measured.
    pub(crate) error: Option<f64>,
}

impl<'a> Lods<'a> {
    /// Those that are `authored`, if there are any.
    pub(super) fn new(authored: &'a [AuthoredLod], detail: &Detail) -> Self {
        match authored {
            [] if detail.lods => Self::Simplified(&[]),
            [] => Self::None,
            _ => Self::Authored(authored),
        }
    }

    pub(super) fn encode(self, out: &mut Encoder) {
        let (kind, authored) = match self {
            Self::None => (0_u8, &[][..]),
            Self::Simplified(locked) => {
                out.list(locked);
                (1, &[][..])
            }
            Self::Authored(authored) => (2, authored),
        };
        out.value(kind).each(authored, |lod, out| {
            encode_geometry(&lod.mesh, out.list(lod.error.as_slice()));
        });
    }

    /// The meshes after `finest`, from fine to coarse. Their errors never fall.
    pub(super) fn of(self, finest: &IndexedMesh) -> Result<Vec<(IndexedMesh, f64)>, ops::Error> {
        let size = finest
            .bounds()
            .map_or(0.0, |it| DVec3::from(it.size()).length());
        match self {
            Self::Simplified(locked) if finest.triangles.len() > MOST_TRIANGLES_LEFT_ALONE => {
                simplified(finest, size, locked)
            }
            Self::Authored(authored) => measured(authored, finest, size),
            _ => Ok(Vec::new()),
        }
    }
}

fn simplified(
    finest: &IndexedMesh,
    size: f64,
    locked: &[[f64; 3]],
) -> Result<Vec<(IndexedMesh, f64)>, ops::Error> {
    let mut settings = ops::Lods::default();
    settings.locked = locked.to_vec();
    let chain = ops::lods(&Mesh::from_indexed(finest)?.0, &settings)?;
    let mut kept = Vec::<(IndexedMesh, f64)>::new();
    for lod in chain.iter().rev() {
        let is_of_use = kept
            .last()
            .is_none_or(|next| lod.error * LEAST_STEP < next.1);
        if is_of_use && lod.error <= size * LARGEST_ERROR {
            kept.push((lod.mesh.to_indexed(), lod.error));
        }
    }
    kept.reverse();
    Ok(kept)
}

fn measured(
    authored: &[AuthoredLod],
    finest: &IndexedMesh,
    size: f64,
) -> Result<Vec<(IndexedMesh, f64)>, ops::Error> {
    let (original, mut least) = (Mesh::from_indexed(finest)?.0, size * LEAST_AUTHORED_ERROR);
    let mut chain = Vec::<(IndexedMesh, f64)>::new();
    for lod in authored.iter().filter(|it| !it.mesh.triangles.is_empty()) {
        if let Some((last, error)) = chain.last() {
            let fewer = last.triangles.len() as f64 / lod.mesh.triangles.len() as f64;
            least = least.max(*error) * fewer.sqrt().clamp(LEAST_STEP, 2.0);
        }
        let error = match lod.error {
            Some(error) => error,
            None => ops::lod_error(&original, &Mesh::from_indexed(&lod.mesh)?.0).max(least),
        };
        let error = error.max(chain.last().map_or(0.0, |it| it.1));
        chain.push((lod.mesh.clone(), error));
    }
    Ok(chain)
}
