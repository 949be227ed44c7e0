//! Sorts a model's triangles back into its nodes, and says what could not be kept.

use std::borrow::Cow;

use openacre_mesh_core::{
    AnimatedProperty, IndexedMesh, Node, Scene, Shading, heaviest_joints, matrix,
};

use super::copies::{MOST_COMPARED, in_space_of, is_same};
use super::labels::{Owners, donors, unite_surfaces};
use super::{Hierarchy, collider_mesh, has_attachment, mesh_uses};
use crate::{Error, Mesh, TriangleId, VertexId, parts, patch};

const PIECE_PREFIX: &str = "piece_";
/// A warning names this many nodes.
const MOST_NAMED: usize = 5;

/// The triangles of one node of the result.
struct Group {
    triangles: Vec<TriangleId>,
    node: usize,
    /// The instance that they all come from, if there is one.
    instance: Option<usize>,
}

pub(super) fn is_piece(node: &Node) -> bool {
    node.name
        .strip_prefix(PIECE_PREFIX)
        .is_some_and(|it| it.parse::<u32>().is_ok())
}

impl Hierarchy {
    /// A scene with no materials or images yet. `pieces` are the triangles of each, if there are any.
    pub(crate) fn to_scene(
        &self,
        mesh: &Mesh,
        pieces: Option<Vec<Vec<TriangleId>>>,
        shading: Shading,
    ) -> Result<Scene, Error> {
        let mut scene = Scene::default();
        scene.nodes.clone_from(&self.scene.nodes);
        scene.skins.clone_from(&self.scene.skins);
        scene.animations.clone_from(&self.scene.animations);
        self.instances
            .iter()
            .for_each(|&it| scene.nodes[it].mesh = None);
        let mut owners = self.owners(mesh);
        let groups = match pieces {
            Some(pieces) => self.place_pieces(&mut scene, pieces, &owners),
            None => {
                if self.instances.len() > 1 {
                    // Shared out among nodes, it would no longer be closed.
                    let is_inner =
                        |it: &TriangleId| mesh.triangle_neighbors(*it).iter().all(Option::is_some);
                    unite_surfaces(mesh, &mut owners, |surface| surface.iter().all(is_inner));
                }
                self.place_whole(&mut scene, mesh, &owners)
            }
        };
        let drawn = self.make_meshes(&mut scene, mesh, &groups, shading)?;
        self.add_kept_meshes(&mut scene, &groups, &drawn);
        self.remove_emptied_nodes(&mut scene, &groups);
        Ok(scene)
    }

    fn place_whole(&self, scene: &mut Scene, mesh: &Mesh, owners: &Owners) -> Vec<Group> {
        let mut lists = parts::grouped(mesh, |it| owners[it.index()]);
        if lists.is_empty() && self.instances.len() <= 1 {
            lists.push(Vec::new());
        }
        let group = |triangles: Vec<TriangleId>| {
            let only = (self.instances.len() == 1).then_some(0);
            let instance = triangles.first().map_or(only, |it| owners[it.index()]);
            let home = match instance {
                Some(instance) => Some(self.instances[instance]),
                None => self.common_ancestor(0..self.instances.len()),
            };
            let is_free = |it: &usize| {
                scene.nodes[*it]
                    .mesh
                    .or(scene.nodes[*it].hidden_mesh)
                    .is_none()
            };
            let node = home
                .filter(|&it| self.has_space(it))
                .filter(is_free)
                .unwrap_or_else(|| {
                    let name = home.map(|it| scene.nodes[it].name.clone());
                    add_child(scene, None, name.unwrap_or_default())
                });
            Group {
                triangles,
                node,
                instance,
            }
        };
        lists.into_iter().map(group).collect()
    }

    /// A piece that is all of a node stays in it. Any other becomes a child of the lowest node that
    /// has all its triangles, and so moves with that.
    fn place_pieces(
        &self,
        scene: &mut Scene,
        pieces: Vec<Vec<TriangleId>>,
        owners: &Owners,
    ) -> Vec<Group> {
        let mut counts = vec![0; self.instances.len()];
        pieces
            .iter()
            .flatten()
            .filter_map(|it| owners[it.index()])
            .for_each(|it| counts[it] += 1);
        let (is_moving, is_alone) = (self.scene.moving_nodes(), self.scene.nodes.len() == 1);
        let group = |(triangles, number): (Vec<TriangleId>, u32)| {
            let name = format!("{PIECE_PREFIX}{number}");
            let members = patch::distinct(triangles.iter().filter_map(|it| owners[it.index()]));
            let instance = members.first().copied().filter(|_| members.len() == 1);
            let home = if members.is_empty() {
                self.common_ancestor(0..self.instances.len())
            } else {
                self.common_ancestor(members.into_iter())
            };
            let home = home.filter(|&it| self.has_space(it));
            if let Some(node) =
                home.filter(|_| instance.is_some_and(|it| counts[it] == triangles.len()))
            {
                if is_piece(&scene.nodes[node]) || scene.nodes[node].name.is_empty() {
                    scene.nodes[node].name = name;
                }
                return Group {
                    triangles,
                    node,
                    instance,
                };
            }
            // A node that adds nothing would only bury its pieces.
            let parent = home.and_then(|at| {
                let node = &scene.nodes[at];
                let is_bare =
                    node.local == matrix::IDENTITY && node.extras.is_none() && !is_moving[at];
                if is_bare && (is_alone || is_piece(node)) {
                    node.parent
                } else {
                    Some(at)
                }
            });
            let node = add_child(scene, parent, name);
            Group {
                triangles,
                node,
                instance,
            }
        };
        pieces.into_iter().zip(0..).map(group).collect()
    }

