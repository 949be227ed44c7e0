//! Reading values between the corners of a triangle, and between the texels of an image.

use std::ops::{Add, Mul};

use glam::Vec2;
use openacre_mesh_core::Wrap;
use openacre_mesh_core::mesh::Layer;

use crate::{CornerId, Mesh, TriangleId};

/// A corner layer's value at barycentric weights.
pub(crate) fn interpolate<const N: usize>(
    mesh: &Mesh,
    layer: Layer<CornerId, [f32; N]>,
    triangle: TriangleId,
    weights: [f64; 3],
) -> [f32; N] {
    let values = triangle.corners().map(|corner| mesh.get(layer, corner));
    std::array::from_fn(|at| {
        (0..3)
            .map(|k| f64::from(values[k][at]) * weights[k])
            .sum::<f64>() as f32
    })
}

/// Filters as a GPU does. `texel` takes a column and a row.
pub(crate) fn bilinear<T: Add<Output = T> + Mul<f32, Output = T>>(
    size: [usize; 2],
    wrap: [Wrap; 2],
    uv: [f32; 2],
    texel: impl Fn(usize, usize) -> T,
) -> T {
    let place = Vec2::from(uv) * Vec2::from(size.map(|side| side as f32)) - 0.5;
    let place = place.clamp(Vec2::splat(-1e9), Vec2::splat(1e9));
    let (first, t) = (place.floor().as_ivec2(), place - place.floor());
    let index = |axis: usize, step| wrap[axis].apply(first[axis] + step, size[axis] as i32);
    let row = |y| texel(index(0, 0), y) * (1.0 - t.x) + texel(index(0, 1), y) * t.x;
    row(index(1, 0)) * (1.0 - t.y) + row(index(1, 1)) * t.y
}
