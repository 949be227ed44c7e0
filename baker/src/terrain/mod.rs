//! The terrain of a bake: its samples, laid out on a grid.

mod axis;
mod cell;
mod decoded;
mod edited;
mod files;
pub mod paint;
mod shaping;
mod slots;
mod summary;

use std::ops::Range;
use std::sync::Arc;

use openacre_foliage::Area;
use openacre_mesh_core::stored::lattice::round_height;
use openacre_mesh_core::{Heightfield, Raster, Samples};
use openacre_worldpart::{CellKey, ContentHash, NameId};

pub use axis::{Axis, Span};
pub(crate) use cell::CellTerrain;
pub use edited::{Cut, CutChunk, EditedCell, EditedCells, FreeVertex};
pub(crate) use files::{TerrainFiles, read_raster, seems_swapped};
pub(crate) use shaping::{Mark, Marks, Water};
pub use summary::{Heightmap, heightmap};

use crate::assets::{Library, Material};
use crate::error::Fault;
use crate::fingerprint::Fingerprint;
use crate::grids::Grids;
use crate::source::{HoleColor, rules};

const MAX_SQUARES_ALONG_A_CELL: usize = 2048;
const MAX_CELLS: usize = 1 << 24;

/// A world's terrain, cut along the borders of one grid's cells.
#[derive(Clone)]
pub struct Terrain<'a> {
    /// That grid.
    pub grid: NameId,
    /// Along x, then along z.
    pub axes: [Axis; 2],
    /// The stored values, as edits have left them.
    pub(crate) heights: Arc<Heightfield>,
    /// The stored values with the world's roads and rivers, before any edit.
    pub original_heights: Arc<Heightfield>,
    /// The stored values as they were read. The others share their samples.
    read_heights: Arc<Heightfield>,
    pub(crate) shaping: Arc<shaping::Shaping>,
    /// What edits have done, other than to heights.
    pub edits: EditedCells,
    /// Metres for each stored unit.
    pub height_scale: f64,
    /// Whether that is 1 only because nothing gives the heights a unit.
    pub(crate) assumes_metres: bool,
    /// The y of the stored value 0.
    pub height_offset: f64,
    /// What shows where no layer is painted.
    pub(crate) base: TerrainMaterial,
    /// The paint layers.
    pub layers: Vec<PaintLayer<'a>>,
    pub(crate) mask: Option<(Arc<Raster>, HoleColor)>,
    /// Whether it has collision.
    pub is_solid: bool,
    /// Covers every setting that all of its cells depend on, except how its materials look.
    pub hash: ContentHash,
}

/// A material, and the metres between repeats of its textures.
#[derive(Clone)]
pub(crate) struct TerrainMaterial {
    pub(crate) material: Arc<Material>,
    pub(crate) tile_size: f64,
}

/// A material that is painted over part of the terrain.
#[derive(Clone)]
pub struct PaintLayer<'a> {
    /// Its name in the world file.
    pub name: &'a str,
    pub(crate) surface: TerrainMaterial,
    pub(crate) weights: Arc<Raster>,
}

impl<'a> Terrain<'a> {
    pub(crate) fn lay_out(
        files: TerrainFiles<'a>,
        grids: &Grids,
        library: &Library<'_>,
    ) -> Result<Self, Fault> {
        Self::new(files, grids, library).map_err(|fault| fault.within("terrain"))
    }

    /// How many cells the terrain is cut into, those of nothing but holes included.
    pub(crate) fn cell_count(&self) -> usize {
        self.axes.iter().map(|axis| axis.spans.len()).product()
    }

