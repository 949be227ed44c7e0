//! Unreal's text for a transform, as a DataTable exports it:
//! `(Rotation=(X=0,Y=0,Z=0,W=1),Translation=(X=1,Y=2,Z=3),Scale3D=(X=1,Y=1,Z=1))`.

use glam::{DMat4, DQuat, DVec3, DVec4};

use super::attributes::rotator;

const AXES: [&str; 3] = ["x", "y", "z"];

/// A 4 by 4 matrix in Unreal's space. What is left out has its default, as Unreal writes it.
/// The error is what to say after the cell's text.
pub(super) fn transform(cell: &str) -> Result<[f64; 16], String> {
    let text = cell.replace(char::is_whitespace, "").to_lowercase();
    let inner = text.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let inner = inner.ok_or("is not a transform in brackets")?;
    let (mut rotation, mut translation, mut scale) = (DQuat::IDENTITY, [0.0; 3], [1.0; 3]);
    for member in inner.split_terminator(')') {
        let member = member.trim_start_matches(',');
        match member.split_once("=(") {
            Some(("translation" | "location", parts)) => {
                translation = named(parts, AXES, [0.0; 3])?
            }
            Some(("scale3d" | "scale", parts)) => scale = named(parts, AXES, [1.0; 3])?,
            Some(("rotation", parts)) => rotation = turn(parts)?,
            _ => {
                return Err(format!(
                    "has {member:.30?}, which is not its Rotation, Translation or Scale3D"
                ));
            }
        }
    }
    let [scale, translation] = [scale, translation].map(DVec3::from);
    Ok(DMat4::from_scale_rotation_translation(scale, rotation, translation).to_cols_array())
}

fn turn(parts: &str) -> Result<DQuat, String> {
    let angles = ["pitch", "yaw", "roll"];
    if angles.iter().any(|angle| parts.starts_with(angle)) {
        return named(parts, angles, [0.0; 3]).map(rotator);
    }
    let parts = named(parts, ["x", "y", "z", "w"], [0.0, 0.0, 0.0, 1.0])?;
    if !(0.9..=1.1).contains(&DVec4::from(parts).length()) {
        return Err(format!(
            "turns by {parts:?}, which is not a quaternion of length 1"
        ));
    }
    Ok(DQuat::from_array(parts).normalize())
}

/// Reads `x=1,z=3` over some defaults.
fn named<const N: usize>(
    parts: &str,
    names: [&str; N],
    mut values: [f64; N],
) -> Result<[f64; N], String> {
    for part in parts.split_terminator(',') {
        let read = || {
            let (name, number) = part.split_once('=')?;
            let number = number.parse().ok().filter(|it: &f64| it.is_finite())?;
            Some((names.iter().position(|&it| it == name)?, number))
        };
        let (at, number) = read().ok_or_else(|| {
            format!("has {part:.30?}, which is not a number for one of {names:?}")
        })?;
        values[at] = number;
    }
    Ok(values)
}
