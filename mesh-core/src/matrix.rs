//! Affine transforms as plain arrays.

use glam::{DMat3, DMat4, DQuat, DVec3};

/// An affine transform as four columns, as in glTF: the last column holds the translation.
pub type Matrix = [[f64; 4]; 4];

/// The transform that changes nothing.
pub const IDENTITY: Matrix = [
    [1.0, 0.0, 0.0, 0.0],
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 1.0, 0.0],
    [0.0, 0.0, 0.0, 1.0],
];

/// The quaternion that turns nothing.
pub const NO_ROTATION: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

/// Scales, then rotates, then translates. The quaternion `[x, y, z, w]` is normalised first; one of
/// zero length means no rotation.
pub fn compose(translation: [f64; 3], rotation: [f64; 4], scale: [f64; 3]) -> Matrix {
    let rotation = glam::DVec4::from(rotation)
        .try_normalize()
        .map_or(DQuat::IDENTITY, DQuat::from_vec4);
    DMat4::from_scale_rotation_translation(scale.into(), rotation, translation.into())
        .to_cols_array_2d()
}

/// The translation, rotation and scale that [`compose`] turns into this transform. A mirror gives a
/// negative x scale. `None` if the transform shears or flattens.
pub fn decompose(transform: &Matrix) -> Option<([f64; 3], [f64; 4], [f64; 3])> {
    let linear = linear_part(transform);
    let [x, y, z] = [
        linear.x_axis.try_normalize()?,
        linear.y_axis.try_normalize()?,
        linear.z_axis.try_normalize()?,
    ];
    // Matrices saved from `f32` are square to about 1e-7.
    if x.dot(y).abs().max(y.dot(z).abs()).max(z.dot(x).abs()) > 1e-6 {
        return None;
    }
    let sign = linear.determinant().signum();
    let rotation = DQuat::from_mat3(&DMat3::from_cols(x * sign, y, z)).normalize();
    let scale = [
        linear.x_axis.length() * sign,
        linear.y_axis.length(),
        linear.z_axis.length(),
    ];
    let [x, y, z, _] = transform[3];
    Some(([x, y, z], rotation.to_array(), scale))
}

/// The quaternion of turns by these degrees about z, then x, then y; the same bits on every platform.
pub fn quaternion(degrees: [f64; 3]) -> [f64; 4] {
    let [(sx, cx), (sy, cy), (sz, cz)] =
        degrees.map(|angle| libm::sincos(angle.to_radians() / 2.0));
    [
        cy * sx * cz + sy * cx * sz,
        sy * cx * cz - cy * sx * sz,
        cy * cx * sz - sy * sx * cz,
        cy * cx * cz + sy * sx * sz,
    ]
}

/// The transform that applies `inner`, then `outer`.
pub fn multiply(outer: &Matrix, inner: &Matrix) -> Matrix {
    (DMat4::from_cols_array_2d(outer) * DMat4::from_cols_array_2d(inner)).to_cols_array_2d()
}

/// The transform that undoes this one; `None` if it flattens.
pub fn inverse(transform: &Matrix) -> Option<Matrix> {
    let inverse = glam::DMat4::from_cols_array_2d(transform).try_inverse()?;
    inverse.is_finite().then(|| inverse.to_cols_array_2d())
}

/// Transforms a point.
#[inline]
pub fn apply(transform: &Matrix, [x, y, z]: [f64; 3]) -> [f64; 3] {
    let [a, b, c, d] = transform;
    std::array::from_fn(|i| a[i] * x + b[i] * y + c[i] * z + d[i])
}

/// Whether the transform turns right-handed shapes into left-handed ones.
pub fn mirrors(transform: &Matrix) -> bool {
    linear_part(transform).determinant() < 0.0
}

pub(crate) fn linear_part(transform: &Matrix) -> DMat3 {
    DMat3::from_mat4(DMat4::from_cols_array_2d(transform))
}

/// Turns normals, up to length. Cofactors stand in for the inverse, which a flat transform lacks.
pub(crate) fn normal_part(transform: &Matrix) -> DMat3 {
    let DMat3 {
        x_axis,
        y_axis,
        z_axis,
    } = linear_part(transform);
    let cofactors = DMat3::from_cols(
        y_axis.cross(z_axis),
        z_axis.cross(x_axis),
        x_axis.cross(y_axis),
    );
    if mirrors(transform) {
        -cofactors
    } else {
        cofactors
    }
}

/// Turns a direction and restores its length. Zero stays zero.
pub(crate) fn turn(linear: &DMat3, direction: [f32; 3]) -> [f32; 3] {
    (*linear * DVec3::from(direction.map(f64::from)))
        .normalize_or_zero()
        .as_vec3()
        .to_array()
}
