//! Plane cuts and fracture.

use glam::DVec3;
use openacre_ops::Operation::{Difference, Intersection};
use openacre_ops::{
    Fracture, Mesh, PlaneCut, TriangleId, fracture, fracture_pieces, plane_cut, plane_split,
};

use super::solids::*;

fn hollow_cube() -> Mesh {
    combined(
        &block([0.0; 3], [4.0; 3]),
        &block([1.0; 3], [3.0; 3]),
        Difference,
    )
}

fn plane(point: [f64; 3], normal: [f64; 3]) -> PlaneCut {
    let mut settings = PlaneCut::default();
    (settings.point, settings.normal, settings.material) = (point, normal, Some(5));
    settings
}

fn into(pieces: u32, seed: u64) -> Fracture {
    let mut settings = Fracture::default();
    (settings.pieces, settings.seed, settings.material) = (pieces, seed, Some(5));
    settings
}

fn inner_area(mesh: &Mesh) -> f64 {
    mesh.triangles()
        .filter(|&at| mesh.material(at) == Some(5))
        .map(|at| mesh.triangle_area(at))
        .sum()
}

#[test]
fn the_cap_of_a_hollow_solid_has_a_hole() {
    for (height, volume, cap) in [
        (2.0, 28.0, 12.0),
        (1.0, 16.0, 16.0),
        (3.0, 40.0, 12.0),
        (0.0, 0.0, 0.0),
        (-9.0, 0.0, 0.0),
        (9.0, 56.0, 0.0),
    ] {
        let mut mesh = hollow_cube();
        plane_cut(&mut mesh, &plane([7.0, height, 0.0], [0.0, 3.0, 0.0])).unwrap();
        assert_solid(&mesh, volume, height);
        assert_near(inner_area(&mesh), cap, height);
    }
}

#[test]
fn any_plane_through_the_middle_splits_a_hollow_cube_in_halves() {
    for seed in 0..seeds(100) {
        let mut random = fastrand::Rng::with_seed(seed);
        // Whole-number normals go through corners and along edges.
        let normal = [random.i32(1..3), random.i32(-2..3), random.i32(-2..3)]
            .map(|x| f64::from(x) + (seed % 2) as f64 * random.f64());
        let mut back = hollow_cube();
        let front = plane_split(&mut back, &plane([2.0; 3], normal)).unwrap();
        for (half, side) in [(back, -1.0), (front, 1.0)] {
            assert_solid(&half, 28.0, seed);
            assert_near(half.area() - inner_area(&half), 60.0, seed);
            assert!(half.vertices().all(|at| {
                (DVec3::from(half.position(at)) - 2.0).dot(normal.into()) * side > -1e-9
            }));
        }
    }
}

#[test]
fn a_cut_with_no_cap_leaves_the_mesh_open() {
    let (mut mesh, mut settings) = (hollow_cube(), plane([2.0; 3], [1.0, 0.0, 0.0]));
    settings.cap = false;
    plane_cut(&mut mesh, &settings).unwrap();
    assert_near(mesh.area(), 60.0, "area");
    assert_eq!(mesh.border_edge_count(), 8);
}

#[test]
fn the_pieces_of_a_hollow_concave_solid_fill_it_and_do_not_overlap() {
    let solid = combined(&hollow_cube(), &rod([0.5, 2.0, 2.0], 1.0, 3.0), Difference);
    for seed in 0..seeds(8) {
        let count = 1 + 4 * (seed % 8) as u32;
        let pieces = fracture_pieces(&solid, &into(count, seed)).unwrap();
        assert_eq!(pieces.len(), count as usize);
        let all = together(&pieces);
        assert_solid(&all, solid.volume(), seed);
        assert_near(
            all.area() - pieces.iter().map(inner_area).sum::<f64>(),
            solid.area(),
            seed,
        );
        for (at, piece) in pieces.iter().enumerate() {
            assert!(piece.volume() > 0.0);
            for other in &pieces[..at] {
                assert_solid(&combined(piece, other, Intersection), 0.0, seed);
            }
        }
    }
}

#[test]
fn fracture_in_place_numbers_its_pieces_and_follows_its_seed() {
    let broken = |seed| {
        let mut mesh = block([0.0; 3], [4.0, 0.01, 4.0]);
        let report = fracture(&mut mesh, &into(30, seed)).unwrap();
        assert_near(report.volumes.iter().sum(), 0.16, seed);
        mesh
    };
    let mesh = broken(1);
    assert_solid(&mesh, 0.16, "pane");
    assert_eq!(shells(&mesh), 30);
    let numbers = mesh.values(mesh.layer::<TriangleId, u32>("piece").unwrap());
    assert!((0..30).all(|number| numbers.contains(&number)));
    assert!(mesh == broken(1) && mesh != broken(2));
}

#[test]
fn there_are_more_pieces_near_an_impact() {
    let near = |impact| {
        let mut settings = into(60, 3);
        settings.impact = impact;
        let pieces = fracture_pieces(&block([0.0; 3], [10.0, 0.2, 10.0]), &settings).unwrap();
        pieces
            .iter()
            .filter(|piece| {
                DVec3::from(piece.bounds().unwrap().center()).distance(DVec3::new(3.0, 0.0, 3.0))
                    < 2.0
            })
            .count()
    };
    let counts = [None, Some([3.0, 0.2, 3.0])].map(near);
    assert!(counts[1] > 2 * counts[0] && counts[1] > 20, "{counts:?}");
}

#[test]
fn bad_planes_counts_and_empty_meshes_are_refused() {
    let mut cube = hollow_cube();
    let mut far = into(2, 0);
    far.impact = Some([f64::NAN; 3]);
    for (error, cause) in [
        (
            plane_cut(&mut cube, &plane([0.0; 3], [0.0; 3])).err(),
            "`normal`",
        ),
        (
            plane_cut(&mut cube, &plane([f64::INFINITY; 3], [1.0; 3])).err(),
            "`point`",
        ),
        (fracture(&mut cube, &into(0, 0)).err(), "`pieces`"),
        (fracture(&mut cube, &into(u32::MAX, 0)).err(), "`pieces`"),
        (fracture(&mut cube, &far).err(), "`impact`"),
        (fracture(&mut Mesh::new(), &into(2, 0)).err(), "no volume"),
    ] {
        assert!(
            error.is_some_and(|error| error.to_string().contains(cause)),
            "{cause}"
        );
    }
    assert_eq!(cube, hollow_cube());
}
