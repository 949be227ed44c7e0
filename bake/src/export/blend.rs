//! Blends the terrain's paint layers into one texture, since no model format has layers.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use openacre_baker::assets::LinearTexture;
use openacre_mesh_core::stored::{ContentHash, StoredError, Surface, TextureRole};
use openacre_mesh_core::{Image, Material, Texture, Wrap};
use openacre_render::srgb::byte_from_linear;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::terrain::Tile;
use super::{Draft, Region};
use crate::Error;
use crate::picture::{self, mix};

const MAX_SIDE: f64 = 4096.0;
const SRGB_STEPS: usize = 4096;

/// The texture's place in the world.
pub(super) struct Canvas {
    pub(super) area: Region,
    size: [usize; 2],
}

/// One layer of one tile, ready to sample.
struct Brush<'a> {
    color: [f32; 3],
    swatch: Option<Arc<LinearTexture>>,
    surface: Surface,
    /// Empty for the base, which takes what the layers leave.
    weights: &'a [u8],
}

/// Where the middle of a texel lies along one axis of a patch.
struct Spot {
    square: usize,
    share: f32,
    at: f32,
    uv: f32,
}

/// An image, and the most texels that it is shrunk to.
type TextureKey = (ContentHash, [usize; 2]);

/// What has been made of images, which the drafts of many cells can share.
#[derive(Default)]
pub(super) struct Textures {
    shrunk: Mutex<FxHashMap<TextureKey, Option<Arc<LinearTexture>>>>,
    /// As they are written out.
    pub(super) files: Mutex<FxHashMap<ContentHash, Arc<[u8]>>>,
}

fn swatch(
    tile: &Tile,
    name: &str,
    key @ (image, size): TextureKey,
    draft: &mut Draft<'_>,
) -> Result<Option<Arc<LinearTexture>>, Error> {
    // Shrinking runs on the thread pool, so the lock is not held meanwhile.
    let known = || {
        draft
            .textures
            .shrunk
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    };
    if let Some(swatch) = known().get(&key) {
        return Ok(swatch.clone());
    }
    let image = Image::new(
        name,
        &*tile.cell.image(draft.world, image, size[0].max(size[1]))?,
    );
    let warn = |cause| {
        let warning = format!("the texture of {name:?} is left out: {cause}");
        draft.scene.warnings.push(warning);
    };
    let swatch = LinearTexture::of(&image, size)
        .map_err(warn)
        .ok()
        .map(Arc::new);
    known().insert(key, swatch.clone());
    Ok(swatch)
}

impl Canvas {
    /// `tiles` is not empty.
    pub(super) fn over(tiles: &[Tile], texels_along_a_square: f64) -> Self {
        let area = tiles.iter().fold(tiles[0].area, |all, tile| Region {
            min: [0, 1].map(|axis| all.min[axis].min(tile.area.min[axis])),
            max: [0, 1].map(|axis| all.max[axis].max(tile.area.max[axis])),
        });
        let patch = tiles[0].patch();
        let size = [0, 1].map(|axis| {
            let line = [patch.xs(), patch.zs()][axis];
            let squares = (area.max[axis] - area.min[axis]) / f64::from(line[1] - line[0]);
            ((squares * texels_along_a_square).round().min(MAX_SIDE) as usize).max(1)
        });
        Self { area, size }
    }

