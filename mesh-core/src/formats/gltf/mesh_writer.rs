//! Writes one mesh as glTF primitives, one for each material.

use glam::{DVec3, Vec3};
use serde_json::{Value, json};

use super::MAX_UV_SETS;
use super::accessor::Component;
use super::motion_writer::{self, Binding};
use super::writer::{Builder, set_extras};
use crate::formats::faces::unit_or_zero;
use crate::{Error, IndexedMesh, RenderMesh, RenderPart, Scene};

pub(super) const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

#[derive(Clone, Copy)]
pub(super) struct Written {
    pub(super) index: usize,
    /// What was subtracted from the positions, and a node must add back.
    pub(super) origin: Option<[f64; 3]>,
}

/// `None` for a mesh with no triangles, which glTF cannot hold.
pub(super) fn write_mesh(
    builder: &mut Builder,
    mesh: &IndexedMesh,
    may_shift: bool,
    binding: Option<&Binding>,
    scene: &Scene,
) -> Result<Option<Written>, Error> {
    if mesh.triangles.is_empty() {
        return Ok(None);
    }
    let mut render = mesh.to_written();
    motion_writer::undo_pose(&mut render, mesh, binding);
    let origin = local_origin(mesh)
        .filter(|_| may_shift && binding.is_none() && mesh.morph_targets.is_empty());
    let mut primitives = Vec::new();
    for part in &render.parts {
        let mut primitive =
            write_primitive(builder, &render, part, origin.unwrap_or_default(), scene)?;
        motion_writer::write_vertices(
            builder,
            &mut primitive,
            (&render, part.vertices.clone()),
            mesh,
            binding,
        );
        primitives.push(primitive);
    }
    let mut entry = json!({ "primitives": primitives });
    if mesh.morph_targets.iter().any(|it| it.weight != 0.0) {
        entry["weights"] = mesh.morph_targets.iter().map(|it| it.weight).collect();
    }
    if !mesh.name.is_empty() {
        entry["name"] = mesh.name.as_str().into();
    }
    set_extras(&mut entry, &mesh.extras)
        .map_err(|it| it.within(format_args!("mesh {:?}", mesh.name)))?;
    Ok(Some(Written {
        index: builder.push("meshes", entry),
        origin,
    }))
}

/// A point in a mesh that lies further from the origin than it is wide, if `f32` would round it.
fn local_origin(mesh: &IndexedMesh) -> Option<[f64; 3]> {
    let bounds = mesh.bounds()?;
    let center = DVec3::from(bounds.center()).round();
    let is_far = center.abs().max_element() > DVec3::from(bounds.size()).max_element();
    let is_exact = || {
        mesh.positions
            .as_flattened()
            .iter()
            .all(|&x| f64::from(x as f32) == x)
    };
    (is_far && !is_exact()).then_some(center.into())
}

