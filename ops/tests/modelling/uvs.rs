use glam::Vec2;
use openacre_ops::*;

use crate::oracles::*;

#[test]
fn a_box_projection_has_the_same_density_on_every_side_and_mirrors_none() {
    let mut mesh = horseshoe();
    project_uvs(&mut mesh, None, with!(UvProject { size: 2.0 })).unwrap();
    mesh.triangles()
        .for_each(|it| assert_near(uv_area(&mesh, it), mesh.triangle_area(it) / 4.0));
    transform_uvs(
        &mut mesh,
        None,
        with!(UvTransform {
            scale: [2.0, 4.0],
            rotate: 90.0
        }),
    )
    .unwrap();
    mesh.triangles()
        .for_each(|it| assert_near(uv_area(&mesh, it), mesh.triangle_area(it) * 2.0));
    assert!(transform_uvs(&mut mesh, None, with!(UvTransform { uv_set: 1 })).is_err());
}

#[test]
fn round_projections_smear_no_triangle_across_the_wrap() {
    let shapes = [
        (sphere(with!(Sphere {})), Projection::Sphere),
        (cylinder(with!(Cylinder {})), Projection::Cylinder),
    ];
    for (mesh, shape) in shapes {
        let mut mesh = mesh.unwrap();
        transform(
            &mut mesh,
            None,
            with!(Transform {
                rotate: [0.0, 5.0, 0.0],
                translate: [9.0; 3]
            }),
        )
        .unwrap();
        project_uvs(&mut mesh, None, with!(UvProject { shape: shape })).unwrap();
        for triangle in mesh
            .triangles()
            .filter(|&it| mesh.triangle_normal(it)[1].abs() < 0.9999)
        {
            let [a, b, c] = uvs_of(&mesh, triangle).map(|uv| uv.x);
            assert!(a.max(b).max(c) - a.min(b).min(c) < 1.01 / 32.0);
            assert!(uv_area(&mesh, triangle) > 0.0);
        }
    }
}

/// One and a half turns of a ramp, which overlaps itself from above.
fn spiral() -> Mesh {
    let point = |at: u32| {
        let (angle, radius) = (f64::from(at / 2) * 0.2, f64::from(2 + at % 2));
        [radius * angle.sin(), angle / 5.0, radius * angle.cos()]
    };
    let triangles: Vec<_> = (0..48)
        .flat_map(|step| [[0, 1, 3], [0, 3, 2]].map(|of| of.map(|it| 2 * step + it)))
        .collect();
    Mesh::from_arrays(&(0..98).map(point).collect::<Vec<_>>(), &triangles).unwrap()
}

#[test]
fn an_unwrap_fills_the_square_evenly_and_no_texel_is_covered_twice() {
    let shapes = [
        sphere(with!(Sphere {})).unwrap(),
        torus(with!(Torus {})).unwrap(),
        horseshoe(),
        spiral(),
    ];
    for (place, mut mesh) in shapes.into_iter().enumerate() {
        let report = unwrap(&mut mesh, None, with!(Unwrap {})).unwrap();
        let (mut covered, density) = (
            vec![0; 256 * 256],
            (report.texels_per_metre / 1024.0).powi(2),
        );
        for triangle in mesh.triangles() {
            let stretch = uv_area(&mesh, triangle) / mesh.triangle_area(triangle) / density;
            assert!((0.6..1.5).contains(&stretch), "shape {place}: {stretch}");
            let [a, b, c] = uvs_of(&mesh, triangle).map(|uv| uv * 256.0);
            let (low, high) = (a.min(b).min(c), a.max(b).max(c));
            assert!(low.min_element() > 0.2 && high.max_element() < 255.8);
            for (x, y) in (low.x as usize..=high.x as usize)
                .flat_map(|x| (low.y as usize..=high.y as usize).map(move |y| (x, y)))
            {
                let texel = Vec2::new(x as f32 + 0.5, y as f32 + 0.5);
                let is_inside = [(a, b), (b, c), (c, a)]
                    .iter()
                    .all(|&(from, to)| (to - from).perp_dot(texel - from) < -1e-3);
                covered[y * 256 + x] += u32::from(is_inside);
            }
        }
        assert_eq!(covered.iter().max(), Some(&1), "shape {place}");
        let share = f64::from(covered.iter().sum::<u32>()) / 65536.0;
        assert!(
            (share - report.coverage).abs() < 0.02 && share > 0.2 && report.charts <= 24,
            "shape {place}: {share}, {report:?}"
        );
    }
}

