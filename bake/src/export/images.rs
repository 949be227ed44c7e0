//! A cell's images, as files that any program opens.

use openacre_baker::cell::BakedCell;
use openacre_render::{Compression, Pixels, encode_png};
use openacre_textures::{Mips, decode};
use openacre_worldpart::{ContentHash, World};

use crate::Error;

/// An original file as it is, or a PNG of the largest mip of a texture in a GPU format.
pub(super) fn file_of(
    cell: &BakedCell,
    world: &World,
    hash: ContentHash,
) -> Result<Vec<u8>, Error> {
    let stored = cell.image(world, hash, usize::MAX)?;
    if Mips::open(&stored).is_err() {
        return Ok(stored.to_vec());
    }
    let image = decode(&stored).map_err(|cause| cell.error(cause))?;
    let png = encode_png(
        image.size(),
        Pixels::Rgba(image.texels()),
        Compression::Fast,
    );
    png.map_err(|cause| cell.error(cause))
}
