//! Materials, in glTF's metallic-roughness model, and the images that they use.

use std::sync::Arc;

use openacre_sections::{
    AlphaMode, ContentHash, MaterialEntry, Sampler, TextureEntry, UvTransform,
};
use openacre_textures::FileType;

/// How a surface looks. Colours are linear.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// The name in the source file; may be empty.
    pub name: String,
    /// An engine's own material, to use in place of the fields below. Default none.
    pub engine_material: Option<String>,
    /// Red, green, blue and alpha, each 0 to 1. Default opaque white.
    pub base_color: [f32; 4],
    /// 0 for a dielectric, 1 for a metal. Default 0.
    pub metallic: f32,
    /// 0 for a mirror, 1 for matt. Default 1.
    pub roughness: f32,
    /// Light given off; may exceed 1. Default black.
    pub emissive: [f32; 3],
    /// What alpha means. Default opaque.
    pub alpha_mode: AlphaMode,
    /// With [`AlphaMode::Mask`], the least alpha that is drawn. Default 0.5.
    pub alpha_cutoff: f32,
    /// Whether back faces are drawn. Default false.
    pub double_sided: bool,
    /// Whether the base colour is shown as it is, with no lighting. Default false.
    pub unlit: bool,
    /// Scales the x and y of the normal texture. Default 1.
    pub normal_scale: f32,
    /// How much of the occlusion texture applies, 0 to 1. Default 1.
    pub occlusion_strength: f32,
    /// sRGB colour and alpha, multiplied by `base_color`.
    pub base_color_texture: Option<Texture>,
    /// Roughness in green and metalness in blue, multiplied by the factors.
    pub metallic_roughness_texture: Option<Texture>,
    /// Tangent-space normals.
    pub normal_texture: Option<Texture>,
    /// Ambient occlusion in red.
    pub occlusion_texture: Option<Texture>,
    /// sRGB colour, multiplied by `emissive`.
    pub emissive_texture: Option<Texture>,
    /// What glTF adds to the fields above, such as transmission, clear coat and sheen.
    pub extensions: Vec<MaterialExtension>,
    /// The material's glTF `extras` other than `engine_material`, as JSON text.
    pub extras: Option<String>,
}

/// One of glTF's `KHR_materials_*` extensions, or a vendor's.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MaterialExtension {
    /// Such as `KHR_materials_transmission`.
    pub name: String,
    /// Its keys, as the text of a JSON object. A texture's key holds only what [`Texture`] does
    /// not, such as a normal texture's `scale`.
    pub json: String,
    /// Each texture with its key, such as `transmissionTexture`.
    pub textures: Vec<(String, Texture)>,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            engine_material: None,
            base_color: [1.0; 4],
            metallic: 0.0,
            roughness: 1.0,
            emissive: [0.0; 3],
            alpha_mode: AlphaMode::Opaque,
            alpha_cutoff: 0.5,
            double_sided: false,
            unlit: false,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            base_color_texture: None,
            metallic_roughness_texture: None,
            normal_texture: None,
            occlusion_texture: None,
            emissive_texture: None,
            extensions: Vec::new(),
            extras: None,
        }
    }
}

impl Material {
    /// A copy of an entry of a cell's material table. `image_of` gives the index, in a scene's
    /// images, of each asset that it uses.
    ///
    /// # Errors
    /// Whatever `image_of` returns.
    pub fn from_entry<E>(
        entry: &MaterialEntry<'_>,
        mut image_of: impl FnMut(ContentHash) -> Result<u32, E>,
    ) -> Result<Self, E> {
        let mut material = Self {
            name: entry.name.to_owned(),
            engine_material: entry.engine.map(str::to_owned),
            base_color: entry.base_color,
            emissive: entry.emissive,
            metallic: entry.metallic,
            roughness: entry.roughness,
            alpha_mode: entry.alpha_mode,
            alpha_cutoff: entry.alpha_cutoff,
            normal_scale: entry.normal_scale,
            occlusion_strength: entry.occlusion_strength,
            double_sided: entry.double_sided,
            unlit: entry.unlit,
            ..Self::default()
        };
        for (slot, texture) in material.textures_mut().into_iter().zip(entry.textures) {
            let Some(texture) = texture else { continue };
            *slot = Some(Texture {
                image: image_of(texture.image)?,
                uv_set: texture.uv_set,
                sampler: texture.sampler,
                transform: texture.transform,
            });
        }
        Ok(material)
    }

