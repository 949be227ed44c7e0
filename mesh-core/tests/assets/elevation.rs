//! Elevation comes out as GDAL reads it, or is refused by name.

use std::path::PathBuf;

use openacre_mesh_core::heightmap::{self, Settings, Voids};
use openacre_mesh_core::{Error, Heightfield};
use tempfile::TempDir;

use crate::samples::{assert_near, assert_refused};
use crate::tiff_file::Tiff;

const UTM: [[u16; 2]; 2] = [[1024, 1], [3072, 32618]];
const SURVEY_FOOT: f64 = 1200.0 / 3937.0;
/// Of 60° north, in Web Mercator and on the ellipsoid.
const WEB_NORTHING: f64 = 8_399_737.89;
const WORLD_NORTHING: f64 = 8_362_698.55;

fn six() -> Tiff {
    Tiff::new([3, 2], &[1, 2, 3, 4, 5, 6])
}

fn in_utm(file: Tiff) -> Tiff {
    file.located([10.0, 10.0, 0.0], [5e5, 4e6], &UTM)
}

/// Row after row, with NaN for a void.
fn metres(field: &Heightfield) -> Vec<f64> {
    let scale = field.default_height_scale().unwrap();
    let height = |column, row| {
        if field.is_hole(column, row) {
            f64::NAN
        } else {
            f64::from(field.get(column, row)) * scale + field.height_offset
        }
    };
    let rows = 0..field.rows();
    (rows.flat_map(|row| (0..field.columns()).map(move |column| height(column, row)))).collect()
}

fn voids(field: &Heightfield) -> Vec<usize> {
    let heights = metres(field);
    Vec::from_iter((0..heights.len()).filter(|&at| heights[at].is_nan()))
}

fn first_height(file: Tiff) -> f64 {
    metres(&file.read().unwrap())[0]
}

fn with_holes() -> Settings {
    let mut settings = Settings::default();
    settings.voids = Voids::Holes;
    settings
}

fn written(files: &[(&str, &[u8])]) -> (TempDir, Vec<Option<PathBuf>>) {
    let folder = tempfile::tempdir().unwrap();
    let write = |(name, bytes): &(&str, &[u8])| {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        Some(folder.path().join(name))
    };
    let paths = files.iter().map(write).collect();
    (folder, paths)
}

/// Reads the first file, with the others beside it.
fn read_among(files: &[(&str, &[u8])]) -> Result<Heightfield, Error> {
    let (_folder, paths) = written(files);
    heightmap::read(paths[0].as_ref().unwrap(), &with_holes())
}

/// Joins files in a grid with so many columns.
fn join(columns: usize, files: &[(&str, &[u8])]) -> Result<Heightfield, Error> {
    let (_folder, paths) = written(files);
    let rows = Vec::from_iter(paths.chunks(columns).map(Vec::from));
    heightmap::read_grid(&rows, &with_holes())
}

#[test]
fn the_first_bands_own_scale_offset_and_unit_give_its_heights() {
    let items = [(1, "scale", "7"), (0, "scale", "0.5"), (0, "offset", "100")];
    assert_eq!(first_height(in_utm(six()).items(&items)), 100.5);
    assert_eq!(first_height(in_utm(six()).items(&items[..1])), 1.0);
    for (unit, expected) in [
        ("mm", 0.001),
        ("Centimeters", 0.01),
        ("Foot_US", SURVEY_FOOT),
        ("US survey foot", SURVEY_FOOT),
        ("feet", 0.3048),
        ("fathoms", 1.8288),
        ("meters above sea level", 1.0),
    ] {
        let file = in_utm(six()).items(&[(0, "offset", "9"), (0, "unittype", unit)]);
        assert_near(&[first_height(file)], &[10.0 * expected], 1e-9);
    }
}

