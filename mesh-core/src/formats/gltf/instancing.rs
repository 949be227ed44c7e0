//! Writes the children of a node as `EXT_mesh_gpu_instancing`, where that places the same meshes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::accessor::Component;
use super::writer::Builder;
use crate::{Matrix, Node, matrix};

pub(super) const EXTENSION: &str = "EXT_mesh_gpu_instancing";

/// The transforms of each node that draws its mesh many times. All can be decomposed.
pub(super) type Copies = BTreeMap<usize, Vec<Matrix>>;

/// The nodes that are left when such children are folded into their parents.
pub(super) fn fold(nodes: &[Node]) -> (Cow<'_, [Node]>, Copies) {
    let mut children = vec![Vec::new(); nodes.len()];
    for (at, node) in nodes.iter().enumerate() {
        node.parent
            .into_iter()
            .for_each(|parent| children[parent].push(at));
    }
    let is_square = |transform| matrix::decompose(transform).is_some();
    let (mut kept, mut copies) = (Vec::new(), Copies::new());
    let (mut places, mut is_folded) = (vec![0; nodes.len()], vec![false; nodes.len()]);
    for (at, node) in nodes.iter().enumerate() {
        if is_folded[at] {
            continue;
        }
        places[at] = kept.len();
        let mut node = Node {
            parent: node.parent.map(|parent| places[parent]),
            ..node.clone()
        };
        let mesh = children[at].first().and_then(|&child| nodes[child].mesh);
        let is_copy = |&child: &usize| {
            nodes[child].mesh == mesh
                && children[child].is_empty()
                && is_square(&nodes[child].local)
        };
        if node.mesh.is_none()
            && mesh.is_some()
            && is_square(&nodes[at].world)
            && children[at].iter().all(is_copy)
        {
            node.mesh = mesh;
            children[at]
                .iter()
                .for_each(|&child| is_folded[child] = true);
            copies.insert(
                kept.len(),
                children[at]
                    .iter()
                    .map(|&child| nodes[child].local)
                    .collect(),
            );
        }
        kept.push(node);
    }
    (kept.into(), copies)
}

/// A node's extension, for a mesh whose positions are measured from `origin`.
pub(super) fn write(builder: &mut Builder, copies: &[Matrix], origin: Option<[f64; 3]>) -> Value {
    let mut columns = [const { Vec::new() }; 3];
    for copy in copies {
        let (_, rotation, scale) = matrix::decompose(copy).expect("`fold` chose these");
        let translation = matrix::apply(copy, origin.unwrap_or_default());
        for (column, values) in columns
            .iter_mut()
            .zip([&translation[..], &rotation, &scale])
        {
            column.extend(
                values
                    .iter()
                    .flat_map(|&value| (value as f32).to_le_bytes()),
            );
        }
    }
    let [translation, rotation, scale] = [(0, "VEC3"), (1, "VEC4"), (2, "VEC3")].map(|(column, kind)| {
        let view = builder.push_view(None, |buffer| buffer.extend(&columns[column]));
        builder.push("accessors", json!({ "bufferView": view, "componentType": Component::F32 as u32, "count": copies.len(), "type": kind }))
    });
    builder.use_extension(EXTENSION);
    builder.extensions_required.insert(EXTENSION);
    json!({ "attributes": { "TRANSLATION": translation, "ROTATION": rotation, "SCALE": scale } })
}
