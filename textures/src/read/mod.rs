//! Reads image files. Sizes are checked against the file and the limit before texels are allocated.

mod basis;
mod dds;
mod ktx2;
mod raster;
pub(crate) mod surface;

use crate::{Bitmap, Error, FileType, Format, full_mip_count, mip_size};

/// The longest side that [`decode`] takes, which holds an image to 1 GiB.
pub const MAX_SIDE: usize = 16_384;

/// What a file says of its image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The width and the height of the largest level.
    pub size: [usize; 2],
    /// How a GPU holds it. PNG, JPEG and the like have four channels there.
    pub format: Format,
    /// The levels in the file; 1 or more.
    pub mip_count: usize,
    /// The array layers, cube faces and slices of a volume, multiplied; 1 for a plain image.
    pub layers: u64,
}

enum Container {
    Ktx2,
    Dds,
    Raster(image::ImageFormat),
}

fn container_of(bytes: &[u8]) -> Result<Container, Error> {
    let unknown = || Error::Unsupported("a file of no known image format".into());
    let file = FileType::of(bytes).ok_or_else(unknown)?;
    match file.extension {
        "ktx2" => Ok(Container::Ktx2),
        "dds" => Ok(Container::Dds),
        other => raster::format_of(other)
            .map(Container::Raster)
            .ok_or_else(|| Error::Unsupported(file.media_type.into())),
    }
}

impl Header {
    /// Reads the header of a whole file, and decodes nothing.
    ///
    /// # Errors
    /// If the format is not known, or the header is damaged. Also if the file is cut short, which in
    /// TGA, BMP and TIFF may show only on decoding.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let header = match container_of(bytes)? {
            Container::Ktx2 => ktx2::File::open(bytes)?.header,
            Container::Dds => dds::File::open(bytes)?.header,
            Container::Raster(format) => raster::header(bytes, format)?,
        };
        if header.size.contains(&0) {
            return Err(Error::damaged("it has no pixels"));
        }
        Ok(header)
    }

    /// The bytes that a GPU holds, before any padding by its driver.
    ///
    /// An image that is not block-compressed counts with a full mip chain, since an engine makes one.
    /// A block-compressed one counts with the levels that it has.
    pub fn gpu_bytes(&self) -> u64 {
        let levels = if self.format.block_size() == [1, 1] {
            full_mip_count(self.size)
        } else {
            self.mip_count
        };
        (0..levels)
            .map(|level| self.format.level_bytes(mip_size(self.size, level)))
            .fold(0, u64::saturating_add)
            .saturating_mul(self.layers)
    }
}

/// Decodes the largest level of the first layer of a PNG, JPEG, WebP, TGA, BMP, TIFF, KTX2 or DDS file.
///
/// One channel becomes grey. BC5 is taken for a normal map, and gets its z in blue. Floats are
/// clamped to between 0 and 1.
///
/// # Errors
/// If the file is damaged, of another format, or past [`MAX_SIDE`].
pub fn decode(bytes: &[u8]) -> Result<Bitmap, Error> {
    let size = Header::read(bytes)?.size;
    if size.iter().any(|&side| side > MAX_SIDE) {
        let limit = MAX_SIDE;
        return Err(Error::TooLarge { size, limit });
    }
    match container_of(bytes)? {
        Container::Ktx2 => ktx2::File::open(bytes)?.decode(),
        Container::Dds => dds::File::open(bytes)?.decode(),
        Container::Raster(format) => raster::decode(bytes, format),
    }
}

/// The mips of a KTX2 or DDS file, if they can be uploaded as they are.
#[cfg(feature = "encode")]
pub(crate) fn mips(bytes: &[u8]) -> Option<crate::Mips<'_>> {
    match container_of(bytes).ok()? {
        Container::Ktx2 => crate::Mips::open(bytes).ok(),
        Container::Dds => dds::File::open(bytes).ok()?.mips(),
        Container::Raster(_) => None,
    }
}
