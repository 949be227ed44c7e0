//! Cells, the index and the writer.

use std::{collections::BTreeMap, fs, path::Path};

use openacre_worldpart::*;

use crate::fixture::{self, commit, field, near, square};

pub(crate) fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let name = path.file_name().unwrap().display().to_string();
        if path.is_dir() {
            files.extend(
                files_in(&path)
                    .into_iter()
                    .map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)),
            );
        } else if name != "openacre.lock" {
            files.insert(name, fs::read(path).unwrap());
        }
    }
    files
}

/// A world's files are read-only.
pub(crate) fn replace(path: &Path, bytes: Vec<u8>) {
    fs::remove_file(path).unwrap();
    fs::write(path, bytes).unwrap();
}

pub(crate) fn bake(folder: &Path, cells: &[fixture::Sketch]) -> Commit {
    commit(WorldWriter::open(folder, &[near()]), cells)
}

/// Uses every kind of file and record.
fn write_sample(mut writer: WorldWriter) -> World {
    writer.set_layers(&[Layer::new("night")]).unwrap();
    let sketch = square(&near(), -1, 2, 0);
    let mut spawn = Entity::new("spawn é", "PlayerStart", [-10.0, 1.0, 130.0]);
    spawn.properties = r#"{"team":2}"#.into();
    writer.list_entity(&spawn.id, sketch.key).unwrap();
    let mut cell = CellBuilder::new(sketch.key, [-64.0, 0.0, 128.0], sketch.bounds);
    cell.priority(3).entities([&spawn]).asset(
        writer
            .put_asset(*b"test", Channel::RENDER, b"shared", Some(1000))
            .unwrap(),
    );
    cell.section(*b"mine", 2, Channel::FIRST_USER, vec![1, 2, 3])
        .section(*b"draw", 1, Channel::RENDER, vec![4; 200])
        .compress(Channels::ALL);
    writer
        .write_block(&[(sketch.key, ContentHash::of(b"inputs"))], |_| {
            cell.clone().finish().map(|cell| vec![cell])
        })
        .unwrap();
    writer.commit().unwrap().world
}

/// After a deliberate change of format, `OPENACRE_WRITE_GOLDEN=1` writes the folder for a new version.
#[test]
fn the_golden_world_opens_whole_and_is_what_the_writer_still_writes() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/world-v1");
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        write_sample(WorldWriter::open(&golden, &[near()]).unwrap());
        fs::remove_file(golden.join("openacre.lock")).unwrap();
    }
    let world = World::open(&golden).unwrap();
    assert!(world.verify(drop).is_whole());
    let (spawn, key) = world.find_entity("spawn é").unwrap().unwrap();
    assert_eq!(
        (&*spawn.class, spawn.position, &*spawn.properties),
        ("PlayerStart", [-10.0, 1.0, 130.0], r#"{"team":2}"#)
    );
    assert_eq!(
        (world.cell_id(key), world.cell_key("near.-1.2")),
        ("near.-1.2".into(), Some(key))
    );

    assert_eq!(world.layers(), [Layer::new("night")]);
    let bytes = world
        .read_cell(world.find_cell(key).unwrap().unwrap())
        .unwrap();
    let cell = CellView::new(&bytes).unwrap();
    cell.verify_channels().unwrap();
    assert_eq!(
        cell.sections()
            .map(|section| section.tag)
            .collect::<Vec<_>>(),
        [*b"draw", *b"ENTS", *b"mine"]
    );
    assert_eq!(
        cell.section(*b"mine").map(|it| (it.version, it.bytes)),
        Some((2, &[1, 2, 3][..]))
    );
    assert_eq!((cell.priority(), cell.assets()[0].bytes()), (3, 1000));
    assert_eq!(&*world.read(cell.assets()[0].extent()).unwrap(), b"shared");

    let storage = MemoryStorage::new();
    write_sample(WorldWriter::in_memory(&storage, &[near()]).unwrap());
    let written: BTreeMap<_, _> = storage
        .files()
        .into_iter()
        .map(|(name, bytes)| (name, bytes.to_vec()))
        .collect();
    assert!(
        written == files_in(&golden),
        "the format changed, so its version must"
    );
}

