//! Removing triangles with no area without opening the surface.

use rustc_hash::FxHashSet;

use super::weld::check_tolerance;
use crate::patch::{along, area_normal};
use crate::{Error, Mesh, TriangleId};

/// Slivers side by side can pass a vertex back and forth, so the work is bounded.
const ROUNDS: usize = 16;

/// Removes triangles with no area, repeated triangles and unused vertices.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RemoveDegenerates {
    /// A triangle no wider than this, in metres, is degenerate; 0 or more. Default 0.000001.
    pub tolerance: f64,
}

impl Default for RemoveDegenerates {
    fn default() -> Self {
        Self { tolerance: 1e-6 }
    }
}

/// What [`remove_degenerates`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RemoveDegeneratesReport {
    /// How many fewer triangles there are.
    pub removed_triangles: usize,
    /// How many fewer vertices there are.
    pub removed_vertices: usize,
    /// How many degenerate triangles stay, because a closed surface would tear without them.
    pub remaining: usize,
}

/// Collapses needles, and hands the tip of each flat sliver to the triangle across from it, so a
/// closed mesh stays closed. Of loose triangles with the same corners and facing, one stays.
///
/// # Errors
/// If a setting is out of range, or the mesh refuses an edit.
pub fn remove_degenerates(
    mesh: &mut Mesh,
    settings: &RemoveDegenerates,
) -> Result<RemoveDegeneratesReport, Error> {
    let tolerance = check_tolerance(settings.tolerance)?;
    let before = (mesh.triangle_count(), mesh.vertex_count());
    let slivers = |mesh: &Mesh| -> Vec<_> {
        mesh.triangles()
            .filter(|&at| is_sliver(mesh, at, tolerance))
            .collect()
    };
    mesh.transaction(|mesh| {
        mesh.remove_triangles(&repeats(mesh))?;
        for _ in 0..ROUNDS {
            let mut changed = false;
            for triangle in slivers(mesh) {
                changed |= mesh.contains(triangle)
                    && is_sliver(mesh, triangle, tolerance)
                    && mesh
                        .transaction(|mesh| dissolve(mesh, triangle, tolerance))
                        .is_ok();
            }
            if !changed {
                break;
            }
        }
        let unused: Vec<_> = mesh.vertices().filter(|&at| mesh.is_isolated(at)).collect();
        unused
            .into_iter()
            .try_for_each(|vertex| mesh.remove_vertex(vertex))?;
        Ok(RemoveDegeneratesReport {
            removed_triangles: before.0 - mesh.triangle_count(),
            removed_vertices: before.1 - mesh.vertex_count(),
            remaining: slivers(mesh).len(),
        })
    })
}

fn is_sliver(mesh: &Mesh, triangle: TriangleId, tolerance: f64) -> bool {
    let [a, b, c] = triangle.corners().map(|side| along(mesh, side).length());
    area_normal(mesh, triangle).length() <= tolerance * a.max(b).max(c)
}

fn dissolve(mesh: &mut Mesh, triangle: TriangleId, tolerance: f64) -> Result<(), Error> {
    let mut sides = triangle.corners();
    sides.sort_by(|&a, &b| along(mesh, a).length().total_cmp(&along(mesh, b).length()));
    let [short, _, long] = sides.map(|side| mesh.corner_edge(side));
    if mesh.edge_length(short) <= 2.0 * tolerance {
        if mesh
            .collapse_edge(short, mesh.corner_vertex(sides[0]), 0.0)
            .is_ok()
        {
            return Ok(());
        }
    } else if !mesh.is_border(long) {
        let tip = mesh.corner_vertex(sides[2].previous());
        let base = along(mesh, sides[2]);
        let share =
            (-along(mesh, sides[2].previous()).dot(base) / base.length_squared()).clamp(0.0, 1.0);
        let forward = mesh.edge_corners(long).0 == sides[2];
        let foot = mesh.split_edge(long, if forward { share } else { 1.0 - share })?;
        if let Some(edge) = mesh.find_edge(tip, foot) {
            mesh.collapse_edge(edge, tip, 0.0)?;
        }
        return Ok(());
    }
    if mesh.triangle_neighbors(triangle).contains(&None) {
        return Ok(mesh.remove_triangles(&[triangle])?);
    }
    Err(Error::unsuitable(
        "remove a sliver",
        "the surface would tear",
    ))
}

/// Triangles on a border that repeat another. Of each set, the best joined one stays.
fn repeats(mesh: &Mesh) -> Vec<TriangleId> {
    if mesh.is_closed() {
        return Vec::new();
    }
    let open_sides = |at| {
        mesh.triangle_neighbors(at)
            .iter()
            .filter(|side| side.is_none())
            .count()
    };
    let mut triangles: Vec<_> = mesh.triangles().collect();
    triangles.sort_by_cached_key(|&at| open_sides(at));
    let mut seen = FxHashSet::default();
    triangles.retain(|&triangle| {
        let [a, b, c] = mesh
            .triangle_positions(triangle)
            .map(|at| at.map(|x| (x + 0.0).to_bits()));
        !seen.insert([a, b, c].min([b, c, a]).min([c, a, b])) && open_sides(triangle) > 0
    });
    triangles
}
