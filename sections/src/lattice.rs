//! Heights between the samples of a terrain: which square a point is in, and where on its triangles.
//!
//! Every square is cut from its corner of high x and low z to the opposite one. What is drawn, what
//! is collided with and what plants stand on agree because all of them use these functions.
//!
//! ```
//! use openacre_sections::lattice::{height_in_square, locate};
//!
//! let (xs, zs) = ([0.0, 2.0, 6.0], [0.0, 4.0]);
//! let heights = [[0.0, 1.0, 5.0], [0.0, 3.0, 9.0]];
//! let ((column, across), (row, down)) = (locate(&xs, 3.0), locate(&zs, 2.0));
//! let corner = |right: usize, below: usize| heights[row + below][column + right];
//! assert_eq!(height_in_square(corner, [across, down]), 3.0);
//! ```

use std::ops::{Add, Div, Mul, Sub};

use crate::TerrainPatch;

/// A bake's heights are multiples of this many metres, which `f32` holds exactly within 16 km of any
/// cell's origin.
pub const HEIGHT_QUANTUM: f64 = 1.0 / 1024.0;

/// The nearest multiple of [`HEIGHT_QUANTUM`].
#[inline]
pub fn round_height(height: f64) -> f64 {
    // Adding this leaves no bits for anything finer. Unlike `round`, it vectorises.
    const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64 * HEIGHT_QUANTUM;
    height + ROUNDER - ROUNDER
}

/// The packed normals of all but the outer samples of a lattice, from the slopes between each one's
/// neighbours. Compression leaves out normals that are made in this way.
///
/// # Panics
/// If `heights` does not have a row of `xs.len()` for each of `zs`, or either has fewer than three.
pub fn normals_in_halo(xs: &[f32], zs: &[f32], heights: &[f32]) -> Vec<[i16; 2]> {
    let inverse_gaps =
        |line: &[f32]| Vec::from_iter(line.windows(3).map(|it| 1.0 / (it[2] - it[0])));
    let (across, down) = (inverse_gaps(xs), inverse_gaps(zs));
    let (width, columns) = (xs.len(), across.len());
    let mut normals = vec![[0; 2]; columns * down.len()];
    for (row, (normals, down)) in normals.chunks_exact_mut(columns).zip(down).enumerate() {
        let from = |column, row: usize| &heights[row * width + column..][..columns];
        let (west, east) = (from(0, row + 1), from(2, row + 1));
        let (north, south) = (from(1, row), from(1, row + 2));
        for at in 0..columns {
            let x = (west[at] - east[at]) * across[at];
            let z = (north[at] - south[at]) * down;
            let y = 1.0 / (x * x + z * z + 1.0).sqrt();
            normals[at] = TerrainPatch::pack_normal([x * y, y, z * y]);
        }
    }
    normals
}

/// As [`normals_in_halo`], for every sample. One on the border is its own neighbour.
///
/// # Panics
/// If `heights` does not have a row of `xs.len()` for each of `zs`, or either is empty.
pub fn normals_of(xs: &[f32], zs: &[f32], heights: &[f32]) -> Vec<[i16; 2]> {
    let repeat_ends = |line: &[f32], into: &mut Vec<f32>| {
        into.push(line[0]);
        into.extend_from_slice(line);
        into.push(line[line.len() - 1]);
    };
    let [mut wider_xs, mut wider_zs, mut wider] = [const { Vec::new() }; 3];
    repeat_ends(xs, &mut wider_xs);
    repeat_ends(zs, &mut wider_zs);
    for row in 0..zs.len() + 2 {
        let row = row.clamp(1, zs.len()) - 1;
        repeat_ends(&heights[row * xs.len()..][..xs.len()], &mut wider);
    }
    normals_in_halo(&wider_xs, &wider_zs, &wider)
}

/// The y of a unit normal that points up, from its x and z. All are over 32,767.
pub fn upward_part([x, z]: [i16; 2]) -> i16 {
    let square = |part: i16| i64::from(part).pow(2);
    ((square(i16::MAX) - square(x) - square(z)).max(0) as f64).sqrt() as i16
}

/// `f32`, as in a cell, or `f64`, as in the world.
pub trait Float:
    Copy
    + PartialOrd
    + From<f32>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
}

impl Float for f32 {}
impl Float for f64 {}

