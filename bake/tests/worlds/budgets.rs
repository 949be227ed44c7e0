//! The heat map of resident bytes, against brute force and against real clients.

use std::time::Duration;

use fastrand::Rng;
use openacre::source::{EngineAsset, Grid, Layer, Prop};
use openacre::worldpart::LayerState;
use openacre::{WorldSource, budget};
use openacre_client::Client;

use crate::samples::{bake, between, cells, ground, model, on_grid};

fn town(random: &mut Rng) -> WorldSource {
    let mut source = on_grid(32.0);
    source.grids[0].loading_range = 70.0;
    source.grids.push(Grid::new("far", 128.0, 200.0));
    source
        .grids
        .iter_mut()
        .for_each(|grid| grid.unload_delay = 0.0);
    source.terrain = Some(ground([81, 81], 8.0, |x, z| (x + z) as u16 / 9));
    source.layers.push_mut(Layer::new("night")).state = LayerState::Active;
    let models: Vec<_> = (1..12)
        .map(|size| model([f64::from(size * size) / 2.0; 3]))
        .collect();
    for _ in 0..150 {
        let at = [640.0, 300.0, 640.0].map(|side| between(random, 0.0, side));
        let prop = source
            .props
            .push_mut(Prop::new("hut", models[random.usize(..11)].clone(), at));
        prop.layer = (random.u8(..5) == 0).then(|| "night".into());
        prop.always_loaded = random.u8(..50) == 0;
    }
    source
}

#[test]
fn the_map_lies_between_what_is_in_range_and_what_is_a_pixel_further() {
    for seed in 0..5 {
        let random = &mut Rng::with_seed(seed);
        let world = bake(&town(random));
        let (all, map) = (
            cells(&world),
            budget::survey(&world, &Default::default()).unwrap().map,
        );
        let held = |at: [f64; 3], extra: f64| {
            let reach = |name: &str| {
                world
                    .grids()
                    .iter()
                    .find(|it| it.name == name)
                    .unwrap()
                    .holding_range(0)
            };
            let near = all
                .iter()
                .filter(|it| it.bounds.horizontal_distance(at) <= reach(&it.grid) + extra);
            let assets = near
                .clone()
                .flat_map(|it| &it.assets)
                .map(|it| (it.hash, it.bytes));
            let assets: std::collections::BTreeMap<_, _> = assets.collect();
            near.map(|it| it.bytes)
                .chain(assets.into_values())
                .sum::<u64>()
        };
        for _ in 0..200 {
            let at = [(); 3].map(|()| between(random, 0.0, 640.0));
            let allowed = held(at, 0.0)..=held(at, 1.42 * map.pixel);
            assert!(
                allowed.contains(&map.at([at[0], at[2]])),
                "seed {seed}, at {at:?}"
            );
        }
    }
}

#[test]
fn the_worst_spot_is_where_two_large_assets_meet_and_they_are_named() {
    let mut source = town(&mut Rng::with_seed(1));
    for (name, x, memory) in [
        ("/Game/Keep", 100.0, 90 << 20),
        ("/Game/Ship", 260.0, 50 << 20),
        ("/Game/Mill", 600.0, 99 << 20),
    ] {
        source
            .assets
            .push(EngineAsset::new(name, [0.0; 3], [5.0; 3], memory));
        let prop = source.props.push_mut(Prop::default());
        (prop.asset, prop.position) = (Some(name.into()), [x, 0.0, 300.0]);
    }
    let report = budget::survey(&bake(&source), &Default::default()).unwrap();
    assert!(
        (report.worst_at[0] - 180.0).abs() < 50.0,
        "{:?}",
        report.worst_at
    );
    let names: Vec<_> = report
        .assets
        .iter()
        .filter_map(|it| it.name.as_deref())
        .collect();
    assert_eq!(names, ["/Game/Keep", "/Game/Ship"]);
    let parts = report
        .shares
        .iter()
        .map(|it| it.bytes)
        .chain(report.assets.iter().map(|it| it.bytes));
    assert_eq!(parts.sum::<u64>(), report.worst_bytes);
}

#[test]
fn a_shared_mesh_is_blamed_on_all_its_props_and_named_after_none() {
    let (mut source, shared) = (on_grid(32.0), model([2.0; 3]));
    for (name, x) in [("mill", 5.0), ("", 9.0), ("barn", 40.0), ("barn", 44.0)] {
        source
            .props
            .push(Prop::new(name, shared.clone(), [x, 0.0, 5.0]));
    }
    let report = budget::survey(&bake(&source), &Default::default()).unwrap();
    let mesh = report.assets.iter().find(|it| it.kind == "MESH").unwrap();
    assert_eq!((mesh.name.as_deref(), mesh.cells, mesh.props), (None, 2, 4));
    assert_eq!(mesh.used_by, ["barn", "mill"]);
}

#[test]
fn a_real_client_that_rests_anywhere_never_holds_more_than_the_map_says() {
    for (seed, hlod_levels) in [(1, 0), (2, 2)] {
        let random = &mut Rng::with_seed(seed);
        let mut source = town(random);
        source.grids[0].hlod_levels = hlod_levels;
        let world = bake(&source);
        let report = budget::survey(&world, &Default::default()).unwrap();
        let mut client = Client::in_process(world, &Default::default()).unwrap();
        let (mut at, mut most) = ([320.0, 0.0, 320.0], 0);
        // Short steps leave it holding cells in the margin past its range.
        for step in 0..300 {
            at = at.map(|it| (it + between(random, -25.0, 25.0)).clamp(0.0, 640.0));
            if step == 299 {
                at = [report.worst_at[0], 0.0, report.worst_at[1]];
            }
            client.set_observer("player", at).unwrap();
            while !client.status().idle {
                client.wait(Duration::from_secs(1));
                client.poll();
            }
            let (held, allowed) = (client.resident_bytes(), report.map.at([at[0], at[2]]));
            assert!(
                held <= allowed,
                "seed {seed}: {held} over {allowed} at {at:?}"
            );
            most = most.max(held);
        }
        assert!(
            most > report.worst_bytes / 2,
            "seed {seed}: {most} of {}",
            report.worst_bytes
        );
    }
}
