//! Making and installing patches.

use std::{fs, path::Path};

use openacre_worldpart::*;

use crate::fixture::{Sketch, field, near, square};
use crate::store::{bake, files_in};

fn noisy(columns: i32, random: &mut fastrand::Rng) -> Vec<Sketch> {
    let mut cells = field(&near(), columns, 20, 3000);
    cells
        .iter_mut()
        .for_each(|cell| random.fill(&mut cell.payload));
    cells
}

/// Bakes into `old` and `new` below `root`, and writes `patch` there.
fn prepare(root: &Path, old: &[Sketch], new: &[Sketch]) -> PatchSummary {
    let [old, new] =
        [("old", old), ("new", new)].map(|(name, it)| bake(&root.join(name), it).world);
    write_patch(&old, &new, fs::File::create(root.join("patch")).unwrap()).unwrap()
}

fn apply(root: &Path) -> Result<PatchSummary, String> {
    apply_patch(root.join("old"), root.join("patch")).map_err(|error| error.to_string())
}

#[test]
fn a_patch_gives_the_very_files_of_the_new_world_and_is_sized_by_the_change() {
    for seed in 0..12 {
        let (root, random) = (
            tempfile::tempdir().unwrap(),
            &mut fastrand::Rng::with_seed(seed),
        );
        let old = noisy(20, random);
        let mut new = old.clone();
        for _ in 0..seed {
            let place = random.usize(..new.len());
            match random.u8(..5) {
                0 => _ = new.remove(place),
                1 => new[place].payload.resize(random.usize(..3100), 1),
                2 => new[place].assets.push((random.u8(..), 100)),
                3 => new.push(square(&near(), -1 - place as i32, 7, 500)),
                _ => random.fill(&mut new[place].payload),
            }
        }
        let made = prepare(root.path(), &old, &new);
        assert!(
            made.bytes < 100 + 25_000 * seed.min(4) + 3000 * seed,
            "seed {seed}: {made:?}"
        );
        // The second time finds it installed.
        assert_eq!(
            [apply(root.path()), apply(root.path())],
            [Ok(made), Ok(made)]
        );
        assert!(
            files_in(&root.path().join("old")) == files_in(&root.path().join("new")),
            "seed {seed}"
        );
    }
}

#[test]
fn one_changed_byte_of_a_large_cell_costs_far_less_than_the_cell() {
    let (root, mut old) = (
        tempfile::tempdir().unwrap(),
        vec![square(&near(), 0, 0, 1 << 20)],
    );
    fastrand::Rng::with_seed(1).fill(&mut old[0].payload);
    let mut new = old.clone();
    new[0].payload[77] ^= 1;
    assert!(prepare(root.path(), &old, &new).bytes < 6000);
}

#[test]
fn a_damaged_or_foreign_patch_or_a_damaged_base_changes_nothing() {
    let (root, random) = (
        tempfile::tempdir().unwrap(),
        &mut fastrand::Rng::with_seed(1),
    );
    let (root, old) = (root.path(), noisy(1, random)[..3].to_vec());
    let mut new = old.clone();
    new[1].payload[0] ^= 1;
    prepare(root, &old, &new);
    let (whole, before) = (
        fs::read(root.join("patch")).unwrap(),
        files_in(&root.join("old")),
    );
    let attempt = |bytes: &[u8]| {
        fs::write(root.join("patch"), bytes).unwrap();
        apply(root)
    };
    for place in (0..whole.len()).step_by(7) {
        let mut bytes = whole.clone();
        bytes[place] ^= 0x10;
        assert!(attempt(&bytes).unwrap_err().contains("patch, byte"));
        assert!(
            attempt(&whole[..place])
                .unwrap_err()
                .contains("patch, byte")
        );
        // With its checksum made good, only the world's own hashes can catch it.
        let (body, checksum) = bytes.split_last_chunk_mut::<16>().unwrap();
        *checksum = ContentHash::of(body).to_bytes();
        if place % 5 == 0 && attempt(&bytes).is_ok() {
            assert!(
                World::open(root.join("old"))
                    .unwrap()
                    .verify(drop)
                    .is_whole()
            );
            bake(&root.join("old"), &old);
        }
    }
    assert!(files_in(&root.join("old")) == before);

    let (name, pack) = before
        .iter()
        .find(|(name, _)| name.ends_with(".pack"))
        .unwrap();
    let mut damaged = pack.clone();
    damaged[500] ^= 1;
    crate::store::replace(&root.join("old").join(name), damaged);
    assert!(attempt(&whole).unwrap_err().contains("checksum"));
    assert_eq!(files_in(&root.join("old")).len(), before.len());

    bake(&root.join("old"), &old[..1]);
    assert!(
        attempt(&whole)
            .unwrap_err()
            .contains("this patch is for the world")
    );
}

#[test]
fn the_golden_patch_still_installs() {
    let (root, golden) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden"),
    );
    let (folder, patch) = (root.path().join("old"), golden.join("patch-v1"));
    for (name, bytes) in files_in(&golden.join("world-v1")) {
        fs::create_dir_all(folder.join(&name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), bytes).unwrap();
    }
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        let new = bake(
            &root.path().join("new"),
            &[square(&near(), -1, 2, 90), square(&near(), 0, 0, 9)],
        );
        write_patch(
            &World::open(&folder).unwrap(),
            &new.world,
            fs::File::create(&patch).unwrap(),
        )
        .unwrap();
    }
    let installed = apply_patch(&folder, patch).unwrap();
    let world = World::open(&folder).unwrap();
    assert!(
        world.hash() == installed.to && world.cell_count() == 2 && world.verify(drop).is_whole()
    );
}
