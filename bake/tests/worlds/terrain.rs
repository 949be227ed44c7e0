//! Terrain comes out where it went in, and neighbours meet.

use std::collections::BTreeMap;

use fastrand::Rng;
use openacre::mesh_core::{Heightfield, Samples, heightmap};
use openacre::source::{HoleColor, Input, PaintLayer, Terrain};
use openacre::{World, WorldSource};

use crate::samples::*;

/// Position, normal, texture coordinates, and the weights that are not zero.
type Sample = ([f64; 3], [f32; 3], [f32; 2], Vec<(u32, u8)>);

/// Every sample by column and row. Cells that share one must agree on all of it, exactly.
fn samples(world: &World, terrain: &Terrain, context: &str) -> BTreeMap<[usize; 2], Sample> {
    let mut found = BTreeMap::new();
    each_cell(world, |cell, drawing| {
        let (patch, bounds) = (drawing.terrain.unwrap(), cell.bounds());
        for (at, ((local, normal), uv)) in patch
            .positions()
            .zip(patch.normals())
            .zip(patch.uvs())
            .enumerate()
        {
            let position = [0, 1, 2].map(|axis| cell.origin()[axis] + f64::from(local[axis]));
            assert!(
                (0..3).all(|axis| (bounds.min[axis]..=bounds.max[axis]).contains(&position[axis])),
                "{context}"
            );
            let place = [0, 1].map(|axis| {
                ((position[2 * axis] - terrain.origin[axis]) / terrain.spacing.unwrap()[axis])
                    .round() as usize
            });
            let weights = patch
                .layers()
                .map(Result::unwrap)
                .map(|layer| (layer.index, layer.weights[at]));
            let sample = (
                position,
                normal,
                uv,
                weights.filter(|&(_, weight)| weight > 0).collect(),
            );
            assert_eq!(
                *found.entry(place).or_insert(sample.clone()),
                sample,
                "{context}: a seam at {place:?}"
            );
        }
    });
    found
}

#[test]
fn every_sample_keeps_its_place_and_neighbours_agree_on_it() {
    for seed in 0..60 {
        let source = rough_world(&mut Rng::with_seed(seed));
        let terrain = source.terrain.as_ref().unwrap();
        let (field, spacing) = (
            contents(terrain.heightmap.as_ref().unwrap()),
            terrain.spacing.unwrap(),
        );
        let (columns, rows) = (field.columns(), field.rows());
        let point = |column: usize, row: usize| {
            let y = f64::from(field.get(column, row)) * terrain.height_scale.unwrap()
                + terrain.height_offset;
            [
                terrain.origin[0] + column as f64 * spacing[0],
                y,
                terrain.origin[1] + row as f64 * spacing[1],
            ]
        };
        let world = bake(&source);
        let found = samples(&world, terrain, &format!("seed {seed}"));
        assert_eq!(found.len(), columns * rows, "seed {seed}");
        for ([column, row], (position, normal, uv, weights)) in found {
            let near = |a: f64, b: f64| (a - b).abs() < 0.0006;
            assert!(
                (0..3).all(|axis| near(position[axis], point(column, row)[axis])),
                "seed {seed}"
            );
            assert!(
                near(uv[0].into(), column as f64 / (columns - 1) as f64)
                    && near(uv[1].into(), row as f64 / (rows - 1) as f64)
            );

            // Normals follow the heights as they are baked.
            let baked = |y: f64| (y * 1024.0).round_ties_even() / 1024.0;
            let slope = |a: [f64; 3], b: [f64; 3], axis: usize| {
                (baked(b[1]) - baked(a[1])) / (b[axis] - a[axis])
            };
            let along_x = slope(
                point(column.saturating_sub(1), row),
                point((column + 1).min(columns - 1), row),
                0,
            );
            let along_z = slope(
                point(column, row.saturating_sub(1)),
                point(column, (row + 1).min(rows - 1)),
                2,
            );
            let length = along_x.hypot(along_z).hypot(1.0);
            assert!(
                near(normal[0].into(), -along_x / length)
                    && near(normal[2].into(), -along_z / length),
                "seed {seed}"
            );

            let painted: Vec<_> = terrain
                .paint
                .iter()
                .map(|layer| contents(&layer.weights).sample(uv.map(f64::from)))
                .collect();
            let total = painted.iter().sum::<f32>().max(1.0);
            for (index, painted) in (0..).zip(painted) {
                let stored = weights
                    .iter()
                    .find(|weight| weight.0 == index)
                    .map_or(0, |weight| weight.1);
                assert!(
                    (f32::from(stored) - 255.0 * painted / total).abs() < 1.01,
                    "seed {seed}"
                );
            }
            assert!(
                weights
                    .iter()
                    .map(|weight| u32::from(weight.1))
                    .sum::<u32>()
                    <= 255,
                "seed {seed}"
            );
        }
        let mut triangles = 0;
        each_cell(&world, |_, drawing| {
            triangles += drawing.terrain.unwrap().triangles().count()
        });
        assert_eq!(
            triangles,
            2 * (columns - 1) * (rows - 1),
            "seed {seed}: a square is missing or doubled"
        );
    }
}

