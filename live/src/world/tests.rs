//! How much of its history each kind of work reads, and what it keeps.

use std::path::Path;

use openacre_baker::source::{Foliage, Grid, Input, Prop, Terrain};
use openacre_baker::{Inputs, Output, WorldSource};
use openacre_foliage::Species;
use openacre_mesh_core::{Heightfield, Samples};
use openacre_worldpart::MemoryStorage;
use serde_json::{Value, json};

use super::EditedWorld;
use crate::checkpoints::Checkpoints;
use crate::journal::{Scrutiny, Writer};

/// Level terrain, in one cell of 64 m.
fn field(height: u16) -> WorldSource {
    let mut source = WorldSource::default();
    source.grids.push(Grid::new("near", 64.0, 256.0));
    let heights = Heightfield::new(17, 17, Samples::U16(vec![height; 17 * 17])).unwrap();
    let terrain = source.terrain.insert(Terrain::new(Input::memory(heights)));
    (terrain.spacing, terrain.height_scale) = (Some([4.0; 2]), Some(1.0));
    source
}

/// Opens the journal, then makes the edits. Returns how many records were read for each of those.
fn records_read(folder: &Path, edits: Vec<Value>) -> Vec<usize> {
    let (mut source, cube) = (
        field(10),
        openacre_ops::cuboid(&Default::default()).unwrap(),
    );
    let cube = Input::memory(cube.to_indexed().into());
    let props = [("crate", 10.0), ("cart", 30.0)];
    source.props = (props.map(|(name, x)| Prop::new(name, cube.clone(), [x, 10.0, 10.0]))).into();
    source
        .foliage
        .push(Foliage::new(Species::new("pine", 4.0), cube));
    let counts = Inputs::read(
        &source,
        &Default::default(),
        Default::default(),
        |inputs, terrain| {
            let (mut writer, journal) = Writer::open(&folder.join("edits"))?;
            let checkpoints = Checkpoints::inside(folder);
            let (mut world, warnings) = EditedWorld::open(
                inputs,
                terrain,
                vec![journal],
                checkpoints,
                Scrutiny::IfChanged,
            )?;
            let mut counts = vec![world.log.clear_cache()];
            for edit in edits {
                world
                    .accept(&serde_json::from_value(edit).unwrap(), None)
                    .unwrap();
                world.rebuild();
                counts.push(world.log.clear_cache());
            }
            world.log.commit(&mut writer).unwrap();
            world.save_all();
            assert_eq!((warnings, world.changes.warnings), (vec![], vec![]));
            Ok(counts)
        },
    );
    counts.unwrap()
}

#[test]
fn a_restart_an_undo_and_a_switch_read_no_more_of_a_long_history_than_of_a_short_one() {
    let counts = [2, 200].map(|rounds| {
        let far = json!({"sphere": {"center": [500, 10, 500], "radius": 1}});
        let mut history = vec![
            json!({"id": "shove", "op": "move", "prop": "crate", "position": [12, 10, 12]}),
            json!({"id": "wood", "layer": "park", "op": "erase_foliage", "center": [40, 10, 40], "radius": 9}),
            json!({"id": "chip", "layer": "park", "op": "subtract", "only": "props", "shape": {"box": {"min": [12, 10, 12], "max": [15, 15, 15]}}}),
        ];
        let noise = |round: usize| {
            let debris = format!("debris {round}");
            [
                json!({"op": "move", "prop": "cart", "position": [30, 10, 10 + round % 7]}),
                json!({"op": "raise", "center": [50, 10, 10], "radius": 5, "height": 0.01}),
                json!({"op": "place", "prop": debris, "like": "crate", "position": [12, 10, 12]}),
                json!({"op": "remove", "prop": debris}),
                json!({"op": "subtract", "shape": far}),
            ]
        };
        for (id, mut edit) in (0..rounds).flat_map(noise).enumerate() {
            edit["id"] = id.to_string().into();
            history.push(edit);
        }
        let folder = tempfile::tempdir().unwrap();
        records_read(folder.path(), history);
        // As after a crash, the saved index then lacks the last record.
        let snapshot = folder.path().join("openacre.checkpoints/books");
        let stale = std::fs::read(&snapshot).unwrap();
        let last = json!({"id": "last", "op": "move", "prop": "cart", "position": [31, 10, 10]});
        // The one record that a restart reads is the clearing's.
        assert_eq!(records_read(folder.path(), vec![last]), [1, 0]);
        std::fs::write(snapshot, stale).unwrap();
        let later = vec![
            json!({"id": "a", "op": "move", "prop": "cart", "position": [33, 10, 10]}),
            json!({"id": "b", "op": "raise", "center": [50, 10, 10], "radius": 5, "height": 1}),
            json!({"id": "c", "op": "switch_layer", "name": "park", "on": false}),
            json!({"id": "d", "op": "undo", "edit": "c"}),
            json!({"id": "e", "op": "undo", "edit": "shove"}),
            json!({"id": "f", "op": "undo", "edit": "b"}),
        ];
        records_read(folder.path(), later)
    });
    assert_eq!(counts[0], [2, 0, 0, 2, 2, 2, 0]);
    assert_eq!(counts[0], counts[1]);
}

