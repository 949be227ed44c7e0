//! The terrain of one cell: its hash, and its sections. Each value depends only on its sample's place in the
//! whole, so neighbours meet with no seam in position, normal or weight.

use std::ops::Range;

use openacre_foliage::Area;
use openacre_mesh_core::stored::{
    self, PaintLayer, StoredError, Surface, TerrainPatch, TerrainView,
};
use openacre_worldpart::{BlockKey, Bounds, CellKey, Channel};

use super::slots::Slots;
use super::{Axis, Cut, FreeVertex, Span, Terrain, TerrainMaterial, paint};
use crate::cell::{CellWriter, Content, MaterialTable, OriginRank, Part};
use crate::error::{Error, Fault};
use crate::fingerprint::Fingerprint;
use crate::source::rules::MAX_COORDINATE;

/// The part of the terrain that falls to one cell.
#[derive(Clone, Copy)]
pub(crate) struct CellTerrain<'a> {
    pub(crate) terrain: &'a Terrain<'a>,
    pub(crate) spans: [&'a Span; 2],
}

/// A cell's sampled heights and normals, and its cut.
pub(crate) struct Sampled<'a> {
    cell: CellTerrain<'a>,
    heights: Vec<f64>,
    normals: Vec<[i16; 2]>,
    cut: Option<&'a Cut>,
    /// Round the samples.
    extent: Bounds,
    pub(crate) bounds: Bounds,
}

/// The free vertices and triangles of a cell, as they are stored.
#[derive(Default)]
struct Free {
    positions: Vec<[f32; 3]>,
    normals: Vec<[i16; 3]>,
    corners: Vec<u32>,
}

impl Content for Terrain<'_> {
    fn blocks(&self) -> Vec<BlockKey> {
        let [columns, rows] = self.axes.each_ref().map(Axis::blocks);
        let row = |&z| columns.iter().map(move |&x| BlockKey::new(self.grid, x, z));
        rows.iter().flat_map(row).collect()
    }

    fn cells(&self, block: BlockKey) -> Vec<CellKey> {
        if block != BlockKey::new(self.grid, block.x, block.z) {
            return Vec::new();
        }
        let (columns, rows) = (
            self.axes[0].spans_in(block.x),
            self.axes[1].spans_in(block.z),
        );
        let row = |z| {
            columns
                .iter()
                .map(move |x| CellKey::new(self.grid, x.cell, z))
        };
        rows.iter().flat_map(|z| row(z.cell)).collect()
    }

    fn fingerprint(&self, cell: CellKey, print: &mut Fingerprint) -> bool {
        let present = self.in_cell(cell).filter(|it| it.fingerprint(print));
        present.map(|it| it.fingerprint_materials(print)).is_some()
    }

    fn build(&self, cell: CellKey) -> Result<Part<'_>, Error> {
        let sampled = self.in_cell(cell).expect("it has this cell").sample();
        let hint = Some((OriginRank::Terrain, sampled.bounds));
        Ok(Part::with_hint(hint, move |cell| sampled.write(cell)))
    }
}

impl Terrain<'_> {
    /// `None` if the cell has no squares.
    pub(crate) fn in_cell(&self, cell: CellKey) -> Option<CellTerrain<'_>> {
        let spans = self.spans_of(cell)?;
        Some(CellTerrain {
            terrain: self,
            spans,
        })
    }
}

fn is_all_holes(holes: &[bool]) -> bool {
    !holes.is_empty() && !holes.contains(&false)
}

fn check_heights(Bounds { min, max }: Bounds) -> Result<(), Fault> {
    let Some(height) = [min[1], max[1]]
        .into_iter()
        .find(|height| height.abs() > MAX_COORDINATE)
    else {
        return Ok(());
    };
    let (x, z) = (min[0], min[2]);
    let message = format!(
        "a height near x = {x}, z = {z} is {height:e} m, past the limit of {MAX_COORDINATE:e}; if its stored value means \"no data\", set `nodata`"
    );
    Err(Fault::new("terrain", message))
}

impl<'a> CellTerrain<'a> {
    /// The rectangle that its samples cover.
    pub(crate) fn area(&self) -> Area {
        let corner = |end: fn(&Range<usize>) -> usize| {
            [0, 1].map(|axis| self.terrain.axes[axis].coordinate(end(&self.spans[axis].squares)))
        };
        Area::new(corner(|it| it.start), corner(|it| it.end))
    }

