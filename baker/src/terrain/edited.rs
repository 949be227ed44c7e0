//! What edits have done to the terrain, in the form that the bake reads: the paint that was added,
//! the squares that were cut away, and the free triangles that stand in their place.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::DVec3;
use openacre_foliage::Ground;
use openacre_mesh_core::stored::lattice::height_in_triangle;
use openacre_worldpart::{Bounds, ContentHash};
use rustc_hash::FxHashMap;

use super::{Span, Terrain};
use crate::assets::Body;
use crate::spill::{Column, MeshColumns, Spill, SpillFile};

/// Less terrain than this over a plant's spot does not bury it, in metres.
const THINNEST_COVER: f64 = 0.05;

/// The edited cells of a terrain, by column and row. Their heights are in the terrain itself.
#[derive(Clone, Default)]
pub struct EditedCells(pub FxHashMap<[i32; 2], Arc<EditedCell>>);

/// What edits have done to one cell's terrain.
pub struct EditedCell {
    /// Whether any of its heights differs from the heightmap's.
    pub is_sculpted: bool,
    /// For each sample, the share of its original paint that is left, then the cover that each layer
    /// has gained. Empty if it is not painted.
    pub paint: Arc<Vec<f32>>,
    /// `None` if no cut shows.
    pub cut: Option<Cut>,
}

/// The part of a cell's terrain that is no longer a heightfield, such as a crater or a tunnel.
pub struct Cut {
    /// For each square, the key of the chunk that takes its place, or [`Cut::NO_CHUNK`].
    pub carved: Column<u32>,
    /// A chunk keeps its key through every edit.
    pub chunks: BTreeMap<u32, Arc<CutChunk>>,
    /// The collision of all the chunks, if the terrain is solid. Each has a hash that covers it.
    pub bodies: Vec<(ContentHash, Arc<Body>)>,
}

/// A few metres of a [`Cut`].
pub struct CutChunk {
    /// Covers all that follows.
    pub hash: ContentHash,
    /// The cell's squares whose place it takes.
    pub squares: Column<u32>,
    /// The vertices that are not samples.
    pub vertices: Column<FreeVertex>,
    /// The free triangles. Their corners number the cell's samples, and then `vertices`.
    pub triangles: Column<[u32; 3]>,
    /// The same triangles in world space. Those with the material [`Cut::OLD_SURFACE`] were there before.
    pub surface: MeshColumns,
    /// Round the free triangles, if there are any.
    pub bounds: Option<Bounds>,
}

/// A vertex of a [`CutChunk`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FreeVertex {
    /// In world space.
    pub position: [f64; 3],
    /// What it takes from each of `samples`.
    pub shares: [f64; 3],
    /// The samples above or below it.
    pub samples: [u32; 3],
    /// What covers it: 0 for the base material, then each layer, or [`FreeVertex::SAMPLES_PAINT`].
    pub paint: u32,
    /// [Packed](Self::packed), and then 1. Zeros on the terrain's old surface, which takes the samples' normals.
    pub normal: [i16; 4],
}

impl FreeVertex {
    /// It takes the paint of the samples above or below it.
    pub const SAMPLES_PAINT: u32 = u32::MAX;

    pub(super) fn own_normal(&self) -> Option<[i16; 3]> {
        let [x, y, z, is_own] = self.normal;
        (is_own != 0).then_some([x, y, z])
    }

    /// A unit normal as it is stored.
    pub fn packed(normal: [f32; 3]) -> [i16; 3] {
        normal.map(|it| (it * 32767.0).round() as i16)
    }

    pub(super) fn blend(&self) -> [(usize, f64); 3] {
        [0, 1, 2].map(|it| (self.samples[it] as usize, self.shares[it]))
    }

    /// Its weight in the paint layer with this number, given the samples'.
    pub(super) fn weight(&self, layer: usize, samples: &[u8]) -> u8 {
        let part = |&(sample, share): &(usize, f64)| f64::from(samples[sample]) * share;
        match self.paint {
            Self::SAMPLES_PAINT => (self.blend().iter().map(part).sum::<f64>() + 1e-6) as u8,
            own if own as usize == layer + 1 => 255,
            _ => 0,
        }
    }
}

