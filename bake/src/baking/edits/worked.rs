//! An edited cell's ground in the form that the bake reads: which squares are gone, and the free
//! triangles that stand in their place.

use std::ops::Range;

use openacre_foliage::Area;
use openacre_mesh_core::IndexedMesh;
use openacre_worldpart::{Bounds, ContentHash};
use rustc_hash::FxHashMap;

use super::tile::{Lattice, Tile, face};
use crate::baking::collision::Body;
use crate::baking::ground::Ground;
use crate::baking::lattice::Stretch;
use crate::baking::paint;

/// Less earth than this over a plant's spot does not bury it, in metres.
const THINNEST_COVER: f64 = 0.05;

/// The edited cells of a terrain, by column and row. Their heights are in the terrain's own field.
#[derive(Default)]
pub(in crate::baking) struct Worked(pub(super) FxHashMap<[i32; 2], WorkedTile>);

pub(in crate::baking) struct WorkedTile {
    pub(super) is_sculpted: bool,
    /// As [`Tile::paint`].
    pub(super) paint: Vec<f32>,
    pub(super) cut: Option<Cut>,
}

pub(in crate::baking) struct Cut {
    /// Covers all that follows.
    pub(in crate::baking) hash: ContentHash,
    /// For each square, whether the free triangles take its place.
    carved: Vec<bool>,
    pub(in crate::baking) vertices: Vec<FreeVertex>,
    /// Of samples, and then of `vertices`.
    pub(in crate::baking) triangles: Vec<[u32; 3]>,
    /// The same triangles in world space, with their kinds as materials.
    surface: IndexedMesh,
    pub(in crate::baking) bounds: Option<Bounds>,
    pub(super) body: Option<Body>,
}

pub(in crate::baking) struct FreeVertex {
    pub(in crate::baking) position: [f64; 3],
    /// The samples above or below it, and their shares.
    pub(in crate::baking) blend: [(usize, f64); 3],
    /// `None` on the terrain's own surface, which takes the samples'.
    pub(in crate::baking) normal: Option<[f32; 3]>,
    /// The one layer that covers it, or none for the terrain's material; by default, the samples' paint.
    pub(in crate::baking) coat: Option<Option<usize>>,
}

