//! The terrain of one cell as edits change it: its samples, its paint, and once it is cut, a solid.

use bytemuck::cast_slice;
use openacre_baker::props::area_under;
use openacre_baker::terrain::{Cut, Terrain};
use openacre_mesh_core::stored::{Form, StoredError};
use openacre_mesh_core::{Bounds, IndexedMesh, Mesh, matrix};
use openacre_ops::{self as ops, Operation};

use super::samples::{BORDER_CLEARANCE, CellSamples};
use super::stroke::{Paint, Stroke};
use crate::tool::{self, Tool};

const FORM: Form = Form {
    name: "edited terrain",
    tag: *b"TILE",
    version: 1,
};

/// How far below a cell's lowest sample its solid reaches, in metres.
const DEPTH: f64 = 2048.0;

/// What a triangle of the solid is, as its material number.
pub(super) mod face {
    /// The terrain's own surface.
    pub(crate) const SURFACE: u32 = super::Cut::OLD_SURFACE;
    /// A side or the bottom, which only close the solid.
    pub(crate) const HIDDEN: u32 = 1;
    /// Left by a tool, and painted as the terrain above or below it.
    pub(crate) const CUT: u32 = 2;
    /// Left by a tool, in the terrain's base material. Each paint layer follows.
    pub(crate) const PAINTED: u32 = 3;
}

#[derive(Default)]
pub(super) struct CellState {
    /// Each sample's stored value.
    pub(super) heights: Vec<f32>,
    /// For each sample, the share of its original paint that is left, then the cover that each layer has
    /// gained. Empty until it is painted.
    pub(super) paint: Vec<f32>,
    /// Empty until it is cut.
    pub(super) solid: IndexedMesh,
    pub(super) is_cut: bool,
}

impl CellState {
    /// Empty `bytes` mean unedited terrain.
    pub(super) fn read(bytes: &[u8], samples: &CellSamples<'_>) -> Result<Self, StoredError> {
        if bytes.is_empty() {
            return Ok(Self {
                heights: samples.original_heights(),
                ..Self::default()
            });
        }
        let [heights, paint, positions, triangles, faces, is_cut] = FORM.open(bytes)?;
        let mut solid = IndexedMesh::new(
            bytemuck::pod_collect_to_vec(positions),
            bytemuck::pod_collect_to_vec(triangles),
        );
        solid.materials = bytemuck::pod_collect_to_vec(faces)
            .into_iter()
            .map(Some)
            .collect();
        let [heights, paint] = [heights, paint].map(bytemuck::pod_collect_to_vec);
        Ok(Self {
            heights,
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
            cast_slice(&self.heights),
            cast_slice(&self.paint),
            cast_slice(&self.solid.positions),
            cast_slice(&self.solid.triangles),
            cast_slice(&faces),
            &[self.is_cut.into()],
        ])
    }

    /// One step of a cell's history.
    pub(super) fn after(
        bytes: &[u8],
        stroke: &Stroke,
        samples: &CellSamples<'_>,
    ) -> Result<Vec<u8>, String> {
        let mut cell = Self::read(bytes, samples).map_err(|cause| cause.to_string())?;
        match stroke {
            Stroke::Cut(tool, paint) => cell.cut(tool, *paint, samples)?,
            _ => cell.sculpt_and_paint(stroke, samples),
        }
        cell.to_bytes().map_err(|cause| cause.to_string())
    }

