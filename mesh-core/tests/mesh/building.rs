use fastrand::Rng;
use openacre_mesh_core::{Attribute, IndexedMesh, Mesh, TriangleId};

use crate::shapes::{edit, indexed_cube, painted, sheet};

#[test]
fn any_soup_keeps_every_face_and_becomes_manifold() {
    for seed in 0..2000 {
        let mut random = Rng::with_seed(seed);
        let count = random.u32(1..12);
        let points: Vec<_> = (0..count).map(|at| [f64::from(at), 0.0, 1.0]).collect();
        let triangles: Vec<_> = (0..random.u32(..20))
            .map(|_| [(); 3].map(|()| random.u32(..count)))
            .collect();
        let (mesh, report) = Mesh::build(points.clone(), triangles.clone()).unwrap();
        assert_eq!(mesh.validate_manifold(), Ok(()), "seed {seed}");
        for (at, triangle) in triangles.iter().enumerate() {
            assert_eq!(
                mesh.triangle_positions(TriangleId::new(at)),
                triangle.map(|vertex| points[vertex as usize])
            );
        }
        let copies: Vec<_> = report
            .split_vertices
            .iter()
            .map(|&vertex| points[vertex as usize])
            .collect();
        assert_eq!(mesh.positions()[points.len()..], copies);
    }
}

#[test]
fn two_cubes_that_share_an_edge_become_two_closed_cubes() {
    let cube = indexed_cube();
    let mut points = cube.positions.clone();
    points.extend(
        cube.positions
            .iter()
            .map(|[x, y, z]| [x + 1.0, y + 1.0, *z]),
    );
    let shared = |vertex| [3, 9, 10, 11, 7, 13, 14, 15][vertex as usize];
    let mut triangles = cube.triangles.clone();
    triangles.extend(cube.triangles.iter().map(|triangle| triangle.map(shared)));
    let (mesh, report) = Mesh::build(points, triangles).unwrap();
    assert_eq!(
        (report.non_manifold_edges, report.split_vertices),
        (1, vec![3, 7])
    );
    assert!(mesh.is_closed());
    assert_eq!((mesh.volume(), mesh.area()), (2.0, 12.0));
}

#[test]
fn bad_arrays_are_refused_by_element() {
    let message = |points: &[[f64; 3]]| {
        Mesh::from_arrays(points, &[[0, 1, 2]])
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        message(&[[0.0; 3]; 2]),
        "triangle 0 is broken: it uses a vertex that does not exist"
    );
    assert_eq!(
        message(&[[0.0; 3], [f64::NAN; 3], [1.0; 3]]),
        "vertex 1 is broken: its position is not finite"
    );
}

#[test]
fn an_indexed_mesh_comes_back_with_every_attribute() {
    let mut source = indexed_cube();
    source.polygons = (0..12).map(|at| at / 2).collect();
    source.materials = (0..12u32).map(|at| at.checked_sub(3)).collect();
    source.colors = Some(Attribute::per_vertex(
        (0..8).map(|at| [at as f32; 4]).collect(),
    ));
    source.uvs = vec![
        Attribute {
            values: vec![[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]],
            corners: Some(vec![[0, 1, 2]; 12])
        };
        2
    ];
    let mut back = Mesh::from_indexed(&source).unwrap().0.to_indexed();
    back.validate().unwrap();
    let uvs = |mesh: &IndexedMesh, at| mesh.uvs[1].at(&source.triangles, at);
    assert!((0..12).all(|at| uvs(&back, at) == uvs(&source, at)));
    back.uvs.clone_from(&source.uvs);
    assert_eq!(back, source);
}

#[test]
fn compaction_maps_every_element_to_one_with_the_same_values() {
    let mut random = Rng::with_seed(1);
    let mut mesh = painted(sheet(8, &mut random));
    (0..300).for_each(|_| drop(edit(&mut mesh, &mut random)));
    let before = mesh.clone();
    let maps = mesh.compact();
    mesh.validate().unwrap();
    assert_eq!(mesh.slots::<TriangleId>(), before.triangle_count());
    assert_eq!(mesh.to_indexed(), before.to_indexed());
    for corner in before.corners() {
        assert_eq!(
            maps.get(before.corner_edge(corner)),
            maps.get(corner).map(|now| mesh.corner_edge(now))
        );
    }
}
