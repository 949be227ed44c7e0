//! Finds the pairs of triangles that may cross, before any is nudged or tested exactly.

use glam::DVec3;

use super::predicates::Plane;
use crate::{Mesh, TriangleId};

const _: () = assert!(Mesh::MAX_CLUSTER <= u32::BITS as usize);

/// A triangle and its box.
struct Face {
    triangle: TriangleId,
    corners: [DVec3; 3],
    low: DVec3,
    high: DVec3,
}

impl Face {
    #[inline(always)]
    fn of(mesh: &Mesh, triangle: TriangleId, margin: f64) -> Self {
        let [a, b, c] = mesh.triangle_positions(triangle);
        let (a, b, c) = (DVec3::from(a), DVec3::from(b), DVec3::from(c));
        Self {
            triangle,
            corners: [a, b, c],
            low: a.min(b).min(c) - margin,
            high: a.max(b).max(c) + margin,
        }
    }

    #[inline(always)]
    fn touches(&self, other: &Self) -> bool {
        (self.low.cmple(other.high) & other.low.cmple(self.high)).all()
    }
}

/// Visits at least the pairs from these clusters that come within `margin` of each other.
pub(super) fn for_each(
    [target, tool]: [&Mesh; 2],
    clusters: &[[&[TriangleId]; 2]],
    margin: f64,
    mut visit: impl FnMut([TriangleId; 2]),
) {
    let (mut own, mut others) = (Vec::<(Face, Plane)>::new(), Vec::<(Face, Plane)>::new());
    let mut last: [&[TriangleId]; 2] = [&[], &[]];
    for &pair in clusters {
        let sides = [(&mut own, target, 0.0), (&mut others, tool, margin)];
        for (side, (faces, mesh, margin)) in sides.into_iter().enumerate() {
            // The search mostly keeps one cluster from a pair to the next.
            if !std::ptr::eq(last[side], pair[side]) {
                faces.clear();
                let new = pair[side].iter().map(|&it| Face::of(mesh, it, margin));
                faces.extend(new.map(|it| {
                    let plane = Plane::new(it.corners);
                    (it, plane)
                }));
            }
        }
        last = pair;
        for (face, plane) in &own {
            let mut near = 0u32;
            for (at, other) in others.iter().enumerate() {
                near |= u32::from(face.touches(&other.0)) << at;
            }
            while near != 0 {
                let (other, its_plane) = &others[near.trailing_zeros() as usize];
                near &= near - 1;
                if !(plane.clears(other.corners, margin) | its_plane.clears(face.corners, margin)) {
                    visit([face.triangle, other.triangle]);
                }
            }
        }
    }
}
