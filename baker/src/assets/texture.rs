//! Turns an image into assets: one that cells list, and the finer mips that stream by distance.

use std::sync::Arc;

use openacre_mesh_core::Image;
use openacre_mesh_core::stored::PIXEL_ANGLE;
use openacre_render::{Compression, Pixels, encode_png};
use openacre_textures::{self as textures, Error, Format, Header, Settings};
use openacre_worldpart::{ContentHash, Tag};

use super::Asset;
use super::asset::level_distance;
use crate::cache::{Cached, Decoder, Encoder};
use crate::fingerprint::Fingerprint;
use crate::source::{Reader, TextureFormat};

/// The kind of an asset that holds an image file.
pub(crate) const IMAGE_ASSET: Tag = *b"IMAG";
/// The kind of a finer level that holds one mip, as a KTX2 file.
const MIP_ASSET: Tag = *b"MIPS";

/// An image of no more texels is not compressed. It is often a palette, whose colours must not mix.
const MOST_UNCOMPRESSED_TEXELS: usize = 32 * 32;

/// An image as a world stores it.
pub(crate) struct Texture {
    /// What cells list: the small mips, or the whole of an original file.
    pub(crate) image: Arc<Asset>,
    /// Each larger mip, from small to large.
    finer: Vec<Arc<Asset>>,
    /// The side of a square with as many texels as the largest mip of `image`.
    coarse_side: f32,
}

/// Image files, such as that of an image and then those of its finer mips.
pub(super) struct Files(pub(super) Vec<Arc<[u8]>>);

impl Texture {
    /// `settings` say what it is used for.
    pub(crate) fn of(
        image: &Image,
        mut settings: Settings,
        reader: &Reader<'_>,
    ) -> Result<Arc<Self>, Error> {
        let world = &reader.source.textures;
        settings.max_side = world.max_size.map(|side| side as usize);
        let key = Fingerprint::new()
            .value(ContentHash::of(&image.bytes))
            .text(&format!("{settings:?} {:?}", world.format))
            .finish();
        reader.textures.get(key, || {
            let header = match Header::read(&image.bytes) {
                Err(Error::Unsupported(_)) => return Ok(Self::original(&image.bytes, None)),
                header => header?,
            };
            let is_too_large = (settings.max_side).is_some_and(|it| !fits(header, it));
            if !is_plain(header, &image.bytes)
                || world.format == TextureFormat::Original && !is_too_large
            {
                return Ok(Self::original(&image.bytes, Some(header)));
            }
            let _span = tracing::debug_span!("make_texture", image.name).entered();
            let made = reader
                .cache
                .get_or_make("textures", key, || match world.format {
                    TextureFormat::Bc => encode(&image.bytes, settings),
                    TextureFormat::Original => shrink(&image.bytes, &settings),
                });
            match made {
                Ok(files) => Self::new(files),
                Err(Error::Unsupported(_)) => Ok(Self::original(&image.bytes, Some(header))),
                Err(damage) => Err(damage),
            }
        })
    }

    /// It costs what a GPU will hold. One in a format that only an engine reads costs its length.
    fn original(file: &Arc<[u8]>, header: Option<Header>) -> Arc<Self> {
        Arc::new(Self {
            image: Asset::new(IMAGE_ASSET, file.clone(), header.map(|it| it.gpu_bytes())),
            finer: Vec::new(),
            coarse_side: 1.0,
        })
    }

    fn new(Files(files): Files) -> Result<Arc<Self>, Error> {
        let header = Header::read(&files[0])?;
        let finer = (1..).zip(&files[1..]);
        Ok(Arc::new(Self {
            image: Asset::new(IMAGE_ASSET, files[0].clone(), Some(header.gpu_bytes())),
            finer: (finer.map(|(level, file)| Asset::level(MIP_ASSET, file.clone(), level)))
                .collect(),
            coarse_side: ((header.size[0] * header.size[1]) as f32).sqrt(),
        }))
    }

    /// The first mip with a side of about `least_side`, or else the largest.
    pub(super) fn decode(&self, least_side: f32) -> Result<textures::Bitmap, Error> {
        let sides = std::iter::successors(Some(self.coarse_side), |it| Some(it * 2.0));
        let wanted = (self.finer.iter().zip(sides)).take_while(|it| it.1 < least_side);
        textures::decode(wanted.last().map_or(&self.image, |it| it.0).bytes())
    }

    /// Each finer mip, with the distance within which a texel of the one before is larger than a pixel.
    pub(crate) fn levels(&self, metres_per_uv: f32) -> impl Iterator<Item = (&Asset, f32)> {
        let first = metres_per_uv / self.coarse_side / PIXEL_ANGLE;
        let distances = std::iter::successors(Some(first), |it| Some(it / 2.0));
        (self.finer.iter().map(|it| &**it)).zip(distances.map(level_distance))
    }
}

fn fits(header: Header, side: usize) -> bool {
    header.size[0].max(header.size[1]) <= side
}

/// Whether encoding keeps what matters of it. It would clip HDR, and lose a cube's other faces.
fn is_plain(header: Header, file: &[u8]) -> bool {
    let is_gpu_file =
        textures::FileType::of(file).is_some_and(|it| ["dds", "ktx2"].contains(&it.extension));
    let is_special = matches!(header.format, Format::Bc6h | Format::Other { .. });
    header.layers == 1 && !(is_gpu_file && is_special)
}

fn encode(file: &[u8], mut settings: Settings) -> Result<Files, Error> {
    let texture = match textures::Texture::from_file(file, &settings) {
        Some(texture) => texture,
        None => {
            let image = textures::decode(file)?;
            if image.texels().len() <= MOST_UNCOMPRESSED_TEXELS {
                settings.format = Some(Format::Rgba8);
            }
            textures::Texture::encode(&image, &settings)?
        }
    };
    let mut id = Fingerprint::new();
    id.text(&format!("{texture:?} {}", texture.is_srgb()));
    texture.levels().iter().for_each(|it| _ = id.list(it));
    let files = texture.to_streamed_ktx2(&id.finish().to_bytes());
    Ok(Files(files.into_iter().map(Arc::from).collect()))
}

/// An original that is past the world's largest size becomes a PNG that fits.
fn shrink(file: &[u8], settings: &Settings) -> Result<Files, Error> {
    let top = textures::mip_chain(textures::decode(file)?, settings)?.swap_remove(0);
    let png = encode_png(top.size(), Pixels::Rgba(top.texels()), Compression::Medium);
    let png = png.map_err(|cause| Error::Invalid(cause.to_string()))?;
    Ok(Files(vec![png.into()]))
}

impl Cached for Files {
    fn encode(&self, out: &mut Encoder) {
        out.each(&self.0, |file, out| _ = out.list(file));
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        let files = from.each(|from| from.bytes().map(Arc::from))?;
        (!files.is_empty()).then_some(Self(files))
    }
}
