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
static CASES: LazyLock<[Vec<[Edge; 3]>; 256]> = LazyLock::new(|| std::array::from_fn(triangles));

/// Those of a cube, given the number of the point on each edge that has one.
pub(super) fn triangles_of(
    case: u8,
    point_on: impl Fn(Edge) -> Option<u32>,
) -> impl Iterator<Item = [u32; 3]> {
    let triangles = CASES[usize::from(case)].iter();
    triangles.filter_map(move |&[a, b, c]| Some([point_on(a)?, point_on(b)?, point_on(c)?]))
}

pub(super) fn corner_offset(corner: u8) -> IVec3 {
    IVec3::from([0, 1, 2].map(|axis| i32::from(corner >> axis & 1)))
}

/// The corners of each face of the cube, counter-clockwise as seen from outside, and the way out.
pub(super) fn faces() -> impl Iterator<Item = ([u8; 4], IVec3)> {
    let face = |axis: usize, side: u8| {
        let (u, v) = (1 << ((axis + 1) % 3), 1 << ((axis + 2) % 3));
        let face = if side == 1 {
            [0, u, u + v, v]
        } else {
            [0, v, u + v, u]
        };
        (
            face.map(|it| it + (side << axis)),
            IVec3::AXES[axis] * (2 * i32::from(side) - 1),
        )
    };
    (0..3).flat_map(move |axis| [face(axis, 0), face(axis, 1)])
}

/// A segment cuts off each run of positive nodes round a face, and has it on its left. It goes from
/// between one pair of nodes to between another.
pub(super) fn cut_face<T: Copy>(
    ring: &[T],
    is_positive: impl Fn(T) -> bool,
) -> impl Iterator<Item = [[T; 2]; 2]> {
    let node = move |at: usize| ring[at % ring.len()];
    (0..ring.len()).filter_map(move |before| {
        if is_positive(node(before)) || !is_positive(node(before + 1)) {
            return None;
        }
        let last = (before + 1..).find(|&at| !is_positive(node(at + 1)))?;
        Some([last, before].map(|at| [node(at), node(at + 1)]))
    })
}

/// The loops that segments make, which each start where another ends.
pub(super) fn loops<T: Copy + PartialEq>(mut segments: Vec<[T; 2]>) -> Vec<Vec<T>> {
    let mut loops = Vec::new();
    while let Some([first, mut next]) = segments.pop() {
        let mut ring = vec![first];
        while let Some(at) = segments.iter().position(|it| it[0] == next) {
            ring.push(next);
            next = segments.swap_remove(at)[1];
        }
        loops.push(ring);
    }
    loops
}

fn triangles(case: usize) -> Vec<[Edge; 3]> {
    let edge = |[a, b]: [u8; 2]| (a.min(b), (a ^ b).trailing_zeros() as u8);
    let (mut segments, mut triangles) = (Vec::new(), Vec::new());
    for (face, _) in faces() {
        segments.extend(cut_face(&face, |corner| case >> corner & 1 == 1).map(|it| it.map(edge)));
    }
    for ring in loops(segments) {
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
