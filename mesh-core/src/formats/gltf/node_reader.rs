//! Places the nodes of a glTF document's default scene, with parents before their children.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ops::Range;

use serde_json::Value;

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{self, Instancing, Whole, item};
use super::mesh_reader::read_mesh;
use super::pose::Pose;
use super::skin::Skin;
use super::{LIGHTS, animation, physics};
use crate::formats::side_files::SideFiles;
use crate::{Collider, Error, Matrix, Node, Scene, matrix};

/// A node takes as much memory as this many decoded values.
const VALUES_PER_NODE: usize = 32;

/// Each node's parent, once the nodes are known to form trees.
fn parents(nodes: &[document::Node]) -> Result<Vec<Option<usize>>, Error> {
    let mut parents = vec![None; nodes.len()];
    for (at, node) in nodes.iter().enumerate() {
        for &child in &node.children {
            item(nodes, child, "nodes")
                .map_err(|error| error.within(format_args!("nodes[{at}].children")))?;
            if let Some(other) = parents[child.0].replace(at) {
                return Err(Error::invalid(format!(
                    "nodes[{}] is a child of both nodes[{other}] and nodes[{at}]",
                    child.0
                )));
            }
        }
    }
    // Climb from each node in turn. Meeting the same climb's own trail is a cycle.
    let mut trail = vec![None; nodes.len()];
    for start in 0..nodes.len() {
        let mut next = Some(start);
        while let Some(at) = next {
            match trail[at].replace(start) {
                Some(climb) if climb == start => {
                    return Err(Error::invalid(format!(
                        "nodes[{at}] is its own ancestor: the nodes form a cycle"
                    )));
                }
                Some(_) => break,
                None => next = parents[at],
            }
        }
    }
    Ok(parents)
}

pub(super) fn add_nodes(
    scene: &mut Scene,
    buffers: &Buffers<'_>,
    sides: &mut SideFiles<'_>,
) -> Result<(), Error> {
    let document = buffers.document;
    let parents = parents(&document.nodes)?;
    if document.nodes.is_empty() {
        // A library of meshes: show each at the origin.
        for mesh in std::mem::take(&mut scene.meshes) {
            scene.add_mesh(mesh);
        }
    }
    let mut roots: Vec<Whole> = match document.scenes.len() {
        0 => (0..parents.len())
            .filter(|&at| parents[at].is_none())
            .map(Whole)
            .collect(),
        _ => item(
            &document.scenes,
            document.scene.unwrap_or_default(),
            "scenes",
        )?
        .nodes
        .clone(),
    };
    if document.scenes.len() > 1 {
        sides.warn(format_args!(
            "only the default of the file's {} scenes is read",
            document.scenes.len()
        ));
    }
    // Some exporters list children as roots too. True roots go first, and each node is placed once.
    roots.sort_by_key(|root| parents.get(root.0).is_some_and(Option::is_some));
    let mut pending: Vec<(Whole, Option<usize>)> =
        roots.iter().rev().map(|&root| (root, None)).collect();
    let mut places = vec![None; parents.len()];
    let levels = coarser_levels(&document.nodes);
    while let Some((index, parent)) = pending.pop() {
        let source = item(&document.nodes, index, "nodes")?;
        if places[index.0].is_some() {
            continue;
        }
        if source.extensions.old_collider.is_some() {
            sides.warn("colliders in `OMI_collider` are left out; export from Godot 4.3 or later");
        }
        let placed = add_node(scene, source, parent, buffers)
            .map_err(|error| error.within(format_args!("nodes[{}]", index.0)))?;
        places[index.0] = Some(placed..scene.nodes.len());
        if let Some((stem, level)) = levels.get(&index.0) {
            scene.nodes[placed].name_as_lod(stem, *level);
            // Together the levels would be drawn over each other.
            scene.nodes[placed].hidden |= *level > 0;
        }
        let coarser = source
            .extensions
            .lods
            .ids
            .iter()
            .take(Node::MOST_LODS)
            .rev();
        pending.extend(coarser.map(|&level| (level, parent)));
        let shapes = &document.extensions["OMI_physics_shape"];
        match physics::collider(&source.extensions.body, shapes, scene.meshes.len()) {
            Ok(collider) => scene.nodes[placed].collider = collider,
            Err(cause) => sides.warn(format_args!(
                "the collider of nodes[{}] is left out: {cause}",
                index.0
            )),
        }
        pending.extend(
            source
                .children
                .iter()
                .rev()
                .map(|&child| (child, Some(placed))),
        );
    }
    let skins = pose_meshes(scene, &places, buffers, sides)?;
    let holders = bind_skins(scene, skins, &places, buffers, sides);
    animation::read(scene, &places, &holders, buffers, sides);
    hide(scene);
    Ok(())
}

