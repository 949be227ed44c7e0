use std::f64::consts::TAU;
use std::fmt::Write;

use openacre_mesh_core::IndexedMesh;

use crate::samples::*;

fn face(points: impl IntoIterator<Item = [f64; 3]>) -> IndexedMesh {
    let (mut vertices, mut face) = (String::new(), String::from("f"));
    for (at, [x, y, z]) in points.into_iter().enumerate() {
        writeln!(vertices, "v {x} {y} {z}").unwrap();
        write!(face, " {}", at + 1).unwrap();
    }
    read_flat("face.obj", vertices + &face)
}

/// Triangles that all face one way and add up to the outline's area cover it exactly.
#[track_caller]
fn assert_covered(outline: &[[f64; 2]], case: &str) -> IndexedMesh {
    let mesh = face(outline.iter().map(|&[x, y]| [x, y, 0.0]));
    let edges = outline.iter().zip(outline.iter().cycle().skip(1));
    let shoelace: f64 = edges.map(|(a, b)| (a[0] * b[1] - a[1] * b[0]) / 2.0).sum();
    assert_eq!(
        (mesh.triangles.len(), mesh.polygon_count()),
        (outline.len() - 2, 1),
        "{case}"
    );
    assert!(
        (mesh.area() / shoelace.abs() - 1.0).abs() < 1e-9,
        "{case}: area {} for {shoelace}",
        mesh.area()
    );
    mesh
}

#[test]
fn a_concave_face_with_three_points_in_line_keeps_area_and_facing_everywhere() {
    let ell = [[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]];
    for axis in 0..3 {
        for facing in [1.0, -1.0] {
            for offset in [0.0, 1e6 + 0.1] {
                let mut points = ell.map(|[u, v]| {
                    let mut point = [offset; 3];
                    point[(axis + 1) % 3] += f64::from(u);
                    point[(axis + 2) % 3] += f64::from(v);
                    point
                });
                if facing < 0.0 {
                    points.reverse();
                }
                let mesh = face(points);
                assert_eq!(mesh.triangles.len(), 5);
                assert_near(&[mesh.area()], &[3.0], 1e-6);
                assert!(
                    (0..5).all(|at| area_vector(&mesh, at)[axis] * facing > 0.1),
                    "axis {axis}, facing {facing}, at {offset}"
                );
            }
        }
    }
}

#[test]
fn random_stars_are_covered_exactly() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.u32(4..60);
        let point = |at: u32| {
            let (angle, radius) = (
                TAU * (f64::from(at) + random.f64() * 0.9) / f64::from(count),
                0.05 + random.f64(),
            );
            [radius * angle.cos(), radius * angle.sin()]
        };
        assert_covered(
            &(0..count).map(point).collect::<Vec<_>>(),
            &format!("seed {seed}"),
        );
    }
}

#[test]
fn random_skylines_full_of_points_in_line_give_no_sliver() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let width = random.u8(1..14);
        let mut outline: Vec<[f64; 2]> = (0..=width).map(|x| [x.into(), 0.0]).collect();
        for x in (0..width).rev().map(f64::from) {
            let height = random.u8(1..4).into();
            outline.extend([[x + 1.0, height], [x, height]]);
        }
        outline.dedup();
        let start = random.usize(..outline.len());
        outline.rotate_left(start);
        let mesh = assert_covered(&outline, &format!("seed {seed}"));
        assert!(
            (0..mesh.triangles.len()).all(|at| area_vector(&mesh, at)[2] >= 0.5),
            "seed {seed}"
        );
    }
}

#[test]
fn a_wall_with_windows_reached_by_slits_keeps_its_openings() {
    let mut outline = vec![[0.0, 0.0]];
    for x in [1.0, 4.0, 7.0] {
        outline.extend([
            [x, 0.0],
            [x, 1.0],
            [x, 2.0],
            [x + 2.0, 2.0],
            [x + 2.0, 1.0],
            [x, 1.0],
            [x, 0.0],
        ]);
    }
    outline.extend([[10.0, 0.0], [10.0, 3.0], [0.0, 3.0]]);
    for start in 0..outline.len() {
        outline.rotate_left(1);
        assert_eq!(
            assert_covered(&outline, &format!("start {start}")).area(),
            24.0
        );
    }
}

#[test]
fn long_combs_and_spirals_stay_within_the_work_limit() {
    let teeth = (0..10_000)
        .rev()
        .flat_map(|x| [[f64::from(x) + 0.5, 1.0], [f64::from(x), 100.0]]);
    assert_covered(
        &[[0.0, 0.0], [10_000.0, 0.0]]
            .into_iter()
            .chain(teeth)
            .collect::<Vec<_>>(),
        "comb",
    );
    let arm = |inset: f64| {
        (0..10_000).map(move |at| {
            let angle = f64::from(at) * 0.05;
            [angle.cos(), angle.sin()].map(|x| x * (10.0 + angle - inset))
        })
    };
    assert_covered(
        &arm(0.0).chain(arm(3.0).rev()).collect::<Vec<_>>(),
        "spiral",
    );
}

#[test]
fn tangled_and_collapsed_outlines_lose_no_triangle() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (count, side) = (random.usize(3..80), random.u8(1..6));
        let mesh = face((0..count).map(|_| [(); 3].map(|()| random.u8(..side).into())));
        assert_eq!(mesh.triangles.len(), count - 2, "seed {seed}");
    }
}
