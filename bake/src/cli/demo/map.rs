//! Draws the demo's world from above, out of its baked cells, with what each client loaded.

use std::collections::HashMap;
use std::ops::Range;

use openacre::World;
use openacre::demo::SIDE;
use openacre::foliage::stored::FoliageView;
use openacre::mesh_core::stored::{
    Drawing, MaterialEntry, MaterialsView, TerrainView, TextureRole,
};
use openacre::mesh_core::{Image, preview::Picture};
use openacre::worldpart::{Bounds, CellView};

use super::Failure;
use super::flight::{Log, Pilot};

const PIXELS: usize = 1536;
const METRES_A_PIXEL: f64 = SIDE / PIXELS as f64;

/// In sRGB, from 0 to 255.
type Color = [f32; 3];

struct Canvas {
    colors: Vec<Color>,
    heights: Vec<f64>,
    sea_levels: Vec<f64>,
}

pub(super) fn draw(world: &World, pilots: &[Pilot], logs: &[Log]) -> Result<Vec<u8>, Failure> {
    let mut canvas = Canvas {
        colors: vec![[0.0; 3]; PIXELS * PIXELS],
        heights: vec![f64::MIN; PIXELS * PIXELS],
        sea_levels: vec![f64::MIN; PIXELS * PIXELS],
    };
    let (mut palette, mut squares) = (
        Palette {
            world,
            textures: HashMap::new(),
        },
        Vec::new(),
    );
    for id in world.blocks()? {
        for entry in world.block(id)?.cells().filter(|it| it.key().level == 0) {
            let bytes = world.read_cell(entry.extent())?;
            let cell = CellView::new(&bytes)?;
            let drawing = Drawing::open(|tag| cell.section(tag).map(|section| section.bytes))?;
            let colors = palette.colors(&cell, drawing.materials)?;
            if let Some(terrain) = drawing.terrain {
                squares.push((
                    entry.hash(),
                    canvas.paint_ground(cell.origin(), terrain, &colors)?,
                ));
            }
            let foliage = cell
                .section(FoliageView::TAG)
                .map(|it| FoliageView::open(it.bytes));
            for batch in foliage.transpose()?.unwrap_or_default().batches() {
                let (batch, look) = batch.map(|it| (it, it.appearance()))?;
                let [low, high] = look.bounds().map(|corner| corner.map(f64::from));
                let Some(&material) = look.lods().next().and_then(|lod| lod.materials.last())
                else {
                    continue;
                };
                for plant in batch.instances(cell.origin()) {
                    let [min, max] = [low, high].map(|corner| {
                        [0, 1, 2].map(|axis| {
                            plant.position[axis] + corner[axis] * f64::from(plant.scale[axis])
                        })
                    });
                    canvas.paint_prop(Bounds { min, max }, colors[material as usize]);
                }
            }
            for prop in drawing.props.iter() {
                let prop = prop?;
                let [min, max] = prop.bounds.map(|corner| {
                    [0, 1, 2].map(|axis| cell.origin()[axis] + f64::from(corner[axis]))
                });
                if let Some(&material) = prop.materials.last() {
                    canvas.paint_prop(Bounds { min, max }, colors[material as usize]);
                }
            }
        }
    }
    canvas.flood();
    for (hash, square) in &squares {
        let is_loaded = logs.iter().any(|log| log.ever_loaded.contains(hash));
        let holder = pilots
            .iter()
            .zip(logs)
            .find(|(_, log)| log.held_at_the_end.contains(hash));
        canvas.mark_square(
            square,
            is_loaded,
            holder.map(|(pilot, _)| pilot.color.map(f32::from)),
        );
    }
    for pilot in pilots {
        pilot
            .routes
            .iter()
            .for_each(|route| canvas.trace(route, pilot.color.map(f32::from)));
    }
    canvas.to_png()
}

/// Gives each material one colour.
struct Palette<'a> {
    world: &'a World,
    textures: HashMap<[u8; 16], Color>,
}

impl Palette<'_> {
    fn colors(
        &mut self,
        cell: &CellView<'_>,
        materials: MaterialsView<'_>,
    ) -> Result<Vec<Color>, Failure> {
        let color = |material: Result<_, _>| {
            let material: MaterialEntry<'_> = material?;
            let texture = match material.texture(TextureRole::BaseColor) {
                Some(texture) => self.mean_of_image(cell, texture.image)?,
                None => [255.0; 3],
            };
            Ok([0, 1, 2]
                .map(|channel| texture[channel] * material.base_color[channel].powf(1.0 / 2.2)))
        };
        materials.iter().map(color).collect()
    }

    fn mean_of_image(&mut self, cell: &CellView<'_>, hash: [u8; 16]) -> Result<Color, Failure> {
        if let Some(&mean) = self.textures.get(&hash) {
            return Ok(mean);
        }
        let asset = cell
            .assets()
            .iter()
            .find(|asset| asset.hash().to_bytes() == hash)
            .ok_or("a texture is not listed")?;
        let pixels =
            Picture::decode(&Image::new("", self.world.read(asset.extent())?.to_vec()))?.pixels;
        let mean = |channel: usize| {
            pixels
                .iter()
                .map(|pixel| f32::from(pixel[channel]))
                .sum::<f32>()
                / pixels.len() as f32
        };
        Ok(*self.textures.entry(hash).or_insert([0, 1, 2].map(mean)))
    }
}

/// Columns, then rows.
type Area = [Range<usize>; 2];

fn area(min: [f64; 2], max: [f64; 2]) -> Area {
    let pixel = |metres: f64| ((metres / METRES_A_PIXEL).round() as usize).min(PIXELS);
    [0, 1].map(|axis| pixel(min[axis])..pixel(max[axis]))
}

