//! The ground of one cell as edits change it: its samples, its paint, and once it is cut, a solid.

use bytemuck::cast_slice;
use openacre_foliage::Area;
use openacre_mesh_core::stored::{Form, StoredError};
use openacre_mesh_core::{Bounds, IndexedMesh, Mesh, matrix};
use openacre_ops::{self as ops, Operation};

use super::stroke::{Coat, Stroke};
use super::tool::{self, Tool};
use crate::baking::ground::Ground;
use crate::baking::lattice::Stretch;

const FORM: Form = Form {
    name: "edited ground",
    tag: *b"TILE",
    version: 1,
};

/// How far below a cell's lowest sample its solid reaches, in metres.
const DEPTH: f64 = 2048.0;

/// How near to a border between cells a tool's vertex may lie, in metres.
pub(super) const BORDER_CLEARANCE: f64 = 1.0 / 2048.0;

/// What a triangle of the solid is, as its material number.
pub(super) mod face {
    /// The terrain's own surface.
    pub(in super::super) const SURFACE: u32 = 0;
    /// A side or the bottom, which only close the solid.
    pub(in super::super) const HIDDEN: u32 = 1;
    /// Left by a tool, and painted as the ground above or below it.
    pub(in super::super) const CUT: u32 = 2;
    /// Left by a tool, in the terrain's own material. Each paint layer follows.
    pub(in super::super) const COATED: u32 = 3;
}

/// Where one cell's samples lie.
pub(super) struct Lattice<'a> {
    pub(super) ground: &'a Ground<'a>,
    pub(super) stretches: [&'a Stretch; 2],
    /// Each column's x, and each row's z.
    pub(super) lines: [Vec<f64>; 2],
}

#[derive(Default)]
pub(super) struct Tile {
    /// Each sample's stored value.
    pub(super) values: Vec<f32>,
    /// For each sample, the share of its first paint that is left, then the cover that each layer has
    /// gained. Empty until it is painted.
    pub(super) paint: Vec<f32>,
    /// Empty until it is cut.
    pub(super) solid: IndexedMesh,
    pub(super) is_cut: bool,
}

impl<'a> Lattice<'a> {
    pub(super) fn of(ground: &'a Ground<'a>, [x, z]: [i32; 2]) -> Self {
        let stretches = [(0, x), (1, z)].map(|(axis, at)| {
            ground.axes[axis]
                .stretch(at)
                .expect("tiles are the ground's")
        });
        let lines = [0, 1].map(|axis| {
            stretches[axis]
                .samples()
                .map(|it| ground.axes[axis].coordinate(it))
                .collect()
        });
        Self {
            ground,
            stretches,
            lines,
        }
    }

    pub(super) fn area(&self) -> Area {
        let [first, last] = [|it: &Vec<f64>| it[0], |it: &Vec<f64>| it[it.len() - 1]];
        Area::new(
            self.lines.each_ref().map(first),
            self.lines.each_ref().map(last),
        )
    }

    pub(super) fn points(&self) -> impl Iterator<Item = [f64; 2]> {
        self.lines[1]
            .iter()
            .flat_map(|&z| self.lines[0].iter().map(move |&x| [x, z]))
    }

    /// The square that holds a point, by its first sample, and the shares of the way across and down it.
    pub(super) fn locate(&self, at: [f64; 2]) -> ([usize; 2], [f64; 2]) {
        let [across, down] = [0, 1].map(|axis| {
            let line = &self.lines[axis];
            let gap = line
                .partition_point(|&it| it <= at[axis])
                .clamp(1, line.len() - 1)
                - 1;
            (
                gap,
                ((at[axis] - line[gap]) / (line[gap + 1] - line[gap])).clamp(0.0, 1.0),
            )
        });
        ([across.0, down.0], [across.1, down.1])
    }

    /// The three samples round a point, each with its share.
    pub(super) fn blend(&self, at: [f64; 2]) -> [(usize, f64); 3] {
        let (([column, row], [across, down]), width) = (self.locate(at), self.lines[0].len());
        let first = row * width + column;
        match across + down <= 1.0 {
            true => [
                (first, 1.0 - across - down),
                (first + 1, across),
                (first + width, down),
            ],
            false => [
                (first + width + 1, across + down - 1.0),
                (first + width, 1.0 - across),
                (first + 1, 1.0 - down),
            ],
        }
    }

