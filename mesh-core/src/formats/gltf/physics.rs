//! The colliders of `OMI_physics_body` and `OMI_physics_shape`, which Godot exports.

use serde_json::{Value, json};

use crate::Collider;
use crate::formats::text::quoted;

/// A node's collider, given its `OMI_physics_body` and the document's `OMI_physics_shape`.
pub(super) fn collider(
    body: &Value,
    shapes: &Value,
    meshes: usize,
) -> Result<Option<Collider>, String> {
    // With no shape, or -1, it only gathers its children's.
    let Some(shape_index) = body["collider"]["shape"]
        .as_f64()
        .filter(|&index| index >= 0.0)
    else {
        return Ok(None);
    };
    let shape = &shapes["shapes"][shape_index as usize];
    let kind = shape["type"]
        .as_str()
        .ok_or_else(|| format!("shape {shape_index} does not exist"))?;
    if !["trimesh", "convex", "box", "sphere", "capsule", "cylinder"].contains(&kind) {
        return Err(format!("the type {} is not known", quoted(kind)));
    }
    let details = &shape[kind];
    // A shape may be large, and many nodes may use it, so a message holds only a number of it.
    let from = |least: f64, value: &Value, default: f64| match value.as_f64() {
        None if value.is_null() => Ok(default),
        None => Err("a length is not a number".to_owned()),
        Some(length) if (least..=1e9).contains(&length) => Ok(length),
        Some(length) => Err(format!("{length} is not a length")),
    };
    let length = |value: &Value, default: f64| from(1e-9, value, default);
    let mesh = || {
        let index = details["mesh"]
            .as_f64()
            .filter(|it| (0.0..meshes as f64).contains(it));
        index
            .map(|it| it as usize)
            .ok_or_else(|| format!("the mesh of shape {shape_index} does not exist"))
    };
    // A tapered shape is read at its widest.
    let plain = length(&details["radius"], 0.5)?;
    let radius = from(0.0, &details["radiusTop"], plain)?;
    let radius = radius.max(from(0.0, &details["radiusBottom"], plain)?);
    if radius < 1e-9 {
        return Err("it has no radius".into());
    }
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
            length: from(0.0, &details["height"], 1.0)?,
        },
        _ => Collider::Cylinder {
            radius,
            height: length(&details["height"], 2.0)?,
        },
    }))
}

/// A collider as one of `OMI_physics_shape`'s shapes, in the form that Godot writes. `index_of` gives
/// a mesh's place in the file, unless it is empty.
pub(super) fn shape(
    collider: Collider,
    index_of: impl Fn(usize) -> Option<usize>,
) -> Option<Value> {
    let (kind, details) = match collider {
        Collider::Mesh(mesh) => ("trimesh", json!({ "mesh": index_of(mesh)? })),
        Collider::Hull(mesh) => ("convex", json!({ "mesh": index_of(mesh)? })),
        Collider::Box(size) => ("box", json!({ "size": size })),
        Collider::Capsule {
            radius,
            length: 0.0,
        } => ("sphere", json!({ "radius": radius })),
        Collider::Capsule { radius, length } => {
            let height = length + 2.0 * radius;
            ("capsule", json!({ "radius": radius, "height": height }))
        }
        Collider::Cylinder { radius, height } => {
            ("cylinder", json!({ "radius": radius, "height": height }))
        }
    };
    Some(json!({ "type": kind, kind: details }))
}
