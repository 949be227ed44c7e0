use std::io::Cursor;

use openacre_mesh_core::heightmap::{self, ByteOrder, Channel, Format, Settings, Voids};
use openacre_mesh_core::{Heightfield, Samples};
use png::{BitDepth, ColorType};
use tiff::encoder::{Compression, DeflateLevel, TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::samples::{assert_near, assert_refused, png, quadrants};

fn read(name: &str, bytes: &[u8]) -> Heightfield {
    heightmap::read_bytes(name, bytes, &Settings::default()).unwrap()
}

fn heights(field: &Heightfield) -> Vec<f32> {
    let mut all = vec![0.0; field.columns() * field.rows()];
    all.chunks_mut(field.columns())
        .enumerate()
        .for_each(|(row, out)| field.read_row(row, 0, out));
    all
}

fn with_holes() -> Settings {
    let mut settings = Settings::default();
    settings.voids = Voids::Holes;
    settings
}

fn srtm(values: &[i16]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_be_bytes())
        .collect()
}

/// Three columns and two rows, a strip a row. `keys` are GeoTIFF's, as pairs of id and code.
pub(crate) fn geotiff(
    values: [f32; 6],
    compression: Compression,
    scale: [f64; 2],
    north: f64,
    keys: &[[u16; 2]],
) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes)
        .unwrap()
        .with_compression(compression);
    let mut image = encoder.new_image::<colortype::Gray32Float>(3, 2).unwrap();
    image.rows_per_strip(1).unwrap();
    let directory: Vec<u16> = [1, 1, 0, keys.len() as u16]
        .into_iter()
        .chain(keys.iter().flat_map(|&[id, code]| [id, 0, 1, code]))
        .collect();
    let tags = image.encoder();
    tags.write_tag(Tag::ModelPixelScaleTag, &[scale[0], scale[1], 0.0][..])
        .unwrap();
    tags.write_tag(
        Tag::ModelTiepointTag,
        &[0.0, 0.0, 0.0, 10.0, north, 0.0][..],
    )
    .unwrap();
    tags.write_tag(Tag::GeoKeyDirectoryTag, &directory[..])
        .unwrap();
    tags.write_tag(Tag::GdalNodata, "-7.5").unwrap();
    image.write_data(&values).unwrap();
    bytes.into_inner()
}

/// A big-endian TIFF of 20 by 18 signed samples in tiles of 16, whose last tile is not stored.
pub(crate) fn tiled_tiff() -> Vec<u8> {
    let (offsets_at, lengths_at, data_at) = (134, 150, 166);
    let fields = [
        (256, 20),
        (257, 18),
        (258, 16),
        (259, 1),
        (262, 1),
        (322, 16),
        (323, 16),
        (324, offsets_at),
        (325, lengths_at),
        (339, 2),
    ];
    let mut bytes = b"MM\0*\0\0\0\x08\0\x0a".to_vec();
    for (tag, value) in fields {
        let words = if matches!(tag, 324 | 325) {
            [tag, 4, 0, 4, 0, value]
        } else {
            [tag, 3, 0, 1, value, 0]
        };
        bytes.extend(words.map(u16::to_be_bytes).as_flattened());
    }
    bytes.extend(
        [
            0,
            data_at,
            data_at + 512,
            data_at + 1024,
            0,
            512,
            512,
            512,
            0,
        ]
        .map(u32::to_be_bytes)
        .as_flattened(),
    );
    for (left, top) in [(0, 0), (16, 0), (0, 16)] {
        bytes.extend(srtm(
            &(0..256)
                .map(|at| left + at % 16 - 100 * (top + at / 16))
                .collect::<Vec<_>>(),
        ));
    }
    bytes
}

#[test]
fn png_heights_keep_their_stored_values_in_two_bytes() {
    let values = vec![0, 1, 256, 65_535, 32_768, 7];
    let field = read("A.PNG", &heightmap::encode_png16(3, 2, &values).unwrap());
    assert_eq!(
        (field.columns(), field.get(0, 1), field.samples()),
        (3, 65_535.0, &Samples::U16(values))
    );
    assert_eq!(
        heights(&read(
            "a.png",
            &heightmap::encode_png8(2, 1, &[3, 255]).unwrap()
        )),
        [3.0, 255.0]
    );
    assert_eq!(
        heights(&read(
            "a.png",
            &png(
                [2, 1],
                ColorType::Rgba,
                BitDepth::Eight,
                &[],
                &[9, 9, 9, 255, 0, 0, 0, 0]
            )
        )),
        [9.0, 9.0]
    );
    assert_refused(
        heightmap::read_bytes("map.png", &quadrants().bytes, &Settings::default()),
        &["map.png", "colour"],
    );
    assert_refused(heightmap::encode_png16(2, 2, &[0; 3]), &["3 samples"]);
}