#[test]
fn a_unit_or_a_scale_that_is_not_understood_is_named() {
    let field = in_utm(six()).items(&[(0, "unittype", "0.1 m")]).read();
    assert_refused(field.unwrap().default_height_scale(), &["0.1 m"]);
    let shifted = in_utm(six()).items(&[(0, "unittype", "cubit"), (0, "offset", "5")]);
    assert_refused(shifted.read(), &["a.tif", "cubit"]);
    assert_refused(
        six().items(&[(0, "scale", "big")]).read(),
        &["a.tif", "big"],
    );
    assert_refused(six().items(&[(0, "scale", "0")]).read(), &["scale of 0"]);
}

#[test]
fn a_vertical_system_gives_the_unit_and_turns_depths_over() {
    for (code, expected) in [
        (5703, 1.0),
        (6130, 0.3048),
        (5715, -1.0),
        (6358, -SURVEY_FOOT),
    ] {
        let file = six().located([1.0; 3], [0.0; 2], &[UTM[0], UTM[1], [4096, code]]);
        assert_eq!(first_height(file), expected, "{code}");
    }
    let file = six().located([1.0, 1.0, 0.5], [0.0; 2], &[UTM[0], UTM[1], [4096, 5703]]);
    let tied = file.with(33922, 12, &[0.0, 0.0, 10.0, 0.0, 0.0, 200.0]);
    assert_eq!(first_height(tied), 195.5);
}

#[test]
fn levels_too_large_to_be_metres_have_no_default_scale() {
    let read = |top| {
        let png = heightmap::encode_png16(2, 1, &[0, top]).unwrap();
        heightmap::read_bytes("a.png", &png, &Settings::default()).unwrap()
    };
    assert_eq!(read(8_848).default_height_scale(), Ok(1.0));
    assert_refused(read(65_535).default_height_scale(), &["no unit", "65535"]);
}

#[test]
fn a_code_alone_gives_the_unit_of_length() {
    for (code, unit) in [(26743, SURVEY_FOOT), (2222, 0.3048), (2180, 1.0)] {
        let file = six().located([10.0; 3], [0.0; 2], &[[1024, 1], [3072, code]]);
        assert_near(
            &file.read().unwrap().spacing.unwrap(),
            &[10.0 * unit; 2],
            1e-9,
        );
    }
}

#[test]
fn every_spelling_of_mercator_is_corrected_for_its_stretch() {
    // The map's middle is one step south of its corner.
    let at = |y: f64, keys: &[[u16; 2]]| six().located([10.0; 3], [0.0, y + 10.0], keys);
    let own = [[1024, 1], [3072, 32767], [3075, 7], [3076, 9001]];
    let esri = r#"x|ESRI PE String = PROJCS["x",GEOGCS["y",SPHEROID["z",6378137.0,298.257223563]],
        PROJECTION["Mercator_Auxiliary_Sphere"],PARAMETER["False_Northing",0.0],UNIT["Meter",1.0]]|"#;
    // On the ellipsoid, the parallel at 60° is 0.50126 of the equator.
    for (file, expected) in [
        (at(WEB_NORTHING, &[[1024, 1], [3072, 3857]]), 5.0),
        (at(WEB_NORTHING, &[[1024, 32767]]).text(34737, esri), 5.0),
        (
            at(WEB_NORTHING, &[[1024, 1]]).text(34737, "WGS_1984_Web_Mercator|"),
            5.0,
        ),
        (at(WORLD_NORTHING, &[[1024, 1], [3072, 3395]]), 5.0126),
        (at(WORLD_NORTHING, &[[1024, 1], [3072, 54004]]), 5.0126),
        (at(-WORLD_NORTHING, &[[1024, 1], [3072, 3832]]), 5.0126),
        (
            at(WORLD_NORTHING + 1e6, &own).parameters(&[(3083, 1e6)]),
            5.0126,
        ),
        (
            at(WORLD_NORTHING / 2.0, &own).parameters(&[(3092, 0.5)]),
            10.0252,
        ),
        (
            at(WORLD_NORTHING * 0.50126, &own).parameters(&[(3078, 60.0)]),
            10.0,
        ),
    ] {
        assert_near(
            &file.read().unwrap().spacing.unwrap(),
            &[expected; 2],
            0.001,
        );
    }
}

