//! What a game's server keeps in the world: entities, properties, single plants, authors and plots.

use openacre::edit::{EditState, ErrorCode};
use openacre::foliage::Id;
use openacre::foliage::stored::TrunksView;

use super::*;
use crate::samples::each_cell;

/// Its cell, class, position and properties.
fn entity(world: &World, id: &str) -> Option<(String, String, [f64; 3], Value)> {
    let (it, cell) = world.find_entity(id).unwrap()?;
    let properties = serde_json::from_str(&it.properties).unwrap();
    Some((
        world.cell_id(cell),
        it.class.into(),
        it.position,
        properties,
    ))
}

/// The foot and the radius of each, by its plant's id.
fn trunks(world: &World) -> BTreeMap<Id, ([f64; 3], f32)> {
    let mut all = BTreeMap::new();
    each_cell(world, |cell, _| {
        let Some(section) = cell.section(TrunksView::TAG) else {
            return;
        };
        let view = TrunksView::open(section.bytes).unwrap();
        for (index, trunk) in view.trunks().iter().enumerate() {
            let foot = [0, 1, 2].map(|axis| cell.origin()[axis] + f64::from(trunk.base[axis]));
            assert!(
                all.insert(view.id(index).unwrap(), (foot, trunk.radius))
                    .is_none()
            );
        }
    });
    all
}

#[test]
fn an_entity_is_added_moved_across_cells_changed_and_removed_and_outlasts_a_restart() {
    let session = Session::start(peopled_field());
    let first = session.world();
    session.apply("add", json!({"op": "add_entity", "entity": "car", "class": "truck", "position": [5, 10, 5], "properties": {"fuel": 1, "owner": "ada"}}));
    session.apply(
        "drive",
        json!({"op": "move_entity", "entity": "car", "position": [900, 10, 40]}),
    );
    session.apply(
        "sell",
        json!({"op": "change_entity", "entity": "car", "properties": {"fuel": 0.5, "owner": null}}),
    );
    session.apply("close", json!({"op": "remove_entity", "entity": "start"}));
    let (source, folder) = session.stop();
    let session = Session::resume(source, folder);
    let parked = Some((
        "near.28.1".into(),
        "truck".into(),
        [900.0, 10.0, 40.0],
        json!({"fuel": 0.5}),
    ));
    for world in [session.checked(), bake(&session.source)] {
        assert_eq!(
            [entity(&world, "car"), entity(&world, "start")],
            [parked.clone(), None]
        );
    }
    for (fields, cause) in [
        (
            json!({"op": "add_entity", "entity": "car", "position": [0, 0, 0]}),
            "already",
        ),
        (
            json!({"op": "move_entity", "entity": "start", "position": [0, 0, 0]}),
            "no entity",
        ),
        (
            json!({"op": "move_entity", "entity": "car", "position": [1e30, 0, 0]}),
            "position",
        ),
        (
            json!({"op": "change_entity", "entity": "car", "properties": {"a": "x".repeat(70_000)}}),
            "limit",
        ),
    ] {
        assert!(session.refusal(fields).contains(cause), "{cause}");
    }

    session.apply("back", json!({"op": "undo", "edit": "drive"}));
    assert_eq!(entity(&session.checked(), "car").unwrap().0, "near.0.0");
    session.apply("open", json!({"op": "undo", "edit": "close"}));
    session
        .live
        .edit(edit("never", json!({"op": "undo", "edit": "add"})))
        .unwrap();
    assert_eq!(
        session.live.list(2, 1).unwrap().edits[0].state,
        EditState::Stranded
    );
    assert_eq!(session.checked().hash(), first.hash());
}

