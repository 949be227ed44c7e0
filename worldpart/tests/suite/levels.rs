//! Finer levels of assets: when they come, and what they give way to.

use openacre_worldpart::{
    CellBuilder, CellKey, Channel, Channels, FinerLevel, MemoryStorage, World, WorldWriter,
    schedule::Limits, worst_case,
};

use crate::fixture::{Sketch, commit, field, in_memory, near};
use crate::rig::{Rig, limits};

const HOME: [f64; 3] = [32.0, 0.0, 32.0];

/// A road of cells. The first has an asset with levels of 10, 30 and 90 kB, at 160, 80 and 40 m; and
/// the third one with levels of 11, 33 and 99 kB.
fn road_cells() -> Vec<Sketch> {
    let mut cells = field(&near(), 30, 1, 800);
    for (place, asset) in [(0, (1, 10_000)), (2, (2, 11_000))] {
        (cells[place].assets, cells[place].level_distance) = (vec![asset], Some(160.0));
    }
    cells
}

fn road() -> World {
    in_memory(&[near()], &road_cells())
}

fn budget(bytes: u64) -> Limits {
    limits(|it| it.resident_bytes = Some(bytes))
}

#[test]
fn the_blurriest_level_comes_first_and_levels_follow_the_observer() {
    let (mut rig, _, observer) = Rig::settled(road(), Limits::default(), HOME);
    // The third cell is 96 m away.
    assert_eq!(rig.log.levels, [10_000, 30_000, 90_000, 11_000]);
    rig.go(observer, [230.0, 0.0, 32.0]);
    rig.drain(0);
    assert_eq!(rig.log.levels, [10_000, 11_000, 33_000, 99_000]);
    rig.go(observer, [1500.0, 0.0, 32.0]);
    rig.drain(60_000);
    assert!(rig.log.levels.is_empty());
}

#[test]
fn pacing_at_a_levels_distance_sends_it_once() {
    let (mut rig, _, observer) = Rig::settled(road(), Limits::default(), [-40.0, 0.0, 32.0]);
    let sent = rig.log.levels_sent;
    for x in [-55.0, -40.0].repeat(5) {
        rig.go(observer, [x, 0.0, 32.0]);
        rig.drain(0);
    }
    assert!(rig.log.levels.contains(&90_000));
    assert_eq!(rig.log.levels_sent, sent);
}

#[test]
fn a_tight_budget_loses_levels_before_any_cell_and_says_so() {
    let (whole, ..) = Rig::settled(road(), Limits::default(), HOME);
    let (mut rig, client, _) = Rig::settled(road(), budget(100_000), HOME);
    assert_eq!(rig.log.levels, [10_000, 30_000, 11_000]);
    assert_eq!(rig.log.active, whole.log.active);
    assert!(!rig.scheduler.status(client).unwrap().is_over_budget);
    let explained = (rig
        .scheduler
        .explain(client, CellKey::new(near().id(), 0, 0)))
    .unwrap();
    assert!(
        explained
            .reason
            .ends_with("2 of its assets' 3 finer levels, with 1 left out")
    );
    assert!(
        explained
            .remedy
            .ends_with("those left out take 87.9 KiB (90000 bytes)")
    );

    rig.scheduler.set_budget(client, Some(28_000)).unwrap();
    rig.drain(0);
    assert!(rig.log.levels.is_empty());
    assert_eq!(rig.log.active, whole.log.active);
    rig.scheduler.set_budget(client, None).unwrap();
    rig.drain(0);
    assert_eq!(rig.log.levels, [10_000, 30_000, 11_000]);
}

#[test]
fn one_clients_levels_give_way_to_anothers_cells() {
    let mut rig = Rig::new(road(), budget(200_000));
    let join = |rig: &mut Rig| {
        let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
        rig.scheduler.add_observer(client, HOME).unwrap();
        rig.drain(0);
        client
    };
    let first = join(&mut rig);
    let alone = rig.scheduler.status(first).unwrap().resident_bytes;
    let others = [(); 6].map(|()| join(&mut rig));
    assert!(
        others
            .iter()
            .all(|&it| rig.scheduler.status(it).unwrap().is_ready)
    );
    let crowded = rig.scheduler.status(first).unwrap().resident_bytes;
    assert_eq!(alone - crowded, 141_000);
}

