//! Finer meshes: Loop, Catmull-Clark and plain subdivision of a whole mesh, and of a selection.

mod local;
mod polygons;
mod step;

pub use local::{Refine, RefineReport, refine};
pub(crate) use polygons::islands;

use crate::patch::Crease;
use crate::repair::normals::refresh;
use crate::{EdgeId, Error, Mesh};

/// How [`subdivide`] cuts faces and places vertices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Scheme {
    /// Each triangle becomes four, and the surface is rounded (Loop, 1987).
    #[default]
    Loop,
    /// Each polygon becomes a quad at each corner, and the surface is rounded (Catmull and Clark, 1978).
    CatmullClark,
    /// Each triangle becomes four, and the shape stays as it is.
    Linear,
}

/// Subdivides the whole mesh.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Subdivide {
    /// The rule to follow. Default `loop`.
    pub scheme: Scheme,
    /// How many times to apply it; each makes about four times the triangles. Default 1.
    pub levels: u32,
    /// Edges whose faces differ by more than this many degrees stay sharp; 0 to 180. Default 180.
    pub crease_angle: f64,
}

impl Default for Subdivide {
    fn default() -> Self {
        Self {
            scheme: Scheme::default(),
            levels: 1,
            crease_angle: 180.0,
        }
    }
}

/// What [`subdivide`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SubdivideReport {
    /// How many triangles there are now.
    pub triangles: usize,
}

/// Subdivides the whole mesh. Vertex ids stay, and the others change.
///
/// Catmull-Clark works on the polygon groups, and each new quad is a group. A group with a hole or
/// an inner vertex counts as its triangles. Layers are interpolated linearly, so UV seams stay put.
/// Open borders are smoothed as curves, which pulls apart a mesh that its file has split along
/// seams: weld it first. Bow ties, and corners with a single face, stay in place.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn subdivide(mesh: &mut Mesh, settings: &Subdivide) -> Result<SubdivideReport, Error> {
    let crease = Crease::new("crease_angle", settings.crease_angle)?;
    let growth = if settings.scheme == Scheme::CatmullClark {
        1.5
    } else {
        1.0
    };
    if mesh.triangle_count() > 0 && settings.levels > 0 {
        let times = growth * libm::pow(4.0, settings.levels.into());
        let present = mesh.triangle_count();
        Error::check_growth(present, present as f64 * (times - 1.0))?;
        let mut sharp = vec![false; mesh.slots::<EdgeId>()];
        mesh.edges()
            .for_each(|edge| sharp[edge.index()] = crease.is_sharp(mesh, edge));
        let mut fine = step::step(mesh, settings.scheme, &mut sharp)?;
        for _ in 1..settings.levels {
            fine = step::step(&fine, settings.scheme, &mut sharp)?;
        }
        if settings.scheme != Scheme::Linear {
            let vertices: Vec<_> = fine.vertices().collect();
            refresh(&mut fine, vertices);
        }
        mesh.replace(fine);
    }
    Ok(SubdivideReport {
        triangles: mesh.triangle_count(),
    })
}
