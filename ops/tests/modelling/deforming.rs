//! Bend, twist, taper, lattice and displace, against the shapes that arithmetic gives.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use glam::{DVec3, Vec3};
use openacre_mesh_core::mesh::Blend;
use openacre_mesh_core::{Image, heightmap};
use openacre_ops::*;
use serde_json::json;

use crate::oracles::*;

fn normal_at(mesh: &Mesh, corner: CornerId) -> DVec3 {
    Vec3::from(mesh.get(mesh.normals().unwrap(), corner)).as_dvec3()
}

#[test]
fn a_bent_bar_lies_between_two_arcs_with_their_normals() {
    let mut bar = block([0.0, FRAC_PI_4, 0.0], [0.2, FRAC_PI_2, 0.2]);
    let report = bend(&mut bar, None, with!(Bend {})).unwrap();
    assert!(bar.is_closed() && report.added_triangles == 11 * 16);
    assert!((bar.volume() / (0.04 * FRAC_PI_2) - 1.0).abs() < 0.005);
    assert_normals_face_out(&bar);
    for corner in bar.corners() {
        let spoke = DVec3::from(bar.position(bar.corner_vertex(corner))).with_z(0.0) - DVec3::X;
        assert!((spoke.length() - 1.0).abs() < 0.1 + 1e-9 && spoke.x < 1e-9 && spoke.y > -1e-9);
        let cosine = normal_at(&bar, corner).dot(spoke.normalize()).abs();
        assert!(cosine.min(1.0 - cosine) < 1e-4, "{cosine}");
    }
}

#[test]
fn what_lies_beyond_a_bend_goes_on_straight() {
    let mut bar = block([0.0, 5.0, 0.0], [0.2, 10.0, 0.2]);
    bend(
        &mut bar,
        None,
        with!(Bend {
            range: Some([2.0, 2.0 + FRAC_PI_2])
        }),
    )
    .unwrap();
    let bounds = bar.bounds().unwrap();
    assert_near(bounds.max[0], 1.0 + 8.0 - FRAC_PI_2);
    assert_near(bounds.max[1], 3.1);
    assert_near(bounds.min[1], 0.0);
}

#[test]
fn a_twist_turns_each_level_by_its_share_and_a_taper_makes_a_frustum() {
    let mut column = block([0.0, 1.0, 0.0], [1.0, 2.0, 1.0]);
    twist(&mut column, None, with!(Twist { angle: 60.0 })).unwrap();
    for point in points(&column) {
        let back = glam::DQuat::from_rotation_y(-(30.0 * point.y).to_radians()) * point;
        assert_near(back.x.abs().max(back.z.abs()), 0.5);
    }
    let mut tower = block([4.0, 1.5, 0.0], [2.0, 3.0, 2.0]);
    taper(&mut tower, None, with!(Taper {})).unwrap();
    assert_solid(&tower, 7.0);
    let is_flat = |at: CornerId| {
        normal_at(&tower, at).distance(tower.triangle_normal(at.triangle()).into()) < 1e-4
    };
    assert!(tower.corners().all(is_flat));
}

#[test]
fn a_lattice_shears_exactly_and_bulges_by_the_bezier_weight() {
    let mut cube = block([0.0; 3], [1.0; 3]);
    let moves = vec![[-1.0, 1.0, -1.0, 2.0, 0.0, 0.0]];
    lattice(
        &mut cube,
        None,
        with!(Lattice {
            points: [2; 3],
            moves: moves
        }),
    )
    .unwrap();
    assert_solid(&cube, 1.0);
    assert_near(cube.bounds().unwrap().max[0], 2.5);

    let mut sheet = plane(with!(Plane {})).unwrap();
    let moves = vec![[1.0, -1.0, 1.0, 0.0, 1.0, 0.0]];
    lattice(&mut sheet, None, with!(Lattice { moves: moves })).unwrap();
    assert_near(sheet.bounds().unwrap().max[1], 0.25);
}

