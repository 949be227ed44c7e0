//! One chunk of a cell's terrain, a few metres across. Once it is cut it is a closed solid, whose x and z
//! count from the cell's first sample. A closed solid needs no special case in a boolean, and
//! neighbours' walls are cut along the very same lines.

use glam::DVec3;
use openacre_baker::terrain::Cut;
use openacre_mesh_core::{Bounds, IndexedMesh, Mesh, matrix};
use openacre_ops::{self as ops, Operation, TriangleId};

use super::samples::{BORDER_CLEARANCE, CellSamples};
use super::stroke::Paint;
use crate::coarsen::{self, Freedom};
use crate::tool::{self, Tool};

/// How far below a chunk's lowest sample its solid reaches, in metres.
const DEPTH: f64 = 2048.0;
/// A vertex this near to a wall is on it, but for rounding.
const ROUNDING: f64 = 1e-9;
/// A flip can turn the next triangle over, but seldom more than a few in a row.
const MOST_MENDING_PASSES: usize = 32;

/// What a triangle of a solid is, as its material number.
pub(super) mod face {
    /// The terrain's own surface.
    pub(crate) const SURFACE: u32 = super::Cut::OLD_SURFACE;
    /// A side or the bottom, which only close the solid.
    pub(crate) const HIDDEN: u32 = 1;
    /// Left by a tool, and painted as the terrain above or below it.
    pub(crate) const CUT: u32 = 2;
    /// Left by a tool, in the terrain's base material. Each paint layer follows.
    pub(crate) const PAINTED: u32 = 3;
    /// Is added to one of the last two, if the tool had a tolerance.
    pub(crate) const LOOSE: u32 = 1 << 16;
}

/// A tool, made ready for the chunks of one cell.
pub(super) struct Cutter<'a> {
    tool: &'a Tool,
    mesh: Mesh,
    origin: [f64; 2],
}

impl<'a> Cutter<'a> {
    pub(super) fn new(
        tool: &'a Tool,
        paint: Option<Paint>,
        cell: &CellSamples<'_>,
    ) -> Result<Self, ops::Error> {
        let origin @ [x, z] = cell.area().min;
        let shape = tool::measured_from([x, 0.0, z], &tool.shape);
        let mut shape = tool::mesh_of(&shape, &matrix::IDENTITY)?;
        // A face that lay exactly on a border would belong to neither chunk, so it is moved into one.
        for position in &mut shape.positions {
            for (axis, at) in position.iter_mut().step_by(2).enumerate() {
                if let Some(border) = cell.border_near(axis, *at + origin[axis]) {
                    *at = border - origin[axis] + BORDER_CLEARANCE;
                }
            }
        }
        let mut mesh = tool::welded(&shape)?;
        let kind = paint.map_or(face::CUT, |it| {
            face::PAINTED + it.map_or(0, |layer| layer as u32 + 1)
        });
        let layer = mesh.ensure_materials();
        let freedom = if tool.tolerance > 0.0 { face::LOOSE } else { 0 };
        mesh.values_mut(layer).fill(kind + freedom);
        Ok(Self { tool, mesh, origin })
    }

    /// The chunk's new solid; `None` if the tool misses it. `heights` are its samples' stored values.
    pub(super) fn cut(
        &self,
        solid: Option<IndexedMesh>,
        chunk: &CellSamples<'_>,
        heights: &[f32],
    ) -> Result<Option<IndexedMesh>, ops::Error> {
        let heights = || heights.iter().map(|&it| chunk.terrain.height_of(it));
        let floor = heights().fold(f64::MAX, f64::min) - DEPTH;
        let solid = solid.unwrap_or_else(|| self.column(chunk, heights(), floor));
        let (mut mesh, _) = Mesh::from_indexed(&solid)?;
        let clipped = (self.tool.operation == Operation::Union).then(|| self.clipped(chunk));
        let clipped = clipped.transpose()?.flatten();
        let tool = clipped.as_ref().unwrap_or(&self.mesh);
        if !coarsen::cut(
            &mut mesh,
            tool,
            self.tool.operation,
            self.tool.tolerance,
            freedom,
        )? {
            return Ok(None);
        }
        let mut solid = solid_of(&mesh);
        let walls = self.walls(chunk);
        for position in &mut solid.positions {
            for (at, walls) in position.iter_mut().step_by(2).zip(walls) {
                *at = (walls.into_iter().find(|it| (it - *at).abs() < ROUNDING)).unwrap_or(*at);
            }
        }
        Ok(Some(solid))
    }

    /// The least and the most x, and then z.
    fn walls(&self, chunk: &CellSamples<'_>) -> [[f64; 2]; 2] {
        let area = chunk.area();
        [0, 1].map(|axis| [area.min, area.max].map(|it| it[axis] - self.origin[axis]))
    }

