//! Headers and texels.

use image::{DynamicImage, ImageFormat};
use openacre_textures::{Error, FileType, Format, Header, decode};

use crate::samples::{
    Ktx2, RASTER_FORMATS, RED_TO_BLUE, ZLIB, ZSTD, dds, etc1s, ramps, raster, saved, uastc,
};

#[test]
fn each_raster_format_gives_its_texels_and_counts_with_all_mips() {
    let image = ramps([12, 5]);
    for format in RASTER_FORMATS {
        let file = raster(&image, format);
        let extension = FileType::of(&file).unwrap().extension;
        assert!(format.extensions_str().contains(&extension));
        let header = Header::read(&file).unwrap();
        assert_eq!((header.size, header.format), ([12, 5], Format::Rgba8));
        assert_eq!(header.gpu_bytes(), 4 * (12 * 5 + 6 * 2 + 3 + 1));
        let decoded = decode(&file).unwrap();
        if format == ImageFormat::Jpeg {
            assert!(decoded.psnr(&image, 0..3) > 35.0);
        } else {
            assert_eq!(decoded.texels(), image.texels(), "{format:?}");
        }
    }
}

#[test]
fn grey_counts_as_four_channels_and_16_bits_as_twice_8() {
    let bytes = |image| {
        let file = saved(&image, ImageFormat::Png);
        Header::read(&file).unwrap().gpu_bytes()
    };
    assert_eq!(bytes(DynamicImage::new_luma8(2, 2)), 5 * 4);
    assert_eq!(bytes(DynamicImage::new_rgb16(2, 2)), 5 * 8);
}

#[test]
fn a_bc1_block_is_the_same_in_every_container() {
    let ktx2 = |scheme| Ktx2::new(132, [3, 4], &RED_TO_BLUE).packed(scheme).bytes();
    let rows = [[255, 0, 0], [0, 0, 255], [170, 0, 85], [85, 0, 170]];
    let expected = rows.map(|[r, g, b]| [[r, g, b, 255]; 3]).concat();
    let dds = dds(b"DXT1", [3, 4], &RED_TO_BLUE);
    for file in [dds, ktx2(0), ktx2(ZSTD), ktx2(ZLIB)] {
        assert_eq!(decode(&file).unwrap().texels(), expected);
        let header = Header::read(&file).unwrap();
        assert_eq!((header.format, header.mip_count), (Format::Bc1, 1));
        assert_eq!(header.gpu_bytes(), 8);
    }
}

#[test]
fn bc1_is_clear_only_in_a_format_with_alpha() {
    let block = [0, 0, 255, 255, 255, 255, 255, 255];
    let texel = |format| decode(&Ktx2::new(format, [1, 1], &block).bytes()).unwrap();
    assert_eq!(texel(131).texels(), [[0, 0, 0, 255]]);
    assert_eq!(texel(133).texels(), [[0, 0, 0, 0]]);
}

#[test]
fn uncompressed_ktx2_keeps_its_channels_in_order() {
    for (format, data, expected, gpu_bytes) in [
        (43, &[1, 2, 3, 4][..], [1, 2, 3, 4], 4),
        (44, &[1, 2, 3, 4], [3, 2, 1, 4], 4),
        (29, &[1, 2, 3], [1, 2, 3, 255], 4),
        (30, &[1, 2, 3], [3, 2, 1, 255], 4),
        (9, &[7], [7, 7, 7, 255], 1),
        (97, &[0, 0x3c, 0, 0, 0, 0x40, 0, 0], [255, 0, 255, 0], 8),
    ] {
        let file = Ktx2::new(format, [1, 1], data).bytes();
        assert_eq!(decode(&file).unwrap().texels(), [expected], "{format}");
        assert_eq!(Header::read(&file).unwrap().gpu_bytes(), gpu_bytes);
    }
}

#[test]
fn an_array_gives_its_first_layer_and_counts_them_all() {
    for scheme in [0, ZSTD, ZLIB] {
        let mut array = Ktx2::new(43, [1, 1], &[1, 2, 3, 4, 5, 6, 7, 8]).packed(scheme);
        array.layers = 2;
        assert_eq!(decode(&array.bytes()).unwrap().texels(), [[1, 2, 3, 4]]);
        assert_eq!(Header::read(&array.bytes()).unwrap().gpu_bytes(), 8);
    }
}

#[test]
fn basis_universal_is_transcoded_and_counts_a_byte_a_texel() {
    for scheme in [0, ZSTD] {
        let file = uastc([10, 120, 230]).packed(scheme).bytes();
        assert_eq!(decode(&file).unwrap().texels(), [[10, 120, 230, 255]; 32]);
    }
    // 21 of 31 is 173, and the darkest selector takes off 8.
    let file = etc1s(Some(255)).bytes();
    assert_eq!(decode(&file).unwrap().texels(), [[165, 165, 165, 255]; 64]);
    let header = Header::read(&file).unwrap();
    assert_eq!((header.format, header.gpu_bytes()), (Format::Basis, 64));
}

#[test]
fn a_format_that_is_not_decoded_is_named_and_still_counted() {
    let astc = Ktx2::new(165, [12, 7], &[0; 64]).bytes();
    assert_eq!(Header::read(&astc).unwrap().gpu_bytes(), 2 * 2 * 16);
    for (file, name) in [
        (&astc[..], "ASTC_6x6"),
        (b"GIF89a\0\0", "image/gif"),
        (b"BM is a note", "no known image format"),
    ] {
        let error = decode(file).unwrap_err();
        assert!(matches!(error, Error::Unsupported(_)), "{error}");
        assert!(error.to_string().contains(name), "{error}");
    }
}