fn write_primitive(
    builder: &mut Builder,
    mesh: &RenderMesh,
    part: &RenderPart,
    origin: [f64; 3],
    scene: &Scene,
) -> Result<Value, Error> {
    let span = || part.vertices.clone();
    let positions = mesh.positions[span()]
        .iter()
        .map(|&point| (DVec3::from(point) - DVec3::from(origin)).as_vec3());
    if !positions.clone().all(Vec3::is_finite) {
        return Err(Error::too_large(
            "a mesh is too wide for glTF's 32-bit positions",
        ));
    }
    let limits = bounds_of(positions.clone());
    let mut attributes =
        json!({ "POSITION": push_floats(builder, positions.map(Into::into), limits) });

    let unit = |[x, y, z]: [f32; 3]| unit_or_zero([x, y, z].map(f64::from));
    if let Some(normals) = mesh.normals.get(span()) {
        attributes["NORMAL"] = push_floats(
            builder,
            normals.iter().map(|&normal| unit(normal)),
            json!({}),
        );
        if let Some(tangents) = mesh
            .tangents
            .get(span())
            .filter(|all| all.iter().all(|tangent| tangent[..3] != [0.0; 3]))
        {
            let tangents = tangents
                .iter()
                .map(|&[x, y, z, w]| Vec3::from(unit([x, y, z])).extend(w.signum()).to_array());
            attributes["TANGENT"] = push_floats(builder, tangents, json!({}));
        }
    }
    // White throughout is what a mesh gets where it was joined to a coloured one. But sets are
    // numbered without gaps, so a later one needs the first.
    let first = mesh.colors.get(span());
    if first.is_some_and(|all| all.iter().any(|&it| it != [1.0; 4]))
        || !mesh.extra_colors.is_empty()
    {
        let colors = span().map(|vertex| {
            let color = mesh.colors.get(vertex).unwrap_or(&[1.0; 4]);
            color.map(|level| level.clamp(0.0, 1.0))
        });
        attributes["COLOR_0"] = push_floats(builder, colors, json!({}));
    }
    for (set, colors) in (1..).zip(&mesh.extra_colors) {
        let colors = colors[span()].iter().copied();
        attributes[format!("COLOR_{set}")] = push_floats(builder, colors, json!({}));
    }
    // A primitive must have every UV set that its material names.
    let textures = part
        .material
        .into_iter()
        .flat_map(|index| scene.materials[index as usize].all_textures());
    let sets = textures
        .map(|texture| texture.uv_set as usize + 1)
        .fold(mesh.uvs.len(), usize::max);
    if sets > MAX_UV_SETS {
        return Err(Error::too_large(format!(
            "a mesh has {sets} UV sets; the limit is {MAX_UV_SETS}"
        )));
    }
    for set in 0..sets {
        let uvs = span().map(|vertex| mesh.uvs.get(set).map_or([0.0; 2], |uvs| uvs[vertex]));
        attributes[format!("TEXCOORD_{set}")] = push_floats(builder, uvs, json!({}));
    }

    let mut primitive =
        json!({ "attributes": attributes, "indices": push_indices(builder, mesh, part) });
    if let Some(material) = part.material {
        primitive["material"] = material.into();
    }
    Ok(primitive)
}

/// An accessor's `min` and `max`.
pub(super) fn bounds_of(points: impl Iterator<Item = Vec3>) -> Value {
    let widen = |(low, high): (Vec3, Vec3), point| (low.min(point), high.max(point));
    let (low, high) = points.fold((Vec3::MAX, Vec3::MIN), widen);
    json!({ "min": low.to_array(), "max": high.to_array() })
}

pub(super) fn push_floats<const N: usize>(
    builder: &mut Builder,
    values: impl ExactSizeIterator<Item = [f32; N]>,
    mut accessor: Value,
) -> Value {
    accessor["count"] = values.len().into();
    accessor["type"] = format!("VEC{N}").into();
    accessor["componentType"] = (Component::F32 as u32).into();
    let fill = |buffer: &mut Vec<u8>| {
        values
            .for_each(|value| buffer.extend_from_slice(value.map(f32::to_le_bytes).as_flattened()))
    };
    accessor["bufferView"] = builder.push_view(Some(ARRAY_BUFFER), fill).into();
    builder.push("accessors", accessor).into()
}

fn push_indices(builder: &mut Builder, mesh: &RenderMesh, part: &RenderPart) -> usize {
    let indices = mesh.indices[part.indices.clone()]
        .iter()
        .map(|&index| index - part.vertices.start as u32);
    // The index 65,535 is reserved for restarting strips.
    let component = if part.vertices.len() <= 65_535 {
        Component::U16
    } else {
        Component::U32
    };
    let view = builder.push_view(Some(ELEMENT_ARRAY_BUFFER), |buffer| match component {
        Component::U16 => buffer.extend(indices.flat_map(|index| (index as u16).to_le_bytes())),
        _ => buffer.extend(indices.flat_map(u32::to_le_bytes)),
    });
    builder.push("accessors", json!({ "bufferView": view, "componentType": component as u32, "count": part.indices.len(), "type": "SCALAR" }))
}