fn shared(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl EditedCells {
    pub(crate) fn cut(&self, [across, down]: [&Span; 2]) -> Option<&Cut> {
        self.0.get(&[across.cell, down.cell])?.cut.as_ref()
    }

    /// The edited cells that hold any of these samples.
    fn over<'a>(
        &'a self,
        terrain: &'a Terrain<'_>,
        samples: [Range<usize>; 2],
    ) -> impl Iterator<Item = ([&'a Span; 2], &'a EditedCell)> {
        let [columns, rows] = [0, 1].map(|axis| {
            if self.0.is_empty() {
                &[]
            } else {
                terrain.axes[axis].spans_over(&samples[axis])
            }
        });
        let cells = rows
            .iter()
            .flat_map(move |down| columns.iter().map(move |across| [across, down]));
        cells.filter_map(|it| Some((it, &**self.0.get(&it.map(|it| it.cell))?)))
    }

    pub(crate) fn is_sculpted(&self, terrain: &Terrain<'_>, samples: [Range<usize>; 2]) -> bool {
        self.over(terrain, samples)
            .any(|(_, cell)| cell.is_sculpted)
    }

    /// Each sample's paint over a window, laid out as [`EditedCell::paint`]; empty if none is painted.
    pub(crate) fn paint(&self, terrain: &Terrain<'_>, window: [&Span; 2]) -> Vec<f32> {
        let (samples, width, mut all) = (
            window.map(Span::samples),
            1 + terrain.layers.len(),
            Vec::new(),
        );
        for (own, cell) in self
            .over(terrain, samples.clone())
            .filter(|(_, it)| !it.paint.is_empty())
        {
            if all.is_empty() {
                all = (0..samples[0].len() * samples[1].len() * width)
                    .map(|it| f32::from(it % width == 0))
                    .collect();
            }
            let (own, columns) = (
                own.map(Span::samples),
                shared(&own[0].samples(), &samples[0]),
            );
            for row in shared(&own[1], &samples[1]) {
                let start = |of: &[Range<usize>; 2]| {
                    ((row - of[1].start) * of[0].len() + columns.start - of[0].start) * width
                };
                all[start(&samples)..][..columns.len() * width]
                    .copy_from_slice(&cell.paint[start(&own)..][..columns.len() * width]);
            }
        }
        all
    }

    /// Adds the carved squares to a window's `holes`, which are empty if there are none. Returns the
    /// hashes of the chunks that they belong to.
    pub(crate) fn carve(
        &self,
        terrain: &Terrain<'_>,
        [across, down]: [&Span; 2],
        holes: &mut Vec<bool>,
    ) -> Vec<ContentHash> {
        let mut hashes = Vec::new();
        for ([own_across, own_down], cell) in self.over(terrain, [across.samples(), down.samples()])
        {
            let Some(cut) = &cell.cut else { continue };
            for row in shared(&own_down.squares, &down.squares) {
                for column in shared(&own_across.squares, &across.squares) {
                    let index = |[x, z]: [&Span; 2]| {
                        (row - z.squares.start) * x.squares.len() + column - x.squares.start
                    };
                    if let Some(chunk) = cut.chunk_over(index([own_across, own_down])) {
                        holes.resize(across.squares.len() * down.squares.len(), false);
                        holes[index([across, down])] = true;
                        hashes.push(chunk.hash);
                    }
                }
            }
        }
        hashes.dedup();
        hashes
    }

    /// A paint layer's level at a point, where it had `level` before.
    pub(crate) fn repainted(
        &self,
        terrain: &Terrain<'_>,
        layer: usize,
        at: [f64; 2],
        level: f32,
    ) -> f32 {
        let painted = || {
            let (square, shares) = terrain.locate(at)?;
            let (cell, corners) = terrain.corners_of(square)?;
            let paint = &self.0.get(&cell).filter(|it| !it.paint.is_empty())?.paint;
            let corners = corners.map(|it| &paint[it * (1 + terrain.layers.len())..]);
            Some(super::bilinear(
                corners.map(|it| level * it[0] + it[1 + layer]),
                shares,
            ))
        };
        ((!self.0.is_empty()).then(painted).flatten()).unwrap_or(level)
    }

    /// The new top, where the surface at a point was dug away or buried.
    pub(crate) fn dug(&self, terrain: &Terrain<'_>, at: [f64; 2]) -> Option<Ground> {
        let (square, _) = (!self.0.is_empty()).then(|| terrain.locate(at))??;
        let (cell, [first, _, below, _]) = terrain.corners_of(square)?;
        // A row has one square fewer than it has samples.
        let index = first - first / (below - first);
        self.0.get(&cell)?.cut.as_ref()?.chunk_over(index)?.dug(at)
    }
}

impl Cut {
    /// The material number of the terrain's own surface, as against faces that a tool left.
    pub const OLD_SURFACE: u32 = 0;
    /// The key that no chunk has.
    pub const NO_CHUNK: u32 = u32::MAX;

    fn chunk_over(&self, square: usize) -> Option<&CutChunk> {
        self.chunks.get(&self.carved[square]).map(Arc::as_ref)
    }
}

impl Spill for EditedCell {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        let cut = self.cut.as_ref().map(|cut| Cut {
            carved: cut.carved.spilled(file),
            chunks: (cut.chunks.iter().map(|(&key, it)| (key, it.spilled(file)))).collect(),
            bodies: (cut
                .bodies
                .iter()
                .map(|(hash, it)| (*hash, it.spilled(file))))
            .collect(),
        });
        Self {
            cut,
            paint: self.paint.clone(),
            is_sculpted: self.is_sculpted,
        }
    }
}

impl Spill for CutChunk {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        Self {
            squares: self.squares.spilled(file),
            vertices: self.vertices.spilled(file),
            triangles: self.triangles.spilled(file),
            surface: self.surface.spilled(file),
            ..*self
        }
    }
}

impl CutChunk {
    fn dug(&self, at: [f64; 2]) -> Option<Ground> {
        let top = |is_old: bool| {
            let faces = self.surface.triangles.iter().zip(&*self.surface.materials);
            let faces = faces.filter(|(_, kind)| (**kind == Cut::OLD_SURFACE) == is_old);
            let corners = faces.map(|(it, _)| it.map(|it| self.surface.positions[it as usize]));
            let over = corners.filter_map(|it| Some((height_in_triangle(it, at)?, it)));
            over.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let new = top(false).map_or(
            Ground::new(f64::NEG_INFINITY, [0.0, 1.0, 0.0]),
            |(height, corners)| {
                let [a, b, c] = corners.map(DVec3::from);
                let normal = (b - a).cross(c - a).normalize_or(DVec3::Y);
                Ground::new(height, (normal * normal.y.signum()).as_vec3().into())
            },
        );
        (top(true).is_none_or(|(old, _)| new.height > old + THINNEST_COVER)).then_some(new)
    }
}
