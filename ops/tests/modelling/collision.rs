use glam::{DQuat, DVec3};
use openacre_ops::*;

use crate::oracles::*;

/// Loose triangles; on a lattice for even seeds, so that many points share a plane or a line.
fn soup(seed: u64) -> Mesh {
    let mut random = fastrand::Rng::with_seed(seed);
    let count = random.u32(2..60);
    let mut number = || {
        if seed.is_multiple_of(2) {
            f64::from(random.u8(..4))
        } else {
            3.0 * random.f64()
        }
    };
    let positions: Vec<_> = (0..3 * count)
        .map(|_| [1e5 + number(), 2.0 * number(), number()])
        .collect();
    Mesh::from_arrays(
        &positions,
        &(0..count)
            .map(|it| [3 * it, 3 * it + 1, 3 * it + 2])
            .collect::<Vec<_>>(),
    )
    .unwrap()
}

fn holds(hull: &Mesh, point: DVec3) -> bool {
    let height = |it| {
        (point - DVec3::from(hull.triangle_positions(it)[0])).dot(hull.triangle_normal(it).into())
    };
    hull.triangles().all(|it| height(it) < 1e-8)
}

#[test]
fn every_shape_holds_every_point() {
    for seed in 0..200 {
        let mesh = soup(seed);
        let (hull, cuboid) = (
            convex_hull(&mesh, with!(ConvexHull {})).unwrap(),
            fit_box(&mesh).unwrap(),
        );
        let (ball, capsule) = (fit_sphere(&mesh).unwrap(), fit_capsule(&mesh).unwrap());
        hull.validate_manifold().unwrap();
        assert!(
            hull.is_closed() && points(&hull).all(|at| points(&mesh).any(|it| it == at)),
            "seed {seed}"
        );
        for point in points(&mesh) {
            let seen_from = |center: [f64; 3], rotation| {
                DQuat::from_array(rotation).inverse() * (point - DVec3::from(center))
            };
            assert!(holds(&hull, point), "seed {seed}");
            assert!(
                (seen_from(cuboid.center, cuboid.rotation).abs() * 2.0 - DVec3::from(cuboid.size))
                    .max_element()
                    < 1e-8,
                "seed {seed}"
            );
            assert!(
                point.distance(ball.center.into()) <= ball.radius,
                "seed {seed}"
            );
            let at = seen_from(capsule.center, capsule.rotation);
            assert!(
                at.with_y((at.y.abs() - capsule.length / 2.0).max(0.0))
                    .length()
                    < capsule.radius + 1e-7,
                "seed {seed}"
            );
        }
        // A ball is the smallest if no step of its centre brings the furthest point nearer.
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..50 {
            let moved =
                DVec3::from(ball.center) + DVec3::from([(); 3].map(|()| random.f64() - 0.5)) * 1e-3;
            assert!(
                points(&mesh).any(|it| it.distance(moved) > ball.radius - 1e-9),
                "seed {seed}"
            );
        }
        assert!(
            convex_hull(
                &mesh,
                with!(ConvexHull {
                    max_vertices: Some(6)
                })
            )
            .unwrap()
            .vertex_count()
                <= 6
        );
    }
}

fn turned(mut mesh: Mesh) -> Mesh {
    transform(
        &mut mesh,
        None,
        with!(Transform {
            rotate: [20.0, 35.0, 50.0],
            translate: [7.0; 3]
        }),
    )
    .unwrap();
    mesh
}

#[test]
fn a_turned_box_and_a_turned_capsule_are_found_again() {
    let found = fit_box(&turned(block([0.0; 3], [1.0, 2.0, 5.0]))).unwrap();
    assert_solid(&found.to_mesh().unwrap(), 10.0);
    let rod = fit_capsule(&cylinder(with!(Cylinder { height: 6.0 })).unwrap()).unwrap();
    let again = fit_capsule(&turned(rod.to_mesh().unwrap())).unwrap();
    assert!(
        (again.radius - 0.5).abs() < 0.03 && (again.length - 6.0).abs() < 0.1,
        "{again:?}"
    );
}

#[test]
fn a_flat_mesh_gets_a_thin_hull_and_an_empty_one_is_refused() {
    let sheet = turned(plane(with!(Plane { size: [3.0, 4.0] })).unwrap());
    assert_solid(
        &convex_hull(&sheet, with!(ConvexHull {})).unwrap(),
        12.0 * sheet
            .bounds()
            .map(|it| DVec3::from(it.size()).length())
            .unwrap()
            / 1000.0,
    );
    assert_eq!(decompose(&sheet, with!(Decompose {})).unwrap().len(), 1);
    assert!(
        fit_sphere(&Mesh::new()).is_err() && decompose(&Mesh::new(), with!(Decompose {})).is_err()
    );
}

#[test]
fn a_turned_horseshoe_is_three_boxes() {
    let hulls = decompose(&turned(horseshoe()), with!(Decompose {})).unwrap();
    assert_eq!(hulls.len(), 3);
    assert!((hulls.iter().map(Mesh::volume).sum::<f64>() - 7.0).abs() < 1e-3);
}

#[test]
fn the_hulls_of_a_ring_and_of_a_room_cover_the_solid_and_leave_the_middle_free() {
    let (mut room, mut air) = (block([0.0; 3], [4.0; 3]), block([0.0; 3], [3.0; 3]));
    air.reverse_winding();
    append(&mut room, &air, &[]).unwrap();
    for mesh in [torus(with!(Torus {})).unwrap(), room] {
        let hulls = decompose(
            &mesh,
            with!(Decompose {
                max_hulls: 8,
                max_vertices: 999
            }),
        )
        .unwrap();
        let bounds: Vec<_> = hulls.iter().map(Mesh::bounds).collect();
        assert!(
            hulls.len() <= 8 && !hulls.iter().any(|hull| holds(hull, DVec3::ZERO)),
            "{bounds:?}"
        );
        assert!(points(&mesh).all(|point| hulls.iter().any(|hull| holds(hull, point))));
        let excess = hulls.iter().map(Mesh::volume).sum::<f64>() / mesh.volume();
        assert!((0.999..1.3).contains(&excess), "{excess}");
    }
}
