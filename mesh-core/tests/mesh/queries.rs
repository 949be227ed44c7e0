use fastrand::Rng;
use glam::DVec3;
use openacre_mesh_core::{Bounds, Mesh, TriangleId};

use crate::shapes::{cube, edit, sheet};

fn corners(mesh: &Mesh) -> impl Iterator<Item = [DVec3; 3]> {
    mesh.triangles()
        .map(|triangle| mesh.triangle_positions(triangle).map(DVec3::from))
}

fn touches(mesh: &Mesh, triangle: TriangleId, other: &Bounds) -> bool {
    let own = Bounds::of_points(mesh.triangle_positions(triangle)).unwrap();
    (0..3).all(|axis| own.min[axis] <= other.max[axis] && other.min[axis] <= own.max[axis])
}

fn ray_distance([a, b, c]: [DVec3; 3], from: DVec3, along: DVec3) -> Option<f64> {
    let matrix = glam::DMat3::from_cols(b - a, c - a, -along);
    let solved = (matrix.determinant().abs() > 1e-12).then(|| matrix.inverse() * (from - a))?;
    (solved.min_element() >= 0.0 && solved.x + solved.y <= 1.0).then_some(solved.z)
}

fn gap([a, b, c]: [DVec3; 3], point: DVec3) -> f64 {
    let normal = (b - a).cross(c - a).normalize_or_zero();
    let sides = [(a, b), (b, c), (c, a)].map(|(p, q)| {
        point.distance(p.lerp(
            q,
            ((point - p).dot(q - p) / p.distance_squared(q)).clamp(0.0, 1.0),
        ))
    });
    let faces = [normal, -normal]
        .into_iter()
        .filter_map(|along| ray_distance([a, b, c], point, along));
    faces.chain(sides).fold(f64::INFINITY, f64::min)
}

fn solid_angle([a, b, c]: [DVec3; 3]) -> f64 {
    let [a, b, c] = [a, b, c].map(DVec3::normalize);
    2.0 * a
        .dot(b.cross(c))
        .atan2(1.0 + a.dot(b) + b.dot(c) + c.dot(a))
}

fn compare_with_brute_force(mesh: &Mesh, random: &mut Rng, seed: u64) {
    let [from, to] =
        [(); 2].map(|()| DVec3::from([12.0, 3.0, 12.0].map(|side| random.f64() * side - 1.0)));
    let bounds = Bounds::of_points([from.into(), to.into()]).unwrap();
    let inside: Vec<_> = mesh
        .triangles()
        .filter(|&triangle| touches(mesh, triangle, &bounds))
        .collect();
    assert_eq!(mesh.triangles_in_box(&bounds), inside, "seed {seed}");
    assert_eq!(
        mesh.bounds(),
        Bounds::of_points(corners(mesh).flatten().map(Into::into)),
        "seed {seed}"
    );

    let along = (to - from).normalize();
    let first = corners(mesh)
        .filter_map(|of| ray_distance(of, from, along))
        .fold(99.0, f64::min);
    let hit = mesh.raycast(from.into(), (to - from).into(), 99.0);
    assert!(
        (hit.map_or(99.0, |hit| hit.distance) - first).abs() < 1e-7,
        "seed {seed}"
    );

    let least = corners(mesh)
        .map(|of| gap(of, from))
        .fold(f64::INFINITY, f64::min);
    let nearest = mesh.nearest_point(from.into(), f64::INFINITY).unwrap();
    assert!(
        (from.distance(nearest.position.into()) - least).abs() < 1e-7,
        "seed {seed}"
    );
    assert_eq!(mesh.nearest_point(from.into(), least * 0.99), None);

    let winding = corners(mesh)
        .map(|of| solid_angle(of.map(|at| at - from)))
        .sum::<f64>()
        / (4.0 * std::f64::consts::PI);
    assert!(
        (mesh.winding_number(from.into()) - winding).abs() < 1e-7,
        "seed {seed}"
    );
}

