//! Sculpting, shapes, paint, props and plants agree with each other, and with a world file that changes.

use openacre::inspect;
use openacre::source::{Lake, Road};

use super::compaction::compacted;
use super::*;
use crate::samples::{count_near, height, roots};

/// Bare ground, with a hut of 4 m that is set on it.
fn homestead() -> WorldSource {
    let mut source = field();
    source.props = vec![Prop::new("hut", model([4.0; 3]), [62.0, 0.0, 62.0])];
    source.props[0].on_ground = true;
    source
}

fn forest(spacing: f64, change: impl FnOnce(&mut Species)) -> WorldSource {
    let (mut source, mut pine) = (field(), Species::new("pine", spacing));
    change(&mut pine);
    (source.props, source.foliage) = (vec![], vec![Foliage::new(pine, model([1.0, 6.0, 1.0]))]);
    source
}

fn brush(op: &str, radius: f64) -> Value {
    json!({"op": op, "center": [64, 10, 64], "radius": radius, "height": 6, "paint": "gravel", "foliage": "pine"})
}

/// The lowest y of the props, and their volume.
fn foot_and_volume(world: &World) -> [f64; 2] {
    let props = surface(world, false);
    [props.bounds().unwrap().min[1], props.volume()].map(|it| (it * 100.0).round() / 100.0)
}

#[test]
fn what_is_on_the_ground_rises_with_it_and_is_cut_where_it_then_stands() {
    for name in ["hut", ""] {
        let mut source = homestead();
        source.props[0].name = name.into();
        source
            .entities
            .push_mut(Entity::new("door", "spawn", [66.0, 1.0, 64.0]))
            .on_ground = true;
        source.navmesh = Some(Navmesh::default());
        let session = Session::start(source);
        let door = |world: &World| inspect::entity(world, "door").unwrap().unwrap().position[1];
        let mut low = cut([60.0, 11.0, 60.0], [63.0, 12.0, 70.0]);
        low["only"] = "props".into();
        session.apply("low", low.clone());
        session.together([("hill", brush("raise", 20.0)), ("under", low)]);
        assert_eq!(
            (foot_and_volume(&session.checked()), door(&session.world())),
            ([16.0, 60.0], 17.0)
        );
        session.apply("high", cut([65.0, 19.0, 60.0], [70.0, 21.0, 70.0]));
        session.apply("back", json!({"op": "undo", "edit": "hill"}));
        assert_eq!(
            (foot_and_volume(&session.checked()), door(&session.world())),
            ([10.0, 56.0], 11.0)
        );
        session.apply("again", json!({"op": "undo", "edit": "back"}));
        assert_eq!(
            foot_and_volume(&compacted(session, 0, false).0.world()),
            [16.0, 56.0]
        );
    }
}

#[test]
fn a_cut_goes_with_its_prop_when_the_world_file_moves_that_under_a_running_server() {
    let mut session = Session::start(homestead());
    session.apply("door", cut([61.0, 10.5, 63.0], [63.0, 12.5, 64.0]));
    let mut named = cut([65.0, 13.0, 60.0], [70.0, 15.0, 70.0]);
    named["prop"] = "hut".into();
    session.apply("eaves", named);
    let hut = &mut session.source.props[0];
    (hut.position, hut.euler) = ([20.0, 1.0, 100.0], Some([0.0, 30.0, 0.0]));
    session
        .live
        .reload(session.source.clone(), &Default::default())
        .unwrap();
    assert_eq!(foot_and_volume(&session.checked()), [11.0, 58.0]);

    let mut broken = session.source.clone();
    broken.props[0].position[0] = -50.0;
    let error = session
        .live
        .reload(broken, &Default::default())
        .unwrap_err();
    assert!(error.to_string().contains("no terrain"), "{error}");
    session.apply("mend", json!({"op": "undo", "edit": "door"}));
    assert_eq!(foot_and_volume(&session.checked()), [11.0, 60.0]);
    session.apply(
        "shove",
        json!({"op": "move", "prop": "hut", "position": [90, 30, 90]}),
    );
    assert_eq!(foot_and_volume(&session.checked()), [30.0, 60.0]);
}

