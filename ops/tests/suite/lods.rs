//! Chains of levels of detail.

use glam::DVec3;
use openacre_mesh_core::IndexedMesh;
use openacre_ops::*;

use crate::samples::{ball, facade, leaves, with};

/// With vertices of its own for each triangle.
fn soup(mesh: &Mesh) -> Mesh {
    let positions = mesh.triangles().flat_map(|it| mesh.triangle_positions(it));
    let triangles = (0..mesh.triangle_count() as u32).map(|it| [0, 1, 2].map(|at| 3 * it + at));
    let source = IndexedMesh::new(positions.collect(), triangles.collect());
    Mesh::from_indexed(&source).unwrap().0
}

#[test]
fn a_ball_in_loose_triangles_halves_to_a_dozen_with_errors_like_its_sag() {
    let source = soup(&ball(4));
    let chain = lods(&source, &Lods::default()).unwrap();
    let (mut count, mut error) = (source.triangle_count(), 0.0);
    for level in &chain {
        let mesh = &level.mesh;
        let left = mesh.triangle_count();
        assert!(mesh.is_closed() && (count / 2 - 2..=(count / 2).max(12)).contains(&left));
        let sag = |at: [f64; 3]| (1.0 - at.iter().map(|x| x * x).sum::<f64>().sqrt()).abs();
        let middles = mesh.triangles().map(|it| {
            let [a, b, c] = mesh.triangle_positions(it);
            [0, 1, 2].map(|axis| (a[axis] + b[axis] + c[axis]) / 3.0)
        });
        let points = middles.chain(mesh.positions().iter().copied());
        let worst = points.map(sag).fold(0.0, f64::max);
        assert!((worst / 4.0..worst * 2.0).contains(&level.error), "{left}");
        assert!(level.error >= error);
        (count, error) = (left, level.error);
    }
    assert!(count <= 13);
    assert!(lods(&source, &with!(Lods, ratio: 1.0)).is_err());
}

#[test]
fn a_flat_wall_has_an_error_only_once_its_windows_change() {
    let chain = lods(&facade(), &with!(Lods, min_triangles: 2)).unwrap();
    for level in &chain {
        let (mesh, uvs) = (&level.mesh, level.mesh.uvs(0).unwrap());
        let is_glass = |it: &TriangleId| mesh.get(uvs, it.corners()[0])[0] == 1.0;
        let glass: f64 = mesh
            .triangles()
            .filter(is_glass)
            .map(|it| mesh.triangle_area(it))
            .sum();
        if mesh.triangle_count() > 44 {
            assert!(level.error < 0.01, "{}", level.error);
        } else if (glass - 64.0).abs() > 16.0 {
            assert!(level.error > 0.5, "{}", level.error);
        }
    }
    assert!(chain.last().unwrap().error > 1.0);
}

#[test]
fn the_error_of_leaves_is_like_the_gaps_between_them() {
    for level in lods(&leaves(), &Lods::default()).unwrap() {
        let gap = (64.0 / (level.mesh.triangle_count() / 2) as f64).cbrt();
        assert!(
            (gap / 8.0..gap).contains(&level.error),
            "{} for {gap}",
            level.error
        );
    }
}

#[test]
fn leaves_that_overlap_hide_most_of_a_merge() {
    let first_error = |growth: f64| {
        let mut crown = leaves();
        for corners in crown.positions_mut().as_chunks_mut::<4>().0 {
            let middle = corners.map(DVec3::from).iter().sum::<DVec3>() / 4.0;
            *corners = corners.map(|it| middle.lerp(it.into(), growth).into());
        }
        lods(&crown, &Lods::default()).unwrap()[0].error
    };
    assert!(first_error(5.0) < first_error(1.0) / 2.0);
}

#[test]
fn a_level_made_elsewhere_has_an_error_like_its_distance() {
    let (original, mut larger) = (ball(3), ball(3));
    (larger.positions_mut().iter_mut()).for_each(|at| *at = at.map(|x| 1.1 * x));
    assert!((0.1..0.2).contains(&lod_error(&original, &larger)));
    assert!(lod_error(&original, &original) < 1e-9);
    assert!(lod_error(&original, &Mesh::new()) >= 2.0);
}

#[test]
fn locked_vertices_are_in_every_level_and_other_borders_still_give_way() {
    for source in [ball(3), leaves()] {
        let locked = Vec::from_iter(source.positions().iter().step_by(97).copied());
        let chain = lods(&source, &with!(Lods, locked: locked.clone())).unwrap();
        assert!(chain.last().unwrap().mesh.triangle_count() < source.triangle_count() / 8);
        for Lod { mesh, .. } in &chain {
            let kept = Vec::from_iter(mesh.triangles().flat_map(|it| mesh.triangle_positions(it)));
            assert!(locked.iter().all(|it| kept.contains(it)));
        }
    }
}