#[test]
fn a_prop_keeps_its_properties_when_it_is_cut_and_moved() {
    let session = Session::start(field());
    let properties = || {
        let mut found = Vec::new();
        each_cell(&session.checked(), |_, drawing| {
            let own = drawing
                .props
                .iter()
                .map(Result::unwrap)
                .filter(|it| !it.properties.is_empty());
            found.extend(own.map(|it| format!("{} {}", it.name, it.properties)));
        });
        found
    };
    session.apply("a", json!({"op": "place", "prop": "hut", "like": "crate", "position": [5, 10, 5], "properties": {"owner": "ada"}}));
    session.apply("b", crater([5.0, 12.0, 5.0], 0.5));
    session.apply(
        "c",
        json!({"op": "move", "prop": "hut", "position": [90, 10, 90]}),
    );
    assert_eq!(properties(), [r#"hut {"owner":"ada"}"#]);
    session.apply(
        "d",
        json!({"op": "change_prop", "prop": "hut", "properties": {"owner": null, "locked": true}}),
    );
    assert_eq!(properties(), [r#"hut {"locked":true}"#]);
}

#[test]
fn one_tree_is_felled_or_replaced_by_the_id_on_its_trunk() {
    let mut source = wooded_field();
    let mut stump = Species::new("stump", 50.0);
    (stump.collision_radius, stump.altitude) =
        (0.9, Some(openacre::foliage::Band::new(900.0, 999.0)));
    source.foliage.push(Foliage::new(stump, model([1.0; 3])));
    let session = Session::start(source);
    let (first, mut expected) = (session.world(), trunks(&session.world()));
    let [felled, replaced, buried] = [5, 50, 100].map(|it| *expected.keys().nth(it).unwrap());
    session.apply(
        "axe",
        json!({"op": "remove_plant", "plant": felled.to_string()}),
    );
    session.apply("saw", json!({"op": "replace_plant", "plant": replaced.to_string(), "foliage": "stump", "scale": [1, 1, 1]}));
    session.apply("dig", crater(expected[&buried].0, 0.5));
    let (mut found, (old_foot, _)) = (trunks(&session.checked()), expected[&replaced]);
    let (foot, radius) = found.remove(&replaced).unwrap();
    assert!(radius == 0.9 && (0..3).all(|it| (foot[it] - old_foot[it]).abs() < 1e-3));
    expected.retain(|id, _| ![felled, replaced, buried].contains(id));
    assert_eq!(found, expected);

    for (plant, cause) in [
        (felled.to_string(), "no plant"),
        (buried.to_string(), "no plant"),
        ("7".into(), "hex"),
    ] {
        assert!(
            session
                .refusal(json!({"op": "remove_plant", "plant": plant}))
                .contains(cause)
        );
    }
    session.apply(
        "grub",
        json!({"op": "remove_plant", "plant": replaced.to_string()}),
    );
    assert_eq!(trunks(&session.checked()), expected);
    for id in ["grub", "dig", "saw", "axe"] {
        session.apply(&format!("not {id}"), json!({"op": "undo", "edit": id}));
    }
    assert_same_cells(&session.checked(), &first, "undone");
}

#[test]
fn the_list_has_each_edit_whole_with_its_author_and_time() {
    let session = Session::start(field());
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let (plain, start) = (edit("a", crater([30.0, 10.0, 30.0], 1.0)), now());
    let mut signed = plain.clone();
    signed.author = Some("ada".into());
    session.live.edit(signed.clone()).unwrap();
    let (source, folder) = session.stop();
    let session = Session::resume(source, folder);
    let listed = session.live.list(0, 9).unwrap().edits.remove(0);
    assert_eq!(
        (listed.edit.unwrap().into_edit().unwrap(), listed.author),
        (plain, signed.author.clone())
    );
    assert!((start..=now()).contains(&listed.time.unwrap()));
    assert_eq!(session.live.edit(signed).unwrap().warnings, [""; 0]);
}

#[test]
fn an_edit_is_held_to_its_regions_by_all_that_it_touches() {
    let session = Session::start(peopled_field());
    let within = |id: &str, fields: Value| {
        let (mut edit, before) = (edit(id, fields), session.world().hash());
        edit.within = Some(vec![[0.0, 0.0, 16.0, 16.0], [60.0, 40.0, 70.0, 50.0]]);
        let code = session.live.edit(edit).err().map(|it| it.code);
        assert!(
            code.is_none()
                || code == Some(ErrorCode::Unauthorized) && session.world().hash() == before,
            "{id}: {code:?}"
        );
        code.is_none()
    };
    let raise =
        |radius: f64| json!({"op": "raise", "center": [10, 0, 10], "radius": radius, "height": 1});
    let place =
        |x: f64| json!({"op": "place", "prop": "new", "like": "crate", "position": [x, 10, 2]});
    let far_tree = *trunks(&session.world())
        .iter()
        .find(|it| it.1.0[0] > 90.0)
        .unwrap()
        .0;
    session.apply("theirs", crater([30.0, 10.0, 30.0], 1.0));
    for (id, fields, is_allowed) in [
        ("chip", crater([11.0, 12.0, 11.0], 0.5), true),
        ("over the edge", crater([15.5, 10.0, 5.0], 1.0), false),
        (
            "hole in the long wall",
            crater([63.0, 12.0, 45.0], 1.0),
            true,
        ),
        (
            "the long wall",
            json!({"op": "remove", "prop": "wall"}),
            false,
        ),
        ("hill", raise(5.0), true),
        ("a hill that tilts the next square", raise(6.0), false),
        ("a prop that sticks out", place(15.0), false),
        ("a prop", place(2.0), true),
        (
            "taking",
            json!({"op": "move", "prop": "twin", "position": [5, 10, 5]}),
            false,
        ),
        (
            "throwing",
            json!({"op": "move", "prop": "new", "position": [30, 10, 5]}),
            false,
        ),
        (
            "between plots",
            json!({"op": "move", "prop": "new", "position": [66, 10, 42]}),
            true,
        ),
        (
            "half",
            json!({"op": "batch", "edits": [crater([5.0; 3], 1.0), {"op": "remove", "prop": "twin"}]}),
            false,
        ),
        (
            "a far entity",
            json!({"op": "remove_entity", "entity": "start"}),
            false,
        ),
        (
            "a far tree",
            json!({"op": "remove_plant", "plant": far_tree.to_string()}),
            false,
        ),
        ("their dig", json!({"op": "undo", "edit": "theirs"}), false),
        (
            "everything",
            json!({"op": "switch_layer", "name": "", "on": false}),
            false,
        ),
        (
            "no hole",
            json!({"op": "undo", "edit": "hole in the long wall"}),
            true,
        ),
    ] {
        assert_eq!(within(id, fields), is_allowed, "{id}");
    }
    session.apply(
        "carried off",
        json!({"op": "move", "prop": "crate", "position": [100, 10, 100]}),
    );
    assert!(!within(
        "mending it there",
        json!({"op": "undo", "edit": "chip"})
    ));
    session.checked();
}
