//! Finds the collision that an artist put in a file: glTF physics shapes, and meshes named as Unreal
//! and Godot ask.

use std::sync::Arc;

use openacre_mesh_core::{Collider, IndexedMesh, Matrix, Node, Scene, matrix};
use openacre_ops as ops;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Shape;
use crate::assets::authored_lods::keep_finest_lods;
use crate::assets::node_names::{
    godot_collision, is_drawn, mesh_of, unreal_collision, without_ignored,
};
use crate::cache::Cache;
use crate::source::Collision;

/// Blender numbers a copy as `name.001`.
fn without_number(name: &str, mark: char) -> &str {
    match name.rsplit_once(mark) {
        Some((stem, number)) if number.bytes().all(|it| it.is_ascii_digit()) => stem,
        _ => name,
    }
}

/// The names that an Unreal collider may mean by what follows its prefix.
fn spellings(name: &str) -> [&str; 2] {
    [name, without_number(without_number(name, '.'), '_')]
}

/// What a node collides as, in its own space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NodeCollider {
    Fitted(Collision, usize),
    Given(Collider),
}

impl NodeCollider {
    fn shapes(self, scene: &Scene, cache: &Cache) -> Result<Vec<Shape>, ops::Error> {
        let fit = |kind, mesh: usize| Shape::fit(kind, &scene.meshes[mesh], cache);
        Ok(match self {
            Self::Fitted(kind, mesh) => fit(kind, mesh)?,
            Self::Given(Collider::Mesh(mesh)) => fit(Collision::Mesh, mesh)?,
            Self::Given(Collider::Hull(mesh)) => fit(Collision::Hull, mesh)?,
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
fn parts(scene: &Scene, kind: Collision) -> Vec<Option<NodeCollider>> {
    let says_all = scene
        .nodes
        .iter()
        .any(|node| node.collider.is_some() || godot_collision(node, scene).is_some());
    let named = scene
        .nodes
        .iter()
        .filter_map(unreal_collision)
        .map(|(_, name)| name);
    let replaced: FxHashSet<_> = named.flat_map(spellings).collect();
    // An exporter may rename the one mesh that is drawn.
    let is_alone =
        !replaced.is_empty() && scene.nodes.iter().filter(|node| is_drawn(node)).count() == 1;
    let part = |node: &Node| {
        let fitted = |kind| Some(NodeCollider::Fitted(kind, mesh_of(node)?));
        let authored = unreal_collision(node)
            .map(|it| it.0)
            .or(godot_collision(node, scene));
        match (kind, node.collider, authored) {
            (Collision::None, ..) => None,
            (Collision::Auto, Some(given), _) => Some(NodeCollider::Given(given)),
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

/// The colliders of one node's body. Those of other nodes come with the transform into its space.
pub(crate) type Compound = Vec<(NodeCollider, Option<Matrix>)>;

/// The body of each node. A collider that is not drawn joins the drawn node that it stands for, so
/// that they load, move and are cut together.
pub(crate) fn compounds(scene: &Scene, kind: Collision) -> Vec<Compound> {
    let nodes = &scene.nodes;
    // `None` where there are several.
    let (mut by_name, mut by_parent) = (FxHashMap::default(), FxHashMap::default());
    for (at, node) in nodes.iter().enumerate().filter(|it| is_drawn(it.1)) {
        let several = |known: &mut Option<usize>| *known = None;
        (by_name.entry(&*node.name).and_modify(several)).or_insert(Some(at));
        (by_parent.entry(node.parent).and_modify(several)).or_insert(Some(at));
    }
    let owner_of = |node: &Node| {
        let stem = || Some(node.name.rsplit_once(['-', '_'])?.0);
        let name = unreal_collision(node).map(|it| it.1);
        let name = name.or_else(|| godot_collision(node, scene).and(stem()));
        let mut names = name.into_iter().flat_map(spellings);
        let parent = node.parent;
        (names.find_map(|it| *by_name.get(it)?))
            .or(parent.filter(|&it| is_drawn(&nodes[it])))
            .or_else(|| *by_parent.get(&Some(parent?))?)
            .or_else(|| nodes[parent?].parent.filter(|&it| is_drawn(&nodes[it])))
    };
    let mut compounds = vec![Compound::new(); nodes.len()];
    for (at, (node, part)) in nodes.iter().zip(parts(scene, kind)).enumerate() {
        let Some(part) = part else { continue };
        let owner = owner_of(node).filter(|_| !is_drawn(node));
        match owner.and_then(|it| Some((it, matrix::inverse(&nodes[it].world)?))) {
            Some((owner, back)) => {
                compounds[owner].push((part, Some(matrix::multiply(&back, &node.world))));
            }
            None => compounds[at].push((part, None)),
        }
    }
    compounds
}

/// The shapes of one node's body, in its own space.
pub(crate) fn shapes_of(
    compound: &Compound,
    scene: &Scene,
    cache: &Cache,
) -> Result<Vec<Shape>, ops::Error> {
    let mut all = Vec::new();
    for (part, transform) in compound {
        let moved = |shape: Shape| transform.map(|it| shape.transformed(&it)).unwrap_or(shape);
        all.extend(part.shapes(scene, cache)?.into_iter().map(moved));
    }
    Ok(all)
}

/// The scene with each node's mesh replaced by what it collides as in a bake: its authored collider, its
/// own triangles, or nothing.
///
/// # Errors
/// If a collider cannot be fitted. The message names its node.
pub fn solid_parts(scene: Scene) -> Result<Scene, String> {
    let mut scene = Arc::new(without_ignored(&scene).unwrap_or(scene));
    keep_finest_lods(&mut scene);
    let mut scene = Arc::unwrap_or_clone(scene);
    for (node, part) in parts(&scene, Collision::Auto).into_iter().enumerate() {
        scene.nodes[node].mesh = match part {
            None => None,
            Some(NodeCollider::Fitted(Collision::Auto | Collision::Mesh, mesh)) => Some(mesh),
            Some(part) => {
                let shapes = (part.shapes(&scene, &Cache::default()))
                    .map_err(|cause| format!("node {:?}: {cause}", scene.nodes[node].name))?;
                let surface = scene.meshes.push_mut(IndexedMesh::default());
                shapes.iter().for_each(|it| surface.append(&it.surface));
                Some(scene.meshes.len() - 1)
            }
        };
    }
    Ok(scene)
}

/// The shapes of a whole scene, in its own space.
pub(crate) fn whole(
    scene: &Scene,
    kind: Collision,
    cache: &Cache,
) -> Result<Vec<Shape>, ops::Error> {
    let (mut shapes, mut rest) = (Vec::new(), IndexedMesh::default());
    for (node, part) in scene.nodes.iter().zip(parts(scene, kind)) {
        match part {
            // What was not authored is fitted as one.
            Some(NodeCollider::Fitted(own, mesh)) if own == kind => {
                let mut bare = super::shape::bare(&scene.meshes[mesh]);
                bare.transform(&node.world);
                rest.append(&bare);
            }
            Some(part) => shapes.extend(
                part.shapes(scene, cache)?
                    .iter()
                    .map(|it| it.transformed(&node.world)),
            ),
            None => {}
        }
    }
    shapes.extend(Shape::fit(kind, &rest, cache)?);
    Ok(shapes)
}
