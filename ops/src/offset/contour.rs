//! Marching cubes over the grid's blocks, with each vertex at a root of the field itself.

use glam::IVec3;

use super::cases::{CASES, corner_offset};
use super::field::{Field, Point};
use super::grid::{Block, Grid, SIDE, node_number, nodes};
use crate::threads;

const MOST_STEPS: usize = 12;
/// A vertex stays this share of an edge off its ends, so that no triangle is a point.
const MARGIN: f64 = 1e-3;

/// A block, and the seven after it, which its last cells reach into.
struct Window<'a> {
    grid: &'a Grid,
    blocks: [Option<usize>; 8],
}

impl<'a> Window<'a> {
    fn of(grid: &'a Grid, block: &Block) -> Self {
        let blocks =
            std::array::from_fn(|at| grid.find(block.corner + corner_offset(at as u8) * SIDE));
        Self { grid, blocks }
    }

    /// A node's block, and its number there.
    fn locate(&self, node: IVec3) -> Option<(usize, usize)> {
        let which = node.cmpge(IVec3::splat(SIDE)).bitmask() as usize;
        Some((self.blocks[which]?, node_number(node & (SIDE - 1))))
    }

    fn value(&self, node: IVec3) -> Option<f32> {
        self.locate(node)
            .map(|(block, number)| self.grid.blocks[block].values[number])
    }

    /// For each row of nodes along x, by z and y: the bits of the positive nodes, and of the others.
    fn signs(&self) -> [[[u16; 2]; SIDE as usize + 1]; SIDE as usize + 1] {
        let mut signs = [[[0; 2]; SIDE as usize + 1]; SIDE as usize + 1];
        for node in nodes(SIDE + 1) {
            if let Some(value) = self.value(node) {
                signs[node.z as usize][node.y as usize][usize::from(value <= 0.0)] |= 1 << node.x;
            }
        }
        signs
    }
}

/// What the surface crosses in one block.
#[derive(Default)]
struct Crossings {
    /// Each edge as three times its lower node's number, plus its axis; in order.
    edges: Vec<u16>,
    points: Vec<Point>,
    /// Each cell, with its case.
    cells: Vec<(IVec3, u8)>,
}

/// Vertices well within `tolerance` of the surface, and triangles that face out of the result.
pub(super) fn contour(
    grid: &Grid,
    field: &Field<'_>,
    tolerance: f64,
) -> (Vec<Point>, Vec<[u32; 3]>) {
    let crossings = threads::map(&grid.blocks, |block| {
        crossings(grid, block, field, tolerance)
    });
    let (mut points, mut firsts) = (Vec::new(), Vec::new());
    for block in &crossings {
        firsts.push(points.len());
        points.extend_from_slice(&block.points);
    }
    let triangles = threads::map(&Vec::from_iter(0..crossings.len()), |&at| {
        let (window, mut triangles) = (Window::of(grid, &grid.blocks[at]), Vec::new());
        for &(cell, case) in &crossings[at].cells {
            let vertex = |(corner, axis): (u8, u8)| {
                let (block, node) = window.locate(cell + corner_offset(corner))?;
                let place = crossings[block]
                    .edges
                    .binary_search(&(3 * node as u16 + u16::from(axis)))
                    .ok()?;
                Some((firsts[block] + place) as u32)
            };
            for edges in &CASES[usize::from(case)] {
                if let [Some(a), Some(b), Some(c)] = edges.map(vertex) {
                    triangles.push(if field.is_outward {
                        [a, b, c]
                    } else {
                        [a, c, b]
                    });
                }
            }
        }
        triangles
    });
    (points, triangles.concat())
}

fn crossings(grid: &Grid, block: &Block, field: &Field<'_>, tolerance: f64) -> Crossings {
    let (window, mut found) = (Window::of(grid, block), Crossings::default());
    let signs = window.signs();
    for node in nodes(SIDE) {
        let bits = |sign: usize| {
            let pair = |row: usize| {
                signs[node.z as usize + row / 2][node.y as usize + row % 2][sign] >> node.x & 3
            };
            (pair(0) | pair(1) << 2 | pair(2) << 4 | pair(3) << 6) as u8
        };
        let (positive, negative) = (bits(0), bits(1));
        if positive == 0 || negative == 0 {
            continue;
        }
        found
            .cells
            .extend((positive | negative == u8::MAX).then_some((node, positive)));
        for (axis, step) in IVec3::AXES.into_iter().enumerate() {
            if let (Some(low), Some(high)) = (window.value(node), window.value(node + step))
                && (low > 0.0) != (high > 0.0)
            {
                let mut ends = [(node, low), (node + step, high)]
                    .map(|it| (block.corner + it.0, f64::from(it.1)));
                if low <= 0.0 {
                    ends.reverse();
                }
                if let Some(point) = root(grid, field, ends, tolerance) {
                    found.edges.push((3 * node_number(node) + axis) as u16);
                    found.points.push(point);
                }
            }
        }
    }
    found
}

/// Newton's method, kept between a positive node and a negative one.
fn root(
    grid: &Grid,
    field: &Field<'_>,
    [(start, above), (end, below)]: [(IVec3, f64); 2],
    tolerance: f64,
) -> Option<Point> {
    let (from, way) = (
        grid.position(start.as_dvec3()),
        (end - start).as_dvec3() * grid.cell_size,
    );
    let known = [field.ball(from, above * grid.cell_size)];
    let (mut t, mut low, mut high) = (above / (above - below), 0.0, 1.0);
    let mut steps = 1..MOST_STEPS;
    loop {
        t = t.clamp(MARGIN, 1.0 - MARGIN);
        let point = field.at(from + way * t, &known)?;
        if point.value.abs() <= tolerance / 8.0 || steps.next().is_none() {
            return Some(point);
        }
        *if point.value > 0.0 {
            &mut low
        } else {
            &mut high
        } = t;
        let next = t - point.value / point.gradient.dot(way);
        // So short a step lands on the surface, and needs no second look.
        if (next - t).abs() * grid.cell_size <= tolerance && (MARGIN..1.0 - MARGIN).contains(&next)
        {
            return Some(Point {
                position: from + way * next,
                value: 0.0,
                ..point
            });
        }
        t = if next > low && next < high {
            next
        } else {
            low.midpoint(high)
        };
    }
}
