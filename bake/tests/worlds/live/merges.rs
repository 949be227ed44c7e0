//! Journals that two branches have added to, as version control joins them.

use std::fs;

use fastrand::Rng;

use super::random::random_op;
use super::*;
use crate::samples::{height, try_bake};

/// The journal after `work` has gone on from `start`.
fn branch(start: &str, work: impl FnOnce(&Session)) -> String {
    let session = open(start);
    work(&session);
    fs::read_to_string(session.source.edits.as_ref().unwrap()).unwrap()
}

fn with_journal(text: &str) -> (WorldSource, TempDir) {
    let (mut source, folder) = (wooded_field(), tempfile::tempdir().unwrap());
    source.navmesh = None;
    super::random::landscape(&mut source);
    // On this level ground it would be dry, and be warned of.
    source.lakes.clear();
    source.edits = Some(folder.path().join("world.edits"));
    fs::write(source.edits.as_ref().unwrap(), text).unwrap();
    (source, folder)
}

fn open(text: &str) -> Session {
    let (source, folder) = with_journal(text);
    Session::resume(source, folder)
}

/// As git's union merge: the lines that both start with, then the rest of one, and then of the other.
fn union(ours: &str, theirs: &str) -> String {
    let common = ours
        .lines()
        .zip(theirs.lines())
        .take_while(|(a, b)| a == b)
        .count();
    ours.to_owned() + &String::from_iter(theirs.split_inclusive('\n').skip(common))
}

fn raise(id: &'static str, x: f64) -> impl FnOnce(&Session) {
    move |it| {
        _ = it.apply(
            id,
            json!({"op": "raise", "center": [x, 10, 120], "radius": 8, "height": 3}),
        )
    }
}

fn warnings(text: &str) -> Vec<String> {
    let (source, _folder) = with_journal(text);
    let baked = openacre::bake_in_memory(&source, &Default::default(), &Default::default());
    assert_eq!(fs::read_to_string(source.edits.unwrap()).unwrap(), text);
    baked.unwrap().warnings
}

#[test]
fn two_random_histories_merge_to_one_world_in_either_order_and_merge_again() {
    for seed in 0..2 {
        let (mut random, mut count) = (Rng::with_seed(seed), 0);
        let mut play = |start: &str, name: &str| {
            branch(start, |session| {
                let mut taken = Vec::new();
                for number in 0..6 {
                    let made = session.live.edit(edit(
                        &format!("{name}{number}"),
                        random_op(&mut random, &taken),
                    ));
                    taken.extend(made.map(|it| it.id));
                }
                count += taken.len() as u64;
            })
        };
        let base = play("", "base");
        let (west, east) = (play(&base, "west"), play(&base, "east"));
        let [one, other] = [union(&west, &east), union(&east, &west)];
        let fresh = bake(&with_journal(&one).0);
        assert_same_cells(&open(&other).checked(), &fresh, "the other way round");

        // A server has now numbered one copy afresh, while the other branch has gone on from its own.
        let (merged, east) = (play(&one, "merged"), play(&east, "later"));
        let [one, other] = [union(&merged, &east), union(&east, &merged)].map(|it| open(&it));
        assert_same_cells(&one.checked(), &other.world(), "merged again");
        assert_eq!(one.live.list(0, 0).unwrap().total, count);
    }
}

#[test]
fn edits_apart_merge_quietly_and_those_that_overlap_are_reported() {
    let (west, east) = (
        branch("", raise("west", 20.0)),
        branch("", raise("east", 60.0)),
    );
    // Both sides made the file, so its header may come twice.
    let both = west.clone() + &east;
    assert_eq!(warnings(&both), [""; 0]);
    let session = open(&both);
    let world = session.world();
    assert_eq!([20.0, 60.0].map(|x| height(&world, x, 120.0)), [13.0; 2]);

    let shove = |id, x| {
        move |it: &Session| {
            _ = it.apply(
                id,
                json!({"op": "move", "prop": "crate", "position": [x, 10, 30]}),
            )
        }
    };
    let ours = branch(&branch(&west, raise("knoll", 26.0)), shove("push", 10));
    let theirs = branch(&branch(&west, raise("mound", 30.0)), shove("pull", 110));
    let found = warnings(&union(&ours, &theirs));
    let names = |warning: &str, words: [&str; 3]| words.iter().all(|it| warning.contains(it));
    assert!(
        found.len() == 2 && names(&found[0], ["knoll", "mound", "z = 119"]),
        "{found:?}"
    );
    assert!(names(&found[1], ["push", "pull", "crate"]), "{found:?}");
}

#[test]
fn a_merge_with_a_record_missing_or_damaged_or_with_a_snapshot_on_one_side_is_refused() {
    let base = branch("", raise("base", 64.0));
    let (west, east) = (
        branch(&base, raise("west", 20.0)),
        branch(&base, raise("east", 108.0)),
    );
    let (merged, first) = (union(&west, &east), base.lines().nth(1).unwrap());
    let (session, _) = super::compaction::compacted(open(&west), 0, false);
    let snapshot = fs::read_to_string(session.source.edits.as_ref().unwrap()).unwrap();
    for (text, cause) in [
        (merged.replace(first, ""), "a record is missing"),
        (
            merged.replace("108.0", "109.0"),
            "world.edits:4: record 2 is damaged",
        ),
        (
            union(&snapshot, &east),
            "one side of this merge was compacted",
        ),
        (
            union(&east, &snapshot),
            "one side of this merge was compacted",
        ),
    ] {
        let error = try_bake(&with_journal(&text).0).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(warnings(&format!("{merged}0123"))[0].contains("never finished"));
}

#[test]
fn git_is_told_once_how_to_merge_a_journal_in_its_work_tree() {
    let (source, folder) = with_journal("");
    let attributes = folder.path().join(".gitattributes");
    fs::create_dir(folder.path().join(".git")).unwrap();
    fs::write(&attributes, "*.png binary").unwrap();
    let session = Session::resume(source, folder);
    raise("first", 20.0)(&session);
    let (source, folder) = session.stop();
    let session = Session::resume(source, folder);
    raise("second", 20.0)(&session);
    assert_eq!(
        fs::read_to_string(attributes).unwrap(),
        "*.png binary\n*.edits merge=union\n"
    );
}
