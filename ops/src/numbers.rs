//! Checks of settings that hold lengths and points, and angles that are exact at right angles.

use glam::{DQuat, DVec3};

use crate::Error;

/// Past this, a square of a length times a few more would leave the range of `f64`.
const MAX_LENGTH: f64 = 1e15;

pub(crate) fn positive<const N: usize>(name: &'static str, values: [f64; N]) -> Result<(), Error> {
    let allowed = values.iter().all(|x| (1e-12..=MAX_LENGTH).contains(x));
    Error::check_setting(
        allowed,
        name,
        listed(&values),
        "above 0, and from 1e-12 to 1e15",
    )
}

/// Each of either sign.
pub(crate) fn not_zero<const N: usize>(name: &'static str, values: [f64; N]) -> Result<(), Error> {
    let allowed = positive(name, values.map(f64::abs)).is_ok();
    Error::check_setting(
        allowed,
        name,
        listed(&values),
        "from 1e-12 to 1e15 in size, of either sign",
    )
}

pub(crate) fn not_negative(name: &'static str, value: f64) -> Result<(), Error> {
    Error::check_setting(
        (0.0..=MAX_LENGTH).contains(&value),
        name,
        value,
        "from 0 to 1e15",
    )
}

pub(crate) fn finite(name: &'static str, values: &[f64]) -> Result<(), Error> {
    match values
        .iter()
        .find(|x| !(0.0..=MAX_LENGTH).contains(&x.abs()))
    {
        Some(value) => Error::check_setting(false, name, value, "from -1e15 to 1e15"),
        None => Ok(()),
    }
}

pub(crate) fn direction(name: &'static str, value: [f64; 3]) -> Result<DVec3, Error> {
    let unit = DVec3::from(value).try_normalize();
    Error::check_setting(
        unit.is_some(),
        name,
        listed(&value),
        "a direction with some length",
    )?;
    Ok(unit.unwrap_or_default())
}

fn listed(values: &[f64]) -> String {
    match values {
        [only] => format!("{only:?}").trim_end_matches(".0").to_owned(),
        _ => format!("{values:?}"),
    }
}

/// Exactly 0 and ±1 at multiples of 90°, so that turned boxes stay flush.
pub(crate) fn sin_cos(degrees: f64) -> (f64, f64) {
    let quarters = (degrees / 90.0).round();
    let (sin, cos) = libm::sincos((degrees - 90.0 * quarters).to_radians());
    match quarters.rem_euclid(4.0) as u8 {
        0 => (sin, cos),
        1 => (cos, 0.0 - sin),
        2 => (0.0 - sin, -cos),
        _ => (-cos, sin),
    }
}

/// Degrees about x, y and z. The turn about z comes first, then x, then y.
pub(crate) fn rotation(euler: [f64; 3]) -> glam::DMat3 {
    let [(sx, cx), (sy, cy), (sz, cz)] = euler.map(sin_cos);
    let matrix = |columns| glam::DMat3::from_cols_array_2d(&columns);
    matrix([[cy, 0.0, -sy], [0.0, 1.0, 0.0], [sy, 0.0, cy]])
        * matrix([[1.0, 0.0, 0.0], [0.0, cx, sx], [0.0, -sx, cx]])
        * matrix([[cz, sz, 0.0], [-sz, cz, 0.0], [0.0, 0.0, 1.0]])
}

/// The quaternion of three unit axes that are square to each other and right-handed.
pub(crate) fn quaternion([x, y, z]: [DVec3; 3]) -> [f64; 4] {
    DQuat::from_mat3(&glam::DMat3::from_cols(x, y, z))
        .normalize()
        .to_array()
}
