//! Turns a cell's solids into what the bake reads: which squares are gone, and the free triangles that
//! stand in their place.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DVec3;
use openacre_baker::Fingerprint;
use openacre_baker::assets::Body;
use openacre_baker::spill::MeshColumns;
use openacre_baker::terrain::{Cut, CutChunk, FreeVertex, paint};
use openacre_mesh_core::{Attribute, DisjointSets, IndexedMesh};
use openacre_worldpart::{Bounds, ContentHash};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cell::CellState;
use super::chunk::face;
use super::samples::{CellSamples, ChunkKey, column_and_row};

/// The faces of a round tool meet at over 60 degrees only where two cuts do.
const LOOSE_CREASE_COSINE: f64 = 0.5;
/// Chunks with fewer triangles than this share a body with their like, in squares of this many chunks a
/// side. Each body is a file, and a large crater has thousands of chunks.
const FEWEST_IN_A_BODY: usize = 48;
const SHARING_SIDE: usize = 8;

/// One chunk's solid in world space, with its samples' stored values.
struct Chunk {
    solid: IndexedMesh,
    heights: Vec<f32>,
}

/// `None` if the cell is not cut, or nothing of that shows. Chunks that are not dirty are taken from `old`.
pub(super) fn visible_cut(
    cell: &CellState,
    samples: &CellSamples<'_>,
    old: Option<&Cut>,
    is_dirty: impl Fn(ChunkKey) -> bool + Sync,
) -> Option<Cut> {
    let heights = cell.heights(samples);
    let visible = |(&key, solid): (&ChunkKey, &MeshColumns)| {
        let chunk = if is_dirty(key) {
            Arc::new(visible_chunk(key, solid, &heights, &cell.paint, samples)?)
        } else {
            old?.chunks.get(&key)?.clone()
        };
        Some((key, chunk))
    };
    let chunks: BTreeMap<_, _> = cell.solids.par_iter().filter_map(visible).collect();
    let mut carved = vec![Cut::NO_CHUNK; samples.squares().count()];
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (&key, chunk) in &chunks {
        chunk
            .squares
            .iter()
            .for_each(|&it| carved[it as usize] = key);
        let side = if chunk.triangles.len() < FEWEST_IN_A_BODY {
            SHARING_SIDE
        } else {
            1
        };
        let group = (side, column_and_row(key).map(|it| it / side));
        groups.entry(group).or_default().push((key, &**chunk));
    }
    groups.retain(|_, _| samples.terrain.is_solid);
    let known = FxHashMap::from_iter(old.iter().flat_map(|it| &it.bodies).cloned());
    let body = |(_, group): (_, Vec<(ChunkKey, &CutChunk)>)| {
        let hash = ContentHash::of(bytemuck::cast_slice(&Vec::from_iter(
            group.iter().map(|it| it.1.hash),
        )));
        let new = || body_of(&group, &cell.paint, samples).map(Arc::new);
        Some((hash, known.get(&hash).cloned().or_else(new)?))
    };
    let bodies = groups.into_par_iter().filter_map(body).collect();
    (!chunks.is_empty()).then_some(Cut {
        carved: carved.into(),
        chunks,
        bodies,
    })
}

