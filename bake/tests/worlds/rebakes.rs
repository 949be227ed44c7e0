//! The bytes depend on the inputs' contents and on nothing else.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use openacre::mesh_core::{Heightfield, Samples};
use openacre::source::{EngineAsset, Entity, HoleColor, Input, Material, Prop};
use openacre::{BakeSettings, Error, MemoryStorage, World, WorldSource, demo};

use crate::samples::*;

fn with_threads(threads: usize) -> BakeSettings {
    let mut settings = BakeSettings::default();
    settings.threads = threads;
    settings
}

fn busy_world(random: &mut Rng) -> WorldSource {
    let mut source = rough_world(random);
    source.materials = vec![Material::new("layer 0"), Material::new("base")];
    source
        .assets
        .push(EngineAsset::new("tower", [0.0; 3], [5.0; 3], 1000));
    let terrain = source.terrain.as_mut().unwrap();
    terrain.material = Some("base".into());
    let ([x, z], y) = (terrain.origin, terrain.height_offset);
    for number in 0..12 {
        let position = [
            x + between(random, -40.0, 80.0),
            y,
            z + between(random, -40.0, 80.0),
        ];
        source.props.push(Prop::new(
            "box",
            model([1.0 + f64::from(number % 3); 3]),
            position,
        ));
        source
            .entities
            .push(Entity::new(number.to_string(), "marker", position));
    }
    (source.props[0].mesh, source.props[0].asset) = (None, Some("tower".into()));
    source
}

/// Changes one thing, of any kind that a cell can depend on.
fn edit(source: &mut WorldSource, random: &mut Rng) {
    let terrain = source.terrain.as_mut().unwrap();
    let heights = contents(terrain.heightmap.as_ref().unwrap());
    let size = [heights.columns(), heights.rows()];
    let (prop, entity) = (
        random.usize(1..source.props.len()),
        random.usize(..source.entities.len()),
    );
    let (prop, entity) = (&mut source.props[prop], &mut source.entities[entity]);
    match random.u8(..30) {
        0..3 => {
            let spot = (random.usize(..size[0]), random.usize(..size[1]));
            terrain.heightmap = Some(field(size, |column, row| {
                if (column, row) == spot {
                    random.u16(..)
                } else {
                    heights.get(column, row) as u16
                }
            }));
        }
        3..6 if !terrain.paint.is_empty() => {
            let old = contents(&terrain.paint[0].weights);
            let spot = (random.usize(..old.columns()), random.usize(..old.rows()));
            let level = |column, row| {
                if (column, row) == spot {
                    255
                } else {
                    old.level(column, row) as u8
                }
            };
            terrain.paint[0].weights = raster([old.columns(), old.rows()], level);
        }
        6 => terrain.holes = Some(raster([5, 5], |_, _| random.u8(..140))),
        7 => terrain.hole_color = [HoleColor::White, HoleColor::Black][random.usize(..2)],
        8 => terrain.height_offset += 0.5,
        9 => terrain.height_scale = Some(between(random, 0.001, 0.01)),
        10 => terrain.origin[random.usize(..2)] += 0.1,
        11 => terrain.spacing.as_mut().unwrap()[random.usize(..2)] *= 1.001,
        12 => terrain.paint.reverse(),
        13 => {
            let same_bits = (0..size[0] * size[1])
                .map(|at| heights.get(at % size[0], at / size[0]) as u16 as i16);
            terrain.heightmap = Some(Input::memory(
                Heightfield::new(size[0], size[1], Samples::I16(same_bits.collect())).unwrap(),
            ));
        }
        14 => {
            terrain.heightmap = Some(field([size[0] + 1, size[1]], |column, row| {
                heights.get(column.min(size[0] - 1), row) as u16
            }))
        }
        15 => source.materials[random.usize(..2)].color[0] = random.f32(),
        16 => source.materials[random.usize(..2)].tile_size += 1.0,
        17 => source.grids[0].cell_size += 0.01,
        18 => source.assets[0].memory += 1,
        19 => source.assets[0].bounds.as_mut().unwrap().max[1] += 1.0,
        20 => source.assets[0].stand_in = Some(model([between(random, 1.0, 4.0); 3])),
        21 => prop.position[0] += between(random, -30.0, 30.0),
        22 => prop.name.push('x'),
        23 => prop.priority += 1,
        24 => prop.material = Some("layer 0".into()),
        25 => prop.engine_material = Some(random.u8(..).to_string()),
        26 => prop.mesh = Some(model([between(random, 1.0, 4.0); 3])),
        27 => entity
            .properties
            .extend([("count".into(), random.u32(..).into())]),
        28 => entity.euler = Some([0.0, random.f64(), 0.0]),
        _ if source.props.len() > 2 => drop(source.props.pop()),
        _ => entity.class.push('x'),
    }
}