#[test]
fn terrain_is_cut_at_the_sample_nearest_to_each_border() {
    let mut source = on_grid(64.0);
    source.terrain = Some(ground([8, 2], 30.0, |_, _| 0));
    let mut spans: Vec<_> = cells(&bake(&source))
        .iter()
        .map(|cell| [cell.bounds.min[0], cell.bounds.max[0]])
        .collect();
    spans.sort_by(|a, b| a[0].total_cmp(&b[0]));
    assert_eq!(
        spans,
        [[0.0, 60.0], [60.0, 120.0], [120.0, 180.0], [180.0, 210.0]]
    );
}

#[test]
fn weights_that_fit_are_stored_as_painted_and_unused_layers_are_left_out() {
    let mut source = on_grid(4.0);
    let mut terrain = ground([9, 2], 1.0, |_, _| 0);
    terrain.paint.push(PaintLayer::new(
        "moss",
        raster(
            [9, 2],
            |column, _| if column < 3 { 101 + column as u8 } else { 0 },
        ),
    ));
    source.terrain = Some(terrain);
    each_cell(&bake(&source), |cell, drawing| {
        let expected =
            (cell.key().x == 0).then_some(&[101, 102, 103, 0, 0, 101, 102, 103, 0, 0][..]);
        assert_eq!(drawing.terrain.unwrap().weights("moss"), expected);
    });
}

#[test]
fn a_mask_of_any_size_removes_its_squares_and_a_cell_of_only_holes() {
    for (pixels, color) in [
        (4, HoleColor::White),
        (16, HoleColor::Black),
        (17, HoleColor::White),
        (64, HoleColor::White),
    ] {
        let mut source = on_grid(8.0);
        let mut terrain = ground([17, 17], 1.0, |_, _| 5);
        let is_hole = |column, row| column < pixels * 3 / 4 && row < pixels / 2;
        terrain.holes = Some(raster([pixels; 2], |column, row| {
            if is_hole(column, row) == (color == HoleColor::White) {
                255
            } else {
                0
            }
        }));
        terrain.hole_color = color;
        source.terrain = Some(terrain);
        let world = bake(&source);
        assert_eq!(world.cell_count(), 3, "{pixels} pixels");
        assert_eq!(
            exported(&world).meshes[0].area(),
            256.0 - 12.0 * 8.0,
            "{pixels} pixels"
        );
    }
}

#[test]
fn tiles_join_and_a_void_is_filled_or_left_as_a_hole() {
    let folder = tempfile::tempdir().unwrap();
    let mut east = [70; 25];
    east[12] = 9999;
    for (name, values) in [("west.png", [70; 25]), ("east.png", east)] {
        std::fs::write(
            folder.path().join(name),
            heightmap::encode_png16(5, 5, &values).unwrap(),
        )
        .unwrap();
    }
    for (voids, area) in [("fill", 32.0), ("holes", 28.0)] {
        let text = format!(
            "[terrain]\ntiles = [['west.png', 'east.png']]\nspacing = 1\nnodata = 9999\nvoids = '{voids}'"
        );
        let world = bake(&WorldSource::parse(&text, folder.path().join("w.toml")).unwrap());
        assert_eq!(world.bounds().unwrap().max, [8.0, 70.0, 4.0]);
        assert_eq!(exported(&world).meshes[0].area(), area, "{voids}");
    }
}

#[test]
fn the_default_grid_suits_the_spacing_that_the_heightmap_gives() {
    for (spacing, cell_size) in [(0.5, 64.0), (2.0, 64.0), (30.0, 1024.0)] {
        let mut field = Heightfield::new(2, 2, Samples::I16(vec![-10; 4])).unwrap();
        (field.spacing, field.height_scale) = (Some([spacing; 2]), Some(0.5));
        let mut source = WorldSource::default();
        source.terrain = Some(Terrain::new(Input::memory(field)));
        let world = bake(&source);
        assert_eq!(world.grids()[0].cell_size, cell_size);
        assert_eq!(world.bounds().unwrap().max, [spacing, -5.0, spacing]);
    }
}

