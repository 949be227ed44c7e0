//! What plants need of a model: its outline from above, and a mesh to find its top in.

use std::convert::Infallible;
use std::sync::Arc;

use glam::DVec2;
use openacre_mesh_core::{IndexedMesh, Mesh};

use super::Model;
use crate::parallel::Memo;

/// Two points in a model's own space.
type Edge = [[f64; 3]; 2];

/// Made when they are first asked for.
#[derive(Default)]
pub(super) struct Outlines {
    /// By the axis that they are seen along, and their squares a side.
    edges: Memo<(usize, usize), Arc<[Edge]>>,
    mesh: Memo<(), Option<Arc<Mesh>>>,
}

impl Model {
    /// The edges round the squares that it covers, seen along the axis `up`, of a grid over its box with
    /// `side` squares each way. None for an engine's asset.
    pub(crate) fn outline(&self, up: usize, side: usize) -> Arc<[Edge]> {
        let make = || {
            Ok::<_, Infallible>(
                self.surface()
                    .map_or(Vec::new(), |it| outline_of(&it, up, side))
                    .into(),
            )
        };
        let Ok(edges) = self.outlines.edges.get((up, side), make);
        edges
    }

    /// `None` for an engine's asset.
    pub(crate) fn mesh_for_rays(&self) -> Option<Arc<Mesh>> {
        let make = || {
            let IndexedMesh {
                positions,
                triangles,
                ..
            } = self.surface().ok()?;
            let (mesh, _) = Mesh::from_indexed(&IndexedMesh::new(positions, triangles)).ok()?;
            mesh.prepare_queries();
            Some(Arc::new(mesh))
        };
        let Ok(mesh) = self.outlines.mesh.get((), || Ok::<_, Infallible>(make()));
        mesh
    }
}

fn outline_of(mesh: &IndexedMesh, up: usize, side: usize) -> Vec<Edge> {
    let Some(bounds) = mesh.bounds() else {
        return Vec::new();
    };
    let axes = [(up + 1) % 3, (up + 2) % 3];
    let level = |at: [f64; 3]| DVec2::from(axes.map(|it| at[it]));
    let (origin, step) = (
        level(bounds.min),
        level(bounds.size()).max(DVec2::splat(1e-9)) / side as f64,
    );
    let mut covered = vec![false; side * side];
    for triangle in &mesh.triangles {
        cover(
            triangle.map(|it| (level(mesh.positions[it as usize]) - origin) / step),
            side,
            &mut covered,
        );
    }

    let mut edges = Vec::new();
    for across in [0, 1] {
        // `line` counts along the axis `across`, and `along` along the other.
        let ordered = |line: usize, along: usize| {
            if across == 0 {
                [line, along]
            } else {
                [along, line]
            }
        };
        let is_covered = |line: usize, along| {
            let [column, row] = ordered(line, along);
            line < side && covered[row * side + column]
        };
        let point = |line, along| {
            let (at, mut point) = (
                origin + DVec2::from(ordered(line, along).map(|it| it as f64)) * step,
                bounds.center(),
            );
            [point[axes[0]], point[axes[1]]] = at.to_array();
            point
        };
        for line in 0..=side {
            let borders = Vec::from_iter(
                (0..side)
                    .filter(|&it| is_covered(line, it) != is_covered(line.wrapping_sub(1), it)),
            );
            let runs = borders.chunk_by(|a, b| a + 1 == *b);
            edges.extend(runs.map(|run| [point(line, run[0]), point(line, run[0] + run.len())]));
        }
    }
    edges
}

/// Marks each square that a triangle touches, also if it is seen edge on, as a wall is.
fn cover(corners: [DVec2; 3], side: usize, covered: &mut [bool]) {
    let square = |at: f64| (at as usize).min(side - 1);
    let [a, b, c] = corners;
    for row in square(a.y.min(b.y).min(c.y))..=square(a.y.max(b.y).max(c.y)) {
        let (mut low, mut high) = (f64::MAX, f64::MIN);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let is_inside = square(from.y) == row;
            let crossings = [row, row + 1].map(|line| (line as f64 - from.y) / (to.y - from.y));
            let shares = crossings.into_iter().filter(|it| (0.0..=1.0).contains(it));
            for share in shares.chain(is_inside.then_some(0.0)) {
                let x = from.x + (to.x - from.x) * share;
                (low, high) = (low.min(x), high.max(x));
            }
        }
        if low <= high {
            covered[row * side..][square(low)..=square(high)].fill(true);
        }
    }
}
