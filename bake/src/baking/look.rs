//! Materials and assets in the form that cells take them, each named by its contents.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use openacre_mesh_core::stored::{
    AssetHash, MaterialEntry, ShapesView, TextureEntry, write_materials,
};
use openacre_mesh_core::{self as mesh_core, Image, Texture};
use openacre_worldpart::{AssetRef, CellView, Channel, ContentHash, Tag, WorldError, WorldWriter};

use crate::error::Fault;
use crate::source::{self, read_bytes};

/// The kind of an asset that holds an image file's bytes.
const IMAGE_ASSET: Tag = *b"IMAG";

/// Bytes that cells share. They are written when a cell that is being built first lists them.
pub(super) struct Asset {
    kind: Tag,
    bytes: Arc<[u8]>,
    declared_cost: Option<u64>,
    hash: ContentHash,
}

impl Asset {
    pub(super) fn new(
        kind: Tag,
        bytes: impl Into<Arc<[u8]>>,
        declared_cost: Option<u64>,
    ) -> Arc<Self> {
        let bytes = bytes.into();
        Arc::new(Self {
            kind,
            hash: ContentHash::of(&bytes),
            bytes,
            declared_cost,
        })
    }

    pub(super) fn image(image: &Image) -> Arc<Self> {
        Self::new(IMAGE_ASSET, image.bytes.clone(), None)
    }

    pub(super) fn hash(&self) -> AssetHash {
        self.hash.to_bytes()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What it counts for in a budget.
    pub(super) fn cost(&self) -> u64 {
        self.declared_cost.unwrap_or(0).max(self.bytes.len() as u64)
    }

    pub(super) fn store(&self, writer: &WorldWriter) -> Result<AssetRef, WorldError> {
        if let Some(stored) = writer.asset(self.hash) {
            return Ok(stored);
        }
        let channel = match self.kind {
            ShapesView::TAG => Channel::COLLISION,
            _ => Channel::RENDER,
        };
        writer.put_asset(self.kind, channel, &self.bytes, self.declared_cost)
    }
}

/// A material with its images.
pub(super) struct Look {
    material: mesh_core::Material,
    textures: [Option<TextureEntry>; 5],
    pub(super) images: Vec<Arc<Asset>>,
    /// Covers all that [`Look::entry`] gives.
    pub(super) hash: ContentHash,
}

impl Look {
    pub(super) fn name(&self) -> &str {
        &self.material.name
    }

    /// `images` is the list that the material's textures index.
    pub(super) fn new(material: &mesh_core::Material, images: &[Arc<Asset>]) -> Arc<Self> {
        let image_of = |texture: &Texture| &images[texture.image as usize];
        let entry = MaterialEntry::of(material, |image| images[image as usize].hash());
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
    pub(super) fn plain() -> &'static Self {
        static PLAIN: OnceLock<Arc<Look>> = OnceLock::new();
        PLAIN.get_or_init(|| Self::blank(""))
    }

    /// Plain white.
    pub(super) fn blank(name: &str) -> Arc<Self> {
        let mut material = mesh_core::Material::default();
        material.name = name.to_owned();
        Self::new(&material, &[])
    }

    /// A world's named material, with its image files read.
    pub(super) fn read(named: &source::Material, folder: &Path) -> Result<Arc<Self>, Fault> {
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
            let image = input.load(folder, |path| {
                read_image(path)
                    .map_err(|cause| Fault::new(key, format!("{}: {cause}", path.display())))
            })?;
            *slot = Some(Texture::new(images.len() as u32));
            images.push(Asset::image(&image));
        }
        Ok(Self::new(&material, &images))
    }

    pub(super) fn entry(&self) -> MaterialEntry<'_> {
        let mut entry = MaterialEntry::of(&self.material, |_| AssetHash::default());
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
