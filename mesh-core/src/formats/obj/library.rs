//! MTL material libraries, in and out. A fault in one is a warning: the geometry is still good.

use rustc_hash::FxHashMap;

use crate::files::decode_text;
use crate::formats::output::Output;
use crate::formats::side_files::{SideFiles, forward_slashes};
use crate::formats::text::{Lines, Words, number, push_line, push_numbers, quoted};
use crate::{AlphaMode, Error, Material, Scene, Texture, UvTransform, Wrap};

/// One material for each of `names`, from the files that the `mtllib` statements name.
pub(super) fn read(
    statements: &[String],
    names: &[String],
    sides: &mut SideFiles<'_>,
) -> Vec<Material> {
    let (mut definitions, mut has_library) = (FxHashMap::default(), false);
    for statement in statements {
        for (path, bytes) in load(statement, sides) {
            has_library = true;
            parse(&path, &decode_text(&bytes), &mut definitions, sides);
        }
    }
    let define = |name: &String| {
        let found = definitions
            .get(name)
            .or_else(|| definitions.get(without_comment(name)));
        if found.is_none() && has_library {
            sides.warn(format_args!(
                "the material {} is in no library",
                quoted(name)
            ));
        }
        let material =
            found.map_or_else(undefined, |definition| definition.to_material(name, sides));
        Material {
            name: name.clone(),
            ..material
        }
    };
    names.iter().map(define).collect()
}

/// MTL's default grey, for a material that no library defines.
fn undefined() -> Material {
    Material {
        base_color: [0.8, 0.8, 0.8, 1.0],
        ..Material::default()
    }
}

/// A statement holds either one name, perhaps with spaces, or several names.
fn load(statement: &str, sides: &mut SideFiles<'_>) -> Vec<(String, Vec<u8>)> {
    let whole = statement.trim_matches('"');
    let cause = match sides.load(whole) {
        Ok(bytes) => return vec![(forward_slashes(whole), bytes)],
        Err(cause) => cause,
    };
    let names = Words(statement)
        .map(|word| word.trim_matches('"'))
        .filter(|&name| name != whole);
    let found: Vec<_> = names
        .filter_map(|name| Some((forward_slashes(name), sides.load(name).ok()?)))
        .collect();
    if found.is_empty() {
        sides.warn(format_args!(
            "cannot read the material library `{whole}`: {cause}"
        ));
    }
    found
}

fn without_comment(text: &str) -> &str {
    text.split_once(" #")
        .map_or(text, |(before, _)| before.trim_end())
}

fn parse(
    path: &str,
    text: &str,
    definitions: &mut FxHashMap<String, Definition>,
    sides: &mut SideFiles<'_>,
) {
    let folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
    let mut lines = Lines::new(text);
    let mut current = None;
    while let Some(line) = lines.next() {
        let mut words = Words(line);
        let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
        if keyword == "newmtl" {
            current = Some(
                definitions
                    .entry(words.rest().to_owned())
                    .insert_entry(Definition::default())
                    .into_mut(),
            );
        } else if let Some(definition) = &mut current
            && let Err(error) = definition.set(&keyword, words, folder)
        {
            sides.warn(error.at_line(lines.number).in_file(path));
        }
    }
}

#[derive(Default)]
struct Definition {
    diffuse: Option<[f32; 3]>,
    emissive: Option<[f32; 3]>,
    opacity: Option<f32>,
    transparency: Option<f32>,
    shininess: Option<f32>,
    roughness: Option<f32>,
    metallic: Option<f32>,
    unlit: bool,
    diffuse_map: Option<Map>,
    emissive_map: Option<Map>,
    opacity_map: Option<Map>,
    roughness_map: Option<Map>,
    metallic_map: Option<Map>,
    normal_map: Option<Map>,
    bump_map: Option<Map>,
}

impl Definition {
    fn set(&mut self, keyword: &str, mut words: Words<'_>, folder: &str) -> Result<(), Error> {
        match keyword {
            "kd" => self.diffuse = Some(color(words)?),
            "ke" => self.emissive = Some(color(words)?),
            "d" => self.opacity = Some(value(words.last())?),
            "tr" => self.transparency = Some(value(words.next())?),
            "ns" => self.shininess = Some(value(words.next())?),
            "pr" => self.roughness = Some(value(words.next())?),
            "pm" => self.metallic = Some(value(words.next())?),
            "illum" => self.unlit = words.next() == Some("0"),
            "map_kd" => self.diffuse_map = Map::parse(words, folder),
            "map_ke" => self.emissive_map = Map::parse(words, folder),
            "map_d" => self.opacity_map = Map::parse(words, folder),
            "map_pr" => self.roughness_map = Map::parse(words, folder),
            "map_pm" => self.metallic_map = Map::parse(words, folder),
            "norm" | "map_kn" => self.normal_map = Map::parse(words, folder),
            "bump" | "map_bump" => self.bump_map = Map::parse(words, folder),
            _ => {}
        }
        Ok(())
    }

