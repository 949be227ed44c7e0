//! Materials, in glTF's metallic-roughness model, and the images that they use.

use std::sync::Arc;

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

/// How an image is wrapped and filtered. The default repeats, and filters linearly with mipmaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sampler {
    /// Along u, then along v.
    pub wrap: [Wrap; 2],
    /// When a texel covers several pixels.
    pub mag_filter: Filter,
    /// When a pixel covers several texels.
    pub min_filter: Filter,
    /// Between mipmap levels; `None` for no mipmaps.
    pub mip_filter: Option<Filter>,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            wrap: [Wrap::Repeat; 2],
            mag_filter: Filter::Linear,
            min_filter: Filter::Linear,
            mip_filter: Some(Filter::Linear),
        }
    }
}

/// What lies beyond the edge of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The image again.
    Repeat,
    /// The image again, mirrored each time.
    Mirror,
    /// The edge texel.
    Clamp,
}

/// How texels are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest one.
    Nearest,
    /// A weighted mean of the neighbours.
    Linear,
}

/// Scale, then rotation, then offset, as in `KHR_texture_transform`. The default changes nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UvTransform {
    /// Added last.
    pub offset: [f32; 2],
    /// In radians, as glTF stores it; turns +u towards -v.
    pub rotation: f32,
    /// Multiplied first.
    pub scale: [f32; 2],
}

impl Default for UvTransform {
    fn default() -> Self {
        Self {
            offset: [0.0; 2],
            rotation: 0.0,
            scale: [1.0; 2],
        }
    }
}

impl UvTransform {
    /// Where a UV lands in the image.
    pub fn apply(&self, [u, v]: [f32; 2]) -> [f32; 2] {
        let (sin, cos) = libm::sincosf(self.rotation);
        let [u, v] = [u * self.scale[0], v * self.scale[1]];
        [
            cos * u + sin * v + self.offset[0],
            cos * v - sin * u + self.offset[1],
        ]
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

/// Media type, extension, and the signature with its offset. TGA has no signature.
const ENCODINGS: [(&str, &str, usize, &[u8]); 15] = [
    ("image/png", "png", 0, b"\x89PNG"),
    ("image/jpeg", "jpg", 0, b"\xff\xd8\xff"),
    ("image/webp", "webp", 8, b"WEBP"),
    ("image/ktx2", "ktx2", 0, b"\xabKTX 20"),
    ("image/vnd-ms.dds", "dds", 0, b"DDS "),
    ("image/avif", "avif", 4, b"ftypavif"),
    ("image/gif", "gif", 0, b"GIF8"),
    ("image/bmp", "bmp", 0, b"BM"),
    ("image/tiff", "tif", 0, b"II*\0"),
    ("image/tiff", "tif", 0, b"MM\0*"),
    ("image/x-exr", "exr", 0, b"\x76\x2f\x31\x01"),
    ("image/ktx", "ktx", 0, b"\xabKTX 11"),
    ("image/vnd.adobe.photoshop", "psd", 0, b"8BPS"),
    ("image/vnd.radiance", "hdr", 0, b"#?RADIANCE"),
    ("image/x-tga", "tga", 0, b""),
];

/// Whether each field of a TGA header has one of its few allowed values.
fn has_tga_header(bytes: &[u8]) -> bool {
    let Some(header) = bytes.first_chunk::<18>() else {
        return false;
    };
    let (has_palette, kind, bits) = (header[1], header[2], header[16]);
    let (width, height) = (&header[12..14], &header[14..16]);
    matches!((has_palette, kind), (1, 1 | 9) | (0 | 1, 2 | 3 | 10 | 11))
        && matches!(bits, 8 | 15 | 16 | 24 | 32)
        && width != [0, 0]
        && height != [0, 0]
}

impl Image {
    /// Wraps encoded bytes. The media type comes from their signature, since names often lie.
    pub fn new(name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes: Arc<[u8]> = bytes.into();
        let known = ENCODINGS.iter().find(|&&(_, _, at, signature)| {
            if signature.is_empty() {
                has_tga_header(&bytes)
            } else {
                bytes.get(at..at + signature.len()) == Some(signature)
            }
        });
        // A note that starts with "BM" or "DDS " is no image.
        let is_text = || !bytes.contains(&0) && str::from_utf8(&bytes).is_ok();
        let media_type = known
            .filter(|_| !is_text())
            .map_or("application/octet-stream", |encoding| encoding.0)
            .to_owned();
        Self {
            name: name.into(),
            media_type,
            bytes,
        }
    }

    /// The usual file extension for the media type, without a dot; `bin` if unknown.
    pub fn extension(&self) -> &'static str {
        ENCODINGS
            .iter()
            .find(|encoding| encoding.0 == self.media_type)
            .map_or("bin", |encoding| encoding.1)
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
