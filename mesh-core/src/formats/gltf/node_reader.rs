//! Places the nodes of a glTF document's default scene, with parents before their children.

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{self, Instancing, Whole, item};
use super::physics;
use crate::formats::side_files::SideFiles;
use crate::{Error, Matrix, Node, Scene, matrix};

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
        places[index.0] = Some(placed);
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
    for (at, (source, &place)) in document.nodes.iter().zip(&places).enumerate() {
        if let Some((skin, place)) = source.skin.zip(place) {
            sides.warn("skins are left out; meshes keep their bind pose");
            hand_mesh_to_skin(scene, place, skin, &places, buffers)
                .map_err(|error| error.within(format_args!("nodes[{at}]")))?;
        }
    }
    Ok(())
}

/// Only its joints place a skinned mesh, never its own node. So it moves to a root node that stands
/// where the first joint would carry it. `places` gives the scene's node for each of the file's.
fn hand_mesh_to_skin(
    scene: &mut Scene,
    node: usize,
    skin: Whole,
    places: &[Option<usize>],
    buffers: &Buffers<'_>,
) -> Result<(), Error> {
    let Some(mesh) = scene.nodes[node].mesh.take() else {
        return Ok(());
    };
    let skin = buffers.document.skins.get(skin.0);
    let joint = skin.and_then(|skin| *places.get(skin.joints.first()?.0)?);
    let mut local = joint.map_or(matrix::IDENTITY, |joint| scene.nodes[joint].world);
    if let Some(index) = joint.and(skin).and_then(|skin| skin.inverse_bind_matrices) {
        let inverses = Accessor::open(buffers, index, 16..=16)?;
        if inverses.count > 0 {
            local = matrix::multiply(&local, &affine(&inverses.get(0)));
        }
    }
    let node = &mut scene.nodes[node];
    let root = Node {
        name: node.name.clone(),
        extras: node.extras.take(),
        mesh: Some(mesh),
        local,
        ..Node::default()
    };
    scene.add_node(root);
    Ok(())
}

fn affine(cells: &[f64; 16]) -> Matrix {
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
    let placed = scene.add_node(Node {
        name: name.to_owned(),
        parent,
        local,
        mesh: mesh.filter(|_| instancing.is_none()),
        extras: source.extras.as_ref().map(|extras| extras.get().to_owned()),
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
