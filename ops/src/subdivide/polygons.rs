//! Polygons, as the triangles that make them up and the half-edges round them.

use rustc_hash::FxHashSet;

use crate::patch::distinct;
use crate::{CornerId, Mesh, TriangleId};

/// The sets of `triangles` that hang together across the half-edges that `joins` allows. It is also
/// given the first triangle of the set.
pub(crate) fn islands(
    mesh: &Mesh,
    triangles: &[TriangleId],
    joins: impl Fn(TriangleId, CornerId, CornerId) -> bool,
) -> Vec<Vec<TriangleId>> {
    let (mut islands, mut seen) = (Vec::new(), FxHashSet::default());
    for &seed in triangles {
        if !seen.insert(seed) {
            continue;
        }
        let (mut island, mut done) = (vec![seed], 0);
        while let Some(&triangle) = island.get(done) {
            done += 1;
            for side in triangle.corners() {
                if let Some(other) = mesh.opposite(side)
                    && !seen.contains(&other.triangle())
                    && joins(seed, side, other)
                {
                    seen.insert(other.triangle());
                    island.push(other.triangle());
                }
            }
        }
        islands.push(island);
    }
    islands
}

/// The half-edges round each polygon, one polygon after another.
#[derive(Default)]
pub(super) struct Polygons {
    pub(super) sides: Vec<CornerId>,
    ends: Vec<usize>,
}

impl Polygons {
    pub(super) fn of_triangles(mesh: &Mesh) -> Self {
        Self {
            sides: mesh.corners().collect(),
            ends: (1..=mesh.triangle_count()).map(|at| 3 * at).collect(),
        }
    }

    pub(super) fn of_groups(mesh: &Mesh) -> Self {
        let Some(groups) = mesh.groups().map(|layer| mesh.values(layer)) else {
            return Self::of_triangles(mesh);
        };
        let joins = |side: CornerId, other: CornerId| {
            let (group, edge) = (groups[side.triangle().index()], mesh.corner_edge(side));
            group != u32::MAX
                && group == groups[other.triangle().index()]
                && !mesh.is_material_border(edge)
        };
        let inner = |side: CornerId| mesh.opposite(side).filter(|&other| joins(side, other));
        let mut polygons = Self::default();
        for island in islands(
            mesh,
            &mesh.triangles().collect::<Vec<_>>(),
            |_, side, other| joins(side, other),
        ) {
            let corners = || island.iter().flat_map(|at| at.corners());
            let length = island.len() + 2;
            let is_simple = corners().filter(|&side| inner(side).is_none()).count() == length
                && distinct(corners().map(|at| mesh.corner_vertex(at))).len() == length;
            let first = corners()
                .find(|&side| inner(side).is_none())
                .filter(|_| is_simple);
            if first.is_some() {
                let onward = |side: &CornerId| {
                    std::iter::successors(Some(side.next()), |&at| inner(at).map(CornerId::next))
                        .last()
                };
                polygons.push(std::iter::successors(first, onward).take(length));
            } else {
                island.iter().for_each(|at| polygons.push(at.corners()));
            }
        }
        polygons
    }

    fn push(&mut self, sides: impl IntoIterator<Item = CornerId>) {
        self.sides.extend(sides);
        self.ends.push(self.sides.len());
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[CornerId]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts
            .zip(&self.ends)
            .map(|(&start, &end)| &self.sides[start..end])
    }
}
