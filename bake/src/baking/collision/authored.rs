//! Finds the collision that an artist put in a file: glTF physics shapes, and meshes named as Unreal
//! and Godot ask.

use openacre_mesh_core::{Collider, Node, Scene};
use openacre_ops as ops;
use rustc_hash::FxHashSet;

use super::Shape;
use crate::source::Collision;

const UNREAL_PREFIXES: [(&str, Collision); 4] = [
    ("UCX_", Collision::Hull),
    ("UBX_", Collision::Box),
    ("USP_", Collision::Sphere),
    ("UCP_", Collision::Capsule),
];
/// Each with whether the mesh is drawn too.
const GODOT_SUFFIXES: [(&str, Collision, bool); 4] = [
    ("-col", Collision::Mesh, true),
    ("-convcol", Collision::Hull, true),
    ("-colonly", Collision::Mesh, false),
    ("-convcolonly", Collision::Hull, false),
];

/// Blender numbers a copy as `name.001`.
fn without_number(name: &str, mark: char) -> &str {
    match name.rsplit_once(mark) {
        Some((stem, number)) if number.bytes().all(|it| it.is_ascii_digit()) => stem,
        _ => name,
    }
}

/// The kind of shape, and the name of the node that it stands for.
fn unreal(node: &Node) -> Option<(Collision, &str)> {
    let named = |&(prefix, kind)| Some((kind, node.name.strip_prefix(prefix)?));
    node.mesh.and(UNREAL_PREFIXES.iter().find_map(named))
}

fn godot(node: &Node) -> Option<(Collision, bool)> {
    let name = without_number(&node.name, '.');
    let found = GODOT_SUFFIXES
        .iter()
        .find(|(suffix, ..)| name.ends_with(suffix));
    node.mesh
        .and(found.map(|&(_, kind, is_drawn)| (kind, is_drawn)))
}

pub(in crate::baking) fn is_drawn(node: &Node) -> bool {
    node.mesh.is_some()
        && unreal(node).is_none()
        && godot(node).is_none_or(|(_, is_drawn)| is_drawn)
}

/// What a node collides as, in its own space.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::baking) enum Part {
    Fitted(Collision, usize),
    Given(Collider),
}

impl Part {
    pub(in crate::baking) fn shapes(self, scene: &Scene) -> Result<Vec<Shape>, ops::Error> {
        Ok(match self {
            Self::Fitted(kind, mesh) => Shape::fit(kind, &scene.meshes[mesh])?,
            Self::Given(Collider::Mesh(mesh)) => Shape::fit(Collision::Mesh, &scene.meshes[mesh])?,
            Self::Given(Collider::Hull(mesh)) => Shape::fit(Collision::Hull, &scene.meshes[mesh])?,
            Self::Given(Collider::Box(size)) => vec![Shape::cuboid(size)?],
            Self::Given(Collider::Capsule { radius, length }) => {
                vec![Shape::capsule(radius, length)?]
            }
            Self::Given(Collider::Cylinder { radius, height }) => {
                let mut settings = ops::Cylinder::default();
                (settings.radius, settings.height) = (radius, height);
                vec![Shape::hull(&ops::cylinder(&settings)?)?]
            }
            Self::Given(_) => Vec::new(),
        })
    }
}

/// The part of each node, if `kind` gives it one. Only `Auto` heeds what was authored.
///
/// Unreal's meshes replace the node that they name. Physics shapes and Godot's suffixes say all
/// that is solid in their file, so its other meshes then get no collision.
pub(in crate::baking) fn parts(scene: &Scene, kind: Collision) -> Vec<Option<Part>> {
    let says_all = scene
        .nodes
        .iter()
        .any(|node| node.collider.is_some() || godot(node).is_some());
    let named = scene.nodes.iter().filter_map(unreal).map(|(_, name)| name);
    let replaced: FxHashSet<_> = named
        .flat_map(|name| [name, without_number(without_number(name, '.'), '_')])
        .collect();
    // An exporter may rename the one mesh that is drawn.
    let is_alone =
        !replaced.is_empty() && scene.nodes.iter().filter(|node| is_drawn(node)).count() == 1;
    let part = |node: &Node| {
        let fitted = |kind| Some(Part::Fitted(kind, node.mesh?));
        let authored = unreal(node).map(|it| it.0).or(godot(node).map(|it| it.0));
        match (kind, node.collider, authored) {
            (Collision::None, ..) => None,
            (Collision::Auto, Some(given), _) => Some(Part::Given(given)),
            (Collision::Auto, _, Some(kind)) => fitted(kind),
            (Collision::Auto, ..)
                if says_all || is_alone || replaced.contains(node.name.as_str()) =>
            {
                None
            }
            _ => fitted(kind).filter(|_| is_drawn(node)),
        }
    };
    scene.nodes.iter().map(part).collect()
}

/// The shapes of a whole scene, in its own space.
pub(in crate::baking) fn whole(scene: &Scene, kind: Collision) -> Result<Vec<Shape>, ops::Error> {
    let (mut shapes, mut rest) = (Vec::new(), openacre_mesh_core::IndexedMesh::default());
    for (node, part) in scene.nodes.iter().zip(parts(scene, kind)) {
        match part {
            // What was not authored is fitted as one.
            Some(Part::Fitted(own, mesh)) if own == kind => {
                let mut bare = super::shape::bare(&scene.meshes[mesh]);
                bare.transform(&node.world);
                rest.append(&bare);
            }
            Some(part) => shapes.extend(
                part.shapes(scene)?
                    .iter()
                    .map(|it| it.transformed(&node.world)),
            ),
            None => {}
        }
    }
    shapes.extend(Shape::fit(kind, &rest)?);
    Ok(shapes)
}
