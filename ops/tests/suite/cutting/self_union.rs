//! `solidify` of meshes that cross themselves, and what files make of solids that touch themselves.

use glam::DVec3;
use openacre_ops::Operation::Difference;
use openacre_ops::*;

use super::closed::{Voxels, assert_voxels, lattice_block, lattice_turn};
use super::solids::*;

fn solidified(mut mesh: Mesh, keep_cavities: bool) -> Mesh {
    let mut settings = Solidify::default();
    settings.keep_cavities = keep_cavities;
    solidify(&mut mesh, &settings).unwrap();
    mesh
}

fn lattice_heap(seed: u64) -> (Mesh, Voxels) {
    let mut random = fastrand::Rng::with_seed(seed);
    let turn = lattice_turn(&mut random, seed);
    let (parts, inside): (Vec<_>, Vec<_>) = (0..8).map(|_| lattice_block(&mut random, 6)).unzip();
    (
        rotated(together(&parts), turn),
        inside.into_iter().flatten().collect(),
    )
}

#[test]
fn a_heap_of_lattice_blocks_becomes_its_voxels() {
    for seed in 0..seeds(200) {
        let (heap, voxels) = lattice_heap(seed);
        assert_voxels(&solidified(heap, true), &voxels, format!("seed {seed}"));
    }
}

#[test]
fn a_crumpled_ball_becomes_all_that_it_wraps() {
    for seed in 0..seeds(60) {
        let (mut random, mut crumpled) = (fastrand::Rng::with_seed(seed), ball([0.0; 3], 1.0, 6));
        (crumpled.positions_mut().as_flattened_mut().iter_mut()).for_each(|x| *x += random.f64());
        let solid = solidified(crumpled.clone(), true);
        assert!(solid.is_closed() && solid.validate_manifold().is_ok());
        for _ in 0..300 {
            let point = (DVec3::from(random_point(&mut random, 3.0)) - 1.0).into();
            let expected = crumpled.winding_number(point).clamp(0.0, 1.0);
            assert_eq!(solid.winding_number(point), expected, "seed {seed}");
        }
    }
}

#[test]
fn a_cavity_is_filled_with_all_that_lies_in_it_unless_it_is_to_be_kept() {
    let hollow = combined(
        &block([0.0; 3], [6.0; 3]),
        &block([1.0; 3], [5.0; 3]),
        Difference,
    );
    let both = together(&[hollow, block([2.0; 3], [3.0; 3])]);
    assert_solid(&solidified(both.clone(), true), 216.0 - 64.0 + 1.0, "kept");
    assert_solid(&solidified(both, false), 216.0, "filled");
}

#[cfg(feature = "formats")]
#[test]
fn pieces_that_touch_are_closed_after_every_format_and_can_be_cut_again() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..seeds(20) {
        let (heap, voxels) = lattice_heap(seed);
        let (mut model, mut settings) = (Model::from(heap), Fracture::default());
        (settings.pieces, settings.seed) = (5, seed);
        fracture(&mut model.mesh, &settings).unwrap();
        // Flat normals split every vertex in the file.
        recompute_normals(&mut model.mesh, None, &Normals::default()).unwrap();
        for format in ["glb", "gltf", "stl", "ply", "obj"] {
            let path = folder.path().join(format!("{seed}.{format}"));
            model.write(&path).unwrap();
            let mut back = Model::read(&path).unwrap().mesh;
            assert!(back.is_closed(), "seed {seed}, {format}");
            let mut plane = PlaneCut::default();
            plane.point = back.bounds().unwrap().center();
            let front = plane_split(&mut back, &plane).unwrap();
            let error = front.volume() + back.volume() - voxels.len() as f64;
            assert!(
                front.is_closed() && error.abs() < 1e-3,
                "seed {seed}, {format}"
            );
        }
    }
}