#[test]
fn slicing_keeps_the_shape_and_every_layer_and_makes_no_face_without_area() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut mesh = if random.bool() {
            horseshoe()
        } else {
            cone(with!(Cone { segments: 5 })).unwrap()
        };
        let xs = mesh
            .add_layer::<VertexId, f32>("x", 0.0, Blend::Linear)
            .unwrap();
        let marks = mesh
            .add_layer::<EdgeId, u32>("mark", 0, Blend::Nearest)
            .unwrap();
        for vertex in mesh.vertices().collect::<Vec<_>>() {
            mesh.set(xs, vertex, mesh.position(vertex)[0] as f32);
        }
        mesh.values_mut(marks).fill(1);
        let measures = |mesh: &Mesh| {
            let marked = mesh.edges().filter(|&it| mesh.get(marks, it) == 1);
            let uv_area = mesh.triangles().map(|it| uv_area(mesh, it)).sum();
            [
                mesh.volume(),
                mesh.area(),
                uv_area,
                marked.map(|it| mesh.edge_length(it)).sum(),
            ]
        };
        let (before, chosen) = (
            mesh.clone(),
            Vec::from_iter(mesh.triangles().filter(|_| random.u8(..4) > 0)),
        );
        let axis = [
            random.f64(),
            f64::from(random.u8(..2)),
            random.f64().round(),
        ];
        let start = mesh.begin();
        let settings = with!(Twist {
            angle: 0.0,
            axis: Some(axis),
            segments: Some(random.u32(1..20))
        });
        let report = twist(&mut mesh, Some(&chosen), settings).unwrap();
        mesh.validate_manifold().unwrap();
        assert!(
            mesh.is_closed() && mesh.triangles().all(|it| mesh.triangle_area(it) > 1e-9),
            "seed {seed}"
        );
        for (found, expected) in measures(&mesh).into_iter().zip(measures(&before)) {
            assert!(
                (found - expected).abs() < 1e-5,
                "seed {seed}: {found} is not {expected}"
            );
        }
        let area =
            |mesh: &Mesh, of: &[TriangleId]| of.iter().map(|&it| mesh.triangle_area(it)).sum();
        assert_near(area(&mesh, &report.triangles), area(&before, &chosen));
        assert!(
            mesh.vertices()
                .all(|it| (f64::from(mesh.get(xs, it)) - mesh.position(it)[0]).abs() < 1e-5)
        );
        mesh.rollback(start);
        assert_eq!(mesh, before);
    }
}

#[test]
fn noise_stays_within_its_distance_and_matches_between_neighbouring_tiles() {
    let tile = |x: f64, seed: u64| {
        let sheet = json!({"op": "plane", "center": [x, 0, 0], "segments": [16, 16]});
        made(json!([sheet, {"op": "displace", "distance": 0.1, "size": 0.3, "edge_length": 0, "seed": seed}])).mesh
    };
    let (left, right) = (tile(-0.5, 1), tile(0.5, 1));
    let heights = left.bounds().unwrap();
    assert!((-0.1..-0.02).contains(&heights.min[1]) && (0.02..0.1).contains(&heights.max[1]));
    let seam: Vec<_> = points(&left).filter(|at| at.x == 0.0).collect();
    assert!(
        seam.len() == 17
            && seam
                .iter()
                .all(|&at| points(&right).any(|other| other == at))
    );
    assert!(left == tile(-0.5, 1) && left != tile(-0.5, 2));
    assert_normals_face_out(&left);
}

#[test]
fn faces_that_only_touch_are_displaced_with_no_crack() {
    let steps =
        json!([{"op": "box"}, {"op": "split", "by": "group"}, {"op": "displace"}, {"op": "weld"}]);
    assert!(made(steps).mesh.is_closed());
}

#[test]
fn an_image_lifts_the_surface_by_its_levels() {
    let mut heights = Model::default();
    let ramp = Vec::from_iter((0..64 * 64).map(|at| (at % 64 * 4) as u8));
    heights.images.push(Image::new(
        "ramp",
        heightmap::encode_png8(64, 64, &ramp).unwrap(),
    ));
    let mut ground = made(json!([{"op": "plane"}]));
    let steps = json!([{"op": "displace", "with": "ramp", "distance": 2, "midlevel": 0.5}]);
    run_steps(&mut ground, steps.clone(), &[("ramp", &heights)]).unwrap();
    assert!(ground.mesh.triangle_count() > 1000);
    for point in points(&ground.mesh).filter(|at| at.x.abs() < 0.49) {
        let level = ((point.x + 0.5) * 64.0 - 0.5) * 4.0 / 255.0;
        assert!((point.y - 2.0 * (level - 0.5)).abs() < 1e-4, "{point}");
    }
    ground.mesh.remove_layer(ground.mesh.uvs(0).unwrap());
    let error = run_steps(&mut ground, steps, &[("ramp", &heights)]).unwrap_err();
    assert!(error.to_string().contains("no UV set 0"), "{error}");
}

#[test]
fn deformations_that_would_ruin_the_model_are_refused() {
    let cube = made(json!([{"op": "box"}]));
    for (step, words) in [
        (json!({"op": "bend", "angle": 180}), "below 114.6°"),
        (json!({"op": "bend", "toward": [0, 2, 0]}), "off the axis"),
        (json!({"op": "twist", "range": [1, 1]}), "rising"),
        (json!({"op": "twist", "angle": 1e9}), "`segments`"),
        (json!({"op": "taper", "bulge": -0.8}), "waist"),
        (
            json!({"op": "lattice", "moves": [[3, 0, 0, 1, 1, 1]]}),
            "below `points`",
        ),
        (
            json!({"op": "displace", "edge_length": 1e-6}),
            "the limit is",
        ),
    ] {
        assert_refused(&cube, step, words);
    }
    assert_refused(
        &made(json!([{"op": "plane"}])),
        json!({"op": "twist", "axis": [0, 1, 0]}),
        "no length",
    );
}