    /// Whether a node's transform can be undone.
    fn has_space(&self, node: usize) -> bool {
        matrix::inverse(&self.scene.nodes[node].world).is_some()
    }

    fn common_ancestor(&self, instances: impl Iterator<Item = usize>) -> Option<usize> {
        let mut nodes = instances.map(|it| self.instances[it]);
        let first = nodes.next()?;
        nodes.try_fold(first, |mut a, mut b| {
            // Parents come before their children.
            while a != b {
                (a, b) = (a.min(b), self.scene.nodes[a.max(b)].parent?);
            }
            Some(a)
        })
    }

    /// Returns the new index of each group's mesh.
    fn make_meshes(
        &self,
        scene: &mut Scene,
        whole: &Mesh,
        groups: &[Group],
        shading: Shading,
    ) -> Result<Vec<usize>, Error> {
        let meshes: Vec<_> = if groups.len() == 1 {
            vec![Cow::Borrowed(whole)]
        } else {
            let parts = parts::extract_each(whole, groups.iter().map(|it| it.triangles.clone()))?;
            parts.into_iter().map(Cow::Owned).collect()
        };
        let (mut shapes, mut drawn) = (vec![Vec::new(); self.scene.meshes.len()], Vec::new());
        let mut unskinned = Vec::new();
        for (group, mut mesh) in groups.iter().zip(meshes) {
            let source = group.instance.map(|it| self.node(it));
            let skin = source.and_then(|it| it.skin);
            let kept_skin = skin.filter(|&it| self.bind(&mut mesh, it));
            unskinned.extend(group.instance.filter(|_| skin != kept_skin));
            let node = &mut scene.nodes[group.node];
            node.skin = kept_skin;
            let (world, mut local) = (node.world, in_space_of(&mesh, &node.world));
            local.shading = shading;
            if kept_skin.is_none() {
                local.joint_weights = Vec::new();
            }
            let source = source.and_then(|it| it.mesh);
            describe(&mut local, source.map(|it| &self.scene.meshes[it]), node);
            let earlier = source.filter(|_| !is_piece(node)).map(|it| &mut shapes[it]);
            let is_equal = |it: &&(usize, _, _)| {
                it.2 == kept_skin && is_same((&scene.meshes[it.0], &it.1), (&local, &world))
            };
            let known = earlier
                .iter()
                .flat_map(|it| it.iter())
                .find(is_equal)
                .map(|it| it.0);
            drawn.push(known.unwrap_or_else(|| {
                if let Some(earlier) = earlier.filter(|it| it.len() < MOST_COMPARED) {
                    earlier.push((scene.meshes.len(), world, kept_skin));
                }
                scene.meshes.push(local);
                scene.meshes.len() - 1
            }));
            if let Some(old) = group
                .instance
                .map(|it| self.instances[it])
                .filter(|&it| it != group.node)
            {
                copy_weight_channels(scene, old, group.node);
            }
        }
        self.warn(
            scene,
            patch::distinct(unskinned),
            "no skin weights are left for",
        );
        Ok(drawn)
    }

    /// Numbers a mesh's joints as its skin does, and gives new vertices the weights and morph shifts
    /// of those beside them. Returns whether it has any weights.
    fn bind(&self, mesh: &mut Cow<'_, Mesh>, skin: usize) -> bool {
        let Some(layer) = mesh.joint_weights() else {
            return false;
        };
        let mesh = mesh.to_mut();
        let (first, count) = (
            self.first_joint(skin) as f64,
            self.scene.skins[skin].joints.len() as f64,
        );
        for weights in mesh.values_mut(layer) {
            let own = weights.map(|[joint, weight]| [f64::from(joint) - first, f64::from(weight)]);
            *weights = heaviest_joints(
                own.into_iter().filter(|it| (0.0..count).contains(&it[0])),
                self.most_joints,
            );
        }
        let is_bound = |mesh: &Mesh, vertex: VertexId| mesh.get(layer, vertex)[0][1] > 0.0;
        let donors = donors(mesh, |it| {
            mesh.triangle_vertices(it)
                .iter()
                .all(|&at| is_bound(mesh, at))
        });
        for corner in mesh.corners().collect::<Vec<_>>() {
            let Some(donor) = donors[corner.triangle().index()] else {
                return false;
            };
            let vertex = mesh.corner_vertex(corner);
            if !is_bound(mesh, vertex) {
                let gap = |it: &VertexId| {
                    patch::point(mesh, *it).distance_squared(patch::point(mesh, vertex))
                };
                let nearest = mesh
                    .triangle_vertices(donor)
                    .into_iter()
                    .min_by(|a, b| gap(a).total_cmp(&gap(b)));
                mesh.copy_values(vertex, nearest.unwrap_or(vertex));
            }
        }
        true
    }