#[test]
fn the_checkpoint_of_a_cut_prop_goes_when_the_prop_does() {
    let folder = tempfile::tempdir().unwrap();
    let files_after = |edits| {
        records_read(folder.path(), edits);
        let files = std::fs::read_dir(folder.path().join("openacre.checkpoints"));
        files.unwrap().count()
    };
    let chip = |id: &str, x: f64| {
        let shape = json!({"box": {"min": [x, 10, 10], "max": [x + 3.0, 15, 15]}});
        json!({"id": id, "op": "subtract", "only": "props", "shape": shape})
    };
    // The index, and a file each for a prop's mesh and its collision.
    assert_eq!(files_after(vec![chip("a", 10.0)]), 3);
    let place = json!({"id": "b", "op": "place", "prop": "debris", "like": "cart", "position": [50, 10, 10]});
    assert_eq!(files_after(vec![place, chip("c", 50.0)]), 5);
    let remove = json!({"id": "d", "op": "remove", "prop": "debris"});
    assert_eq!(files_after(vec![remove]), 3);
}

#[test]
fn ground_that_is_spilled_after_every_edit_gives_the_same_cells() {
    let worlds = [usize::MAX, 0].map(|limit| {
        let (folder, mut source) = (tempfile::tempdir().unwrap(), field(10));
        source.navmesh = Some(Default::default());
        let mut random = fastrand::Rng::with_seed(3);
        let read = Inputs::read(&source, &Default::default(), Default::default(), |inputs, terrain| {
            let (_writer, journal) = Writer::open(&folder.path().join("edits"))?;
            let (checkpoints, scrutiny) = (Checkpoints::inside(folder.path()), Scrutiny::IfChanged);
            let (mut world, _) =
                EditedWorld::open(inputs, terrain, vec![journal], checkpoints, scrutiny)?;
            let (mut hashes, mut moves) = (Vec::new(), 0);
            for id in 0..18 {
                let center = [20.0, 9.0, 20.0].map(|it| it + random.f64() * it / 2.0 - 2.0);
                let mut edit = match id % 6 {
                    3 => json!({"op": "raise", "center": center, "radius": 9, "height": 0.3}),
                    5 => json!({"op": "undo", "edit": (id - 1 - random.u32(..3)).to_string()}),
                    _ => json!({"op": "subtract", "shape": {"sphere": {"center": center, "radius": 4}}}),
                };
                edit["id"] = id.to_string().into();
                (world.accept(&serde_json::from_value(edit).unwrap(), None)).unwrap();
                world.rebuild();
                let terrain = world.terrain.as_mut().unwrap();
                let address = |it: &openacre_baker::terrain::Terrain<'_>| {
                    it.edits.0[&[0, 0]].cut.as_ref().unwrap().carved.as_ptr()
                };
                let before = address(terrain);
                (world.terrain_edits).spill(terrain, &world.checkpoints, limit);
                moves += usize::from(address(terrain) != before);
                let storage = MemoryStorage::default();
                let mut writer = inputs.open(Output::Memory(&storage))?;
                let baked = world.with_state(None, |it| it.write_world(&mut writer))?;
                hashes.push(baked.world.hash());
            }
            Ok((hashes, moves))
        });
        read.unwrap()
    });
    assert_eq!(worlds[0].0, worlds[1].0);
    assert_eq!([worlds[0].1, worlds[1].1], [0, 18]);
}
