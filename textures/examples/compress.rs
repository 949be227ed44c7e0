//! Turns an image into a GPU texture with mips, and prints what that saves and what it loses.
//!
//! `cargo run --release --example compress -- oak.png oak.ktx2 [color|mask|blend|normal|data]`

use std::error::Error;
use std::time::Instant;

use openacre_textures::{Alpha, Header, Role, Settings, Texture, decode};

const USAGE: &str = "usage: compress IMAGE OUT.ktx2|OUT.dds [color|mask|blend|normal|data]";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [input, output, rest @ ..] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let mut settings = Settings::default();
    (settings.role, settings.alpha) = match rest.first().map_or("color", String::as_str) {
        "color" => (Role::Color, Alpha::Opaque),
        "mask" => (Role::Color, Alpha::Mask(0.5)),
        "blend" => (Role::Color, Alpha::Blend),
        "normal" => (Role::Normal, Alpha::Opaque),
        "data" => (Role::Data, Alpha::Separate),
        _ => return Err(USAGE.into()),
    };

    let original = std::fs::read(input).map_err(|cause| format!("{input}: {cause}"))?;
    let image = decode(&original).map_err(|cause| format!("{input}: {cause}"))?;
    let start = Instant::now();
    let texture = Texture::encode(&image, &settings)?;
    let elapsed = start.elapsed();
    let file = if output.ends_with(".dds") {
        texture.to_dds()
    } else {
        texture.to_ktx2()
    };
    std::fs::write(output, &file)?;

    let before = Header::read(&original)?.gpu_bytes();
    let after = Header::read(&file)?.gpu_bytes();
    println!("{texture:?} in {elapsed:.2?}: {after} bytes on the GPU, from {before}");
    if texture.size() == image.size() {
        // A normal map stores only x and y.
        let channels = if settings.role == Role::Normal { 2 } else { 3 };
        println!("PSNR {:.1} dB", decode(&file)?.psnr(&image, 0..channels));
    }
    Ok(())
}
