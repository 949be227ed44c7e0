//! The parts of KTX2 and DDS files that are read here and not by a library: headers, and mips in place.

#![no_main]

use std::hint::black_box;

use openacre_textures::{Bitmap, Header, Mips, Settings, Texture, mip_size};

openacre_fuzz::target!(seeds, run);

fn seeds() -> Vec<Vec<u8>> {
    let image = Bitmap::new([16, 8], vec![[200, 90, 30, 255]; 128]).unwrap();
    let texture = Texture::encode(&image, &Settings::default()).unwrap();
    let mut files = texture.to_streamed_ktx2(b"id");
    files.extend([texture.to_ktx2(), texture.to_dds()]);
    files
}

fn run(bytes: &[u8]) {
    if bytes.starts_with(b"DDS ") || bytes.starts_with(b"\xabKTX") {
        _ = black_box(Header::read(bytes).map(|it| it.gpu_bytes()));
    }
    if let Ok(mips) = Mips::open(bytes) {
        for (level, data) in mips.levels.iter().enumerate() {
            let size = mip_size(mips.size, level);
            assert_eq!(data.len() as u64, mips.format.level_bytes(size));
        }
    }
    if let Some(texture) = Texture::from_file(bytes, &Settings::default()) {
        let files = texture.to_streamed_ktx2(b"id");
        assert!(files.iter().all(|it| Mips::open(it).is_ok()));
    }
}
