//! Reads a glTF document's default scene, with parents before their children.

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{self, Asset, Document, Instancing, Opening, Whole, item};
use super::material_reader::read_materials;
use super::mesh_reader::read_mesh;
use super::{container, physics};
use crate::files::decode_text;
use crate::formats::side_files::SideFiles;
use crate::{Error, Matrix, Node, Scene, matrix};

pub(super) const DRACO: &str = "KHR_draco_mesh_compression";

/// Required extensions that start like this are read, or do not change the geometry.
const HARMLESS: [&str; 13] = [
    "KHR_mesh_quantization",
    "EXT_mesh_gpu_instancing",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
    "KHR_materials_",
    "KHR_lights_",
    "EXT_lights_",
    "KHR_animation_",
    "KHR_physics_",
    "KHR_implicit_shapes",
    "KHR_xmp",
    "OMI_",
];

/// A node takes as much memory as this many decoded values.
const VALUES_PER_NODE: usize = 32;

pub(in crate::formats) fn read(bytes: &[u8], sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
    let (json, chunk) = container::split(bytes)?;
    let document = parse(decode_text(json).trim_end_matches(['\0', '\x1a']))?;
    for name in &document.extensions_required {
        if name == DRACO || name.ends_with("_meshopt_compression") {
            return Err(compressed(name));
        }
        if !HARMLESS.iter().any(|start| name.starts_with(start)) {
            return Err(Error::unsupported(format!(
                "the file requires the extension {name}, which is not read; export it without"
            )));
        }
    }
    let buffers = Buffers::load(&document, chunk, json.len(), sides);
    let mut scene = Scene {
        materials: read_materials(&buffers, sides)?,
        ..Scene::default()
    };
    for (at, mesh) in document.meshes.iter().enumerate() {
        scene.meshes.push(
            read_mesh(mesh, &buffers, sides)
                .map_err(|error| error.within(format_args!("meshes[{at}]")))?,
        );
    }
    add_nodes(&mut scene, &buffers, sides)?;
    Ok(scene)
}

pub(super) fn compressed(extension: &str) -> Error {
    Error::unsupported(format!(
        "the meshes are compressed with {extension}, which is not read; export them with compression off, \
         or unpack the file with `gltf-transform copy IN OUT`"
    ))
}

fn parse(json: &str) -> Result<Document, Error> {
    let check_version = |asset: &Option<Asset>| match asset {
        None => Err(Error::invalid(
            "this is JSON, but not glTF: it has no `asset`",
        )),
        Some(Asset { version })
            if version.is_null() || version.to_string().trim_matches('"').starts_with('2') =>
        {
            Ok(())
        }
        Some(Asset { version }) => Err(Error::unsupported(format!(
            "glTF version {version} is not read; export it as glTF 2.0"
        ))),
    };
    match serde_json::from_str::<Document>(json) {
        Ok(document) => check_version(&document.asset).map(|()| document),
        Err(cause) => {
            // Version 1 has another shape, and saying so helps more than the first mismatch does.
            if let Ok(opening) = serde_json::from_str::<Opening>(json) {
                check_version(&opening.asset)?;
            }
            let text = cause.to_string();
            let reason = text
                .rsplit_once(" at line ")
                .map_or(text.as_str(), |(reason, _)| reason);
            let reason: String = reason.chars().take(200).collect();
            Err(Error::invalid(format!(
                "column {}: bad glTF JSON: {reason}",
                cause.column()
            ))
            .at_line(cause.line() as u64))
        }
    }
}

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

fn add_nodes(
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
    let mut is_placed = vec![false; parents.len()];
    while let Some((index, parent)) = pending.pop() {
        let source = item(&document.nodes, index, "nodes")?;
        if std::mem::replace(&mut is_placed[index.0], true) {
            continue;
        }
        if source.skin.is_some() {
            sides.warn("skins are left out; meshes keep their bind pose");
        }
        let placed = add_node(scene, source, parent, buffers)
            .map_err(|error| error.within(format_args!("nodes[{}]", index.0)))?;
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
    Ok(())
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
        Some(cells) => std::array::from_fn(|column| {
            [
                cells[column * 4],
                cells[column * 4 + 1],
                cells[column * 4 + 2],
                f64::from(column == 3),
            ]
        }),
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