    pub(super) fn extent(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.area.max[axis] - self.area.min[axis])
    }

    fn texel(&self, axis: usize) -> f64 {
        self.extent()[axis] / self.size[axis] as f64
    }

    /// Adds the blended texture and a material that shows it, and returns that material's index.
    pub(super) fn paint(&self, tiles: &[Tile], draft: &mut Draft<'_>) -> Result<u32, Error> {
        let brushes = tiles
            .iter()
            .map(|tile| self.brushes(tile, draft))
            .collect::<Result<Vec<_>, _>>()?;
        let srgb: Vec<_> = (0..=SRGB_STEPS)
            .map(|step| byte_from_linear(step as f32 / SRGB_STEPS as f32))
            .collect();
        let blended: Vec<_> = tiles
            .par_iter()
            .zip(&brushes)
            .map(|(tile, brushes)| self.blend(tile, brushes, &srgb))
            .collect();

        let mut pixels = vec![[128; 3]; self.size[0] * self.size[1]];
        for (tile, texels) in tiles.iter().zip(blended) {
            let columns = self.texels_of(tile, 0);
            for (row, line) in self
                .texels_of(tile, 1)
                .zip(texels.chunks(columns.len().max(1)))
            {
                pixels[row * self.size[0]..][columns.clone()].copy_from_slice(line);
            }
        }
        let mut texture = Texture::new(draft.scene.images.len() as u32);
        texture.sampler.wrap = [Wrap::Clamp; 2];
        draft
            .scene
            .images
            .push(picture::png("terrain", self.size, &pixels));
        let mut material = Material::default();
        (material.name, material.base_color_texture) = ("painted terrain".into(), Some(texture));
        Ok(draft.add_material(material))
    }

    /// The texels whose middles lie on a tile.
    fn texels_of(&self, tile: &Tile, axis: usize) -> Range<usize> {
        let edge = |at: f64| {
            (((at - self.area.min[axis]) / self.texel(axis)).round() as usize).min(self.size[axis])
        };
        edge(tile.area.min[axis])..edge(tile.area.max[axis])
    }

    /// The tile's layers, and last its base.
    fn brushes<'t>(&self, tile: &'t Tile, draft: &mut Draft<'_>) -> Result<Vec<Brush<'t>>, Error> {
        let (patch, materials) = (tile.patch(), tile.cell.drawing()?.materials);
        let malformed = |cause: StoredError| tile.cell.error(cause);
        let layers = patch
            .layers()
            .map(|layer| layer.map(|layer| (layer.surface, layer.weights)));
        let mut brushes = Vec::new();
        for layer in layers.chain([Ok((patch.base(), &[][..]))]) {
            let (surface, weights) = layer.map_err(malformed)?;
            let material = materials.get(surface.material).map_err(malformed)?;
            let swatch = match material.texture(TextureRole::BaseColor) {
                Some(texture) => {
                    // Shrunk until its texels are about as large as the canvas's.
                    let repeats = self.repeats_in_a_texel(tile, surface);
                    let size = repeats.map(|it| (1.0 / it).round() as usize);
                    swatch(tile, material.name, (texture.image, size), draft)?
                }
                None => None,
            };
            let [red, green, blue, _] = material.base_color;
            brushes.push(Brush {
                color: [red, green, blue],
                swatch,
                surface,
                weights,
            });
        }
        Ok(brushes)
    }

    fn repeats_in_a_texel(&self, tile: &Tile, surface: Surface) -> [f64; 2] {
        let patch = tile.patch();
        [(patch.xs(), patch.us(), 0), (patch.zs(), patch.vs(), 1)].map(|(line, uvs, axis)| {
            let stretched = (line[1] - line[0]) / (uvs[1] - uvs[0]);
            self.texel(axis)
                / f64::from(if surface.tile_size > 0.0 {
                    surface.tile_size
                } else {
                    stretched
                })
        })
    }

    fn spots(&self, tile: &Tile, axis: usize) -> Vec<Spot> {
        let patch = tile.patch();
        let (line, uvs) = [(patch.xs(), patch.us()), (patch.zs(), patch.vs())][axis];
        let start = self.area.min[axis] - tile.corner()[axis];
        let spot = |texel: usize| {
            let at = (start + (texel as f64 + 0.5) * self.texel(axis)) as f32;
            let square = line
                .partition_point(|&mark| mark <= at)
                .clamp(1, line.len() - 1)
                - 1;
            let share = (at - line[square]) / (line[square + 1] - line[square]);
            Spot {
                square,
                share,
                at,
                uv: mix(uvs[square], uvs[square + 1], share),
            }
        };
        self.texels_of(tile, axis).map(spot).collect()
    }

    fn blend(&self, tile: &Tile, brushes: &[Brush<'_>], srgb: &[u8]) -> Vec<[u8; 3]> {
        let (columns, rows, width) = (
            self.spots(tile, 0),
            self.spots(tile, 1),
            tile.patch().columns(),
        );
        let texel = |x: &Spot, z: &Spot| {
            let (mut color, mut left) = ([0.0; 3], 1.0_f32);
            for brush in brushes {
                let weight = if brush.weights.is_empty() {
                    left
                } else {
                    brush.weight_at(x, z, width)
                };
                left -= weight;
                if weight > 0.002 {
                    let own = brush.color_at(x, z);
                    color = [0, 1, 2].map(|channel| color[channel] + own[channel] * weight);
                }
            }
            color.map(|value| srgb[((value * SRGB_STEPS as f32 + 0.5) as usize).min(SRGB_STEPS)])
        };
        rows.iter()
            .flat_map(|z| columns.iter().map(|x| texel(x, z)))
            .collect()
    }
}

impl Brush<'_> {
    fn weight_at(&self, x: &Spot, z: &Spot, width: usize) -> f32 {
        let along = |row: usize| {
            let first = row * width + x.square;
            mix(
                self.weights[first].into(),
                self.weights[first + 1].into(),
                x.share,
            )
        };
        mix(along(z.square), along(z.square + 1), z.share) / 255.0
    }

    fn color_at(&self, x: &Spot, z: &Spot) -> [f32; 3] {
        let Some(swatch) = &self.swatch else {
            return self.color;
        };
        let Surface {
            tile_size, phase, ..
        } = self.surface;
        let texel = if tile_size > 0.0 {
            swatch.sample(
                [phase[0] + x.at / tile_size, phase[1] + z.at / tile_size],
                true,
            )
        } else {
            swatch.sample([x.uv, z.uv], false)
        };
        [0, 1, 2].map(|channel| texel[channel] * self.color[channel])
    }
}