#[test]
fn an_unwrap_with_no_room_changes_nothing() {
    let mut mesh = horseshoe();
    let error = unwrap(&mut mesh, None, with!(Unwrap { resolution: 4 })).unwrap_err();
    assert!(error.to_string().contains("raise `resolution`"), "{error}");
    assert_eq!(mesh, horseshoe());
}

/// Loose triangles of many sizes and shapes.
fn shards(seed: u64, count: u32) -> Mesh {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut positions = Vec::new();
    for _ in 0..count {
        let size = 0.2 + random.f64().powi(4) * 3.0;
        positions.extend([(); 3].map(|()| [(); 3].map(|()| size * random.f64())));
    }
    Mesh::build(
        positions,
        (0..count)
            .map(|it| [0, 1, 2].map(|at| 3 * it + at))
            .collect(),
    )
    .unwrap()
    .0
}

#[test]
fn charts_nest_into_each_others_boxes_and_keep_their_padding() {
    for seed in 0..6 {
        let (mut mesh, padding) = (shards(seed, 120), [0, 2, 9][seed as usize % 3]);
        let report = unwrap(&mut mesh, None, with!(Unwrap { padding: padding })).unwrap();
        // A triangle fills at most half of its box.
        assert!(
            padding > 2 || report.coverage > 0.6,
            "seed {seed}: {report:?}"
        );
        let flat = Vec::from_iter(
            mesh.triangles()
                .map(|it| uvs_of(&mesh, it).map(|uv| uv * 1024.0)),
        );
        // Two triangles are apart if a side of one has all of the other beyond it.
        let is_beyond = |&[a, b, c]: &[Vec2; 3], other: &[Vec2; 3]| {
            let beyond = |(from, to): (Vec2, Vec2)| {
                other
                    .iter()
                    .all(|&it| (to - from).normalize().perp_dot(it - from) > -1e-3)
            };
            [(a, b), (b, c), (c, a)].into_iter().any(beyond)
        };
        let gap = |&[a, b, c]: &[Vec2; 3], other: &[Vec2; 3]| {
            let to_side = |(from, to): (Vec2, Vec2)| {
                let share = |it: Vec2| {
                    ((it - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0)
                };
                other.map(|it| it.distance(from.lerp(to, share(it))))
            };
            [(a, b), (b, c), (c, a)]
                .into_iter()
                .flat_map(to_side)
                .fold(f32::MAX, f32::min)
        };
        let least = padding as f32 - 0.01;
        for (place, own) in flat.iter().enumerate() {
            assert!(
                own.iter()
                    .all(|it| it.min(1024.0 - it).min_element() >= least / 2.0)
            );
            for other in &flat[..place] {
                assert!(
                    is_beyond(own, other) || is_beyond(other, own),
                    "seed {seed}"
                );
                assert!(gap(own, other).min(gap(other, own)) >= least, "seed {seed}");
            }
        }
    }
}

#[test]
fn a_long_strip_is_cut_so_that_it_fills_the_square() {
    let positions = (0..202).map(|it| [f64::from(it / 2), 0.0, f64::from(it % 2)]);
    let triangles =
        (0..100).flat_map(|it| [[0, 1, 2], [2, 1, 3]].map(|of| of.map(|at| 2 * it + at)));
    let mut mesh = Mesh::build(positions.collect(), triangles.collect())
        .unwrap()
        .0;
    let report = unwrap(&mut mesh, None, with!(Unwrap {})).unwrap();
    assert!(report.coverage > 0.5 && report.charts <= 16, "{report:?}");
}
