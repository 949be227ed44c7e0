//! Bevels against the volumes of their solids.

use std::f64::consts::PI;

use openacre_ops::*;

use crate::samples::{assert_near, blocks, cube, euler, with};

fn bevelled(
    mut mesh: Mesh,
    edges: Option<&[EdgeId]>,
    width: f64,
    segments: u32,
) -> (Mesh, BevelReport) {
    let before = (euler(&mesh), mesh.is_closed());
    let report = bevel(
        &mut mesh,
        edges,
        &with!(Bevel, width: width, segments: segments),
    )
    .unwrap();
    mesh.validate_manifold().unwrap();
    assert_eq!((euler(&mesh), mesh.is_closed()), before);
    (mesh, report)
}

fn edges_where(mesh: &Mesh, test: impl Fn([f64; 3]) -> bool) -> Vec<EdgeId> {
    let fits = |&edge: &EdgeId| {
        mesh.edge_length(edge) == 1.0
            && mesh
                .edge_vertices(edge)
                .iter()
                .all(|&at| test(mesh.position(at)))
    };
    mesh.edges().filter(fits).collect()
}

#[test]
fn a_chamfered_cube_has_twenty_six_faces_and_the_right_volume() {
    let (mesh, report) = bevelled(cube(), None, 0.1, 1);
    assert_eq!(
        (
            report.edges,
            report.width,
            mesh.to_indexed().polygon_count()
        ),
        (12, 0.1, 26)
    );
    assert_near(mesh.volume(), 1.0 - 6.0 * 0.01 + 16.0 / 3.0 * 0.001, 1e-12);
    assert!(
        mesh.values(mesh.uvs(0).unwrap())
            .as_flattened()
            .iter()
            .all(|x| (-1e-6..1.000001).contains(x))
    );
}

#[test]
fn a_rounded_cube_lies_on_cylinders_and_balls() {
    let (mesh, _) = bevelled(cube(), None, 0.2, 16);
    for at in mesh.vertices().map(|at| mesh.position(at)) {
        let [x, y, z] = at.map(|x| x - x.clamp(0.2, 0.8));
        assert_near(x.hypot(y).hypot(z), 0.2, 1e-12);
    }
    assert_near(
        mesh.volume(),
        0.216 + 6.0 * 0.36 * 0.2 + 3.0 * 0.6 * PI * 0.04 + 4.0 / 3.0 * PI * 0.008,
        1e-3,
    );
}

#[test]
fn one_edge_is_cut_into_the_faces_at_its_ends_whether_convex_or_concave() {
    let ell = blocks(&[[0, 0, 0], [1, 0, 0], [0, 1, 0]]);
    let fillet = 0.04 * (1.0 - 4.0 * (PI / 16.0).sin());
    for (mesh, volume) in [(cube(), 1.0 - fillet), (ell, 3.0 + fillet)] {
        let edge = edges_where(&mesh, |[x, y, _]| x == 1.0 && y == 1.0);
        let (mesh, report) = bevelled(mesh, Some(&edge), 0.2, 8);
        assert_eq!((report.edges, report.width), (1, 0.2));
        assert_near(mesh.volume(), volume, 1e-12);
    }
}

#[test]
fn a_rim_is_mitred() {
    let (mesh, _) = bevelled(
        cube(),
        Some(&edges_where(&cube(), |at| at[1] == 1.0)),
        0.25,
        1,
    );
    assert_near(mesh.volume(), 0.75 + 0.25 / 3.0 * (1.0 + 0.5 + 0.25), 1e-12);
}

#[test]
fn the_width_is_lowered_to_fit_the_faces_and_a_thin_wall() {
    assert_near(bevelled(cube(), None, 1e6, 3).1.width, 0.48, 1e-9);

    let outer = cube().to_indexed();
    let mut inner = outer.clone();
    inner
        .positions
        .as_flattened_mut()
        .iter_mut()
        .for_each(|x| *x = 0.95 - 0.9 * *x);
    inner.append(&outer);
    let hollow = Mesh::from_indexed(&inner).unwrap().0;
    let (_, report) = bevelled(
        hollow.clone(),
        Some(&edges_where(&hollow, |_| true)),
        0.4,
        1,
    );
    // The corner's facet lies where the coordinates sum to twice the width.
    assert!((0.02..=0.075).contains(&report.width), "{}", report.width);
}

#[test]
fn any_edges_of_open_and_closed_blocks_are_bevelled() {
    let (mut done, mut skipped) = (0, 0);
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let heights = [(); 4].map(|()| random.i32(1..4));
        let cells: Vec<_> = (0..4)
            .flat_map(|at| (0..heights[at as usize]).map(move |y| [at % 2, y, at / 2]))
            .collect();
        let mut mesh = blocks(&cells);
        if seed % 3 == 0 {
            let floor: Vec<_> = mesh
                .triangles()
                .filter(|&at| mesh.triangle_normal(at)[1] < 0.0)
                .collect();
            mesh.remove_triangles(&floor).unwrap();
        }
        let bent = |&edge: &EdgeId| matches!(mesh.edge_triangles(edge), (a, Some(b)) if mesh.triangle_normal(a) != mesh.triangle_normal(b));
        let edges: Vec<_> = mesh
            .edges()
            .filter(bent)
            .filter(|_| seed % 2 == 0 || random.bool())
            .collect();
        let (after, report) = bevelled(mesh.clone(), Some(&edges), 0.1, random.u32(1..5));
        assert!(
            after
                .vertices()
                .all(|at| mesh.nearest_point(after.position(at), 0.1).is_some()),
            "seed {seed}"
        );
        (done, skipped) = (done + report.edges, skipped + report.skipped_edges);
    }
    assert!(skipped * 50 < done, "{skipped} skipped, {done} done");
}
