//! Both searches, held to the oracle and to arithmetic.

use openacre_navmesh::tile::OffMeshLink;
use openacre_navmesh::{Filter, Gravity, NavError, NavMesh, Outcome, PathOptions, Scratch, TileId};

use crate::levels::*;
use crate::oracle::Oracle;

/// More seeds for a longer hunt: `OPENACRE_SEEDS=1000`.
pub(crate) fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("OPENACRE_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn paths_on_random_levels_match_a_visibility_graph() {
    let (mut scratch, mut unreachable) = (Scratch::new(), 0);
    for seed in seeds(30) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut level = Level::random(seed, 14);
        level.origin = [[0.0; 3], [6_400_000.2, 4000.0, -5000.7]][usize::from(seed % 3 == 0)];
        let (oracle, mesh) = (Oracle::new(&level), level.mesh(random.usize(1..=14)));
        for _ in 0..60 {
            let [from, to] = [(); 2].map(|()| level.random_point(&mut random));
            let [start, end] = [from, to].map(|point| at(&mesh, level.world(point)));
            let (shortest, case) = (
                oracle.shortest(from, to),
                format!("seed {seed}, {from:?} to {to:?}"),
            );
            let reachable = mesh.is_reachable(start, end, &Filter::default(), &mut scratch);
            assert_eq!(reachable, Ok(shortest.is_finite()), "{case}");
            unreachable += usize::from(shortest.is_infinite());
            for (options, bound) in [(exact(), 1.0), (PathOptions::default(), 1.03)] {
                let path = mesh.find_path(start, end, &options, &mut scratch).unwrap();
                assert_eq!(path.is_complete(), shortest.is_finite(), "{case}");
                if path.is_complete() {
                    let (points, found) = (path.points(), length(path.points()));
                    assert!(
                        found <= shortest * bound + 0.005,
                        "{case}: {found} for {shortest} by {points:.3?} on\n{level}"
                    );
                    assert!((found - path.length()).abs() < 0.01, "{case}");
                    assert!(oracle.allows(&level, points), "{case}: {points:?}");
                    assert!(
                        gap(points[0], start.point) + gap(points[points.len() - 1], end.point)
                            < 1e-6
                    );
                }
            }
        }
    }
    assert!(unreachable > 0);
}

#[test]
fn a_filter_shuts_polygons_as_if_they_were_solid() {
    for seed in seeds(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let level = Level::random(seed + 1000, 12);
        let mut flooded = level.clone();
        (flooded.cells.iter_mut()).for_each(|cell| *cell = cell.or(Some(3)));
        let (oracle, mesh, mut options) = (Oracle::new(&level), flooded.mesh(5), exact());
        match seed % 3 {
            0 => options.filter.exclude = 1 << 3,
            1 => options.filter.include = Some(1),
            _ => options.filter.set_cost(3, f32::INFINITY).unwrap(),
        }
        let mut scratch = Scratch::new();
        for _ in 0..40 {
            let [from, to] = [(); 2].map(|()| level.random_point(&mut random));
            let [start, end] =
                [from, to].map(|p| mesh.nearest(level.world(p), 0.1, &options.filter).unwrap());
            let shortest = oracle.shortest(from, to);
            let reachable = mesh.is_reachable(start, end, &options.filter, &mut scratch);
            assert_eq!(reachable, Ok(shortest.is_finite()), "seed {seed}");
            let path = mesh.find_path(start, end, &options, &mut scratch).unwrap();
            assert_eq!(path.is_complete(), shortest.is_finite(), "seed {seed}");
            assert!(
                !path.is_complete() || (path.length() - shortest).abs() < 0.005,
                "seed {seed}"
            );
        }
    }
}

pub(crate) fn link(start: [f32; 3], end: [f32; 3], two_way: bool) -> OffMeshLink {
    let mut link = OffMeshLink::new(start, end);
    (link.radius, link.two_way) = (0.5, two_way);
    (link.area, link.flags, link.user_id) = (5, 1 << 5, 77);
    link
}

/// A roof 5 m up, and apart from it the ground, with a link from the one to the other.
pub(crate) fn roof_and_ground(two_way: bool) -> NavMesh {
    let mut roof = flat_data(0, 0, &[rectangle([0.0; 2], [10.0; 2], 5.0)]);
    roof.links
        .push(link([10.0, 5.0, 2.0], [12.0, 0.0, 2.0], two_way));
    let ground = flat_tile(1, 0, &[rectangle([11.0, 0.0], [20.0, 10.0], 0.0)]);
    NavMesh::from_tiles([roof.to_tile().unwrap(), ground]).unwrap()
}

