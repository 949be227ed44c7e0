//! Which triangle each texel shows, and the padding round the charts.

use glam::{DVec2, DVec3, Vec2};
use openacre_mesh_core::mesh::Layer;

use crate::{CornerId, Error, Mesh, TriangleId};

/// Mirrored halves cover their texels twice, and may. More means tiling or a palette.
const MOST_OVERLAP: f64 = 2.2;
/// The share of the surface that may have UVs off the texture, or with no area.
const MOST_ASTRAY: f64 = 0.25;

pub(super) struct Coverage {
    uvs: Layer<CornerId, [f32; 2]>,
    side: usize,
    /// For each texel, row after row: its triangle, and whether that holds its centre.
    owners: Vec<Option<(TriangleId, bool)>>,
}

impl Coverage {
    pub(super) fn new(mesh: &Mesh, uv_set: usize, side: usize) -> Result<Self, Error> {
        let refuse = |cause: &str| {
            Error::unsuitable(
                "bake maps",
                format_args!("UV set {uv_set} {cause}; run `unwrap` first"),
            )
        };
        let uvs = mesh.uvs(uv_set).ok_or_else(|| refuse("is missing"))?;
        let mut coverage = Self {
            uvs,
            side,
            owners: Vec::new(),
        };
        let (mut wanted, mut astray, mut usable) = (0.0, 0.0, Vec::new());
        for triangle in mesh.triangles() {
            let corners @ [a, b, c] = coverage.corners(mesh, triangle);
            let (area, half) = ((b - a).perp_dot(c - a).abs() / 2.0, side as f64 / 2.0);
            if area > 0.0
                && corners
                    .iter()
                    .all(|at| (*at - half).abs().max_element() < half * 1.02)
            {
                wanted += area;
                usable.push(triangle);
            } else {
                astray += mesh.triangle_area(triangle);
            }
        }
        if usable.is_empty() || astray > MOST_ASTRAY * mesh.area() {
            return Err(refuse("leaves the texture, or has no area"));
        }
        if wanted > MOST_OVERLAP * (side * side) as f64 {
            return Err(refuse("overlaps itself"));
        }
        coverage.owners = vec![None; side * side];
        usable
            .into_iter()
            .for_each(|triangle| coverage.draw(mesh, triangle));
        if wanted > MOST_OVERLAP * coverage.owners.iter().flatten().count() as f64 {
            return Err(refuse("overlaps itself"));
        }
        Ok(coverage)
    }

    /// In texels.
    fn corners(&self, mesh: &Mesh, triangle: TriangleId) -> [DVec2; 3] {
        (triangle.corners())
            .map(|at| Vec2::from(mesh.get(self.uvs, at)).as_dvec2() * self.side as f64)
    }

    fn weights(&self, [a, b, c]: [DVec2; 3], place: usize) -> DVec3 {
        let point = DVec2::new((place % self.side) as f64, (place / self.side) as f64) + 0.5;
        let [a, b, c] = [a - point, b - point, c - point];
        let areas = DVec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
        areas / areas.element_sum()
    }

    /// Claims every texel that the triangle touches, so that thin ones are not lost.
    fn draw(&mut self, mesh: &Mesh, triangle: TriangleId) {
        let corners @ [a, b, c] = self.corners(mesh, triangle);
        let (side, low, high) = (self.side, a.min(b).min(c), a.max(b).max(c));
        let span = |low: f64, high: f64| low as usize..(high.ceil() as usize).min(side);
        for row in span(low.y, high.y) {
            let (top, mut left, mut right) = (row as f64, f64::INFINITY, f64::NEG_INFINITY);
            for [from, to] in [[a, b], [b, c], [c, a]] {
                if from.y.max(to.y) >= top && from.y.min(to.y) <= top + 1.0 && from.y != to.y {
                    for y in [top, top + 1.0] {
                        let x = from
                            .lerp(to, ((y - from.y) / (to.y - from.y)).clamp(0.0, 1.0))
                            .x;
                        (left, right) = (left.min(x), right.max(x));
                    }
                }
            }
            for place in span(left, right).map(|column| row * side + column) {
                let holds_centre = self.weights(corners, place).min_element() >= 0.0;
                if self.owners[place].is_none_or(|(_, held)| holds_centre && !held) {
                    self.owners[place] = Some((triangle, holds_centre));
                }
            }
        }
    }

    /// A texel's triangle, and the weights of a point of that near its centre.
    pub(super) fn at(&self, mesh: &Mesh, place: usize) -> Option<(TriangleId, [f64; 3])> {
        let (triangle, _) = self.owners[place]?;
        // Off the very edge, where a ray could meet the next face instead.
        let weights = self
            .weights(self.corners(mesh, triangle), place)
            .max(DVec3::splat(1e-4));
        Some((triangle, (weights / weights.element_sum()).into()))
    }
}

/// Grows what is there by some texels, each a copy of a neighbour.
pub(super) fn pad<T: Copy>(texels: &mut [Option<T>], side: usize, padding: u32) {
    let mut front: Vec<_> = (0..texels.len())
        .filter(|&at| texels[at].is_some())
        .collect();
    for _ in 0..padding {
        let mut next = Vec::new();
        // Straight neighbours are nearer than diagonal ones, so they go first.
        for [x, y] in [
            [1, 0],
            [-1, 0],
            [0, 1],
            [0, -1],
            [1, 1],
            [-1, 1],
            [1, -1],
            [-1, -1],
        ] {
            for &from in &front {
                let (column, row) = (
                    (from % side).wrapping_add_signed(x),
                    (from / side).wrapping_add_signed(y),
                );
                if column < side && row < side && texels[row * side + column].is_none() {
                    texels[row * side + column] = texels[from];
                    next.push(row * side + column);
                }
            }
        }
        front = next;
    }
}