    /// It as an entry of a cell's material table, which holds no extensions and no extras. `asset_of`
    /// names the asset for each of its scene's images that it uses.
    pub fn to_entry(&self, mut asset_of: impl FnMut(u32) -> ContentHash) -> MaterialEntry<'_> {
        let mut stored = |texture: Texture| {
            let mut entry = TextureEntry::new(asset_of(texture.image));
            entry.uv_set = texture.uv_set;
            entry.sampler = texture.sampler;
            entry.transform = texture.transform;
            entry
        };
        let mut entry = MaterialEntry::default();
        entry.name = &self.name;
        entry.engine = self.engine_material.as_deref();
        entry.base_color = self.base_color;
        entry.emissive = self.emissive;
        entry.metallic = self.metallic;
        entry.roughness = self.roughness;
        entry.alpha_mode = self.alpha_mode;
        entry.alpha_cutoff = self.alpha_cutoff;
        entry.normal_scale = self.normal_scale;
        entry.occlusion_strength = self.occlusion_strength;
        entry.double_sided = self.double_sided;
        entry.unlit = self.unlit;
        entry.textures = self.textures().map(|texture| texture.map(&mut stored));
        entry
    }

    /// The texture slots: base colour, metallic-roughness, normal, occlusion and emissive.
    pub fn textures(&self) -> [&Option<Texture>; 5] {
        [
            &self.base_color_texture,
            &self.metallic_roughness_texture,
            &self.normal_texture,
            &self.occlusion_texture,
            &self.emissive_texture,
        ]
    }

    /// The slots of [`textures`](Self::textures), to change.
    pub fn textures_mut(&mut self) -> [&mut Option<Texture>; 5] {
        [
            &mut self.base_color_texture,
            &mut self.metallic_roughness_texture,
            &mut self.normal_texture,
            &mut self.occlusion_texture,
            &mut self.emissive_texture,
        ]
    }

    /// The textures in its slots, and then those of its extensions.
    pub fn all_textures(&self) -> impl Iterator<Item = &Texture> {
        let extended = self.extensions.iter().flat_map(|it| &it.textures);
        (self.textures().into_iter().flatten()).chain(extended.map(|(_, texture)| texture))
    }

    /// Gives each of [`all_textures`](Self::all_textures) the image that `new` names for its old one.
    pub fn renumber_images(&mut self, mut new: impl FnMut(u32) -> u32) {
        for texture in self.textures_mut().into_iter().flatten() {
            texture.image = new(texture.image);
        }
        for (_, texture) in self.extensions.iter_mut().flat_map(|it| &mut it.textures) {
            texture.image = new(texture.image);
        }
    }
}

/// One use of an image by a material.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Texture {
    /// An index into [`Scene::images`](crate::Scene::images).
    pub image: u32,
    /// An index into [`IndexedMesh::uvs`](crate::IndexedMesh::uvs).
    pub uv_set: u32,
    /// How the image is wrapped and filtered.
    pub sampler: Sampler,
    /// Applied to UVs before the image is read.
    pub transform: UvTransform,
}

impl Texture {
    /// The image, repeated and filtered smoothly, on the first UV set.
    pub fn new(image: u32) -> Self {
        Self {
            image,
            uv_set: 0,
            sampler: Sampler::default(),
            transform: UvTransform::default(),
        }
    }
}

/// An image, encoded exactly as its file had it. Clones share the bytes.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The name in the source, or its file name without the extension; may be empty.
    pub name: String,
    /// Such as `image/png`; `application/octet-stream` if unknown.
    pub media_type: String,
    /// The encoded bytes.
    pub bytes: Arc<[u8]>,
}

impl Image {
    /// Wraps encoded bytes. The media type comes from their signature, since names often lie.
    pub fn new(name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes: Arc<[u8]> = bytes.into();
        let media_type = FileType::of(&bytes)
            .map_or("application/octet-stream", |it| it.media_type)
            .to_owned();
        Self {
            name: name.into(),
            media_type,
            bytes,
        }
    }

    /// The usual file extension for the media type, without a dot; `bin` if unknown.
    pub fn extension(&self) -> &'static str {
        FileType::named(&self.media_type).map_or("bin", |it| it.extension)
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Image({:?}, {}, {} bytes)",
            self.name,
            self.media_type,
            self.bytes.len()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Wrap;

    #[test]
    fn a_material_comes_back_from_its_entry() {
        let mut texture = Texture::new(3);
        texture.uv_set = 1;
        texture.sampler.wrap = [Wrap::Clamp, Wrap::Mirror];
        texture.transform.rotation = 1.5;
        let material = Material {
            name: "leaves".into(),
            engine_material: Some("M_Leaves".into()),
            base_color: [0.1, 0.6, 0.2, 0.9],
            metallic: 0.2,
            roughness: 0.3,
            emissive: [0.0, 0.125, 0.0],
            alpha_mode: AlphaMode::Mask,
            alpha_cutoff: 0.4,
            double_sided: true,
            unlit: true,
            normal_scale: 2.0,
            occlusion_strength: 0.5,
            base_color_texture: Some(texture),
            normal_texture: Some(Texture::new(4)),
            ..Material::default()
        };
        let entry = material.to_entry(|image| ContentHash::from_bytes([image as u8; 16]));
        let copy = Material::from_entry(&entry, |hash| Ok::<_, ()>(hash.to_bytes()[0].into()));
        assert_eq!(copy, Ok(material));
        assert_eq!(
            Material::default().to_entry(|_| ContentHash::from_bytes([0; 16])),
            MaterialEntry::default()
        );
    }
}
