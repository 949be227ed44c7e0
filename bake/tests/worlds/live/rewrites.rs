//! Undos, switches and restarts, against a world that is only ever given the edits that count.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use openacre::edit::EditState;

use super::*;

/// All near one corner between cells, so that props, blasts and names keep meeting.
fn operation(random: &mut Rng) -> Value {
    let at = [28 + random.i32(0..7), 10, 28 + random.i32(0..3)].map(f64::from);
    let prop = ["crate", "twin", "p0", "p1"][random.usize(..4)];
    let size = 1.0 + random.f64();
    let shape = json!({"box": {"min": at.map(|it| it - 0.3), "max": at.map(|it| it + size)}});
    match random.u8(..12) {
        0..3 => json!({"op": "subtract", "only": "props", "shape": shape}),
        3 => json!({"op": "subtract", "shape": shape}),
        4 => json!({"op": (["add", "subtract"][random.usize(..2)]), "prop": prop, "shape": shape}),
        5..7 => json!({"op": "place", "prop": prop, "like": "crate", "position": at}),
        7..10 => json!({"op": "move", "prop": prop, "position": at}),
        10 => json!({"op": "remove", "prop": prop}),
        _ => json!({"op": "raise", "center": at, "radius": 4, "height": 0.5}),
    }
}

fn any_edit(random: &mut Rng, earlier: &[Value]) -> Value {
    let layer = ["", "a", "b"][random.usize(..3)];
    let mut fields = match random.u8(..10) {
        0..2 if !earlier.is_empty() => {
            json!({"op": "undo", "edit": earlier[random.usize(..earlier.len())]["id"]})
        }
        2 => json!({"op": "switch_layer", "name": layer, "on": random.u8(..3) > 0}),
        3..5 => json!({"op": "batch", "edits": [operation(random), operation(random)]}),
        _ => operation(random),
    };
    (fields["layer"], fields["id"]) = (layer.into(), earlier.len().to_string().into());
    fields
}

/// Each edit's state, and the world, by going over the whole history.
fn expected(history: &[Value], source: &WorldSource) -> (Vec<EditState>, Session) {
    let (mut undone, mut switches) = (BTreeSet::new(), BTreeMap::new());
    for edit in history.iter().rev() {
        match edit["op"]
            .as_str()
            .filter(|_| !undone.contains(&edit["id"].as_str()))
        {
            Some("undo") => _ = undone.insert(edit["edit"].as_str()),
            Some("switch_layer") => {
                _ = switches.entry(edit["name"].as_str()).or_insert(&edit["on"])
            }
            _ => {}
        }
    }
    let plain = Session::start(source.clone());
    let state = |fields: &Value| {
        if undone.contains(&fields["id"].as_str()) {
            EditState::Undone
        } else if fields["op"] == "undo" || fields["op"] == "switch_layer" {
            EditState::Applied
        } else if switches.get(&fields["layer"].as_str()) == Some(&&json!(false)) {
            EditState::SwitchedOff
        } else {
            let made = plain
                .live
                .edit(serde_json::from_value(fields.clone()).unwrap());
            made.map_or(EditState::Stranded, |_| EditState::Applied)
        }
    };
    (history.iter().map(state).collect(), plain)
}

fn check(seed: u64) {
    let (mut random, mut history) = (Rng::with_seed(seed), Vec::new());
    let mut session = Session::start(field());
    let books = session.folder.path().join("out/openacre.checkpoints/books");
    for round in 0..4 {
        let stale_books = fs::read(&books);
        for _ in 0..25 {
            let fields = any_edit(&mut random, &history);
            let made = session
                .live
                .edit(serde_json::from_value(fields.clone()).unwrap());
            history.extend(made.is_ok().then_some(fields));
        }
        let compare = |session: &Session, when: &str| {
            let (states, plain) = expected(&history, &session.source);
            let listed = session.live.list(0, 1000).unwrap().edits;
            let context = format!("seed {seed}, round {round}, {when}");
            assert_eq!(
                Vec::from_iter(listed.iter().map(|it| it.state)),
                states,
                "{context}"
            );
            assert_same_cells(&session.world(), &plain.world(), &context);
        };
        compare(&session, "live");
        session.checked();
        let (mut source, folder) = session.stop();
        match (random.u8(..4), stale_books) {
            // As after a crash.
            (0..2, Ok(bytes)) => fs::write(&books, bytes).unwrap(),
            (2, _) => source.props[1].position[0] += 7.0,
            _ => {}
        }
        session = Session::resume(source, folder);
        compare(&session, "restarted");
    }
}

#[test]
fn any_history_gives_the_world_of_just_the_edits_that_count() {
    (0..2).for_each(check);
}

#[test]
#[ignore = "takes minutes"]
fn so_it_does_for_many_seeds() {
    (2..100).for_each(check);
}