#[test]
fn raw_files_are_square_unless_a_size_is_given() {
    assert_eq!(
        heights(&read("a.R16", &[1, 0, 2, 0, 3, 0, 0, 1])),
        [1.0, 2.0, 3.0, 256.0]
    );
    assert_eq!(read("a.raw", &[7; 9]).samples(), &Samples::U16(vec![7; 9]));
    assert_eq!(heights(&read("a.r32", &1.5f32.to_le_bytes())), [1.5]);
    let (mut settings, bytes) = (Settings::default(), [0, 1, 1, 0]);
    assert_refused(
        heightmap::read_bytes("a.raw", &bytes, &settings),
        &["a.raw", "4 bytes", "size"],
    );
    (settings.raw_size, settings.raw_byte_order) = (Some([2, 1]), ByteOrder::Big);
    assert_eq!(
        heights(&heightmap::read_bytes("a.raw", &bytes, &settings).unwrap()),
        [1.0, 256.0]
    );
    settings.raw_size = Some([usize::MAX, 3]);
    assert_refused(
        heightmap::read_bytes("a.raw", &bytes, &settings),
        &["a.raw", "4 bytes is not"],
    );
}

#[test]
fn rows_that_run_north_are_flipped_on_request() {
    let mut settings = Settings::default();
    (settings.flip_rows, settings.raw_size) = (true, Some([2, 3]));
    let field = heightmap::read_bytes("a.r8", &[1, 2, 3, 4, 5, 6], &settings).unwrap();
    assert_eq!(heights(&field), [5.0, 6.0, 3.0, 4.0, 1.0, 2.0]);
}

#[test]
fn srtm_spacing_follows_the_latitude_in_the_name() {
    let spacing = |name| read(name, &srtm(&[1, 2, 3, -4])).spacing;
    // The length of a degree at 0.5 and at 60.5 degrees.
    assert_near(
        &spacing("s01e010.hgt").unwrap(),
        &[111_315.0, 110_574.0],
        5.0,
    );
    assert_near(
        &spacing("dem/N60W001.SRTMGL3.HGT").unwrap(),
        &[54_954.0, 111_421.0],
        5.0,
    );
    assert_eq!(spacing("N60W001/hills.hgt"), None);
}

#[test]
fn geotiff_units_become_metres() {
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.5];
    let place = |scale, north, keys: &[[u16; 2]]| {
        read(
            "a.tif",
            &geotiff(values, Compression::Uncompressed, scale, north, keys),
        )
    };
    assert_near(
        &place([0.001; 2], 45.001, &[[1024, 2]]).spacing.unwrap(),
        &[78.847, 111.132],
        0.001,
    );
    let feet = place([10.0, 20.0], 0.0, &[[1024, 1], [3076, 9002], [4099, 9002]]);
    assert_eq!(
        (feet.spacing, feet.height_scale),
        (Some([3.048, 6.096]), Some(0.3048))
    );
    // This northing is at 60 degrees, where the map is stretched to twice the ground.
    assert_near(
        &place([10.0; 2], 8_399_738.0, &[[1024, 1], [3072, 3857]])
            .spacing
            .unwrap(),
        &[5.0; 2],
        0.001,
    );
    // GDAL ignores the sign of this scale.
    assert_eq!(heights(&place([1.0, -1.0], 0.0, &[])), values);
}

#[test]
fn every_kind_of_void_is_filled_or_left_as_a_hole() {
    for compression in [
        Compression::Uncompressed,
        Compression::Lzw,
        Compression::Deflate(DeflateLevel::Fast),
        Compression::Packbits,
    ] {
        let bytes = geotiff(
            [f32::NAN, 12.0, -7.5, f32::MIN, -32_768.0, f32::INFINITY],
            compression,
            [1.0; 2],
            0.0,
            &[],
        );
        let (filled, holed) = (
            read("a.tif", &bytes),
            heightmap::read_bytes("a.tif", &bytes, &with_holes()).unwrap(),
        );
        assert_eq!(
            (filled.range(), holed.range(), filled.has_holes()),
            ([12.0; 2], [12.0; 2], false)
        );
        assert_eq!(
            (0..6)
                .filter(|at| !holed.is_hole(at % 3, at / 3))
                .collect::<Vec<_>>(),
            [1]
        );
    }
    assert_refused(
        heightmap::read_bytes("sea.hgt", &srtm(&[i16::MIN; 4]), &with_holes()),
        &["sea.hgt", "void"],
    );
}

