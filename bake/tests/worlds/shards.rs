//! Bakes in parts, and their merging.

use std::fs;
use std::path::PathBuf;

use openacre::foliage::Species;
use openacre::source::{Entity, Foliage, Prop};
use openacre::{Shard, WorldSource};
use tempfile::TempDir;

use crate::samples::*;

/// Nine blocks of cells, under two levels of proxies.
fn wide_world() -> WorldSource {
    let mut source = on_grid(8.0);
    source.grids[0].hlod_levels = 2;
    source.terrain = Some(ground([70, 70], 4.0, |x, z| (x * z % 7) as u16));
    source.foliage.push(Foliage::new(
        Species::new("pine", 20.0),
        model([1.0, 6.0, 1.0]),
    ));
    let hut = model([3.0; 3]);
    source.props = [20.0, 200.0]
        .map(|at| Prop::new("hut", hut.clone(), [at, 5.0, at]))
        .into();
    source
        .entities
        .push(Entity::new("start", "spawn", [150.0, 5.0, 30.0]));
    source
}

fn shard(source: &WorldSource, folder: &TempDir, name: &str, part: &str) -> PathBuf {
    let path = folder.path().join(name);
    openacre::bake_shard(source, part.parse().unwrap(), &path, &Default::default()).unwrap();
    path
}

#[test]
fn merged_shards_are_the_world_of_one_bake() {
    let (source, folder) = (wide_world(), tempfile::tempdir().unwrap());
    let whole = bake(&source);
    for count in [1, 4, 11] {
        let shards: Vec<_> = (1..=count)
            .rev()
            .map(|it| shard(&source, &folder, &it.to_string(), &format!("{it}/{count}")))
            .collect();
        let out = folder.path().join(format!("out{count}"));
        let merged = openacre::merge(&shards, &out, &Default::default())
            .unwrap()
            .world;
        assert!(
            merged.hash() == whole.hash() && merged.verify(drop).is_whole(),
            "{count} shards"
        );
        assert_eq!(
            openacre::bake(&source, &out, &Default::default())
                .unwrap()
                .rebuilt,
            0
        );
    }
    assert_eq!(
        ["0/2", "3/2", "1", "1/99999999"].map(|it| it.parse::<Shard>().ok()),
        [None; 4]
    );
}

#[test]
fn missing_repeated_mismatched_and_damaged_shards_are_refused() {
    let (mut source, folder) = (wide_world(), tempfile::tempdir().unwrap());
    let [one, two, third] = [("one", "1/2"), ("two", "2/2"), ("third", "2/3")]
        .map(|(name, part)| shard(&source, &folder, name, part));
    let (out, overwritten) = (
        folder.path().join("out"),
        shard(&source, &folder, "whole", "2/2"),
    );
    let good = openacre::merge(&[&one, &two], &out, &Default::default())
        .unwrap()
        .world
        .hash();
    openacre::bake(&source, &overwritten, &Default::default()).unwrap();
    // This prop is in the first shard, so the second has the same cells as before.
    source.props[0].position[0] += 1.0;
    let stale = shard(&source, &folder, "stale", "2/2");
    let pack = fs::read_dir(two.join("packs"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let mut bytes = fs::read(&pack).unwrap();
    bytes[100] ^= 1;
    fs::remove_file(&pack).unwrap();
    fs::write(pack, bytes).unwrap();
    for (shards, cause) in [
        (vec![&one], "missing: 2/2"),
        (vec![&one, &one], "and so is"),
        (vec![&one, &third], "one of 3 shards"),
        (vec![&one, &stale], "different inputs"),
        (vec![&one, &overwritten], "bake it again"),
        (vec![&one, &out], "no shard"),
        (vec![&one, &two], "two/packs"),
    ] {
        let error = openacre::merge(&shards, &out, &Default::default())
            .unwrap_err()
            .to_string();
        assert!(error.replace('\\', "/").contains(cause), "{error}");
        assert_eq!(openacre::World::open(&out).unwrap().hash(), good);
    }
}

#[test]
fn the_golden_shard_still_merges() {
    let golden = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/golden/shard-v1");
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        let mut source = on_grid(8.0);
        source.grids[0].hlod_levels = 1;
        source.terrain = Some(ground([5, 3], 4.0, |x, z| (x * z) as u16));
        let whole = Shard::new(1, 1).unwrap();
        openacre::bake_shard(&source, whole, &golden, &Default::default()).unwrap();
        fs::remove_file(golden.join("openacre.lock")).unwrap();
    }
    let out = tempfile::tempdir().unwrap();
    let merged = openacre::merge(&[golden], out.path(), &Default::default()).unwrap();
    assert_eq!(merged.world.cell_count(), 3, "two cells and their proxy");
    assert!(merged.world.verify(drop).is_whole());
}
