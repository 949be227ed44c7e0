//! Sweeps and lofts, against the volumes and lengths that arithmetic gives.

use std::f64::consts::{PI, TAU};

use glam::DVec3;
use openacre_ops::{Mesh, Model};
use serde_json::{Value, json};

use crate::oracles::*;

const SQUARE: [[f64; 2]; 4] = [[-0.1, -0.1], [0.1, -0.1], [0.1, 0.1], [-0.1, 0.1]];

fn mesh(step: Value) -> Mesh {
    made(json!([step])).mesh
}

fn greatest_v(mesh: &Mesh) -> f64 {
    let uvs = mesh.triangles().flat_map(|it| uvs_of(mesh, it));
    uvs.fold(0.0, |most, uv| f64::from(uv.y).max(most))
}

#[test]
fn a_mitred_sweep_holds_its_profile_times_its_length() {
    for seed in 0..50 {
        let (mut random, mut path, mut length) =
            (fastrand::Rng::with_seed(seed), vec![DVec3::ZERO], 0.0);
        for _ in 0..5 {
            let step = DVec3::new(
                random.f64() + 1.0,
                4.0 * random.f64() - 2.0,
                4.0 * random.f64() - 2.0,
            );
            path.push(path[path.len() - 1] + step);
            length += step.length();
        }
        let path: Vec<_> = path.iter().map(DVec3::to_array).collect();
        let mut profile = SQUARE.to_vec();
        if random.bool() {
            profile.reverse();
        }
        let beam = mesh(json!({"op": "sweep", "path": path, "profile": profile, "smooth": false}));
        assert_solid(&beam, 0.04 * length);
        assert_normals_face_out(&beam);
        assert!(
            beam.triangles().all(|it| uv_area(&beam, it) > 0.0),
            "seed {seed}"
        );
        assert!(
            (greatest_v(&beam) - length / 0.8).abs() < 1e-4,
            "seed {seed}"
        );
    }
}

#[test]
fn a_cyclic_sweep_meets_itself_with_no_twist_and_whole_repeats() {
    let knot = |step: i32| {
        let t = TAU * f64::from(step) / 36.0;
        [
            t.sin() + 2.0 * (2.0 * t).sin(),
            t.cos() - 2.0 * (2.0 * t).cos(),
            -(3.0 * t).sin(),
        ]
    };
    let path: Vec<_> = (0..36).map(knot).collect();
    let tube = mesh(json!({"op": "sweep", "path": path, "profile": SQUARE, "cyclic": true}));
    assert!(tube.is_closed() && tube.volume() > 0.0);
    // A jump in the roll would make the edges of one ring much longer than the rest.
    let rails = tube
        .edges()
        .map(|it| tube.edge_vertices(it))
        .filter(|[a, b]| a.index() % 4 == b.index() % 4);
    let longest =
        rails.map(|[a, b]| DVec3::from(tube.position(a)).distance(tube.position(b).into()));
    assert!(longest.fold(0.0, f64::max) < 0.14);
    assert!((tube.area() / tube.volume() - 20.0).abs() < 0.2);
    assert_eq!(greatest_v(&tube).fract(), 0.0);
}

#[test]
fn an_upright_ribbon_faces_up_and_stays_level_across_on_a_spiral() {
    let path: Vec<_> = (0..12)
        .map(f64::from)
        .map(|t| [9.0 * t.cos(), t, 9.0 * t.sin()])
        .collect();
    let road = mesh(
        json!({"op": "sweep", "path": path, "profile": [[-2, 0], [2, 0]], "open": true, "upright": true}),
    );
    assert!(
        road.triangles()
            .all(|it| road.triangle_normal(it)[1] > 0.97)
    );
    assert!(
        road.positions()
            .chunks(2)
            .all(|ends| (ends[0][1] - ends[1][1]).abs() < 1e-3)
    );
}

#[test]
fn a_sweep_to_a_tip_is_a_pyramid() {
    let step =
        json!({"op": "sweep", "path": [[0, 0, 0], [0, 3, 0]], "profile": SQUARE, "end_scale": 0});
    assert_solid(&mesh(step), 0.04);
}

#[test]
fn a_loft_is_the_same_frustum_wherever_its_sections_start_and_however_they_wind() {
    for case in 0..16 {
        let square = |y: f64, scale: f64| SQUARE.map(|[x, z]| [x * scale, y, z * scale]).to_vec();
        let (mut low, mut high) = (square(0.0, 10.0), square(3.0, 5.0));
        high.rotate_left(case % 4);
        for (section, bit) in [(&mut low, 4), (&mut high, 8)] {
            if case & bit != 0 {
                section.reverse();
            }
        }
        let frustum = mesh(json!({"op": "loft", "sections": [low, high]}));
        assert_solid(&frustum, 4.0 + 2.0 + 1.0);
        assert_normals_face_out(&frustum);
        assert!(frustum.triangles().all(|it| uv_area(&frustum, it) > 0.0));
    }
}

#[test]
fn a_loft_keeps_the_corners_of_sections_with_different_counts() {
    let ring = |count: u32, y: f64| {
        let point = |at| TAU * f64::from(at) / f64::from(count);
        Vec::from_iter((0..count).map(point).map(|t| [t.cos(), y, t.sin()]))
    };
    let sections = [
        ring(4, 0.0),
        ring(7, 1.0),
        ring(32, 2.0),
        vec![[0.0, 3.0, 0.0]],
    ];
    let horn = mesh(json!({"op": "loft", "sections": sections, "smooth": false}));
    horn.validate_manifold().unwrap();
    assert!(horn.is_closed() && (5.0..2.0 * PI + PI / 3.0).contains(&horn.volume()));
    for &corner in sections.iter().flatten() {
        assert!(
            points(&horn).any(|at| at.distance(corner.into()) < 1e-5),
            "{corner:?}"
        );
    }
}

#[test]
fn paths_and_sections_that_make_no_surface_are_refused() {
    let triangle = json!([[0, 0, 0], [1, 0, 0], [0, 0, 1]]);
    for (step, words) in [
        (
            json!({"op": "sweep", "path": [[1, 1, 1], [1, 1, 1]]}),
            "`path`",
        ),
        (
            json!({"op": "sweep", "path": [[0, 0, 0], [1, 0, 0], [0, 0, 0]], "smooth": false}),
            "doubles back",
        ),
        (
            json!({"op": "sweep", "path": [[0, 0, 0], [0, 1, 0]], "upright": true}),
            "vertical",
        ),
        (
            json!({"op": "sweep", "path": triangle, "cyclic": true, "twist": 90}),
            "whole turns",
        ),
        (
            json!({"op": "sweep", "segments": 4_000_000_000u32}),
            "the limit is",
        ),
        (json!({"op": "loft", "sections": [triangle]}), "2 or more"),
        (
            json!({"op": "loft", "sections": [triangle, triangle]}),
            "are the same",
        ),
        (
            json!({"op": "loft", "sections": [triangle, [], triangle]}),
            "section 2",
        ),
        (
            json!({"op": "loft", "sections": [[[0, 0, 0]], [[0, 1, 0]]]}),
            "two tips",
        ),
    ] {
        assert_refused(&Model::default(), step, words);
    }
}
