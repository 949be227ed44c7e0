//! A model's nodes, skins and animations, kept beside its one mesh.
//!
//! Operators see all nodes' triangles together, in the scene's space. A triangle layer says which node
//! each belongs to, and so they can be sorted back into the nodes afterwards.

mod copies;
#[cfg(feature = "pipeline")]
mod instancing;
mod labels;
mod output;
#[cfg(feature = "pipeline")]
mod pivots;

use std::hash::{Hash, Hasher};

use openacre_mesh_core::{
    AnimatedProperty, Collider, IndexedMesh, Matrix, MorphTarget, Node, Scene, matrix,
};

#[cfg(feature = "pipeline")]
pub(crate) use self::instancing::once_per_mesh;
pub(crate) use self::labels::{NODE, donors};
use self::output::is_piece;
use crate::repair::join_seams;
use crate::{Error, Mesh, parts};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hierarchy {
    /// With no materials or images. A mesh that only instances use has no geometry here.
    scene: Scene,
    /// The nodes whose triangles are in the model's mesh.
    instances: Vec<usize>,
    /// The label of the first instance. It differs between files, so that the faces of a tool from
    /// another file are not taken for those of a node here.
    first_label: u32,
    /// The most joints that a vertex had. Blending gives it more, which an engine may not take.
    most_joints: usize,
}

impl Hierarchy {
    /// Takes a valid scene apart.
    pub(crate) fn of(source: &Scene) -> Result<(Self, Mesh), Error> {
        // A node that is scaled to nothing, as for an animation that shows it later, is left as it is.
        let is_instance = |node: &Node| node.mesh.is_some() && node.world[..3] != [[0.0; 4]; 3];
        let (mut is_drawn, mut is_kept) = (
            vec![false; source.meshes.len()],
            vec![false; source.meshes.len()],
        );
        for node in &source.nodes {
            if let Some(mesh) = node.mesh.or(node.hidden_mesh) {
                *if is_instance(node) {
                    &mut is_drawn[mesh]
                } else {
                    &mut is_kept[mesh]
                } = true;
            }
        }
        for mesh in source.nodes.iter().filter_map(collider_mesh) {
            is_kept[mesh] |= !is_drawn[mesh];
        }
        let mut scene = Scene::default();
        let kept = |(mesh, is_kept): (&IndexedMesh, bool)| {
            if is_kept {
                mesh.clone()
            } else {
                described(mesh)
            }
        };
        scene.meshes = source.meshes.iter().zip(is_kept).map(kept).collect();
        scene.nodes.clone_from(&source.nodes);
        scene.skins.clone_from(&source.skins);
        scene.animations.clone_from(&source.animations);
        let mut hasher = rustc_hash::FxHasher::default();
        for (node, mesh) in source.instances() {
            (&node.name, mesh.triangles.len() as u64).hash(&mut hasher);
        }
        let weights = source.meshes.iter().flat_map(|it| &it.joint_weights);
        let hierarchy = Self {
            instances: (0..scene.nodes.len())
                .filter(|&at| is_instance(&scene.nodes[at]))
                .collect(),
            scene,
            first_label: hasher.finish() as u32 >> 2,
            most_joints: if weights.clone().any(|it| it[4][1] > 0.0) {
                8
            } else {
                4
            },
        };
        let mut whole = Mesh::new();
        for (instance, &node) in hierarchy.instances.iter().enumerate() {
            let node = &source.nodes[node];
            let mut mesh = editable(&source.meshes[node.mesh.unwrap_or_default()])?;
            if node.world != matrix::IDENTITY {
                mesh.transform(&node.world);
            }
            match (node.skin, mesh.joint_weights()) {
                (Some(skin), _) => shift_joints(&mut mesh, hierarchy.first_joint(skin)),
                (None, Some(layer)) => mesh.remove_layer(layer),
                (None, None) => {}
            }
            hierarchy.label_all(&mut mesh, instance)?;
            if whole.triangle_count() == 0 {
                whole = mesh;
            } else {
                parts::copy_all(&mut whole, &mesh, &[])?;
            }
        }
        Ok((hierarchy, whole))
    }

    fn node(&self, instance: usize) -> &Node {
        &self.scene.nodes[self.instances[instance]]
    }

    /// The mesh's weights number the joints of all skins in one row.
    fn first_joint(&self, skin: usize) -> usize {
        self.scene.skins[..skin]
            .iter()
            .map(|it| it.joints.len())
            .sum()
    }

    /// Whether it has several nodes with meshes, all written as the pieces of something.
    pub(crate) fn is_in_pieces(&self) -> bool {
        self.instances.len() > 1 && (0..self.instances.len()).all(|it| is_piece(self.node(it)))
    }

    /// Whether no node does more than name some triangles, or group other nodes.
    fn only_names(&self) -> bool {
        let (nodes, mut seen) = (&self.scene.nodes, vec![false; self.scene.meshes.len()]);
        let mut is_parent = vec![false; nodes.len()];
        nodes
            .iter()
            .filter_map(|it| it.parent)
            .for_each(|it| is_parent[it] = true);
        let only_names = |(node, is_parent): (&Node, bool)| {
            let has_own_mesh = node.mesh.map(|it| !std::mem::replace(&mut seen[it], true));
            node.local == matrix::IDENTITY
                && !has_attachment(node)
                && has_own_mesh.unwrap_or(is_parent)
        };
        !self.scene.has_motion() && nodes.iter().zip(is_parent).all(only_names)
    }

