//! Cuts one cell's ground from the terrain. Each value depends only on its sample's place in the
//! whole, so neighbours meet with no seam in position, normal or weight.

use std::ops::Range;

use openacre_mesh_core::stored::{self, PaintLayer, StoredError, Surface, TerrainPatch};
use openacre_worldpart::Bounds;

use super::cell::Palette;
use super::edits::Cut;
use super::fingerprint::Fingerprint;
use super::ground::{Coat, Ground};
use super::lattice::{Axis, Stretch};
use super::paint;

/// The part of the terrain that falls to one cell.
#[derive(Clone, Copy)]
pub(super) struct Plot<'a> {
    pub(super) ground: &'a Ground<'a>,
    pub(super) stretches: [&'a Stretch; 2],
}

/// A plot's heights and normals, worked out.
pub(super) struct Patch<'a> {
    plot: Plot<'a>,
    heights: Vec<f64>,
    normals: Vec<[i16; 2]>,
    cut: Option<&'a Cut>,
    /// Round the samples.
    extent: Bounds,
    pub(super) bounds: Bounds,
}

impl<'a> Plot<'a> {
    /// Adds the samples that the patch reads. Returns false, and adds nothing, if it is all holes.
    pub(super) fn fingerprint(&self, print: &mut Fingerprint) -> bool {
        let Self { ground, stretches } = *self;
        let mut holes = paint::holes(ground, stretches);
        if !holes.is_empty() && !holes.contains(&false) {
            return false;
        }
        let cuts = ground.worked.carve(ground, stretches, &mut holes);
        print
            .value(ground.hash)
            .list::<u8>(bytemuck::cast_slice(&holes))
            .list(&cuts);
        ground.fingerprint_heights(self.halo(), print);
        let (paint, width) = (
            ground.worked.paint(ground, stretches),
            1 + ground.layers.len(),
        );
        if paint.chunks_exact(width).any(|it| it[0] != 1.0) {
            print.list(&paint);
        }
        for weights in ground.layers.iter().map(|layer| &layer.weights) {
            let footprint = paint::footprint(weights, &ground.axes, stretches);
            print.window(
                weights.as_bytes(),
                [weights.columns(), weights.rows()],
                footprint,
            );
        }
        true
    }

    fn halo(&self) -> [Range<usize>; 2] {
        [0, 1].map(|axis| self.ground.axes[axis].with_halo(self.stretches[axis]))
    }