#[test]
fn a_link_is_taken_only_the_way_it_goes_and_only_if_allowed() {
    let (high, low, usual) = ([1.0, 5.0, 8.0], [19.0, 0.0, 8.0], PathOptions::default());
    let mut mesh = roof_and_ground(false);
    let down = path(&mesh, high, low, &usual);
    assert_eq!(
        down.points(),
        [high, [10.0, 5.0, 2.0], [12.0, 0.0, 2.0], low]
    );
    assert_eq!(
        down.links()
            .iter()
            .map(|l| (l.point, l.polygon, l.user_id))
            .collect::<Vec<_>>(),
        [(1, 0, 77)]
    );
    assert!((down.length() - length(down.points())).abs() < 1e-9);
    assert_eq!(
        path(&mesh, low, high, &usual).outcome(),
        Outcome::Unreachable
    );
    assert_eq!(
        path(&mesh, high, low, &exact()).outcome(),
        Outcome::Unreachable
    );
    assert!(path(&roof_and_ground(true), low, high, &usual).is_complete());

    let mut no_jumping = partial();
    no_jumping.filter.exclude = 1 << 5;
    let stopped = path(&mesh, high, low, &no_jumping);
    assert_eq!(
        (stopped.outcome(), stopped.points()),
        (Outcome::Partial, &[high, [10.0, 5.0, 8.0]][..])
    );

    let ground = mesh.detach(TileId::new(1, 0)).unwrap();
    assert!(
        path(&mesh, high, [9.0, 5.0, 1.0], &usual)
            .links()
            .is_empty()
    );
    mesh.attach(ground).unwrap();
    assert_eq!(path(&mesh, high, low, &usual).points(), down.points());
}

#[test]
fn a_link_is_taken_when_it_is_cheaper_than_walking_round() {
    let level = Level::drawn(9, 2.0, |[x, z]| (x != 4 || z == 8).then_some(0));
    let mut data = level.tile_data(9).remove(0);
    data.links
        .push(link([7.5, 0.0, 1.0], [10.5, 0.0, 1.0], true));
    let mesh = NavMesh::from_tiles([data.to_tile().unwrap()]).unwrap();
    let mut options = PathOptions::default();
    let (from, to) = ([1.0, 0.0, 1.0], [17.0, 0.0, 1.0]);
    assert!((path(&mesh, to, from, &options).cost() - 16.0).abs() < 1e-6);
    options.filter.set_cost(5, 20.0).unwrap();
    let round = path(&mesh, from, to, &options);
    assert!(
        round.links().is_empty() && (round.cost() - 2.0 - 2.0 * 7_f64.hypot(15.0)).abs() < 1e-3
    );
}

#[test]
fn a_sliced_search_gives_the_same_path_and_notices_changes() {
    let level = Level::drawn(30, 1.0, |[x, z]| {
        (x % 4 != 2 || z == [0, 29][x / 4 % 2]).then_some(0)
    });
    let (mut mesh, mut scratch, options) = (level.mesh(6), Scratch::new(), PathOptions::default());
    let (from, to) = ([0.5, 0.0, 15.0], [29.5, 0.0, 15.0]);
    let (start, end) = (at(&mesh, from), at(&mesh, to));
    assert!(mesh.continue_path(1, &mut scratch).is_err());
    mesh.begin_path(start, end, &options, &mut scratch).unwrap();
    let mut slices = 0;
    while mesh.continue_path(10, &mut scratch).unwrap().is_none() {
        // Tiles that come and go elsewhere must not hold it up.
        mesh.attach(flat_tile(99, 0, &[rectangle([500.0; 2], [510.0; 2], 0.0)]))
            .unwrap();
        slices += 1;
        assert!(slices < 1000);
    }
    assert!(slices > 10);
    assert_eq!(
        mesh.continue_path(0, &mut scratch).unwrap(),
        Some(&path(&mesh, from, to, &options))
    );

    mesh.begin_path(start, end, &options, &mut scratch).unwrap();
    assert_eq!(mesh.continue_path(100, &mut scratch), Ok(None));
    mesh.detach(TileId::new(0, 0));
    assert_eq!(
        mesh.continue_path(usize::MAX, &mut scratch)
            .unwrap()
            .unwrap()
            .outcome(),
        Outcome::Unreachable
    );
    // Cut far ahead of the search, the way is found to be gone only on getting there.
    mesh.attach(level.tiles(6).remove(0)).unwrap();
    mesh.begin_path(start, end, &partial(), &mut scratch)
        .unwrap();
    assert_eq!(mesh.continue_path(5, &mut scratch), Ok(None));
    mesh.detach(TileId::new(3, 2));
    assert_eq!(
        mesh.continue_path(usize::MAX, &mut scratch)
            .unwrap()
            .unwrap()
            .outcome(),
        Outcome::Partial
    );
    mesh.detach(mesh.polygon(start.polygon).unwrap().tile);
    assert_eq!(mesh.continue_path(1, &mut scratch), Err(NavError::Stale));
}

