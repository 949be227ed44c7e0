//! Reads the colliders of `OMI_physics_body` and `OMI_physics_shape`, which Godot exports.

use serde_json::Value;

use crate::Collider;

/// A node's collider, given its `OMI_physics_body` and the document's `OMI_physics_shape`.
pub(super) fn collider(
    body: &Value,
    shapes: &Value,
    meshes: usize,
) -> Result<Option<Collider>, String> {
    // With no shape, or -1, it only gathers its children's.
    let Some(index) = body["collider"]["shape"]
        .as_f64()
        .filter(|&index| index >= 0.0)
    else {
        return Ok(None);
    };
    let shape = &shapes["shapes"][index as usize];
    let kind = shape["type"]
        .as_str()
        .ok_or_else(|| format!("shape {index} does not exist"))?;
    let details = &shape[kind];
    let length = |value: &Value, default: f64| match value {
        Value::Null => Ok(default),
        _ => value
            .as_f64()
            .filter(|it| (1e-9..=1e9).contains(it))
            .ok_or_else(|| format!("{value} is not a length")),
    };
    let mesh = || {
        let index = details["mesh"]
            .as_f64()
            .filter(|it| (0.0..meshes as f64).contains(it));
        index
            .map(|it| it as usize)
            .ok_or_else(|| format!("mesh {} does not exist", details["mesh"]))
    };
    // A tapered shape is read at its widest.
    let plain = length(&details["radius"], 0.5)?;
    let radius =
        length(&details["radiusTop"], plain)?.max(length(&details["radiusBottom"], plain)?);
    Ok(Some(match kind {
        "trimesh" => Collider::Mesh(mesh()?),
        "convex" => Collider::Hull(mesh()?),
        "box" => {
            let [x, y, z] = [0, 1, 2].map(|axis| length(&details["size"][axis], 1.0));
            Collider::Box([x?, y?, z?])
        }
        "sphere" => Collider::Capsule {
            radius,
            length: 0.0,
        },
        // The first draft had one `radius`, and counted the caps in the height.
        "capsule" if details["radius"].is_number() => Collider::Capsule {
            radius,
            length: (length(&details["height"], 2.0)? - 2.0 * radius).max(0.0),
        },
        "capsule" => Collider::Capsule {
            radius,
            length: length(&details["height"], 1.0)?,
        },
        "cylinder" => Collider::Cylinder {
            radius,
            height: length(&details["height"], 2.0)?,
        },
        _ => return Err(format!("the type {kind:.40?} is not known")),
    }))
}
