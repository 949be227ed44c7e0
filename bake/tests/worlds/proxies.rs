//! HLOD proxies.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use openacre::foliage::{Band, Species};
use openacre::mesh_core::stored::TerrainView;
use openacre::mesh_core::{Image, IndexedMesh};
use openacre::source::{
    EngineAsset, Entity, Foliage, HoleColor, Input, Material, PaintLayer, Prop,
};
use openacre::worldpart::CellKey;
use openacre::{BakeSettings, MemoryStorage, World, WorldSource, export};

use crate::samples::{
    bake, between, cells, each_cell, ground, model, on_grid, raster, rough_world,
};

type Point = [f64; 3];

fn triangles_of(patch: TerrainView<'_>, origin: Point) -> Vec<[Point; 3]> {
    let placed = |at: [f32; 3]| [0, 1, 2].map(|axis| origin[axis] + f64::from(at[axis]));
    let corners = |triangle: [u32; 3]| triangle.map(|it| placed(patch.position(it)));
    patch.triangles().map(corners).collect()
}

/// Positive if it faces up.
fn plan_area(&[a, b, c]: &[Point; 3]) -> f64 {
    ((b[2] - a[2]) * (c[0] - a[0]) - (b[0] - a[0]) * (c[2] - a[2])) / 2.0
}

/// The edges that only one triangle uses, once points within 2 mm are joined.
fn open_edges(triangles: &[[Point; 3]], known: &mut Vec<Point>) -> BTreeSet<[usize; 2]> {
    let mut numbers = BTreeMap::new();
    let mut number = |point: Point| {
        *numbers.entry(point.map(f64::to_bits)).or_insert_with(|| {
            let is_near = |it: &Point| (0..3).all(|axis| (it[axis] - point[axis]).abs() < 2e-3);
            known.iter().position(is_near).unwrap_or_else(|| {
                known.push(point);
                known.len() - 1
            })
        })
    };
    let mut open = BTreeSet::new();
    for [a, b, c] in triangles.iter().map(|it| it.map(&mut number)) {
        for [from, to] in [[a, b], [b, c], [c, a]] {
            assert!(
                open.remove(&[to, from]) || open.insert([from, to]),
                "an edge is used twice"
            );
        }
    }
    open
}

#[test]
fn a_proxy_has_the_very_border_of_the_ground_that_it_replaces() {
    for seed in 0..60 {
        let mut source = rough_world(&mut Rng::with_seed(seed));
        source.grids[0].hlod_levels = 4;
        let (mut ground, mut bounds) = (BTreeMap::new(), BTreeMap::new());
        each_cell(&bake(&source), |cell, drawing| {
            let patch = drawing.terrain.unwrap();
            ground.insert(cell.key(), triangles_of(patch, cell.origin()));
            bounds.insert(cell.key(), cell.bounds());
            for vertex in 0..patch.vertex_count() {
                let weights = patch
                    .layers()
                    .map(|it| u32::from(it.unwrap().weights[vertex]));
                assert!(weights.sum::<u32>() <= 255, "seed {seed}");
            }
        });
        let mut replaced = BTreeMap::<CellKey, Vec<_>>::new();
        for (key, triangles) in ground.iter().filter(|(key, _)| key.level < 4) {
            replaced.entry(key.parent()).or_default().extend(triangles);
            let outer = bounds[&key.parent()];
            assert_eq!(outer.union(bounds[key]), outer, "seed {seed}");
        }
        for (key, fine) in replaced {
            let (coarse, known) = (&ground[&key], &mut Vec::new());
            assert_eq!(
                open_edges(coarse, known),
                open_edges(&fine, known),
                "seed {seed}, {key:?}"
            );
            assert!(
                coarse.iter().all(|it| plan_area(it) > 0.0),
                "seed {seed}, {key:?}"
            );
            assert!(coarse.len() <= fine.len());
        }
    }
}

