//! Splits an editor's scene into a prop for each node with a mesh, and entities.

use openacre_mesh_core::{Matrix, Node, matrix};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::{Objects, PlacedProp, Placer, Pose};
use crate::assets::node_names;
use crate::error::Fault;
use crate::source::{NodeEntities, PlacedScene};

pub(super) fn place<'a>(
    placed: &'a PlacedScene,
    placer: Placer<'a, '_>,
    objects: &mut Objects<'a>,
) -> Result<(), Fault> {
    let scene = placer.library.scene_of(placed);
    let root = Pose::new(placed.position, placed.rotation, placed.euler, placed.scale)
        .put_on_ground(placed.on_ground, placer.terrain)?;
    let (foot, root) = (root.foot, root.matrix());
    let choice = placed.cell_choice();
    let prefixed = |name: &str| {
        if placed.name.is_empty() {
            name.to_owned()
        } else {
            format!("{}/{name}", placed.name)
        }
    };
    let mut has_children = vec![false; scene.nodes.len()];
    scene
        .nodes
        .iter()
        .filter_map(|node| node.parent)
        .for_each(|parent| has_children[parent] = true);

    let mut names = Names::default();
    for ((node, body), has_children) in scene.nodes.iter().zip(&scene.bodies).zip(has_children) {
        let transform = matrix::multiply(&root, &node.world);
        let in_node = |fault: Fault| {
            Fault::new(
                fault.key,
                format!("node {:?}: {}", node.name, fault.message),
            )
        };
        if let Some(body) = body {
            let body = placer.body(prefixed(&node.name), body, &transform, choice);
            let mut body = body.map_err(in_node)?;
            body.foot = foot;
            objects.bodies.push(body);
        }
        if let Some(model) = node
            .mesh
            .filter(|_| node_names::is_drawn(node))
            .and_then(|mesh| scene.models[mesh].as_ref())
        {
            let prop = PlacedProp::with_choice(
                prefixed(&node.name).into(),
                model,
                &transform,
                choice,
                placer.grids,
            )
            .map_err(in_node)?;
            objects.props.push(PlacedProp {
                priority: placed.priority,
                foot,
                ..prop
            });
        }
        let extras = extras_of(node).map_err(in_node)?;
        let is_entity = match placed.entities {
            NodeEntities::Extras => !extras.is_empty(),
            NodeEntities::Empties => {
                !extras.is_empty()
                    || (node.mesh.or(node.hidden_mesh).is_none()
                        && node.collider.is_none()
                        && !has_children)
            }
            NodeEntities::None => false,
        };
        if is_entity {
            let id = prefixed(&text_of(&extras, "id").unwrap_or_else(|| names.unique(&node.name)));
            let class = text_of(&extras, "class")
                .or_else(|| text_of(&extras, "type"))
                .unwrap_or_default();
            objects.entities.push(
                placer
                    .entity(
                        id,
                        &class,
                        Pose {
                            foot,
                            ..pose_of(&transform)
                        },
                        extras.into(),
                        choice,
                    )
                    .map_err(in_node)?,
            );
        }
    }
    objects.warnings.extend(names.first_repeat.map(|name| {
        format!(
            "several nodes are named {:?}, so their entity ids depend on their order; give each an `id` in its extras",
            prefixed(&name)
        )
    }));
    Ok(())
}

/// Editors do not keep node names unique, so repeats are numbered.
#[derive(Default)]
struct Names<'a> {
    uses: FxHashMap<&'a str, u32>,
    first_repeat: Option<String>,
}

impl<'a> Names<'a> {
    fn unique(&mut self, name: &'a str) -> String {
        let name = if name.is_empty() { "node" } else { name };
        let uses = self.uses.entry(name).or_default();
        *uses += 1;
        if *uses == 1 {
            return name.to_owned();
        }
        self.first_repeat.get_or_insert_with(|| name.to_owned());
        format!("{name}#{uses}")
    }
}

/// glTF allows extras that are not an object. They are kept under the key `value`.
fn extras_of(node: &Node) -> Result<Map<String, Value>, Fault> {
    let extras = serde_json::from_str(node.extras.as_deref().unwrap_or("null"));
    Ok(
        match extras
            .map_err(|cause| Fault::new("file", format!("its extras are not JSON: {cause}")))?
        {
            Value::Null => Map::new(),
            Value::Object(extras) => extras,
            other => Map::from_iter([("value".to_owned(), other)]),
        },
    )
}

fn text_of(extras: &Map<String, Value>, key: &str) -> Option<String> {
    match extras.get(key)? {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A sheared transform keeps its x axis and the plane of its x and y axes. A flat one keeps only
/// its position and the lengths of its axes.
fn pose_of(transform: &Matrix) -> Pose {
    let dot = |a: [f64; 4], b: [f64; 4]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let without = |a: [f64; 4], b: [f64; 4]| {
        [0, 1, 2, 3].map(|axis| a[axis] - b[axis] * dot(a, b) / dot(b, b))
    };
    let [x, y, z, translation] = *transform;
    let upright = without(y, x);
    let squared = [x, upright, without(without(z, x), upright), translation];
    let (position, rotation, scale) = matrix::decompose(&squared).unwrap_or((
        [translation[0], translation[1], translation[2]],
        [0.0, 0.0, 0.0, 1.0],
        [x, y, z].map(|axis| dot(axis, axis).sqrt()),
    ));
    Pose {
        position,
        rotation,
        scale,
        foot: None,
    }
}
