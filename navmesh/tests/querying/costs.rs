//! Paths over ground of several costs, in one level.

use openacre_navmesh::{PathOptions, Planning};

use crate::cheapest::{FINE, least_costs};
use crate::levels::*;
use crate::oracle::Oracle;
use crate::paths::seeds;

const COSTS: [f32; 3] = [1.0, 0.5, 4.0];

fn priced() -> PathOptions {
    let mut options = PathOptions::default();
    options.planning = Planning::OneLevel;
    (0..3).for_each(|area| {
        options
            .filter
            .set_cost(area, COSTS[usize::from(area)])
            .unwrap()
    });
    options
}

#[test]
fn a_path_into_dearer_ground_bends_by_snells_law() {
    let mesh = Level::drawn(8, 5.0, |[x, _]| Some(u8::from(x >= 4))).mesh(4);
    let mut options = PathOptions::default();
    options.filter.set_cost(1, 3.0).unwrap();
    let found = path(&mesh, [2.0, 0.0, 3.0], [31.0, 0.0, 37.0], &options);
    let via = |z: f64| 18_f64.hypot(z - 3.0) + 3.0 * 11_f64.hypot(37.0 - z);
    let least = (0..40_000)
        .map(|i| via(f64::from(i) / 1000.0))
        .fold(f64::MAX, f64::min);
    assert_eq!(found.points().len(), 3);
    assert!(
        (least - 1e-6..least * 1.002).contains(&found.cost()),
        "{} for {least}",
        found.cost()
    );
}

fn least_cost(level: &Level, from: [usize; 2], to: [usize; 2]) -> f64 {
    least_costs(level, &priced().filter, from.map(|it| it * FINE))(to.map(|it| it * FINE))
}

#[test]
fn paths_over_random_costs_are_within_four_percent_of_the_cheapest() {
    let options = priced();
    for seed in seeds(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut level = Level::random(2 * seed, 12);
        let patches: Vec<u8> = (0..36).map(|_| random.u8(..3)).collect();
        for (i, cell) in level.cells.iter_mut().enumerate() {
            *cell = cell.map(|_| patches[i / 24 * 6 + i % 12 / 2]);
        }
        let (oracle, mesh) = (Oracle::new(&level), level.mesh(5));
        for _ in 0..12 {
            let [from, to] = [(); 2].map(|()| [random.usize(..12), random.usize(..12)]);
            if level
                .cell(from[0], from[1])
                .and(level.cell(to[0], to[1]))
                .is_none()
            {
                continue;
            }
            let [start, end] = [from, to].map(|[x, z]| level.world(level.corner(x, z)));
            let (found, least) = (
                path(&mesh, start, end, &options),
                least_cost(&level, from, to),
            );
            assert_eq!(found.is_complete(), least.is_finite(), "seed {seed}");
            let fair = least * 0.99 - 0.01..=least * 1.04 + 0.01;
            assert!(
                least.is_infinite() || fair.contains(&found.cost()),
                "seed {seed}: {} for {least}",
                found.cost()
            );
            assert!(oracle.allows(&level, found.points()), "seed {seed}");
        }
    }
}

#[test]
fn long_paths_stay_within_four_percent_though_their_crossings_are_sampled_coarsely() {
    for seed in seeds(4) {
        let (mut random, patch) = (fastrand::Rng::with_seed(seed), 2 + seed as usize % 4 * 2);
        let patches: Vec<u8> = (0..900).map(|_| random.u8(..3)).collect();
        let level = Level::drawn(48, 1.2, |[x, z]| Some(patches[z / patch * 30 + x / patch]));
        let (from, to) = ([1, random.usize(..48)], [47, random.usize(..48)]);
        let [start, end] = [from, to].map(|[x, z]| level.world(level.corner(x, z)));
        let found = path(&level.mesh(8), start, end, &priced()).cost();
        let least = least_cost(&level, from, to);
        assert!(
            (least * 0.99..least * 1.04).contains(&found),
            "seed {seed}: {found} for {least}"
        );
    }
}
