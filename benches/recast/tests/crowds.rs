//! Our crowd and DetourCrowd at one narrow door. Times are those of the simulation, not of the machine.

use openacre_benches_recast::crowd::DetourCrowd;
use openacre_benches_recast::recast::{Detour, Recast};
use openacre_benches_recast::town::Painted;
use openacre_mesh_core::Bounds;
use openacre_navmesh::{Crowd, Filter, Walker};

const AGENTS: usize = 100;
const FRAME: f64 = 1.0 / 30.0;
/// Where the wall stands along x.
const WALL: f64 = 30.0;

fn room(door: f64, radius: f64) -> Painted {
    let piece = |[from, to]: [f64; 2]| Bounds {
        min: [WALL - 0.15, -1.0, from],
        max: [WALL + 0.15, 3.0, to],
    };
    let sides = [[-1.0, 30.0 - door / 2.0], [30.0 + door / 2.0, 61.0]];
    let mut room = Painted::ground_with(60.0, sides.map(piece));
    (
        room.level.settings.agent_radius,
        room.level.settings.cell_size,
    ) = (radius, 0.1);
    room
}

fn trips(seed: u64) -> Vec<[[f64; 3]; 2]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let trip = |index: usize| {
        let [x, z] = [index / 10, index % 10].map(|at| 1.6 * at as f64 + 0.3 * random.f64());
        [[27.0 - x, 0.0, 22.6 + z], [56.0 - x, 0.0, 22.6 + z]]
    };
    (0..AGENTS).map(trip).collect()
}

/// The seconds until all are through, and the least distance between two on the way.
fn clear(mut update: impl FnMut() -> Vec<[f64; 3]>) -> (f64, f64) {
    let mut least = f64::MAX;
    for frame in 1..3600 {
        let points = update();
        for (index, a) in points.iter().enumerate() {
            let gaps = points[..index]
                .iter()
                .map(|b| (a[0] - b[0]).hypot(a[2] - b[2]));
            least = gaps.fold(least, f64::min);
        }
        if points.iter().all(|point| point[0] > WALL + 0.15) {
            return (f64::from(frame) * FRAME, least);
        }
    }
    (f64::INFINITY, least)
}

/// A door of 1.2 m for agents who fit it; and for the default agent, 1.2 m between the navmesh's edges.
#[test]
fn a_hundred_agents_clear_a_door_as_soon_as_detours_and_keep_further_apart() {
    let mut results = Vec::new();
    for (door, radius) in [(1.2, 0.3), (1.2, 0.4), (2.4, 0.6)] {
        let (room, trips) = (room(door, radius), trips(0));
        let (mesh, mut ours, mut walker) = (room.build(), Crowd::new(), Walker::default());
        let detour = Detour::new(Recast::painted(&room).build());
        let mut peer = DetourCrowd::new(detour, AGENTS, radius as f32, 3);
        walker.radius = radius;
        for [from, to] in trips {
            let start = mesh.nearest(from, 1.0, &Filter::default()).unwrap();
            let agent = ours.add(&mesh, start, &walker).unwrap();
            ours.set_target(agent, Some(to)).unwrap();
            peer.add([from, to]);
        }
        let ours = clear(|| {
            ours.update(&mesh, FRAME).unwrap();
            ours.agents().map(|it| it.1.position()).collect()
        });
        let peer = clear(|| {
            peer.update(FRAME as f32);
            (0..AGENTS).map(|it| peer.position(it)).collect()
        });
        println!("door {door}, radius {radius}: ours {ours:.2?}, Detour {peer:.2?}");
        results.push((radius, ours, peer));
    }
    for (radius, ours, peer) in results {
        assert!(
            ours.0 <= peer.0 && (radius < 0.6 || ours.0 <= 31.0),
            "radius {radius}"
        );
        assert!(ours.1 > peer.1.max(radius), "radius {radius}");
    }
}