    pub(crate) fn is_all_holes(&self) -> bool {
        is_all_holes(&paint::holes(self.terrain, self.spans))
    }

    /// Adds the samples that the patch reads. Returns false, and adds nothing, if it is all holes.
    pub(crate) fn fingerprint(&self, print: &mut Fingerprint) -> bool {
        let Self { terrain, spans } = *self;
        let mut holes = paint::holes(terrain, spans);
        if is_all_holes(&holes) {
            return false;
        }
        let cuts = terrain.edits.carve(terrain, spans, &mut holes);
        print
            .value(terrain.hash)
            .list::<u8>(bytemuck::cast_slice(&holes))
            .list(&cuts);
        terrain.fingerprint_heights(self.halo(), print);
        terrain
            .added_paint(spans)
            .for_each(|it| _ = print.list(&it));
        terrain.shaping.fingerprint(terrain, spans, print);
        for weights in terrain.layers.iter().map(|layer| &layer.weights) {
            let footprint = paint::footprint(weights, &terrain.axes, spans);
            print.window(
                weights.as_bytes(),
                [weights.columns(), weights.rows()],
                footprint,
            );
        }
        true
    }

    /// Adds the materials that may show, so that a layer's new colour leaves the cells without it alone.
    fn fingerprint_materials(&self, print: &mut Fingerprint) {
        let Self { terrain, spans } = *self;
        let (paint, width) = (
            Vec::from_iter(terrain.added_paint(spans).flatten()),
            1 + terrain.layers.len(),
        );
        let mut vertices = terrain
            .edits
            .cut(spans)
            .into_iter()
            .flat_map(|it| it.chunks.values())
            .flat_map(|it| it.vertices.iter());
        let has_painted_cut = !terrain.layers.is_empty()
            && vertices.any(|it| (1..FreeVertex::SAMPLES_PAINT).contains(&it.paint));
        let shown = (1..).zip(&terrain.layers).filter(|&(index, layer)| {
            let footprint = paint::footprint(&layer.weights, &terrain.axes, spans);
            has_painted_cut
                || !paint::is_blank(&layer.weights, footprint)
                || paint.chunks_exact(width).any(|it| it[index] > 0.0)
        });
        for surface in shown
            .map(|(_, layer)| &layer.surface)
            .chain([&terrain.base])
        {
            print.value(surface.material.hash).value(surface.tile_size);
        }
    }

    fn halo(&self) -> [Range<usize>; 2] {
        [0, 1].map(|axis| self.terrain.axes[axis].with_halo(self.spans[axis]))
    }

    pub(crate) fn sample(self) -> Sampled<'a> {
        let Self {
            terrain,
            spans: [across, down],
        } = self;
        let window = Window::read(&self);
        let mut heights = Vec::with_capacity(across.samples().len() * down.samples().len());
        for line in 1..=down.samples().len() {
            let stored = &window.row(line)[1..window.width - 1];
            heights.extend(stored.iter().map(|&value| terrain.height_of(value)));
        }
        // From the heights as they are baked, so that compression can leave the normals out.
        let above_first = |&value: &f32| (terrain.height_of(value) - heights[0]) as f32;
        let around: Vec<_> = window.values.iter().map(above_first).collect();
        let [xs, zs] = [0, 1].map(|axis| line_in_halo(&terrain.axes[axis], self.spans[axis]));
        let normals = stored::lattice::normals_in_halo(&xs, &zs, &around);
        let [low, high] = range_of(&heights);
        let [x_axis, z_axis] = &terrain.axes;
        let bounds = Bounds {
            min: [
                x_axis.coordinate(across.squares.start),
                low,
                z_axis.coordinate(down.squares.start),
            ],
            max: [
                x_axis.coordinate(across.squares.end),
                high,
                z_axis.coordinate(down.squares.end),
            ],
        };
        let cut = terrain.edits.cut(self.spans);
        Sampled {
            cell: self,
            heights,
            normals,
            cut,
            bounds: (cut.iter().flat_map(|it| it.chunks.values()))
                .filter_map(|it| it.bounds)
                .fold(bounds, |all, it| all.union(it)),
            extent: bounds,
        }
    }
}

