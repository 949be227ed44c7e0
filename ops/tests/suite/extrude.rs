//! Extrusion and inset.

use openacre_ops::*;

use crate::samples::{assert_ground_layers, assert_near, blocks, cube, ground, with};

fn facing(mesh: &Mesh, normal: [f64; 3]) -> Vec<TriangleId> {
    mesh.triangles()
        .filter(|&at| mesh.triangle_normal(at) == normal)
        .collect()
}

fn area(mesh: &Mesh, triangles: &[TriangleId]) -> f64 {
    triangles.iter().map(|&at| mesh.triangle_area(at)).sum()
}

#[test]
fn an_inset_then_an_extrusion_digs_a_pit() {
    let mut mesh = cube();
    recompute_tangents(&mut mesh, &Tangents::default()).unwrap();
    let top = facing(&mesh, [0.0, 1.0, 0.0]);
    let cap = inset(&mut mesh, &top, &with!(Inset, distance: 0.25))
        .unwrap()
        .cap;
    let walls = extrude(&mut mesh, &cap, &with!(Extrude, distance: -0.5))
        .unwrap()
        .walls;
    mesh.validate_manifold().unwrap();
    assert_near(mesh.volume(), 0.875, 1e-12);
    assert_near(mesh.area(), 7.0, 1e-12);
    let (uvs, normals) = (mesh.uvs(0).unwrap(), mesh.normals().unwrap());
    for corner in walls.iter().flat_map(|at| at.corners()) {
        assert_eq!(
            mesh.get(normals, corner).map(f64::from),
            mesh.triangle_normal(corner.triangle())
        );
        let [a, b] = [corner, corner.next()].map(|at| mesh.get(uvs, at));
        assert_near(
            (a[0] - b[0]).hypot(a[1] - b[1]).into(),
            mesh.edge_length(mesh.corner_edge(corner)),
            1e-6,
        );
    }
}

#[test]
fn faces_move_by_area_together_or_each_its_own_way() {
    let mut mesh = blocks(&[[0, 0, 0], [1, 0, 0]]);
    let two = [
        facing(&mesh, [0.0, 1.0, 0.0]),
        facing(&mesh, [1.0, 0.0, 0.0]),
    ]
    .concat();
    extrude(&mut mesh, &two, &Extrude::default()).unwrap();
    assert_near(mesh.volume(), 2.0 + 5f64.sqrt(), 1e-12);

    let (mut mesh, all) = (cube(), cube().triangles().collect::<Vec<_>>());
    assert!(
        extrude(&mut mesh, &all, &Extrude::default()).is_err()
            && inset(&mut mesh, &all, &Inset::default()).is_err()
    );
    assert_eq!(mesh, cube());
    assert_eq!(
        extrude(&mut mesh, &all, &with!(Extrude, per_face: true))
            .unwrap()
            .islands,
        6
    );
    mesh.validate_manifold().unwrap();
    assert_near(mesh.volume(), 7.0, 1e-12);
}

#[test]
fn any_selection_of_flat_ground_extrudes_and_insets_soundly() {
    for seed in 0..60 {
        let (flat, mut random) = (ground(6, |_, _| 0.0), fastrand::Rng::with_seed(seed));
        let selection: Vec<_> = flat.triangles().filter(|_| random.u8(..4) > 0).collect();
        let (mut raised, mut framed) = (flat.clone(), flat.clone());
        let cap = extrude(
            &mut raised,
            &selection,
            &with!(Extrude, per_face: seed % 2 == 0),
        )
        .unwrap()
        .cap;
        raised.validate_manifold().unwrap();
        assert!(
            cap.len() == selection.len()
                && cap
                    .iter()
                    .flat_map(|&at| raised.triangle_positions(at))
                    .all(|at| at[1] == 1.0)
        );
        inset(
            &mut framed,
            &selection,
            &with!(Inset, distance: random.f64() * 2.0),
        )
        .unwrap();
        framed.validate_manifold().unwrap();
        assert_near(framed.area(), 36.0, 1e-9);
        assert_ground_layers(&framed, 1e-3);
    }
}

#[test]
fn an_inset_stops_just_short_of_the_inradius() {
    let mut mesh = cube();
    mesh.positions_mut().iter_mut().for_each(|at| at[0] *= 5.0);
    let top = facing(&mesh, [0.0, 1.0, 0.0]);
    let report = inset(&mut mesh, &top, &with!(Inset, distance: 1e9)).unwrap();
    assert!((0.47..0.5).contains(&report.distance));
    assert_near(
        area(&mesh, &report.cap),
        (5.0 - 2.0 * report.distance) * (1.0 - 2.0 * report.distance),
        1e-12,
    );
}
