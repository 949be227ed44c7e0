//! Marching cubes over the grid's blocks, with each vertex at a root of the field itself.

use glam::IVec3;
use rustc_hash::FxHashSet;

use super::cases::{self, Edge, corner_offset};
use super::field::{Field, Point};
use super::grid::{Block, Grid, SIDE, Sample, node_number, nodes};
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

    fn sample(&self, node: IVec3) -> Option<Sample> {
        let block = &self.grid.blocks[self.locate(node)?.0];
        Some(self.grid.sample_in(block, node & (SIDE - 1)))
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

/// The surface in the grid's own cells.
pub(super) struct Contour<'a> {
    grid: &'a Grid,
    /// By block.
    crossings: Vec<Crossings>,
    /// The number of each block's first point.
    firsts: Vec<usize>,
    pub(super) points: Vec<Point>,
    /// Each with its cell.
    triangles: Vec<(IVec3, [u32; 3])>,
}

impl<'a> Contour<'a> {
    /// Its points are well within `tolerance` of the surface.
    pub(super) fn new(grid: &'a Grid, field: &Field<'_>, tolerance: f64) -> Self {
        let mut crossings = threads::map(&grid.blocks, |block| {
            crossings(grid, block, field, tolerance)
        });
        let count = crossings.iter().map(|it| it.points.len()).sum();
        let (mut points, mut firsts) = (Vec::with_capacity(count), Vec::new());
        for block in &mut crossings {
            firsts.push(points.len());
            points.extend(std::mem::take(&mut block.points));
        }
        let mut contour = Self {
            grid,
            crossings,
            firsts,
            points,
            triangles: Vec::new(),
        };
        let blocks = Vec::from_iter(0..grid.blocks.len());
        contour.triangles = threads::map(&blocks, |&it| contour.triangles_in(it)).concat();
        contour
    }

    /// The number of the point on the edge from a node along an axis.
    pub(super) fn point_on(&self, node: IVec3, axis: u8) -> Option<u32> {
        let block = self.grid.find(node & !(SIDE - 1))?;
        self.point_in(block, node_number(node & (SIDE - 1)), axis)
    }

    fn point_in(&self, block: usize, node: usize, axis: u8) -> Option<u32> {
        let edge = 3 * node as u16 + u16::from(axis);
        let place = self.crossings[block].edges.binary_search(&edge).ok()?;
        Some((self.firsts[block] + place) as u32)
    }

    /// The cells in which a triangle joins two points that face each other.
    pub(super) fn cells_with_slits(&self) -> Vec<IVec3> {
        let has_slit = |(_, corners): &&(IVec3, [u32; 3])| {
            let [a, b, c] = corners.map(|it| &self.points[it as usize]);
            a.faces(b) || b.faces(c) || c.faces(a)
        };
        self.triangles
            .iter()
            .filter(has_slit)
            .map(|it| it.0)
            .collect()
    }

    /// Those of all cells that are not left out. They face the positive side.
    pub(super) fn triangles(&self, left_out: &FxHashSet<IVec3>) -> Vec<[u32; 3]> {
        let kept = self.triangles.iter().filter(|it| !left_out.contains(&it.0));
        kept.map(|it| it.1).collect()
    }

    fn triangles_in(&self, block: usize) -> Vec<(IVec3, [u32; 3])> {
        let (corner, mut triangles) = (self.grid.blocks[block].corner, Vec::new());
        let window = Window::of(self.grid, &self.grid.blocks[block]);
        for &(cell, case) in &self.crossings[block].cells {
            let point_on = |(corner, axis): Edge| {
                let (block, node) = window.locate(cell + corner_offset(corner))?;
                self.point_in(block, node, axis)
            };
            triangles.extend(cases::triangles_of(case, point_on).map(|it| (corner + cell, it)));
        }
        triangles
    }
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
                let ends = [node, node + step].map(|it| window.sample(it));
                if let [Some(a), Some(b)] = ends
                    && let Some(point) = root(field, [a, b], tolerance)
                {
                    found.edges.push((3 * node_number(node) + axis) as u16);
                    found.points.push(point);
                }
            }
        }
    }
    found
}

/// Newton's method, kept between a positive node and a negative one.
pub(super) fn root(field: &Field<'_>, [a, b]: [Sample; 2], tolerance: f64) -> Option<Point> {
    let (start, end) = if a.value > 0.0 { (a, b) } else { (b, a) };
    let (from, way) = (start.position, end.position - start.position);
    let (known, length) = ([field.ball(from, start.value)], way.length());
    let (mut t, mut low, mut high) = (start.value / (start.value - end.value), 0.0, 1.0);
    let mut hint = if t < 0.5 {
        start.hint.or(end.hint)
    } else {
        end.hint.or(start.hint)
    };
    let mut steps = 1..MOST_STEPS;
    loop {
        t = t.clamp(MARGIN, 1.0 - MARGIN);
        let point = field.at(from + way * t, &known, hint)?;
        hint = Some(point.triangle);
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
        if (next - t).abs() * length <= tolerance && (MARGIN..1.0 - MARGIN).contains(&next) {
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
