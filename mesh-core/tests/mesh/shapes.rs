//! Meshes to test on, and random edits to make to them.

use fastrand::Rng;
use openacre_mesh_core::mesh::Blend;
use openacre_mesh_core::{Bounds, EdgeId, IndexedMesh, Mesh, MeshError, TriangleId, VertexId};

pub(crate) fn indexed_cube() -> IndexedMesh {
    Bounds {
        min: [0.0; 3],
        max: [1.0; 3],
    }
    .to_mesh()
}

pub(crate) fn cube() -> Mesh {
    let cube = indexed_cube();
    Mesh::from_arrays(&cube.positions, &cube.triangles).unwrap()
}

/// Rough ground of `side` by `side` squares.
pub(crate) fn sheet(side: u32, random: &mut Rng) -> Mesh {
    let row = side + 1;
    let points: Vec<_> = (0..row * row)
        .map(|at| [f64::from(at % row), random.f64(), f64::from(at / row)])
        .collect();
    let firsts = (0..side * side).map(|at| at / side * row + at % side);
    let triangles: Vec<_> = firsts
        .flat_map(|at| [[at, at + row, at + row + 1], [at, at + row + 1, at + 1]])
        .collect();
    Mesh::from_arrays(&points, &triangles).unwrap()
}

/// Adds a layer to each domain. UVs are x and z, and the vertex layer `height` is y.
pub(crate) fn painted(mut mesh: Mesh) -> Mesh {
    let uvs = mesh.ensure_uvs(0);
    let height = mesh.add_layer("height", 0f32, Blend::Linear).unwrap();
    let tag = mesh.add_layer("tag", -1i32, Blend::Nearest).unwrap();
    for corner in mesh.corners().collect::<Vec<_>>() {
        let vertex = mesh.corner_vertex(corner);
        let [x, y, z] = mesh.position(vertex).map(|x| x as f32);
        mesh.set(uvs, corner, [x, z]);
        mesh.set(height, vertex, y);
        mesh.set(tag, mesh.corner_edge(corner), corner.index() as i32);
        mesh.set_material(corner.triangle(), Some(corner.index() as u32 % 2));
    }
    mesh
}

/// Splits, flips or collapses something, which may be refused.
pub(crate) fn reshape(mesh: &mut Mesh, random: &mut Rng) -> Result<(), MeshError> {
    let edge = EdgeId::new(random.usize(..=mesh.slots::<EdgeId>()));
    mesh.require(&[edge])?;
    match random.u8(..5) {
        0 => mesh.split_edge(edge, random.f64()).map(drop),
        1 => mesh
            .split_triangle(mesh.edge_triangles(edge).0, [0.2, 0.3, 0.5])
            .map(drop),
        2 => mesh.flip_edge(edge),
        _ => {
            let keep = mesh.edge_vertices(edge)[random.usize(..2)];
            mesh.collapse_edge(edge, keep, [0.0, 0.4, 1.0][random.usize(..3)])
        }
    }
}

/// Any one primitive, which may be refused.
pub(crate) fn edit(mesh: &mut Mesh, random: &mut Rng) -> Result<(), MeshError> {
    let [a, b, c] = [(); 3].map(|()| VertexId::new(random.usize(..=mesh.slots::<VertexId>())));
    let triangle = TriangleId::new(random.usize(..=mesh.slots::<TriangleId>()));
    let point = [(); 3].map(|()| random.f64() * 8.0);
    match random.u8(..20) {
        0 => mesh.remove_triangle(triangle),
        1 => mesh.remove_triangles(&[triangle]),
        2 | 3 => mesh.add_triangle([a, b, c]).map(drop),
        4 => {
            let new = mesh.add_vertex(point);
            mesh.add_triangle([a, b, new])
                .map(drop)
                .or_else(|_| mesh.remove_vertex(new))
        }
        5 => mesh.require(&[a]).map(|()| mesh.set_position(a, point)),
        6 => mesh.split_bow_tie(a).map(drop),
        7 => mesh
            .require(&[triangle])
            .map(|()| mesh.set_group(triangle, Some(3))),
        _ => reshape(mesh, random),
    }
}
