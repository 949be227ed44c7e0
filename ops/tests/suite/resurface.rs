//! Subdivision, smoothing and remeshing.

use openacre_ops::*;

use crate::samples::{assert_ground_layers, assert_near, ball, cube, ground, with};

fn disc(mesh: &Mesh, middle: f64, radius: f64) -> Vec<TriangleId> {
    let near = |at: &[f64; 3]| (at[0] - middle).hypot(at[2] - middle) < radius;
    mesh.triangles()
        .filter(|&at| mesh.triangle_positions(at).iter().all(near))
        .collect()
}

#[test]
fn catmull_clark_moves_a_cube_s_corner_by_the_textbook_rule() {
    let mut mesh = cube();
    subdivide(&mut mesh, &with!(Subdivide, scheme: Scheme::CatmullClark)).unwrap();
    assert_eq!(
        (mesh.vertex_count(), mesh.to_indexed().polygon_count()),
        (26, 24)
    );
    mesh.position(VertexId::new(0))
        .iter()
        .for_each(|&x| assert_near(x, 2.0 / 9.0, 1e-15));
    assert!(mesh.positions().contains(&[0.125, 0.125, 0.5]));
    assert_eq!(mesh.edges().filter(|&edge| mesh.is_seam(edge)).count(), 24);
}

#[test]
fn loop_moves_an_octahedron_by_the_textbook_rule() {
    let mut mesh = ball(0);
    subdivide(&mut mesh, &Subdivide::default()).unwrap();
    assert_near(mesh.position(VertexId::new(0))[0], 33.0 / 64.0, 1e-15);
    assert!(
        mesh.positions()
            .iter()
            .any(|at| (at[0] - 0.375).abs() + (at[1] - 0.375).abs() + at[2].abs() < 1e-15)
    );
}

#[test]
fn creases_keep_a_cube_and_a_sheet_as_they_are() {
    for scheme in [Scheme::Loop, Scheme::CatmullClark, Scheme::Linear] {
        let mut mesh = cube();
        subdivide(
            &mut mesh,
            &with!(Subdivide, scheme: scheme, levels: 3, crease_angle: 30.0),
        )
        .unwrap();
        mesh.validate_manifold().unwrap();
        assert_near(mesh.volume(), 1.0, 1e-12);
        assert!(
            subdivide(
                &mut mesh,
                &with!(Subdivide, scheme: scheme, levels: u32::MAX)
            )
            .is_err()
        );
    }
    let mut mesh = ground(3, |_, _| 0.0);
    mesh.remove_triangles(&[0, 1].map(TriangleId::new)).unwrap();
    subdivide(
        &mut mesh,
        &with!(Subdivide, scheme: Scheme::Linear, levels: 2),
    )
    .unwrap();
    mesh.validate_manifold().unwrap();
    assert_ground_layers(&mesh, 0.0);
}

#[test]
fn refining_a_selection_keeps_the_shape_and_reports_its_triangles() {
    let mut mesh = ground(20, |x, z| (x * z / 30.0).sin());
    let (selection, whole) = (disc(&mesh, 10.0, 4.0), mesh.area());
    let area =
        |mesh: &Mesh, of: &[TriangleId]| of.iter().map(|&at| mesh.triangle_area(at)).sum::<f64>();
    let part = area(&mesh, &selection);
    let once = refine(&mut mesh, Some(&selection), &Refine::default())
        .unwrap()
        .triangles;
    assert_eq!(once.len(), 4 * selection.len());
    let fine = refine(
        &mut mesh,
        Some(&once),
        &with!(Refine, max_edge_length: Some(0.2)),
    )
    .unwrap()
    .triangles;
    assert!(
        fine.iter()
            .flat_map(|&at| mesh.triangle_edges(at))
            .all(|edge| mesh.edge_length(edge) <= 0.2)
    );
    assert_near(area(&mesh, &fine), part, 1e-9);
    assert_near(mesh.area(), whole, 1e-9);
    assert_ground_layers(&mesh, 1e-5);
    assert!(refine(&mut mesh, None, &with!(Refine, max_edge_length: Some(1e-9))).is_err());
}

#[test]
fn smoothing_removes_noise_and_can_keep_the_volume() {
    let (mut noisy, mut random) = (ball(4), fastrand::Rng::with_seed(2));
    for at in noisy.positions_mut() {
        let radius = 0.95 + 0.1 * random.f64();
        *at = at.map(|x| x * radius);
    }
    let (mut kept, mut plain) = (noisy.clone(), noisy.clone());
    smooth(&mut kept, None, &with!(Smooth, iterations: 20)).unwrap();
    smooth(
        &mut plain,
        None,
        &with!(Smooth, iterations: 20, keep_volume: false),
    )
    .unwrap();
    assert_near(kept.volume(), noisy.volume(), 1e-12);
    assert!(plain.volume() < 0.95 * noisy.volume());
    assert!(
        noisy.area() > 13.5 && kept.area() < 12.7,
        "a ball has 12.57"
    );
}

