//! Writes a scene as glTF, keeping its hierarchy, and each mesh once however often it is placed.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec4;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::material_writer::{ImageHome, write_materials};
use super::mesh_writer::{Written, write_mesh};
use super::motion_writer::{Binding, write_skins};
use super::{LIGHTS, animation, container, instancing, physics, uri};
use crate::formats::Pool;
use crate::formats::output::Output;
use crate::{Collider, Error, Matrix, Scene, matrix};

pub(in crate::formats) fn write_text(
    scene: &Scene,
    instanced: bool,
    output: &mut Output<'_>,
) -> Result<Vec<u8>, Error> {
    let mut builder = Builder::of(scene, instanced, ImageHome::SideFile, None, output)?;
    if !builder.buffer.is_empty() {
        let mut entry = json!({ "byteLength": builder.buffer.len() });
        let file = output.add_file(&output.stem(), "bin", std::mem::take(&mut builder.buffer));
        set_uri(&mut entry, &file, output);
        builder.push("buffers", entry);
    }
    builder.json()
}

pub(in crate::formats) fn write_binary(
    scene: &Scene,
    instanced: bool,
    output: &mut Output<'_>,
) -> Result<Vec<u8>, Error> {
    let mut builder = Builder::of(scene, instanced, ImageHome::Buffer, None, output)?;
    if !builder.buffer.is_empty() {
        builder.push("buffers", json!({ "byteLength": builder.buffer.len() }));
    }
    container::join(&builder.json()?, &builder.buffer)
}

pub(in crate::formats) fn write_pooled(
    scene: &Scene,
    pool: &Pool,
    output: &mut Output<'_>,
) -> Result<Vec<u8>, Error> {
    let mut builder = Builder::of(scene, pool.instanced, ImageHome::Buffer, Some(pool), output)?;
    // A GLB's own buffer must come first, and may not be empty.
    if builder.buffer.is_empty() {
        for view in builder.arrays.get_mut("bufferViews").into_iter().flatten() {
            view["buffer"] = view["buffer"].as_u64().map(|it| it - 1).into();
        }
    } else {
        builder.push("buffers", json!({ "byteLength": builder.buffer.len() }));
    }
    for buffer in std::mem::take(&mut builder.pooled_buffers) {
        builder.push("buffers", buffer);
    }
    for (name, bytes) in std::mem::take(&mut builder.pooled_files) {
        output.add_pooled_file(name, bytes);
    }
    container::join(&builder.json()?, &builder.buffer)
}

/// Points a buffer or an image at a side file.
pub(super) fn set_uri(entry: &mut Value, file: &str, output: &Output<'_>) {
    entry["uri"] = uri::from_file_name(file).into();
    if let Some(checksum) = output.checksums().get(file) {
        entry["extras"] = json!({ "checksum": checksum });
    }
}

pub(super) fn set_extras(entry: &mut Value, extras: &Option<String>) -> Result<(), Error> {
    if let Some(text) = extras {
        entry["extras"] = parse(text, "its extras")?;
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(text: &str, what: &str) -> Result<T, Error> {
    serde_json::from_str(text)
        .map_err(|cause| Error::invalid(format!("{what} must be JSON: {cause}")))
}

/// A document being built. glTF forbids empty arrays, so each appears with its first item.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Builder {
    asset: Value,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    extensions_used: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) extensions_required: BTreeSet<&'static str>,
    scene: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<Node>,
    #[serde(flatten)]
    arrays: BTreeMap<&'static str, Vec<Value>>,
    #[serde(skip_serializing_if = "Value::is_null")]
    extensions: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    extras: Option<Box<RawValue>>,
    #[serde(skip)]
    buffer: Vec<u8>,
    /// The number of the buffer that `buffer` now is.
    #[serde(skip)]
    buffer_index: usize,
    #[serde(skip)]
    pub(super) pool: Option<Pool>,
    /// They are numbered from 1.
    #[serde(skip)]
    pooled_buffers: Vec<Value>,
    #[serde(skip)]
    pooled_files: Vec<(String, Vec<u8>)>,
}

