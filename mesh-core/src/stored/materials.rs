//! A cell's material table, in glTF's metallic-roughness terms.

use bytemuck::{Pod, Zeroable, cast_slice};

use super::AssetHash;
use super::columns::{Form, Span, StoredError};

const FORM: Form = Form {
    name: "material table",
    tag: MaterialsView::TAG,
    version: MaterialsView::VERSION as u32,
};

const DOUBLE_SIDED: u32 = 1;

/// One material. The default is white, rough, opaque and not metal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MaterialEntry<'a> {
    /// The name that its author gave it.
    pub name: &'a str,
    /// The engine's material to draw with. The other fields then serve only for previews.
    pub engine: Option<&'a str>,
    /// Linear RGBA.
    pub base_color: [f32; 4],
    /// Linear RGB.
    pub emissive: [f32; 3],
    /// From 0 to 1.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// What the base colour's alpha means.
    pub alpha: Alpha,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// One place for each [`TextureRole`], in that order.
    pub textures: [Option<TextureEntry>; TextureRole::ALL.len()],
}

impl Default for MaterialEntry<'_> {
    fn default() -> Self {
        Self {
            name: "",
            engine: None,
            base_color: [1.0; 4],
            emissive: [0.0; 3],
            metallic: 0.0,
            roughness: 1.0,
            alpha: Alpha::Opaque,
            double_sided: false,
            textures: Default::default(),
        }
    }
}

impl MaterialEntry<'_> {
    /// The texture that plays this role, if any.
    pub fn texture(&self, role: TextureRole) -> Option<TextureEntry> {
        self.textures[role as usize]
    }
}

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alpha {
    /// Nothing.
    Opaque,
    /// The surface is cut away where alpha is below this value.
    Mask(f32),
    /// The surface is blended over what lies behind it.
    Blend,
}

/// What a texture is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureRole {
    /// sRGB colour and alpha.
    BaseColor,
    /// Roughness in green, and metalness in blue.
    MetallicRoughness,
    /// Tangent-space normals.
    Normal,
    /// Ambient occlusion, in red.
    Occlusion,
    /// sRGB emitted light.
    Emissive,
}

impl TextureRole {
    /// Every role, in stored order.
    pub const ALL: [Self; 5] = [
        Self::BaseColor,
        Self::MetallicRoughness,
        Self::Normal,
        Self::Occlusion,
        Self::Emissive,
    ];
}

/// An image, and how it is sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextureEntry {
    /// An image asset: the bytes of a PNG, JPEG, WebP or other file, as its author encoded them.
    pub image: AssetHash,
    /// What lies past the image's edge, along u and along v.
    pub wrap: [TextureWrap; 2],
}

/// What lies past an image's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureWrap {
    /// The image again.
    Repeat = 1,
    /// Its edge, drawn out.
    Clamp = 2,
    /// Its reflection.
    Mirror = 3,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct TextureRecord {
    image: AssetHash,
    /// Zeros stand for no texture.
    wrap: [u16; 2],
}

impl TextureRecord {
    fn new(texture: Option<TextureEntry>) -> Self {
        texture.map_or(Self::zeroed(), |texture| Self {
            image: texture.image,
            wrap: texture.wrap.map(|wrap| wrap as u16),
        })
    }

    fn entry(&self) -> Result<Option<TextureEntry>, StoredError> {
        if self.wrap == [0; 2] {
            return Ok(None);
        }
        let [u, v] = self.wrap.map(|code| match code {
            1 => Ok(TextureWrap::Repeat),
            2 => Ok(TextureWrap::Clamp),
            3 => Ok(TextureWrap::Mirror),
            _ => Err(FORM.malformed("a texture has an unknown wrap mode")),
        });
        Ok(Some(TextureEntry {
            image: self.image,
            wrap: [u?, v?],
        }))
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    name: Span,
    engine: Span,
    base_color: [f32; 4],
    emissive: [f32; 3],
    metallic: f32,
    roughness: f32,
    alpha_mode: u32,
    alpha_cutoff: f32,
    flags: u32,
    textures: [TextureRecord; TextureRole::ALL.len()],
}

/// The stored form of `materials`, which [`MaterialsView`] reads.
pub fn write_materials(materials: &[MaterialEntry<'_>]) -> Result<Vec<u8>, StoredError> {
    let mut text = Vec::new();
    let mut records = Vec::with_capacity(materials.len());
    for material in materials {
        let (alpha_mode, alpha_cutoff) = match material.alpha {
            Alpha::Opaque => (0, 0.0),
            Alpha::Mask(cutoff) => (1, cutoff),
            Alpha::Blend => (2, 0.0),
        };
        records.push(Record {
            name: Span::append(&mut text, material.name.as_bytes()),
            engine: Span::append(&mut text, material.engine.unwrap_or("").as_bytes()),
            base_color: material.base_color,
            emissive: material.emissive,
            metallic: material.metallic,
            roughness: material.roughness,
            alpha_mode,
            alpha_cutoff,
            flags: if material.double_sided {
                DOUBLE_SIDED
            } else {
                0
            },
            textures: material.textures.map(TextureRecord::new),
        });
    }
    FORM.write(&[cast_slice(&records), &text])
}

/// A material table, read in place. The default is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaterialsView<'a> {
    records: &'a [Record],
    text: &'a [u8],
}

impl<'a> MaterialsView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"MATS";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`. Each material is checked when it is read.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [records, text] = FORM.open(bytes)?;
        let records = FORM.records(records)?;
        Ok(Self { records, text })
    }

    /// How many materials there are.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The material with this number; an error if there is none.
    pub fn get(&self, number: u32) -> Result<MaterialEntry<'a>, StoredError> {
        let record = self.records.get(number as usize);
        let record =
            record.ok_or_else(|| FORM.malformed("there is no material with that number"))?;
        let mut textures = [None; TextureRole::ALL.len()];
        for (entry, texture) in textures.iter_mut().zip(&record.textures) {
            *entry = texture.entry()?;
        }
        Ok(MaterialEntry {
            name: FORM.text(self.text, record.name)?,
            engine: Some(FORM.text(self.text, record.engine)?).filter(|name| !name.is_empty()),
            base_color: record.base_color,
            emissive: record.emissive,
            metallic: record.metallic,
            roughness: record.roughness,
            alpha: match record.alpha_mode {
                0 => Alpha::Opaque,
                1 => Alpha::Mask(record.alpha_cutoff),
                2 => Alpha::Blend,
                _ => return Err(FORM.malformed("a material has an unknown alpha mode")),
            },
            double_sided: record.flags & DOUBLE_SIDED != 0,
            textures,
        })
    }

    /// Every material, in order of number.
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = Result<MaterialEntry<'a>, StoredError>> + use<'a> {
        let materials = *self;
        (0..self.len() as u32).map(move |number| materials.get(number))
    }
}
