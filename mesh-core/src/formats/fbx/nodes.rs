//! The hierarchy of an FBX file. Nodes that place a mesh in the same way share it.

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};
use ufbx::{ElementType, PropFlags, PropType};

use super::materials::Materials;
use super::meshes::{Allowance, read_mesh};
use super::space::{Space, affine};
use crate::formats::side_files::SideFiles;
use crate::formats::text::quoted;
use crate::{Error, Node, Scene};

/// All that a node adds to the mesh that it places.
#[derive(PartialEq, Eq, Hash)]
struct Variant {
    mesh: u32,
    materials: Vec<u32>,
    /// The bits of the geometric transform, which moves a node's mesh but not its children.
    geometric: [u64; 16],
    /// A skin puts the mesh in one place, whichever node has it.
    skinned_node: Option<u32>,
}

impl Variant {
    fn of(node: &ufbx::Node, mesh: &ufbx::Mesh) -> Self {
        Self {
            mesh: mesh.element.typed_id,
            materials: node
                .materials
                .iter()
                .map(|it| it.element.typed_id)
                .collect(),
            geometric: affine(&node.geometry_to_node)
                .to_cols_array()
                .map(f64::to_bits),
            skinned_node: (!mesh.skin_deformers.is_empty()).then_some(node.element.typed_id),
        }
    }
}

pub(super) fn read(
    source: &ufbx::Scene,
    file_length: usize,
    sides: &mut SideFiles<'_>,
) -> Result<Scene, Error> {
    let space = Space::of(source)?;
    let (mut scene, mut allowance) = (Scene::default(), Allowance::new(file_length));
    let (mut materials, mut variants) = (Materials::new(sides), FxHashMap::default());
    // Each node still to be added, with its parent's index and whether an ancestor hides it.
    let top = source.root_node.children.iter().rev();
    let mut waiting: Vec<(&ufbx::Node, _, _)> = top.map(|node| (&**node, None, false)).collect();
    while let Some((node, parent, is_under_hidden)) = waiting.pop() {
        let name = node.element.name.to_string();
        let mut mesh = None;
        if let Some(geometry) = &node.mesh {
            let place = |error: Error| error.within(format_args!("the mesh of {}", quoted(&name)));
            allowance.spend(node.materials.len()).map_err(place)?;
            let variant = Variant::of(node, geometry);
            mesh = Some(match variants.get(&variant) {
                Some(&known) => known,
                None => {
                    let read = read_mesh(node, geometry, &space, &mut materials, &mut allowance);
                    scene.meshes.push(read.map_err(place)?);
                    variants.insert(variant, scene.meshes.len() - 1);
                    scene.meshes.len() - 1
                }
            });
        }
        let level = level_of(node);
        // Together the levels would be drawn over each other.
        let hidden = !node.visible || level.is_some_and(|it| it.1 > 0);
        let is_shown = !hidden && !is_under_hidden;
        let index = scene.add_node(Node {
            name,
            parent,
            local: space.local(node),
            mesh: mesh.filter(|_| is_shown),
            hidden_mesh: mesh.filter(|_| !is_shown),
            hidden,
            extras: extras(node),
            ..Node::default()
        });
        if let Some((finest, level)) = level {
            let named = Node {
                name: finest.element.name.to_string(),
                ..Node::default()
            };
            let stem = named.lod().map_or(named.name, |it| it.0);
            scene.nodes[index].name_as_lod(&stem, level);
        }
        waiting.extend(
            node.children
                .iter()
                .rev()
                .map(|child| (&**child, Some(index), !is_shown)),
        );
    }
    scene.materials = materials.finish();
    Ok(scene)
}

/// The children of a LOD group are its levels, finest first. Gives the finest, and this one's number.
fn level_of(node: &ufbx::Node) -> Option<(&ufbx::Node, u32)> {
    let group = (node.parent.as_ref()).filter(|it| it.attrib_type == ElementType::LodGroup)?;
    let mut levels = group.children.iter().take(Node::MOST_LODS);
    let level = levels.position(|it| it.element.typed_id == node.element.typed_id);
    Some((
        group.children.first()?,
        level.unwrap_or(Node::MOST_LODS) as u32,
    ))
}

/// The properties that the artist added, as glTF's `extras` would hold them.
fn extras(node: &ufbx::Node) -> Option<String> {
    let own = node
        .element
        .props
        .props
        .iter()
        .filter(|it| it.flags.has_any(PropFlags::USER_DEFINED));
    let entry = |property: &ufbx::Prop| {
        let ufbx::Vec4 { x, y, z, w } = property.value_vec4;
        let value = match property.type_ {
            PropType::Boolean => json!(property.value_int != 0),
            PropType::Integer => json!(property.value_int),
            PropType::Number | PropType::Distance => json!(x),
            PropType::Vector | PropType::Color => json!([x, y, z]),
            PropType::ColorWithAlpha => json!([x, y, z, w]),
            PropType::String => json!(&*property.value_str),
            _ => return None,
        };
        Some((property.name.to_string(), value))
    };
    let entries: Map<_, _> = own.filter_map(entry).collect();
    (!entries.is_empty()).then(|| Value::Object(entries).to_string())
}