#[test]
fn no_change_to_a_cells_bytes_makes_its_views_panic() {
    let world = write_sample(WorldWriter::in_memory(&MemoryStorage::new(), &[near()]).unwrap());
    let whole = world
        .read(
            world
                .find_cell(square(&near(), -1, 2, 0).key)
                .unwrap()
                .unwrap(),
        )
        .unwrap();
    let mut refused = 0;
    for (place, value) in
        (0..whole.len()).flat_map(|place| [0x01, 0x80, 0xff].map(|value| (place, value)))
    {
        let mut bytes = whole.to_vec();
        bytes[place] ^= value;
        let bytes = Blob::from(bytes);
        let read = unpack(bytes, Channels::ALL).and_then(|bytes| {
            let cell = CellView::new(&bytes)?;
            let entities = EntitiesView::of(&cell)?.iter().count();
            cell.verify_channels()
                .map(|()| entities + cell.sections().count())
        });
        refused += usize::from(read.is_err());
        assert!(
            unpack(whole[..place].to_vec().into(), Channels::ALL).is_err(),
            "a cell cut at {place} was taken"
        );
    }
    assert!(refused > whole.len());
}

#[test]
fn any_choice_of_channels_gives_those_sections_whole_within_its_cost() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let writer = WorldWriter::in_memory(&MemoryStorage::new(), &[near()]).unwrap();
        let sketch = square(&near(), 0, 0, 0);
        let mut cell = CellBuilder::new(sketch.key, [0.0; 3], sketch.bounds);
        let sections: Vec<_> = (0..random.u8(0..6))
            .map(|tag| {
                let (variety, slope) = ([1, 255][random.usize(..2)], random.usize(..2));
                let bytes = (0..random.usize(..3000))
                    .map(|at| random.u8(..variety) ^ (at * slope / 4 + at * slope / 700) as u8);
                let bytes: Vec<_> = bytes.collect();
                ([tag; 4], Channel([0, 1, 3, 31][random.usize(..4)]), bytes)
            })
            .collect();
        for (tag, channel, bytes) in &sections {
            cell.section(*tag, 1, *channel, bytes.clone());
        }
        cell.asset(
            writer
                .put_asset(*b"test", Channel::COLLISION, b"a", None)
                .unwrap(),
        );
        cell.compress(Channels::from_bits(random.u32(..)));
        let plan = [(sketch.key, ContentHash::default())];
        writer
            .write_block(&plan, |_| cell.clone().finish().map(|it| vec![it]))
            .unwrap();
        let world = writer.commit().unwrap().world;
        let block = world.block(world.blocks().unwrap()[0]).unwrap();
        let entry = block.find(sketch.key).unwrap();
        let whole = world.read_cell(entry.extent()).unwrap();
        assert_eq!(entry.bytes(), whole.len() as u64, "seed {seed}");
        assert_eq!(entry.channels(), CellView::new(&whole).unwrap().channels());

        let chosen = Channels::from_bits(random.u32(..));
        let sent = select_channels(&world.read(entry.extent()).unwrap(), chosen).unwrap();
        let bytes = unpack(sent, chosen).unwrap();
        let view = CellView::new(&bytes).unwrap();
        view.verify_channels().unwrap();
        for (tag, channel, bytes) in &sections {
            let expected = chosen.contains(*channel).then_some(&bytes[..]);
            assert_eq!(
                view.section(*tag).map(|it| it.bytes),
                expected,
                "seed {seed}"
            );
        }
        assert_eq!(
            view.assets().len() == 1,
            chosen.contains(Channel::COLLISION)
        );
        // The cost keeps the table entries of what was left out.
        let slack = entry.bytes_in(chosen).checked_sub(bytes.len() as u64);
        assert!(slack.is_some_and(|it| it < 300), "seed {seed}: {slack:?}");
    }
}

#[test]
fn any_damaged_or_missing_file_is_named() {
    let storage = MemoryStorage::new();
    write_sample(WorldWriter::in_memory(&storage, &[near()]).unwrap());
    for (name, bytes) in storage
        .files()
        .into_iter()
        .filter(|(name, _)| !name.starts_with("revisions"))
    {
        let mut flipped = bytes.to_vec();
        flipped[bytes.len() - 3] ^= 1;
        for harmed in [Some(flipped), Some(bytes[..bytes.len() / 2].to_vec()), None] {
            let copy = MemoryStorage::new();
            storage
                .files()
                .into_iter()
                .filter(|file| file.0 != name)
                .for_each(|(name, bytes)| copy.insert(name, bytes));
            harmed
                .into_iter()
                .for_each(|bytes| copy.insert(&name, bytes));
            let error = World::from_storage(copy)
                .map_or_else(Some, |world| world.verify(drop).faults.pop().map(|it| it.1));
            assert!(
                error
                    .as_ref()
                    .is_some_and(|error| error.to_string().contains(&name)),
                "{name}: {error:?}"
            );
        }
    }
}

