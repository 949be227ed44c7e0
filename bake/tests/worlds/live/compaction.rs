//! Snapshots, against the journals that they stand for.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use openacre::edit::{EditState, ErrorCode};
use openacre::live::{Compacted, Compaction};

use super::*;
use crate::samples::try_bake;

fn try_compact(source: &WorldSource, keep: u64, drop_dormant: bool) -> Result<Compacted, String> {
    let mut wanted = Compaction::default();
    (wanted.keep, wanted.drop_dormant) = (keep, drop_dormant);
    openacre::live::compact(source, &Default::default(), &wanted).map_err(|it| it.to_string())
}

/// Stops, compacts, and starts again.
pub(super) fn compacted(session: Session, keep: u64, drop_dormant: bool) -> (Session, Compacted) {
    let (before, (source, folder)) = (session.world(), session.stop());
    let report = try_compact(&source, keep, drop_dormant).unwrap();
    let session = Session::resume(source, folder);
    assert_same_cells(&session.checked(), &before, "compacted");
    (session, report)
}

fn check(seed: u64) {
    let [mut session, plain] = [(); 2].map(|()| Session::start(peopled_field()));
    let (mut random, mut ids) = (Rng::with_seed(seed), Vec::new());
    for round in 0..3 {
        for number in 0..15 {
            let (id, at) = (format!("{round}/{number}"), [random.i32(40..100), 10, 40]);
            let entity = ["start", "chest"][random.usize(..2)];
            let fields = match random.u8(..16) {
                0 => {
                    json!({"op": "add_entity", "entity": entity, "position": at, "rotation": [0, 0.7, 0, 0.7]})
                }
                1 => json!({"op": "move_entity", "entity": entity, "position": at}),
                2 => {
                    json!({"op": "change_entity", "entity": entity, "properties": {"team": null, "gold": number}})
                }
                3 => json!({"op": "change_prop", "prop": "crate", "properties": {"owner": id}}),
                4 => json!({"op": "remove_entity", "entity": entity}),
                _ => super::random::random_op(&mut random, &ids),
            };
            if let Ok(edited) = session.live.edit(edit(&id, fields.clone())) {
                assert_eq!(
                    plain.live.edit(edit(&id, fields)).unwrap().number,
                    edited.number
                );
                ids.push(id);
            }
        }
        assert_same_cells(
            &session.world(),
            &plain.world(),
            &format!("seed {seed}, round {round}"),
        );
        (session, _) = compacted(session, random.u64(..6), false);
    }
}

#[test]
fn a_world_that_is_compacted_now_and_then_goes_on_as_one_that_never_is() {
    (0..2).for_each(check);
}

#[test]
#[ignore = "takes minutes"]
fn so_it_does_for_many_seeds() {
    (2..40).for_each(check);
}

#[test]
fn undo_reaches_back_to_the_snapshot_and_an_id_behind_it_still_counts_once() {
    let session = Session::start(field());
    let dig = |x: f64| crater([x, 10.0, 90.0], 2.0);
    let mut first = dig(10.0);
    first["layer"] = "mines".into();
    session.apply("a", first);
    session.apply("b", dig(12.0));
    let without_c = session.world();
    session.apply("c", dig(14.0));
    assert!(
        try_compact(&session.source, 1, false)
            .unwrap_err()
            .contains("another program")
    );
    let (session, report) = compacted(session, 1, false);
    assert_eq!(
        (report.total, report.folded, report.oldest_kept.as_deref()),
        (3, 2, Some("c"))
    );

    let list = session.live.list(0, 9).unwrap();
    assert_eq!(
        (
            list.total,
            list.folded,
            list.edits.len(),
            list.edits[0].number
        ),
        (3, 2, 1, 3)
    );
    let again = session.apply("b", dig(12.0));
    assert_eq!((again.number, again.repeated), (2, true));
    assert!(
        session
            .refusal(json!({"op": "undo", "edit": "b"}))
            .contains("reaches back to edit 3")
    );
    let switch = json!({"op": "switch_layer", "name": "mines", "on": false});
    assert!(session.refusal(switch).contains("behind a snapshot"));
    assert_eq!(
        session
            .apply("d", json!({"op": "undo", "edit": "c"}))
            .number,
        4
    );
    assert_same_cells(&session.checked(), &without_c, "without c");

    let (session, report) = compacted(session, 1, false);
    assert_eq!((report.folded, report.newly_folded), (3, 1));
    assert!(
        session
            .refusal(json!({"op": "undo", "edit": "d"}))
            .contains("behind a snapshot")
    );
    assert_eq!(session.apply("a", dig(10.0)).number, 1);
}

#[test]
fn an_edit_that_may_come_back_is_not_folded_unless_it_may_be_dropped() {
    let session = Session::start(field());
    session.apply("a", crater([10.0, 10.0, 90.0], 2.0));
    session.apply(
        "hill",
        json!({"op": "raise", "layer": "hills", "center": [30, 0, 90], "radius": 9, "height": 2}),
    );
    session.apply(
        "off",
        json!({"op": "switch_layer", "name": "hills", "on": false}),
    );
    let (session, report) = compacted(session, 0, false);
    assert!(report.folded == 1 && report.warnings[0].contains("\"hill\" is switched off"));
    assert_eq!(
        session.live.list(0, 1).unwrap().edits[0].state,
        EditState::SwitchedOff
    );
    let (session, report) = compacted(session, 0, true);
    assert!(report.folded == 3 && report.warnings[0].contains("dropped"));
    let late =
        json!({"op": "raise", "layer": "hills", "center": [30, 0, 90], "radius": 9, "height": 2});
    assert!(session.refusal(late).contains("switched off"));
}

