//! Writes skins and morph targets. glTF wants a mesh as it is before they act, so the saved pose is undone.

use std::ops::Range;

use glam::{DVec3, Vec3};
use serde_json::{Value, json};

use super::accessor::Component;
use super::mesh_writer::{ARRAY_BUFFER, bounds_of, push_floats};
use super::skin::is_at_rest;
use super::writer::{Builder, set_extras};
use crate::motion::blend_joints;
use crate::{Error, IndexedMesh, Matrix, Node, RenderMesh, Scene, heaviest_joints, matrix};

/// What a skin does to a mesh in the saved pose.
pub(super) struct Binding {
    /// Each joint's transform, in the space of the node that has the mesh.
    joints: Vec<Matrix>,
}

impl Binding {
    pub(super) fn of(node: &Node, scene: &Scene) -> Option<Self> {
        let mesh = &scene.meshes[node.mesh.or(node.hidden_mesh)?];
        let skin = &scene.skins[node.skin.filter(|_| !mesh.joint_weights.is_empty())?];
        let from_world = matrix::inverse(&node.world)?;
        let joint = |(joint, inverse): &(usize, Matrix)| {
            matrix::multiply(
                &from_world,
                &matrix::multiply(&scene.nodes[*joint].world, inverse),
            )
        };
        Some(Self {
            joints: skin.joints.iter().map(joint).collect(),
        })
    }
}

/// Takes the skin's pose and then the morph targets' weights out of the buffers.
pub(super) fn undo_pose(render: &mut RenderMesh, mesh: &IndexedMesh, binding: Option<&Binding>) {
    let posed = binding.filter(|it| !it.joints.iter().all(is_at_rest));
    let weighted: Vec<_> = mesh
        .morph_targets
        .iter()
        .filter(|it| it.weight != 0.0)
        .collect();
    for (at, source) in render.sources.iter().map(|&it| it as usize).enumerate() {
        let blend = posed.and_then(|it| blend_joints(&mesh.joint_weights[source], &it.joints));
        if let Some(back) = blend.as_ref().and_then(matrix::inverse) {
            render.positions[at] = matrix::apply(&back, render.positions[at]);
            if let Some(normal) = render.normals.get_mut(at) {
                *normal = matrix::turn(&matrix::normal_part(&back), *normal);
            }
            if let Some([x, y, z, _]) = render.tangents.get_mut(at) {
                [*x, *y, *z] = matrix::turn(&matrix::linear_part(&back), [*x, *y, *z]);
            }
        }
        let mut turn = Vec3::ZERO;
        for target in &weighted {
            let shifts = &target.shifts[source];
            let shift = Vec3::from_slice(shifts).as_dvec3() * target.weight;
            render.positions[at] = (DVec3::from(render.positions[at]) - shift).into();
            turn += Vec3::from_slice(&shifts[3..]) * target.weight as f32;
        }
        if let Some(normal) = render.normals.get_mut(at).filter(|_| turn != Vec3::ZERO) {
            // The normal was a unit vector plus `turn`, and was then normalised: this is its length before.
            let along = Vec3::from(*normal).dot(turn);
            let length = along
                + (along * along + 1.0 - turn.length_squared())
                    .max(0.0)
                    .sqrt();
            *normal = (Vec3::from(*normal) * length - turn)
                .normalize_or((*normal).into())
                .into();
        }
    }
}

/// Adds the joints, weights and morph targets of some vertices to their primitive.
pub(super) fn write_vertices(
    builder: &mut Builder,
    primitive: &mut Value,
    (render, span): (&RenderMesh, Range<usize>),
    mesh: &IndexedMesh,
    binding: Option<&Binding>,
) {
    let sources = || render.sources[span.clone()].iter().map(|&it| it as usize);
    if let Some(binding) = binding {
        let sound = |source: usize| {
            let influences = mesh.joint_weights[source]
                .map(|[joint, weight]| [joint.floor(), weight].map(f64::from));
            let known = influences
                .into_iter()
                .filter(|it| (0.0..binding.joints.len() as f64).contains(&it[0]));
            let mut weights = heaviest_joints(known, usize::MAX);
            // Every vertex needs a joint.
            weights[0][1] = if weights[0][1] == 0.0 {
                1.0
            } else {
                weights[0][1]
            };
            weights
        };
        let all: Vec<_> = sources().map(sound).collect();
        for set in 0..1 + usize::from(all.iter().any(|it| it[4][1] > 0.0)) {
            let column = |part: usize| {
                all.iter()
                    .map(move |it| [0, 1, 2, 3].map(|at| it[4 * set + at][part]))
            };
            let view = builder.push_view(Some(ARRAY_BUFFER), |buffer| {
                buffer.extend(
                    column(0)
                        .flatten()
                        .flat_map(|joint| (joint as u16).to_le_bytes()),
                );
            });
            let joints = json!({ "bufferView": view, "componentType": Component::U16 as u32, "count": all.len(), "type": "VEC4" });
            primitive["attributes"][format!("JOINTS_{set}")] =
                builder.push("accessors", joints).into();
            primitive["attributes"][format!("WEIGHTS_{set}")] =
                push_floats(builder, column(1), json!({}));
        }
    }
    let mut targets = Vec::new();
    for target in &mesh.morph_targets {
        let part =
            |first: usize| sources().map(move |it| Vec3::from_slice(&target.shifts[it][first..]));
        let mut entry = json!({ "POSITION": push_floats(builder, part(0).map(Into::into), bounds_of(part(0))) });
        if !render.normals.is_empty() && part(3).any(|it| it != Vec3::ZERO) {
            entry["NORMAL"] = push_floats(builder, part(3).map(Into::into), json!({}));
        }
        targets.push(entry);
    }
    if !targets.is_empty() {
        primitive["targets"] = targets.into();
    }
}

pub(super) fn write_skins(builder: &mut Builder, scene: &Scene) -> Result<(), Error> {
    for skin in &scene.skins {
        let cells = skin.joints.iter().flat_map(|it| it.1.as_flattened());
        let cells: Vec<_> = cells.map(|&it| it as f32).collect();
        let mut entry = json!({
            "joints": Vec::from_iter(skin.joints.iter().map(|it| it.0)),
            "inverseBindMatrices": push_numbers(builder, &cells, 16, json!({})),
        });
        if !skin.name.is_empty() {
            entry["name"] = skin.name.as_str().into();
        }
        set_extras(&mut entry, &skin.extras).map_err(|it| it.within("a skin"))?;
        builder.push("skins", entry);
    }
    Ok(())
}

/// Adds an accessor that is no vertex attribute, with `width` numbers to an element.
pub(super) fn push_numbers(
    builder: &mut Builder,
    numbers: &[f32],
    width: usize,
    mut accessor: Value,
) -> usize {
    accessor["count"] = (numbers.len() / width).into();
    accessor["type"] = super::accessor::type_name(width).into();
    accessor["componentType"] = (Component::F32 as u32).into();
    let fill = |buffer: &mut Vec<u8>| buffer.extend(numbers.iter().flat_map(|it| it.to_le_bytes()));
    accessor["bufferView"] = builder.push_view(None, fill).into();
    builder.push("accessors", accessor)
}
