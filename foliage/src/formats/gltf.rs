//! Points as glTF. A type's plants are the children of a node whose extras keep the type and the ids.

use std::collections::BTreeMap;
use std::path::Path;

use openacre_mesh_core::{IndexedMesh, Node, Scene, formats, matrix};
use serde_json::{Value, json};

use super::Points;
use super::attributes::Cloud;
use super::gltf_ids;
use crate::{Error, Instance};

/// An instance's translation is `f32`, so plants are grouped by squares of this side, in metres.
const GROUP_SIDE: f64 = 2048.0;

pub(super) fn read(bytes: &[u8], cloud: &mut Cloud<'_>) -> Result<(), Error> {
    let name = cloud.name;
    let scene = formats::read_bytes(name, bytes, |side| formats::read_side_file(name, side))?;
    let extras = |node: &Node| {
        node.extras
            .as_ref()
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or(Value::Null)
    };
    let key = cloud
        .settings
        .type_attribute
        .clone()
        .unwrap_or_else(|| "type".to_owned());
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for (node, _) in scene.instances() {
        children.entry(node.parent).or_default().push(node);
    }
    // Each parent's extras, and where in its ids each of its children is.
    let mut parents = BTreeMap::new();
    for (parent, children) in children {
        let parent_node = parent.map(|parent| &scene.nodes[parent]);
        let shared = parent_node.map_or(Value::Null, extras);
        let places = gltf_ids::assign(&shared, &children);
        let listed = shared["ids"].as_array().map_or(0, Vec::len);
        let found = places.iter().flatten().count();
        if let Some(parent) = parent_node.filter(|_| found < listed.min(children.len())) {
            cloud.warn(format!(
                "{} plants under the node {:?} match none of its ids, and get new ones",
                children.len() - found,
                parent.name
            ));
        }
        parents.insert(parent, (shared, places.into_iter()));
    }
    for (node, mesh) in scene.instances() {
        let own = extras(node);
        let (shared, places) = parents.get_mut(&node.parent).expect("gathered above");
        // Editors number their copies: `pine.001`.
        let stem = node
            .name
            .rsplit_once('.')
            .filter(|(_, end)| end.bytes().all(|it| it.is_ascii_digit()))
            .map_or(node.name.as_str(), |it| it.0);
        let species =
            own[&key]
                .as_str()
                .or(shared[&key].as_str())
                .unwrap_or(if mesh.name.is_empty() {
                    stem
                } else {
                    &mesh.name
                });
        let id = places
            .next()
            .flatten()
            .and_then(|at| shared["ids"][at].as_str());
        cloud.push_matrix(&node.world, species, id)?;
    }
    Ok(())
}

impl Points {
    /// Adds a node for each plant to a scene, given the scene's mesh for each type. Plants of a type
    /// with none are left out. [`write_instanced`](formats::write_instanced) then stores them compactly.
    pub fn add_to(&self, scene: &mut Scene, meshes: &[Option<usize>]) {
        let mut groups: BTreeMap<_, Vec<&Instance>> = BTreeMap::new();
        // A plant of no size cannot be decomposed, and would cost its whole group the instancing.
        for plant in self
            .instances
            .iter()
            .filter(|plant| !plant.scale.contains(&0.0))
        {
            groups
                .entry((
                    plant.species,
                    plant
                        .position_xz()
                        .map(|at| (at / GROUP_SIDE).round() as i64),
                ))
                .or_default()
                .push(plant);
        }
        for ((species, square), plants) in groups {
            let Some(&Some(mesh)) = meshes.get(species as usize) else {
                continue;
            };
            let ([x, z], name) = (
                square.map(|at| at as f64 * GROUP_SIDE),
                self.type_of(plants[0]),
            );
            let ids: Vec<_> = plants.iter().map(|plant| plant.id.to_string()).collect();
            let mut group = Node::default();
            (group.name, group.local) = (
                name.to_owned(),
                matrix::compose([x, 0.0, z], [0.0; 4], [1.0; 3]),
            );
            let parent = Some(scene.nodes.len());
            let child = |plant: &&Instance| {
                let mut node = Node::default();
                (node.parent, node.mesh, node.local) = (parent, Some(mesh), plant.matrix());
                node.local[3][0] -= x;
                node.local[3][2] -= z;
                node
            };
            let children: Vec<_> = plants.iter().map(child).collect();
            let places: Vec<_> = children.iter().flat_map(gltf_ids::place_of).collect();
            group.extras = Some(json!({ "type": name, "ids": ids, "places": places }).to_string());
            scene.add_node(group);
            for child in children {
                scene.add_node(child);
            }
        }
    }
}

pub(super) fn write(points: &Points, path: &Path) -> Result<(), Error> {
    let mut scene = Scene::default();
    for name in &points.types {
        // A spike 1 m tall whose foot points along +Z.
        let corners = vec![
            [0.0, 0.0, 0.3],
            [0.15, 0.0, -0.15],
            [-0.15, 0.0, -0.15],
            [0.0, 1.0, 0.0],
        ];
        let mut marker =
            IndexedMesh::new(corners, vec![[0, 1, 3], [1, 2, 3], [2, 0, 3], [0, 2, 1]]);
        marker.name.clone_from(name);
        scene.meshes.push(marker);
    }
    points.add_to(
        &mut scene,
        &(0..points.types.len()).map(Some).collect::<Vec<_>>(),
    );
    formats::write_instanced(&scene, path)?;
    Ok(())
}
