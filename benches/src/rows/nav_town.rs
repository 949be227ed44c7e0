//! Paths on small levels and under area costs, beside C++ Detour. Both sides start from points
//! already on their mesh, and repeat the same searches, so what either keeps between them is warm.

use std::hint::black_box;
use std::time::Duration;

use openacre_navmesh::{Location, NavMesh, PathOptions, Planning, Scratch};

use crate::levels::Level;
use crate::recast::{Detour, Place, Recast};
use crate::town::{MUD, Painted, ROAD};
use crate::{Sides, time};

const PAIRS: usize = 400;

struct Contest {
    mesh: NavMesh,
    peer: Detour,
    options: PathOptions,
    /// The same two points on each side's mesh, with a way between them on both.
    pairs: Vec<([Location; 2], [Place; 2])>,
}

impl Contest {
    fn new(painted: &Painted, costs: &[(u8, f32)]) -> Self {
        let (mesh, mut peer) = (
            painted.build(),
            Detour::new(Recast::painted(painted).build()),
        );
        let (mut options, mut scratch) = (PathOptions::default(), Scratch::new());
        for &(area, cost) in costs {
            options.filter.set_cost(area, cost).unwrap();
            peer.set_cost(area, cost);
        }
        let (mut random, mut pairs) = (fastrand::Rng::with_seed(1), Vec::new());
        while pairs.len() < PAIRS {
            let ours =
                [(); 2].map(|()| mesh.random_point(&options.filter, || random.f64()).unwrap());
            if let [Some(start), Some(end)] =
                ours.map(|it| peer.nearest(it.point, [0.01, 0.9, 0.01]))
                && (mesh.is_reachable(ours[0], ours[1], &options.filter, &mut scratch)).unwrap()
                && peer.path(start, end).is_some()
            {
                pairs.push((ours, [start, end]));
            }
        }
        Self {
            mesh,
            peer,
            options,
            pairs,
        }
    }

    /// Our cost over Detour's, each on its own mesh: on average, and at worst.
    fn compare_costs(&mut self, name: &str) -> [f64; 2] {
        let (mut scratch, mut one_level) = (Scratch::new(), self.options.clone());
        one_level.planning = Planning::OneLevel;
        let (mut totals, mut worst) = ([0.0; 3], [0.0_f64; 2]);
        for (ours, peer) in &self.pairs {
            let [usual, one_level] = [&self.options, &one_level].map(|options| {
                let path = self.mesh.find_path(ours[0], ours[1], options, &mut scratch);
                let path = path.unwrap();
                assert!(path.is_complete());
                path.cost()
            });
            let peer = self.peer.path_cost(peer[0], peer[1]);
            worst = [worst[0].max(usual / peer), worst[1].max(usual / one_level)];
            (totals.iter_mut().zip([usual, peer, one_level])).for_each(|(sum, it)| *sum += it);
        }
        let [_, peer, one_level] = totals.map(|total| totals[0] / total);
        eprintln!(
            "{name}: our cost over Detour's {peer:.4}, at worst {:.4}; over one level's {one_level:.4}, at worst {:.4}",
            worst[0], worst[1]
        );
        [peer, worst[0]]
    }

    /// Ours, on this mesh or on a copy of it.
    fn ours(&self, mesh: NavMesh) -> impl FnMut() -> Duration + use<> {
        let (options, mut scratch) = (self.options.clone(), Scratch::new());
        let locate = |it: Location| mesh.nearest(it.point, 0.1, &options.filter).unwrap();
        let pairs = Vec::from_iter(self.pairs.iter().map(|it| it.0.map(locate)));
        move || {
            let search = |&[start, end]: &[Location; 2]| {
                black_box(mesh.find_path(start, end, &options, &mut scratch).unwrap());
            };
            time(|| pairs.iter().for_each(search)) / PAIRS as u32
        }
    }

    fn sides(mut self, name: &str) -> Sides {
        let mesh = std::mem::take(&mut self.mesh);
        let ours = self.ours(mesh);
        let baseline = move || {
            let search = |(_, [start, end]): &(_, [Place; 2])| {
                black_box(self.peer.path_towards(*start, *end));
            };
            time(|| self.pairs.iter().for_each(search)) / PAIRS as u32
        };
        Sides::new(baseline, ours).on(name)
    }
}

pub(super) fn small() -> Vec<Sides> {
    let plain = |name| Painted {
        level: Level::named(name),
        patches: Vec::new(),
    };
    let levels = [
        ("dungeon", plain("dungeon")),
        ("nav_test", plain("nav_test")),
        ("town", Painted::town(&[])),
    ];
    let sides = |(name, painted): (&str, Painted)| {
        let mut contest = Contest::new(&painted, &[]);
        // The meshes differ: ours keeps a little further from some walls.
        assert!(contest.compare_costs(name)[0] < 1.01);
        contest.sides(name)
    };
    levels.map(sides).into()
}

pub(super) fn costs() -> Vec<Sides> {
    let sides = |(name, area, cost)| {
        let painted = Painted::town(&[area]);
        let mut contest = Contest::new(&painted, &[(area, cost)]);
        contest.mesh.prepare(&contest.options.filter);
        let [mean, worst] = contest.compare_costs(name);
        assert!(mean <= 1.0 && worst < 1.05);
        let unprepared = contest.ours(painted.build());
        contest
            .sides(name)
            .beside("ours without `prepare`", unprepared)
    };
    [("mud at 3", MUD, 3.0), ("roads at 0.5", ROAD, 0.5)]
        .map(sides)
        .into()
}