/// Level 1 is seen from 256 m, where two pixels are half a metre.
#[test]
fn proxy_ground_is_within_two_pixels_of_every_sample_of_summits_and_cliffs() {
    for seed in 0..2 {
        let (mut source, random) = (on_grid(64.0), &mut Rng::with_seed(seed));
        // The first lies under the rim of the top proxy.
        let mut summits = vec![[3.0, 77.0]];
        summits.extend((0..6).map(|_| [(); 2].map(|()| between(random, 0.0, 256.0))));
        let height = |x: usize, z: usize| {
            let cone = |[a, b]: &[f64; 2]| 2500.0 - 300.0 * (x as f64 - a).hypot(z as f64 - b);
            let cliff = if x + 2 * z < 90 { 1500.0 } else { 0.0 };
            (summits.iter().map(cone).fold(0.0, f64::max) + cliff) as u16
        };
        (source.terrain.insert(ground([257, 257], 2.0, height))).height_scale = Some(0.01);
        (source.grids[0].hlod_levels, source.grids[0].loading_range) = (3, 256.0);
        let mut checked = 0;
        each_cell(&bake(&source), |cell, drawing| {
            let (level, [left, base, top]) = (cell.key().level, cell.origin());
            let patch = drawing.terrain.unwrap();
            for (x, z) in (0..257).flat_map(|x| (0..257).map(move |z| (x, z))) {
                let at = [2.0 * x as f64 - left, 2.0 * z as f64 - top].map(|it| it as f32);
                if level > 0 && patch.height_at(at[0], at[1]).is_some() {
                    // On a cliff, ground that is a little to one side is as near.
                    let most = 0.25 * f32::from(1_u16 << level);
                    let near = [
                        [0.0, 0.0],
                        [most, most],
                        [most, -most],
                        [-most, most],
                        [-most, -most],
                    ];
                    let near = near
                        .iter()
                        .filter_map(|it| patch.height_at(at[0] + it[0], at[1] + it[1]));
                    let [low, high] =
                        [f32::min, f32::max].map(|pick| near.clone().reduce(pick).unwrap());
                    let exact = (f64::from(height(x, z)) * 0.01 - base) as f32;
                    assert!(
                        (low - most..high + most).contains(&exact),
                        "{exact} is not near {low} to {high} at {x}, {z}: {:?}",
                        cell.key()
                    );
                    checked += 1;
                }
            }
        });
        assert!(checked >= 3 * 257 * 257);
    }
}

#[test]
fn plants_too_small_to_see_colour_the_ground_where_they_stand() {
    let mut source = hills(3);
    source.grids[0].loading_range = 256.0;
    (source.materials.push_mut(Material::new("heather"))).color = [0.4, 0.1, 0.5, 1.0];
    let mut heather = Species::new("heather", 1.5);
    heather.altitude = Some(Band::new(24.0, 100.0));
    let heather = (source.foliage).push_mut(Foliage::new(heather, model([1.0; 3])));
    (heather.material, heather.cull_distance) = (Some("heather".into()), Some(600.0));
    let mut seen = 0;
    each_cell(&bake(&source), |cell, drawing| {
        let patch = drawing.terrain.unwrap();
        let Some(layer) = patch.layers().next().map(Result::unwrap) else {
            return;
        };
        assert!(cell.key().level >= 2 && layer.name == "canopy of heather");
        let color = drawing
            .materials
            .get(layer.surface.material)
            .unwrap()
            .base_color;
        assert!(
            (color[0] - 0.4).abs() + (color[2] - 0.5).abs() < 1e-3,
            "{color:?}"
        );
        let mean = |heights: std::ops::Range<f64>| {
            let within = (patch.positions().zip(layer.weights))
                .filter(|it| heights.contains(&(cell.origin()[1] + f64::from(it.0[1]))));
            let weights = Vec::from_iter(within.map(|it| f64::from(*it.1)));
            weights.iter().sum::<f64>() / weights.len() as f64
        };
        if cell.key().level == 3 {
            assert!(mean(0.0..21.0) == 0.0 && (30.0..200.0).contains(&mean(26.0..99.0)));
            seen += 1;
        }
    });
    assert_eq!(seen, 1);
}

fn hills(levels: u16) -> WorldSource {
    let mut source = on_grid(64.0);
    let height = |x: usize, z: usize| {
        (2000.0 + 900.0 * (x as f64 / 30.0).sin() * (z as f64 / 40.0).cos()) as u16
    };
    source
        .terrain
        .insert(ground([257, 257], 2.0, height))
        .height_scale = Some(0.01);
    source.grids[0].hlod_levels = levels;
    source
}

