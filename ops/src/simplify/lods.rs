//! A chain of ever simpler meshes, each with its error against the original.

use super::deviation::Original;
use super::passes::Queue;
use super::surface::Surface;
use crate::repair::join_seams;
use crate::{Error, Mesh, Simplify};

/// A level that keeps more than this share of the one before is not worth its bytes.
const MOST_KEPT: f64 = 0.9;

/// Makes a chain of levels of detail, each with its error in metres.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Lods {
    /// The share of a level's triangles that the next one keeps; from 0.01 to 0.9. Default 0.5.
    pub ratio: f64,
    /// No level aims at fewer triangles than this; 1 or more. Default 12.
    pub min_triangles: usize,
    /// Whether every vertex on an open border stays, so that neighbouring meshes still fit.
    /// Default false.
    pub lock_border: bool,
    /// The vertices at these very positions stay, such as those that one piece of a mesh shares with
    /// the next. It is not stored with the other settings.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub locked: Vec<[f64; 3]>,
}

impl Default for Lods {
    fn default() -> Self {
        Self {
            ratio: 0.5,
            min_triangles: 12,
            lock_border: false,
            locked: Vec::new(),
        }
    }
}

/// One level of detail.
#[derive(Clone, Debug, PartialEq)]
pub struct Lod {
    /// It has the original's layers, and at least one triangle.
    pub mesh: Mesh,
    /// How far its look is from the original's, in metres. Show it where that is under a pixel.
    pub error: f64,
}

/// The levels of a mesh from fine to coarse, without the mesh itself. Their errors never fall.
///
/// Open edges that lie exactly together are joined first, so the mesh may be split at its seams.
///
/// # Errors
/// If a setting is out of range.
pub fn lods(mesh: &Mesh, settings: &Lods) -> Result<Vec<Lod>, Error> {
    let (ratio, least) = (settings.ratio, settings.min_triangles);
    let is_allowed = (0.01..=MOST_KEPT).contains(&ratio);
    Error::check_setting(is_allowed, "ratio", ratio, "from 0.01 to 0.9")?;
    Error::check_setting(least > 0, "min_triangles", least, "1 or more")?;
    let mut joined = mesh.clone();
    join_seams(&mut joined)?;
    let each = Simplify {
        lock_border: settings.lock_border,
        ..Simplify::default()
    };
    // One run goes through all levels, so each is priced against the original.
    let mut surface = Surface::new(&joined, &each, &settings.locked);
    let (original, mut queue) = (Original::new(&surface), Queue::new(&surface));
    let (mut chain, mut error) = (Vec::new(), 0.0);
    let (mut count, mut target) = (mesh.triangle_count(), mesh.triangle_count());
    while target > least {
        target = ((target as f64 * ratio) as usize).max(least);
        queue.reduce(&mut surface, target);
        let left = surface.triangle_count;
        if left > 0 && left as f64 <= count as f64 * MOST_KEPT {
            let mesh = surface.to_mesh()?;
            (count, error) = (left, original.error_of(&surface, &mesh).max(error));
            chain.push(Lod { mesh, error });
        }
    }
    Ok(chain)
}