#[test]
fn a_rebake_after_any_edits_equals_a_fresh_bake_at_another_thread_count() {
    for seed in 0..25 {
        let random = &mut Rng::with_seed(seed);
        let (mut source, storage) = (busy_world(random), MemoryStorage::default());
        for step in 0..20 {
            let rebaked = openacre::bake_in_memory(&source, &storage, &with_threads(3))
                .unwrap()
                .world;
            let fresh =
                openacre::bake_in_memory(&source, &MemoryStorage::default(), &with_threads(1))
                    .unwrap()
                    .world;
            assert_eq!(rebaked.hash(), fresh.hash(), "seed {seed}, step {step}");
            assert!(
                rebaked.verify(|_| {}).is_whole(),
                "seed {seed}, step {step}"
            );
            edit(&mut source, random);
        }
    }
}

#[test]
fn a_changed_sample_rebuilds_only_the_cells_whose_normals_reach_it() {
    let (mut source, storage) = (on_grid(8.0), MemoryStorage::default());
    let mut rebuilt_with_bump_at = |spot, force| {
        source.terrain = Some(ground([33, 33], 1.0, |column, row| {
            u16::from(Some((column, row)) == spot)
        }));
        let mut settings = BakeSettings::default();
        settings.force = force;
        openacre::bake_in_memory(&source, &storage, &settings)
            .unwrap()
            .rebuilt
    };
    assert_eq!(rebuilt_with_bump_at(None, false), 16);
    assert_eq!(rebuilt_with_bump_at(None, false), 0);
    for (spot, cells) in [((10, 12), 1), ((9, 12), 2), ((16, 16), 4)] {
        assert_eq!(rebuilt_with_bump_at(Some(spot), false), cells, "{spot:?}");
        assert_eq!(rebuilt_with_bump_at(None, false), cells, "{spot:?}");
    }
    assert_eq!(rebuilt_with_bump_at(None, true), 16);
}

#[test]
fn progress_counts_up_to_its_total_and_a_cancelled_bake_leaves_the_old_world() {
    let (folder, mut source) = (tempfile::tempdir().unwrap(), on_grid(2.0));
    source.terrain = Some(ground([65, 65], 1.0, |_, _| 1));
    source
        .props
        .extend([10.0, -500.0].map(|x| Prop::new("", model([1.0; 3]), [x, 0.0, 10.0])));
    let (mut settings, seen) = (with_threads(2), Arc::new(Mutex::new(Vec::new())));
    let log = seen.clone();
    settings.on_progress(move |progress| {
        log.lock().unwrap().push([progress.done, progress.total]);
        ControlFlow::Continue(())
    });
    let old = openacre::bake(&source, folder.path(), &settings)
        .unwrap()
        .world
        .hash();
    assert_eq!(old, bake(&source).hash(), "a folder holds what memory does");
    assert!(seen.lock().unwrap().is_sorted());
    assert_eq!(seen.lock().unwrap().last(), Some(&[1025; 2]));

    source.terrain = Some(ground([65, 65], 1.0, |_, _| 2));
    settings.on_progress(|progress| {
        if progress.done > 300 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    assert!(matches!(
        openacre::bake(&source, folder.path(), &settings),
        Err(Error::Cancelled)
    ));
    let world = World::open(folder.path()).unwrap();
    assert!(world.hash() == old && world.verify(|_| {}).is_whole());
}

#[test]
fn the_demo_has_land_sea_villages_and_a_landmark() {
    let world = bake(&demo::world(7));
    let (cells, bounds) = (cells(&world), world.bounds().unwrap());
    assert!(bounds.min[1] < -10.0 && bounds.max[1] > 400.0 && bounds.max[0] >= demo::SIDE);
    let count = |grid: &str, name: &str| {
        cells
            .iter()
            .filter(|cell| cell.grid == grid)
            .flat_map(|cell| &cell.props)
            .filter(|prop| *prop == name)
            .count()
    };
    assert!(count("near", "house") > 50);
    let plants = |name: &str| {
        cells
            .iter()
            .filter_map(|cell| cell.plants.get(name))
            .sum::<usize>()
    };
    assert!(plants("pine") > 1000 && plants("oak") > 500 && plants("shrub") > 500);
    assert_eq!(
        (count("near", "church"), count("far", "lighthouse")),
        (5, 1)
    );
    assert!(world.find_entity("spawn/4").unwrap().unwrap().0.position[1] > 2.0);
}
