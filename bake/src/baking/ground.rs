//! The terrain of a bake: its files read, and its samples laid out on a grid.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use openacre_mesh_core::{Heightfield, Raster, Samples, heightmap};
use openacre_worldpart::{CellKey, ContentHash, NameId};
use rayon::prelude::*;

use super::edits::Worked;
use super::fingerprint::Fingerprint;
use super::grids::Grids;
use super::in_order;
use super::lattice::Axis;
use super::library::Library;
use super::look::Look;
use crate::error::Fault;
use crate::source::{Channel, HoleColor, Input, Terrain, WorldSource, rules};

/// Adding and then subtracting this rounds to a multiple of 1/1024 m, which `f32` holds exactly
/// within 16 km of any cell's origin.
const HEIGHT_ROUNDER: f64 = 1.5 * (1_u64 << 42) as f64;
const MAX_SQUARES_ALONG_A_CELL: usize = 2048;
const MAX_CELLS: usize = 1 << 24;

/// The contents of the terrain's files.
pub(super) struct Survey<'a> {
    terrain: &'a Terrain,
    field: Arc<Heightfield>,
    pub(super) spacing: [f64; 2],
    weights: Vec<Arc<Raster>>,
    mask: Option<Arc<Raster>>,
}

pub(super) struct Ground<'a> {
    pub(super) grid: NameId,
    /// Along x, then along z.
    pub(super) axes: [Axis; 2],
    /// As edits have left it.
    pub(super) field: Arc<Heightfield>,
    /// As it was read. The two share their samples until the first is changed.
    pub(super) first_field: Arc<Heightfield>,
    pub(super) worked: Worked,
    pub(super) height_scale: f64,
    pub(super) height_offset: f64,
    pub(super) base: Coat,
    pub(super) layers: Vec<Layer<'a>>,
    pub(super) mask: Option<(Arc<Raster>, HoleColor)>,
    pub(super) is_solid: bool,
    /// Covers every setting that all patches depend on.
    pub(super) hash: ContentHash,
}

/// A material as it lies on the ground.
pub(super) struct Coat {
    pub(super) look: Arc<Look>,
    pub(super) tile_size: f64,
}

pub(super) struct Layer<'a> {
    pub(super) name: &'a str,
    pub(super) coat: Coat,
    pub(super) weights: Arc<Raster>,
}

impl<'a> Survey<'a> {
    pub(super) fn read(source: &'a WorldSource) -> Result<Option<Self>, Fault> {
        let survey = source
            .terrain
            .as_ref()
            .map(|terrain| Self::of(terrain, &source.folder));
        survey.transpose().map_err(|fault| fault.within("terrain"))
    }

    fn of(terrain: &'a Terrain, folder: &Path) -> Result<Self, Fault> {
        let _span = tracing::info_span!("read_terrain").entered();
        let weights = terrain.paint.par_iter().enumerate().map(|(index, layer)| {
            read_raster(&layer.weights, layer.channel, folder)
                .map_err(|cause| Fault::new(format!("paint[{index}].weights"), cause))
        });
        let mask = || {
            terrain
                .holes
                .as_ref()
                .map(|mask| read_raster(mask, Channel::Grey, folder))
        };
        let (field, (weights, mask)) = rayon::join(
            || terrain.read_heights(folder),
            || rayon::join(|| in_order(weights), mask),
        );
        let field = field?;
        let spacing = terrain.spacing_of(&field).ok_or_else(|| {
            Fault::new("", "the heightmap does not say how far apart its samples are; add `spacing`, in metres")
        })?;
        rules::within("spacing", &spacing, rules::SPACING)?;
        let mask = mask
            .transpose()
            .map_err(|cause| Fault::new("holes", cause))?;
        Ok(Self {
            terrain,
            field,
            spacing,
            weights: weights?,
            mask,
        })
    }
}

/// Whether a RAW file's ground would be far smoother with the two bytes of each sample swapped.
pub(super) fn seems_swapped(terrain: &Terrain, field: &Heightfield) -> bool {
    let (Some(Input::File(path)), Samples::U16(values)) = (&terrain.heightmap, field.samples())
    else {
        return false;
    };
    let row = &values[field.rows() / 2 * field.columns()..][..field.columns()];
    let roughness = |read: fn(u16) -> u16| -> u64 {
        let steps = row.windows(2).map(|it| read(it[0]).abs_diff(read(it[1])));
        steps.map(u64::from).sum()
    };
    // Heights that were widened from 8 bits are smoother swapped too.
    row.iter().any(|value| value % 256 != 0)
        && roughness(u16::swap_bytes) * 8 < roughness(|value| value)
        && heightmap::Format::of(path) == Some(heightmap::Format::Raw)
}

pub(super) fn read_raster(
    input: &Input<Raster>,
    channel: Channel,
    folder: &Path,
) -> Result<Arc<Raster>, openacre_mesh_core::Error> {
    input.load(folder, |path| heightmap::read_raster(path, channel))
}

impl<'a> Ground<'a> {
    pub(super) fn lay_out(
        survey: Survey<'a>,
        grids: &Grids,
        library: &Library<'_>,
    ) -> Result<Self, Fault> {
        Self::new(survey, grids, library).map_err(|fault| fault.within("terrain"))
    }

