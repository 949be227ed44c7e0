//! Materials in the form that cells take them.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use openacre_mesh_core::stored::{MaterialEntry, TextureEntry, TextureRole, write_materials};
use openacre_mesh_core::{self as mesh_core, AlphaMode, Image};
use openacre_textures::{Alpha, Format, Role, Settings};
use openacre_worldpart::{CellView, ContentHash};

use super::recipe::fault_in;
use super::{Asset, Texture};
use crate::error::Fault;
use crate::source::{self, Reader, read_bytes};

/// The metres that one unit of UV spans on a surface, for each of its first two sets.
pub(crate) type UvScale = [f32; 2];

/// A material with its images.
pub struct Material {
    material: mesh_core::Material,
    /// One place for each [`TextureRole`], in that order.
    textures: [Option<(TextureEntry, Arc<Texture>)>; 5],
    /// Covers all that a cell stores of it, with the costs of its images.
    pub hash: ContentHash,
}

impl Material {
    /// Its name, which may be empty.
    pub fn name(&self) -> &str {
        &self.material.name
    }

    /// `texture_of` is given the index of each image that the material uses, and what for.
    pub(crate) fn new<E>(
        material: &mesh_core::Material,
        texture_of: impl Fn(u32, Settings) -> Result<Arc<Texture>, E>,
    ) -> Result<Arc<Self>, E> {
        let mut made = Self {
            material: material.clone(),
            textures: Default::default(),
            hash: ContentHash::default(),
        };
        let entries = material.to_entry(|_| ContentHash::default()).textures;
        let uses = material
            .textures()
            .into_iter()
            .zip(entries)
            .zip(uses_of(material));
        for (slot, ((used, entry), settings)) in made.textures.iter_mut().zip(uses) {
            if let Some((used, mut entry)) = used.zip(entry) {
                let texture = texture_of(used.image, settings)?;
                entry.image = texture.image.hash();
                *slot = Some((entry, texture));
            }
        }
        let mut stored = write_materials(&[made.entry()]).expect("one material is far below 4 GiB");
        stored.extend(made.images().flat_map(|it| it.cost().to_le_bytes()));
        made.hash = ContentHash::of(&stored);
        Ok(Arc::new(made))
    }

    pub(super) fn texture(&self, role: TextureRole) -> Option<&(TextureEntry, Arc<Texture>)> {
        self.textures[role as usize].as_ref()
    }

    /// What a cell that uses it needs resident.
    pub(crate) fn images(&self) -> impl Iterator<Item = &Arc<Asset>> {
        self.textures.iter().flatten().map(|it| &it.1.image)
    }

    /// Its images' finer levels, each with the image that it is of and its distance.
    pub(crate) fn levels(
        &self,
        scale: UvScale,
    ) -> impl Iterator<Item = (&Asset, ContentHash, f32)> {
        self.textures
            .iter()
            .flatten()
            .flat_map(move |(entry, texture)| {
                let [across, down] = entry.transform.scale;
                let metres = scale[usize::from(entry.uv_set > 0)] / (across * down).abs().sqrt();
                (texture.levels(metres)).map(|(level, distance)| (level, entry.image, distance))
            })
    }

    /// Plain white, with no name.
    pub(crate) fn plain() -> &'static Self {
        static PLAIN: OnceLock<Arc<Material>> = OnceLock::new();
        PLAIN.get_or_init(|| Self::blank(""))
    }

    /// Plain white.
    pub(crate) fn blank(name: &str) -> Arc<Self> {
        let mut material = mesh_core::Material::default();
        material.name = name.to_owned();
        Self::new(&material, |_, _| Err(())).expect("it has no textures")
    }

    /// A world's named material, with its image files read.
    pub(crate) fn read(named: &source::Material, reader: &Reader<'_>) -> Result<Arc<Self>, Fault> {
        let mut material = mesh_core::Material::default();
        material.name.clone_from(&named.name);
        material.engine_material.clone_from(&named.engine);
        (material.base_color, material.emissive) = (named.color, named.emissive);
        (material.metallic, material.roughness) = (named.metallic, named.roughness);
        (material.alpha_cutoff, material.double_sided) = (named.alpha_cutoff, named.double_sided);
        material.alpha_mode = named.alpha;
        let mut images = Vec::new();
        for (slot, (key, input)) in material.textures_mut().into_iter().zip(named.textures()) {
            let Some(input) = input else { continue };
            let known = images.iter().position(|(_, earlier, _)| *earlier == input);
            *slot = Some(mesh_core::Texture::new(known.unwrap_or(images.len()) as u32));
            if known.is_none() {
                let image = reader.load(input, |path| {
                    read_image(path)
                        .map_err(|cause| Fault::new(key, format!("{}: {cause}", path.display())))
                })?;
                images.push((key, input, image));
            }
        }
        Self::new(&material, |index, settings| {
            let (key, input, image) = &images[index as usize];
            Texture::of(image, settings, reader).map_err(|cause| {
                fault_in(key, Some(input), &reader.source.folder, cause.to_string())
            })
        })
    }

    pub(crate) fn entry(&self) -> MaterialEntry<'_> {
        let mut entry = self.material.to_entry(|_| ContentHash::default());
        entry.textures = self.textures.each_ref().map(|it| Some(it.as_ref()?.0));
        entry
    }
}

/// How the image of each [`TextureRole`] is filtered and encoded.
fn uses_of(material: &mesh_core::Material) -> [Settings; 5] {
    let settings = |role, alpha| {
        let mut settings = Settings::default();
        (settings.role, settings.alpha) = (role, alpha);
        settings
    };
    let alpha = match material.alpha_mode {
        AlphaMode::Opaque => Alpha::Opaque,
        AlphaMode::Blend => Alpha::Blend,
        // The colour's own alpha multiplies the image's before the test.
        AlphaMode::Mask => {
            let cutoff = material.alpha_cutoff / material.base_color[3];
            Alpha::Mask(if cutoff > 0.0 { cutoff.min(1.0) } else { 0.0 })
        }
    };
    let data = settings(Role::Data, Alpha::Separate);
    let mut occlusion = data.clone();
    let image_of = |role: TextureRole| material.textures()[role as usize].map(|it| it.image);
    // Unless it shares an image with roughness, only its red is read.
    if image_of(TextureRole::Occlusion) != image_of(TextureRole::MetallicRoughness) {
        occlusion.format = Some(Format::Bc4);
    }
    [
        settings(Role::Color, alpha),
        data,
        settings(Role::Normal, Alpha::Separate),
        occlusion,
        settings(Role::Color, Alpha::Opaque),
    ]
}

fn read_image(path: &Path) -> Result<Image, String> {
    let image = Image::new("", read_bytes(path, CellView::MAX_BYTES as u64)?);
    if image.extension() == "bin" {
        return Err("it is not an image in a known format".into());
    }
    Ok(image)
}
