//! Small meshes with known measures, for the operators that reshape and repair.

use glam::DVec3;
use openacre_mesh_core::mesh::Blend;
use openacre_ops::{CornerId, Mesh, Scheme, Subdivide, TriangleId, subdivide};

/// Default settings with some fields set.
macro_rules! with {
    ($kind:ty $(, $field:ident: $value:expr)*) => {{
        let mut settings = <$kind>::default();
        $(settings.$field = $value;)*
        settings
    }};
}
pub(crate) use with;

/// The faces of a solid of unit cubes, each a polygon with UVs of its own.
pub(crate) fn blocks(cells: &[[i32; 3]]) -> Mesh {
    let (mut points, mut triangles) = (Vec::new(), Vec::new());
    for (cell, side) in cells
        .iter()
        .flat_map(|cell| (0..6).map(move |side| (cell, side)))
    {
        let (axis, high) = (side / 2, side as i32 % 2);
        let mut beyond = *cell;
        beyond[axis] += 2 * high - 1;
        if cells.contains(&beyond) {
            continue;
        }
        let [a, b, c, d] = [[0, 0], [high, 1 - high], [1, 1], [1 - high, high]].map(|[u, v]| {
            let mut at = *cell;
            for (turn, step) in [high, u, v].into_iter().enumerate() {
                at[(axis + turn) % 3] += step;
            }
            let at = at.map(f64::from);
            points
                .iter()
                .position(|&known| known == at)
                .unwrap_or_else(|| {
                    points.push(at);
                    points.len() - 1
                }) as u32
        });
        triangles.extend([[a, b, c], [a, c, d]]);
    }
    let mut mesh = Mesh::from_arrays(&points, &triangles).unwrap();
    let uvs = mesh.ensure_uvs(0);
    for at in 0..triangles.len() {
        mesh.set_group(TriangleId::new(at), Some(at as u32 / 2));
        let square = [
            [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]],
            [[0.0, 0.0], [1.0, 1.0], [0.0, 1.0]],
        ];
        for (place, uv) in square[at % 2].into_iter().enumerate() {
            mesh.set(uvs, CornerId::new(at * 3 + place), uv);
        }
    }
    mesh
}

pub(crate) fn cube() -> Mesh {
    blocks(&[[0; 3]])
}

/// Ground of unit squares. UVs are x and z, and the vertex layer `east` is x.
pub(crate) fn ground(side: u32, height: impl Fn(f64, f64) -> f64) -> Mesh {
    let row = side + 1;
    let points: Vec<_> = (0..row * row)
        .map(|at| [at % row, at / row].map(f64::from))
        .map(|[x, z]| [x, height(x, z), z])
        .collect();
    let triangles: Vec<_> = (0..side * side)
        .map(|at| at / side * row + at % side)
        .flat_map(|at| [[at, at + row, at + row + 1], [at, at + row + 1, at + 1]])
        .collect();
    let mut mesh = Mesh::from_arrays(&points, &triangles).unwrap();
    let (uvs, east) = (
        mesh.ensure_uvs(0),
        mesh.add_layer("east", 0f32, Blend::Linear).unwrap(),
    );
    for corner in mesh.corners().collect::<Vec<_>>() {
        let [x, _, z] = place(&mesh, corner).map(|x| x as f32);
        mesh.set(uvs, corner, [x, z]);
        mesh.set(east, mesh.corner_vertex(corner), x);
    }
    mesh
}

/// A flat wall with four windows of 4 by 4. The u of glass is 1, and all other UVs are 0.
pub(crate) fn facade() -> Mesh {
    let mut mesh = ground(24, |_, _| 0.0);
    let uvs = mesh.ensure_uvs(0);
    mesh.remove_layer(mesh.layer::<openacre_ops::VertexId, f32>("east").unwrap());
    for corner in mesh.corners().collect::<Vec<_>>() {
        let [a, b, c] = mesh.triangle_positions(corner.triangle());
        let is_within =
            |axis: usize| (4.0..8.0).contains(&((a[axis] + b[axis] + c[axis]) / 3.0 % 12.0));
        mesh.set(uvs, corner, [f32::from(is_within(0) && is_within(2)), 0.0]);
    }
    mesh
}

/// A thousand square cards, 0.2 wide, that face every way in a box 4 wide.
pub(crate) fn leaves() -> Mesh {
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = || DVec3::from([(); 3].map(|()| random.f64() - 0.5));
    let mut points = Vec::new();
    for _ in 0..1000 {
        let (middle, (u, v)) = (4.0 * point(), point().normalize().any_orthonormal_pair());
        points.extend([-u - v, u - v, u + v, v - u].map(|it| (middle + 0.1 * it).to_array()));
    }
    let triangles =
        (0..1000).flat_map(|at| [[0, 1, 2], [0, 2, 3]].map(|it| it.map(|k| 4 * at + k)));
    Mesh::from_arrays(&points, &Vec::from_iter(triangles)).unwrap()
}

/// Checks that the layers of [`ground`] still follow the positions.
#[track_caller]
pub(crate) fn assert_ground_layers(mesh: &Mesh, slack: f64) {
    let (uvs, east) = (mesh.uvs(0).unwrap(), mesh.layer("east").unwrap());
    for corner in mesh.corners() {
        let ([x, _, z], [u, v]) = (place(mesh, corner), mesh.get(uvs, corner));
        let east: f32 = mesh.get(east, mesh.corner_vertex(corner));
        for (found, wanted) in [(u, x), (v, z), (east, x)] {
            assert_near(found.into(), wanted, slack);
        }
    }
}

pub(crate) fn place(mesh: &Mesh, corner: CornerId) -> [f64; 3] {
    mesh.position(mesh.corner_vertex(corner))
}

#[track_caller]
pub(crate) fn assert_near(found: f64, wanted: f64, slack: f64) {
    assert!((found - wanted).abs() <= slack, "{found} is not {wanted}");
}

/// An octahedron, cut finer and pushed out to the unit sphere. Vertex 0 is on +x, and 2 on +y.
pub(crate) fn ball(levels: u32) -> Mesh {
    let points: Vec<_> = (0..6)
        .map(|at| {
            [0, 1, 2].map(|axis| {
                if axis == at / 2 {
                    f64::from(1 - at % 2 * 2)
                } else {
                    0.0
                }
            })
        })
        .collect();
    let triangles = [
        [0, 2, 4],
        [2, 1, 4],
        [1, 3, 4],
        [3, 0, 4],
        [2, 0, 5],
        [1, 2, 5],
        [3, 1, 5],
        [0, 3, 5],
    ];
    let mut mesh = Mesh::from_arrays(&points, &triangles).unwrap();
    subdivide(
        &mut mesh,
        &with!(Subdivide, scheme: Scheme::Linear, levels: levels),
    )
    .unwrap();
    for at in mesh.positions_mut() {
        let length = at[0].hypot(at[1]).hypot(at[2]);
        *at = at.map(|x| x / length);
    }
    mesh
}

pub(crate) fn euler(mesh: &Mesh) -> isize {
    (mesh.vertex_count() + mesh.triangle_count()) as isize - mesh.edge_count() as isize
}
