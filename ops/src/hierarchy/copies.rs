//! Tells which nodes still show the same mesh.

use glam::{DMat4, DVec3};
use openacre_mesh_core::{Attribute, IndexedMesh, Matrix, matrix};

use crate::Mesh;

/// A mesh is compared with this many earlier shapes of its source, so that many cost no square.
pub(super) const MOST_COMPARED: usize = 16;

/// A mesh in the space of a node. What only the way there and back has moved is put back, so that
/// vertices that no operator touched are written as they were read.
pub(super) fn in_space_of(mesh: &Mesh, world: &Matrix) -> IndexedMesh {
    let mut local = mesh.to_indexed();
    if let Some(back) = matrix::inverse(world).filter(|_| *world != matrix::IDENTITY) {
        // They never left that space.
        let targets = std::mem::take(&mut local.morph_targets);
        local.transform(&back);
        local.morph_targets = targets;
        let noise = rounding(&local, world);
        for x in local.positions.as_flattened_mut() {
            let rounded = if x.abs() < noise {
                0.0
            } else {
                f64::from(*x as f32)
            };
            *x = if (rounded - *x).abs() < noise {
                rounded
            } else {
                *x
            };
        }
    }
    local
}

/// A bound on what `f64` loses of a mesh that is moved to a node's place and back.
fn rounding(local: &IndexedMesh, world: &Matrix) -> f64 {
    let reach = local
        .positions
        .as_flattened()
        .iter()
        .fold(0.0, |most, x| x.abs().max(most));
    (reach
        + DMat4::from_cols_array_2d(world)
            .inverse()
            .w_axis
            .truncate()
            .length())
        * 1e-14
}

/// Whether two meshes, each in its node's space, differ only by rounding.
pub(super) fn is_same(
    (a, a_world): (&IndexedMesh, &Matrix),
    (b, b_world): (&IndexedMesh, &Matrix),
) -> bool {
    fn same<const N: usize>(
        meshes: [&IndexedMesh; 2],
        values: [Option<&Attribute<[f32; N]>>; 2],
    ) -> bool {
        let [Some(a), Some(b)] = values else {
            return values == [None; 2];
        };
        (0..meshes[0].triangles.len()).all(|at| {
            let (a, b) = (
                a.at(&meshes[0].triangles, at),
                b.at(&meshes[1].triangles, at),
            );
            a.as_flattened()
                .iter()
                .zip(b.as_flattened())
                .all(|(a, b)| (a - b).abs() < 1e-5)
        })
    }
    let sizes = |it: &IndexedMesh| {
        [
            it.positions.len(),
            it.uvs.len(),
            it.extra_colors.len(),
            it.triangles.len(),
        ]
    };
    if sizes(a) != sizes(b) || a.materials != b.materials {
        return false;
    }
    let noise = 100.0 * (rounding(a, a_world) + rounding(b, b_world));
    let same_vertex = |(&ours, &theirs): (&u32, &u32)| {
        let (ours, theirs) = (ours as usize, theirs as usize);
        let mut targets = a.morph_targets.iter().zip(&b.morph_targets);
        DVec3::from(a.positions[ours]).abs_diff_eq(b.positions[theirs].into(), noise)
            && a.joint_weights.get(ours) == b.joint_weights.get(theirs)
            && targets.all(|(a, b)| a.shifts[ours] == b.shifts[theirs])
    };
    a.triangles
        .as_flattened()
        .iter()
        .zip(b.triangles.as_flattened())
        .all(same_vertex)
        && same([a, b], [a, b].map(|it| it.normals.as_ref()))
        && same([a, b], [a, b].map(|it| it.tangents.as_ref()))
        && same([a, b], [a, b].map(|it| it.colors.as_ref()))
        && (0..a.uvs.len()).all(|set| same([a, b], [a, b].map(|it| it.uvs.get(set))))
        && (0..a.extra_colors.len())
            .all(|set| same([a, b], [a, b].map(|it| it.extra_colors.get(set))))
}
