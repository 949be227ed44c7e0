//! A game's own sections, beside the built-in ones.

use std::collections::BTreeMap;

use openacre::baker::Fingerprint;
use openacre::baker::cell::{Content, Part};
use openacre::edit::{Carve, Edit, Editor, Op, Shape};
use openacre::worldpart::{BlockKey, Bounds, CellKey, Channel, NameId};
use openacre::{BakeSettings, Error, MemoryStorage, Shard, World, WorldSource, live};

use crate::samples::{bake, cells, each_cell, ground, on_grid};

const CELL_SIZE: f64 = 32.0;

/// A word in each of some cells, 100 m up.
#[derive(Clone)]
struct Words(BTreeMap<CellKey, &'static str>);

impl Content for Words {
    fn blocks(&self) -> Vec<BlockKey> {
        self.0.keys().map(CellKey::block).collect()
    }

    fn cells(&self, block: BlockKey) -> Vec<CellKey> {
        (self.0.keys().copied().filter(|it| it.block() == block)).collect()
    }

    fn fingerprint(&self, cell: CellKey, print: &mut Fingerprint) -> bool {
        self.0.get(&cell).map(|word| print.text(word)).is_some()
    }

    fn build(&self, cell: CellKey) -> Result<Part<'_>, Error> {
        let [x, z] = [cell.x, cell.z].map(|at| (f64::from(at) + 0.5) * CELL_SIZE);
        let word = self.0[&cell];
        Ok(Part::new(Bounds::at([x, 100.0, z]), move |cell| {
            if word.is_empty() {
                return Err(cell.error("its word is empty"));
            }
            cell.section(*b"word", 1, Channel::GAME, word.into());
            cell.asset(*b"font", Channel::GAME, b"shared").map(drop)
        }))
    }
}

fn key(x: i32, z: i32) -> CellKey {
    CellKey::new(NameId::of("near"), x, z)
}

fn with_words(words: &[(CellKey, &'static str)]) -> BakeSettings {
    let mut settings = BakeSettings::default();
    settings.add_content("words", Words(words.iter().copied().collect()));
    settings
}

/// Four cells of terrain.
fn meadow() -> WorldSource {
    let mut source = on_grid(CELL_SIZE);
    source.terrain = Some(ground([33, 33], 2.0, |_, _| 10));
    source
}

fn words_in(world: &World) -> Vec<(CellKey, String)> {
    let mut words = Vec::new();
    each_cell(world, |cell, _| {
        let word = cell.section(*b"word").map(|it| it.bytes.to_vec());
        words.extend(word.map(|it| (cell.key(), String::from_utf8(it).unwrap())));
    });
    words.sort();
    words
}

#[test]
fn an_added_section_joins_a_cell_or_makes_one_and_leaves_the_others_alone() {
    let settings = with_words(&[(key(0, 0), "here"), (key(40, 3), "far")]);
    let baked = openacre::bake_in_memory(&meadow(), &MemoryStorage::new(), &settings).unwrap();
    let expected = [(key(0, 0), "here".into()), (key(40, 3), "far".into())];
    assert_eq!(words_in(&baked.world), expected);
    each_cell(&baked.world, |cell, drawing| {
        assert_eq!(drawing.terrain.is_some(), cell.key().x < 2);
        let has_word = cell.section(*b"word").is_some();
        assert_eq!(cell.bounds().max[1], if has_word { 100.0 } else { 10.0 });
        assert_eq!(cell.assets().len(), usize::from(has_word));
    });
    let plain: Vec<_> = cells(&bake(&meadow())).iter().map(|it| it.hash).collect();
    let kept = cells(&baked.world).into_iter();
    assert_eq!(kept.filter(|it| plain.contains(&it.hash)).count(), 3);
}

#[test]
fn only_the_cells_whose_added_content_changed_are_built_again() {
    let storage = MemoryStorage::new();
    let bake_with = |words: &[_]| {
        let baked = openacre::bake_in_memory(&meadow(), &storage, &with_words(words)).unwrap();
        (baked.rebuilt, baked.world.cell_count())
    };
    assert_eq!(bake_with(&[]), (4, 4));
    assert_eq!(bake_with(&[(key(0, 0), "a"), (key(9, 9), "b")]), (2, 5));
    assert_eq!(bake_with(&[(key(0, 0), "a"), (key(9, 9), "b")]), (0, 5));
    assert_eq!(bake_with(&[(key(0, 0), "c"), (key(9, 9), "b")]), (1, 5));
    assert_eq!(bake_with(&[]), (1, 4));
}

#[test]
fn added_content_survives_a_live_edit_and_a_bake_in_shards() {
    let (folder, mut source) = (tempfile::tempdir().unwrap(), meadow());
    source.edits = Some(folder.path().join("world.edits"));
    let mut settings = live::Settings::default();
    settings.bake = with_words(&[(key(0, 0), "here"), (key(40, 3), "far")]);
    let (world, baked) =
        live::Live::start(source.clone(), folder.path().join("live"), &settings).unwrap();
    let shape = Shape::Sphere {
        center: [16.0, 10.0, 16.0],
        radius: 4.0,
    };
    world
        .edit(Edit::new("dig", Op::Subtract(Carve::new(shape))))
        .unwrap();
    assert_ne!(world.world().hash(), baked.world.hash());
    assert_eq!(words_in(&world.world()), words_in(&baked.world));

    let shards = [1, 2].map(|number| {
        let (shard, part) = (
            Shard::new(number, 2),
            folder.path().join(number.to_string()),
        );
        openacre::bake_shard(&source, shard.unwrap(), &part, &settings.bake).unwrap();
        part
    });
    let merged = openacre::merge(&shards, folder.path().join("all"), &Default::default());
    assert_eq!(merged.unwrap().world.hash(), world.world().hash());
}

#[test]
fn added_content_that_is_at_fault_gets_an_error_that_names_the_cell() {
    let changed = |change: fn(&mut CellKey)| {
        let mut cell = key(5, 6);
        change(&mut cell);
        cell
    };
    for (cell, word, cause) in [
        (
            changed(|it| it.grid = NameId::of("nowhere")),
            "a",
            "row 6, which is in a grid",
        ),
        (
            changed(|it| it.layer = NameId::of("night")),
            "a",
            "row 6, which is on a data layer",
        ),
        (changed(|it| it.level = 1), "a", "row 6, which is a proxy"),
        (key(5, 6), "", "near.5.6: its word is empty"),
    ] {
        let baked = openacre::bake_in_memory(
            &meadow(),
            &MemoryStorage::new(),
            &with_words(&[(cell, word)]),
        );
        let error = baked.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