/// The gap of a rising `line` of two or more samples that holds `at`, and the share of the way along
/// it. Off either end it is the gap there, with a share below 0 or above 1.
#[inline]
pub fn locate<T: Float>(line: &[T], at: T) -> (usize, T) {
    let after = line.partition_point(|&sample| sample <= at);
    let gap = after.clamp(1, line.len() - 1) - 1;
    (gap, (at - line[gap]) / (line[gap + 1] - line[gap]))
}

/// As [`locate`], among two or more evenly spaced `samples`, for a point `steps` from the first.
#[inline]
pub fn locate_evenly(samples: usize, steps: f64) -> (usize, f64) {
    let gap = (steps as usize).min(samples - 2);
    (gap, steps - gap as f64)
}

/// The height at shares of the way across a square and down it. `corner` gives the height of the
/// sample that is 0 or 1 columns and 0 or 1 rows on from the square's first.
#[inline]
pub fn height_in_square<T: Float>(corner: impl Fn(usize, usize) -> T, [across, down]: [T; 2]) -> T {
    let one = T::from(1.0);
    let (right, below) = (corner(1, 0), corner(0, 1));
    if across + down <= one {
        let first = corner(0, 0);
        first + across * (right - first) + down * (below - first)
    } else {
        let last = corner(1, 1);
        last + (one - across) * (below - last) + (one - down) * (right - last)
    }
}

/// The three samples round such a point, each with its weight, to blend values other than heights.
/// Samples are numbered row by row, and the square starts at `first`.
#[inline]
pub fn weights_in_square(
    first: usize,
    columns: usize,
    [across, down]: [f64; 2],
) -> [(usize, f64); 3] {
    let (right, below) = (first + 1, first + columns);
    if across + down <= 1.0 {
        [(first, 1.0 - across - down), (right, across), (below, down)]
    } else {
        [
            (below + 1, across + down - 1.0),
            (below, 1.0 - across),
            (right, 1.0 - down),
        ]
    }
}

/// The two triangles of the square that starts at the sample `first`, counter-clockwise from above.
#[inline]
pub fn triangles_of_square(first: usize, columns: usize) -> [[u32; 3]; 2] {
    let (near, far) = (first as u32, (first + columns) as u32);
    [[near, far, near + 1], [near + 1, far, far + 1]]
}

/// The y of a triangle at an x and z; `None` outside it, or unless it faces up.
#[inline]
pub fn height_in_triangle([a, b, c]: [[f64; 3]; 3], [x, z]: [f64; 2]) -> Option<f64> {
    let side = |p: [f64; 3], q: [f64; 3]| (p[2] - z) * (q[0] - x) - (p[0] - x) * (q[2] - z);
    let shares = [side(b, c), side(c, a), side(a, b)];
    let sum: f64 = shares.iter().sum();
    (sum > 0.0 && shares.iter().all(|&it| it >= 0.0))
        .then(|| (a[1] * shares[0] + b[1] * shares[1] + c[1] * shares[2]) / sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heights_weights_and_triangles_describe_one_surface() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1_000 {
            let heights = [(); 4].map(|()| random.f64() * 100.0);
            let at = [random.f64(), random.f64()];
            let height = height_in_square(|right, below| heights[below * 2 + right], at);

            let weights = weights_in_square(0, 2, at);
            let blended: f64 = weights
                .iter()
                .map(|&(it, weight)| heights[it] * weight)
                .sum();
            let position = |it: u32| [f64::from(it % 2), heights[it as usize], f64::from(it / 2)];
            let on_triangle = triangles_of_square(0, 2)
                .into_iter()
                .find_map(|corners| height_in_triangle(corners.map(position), at));
            for other in [blended, on_triangle.unwrap()] {
                assert!((other - height).abs() < 1e-9, "at {at:?}");
            }
        }
    }

    #[test]
    fn a_point_on_or_past_an_end_belongs_to_the_gap_there() {
        for (at, expected) in [
            (-0.5, (0, -0.5)),
            (1.0, (1, 0.0)),
            (2.0, (1, 1.0)),
            (2.5, (1, 1.5)),
        ] {
            assert_eq!(locate(&[0.0, 1.0, 2.0], at), expected);
            assert_eq!(locate_evenly(3, at), expected);
        }
    }
}
