//! Joins the cells' terrain patches into one mesh, with their shared borders welded.

use std::ops::Range;

use openacre_baker::cell::BakedCell;
use openacre_mesh_core::stored::{Surface, TerrainView};
use openacre_mesh_core::{Attribute, IndexedMesh};
use rustc_hash::FxHashMap;

use super::blend::Canvas;
use super::{Draft, Region};
use crate::Error;

/// The squares of one cell's patch that touch the region.
pub(super) struct Tile {
    pub(super) cell: BakedCell,
    /// Along x, then along z; neither is empty.
    squares: [Range<usize>; 2],
    /// Fewer than the patch has, for ground that is seen from afar.
    triangles: Option<Vec<[u32; 3]>>,
    /// What those squares cover.
    pub(super) area: Region,
}

impl Tile {
    pub(super) fn crop(
        cell: BakedCell,
        triangles: Option<Vec<[u32; 3]>>,
        region: &Region,
        draft: &mut Draft<'_>,
    ) -> Result<Option<Self>, Error> {
        let Some(patch) = cell.drawing()?.terrain else {
            return Ok(None);
        };
        let (origin, lines) = (cell.view().origin(), [patch.xs(), patch.zs()]);
        let world = |axis: usize, at: f32| origin[2 * axis] + f64::from(at);
        let squares = [0, 1].map(|axis| {
            let line = lines[axis];
            let first = line[1..].partition_point(|&end| world(axis, end) < region.min[axis]);
            first
                ..line[..line.len() - 1]
                    .partition_point(|&start| world(axis, start) <= region.max[axis])
        });
        if squares.iter().any(Range::is_empty) {
            return Ok(None);
        }
        draft.count(
            (triangles.as_ref()).map_or(2 * squares[0].len() * squares[1].len(), Vec::len),
        )?;
        let area = Region {
            min: [0, 1].map(|axis| world(axis, lines[axis][squares[axis].start])),
            max: [0, 1].map(|axis| world(axis, lines[axis][squares[axis].end])),
        };
        Ok(Some(Self {
            cell,
            squares,
            triangles,
            area,
        }))
    }

    pub(super) fn patch(&self) -> TerrainView<'_> {
        let drawing = self.cell.drawing().ok();
        drawing
            .and_then(|drawing| drawing.terrain)
            .expect("a tile is made from a patch that opened")
    }

    /// The x and z that the patch's coordinates count from.
    pub(super) fn corner(&self) -> [f64; 2] {
        let [x, _, z] = self.cell.view().origin();
        [x, z]
    }
}

/// How the whole mesh's texture coordinates follow from its positions.
enum Mapping {
    /// The stored ones, from 0 to 1 across the whole terrain.
    Stored,
    Planar {
        zero: [f64; 2],
        period: [f64; 2],
    },
}

pub(super) fn add(tiles: &[Tile], draft: &mut Draft<'_>) -> Result<(), Error> {
    let Some(first) = tiles.first() else {
        return Ok(());
    };
    let base = first.patch().base();
    let entry = first
        .cell
        .drawing()?
        .materials
        .get(base.material)
        .map_err(|cause| first.cell.error(cause))?;
    let (material, mapping) = if tiles.iter().any(|tile| tile.patch().layers().len() > 0) {
        let canvas = Canvas::over(tiles, draft.texels_along_a_square);
        let mapping = Mapping::Planar {
            zero: canvas.area.min,
            period: canvas.extent(),
        };
        (canvas.paint(tiles, draft)?, mapping)
    } else {
        (
            draft.material(&first.cell, &entry)?,
            mapping_of(base, first.corner()),
        )
    };
    let mut mesh = weld(tiles, &mapping);
    mesh.name = "terrain".into();
    mesh.materials = vec![Some(material); mesh.triangles.len()];
    draft.scene.add_mesh(mesh);
    Ok(())
}

fn mapping_of(surface: Surface, corner: [f64; 2]) -> Mapping {
    let size = f64::from(surface.tile_size);
    if size > 0.0 {
        let zero = [0, 1].map(|axis| corner[axis] - f64::from(surface.phase[axis]) * size);
        Mapping::Planar {
            zero,
            period: [size; 2],
        }
    } else {
        Mapping::Stored
    }
}

fn weld(tiles: &[Tile], mapping: &Mapping) -> IndexedMesh {
    let (mut positions, mut normals, mut uvs, mut triangles) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    // Neighbours store their border as the very same world points, so bits can be compared.
    let mut borders = FxHashMap::default();
    for tile in tiles {
        let (patch, origin) = (tile.patch(), tile.cell.view().origin());
        let samples: Vec<_> = patch
            .positions()
            .zip(patch.normals())
            .zip(patch.uvs())
            .collect();
        let mut vertices = vec![None; samples.len()];
        let [across, down] = [patch.xs(), patch.zs()].map(|line| [line[0], line[line.len() - 1]]);
        let mut new_vertex = |sample: u32| {
            let ((local, normal), uv) = samples[sample as usize];
            let position @ [x, _, z] = [0, 1, 2].map(|axis| origin[axis] + f64::from(local[axis]));
            let mut push = || {
                positions.push(position);
                normals.push(normal);
                uvs.push(match mapping {
                    Mapping::Stored => uv,
                    Mapping::Planar { zero, period } => {
                        [0, 1].map(|axis| (([x, z][axis] - zero[axis]) / period[axis]) as f32)
                    }
                });
                positions.len() as u32 - 1
            };
            if across.contains(&local[0]) || down.contains(&local[2]) {
                *borders
                    .entry(position.map(f64::to_bits))
                    .or_insert_with(push)
            } else {
                push()
            }
        };
        let all = || patch.triangles().collect();
        for corners in tile.triangles.clone().unwrap_or_else(all) {
            let is_within = |axis: usize| {
                let (line, squares) = ([patch.xs(), patch.zs()][axis], &tile.squares[axis]);
                let along = corners.map(|it| samples[it as usize].0.0[2 * axis]);
                let is_whole = squares.len() == line.len() - 1;
                is_whole
                    || along.iter().any(|&at| at > line[squares.start])
                        && along.iter().any(|&at| at < line[squares.end])
            };
            if is_within(0) && is_within(1) {
                triangles.push(corners.map(|sample| {
                    *vertices[sample as usize].get_or_insert_with(|| new_vertex(sample))
                }));
            }
        }
    }
    let mut mesh = IndexedMesh::new(positions, triangles);
    mesh.normals = Some(Attribute::per_vertex(normals));
    mesh.uvs = vec![Attribute::per_vertex(uvs)];
    mesh
}