#[test]
fn queries_agree_with_brute_force_after_edits_and_rollbacks() {
    for seed in 0..10 {
        let mut random = Rng::with_seed(seed);
        let mut mesh = sheet(if seed == 0 { 24 } else { 10 }, &mut random);
        for _ in 0..150 {
            let checkpoint = mesh.begin();
            (0..random.u8(..12)).for_each(|_| drop(edit(&mut mesh, &mut random)));
            compare_with_brute_force(&mesh, &mut random, seed);
            if random.bool() {
                mesh.commit(checkpoint)
            } else {
                mesh.rollback(checkpoint)
            }
        }
        let other = sheet(5, &mut random);
        let (mut pairs, mut expected) = (Vec::new(), Vec::new());
        mesh.for_each_overlap(&other, |own, theirs| pairs.push((theirs, own)));
        pairs.sort_unstable();
        for theirs in other.triangles() {
            let bounds = Bounds::of_points(other.triangle_positions(theirs)).unwrap();
            expected.extend(
                mesh.triangles()
                    .filter(|&own| touches(&mesh, own, &bounds))
                    .map(|own| (theirs, own)),
            );
        }
        assert_eq!(pairs, expected, "seed {seed}");
    }
}

#[test]
fn rays_through_vertices_and_edges_hit_and_a_solid_winds_exactly_once() {
    let ground = sheet(6, &mut Rng::with_seed(0));
    for at in 0..13 * 13 {
        let from = [f64::from(at % 13) / 2.0, 5.0, f64::from(at / 13) / 2.0];
        assert!(
            ground.raycast(from, [0.0, -1.0, 0.0], 9.0).is_some(),
            "{from:?}"
        );
    }
    assert_eq!(
        [0.5, 1.5].map(|x| cube().winding_number([x, 0.5, 0.5])),
        [1.0, 0.0]
    );
    let empty = Mesh::new();
    assert_eq!(
        (
            empty.winding_number([0.0; 3]),
            empty.nearest_point([0.0; 3], 1.0),
            empty.bounds()
        ),
        (0.0, None, None)
    );
}

#[test]
fn prepared_rays_give_the_very_same_hits_until_and_after_an_edit() {
    for seed in 0..24 {
        let mut random = Rng::with_seed(seed);
        let mut plain = if seed == 0 {
            cube()
        } else {
            sheet(20, &mut random)
        };
        // Tiny, far from the origin, or with one vertex so far off that the rest are a speck.
        let (scale, shift) = [(1.0, 0.0), (1e-7, 0.0), (1.0, 1e8), (1e4, -3e5)][seed as usize % 4];
        (plain.positions_mut().iter_mut()).for_each(|at| *at = at.map(|it| it * scale + shift));
        if seed % 5 == 4 {
            plain.positions_mut()[0][0] -= 1e7 * scale;
        }
        let mut prepared = plain.clone();
        prepared.prepare_rays();
        let mut hits = 0;
        for ray in 0..1_000 {
            if ray == 900 {
                for mesh in [&mut plain, &mut prepared] {
                    let vertex = mesh.vertices().last().unwrap();
                    mesh.set_position(vertex, [shift, 9.0 * scale + shift, shift]);
                }
            }
            let triangle = TriangleId::new(random.usize(..plain.triangle_count()));
            let [a, b, c] = plain.triangle_positions(triangle).map(DVec3::from);
            let target = [a, a.midpoint(b), (a + b + c) / 3.0][ray % 3];
            let direction = match ray % 7 {
                0 => DVec3::AXES[random.usize(..3)],
                1 => DVec3::NEG_Y,
                2 => (b - a).normalize(),
                _ => (DVec3::from([(); 3].map(|()| random.f64())) - 0.5).normalize(),
            };
            let reach = scale * 10f64.powi(random.i32(-2..9));
            let limit = [f64::INFINITY, reach, 0.0][ray % 11 % 3];
            let cast = |mesh: &Mesh| {
                mesh.raycast((target - direction * reach).into(), direction.into(), limit)
            };
            let [ours, expected] = [cast(&prepared), cast(&plain)];
            // A ray in a triangle's own plane hits wherever rounding says, which may be outside its box.
            let grazes = |hit: Option<openacre_mesh_core::mesh::Hit>| {
                hit.is_some_and(|it| {
                    DVec3::from(plain.triangle_normal(it.triangle))
                        .dot(direction)
                        .abs()
                        < 1e-6
                })
            };
            if !grazes(ours) && !grazes(expected) {
                assert_eq!(ours, expected, "seed {seed}, ray {ray}");
                hits += usize::from(ours.is_some());
            }
        }
        assert!(hits > 200, "seed {seed}: {hits}");
    }
    let empty = Mesh::new();
    empty.prepare_rays();
    assert_eq!(empty.raycast([0.0; 3], [0.0, 1.0, 0.0], 9.0), None);
}
