//! Chains of levels of detail.

use openacre_mesh_core::IndexedMesh;
use openacre_ops::*;

use crate::samples::{ball, with};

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