#[test]
fn the_worst_case_bounds_what_is_held_with_levels_and_without() {
    let world = road();
    let mut settings = worst_case::Settings::default();
    let all = worst_case::survey(&world, &settings).unwrap();
    settings.coarsest = true;
    let coarsest = worst_case::survey(&world, &settings).unwrap();
    assert_eq!((all.levels.len(), coarsest.levels.len()), (6, 0));
    let parts = all.breakdown(&world, settings.channels).unwrap();
    let in_cells: u64 = parts.shares.iter().map(|it| it.bytes).sum();
    let in_assets: u64 = parts.assets.iter().map(|it| it.bytes).sum();
    assert_eq!(in_cells + in_assets, all.worst_bytes);
    let (mut rig, client, observer) = Rig::settled(world, Limits::default(), HOME);
    for (step, x) in (0..).zip((0..600).step_by(5).map(f64::from)) {
        rig.go(observer, [x, 0.0, 32.0]);
        rig.drain(step * 60_000);
        rig.drain(step * 60_000 + 30_000);
        let held = rig.scheduler.status(client).unwrap().resident_bytes;
        assert!(held <= all.map.at([x, 32.0]), "at {x}");
        assert!(held - rig.log.levels.iter().sum::<u64>() <= coarsest.map.at([x, 32.0]));
    }
    assert_eq!(all.map.at([400.0, 32.0]), coarsest.map.at([400.0, 32.0]));
}

#[test]
fn a_level_must_be_of_a_listed_asset_and_have_a_distance() {
    let writer = WorldWriter::in_memory(&MemoryStorage::new(), &[near()]).unwrap();
    let asset = (writer.put_asset(*b"test", Channel::RENDER, b"coarse", None)).unwrap();
    let level = (writer.put_level(*b"fine", Channel::RENDER, b"fine", None, 1)).unwrap();
    let is_taken = |listed, of, distance| {
        let sketch = &field(&near(), 1, 1, 0)[0];
        let mut cell = CellBuilder::new(sketch.key, [0.0; 3], sketch.bounds);
        cell.asset(listed)
            .finer_level(FinerLevel::new(level, of, distance));
        cell.finish().is_ok()
    };
    assert!(is_taken(asset, asset.hash(), 10.0));
    assert!(!is_taken(asset, level.hash(), 10.0));
    assert!(!is_taken(level, level.hash(), 10.0));
    assert!(
        [0.0, -1.0, f32::NAN, 2e6]
            .iter()
            .all(|&it| !is_taken(asset, asset.hash(), it))
    );
    assert!(
        writer
            .put_asset(*b"fine", Channel::RENDER, b"fine", None)
            .is_err()
    );
}

#[test]
fn the_golden_world_has_its_levels_and_is_what_the_writer_still_writes() {
    let golden = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden/levels-v2");
    let cells = &road_cells()[..3];
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        commit(WorldWriter::open(golden, &[near()]), cells);
        std::fs::remove_file(format!("{golden}/openacre.lock")).unwrap();
    }
    let world = World::open(golden).unwrap();
    let report = world.verify(drop);
    assert!(report.is_whole() && report.assets == 8);
    assert_eq!(world.hash(), in_memory(&[near()], cells).hash());
    let block = world.block(world.blocks().unwrap()[0]).unwrap();
    let distances = block
        .cells()
        .map(|it| Vec::from_iter(it.finer_levels().map(|it| it.distance)));
    assert_eq!(
        Vec::from_iter(distances),
        [&[160.0, 80.0, 40.0][..], &[], &[160.0, 80.0, 40.0]]
    );
}
