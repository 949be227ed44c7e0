//! Paths across the terrain, beside C++ Detour. Both sides start from points already on their mesh.

use std::hint::black_box;
use std::rc::Rc;

use openacre_navmesh::build::Settings;
use openacre_navmesh::{Filter, Location, NavMesh, PathOptions, Scratch};

use crate::levels::Level;
use crate::recast::{Detour, Place, Recast};
use crate::{Sides, time};

const PAIRS: usize = 200;
/// The least distance between a pair's ends, in metres.
const APART: f64 = 150.0;

/// The same two points on each side's mesh.
struct Pair {
    ours: [Location; 2],
    peer: [Place; 2],
}

struct Contest {
    mesh: NavMesh,
    peer: Detour,
    pairs: Vec<Pair>,
}

fn level_length(points: impl Iterator<Item = [f64; 3]> + Clone) -> f64 {
    let legs = points.clone().zip(points.skip(1));
    legs.map(|(a, b)| (a[0] - b[0]).hypot(a[2] - b[2])).sum()
}

impl Contest {
    /// Each pair starts on the ground. It ends there too if it is to be reachable, and otherwise on
    /// top of a box. Both sides must agree.
    fn new(reachable: bool) -> Self {
        let level = Level::terrain();
        let (mesh, mut peer) = (
            level.build(&Settings::default()),
            Detour::new(Recast::new(&level).build()),
        );
        let (mut random, filter, mut scratch) = (
            fastrand::Rng::with_seed(1),
            Filter::default(),
            Scratch::new(),
        );
        let (mut pairs, mut disputed) = (Vec::new(), 0);
        while pairs.len() < PAIRS {
            let mut draw = |on_ground: bool| loop {
                let [x, z] = [(); 2].map(|()| 512.0 * random.f64());
                let ground = Level::terrain_height(x, z);
                if let Some(ours) = mesh.surface_at([x, ground + 8.0, z], 9.0, &filter)
                    && (ours.point[1] < ground + 1.0) == on_ground
                    && let Some(peer) = peer.nearest(ours.point, [0.01, 0.9, 0.01])
                {
                    break (ours, peer);
                }
            };
            let [start, end] = [draw(true), draw(reachable)];
            if level_length([start.0.point, end.0.point].into_iter()) < APART {
                continue;
            }
            let ours = mesh
                .is_reachable(start.0, end.0, &filter, &mut scratch)
                .unwrap();
            if ours != peer.path(start.1, end.1).is_some() {
                disputed += 1;
            } else if ours == reachable {
                pairs.push(Pair {
                    ours: [start.0, end.0],
                    peer: [start.1, end.1],
                });
            }
        }
        assert!(
            disputed < PAIRS / 2,
            "the two meshes disagree on {disputed} pairs"
        );
        Self { mesh, peer, pairs }
    }

    /// Ours are within 4% of the shortest, and on average no longer than Detour's.
    fn assert_short(&mut self) {
        let (mut scratch, mut exact) = (Scratch::new(), PathOptions::default());
        exact.exact = true;
        let (mut totals, mut worst) = ([0.0; 3], 1.0_f64);
        for Pair { ours, peer } in &self.pairs {
            let [shortest, fast] = [&exact, &PathOptions::default()].map(|options| {
                let path = self
                    .mesh
                    .find_path(ours[0], ours[1], options, &mut scratch)
                    .unwrap();
                assert!(path.is_complete());
                level_length(path.points().iter().copied())
            });
            let corners = self.peer.path(peer[0], peer[1]).unwrap();
            let peer = level_length(corners.iter().map(|corner| corner.map(f64::from)));
            worst = worst.max(fast / shortest);
            (totals.iter_mut().zip([shortest, fast, peer]))
                .for_each(|(total, length)| *total += length);
        }
        let [_, ours, peer] = totals.map(|total| total / totals[0]);
        eprintln!(
            "nav.path lengths over the shortest: ours {ours:.4}, at worst {worst:.4}; Detour {peer:.4}"
        );
        assert!(worst <= 1.04 && ours <= peer);
    }

    /// Ours runs with the options that `usual` sets, and beside that with those of `change`.
    fn sides(
        self,
        usual: fn(&mut PathOptions),
        aside: &'static str,
        change: fn(&mut PathOptions),
    ) -> Sides {
        let (mesh, mut peer, pairs) = (Rc::new(self.mesh), self.peer, Rc::new(self.pairs));
        let ours = |change: fn(&mut PathOptions)| {
            let (mesh, pairs) = (Rc::clone(&mesh), Rc::clone(&pairs));
            let (mut scratch, mut options) = (Scratch::new(), PathOptions::default());
            change(&mut options);
            move || {
                let search = |Pair {
                                  ours: [start, end], ..
                              }: &Pair| {
                    black_box(
                        mesh.find_path(*start, *end, &options, &mut scratch)
                            .unwrap(),
                    );
                };
                time(|| pairs.iter().for_each(search)) / PAIRS as u32
            }
        };
        let (usual, other) = (ours(usual), ours(change));
        let baseline = move || {
            let search = |pair: &Pair| {
                black_box(peer.path_towards(pair.peer[0], pair.peer[1]));
            };
            time(|| pairs.iter().for_each(search)) / PAIRS as u32
        };
        Sides::new(baseline, usual).beside(aside, other)
    }
}

pub(super) fn path() -> Sides {
    let mut contest = Contest::new(true);
    contest.assert_short();
    contest.sides(|_| {}, "our exact search", |options| options.exact = true)
}

/// Both sides give a path to as near as they can get, which Detour always does.
pub(super) fn unreachable() -> Sides {
    Contest::new(false).sides(
        |options| options.partial = true,
        "ours with no path",
        |_| {},
    )
}
