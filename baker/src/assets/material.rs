//! Materials in the form that cells take them.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use openacre_mesh_core::stored::{MaterialEntry, TextureEntry, write_materials};
use openacre_mesh_core::{self as mesh_core, Image, Texture};
use openacre_worldpart::{CellView, ContentHash};

use super::Asset;
use crate::error::Fault;
use crate::source::{self, Reader, read_bytes};

/// A material with its images.
pub struct Material {
    material: mesh_core::Material,
    textures: [Option<TextureEntry>; 5],
    pub(crate) images: Vec<Arc<Asset>>,
    /// Covers all that a cell stores of it.
    pub hash: ContentHash,
}

impl Material {
    /// Its name, which may be empty.
    pub fn name(&self) -> &str {
        &self.material.name
    }

    /// `images` is the list that the material's textures index.
    pub(crate) fn new(material: &mesh_core::Material, images: &[Arc<Asset>]) -> Arc<Self> {
        let image_of = |texture: &Texture| &images[texture.image as usize];
        let entry = material.to_entry(|image| images[image as usize].hash());
        let stored = write_materials(&[entry]).expect("one material is far below 4 GiB");
        Arc::new(Self {
            material: material.clone(),
            textures: entry.textures,
            images: material
                .textures()
                .into_iter()
                .flatten()
                .map(image_of)
                .cloned()
                .collect(),
            hash: ContentHash::of(&stored),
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
        Self::new(&material, &[])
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
            let image = reader.load(input, |path| {
                read_image(path)
                    .map_err(|cause| Fault::new(key, format!("{}: {cause}", path.display())))
            })?;
            *slot = Some(Texture::new(images.len() as u32));
            images.push(Asset::image(&image));
        }
        Ok(Self::new(&material, &images))
    }

    pub(crate) fn entry(&self) -> MaterialEntry<'_> {
        let mut entry = self.material.to_entry(|_| ContentHash::default());
        entry.textures = self.textures;
        entry
    }
}

fn read_image(path: &Path) -> Result<Image, String> {
    let image = Image::new("", read_bytes(path, CellView::MAX_BYTES as u64)?);
    if image.extension() == "bin" {
        return Err("it is not an image in a known format".into());
    }
    Ok(image)
}
