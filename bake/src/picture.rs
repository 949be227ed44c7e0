//! sRGB pixels, for the textures that Openacre makes or reads itself.

use openacre_mesh_core::Image;

/// Encodes `columns * rows` pixels, row after row, as a PNG.
pub(crate) fn png(name: &str, [columns, rows]: [usize; 2], pixels: &[[u8; 3]]) -> Image {
    let bytes = openacre_render::encode_png(
        [columns, rows],
        openacre_render::Pixels::Rgb(pixels),
        openacre_render::Compression::Fast,
    )
    .expect("the pixels match the size");
    Image::new(name, bytes)
}

pub(crate) fn mix(a: f32, b: f32, share: f32) -> f32 {
    a + (b - a) * share
}
