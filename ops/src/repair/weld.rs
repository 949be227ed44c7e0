//! Merging vertices that lie together.

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::pairing::manifold;
use crate::patch::point;
use crate::rebuild::{Face, rebuild_on};
use crate::{Error, Mesh, VertexId};

/// Merges vertices that lie together. Each corner keeps its own UVs and normals.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Weld {
    /// How far apart vertices may be, in metres; 0 or more. Default 0.000001.
    pub tolerance: f64,
    /// Whether only vertices on open edges are merged, so that no closed solid is torn where it
    /// touches another. Default true.
    pub borders_only: bool,
}

impl Default for Weld {
    fn default() -> Self {
        Self {
            tolerance: 1e-6,
            borders_only: true,
        }
    }
}

/// What [`weld`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WeldReport {
    /// How many fewer vertices there are.
    pub merged_vertices: usize,
    /// How many triangles shrank to a line or a point, and were removed.
    pub removed_triangles: usize,
    /// How many edges have a triangle that could not be joined to any other there: it is the odd one
    /// out, or winds against them.
    pub non_manifold_edges: usize,
}

/// Merges each vertex into the one of lowest id within the tolerance, which does not move.
///
/// The result is manifold: parts that touch at a point, an edge or a face keep vertices of their
/// own. What was closed before its vertices were split or rounded is closed again. If any vertices
/// lie together, all ids change and unused vertices are dropped.
///
/// # Errors
/// If a setting is out of range, or the mesh refuses an edit.
pub fn weld(mesh: &mut Mesh, settings: &Weld) -> Result<WeldReport, Error> {
    weld_where(mesh, settings, |_, _| true)
}

/// Most formats split vertices at seams, so open edges that lie exactly together are joined;
/// unless they move apart, as closed lips do.
pub(crate) fn join_seams(mesh: &mut Mesh) -> Result<(), Error> {
    if mesh.is_closed() {
        return Ok(());
    }
    let (weights, targets) = (mesh.joint_weights(), Vec::from_iter(mesh.morph_targets()));
    let move_alike = |mesh: &Mesh, [a, b]: [VertexId; 2]| {
        weights.is_none_or(|it| mesh.get(it, a) == mesh.get(it, b))
            && targets
                .iter()
                .all(|&it| mesh.get(it, a)[..3] == mesh.get(it, b)[..3])
    };
    let exactly = Weld {
        tolerance: 0.0,
        borders_only: true,
    };
    weld_where(mesh, &exactly, move_alike).map(drop)
}

/// As [`weld`], for only the pairs of vertices that `may_merge`.
fn weld_where(
    mesh: &mut Mesh,
    settings: &Weld,
    may_merge: impl Fn(&Mesh, [VertexId; 2]) -> bool,
) -> Result<WeldReport, Error> {
    let tolerance = check_tolerance(settings.tolerance)?;
    let targets = merge_targets(mesh, tolerance, settings.borders_only, may_merge);
    if mesh
        .vertices()
        .all(|vertex| targets[vertex.index()] == vertex)
    {
        return Ok(WeldReport::default());
    }
    let faces: Vec<_> = (mesh.triangles())
        .map(|triangle| Face {
            vertices: mesh
                .triangle_vertices(triangle)
                .map(|at| targets[at.index()]),
            corners: triangle.corners(),
            triangle,
        })
        .filter(
            |&Face {
                 vertices: [a, b, c],
                 ..
             }| a != b && b != c && c != a,
        )
        .collect();
    let joined = manifold(mesh, &faces);
    let (welded, _) = rebuild_on(mesh, &faces, joined.sources, joined.triangles)?;
    let report = WeldReport {
        merged_vertices: mesh.vertex_count().saturating_sub(welded.vertex_count()),
        removed_triangles: mesh.triangle_count() - faces.len(),
        non_manifold_edges: joined.unjoined_edges,
    };
    mesh.replace(welded);
    Ok(report)
}

pub(super) fn check_tolerance(tolerance: f64) -> Result<f64, Error> {
    let allowed = (0.0..f64::INFINITY).contains(&tolerance);
    Error::check_setting(allowed, "tolerance", tolerance, "0 or more")?;
    Ok(tolerance)
}

/// The vertex that each one merges into, by index.
pub(super) fn merge_targets(
    mesh: &Mesh,
    tolerance: f64,
    borders_only: bool,
    may_merge: impl Fn(&Mesh, [VertexId; 2]) -> bool,
) -> Vec<VertexId> {
    let mut targets: Vec<_> = (0..mesh.slots::<VertexId>()).map(VertexId::new).collect();
    let reach = (mesh.vertices()).fold(1e-200, |most, at| {
        point(mesh, at).abs().max_element().max(most)
    });
    // Cells far wider than the tolerance let most vertices look in one or two of them. The odd
    // shift keeps round coordinates off their walls.
    let width = (8.0 * tolerance).max(reach * 1e-14);
    let cell = |at: DVec3| (at / width + 0.37).floor().as_i64vec3().to_array();
    let mut latest = FxHashMap::<[i64; 3], VertexId>::default();
    let mut earlier = vec![None; targets.len()];
    for vertex in mesh.vertices() {
        if mesh.is_isolated(vertex) || borders_only && !mesh.is_border_vertex(vertex) {
            continue;
        }
        let at = point(mesh, vertex);
        let (low, high) = (cell(at - tolerance), cell(at + tolerance));
        let span = |axis: usize| (low[axis]..=high[axis]).take(2);
        let found = span(0)
            .flat_map(|x| span(1).flat_map(move |y| span(2).map(move |z| [x, y, z])))
            .flat_map(|key| {
                std::iter::successors(latest.get(&key).copied(), |of| earlier[of.index()])
            })
            .filter(|&other| point(mesh, other).distance(at) <= tolerance)
            .filter(|&other| may_merge(mesh, [other, vertex]))
            .min();
        match found {
            Some(other) => targets[vertex.index()] = other,
            None => earlier[vertex.index()] = latest.insert(cell(at), vertex),
        }
    }
    targets
}