#[test]
fn after_random_changes_an_incremental_bake_has_the_very_files_of_a_fresh_one() {
    let (mut random, folder) = (fastrand::Rng::with_seed(5), tempfile::tempdir().unwrap());
    let mut cells = field(&near(), 20, 18, 100);
    assert_eq!(bake(folder.path(), &cells).rebuilt, 360);
    for round in 0..8 {
        cells.swap_remove(random.usize(..cells.len()));
        let changed = random.usize(..cells.len());
        cells[changed].payload.push(round);
        cells[changed].assets = vec![(round, 0)];
        assert_eq!(bake(folder.path(), &cells).rebuilt, 1);

        random.shuffle(&mut cells);
        let fresh = MemoryStorage::new();
        commit(WorldWriter::in_memory(&fresh, &[near()]), &cells);
        let fresh: BTreeMap<_, _> = fresh
            .files()
            .into_iter()
            .map(|(name, bytes)| (name, bytes.to_vec()))
            .collect();
        assert!(files_in(folder.path()) == fresh, "round {round}");
    }
}

#[test]
fn one_changed_cell_renames_one_pack() {
    let storage = MemoryStorage::new();
    let packs = || {
        storage
            .files()
            .into_iter()
            .map(|file| file.0)
            .filter(|name| name.ends_with(".pack"))
            .collect::<Vec<_>>()
    };
    let mut cells = field(&near(), 16, 16, 50_000);
    commit(WorldWriter::in_memory(&storage, &[near()]), &cells);
    let before = packs();
    cells[0].payload.extend([1; 5000]);
    commit(WorldWriter::in_memory(&storage, &[near()]), &cells);
    assert!(before.len() > 3);
    assert_eq!(
        packs().iter().filter(|name| !before.contains(name)).count(),
        1
    );
}

#[test]
fn a_reader_keeps_its_revision_through_later_bakes_until_it_lets_go() {
    let folder = tempfile::tempdir().unwrap();
    let old = bake(folder.path(), &field(&near(), 3, 3, 10)).world;
    let count = files_in(folder.path()).len();
    fs::write(folder.path().join("assets/notes.txt"), "mine").unwrap();
    for bytes in [20, 30] {
        bake(folder.path(), &field(&near(), 3, 3, bytes));
    }
    assert!(old.verify(drop).is_whole());
    drop(old);
    bake(folder.path(), &field(&near(), 3, 3, 30));
    assert_eq!(
        files_in(folder.path()).len(),
        count + 1,
        "only the user's file is left over"
    );
}

#[test]
fn an_abandoned_bake_leaves_the_folder_as_it_was_and_a_second_writer_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    bake(folder.path(), &field(&near(), 3, 3, 10));
    let before = files_in(folder.path());
    let writer = WorldWriter::open(folder.path(), &[near()]).unwrap();
    fixture::write(&writer, &field(&near(), 20, 20, 20)).unwrap();
    assert!(matches!(
        WorldWriter::open(folder.path(), &[near()]),
        Err(WorldError::Locked { .. })
    ));
    drop(writer);
    assert!(files_in(folder.path()) == before);
}

#[test]
fn baking_again_mends_lost_files_and_a_full_rebuild_mends_changed_ones() {
    let folder = tempfile::tempdir().unwrap();
    let mut cells = field(&near(), 3, 3, 10);
    cells[0].assets.push((1, 0));
    bake(folder.path(), &cells);
    let whole = files_in(folder.path());
    for (name, bytes) in &whole {
        fs::remove_file(folder.path().join(name)).unwrap();
        bake(folder.path(), &cells);
        assert!(files_in(folder.path()) == whole, "{name} was not restored");

        replace(&folder.path().join(name), vec![0; bytes.len()]);
        let mut writer = WorldWriter::open(folder.path(), &[near()]).unwrap();
        writer.rebuild_everything();
        commit(Ok(writer), &cells);
        assert!(files_in(folder.path()) == whole, "{name} was not mended");
    }
}

#[test]
fn a_world_from_a_later_release_is_neither_read_nor_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("openacre.manifest"),
        "openacre-world 2 anything\n",
    )
    .unwrap();
    assert!(
        World::open(folder.path())
            .unwrap_err()
            .to_string()
            .contains("version 2")
    );
    assert!(
        WorldWriter::open(folder.path(), &[near()])
            .unwrap_err()
            .to_string()
            .contains("version 2")
    );
}

