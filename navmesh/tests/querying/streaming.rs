//! Corridors and crowds that follow coarse routes while tiles stream in and out.

use openacre_navmesh::{
    Activity, CoarseGraph, Corridor, Crowd, NavMesh, Outcome, PathOptions, Scratch, TileId,
    TileSummary, Walker,
};

use crate::levels::*;

const FROM: [f64; 3] = [10.0, 0.0, 10.0];
const TO: [f64; 3] = [390.0, 0.0, 10.0];

/// 400 m square in tiles of 20 m, with pillars. A wall across it has a gap at z = 150 and one at 350.
fn level(near_gap: bool) -> Level {
    Level::drawn(100, 4.0, |[x, z]| {
        let is_wall = x == 52 && z != 87 && !(near_gap && z == 37);
        (!is_wall && [x % 7, z % 7] != [5; 2]).then_some(0)
    })
}

fn world() -> (NavMesh, CoarseGraph) {
    let whole = level(true).mesh(5);
    let graph = CoarseGraph::new(whole.tiles().map(TileSummary::of)).unwrap();
    (whole, graph)
}

/// Keeps the tiles whose middles are within 50 m of a point, and no others.
fn stream(whole: &NavMesh, loaded: &mut NavMesh, point: [f64; 3]) {
    for tile in whole.tiles() {
        let TileId { x, z, .. } = tile.id();
        let middle = [x, 0, z].map(|it| 20.0 * f64::from(it) + 10.0);
        if gap(middle, point) > 50.0 {
            loaded.detach(tile.id());
        } else if loaded.tile(tile.id()).is_none() {
            loaded.attach(tile.clone()).unwrap();
        }
    }
}

fn crowd_at_start(loaded: &NavMesh, travels_unloaded: bool) -> Crowd {
    let (mut crowd, mut walker) = (Crowd::new(), Walker::default());
    (walker.speed, walker.travels_unloaded) = (7.0, travels_unloaded);
    for index in 0..12 {
        let start = at(
            loaded,
            [
                FROM[0] + 2.0 * f64::from(index % 4),
                0.0,
                FROM[2] + 2.0 * f64::from(index / 4),
            ],
        );
        let agent = crowd.add(loaded, start, &walker).unwrap();
        crowd.set_target(agent, Some(TO)).unwrap();
    }
    crowd
}

fn all_are(crowd: &Crowd, activity: Activity) -> bool {
    crowd.agents().all(|it| it.1.activity() == activity)
}

#[test]
fn a_corridor_follows_a_route_as_its_tiles_come_and_is_nearly_the_shortest() {
    let ((whole, graph), mut loaded, mut scratch) = (world(), NavMesh::new(), Scratch::new());
    stream(&whole, &mut loaded, FROM);
    let route = graph
        .route(FROM, TO, 1.0, &loaded, &mut scratch)
        .unwrap()
        .unwrap()
        .clone();
    let mut corridor = Corridor::new(&loaded, at(&loaded, FROM), PathOptions::default()).unwrap();
    assert_eq!(
        corridor.set_route(&loaded, &route, &mut scratch),
        Ok(Outcome::Partial)
    );
    assert!(corridor.missing(&loaded).eq(route.missing(&loaded)));
    let mut trail = vec![FROM];
    for step in 0..800 {
        let here = corridor.position().point;
        if step % 5 == 0 {
            stream(&whole, &mut loaded, here);
        }
        corridor.repair(&loaded, &mut scratch).unwrap();
        let next = corridor.corners(&loaded).next().unwrap().point;
        let ahead =
            [0, 1, 2].map(|i| here[i] + (next[i] - here[i]) * gap(here, next).recip().min(1.0));
        trail.push(
            corridor
                .move_to(&loaded, ahead, &mut scratch)
                .unwrap()
                .point,
        );
    }
    assert!(corridor.outcome() == Outcome::Complete && gap(corridor.position().point, TO) < 0.01);
    assert!(length(&trail) < 1.03 * path(&whole, FROM, TO, &exact()).length());
}

#[test]
fn a_crowd_waits_at_the_edge_for_tiles_and_goes_another_way_when_an_edit_shuts_the_gap() {
    let ((mut whole, mut graph), mut loaded) = (world(), NavMesh::new());
    stream(&whole, &mut loaded, FROM);
    let mut crowd = crowd_at_start(&loaded, false);
    (0..2).for_each(|_| crowd.update_with(&loaded, &graph, 0.1).unwrap());
    (0..2).for_each(|_| crowd.update_with(&loaded, &graph, 10.0).unwrap());
    assert!(all_are(&crowd, Activity::Waiting));
    assert!(
        crowd
            .agents()
            .all(|it| it.1.corridor().missing(&loaded).count() > 10)
    );

    // The graph hears of this only when that tile is loaded.
    whole
        .attach(level(false).tile([10, 7], 5).to_tile().unwrap())
        .unwrap();
    let (mut furthest, mut refreshed) = (0.0, 0);
    for frame in 0..3_000 {
        let leader = crowd.agents().next().unwrap().1.position();
        if frame % 5 == 0 {
            stream(&whole, &mut loaded, leader);
        }
        refreshed += graph.refresh(&loaded).unwrap();
        crowd.update_with(&loaded, &graph, 0.1).unwrap();
        furthest = leader[2].max(furthest);
        if all_are(&crowd, Activity::Arrived) {
            break;
        }
    }
    let states = Vec::from_iter(crowd.agents().map(|it| (it.1.activity(), it.1.position())));
    assert!(
        states
            .iter()
            .all(|it| it.0 == Activity::Arrived && gap(it.1, TO) < 6.0),
        "{states:.1?}"
    );
    assert!(refreshed == 1 && furthest > 345.0);
}

#[test]
fn travellers_cross_what_is_not_loaded_and_land_where_it_is() {
    let ((whole, graph), mut loaded) = (world(), NavMesh::new());
    stream(&whole, &mut loaded, FROM);
    let (mut crowd, mut activities) = (crowd_at_start(&loaded, true), Vec::new());
    let mut last = crowd.agents().next().unwrap().1.position();
    for frame in 0..1_000 {
        // The player leaves from under their feet, and meets them at the gap and at the end.
        match frame {
            20 => stream(&whole, &mut loaded, [210.0, 0.0, 150.0]),
            600 => stream(&whole, &mut loaded, TO),
            _ => {}
        }
        crowd.update_with(&loaded, &graph, 0.1).unwrap();
        let first = crowd.agents().next().unwrap().1;
        assert!(gap(std::mem::replace(&mut last, first.position()), last) < 9.0);
        activities.extend(Some(first.activity()).filter(|&it| it != Activity::Planning));
    }
    activities.dedup();
    let [walking, travelling] = [Activity::Walking, Activity::Travelling];
    assert_eq!(
        activities,
        [
            walking,
            travelling,
            walking,
            travelling,
            walking,
            Activity::Arrived
        ]
    );
    assert!(all_are(&crowd, Activity::Arrived) && gap(last, TO) < 6.0);

    // One who has arrived stays put when the tile goes, and can be sent off again from there.
    stream(&whole, &mut loaded, FROM);
    crowd.update_with(&loaded, &graph, 0.1).unwrap();
    assert!(all_are(&crowd, Activity::Stranded));
    let first = crowd.agents().next().unwrap().0;
    crowd.set_target(first, Some(FROM)).unwrap();
    (0..900).for_each(|_| crowd.update_with(&loaded, &graph, 0.1).unwrap());
    assert!(gap(crowd.agent(first).unwrap().position(), FROM) < 0.5);
}
