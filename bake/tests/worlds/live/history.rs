//! Undo, edit layers, repeated ids, and servers that share a bake.

use openacre::edit::EditState;

use super::*;

fn states(session: &Session) -> Vec<EditState> {
    session
        .live
        .list(0, 100)
        .unwrap()
        .edits
        .iter()
        .map(|it| it.state)
        .collect()
}

#[test]
fn an_undone_edit_is_as_if_it_had_never_been_made() {
    let (session, other) = (
        Session::start(wooded_field()),
        Session::start(wooded_field()),
    );
    let first = session.world();
    session.apply("a", crater([62.0, 10.0, 30.0], 5.0));
    session.apply("b", crater([64.0, 9.0, 34.0], 4.0));
    let both = session.world();
    other.apply("b", crater([64.0, 9.0, 34.0], 4.0));
    session.apply("not a", json!({"op": "undo", "edit": "a"}));
    assert_same_cells(&session.checked(), &other.world(), "without a");
    session.apply("a again", json!({"op": "undo", "edit": "not a"}));
    assert_same_cells(&session.world(), &both, "redone");
    for id in ["b", "a"] {
        session.apply(&format!("drop {id}"), json!({"op": "undo", "edit": id}));
    }
    assert_same_cells(&session.checked(), &first, "with neither");
}

#[test]
fn holes_in_one_prop_come_out_the_same_live_from_a_checkpoint_and_replayed() {
    let (mut source, mut wall) = (field(), crate::samples::cuboid([8.0, 5.0, 0.5]));
    let positions = wall.positions.clone();
    (wall.triangles).retain(|it| it.iter().any(|&at| positions[at as usize][1] > 0.0));
    let wall = openacre::source::Input::memory(wall.into());
    source.props = vec![Prop::new("wall", wall, [40.0, 12.0, 40.0])];
    let (mut session, mut random) = (Session::start(source), fastrand::Rng::with_seed(1));
    for number in 0..16 {
        let center = [40.0 + 8.0 * random.f64(), 12.0 + 5.0 * random.f64(), 40.2];
        session.apply(&number.to_string(), crater(center, 0.7));
        if number % 5 == 4 {
            session.checked();
            let (source, folder) = session.stop();
            session = Session::resume(source, folder);
        }
    }
    assert!(surface(&session.checked(), false).triangles.len() > 400);
    session.apply("undo", json!({"op": "undo", "edit": "7"}));
    session.checked();
}

#[test]
fn a_layer_is_switched_off_alone_and_an_id_counts_once_even_after_a_restart() {
    let session = Session::start(field());
    let hill = json!({"op": "raise", "center": [30, 0, 90], "radius": 9, "height": 2});
    session.apply("hill", hill.clone());
    let without = session.world();
    session.apply(
        "road",
        json!({"op": "road", "layer": "roads", "points": [[0, 10, 90], [60, 10, 90]], "width": 4}),
    );
    let with = session.world();
    session.apply(
        "off",
        json!({"op": "switch_layer", "name": "roads", "on": false}),
    );
    assert_same_cells(&session.checked(), &without, "off");

    let (source, folder) = session.stop();
    let session = Session::resume(source, folder);
    assert_eq!(
        states(&session),
        [
            EditState::Applied,
            EditState::SwitchedOff,
            EditState::Applied
        ]
    );
    let again = session.apply("hill", hill);
    assert_eq!((again.number, again.repeated), (1, true));
    session.apply(
        "on",
        json!({"op": "switch_layer", "name": "roads", "on": true}),
    );
    assert_same_cells(&session.checked(), &with, "on");
    assert_ne!(with.hash(), without.hash());
}