/// Has each kind of record that a snapshot can.
fn all_folded() -> (WorldSource, TempDir, World) {
    let session = Session::start(peopled_field());
    let edits = [
        cut([9.0, 9.0, 9.0], [11.0, 11.0, 11.0]),
        json!({"op": "paint", "center": [9, 10, 9], "radius": 4, "paint": "gravel"}),
        json!({"op": "move", "prop": "crate", "position": [40, 10, 9]}),
        json!({"op": "place", "prop": "new", "like": "crate", "position": [5, 10, 20], "properties": {"owner": "ada"}}),
        json!({"op": "remove", "prop": "twin"}),
        json!({"op": "road", "points": [[4, 10, 26], [20, 11, 26]], "width": 4}),
        json!({"op": "add_entity", "entity": "chest", "position": [1, 10, 1]}),
        json!({"op": "move_entity", "entity": "start", "position": [99, 10, 1]}),
    ];
    session.apply("all", json!({"op": "batch", "edits": edits}));
    session.apply(
        "off",
        json!({"op": "switch_layer", "name": "spare", "on": false}),
    );
    let (world, (source, folder)) = (session.world(), session.stop());
    assert_eq!(try_compact(&source, 0, false).unwrap().folded, 2);
    (source, folder, world)
}

#[test]
fn the_golden_snapshot_still_gives_its_world() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/world-v2.edits");
    let (mut source, _folder, world) = all_folded();
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        fs::copy(source.edits.as_ref().unwrap(), &golden).unwrap();
    }
    source.edits = Some(golden);
    assert_same_cells(&bake(&source), &world, "golden");
}

#[test]
fn a_bad_snapshot_is_an_error_that_names_its_cause_and_changes_nothing() {
    let (mut source, folder, world) = all_folded();
    let (path, out) = (source.edits.clone().unwrap(), folder.path().join("out"));
    let text = fs::read_to_string(&path).unwrap();
    let (earlier, last) = text.trim_end().rsplit_once('\n').unwrap();
    let with_checksum = |line: String| {
        let body = line.split_once(' ').unwrap().1;
        format!(
            "{earlier}\n{:.16} {body}\n",
            ContentHash::of(body.as_bytes()).to_string()
        )
    };
    let garbled = last.replace(r#""state":"e"#, r#""state":"A"#);
    for (damaged, cause) in [
        (format!("{earlier}\n"), "snapshot is cut short"),
        (text[..text.len() - 9].to_owned(), "snapshot is cut short"),
        ("openacre-edits 2\n".to_owned(), "snapshot is cut short"),
        (
            format!("{earlier}\n{garbled}\n"),
            "does not match its checksum",
        ),
        (with_checksum(garbled), "its terrain is malformed"),
        (
            text.replacen("edits 2", "edits 1", 1),
            "record 1 is damaged",
        ),
    ] {
        fs::write(&path, &damaged).unwrap();
        let served = Live::start(source.clone(), &out, &Default::default())
            .unwrap_err()
            .to_string();
        for error in [served, try_compact(&source, 0, false).unwrap_err()] {
            assert!(
                error.contains(cause) && error.contains("world.edits"),
                "{cause}: {error}"
            );
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
        assert_eq!(World::open(&out).unwrap().hash(), world.hash());
    }
    fs::write(&path, text).unwrap();
    source.terrain.as_mut().unwrap().spacing = Some([4.0; 2]);
    assert!(
        try_bake(&source)
            .unwrap_err()
            .contains("snapshot does not fit the world")
    );
}

#[test]
fn a_snapshot_follows_a_new_heightmap_and_says_which_prop_it_has_lost() {
    let (mut source, folder, world) = all_folded();
    source.terrain.as_mut().unwrap().heightmap = ground([65, 65], 2.0, |_, _| 13).heightmap;
    source.props[1].position[0] += 5.0;
    let baked = openacre::bake(&source, folder.path().join("out"), &Default::default()).unwrap();
    assert!(
        baked
            .warnings
            .iter()
            .any(|it| it.contains("the cuts of \"crate\"")),
        "{:?}",
        baked.warnings
    );
    let [old, new] = [&world, &baked.world].map(|it| surface(it, true).bounds().unwrap());
    assert_eq!((old.min[1], new.min[1]), (9.0, 12.0));
    super::operations::assert_no_cracks(&baked.world, "raised");
}

#[test]
fn a_server_that_finds_an_old_record_damaged_refuses_edits_and_publishes_nothing_wrong() {
    let session = Session::start(field());
    session.apply("a", crater([21.0, 10.0, 50.0], 3.0));
    session.apply("b", crater([22.0, 10.0, 50.0], 3.0));
    let (path, before) = (session.source.edits.clone().unwrap(), session.world());
    fs::write(
        &path,
        fs::read_to_string(&path).unwrap().replace("22.0", "29.0"),
    )
    .unwrap();
    for fields in [
        json!({"op": "undo", "edit": "a"}),
        crater([99.0, 10.0, 99.0], 1.0),
    ] {
        let error = session.live.edit(edit("c", fields)).unwrap_err();
        assert!(
            error.code == ErrorCode::Damaged && error.message.contains("record 2"),
            "{error}"
        );
    }
    assert_eq!(session.world().hash(), before.hash());
}