#[test]
fn tiff_tiles_land_in_place_and_an_unstored_one_is_zero() {
    let field = heightmap::read_bytes("a.tif", &tiled_tiff(), &with_holes()).unwrap();
    assert!(matches!(field.samples(), Samples::I16(_)) && !field.has_holes());
    for (column, row) in (0..20 * 18).map(|at| (at % 20, at / 20)) {
        let is_stored = column < 16 || row < 16;
        let expected = f32::from(is_stored) * (column as f32 - 100.0 * row as f32);
        assert_eq!(field.get(column, row), expected);
    }
}

#[test]
fn a_void_in_a_slope_is_filled_with_that_slope() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (side, [dx, dz]) = (
            random.i16(50..90),
            [random.i16(-30..30), random.i16(-30..30)],
        );
        let ([left, top], reach) = ([random.i16(1..10), random.i16(1..10)], random.i16(1..40));
        let plane: Vec<i16> = (0..side * side)
            .map(|at| at % side * dx + at / side * dz)
            .collect();
        let is_void = |at: i16| {
            (left..left + reach).contains(&(at % side)) && (top..top + reach).contains(&(at / side))
        };
        let stored: Vec<i16> = (0..)
            .zip(&plane)
            .map(|(at, &height)| if is_void(at) { i16::MIN } else { height })
            .collect();
        let found = heights(&read("a.hgt", &srtm(&stored)));
        for (at, (found, &height)) in (0..).zip(found.into_iter().zip(&plane)) {
            // Half of one sample's rise, and the rounding to whole metres.
            let slack = if is_void(at) {
                f32::from(dx.abs() + dz.abs()) / 2.0 + 2.0
            } else {
                0.0
            };
            assert!(
                (found - f32::from(height)).abs() <= slack,
                "seed {seed}: {found} for {height}"
            );
        }
    }
}

#[test]
fn a_grid_of_files_equals_the_map_that_it_was_cut_from() {
    let folder = tempfile::tempdir().unwrap();
    let height = |column: usize, row: usize| (column * column + 50 * row) as u16;
    for (side, overlap) in [(5, 1), (4, 1), (4, 0), (5, 0)] {
        let tile = |x: usize, z: usize| {
            let values: Vec<_> = (0..side * side)
                .map(|at| {
                    height(
                        x * (side - overlap) + at % side,
                        z * (side - overlap) + at / side,
                    )
                })
                .collect();
            let path = folder.path().join(format!("{side}_{x}_{z}.png"));
            std::fs::write(&path, heightmap::encode_png16(side, side, &values).unwrap()).unwrap();
            Some(path)
        };
        let mut tiles = [
            vec![tile(0, 0), tile(1, 0), tile(2, 0)],
            vec![tile(0, 1), tile(1, 1), None],
        ];
        let field = heightmap::read_grid(&tiles, &with_holes()).unwrap();
        assert_eq!(
            (field.columns(), field.rows()),
            (3 * side - 2 * overlap, 2 * side - overlap)
        );
        for (column, row) in
            (0..field.columns()).flat_map(|column| (0..field.rows()).map(move |row| (column, row)))
        {
            assert_eq!(
                field.is_hole(column, row),
                column >= 2 * side - overlap && row >= side
            );
            assert!(
                field.is_hole(column, row)
                    || field.get(column, row) == f32::from(height(column, row))
            );
        }
        let odd_one = folder.path().join("odd.r16");
        std::fs::write(&odd_one, [0; 8]).unwrap();
        tiles[1][2] = Some(odd_one);
        assert_refused(
            heightmap::read_grid(&tiles, &with_holes()),
            &["odd.r16", "2 columns"],
        );
    }
}

