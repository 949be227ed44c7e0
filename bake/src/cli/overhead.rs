//! Paints a square of a baked world from above: its ground, plants, props and water.

use std::collections::HashMap;
use std::ops::Range;

use openacre::World;
use openacre::foliage::stored::FoliageView;
use openacre::mesh_core::stored::{
    Drawing, MaterialEntry, MaterialsView, TerrainView, TextureRole,
};
use openacre::mesh_core::{Image, preview};
use openacre::worldpart::{Bounds, CellView, ContentHash, Extent, LayerState};

use super::Outcome;

/// In sRGB, from 0 to 255.
pub(super) type Color = [f32; 3];

/// Columns, then rows.
pub(super) type Area = [Range<usize>; 2];

pub(super) struct Canvas {
    /// The x and z where the first pixel starts.
    corner: [f64; 2],
    metres_a_pixel: f64,
    side: usize,
    pub(super) colors: Vec<Color>,
    heights: Vec<f64>,
    sea_levels: Vec<f64>,
}

pub(super) fn pixels_of([columns, rows]: &Area) -> impl Iterator<Item = (usize, usize)> {
    rows.clone()
        .flat_map(|row| columns.clone().map(move |column| (column, row)))
}

pub(super) fn mix(from: Color, to: Color, share: f32) -> Color {
    [0, 1, 2].map(|channel| from[channel] + (to[channel] - from[channel]) * share)
}

fn color_of(colors: &[Color], material: u32) -> Color {
    colors.get(material as usize).copied().unwrap_or([255.0; 3])
}

impl Canvas {
    pub(super) fn new(corner: [f64; 2], metres: f64, side: usize) -> Self {
        Self {
            corner,
            metres_a_pixel: metres / side as f64,
            side,
            colors: vec![[0.0; 3]; side * side],
            heights: vec![f64::MIN; side * side],
            sea_levels: vec![f64::MIN; side * side],
        }
    }

    /// The full-detail cells that show in it, layers that start hidden aside; `None` if there are
    /// more than `most`.
    pub(super) fn cells(&self, world: &World, most: usize) -> Outcome<Option<Vec<Extent>>> {
        let half = self.metres_a_pixel * self.side as f64 / 2.0;
        let middle = [self.corner[0] + half, 0.0, self.corner[1] + half];
        let (mut blocks, mut cells) = (Vec::new(), Vec::new());
        for grid in world.grids() {
            world.blocks_near(grid.id(), 0, middle, half * 1.42, &mut blocks)?;
        }
        let hidden = world
            .layers()
            .iter()
            .filter(|it| it.initial != LayerState::Active);
        let hidden: Vec<_> = hidden.map(|it| it.id()).collect();
        if blocks.len() > most / 8 {
            return Ok(None);
        }
        for id in blocks {
            for cell in world.block(id)?.cells() {
                let Bounds { min, max } = cell.bounds();
                let shows = [0, 2]
                    .iter()
                    .all(|&it| min[it] < middle[it] + half && max[it] > middle[it] - half);
                cells.extend((shows && !hidden.contains(&cell.key().layer)).then(|| cell.extent()));
            }
            if cells.len() > most {
                return Ok(None);
            }
        }
        Ok(Some(cells))
    }