fn shared(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl Worked {
    pub(in crate::baking) fn cut(&self, [across, down]: [&Stretch; 2]) -> Option<&Cut> {
        self.0.get(&[across.cell, down.cell])?.cut.as_ref()
    }

    /// The edited cells that hold any of these samples.
    fn over<'a>(
        &'a self,
        ground: &'a Ground<'_>,
        samples: [Range<usize>; 2],
    ) -> impl Iterator<Item = ([&'a Stretch; 2], &'a WorkedTile)> {
        let [columns, rows] = [0, 1].map(|axis| match self.0.is_empty() {
            true => &[],
            false => ground.axes[axis].stretches_over(&samples[axis]),
        });
        let cells = rows
            .iter()
            .flat_map(move |down| columns.iter().map(move |across| [across, down]));
        cells.filter_map(|it| Some((it, self.0.get(&it.map(|it| it.cell))?)))
    }

    pub(in crate::baking) fn is_sculpted(
        &self,
        ground: &Ground<'_>,
        samples: [Range<usize>; 2],
    ) -> bool {
        self.over(ground, samples).any(|(_, tile)| tile.is_sculpted)
    }

    /// Each sample's paint over a window, laid out as [`Tile::paint`]; empty if none is painted.
    pub(in crate::baking) fn paint(&self, ground: &Ground<'_>, window: [&Stretch; 2]) -> Vec<f32> {
        let (samples, width, mut all) = (
            window.map(Stretch::samples),
            1 + ground.layers.len(),
            Vec::new(),
        );
        for (own, tile) in self
            .over(ground, samples.clone())
            .filter(|(_, it)| !it.paint.is_empty())
        {
            if all.is_empty() {
                all = (0..samples[0].len() * samples[1].len() * width)
                    .map(|it| f32::from(it % width == 0))
                    .collect();
            }
            let (own, columns) = (
                own.map(Stretch::samples),
                shared(&own[0].samples(), &samples[0]),
            );
            for row in shared(&own[1], &samples[1]) {
                let start = |of: &[Range<usize>; 2]| {
                    ((row - of[1].start) * of[0].len() + columns.start - of[0].start) * width
                };
                all[start(&samples)..][..columns.len() * width]
                    .copy_from_slice(&tile.paint[start(&own)..][..columns.len() * width]);
            }
        }
        all
    }

    /// Adds the carved squares to a window's `holes`, which are empty if there are none. Returns the
    /// hashes of the cuts that they belong to.
    pub(in crate::baking) fn carve(
        &self,
        ground: &Ground<'_>,
        [across, down]: [&Stretch; 2],
        holes: &mut Vec<bool>,
    ) -> Vec<ContentHash> {
        let mut hashes = Vec::new();
        for ([own_across, own_down], tile) in self.over(ground, [across.samples(), down.samples()])
        {
            let Some(cut) = &tile.cut else { continue };
            for row in shared(&own_down.squares, &down.squares) {
                for column in shared(&own_across.squares, &across.squares) {
                    let place = |[x, z]: [&Stretch; 2]| {
                        (row - z.squares.start) * x.squares.len() + column - x.squares.start
                    };
                    if cut.carved[place([own_across, own_down])] {
                        holes.resize(across.squares.len() * down.squares.len(), false);
                        holes[place([across, down])] = true;
                        hashes.push(cut.hash);
                    }
                }
            }
        }
        hashes.dedup();
        hashes
    }

    /// Whether the surface at a point was dug away or buried, so that nothing grows there.
    pub(in crate::baking) fn is_bared(&self, ground: &Ground<'_>, at: [f64; 2]) -> bool {
        let find = || {
            let square = |axis: usize| Some(ground.axes[axis].locate(at[axis])?.0);
            let [column, row] = [square(0)?, square(1)?];
            let stretch =
                |axis: usize, it: usize| ground.axes[axis].stretches_over(&(it..it + 1)).last();
            let own @ [across, down] = [stretch(0, column)?, stretch(1, row)?];
            let place =
                (row - down.squares.start) * across.squares.len() + column - across.squares.start;
            self.cut(own).filter(|cut| cut.carved[place])
        };
        !self.0.is_empty() && find().is_some_and(|cut| cut.is_bared(at))
    }
}

impl Cut {
    /// `None` if nothing of the cut shows.
    pub(super) fn of(tile: &Tile, lattice: &Lattice<'_>, hash: ContentHash) -> Option<Self> {
        let (solid, squares) = (&tile.solid, lattice.lines[0].len() - 1);
        let samples: Vec<_> = solid
            .positions
            .iter()
            .map(|&it| sample_at(it, tile, lattice))
            .collect();
        let square_of = |[column, row]: [usize; 2]| row * squares + column;
        let shown =
            (0..solid.triangles.len()).filter(|&it| solid.material(it) != Some(face::HIDDEN));
        let corners =
            |triangle: usize| solid.triangles[triangle].map(|it| solid.positions[it as usize]);
        let middle = |triangle| {
            [0, 2].map(|axis| corners(triangle).iter().map(|it| it[axis]).sum::<f64>() / 3.0)
        };

        // A square stays only with both its halves, and nothing over or under it: physics engines and
        // the navmesh take all that is below a heightfield as solid.
        let mut halves = vec![0_u8; squares * (lattice.lines[1].len() - 1)];
        let mut carved = vec![false; halves.len()];
        for triangle in shown.clone() {
            let ([column, row], own) = (
                lattice.locate(middle(triangle)).0,
                solid.triangles[triangle].map(|it| samples[it as usize]),
            );
            let is_half = |half: &[u32; 3]| {
                (0..3).any(|turn| (0..3).all(|it| own[it] == Some(half[(it + turn) % 3])))
            };
            if lattice
                .halves(row * (squares + 1) + column)
                .iter()
                .any(is_half)
            {
                halves[square_of([column, row])] += 1;
                continue;
            }
            let [columns, rows] = [0, 1].map(|axis| {
                let (along, line) = (
                    corners(triangle).map(|it| it[2 * axis]),
                    &lattice.lines[axis],
                );
                let [low, high] =
                    [f64::min, f64::max].map(|pick| along.into_iter().reduce(pick).unwrap_or(0.0));
                let first = line
                    .partition_point(|&it| it <= low + 1e-6)
                    .clamp(1, line.len() - 1)
                    - 1;
                first
                    ..line
                        .partition_point(|&it| it < high - 1e-6)
                        .clamp(first + 1, line.len() - 1)
            });
            rows.for_each(|row| carved[row * squares..][columns.clone()].fill(true));
        }
        carved
            .iter_mut()
            .zip(halves)
            .for_each(|(carved, halves)| *carved |= halves != 2);
        if !tile.is_cut || !carved.contains(&true) {
            return None;
        }

        let holes = paint::holes(lattice.ground, lattice.stretches);
        let mut surface = IndexedMesh::new(solid.positions.clone(), Vec::new());
        for triangle in shown {
            let square = square_of(lattice.locate(middle(triangle)).0);
            // Under a hole there is no earth to leave a face in.
            let is_in_hole = |[x, y, z]: [f64; 3]| {
                let height = |&(sample, share): &(usize, f64)| {
                    lattice.ground.height_of(tile.values[sample]) * share
                };
                holes[square_of(lattice.locate([x, z]).0)]
                    && y < lattice.blend([x, z]).iter().map(height).sum::<f64>() + 1e-6
            };
            let is_hole = holes.get(square) == Some(&true)
                && (solid.material(triangle) == Some(face::SURFACE)
                    || corners(triangle).into_iter().all(is_in_hole));
            if carved[square] && !is_hole {
                surface.triangles.push(solid.triangles[triangle]);
                surface.materials.push(solid.material(triangle));
            }
        }
        let (vertices, triangles) = shade(&surface, tile, lattice);
        let used = surface
            .triangles
            .as_flattened()
            .iter()
            .map(|&it| surface.positions[it as usize]);
        let bounds = openacre_mesh_core::Bounds::of_points(used).map(|it| Bounds {
            min: it.min,
            max: it.max,
        });
        let body = lattice
            .ground
            .is_solid
            .then(|| body_of(&surface, tile, lattice))
            .flatten();
        Some(Self {
            hash,
            carved,
            vertices,
            triangles,
            surface,
            bounds,
            body,
        })
    }

    pub(super) fn area(&self) -> Option<Area> {
        self.bounds.map(|it| super::area_under(it.min, it.max))
    }

    fn is_bared(&self, at: [f64; 2]) -> bool {
        // The highest of the terrain's own faces there, and of the others.
        let mut tops = [None::<f64>; 2];
        for (corners, kind) in self.surface.triangles.iter().zip(&self.surface.materials) {
            let corners = corners.map(|it| self.surface.positions[it as usize]);
            let top = &mut tops[usize::from(*kind != Some(face::SURFACE))];
            *top = top
                .iter()
                .copied()
                .chain(openacre_mesh_core::polygon::height_in(corners, at))
                .reduce(f64::max);
        }
        tops[0].is_none_or(|own| tops[1].is_some_and(|other| other > own + THINNEST_COVER))
    }
}

/// The sample that lies exactly at `position`, if one does.
fn sample_at([x, y, z]: [f64; 3], tile: &Tile, lattice: &Lattice<'_>) -> Option<u32> {
    let place = |axis: usize, at: f64| {
        lattice.lines[axis]
            .binary_search_by(|it| it.total_cmp(&(at + 0.0)))
            .ok()
    };
    let sample = place(1, z)? * lattice.lines[0].len() + place(0, x)?;
    (lattice.ground.height_of(tile.values[sample]) == y).then_some(sample as u32)
}

/// Splits vertices where faces of different kinds, or sharp edges, meet.
fn shade(
    surface: &IndexedMesh,
    tile: &Tile,
    lattice: &Lattice<'_>,
) -> (Vec<FreeVertex>, Vec<[u32; 3]>) {
    let render = surface.to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
    let (mut vertices, mut numbers) = (Vec::new(), Vec::new());
    for part in &render.parts {
        let kind = part.material.unwrap_or(face::CUT);
        for vertex in part.vertices.clone() {
            let (position, is_own) = (render.positions[vertex], kind == face::SURFACE);
            numbers.push(
                is_own
                    .then(|| sample_at(position, tile, lattice))
                    .flatten()
                    .unwrap_or_else(|| {
                        vertices.push(FreeVertex {
                            position,
                            blend: lattice.blend([position[0], position[2]]),
                            normal: (!is_own).then_some(render.normals[vertex]),
                            coat: kind
                                .checked_sub(face::COATED)
                                .map(|it| (it as usize).checked_sub(1)),
                        });
                        (tile.values.len() + vertices.len() - 1) as u32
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
fn body_of(surface: &IndexedMesh, tile: &Tile, lattice: &Lattice<'_>) -> Option<Body> {
    let ground = lattice.ground;
    let weights = paint::repainted(paint::first_weights(ground, lattice.stretches), &tile.paint);
    let coat_of = |(corners, kind): (&[u32; 3], &Option<u32>)| {
        kind.and_then(|it| it.checked_sub(face::COATED))
            .or_else(|| {
                let [x, _, z] = surface.positions[corners[0] as usize];
                let sample = lattice.blend([x, z])[0].0;
                let covers = weights
                    .iter()
                    .map(|it| it.get(sample).map_or(0, |&it| u32::from(it)));
                let bare = 255 - covers.clone().sum::<u32>();
                [bare]
                    .into_iter()
                    .chain(covers)
                    .zip(0..)
                    .max()
                    .map(|(_, coat)| coat)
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
        .map(coat_of)
        .collect();
    let names = [ground.base.look.name()]
        .into_iter()
        .chain(ground.layers.iter().map(|it| it.name));
    Body::of_triangles(&mesh, names.map(str::to_owned).collect())
}
