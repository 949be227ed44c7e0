//! Building adjacency, and simplifying, on a million triangles.

use std::{f64::consts::TAU, rc::Rc};

use alum::{HasTopology, PolyMeshF64};
use baby_shark::mesh::corner_table::CornerTableD;
use openacre_mesh_core::Mesh;
use openacre_ops::{Simplify, simplify as simplify_mesh};

use crate::{Sides, time};

pub(crate) const TRIANGLES: usize = 1_000_000;

/// Positions, and triangles that index them.
type Arrays = (Vec<[f64; 3]>, Vec<[u32; 3]>);

/// A torus with bumps of three sizes.
pub(crate) fn lumpy_torus() -> Arrays {
    let (along, round) = (1000, 500);
    let point = |at: u32| {
        let u = TAU * f64::from(at / round) / f64::from(along);
        let v = TAU * f64::from(at % round) / f64::from(round);
        let bumps = 0.08 * (5.0 * u).sin() * (3.0 * v).cos()
            + 0.015 * (23.0 * u + 11.0 * v).sin()
            + 0.002 * (71.0 * u).cos() * (37.0 * v).sin();
        let (out, up) = (1.0 + (0.4 + bumps) * v.cos(), (0.4 + bumps) * v.sin());
        [out * u.cos(), up, out * u.sin()]
    };
    let quad = |at: u32| {
        let corner = |i, j| (at / round + i) % along * round + (at + j) % round;
        [
            [corner(0, 0), corner(0, 1), corner(1, 1)],
            [corner(0, 0), corner(1, 1), corner(1, 0)],
        ]
    };
    let mut triangles = Vec::with_capacity(TRIANGLES);
    triangles.extend((0..along * round).flat_map(quad));
    ((0..along * round).map(point).collect(), triangles)
}

fn with_alum((positions, triangles): &Arrays) -> PolyMeshF64 {
    let mut mesh =
        PolyMeshF64::with_capacity(positions.len(), triangles.len() * 3 / 2, triangles.len());
    let points: Vec<_> = positions
        .iter()
        .map(|&[x, y, z]| alum::DVec3(x, y, z))
        .collect();
    mesh.add_vertices(&points).unwrap();
    for &[a, b, c] in triangles {
        mesh.add_tri_face(a.into(), b.into(), c.into()).unwrap();
    }
    mesh
}

fn with_baby_shark((positions, triangles): &Arrays) -> CornerTableD {
    CornerTableD::from_vertex_and_face_iters(
        positions.iter().map(|&at| at.into()),
        triangles.as_flattened().iter().map(|&at| at as usize),
    )
}

fn with_openacre((positions, triangles): &Arrays) -> Mesh {
    Mesh::from_arrays(positions, triangles).unwrap()
}

pub(super) fn build() -> Sides {
    let input = Rc::new(lumpy_torus());
    let ours = with_openacre(&input);
    ours.validate_manifold().unwrap();
    let edges = [
        ours.edge_count(),
        with_alum(&input).num_edges(),
        with_baby_shark(&input).unique_edges().count(),
    ];
    assert_eq!(edges, [TRIANGLES * 3 / 2; 3]);
    let peers = input.clone();
    Sides::new(
        move || time(|| with_alum(&peers)).min(time(|| with_baby_shark(&peers))),
        move || time(|| with_openacre(&input)),
    )
}

/// The largest distance from the source's vertices to a mesh, and the root mean square.
fn errors(source: &Mesh, simple: &Mesh) -> [f64; 2] {
    let distances = source
        .positions()
        .iter()
        .map(|&at| simple.nearest_point(at, 1.0).unwrap().distance);
    let (most, sum) = distances.fold((0.0, 0.0), |(most, sum), one| {
        (one.max(most), sum + one * one)
    });
    [most, (sum / source.vertex_count() as f64).sqrt()]
}

/// Both sides go from indexed arrays to indexed arrays, so ours includes building adjacency.
pub(super) fn simplify() -> Sides {
    let input = Rc::new(lumpy_torus());
    let narrow: Vec<[f32; 3]> = input.0.iter().map(|at| at.map(|x| x as f32)).collect();
    let (shared, source) = (input.clone(), with_openacre(&input));
    let theirs = move || {
        let vertices =
            meshopt::VertexDataAdapter::new(meshopt::typed_to_bytes(&narrow), 12, 0).unwrap();
        let options = meshopt::SimplifyOptions::None;
        meshopt::simplify(
            shared.1.as_flattened(),
            &vertices,
            TRIANGLES / 10 * 3,
            f32::MAX,
            options,
            None,
        )
    };
    let ours = move || {
        let (mut mesh, mut settings) = (with_openacre(&input), Simplify::default());
        settings.ratio = Some(0.1);
        simplify_mesh(&mut mesh, &settings).unwrap();
        mesh.to_indexed()
    };

    let reference = Mesh::from_arrays(source.positions(), theirs().as_chunks().0).unwrap();
    let (simple, report) = Mesh::from_indexed(&ours()).unwrap();
    assert!(simple.is_closed() && report.split_vertices.is_empty());
    for mesh in [&reference, &simple] {
        assert!((TRIANGLES / 10 - 100..=TRIANGLES / 10).contains(&mesh.triangle_count()));
    }
    for triangle in simple.triangles() {
        let [a, b, c] = simple.triangle_positions(triangle);
        let below = source
            .nearest_point([0, 1, 2].map(|at| (a[at] + b[at] + c[at]) / 3.0), 1.0)
            .unwrap();
        let (old, new) = (
            source.triangle_normal(below.triangle),
            simple.triangle_normal(triangle),
        );
        assert!(
            (0..3).map(|at| old[at] * new[at]).sum::<f64>() > 0.0,
            "{triangle} is flipped"
        );
    }
    let (found, allowed) = (errors(&source, &simple), errors(&source, &reference));
    assert!(
        found[0] <= allowed[0] && found[1] <= allowed[1],
        "errors of {found:?} against {allowed:?}"
    );
    Sides::new(move || time(&theirs), move || time(&ours))
}