#[test]
fn smoothing_a_selection_moves_nothing_outside_it() {
    let mut mesh = ball(4);
    let top: Vec<_> = mesh
        .triangles()
        .filter(|&at| mesh.triangle_positions(at).iter().all(|at| at[1] > 0.5))
        .collect();
    mesh.set_position(VertexId::new(2), [0.0, 2.0, 0.0]);
    let before = mesh.clone();
    smooth(&mut mesh, Some(&top), &Smooth::default()).unwrap();
    assert!(mesh.position(VertexId::new(2))[1] < 1.4);
    assert_near(mesh.volume(), before.volume(), 1e-12);
    assert!(
        mesh.vertices()
            .all(|at| before.position(at)[1] > 0.5 || before.position(at) == mesh.position(at))
    );
}

fn least_angle(mesh: &Mesh, triangles: &[TriangleId]) -> f64 {
    triangles
        .iter()
        .flat_map(|at| at.corners())
        .map(|at| mesh.corner_angle(at))
        .fold(180.0, f64::min)
}

#[test]
fn remeshing_a_plank_keeps_its_edges_and_evens_its_triangles() {
    let mut mesh = cube();
    mesh.positions_mut().iter_mut().for_each(|at| at[0] *= 6.0);
    for length in [0.11, 0.3] {
        let report = remesh(&mut mesh, None, &with!(Remesh, edge_length: Some(length))).unwrap();
        mesh.validate_manifold().unwrap();
        assert_near(mesh.volume(), 6.0, 1e-9);
        assert_near(
            mesh.edges().map(|at| mesh.edge_length(at)).sum::<f64>() / mesh.edge_count() as f64,
            length,
            0.15 * length,
        );
        assert!(
            least_angle(&mesh, &report.triangles) > 22.0,
            "{}",
            least_angle(&mesh, &report.triangles)
        );
    }
}

#[test]
fn remeshing_long_slivers_keeps_the_shape() {
    let mut rod = cylinder(&with!(Cylinder, segments: 400, height: 40.0)).unwrap();
    let (volume, before) = (rod.volume(), rod.clone());
    remesh(&mut rod, None, &with!(Remesh, edge_length: Some(0.15))).unwrap();
    rod.validate_manifold().unwrap();
    assert_near(rod.volume(), volume, 0.03 * volume);
    let is_near = |at| before.nearest_point(rod.position(at), 0.01).is_some();
    assert!(rod.vertices().all(is_near));
}

#[test]
fn remeshing_a_selection_stays_on_the_surface_and_leaves_the_rest() {
    let before = ground(30, |x, z| (x / 4.0).sin() * (z / 5.0).cos());
    for length in [0.4, 2.0] {
        let (mut mesh, selection) = (before.clone(), disc(&before, 15.0, 9.0));
        remesh(
            &mut mesh,
            Some(&selection),
            &with!(Remesh, edge_length: Some(length)),
        )
        .unwrap();
        mesh.validate_manifold().unwrap();
        assert_eq!(
            mesh.triangle_count() > before.triangle_count(),
            length < 1.0
        );
        assert!(
            mesh.vertices()
                .all(|at| before.nearest_point(mesh.position(at), 1e-9).is_some())
        );
        assert!(mesh.triangles().all(|at| mesh.triangle_normal(at)[1] > 0.8));
        assert_ground_layers(&mesh, 0.05);
        let near = disc(&before, 15.0, 11.0);
        assert!(
            before.triangles().all(|at| near.contains(&at)
                || before.triangle_positions(at) == mesh.triangle_positions(at))
        );
    }
}

#[test]
fn a_locked_border_keeps_its_edges_however_long() {
    let mut mesh = ground(6, |_, _| 0.0);
    remesh(
        &mut mesh,
        None,
        &with!(Remesh, edge_length: Some(0.1), lock_border: true),
    )
    .unwrap();
    assert!(mesh.border_edge_count() == 24 && mesh.triangle_count() > 2000);
    assert_near(mesh.area(), 36.0, 1e-9);
}

#[test]
fn adding_too_many_triangles_is_refused_though_a_mesh_could_hold_them() {
    // Each would add from 25 to 70 million.
    let mut mesh = cube();
    for result in [
        subdivide(&mut mesh, &with!(Subdivide, levels: 11)).map(drop),
        refine(&mut mesh, None, &with!(Refine, levels: 11)).map(drop),
        refine(&mut mesh, None, &with!(Refine, max_edge_length: Some(1e-3))).map(drop),
        remesh(&mut mesh, None, &with!(Remesh, edge_length: Some(1e-3))).map(drop),
    ] {
        let Err(Error::TooLarge {
            triangles, limit, ..
        }) = result
        else {
            panic!("{result:?}")
        };
        assert_eq!(limit, MAX_ADDED_TRIANGLES as u64);
        assert!(triangles < Mesh::MAX_ELEMENTS as u64);
    }
    assert_eq!(mesh, cube());
}