/// For each node that `MSFT_lod` makes a level of detail: the name of the finest, and its number.
fn coarser_levels(nodes: &[document::Node]) -> BTreeMap<usize, (String, u32)> {
    let mut levels = BTreeMap::new();
    for (at, node) in nodes.iter().enumerate() {
        let ids = &node.extensions.lods.ids;
        if ids.is_empty() {
            continue;
        }
        let finest = Node {
            name: node.name.clone().unwrap_or(format!("node{at}")),
            ..Node::default()
        };
        let stem = finest.lod().map_or(finest.name, |it| it.0);
        let all = std::iter::once(at).chain(ids.iter().take(Node::MOST_LODS).map(|it| it.0));
        levels.extend(all.zip(0..).map(|(id, level)| (id, (stem.clone(), level))));
    }
    levels
}

/// Gives each node whose morph weights or skin reshape its mesh a mesh in that shape. Returns the skins
/// that are in use.
///
/// For each of the file's nodes, `places` has the scene's node and then its GPU instances.
fn pose_meshes(
    scene: &mut Scene,
    places: &[Option<Range<usize>>],
    buffers: &Buffers<'_>,
    sides: &mut SideFiles<'_>,
) -> Result<BTreeMap<usize, Skin>, Error> {
    let document = buffers.document;
    let (mut skins, mut posed) = (BTreeMap::new(), Vec::new());
    let mut is_used = vec![false; document.meshes.len()];
    for (at, (source, place)) in document.nodes.iter().zip(places).enumerate() {
        let Some(place) = place else { continue };
        if let Some(Collider::Mesh(mesh) | Collider::Hull(mesh)) = scene.nodes[place.start].collider
        {
            is_used[mesh] = true;
        }
        let Some(Whole(mesh)) = source.mesh else {
            continue;
        };
        if let Some(skin) = source.skin
            && let Entry::Vacant(vacant) = skins.entry(skin.0)
        {
            let place_of = |node: Whole| {
                let at = places.get(node.0)?.as_ref()?.start;
                Some((at, scene.nodes[at].world))
            };
            let read = Skin::read(skin, place_of, buffers);
            vacant.insert(read.map_err(|error| error.within(format_args!("skins[{}]", skin.0)))?);
        }
        let bending = (source.skin.map(|it| it.0)).filter(|it| !skins[it].joints.is_empty());
        let weights = source.weights.as_ref();
        let weights = weights.filter(|&it| Some(it) != document.meshes[mesh].weights.as_ref());
        if bending.is_some() || weights.is_some() {
            posed.push((at, place, mesh, weights, bending));
        } else {
            is_used[mesh] = true;
        }
    }
    let mut made = BTreeMap::new();
    for (at, place, mesh, weights, bending) in posed {
        let bits = weights.map(|all| Vec::from_iter(all.iter().map(|it| it.to_bits())));
        let index = match made.entry((mesh, bits, bending)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(vacant) => {
                let source = &document.meshes[mesh];
                let pose = Pose {
                    weights: weights.or(source.weights.as_ref()).map_or(&[], |it| it),
                    joints: bending.map_or(&[], |skin| &skins[&skin].joints),
                };
                let shaped = (buffers.spend(copy_cost(source)))
                    .and_then(|()| read_mesh(source, pose, buffers, sides))
                    .map_err(|error| error.within(format_args!("nodes[{at}]: meshes[{mesh}]")))?;
                // The first shape takes the place of a mesh that nothing shows as it is.
                if std::mem::replace(&mut is_used[mesh], true) {
                    scene.meshes.push(shaped);
                    *vacant.insert(scene.meshes.len() - 1)
                } else {
                    scene.meshes[mesh] = shaped;
                    *vacant.insert(mesh)
                }
            }
        };
        for node in &mut scene.nodes[place.clone()] {
            node.mesh = node.mesh.and(Some(index));
        }
    }
    Ok(skins)
}