#[test]
fn proxy_ground_keeps_its_shape_paint_and_wide_holes_in_a_fraction_of_the_bytes() {
    let mut source = hills(3);
    let terrain = source.terrain.as_mut().unwrap();
    let east = raster([257, 257], |x, _| if x > 150 { 255 } else { 0 });
    terrain.paint.push(PaintLayer::new("sand", east));
    let is_pit = |x, z| (60..100).contains(&x) && (60..100).contains(&z);
    terrain.holes = Some(raster(
        [256, 256],
        |x, z| if is_pit(x, z) { 255 } else { 0 },
    ));
    terrain.hole_color = HoleColor::White;
    let world = bake(&source);
    let mut seen = 0;
    each_cell(&world, |cell, drawing| {
        let patch = drawing.terrain.unwrap();
        if cell.key().level < 3 {
            return;
        }
        seen += 1;
        assert_eq!(patch.height_at(160.0, 160.0), None);
        for [x, z] in [[5.0, 3.0], [256.0, 256.0], [301.0, 77.0], [500.0, 509.0]] {
            let exact = 20.0 + 9.0 * f32::sin(x / 60.0) * f32::cos(z / 80.0);
            assert!(
                (patch.height_at(x, z).unwrap() - exact).abs() < 0.25,
                "{x}, {z}"
            );
        }
        for ([x, ..], &weight) in patch.positions().zip(patch.weights("sand").unwrap()) {
            assert!((x - 300.0).abs() < 20.0 || weight == if x > 300.0 { 255 } else { 0 });
        }
    });
    assert_eq!(seen, 1);
    let cells = cells(&world);
    let bytes = |level| {
        cells
            .iter()
            .filter(|it| it.level == level)
            .map(|it| it.bytes)
            .sum::<u64>()
    };
    assert!(bytes(1) < bytes(0) / 2 && bytes(3) < bytes(0) / 12);
    let replaced: Vec<_> = cells.iter().flat_map(|it| &it.replaces).collect();
    assert_eq!(replaced.len(), cells.len() - 1);
}

fn merged_props(world: &World, level: u16) -> IndexedMesh {
    let mut settings = export::Settings::default();
    (settings.terrain, settings.level) = (false, level);
    export::to_scene(world, &settings)
        .unwrap()
        .flatten()
        .unwrap()
}

/// Proxies then merge them, whatever their size.
fn make_props_stand_ins(source: &mut WorldSource) {
    for prop in &mut source.props {
        let asset = source
            .assets
            .push_mut(EngineAsset::new(&prop.name, [0.0; 3], [0.0; 3], 1));
        (asset.stand_in, prop.asset) = (prop.mesh.take(), Some(prop.name.clone()));
    }
}

#[test]
fn ktx2_and_dds_textures_colour_a_proxy() {
    use openacre_textures::{Bitmap, Settings, Texture};
    let blue = Bitmap::new([4, 4], vec![[0, 0, 255, 255]; 16]).unwrap();
    let texture = Texture::encode(&blue, &Settings::default()).unwrap();
    for file in [texture.to_ktx2(), texture.to_dds()] {
        let mut source = hills(1);
        let material = source.materials.push_mut(Material::new("blue"));
        material.color_texture = Some(Input::memory(Image::new("", file)));
        let mut ball = openacre::ops::Sphere::default();
        ball.radius = 10.0;
        let ball = openacre::ops::sphere(&ball).unwrap().to_indexed();
        let dome = Prop::new("dome", Input::memory(ball.into()), [180.0, 30.0, 60.0]);
        source.props.push_mut(dome).material = Some("blue".into());
        make_props_stand_ins(&mut source);
        let colors = merged_props(&bake(&source), 1).colors.unwrap().values;
        assert!(!colors.is_empty());
        assert!(colors.iter().all(|it| it[0] < 0.01 && it[2] > 0.99));
    }
}