    fn new(files: TerrainFiles<'a>, grids: &Grids, library: &Library<'_>) -> Result<Self, Fault> {
        let TerrainFiles {
            terrain,
            field,
            assumes_metres,
            spacing,
            weights,
            mask,
        } = files;
        let grid = terrain
            .grid
            .as_ref()
            .map_or(Ok(&grids.all()[0]), |name| grids.named(name))?;
        let samples = [field.columns(), field.rows()];
        let axes = [0, 1].map(|axis| {
            Axis::new(
                samples[axis],
                terrain.origin[axis],
                spacing[axis],
                grid.cell_size,
            )
        });
        check_layout(&axes, grid.cell_size)?;

        let base = TerrainMaterial::new(terrain.material.as_deref(), "terrain", library)?;
        let layers =
            terrain
                .paint
                .iter()
                .zip(weights)
                .enumerate()
                .map(|(index, (layer, weights))| {
                    let namesake = library
                        .material(&layer.name)
                        .ok()
                        .map(|_| layer.name.as_str());
                    let material = TerrainMaterial::new(
                        layer.material.as_deref().or(namesake),
                        &layer.name,
                        library,
                    );
                    Ok(PaintLayer {
                        name: &layer.name,
                        surface: material
                            .map_err(|fault| fault.within(format!("paint[{index}]")))?,
                        weights,
                    })
                });
        let layers = layers.collect::<Result<Vec<_>, Fault>>()?;

        let height_scale = terrain.height_scale_of(&field)?;
        let height_offset = terrain.height_offset_of(&field);
        rules::check_height_scaling(height_scale, height_offset)?;
        let mut print = Fingerprint::new();
        print.value([spacing, terrain.origin, [height_scale, height_offset]]);
        // Signed and unsigned samples can have the same bytes.
        print.value(u8::from(matches!(field.samples(), Samples::I16(_))));
        let is_solid = terrain.collision.unwrap_or(true);
        print.text(base.material.name()).value(u8::from(is_solid));
        for layer in &layers {
            print.text(layer.name).text(layer.surface.material.name());
        }
        Ok(Self {
            grid: grid.id(),
            axes,
            original_heights: field.clone(),
            read_heights: field.clone(),
            shaping: Arc::default(),
            edits: EditedCells::default(),
            heights: field,
            height_scale,
            assumes_metres,
            height_offset,
            base,
            layers,
            mask: mask.map(|mask| (mask, terrain.hole_color)),
            is_solid,
            hash: print.finish(),
        })
    }

    /// The name of the material that shows where no layer is painted.
    pub fn base_material(&self) -> &str {
        self.base.material.name()
    }

    /// The rectangle that its samples cover.
    pub(crate) fn extent(&self) -> Area {
        let [across, down] = self.axes.each_ref().map(Axis::extent);
        Area::new(
            [*across.start(), *down.start()],
            [*across.end(), *down.end()],
        )
    }

    /// The squares that this cell has, along x and along z; `None` if it has none.
    pub fn spans_of(&self, key: CellKey) -> Option<[&Span; 2]> {
        let is_whole_square = key == CellKey::new(self.grid, key.x, key.z);
        is_whole_square.then_some([self.axes[0].span(key.x)?, self.axes[1].span(key.z)?])
    }

    /// How many samples this cell has.
    pub fn samples_in(&self, key: CellKey) -> usize {
        (self.spans_of(key)).map_or(0, |spans| {
            spans.map(|it| it.samples().len()).iter().product()
        })
    }

    /// About what the terrain takes in this cell.
    pub(crate) fn bytes_in(&self, key: CellKey) -> u64 {
        // A height and a normal to draw, a height to collide with, and a byte for each paint layer.
        (self.samples_in(key) * (12 + self.layers.len())) as u64
    }

    /// The y that a stored value is baked as.
    #[inline]
    pub fn height_of(&self, value: f32) -> f64 {
        round_height(f64::from(value) * self.height_scale + self.height_offset)
    }

    /// Sets the stored values of a rectangle of samples that starts at this column and row.
    pub fn write_samples(&mut self, [column, first_row]: [usize; 2], width: usize, values: &[f32]) {
        let mut now = vec![0.0; width];
        for (row, values) in (first_row..).zip(values.chunks_exact(width)) {
            self.heights.read_row(row, column, &mut now);
            if now != values {
                Arc::make_mut(&mut self.heights).write_row(row, column, values);
            }
        }
    }

    /// Adds the heights of a rectangle of samples.
    pub(crate) fn fingerprint_heights(&self, samples: [Range<usize>; 2], print: &mut Fingerprint) {
        let (first, size) = (
            &self.read_heights,
            [self.heights.columns(), self.heights.rows()],
        );
        print.window(first.samples().as_bytes(), size, samples.clone());
        let changes = [&self.shaping.cells, &self.edits];
        if changes
            .iter()
            .any(|it| it.is_sculpted(self, samples.clone()))
        {
            let [mut old, mut new] = [(); 2].map(|()| vec![0.0; samples[0].len()]);
            for row in samples[1].clone() {
                first.read_row(row, samples[0].start, &mut old);
                self.heights.read_row(row, samples[0].start, &mut new);
                if old != new {
                    print.value(row as u64).list(&new);
                }
            }
        }
    }

