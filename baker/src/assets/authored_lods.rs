//! Finds the LODs that an artist put in a file: nodes named `rock_LOD0`, `rock_LOD1` and so on, each with
//! all below it. The readers give those names to the levels of `MSFT_lod` and of an FBX group too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use openacre_mesh_core::{Node, Scene};

use super::node_names::{is_helper, mesh_of};

/// The versions of one thing in a scene.
pub(super) struct LodGroup {
    /// From the finest, the nodes that have a mesh to draw. There are two levels or more, and none is empty.
    pub(super) levels: Vec<Vec<usize>>,
}

/// Tells groups apart: the parent of their nodes, unless those have several, and the rest of their name.
type Key = (Option<Option<usize>>, String);

/// Hides all but the finest level of each group, so that the others neither show nor collide.
pub(super) fn keep_finest_lods(scene: &mut Arc<Scene>) -> Vec<LodGroup> {
    let groups = groups_of(scene);
    if !groups.is_empty() {
        show_level(Arc::make_mut(scene), &groups, 0);
    }
    groups
}

fn groups_of(scene: &Scene) -> Vec<LodGroup> {
    let named: Vec<_> = scene.nodes.iter().map(Node::lod).collect();
    let mut siblings = BTreeMap::<Key, BTreeSet<u32>>::new();
    for (node, (stem, level)) in
        (scene.nodes.iter().zip(&named)).filter_map(|it| Some((it.0, it.1.clone()?)))
    {
        (siblings.entry((Some(node.parent), stem)).or_default()).insert(level);
    }
    // A plain `rock` is the finest, beside a `rock_LOD1`.
    let plain = |node: &Node| {
        let levels = siblings.get(&(Some(node.parent), node.name.clone()))?;
        let holds_them = node.name.is_empty() || levels.contains(&0);
        (!holds_them).then(|| (node.name.clone(), 0))
    };
    let named = scene
        .nodes
        .iter()
        .zip(named)
        .map(|(node, own)| own.or_else(|| plain(node)));
    let named: Vec<_> = named.collect();
    for (node, own) in scene.nodes.iter().zip(&named) {
        if let Some((stem, 0)) = own {
            (siblings
                .entry((Some(node.parent), stem.clone()))
                .or_default())
            .insert(0);
        }
    }

    let mut places: Vec<Option<(Key, u32)>> = Vec::new();
    let mut groups = BTreeMap::<Key, BTreeMap<u32, Vec<usize>>>::new();
    for (index, (node, own)) in scene.nodes.iter().zip(named).enumerate() {
        let inherited = node.parent.and_then(|parent| places[parent].clone());
        let place = inherited.or(own.map(|(stem, level)| {
            let has_siblings = siblings[&(Some(node.parent), stem.clone())].len() > 1;
            ((has_siblings.then_some(node.parent), stem), level)
        }));
        if let Some((key, level)) = place.clone()
            && mesh_of(node).is_some()
            && !is_helper(node)
        {
            (groups.entry(key).or_default().entry(level).or_default()).push(index);
        }
        places.push(place);
    }
    let groups = groups.into_values().filter_map(|levels| {
        let mut levels: Vec<_> = levels.into_values().collect();
        // Coarser levels are often hidden, so that editors do not draw them over the finest.
        levels[0].retain(|&node| scene.nodes[node].mesh.is_some());
        (levels.len() > 1 && !levels[0].is_empty()).then_some(LodGroup { levels })
    });
    groups.collect()
}

/// Shows this level of each group, or its last if it has fewer, and hides the others.
pub(super) fn show_level(scene: &mut Scene, groups: &[LodGroup], level: usize) {
    for group in groups {
        for (own, nodes) in group.levels.iter().enumerate() {
            for &node in nodes {
                let node = &mut scene.nodes[node];
                (node.mesh, node.hidden_mesh) = if own == level.min(group.levels.len() - 1) {
                    (mesh_of(node), None)
                } else {
                    (None, mesh_of(node))
                };
            }
        }
    }
}