#[test]
fn masks_come_from_any_channel_depth_or_palette() {
    let levels = |bytes: &[u8], channel| {
        let raster = heightmap::read_raster_bytes("a.png", bytes, channel).unwrap();
        (0..raster.columns())
            .map(|column| raster.level(column, raster.rows() - 1))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        levels(
            &png(
                [3, 1],
                ColorType::Grayscale,
                BitDepth::One,
                &[],
                &[0b1010_0000]
            ),
            Channel::Grey
        ),
        [65_535, 0, 65_535]
    );
    assert_eq!(
        levels(
            &png(
                [2, 1],
                ColorType::Grayscale,
                BitDepth::Two,
                &[],
                &[0b0111_0000]
            ),
            Channel::Red
        ),
        [21_845, 65_535]
    );
    assert_eq!(
        levels(
            &png(
                [2, 1],
                ColorType::Indexed,
                BitDepth::Four,
                &[0, 1, 0, 0, 255, 0],
                &[0x10]
            ),
            Channel::Green
        ),
        [65_535, 257]
    );
    assert_eq!(
        levels(
            &png(
                [1, 1],
                ColorType::Rgb,
                BitDepth::Sixteen,
                &[],
                &[0, 0, 0, 0, 1, 2]
            ),
            Channel::Blue
        ),
        [258]
    );
    assert_eq!(levels(&quadrants().bytes, Channel::Alpha), [65_535, 0]);

    let ramp = heightmap::encode_png8(2, 1, &[0, 255]).unwrap();
    assert_refused(
        heightmap::read_raster_bytes("a.png", &ramp, Channel::Alpha),
        &["a.png", "no alpha"],
    );
    let raster = heightmap::read_raster_bytes("a.png", &ramp, Channel::Grey).unwrap();
    assert_eq!(
        [-1.0, 0.25, 1.0].map(|u| raster.sample([u, 0.5])),
        [0.0, 0.25, 1.0]
    );
}

/// A little-endian TIFF of 3 by 16 samples of 32 bits, in one LZW tile of 16 by 16.
pub(crate) fn lzw_tile(format: u16, predictor: u16, tile: &[u8]) -> Vec<u8> {
    let packed = weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8)
        .encode(tile)
        .unwrap();
    let fields = [
        (256, 3),
        (257, 16),
        (258, 32),
        (259, 5),
        (262, 1),
        (317, predictor),
        (322, 16),
        (323, 16),
        (324, 146),
        (325, packed.len() as u16),
        (339, format),
    ];
    let entries = fields.map(|(tag, value)| [tag, 3, 1, 0, value, 0].map(u16::to_le_bytes));
    [
        b"II*\0\x08\0\0\0\x0b\0",
        entries.as_flattened().as_flattened(),
        &[0; 4],
        &packed,
    ]
    .concat()
}

#[test]
fn lzw_tiles_at_the_edge_are_read_with_each_predictor() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let rows = [(); 16].map(|()| {
            std::array::from_fn::<i32, 16, _>(
                |at| if at < 3 { random.i32(-9_000..9_000) } else { 0 },
            )
        });
        let expected: Vec<f32> = rows
            .iter()
            .flat_map(|row| &row[..3])
            .map(|&height| height as f32)
            .collect();
        let before = |at: usize| at.checked_sub(1);
        let plain = rows.map(|row| row.map(|height| (height as f32).to_le_bytes()));
        let differences = rows.map(|row| {
            std::array::from_fn::<_, 16, _>(|at| {
                (row[at] - before(at).map_or(0, |at| row[at])).to_le_bytes()
            })
        });
        let planes = plain.map(|row| {
            let byte = |at: usize| row[at % 16][3 - at / 16];
            std::array::from_fn::<_, 64, _>(|at| byte(at).wrapping_sub(before(at).map_or(0, byte)))
        });
        for file in [
            lzw_tile(3, 1, plain.as_flattened().as_flattened()),
            lzw_tile(2, 2, differences.as_flattened().as_flattened()),
            lzw_tile(3, 3, planes.as_flattened()),
        ] {
            assert_eq!(heights(&read("a.tif", &file)), expected, "seed {seed}");
        }
    }
}

#[test]
fn a_unit_that_only_the_systems_name_gives_is_found() {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    let mut image = encoder.new_image::<colortype::Gray16>(1, 1).unwrap();
    let tags = image.encoder();
    tags.write_tag(Tag::ModelPixelScaleTag, &[10.0, 10.0, 0.0][..])
        .unwrap();
    tags.write_tag(
        Tag::GeoAsciiParamsTag,
        "NAD83(HARN) / Arizona East (ft) + NAVD88 height (m)|",
    )
    .unwrap();
    image.write_data(&[5]).unwrap();
    let field = read("a.tif", bytes.get_ref());
    assert_eq!(
        (field.spacing, field.height_scale),
        (Some([3.048; 2]), Some(1.0))
    );
}

#[test]
fn an_extension_names_a_format_in_any_letter_case() {
    for (name, format) in [
        ("a.PNG", Some(Format::Png)),
        ("maps/a.tiff", Some(Format::Tiff)),
        ("N44W072.hgt", Some(Format::Srtm)),
        ("a.R16", Some(Format::Raw)),
        ("a.hgt.zip", None),
        ("raw", None),
    ] {
        assert_eq!(Format::of(name), format, "{name}");
    }
}