    pub(super) fn cut(self) -> Patch<'a> {
        let Self {
            ground,
            stretches: [across, down],
        } = self;
        let window = Window::read(&self);
        let mut heights = Vec::with_capacity(across.samples().len() * down.samples().len());
        let mut normals = Vec::with_capacity(heights.capacity());
        let x_slopes: Vec<_> = across
            .samples()
            .map(|column| slope_factor(column, &ground.axes[0], ground.height_scale))
            .collect();
        for (line, row) in (1..).zip(down.samples()) {
            let (north, here, south) =
                (window.row(line - 1), window.row(line), window.row(line + 1));
            let z_slope = slope_factor(row, &ground.axes[1], ground.height_scale);
            let stored = &here[1..=x_slopes.len()];
            heights.extend(stored.iter().map(|&value| ground.height_of(value)));
            let along_x = here
                .iter()
                .zip(&here[2..])
                .zip(&x_slopes)
                .map(|((west, east), slope)| (west - east) * slope);
            let along_z = north[1..]
                .iter()
                .zip(&south[1..])
                .map(|(north, south)| (north - south) * z_slope);
            normals.extend(along_x.zip(along_z).map(|(x, z)| {
                let y = 1.0 / (x * x + z * z + 1.0).sqrt();
                TerrainPatch::pack_normal([x * y, y, z * y])
            }));
        }
        let [low, high] = range_of(&heights);
        let [x_axis, z_axis] = &ground.axes;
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
        let cut = ground.worked.cut(self.stretches);
        Patch {
            plot: self,
            heights,
            normals,
            cut,
            bounds: cut
                .and_then(|it| it.bounds)
                .map_or(bounds, |it| bounds.union(&it)),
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

/// Turns the difference between a sample's two neighbours into a slope. At the terrain's edge the
/// sample is its own neighbour, so they are half as far apart.
fn slope_factor(sample: usize, axis: &Axis, height_scale: f64) -> f32 {
    let gaps = if sample == 0 || sample == axis.samples - 1 {
        1.0
    } else {
        2.0
    };
    (height_scale / (gaps * axis.spacing)) as f32
}

/// A plot's stored values with a border of one sample, which repeats the edge where the terrain ends.
struct Window {
    values: Vec<f32>,
    width: usize,
}

impl Window {
    fn read(plot: &Plot<'_>) -> Self {
        let ([across, down], [columns, rows]) = (plot.stretches, plot.halo());
        let width = across.samples().len() + 2;
        let mut values = vec![0.0; width * (down.samples().len() + 2)];
        let first = usize::from(across.squares.start == 0);
        let last = first + columns.len() - 1;
        for (row_below, line) in (down.squares.start..).zip(values.chunks_exact_mut(width)) {
            let row = row_below.saturating_sub(1).min(rows.end - 1);
            plot.ground
                .field
                .read_row(row, columns.start, &mut line[first..=last]);
            (line[0], line[width - 1]) = (line[first], line[last]);
        }
        Self { values, width }
    }

    fn row(&self, line: usize) -> &[f32] {
        &self.values[line * self.width..][..self.width]
    }
}

impl<'a> Patch<'a> {
    fn heights_above(&self, origin: [f64; 3]) -> Vec<f32> {
        self.heights
            .iter()
            .map(|y| (y - origin[1]) as f32)
            .collect()
    }

    /// The extent, heights and holes for collision, if the ground is solid.
    pub(super) fn heightfield(
        &self,
        origin: [f64; 3],
    ) -> Option<(stored::Ground, Vec<f32>, Vec<bool>)> {
        let Plot { ground, stretches } = self.plot;
        let [min, max] = [self.extent.min, self.extent.max]
            .map(|at| [0, 2].map(|axis| (at[axis] - origin[axis]) as f32));
        let extent = stored::Ground {
            min,
            max,
            samples: stretches.map(|it| it.samples().len() as u32),
        };
        ground.is_solid.then(|| {
            (
                extent,
                self.heights_above(origin),
                paint::gaps(ground, stretches),
            )
        })
    }

    /// The positions and normals of a cut's own vertices. Their paint is added to `weights`.
    fn free_vertices(
        &self,
        origin: [f64; 3],
        weights: &mut [Vec<u8>],
    ) -> (Vec<[f32; 3]>, Vec<[i16; 3]>) {
        let Some(cut) = self.cut else {
            return Default::default();
        };
        for (place, layer) in weights.iter_mut().enumerate() {
            layer.resize(self.heights.len(), 0);
            for vertex in &cut.vertices {
                let blended = vertex
                    .blend
                    .iter()
                    .map(|&(sample, share)| f64::from(layer[sample]) * share);
                let own = vertex
                    .coat
                    .map(|coat| if coat == Some(place) { 255 } else { 0 });
                layer.push(own.unwrap_or((blended.sum::<f64>() + 1e-6) as u8));
            }
        }
        let upward = |&(sample, share): &(usize, f64)| {
            let [x, z] = self.normals[sample].map(|it| f32::from(it) / 32767.0);
            glam::Vec3::new(x, (1.0 - x * x - z * z).max(0.0).sqrt(), z) * share as f32
        };
        let vertices = cut.vertices.iter().map(|vertex| {
            let blended = || {
                vertex
                    .blend
                    .iter()
                    .map(upward)
                    .sum::<glam::Vec3>()
                    .normalize_or(glam::Vec3::Y)
                    .into()
            };
            let normal: [f32; 3] = vertex.normal.unwrap_or_else(blended);
            (
                [0, 1, 2].map(|axis| (vertex.position[axis] - origin[axis]) as f32),
                normal.map(|it| (it * 32767.0).round() as i16),
            )
        });
        vertices.unzip()
    }

    /// The terrain section of a cell at `origin`. Its materials are added to `palette`.
    pub(super) fn to_bytes(
        &self,
        origin: [f64; 3],
        palette: &mut Palette<'a>,
    ) -> Result<Vec<u8>, StoredError> {
        let Plot { ground, stretches } = self.plot;
        let corner = [origin[0], origin[2]];
        let line = |axis: usize, value: &dyn Fn(&Axis, usize) -> f32| -> Vec<f32> {
            stretches[axis]
                .samples()
                .map(|sample| value(&ground.axes[axis], sample))
                .collect()
        };
        let [xs, zs] = [0, 1].map(|index| {
            line(index, &|axis, sample| {
                (axis.coordinate(sample) - corner[index]) as f32
            })
        });
        let [us, vs] = [0, 1].map(|index| line(index, &Axis::share));
        let mut surface = |coat: &'a Coat| Surface {
            material: palette.number_of(&coat.look, None),
            tile_size: coat.tile_size as f32,
            phase: corner.map(|at| {
                if coat.tile_size > 0.0 {
                    (at / coat.tile_size).rem_euclid(1.0) as f32
                } else {
                    0.0
                }
            }),
        };
        let base = surface(&ground.base);
        let mut weights = paint::weights(ground, stretches);
        let (positions, normals) = self.free_vertices(origin, &mut weights);
        let layers: Vec<_> = (0..)
            .zip(ground.layers.iter().zip(&weights))
            .filter(|(_, (_, weights))| weights.iter().any(|&weight| weight > 0))
            .map(|(index, (layer, weights))| {
                PaintLayer::new(layer.name, index, surface(&layer.coat), weights)
            })
            .collect();
        TerrainPatch {
            xs: &xs,
            zs: &zs,
            us: &us,
            vs: &vs,
            heights: &self.heights_above(origin),
            normals: &self.normals,
            holes: &paint::gaps(ground, stretches),
            base,
            layers: &layers,
            free: stored::FreeTriangles {
                positions: &positions,
                normals: &normals,
                triangles: self.cut.map_or(&[], |it| &it.triangles),
            },
        }
        .to_bytes()
    }
}