#[test]
fn an_equirectangular_map_and_one_of_mars_have_their_true_spacing() {
    let north = 6_378_137.0 * 60_f64.to_radians() + 10.0;
    let flat = six().located([10.0; 3], [0.0, north], &[[1024, 1], [3072, 4087]]);
    assert_near(
        &flat.read().unwrap().spacing.unwrap(),
        &[5.0126, 10.0083],
        0.001,
    );
    let mars = six().located([1.0; 3], [0.0, 1.0], &[[1024, 2], [2048, 32767]]);
    let mars = mars.parameters(&[(2057, 3_396_190.0), (2058, 3_396_190.0)]);
    assert_near(&mars.read().unwrap().spacing.unwrap(), &[59_274.7; 2], 0.1);
}

#[test]
fn a_window_has_the_spacing_of_its_own_latitude() {
    let file = Tiff::new([2, 62], &[1; 124]).located([1.0; 3], [0.0, 61.0], &[[1024, 2]]);
    let mut field = file.read().unwrap();
    let spacing = |field: &Heightfield, top| field.part([0, top], [2, 2]).unwrap().spacing.unwrap();
    // The length of a degree at 60° and at the equator.
    assert_near(&spacing(&field, 0), &[55_800.0, 111_412.0], 5.0);
    assert_near(&spacing(&field, 60), &[111_319.0, 110_574.0], 5.0);
    field.spacing = Some([3.0; 2]);
    assert_eq!(spacing(&field, 0), [3.0; 2]);
}

fn transformed(file: Tiff, column: [f64; 2], row: [f64; 2]) -> Tiff {
    let [x, y] = [0, 1].map(|axis| [column[axis], row[axis], 0.0, 5e5]);
    file.with(
        34264,
        12,
        [x, y, [0.0; 4], [0.0, 0.0, 0.0, 1.0]].as_flattened(),
    )
}

#[test]
fn a_flipped_or_turned_map_comes_out_with_north_at_the_top() {
    let (east, west, north, south) = ([2.0, 0.0], [-2.0, 0.0], [0.0, 3.0], [0.0, -3.0]);
    for (column, row, expected) in [
        (east, south, [1, 2, 3, 4, 5, 6]),
        (west, south, [3, 2, 1, 6, 5, 4]),
        (east, north, [4, 5, 6, 1, 2, 3]),
        (west, north, [6, 5, 4, 3, 2, 1]),
        (south, east, [1, 4, 2, 5, 3, 6]),
        (south, west, [4, 1, 5, 2, 6, 3]),
        (north, east, [3, 6, 2, 5, 1, 4]),
        (north, west, [6, 3, 5, 2, 4, 1]),
    ] {
        let field = transformed(six(), column, row).read().unwrap();
        assert_eq!(metres(&field), expected.map(f64::from));
        assert_eq!(field.spacing, Some([2.0, 3.0]));
        let holed = transformed(six().text(42113, "2"), column, row).read();
        assert_eq!(expected[voids(&holed.unwrap())[0]], 2);
    }
    let askew = transformed(six(), [2.0, 1.0], [1.0, -2.0]);
    assert_refused(askew.read(), &["a.tif", "rotated", "gdalwarp"]);
}

#[test]
fn a_mask_marks_voids_from_inside_the_file_or_beside_it() {
    let bits = Tiff::new([3, 2], &[0b1010_0000, 0b0110_0000]).shorts(258, &[1]);
    let overview = Tiff::new([2, 1], &[9, 9]).longs(254, &[1]);
    let inside = (six().then(overview)).then(bits.shorts(262, &[4]).longs(254, &[4]));
    assert_eq!(voids(&inside.read().unwrap()), [1, 3]);

    let flag = r#"<GDALMetadata><Item name="INTERNAL_MASK_FLAGS_1">2</Item></GDALMetadata>"#;
    let beside = |size| {
        let mask = Tiff::new(size, &[255, 255, 0, 255, 1, 0]).text(42112, flag);
        read_among(&[("a.tif", &six().bytes()), ("a.tif.msk", &mask.bytes())])
    };
    assert_eq!(voids(&beside([3, 2]).unwrap()), [2, 5]);
    assert_refused(beside([2, 3]), &["a.tif.msk", "2 by 3"]);
}