#[test]
fn terrain_past_a_limit_is_refused_with_the_key_to_change() {
    let spike = Heightfield::new(2, 2, Samples::F32(vec![0.0, 0.0, 0.0, f32::MIN])).unwrap();
    let mut spiked = ground([2, 2], 1.0, |_, _| 0);
    spiked.heightmap = Some(Input::memory(spike));
    for (terrain, expected) in [
        (Terrain::new(field([2, 2], |_, _| 0)), "add `spacing`"),
        (ground([9, 1], 1.0, |_, _| 0), "9 by 1 samples"),
        (ground([3000, 2], 0.001, |_, _| 0), "smaller cell_size"),
        (ground([4200, 4200], 64.0, |_, _| 0), "17631601 cells"),
        (spiked, "set `nodata`"),
    ] {
        let mut source = on_grid(64.0);
        source.terrain = Some(terrain);
        let error = try_bake(&source).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_window_bakes_as_a_heightmap_that_was_cut_beforehand() {
    let height = |x: usize, z: usize| (x * 7 + z * z) as u16;
    let holed = |size: [usize; 2], [left, top]: [usize; 2]| {
        let values =
            (0..size[0] * size[1]).map(|at| height(left + at % size[0], top + at / size[0]));
        let mut field = Heightfield::new(size[0], size[1], Samples::U16(values.collect())).unwrap();
        field.punch_hole(9 - left, 6 - top);
        field.spacing = Some([2.0; 2]);
        let mut source = on_grid(8.0);
        source.terrain = Some(Terrain::new(Input::memory(field)));
        source
    };
    let (cut, mut whole) = (bake(&holed([11, 8], [5, 3])), holed([20, 15], [0, 0]));
    whole.terrain.as_mut().unwrap().window = Some([5, 3, 11, 8]);
    assert_eq!(bake(&whole).hash(), cut.hash());
    whole.terrain.as_mut().unwrap().window = Some([10, 3, 11, 8]);
    let error = try_bake(&whole).unwrap_err();
    assert!(
        error.contains("terrain.window") && error.contains("20 by 15"),
        "{error}"
    );
}

#[test]
fn swapped_bytes_and_foliage_that_grows_nowhere_get_warnings() {
    let folder = tempfile::tempdir().unwrap();
    let heights = (0..33 * 33).flat_map(|at: u16| (300 + at % 33 * 3).to_be_bytes());
    std::fs::write(folder.path().join("h.raw"), Vec::from_iter(heights)).unwrap();
    std::fs::write(
        folder.path().join("t.obj"),
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3",
    )
    .unwrap();
    let warnings = |order: &str, lowest: u32| {
        let text = format!(
            "terrain = {{ heightmap = 'h.raw', spacing = 4, height_scale = 1, raw_byte_order = '{order}' }}
            foliage = [{{ name = 'fir', mesh = 't.obj', spacing = 5, altitude = [{lowest}, 70000] }}]"
        );
        let source = WorldSource::parse(&text, folder.path().join("w.toml")).unwrap();
        let baked = openacre::bake(&source, folder.path().join("out"), &Default::default());
        baked.unwrap().warnings.concat()
    };
    assert_eq!([warnings("big", 0), warnings("big", 0)], ["", ""]);
    assert!(warnings("big", 500).contains("foliage[0]: its rules allow no plant"));
    assert!(warnings("little", 0).contains("the other `raw_byte_order`"));

    // The key cannot mend a PNG, however rough it is.
    let rough = (0..33 * 33).map(|at: u16| (300 + at % 33 * 3).swap_bytes());
    let png = openacre::mesh_core::heightmap::encode_png16(33, 33, &Vec::from_iter(rough));
    std::fs::write(folder.path().join("h.png"), png.unwrap()).unwrap();
    let text = "terrain = { heightmap = 'h.png', spacing = 4, height_scale = 1 }";
    let source = WorldSource::parse(text, folder.path().join("w.toml")).unwrap();
    let baked = openacre::bake(&source, folder.path().join("out"), &Default::default());
    assert_eq!(baked.unwrap().warnings.concat(), "");
}

#[test]
fn an_image_with_no_height_scale_is_refused_unless_its_levels_can_be_metres() {
    let folder = tempfile::tempdir().unwrap();
    let bake_with = |top: u16, key: &str| {
        let png = heightmap::encode_png16(2, 2, &[0, 0, 0, top]).unwrap();
        std::fs::write(folder.path().join("h.png"), png).unwrap();
        let text = format!("[terrain]\nspacing = 4\nheightmap = 'h.png'\n{key}");
        let source = WorldSource::parse(&text, folder.path().join("w.toml")).unwrap();
        try_bake(&source).map(|world| world.bounds().unwrap().max[1])
    };
    assert_eq!(bake_with(900, ""), Ok(900.0));
    assert_eq!(bake_with(65_535, "height_scale = 1"), Ok(65_535.0));
    let refusal = bake_with(65_535, "").unwrap_err();
    for part in ["w.toml:3", "h.png", "65535", "add `height_scale`"] {
        assert!(refusal.contains(part), "{refusal}");
    }
}

#[test]
fn a_files_own_offset_lifts_the_ground_and_its_navmesh_once() {
    let lifted = |by_file: f64, by_key: f64| {
        let mut field = Heightfield::new(9, 9, Samples::U16(vec![10; 81])).unwrap();
        (field.spacing, field.height_offset) = (Some([2.0; 2]), by_file);
        let mut terrain = Terrain::new(Input::memory(field));
        terrain.height_offset = by_key;
        let mut source = on_grid(16.0);
        (source.terrain, source.navmesh) = (Some(terrain), Some(Default::default()));
        bake(&source)
    };
    let world = lifted(1500.0, -100.0);
    assert_eq!(exported(&world).bounds().unwrap().max[1], 1410.0);
    assert_eq!(world.hash(), lifted(0.0, 1400.0).hash());
}
