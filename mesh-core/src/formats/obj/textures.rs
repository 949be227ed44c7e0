//! Turns MTL's maps, which have an image each, into glTF's packed ones. An image that already has the
//! right channels is used as it is. FBX has maps of the same kinds.

use rustc_hash::FxHashMap;

use super::map::{Channel, Map};
use crate::formats::side_files::SideFiles;
use crate::pixels::Pixels;
use crate::{AlphaMode, Texture};

/// MTL gives a bump map no unit. At `-bm 1`, white stands this share of the image's width above black.
const BUMP_HEIGHT: f32 = 0.01;

pub(in crate::formats) struct Textures<'a, 'b> {
    pub(in crate::formats) sides: &'a mut SideFiles<'b>,
    /// Materials often share their maps. These are keyed by the maps and settings, as text.
    images: FxHashMap<String, Option<Texture>>,
    cutouts: FxHashMap<String, Option<(Texture, AlphaMode)>>,
}

/// How a map's level gives roughness.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::formats) enum Finish {
    Roughness,
    /// The level multiplies this specular exponent.
    Shininess(f32),
}

/// Blender's scale, which is the only one in common use.
pub(super) fn roughness_of(exponent: f32) -> f32 {
    (1.0 - (exponent / 1000.0).sqrt()).clamp(0.0, 1.0)
}

fn byte(level: f32) -> u8 {
    (level * 255.0).round() as u8
}

impl<'a, 'b> Textures<'a, 'b> {
    pub(in crate::formats) fn new(sides: &'a mut SideFiles<'b>) -> Self {
        Self {
            sides,
            images: FxHashMap::default(),
            cutouts: FxHashMap::default(),
        }
    }

    pub(in crate::formats) fn plain(&mut self, map: Option<&Map>) -> Option<Texture> {
        Some(Texture {
            image: self.sides.image(&map?.path, "")?,
            ..map?.texture
        })
    }

    fn decode<const N: usize>(
        &mut self,
        textures: [Option<Texture>; N],
        role: &str,
    ) -> Option<[Pixels; N]> {
        let decoded = self.sides.decode(textures.map(|it| Some(it?.image)));
        let warn = |cause| self.sides.warn(format_args!("{role} is left out: {cause}"));
        decoded.map_err(warn).ok()
    }

    fn derived(&mut self, pixels: &Pixels, like: Texture, role: &str) -> Texture {
        Texture {
            image: self.sides.add_derived(pixels, like.image, role),
            ..like
        }
    }

    fn once(
        &mut self,
        key: String,
        make: impl FnOnce(&mut Self) -> Option<Texture>,
    ) -> Option<Texture> {
        if let Some(&known) = self.images.get(&key) {
            return known;
        }
        let made = make(self);
        self.images.insert(key, made);
        made
    }

    /// The base colour with `opacity` as its alpha, and what that alpha means.
    pub(in crate::formats) fn cutout(
        &mut self,
        color: Option<Texture>,
        opacity: &Map,
    ) -> Option<(Texture, AlphaMode)> {
        let key = format!("{color:?}{opacity:?}");
        if let Some(&known) = self.cutouts.get(&key) {
            return known;
        }
        let made = self.make_cutout(color, opacity);
        self.cutouts.insert(key, made);
        made
    }

    fn make_cutout(
        &mut self,
        color: Option<Texture>,
        opacity: &Map,
    ) -> Option<(Texture, AlphaMode)> {
        let mask = self.plain(Some(opacity))?;
        if let Some(color) =
            color.filter(|it| it.image == mask.image && opacity.reads(Channel::Alpha))
        {
            let decoded = self.sides.decode([Some(color.image)]);
            return Some((
                color,
                decoded.map_or(AlphaMode::Mask, |[it]| alpha_mode(&it)),
            ));
        }
        let [colors, levels] = self.decode([color, Some(mask)], "an opacity map")?;
        let channel = if levels.has_alpha() {
            Channel::Alpha
        } else {
            Channel::Luminance
        };
        let placed = color.unwrap_or(mask);
        let mix = |[r, g, b, _]: [u8; 4], texel| [r, g, b, byte(opacity.level(texel, channel))];
        let combined = Pixels::combine((&colors, &placed), (&levels, &mask), mix);
        Some((
            self.derived(&combined, placed, "alpha"),
            alpha_mode(&combined),
        ))
    }