#[test]
fn an_alpha_band_counts_wherever_it_is_among_the_extra_ones() {
    let file = Tiff::new([2, 1], &[5, 0, 255, 7, 9, 0]).shorts(277, &[3]);
    assert_eq!(voids(&file.shorts(338, &[0, 2]).read().unwrap()), [1]);
}

#[test]
fn an_unstored_block_is_a_void_only_where_there_is_a_nodata_value() {
    let sparse = (six().longs(278, &[1]).longs(273, &[8, 0])).longs(279, &[3, 0]);
    assert_eq!(
        metres(&sparse.clone().read().unwrap())[2..],
        [3.0, 0.0, 0.0, 0.0]
    );
    assert_eq!(voids(&sparse.text(42113, "200").read().unwrap()), [3, 4, 5]);
}

#[test]
fn a_customary_nodata_value_is_a_height_among_others_like_it() {
    let signed = |values: [i16; 3]| {
        let file = Tiff::new([3, 1], bytemuck::cast_slice(&values));
        in_utm(file.shorts(258, &[16]).shorts(339, &[2]))
    };
    assert_eq!(voids(&signed([5, -9_999, -900]).read().unwrap()), [1]);
    assert_eq!(
        metres(&signed([5, -9_999, -9_980]).read().unwrap())[1],
        -9_999.0
    );
    let packed = signed([i16::MIN, 0, 9]).items(&[(0, "scale", "0.25")]);
    assert_eq!(first_height(packed), -8_192.0);
}

#[test]
fn an_aux_file_overrides_the_rasters_own_tags() {
    let aux = r#"<PAMDataset><SRS>LOCAL_CS["site",UNIT["foot",0.3048]]</SRS>
        <GeoTransform> 0, -100, 0, 0, 0, -200</GeoTransform>
        <PAMRasterBand band="2"><Scale>9</Scale></PAMRasterBand>
        <PAMRasterBand band="1"><NoDataValue>6.0E+00</NoDataValue><UnitType>km</UnitType>
        <Offset>1</Offset><Scale>2</Scale></PAMRasterBand></PAMDataset>"#;
    let raster = in_utm(six()).items(&[(0, "scale", "5")]).bytes();
    let field = read_among(&[("a.tif", &raster), ("a.tif.aux.xml", aux.as_bytes())]).unwrap();
    assert_near(&field.spacing.unwrap(), &[30.48, 60.96], 1e-9);
    assert_eq!((metres(&field)[0], voids(&field)), (7_000.0, vec![3]));
    let cut = read_among(&[("a.tif", &raster), ("a.tif.aux.xml", &aux.as_bytes()[..90])]);
    assert_refused(cut, &["a.tif.aux.xml", "XML"]);
}