    /// The two triangles of the square that starts at this sample.
    pub(super) fn halves(&self, sample: usize) -> [[u32; 3]; 2] {
        let (near, far) = (sample as u32, (sample + self.lines[0].len()) as u32);
        [[near, far, near + 1], [near + 1, far, far + 1]]
    }

    /// The first sample of each square, row by row.
    pub(super) fn squares(&self) -> impl Iterator<Item = usize> + use<> {
        let (width, rows) = (self.lines[0].len(), self.lines[1].len() - 1);
        (0..rows).flat_map(move |row| row * width..(row + 1) * width - 1)
    }

    /// As the heightmap has them.
    pub(super) fn first_values(&self) -> Vec<f32> {
        let ([across, down], width) = (self.stretches, self.lines[0].len());
        let mut values = vec![0.0; width * self.lines[1].len()];
        for (row, out) in down.samples().zip(values.chunks_exact_mut(width)) {
            self.ground
                .first_field
                .read_row(row, across.squares.start, out);
        }
        values
    }
}

impl Tile {
    /// No bytes are the ground before any edit.
    pub(super) fn read(bytes: &[u8], lattice: &Lattice<'_>) -> Result<Self, StoredError> {
        if bytes.is_empty() {
            return Ok(Self {
                values: lattice.first_values(),
                ..Self::default()
            });
        }
        let [values, paint, positions, triangles, faces, is_cut] = FORM.open(bytes)?;
        let mut solid = IndexedMesh::new(
            bytemuck::pod_collect_to_vec(positions),
            bytemuck::pod_collect_to_vec(triangles),
        );
        solid.materials = bytemuck::pod_collect_to_vec(faces)
            .into_iter()
            .map(Some)
            .collect();
        let [values, paint] = [values, paint].map(bytemuck::pod_collect_to_vec);
        Ok(Self {
            values,
            paint,
            solid,
            is_cut: is_cut == [1],
        })
    }

    fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        let faces: Vec<u32> = self
            .solid
            .materials
            .iter()
            .map(|it| it.unwrap_or(face::CUT))
            .collect();
        FORM.write(&[
            cast_slice(&self.values),
            cast_slice(&self.paint),
            cast_slice(&self.solid.positions),
            cast_slice(&self.solid.triangles),
            cast_slice(&faces),
            &[self.is_cut.into()],
        ])
    }

    /// One step of a tile's history.
    pub(super) fn after(
        bytes: &[u8],
        stroke: &Stroke,
        lattice: &Lattice<'_>,
    ) -> Result<Vec<u8>, String> {
        let mut tile = Self::read(bytes, lattice).map_err(|cause| cause.to_string())?;
        match stroke {
            Stroke::Cut(tool, coat) => tile.cut(tool, *coat, lattice)?,
            _ => tile.brush(stroke, lattice),
        }
        tile.to_bytes().map_err(|cause| cause.to_string())
    }

    fn brush(&mut self, stroke: &Stroke, lattice: &Lattice<'_>) {
        let (ground, effect) = (lattice.ground, stroke.within(lattice.area()));
        let width = 1 + ground.layers.len();
        if stroke.coat().is_some() && self.paint.is_empty() {
            self.paint = (0..self.values.len() * width)
                .map(|it| f32::from(it % width == 0))
                .collect();
        }
        let mut shifts = Vec::with_capacity(self.values.len());
        for (sample, (at, value)) in lattice.points().zip(&mut self.values).enumerate() {
            let before = ground.height_of(*value);
            let (after, share) = effect(at, before);
            if after != before {
                *value = ((after - ground.height_offset) / ground.height_scale) as f32;
            }
            shifts.push(ground.height_of(*value) - before);
            if let Some(coat) = stroke.coat() {
                let paint = &mut self.paint[sample * width..][..width];
                paint.iter_mut().for_each(|it| *it *= 1.0 - share as f32);
                coat.into_iter()
                    .for_each(|layer| paint[1 + layer] += share as f32);
            }
        }
        // Craters and tunnels move with the ground that they are in.
        for [x, y, z] in &mut self.solid.positions {
            *y += lattice
                .blend([*x, *z])
                .iter()
                .map(|&(sample, share)| shifts[sample] * share)
                .sum::<f64>();
        }
    }

    fn cut(
        &mut self,
        tool: &Tool,
        coat: Option<Coat>,
        lattice: &Lattice<'_>,
    ) -> Result<(), String> {
        let failed = |cause: ops::Error| {
            format!(
                "the ground near {:?} was not cut: {cause}",
                tool.bounds.center()
            )
        };
        let shape = tool::mesh_of(&tool.shape, &matrix::IDENTITY).map_err(failed)?;
        let mut shape = tool::welded(&off_borders(shape, lattice.ground)).map_err(failed)?;
        let heights = || self.values.iter().map(|&it| lattice.ground.height_of(it));
        let whole = (!self.is_cut)
            .then(|| lattice.closed(heights(), heights().fold(f64::MAX, f64::min) - DEPTH));
        let mut solid = Mesh::from_indexed(whole.as_ref().unwrap_or(&self.solid))
            .map_err(|it| failed(it.into()))?
            .0;
        let new_face = coat.map_or(face::CUT, |it| {
            face::COATED + it.map_or(0, |layer| layer as u32 + 1)
        });
        let layer = shape.ensure_materials();
        shape.values_mut(layer).fill(new_face);
        if tool.operation == Operation::Union {
            keep_over(&mut shape, tool.bounds, lattice).map_err(failed)?;
        }
        let report = ops::boolean(&mut solid, &shape, &tool.operation.into()).map_err(failed)?;
        if report.removed_triangles + report.added_triangles > 0 {
            (self.solid, self.is_cut) = (solid.to_indexed(), true);
        }
        Ok(())
    }
}