/// Gives nodes their skins. Only its joints place a skinned mesh, so its node is moved to where they
/// put it; or, if that would move anything else, a new root takes the mesh. Returns those new roots,
/// by the index of the file's node.
fn bind_skins(
    scene: &mut Scene,
    skins: BTreeMap<usize, Skin>,
    places: &[Option<Range<usize>>],
    buffers: &Buffers<'_>,
    sides: &mut SideFiles<'_>,
) -> BTreeMap<usize, usize> {
    let mut bound = BTreeMap::new();
    for (index, skin) in skins {
        bound.insert(
            index,
            (skin.root, skin.kept.is_some().then_some(scene.skins.len())),
        );
        match skin.kept {
            Some(kept) => scene.skins.push(kept),
            None => sides.warn(format_args!(
                "skins[{index}] is left out, since not all its joints are in the scene; its meshes keep their pose"
            )),
        }
    }
    let (hidden, is_joint, mut holders) =
        (hidden_nodes(scene), scene.moving_nodes(), BTreeMap::new());
    for (at, (source, place)) in buffers.document.nodes.iter().zip(places).enumerate() {
        let Some((skin, place)) = source.skin.zip(place.as_ref()) else {
            continue;
        };
        let node = &scene.nodes[place.start];
        let (Some(&(root, skin)), Some(_)) = (bound.get(&skin.0), node.mesh) else {
            continue;
        };
        let above = node
            .parent
            .map_or(matrix::IDENTITY, |it| scene.nodes[it].world);
        let has_more = node.camera.is_some() || node.light.is_some() || node.collider.is_some();
        let is_free = source.children.is_empty() && !is_joint[place.start] && !has_more;
        let node = &mut scene.nodes[place.start];
        if let Some(from_world) = matrix::inverse(&above).filter(|_| is_free) {
            (node.local, node.world, node.skin) =
                (matrix::multiply(&from_world, &root), root, skin);
        } else {
            let root = Node {
                name: node.name.clone(),
                extras: node.extras.take(),
                mesh: node.mesh.take(),
                skin,
                local: root,
                hidden: hidden[place.start],
                ..Node::default()
            };
            holders.insert(at, scene.add_node(root));
        }
    }
    holders
}

/// What reading a mesh again costs besides its vertices, in decoded values.
fn copy_cost(mesh: &document::Mesh) -> usize {
    let text =
        mesh.name.as_ref().map_or(0, String::len) + mesh.extras.text().map_or(0, |it| it.len());
    let entries = (mesh.primitives.iter()).map(|it| 1 + it.attributes.len() + it.targets.len());
    VALUES_PER_NODE * entries.sum::<usize>() + text / 8
}

/// Whether each node is hidden, by itself or by an ancestor.
fn hidden_nodes(scene: &Scene) -> Vec<bool> {
    let mut hidden = Vec::with_capacity(scene.nodes.len());
    for node in &scene.nodes {
        hidden.push(node.hidden || node.parent.is_some_and(|parent| hidden[parent]));
    }
    hidden
}

fn hide(scene: &mut Scene) {
    let hidden = hidden_nodes(scene);
    for (node, _) in scene.nodes.iter_mut().zip(hidden).filter(|it| it.1) {
        node.hidden_mesh = node.mesh.take();
    }
}