    /// Returns the hash of each cell that has ground, and the pixels of that ground.
    pub(super) fn paint(
        &mut self,
        world: &World,
        cells: &[Extent],
    ) -> Outcome<Vec<(ContentHash, Area)>> {
        let mut palette = Palette {
            world,
            textures: HashMap::new(),
        };
        let mut squares = Vec::new();
        for &extent in cells {
            let bytes = world.read_cell(extent)?;
            let cell = CellView::new(&bytes)?;
            let drawing = Drawing::open(|tag| cell.section(tag).map(|section| section.bytes))?;
            let colors = palette.colors(&cell, drawing.materials)?;
            if let Some(terrain) = drawing.terrain {
                squares.push((
                    extent.hash(),
                    self.paint_ground(cell.origin(), terrain, &colors)?,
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
                    self.paint_disc(Bounds { min, max }, color_of(&colors, material));
                }
            }
            for prop in drawing.props.iter() {
                let prop = prop?;
                let [min, max] = prop.bounds.map(|corner| {
                    [0, 1, 2].map(|axis| cell.origin()[axis] + f64::from(corner[axis]))
                });
                let Some(&material) = prop.materials.last() else {
                    continue;
                };
                let is_glossy = || {
                    let entry = drawing.materials.iter().nth(material as usize);
                    entry.is_some_and(|it| it.is_ok_and(|it| it.roughness < 0.3))
                };
                // What is flat and glossy is taken for water.
                if max[1] - min[1] < 0.1 && is_glossy() {
                    for (column, row) in pixels_of(&self.area([min[0], min[2]], [max[0], max[2]])) {
                        self.sea_levels[row * self.side + column] = max[1];
                    }
                } else {
                    self.paint_disc(Bounds { min, max }, color_of(&colors, material));
                }
            }
        }
        self.flood();
        Ok(squares)
    }

    pub(super) fn area(&self, min: [f64; 2], max: [f64; 2]) -> Area {
        [0, 1].map(|axis| {
            let pixel = |metres: f64| {
                (((metres - self.corner[axis]) / self.metres_a_pixel).round() as usize)
                    .min(self.side)
            };
            pixel(min[axis])..pixel(max[axis])
        })
    }

    /// The x and z of a pixel's middle.
    pub(super) fn middle(&self, column: usize, row: usize) -> [f64; 2] {
        [0, 1].map(|axis| {
            self.corner[axis] + ([column, row][axis] as f64 + 0.5) * self.metres_a_pixel
        })
    }

    fn paint_ground(
        &mut self,
        origin: [f64; 3],
        terrain: TerrainView<'_>,
        colors: &[Color],
    ) -> Outcome<Area> {
        let (xs, zs) = (terrain.xs(), terrain.zs());
        let base = color_of(colors, terrain.base().material);
        let layers = terrain.layers().collect::<Result<Vec<_>, _>>()?;
        let normals: Vec<_> = terrain.normals().collect();
        let corner = |column: usize, row: usize| {
            [
                origin[0] + f64::from(xs[column]),
                origin[2] + f64::from(zs[row]),
            ]
        };
        let shade = |sample: usize| {
            let painted = layers.iter().fold(base, |color, layer| {
                let paint = color_of(colors, layer.surface.material);
                let share = f32::from(layer.weights[sample]) / 255.0;
                [0, 1, 2].map(|channel| color[channel] + (paint[channel] - base[channel]) * share)
            });
            // Light from the north-west, as on paper maps.
            let [x, y, z] = normals[sample];
            let light = 0.55 + 0.65 * (0.7 * y - 0.5 * x - 0.5 * z).max(0.0);
            painted.map(|level| level * light)
        };
        let locate = |line: &[f32], at: f64| {
            let first = line
                .partition_point(|&it| it < at as f32)
                .clamp(1, line.len() - 1)
                - 1;
            (
                first,
                (at as f32 - line[first]) / (line[first + 1] - line[first]),
            )
        };
        let square = self.area(corner(0, 0), corner(xs.len() - 1, zs.len() - 1));
        for (column, row) in pixels_of(&square) {
            let [x, z] = self.middle(column, row);
            let [x, z] = [x - origin[0], z - origin[2]];
            let Some(height) = terrain.height_at(x as f32, z as f32) else {
                continue;
            };
            let ((left, across), (top, down)) = (locate(xs, x), locate(zs, z));
            let [upper, lower] = [top, top + 1]
                .map(|it| it * xs.len() + left)
                .map(|it| mix(shade(it), shade(it + 1), across));
            self.plot(
                column,
                row,
                origin[1] + f64::from(height),
                mix(upper, lower, down),
            );
        }
        Ok(square)
    }

    /// A disc over the bounds, unless they are so large that it would mislead.
    fn paint_disc(&mut self, Bounds { min, max }: Bounds, color: Color) {
        let radius = (max[0] - min[0]).max(max[2] - min[2]) / 2.0;
        if radius >= 30.0 {
            return;
        }
        for (column, row) in pixels_of(&self.area([min[0], min[2]], [max[0], max[2]])) {
            let [x, z] = self.middle(column, row);
            if (x - min[0].midpoint(max[0])).hypot(z - min[2].midpoint(max[2])) <= radius {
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
        let pixel = row * self.side + column;
        if height > self.heights[pixel] {
            (self.heights[pixel], self.colors[pixel]) = (height, color);
        }
    }

    /// It is transparent where nothing was painted.
    pub(super) fn to_png(&self) -> Outcome<Vec<u8>> {
        let pixel = |(color, &height): (&Color, &f64)| {
            let [red, green, blue] = color.map(|level| level as u8);
            [red, green, blue, if height > f64::MIN { 255 } else { 0 }]
        };
        let pixels: Vec<_> = self.colors.iter().zip(&self.heights).map(pixel).collect();
        Ok(openacre_render::encode_png(
            [self.side; 2],
            openacre_render::Pixels::Rgba(&pixels),
            openacre_render::Compression::Fast,
        )?)
    }
}

/// Gives each material one colour.
struct Palette<'a> {
    world: &'a World,
    textures: HashMap<openacre::worldpart::ContentHash, Color>,
}

impl Palette<'_> {
    fn colors(&mut self, cell: &CellView<'_>, materials: MaterialsView<'_>) -> Outcome<Vec<Color>> {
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

    fn mean_of_image(
        &mut self,
        cell: &CellView<'_>,
        hash: openacre::worldpart::ContentHash,
    ) -> Outcome<Color> {
        if let Some(&mean) = self.textures.get(&hash) {
            return Ok(mean);
        }
        let asset = cell
            .assets()
            .iter()
            .find(|asset| asset.hash() == hash)
            .ok_or("a texture is not listed")?;
        let image = Image::new("", self.world.read_asset(asset)?.to_vec());
        // An engine may read formats that we do not.
        let pixels = preview::decode(&image).map_or(vec![[200; 3]], |it| it.pixels);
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
