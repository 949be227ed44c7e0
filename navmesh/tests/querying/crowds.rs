//! Corridors and crowds.

use openacre_navmesh::{
    Activity, Corridor, Crowd, NavError, NavMesh, Outcome, Scratch, TileId, Walker,
};

use crate::levels::*;
use crate::paths::{roof_and_ground, seeds};

#[test]
fn following_a_corridor_walks_the_shortest_path() {
    let mut scratch = Scratch::new();
    for seed in seeds(20) {
        let (level, mut random) = (Level::random(seed, 14), fastrand::Rng::with_seed(seed));
        let mesh = level.mesh(4);
        for _ in 0..20 {
            let [from, to] = [(); 2].map(|()| level.world(level.random_point(&mut random)));
            let (shortest, case) = (
                path(&mesh, from, to, &exact()),
                format!("seed {seed}, {from:?} to {to:?}"),
            );
            let mut corridor = Corridor::new(&mesh, at(&mesh, from), exact()).unwrap();
            assert_eq!(
                corridor.set_target(&mesh, Some(to), &mut scratch),
                Ok(shortest.outcome())
            );
            let corners: Vec<_> = [from]
                .into_iter()
                .chain(corridor.corners(&mesh).map(|c| c.point))
                .collect();
            assert!(
                (length(&corners) - shortest.length()).abs() < 0.02,
                "{case}: {corners:?}"
            );

            let mut trail = vec![from];
            for _ in 0..corners.len() * 2 + (shortest.length() / 0.3) as usize {
                let (here, next) = (
                    corridor.position().point,
                    corridor.corners(&mesh).next().unwrap().point,
                );
                let share = (0.3 / gap(here, next)).min(1.0);
                let step = [0, 1, 2].map(|i| here[i] + (next[i] - here[i]) * share);
                trail.push(corridor.move_to(&mesh, step, &mut scratch).unwrap().point);
            }
            let walked = length(&trail);
            assert!(
                (walked - shortest.length()).abs() < 0.02,
                "{case}: {walked} for {corners:.3?}\n{trail:.3?}"
            );
            assert!(
                !shortest.is_complete() || gap(corridor.position().point, to) < 0.01,
                "{case}"
            );
        }
    }
}

#[test]
fn a_corridor_repairs_itself_as_tiles_come_and_go() {
    let (mut mesh, mut scratch) = (Level::drawn(3, 10.0, |_| Some(0)).mesh(1), Scratch::new());
    let mut corridor = Corridor::new(&mesh, at(&mesh, [5.0, 0.0, 14.0]), partial()).unwrap();
    corridor
        .set_target(&mesh, Some([25.0, 0.0, 14.0]), &mut scratch)
        .unwrap();
    let mut after = |mesh: &NavMesh| {
        let repaired = corridor.repair(mesh, &mut scratch)?;
        Ok((repaired, corridor.outcome(), corridor.corners(mesh).count()))
    };
    let south = mesh.detach(TileId::new(1, 2)).unwrap();
    assert_eq!(after(&mesh), Ok((false, Outcome::Complete, 1)));
    mesh.detach(TileId::new(1, 1));
    assert_eq!(after(&mesh), Ok((true, Outcome::Complete, 3)));
    mesh.detach(TileId::new(1, 0));
    assert_eq!(after(&mesh), Ok((true, Outcome::Partial, 1)));
    mesh.attach(south).unwrap();
    assert_eq!(after(&mesh), Ok((true, Outcome::Complete, 3)));
    assert_eq!(after(&NavMesh::new()), Err(NavError::Stale));
    mesh.attach(mesh.tile(TileId::new(0, 1)).unwrap().clone())
        .unwrap();
    assert_eq!(after(&mesh), Ok((true, Outcome::Complete, 3)));
}

/// Runs until all have arrived. Gives the seconds taken, and the least distance between two agents.
pub(crate) fn run(crowd: &mut Crowd, mesh: &NavMesh, limit: f64) -> (f64, f64) {
    let mut least = f64::MAX;
    for tick in 1..(limit * 30.0) as u32 {
        crowd.update(mesh, 1.0 / 30.0).unwrap();
        let points: Vec<_> = crowd.agents().map(|(_, agent)| agent.position()).collect();
        for (index, &point) in points.iter().enumerate().filter(|_| tick % 3 == 0) {
            least = points[..index]
                .iter()
                .fold(least, |least, &other| least.min(gap(point, other)));
        }
        if crowd
            .agents()
            .all(|(_, agent)| agent.activity() == Activity::Arrived)
        {
            println!("all arrived in {} s, at least {least} m apart", tick / 30);
            return (f64::from(tick) / 30.0, least);
        }
    }
    let late = crowd
        .agents()
        .filter(|(_, agent)| agent.activity() != Activity::Arrived);
    let late: Vec<_> = late
        .map(|(_, agent)| (agent.activity(), agent.position()))
        .collect();
    panic!("{} have not arrived: {late:.1?}", late.len());
}

fn crowd_of(mesh: &NavMesh, trips: impl IntoIterator<Item = [[f64; 3]; 2]>) -> Crowd {
    let mut crowd = Crowd::new();
    for [from, to] in trips {
        let id = crowd.add(mesh, at(mesh, from), &Walker::default()).unwrap();
        crowd.set_target(id, Some(to)).unwrap();
    }
    crowd
}

