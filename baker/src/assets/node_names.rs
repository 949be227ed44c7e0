//! What a node's name asks for, by Unreal's prefixes and Godot's suffixes.

use openacre_mesh_core::{Node, Scene};

use crate::source::Collision;

const UNREAL_PREFIXES: [(&str, Collision); 4] = [
    ("UCX_", Collision::Hull),
    ("UBX_", Collision::Box),
    ("USP_", Collision::Sphere),
    ("UCP_", Collision::Capsule),
];
/// Each with its collision, and whether the mesh is drawn too. The first that fits counts.
const GODOT_SUFFIXES: [(&str, Option<Collision>, bool); 7] = [
    ("colonly", Some(Collision::Mesh), false),
    ("convcolonly", Some(Collision::Hull), false),
    ("col", Some(Collision::Mesh), true),
    ("convcol", Some(Collision::Hull), true),
    ("rigid", Some(Collision::Hull), true),
    ("navmesh", None, false),
    ("occonly", None, false),
];

/// Godot takes a suffix in any letter case: after `-` or `_` at the end, before any number that marks
/// a copy, or after `$` anywhere.
pub(crate) fn has_suffix(name: &str, suffix: &str) -> bool {
    let is_numbering = |it: char| it.is_ascii_digit() || it <= ' ' || it == '.' || it == '_';
    let name = name.trim_end_matches(is_numbering).as_bytes();
    let after = |marks: &[u8], word: &[u8]| {
        marks.contains(&word[0]) && word[1..].eq_ignore_ascii_case(suffix.as_bytes())
    };
    let mut words = name.windows(suffix.len() + 1);
    words.clone().any(|word| after(b"$", word))
        || words.next_back().is_some_and(|it| after(b"-_", it))
}

/// A helper is often hidden, and helps all the same.
pub(crate) fn mesh_of(node: &Node) -> Option<usize> {
    node.mesh.or(node.hidden_mesh)
}

/// The kind of shape, and the name of the node that it stands for.
pub(crate) fn unreal_collision(node: &Node) -> Option<(Collision, &str)> {
    let named = |&(prefix, kind): &(&str, _)| {
        let (start, rest) = node.name.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then_some((kind, rest))
    };
    mesh_of(node).and(UNREAL_PREFIXES.iter().find_map(named))
}

fn godot(name: &str) -> Option<(Option<Collision>, bool)> {
    let found = GODOT_SUFFIXES.iter().find(|it| has_suffix(name, it.0));
    found.map(|&(_, collision, is_drawn)| (collision, is_drawn))
}

/// The suffixes that leave a mesh drawn also count on the mesh's own name.
pub(crate) fn godot_collision(node: &Node, scene: &Scene) -> Option<Collision> {
    let mesh = &scene.meshes[mesh_of(node)?];
    let on_mesh = || godot(&mesh.name).filter(|&(_, is_drawn)| is_drawn);
    godot(&node.name).or_else(on_mesh)?.0
}

/// Whether its mesh is only for collision, navigation or the like.
pub(crate) fn is_helper(node: &Node) -> bool {
    unreal_collision(node).is_some() || godot(&node.name).is_some_and(|(_, is_drawn)| !is_drawn)
}

pub(crate) fn is_drawn(node: &Node) -> bool {
    node.mesh.is_some() && !is_helper(node)
}

/// The scene without the nodes marked `-noimp` and all below them; `None` if it has none.
pub(crate) fn without_ignored(scene: &Scene) -> Option<Scene> {
    let is_ignored = |node: &Node| has_suffix(&node.name, "noimp");
    if !scene.nodes.iter().any(is_ignored) {
        return None;
    }
    let mut kept = scene.clone();
    let mut indices: Vec<Option<usize>> = Vec::new();
    for mut node in std::mem::take(&mut kept.nodes) {
        let parent = node.parent.map(|parent| indices[parent]);
        if is_ignored(&node) || parent == Some(None) {
            indices.push(None);
        } else {
            node.parent = parent.flatten();
            indices.push(Some(kept.nodes.len()));
            kept.nodes.push(node);
        }
    }
    Some(kept)
}
