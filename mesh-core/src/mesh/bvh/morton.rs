//! Splitting triangles along a Morton curve (Lauterbach et al., "Fast BVH Construction on GPUs", 2009).

use glam::DVec3;

use super::{Extent, LEAF_SIZE};
use crate::mesh::{Mesh, TriangleId};

/// Below this depth, runs are halved by count, so that no input makes the tree deep.
const MORTON_DEPTH: u32 = 48;

/// Where to cut a run of keys: at the highest bit in which their codes differ.
pub(super) fn split(mesh: &Mesh, keys: &mut [u64], depth: u32) -> usize {
    let spread = |keys: &[u64]| (keys[0] ^ keys[keys.len() - 1]) >> 32;
    if depth < MORTON_DEPTH && spread(keys) == 0 {
        sort_along_curve(mesh, keys);
    }
    match spread(keys).checked_ilog2() {
        // Halving a short run fills both leaves, where a cut by place may need three.
        Some(bit) if depth < MORTON_DEPTH && keys.len() > 2 * LEAF_SIZE => {
            keys.partition_point(|key| key >> (32 + bit) & 1 == 0)
        }
        _ => keys.len() / 2,
    }
}

fn sort_along_curve(mesh: &Mesh, keys: &mut [u64]) {
    let center = |key: u64| {
        let [a, b, c] = mesh.triangle_positions(TriangleId(key as u32));
        DVec3::from(a) + DVec3::from(b) + DVec3::from(c)
    };
    let all = keys
        .iter()
        .map(|&key| center(key))
        .fold(Extent::EMPTY, |sum, at| {
            sum.union(Extent { min: at, max: at })
        });
    let scale = 1023.0 / (all.max - all.min).max_element();
    let spread = |x: f64| {
        let x = (x as u32).min(1023);
        let x = (x | x << 16) & 0x0300_00ff;
        let x = (x | x << 8) & 0x0300_f00f;
        let x = (x | x << 4) & 0x030c_30c3;
        u64::from((x | x << 2) & 0x0924_9249)
    };
    for key in keys.iter_mut() {
        let cell = (center(*key) - all.min) * scale;
        *key = (spread(cell.x) << 34 | spread(cell.y) << 33 | spread(cell.z) << 32)
            | (*key & 0xffff_ffff);
    }
    if keys.len() < 1024 {
        return keys.sort_unstable();
    }
    let mut spare = keys.to_vec();
    scatter(&spare, keys, 32);
    scatter(keys, &mut spare, 42);
    scatter(&spare, keys, 52);
}

/// One pass of a radix sort, on ten bits.
fn scatter(from: &[u64], to: &mut [u64], shift: u32) {
    let digit = |key: u64| (key >> shift) as usize & 1023;
    let mut starts = [0u32; 1024];
    from.iter().for_each(|&key| starts[digit(key)] += 1);
    starts
        .iter_mut()
        .fold(0, |sum, start| sum + std::mem::replace(start, sum));
    for &key in from {
        let start = &mut starts[digit(key)];
        to[*start as usize] = key;
        *start += 1;
    }
}
