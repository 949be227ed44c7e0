//! Weight maps and masks in the formats of heights, other than PNG and OpenEXR.

use openacre_mesh_core::heightmap::{self, Channel};

use crate::damage::withstand;
use crate::geotiff::in_both_orders;
use crate::samples::{assert_refused, row_of};
use crate::tiff_file::Tiff;

const CHANNELS: [Channel; 5] = [
    Channel::Grey,
    Channel::Red,
    Channel::Green,
    Channel::Blue,
    Channel::Alpha,
];

pub(crate) fn levels(name: &str, bytes: &[u8], channel: Channel) -> Vec<u16> {
    let raster = heightmap::read_raster_bytes(name, bytes, channel).unwrap();
    let columns = raster.columns();
    (0..columns * raster.rows())
        .map(|at| raster.level(at % columns, at / columns))
        .collect()
}

#[test]
fn each_channel_of_a_tiff_is_that_of_the_same_png() {
    let pixels = [[10, 200, 30, 0], [255, 0, 77, 128]];
    // Photoshop saves a fourth channel as one of no stated meaning.
    for (file, fourth) in in_both_orders(pixels)
        .iter()
        .flat_map(|file| [0, 2].map(|it| (file, it)))
    {
        let bytes = file
            .clone()
            .shorts(262, &[2])
            .shorts(338, &[fourth])
            .bytes();
        for channel in CHANNELS {
            assert_eq!(
                heightmap::read_raster_bytes("a.tif", &bytes, channel),
                heightmap::read_raster_bytes("a.png", &row_of(&pixels), channel),
            );
        }
    }
}

#[test]
fn integers_span_their_type_and_floats_are_clamped() {
    let tiff = |format: u16, bits: u16, data: &[u8]| {
        let file = Tiff::new([4, 1], data)
            .shorts(258, &[bits])
            .shorts(339, &[format]);
        levels("a.tif", &file.bytes(), Channel::Green)
    };
    let words = [0u16, 1, 40_001, 65_535];
    let floats = [-1.0f32, f32::NAN, 0.25, 7.0];
    assert_eq!(tiff(1, 16, bytemuck::cast_slice(&words)), words);
    assert_eq!(
        tiff(2, 16, bytemuck::cast_slice(&[-5i16, 0, 1, 32_767])),
        [0, 0, 2, 65_535]
    );
    assert_eq!(
        tiff(3, 32, bytemuck::cast_slice(&floats)),
        [0, 0, 16_384, 65_535]
    );
    for name in ["a.r16", "a.raw"] {
        assert_eq!(
            levels(name, bytemuck::cast_slice(&words), Channel::Grey),
            words
        );
    }
    for name in ["a.r8", "a.raw"] {
        assert_eq!(
            levels(name, &[0, 1, 2, 255], Channel::Grey),
            [0, 257, 514, 65_535]
        );
    }
    assert_eq!(
        levels("a.r32", bytemuck::cast_slice(&floats), Channel::Grey),
        [0, 0, 16_384, 65_535]
    );
    assert_eq!(
        levels("a.hgt", &[128, 0, 0, 0, 0, 1, 127, 255], Channel::Grey),
        [0, 0, 2, 65_535]
    );
}

#[test]
fn a_sample_with_no_data_has_no_weight() {
    let file = Tiff::new([2, 1], &[255, 1]).text(42113, "255");
    assert_eq!(levels("a.tif", &file.bytes(), Channel::Grey), [0, 257]);
}

#[test]
fn a_map_is_turned_north_up_as_its_heights_are() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    std::fs::write(&path, Tiff::new([1, 2], &[0, 255]).bytes()).unwrap();
    std::fs::write(path.with_extension("tfw"), "30 0 0 30 5000 5000").unwrap();
    let heights = heightmap::read(&path, &Default::default()).unwrap();
    assert_eq!(
        heights.samples(),
        &openacre_mesh_core::Samples::U16(vec![255, 0])
    );
    let weights = heightmap::read_raster(&path, Channel::Grey).unwrap();
    assert_eq!([weights.get(0, 0), weights.get(0, 1)], [1.0, 0.0]);
}

#[test]
fn a_missing_channel_or_an_oblong_raw_file_is_refused() {
    let read = |name, bytes: &[u8], channel| heightmap::read_raster_bytes(name, bytes, channel);
    assert_refused(
        read("a.tif", &Tiff::new([1, 1], &[1]).bytes(), Channel::Alpha),
        &["a.tif", "no alpha"],
    );
    assert_refused(read("a.r8", &[0; 4], Channel::Alpha), &["a.r8", "no alpha"]);
    assert_refused(read("a.r8", &[0; 6], Channel::Grey), &["a.r8", "square"]);
}

#[test]
#[cfg(not(feature = "exr"))]
fn without_its_feature_an_exr_is_refused_by_name() {
    let words = ["a.exr", "feature `exr`"];
    assert_refused(
        heightmap::read_bytes("a.exr", b"v/1\x01", &Default::default()),
        &words,
    );
    assert_refused(
        heightmap::read_raster_bytes("a.exr", b"v/1\x01", Channel::Grey),
        &words,
    );
}

#[test]
fn damaged_weight_maps_are_survived() {
    for file in in_both_orders([[1, 2, 3, 4]; 2]) {
        let bytes = file.shorts(262, &[2]).shorts(338, &[2]).bytes();
        for channel in [Channel::Grey, Channel::Alpha] {
            withstand("a.tif", &bytes, |bytes| {
                heightmap::read_raster_bytes("a.tif", bytes, channel).map(drop)
            });
        }
    }
}
