//! Turns a cell's solid into what the bake reads: which squares are gone, and the free triangles that
//! stand in their place.

use openacre_baker::assets::Body;
use openacre_baker::terrain::{Cut, FreeVertex, paint};
use openacre_mesh_core::IndexedMesh;
use openacre_worldpart::{Bounds, ContentHash};
use rustc_hash::FxHashMap;

use super::cell::{CellState, face};
use super::samples::CellSamples;

/// `None` if the cell is not cut, or nothing of that shows.
pub(super) fn visible_cut(
    cell: &CellState,
    samples: &CellSamples<'_>,
    hash: ContentHash,
) -> Option<Cut> {
    if !cell.is_cut {
        return None;
    }
    let carved = carved_squares(cell, samples);
    if !carved.contains(&true) {
        return None;
    }
    let surface = surface_over(&carved, cell, samples);
    let (vertices, triangles) = shade(&surface, cell, samples);
    let corners = surface.triangles.as_flattened().iter();
    let bounds = Bounds::of_points(corners.map(|&it| surface.positions[it as usize]));
    let body = (samples.terrain.is_solid).then(|| body_of(&surface, cell, samples));
    Some(Cut {
        hash,
        carved,
        vertices,
        triangles,
        surface,
        bounds,
        body: body.flatten(),
    })
}

/// Each triangle that is not hidden, with its corners' positions.
fn visible_triangles(solid: &IndexedMesh) -> impl Iterator<Item = (usize, [[f64; 3]; 3])> {
    let visible = (0..solid.triangles.len()).filter(|&it| solid.material(it) != Some(face::HIDDEN));
    visible.map(|it| {
        (
            it,
            solid.triangles[it].map(|it| solid.positions[it as usize]),
        )
    })
}

/// The x and z of a triangle's centroid.
fn middle(corners: [[f64; 3]; 3]) -> [f64; 2] {
    [0, 2].map(|axis| corners.iter().map(|it| it[axis]).sum::<f64>() / 3.0)
}

/// A square stays only with both its halves, and nothing over or under it: physics engines and the
/// navmesh take all that is below a heightfield as solid.
fn carved_squares(cell: &CellState, samples: &CellSamples<'_>) -> Vec<bool> {
    let [width, depth] = samples.lines.each_ref().map(|it| it.len() - 1);
    let positions = cell.solid.positions.iter();
    let sample_of: Vec<_> = positions.map(|&it| sample_at(it, cell, samples)).collect();
    let mut halves = vec![0_u8; width * depth];
    let mut carved = vec![false; width * depth];
    for (triangle, corners) in visible_triangles(&cell.solid) {
        let ([column, row], _) = samples.locate(middle(corners));
        let own = cell.solid.triangles[triangle].map(|it| sample_of[it as usize]);
        let is_half = |half: &[u32; 3]| {
            (0..3).any(|turn| (0..3).all(|it| own[it] == Some(half[(it + turn) % 3])))
        };
        if samples
            .halves(row * (width + 1) + column)
            .iter()
            .any(is_half)
        {
            halves[row * width + column] += 1;
            continue;
        }
        let [columns, rows] = [0, 1].map(|axis| {
            let (along, line) = (corners.map(|it| it[2 * axis]), &samples.lines[axis]);
            let [low, high] =
                [f64::min, f64::max].map(|pick| along.into_iter().reduce(pick).unwrap_or(0.0));
            // A corner on a line of samples does not reach into the square beyond.
            let first = line.partition_point(|&it| it <= low + 1e-6);
            let first = first.clamp(1, line.len() - 1) - 1;
            let end = line.partition_point(|&it| it < high - 1e-6);
            first..end.clamp(first + 1, line.len() - 1)
        });
        rows.for_each(|row| carved[row * width..][columns.clone()].fill(true));
    }
    for (carved, halves) in carved.iter_mut().zip(halves) {
        *carved |= halves != 2;
    }
    carved
}

