//! OpenEXR heights, weight maps and masks.

use std::io::Cursor;

use exr::prelude::{
    AnyChannel, AnyChannels, Blocks, Compression, Encoding, FlatSamples, Image, IntegerBounds,
    Layer, LayerAttributes, LineOrder, Vec2, WritableImage, f16,
};
use openacre_mesh_core::heightmap::{self, Channel, Settings, Voids};
use openacre_mesh_core::{Error, Heightfield, Samples};

use crate::damage::withstand;
use crate::samples::{assert_near, assert_refused};
use crate::weights::levels;

type Flat = Image<Layer<AnyChannels<FlatSamples>>>;

const LOSSLESS: [Compression; 5] = [
    Compression::Uncompressed,
    Compression::RLE,
    Compression::ZIP1,
    Compression::ZIP16,
    Compression::PIZ,
];
const LOSSY: [Compression; 4] = [
    Compression::PXR24,
    Compression::B44,
    Compression::DWAA(None),
    Compression::DWAB(None),
];

fn image(size: [usize; 2], channels: Vec<(&str, FlatSamples)>) -> Flat {
    let channels = channels
        .into_iter()
        .map(|(name, samples)| AnyChannel::new(name, samples));
    let channels = AnyChannels::sort(channels.collect());
    Image::from_layer(Layer::new(
        (size[0], size[1]),
        LayerAttributes::default(),
        Encoding::UNCOMPRESSED,
        channels,
    ))
}

/// One row of two pixels.
fn pair(channels: &[(&str, [f32; 2])]) -> Flat {
    let channels = channels
        .iter()
        .map(|(name, values)| (*name, FlatSamples::F32(values.to_vec())));
    image([2, 1], channels.collect())
}

fn bytes(image: &Flat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

fn read(bytes: &[u8]) -> Result<Heightfield, Error> {
    let mut settings = Settings::default();
    settings.voids = Voids::Holes;
    heightmap::read_bytes("a.exr", bytes, &settings)
}

fn heights(bytes: &[u8]) -> Vec<f32> {
    match read(bytes).unwrap().samples() {
        Samples::F32(values) => values.clone(),
        other => panic!("{other:?}"),
    }
}

/// 21 by 35 samples, which halves hold exactly.
fn ramp() -> Vec<f32> {
    (0..21 * 35)
        .map(|at| (100 + at % 21 + 2 * (at / 21)) as f32)
        .collect()
}

fn ramp_file(compression: Compression, blocks: Blocks, is_half: bool) -> Vec<u8> {
    let samples = if is_half {
        FlatSamples::F16(ramp().into_iter().map(f16::from_f32).collect())
    } else {
        FlatSamples::F32(ramp())
    };
    let mut image = image([21, 35], vec![("Y", samples)]);
    image.layer_data.encoding = Encoding {
        compression,
        blocks,
        line_order: LineOrder::Decreasing,
    };
    bytes(&image)
}

#[test]
fn every_compression_gives_the_heights_in_lines_and_in_tiles() {
    for blocks in [Blocks::ScanLines, Blocks::Tiles(Vec2(16, 16))] {
        for is_half in [false, true] {
            for compression in LOSSLESS {
                assert_eq!(
                    heights(&ramp_file(compression, blocks, is_half)),
                    ramp(),
                    "{compression}"
                );
            }
            for compression in LOSSY {
                assert_near(
                    &heights(&ramp_file(compression, blocks, is_half)),
                    &ramp(),
                    4.0,
                );
            }
        }
    }
}

#[test]
fn heights_come_from_the_channel_that_holds_them() {
    let (right, wrong) = ([-3.5, 900.0], [7.0; 2]);
    for channels in [
        &[("anything", right)][..],
        &[("A", right)],
        &[("R", right), ("G", right), ("B", right), ("A", [0.0; 2])],
        &[("R", right), ("G", [0.0; 2]), ("B", [0.0; 2])],
        &[("Y", right), ("Z", wrong)],
        &[("flow", wrong), ("Height", right), ("mask", wrong)],
        &[("R", wrong), ("height.R", right)],
        &[("View.V", right), ("Water.V", wrong)],
    ] {
        assert_eq!(heights(&bytes(&pair(channels))), right, "{channels:?}");
    }
    let whole = image([2, 1], vec![("Y", FlatSamples::U32(vec![3, 70_000]))]);
    assert_eq!(heights(&bytes(&whole)), [3.0, 70_000.0]);
    let unnamed = pair(&[("flow", wrong), ("wear", wrong)]);
    assert_refused(read(&bytes(&unnamed)), &["a.exr", "flow", "wear"]);
    let colored = pair(&[("R", [7.0, 8.0]), ("G", wrong), ("B", wrong)]);
    assert_refused(
        read(&bytes(&colored)),
        &["a.exr", "column 1, row 0", "colour"],
    );
}

#[test]
fn a_pixel_that_is_transparent_or_not_a_number_is_a_void() {
    for channels in [
        &[("Y", [5.0, 9.0]), ("A", [1.0, 0.0])][..],
        &[("Y", [5.0, f32::NAN])],
    ] {
        let field = read(&bytes(&pair(channels))).unwrap();
        assert_eq!(field.range(), [5.0; 2]);
        assert!(field.is_hole(1, 0) && !field.is_hole(0, 0));
    }
}

#[test]
fn the_image_is_its_display_window() {
    let mut cropped = pair(&[("Y", [1.0, 0.5])]);
    cropped.attributes.display_window = IntegerBounds::new((-1, -1), (2, 2));
    assert_eq!(
        levels("a.exr", &bytes(&cropped), Channel::Grey),
        [0, 0, 0, 65_535]
    );
    assert!(read(&bytes(&cropped)).unwrap().is_hole(0, 0));
}

#[test]
fn each_channel_of_a_splat_map_is_a_weight() {
    let splat = bytes(&pair(&[
        ("R", [0.0, 1.0]),
        ("G", [0.25, 2.0]),
        ("B", [-1.0, 0.5]),
        ("A", [1.0, 0.0]),
    ]));
    assert_eq!(
        [Channel::Red, Channel::Green, Channel::Blue, Channel::Alpha]
            .map(|it| levels("a.exr", &splat, it)),
        [[0, 65_535], [16_384, 65_535], [0, 32_768], [65_535, 0]]
    );
}

#[test]
fn a_header_cannot_promise_more_than_the_file_could_hold() {
    for window in [&b"dataWindow\0"[..], b"displayWindow\0"] {
        let mut file = bytes(&pair(&[("Y", [1.0; 2])]));
        // Past the name come the type, the length and the window's first corner.
        let at = file
            .windows(window.len())
            .position(|it| it == window)
            .unwrap()
            + window.len()
            + 18;
        file[at..at + 4].copy_from_slice(&50_000_000u32.to_le_bytes());
        assert_refused(read(&file), &["a.exr", "far more data"]);
    }
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let file = ramp_file(Compression::ZIP16, Blocks::ScanLines, false);
    for length in 4..file.len() {
        assert_refused(read(&file[..length]), &["a.exr"]);
    }
    assert_refused(read(&file[..file.len() - 1]), &["block 2", "cut short"]);
}

#[test]
fn damaged_files_are_survived() {
    for (at, compression) in LOSSLESS.into_iter().chain(LOSSY).enumerate() {
        let blocks = [Blocks::Tiles(Vec2(32, 32)), Blocks::ScanLines][at % 2];
        withstand("a.exr", &ramp_file(compression, blocks, true), |bytes| {
            read(bytes).map(drop)
        });
    }
}