/// The lowest and the highest of at least four values. Four lanes keep the comparisons independent.
fn range_of(values: &[f64]) -> [f64; 2] {
    let last = *values
        .last_chunk::<4>()
        .expect("a patch has a whole square");
    let (mut low, mut high) = (last, last);
    for chunk in values.as_chunks::<4>().0 {
        low = [0, 1, 2, 3].map(|lane| {
            if chunk[lane] < low[lane] {
                chunk[lane]
            } else {
                low[lane]
            }
        });
        high = [0, 1, 2, 3].map(|lane| {
            if chunk[lane] > high[lane] {
                chunk[lane]
            } else {
                high[lane]
            }
        });
    }
    [
        low.into_iter().fold(f64::MAX, f64::min),
        high.into_iter().fold(f64::MIN, f64::max),
    ]
}

/// Where a span's samples are, from its first, with one more on each side. That repeats the edge where
/// the terrain ends.
fn line_in_halo(axis: &Axis, span: &Span) -> Vec<f32> {
    let (samples, first) = (span.samples(), axis.coordinate(span.squares.start));
    let at = |after: usize| axis.coordinate(after.clamp(1, axis.samples) - 1);
    (samples.start..samples.end + 2)
        .map(|after| (at(after) - first) as f32)
        .collect()
}

/// A cell's stored values with a border of one sample, which repeats the edge where the terrain ends.
struct Window {
    values: Vec<f32>,
    width: usize,
}

impl Window {
    fn read(cell: &CellTerrain<'_>) -> Self {
        let ([across, down], [columns, rows]) = (cell.spans, cell.halo());
        let width = across.samples().len() + 2;
        let mut values = vec![0.0; width * (down.samples().len() + 2)];
        let first = usize::from(across.squares.start == 0);
        let last = first + columns.len() - 1;
        for (row_below, line) in (down.squares.start..).zip(values.chunks_exact_mut(width)) {
            let row = row_below.saturating_sub(1).min(rows.end - 1);
            cell.terrain
                .heights
                .read_row(row, columns.start, &mut line[first..=last]);
            (line[0], line[width - 1]) = (line[first], line[last]);
        }
        Self { values, width }
    }

    fn row(&self, line: usize) -> &[f32] {
        &self.values[line * self.width..][..self.width]
    }
}

impl<'a> Sampled<'a> {
    fn write(self, cell: &mut CellWriter<'a>) -> Result<(), Error> {
        check_heights(self.bounds).map_err(|fault| cell.explain(fault))?;
        cell.cover(self.bounds);
        let bytes = self.to_bytes(cell.origin(), &mut cell.materials);
        let bytes = bytes.map_err(|cause| cell.error(cause))?;
        cell.section(
            TerrainView::TAG,
            TerrainView::VERSION,
            Channel::RENDER,
            bytes,
        );
        cell.heightfield = self.heightfield(cell.origin());
        Ok(())
    }

    fn heights_above(&self, origin: [f64; 3]) -> Vec<f32> {
        self.heights
            .iter()
            .map(|y| (y - origin[1]) as f32)
            .collect()
    }

    /// The extent, heights and holes for collision, if the terrain is solid.
    fn heightfield(&self, origin: [f64; 3]) -> Option<(stored::Ground, Vec<f32>, Vec<bool>)> {
        let CellTerrain { terrain, spans } = self.cell;
        let [min, max] = [self.extent.min, self.extent.max]
            .map(|at| [0, 2].map(|axis| (at[axis] - origin[axis]) as f32));
        let extent = stored::Ground {
            min,
            max,
            samples: spans.map(|it| it.samples().len() as u32),
        };
        terrain.is_solid.then(|| {
            (
                extent,
                self.heights_above(origin),
                paint::holes_and_cuts(terrain, spans),
            )
        })
    }