fn pixels_of([columns, rows]: &Area) -> impl Iterator<Item = (usize, usize)> {
    rows.clone()
        .flat_map(|row| columns.clone().map(move |column| (column, row)))
}

fn mix(from: Color, to: Color, share: f32) -> Color {
    [0, 1, 2].map(|channel| from[channel] + (to[channel] - from[channel]) * share)
}

impl Canvas {
    fn paint_ground(
        &mut self,
        origin: [f64; 3],
        terrain: TerrainView<'_>,
        colors: &[Color],
    ) -> Result<Area, Failure> {
        let (xs, zs, base) = (
            terrain.xs(),
            terrain.zs(),
            colors[terrain.base().material as usize],
        );
        let (layers, normals) = (
            terrain.layers().collect::<Result<Vec<_>, _>>()?,
            terrain.normals().collect::<Vec<_>>(),
        );
        let corner = |column: usize, row: usize| {
            [
                origin[0] + f64::from(xs[column]),
                origin[2] + f64::from(zs[row]),
            ]
        };
        let square = area(corner(0, 0), corner(xs.len() - 1, zs.len() - 1));
        let sample_at = |line: &[f32], pixel: usize, origin: f64| {
            line.partition_point(|&at| f64::from(at) < pixel as f64 * METRES_A_PIXEL - origin)
                .min(line.len() - 1)
        };
        for (column, row) in pixels_of(&square) {
            let sample =
                sample_at(zs, row, origin[2]) * xs.len() + sample_at(xs, column, origin[0]);
            let painted = layers.iter().fold(base, |color, layer| {
                let (paint, share) = (
                    colors[layer.surface.material as usize],
                    f32::from(layer.weights[sample]) / 255.0,
                );
                [0, 1, 2].map(|channel| color[channel] + (paint[channel] - base[channel]) * share)
            });
            // Light from the north-west, as on paper maps.
            let [x, y, z] = normals[sample];
            let light = 0.55 + 0.65 * (0.7 * y - 0.5 * x - 0.5 * z).max(0.0);
            self.plot(
                column,
                row,
                origin[1] + f64::from(terrain.heights()[sample]),
                painted.map(|level| level * light),
            );
        }
        Ok(square)
    }

    /// A small prop is a disc over its bounds, and the only flat ones are the sea.
    fn paint_prop(&mut self, Bounds { min, max }: Bounds, color: Color) {
        let radius = (max[0] - min[0]).max(max[2] - min[2]) / 2.0;
        for (column, row) in pixels_of(&area([min[0], min[2]], [max[0], max[2]])) {
            let offset = |pixel: usize, axis: usize| {
                (pixel as f64 + 0.5) * METRES_A_PIXEL - (min[axis] + max[axis]) / 2.0
            };
            if max[1] - min[1] < 0.1 {
                self.sea_levels[row * PIXELS + column] = max[1];
            } else if radius < 30.0 && offset(column, 0).hypot(offset(row, 2)) <= radius {
                self.plot(column, row, max[1], color);
            }
        }
    }

    /// Colours by depth all that lies under the sea.
    fn flood(&mut self) {
        const SHALLOW: Color = [96.0, 178.0, 190.0];
        const DEEP: Color = [28.0, 84.0, 140.0];
        for ((color, height), level) in self
            .colors
            .iter_mut()
            .zip(&self.heights)
            .zip(&self.sea_levels)
        {
            if level > height {
                *color = mix(
                    SHALLOW,
                    DEEP,
                    ((level - height) / 25.0).min(1.0).sqrt() as f32,
                );
            }
        }
    }

    fn plot(&mut self, column: usize, row: usize, height: f64, color: Color) {
        let pixel = row * PIXELS + column;
        if height > self.heights[pixel] {
            (self.heights[pixel], self.colors[pixel]) = (height, color);
        }
    }

    fn mark_square(&mut self, square: &Area, is_loaded: bool, holder: Option<Color>) {
        for (column, row) in pixels_of(square) {
            let color = &mut self.colors[row * PIXELS + column];
            if !is_loaded {
                let grey = color.iter().sum::<f32>() / 3.0;
                *color = mix(*color, [0.5 * grey, 0.53 * grey, 0.62 * grey], 0.8);
            }
            if [(column, &square[0]), (row, &square[1])]
                .iter()
                .any(|(at, span)| *at == span.start || at + 1 == span.end)
            {
                *color = holder.map_or(mix(*color, [0.0; 3], 0.08), |holder| {
                    mix(*color, holder, 0.6)
                });
            }
        }
    }

    fn trace(&mut self, route: &[[f64; 3]], color: Color) {
        for (edge, color) in [(3.0, [20.0; 3]), (0.0, color)] {
            for (step, &[x, _, z]) in route.iter().enumerate() {
                let radius = edge + if step + 1 == route.len() { 18.0 } else { 5.5 };
                for (column, row) in pixels_of(&area([x - 24.0, z - 24.0], [x + 24.0, z + 24.0])) {
                    let distance =
                        (column as f64 * METRES_A_PIXEL - x).hypot(row as f64 * METRES_A_PIXEL - z);
                    let pixel = &mut self.colors[row * PIXELS + column];
                    *pixel = mix(
                        *pixel,
                        color,
                        ((radius - distance) / METRES_A_PIXEL).clamp(0.0, 1.0) as f32,
                    );
                }
            }
        }
    }

    fn to_png(&self) -> Result<Vec<u8>, Failure> {
        let levels: Vec<u8> = self
            .colors
            .as_flattened()
            .iter()
            .map(|&level| level as u8)
            .collect();
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, PIXELS as u32, PIXELS as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&levels)?;
        writer.finish()?;
        Ok(bytes)
    }
}