/// `heights` and `paint` are the whole cell's.
fn visible_chunk(
    key: ChunkKey,
    solid: &MeshColumns,
    heights: &[f32],
    paint: &[f32],
    cell: &CellSamples<'_>,
) -> Option<CutChunk> {
    let (samples, [x0, z0]) = (&cell.chunk(key), cell.area().min);
    let mut chunk = Chunk {
        solid: solid.to_indexed(),
        heights: cell.window(samples, heights, 1),
    };
    (chunk.solid.positions.iter_mut()).for_each(|[x, _, z]| (*x, *z) = (*x + x0, *z + z0));
    let carved = carved_squares(&chunk, samples);
    let ([column, row], columns) = (cell.start_of(samples), samples.lines[0].len());
    // A row has one square fewer than it has samples.
    let in_cell = |index: usize, fewer: usize| {
        let (own, whole) = (columns - fewer, cell.lines[0].len() - fewer);
        (row + index / own) * whole + column + index % own
    };
    let squares = (0..carved.len()).filter(|&it| carved[it]);
    let squares = Some(Vec::from_iter(squares.map(|it| in_cell(it, 1) as u32)))
        .filter(|it| !it.is_empty())?;

    let surface = surface_over(&carved, &chunk, samples);
    let (mut vertices, mut triangles) = shade(&surface, &chunk, samples);
    for sample in vertices.iter_mut().flat_map(|it| &mut it.samples) {
        *sample = in_cell(*sample as usize, 0) as u32;
    }
    for corner in triangles.as_flattened_mut() {
        let free = (*corner as usize).checked_sub(chunk.heights.len());
        *corner = free.map_or_else(|| in_cell(*corner as usize, 0), |it| heights.len() + it) as u32;
    }
    let surface = MeshColumns::from(surface);
    let hash = (Fingerprint::new()
        .list(&squares)
        .list(&surface.materials)
        .list(&triangles))
    .list(&surface.positions)
    .list(&surface.triangles)
    .list(&paints_of(&surface, key, paint, cell))
    .finish();
    // A cell that outgrows its proxies' bounds must wait for new ones, so these sink a metre at a time.
    let mut bounds = Bounds::of_points(surface.positions.iter().copied());
    (bounds.iter_mut()).for_each(|it| it.min[1] = it.min[1].floor());
    Some(CutChunk {
        hash,
        squares: squares.into(),
        vertices: vertices.into(),
        triangles: triangles.into(),
        bounds,
        surface,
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
fn carved_squares(chunk: &Chunk, samples: &CellSamples<'_>) -> Vec<bool> {
    let [width, depth] = samples.lines.each_ref().map(|it| it.len() - 1);
    let positions = chunk.solid.positions.iter();
    let sample_of: Vec<_> = positions.map(|&it| sample_at(it, chunk, samples)).collect();
    let mut halves = vec![0_u8; width * depth];
    let mut carved = vec![false; width * depth];
    for (triangle, corners) in visible_triangles(&chunk.solid) {
        let ([column, row], _) = samples.locate(middle(corners));
        let own = chunk.solid.triangles[triangle].map(|it| sample_of[it as usize]);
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
fn surface_over(carved: &[bool], chunk: &Chunk, samples: &CellSamples<'_>) -> IndexedMesh {
    let (solid, holes) = (
        &chunk.solid,
        paint::holes(samples.terrain, samples.spans.each_ref()),
    );
    let square_at = |at: [f64; 2]| {
        let ([column, row], _) = samples.locate(at);
        row * (samples.lines[0].len() - 1) + column
    };
    // Under a hole there is no terrain to leave a face in.
    let is_under_a_hole = |[x, y, z]: [f64; 3]| {
        let height = |&(sample, share): &(usize, f64)| {
            samples.terrain.height_of(chunk.heights[sample]) * share
        };
        holes[square_at([x, z])] && y < samples.blend([x, z]).iter().map(height).sum::<f64>() + 1e-6
    };
    let (mut surface, mut numbers) = (IndexedMesh::default(), vec![None; solid.positions.len()]);
    for (triangle, corners) in visible_triangles(solid) {
        let (square, kind) = (square_at(middle(corners)), solid.material(triangle));
        let is_in_a_hole = holes.get(square) == Some(&true)
            && (kind == Some(face::SURFACE) || corners.into_iter().all(is_under_a_hole));
        if carved[square] && !is_in_a_hole {
            surface
                .triangles
                .push(solid.triangles[triangle].map(|vertex| {
                    *numbers[vertex as usize].get_or_insert_with(|| {
                        surface.positions.push(solid.positions[vertex as usize]);
                        surface.positions.len() as u32 - 1
                    })
                }));
            surface.materials.push(kind);
        }
    }
    surface
}

/// The sample that lies exactly at `position`, if one does.
fn sample_at([x, y, z]: [f64; 3], chunk: &Chunk, samples: &CellSamples<'_>) -> Option<u32> {
    let line_at = |axis: usize, at: f64| {
        samples.lines[axis]
            .binary_search_by(|it| it.total_cmp(&(at + 0.0)))
            .ok()
    };
    let sample = line_at(1, z)? * samples.lines[0].len() + line_at(0, x)?;
    (samples.terrain.height_of(chunk.heights[sample]) == y).then_some(sample as u32)
}

/// One normal for all the loose triangles round a vertex that no sharp edge parts, which takes far fewer
/// vertices than one for each. Other corners get zeros, which stand for none.
fn loose_normals(surface: &IndexedMesh) -> Option<Attribute<[f32; 3]>> {
    let count = surface.triangles.len();
    let loose = (0..count).filter(|&it| surface.material(it) >= Some(face::LOOSE));
    loose.clone().next()?;
    let area = |corners: &[u32; 3]| {
        let [a, b, c] = corners.map(|it| DVec3::from(surface.positions[it as usize]));
        (b - a).cross(c - a)
    };
    let areas = Vec::from_iter(surface.triangles.iter().map(area));
    let (mut sets, mut sides) = (DisjointSets::new(3 * count), FxHashMap::default());
    for triangle in loose.clone() {
        for ends in [[0, 1], [1, 2], [2, 0]] {
            let [from, to] = ends.map(|it| surface.triangles[triangle][it]);
            let own = ends.map(|it| (3 * triangle + it) as u32);
            sides.insert([from, to], own);
            if let Some(&[other_to, other_from]) = sides.get(&[to, from]) {
                let [a, b] = [triangle, other_to as usize / 3].map(|it| areas[it]);
                if a.dot(b) > LOOSE_CREASE_COSINE * a.length() * b.length() {
                    sets.join(own[0], other_from);
                    sets.join(own[1], other_to);
                }
            }
        }
    }
    let (names, mut sums) = (sets.into_names(), vec![DVec3::ZERO; 3 * count]);
    for corner in loose.flat_map(|it| 3 * it..3 * it + 3) {
        sums[names[corner] as usize] += areas[corner / 3];
    }
    let normals = sums
        .into_iter()
        .map(|it| it.normalize_or_zero().as_vec3().into());
    let mut attribute = Attribute::per_vertex(normals.collect());
    attribute.corners = Some(names.as_chunks().0.to_vec());
    Some(attribute)
}

/// Splits vertices where faces of different kinds, or sharp edges, meet.
fn shade(
    surface: &IndexedMesh,
    chunk: &Chunk,
    samples: &CellSamples<'_>,
) -> (Vec<FreeVertex>, Vec<[u32; 3]>) {
    let mut surface = surface.clone();
    surface.normals = loose_normals(&surface);
    let render = surface.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
    let (mut vertices, mut numbers) = (Vec::new(), Vec::new());
    for part in &render.parts {
        let kind = part.material.unwrap_or(face::CUT) % face::LOOSE;
        for vertex in part.vertices.clone() {
            let (position, is_own) = (render.positions[vertex], kind == face::SURFACE);
            numbers.push(
                is_own
                    .then(|| sample_at(position, chunk, samples))
                    .flatten()
                    .unwrap_or_else(|| {
                        let blend = samples.blend([position[0], position[2]]);
                        let [x, y, z] = FreeVertex::packed(render.normals[vertex]);
                        vertices.push(FreeVertex {
                            position,
                            samples: blend.map(|it| it.0 as u32),
                            shares: blend.map(|it| it.1),
                            normal: if is_own { [0; 4] } else { [x, y, z, 1] },
                            paint: (kind.checked_sub(face::PAINTED))
                                .unwrap_or(FreeVertex::SAMPLES_PAINT),
                        });
                        (chunk.heights.len() + vertices.len() - 1) as u32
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

/// What covers most of each triangle of a chunk's surface: 0 for the base material, and then each layer.
fn paints_of(
    surface: &MeshColumns,
    key: ChunkKey,
    paint: &[f32],
    cell: &CellSamples<'_>,
) -> Vec<u32> {
    let (samples, terrain) = (cell.chunk(key), cell.terrain);
    let original = paint::original_weights(terrain, samples.spans.each_ref());
    let weights = paint::repainted(
        original,
        &cell.window(&samples, paint, 1 + terrain.layers.len()),
    );
    let paint_of = |(corners, kind): (&[u32; 3], &u32)| {
        let own = (kind % face::LOOSE).checked_sub(face::PAINTED);
        own.or(weights.is_empty().then_some(0)).unwrap_or_else(|| {
            let [x, _, z] = surface.positions[corners[0] as usize];
            let sample = samples.blend([x, z])[0].0;
            let covers = (weights.iter()).map(|it| it.get(sample).map_or(0, |&it| u32::from(it)));
            let bare = 255_u32.saturating_sub(covers.clone().sum());
            [bare]
                .into_iter()
                .chain(covers)
                .zip(0..)
                .max()
                .map_or(0, |it| it.1)
        })
    };
    (surface
        .triangles
        .iter()
        .zip(&*surface.materials)
        .map(paint_of))
    .collect()
}

/// A triangle's material gives it its area type in navigation.
fn body_of(
    chunks: &[(ChunkKey, &CutChunk)],
    paint: &[f32],
    cell: &CellSamples<'_>,
) -> Option<Body> {
    let mut mesh = IndexedMesh::default();
    for &(key, CutChunk { surface, .. }) in chunks {
        let first = mesh.positions.len() as u32;
        mesh.positions.extend(&*surface.positions);
        (mesh.triangles).extend(surface.triangles.iter().map(|it| it.map(|it| first + it)));
        (mesh.materials).extend(paints_of(surface, key, paint, cell).into_iter().map(Some));
    }
    let layers = cell.terrain.layers.iter().map(|it| it.name);
    let names = [cell.terrain.base_material()].into_iter().chain(layers);
    Body::of_cut(&mesh, names.map(str::to_owned).collect())
}