    /// The paint of roads and rivers over some squares, and then that of edits. Each is laid out as
    /// [`EditedCell::paint`], and is left out if it covers nothing.
    pub(crate) fn added_paint(&self, spans: [&Span; 2]) -> impl Iterator<Item = Vec<f32>> {
        let width = 1 + self.layers.len();
        let paints = [&self.shaping.cells, &self.edits].map(|it| it.paint(self, spans));
        (paints.into_iter()).filter(move |it| it.chunks_exact(width).any(|it| it[0] != 1.0))
    }

    /// The square under a point, and the shares of the way across and down it; `None` off the terrain.
    pub(crate) fn locate(&self, [x, z]: [f64; 2]) -> Option<([usize; 2], [f64; 2])> {
        let ((column, across), (row, down)) = (self.axes[0].locate(x)?, self.axes[1].locate(z)?);
        Some(([column, row], [across, down]))
    }

    /// The cell that has a square, and the square's corners among its samples, row by row.
    pub(crate) fn corners_of(&self, [column, row]: [usize; 2]) -> Option<([i32; 2], [usize; 4])> {
        let span = |axis: usize, it: usize| self.axes[axis].spans_over(&(it..it + 1)).last();
        let [across, down] = [span(0, column)?, span(1, row)?];
        let width = across.samples().len();
        let first = (row - down.squares.start) * width + column - across.squares.start;
        Some((
            [across.cell, down.cell],
            [0, 1, width, width + 1].map(|it| first + it),
        ))
    }

    /// The y of the baked triangles at a point, holes aside; `None` off the terrain.
    pub fn height_at(&self, x: f64, z: f64) -> Option<f64> {
        let (square, shares) = self.locate([x, z])?;
        Some(self.heights.between(square, shares) * self.height_scale + self.height_offset)
    }

    /// How far edits have raised the ground at a point, to about a millimetre.
    pub fn lift_at(&self, at: [f64; 2]) -> f64 {
        self.locate(at).map_or(0.0, |(square, shares)| {
            let [now, then] =
                [&self.heights, &self.original_heights].map(|it| it.between(square, shares));
            ((now - then) * self.height_scale * 1024.0).round() / 1024.0 + 0.0
        })
    }
}

/// Between the values at a square's corners, row by row.
fn bilinear([a, b, c, d]: [f32; 4], [across, down]: [f64; 2]) -> f32 {
    let mix = |a: f32, b: f32, share: f64| a + (b - a) * share as f32;
    mix(mix(a, b, across), mix(c, d, across), down)
}

fn check_layout(axes: &[Axis; 2], cell_size: f64) -> Result<(), Fault> {
    let limit = rules::MAX_COORDINATE;
    for axis in axes {
        let end = *axis.extent().end();
        if end > limit {
            return Err(Fault::new(
                "spacing",
                format!("the terrain would reach {end} m from the origin; the limit is {limit}"),
            ));
        }
        let widest = axis.spans.iter().map(|span| span.squares.len()).max();
        if widest > Some(MAX_SQUARES_ALONG_A_CELL) || !axis.is_resolved() {
            let message = format!(
                "{} puts more than {MAX_SQUARES_ALONG_A_CELL} samples along a cell of {cell_size} m; use a grid with a smaller cell_size",
                axis.spacing
            );
            return Err(Fault::new("spacing", message));
        }
    }
    let cells = axes[0].spans.len().saturating_mul(axes[1].spans.len());
    if cells > MAX_CELLS {
        let message = format!(
            "a cell_size of {cell_size} cuts it into {cells} cells; the limit is {MAX_CELLS}"
        );
        return Err(Fault::new("grid", message));
    }
    Ok(())
}

impl TerrainMaterial {
    fn new(
        material: Option<&str>,
        name_if_blank: &str,
        library: &Library<'_>,
    ) -> Result<Self, Fault> {
        Ok(
            match material.map(|name| library.material(name)).transpose()? {
                Some(named) => Self {
                    material: named.material.clone(),
                    tile_size: named.source.tile_size,
                },
                None => Self {
                    material: Material::blank(name_if_blank),
                    tile_size: 0.0,
                },
            },
        )
    }
}
