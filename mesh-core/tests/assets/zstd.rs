//! TIFF with ZSTD compression.

use openacre_mesh_core::Samples;
use openacre_mesh_core::heightmap::{self, Channel};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::damage::withstand;
use crate::samples::assert_refused;
use crate::tiff_file::Tiff;

const ZSTD: u16 = 50_000;

fn pack<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
    compress_to_vec(
        bytemuck::cast_slice::<T, u8>(values),
        CompressionLevel::Fastest,
    )
}

fn height(column: u32, row: u32) -> i16 {
    (column * column) as i16 - 40 * row as i16
}

/// 20 by 19 signed samples as differences, in tiles of 16 that overhang both edges.
fn tiled() -> Tiff {
    let tile = |[left, top]: [u32; 2]| {
        let difference = |at: u32| match (left + at % 16, top + at / 16) {
            (column, row) if column == left => height(column, row),
            (column, row) => height(column, row) - height(column - 1, row),
        };
        pack(&Vec::from_iter((0..256).map(difference)))
    };
    let file = Tiff::new([20, 19], &[])
        .shorts(258, &[16])
        .shorts(339, &[2])
        .shorts(317, &[2]);
    file.packed(
        ZSTD,
        Some(16),
        &[[0, 0], [16, 0], [0, 16], [16, 16]].map(tile),
    )
}

#[test]
fn tiles_of_differences_give_their_heights() {
    let expected = (0..20 * 19).map(|at| height(at % 20, at / 20));
    assert_eq!(
        tiled().read().unwrap().samples(),
        &Samples::I16(expected.collect())
    );
}

#[test]
fn strips_of_floats_give_their_heights_and_the_last_may_be_short() {
    let values = [1.5f32, -2.0, 300.25, 4.0, 5.0, 6.0];
    let file = Tiff::new([2, 3], &[]).shorts(339, &[3]).longs(278, &[2]);
    let wide = (file.clone().shorts(258, &[32])).packed(
        ZSTD,
        None,
        &[pack(&values[..4]), pack(&values[4..])],
    );
    let halves = [0x3e00u16, 0xc000, 0x5cb1, 0x4400, 0x4500, 0x4600];
    let narrow =
        (file.shorts(258, &[16])).packed(ZSTD, None, &[pack(&halves[..4]), pack(&halves[4..])]);
    for file in [wide, narrow] {
        assert_eq!(file.read().unwrap().samples(), &Samples::F32(values.into()));
    }
}

#[test]
fn a_mask_of_single_bits_marks_voids() {
    let mask = Tiff::new([9, 1], &[])
        .shorts(258, &[1])
        .shorts(262, &[4])
        .longs(254, &[4]);
    let mask = mask.packed(ZSTD, None, &[pack(&[0b1011_1111u8, 0])]);
    let field = Tiff::new([9, 1], &[7; 9]).then(mask).read().unwrap();
    assert_eq!(
        Vec::from_iter((0..9).filter(|&at| field.is_hole(at, 0))),
        [1, 8]
    );
}

#[test]
fn a_small_file_cannot_unpack_to_gigabytes() {
    // Each block of four bytes repeats one byte 128 Ki times, within a window of 128 MiB.
    let bomb = [
        [0x28, 0xb5, 0x2f, 0xfd, 0, 0x88].into(),
        [2, 0, 0x10, 7].repeat(10_000),
    ]
    .concat();
    let file = |size, tile| Tiff::new(size, &[]).packed(ZSTD, tile, std::slice::from_ref(&bomb));
    assert_refused(
        file([2, 2], None).read(),
        &["a.tif", "column 0, row 0", "more than its strip"],
    );
    assert_refused(file([36_000; 2], None).read(), &["a.tif", "far more data"]);
    assert_refused(
        file([2, 2], Some(36_000)).read(),
        &["a.tif", "far more data"],
    );
}

#[test]
fn a_wrong_checksum_is_refused() {
    let mut frame = pack(&[1u8, 2, 3, 4]);
    *frame.last_mut().unwrap() ^= 1;
    assert_refused(
        Tiff::new([2, 2], &[]).packed(ZSTD, None, &[frame]).read(),
        &["a.tif", "checksum"],
    );
}

#[test]
fn damaged_files_are_survived() {
    let bytes = tiled().bytes();
    withstand("a.tif", &bytes, |bytes| {
        heightmap::read_bytes("a.tif", bytes, &Default::default()).map(drop)
    });
    withstand("a.tif", &bytes, |bytes| {
        heightmap::read_raster_bytes("a.tif", bytes, Channel::Grey).map(drop)
    });
}
