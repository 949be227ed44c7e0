//! Nearest points, rays, slides, walls, shapes and random points.

use std::collections::HashSet;

use openacre_navmesh::{Filter, NavMesh, Scratch};

use crate::levels::*;
use crate::oracle::{Oracle, distance};
use crate::paths::seeds;

fn to_segment([a, b]: [[f64; 2]; 2], p: [f64; 2]) -> f64 {
    let along =
        ((p[0] - a[0]) * (b[0] - a[0]) + (p[1] - a[1]) * (b[1] - a[1])) / distance(a, b).powi(2);
    distance(
        p,
        [0, 1].map(|i| a[i] + (b[i] - a[i]) * along.clamp(0.0, 1.0)),
    )
}

#[test]
fn rays_walls_and_nearest_points_match_brute_force() {
    let (filter, mut scratch) = (Filter::default(), Scratch::new());
    for seed in seeds(20) {
        let (level, mut random) = (Level::random(seed, 10), fastrand::Rng::with_seed(seed));
        let (oracle, mesh) = (Oracle::new(&level), level.mesh(random.usize(1..10)));
        let to_walls = |p| {
            oracle
                .walls
                .iter()
                .map(|&wall| to_segment(wall, p))
                .fold(f64::MAX, f64::min)
        };
        for _ in 0..100 {
            let [from, to] = [(); 2].map(|()| level.random_point(&mut random));
            let (start, case) = (
                at(&mesh, level.world(from)),
                format!("seed {seed}, {from:?} to {to:?}\n{level}"),
            );

            let ray = mesh
                .raycast(start, level.world(to), &filter, &mut scratch)
                .unwrap();
            let fraction = ray.hit.map_or(1.0, |hit| hit.fraction);
            let [least, most] = [1e-7, 0.004].map(|slack| oracle.clear_share(from, to, slack));
            let slack = 0.005 / distance(from, to);
            assert!(
                (least - slack..=most + slack).contains(&fraction),
                "{fraction} for {least}: {case}"
            );
            assert_eq!(
                [ray.polygons[0], ray.polygons[ray.polygons.len() - 1]],
                [start.polygon, ray.end.polygon]
            );
            if let Some(hit) = ray.hit {
                assert!(to_walls(level.plan(ray.end.point)) < 0.005, "{case}");
                assert!(
                    hit.normal[0] * (to[0] - from[0]) + hit.normal[2] * (to[1] - from[1]) < 0.0
                );
            }

            let wall = mesh
                .nearest_wall(start, f64::INFINITY, &filter, &mut scratch)
                .unwrap()
                .unwrap();
            assert!((wall.distance - to_walls(from)).abs() < 1e-4, "{case}");
            if wall.distance > 0.01 {
                assert_eq!(
                    mesh.nearest_wall(start, wall.distance * 0.9, &filter, &mut scratch),
                    Ok(None)
                );
            }

            let [x, y, z] = [(); 3].map(|()| 30.0 * random.f64() - 9.0);
            let is_over = oracle.clear_share([x, z], [x + 1e-9, z], 0.0) == 1.0;
            let expected = y.hypot(if is_over { 0.0 } else { to_walls([x, z]) });
            let found = mesh.nearest([x, y, z], f64::INFINITY, &filter).unwrap();
            assert!(
                (gap(found.point, [x, y, z]) - expected).abs() < 1e-4,
                "{case}"
            );
            assert_eq!(mesh.nearest([x, y, z], expected * 0.99, &filter), None);
        }
    }
}

/// A room 12 m square, with a wall down x = 6 to 7 that leaves a gap at the far end.
fn divided_room() -> NavMesh {
    Level::drawn(12, 1.0, |[x, z]| (x != 6 || z == 11).then_some(0)).mesh(4)
}

#[test]
fn a_move_into_a_wall_slides_along_it() {
    let (mesh, mut scratch) = (divided_room(), Scratch::new());
    let start = at(&mesh, [5.0, 0.0, 3.0]);
    let mut end = |target| {
        mesh.move_along_surface(start, target, &Filter::default(), &mut scratch)
            .unwrap()
            .end
            .point
    };
    assert!(gap(end([7.5, 0.0, 5.0]), [6.0, 0.0, 5.0]) < 1e-9);
    assert!(gap(end([3.0, 9.0, 4.5]), [3.0, 0.0, 4.5]) < 1e-9);
}

#[test]
fn circles_and_shapes_hold_what_they_cover_but_see_through_no_wall() {
    let (mesh, filter, mut scratch) = (divided_room(), Filter::default(), Scratch::new());
    let center = at(&mesh, [4.5, 0.0, 4.5]);
    let covered = |inside: &dyn Fn(f64, f64) -> bool| -> HashSet<_> {
        let samples =
            (0..600 * 1200).map(|i| [i % 600, i / 600].map(|i| f64::from(i) * 0.01 + 0.005));
        let samples = samples.step_by(37).filter(|&[x, z]| inside(x, z));
        samples
            .map(|[x, z]| at(&mesh, [x, 0.0, z]).polygon)
            .collect()
    };
    let circle = mesh
        .polygons_in_circle(center, 3.3, &filter, &mut scratch)
        .unwrap();
    assert_eq!(circle[0], center.polygon);
    assert_eq!(
        HashSet::from_iter(circle.to_vec()),
        covered(&|x, z| (x - 4.5).hypot(z - 4.5) < 3.3)
    );

    let mut corners = [
        [2.5, 0.0, 3.5],
        [9.5, 0.0, 3.5],
        [9.5, 0.0, 7.5],
        [2.5, 0.0, 7.5],
    ];
    for _ in 0..2 {
        let shape = mesh
            .polygons_in_shape(center, &corners, &filter, &mut scratch)
            .unwrap();
        assert_eq!(
            HashSet::from_iter(shape.to_vec()),
            covered(&|x, z| x > 2.5 && (3.5..7.5).contains(&z))
        );
        corners.reverse();
    }
}

