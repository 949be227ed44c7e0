//! Welding, degenerates, winding, holes, normals and tangents.

use openacre_ops::*;

use crate::samples::{assert_ground_layers, assert_near, blocks, cube, ground, place, with};

/// Each triangle with vertices of its own, and turned over where `flip` says.
fn soup(mesh: &Mesh, mut flip: impl FnMut() -> bool) -> Mesh {
    let points: Vec<_> = mesh.corners().map(|at| place(mesh, at)).collect();
    let triangles: Vec<_> = (0..mesh.triangle_count() as u32)
        .map(|at| if flip() { [0, 2, 1] } else { [0, 1, 2] }.map(|place| at * 3 + place))
        .collect();
    Mesh::from_arrays(&points, &triangles).unwrap()
}

#[test]
fn welding_closes_a_shaken_soup_and_can_be_undone() {
    let (mut mesh, mut random) = (soup(&cube(), || false), fastrand::Rng::with_seed(1));
    for x in mesh.positions_mut().as_flattened_mut() {
        *x += 1e6 + random.f64() * 5e-4;
    }
    let (before, start) = (mesh.clone(), mesh.begin());
    let report = weld(&mut mesh, &with!(Weld, tolerance: 1e-3)).unwrap();
    assert!(mesh.is_closed() && report.merged_vertices == 28);
    mesh.rollback(start);
    assert!(weld(&mut mesh, &with!(Weld, tolerance: f64::NAN)).is_err());
    assert_eq!(mesh, before);
}

#[test]
fn welding_keeps_the_values_of_corners_and_vertices() {
    let mut mesh = ground(4, |_, _| 0.0);
    mesh.set_position(VertexId::new(6), [1.999, 0.0, 1.0]);
    let report = weld(
        &mut mesh,
        &with!(Weld, tolerance: 0.01, borders_only: false),
    )
    .unwrap();
    assert_eq!((report.merged_vertices, report.removed_triangles), (1, 2));
    assert_ground_layers(&mesh, 1.0);
}

#[test]
fn a_hollow_solid_faces_out_however_its_triangles_were_turned() {
    let cells: Vec<_> = (0..27)
        .filter(|&at| at != 13)
        .map(|at| [at % 3, at / 3 % 3, at / 9])
        .collect();
    for (seed, share) in [0.0, 0.05, 0.1, 0.9, 0.95, 1.0].into_iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut mesh = soup(&blocks(&cells), || random.f64() < share);
        orient(&mut mesh, &Orient::default()).unwrap();
        assert_near(mesh.volume(), 26.0, 1e-9);
        assert!(share == 0.0 || mesh.is_closed());
    }
}

#[test]
fn needles_and_slivers_go_and_the_solid_stays_closed() {
    let mut mesh = cube();
    mesh.split_edge(EdgeId::new(0), 0.0).unwrap();
    mesh.split_triangle(TriangleId::new(7), [0.3, 0.7, 0.0])
        .unwrap();
    mesh.add_vertex([9.0; 3]);
    let report = remove_degenerates(&mut mesh, &RemoveDegenerates::default()).unwrap();
    assert_eq!((report.remaining, report.removed_vertices), (0, 2));
    assert!(mesh.is_closed() && mesh.triangles().all(|at| mesh.triangle_area(at) > 0.1));
    assert_near(mesh.volume(), 1.0, 1e-12);
    mesh.validate_manifold().unwrap();
}

#[test]
fn a_repeated_triangle_goes_and_a_back_face_stays() {
    let points = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    let mut mesh = Mesh::from_arrays(&points, &[[0, 1, 2], [1, 2, 0], [0, 2, 1]]).unwrap();
    remove_degenerates(&mut mesh, &RemoveDegenerates::default()).unwrap();
    assert_eq!(mesh.triangle_count(), 2);
}

#[test]
fn ragged_holes_are_filled_flat_and_the_rim_stays_open() {
    for seed in 0..20 {
        let (mut mesh, mut random) = (ground(20, |_, _| 0.0), fastrand::Rng::with_seed(seed));
        let inner = |at| {
            mesh.triangle_vertices(at)
                .iter()
                .all(|&at| !mesh.is_border_vertex(at))
        };
        let holes: Vec<_> = mesh
            .triangles()
            .filter(|&at| inner(at) && at.index() % 40 % 6 < 2 && random.bool())
            .collect();
        mesh.remove_triangles(&holes).unwrap();
        let report = fill_holes(&mut mesh, &with!(FillHoles, max_edges: Some(79))).unwrap();
        assert_eq!(
            (report.skipped, mesh.border_edge_count()),
            (1, 80),
            "seed {seed}"
        );
        assert_near(mesh.area(), 400.0, 1e-9);
        assert_ground_layers(&mesh, 0.0);
        mesh.validate_manifold().unwrap();
    }
}

#[test]
fn a_long_concave_rim_is_filled_without_overlap() {
    let mut mesh = ground(110, |_, _| 0.0);
    let in_notch = |at| {
        mesh.triangle_positions(at)
            .iter()
            .all(|at| at[0] >= 10.0 && at[2] >= 10.0)
    };
    let notch: Vec<_> = mesh.triangles().filter(|&at| in_notch(at)).collect();
    mesh.remove_triangles(&notch).unwrap();
    fill_holes(&mut mesh, &FillHoles::default()).unwrap();
    assert!(mesh.is_closed());
    assert_near(mesh.area(), 2.0 * 2100.0, 1e-6);
}

#[test]
fn only_broken_normals_are_replaced() {
    let mut mesh = cube();
    recompute_normals(&mut mesh, None, &Normals::default()).unwrap();
    let layer = mesh.normals().unwrap();
    for corner in mesh.corners() {
        assert_eq!(
            mesh.get(layer, corner).map(f64::from),
            mesh.triangle_normal(corner.triangle())
        );
    }
    mesh.set(layer, CornerId::new(2), [-0.6, 0.8, 0.0]);
    let authored = mesh.clone();
    mesh.set(layer, CornerId::new(0), [0.0; 3]);
    mesh.set(layer, CornerId::new(1), [1.0, 0.0, 0.0]);
    let report = recompute_normals(&mut mesh, None, &with!(Normals, only_broken: true)).unwrap();
    assert_eq!((report.corners, &mesh), (2, &authored));
    recompute_normals(&mut mesh, None, &with!(Normals, crease_angle: 100.0)).unwrap();
    mesh.values(layer)
        .as_flattened()
        .iter()
        .for_each(|x| assert_near(f64::from(x * x), 1.0 / 3.0, 1e-6));
}

#[test]
fn tangents_follow_u_and_the_bitangent_points_up_the_image() {
    let mut mesh = ground(2, |_, _| 0.0);
    assert!(recompute_tangents(&mut mesh, &with!(Tangents, uv_set: 1)).is_err());
    recompute_tangents(&mut mesh, &Tangents::default()).unwrap();
    // Up the image is -z, which is the normal crossed with +x.
    assert_eq!(
        mesh.values(mesh.tangents().unwrap()),
        [[1.0, 0.0, 0.0, 1.0]; 24]
    );
}
