//! The 256 cases of marching cubes (Lorensen and Cline, 1987), worked out from the cube's faces.
//!
//! How a face is cut depends on its own corners alone, and no inner edge lies in a face. So cubes
//! always meet in a manifold.

use std::sync::LazyLock;

use glam::IVec3;

use crate::repair::span::span;

/// An edge of the cube: its lower corner, whose bits are x, y and z, and its axis.
pub(super) type Edge = (u8, u8);

/// By the bits of the positive corners: triangles that face those corners.
pub(super) static CASES: LazyLock<[Vec<[Edge; 3]>; 256]> =
    LazyLock::new(|| std::array::from_fn(triangles));

pub(super) fn corner_offset(corner: u8) -> IVec3 {
    IVec3::from([0, 1, 2].map(|axis| i32::from(corner >> axis & 1)))
}

fn triangles(case: usize) -> Vec<[Edge; 3]> {
    let (mut segments, mut triangles) = (segments(case), Vec::new());
    while let Some((first, mut next)) = segments.pop() {
        let mut ring = vec![first];
        while let Some(at) = segments.iter().position(|it| it.0 == next) {
            ring.push(next);
            next = segments.swap_remove(at).1;
        }
        let middle = |&(corner, axis): &Edge| {
            corner_offset(corner).as_dvec3() + IVec3::AXES[usize::from(axis)].as_dvec3() / 2.0
        };
        let points: Vec<_> = ring.iter().map(middle).collect();
        let share_no_face = |a: usize, b: usize| {
            (0..3).all(|axis| points[a][axis] != points[b][axis] || points[a][axis] == 0.5)
        };
        let faces =
            span(&points, share_no_face).expect("every ring has diagonals through the cube");
        triangles.extend(faces.into_iter().map(|face| face.map(|at| ring[at])));
    }
    triangles
}

/// On each face, a segment cuts off each run of positive corners, and has it on its left.
fn segments(case: usize) -> Vec<(Edge, Edge)> {
    let is_positive = |corner: u8| case >> corner & 1 == 1;
    let edge = |a: u8, b: u8| (a.min(b), (a ^ b).trailing_zeros() as u8);
    let mut segments = Vec::new();
    for (axis, side) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
        let (u, v) = (1 << ((axis + 1) % 3), 1 << ((axis + 2) % 3));
        // Counter-clockwise, seen from outside.
        let face = if side == 1 {
            [0, u, u + v, v]
        } else {
            [0, v, u + v, u]
        };
        let corner = |at: usize| face[at % 4] + (side << axis);
        for before in (0..4).filter(|&at| !is_positive(corner(at)) && is_positive(corner(at + 1))) {
            let last = (before + 1..)
                .find(|&at| !is_positive(corner(at + 1)))
                .unwrap_or(before);
            segments.push((
                edge(corner(last), corner(last + 1)),
                edge(corner(before), corner(before + 1)),
            ));
        }
    }
    segments
}
