//! The journal's file, and checkpoints, when they are old, torn or damaged.

use std::fs;
use std::path::Path;

use super::*;
use crate::samples::try_bake;

fn three_craters() -> (WorldSource, TempDir, Vec<u8>, [World; 3]) {
    let session = Session::start(field());
    let worlds = [0.0, 1.0, 2.0].map(|it| {
        session.apply(&format!("e{it}"), crater([20.0 + it, 10.0, 50.0], 3.0));
        session.world()
    });
    let (source, folder) = session.stop();
    let bytes = fs::read(source.edits.as_ref().unwrap()).unwrap();
    (source, folder, bytes, worlds)
}

#[test]
fn a_torn_last_record_is_dropped_with_a_warning_and_the_next_edit_takes_its_place() {
    let (source, folder, bytes, worlds) = three_craters();
    let last = bytes[..bytes.len() - 1]
        .iter()
        .rposition(|&it| it == b'\n')
        .unwrap()
        + 1;
    for (length, zeros) in [
        (last + 1, 0),
        (last + 40, 4096),
        (last, 512),
        (bytes.len() - 2, 0),
    ] {
        fs::write(
            source.edits.as_ref().unwrap(),
            [&bytes[..length], &vec![0; zeros]].concat(),
        )
        .unwrap();
        let baked =
            openacre::bake(&source, folder.path().join("out"), &Default::default()).unwrap();
        assert!(
            baked.warnings[0].contains("world.edits:4: record 3"),
            "{:?}",
            baked.warnings
        );
        assert_same_cells(&baked.world, &worlds[1], "torn");
    }
    let session = Session::resume(source, folder);
    assert_eq!(
        session.apply("e2", crater([22.0, 10.0, 50.0], 3.0)).number,
        3
    );
    let written = fs::read(session.source.edits.as_ref().unwrap()).unwrap();
    assert!(written.len() == bytes.len() && written[..last] == bytes[..last]);
    assert_same_cells(&session.checked(), &worlds[2], "made again");
}

#[test]
fn other_damage_is_an_error_that_names_the_record_but_windows_line_ends_are_none() {
    let (source, _folder, bytes, worlds) = three_craters();
    let (path, text) = (
        source.edits.as_ref().unwrap(),
        String::from_utf8(bytes).unwrap(),
    );
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for (damaged, cause) in [
        (
            text.replace("21.0", "29.0"),
            "world.edits:3: record 2 is damaged",
        ),
        (
            text.replace("22.0", "29.0"),
            "world.edits:4: record 3 is damaged",
        ),
        ([lines[0], lines[1], lines[3]].concat(), "record is missing"),
        (
            [lines[0], "\0\n", &"\0".repeat(20_000), lines[3]].concat(),
            "world.edits:2: record 1 is damaged",
        ),
        (
            [lines[0], lines[1], "<<<<<<< HEAD\n", lines[2]].concat(),
            "world.edits:3: this is a merge conflict",
        ),
        (text.replacen("edits 1", "edits 3", 1), "version 3"),
        ("seed = 1\n".into(), "not a journal"),
    ] {
        fs::write(path, damaged).unwrap();
        let error = try_bake(&source).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    fs::write(path, format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).unwrap();
    assert_same_cells(&bake(&source), &worlds[2], "saved on Windows");
}

#[test]
fn damage_is_found_even_in_records_that_a_checkpoint_covers() {
    let (source, folder, bytes, _) = three_craters();
    assert!(
        folder
            .path()
            .join("out/openacre.checkpoints/books")
            .exists()
    );
    let text = String::from_utf8(bytes).unwrap().replace("21.0", "29.0");
    fs::write(source.edits.as_ref().unwrap(), text).unwrap();
    let error = Live::start(source, folder.path().join("out"), &Default::default()).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("world.edits:3: record 2 is damaged"),
        "{error}"
    );
}