    fn sculpt_and_paint(&mut self, stroke: &Stroke, samples: &CellSamples<'_>) {
        let (terrain, effect) = (samples.terrain, stroke.effect_in(samples.area()));
        let width = 1 + terrain.layers.len();
        if stroke.paint().is_some() && self.paint.is_empty() {
            self.paint = (0..self.heights.len() * width)
                .map(|it| f32::from(it % width == 0))
                .collect();
        }
        let mut shifts = Vec::with_capacity(self.heights.len());
        for (sample, (at, value)) in samples.points().zip(&mut self.heights).enumerate() {
            let before = terrain.height_of(*value);
            let (after, share) = effect(at, before);
            if after != before {
                *value = ((after - terrain.height_offset) / terrain.height_scale) as f32;
            }
            shifts.push(terrain.height_of(*value) - before);
            if let Some(layer) = stroke.paint() {
                let paint = &mut self.paint[sample * width..][..width];
                paint.iter_mut().for_each(|it| *it *= 1.0 - share as f32);
                layer
                    .into_iter()
                    .for_each(|layer| paint[1 + layer] += share as f32);
            }
        }
        // Craters and tunnels move with the terrain that they are in.
        for [x, y, z] in &mut self.solid.positions {
            *y += samples
                .blend([*x, *z])
                .iter()
                .map(|&(sample, share)| shifts[sample] * share)
                .sum::<f64>();
        }
    }

    fn cut(
        &mut self,
        tool: &Tool,
        paint: Option<Paint>,
        samples: &CellSamples<'_>,
    ) -> Result<(), String> {
        let failed = |cause: ops::Error| {
            format!(
                "the terrain near {:?} was not cut: {cause}",
                tool.bounds.center()
            )
        };
        let shape = tool::mesh_of(&tool.shape, &matrix::IDENTITY).map_err(failed)?;
        let mut shape = tool::welded(&off_borders(shape, samples.terrain)).map_err(failed)?;
        let heights = || self.heights.iter().map(|&it| samples.terrain.height_of(it));
        let whole = (!self.is_cut)
            .then(|| samples.solid(heights(), heights().fold(f64::MAX, f64::min) - DEPTH));
        let mut solid = Mesh::from_indexed(whole.as_ref().unwrap_or(&self.solid))
            .map_err(|it| failed(it.into()))?
            .0;
        let new_face = paint.map_or(face::CUT, |it| {
            face::PAINTED + it.map_or(0, |layer| layer as u32 + 1)
        });
        let layer = shape.ensure_materials();
        shape.values_mut(layer).fill(new_face);
        if tool.operation == Operation::Union {
            clip_to_cell(&mut shape, tool.bounds, samples).map_err(failed)?;
        }
        let report = ops::boolean(&mut solid, &shape, &tool.operation.into()).map_err(failed)?;
        if report.removed_triangles + report.added_triangles > 0 {
            (self.solid, self.is_cut) = (solid.to_indexed(), true);
        }
        Ok(())
    }
}

impl CellSamples<'_> {
    /// The samples' triangles, with walls down from their border and a floor. A closed solid needs no
    /// special case in a boolean, and neighbours' walls are cut along the very same lines.
    fn solid(&self, heights: impl Iterator<Item = f64>, floor: f64) -> IndexedMesh {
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
fn off_borders(mut shape: IndexedMesh, terrain: &Terrain<'_>) -> IndexedMesh {
    for position in &mut shape.positions {
        for (axis, at) in terrain.axes.iter().zip(position.iter_mut().step_by(2)) {
            *at = axis
                .border_near(*at, BORDER_CLEARANCE)
                .map_or(*at, |it| it + BORDER_CLEARANCE);
        }
    }
    shape
}

/// Cuts off what lies over other cells, which add it themselves. The cut has a vertex at each line of
/// samples, so that both sides bend alike when the terrain is sculpted.
fn clip_to_cell(
    shape: &mut Mesh,
    bounds: Bounds,
    samples: &CellSamples<'_>,
) -> Result<(), ops::Error> {
    let reach = area_under(bounds).grown(2.0 * BORDER_CLEARANCE);
    if samples.area().union(reach) == samples.area() {
        return Ok(());
    }
    let column = samples.solid(std::iter::repeat(bounds.max[1] + 1.0), bounds.min[1] - 1.0);
    let mut settings = ops::Boolean::from(Operation::Intersection);
    settings.material = Some(face::HIDDEN);
    let column = Mesh::from_indexed(&IndexedMesh::new(column.positions, column.triangles))?.0;
    ops::boolean(shape, &column, &settings).map(drop)
}