    fn to_material(&self, name: &str, sides: &mut SideFiles<'_>) -> Material {
        // Blender, the commonest source, writes its normal maps as bump maps.
        let normal_map = self.normal_map.as_ref().or(self.bump_map.as_ref());
        let mut texture = |map: Option<&Map>| {
            Some(Texture {
                image: sides.image(&map?.path, "")?,
                ..map?.texture
            })
        };
        let mut material = Material {
            base_color_texture: texture(self.diffuse_map.as_ref()),
            emissive_texture: texture(self.emissive_map.as_ref()),
            metallic_roughness_texture: texture(self.roughness_map.as_ref()),
            normal_texture: texture(normal_map),
            normal_scale: normal_map.map_or(1.0, |map| map.strength),
            unlit: self.unlit,
            ..Material::default()
        };
        // Our model has no slot for these two, unless they are channels of another slot's image.
        let mut is_packed = |keyword: &str, map: &Option<Map>, into: &Option<Map>| {
            let packed = matches!((map, into), (Some(map), Some(into)) if map.path == into.path);
            if map.is_some() && !packed {
                sides.warn(format_args!(
                    "material {}: the separate {keyword} image is left out",
                    quoted(name)
                ));
            }
            packed
        };
        let has_alpha = is_packed("map_d", &self.opacity_map, &self.diffuse_map);
        let has_metal = is_packed("map_Pm", &self.metallic_map, &self.roughness_map);

        // Maya writes black where a texture gives the colour.
        let factor = |color: Option<[f32; 3]>, textured: bool, default| match color {
            None | Some([0.0, 0.0, 0.0]) if textured => [1.0; 3],
            _ => color.unwrap_or(default),
        };
        let [r, g, b] = factor(self.diffuse, self.diffuse_map.is_some(), [1.0; 3]);
        // Some exporters write `Tr 1` for opaque, and nobody exports an invisible material.
        let alpha = self
            .opacity
            .or(self
                .transparency
                .filter(|&clear| clear < 1.0)
                .map(|clear| 1.0 - clear))
            .unwrap_or(1.0);
        material.base_color = [r, g, b, alpha].map(|level| level.min(1.0));
        material.emissive = factor(self.emissive, material.emissive_texture.is_some(), [0.0; 3]);
        material.alpha_mode = match (alpha < 1.0, has_alpha) {
            (true, _) => AlphaMode::Blend,
            (false, true) => AlphaMode::Mask,
            (false, false) => AlphaMode::Opaque,
        };
        let shininess = self.shininess.filter(|_| self.roughness_map.is_none());
        let roughness = self
            .roughness
            .or(shininess.map(|exponent| 1.0 - (exponent / 1000.0).sqrt()));
        material.roughness = roughness.unwrap_or(1.0).clamp(0.0, 1.0);
        material.metallic = self.metallic.unwrap_or(f32::from(has_metal)).min(1.0);
        material
    }
}

fn finite(word: &str) -> Option<f32> {
    Some(number(word).ok()? as f32).filter(|value| value.is_finite())
}

fn value(word: Option<&str>) -> Result<f32, Error> {
    let word = word.ok_or_else(|| Error::invalid("a number is missing"))?;
    finite(word)
        .map(|value| value.max(0.0))
        .ok_or_else(|| Error::invalid(format!("{} is not a finite number", quoted(word))))
}

/// One number is a grey.
fn color(mut words: Words<'_>) -> Result<[f32; 3], Error> {
    let red = value(words.next())?;
    match words.next() {
        None => Ok([red; 3]),
        green => Ok([red, value(green)?, value(words.next())?]),
    }
}

/// A `map_` statement: options, then a path that may hold spaces.
struct Map {
    path: String,
    texture: Texture,
    strength: f32,
}