impl Lattice<'_> {
    /// The samples' triangles, with walls down from their border and a floor. A closed solid needs no
    /// special case in a boolean, and neighbours' walls are cut along the very same lines.
    fn closed(&self, heights: impl Iterator<Item = f64>, floor: f64) -> IndexedMesh {
        let mut positions: Vec<_> = self
            .points()
            .zip(heights)
            .map(|([x, z], y)| [x, y, z])
            .collect();
        let mut triangles: Vec<_> = self.squares().flat_map(|it| self.halves(it)).collect();
        let mut materials = vec![Some(face::SURFACE); triangles.len()];

        let [width, height] = self.lines.each_ref().map(|it| it.len() as u32);
        let rim: Vec<u32> = (0..height - 1)
            .map(|row| row * width)
            .chain((0..width - 1).map(|column| (height - 1) * width + column))
            .chain((1..height).rev().map(|row| row * width + width - 1))
            .chain((1..width).rev())
            .collect();
        let (feet, area) = (positions.len() as u32, self.area());
        for &top in &rim {
            let [x, _, z] = positions[top as usize];
            positions.push([x, floor, z]);
        }
        let middle = positions.len() as u32;
        positions.push([
            area.min[0].midpoint(area.max[0]),
            floor,
            area.min[1].midpoint(area.max[1]),
        ]);
        for (this, next) in (0..rim.len()).map(|it| (it, (it + 1) % rim.len())) {
            let (a, b, below_a, below_b) =
                (rim[this], rim[next], feet + this as u32, feet + next as u32);
            triangles.extend([
                [b, a, below_a],
                [b, below_a, below_b],
                [below_b, below_a, middle],
            ]);
        }
        materials.resize(triangles.len(), Some(face::HIDDEN));
        let mut solid = IndexedMesh::new(positions, triangles);
        solid.materials = materials;
        solid
    }
}

/// A face that lay exactly on a border would belong to neither cell, so it is moved into one.
fn off_borders(mut shape: IndexedMesh, ground: &Ground<'_>) -> IndexedMesh {
    for position in &mut shape.positions {
        for (axis, at) in ground.axes.iter().zip(position.iter_mut().step_by(2)) {
            *at = axis
                .border_near(*at, BORDER_CLEARANCE)
                .map_or(*at, |it| it + BORDER_CLEARANCE);
        }
    }
    shape
}

/// Cuts off what lies over other cells, which add it themselves. The cut has a vertex at each line of
/// samples, so that both sides bend alike when the ground is sculpted.
fn keep_over(shape: &mut Mesh, bounds: Bounds, lattice: &Lattice<'_>) -> Result<(), ops::Error> {
    let reach = super::area_under(bounds.min, bounds.max).grown(2.0 * BORDER_CLEARANCE);
    if lattice.area().union(reach) == lattice.area() {
        return Ok(());
    }
    let column = lattice.closed(std::iter::repeat(bounds.max[1] + 1.0), bounds.min[1] - 1.0);
    let mut settings = ops::Boolean::from(Operation::Intersection);
    settings.material = Some(face::HIDDEN);
    let column = Mesh::from_indexed(&IndexedMesh::new(column.positions, column.triangles))?.0;
    ops::boolean(shape, &column, &settings).map(drop)
}