/// Two rooms, with a doorway 2 m long in which agents' centres have 1 m to move: room for one.
fn doorway(seed: u64, sides: &[f64]) -> (NavMesh, Crowd) {
    let mesh = Level::drawn(60, 1.0, |[x, z]| (x / 2 != 15 || z == 30).then_some(0)).mesh(15);
    let trips = sides.iter().flat_map(|side| {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..60).map(move |i| {
            let (x, z) = (
                8.0 + f64::from(i / 10) * 2.5 + random.f64(),
                19.0 + f64::from(i % 10) * 2.5,
            );
            [
                [31.0 - side * x, 0.0, z],
                [31.0 + side * (33.0 - x), 0.0, z],
            ]
        })
    });
    let crowd = crowd_of(&mesh, trips);
    (mesh, crowd)
}

#[test]
fn a_crowd_pours_through_a_doorway() {
    for seed in seeds(3) {
        let (mesh, mut crowd) = doorway(seed, &[1.0]);
        assert!(run(&mut crowd, &mesh, 60.0).1 > 0.6);
    }
}

#[test]
fn two_crowds_that_meet_in_a_doorway_both_get_through() {
    for seed in seeds(3) {
        let (mesh, mut crowd) = doorway(seed, &[1.0, -1.0]);
        assert!(run(&mut crowd, &mesh, 120.0).1 > 0.4);
    }
}

#[test]
fn agents_pass_head_on_and_across_a_circle_with_hardly_a_touch() {
    let mesh = Level::drawn(4, 15.0, |_| Some(0)).mesh(2);
    // In the middle of the circle they queue, and so close up to about 1 m.
    for (count, limit, apart) in [(2, 14.0, 1.19), (24, 20.0, 0.95)] {
        let place = |angle: f64| [30.0 + 20.0 * angle.cos(), 0.0, 30.0 + 20.0 * angle.sin()];
        let angles = (0..count).map(|i| f64::from(i) / f64::from(count) * std::f64::consts::TAU);
        let mut crowd = crowd_of(
            &mesh,
            angles.map(|angle| [place(angle), place(angle + std::f64::consts::PI)]),
        );
        assert!(run(&mut crowd, &mesh, limit).1 > apart, "{count} agents");
    }
}

#[test]
fn agents_take_a_link_and_gather_round_a_shared_target() {
    let mesh = roof_and_ground(false);
    let trips = (0..9).map(|i| {
        [
            [f64::from(i % 3) * 2.0, 5.0, f64::from(i / 3) * 2.0],
            [17.0, 0.0, 7.0],
        ]
    });
    let (mut crowd, mut jumps) = (crowd_of(&mesh, trips), 0);
    for _ in 0..600 {
        let before = crowd.agents().next().unwrap().1.position();
        crowd.update(&mesh, 1.0 / 30.0).unwrap();
        let first = crowd.agents().next().unwrap().1;
        assert!(gap(before, first.position()) < 0.6);
        jumps += usize::from(first.activity() == Activity::OnLink(77));
    }
    assert!(jumps > 40);
    for (_, agent) in crowd.agents() {
        assert!(
            agent.activity() == Activity::Arrived && gap(agent.position(), [17.0, 0.0, 7.0]) < 4.0
        );
    }
}

#[test]
fn agents_cross_a_planet_and_wait_out_a_missing_tile() {
    let tiles = planet([0.0; 3], 30.0, 10, |_| true);
    let mut mesh = NavMesh::from_tiles(tiles.clone()).unwrap();
    let (north, south) = ([0.0, 30.0, 0.0], [3.0, -29.8, 0.0]);
    let mut crowd = crowd_of(&mesh, [[north, south], [south, north]]);
    mesh.detach(tiles[3].id());
    crowd.update(&mesh, 1.0).unwrap();
    let activities: Vec<_> = crowd.agents().map(|(_, agent)| agent.activity()).collect();
    assert_eq!(activities, [Activity::Stranded, Activity::Walking]);
    mesh.attach(tiles[3].clone()).unwrap();
    assert!(run(&mut crowd, &mesh, 30.0).1 > 1.1);
}

#[test]
fn a_removed_agent_is_not_mistaken_for_a_new_one() {
    let mesh = roof_and_ground(false);
    let (mut crowd, mut walker) = (Crowd::new(), Walker::default());
    let [first, second] =
        [1.0, 5.0].map(|x| crowd.add(&mesh, at(&mesh, [x, 5.0, 1.0]), &walker).unwrap());
    assert!(crowd.remove(first).is_some());
    let third = crowd
        .add(&mesh, at(&mesh, [5.0, 5.0, 1.0]), &walker)
        .unwrap();
    assert!(crowd.agent(first).is_none() && crowd.set_target(first, None).is_err());
    crowd.update(&mesh, 1.0).unwrap();
    let [a, b] = [second, third].map(|id| crowd.agent(id).unwrap().position());
    assert!(gap(a, b) > 1.19);
    walker.speed = f64::NAN;
    assert!(
        crowd.add(&mesh, at(&mesh, a), &walker).is_err() && crowd.update(&mesh, f64::NAN).is_err()
    );
}