impl Map {
    fn parse(mut words: Words<'_>, folder: &str) -> Option<Self> {
        let (mut texture, mut strength) = (Texture::new(0), 1.0);
        loop {
            let mut after = words.clone();
            match after.next()? {
                "-o" => texture.transform.offset = option_numbers(&mut after, 0.0),
                "-s" => texture.transform.scale = option_numbers(&mut after, 1.0),
                "-bm" => strength = option_numbers(&mut after, 1.0)[0],
                "-t" | "-mm" | "-boost" | "-texres" => drop(option_numbers(&mut after, 0.0)),
                "-clamp" => {
                    texture.sampler.wrap = [if after.next() == Some("on") {
                        Wrap::Clamp
                    } else {
                        Wrap::Repeat
                    }; 2]
                }
                "-blendu" | "-blendv" | "-cc" | "-imfchan" | "-type" | "-colorspace" => {
                    _ = after.next()
                }
                _ => break,
            }
            words = after;
        }
        texture.transform = flip_v(texture.transform);
        // A `#` is part of the name unless it comes after the extension.
        let name = Some(without_comment(words.rest()))
            .filter(|name| name.contains('.'))
            .unwrap_or(words.rest());
        let path = forward_slashes(name.trim_matches('"'));
        let is_absolute = path.starts_with('/') || path.contains(':');
        Some(Self {
            path: if is_absolute {
                path
            } else {
                format!("{folder}{path}")
            },
            texture,
            strength,
        })
    }
}

/// Takes up to three numbers, and returns the first two.
fn option_numbers(words: &mut Words<'_>, default: f32) -> [f32; 2] {
    let mut values = [default; 3];
    for value in &mut values {
        let Some(found) = words.clone().next().and_then(finite) else {
            break;
        };
        *value = found;
        words.next();
    }
    [values[0], values[1]]
}

/// The same scale and offset where v runs the other way. It is its own inverse.
fn flip_v(mut transform: UvTransform) -> UvTransform {
    transform.offset[1] = 1.0 - transform.scale[1] - transform.offset[1];
    transform
}

/// The library for a scene's materials, under the given names.
pub(super) fn write(scene: &Scene, names: &[String], output: &mut Output<'_>) -> String {
    let mut text = String::new();
    for (material, name) in scene.materials.iter().zip(names) {
        let [r, g, b, alpha] = material.base_color;
        let is_opaque = material.alpha_mode == AlphaMode::Opaque;
        text.extend(["newmtl ", name, "\n"]);
        push_line(&mut text, "Kd", [r, g, b]);
        push_line(&mut text, "Ke", material.emissive);
        push_line(
            &mut text,
            "Ns",
            [(1.0 - material.roughness) * (1.0 - material.roughness) * 1000.0],
        );
        push_line(&mut text, "d", [if is_opaque { 1.0 } else { alpha }]);
        push_line(&mut text, "Pr", [material.roughness]);
        push_line(&mut text, "Pm", [material.metallic]);
        text.push_str(if material.unlit {
            "illum 0\n"
        } else {
            "illum 2\n"
        });
        let bump = format!("map_Bump -bm {}", material.normal_scale);
        for (keyword, texture) in [
            ("map_Kd", material.base_color_texture),
            ("map_d", material.base_color_texture.filter(|_| !is_opaque)),
            (
                "map_Ke",
                material
                    .emissive_texture
                    .filter(|_| material.emissive != [0.0; 3]),
            ),
            ("map_Pr -imfchan g", material.metallic_roughness_texture),
            ("map_Pm -imfchan b", material.metallic_roughness_texture),
            (&bump, material.normal_texture),
        ] {
            let Some(texture) = texture else { continue };
            if texture.uv_set != 0 || texture.transform.rotation != 0.0 {
                output.warn(format_args!(
                    "material `{name}`: OBJ cannot turn a texture or put it on a second UV set"
                ));
            }
            text.push_str(keyword);
            push_options(&mut text, &texture);
            text.extend([" ", &output.image_file(scene, texture.image), "\n"]);
        }
        if material.occlusion_texture.is_some() {
            output.warn(format_args!(
                "material `{name}`: OBJ cannot hold an occlusion texture"
            ));
        }
        text.push('\n');
    }
    text
}

fn push_options(text: &mut String, texture: &Texture) {
    if texture.sampler.wrap == [Wrap::Clamp; 2] {
        text.push_str(" -clamp on");
    }
    if texture.transform != UvTransform::default() {
        let UvTransform { offset, scale, .. } = flip_v(texture.transform);
        text.push_str(" -o");
        push_numbers(text, [offset[0], offset[1], 0.0]);
        text.push_str(" -s");
        push_numbers(text, [scale[0], scale[1], 1.0]);
    }
}
