//! A cell's material table, in glTF's metallic-roughness terms.

use bytemuck::{Pod, Zeroable, cast_slice};

use crate::ContentHash;
use crate::frame::{Form, Span, StoredError};
use crate::sampler::{Filter, Sampler, UvTransform, Wrap};

const FORM: Form = Form {
    name: "material table",
    tag: MaterialsView::TAG,
    version: MaterialsView::VERSION as u32,
};

const DOUBLE_SIDED: u32 = 1;
const UNLIT: u32 = 2;

// A value is stored as its place in one of these lists.
const ALPHA_MODES: [AlphaMode; 3] = [AlphaMode::Opaque, AlphaMode::Mask, AlphaMode::Blend];
const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Mirror, Wrap::Clamp];
const FILTERS: [Filter; 2] = [Filter::Nearest, Filter::Linear];
const MIP_FILTERS: [Option<Filter>; 3] = [Some(Filter::Nearest), Some(Filter::Linear), None];

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AlphaMode {
    /// Alpha is ignored.
    #[default]
    Opaque,
    /// A point is drawn only where alpha reaches the cutoff.
    Mask,
    /// The surface is blended with what lies behind it.
    Blend,
}

/// A material that borrows its names, and whose images are assets. Colours are linear. The default
/// is opaque, matt and white.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MaterialEntry<'a> {
    /// The name that its author gave it.
    pub name: &'a str,
    /// The engine's material to draw with. The other fields then serve only for previews.
    pub engine: Option<&'a str>,
    /// Red, green, blue and alpha.
    pub base_color: [f32; 4],
    /// Light given off.
    pub emissive: [f32; 3],
    /// From 0 to 1.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// What alpha means.
    pub alpha_mode: AlphaMode,
    /// With [`AlphaMode::Mask`], the least alpha that is drawn.
    pub alpha_cutoff: f32,
    /// Scales the x and y of the normal texture.
    pub normal_scale: f32,
    /// How much of the occlusion texture applies.
    pub occlusion_strength: f32,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether the base colour is shown with no lighting.
    pub unlit: bool,
    /// One place for each [`TextureRole`], in that order.
    pub textures: [Option<TextureEntry>; 5],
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
            alpha_mode: AlphaMode::Opaque,
            alpha_cutoff: 0.5,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            double_sided: false,
            unlit: false,
            textures: [None; 5],
        }
    }
}

impl MaterialEntry<'_> {
    /// The texture that plays this role, if any.
    pub fn texture(&self, role: TextureRole) -> Option<TextureEntry> {
        self.textures[role as usize]
    }
}

/// What a texture is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

/// An image, and how it is sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TextureEntry {
    /// An image asset: the bytes of a PNG, JPEG, WebP or other file, as its author encoded them.
    pub image: ContentHash,
    /// Which of the mesh's UV sets it lies on.
    pub uv_set: u32,
    /// How the image is wrapped and filtered.
    pub sampler: Sampler,
    /// Applied to UVs before the image is read.
    pub transform: UvTransform,
}

