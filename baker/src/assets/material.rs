//! Materials in the form that cells take them.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use openacre_mesh_core::stored::{MaterialEntry, TextureEntry, write_materials};
use openacre_mesh_core::{self as mesh_core, Image, Texture};
use openacre_worldpart::{CellView, ContentHash};
use rustc_hash::FxHashMap;

use super::Asset;
use super::recipe::fault_in;
use crate::error::Fault;
use crate::source::{self, Reader, read_bytes};

/// A material with its images.
pub struct Material {
    material: mesh_core::Material,
    textures: [Option<TextureEntry>; 5],
    pub(crate) images: Vec<Arc<Asset>>,
    /// Covers all that a cell stores of it, with the costs of its images.
    pub hash: ContentHash,
}

impl Material {
    /// Its name, which may be empty.
    pub fn name(&self) -> &str {
        &self.material.name
    }

    /// `images` has each image that the material's textures index.
    pub(crate) fn new(
        material: &mesh_core::Material,
        images: &FxHashMap<u32, Arc<Asset>>,
    ) -> Arc<Self> {
        let entry = material.to_entry(|image| images[&image].hash());
        let mut stored = write_materials(&[entry]).expect("one material is far below 4 GiB");
        let textures = material.textures().into_iter().flatten();
        let images: Vec<_> = textures.map(|it| images[&it.image].clone()).collect();
        stored.extend(images.iter().flat_map(|it| it.cost().to_le_bytes()));
        Arc::new(Self {
            material: material.clone(),
            textures: entry.textures,
            images,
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
        Self::new(&material, &FxHashMap::default())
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
        let mut images = FxHashMap::default();
        for (slot, (key, input)) in material.textures_mut().into_iter().zip(named.textures()) {
            let Some(input) = input else { continue };
            let image = reader.load(input, |path| {
                read_image(path)
                    .map_err(|cause| Fault::new(key, format!("{}: {cause}", path.display())))
            })?;
            let asset = Asset::image(&image).map_err(|cause| {
                fault_in(key, Some(input), &reader.source.folder, cause.to_string())
            })?;
            let index = images.len() as u32;
            *slot = Some(Texture::new(index));
            images.insert(index, asset);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assets::IMAGE_ASSET;

    #[test]
    fn the_hash_covers_what_images_cost_and_nothing_more_if_there_are_none() {
        let mut material = mesh_core::Material::default();
        material.base_color_texture = Some(Texture::new(0));
        let hash_at = |cost| {
            let image = Asset::new(IMAGE_ASSET, [1, 2, 3], cost);
            Material::new(&material, &[(0, image)].into_iter().collect()).hash
        };
        assert_ne!(hash_at(None), hash_at(Some(1000)));
        let stored = write_materials(&[Material::plain().entry()]).unwrap();
        assert_eq!(Material::plain().hash, ContentHash::of(&stored));
    }
}