#[test]
fn random_points_are_even_by_area_and_can_be_reached() {
    let mesh = Level::drawn(12, 1.0, |[x, _]| (x != 3).then_some(0)).mesh(5);
    let (filter, mut scratch, mut random) = (
        Filter::default(),
        Scratch::new(),
        fastrand::Rng::with_seed(2),
    );
    let share = |count: usize| count as f64 / 4000.0;
    let left =
        (0..4000).filter(|_| mesh.random_point(&filter, || random.f64()).unwrap().point[0] < 3.5);
    assert!((share(left.count()) - 3.0 / 11.0).abs() < 0.025);

    let center = at(&mesh, [8.0, 0.0, 6.0]);
    for (radius, inner, expected) in [
        (0.2, 0.1, 0.25),
        (3.0, 1.5, 0.25),
        (f64::INFINITY, 4.0, 0.524),
    ] {
        let near = (0..4000).filter(|_| {
            let found =
                mesh.random_reachable_point(center, radius, &filter, &mut scratch, || random.f64());
            let point = found.unwrap().point;
            assert!(point[0] >= 4.0 && gap(point, center.point) <= radius);
            gap(point, center.point) < inner
        });
        assert!(
            (share(near.count()) - expected).abs() < 0.025,
            "radius {radius}"
        );
    }
}

#[test]
fn rays_and_slides_follow_a_planet() {
    let mesh = NavMesh::from_tiles(planet([0.0; 3], 100.0, 20, |[_, y, _]| y < 80.0)).unwrap();
    let (filter, mut scratch, start) = (
        Filter::default(),
        Scratch::new(),
        at(&mesh, [100.0, 0.0, 0.0]),
    );
    let clear = mesh
        .raycast(start, [36.0, 48.0, 80.0], &filter, &mut scratch)
        .unwrap();
    assert!(clear.hit.is_none() && gap(clear.end.point, [36.0, 48.0, 80.0]) < 0.3);
    let wet = mesh
        .raycast(start, [28.0, 96.0, 0.0], &filter, &mut scratch)
        .unwrap();
    assert!(
        wet.hit.is_some()
            && (74.0..80.0).contains(&wet.end.point[1])
            && wet.end.point[2].abs() < 1e-6
    );
    let moved = mesh
        .move_along_surface(start, [100.0, -20.0, 10.0], &filter, &mut scratch)
        .unwrap();
    assert!(gap(moved.end.point, [97.59, -19.52, 9.76]) < 0.3);
}

#[test]
fn numbers_that_make_no_sense_are_refused() {
    let (mesh, mut filter, mut scratch) = (divided_room(), Filter::default(), Scratch::new());
    let here = at(&mesh, [1.0, 0.0, 1.0]);
    for bad in [f64::NAN, f64::INFINITY, -1e300] {
        assert_eq!(mesh.nearest([bad; 3], f64::INFINITY, &filter), None);
        assert_eq!(mesh.surface_at([bad; 3], f64::INFINITY, &filter), None);
        assert!(mesh.raycast(here, [bad; 3], &filter, &mut scratch).is_err());
        assert!(
            mesh.move_along_surface(here, [bad; 3], &filter, &mut scratch)
                .is_err()
        );
        assert!(
            mesh.polygons_in_shape(here, &[[bad; 3]; 3], &filter, &mut scratch)
                .is_err()
        );
        assert!(
            mesh.random_point(&filter, || bad)
                .unwrap()
                .point
                .iter()
                .all(|value| value.is_finite())
        );
        let mut moved = here;
        moved.point[0] = bad;
        assert!(mesh.find_path(here, moved, &exact(), &mut scratch).is_err());
    }
    for bad in [f64::NAN, -1.0] {
        assert_eq!(mesh.nearest(here.point, bad, &filter), None);
        assert!(mesh.nearest_wall(here, bad, &filter, &mut scratch).is_err());
        assert!(
            mesh.polygons_in_circle(here, bad, &filter, &mut scratch)
                .is_err()
        );
        assert!(filter.set_cost(0, bad as f32).is_err());
    }
    assert_eq!(
        filter.set_cost(64, 1.0).unwrap_err().to_string(),
        "an area type must be below 64"
    );
    assert_eq!(
        NavMesh::new().nearest([0.0; 3], f64::INFINITY, &filter),
        None
    );
    assert_eq!(NavMesh::new().random_point(&filter, || 0.5), None);
}