/// One of the document's cameras or lights, less the extensions that a writer could not declare.
fn attachment(list: &Value, index: &Value, buffers: &Buffers<'_>) -> Result<Option<String>, Error> {
    let found = index.as_f64().and_then(|at| list[at as usize].as_object());
    let Some(mut keys) = found.cloned() else {
        return Ok(None);
    };
    let dropped = keys
        .remove("extensions")
        .map_or(0, |it| it.to_string().len());
    let text = Value::from(keys).to_string();
    buffers
        .spend((text.len() + dropped) / 8)
        .map(|()| Some(text))
}

pub(super) fn affine(cells: &[f64; 16]) -> Matrix {
    std::array::from_fn(|column| {
        let [x, y, z] = [0, 1, 2].map(|row| cells[column * 4 + row]);
        [x, y, z, f64::from(column == 3)]
    })
}

fn add_node(
    scene: &mut Scene,
    source: &document::Node,
    parent: Option<usize>,
    buffers: &Buffers<'_>,
) -> Result<usize, Error> {
    let mesh = source
        .mesh
        .map(|index| item(&scene.meshes, index, "meshes").map(|_| index.0))
        .transpose()?;
    let local = match &source.matrix {
        Some(cells) => affine(cells),
        None => compose(source.translation, source.rotation, source.scale),
    };
    let instancing = source
        .extensions
        .instancing
        .as_ref()
        .filter(|instancing| mesh.is_some() && !instancing.attributes.is_empty());
    let name = source.name.as_deref().unwrap_or_default();
    let lights = &buffers.document.extensions[LIGHTS]["lights"];
    let placed = scene.add_node(Node {
        name: name.to_owned(),
        parent,
        local,
        mesh: mesh.filter(|_| instancing.is_none()),
        extras: source.extras.text(),
        // A scale of zero cannot be told from the matrix.
        rest: (source.rest()).filter(|_| matrix::decompose(&local).is_none()),
        hidden: source.extensions.visibility.visible == Some(false),
        camera: attachment(&buffers.document.cameras, &source.camera, buffers)?,
        light: attachment(lights, &source.extensions.light["light"], buffers)?,
        ..Node::default()
    });
    if let Some(instancing) = instancing {
        let locals = instances(instancing, VALUES_PER_NODE + name.len() / 8, buffers)
            .map_err(|error| error.within("EXT_mesh_gpu_instancing"))?;
        for (at, local) in locals.into_iter().enumerate() {
            let name = if name.is_empty() {
                String::new()
            } else {
                format!("{name}.{at}")
            };
            scene.add_node(Node {
                name,
                parent: Some(placed),
                local,
                mesh,
                ..Node::default()
            });
        }
    }
    Ok(placed)
}

fn compose(
    translation: Option<[f64; 3]>,
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
) -> Matrix {
    matrix::compose(
        translation.unwrap_or_default(),
        rotation.unwrap_or_default(),
        scale.unwrap_or([1.0; 3]),
    )
}

fn instances(
    instancing: &Instancing,
    cost: usize,
    buffers: &Buffers<'_>,
) -> Result<Vec<Matrix>, Error> {
    let mut count = None;
    for &index in instancing.attributes.values() {
        let found = item(&buffers.document.accessors, index, "accessors")?
            .count
            .0;
        if let Some(other) = count.replace(found).filter(|&other| other != found) {
            return Err(Error::invalid(format!(
                "one attribute has {other} instances, and another {found}"
            )));
        }
    }
    let open = |name: &str, width| {
        instancing
            .attributes
            .get(name)
            .map(|&index| Accessor::open(buffers, index, width..=width))
            .transpose()
    };
    let (translations, rotations, scales) = (
        open("TRANSLATION", 3)?,
        open("ROTATION", 4)?,
        open("SCALE", 3)?,
    );
    let count = count.unwrap_or(0);
    buffers.spend(count.saturating_mul(cost))?;
    let local = |at| {
        compose(
            translations.as_ref().map(|all| all.get(at)),
            rotations.as_ref().map(|all| all.get(at)),
            scales.as_ref().map(|all| all.get(at)),
        )
    };
    Ok((0..count).map(local).collect())
}
