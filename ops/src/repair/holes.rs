//! Closing the loops of open edges.

use glam::DVec3;
use openacre_mesh_core::mesh::Saved;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fairing::curve_lid;
use super::normals::shade_new;
use super::span::{flattened, span};
use crate::patch::{Crease, corner_point};
use crate::{CornerId, Error, Mesh, TriangleId};

/// The longest loop that is spanned by least area.
const MAX_SPANNED: usize = 400;
/// A lid that meets the surface within this many degrees has no curve to follow.
const FLUSH_ANGLE: f64 = 0.5;

/// Closes holes with new triangles.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FillHoles {
    /// Holes with more edges than this stay open. Default: no limit.
    pub max_edges: Option<usize>,
    /// The filling follows the curve of the surface, unless most of the rim would turn by more than
    /// this many degrees into a flat lid, as at the open top of a box; 0 to 180. With 0 every lid
    /// is flat. Default 60.
    pub crease_angle: f64,
}

impl Default for FillHoles {
    fn default() -> Self {
        Self {
            max_edges: None,
            crease_angle: 60.0,
        }
    }
}

/// What [`fill_holes`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FillHolesReport {
    /// How many holes were closed.
    pub filled: usize,
    /// How many were left open.
    pub skipped: usize,
    /// The new triangles.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub triangles: Vec<TriangleId>,
}

/// Spans each loop of open edges with the triangles of least area, as one new polygon that takes
/// its material and UVs from the rim. Where the surface runs gently into the hole, that lid is refined
/// and bent to continue it (Liepa, "Filling Holes in Meshes", 2003).
///
/// The outer rim of a sheet is a loop too: `max_edges` leaves it open. Loops are filled one by one,
/// so an island within a hole is not joined to it. A triangle on its own is left alone. A loop of
/// over 400 edges is cut up as its shadow on its mean plane is.
///
/// # Errors
/// If a setting is out of range, or the mesh refuses an edit.
pub fn fill_holes(mesh: &mut Mesh, settings: &FillHoles) -> Result<FillHolesReport, Error> {
    let crease = Crease::new("crease_angle", settings.crease_angle)?;
    mesh.transaction(|mesh| {
        let mut report = FillHolesReport::default();
        for rim in rims(mesh) {
            let lone = rim.iter().all(|side| side.triangle() == rim[0].triangle());
            if lone || settings.max_edges.is_some_and(|most| rim.len() > most) {
                report.skipped += 1;
            } else {
                let mut lid = fill(mesh, &rim)?;
                if continues_a_curve(mesh, &rim, crease) {
                    curve_lid(mesh, &rim, &mut lid)?;
                }
                report.triangles.extend(lid);
                report.filled += 1;
            }
        }
        shade_new(mesh, &report.triangles);
        Ok(report)
    })
}

/// Whether most of a filled rim is no crease, and yet the lid is not flush with all around it.
fn continues_a_curve(mesh: &Mesh, rim: &[CornerId], crease: Crease) -> bool {
    let edges = || rim.iter().map(|&side| mesh.corner_edge(side));
    let vote = |edge| {
        mesh.edge_length(edge)
            * if crease.is_sharp(mesh, edge) {
                -1.0
            } else {
                1.0
            }
    };
    let is_bent = |edge| {
        let flush = Crease::new("crease_angle", FLUSH_ANGLE);
        flush.is_ok_and(|it| it.is_sharp(mesh, edge)) && !crease.is_sharp(mesh, edge)
    };
    edges().map(vote).sum::<f64>() > 0.0 && edges().any(is_bent)
}

/// Loops of open half-edges that pass no vertex twice, each in the order that its filling winds.
fn rims(mesh: &Mesh) -> Vec<Vec<CornerId>> {
    let (mut rims, mut seen) = (Vec::new(), FxHashSet::default());
    for first in mesh.corners().filter(|&side| mesh.opposite(side).is_none()) {
        let (mut path, mut places, mut side) = (Vec::new(), FxHashMap::default(), first);
        while seen.insert(side) {
            places.insert(mesh.corner_vertex(side), path.len());
            path.push(side);
            side = mesh.fan(side.next()).next().unwrap_or(side);
            if let Some(&start) = places.get(&mesh.corner_vertex(side)) {
                let rim: Vec<_> = path.drain(start..).rev().collect();
                for &done in &rim {
                    places.remove(&mesh.corner_vertex(done));
                }
                rims.push(rim);
            }
        }
    }
    rims
}

fn fill(mesh: &mut Mesh, rim: &[CornerId]) -> Result<Vec<TriangleId>, Error> {
    let count = rim.len();
    let mut vertices: Vec<_> = rim.iter().map(|&at| mesh.corner_vertex(at)).collect();
    let points: Vec<_> = rim.iter().map(|&at| corner_point(mesh, at)).collect();
    let is_free = |a: usize, b: usize| mesh.find_edge(vertices[a], vertices[b]).is_none();
    let spanned = (count <= MAX_SPANNED)
        .then(|| span(&points, is_free))
        .flatten();
    let spanned = spanned.or_else(|| flattened(&points));
    let share = 1.0 / count as f64;
    let mut faces = spanned.unwrap_or_else(|| {
        let hub = mesh.add_vertex((points.iter().sum::<DVec3>() * share).into());
        mesh.blend_values(
            hub,
            &vertices.iter().map(|&at| (at, share)).collect::<Vec<_>>(),
        );
        vertices.push(hub);
        (0..count).map(|at| [at, (at + 1) % count, count]).collect()
    });
    let mut values = Saved::new(mesh);
    for &corner in rim {
        values.push(mesh, corner);
    }
    if vertices.len() > count {
        values.push_blend(mesh, &rim.iter().map(|&at| (at, share)).collect::<Vec<_>>());
    }
    // A diagonal that is an edge of the mesh already gets a vertex in its middle.
    let (mut middles, mut done) = (FxHashMap::default(), 0);
    while let Some(&[a, b, c]) = faces.get(done) {
        let is_taken = |&[from, to, _]: &[usize; 3]| {
            (from + 1) % count != to && mesh.find_edge(vertices[from], vertices[to]).is_some()
        };
        let Some([from, to, tip]) = [[a, b, c], [b, c, a], [c, a, b]].into_iter().find(is_taken)
        else {
            done += 1;
            continue;
        };
        let middle = *middles
            .entry([from.min(to), from.max(to)])
            .or_insert_with(|| {
                let vertex = mesh.add_vertex(points[from].midpoint(points[to]).into());
                mesh.blend_values(vertex, &[(vertices[from], 0.5), (vertices[to], 0.5)]);
                vertices.push(vertex);
                values.push_blend(mesh, &[(rim[from], 0.5), (rim[to], 0.5)])
            });
        faces[done] = [from, middle, tip];
        faces.push([middle, to, tip]);
    }
    let group = mesh.groups().is_some().then(|| mesh.new_groups(1));
    let mut triangles = Vec::new();
    for face in faces {
        let triangle = mesh.add_triangle(face.map(|at| vertices[at]))?;
        mesh.copy_values(triangle, rim[0].triangle());
        mesh.set_group(triangle, group);
        for (corner, row) in triangle.corners().into_iter().zip(face) {
            mesh.copy_saved(corner, &values, row);
        }
        triangles.push(triangle);
    }
    Ok(triangles)
}
