//! Searches on what the builder makes: storeys, stairs, slivers and all.

use glam::DVec3;
use openacre_navmesh::{Filter, Location, NavMesh, Outcome, PathOptions, Scratch};

use crate::level::{Level, surface, yaw};

/// Points of the surface; half of them exactly on vertices and edges.
fn places(mesh: &NavMesh, count: usize, seed: u64) -> Vec<Location> {
    let (triangles, mut random) = (surface(mesh), fastrand::Rng::with_seed(seed));
    let place = |index: usize| {
        let ([a, b, c], _) = triangles[random.usize(..triangles.len())];
        let on_edge = a.lerp(b, random.f64());
        let point: DVec3 = [a, on_edge, on_edge.lerp(c, 0.3), on_edge.lerp(c, 0.7)][index % 4];
        mesh.nearest(point.into(), 0.1, &Filter::default()).unwrap()
    };
    (0..count).map(place).collect()
}

/// With no oracle for storeys, lengths must at least behave as distances do.
fn assert_lengths_are_a_metric(mesh: &NavMesh, places: &[Location], case: &str) {
    let (mut scratch, fast, mut exact) = (
        Scratch::new(),
        PathOptions::default(),
        PathOptions::default(),
    );
    exact.exact = true;
    let mut measure = |start, end| {
        let is_reachable = mesh
            .is_reachable(start, end, &fast.filter, &mut scratch)
            .unwrap();
        let [shortest, hasty] = [&exact, &fast].map(|options| {
            let path = mesh.find_path(start, end, options, &mut scratch).unwrap();
            assert_eq!(
                path.is_complete(),
                is_reachable,
                "{case}: {start:?} to {end:?}"
            );
            if is_reachable {
                path.length()
            } else {
                f64::INFINITY
            }
        });
        assert!(
            shortest <= hasty + 0.01 && hasty <= shortest * 1.03 + 0.01,
            "{case}: {hasty} for {shortest}"
        );
        shortest
    };
    let table: Vec<Vec<f64>> = (places.iter())
        .map(|&a| places.iter().map(|&b| measure(a, b)).collect())
        .collect();
    for (a, from_a) in table.iter().enumerate() {
        for (b, from_b) in table.iter().enumerate() {
            assert!(
                from_a[b] <= from_b[a] + 0.01,
                "{case}: {:?} to {:?}",
                places[a],
                places[b]
            );
            assert!(
                (from_a.iter().zip(from_b))
                    .all(|(direct, rest)| *direct <= from_a[b] + rest + 0.01),
                "{case}"
            );
        }
    }
}

#[test]
fn ten_thousand_paths_over_stairs_end_and_obey_the_triangle_inequality() {
    let step = |at: i32| {
        Level::block(
            [-1.5, -1.0, 0.3 * f64::from(at) - 6.0],
            [1.5, 0.2 * f64::from(at + 1), 0.1],
        )
    };
    let plateaus = Level::floor(12.0, 0.0).and(Level::block([-12.0, -1.0, 0.0], [12.0, 4.0, 12.0]));
    let level = (0..20).map(step).fold(plateaus, Level::and);
    for (degrees, tile_size) in [(0.0, 4.8), (17.0, 0.0)] {
        let mesh = (level.clone().moved(yaw(degrees), [0.0; 3]))
            .build(|settings| settings.tile_size = Some(tile_size));
        assert_lengths_are_a_metric(&mesh, &places(&mesh, 100, 0), &format!("{degrees}°"));
    }
}

#[test]
fn paths_through_jumbled_storeys_obey_the_triangle_inequality() {
    let seeds = std::env::var("OPENACRE_SEEDS").map_or(9, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let tile_size = [0.0, 4.8, 9.6][seed as usize % 3];
        let mesh = Level::jumble(seed).build(|settings| settings.tile_size = Some(tile_size));
        assert_lengths_are_a_metric(&mesh, &places(&mesh, 32, seed), &format!("seed {seed}"));
    }
}

#[test]
fn a_maze_of_2000_turns_is_crossed_but_a_roof_is_only_stood_under() {
    let mut level = Level::ramp([0.0, 6.0], [[0.0, 0.0], [6010.0, 0.0]]);
    for wall in 0..2000 {
        let (x, z) = ([-1.0, 2.8][wall % 2], 3.0 + 3.0 * wall as f64);
        level = level.and(Level::block([x, -1.0, z], [x + 4.2, 3.0, z + 0.2]));
    }
    let roof = Level::ramp([0.0, 6.0], [[6003.0, 5.0], [6010.0, 5.0]]);
    let mesh = level
        .and(roof)
        .build(|settings| settings.tile_size = Some(19.2));
    let (mut scratch, mut options) = (Scratch::new(), PathOptions::default());
    let [start, end, above] = [[3.0, 0.0, 1.0], [3.0, 0.0, 6007.0], [3.0, 5.0, 6007.0]]
        .map(|point| mesh.nearest(point, 1.0, &options.filter).unwrap());
    options.partial = true;
    for exact in [false, true] {
        options.exact = exact;
        let through = mesh.find_path(start, end, &options, &mut scratch).unwrap();
        assert!(through.is_complete() && through.points().len() > 2000);
        let under = mesh
            .find_path(start, above, &options, &mut scratch)
            .unwrap();
        assert_eq!(under.outcome(), Outcome::Partial);
        assert!(DVec3::from(*under.points().last().unwrap()).distance(end.point.into()) < 0.01);
    }
}