    /// How many cells the ground is cut into, those of nothing but holes included.
    pub(super) fn plot_count(&self) -> usize {
        self.axes.iter().map(|axis| axis.stretches.len()).product()
    }

    fn new(survey: Survey<'a>, grids: &Grids, library: &Library<'_>) -> Result<Self, Fault> {
        let Survey {
            terrain,
            field,
            spacing,
            weights,
            mask,
        } = survey;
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

        let base = Coat::new(terrain.material.as_deref(), "terrain", library)?;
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
                    let coat =
                        Coat::new(layer.material.as_deref().or(namesake), &layer.name, library);
                    Ok(Layer {
                        name: &layer.name,
                        coat: coat.map_err(|fault| fault.within(format!("paint[{index}]")))?,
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
        print
            .value(base.look.hash)
            .value(base.tile_size)
            .value(u8::from(is_solid));
        for layer in &layers {
            print
                .text(layer.name)
                .value(layer.coat.look.hash)
                .value(layer.coat.tile_size);
        }
        Ok(Self {
            grid: grid.id(),
            axes,
            first_field: field.clone(),
            worked: Worked::default(),
            field,
            height_scale,
            height_offset,
            base,
            layers,
            mask: mask.map(|mask| (mask, terrain.hole_color)),
            is_solid,
            hash: print.finish(),
        })
    }

    /// How many samples this cell has.
    pub(super) fn samples_in(&self, key: CellKey) -> usize {
        let along = |axis: usize, at| {
            self.axes[axis]
                .stretch(at)
                .map_or(0, |it| it.samples().len())
        };
        match key == CellKey::new(self.grid, key.x, key.z) {
            true => along(0, key.x) * along(1, key.z),
            false => 0,
        }
    }

    /// About what the ground takes in this cell.
    pub(super) fn bytes_in(&self, key: CellKey) -> u64 {
        (self.samples_in(key) * (12 + self.layers.len())) as u64
    }

    /// The y that a stored value is baked as.
    #[inline]
    pub(super) fn height_of(&self, value: f32) -> f64 {
        f64::from(value) * self.height_scale + self.height_offset + HEIGHT_ROUNDER - HEIGHT_ROUNDER
    }

    /// Sets the stored values of a rectangle of samples that starts at this column and row.
    pub(super) fn write_samples(
        &mut self,
        [column, first_row]: [usize; 2],
        width: usize,
        values: &[f32],
    ) {
        let mut now = vec![0.0; width];
        for (row, values) in (first_row..).zip(values.chunks_exact(width)) {
            self.field.read_row(row, column, &mut now);
            if now != values {
                Arc::make_mut(&mut self.field).write_row(row, column, values);
            }
        }
    }

    /// Adds the heights of a rectangle of samples.
    pub(super) fn fingerprint_heights(&self, samples: [Range<usize>; 2], print: &mut Fingerprint) {
        let (first, size) = (&self.first_field, [self.field.columns(), self.field.rows()]);
        print.window(first.samples().as_bytes(), size, samples.clone());
        if self.worked.is_sculpted(self, samples.clone()) {
            let [mut old, mut new] = [(); 2].map(|()| vec![0.0; samples[0].len()]);
            for row in samples[1].clone() {
                first.read_row(row, samples[0].start, &mut old);
                self.field.read_row(row, samples[0].start, &mut new);
                if old != new {
                    print.value(row as u64).list(&new);
                }
            }
        }
    }

    /// The y of the baked triangles at a point, holes aside; `None` off the terrain.
    pub(super) fn height_at(&self, x: f64, z: f64) -> Option<f64> {
        let ((column, across), (row, down)) = (self.axes[0].locate(x)?, self.axes[1].locate(z)?);
        let stored = self.field.between([column, row], [across, down]);
        Some(stored * self.height_scale + self.height_offset)
    }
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
        let widest = axis
            .stretches
            .iter()
            .map(|stretch| stretch.squares.len())
            .max();
        if widest > Some(MAX_SQUARES_ALONG_A_CELL) || !axis.is_resolved() {
            let message = format!(
                "{} puts more than {MAX_SQUARES_ALONG_A_CELL} samples along a cell of {cell_size} m; use a grid with a smaller cell_size",
                axis.spacing
            );
            return Err(Fault::new("spacing", message));
        }
    }
    let cells = axes[0]
        .stretches
        .len()
        .saturating_mul(axes[1].stretches.len());
    if cells > MAX_CELLS {
        let message = format!(
            "a cell_size of {cell_size} cuts it into {cells} cells; the limit is {MAX_CELLS}"
        );
        return Err(Fault::new("grid", message));
    }
    Ok(())
}

impl Coat {
    fn new(
        material: Option<&str>,
        name_if_blank: &str,
        library: &Library<'_>,
    ) -> Result<Self, Fault> {
        Ok(
            match material.map(|name| library.material(name)).transpose()? {
                Some(named) => Self {
                    look: named.look.clone(),
                    tile_size: named.source.tile_size,
                },
                None => Self {
                    look: Look::blank(name_if_blank),
                    tile_size: 0.0,
                },
            },
        )
    }
}