#[test]
fn an_edit_is_refused_once_another_program_has_changed_the_journal() {
    let (_, _, pulled, _) = three_craters();
    let cause = "changed by another program";
    let session = Session::start(field());
    let path = session.source.edits.clone().unwrap();
    fs::write(&path, &pulled).unwrap();
    let another = crater([50.0, 10.0, 50.0], 3.0);
    assert!(session.refusal(another.clone()).contains(cause));
    assert_eq!(fs::read(&path).unwrap(), pulled);

    let (source, folder) = session.stop();
    let session = Session::resume(source, folder);
    assert_eq!(session.apply("e3", another).number, 4);
    if cfg!(unix) {
        let copy = path.with_extension("copy");
        fs::copy(&path, &copy).unwrap();
        fs::rename(copy, &path).unwrap();
        let lost = crater([90.0, 10.0, 50.0], 3.0);
        assert!(session.refusal(lost).contains(cause));
    }
}

#[test]
fn checkpoints_are_only_a_cache_and_one_program_at_a_time_adds_to_a_journal() {
    let (source, folder, _, worlds) = three_craters();
    let checkpoints: Vec<_> = fs::read_dir(folder.path().join("out/openacre.checkpoints"))
        .unwrap()
        .collect();
    assert!(!checkpoints.is_empty());
    for path in checkpoints.into_iter().map(|it| it.unwrap().path()) {
        let mut bytes = fs::read(&path).unwrap();
        bytes[200] ^= 0x55;
        fs::write(path, bytes).unwrap();
    }
    let session = Session::resume(source, folder);
    assert_same_cells(&session.world(), &worlds[2], "replayed");
    let second = Live::start(
        session.source.clone(),
        session.folder.path().join("other"),
        &Default::default(),
    );
    assert!(second.unwrap_err().to_string().contains("another program"));
}

#[test]
fn the_golden_journal_has_every_operation_and_still_applies_whole() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/world-v1.edits");
    let session = Session::start(wooded_field());
    let brush = |op: &str| json!({"op": op, "center": [100, 11, 30], "radius": 4, "height": 1, "paint": "gravel", "foliage": "pine"});
    let brushes = [
        "raise",
        "lower",
        "flatten",
        "smooth",
        "paint",
        "erase_foliage",
        "paint_foliage",
        "regenerate_foliage",
    ];
    let others = [
        crater([64.0, 10.0, 64.0], 3.0),
        json!({"op": "add", "shape": {"cylinder": {"start": [30, 9, 30], "end": [30, 14, 31], "radius": 2}}}),
        json!({"op": "road", "layer": "roads", "points": [[0, 10, 90], [20, 11, 95]], "width": 4}),
        json!({"op": "batch", "edits": [{"op": "place", "prop": "new", "like": "crate", "position": [5, 10, 5]}, {"op": "remove", "prop": "twin"}]}),
        json!({"op": "move", "prop": "new", "position": [9, 10, 40]}),
        json!({"op": "fracture", "prop": "crate", "pieces": 3}),
        json!({"op": "undo", "edit": "1"}),
        json!({"op": "switch_layer", "name": "roads", "on": false}),
    ];
    for (id, mut fields) in brushes.map(brush).into_iter().chain(others).enumerate() {
        // Release 0.1.0 gave its shapes no tolerance.
        fields["tolerance"] = 0.into();
        session.apply(&id.to_string(), fields);
    }
    let mut source = wooded_field();
    source.edits = Some(golden);
    assert_same_cells(&bake(&source), &session.world(), "golden");
}

#[test]
fn an_edit_that_cannot_be_synced_is_refused_and_can_be_sent_again() {
    let session = Session::start(wooded_field());
    let (path, shell) = (
        session.source.edits.as_ref().unwrap(),
        crater([64.0, 10.0, 64.0], 4.0),
    );
    fs::create_dir(path).unwrap();
    assert!(
        session
            .refusal(shell.clone())
            .contains("cannot write the journal")
    );
    fs::remove_dir(path).unwrap();
    assert_eq!(session.apply("refused", shell).number, 1);
    session.checked();
}