    /// The paint of the free vertices is added to `weights`.
    fn free(&self, origin: [f64; 3], weights: &mut [Vec<u8>]) -> Free {
        let Some(cut) = self.cut else {
            return Free::default();
        };
        let counts = (cut.chunks.iter()).map(|(&key, it)| (key as usize, it.vertices.len()));
        let (slots, samples) = (Slots::new(&Vec::from_iter(counts)), self.heights.len());
        let local = |at: [f64; 3]| [0, 1, 2].map(|axis| (at[axis] - origin[axis]) as f32);
        // A slot that no triangle uses is put on the first sample, so that it adds to no bounds.
        let unused = local([self.extent.min[0], self.heights[0], self.extent.min[2]]);
        let mut free = Free {
            positions: vec![unused; slots.count],
            normals: vec![[0, i16::MAX, 0]; slots.count],
            corners: Vec::with_capacity(cut.chunks.values().map(|it| 3 * it.triangles.len()).sum()),
        };
        for layer in &mut *weights {
            layer.resize(samples + slots.count, 0);
        }
        // By a chunk's own numbers, in which its free vertices follow the samples.
        let mut numbers = Vec::from_iter(0..samples as u32);
        for (index, chunk) in cut.chunks.values().enumerate() {
            numbers.truncate(samples);
            for (own, vertex) in chunk.vertices.iter().enumerate() {
                let slot = slots.number(index, own);
                numbers.push((samples + slot) as u32);
                free.positions[slot] = local(vertex.position);
                free.normals[slot] =
                    (vertex.own_normal()).unwrap_or_else(|| self.normal_of(vertex));
                for (number, layer) in weights.iter_mut().enumerate() {
                    layer[samples + slot] = vertex.weight(number, layer);
                }
            }
            let corners = chunk.triangles.as_flattened().iter();
            (free.corners).extend(corners.map(|&it| numbers[it as usize]));
        }
        free
    }

    /// That of the samples round it.
    fn normal_of(&self, vertex: &FreeVertex) -> [i16; 3] {
        let upward = |&(sample, share): &(usize, f64)| {
            let [x, z] = self.normals[sample].map(|it| f32::from(it) / 32767.0);
            glam::Vec3::new(x, (1.0 - x * x - z * z).max(0.0).sqrt(), z) * share as f32
        };
        let sum: glam::Vec3 = vertex.blend().iter().map(upward).sum();
        FreeVertex::packed(sum.normalize_or(glam::Vec3::Y).into())
    }

    /// The terrain section of a cell at `origin`. Its materials are added to `materials`.
    fn to_bytes(
        &self,
        origin: [f64; 3],
        materials: &mut MaterialTable<'a>,
    ) -> Result<Vec<u8>, StoredError> {
        let CellTerrain { terrain, spans } = self.cell;
        let corner = [origin[0], origin[2]];
        let line = |axis: usize, value: &dyn Fn(&Axis, usize) -> f32| -> Vec<f32> {
            spans[axis]
                .samples()
                .map(|sample| value(&terrain.axes[axis], sample))
                .collect()
        };
        let [xs, zs] = [0, 1].map(|index| {
            line(index, &|axis, sample| {
                (axis.coordinate(sample) - corner[index]) as f32
            })
        });
        let [us, vs] = [0, 1].map(|index| line(index, &Axis::share));
        let repeat = |material: &TerrainMaterial| match material.tile_size {
            0.0 => (terrain.axes[0].length() * terrain.axes[1].length()).sqrt() as f32,
            size => size as f32,
        };
        let mut surface = |material: &'a TerrainMaterial| Surface {
            material: materials.number_of(&material.material, None, [repeat(material); 2]),
            tile_size: material.tile_size as f32,
            phase: corner.map(|at| {
                if material.tile_size > 0.0 {
                    (at / material.tile_size).rem_euclid(1.0) as f32
                } else {
                    0.0
                }
            }),
        };
        let base = surface(&terrain.base);
        let mut weights = paint::weights(terrain, spans);
        let free = self.free(origin, &mut weights);
        let layers: Vec<_> = (0..)
            .zip(terrain.layers.iter().zip(&weights))
            .filter(|(_, (_, weights))| weights.iter().any(|&weight| weight > 0))
            .map(|(index, (layer, weights))| {
                PaintLayer::new(layer.name, index, surface(&layer.surface), weights)
            })
            .collect();
        TerrainPatch {
            xs: &xs,
            zs: &zs,
            us: &us,
            vs: &vs,
            heights: &self.heights_above(origin),
            normals: &self.normals,
            holes: &paint::holes_and_cuts(terrain, spans),
            base,
            layers: &layers,
            free: stored::FreeTriangles {
                positions: &free.positions,
                normals: &free.normals,
                triangles: free.corners.as_chunks().0,
            },
        }
        .to_bytes()
    }
}