    /// Follows a transform of the whole mesh. The roots take it, so that pivots, instances and
    /// animations stay right; unless there are none of those, and the vertices may as well keep it.
    pub(crate) fn transform(&mut self, transform: &Matrix) {
        if self.only_names() || *transform == matrix::IDENTITY {
            return;
        }
        let scene = &mut self.scene;
        let mut is_animated = vec![false; scene.nodes.len()];
        for channel in scene.animations.iter().flat_map(|it| &it.channels) {
            is_animated[channel.node] |= channel.property != AnimatedProperty::Weights;
        }
        let moved = |node: &Node| matrix::multiply(transform, &node.local);
        let cannot_take_it = |(node, is_animated): (&Node, &bool)| {
            node.parent.is_none()
                && (*is_animated
                    || node.skin.is_none() && matrix::decompose(&moved(node)).is_none())
        };
        let needs_root = scene.nodes.iter().zip(&is_animated).any(cannot_take_it);
        let nodes = if needs_root {
            scene.renumber_nodes(|it| it + 1);
            self.instances.iter_mut().for_each(|it| *it += 1);
            let mut root = Node::default();
            (root.name, root.local) = ("root".to_owned(), *transform);
            let nodes = std::mem::take(&mut scene.nodes);
            scene.add_node(root);
            nodes
        } else {
            std::mem::take(&mut scene.nodes)
        };
        for (mut node, is_animated) in nodes.into_iter().zip(is_animated) {
            match node.parent {
                // glTF wants a skinned mesh at the top.
                None if needs_root && (node.skin.is_none() || is_animated) => node.parent = Some(0),
                None => node.local = moved(&node),
                Some(_) => {}
            }
            scene.add_node(node);
        }
    }

    /// Adds the nodes of another model, and labels both meshes anew. `materials` renumbers the other's.
    pub(crate) fn append(
        &mut self,
        mesh: &mut Mesh,
        (other, added): (&Self, &mut Mesh),
        materials: &[u32],
    ) -> Result<(), Error> {
        if self.instances.is_empty() && mesh.triangle_count() > 0 {
            self.instances
                .push(self.scene.add_mesh(IndexedMesh::default()));
        }
        let (own, theirs) = (self.owners(mesh), other.owners(added));
        let (scene, mut more) = (&self.scene, other.scene.clone());
        let (nodes, meshes, skins) = (scene.nodes.len(), scene.meshes.len(), scene.skins.len());
        shift_joints(added, self.first_joint(skins));
        more.renumber_nodes(|it| it + nodes);
        for node in &mut more.nodes {
            node.skin = node.skin.map(|it| it + skins);
            mesh_uses(node).for_each(|it| *it += meshes);
        }
        for material in more
            .meshes
            .iter_mut()
            .flat_map(|it| &mut it.materials)
            .flatten()
        {
            *material = materials
                .get(*material as usize)
                .copied()
                .unwrap_or(*material);
        }
        self.scene.nodes.append(&mut more.nodes);
        self.scene.meshes.append(&mut more.meshes);
        self.scene.skins.append(&mut more.skins);
        self.scene.animations.append(&mut more.animations);
        let first = self.instances.len();
        self.instances
            .extend(other.instances.iter().map(|it| it + nodes));
        self.most_joints = self.most_joints.max(other.most_joints);
        self.label(mesh, |at| own[at.index()])?;
        self.label(added, |at| Some(first + theirs[at.index()]?))
    }

    /// The geometry that it keeps itself, roughly, in bytes.
    #[cfg(feature = "pipeline")]
    pub(crate) fn bytes(&self) -> usize {
        let vertices: usize = self.scene.meshes.iter().map(|it| it.positions.len()).sum();
        let channels = self.scene.animations.iter().flat_map(|it| &it.channels);
        100 * vertices
            + size_of_val(&self.scene.nodes[..])
            + channels.map(|it| 8 * it.values.len()).sum::<usize>()
    }
}

fn editable(source: &IndexedMesh) -> Result<Mesh, Error> {
    let (mut mesh, _) = Mesh::from_indexed(source)?;
    join_seams(&mut mesh)?;
    Ok(mesh)
}

/// All that a mesh says about itself, with no geometry.
fn described(source: &IndexedMesh) -> IndexedMesh {
    let mut mesh = IndexedMesh::default();
    (mesh.name, mesh.extras) = (source.name.clone(), source.extras.clone());
    for target in &source.morph_targets {
        let mut blank = MorphTarget::default();
        blank.weight = target.weight;
        mesh.morph_targets.push(blank);
    }
    mesh
}

fn shift_joints(mesh: &mut Mesh, by: usize) {
    if let Some(layer) = mesh.joint_weights().filter(|_| by > 0) {
        let influences = mesh.values_mut(layer).as_flattened_mut();
        influences
            .iter_mut()
            .filter(|it| it[1] > 0.0)
            .for_each(|it| it[0] += by as f32);
    }
}

fn collider_mesh(node: &Node) -> Option<usize> {
    match node.collider? {
        Collider::Mesh(mesh) | Collider::Hull(mesh) => Some(mesh),
        _ => None,
    }
}

/// Each index of a mesh that a node holds.
fn mesh_uses(node: &mut Node) -> impl Iterator<Item = &mut usize> {
    let solid = match &mut node.collider {
        Some(Collider::Mesh(mesh) | Collider::Hull(mesh)) => Some(mesh),
        _ => None,
    };
    node.mesh
        .iter_mut()
        .chain(&mut node.hidden_mesh)
        .chain(solid)
}

fn has_attachment(node: &Node) -> bool {
    node.camera.is_some()
        || node.light.is_some()
        || node.collider.is_some()
        || node.hidden_mesh.is_some()
}