#[test]
fn a_world_file_places_a_raster_in_the_system_of_its_prj() {
    let png = heightmap::encode_png8(3, 2, &[1, 2, 3, 4, 5, 6]).unwrap();
    let read = |world: &str, system: &str| {
        let [world, system] = [world, system].map(str::as_bytes);
        read_among(&[("a.png", &png), ("a.pgw", world), ("a.prj", system)]).unwrap()
    };
    let in_degrees = r#"GEOGCS["g",SPHEROID["s",6378137,298.257223563],UNIT["Degree",0.0174532925199433]],
        VERTCS["v",PARAMETER["Direction",-1.0],UNIT["Foot",0.3048]]"#;
    let field = read("0.001\r\n0\r\n0\r\n-0.001\r\n10\r\n45.0005\r\n", in_degrees);
    assert_near(&field.spacing.unwrap(), &[78.847, 111.132], 0.001);
    assert_eq!(metres(&field)[0], -0.3048);
    let version_2 = r#"PROJCRS["p",BASEGEOGCRS["g",ELLIPSOID["s",6378137,298.257223563,LENGTHUNIT["metre",1]]],
        CONVERSION["c",METHOD["Popular Visualisation Pseudo Mercator"]],CS[Cartesian,2],
        AXIS["x",east,LENGTHUNIT["metre",1]]]"#;
    let world = format!("10 0 0 -10 0 {}", WEB_NORTHING + 5.0);
    assert_near(&read(&world, version_2).spacing.unwrap(), &[5.0; 2], 0.001);
    assert_eq!(read(&world, "Projection GEOGRAPHIC").spacing, None);

    let alone = |file: Tiff, world: &str| {
        read_among(&[("a.tif", &file.bytes()), ("a.tfw", world.as_bytes())])
    };
    assert_eq!(
        alone(six(), "2 0 0 -3 0 0").unwrap().spacing,
        Some([2.0, 3.0])
    );
    assert_eq!(
        alone(in_utm(six()), "2 0 0 -3 0 0").unwrap().spacing,
        Some([10.0; 2])
    );
    assert_eq!(alone(six(), "0.01 0 0 -0.01 10 45").unwrap().spacing, None);
    assert_refused(alone(six(), "2 0 0"), &["a.tfw", "6 numbers"]);
}

#[test]
fn tiles_with_their_own_scale_offset_or_registration_meet() {
    let west = in_utm(six()).items(&[(0, "scale", "0.5")]).bytes();
    // Its coordinates are those of its first sample's centre.
    let east = six().located(
        [10.0; 3],
        [500_035.0, 3_999_995.0],
        &[UTM[0], [1025, 2], UTM[1]],
    );
    let east = east
        .items(&[(0, "scale", "2"), (0, "offset", "400")])
        .bytes();
    let field = join(2, &[("w.tif", &west), ("e.tif", &east)]).unwrap();
    assert_eq!(metres(&field)[..6], [0.5, 1.0, 1.5, 402.0, 404.0, 406.0]);
}

#[test]
fn a_tile_of_another_place_spacing_or_system_is_refused() {
    let west = in_utm(six()).bytes();
    for (step, x, code, cause) in [
        (10.0, 5e5, 32618, "west of its place"),
        (12.0, 500_030.0, 32618, "apart"),
        (10.0, 500_030.0, 32617, "another coordinate system"),
    ] {
        let east = six().located([step; 3], [x, 4e6], &[UTM[0], [3072, code]]);
        let joined = join(2, &[("w.tif", &west), ("e.tif", &east.bytes())]);
        assert_refused(joined, &["e.tif:", cause]);
    }
}

#[test]
fn srtm_tiles_must_lie_as_their_names_say() {
    let joined = |columns, names: [&str; 2]| join(columns, &names.map(|it| (it, &[1; 18][..])));
    for (columns, names, size) in [
        (2, ["N44W001.hgt", "N44E000.hgt"], (5, 3)),
        (2, ["S17E179.hgt", "S17W180.hgt"], (5, 3)),
        (1, ["N00E010.hgt", "S01E010.hgt"], (3, 5)),
    ] {
        let field = joined(columns, names).unwrap();
        assert_eq!((field.columns(), field.rows()), size);
    }
    for (columns, names, way) in [
        (2, ["N44W071.hgt", "N44W072.hgt"], "west"),
        (2, ["N44W072.hgt", "N44W070.hgt"], "east"),
        (2, ["N44W072.hgt", "N45W071.hgt"], "north"),
        (1, ["N44W072.hgt", "N45W072.hgt"], "north"),
    ] {
        assert_refused(joined(columns, names), &[names[1], way]);
    }
}