/// The visible triangles over the `carved` squares, less those in the terrain's holes.
fn surface_over(carved: &[bool], cell: &CellState, samples: &CellSamples<'_>) -> IndexedMesh {
    let (solid, holes) = (&cell.solid, paint::holes(samples.terrain, samples.spans));
    let square_at = |at: [f64; 2]| {
        let ([column, row], _) = samples.locate(at);
        row * (samples.lines[0].len() - 1) + column
    };
    // Under a hole there is no terrain to leave a face in.
    let is_under_a_hole = |[x, y, z]: [f64; 3]| {
        let height = |&(sample, share): &(usize, f64)| {
            samples.terrain.height_of(cell.heights[sample]) * share
        };
        holes[square_at([x, z])] && y < samples.blend([x, z]).iter().map(height).sum::<f64>() + 1e-6
    };
    let mut surface = IndexedMesh::new(solid.positions.clone(), Vec::new());
    for (triangle, corners) in visible_triangles(solid) {
        let (square, kind) = (square_at(middle(corners)), solid.material(triangle));
        let is_in_a_hole = holes.get(square) == Some(&true)
            && (kind == Some(face::SURFACE) || corners.into_iter().all(is_under_a_hole));
        if carved[square] && !is_in_a_hole {
            surface.triangles.push(solid.triangles[triangle]);
            surface.materials.push(kind);
        }
    }
    surface
}

/// The sample that lies exactly at `position`, if one does.
fn sample_at([x, y, z]: [f64; 3], cell: &CellState, samples: &CellSamples<'_>) -> Option<u32> {
    let line_at = |axis: usize, at: f64| {
        samples.lines[axis]
            .binary_search_by(|it| it.total_cmp(&(at + 0.0)))
            .ok()
    };
    let sample = line_at(1, z)? * samples.lines[0].len() + line_at(0, x)?;
    (samples.terrain.height_of(cell.heights[sample]) == y).then_some(sample as u32)
}

/// Splits vertices where faces of different kinds, or sharp edges, meet.
fn shade(
    surface: &IndexedMesh,
    cell: &CellState,
    samples: &CellSamples<'_>,
) -> (Vec<FreeVertex>, Vec<[u32; 3]>) {
    let render = surface.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
    let (mut vertices, mut numbers) = (Vec::new(), Vec::new());
    for part in &render.parts {
        let kind = part.material.unwrap_or(face::CUT);
        for vertex in part.vertices.clone() {
            let (position, is_own) = (render.positions[vertex], kind == face::SURFACE);
            numbers.push(
                is_own
                    .then(|| sample_at(position, cell, samples))
                    .flatten()
                    .unwrap_or_else(|| {
                        vertices.push(FreeVertex {
                            position,
                            blend: samples.blend([position[0], position[2]]),
                            normal: (!is_own).then_some(render.normals[vertex]),
                            paint: kind
                                .checked_sub(face::PAINTED)
                                .map(|it| (it as usize).checked_sub(1)),
                        });
                        (cell.heights.len() + vertices.len() - 1) as u32
                    }),
            );
        }
    }
    let triangles = render
        .indices
        .as_chunks::<3>()
        .0
        .iter()
        .map(|it| it.map(|it| numbers[it as usize]));
    (vertices, triangles.collect())
}

/// Each triangle's material is what covers most of it, which gives it its area type in navigation.
fn body_of(surface: &IndexedMesh, cell: &CellState, samples: &CellSamples<'_>) -> Option<Body> {
    let terrain = samples.terrain;
    let weights = paint::repainted(paint::original_weights(terrain, samples.spans), &cell.paint);
    let paint_of = |(corners, kind): (&[u32; 3], &Option<u32>)| {
        kind.and_then(|it| it.checked_sub(face::PAINTED))
            .or_else(|| {
                let [x, _, z] = surface.positions[corners[0] as usize];
                let sample = samples.blend([x, z])[0].0;
                let covers = weights
                    .iter()
                    .map(|it| it.get(sample).map_or(0, |&it| u32::from(it)));
                let bare = 255 - covers.clone().sum::<u32>();
                [bare]
                    .into_iter()
                    .chain(covers)
                    .zip(0..)
                    .max()
                    .map(|(_, paint)| paint)
            })
    };
    let mut mesh = IndexedMesh::default();
    let mut numbers = FxHashMap::default();
    for corners in &surface.triangles {
        mesh.triangles.push(corners.map(|vertex| {
            *numbers.entry(vertex).or_insert_with(|| {
                mesh.positions.push(surface.positions[vertex as usize]);
                mesh.positions.len() as u32 - 1
            })
        }));
    }
    mesh.materials = surface
        .triangles
        .iter()
        .zip(&surface.materials)
        .map(paint_of)
        .collect();
    let names = [terrain.base_material()]
        .into_iter()
        .chain(terrain.layers.iter().map(|it| it.name));
    Body::of_triangles(&mesh, names.map(str::to_owned).collect())
}