#[test]
fn paths_on_a_planet_are_great_circles_even_between_opposite_points() {
    let center = [1000.0, -20.0, 5.0];
    let mesh = NavMesh::from_tiles(planet(center, 30.0, 12, |_| true)).unwrap();
    let (mut random, mut points) = (fastrand::Rng::with_seed(1), Vec::new());
    let on_ball = |d: [f64; 3]| [0, 1, 2].map(|i| center[i] + d[i] * 30.0 / gap(d, [0.0; 3]));
    for round in 0..200 {
        let mut direction = || [(); 3].map(|()| random.f64() - 0.5);
        let [from, to] = match round {
            0 => [[0.0, 1.0, 0.0], [0.0, -1.0, 0.0]],
            1 => [[1.0; 3], [-1.0; 3]],
            2..20 => [direction()].map(|d| [d, d.map(|value| -value)])[0],
            _ => [direction(), direction()],
        }
        .map(on_ball);
        let arc = 60.0 * (gap(from, to) / 60.0).min(1.0).asin();
        for (options, bound) in [(exact(), 1.001), (PathOptions::default(), 1.03)] {
            let found = path(&mesh, from, to, &options);
            mesh.follow_surface(&found, &mut points).unwrap();
            assert!(found.is_complete(), "round {round}");
            assert!(
                (arc * 0.99..arc * bound).contains(&length(&points)),
                "round {round}: {} for {arc}",
                length(&points)
            );
            assert!(
                points
                    .iter()
                    .all(|&point| (gap(point, center) - 29.9).abs() < 0.15)
            );
        }
    }
}

#[test]
fn a_path_on_a_planet_goes_round_a_polar_sea() {
    let mesh = NavMesh::from_tiles(planet([0.0; 3], 100.0, 40, |[_, y, _]| y < 80.0)).unwrap();
    let (from, to) = ([71.4, 70.0, 0.0], [-71.4, 70.0, 0.0]);
    let found = path(&mesh, from, to, &PathOptions::default());
    assert!(found.points().iter().all(|point| point[1] < 80.0));
    // Two tangents and the shore between them, for a round sea of the least and the greatest size.
    let round = |shore: f64| {
        let (sea, start) = ((shore / 100.0).acos(), 0.7_f64.acos());
        let shore_angle = std::f64::consts::PI - 2.0 * (sea.tan() / start.tan()).acos();
        200.0 * (start.cos() / sea.cos()).acos() + 100.0 * sea.sin() * shore_angle
    };
    assert!(
        (round(80.0)..round(76.0) * 1.03).contains(&found.length()),
        "{}",
        found.length()
    );
}

#[test]
fn a_tilted_world_has_the_same_paths_turned() {
    let level = Level::random(4, 14);
    let (flat, gravity) = (
        level.mesh(5),
        Gravity::Fixed {
            up: [3.0, -1.0, 2.0],
        },
    );
    let [x, y, z] = gravity.axes();
    let turn = |p: [f64; 3]| [0, 1, 2].map(|i| x[i] * p[0] + y[i] * p[1] + z[i] * p[2]);
    let mut tilted = NavMesh::from_tiles(level.tile_data(5).into_iter().map(|mut data| {
        (data.gravity, data.origin) = (gravity, turn(data.origin));
        data.to_tile().unwrap()
    }))
    .unwrap();
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..50 {
        let [from, to] = [(); 2].map(|()| level.world(level.random_point(&mut random)));
        let turned = path(&tilted, turn(from), turn(to), &exact());
        assert!((length(turned.points()) - path(&flat, from, to, &exact()).length()).abs() < 0.005);
    }
    assert!(matches!(
        tilted.attach(level.tiles(5).remove(0)),
        Err(NavError::Gravity { .. })
    ));
}

#[test]
fn following_the_surface_climbs_over_the_detail_mesh() {
    use openacre_navmesh::tile::{Edge, TileData};
    let mut data = TileData::default();
    data.vertices = vec![
        [0.0; 3],
        [0.0, 0.0, 8.0],
        [8.0, 0.0, 8.0],
        [8.0, 0.0, 0.0],
        [4.0, 2.0, 4.0],
    ];
    data.add_polygon(
        (0..4).map(|i| (i, Edge::Wall)),
        (0..4).map(|i| [i, (i + 1) % 4, 4]),
        0,
        1,
    );
    let mesh = NavMesh::from_tiles([data.to_tile().unwrap()]).unwrap();
    let found = path(&mesh, [0.0, 0.0, 2.0], [8.0, 0.0, 2.0], &exact());
    let mut points = Vec::new();
    mesh.follow_surface(&found, &mut points).unwrap();
    assert_eq!(found.points().len(), 2);
    assert_eq!(
        points,
        [
            [0.0, 0.0, 2.0],
            [2.0, 1.0, 2.0],
            [6.0, 1.0, 2.0],
            [8.0, 0.0, 2.0]
        ]
    );
    let height = |reach| {
        mesh.surface_at([3.0, 9.0, 4.0], reach, &Filter::default())
            .map(|at| at.point)
    };
    assert_eq!((height(8.0), height(7.0)), (Some([3.0, 1.5, 4.0]), None));
}