#[test]
fn merged_props_keep_their_outline_and_their_colours() {
    let mut source = hills(2);
    let blue = openacre_render::Picture::new([1, 1], vec![[0, 0, 255]])
        .to_png()
        .unwrap();
    source.materials = vec![Material::new("red"), Material::new("blue")];
    source.materials[0].color = [0.8, 0.0, 0.0, 1.0];
    source.materials[1].color_texture = Some(Input::memory(Image::new("", blue)));
    let mut ball = openacre::ops::Sphere::default();
    ball.radius = 10.0;
    let ball = openacre::ops::sphere(&ball).unwrap().to_indexed();
    let mut house = Prop::new("house", model([12.0, 9.0, 8.0]), [100.0, 30.0, 100.0]);
    (house.material, house.scale) = (Some("red".into()), [-1.0, 1.0, 1.0]);
    let mut dome = Prop::new(
        "dome",
        Input::memory(ball.clone().into()),
        [180.0, 30.0, 60.0],
    );
    dome.material = Some("blue".into());
    source.props = vec![
        house,
        dome,
        Prop::new("cup", model([0.05; 3]), [10.0, 30.0, 10.0]),
    ];
    make_props_stand_ins(&mut source);

    let world = bake(&source);
    for level in [1, 2] {
        let mesh = merged_props(&world, level);
        let colors = mesh.colors.as_ref().unwrap();
        let mut house_volume = 0.0;
        for (triangle, corners) in mesh.triangles.iter().enumerate() {
            let [a, b, c] = corners.map(|it| mesh.positions[it as usize]);
            let color = colors.values[colors.corners.as_ref().unwrap()[triangle][0] as usize];
            let expected = if a[0] < 150.0 {
                house_volume += plan_area(&[a, b, c]) * (a[1] + b[1] + c[1]) / 3.0;
                [0.8, 0.0, 0.0]
            } else {
                let radius = (a[0] - 180.0).hypot(a[1] - 30.0).hypot(a[2] - 60.0);
                assert!((radius - 10.0).abs() < 0.3, "level {level}: {radius}");
                [0.0, 0.0, 1.0]
            };
            assert!(a[0] > 50.0, "the cup is too small to keep");
            assert!(
                (0..3).all(|it| (color[it] - expected[it]).abs() < 0.01),
                "{color:?}"
            );
        }
        assert!(
            (house_volume - 12.0 * 9.0 * 8.0).abs() < 0.1,
            "{house_volume}"
        );
    }
    source.grids[0].hlod_triangles = 100;
    assert!((30..=100).contains(&merged_props(&bake(&source), 2).triangles.len()));
}

#[test]
fn a_data_layer_has_proxies_of_its_own() {
    let mut source = hills(2);
    let plain = cells(&bake(&source));
    source
        .props
        .push(Prop::new("tent", model([9.0; 3]), [70.0, 30.0, 70.0]));
    source.props[0].layer = Some("fair".into());
    let (on_layer, rest): (Vec<_>, Vec<_>) =
        (cells(&bake(&source)).into_iter()).partition(|it| it.layer.is_some());
    assert_eq!(rest, plain);
    assert_eq!(
        on_layer.iter().map(|it| it.level).collect::<Vec<_>>(),
        [0, 1, 2]
    );
    assert!(
        on_layer
            .iter()
            .all(|it| it.assets.iter().any(|it| it.kind == "MESH"))
    );
}

#[test]
fn a_change_rebuilds_only_the_proxies_above_it_and_gives_a_fresh_bakes_world() {
    let (mut source, storage, random) =
        (hills(3), MemoryStorage::default(), &mut Rng::with_seed(1));
    let shed = model([5.0; 3]);
    for _ in 0..200 {
        let at = [
            between(random, -40.0, 500.0),
            20.0,
            between(random, 0.0, 500.0),
        ];
        source.props.push(Prop::new("shed", shed.clone(), at));
    }
    source
        .entities
        .push(Entity::new("far off", "", [9000.0, 0.0, 0.0]));
    let mut settings = BakeSettings::default();
    settings.threads = 1;
    openacre::bake_in_memory(&source, &storage, &settings).unwrap();
    source.props[7].position[1] += 3.0;
    let again = openacre::bake_in_memory(&source, &storage, &settings).unwrap();
    assert_eq!(
        (again.rebuilt, again.world.hash()),
        (4, bake(&source).hash())
    );
    assert!(again.world.verify(drop).is_whole());
}