#[derive(Default, Serialize)]
struct Node {
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mesh: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skin: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    translation: Option<[f64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rotation: Option<[f64; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<[f64; 3]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extras: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    camera: Option<usize>,
    #[serde(skip_serializing_if = "Value::is_null")]
    extensions: Value,
}

impl Node {
    /// Takes as much of a transform as glTF can hold, and returns the rest. A node cannot shear, so
    /// such a transform is left for its mesh and its children to apply.
    fn take_transform(&mut self, mut local: Matrix, source: &crate::Node) -> Option<Matrix> {
        let rest = source
            .rest
            .filter(|it| matrix::compose(it.0, it.1, it.2) == local);
        let rest = rest.map(|(at, turn, scale)| {
            (
                at,
                DVec4::from(turn).normalize_or(DVec4::W).to_array(),
                scale,
            )
        });
        let [x, y, z, _] = std::mem::replace(&mut local[3], matrix::IDENTITY[3]);
        self.translation = Some([x, y, z]).filter(|&translation| translation != [0.0; 3]);
        let Some((_, rotation, scale)) = rest.or_else(|| matrix::decompose(&local)) else {
            return Some(local);
        };
        self.rotation = Some(rotation.map(|part| part.clamp(-1.0, 1.0)))
            .filter(|&rotation| rotation != [0.0, 0.0, 0.0, 1.0]);
        self.scale =
            Some(scale).filter(|scale| scale.iter().any(|factor| (factor - 1.0).abs() > 1e-15));
        None
    }
}

impl Builder {
    fn of(
        scene: &Scene,
        instanced: bool,
        images: ImageHome,
        pool: Option<&Pool>,
        output: &mut Output<'_>,
    ) -> Result<Self, Error> {
        let metadata = &scene.metadata;
        let extras = metadata.file_extras.as_deref();
        let mut builder = Self {
            asset: json!({ "version": "2.0", "generator": "Openacre" }),
            extras: extras
                .map(|it| parse(it, "the file's extras"))
                .transpose()?,
            pool: pool.cloned(),
            ..Self::default()
        };
        if let Some(copyright) = &metadata.copyright {
            builder.asset["copyright"] = copyright.as_str().into();
        }
        set_extras(&mut builder.asset, &metadata.asset_extras).map_err(|it| it.within("asset"))?;
        write_materials(&mut builder, scene, images, output)?;
        let (nodes, copies) = if instanced && !scene.has_motion() {
            instancing::fold(&scene.nodes)
        } else {
            (scene.nodes.as_slice().into(), BTreeMap::new())
        };
        builder.add_nodes(scene, &nodes, &copies)?;
        write_skins(&mut builder, scene)?;
        animation::write(&mut builder, scene)?;
        Ok(builder)
    }

    fn json(&self) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(self).map_err(Error::invalid)
    }

    pub(super) fn use_extension(&mut self, name: &str) {
        self.extensions_used.insert(name.to_owned());
    }

    /// Adds an item to an array of one of the document's extensions, and returns its index.
    fn push_extended(&mut self, extension: &str, array: &str, item: Value) -> usize {
        self.use_extension(extension);
        let slot = &mut self.extensions[extension][array];
        let mut items = match slot.take() {
            Value::Array(items) => items,
            _ => Vec::new(),
        };
        items.push(item);
        let index = items.len() - 1;
        *slot = items.into();
        index
    }

    /// Adds an item to one of the document's arrays, and returns its index.
    pub(super) fn push(&mut self, array: &'static str, item: Value) -> usize {
        let items = self.arrays.entry(array).or_default();
        items.push(item);
        items.len() - 1
    }

    /// Adds a buffer view of what `fill` appends.
    pub(super) fn push_view(
        &mut self,
        target: Option<u32>,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> usize {
        let start = self.buffer.len().next_multiple_of(4);
        self.buffer.resize(start, 0);
        fill(&mut self.buffer);
        let mut view = json!({ "buffer": self.buffer_index, "byteOffset": start, "byteLength": self.buffer.len() - start });
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.push("bufferViews", view)
    }

    /// Returns the file's URI.
    pub(super) fn add_to_pool(&mut self, bytes: Vec<u8>, extension: &str) -> String {
        let folder = self.pool.as_ref().map_or("", |it| &it.folder);
        let name = Pool::name_of(&bytes, extension);
        let uri = format!("{}/{name}", uri::from_file_name(folder));
        self.pooled_files.push((format!("{folder}/{name}"), bytes));
        uri
    }

    /// Runs `write` with a buffer of its own, if this mesh of the scene is pooled.
    fn in_buffer_of<T>(&mut self, mesh: usize, write: impl FnOnce(&mut Self) -> T) -> T {
        if !(self.pool.as_ref()).is_some_and(|it| it.meshes.contains(&mesh)) {
            return write(self);
        }
        let own = std::mem::take(&mut self.buffer);
        self.buffer_index = 1 + self.pooled_buffers.len();
        let written = write(self);
        let bytes = std::mem::replace(&mut self.buffer, own);
        self.buffer_index = 0;
        if !bytes.is_empty() {
            let length = bytes.len();
            let uri = self.add_to_pool(bytes, "bin");
            (self.pooled_buffers).push(json!({ "byteLength": length, "uri": uri }));
        }
        written
    }

    fn add_nodes(
        &mut self,
        scene: &Scene,
        nodes: &[crate::Node],
        copies: &instancing::Copies,
    ) -> Result<(), Error> {
        // A collider has no node of its own to add an origin back.
        let mut may_shift = vec![true; scene.meshes.len()];
        for node in nodes {
            if let Some(Collider::Mesh(mesh) | Collider::Hull(mesh)) = node.collider {
                may_shift[mesh] = false;
            }
        }
        let (mut bindings, mut is_parent) = (BTreeMap::new(), vec![false; nodes.len()]);
        for node in nodes {
            node.parent.into_iter().for_each(|it| is_parent[it] = true);
            if let Some((mesh, binding)) =
                node.mesh.or(node.hidden_mesh).zip(Binding::of(node, scene))
            {
                bindings.entry(mesh).or_insert(binding);
            }
        }
        let is_moving = scene.moving_nodes();
        let meshes: Vec<_> = (scene.meshes.iter().zip(may_shift).enumerate())
            .map(|(index, (mesh, may_shift))| {
                self.in_buffer_of(index, |it| {
                    write_mesh(it, mesh, may_shift, bindings.get(&index), scene)
                })
            })
            .collect::<Result<_, _>>()?;
        let (mut roots, mut placements) = (Vec::new(), Vec::new());
        let mut leftovers: Vec<Option<Matrix>> = Vec::new();
        for (at, source) in nodes.iter().enumerate() {
            let mut node = (self.node(source, &meshes))
                .map_err(|error| error.within(format_args!("node {at}")))?;
            let inherited = source.parent.and_then(|parent| leftovers[parent]);
            let local = inherited.map_or(source.local, |outer| {
                matrix::multiply(&outer, &source.local)
            });
            let mesh = source.mesh.or(source.hidden_mesh);
            node.skin = source.skin.filter(|_| {
                mesh.is_some_and(|it| meshes[it].is_some() && bindings.contains_key(&it))
            });
            // Only its joints place a skinned mesh.
            let is_placed = node.skin.is_none() || is_parent[at] || is_moving[at];
            leftovers.push(
                is_placed
                    .then(|| node.take_transform(local, source))
                    .flatten(),
            );
            source
                .parent
                .map_or(&mut roots, |parent| &mut self.nodes[parent].children)
                .push(at);
            self.nodes.push(node);
            placements.push(match (mesh, &leftovers[at]) {
                (Some(mesh), Some(leftover)) if self.nodes[at].skin.is_none() => {
                    let mut sheared = scene.meshes[mesh].clone();
                    sheared.transform(leftover);
                    write_mesh(self, &sheared, true, None, scene)?
                }
                (mesh, _) => mesh.and_then(|mesh| meshes[mesh]),
            });
        }
        for (at, written) in placements.into_iter().enumerate() {
            match (written, copies.get(&at)) {
                (Some(written), Some(copies)) => {
                    self.nodes[at].mesh = Some(written.index);
                    self.nodes[at].extensions[instancing::EXTENSION] =
                        instancing::write(self, copies, written.origin);
                }
                (Some(written), None) => self.place(at, written, is_moving[at]),
                (None, _) => {}
            }
        }
        let mut entry = json!({});
        if !roots.is_empty() {
            entry["nodes"] = roots.into();
        }
        if !scene.metadata.scene_name.is_empty() {
            entry["name"] = scene.metadata.scene_name.as_str().into();
        }
        set_extras(&mut entry, &scene.metadata.scene_extras).map_err(|it| it.within("scene"))?;
        self.push("scenes", entry);
        Ok(())
    }

    /// All of a node but its transform, its mesh and its children.
    fn node(&mut self, source: &crate::Node, meshes: &[Option<Written>]) -> Result<Node, Error> {
        let extras = source.extras.as_deref();
        let mut node = Node {
            name: source.name.clone(),
            extras: extras.map(|it| parse(it, "its extras")).transpose()?,
            ..Node::default()
        };
        if let Some(camera) = &source.camera {
            node.camera = Some(self.push("cameras", parse(camera, "its camera")?));
        }
        let mut extensions = Vec::new();
        if source.hidden {
            extensions.push(("KHR_node_visibility", json!({ "visible": false })));
        }
        if let Some(light) = &source.light {
            let light = self.push_extended(LIGHTS, "lights", parse(light, "its light")?);
            extensions.push((LIGHTS, json!({ "light": light })));
        }
        let index_of = |mesh: usize| Some(meshes[mesh]?.index);
        if let Some(shape) = source.collider.and_then(|it| physics::shape(it, index_of)) {
            let shape = self.push_extended("OMI_physics_shape", "shapes", shape);
            extensions.push((
                "OMI_physics_body",
                json!({ "collider": { "shape": shape } }),
            ));
        }
        for (name, keys) in extensions {
            self.use_extension(name);
            node.extensions[name] = keys;
        }
        Ok(node)
    }

    /// A mesh with an origin of its own gets a child node, unless its node has nothing to disturb.
    fn place(&mut self, at: usize, Written { index, origin }: Written, is_moving: bool) {
        let child = self.nodes.len();
        let node = &mut self.nodes[at];
        let is_bare = !is_moving
            && node.children.is_empty()
            && node.translation.is_none()
            && node.rotation.is_none()
            && node.scale.is_none();
        if origin.is_none() || is_bare {
            node.mesh = Some(index);
            node.translation = origin.or(node.translation);
        } else {
            node.children.push(child);
            self.nodes.push(Node {
                mesh: Some(index),
                translation: origin,
                ..Node::default()
            });
        }
    }
}