#[test]
fn a_deep_sparse_index_finds_what_brute_force_finds() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut coordinate = |place: usize| random.i32(-(1 << 30)..1 << 30) >> [0, 12, 21][place % 3];
    let cells: BTreeMap<_, _> = (0..900)
        .map(|place| square(&near(), coordinate(place), coordinate(place), 1))
        .map(|it| (it.key, it))
        .collect();
    let cells: Vec<_> = cells.into_values().collect();
    let world = fixture::in_memory(&[near()], &cells);
    assert_eq!(world.verify(drop).cells, cells.len() as u64);
    for cell in cells.iter().step_by(9) {
        assert!(world.find_cell(cell.key).unwrap().is_some());
        let (at, mut blocks, mut found) = (cell.bounds.min, Vec::new(), 0);
        world
            .blocks_near(near().id(), 0, at, 9000.0, &mut blocks)
            .unwrap();
        for id in blocks {
            found += world
                .block(id)
                .unwrap()
                .cells()
                .filter(|it| it.bounds().horizontal_distance(at) <= 9000.0)
                .count();
        }
        assert_eq!(
            found,
            cells
                .iter()
                .filter(|it| it.bounds.horizontal_distance(at) <= 9000.0)
                .count()
        );
    }
}

#[test]
fn each_of_many_entities_is_found_by_id() {
    let writer = WorldWriter::in_memory(&MemoryStorage::new(), &[near()]).unwrap();
    let sketch = square(&near(), 0, 0, 0);
    let entities: Vec<_> = (0..5000)
        .map(|n| Entity::new(format!("e{n}"), "chest", [f64::from(n); 3]))
        .collect();
    entities
        .iter()
        .for_each(|entity| writer.list_entity(&entity.id, sketch.key).unwrap());
    assert!(
        writer
            .list_entity("e7", sketch.key)
            .unwrap_err()
            .to_string()
            .contains("e7")
    );
    let mut cell = CellBuilder::new(sketch.key, [0.0; 3], sketch.bounds);
    cell.entities(&entities);
    writer
        .write_block(&[(sketch.key, ContentHash::default())], |_| {
            cell.clone().finish().map(|cell| vec![cell])
        })
        .unwrap();
    let world = writer.commit().unwrap().world;
    for entity in entities.iter().step_by(97) {
        assert_eq!(
            world.find_entity(&entity.id).unwrap(),
            Some((entity.clone(), sketch.key))
        );
    }
    assert_eq!(world.find_entity("e5000").unwrap(), None);
}

#[test]
fn a_grid_past_its_limits_names_the_key_and_the_value() {
    for (grid, words) in [
        (Grid::new("near", f64::NAN, 1.0), "cell_size is NaN"),
        (Grid::new("near", 64.0, 9000.0), "loading_range is 9000"),
        (Grid::new("../x", 64.0, 1.0), "name is \"../x\""),
    ] {
        assert!(
            grid.validate().unwrap_err().to_string().contains(words),
            "{words}"
        );
    }
    assert!(Grid::validate_all(&[near(), near()]).is_err());
}

#[test]
fn a_compressed_asset_keeps_its_name_and_cost_and_is_what_its_golden_file_has() {
    let bytes = Vec::from_iter((0..2000_u32).flat_map(u32::to_le_bytes));
    let storage = MemoryStorage::new();
    let mut writer = WorldWriter::in_memory(&storage, &[near()]).unwrap();
    writer.compress_assets(Channel::RENDER.into());
    let put = |channel, bytes: &[u8]| writer.put_asset(*b"test", channel, bytes, None).unwrap();
    let asset = put(Channel::RENDER, &bytes);
    assert_eq!(
        (asset.hash(), asset.bytes()),
        (ContentHash::of(&bytes), 8000)
    );
    assert!(asset.is_compressed() && put(Channel::RENDER, &bytes) == asset);
    assert!(!put(Channel::GAME, &bytes[1..]).is_compressed());
    assert!(!put(Channel::RENDER, b"too short to shrink").is_compressed());

    let stored = asset.extent().read(&storage).unwrap();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/asset-v1.compressed");
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        fs::write(&path, &*stored).unwrap();
    }
    let golden = Blob::from(fs::read(path).unwrap());
    assert!(*unpack_asset(golden.clone(), asset.hash()).unwrap() == bytes);
    assert!(golden == stored);
    // As a plain asset of its own, it is left alone.
    assert!(unpack_asset(golden.clone(), ContentHash::of(&golden)).unwrap() == golden);
}
