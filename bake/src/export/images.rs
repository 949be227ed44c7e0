//! Stored images, as files that any program opens.

use openacre_render::{Compression, Pixels, encode_png};
use openacre_textures::{Mips, decode};

/// An original file as it is, or a PNG of the largest mip of a texture in a GPU format.
pub(super) fn file_of(stored: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    if Mips::open(stored).is_err() {
        return Ok(stored.to_vec());
    }
    let image = decode(stored)?;
    let pixels = Pixels::Rgba(image.texels());
    Ok(encode_png(image.size(), pixels, Compression::Fast)?)
}
