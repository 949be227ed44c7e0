//! Finds the props that touch, since many that are each too small to see may make a wall that is not.

use glam::{DVec3, I64Vec3};
use openacre_mesh_core::DisjointSets;
use openacre_worldpart::Bounds;
use rustc_hash::FxHashMap;

/// A prop counts as part of a group only if that is this many times its own size.
const LEAST_RATIO: f64 = 2.0;
/// Boxes grow by this share of their size, so that flush faces meet whatever the rounding.
const SLACK: f64 = 0.02;

/// For each box, the diagonal of the one round all of about its size that it touches, through any number
/// of others; or 0 if it stands alone.
///
/// Two touch if they reach into one cube of a lattice as fine as they are small, which takes linear time.
pub(super) fn group_sizes(boxes: &[Bounds]) -> Vec<f32> {
    let mut sets = DisjointSets::new(boxes.len());
    let mut first_in_cube = FxHashMap::default();
    for (index, bounds) in (0..).zip(boxes) {
        for cube in cubes(bounds, 0) {
            sets.join(*first_in_cube.entry(cube).or_insert(index), index);
        }
    }
    // Two of nearly one size may be in different lattices.
    for (index, bounds) in (0..).zip(boxes) {
        let larger = cubes(bounds, 1).filter_map(|it| first_in_cube.get(&it));
        larger.for_each(|&other| sets.join(other, index));
    }
    let (names, mut unions) = (sets.into_names(), boxes.to_vec());
    for (&name, bounds) in names.iter().zip(boxes) {
        unions[name as usize] = unions[name as usize].union(*bounds);
    }
    let diagonal = |bounds: &Bounds| DVec3::from(bounds.size()).length();
    let sizes = names.iter().zip(boxes).map(|(&name, own)| {
        let size = diagonal(&unions[name as usize]);
        if size > diagonal(own) * LEAST_RATIO {
            size as f32
        } else {
            0.0
        }
    });
    sizes.collect()
}

/// The cubes that a box reaches, in the lattice whose side is the power of two below its longest,
/// doubled `coarser` times.
fn cubes(bounds: &Bounds, coarser: i32) -> impl Iterator<Item = (i32, [i64; 3])> + use<> {
    let longest = DVec3::from(bounds.size()).max_element().max(1e-3);
    let exponent = libm::ilogb(longest) + coarser;
    let cube =
        |point: DVec3| -> I64Vec3 { (point * libm::ldexp(1.0, -exponent)).floor().as_i64vec3() };
    let low = cube(DVec3::from(bounds.min) - longest * SLACK);
    let high = cube(DVec3::from(bounds.max) + longest * SLACK);
    (low.x..=high.x).flat_map(move |x| {
        (low.y..=high.y).flat_map(move |y| (low.z..=high.z).map(move |z| (exponent, [x, y, z])))
    })
}
