//! Crowds in the town, on one thread: beside C++ DetourCrowd, and against their own worst update.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use openacre_navmesh::{Activity, Crowd, Filter, NavMesh, Scratch, Walker};

use crate::crowd::DetourCrowd;
use crate::recast::{Detour, Recast};
use crate::town::{MUD, Painted, ROAD};
use crate::{Sides, median, on_one_thread, time};

const FRAME: f64 = 1.0 / 30.0;

fn gap(a: [f64; 3], b: [f64; 3]) -> f64 {
    (a[0] - b[0]).hypot(a[2] - b[2])
}

/// Points of the streets, at least 150 m apart in each pair.
fn trips(mesh: &NavMesh, count: usize, seed: u64) -> Vec<[[f64; 3]; 2]> {
    let (mut random, filter) = (fastrand::Rng::with_seed(seed), Filter::default());
    let (street, mut scratch) = (mesh.nearest([3.0, 0.0, 3.0], 1.0, &filter), Scratch::new());
    let mut point = || loop {
        let found = mesh.random_point(&filter, || random.f64()).unwrap();
        if (mesh.is_reachable(street.unwrap(), found, &filter, &mut scratch)).unwrap() {
            break found.point;
        }
    };
    let pairs = std::iter::repeat_with(|| [point(), point()]);
    pairs
        .filter(|it| gap(it[0], it[1]) > 150.0)
        .take(count)
        .collect()
}

fn crowd_of(mesh: &NavMesh, trips: &[[[f64; 3]; 2]], walker: &Walker) -> Crowd {
    let mut crowd = Crowd::new();
    for &[from, to] in trips {
        let start = mesh.nearest(from, 1.0, &walker.paths.filter).unwrap();
        let agent = crowd.add(mesh, start, walker).unwrap();
        crowd.set_target(agent, Some(to)).unwrap();
    }
    crowd
}

fn timed_update(crowd: &mut Crowd, mesh: &NavMesh) -> Duration {
    on_one_thread(|| time(|| crowd.update(mesh, FRAME).unwrap()))
}

/// How much nearer their targets the agents are on average, and how many pairs overlap by a fifth.
fn progress(trips: &[[[f64; 3]; 2]], points: &[[f64; 3]]) -> (f64, usize) {
    let gains = trips
        .iter()
        .zip(points)
        .map(|(it, &at)| gap(it[0], it[1]) - gap(at, it[1]));
    let overlaps = |(index, &at): (usize, &[f64; 3])| {
        let earlier = points[..index].iter();
        earlier.filter(|&&it| gap(at, it) < 0.96).count()
    };
    (
        gains.sum::<f64>() / trips.len() as f64,
        points.iter().enumerate().map(overlaps).sum(),
    )
}

/// Detour has its fastest avoidance. Timing starts after 15 s, in mid-walk.
pub(super) fn crowd() -> Sides {
    const AGENTS: usize = 5_000;
    let town = Painted::town(&[]);
    let mesh = town.build();
    let trips = trips(&mesh, AGENTS, 1);
    let mut ours = crowd_of(&mesh, &trips, &Walker::default());
    let mut peer = DetourCrowd::new(Detour::new(Recast::painted(&town).build()), AGENTS, 0.6, 0);
    trips.iter().for_each(|&trip| peer.add(trip));
    for _ in 0..450 {
        timed_update(&mut ours, &mesh);
        peer.update(FRAME as f32);
    }
    let own = progress(
        &trips,
        &Vec::from_iter(ours.agents().map(|it| it.1.position())),
    );
    let theirs = progress(
        &trips,
        &Vec::from_iter((0..AGENTS).map(|it| peer.position(it))),
    );
    eprintln!(
        "nav.crowd metres gained, and pairs that overlap: ours {own:.1?}; Detour {theirs:.1?}"
    );
    assert!(own.0 >= 0.95 * theirs.0 && own.1 <= theirs.1 + AGENTS / 1000);
    Sides::new(
        move || time(|| peer.update(FRAME as f32)),
        move || timed_update(&mut ours, &mesh),
    )
}

/// The worst update until all have their paths.
fn worst_while_planning(crowd: &mut Crowd, mesh: &NavMesh) -> Duration {
    let mut times = vec![timed_update(crowd, mesh)];
    while crowd
        .agents()
        .any(|it| it.1.activity() == Activity::Planning)
    {
        times.push(timed_update(crowd, mesh));
    }
    assert!(times.len() < 240, "planning took {} updates", times.len());
    times.into_iter().max().unwrap()
}

/// The baseline is the median update of a crowd that has planned. Ours is the worst after all are
/// given new targets. Beside it is the worst for their first targets, when no tile has its costs yet.
pub(super) fn worst() -> Vec<Sides> {
    const AGENTS: usize = 1_000;
    let mut walker = Walker::default();
    walker.paths.filter.set_cost(ROAD, 0.5).unwrap();
    walker.paths.filter.set_cost(MUD, 3.0).unwrap();
    let file = Painted::town(&[ROAD, MUD]).build().to_bytes().unwrap();
    let worst = Rc::new(Cell::new([Duration::ZERO; 2]));
    let [again, first] = [Rc::clone(&worst), Rc::clone(&worst)];
    let run = move || {
        let mesh = NavMesh::from_bytes(file.clone()).unwrap();
        let mut crowd = crowd_of(&mesh, &trips(&mesh, AGENTS, 2), &walker);
        let first = worst_while_planning(&mut crowd, &mesh);
        let usual = median((0..101).map(|_| timed_update(&mut crowd, &mesh)).collect());
        let agents = Vec::from_iter(crowd.agents().map(|it| it.0));
        for (agent, [_, target]) in agents.into_iter().zip(trips(&mesh, AGENTS, 3)) {
            crowd.set_target(agent, Some(target)).unwrap();
        }
        worst.set([worst_while_planning(&mut crowd, &mesh), first]);
        usual
    };
    vec![
        Sides::new(run, move || again.get()[0]).beside("the first targets", move || first.get()[1]),
    ]
}
