//! What TIFF's and GeoTIFF's tags mean, on files that are put together tag by tag.

use openacre_mesh_core::Samples;
use openacre_mesh_core::heightmap::{self, Settings};

use crate::samples::assert_refused;
use crate::tiff_file::Tiff;

/// Two pixels, with their bands side by side and then in planes.
pub(crate) fn in_both_orders<const N: usize>(pixels: [[u8; N]; 2]) -> [Tiff; 2] {
    let planes: [_; N] = std::array::from_fn(|band| pixels.map(|pixel| pixel[band]));
    let planar = (Tiff::new([2, 1], planes.as_flattened()).shorts(284, &[2]))
        .longs(273, &[8, 10, 12, 14][..N])
        .longs(279, &[2; N]);
    [Tiff::new([2, 1], pixels.as_flattened()), planar].map(|it| it.shorts(277, &[N as u16]))
}

#[test]
fn samples_that_are_drawn_with_white_as_zero_keep_their_values() {
    let file = Tiff::new([2, 1], &[3, 200]).shorts(262, &[0]);
    for file in [file.clone(), file.tiled([2, 1], 1)] {
        assert_eq!(file.read().unwrap().samples(), &Samples::U16(vec![3, 200]));
    }
}

#[test]
fn a_transparent_sample_is_a_void() {
    for file in in_both_orders([[9, 255], [0, 0]]) {
        let field = file.shorts(338, &[2]).read().unwrap();
        assert_eq!(field.range(), [9.0; 2]);
        assert!(field.is_hole(1, 0) && !field.is_hole(0, 0));
    }
}

#[test]
fn colour_in_any_band_is_refused_and_grey_in_three_is_read() {
    for file in in_both_orders([[5; 3], [7; 3]]) {
        assert_eq!(file.shorts(262, &[2]).read().unwrap().range(), [5.0, 7.0]);
    }
    for pixel in [[7, 8, 7], [7, 7, 8]] {
        for file in in_both_orders([[5; 3], pixel]) {
            assert_refused(file.shorts(262, &[2]).read(), &["a.tif", "colour"]);
        }
    }
}

#[test]
fn the_third_pixel_scale_counts_where_there_is_a_vertical_system() {
    let scale_with = |keys: &[[u16; 2]]| {
        let file = Tiff::new([1, 1], &[1]).located([2.0, 2.0, 0.1], [0.0; 2], keys);
        file.read().unwrap().height_scale
    };
    assert_eq!(scale_with(&[[3072, 32610], [4096, 5703]]), Some(0.1));
    assert_eq!(scale_with(&[[3072, 32610]]), None);
}

#[test]
fn a_system_whose_unit_is_not_known_gives_no_spacing() {
    let spacing_in = |code| {
        let file = Tiff::new([1, 1], &[1]).located([3.0; 3], [0.0; 2], &[[1024, 1], [3072, code]]);
        file.read().unwrap().spacing
    };
    assert_eq!([32610, 1999].map(spacing_in), [Some([3.0; 2]), None]);
}

#[test]
fn tiles_overlap_as_their_coordinates_say_and_a_wrong_order_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let tile = |left: u8, top: u8| {
        let data: Vec<u8> = (0..25)
            .map(|at| left + at % 5 + 10 * (top + at / 5))
            .collect();
        let corner = [500.0 + 2.0 * f64::from(left), 900.0 - 2.0 * f64::from(top)];
        let file = Tiff::new([5, 5], &data).located([2.0; 3], corner, &[]);
        let path = folder.path().join(format!("{left}_{top}.tif"));
        std::fs::write(&path, file.bytes()).unwrap();
        Some(path)
    };
    let join = |rows: &[Vec<_>]| heightmap::read_grid(rows, &Settings::default());
    let field = join(&[0, 3].map(|top| vec![tile(0, top), tile(2, top), tile(4, top)])).unwrap();
    let whole = (0..9 * 8).map(|at| at % 9 + 10 * (at / 9));
    assert_eq!(field.samples(), &Samples::U16(whole.collect()));
    assert_refused(join(&[vec![tile(5, 0), tile(0, 0)]]), &["0_0.tif", "west"]);
    assert_refused(
        join(&[vec![tile(0, 0)], vec![tile(0, 8)]]),
        &["3 samples south"],
    );
    assert_eq!(join(&[vec![tile(0, 0), tile(0, 0)]]).unwrap().columns(), 10);
}

#[test]
fn a_tile_of_many_kilobytes_is_unpacked_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    for levels in [2, 40, 255] {
        let data = Vec::from_iter((0..256 * 256).map(|_| random.u8(..levels)));
        let field = Tiff::new([256; 2], &data)
            .tiled([256; 2], 1)
            .read()
            .unwrap();
        let expected = data.into_iter().map(u16::from).collect();
        assert!(field.samples() == &Samples::U16(expected));
    }
}

#[test]
fn padding_counts_against_the_limit_on_what_is_unpacked() {
    let file = Tiff::new([1, 1000], &[0; 1 << 20]).tiled([1 << 20, 1], 1000);
    assert_refused(file.read(), &["a.tif", "far more data"]);
}

#[test]
fn a_broken_link_to_a_next_image_does_not_spoil_the_first() {
    let mut bytes = Tiff::new([2, 1], &[3, 200]).bytes();
    *bytes.last_mut().unwrap() = 0x7f;
    let field = heightmap::read_bytes("a.tif", &bytes, &Settings::default()).unwrap();
    assert_eq!(field.range(), [3.0, 200.0]);
}

#[test]
#[cfg(not(feature = "zstd"))]
fn without_its_feature_zstd_is_refused_by_name() {
    let file = Tiff::new([2, 1], &[3, 200]).shorts(259, &[50_000]);
    assert_refused(file.read(), &["a.tif", "feature `zstd`"]);
}