    /// Roughness in green and metalness in blue; white where there is no map. `is_metal` says
    /// whether blue will count.
    pub(in crate::formats) fn metallic_roughness(
        &mut self,
        roughness: Option<(&Map, Finish)>,
        metallic: Option<&Map>,
        is_metal: bool,
    ) -> Option<Texture> {
        if is_packed(roughness, metallic) {
            return self.plain(metallic);
        }
        self.once(format!("{roughness:?}{metallic:?}{is_metal}"), |this| {
            let rough = this.plain(roughness.map(|it| it.0));
            let metal = this.plain(metallic);
            let placed = rough.or(metal)?;
            let may_serve = !is_metal
                && roughness.is_some_and(|(map, finish)| {
                    finish == Finish::Roughness && map.reads(Channel::Green)
                });
            if may_serve {
                // A grey image has its level in green too, and one that cannot be decoded may well be grey.
                let is_green = roughness.is_some_and(|(map, _)| map.channel.is_some());
                if is_green
                    || this
                        .sides
                        .decode([Some(placed.image)])
                        .ok()
                        .is_none_or(|[it]| is_grey(&it))
                {
                    return rough;
                }
            }
            let [rough_levels, metal_levels] =
                this.decode([rough, metal], "a roughness or metalness map")?;
            let mix = |rough_texel, metal_texel| {
                let green = match roughness.filter(|_| rough.is_some()) {
                    Some((map, Finish::Roughness)) => map.level(rough_texel, Channel::Luminance),
                    Some((map, Finish::Shininess(exponent))) => {
                        roughness_of(exponent * map.level(rough_texel, Channel::Luminance))
                    }
                    None => 1.0,
                };
                let blue = metallic.map_or(1.0, |map| map.level(metal_texel, Channel::Luminance));
                [255, byte(green), byte(blue), 255]
            };
            let second = (&metal_levels, &metal.unwrap_or(placed));
            let combined = Pixels::combine((&rough_levels, &placed), second, mix);
            Some(this.derived(&combined, placed, "metallic_roughness"))
        })
    }

    /// By the specification a bump map holds heights. But Blender and others put normal maps there,
    /// so only the texels can tell.
    pub(in crate::formats) fn bump(&mut self, map: &Map) -> Option<Texture> {
        self.once(format!("{map:?}"), |this| {
            let texture = this.plain(Some(map))?;
            let pixels = match this.sides.decode([Some(texture.image)]) {
                Ok([pixels]) => pixels,
                Err(cause) => {
                    let warning = format!("a bump map is taken to hold normals, unseen: {cause}");
                    this.sides.warn(warning);
                    return Some(texture);
                }
            };
            if holds_normals(&pixels) {
                return Some(texture);
            }
            Some(this.derived(&normals_of_heights(&pixels, map), texture, "normal"))
        })
    }
}

/// Whether the two maps are the green and the blue of one image.
pub(super) fn is_packed(roughness: Option<(&Map, Finish)>, metallic: Option<&Map>) -> bool {
    let (Some((roughness, Finish::Roughness)), Some(metallic)) = (roughness, metallic) else {
        return false;
    };
    roughness.path == metallic.path
        && roughness.reads(Channel::Green)
        && metallic.reads(Channel::Blue)
}

/// A leaf is solid with a soft edge. A veil is partly clear over most of what shows.
fn alpha_mode(pixels: &Pixels) -> AlphaMode {
    let count = |levels: std::ops::RangeInclusive<u8>| {
        (pixels.texels.iter().filter(|it| levels.contains(&it[3]))).count()
    };
    if count(16..=239) > count(240..=255) {
        AlphaMode::Blend
    } else {
        AlphaMode::Mask
    }
}

/// JPEG leaves a little colour in a grey image.
fn is_grey_texel(&[r, g, b, _]: &[u8; 4]) -> bool {
    r.abs_diff(g).max(g.abs_diff(b)) <= 8
}

fn is_grey(pixels: &Pixels) -> bool {
    pixels.texels.iter().all(is_grey_texel)
}

/// Whether most texels that have a colour are about unit vectors that point out of the surface.
/// Grey ones say nothing, since they also fill the gaps of an atlas.
fn holds_normals(pixels: &Pixels) -> bool {
    let (mut normals, mut others) = (0, 0);
    for texel in pixels.texels.iter().filter(|it| !is_grey_texel(it)) {
        let [x, y, z] = [0, 1, 2].map(|axis| f32::from(texel[axis]) / 127.5 - 1.0);
        if z > 0.0 && (0.6..1.6).contains(&(x * x + y * y + z * z)) {
            normals += 1;
        } else {
            others += 1;
        }
    }
    normals > others && normals * 100 > pixels.texels.len()
}

/// By central differences, with green pointing up the image as in glTF.
fn normals_of_heights(heights: &Pixels, map: &Map) -> Pixels {
    let rise = BUMP_HEIGHT * heights.size[0] as f32 / 2.0;
    Pixels::from_fn(heights.size, |[column, row]| {
        let height = |right: i32, down: i32| {
            let place = [column as i32 + right, row as i32 + down];
            map.level(
                heights.at(place, map.texture.sampler.wrap),
                Channel::Luminance,
            )
        };
        let x = (height(-1, 0) - height(1, 0)) * rise;
        let y = (height(0, 1) - height(0, -1)) * rise;
        let length = (x * x + y * y + 1.0).sqrt();
        let [r, g, b] = [x, y, 1.0].map(|part| byte(part / length / 2.0 + 0.5));
        [r, g, b, 255]
    })
}