impl TextureEntry {
    /// The image, repeated and filtered smoothly, on the first UV set.
    pub fn new(image: ContentHash) -> Self {
        Self {
            image,
            uv_set: 0,
            sampler: Sampler::default(),
            transform: UvTransform::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct TextureRecord {
    image: ContentHash,
    role: u8,
    wrap: [u8; 2],
    mag_filter: u8,
    min_filter: u8,
    mip_filter: u8,
    reserved: [u8; 2],
    uv_set: u32,
    offset: [f32; 2],
    rotation: f32,
    scale: [f32; 2],
}

fn code_of<T: PartialEq>(values: &[T], value: T) -> u8 {
    values.iter().take_while(|&it| *it != value).count() as u8
}

fn value_of<T: Copy>(values: &[T], code: impl Into<u32>) -> Result<T, StoredError> {
    let value = values.get(code.into() as usize).copied();
    value.ok_or_else(|| FORM.malformed("an alpha mode, wrap mode or filter is unknown"))
}

impl TextureRecord {
    fn new(
        role: u8,
        TextureEntry {
            image,
            uv_set,
            sampler,
            transform,
        }: TextureEntry,
    ) -> Self {
        Self {
            image,
            role,
            wrap: sampler.wrap.map(|wrap| code_of(&WRAPS, wrap)),
            mag_filter: code_of(&FILTERS, sampler.mag_filter),
            min_filter: code_of(&FILTERS, sampler.min_filter),
            mip_filter: code_of(&MIP_FILTERS, sampler.mip_filter),
            reserved: [0; 2],
            uv_set,
            offset: transform.offset,
            rotation: transform.rotation,
            scale: transform.scale,
        }
    }

    fn entry(&self) -> Result<TextureEntry, StoredError> {
        let Self {
            image,
            uv_set,
            offset,
            rotation,
            scale,
            ..
        } = *self;
        let sampler = Sampler {
            wrap: [
                value_of(&WRAPS, self.wrap[0])?,
                value_of(&WRAPS, self.wrap[1])?,
            ],
            mag_filter: value_of(&FILTERS, self.mag_filter)?,
            min_filter: value_of(&FILTERS, self.min_filter)?,
            mip_filter: value_of(&MIP_FILTERS, self.mip_filter)?,
        };
        Ok(TextureEntry {
            image,
            uv_set,
            sampler,
            transform: UvTransform {
                offset,
                rotation,
                scale,
            },
        })
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    name: Span,
    engine: Span,
    textures: Span,
    base_color: [f32; 4],
    emissive: [f32; 3],
    metallic: f32,
    roughness: f32,
    alpha_cutoff: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    alpha_mode: u32,
    flags: u32,
}

/// The stored form of `materials`, which [`MaterialsView`] reads.
///
/// # Errors
/// If it would pass 4 GiB.
pub fn write_materials(materials: &[MaterialEntry<'_>]) -> Result<Vec<u8>, StoredError> {
    let (mut textures, mut text) = (Vec::new(), Vec::new());
    let mut records = Vec::with_capacity(materials.len());
    for material in materials {
        let roles = (0..).zip(material.textures);
        let own: Vec<_> = roles
            .filter_map(|(role, texture)| Some(TextureRecord::new(role, texture?)))
            .collect();
        let flag = |set: bool, flag: u32| if set { flag } else { 0 };
        records.push(Record {
            name: Span::append(&mut text, material.name.as_bytes()),
            engine: Span::append(&mut text, material.engine.unwrap_or("").as_bytes()),
            textures: Span::append(&mut textures, &own),
            base_color: material.base_color,
            emissive: material.emissive,
            metallic: material.metallic,
            roughness: material.roughness,
            alpha_cutoff: material.alpha_cutoff,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            alpha_mode: code_of(&ALPHA_MODES, material.alpha_mode).into(),
            flags: flag(material.double_sided, DOUBLE_SIDED) | flag(material.unlit, UNLIT),
        });
    }
    FORM.write(&[cast_slice(&records), cast_slice(&textures), &text])
}

/// A material table, read in place. The default is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaterialsView<'a> {
    records: &'a [Record],
    textures: &'a [TextureRecord],
    text: &'a [u8],
}

impl<'a> MaterialsView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"MATS";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`. Each material is checked when it is read.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [records, textures, text] = FORM.open(bytes)?;
        Ok(Self {
            records: FORM.records(records)?,
            textures: FORM.records(textures)?,
            text,
        })
    }

    /// How many materials there are.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The material with this number.
    ///
    /// # Errors
    /// If there is none, or it is malformed.
    pub fn get(&self, number: u32) -> Result<MaterialEntry<'a>, StoredError> {
        let record = self.records.get(number as usize);
        let record =
            record.ok_or_else(|| FORM.malformed("there is no material with that number"))?;
        let own = record.textures.of(self.textures);
        let mut textures = [None; 5];
        for texture in
            own.ok_or_else(|| FORM.malformed("a material's textures lie outside their column"))?
        {
            // A later release may add roles.
            if let Some(slot) = textures.get_mut(usize::from(texture.role)) {
                *slot = Some(texture.entry()?);
            }
        }
        Ok(MaterialEntry {
            name: FORM.text(self.text, record.name)?,
            engine: Some(FORM.text(self.text, record.engine)?).filter(|name| !name.is_empty()),
            base_color: record.base_color,
            emissive: record.emissive,
            metallic: record.metallic,
            roughness: record.roughness,
            alpha_mode: value_of(&ALPHA_MODES, record.alpha_mode)?,
            alpha_cutoff: record.alpha_cutoff,
            normal_scale: record.normal_scale,
            occlusion_strength: record.occlusion_strength,
            double_sided: record.flags & DOUBLE_SIDED != 0,
            unlit: record.flags & UNLIT != 0,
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