    /// The tool, less what lies over other chunks, which add that themselves; `None` if nothing does.
    fn clipped(&self, chunk: &CellSamples<'_>) -> Result<Option<Mesh>, ops::Error> {
        let is_inside = |it: &Bounds| {
            (self.walls(chunk).into_iter().zip([0, 2]))
                .all(|([low, high], axis)| low < it.min[axis] && it.max[axis] < high)
        };
        let Some(bounds) = self.mesh.bounds().filter(|it| !is_inside(it)) else {
            return Ok(None);
        };
        let tops = std::iter::repeat(bounds.max[1] + 1.0);
        let column = self.column(chunk, tops, bounds.min[1] - 1.0);
        let column = Mesh::from_indexed(&IndexedMesh::new(column.positions, column.triangles))?.0;
        let (mut tool, mut settings) = (
            self.mesh.clone(),
            ops::Boolean::from(Operation::Intersection),
        );
        settings.material = Some(face::HIDDEN);
        ops::boolean(&mut tool, &column, &settings)?;
        Ok(Some(tool))
    }

    /// The samples' triangles, with walls down from their border and a floor.
    fn column(
        &self,
        chunk: &CellSamples<'_>,
        tops: impl Iterator<Item = f64>,
        floor: f64,
    ) -> IndexedMesh {
        let local = |([x, z], y): ([f64; 2], f64)| [x - self.origin[0], y, z - self.origin[1]];
        let mut positions: Vec<_> = chunk.points().zip(tops).map(local).collect();
        let mut triangles: Vec<_> = chunk.squares().flat_map(|it| chunk.halves(it)).collect();
        let mut materials = vec![Some(face::SURFACE); triangles.len()];

        let [width, height] = chunk.lines.each_ref().map(|it| it.len() as u32);
        let rim: Vec<u32> = (0..height - 1)
            .map(|row| row * width)
            .chain((0..width - 1).map(|column| (height - 1) * width + column))
            .chain((1..height).rev().map(|row| row * width + width - 1))
            .chain((1..width).rev())
            .collect();
        let feet = positions.len() as u32;
        for &top in &rim {
            let [x, _, z] = positions[top as usize];
            positions.push([x, floor, z]);
        }
        let middle = positions.len() as u32;
        let [x, z] = self.walls(chunk).map(|[low, high]| low.midpoint(high));
        positions.push([x, floor, z]);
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

fn solid_of(mesh: &Mesh) -> IndexedMesh {
    let indexed = mesh.to_indexed();
    let mut solid = IndexedMesh::new(indexed.positions, indexed.triangles);
    let kinds = (0..solid.triangles.len()).map(|it| indexed.materials.get(it).copied().flatten());
    solid.materials = kinds.map(|it| it.or(Some(face::CUT))).collect();
    solid
}

/// Moving vertices up and down can turn a wall's thin triangles over, and a later cut through those would
/// leave vertices that the next chunk lacks. Flipping the edge that a corner has crossed mends each.
pub(super) fn mend_walls(solid: &mut IndexedMesh) {
    let Some(middle) = solid.bounds().map(|it| it.center()) else {
        return;
    };
    // For a triangle of a wall that faces inwards, the corner that its widest edge starts from.
    let crossed_edge = |corners: [[f64; 3]; 3]| {
        let [a, b, c] = corners.map(DVec3::from);
        let across = [0, 2]
            .into_iter()
            .find(|&it| a[it] == b[it] && b[it] == c[it])?;
        let is_turned = (b - a).cross(c - a)[across] * (a[across] - middle[across]) < 0.0;
        let extent =
            |from: usize| (corners[from][2 - across] - corners[(from + 1) % 3][2 - across]).abs();
        (0..3)
            .max_by(|&a, &b| extent(a).total_cmp(&extent(b)))
            .filter(|_| is_turned)
    };
    let walls = (0..solid.triangles.len()).filter(|&it| solid.material(it) == Some(face::HIDDEN));
    let mut walls = walls.map(|it| solid.triangles[it].map(|it| solid.positions[it as usize]));
    let turned = walls
        .any(|it| crossed_edge(it).is_some())
        .then(|| Mesh::from_indexed(solid));
    let Some(Ok((mut mesh, _))) = turned else {
        return;
    };
    for _ in 0..MOST_MENDING_PASSES {
        let mut has_flipped = false;
        for triangle in Vec::from_iter(
            mesh.triangles()
                .filter(|&it| mesh.material(it) == Some(face::HIDDEN)),
        ) {
            if let Some(corner) = crossed_edge(mesh.triangle_positions(triangle)) {
                let edge = mesh.triangle_edges(triangle)[corner];
                has_flipped |= !mesh.is_material_border(edge) && mesh.flip_edge(edge).is_ok();
            }
        }
        if !has_flipped {
            break;
        }
    }
    *solid = solid_of(&mesh);
}

/// A wall must still meet that of the next chunk.
fn freedom(mesh: &Mesh, triangle: TriangleId) -> Freedom {
    match mesh.material(triangle) {
        Some(face::HIDDEN) => Freedom::Shared,
        Some(face::LOOSE..) => Freedom::Loose,
        _ => Freedom::Flat,
    }
}
