//! Splits a cut mesh into pieces by place, so that a later cut makes and sends only those that it changes.

use std::sync::Arc;

use glam::DVec3;
use openacre_baker::Fingerprint;
use openacre_mesh_core::{IndexedMesh, Mesh};
use openacre_ops::{self as ops, TriangleId};
use openacre_worldpart::ContentHash;
use rayon::prelude::*;

/// Each piece is a draw call, and each cut sends a few of them whole.
const MOST_TRIANGLES: usize = 2048;
/// Triangles that all lie in one spot cannot be parted.
const MOST_SPLITS: u32 = 60;

/// Each with a hash that covers it.
pub(super) type Pieces<T> = Vec<(ContentHash, Arc<T>)>;

/// A piece that `old` has is not made again. `make` is also given the positions that the piece shares with
/// others, and gives `None` for one with no area.
pub(super) fn of<T: Send + Sync>(
    mesh: &Mesh,
    old: &[(ContentHash, Arc<T>)],
    make: impl Fn(&IndexedMesh, &[[f64; 3]]) -> Result<Option<T>, String> + Sync,
) -> Result<Pieces<T>, String> {
    let middle = |it| {
        (
            mesh.triangle_positions(it)
                .map(DVec3::from)
                .iter()
                .sum::<DVec3>()
                / 3.0,
            it,
        )
    };
    let triangles = Vec::from_iter(mesh.triangles().map(middle));
    // Halving a power of two about the origin puts the planes in the same places however the mesh grows.
    let furthest = triangles
        .iter()
        .map(|it| it.0.abs().max_element())
        .fold(1.0, f64::max);
    let half = DVec3::splat((furthest as u64 + 1).next_power_of_two() as f64);
    let mut groups = Vec::new();
    split(triangles, [-half, half], 0, &mut groups);

    let is_shared = shared_vertices(mesh, &groups);
    let piece = |triangles: Vec<TriangleId>| {
        let vertices = triangles.iter().flat_map(|&it| mesh.triangle_vertices(it));
        let shared = vertices.filter(|it| is_shared[it.index()]);
        let shared = Vec::from_iter(shared.map(|it| mesh.position(it)));
        let hash = hash_of(mesh, &triangles, &shared);
        if let Some(known) = old.iter().find(|it| it.0 == hash) {
            return Ok(Some(known.clone()));
        }
        let part = ops::extract(mesh, &triangles).map_err(|cause| cause.to_string())?;
        Ok(make(&part.to_indexed(), &shared)?.map(|it| (hash, Arc::new(it))))
    };
    let pieces: Vec<_> = groups.into_par_iter().map(piece).collect();
    pieces.into_iter().filter_map(Result::transpose).collect()
}

/// For each vertex, whether more than one group has it.
fn shared_vertices(mesh: &Mesh, groups: &[Vec<TriangleId>]) -> Vec<bool> {
    let count = mesh.positions().len();
    let (mut firsts, mut is_shared) = (vec![None; count], vec![false; count]);
    for (group, triangles) in (0_u32..).zip(groups) {
        for vertex in triangles.iter().flat_map(|&it| mesh.triangle_vertices(it)) {
            is_shared[vertex.index()] |= *firsts[vertex.index()].get_or_insert(group) != group;
        }
    }
    is_shared
}

fn split(
    triangles: Vec<(DVec3, TriangleId)>,
    [min, max]: [DVec3; 2],
    depth: u32,
    groups: &mut Vec<Vec<TriangleId>>,
) {
    if triangles.len() <= MOST_TRIANGLES || depth == MOST_SPLITS {
        groups.extend((!triangles.is_empty()).then(|| triangles.iter().map(|it| it.1).collect()));
        return;
    }
    let (axis, mut lower, mut upper) = (depth as usize % 3, max, min);
    let middle = min[axis].midpoint(max[axis]);
    (lower[axis], upper[axis]) = (middle, middle);
    let (low, high) = triangles.into_iter().partition(|it| it.0[axis] < middle);
    split(low, [min, lower], depth + 1, groups);
    split(high, [upper, max], depth + 1, groups);
}

/// Covers all that a model or a body takes from these triangles.
fn hash_of(mesh: &Mesh, triangles: &[TriangleId], shared: &[[f64; 3]]) -> ContentHash {
    let mut print = Fingerprint::new();
    print.list(shared);
    for &triangle in triangles {
        let tags = [mesh.material(triangle), mesh.group(triangle)];
        print.value(mesh.triangle_positions(triangle));
        print.value(mesh.triangle_vertices(triangle).map(|it| it.index() as u32));
        print.value(tags.map(|it| it.unwrap_or(u32::MAX)));
    }
    let corners = || triangles.iter().flat_map(|it| it.corners());
    if let Some(layer) = mesh.normals() {
        corners().for_each(|it| _ = print.value(mesh.get(layer, it)));
    }
    for layer in mesh.tangents().into_iter().chain(mesh.colors()) {
        corners().for_each(|it| _ = print.value(mesh.get(layer, it)));
    }
    for layer in mesh.uv_sets() {
        corners().for_each(|it| _ = print.value(mesh.get(layer, it)));
    }
    print.finish()
}
