//! sRGB pixels, for the textures that Openacre makes itself.

use openacre_mesh_core::Image;

/// The linear value of one sRGB channel.
pub(crate) fn linear_from_srgb(level: u8) -> f32 {
    let share = f32::from(level) / 255.0;
    if share <= 0.04045 {
        share / 12.92
    } else {
        libm::powf((share + 0.055) / 1.055, 2.4)
    }
}

/// One sRGB channel from its linear value.
pub(crate) fn srgb_from_linear(value: f32) -> u8 {
    let share = if value <= 0.003_130_8 {
        value * 12.92
    } else {
        1.055 * libm::powf(value, 1.0 / 2.4) - 0.055
    };
    (share * 255.0 + 0.5) as u8
}

/// Encodes `columns * rows` pixels, row after row, as a PNG.
pub(crate) fn png(name: &str, [columns, rows]: [usize; 2], pixels: &[[u8; 3]]) -> Image {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, columns as u32, rows as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    (encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixels.as_flattened())))
    .expect("the pixels match the size, and memory takes any write");
    Image::new(name, bytes)
}