    /// Gives the nodes their new meshes, and adds those that operators never saw. A collider that
    /// was a drawn mesh follows it.
    fn add_kept_meshes(&self, scene: &mut Scene, groups: &[Group], drawn: &[usize]) {
        let mut numbers = vec![None; self.scene.meshes.len()];
        for (group, &mesh) in groups.iter().zip(drawn).rev() {
            let is_in_place = |it: &usize| self.instances[*it] == group.node;
            if let Some(source) = group
                .instance
                .filter(is_in_place)
                .and_then(|it| self.node(it).mesh)
            {
                numbers[source] = Some(mesh);
            }
        }
        for (number, mesh) in numbers.iter_mut().zip(&self.scene.meshes) {
            if !mesh.triangles.is_empty() {
                *number = Some(scene.meshes.len());
                scene.meshes.push(mesh.clone());
            }
        }
        for node in &mut scene.nodes {
            let is_there = |it: &usize| numbers[*it].is_some();
            if collider_mesh(node).is_some_and(|it| !is_there(&it)) {
                node.collider = None;
            }
            (node.mesh, node.hidden_mesh) = (
                node.mesh.filter(is_there),
                node.hidden_mesh.filter(is_there),
            );
            mesh_uses(node).for_each(|it| *it = numbers[*it].unwrap_or_default());
        }
        for (group, &mesh) in groups.iter().zip(drawn) {
            scene.nodes[group.node].mesh = Some(mesh);
        }
    }

    /// A node that has lost its mesh stays only if it has some other use.
    fn remove_emptied_nodes(&self, scene: &mut Scene, groups: &[Group]) {
        let mut is_lost = vec![true; self.instances.len()];
        groups
            .iter()
            .filter_map(|it| it.instance)
            .for_each(|it| is_lost[it] = false);
        let lost = (0..is_lost.len()).filter(|&it| is_lost[it]);
        self.warn(scene, lost.collect(), "the result has no separate mesh for");

        let (is_moving, mut stays) = (scene.moving_nodes(), vec![true; scene.nodes.len()]);
        for &at in &self.instances {
            let node = &mut scene.nodes[at];
            node.skin = node.skin.filter(|_| node.mesh.is_some());
            stays[at] = node.mesh.is_some()
                || node.extras.is_some()
                || has_attachment(node)
                || is_moving[at];
        }
        for at in (0..stays.len()).rev() {
            if let Some(parent) = scene.nodes[at].parent {
                stays[parent] |= stays[at];
            }
        }
        for animation in &mut scene.animations {
            animation.channels.retain(|it| stays[it.node]);
        }
        let mut count = 0;
        let mut numbers = Vec::new();
        for &stays in &stays {
            numbers.push(count);
            count += usize::from(stays);
        }
        let mut stays = stays.into_iter();
        scene.nodes.retain(|_| stays.next() == Some(true));
        scene.renumber_nodes(|it| numbers[it]);
    }

    fn warn(&self, scene: &mut Scene, instances: Vec<usize>, opening: &str) {
        let name = |&instance: &usize| match self.node(instance).name.as_str() {
            "" => self.instances[instance].to_string(),
            name => format!("{name:?}"),
        };
        let mut names: Vec<_> = instances.iter().take(MOST_NAMED).map(name).collect();
        if instances.len() > MOST_NAMED {
            names.push(format!("and {} more", instances.len() - MOST_NAMED));
        }
        if !names.is_empty() {
            let nodes = if names.len() == 1 { "node" } else { "nodes" };
            scene
                .warnings
                .push(format!("{opening} {nodes} {}", names.join(", ")));
        }
    }
}

fn add_child(scene: &mut Scene, parent: Option<usize>, name: String) -> usize {
    let mut node = Node::default();
    (node.parent, node.name) = (parent, name);
    scene.add_node(node)
}

/// Gives a mesh the name, the `extras` and the morph targets' weights of its source.
fn describe(mesh: &mut IndexedMesh, source: Option<&IndexedMesh>, node: &Node) {
    let targets = source.map_or(&[][..], |it| &it.morph_targets);
    mesh.morph_targets.truncate(targets.len());
    for (target, old) in mesh.morph_targets.iter_mut().zip(targets) {
        target.weight = old.weight;
    }
    mesh.extras = source.and_then(|it| it.extras.clone());
    mesh.name = source
        .filter(|_| !is_piece(node))
        .map_or(&node.name, |it| &it.name)
        .clone();
}

fn copy_weight_channels(scene: &mut Scene, from: usize, to: usize) {
    for animation in &mut scene.animations {
        let own = animation
            .channels
            .iter()
            .filter(|it| it.node == from && it.property == AnimatedProperty::Weights);
        for mut channel in own.cloned().collect::<Vec<_>>() {
            channel.node = to;
            animation.channels.push(channel);
        }
    }
}
