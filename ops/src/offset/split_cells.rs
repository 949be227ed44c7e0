//! Cells that are split into finer ones, where a slit or a sharp groove lies between the grid's nodes.
//!
//! The cells round them take the finer nodes into their faces and edges. Their loops are traced face by
//! face, by the same rule as any cube's, so the surface stays closed and manifold.

use glam::{DVec3, IVec3};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::{self, corner_offset};
use super::contour::{Contour, root};
use super::field::{Field, Point};
use super::grid::{Grid, Sample, nodes};
use crate::threads;

/// Bounds the time and the triangles that a model of nothing but slits, such as a tree, can cost.
const MOST_NODES: usize = 2_000_000;

/// Finer nodes are numbered on one lattice, on which a cell of the grid is `parts` wide.
pub(super) struct SplitCells<'a> {
    grid: &'a Grid,
    field: &'a Field<'a>,
    tolerance: f64,
    parts: i32,
    /// In the order in which they were split.
    cells: Vec<IVec3>,
    is_split: FxHashSet<IVec3>,
    samples: FxHashMap<IVec3, Sample>,
    points: Vec<Point>,
    /// By an edge's lower node and its axis: its index in `points`.
    point_on: FxHashMap<(IVec3, u8), u32>,
}

impl<'a> SplitCells<'a> {
    pub(super) fn new(grid: &'a Grid, field: &'a Field<'a>, tolerance: f64, parts: i32) -> Self {
        Self {
            grid,
            field,
            tolerance,
            parts,
            cells: Vec::new(),
            is_split: FxHashSet::default(),
            samples: FxHashMap::default(),
            points: Vec::new(),
            point_on: FxHashMap::default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Splits these cells, and all that their slits run on into. Returns whether any is new.
    pub(super) fn split(&mut self, mut wanted: Vec<IVec3>) -> bool {
        let before = self.cells.len();
        while !wanted.is_empty() {
            let first = self.cells.len();
            for cell in wanted {
                let has_room = self.cells.len() * (self.parts.pow(3) as usize) < MOST_NODES;
                if has_room && self.corners(cell).is_some() && self.is_split.insert(cell) {
                    self.cells.push(cell);
                }
            }
            let new = self.cells[first..].to_vec();
            self.sample(&new);
            self.find_points(&new);
            wanted = threads::map(&new, |&cell| self.beyond_slits(cell)).concat();
        }
        self.cells.len() > before
    }

    fn corners(&self, cell: IVec3) -> Option<Vec<Sample>> {
        nodes(2)
            .map(|step| self.grid.sample_at(cell + step))
            .collect()
    }

    fn sample(&mut self, cells: &[IVec3]) {
        let found = threads::map(cells, |&cell| {
            let (corners, mut found) = (self.corners(cell).unwrap_or_default(), Vec::new());
            let mut hint = corners.iter().find_map(|it| it.hint);
            for step in nodes(self.parts + 1) {
                let node = cell * self.parts + step;
                if !self.samples.contains_key(&node) {
                    let sample = self.sample_among(node, &corners, hint);
                    hint = sample.hint.or(hint);
                    found.push((node, sample));
                }
            }
            found
        });
        for (node, sample) in found.into_iter().flatten() {
            self.samples.entry(node).or_insert(sample);
        }
    }

    /// A corner tells the sign of all that is nearer to it than the surface is, itself included.
    fn sample_among(
        &self,
        node: IVec3,
        corners: &[Sample],
        hint: Option<crate::TriangleId>,
    ) -> Sample {
        let position = self.grid.position(node.as_dvec3() / f64::from(self.parts));
        let margin = |corner: &Sample| corner.value.abs() - corner.position.distance(position);
        let best = corners
            .iter()
            .max_by(|a, b| margin(a).total_cmp(&margin(b)));
        if let Some(corner) = best.filter(|it| margin(it) > 0.0) {
            let value = margin(corner).copysign(corner.value);
            return Sample {
                position,
                value,
                hint: None,
            };
        }
        let known = best.map(|it| self.field.ball(it.position, it.value));
        let point = self.field.at(position, known.as_slice(), hint);
        Sample {
            position,
            value: point.map_or(0.0, |it| it.value),
            hint: point.map(|it| it.triangle),
        }
    }

    /// The grid's own nodes keep their samples, so that all cells agree on their signs.
    fn sample_at(&self, node: IVec3) -> Option<Sample> {
        if node % self.parts == IVec3::ZERO {
            self.grid.sample_at(node / self.parts)
        } else {
            self.samples.get(&node).copied()
        }
    }

    fn is_positive(&self, node: IVec3) -> bool {
        self.sample_at(node).is_some_and(|it| it.value > 0.0)
    }

    /// The lower node and the axis of each finer edge in a cell.
    fn edges(&self, cell: IVec3) -> impl Iterator<Item = (IVec3, u8)> + use<> {
        let parts = self.parts;
        let from = move |step: IVec3| {
            let axes = (0..3).filter(move |&axis| step[usize::from(axis)] < parts);
            axes.map(move |axis| (cell * parts + step, axis))
        };
        nodes(parts + 1).flat_map(from)
    }

    fn find_points(&mut self, cells: &[IVec3]) {
        let found = threads::map(cells, |&cell| {
            let crossing = |edge @ (node, axis): (IVec3, u8)| {
                let [a, b] =
                    [node, node + IVec3::AXES[usize::from(axis)]].map(|it| self.sample_at(it));
                let ends = [a?, b?];
                let is_new = (ends[0].value > 0.0) != (ends[1].value > 0.0)
                    && !self.point_on.contains_key(&edge);
                Some((
                    edge,
                    is_new.then(|| root(self.field, ends, self.tolerance))??,
                ))
            };
            Vec::from_iter(self.edges(cell).filter_map(crossing))
        });
        for (edge, point) in found.into_iter().flatten() {
            self.point_on.entry(edge).or_insert_with(|| {
                self.points.push(point);
                self.points.len() as u32 - 1
            });
        }
    }

    /// The cells across those of a cell's faces that a slit passes through.
    fn beyond_slits(&self, cell: IVec3) -> Vec<IVec3> {
        let point = |edge| Some((edge, &self.points[*self.point_on.get(&edge)? as usize]));
        let points = Vec::from_iter(self.edges(cell).filter_map(point));
        let has_slit = |&way: &IVec3| {
            let across = way.abs().max_position();
            let level = (cell + way.max(IVec3::ZERO))[across] * self.parts;
            let on_face = (points.iter())
                .filter(|((node, axis), _)| node[across] == level && usize::from(*axis) != across);
            on_face
                .clone()
                .any(|a| on_face.clone().any(|b| a.1.faces(b.1)))
        };
        cases::faces()
            .map(|it| it.1)
            .filter(has_slit)
            .map(|way| cell + way)
            .collect()
    }

    /// The whole surface: the contour, with these cells and those round them made anew. Its triangles
    /// face the positive side. Some points may be unused.
    pub(super) fn merged_with(&self, contour: &Contour<'_>) -> (Vec<Point>, Vec<[u32; 3]>) {
        let (mut changed, mut beside) = (self.is_split.clone(), Vec::new());
        for &cell in &self.cells {
            let steps = nodes(3)
                .map(|it| it - 1)
                .filter(|it| it.abs().element_sum() < 3);
            beside.extend(steps.map(|it| cell + it).filter(|&it| changed.insert(it)));
        }
        let (first, mut triangles) = (contour.points.len() as u32, contour.triangles(&changed));
        let mut points = [&contour.points[..], &self.points].concat();
        triangles.extend(threads::map(&self.cells, |&it| self.triangles_in(it, first)).concat());
        let fans = threads::map(&beside, |&cell| {
            let with_middle = |ring: Vec<u32>| {
                let middle = (ring.len() > 3).then(|| self.middle_of(&ring, &points));
                (ring, middle)
            };
            Vec::from_iter(
                self.loops_in(cell, contour, first)
                    .into_iter()
                    .map(with_middle),
            )
        });
        for (ring, middle) in fans.into_iter().flatten() {
            match (&ring[..], middle) {
                (_, Some(middle)) => {
                    let sides = ring.iter().zip(ring.iter().cycle().skip(1));
                    triangles.extend(sides.map(|(&a, &b)| [a, b, points.len() as u32]));
                    points.push(middle);
                }
                (&[a, b, c], _) => triangles.push([a, b, c]),
                // Two points on one edge: the cells on either side share the segment between them.
                _ => {}
            }
        }
        (points, triangles)
    }

    /// `first` is the number of the first of its own points.
    fn triangles_in(&self, cell: IVec3, first: u32) -> Vec<[u32; 3]> {
        let (width, origin) = (self.parts + 1, cell * self.parts);
        let signs = Vec::from_iter(nodes(width).map(|it| self.is_positive(origin + it)));
        let part = |step: IVec3| {
            let bit = |corner: u8| {
                let node = step + corner_offset(corner);
                u8::from(signs[(node.x + width * (node.y + width * node.z)) as usize]) << corner
            };
            cases::triangles_of((0..8).map(bit).sum(), move |(corner, axis)| {
                let edge = (origin + step + corner_offset(corner), axis);
                Some(first + self.point_on.get(&edge)?)
            })
        };
        nodes(self.parts).flat_map(part).collect()
    }

    /// The loops of points round a cell that is not split, but has a face or an edge that is.
    fn loops_in(&self, cell: IVec3, contour: &Contour<'_>, first: u32) -> Vec<Vec<u32>> {
        let point = |[a, b]: [IVec3; 2]| {
            let (low, axis) = (a.min(b), (a - b).abs().max_position() as u8);
            if (a - b).abs().max_element() == 1 {
                Some(first + self.point_on.get(&(low, axis))?)
            } else {
                contour.point_on(low / self.parts, axis)
            }
        };
        let mut segments = Vec::new();
        let mut cut = |ring: &[IVec3]| {
            let cuts = cases::cut_face(ring, |it| self.is_positive(it));
            segments.extend(cuts.filter_map(|[from, to]| Some([point(from)?, point(to)?])));
        };
        for (face, way) in cases::faces() {
            let corners = face.map(corner_offset);
            let node = |at: usize| (cell + corners[at % 4]) * self.parts;
            let side = |at: usize| corners[(at + 1) % 4] - corners[at];
            if self.is_split.contains(&(cell + way)) {
                let (u, v) = (side(0), side(1));
                for (i, j) in (0..self.parts).flat_map(|i| (0..self.parts).map(move |j| (i, j))) {
                    cut(&[IVec3::ZERO, u, u + v, v].map(|it| node(0) + u * i + v * j + it));
                }
                continue;
            }
            let mut ring = Vec::new();
            for at in 0..4 {
                let outward = side(at).cross(way);
                let mut round = [outward, outward + way].into_iter();
                let is_split = round.any(|it| self.is_split.contains(&(cell + it)));
                let steps = if is_split { self.parts } else { 1 };
                ring.extend((0..steps).map(|step| node(at) + side(at) * step));
            }
            cut(&ring);
        }
        cases::loops(segments)
    }

    /// A point of the surface within a loop.
    fn middle_of(&self, ring: &[u32], points: &[Point]) -> Point {
        let own = || ring.iter().map(|&at| points[at as usize]);
        // Weighted by length, or it would lie by the finer side.
        let (mut sum, mut length) = (DVec3::ZERO, f64::MIN_POSITIVE);
        let start = points[ring[0] as usize];
        for (a, b) in own().zip(own().cycle().skip(1)) {
            let side = a.position.distance(b.position);
            sum += (a.position.midpoint(b.position) - start.position) * side;
            length += side;
        }
        let middle = self.field.beside(start.position + sum / length, &start);
        middle.map_or(start, |it| it.projected())
    }
}