#[test]
fn an_edit_whose_prop_has_left_is_reported_and_applies_again_when_it_is_back() {
    let session = Session::start(field());
    session.apply(
        "shove",
        json!({"op": "move", "prop": "twin", "position": [90, 10, 90]}),
    );
    let moved = session.world();
    let (mut source, folder) = session.stop();
    let twin = source.props.pop().unwrap();
    let warnings = openacre::bake(&source, folder.path().join("out"), &Default::default())
        .unwrap()
        .warnings;
    assert!(
        warnings[0].contains("\"shove\" is kept") && warnings[0].contains("twin"),
        "{warnings:?}"
    );
    let session = Session::resume(source, folder);
    assert_eq!(states(&session), [EditState::Stranded]);
    let (mut source, _folder) = session.stop();
    source.props.push(twin);
    assert_same_cells(&bake(&source), &moved, "back");
}

#[test]
fn servers_share_one_bake_and_keep_their_edits_apart() {
    let session = Session::start(field());
    session.apply("for all", crater([20.0, 10.0, 90.0], 3.0));
    let (shared, (source, folder)) = (session.world(), session.stop());
    let (base, journal) = (
        folder.path().join("out"),
        std::fs::read(source.edits.as_ref().unwrap()).unwrap(),
    );
    let matches = ["a", "b"].map(|name| {
        let mut settings = openacre::live::Settings::default();
        (settings.base, settings.journal) = (
            Some(base.clone()),
            (name == "a").then(|| folder.path().join("a.edits")),
        );
        let (live, baked) =
            Live::start(source.clone(), folder.path().join(name), &settings).unwrap();
        assert_eq!((baked.rebuilt, baked.world.hash()), (0, shared.hash()));
        live
    });
    let revisions = [40.0, 100.0].iter().zip(&matches).map(|(&x, live)| {
        live.edit(edit("own", crater([x, 10.0, 90.0], 3.0)))
            .unwrap()
    });
    let revisions: Vec<_> = revisions.collect();
    assert!(
        revisions[0].world != revisions[1].world
            && revisions.iter().all(|it| it.number == 2 && !it.repeated)
    );
    drop(matches);
    std::fs::remove_dir_all(folder.path().join("a")).unwrap();
    let after = World::open(&base).unwrap();
    assert!(after.hash() == shared.hash() && after.verify(drop).is_whole());
    assert_eq!(std::fs::read(source.edits.unwrap()).unwrap(), journal);
}

/// Hard links cannot reach `/dev/shm` from the temporary folder, unless that is in it too.
#[cfg(target_os = "linux")]
#[test]
fn a_match_on_another_file_system_outlives_a_new_bake_of_its_base() {
    let (base, own) = (
        tempfile::tempdir().unwrap(),
        tempfile::tempdir_in("/dev/shm").unwrap(),
    );
    let (mut source, mut settings) = (field(), openacre::live::Settings::default());
    openacre::bake(&source, base.path(), &settings.bake).unwrap();
    settings.base = Some(base.path().into());
    let (live, _) = Live::start(source.clone(), own.path(), &settings).unwrap();

    source.terrain = Some(ground([65, 65], 2.0, |_, _| 12));
    openacre::bake(&source, base.path(), &settings.bake).unwrap();
    assert!(World::open(own.path()).unwrap().verify(drop).is_whole());
    drop(live);
}

#[test]
fn an_edit_that_does_nothing_says_why() {
    let session = Session::start(wooded_field());
    let aloft = session.apply("first", crater([64.0, 500.0, 64.0], 3.0));
    assert!(aloft.warnings[0].contains("changed no cell"));
    let dig = || crater([64.0, 10.0, 64.0], 3.0);
    let reused = session.live.edit(edit("first", dig())).unwrap();
    assert!(reused.repeated && reused.warnings[0].contains("the id of another edit"));
    for _ in 0..2 {
        assert_eq!(session.apply("second", dig()).warnings, [""; 0]);
    }
}

#[test]
fn an_id_that_is_reused_within_one_burst_of_edits_is_warned_of() {
    let session = Session::start(field());
    let [first, second] =
        session.together([20.0, 100.0].map(|x| ("dig", crater([x, 10.0, 64.0], 3.0))));
    assert!(!first.repeated && first.warnings.is_empty());
    assert!(second.repeated && second.warnings[0].contains("the id of another edit"));
}