#[test]
fn a_clearing_outlives_retuning_and_a_snapshot_until_it_is_regenerated() {
    let session = Session::start(forest(4.0, |_| ()));
    session.apply("clear", brush("erase_foliage", 30.0));
    session.apply(
        "thin",
        json!({"op": "erase_foliage", "center": [20, 10, 20], "radius": 18, "strength": 0.5}),
    );
    session.apply("grove", brush("paint_foliage", 8.0));
    let grove = count_near(&roots(&session.checked()), [64.0; 2], 30.0);
    let (mut session, _) = compacted(session, 0, false);
    session.source.foliage[0].species.spacing = Some(2.1);
    session
        .live
        .reload(session.source.clone(), &Default::default())
        .unwrap();
    let plants = roots(&session.checked());
    assert!(grove > 4 && count_near(&plants, [64.0; 2], 30.0) == grove);
    let [thinned, whole] = [20.0, 108.0].map(|it| count_near(&plants, [it; 2], 18.0) as f64);
    assert!(
        (0.35..0.65).contains(&(thinned / whole)),
        "{thinned} of {whole}"
    );

    let mut regrow = brush("regenerate_foliage", 18.0);
    regrow["discard_hand_work"] = true.into();
    session.apply("regrow", regrow);
    let [inner, all] = [18.0, 30.0].map(|it| count_near(&roots(&session.checked()), [64.0; 2], it));
    assert!(inner == all && inner as f64 > 0.9 * whole, "{inner} {all}");
}

#[test]
fn paint_steers_where_plants_grow() {
    let mut source = forest(2.0, |it| it.grow_on = vec!["gravel".into()]);
    source.grass.push(Foliage::new(
        source.foliage[0].species.clone(),
        model([0.2; 3]),
    ));
    let session = Session::start(source);
    session.apply("patch", brush("paint", 20.0));
    let plants = roots(&session.checked());
    assert!(
        count_near(&plants, [64.0; 2], 10.0) > 40
            && count_near(&plants, [64.0; 2], 22.0) == plants.len()
    );
    session.apply("back", json!({"op": "undo", "edit": "patch"}));
    assert!(roots(&session.checked()).is_empty());
}

#[test]
fn plants_stand_on_dug_ground_if_they_are_painted_there_or_their_type_asks() {
    for asks in [false, true] {
        let session = Session::start(forest(3.0, |it| it.on_dug_ground = asks));
        let on_floor = |y: f64| {
            let mut plants = roots(&session.checked());
            plants.retain(|it| (it[0] - 64.0).abs().max((it[2] - 64.0).abs()) < 13.9);
            assert!(
                plants.iter().all(|it| (it[1] - y).abs() < 0.01),
                "{plants:?}"
            );
            plants.len()
        };
        session.apply("pit", cut([50.0, 8.0, 50.0], [78.0, 15.0, 78.0]));
        assert_eq!(on_floor(8.0) > 40, asks);
        session.apply("grove", brush("paint_foliage", 10.0));
        assert!(on_floor(8.0) > 15);
        session.apply("deeper", cut([50.0, 6.0, 50.0], [78.0, 15.0, 78.0]));
        assert_eq!(on_floor(6.0) > 0, asks);
    }
}

#[test]
fn plants_grow_on_a_prop_that_they_are_given_and_follow_its_cuts() {
    let mut source = forest(3.0, |it| it.on_props = vec!["mesa".into()]);
    let mesa = source.props.push_mut(Prop::new(
        "mesa",
        model([20.0, 1.0, 20.0]),
        [44.0, 10.0, 44.0],
    ));
    mesa.scale = [2.0, 12.0, 2.0];
    let session = Session::start(source);
    let at = |y: f64| {
        roots(&session.checked())
            .iter()
            .filter(|it| (it[1] - y).abs() < 0.01)
            .count()
    };
    let count = at(22.0);
    assert!((100..140).contains(&count), "{count}");
    session.apply("terrace", cut([40.0, 18.0, 40.0], [64.0, 30.0, 90.0]));
    assert!(at(18.0) > 40 && at(18.0) + at(22.0) == count);
    session.apply("gone", json!({"op": "remove", "prop": "mesa"}));
    assert_eq!(at(18.0) + at(22.0), 0);
}

#[test]
fn edits_shape_a_road_and_a_lake_bed_but_do_not_cut_the_water() {
    let mut source = forest(3.0, |_| ());
    let road = source.roads.push_mut(Road::default());
    road.points = [[10.0, 13.0, 20.0], [120.0, 13.0, 20.0]]
        .map(Into::into)
        .into();
    road.max_grade = 0.0;
    source.lakes.push_mut(Lake::default()).level = Some(11.0);
    source.navmesh = Some(Navmesh::default());
    let session = Session::start(source);
    let water = surface(&session.world(), false).area();
    session.apply("island", brush("raise", 20.0));
    session.apply("splash", crater([100.0, 10.0, 100.0], 4.0));
    session.apply(
        "hump",
        json!({"op": "raise", "center": [64, 13, 20], "radius": 5, "height": 1}),
    );
    let world = session.checked();
    assert_eq!(
        (height(&world, 64.0, 20.0), surface(&world, false).area()),
        (14.0, water)
    );
    let plants = roots(&world);
    assert!(count_near(&plants, [64.0; 2], 20.0) > 30 && plants.iter().all(|it| it[1] >= 11.0));
}
