//! Everything that one model file holds: meshes, materials, images and the nodes that place them.

use crate::matrix::{self, Matrix};
use crate::{Animation, Bounds, Error, Image, IndexedMesh, Material, Skin};

/// The contents of a model file. A mesh shows only where a node places it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// Each in its own space, and stored once however many nodes use it.
    pub meshes: Vec<IndexedMesh>,
    /// One table for all the meshes.
    pub materials: Vec<Material>,
    /// The images that the materials use.
    pub images: Vec<Image>,
    /// Parents come before their children.
    pub nodes: Vec<Node>,
    /// What the reader had to leave out, such as a missing texture. Each names its file.
    pub warnings: Vec<String>,
    /// What the file says about itself.
    pub metadata: Metadata,
    /// The skins that nodes use. Only glTF stores them.
    pub skins: Vec<Skin>,
    /// Only glTF stores them.
    pub animations: Vec<Animation>,
}

/// The credit and the application data of a whole file. Each `extras` is glTF's, as JSON text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// The notice that credits the author.
    pub copyright: Option<String>,
    /// The `extras` of `asset`, where model sites put the author and the licence.
    pub asset_extras: Option<String>,
    /// The `extras` at the top of the file.
    pub file_extras: Option<String>,
    /// The name of the scene that was read; may be empty.
    pub scene_name: String,
    /// That scene's `extras`.
    pub scene_extras: Option<String>,
}

impl Metadata {
    /// Takes in the metadata of a model that is joined to this one. Each copyright notice is kept;
    /// of the rest, this one's comes first.
    pub fn merge(&mut self, other: &Self) {
        for notice in other.copyright.iter().flat_map(|it| it.split("; ")) {
            match &mut self.copyright {
                Some(own) if own.split("; ").any(|known| known == notice) => {}
                Some(own) => own.extend(["; ", notice]),
                None => self.copyright = Some(notice.to_owned()),
            }
        }
        for (own, other) in [
            (&mut self.asset_extras, &other.asset_extras),
            (&mut self.file_extras, &other.file_extras),
            (&mut self.scene_extras, &other.scene_extras),
        ] {
            if own.is_none() {
                own.clone_from(other);
            }
        }
    }
}

/// A named place in a scene, with or without a mesh.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// The name in the source file; may be empty, and need not be unique.
    pub name: String,
    /// An index into [`Scene::nodes`], below this node's own.
    pub parent: Option<usize>,
    /// From this node's space to its parent's.
    pub local: Matrix,
    /// From this node's space to the scene's. [`Scene::add_node`] works it out.
    pub world: Matrix,
    /// An index into [`Scene::meshes`].
    pub mesh: Option<usize>,
    /// The node's glTF `extras`, as JSON text.
    pub extras: Option<String>,
    /// A shape to collide with, which is not drawn. Only glTF stores it.
    pub collider: Option<Collider>,
    /// Whether `KHR_node_visibility` hides this node and all below it.
    pub hidden: bool,
    /// The mesh that it would place if neither it nor an ancestor were hidden. `mesh` is then `None`.
    pub hidden_mesh: Option<usize>,
    /// Its glTF camera, as JSON text.
    pub camera: Option<String>,
    /// Its light, as the JSON text of `KHR_lights_punctual`.
    pub light: Option<String>,
    /// An index into [`Scene::skins`].
    pub skin: Option<usize>,
    /// The translation, rotation and scale that give `local`, for an animation that sets only some of
    /// them, or a scale of zero. It is ignored once they no longer do.
    pub rest: Option<([f64; 3], [f64; 4], [f64; 3])>,
}

/// An authored collision shape, round its node's origin.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Collider {
    /// The triangles of one of [`Scene::meshes`].
    Mesh(usize),
    /// The convex hull of one.
    Hull(usize),
    /// A box with these sides.
    Box([f64; 3]),
    /// A capsule along y, or a sphere.
    Capsule {
        /// In metres.
        radius: f64,
        /// Between the middles of its caps; 0 for a sphere.
        length: f64,
    },
    /// A cylinder along y.
    Cylinder {
        /// In metres.
        radius: f64,
        /// In metres.
        height: f64,
    },
}

impl Node {
    /// A reader tells no more levels of one thing apart.
    #[cfg(feature = "formats")]
    pub(crate) const MOST_LODS: usize = 32;

    /// The thing of which its name makes it a level of detail, and that level. `rock_LOD1`, in any letter
    /// case, gives `rock` and 1. Blender's copy `rock_LOD1.002` is of `rock.002`.
    pub fn lod(&self) -> Option<(String, u32)> {
        let words = self.name.as_bytes().windows(3).enumerate().rev();
        words
            .filter(|it| it.1.eq_ignore_ascii_case(b"lod"))
            .find_map(|(at, _)| {
                let (before, after) = (&self.name[..at], &self.name[at + 3..]);
                let after = after.strip_prefix('_').unwrap_or(after);
                let rest = after.trim_start_matches(|it: char| it.is_ascii_digit());
                let level = after[..after.len() - rest.len()].parse().ok()?;
                let stem = before
                    .strip_suffix(['_', '-', '.', ' '])
                    .or(before.is_empty().then_some(""))?;
                let copy = if rest.starts_with('.') { rest } else { "" };
                (!rest.starts_with(char::is_alphanumeric)).then(|| (format!("{stem}{copy}"), level))
            })
    }

    /// Names it as this level of `stem`, unless it is already.
    #[cfg(feature = "formats")]
    pub(crate) fn name_as_lod(&mut self, stem: &str, level: u32) {
        if self.lod().is_none_or(|own| own != (stem.to_owned(), level)) {
            self.name = format!("{stem}_LOD{level}");
        }
    }
}

impl Default for Node {
    fn default() -> Self {
        Self {
            name: String::new(),
            parent: None,
            local: matrix::IDENTITY,
            world: matrix::IDENTITY,
            mesh: None,
            extras: None,
            collider: None,
            hidden: false,
            hidden_mesh: None,
            camera: None,
            light: None,
            skin: None,
            rest: None,
        }
    }
}

impl From<IndexedMesh> for Scene {
    /// A scene with the mesh at the origin.
    fn from(mesh: IndexedMesh) -> Self {
        let mut scene = Self::default();
        scene.add_mesh(mesh);
        scene
    }
}

impl Scene {
    /// Adds a node, sets its `world` from its parent and its `local`, and returns its index.
    ///
    /// # Panics
    /// If the parent is not in the scene yet.
    pub fn add_node(&mut self, mut node: Node) -> usize {
        node.world = match node.parent {
            Some(parent) => matrix::multiply(&self.nodes[parent].world, &node.local),
            None => node.local,
        };
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Adds a mesh, and a node of the same name that places it at the origin. Returns the node's index.
    pub fn add_mesh(&mut self, mesh: IndexedMesh) -> usize {
        let node = Node {
            name: mesh.name.clone(),
            mesh: Some(self.meshes.len()),
            ..Node::default()
        };
        self.meshes.push(mesh);
        self.add_node(node)
    }

    /// Each node that has a mesh, with that mesh.
    pub fn instances(&self) -> impl Iterator<Item = (&Node, &IndexedMesh)> + Clone {
        self.nodes
            .iter()
            .filter_map(|node| Some((node, self.meshes.get(node.mesh?)?)))
    }

    /// The smallest box round every placed vertex, or `None` if there is none.
    pub fn bounds(&self) -> Option<Bounds> {
        let placed = self.instances().flat_map(|(node, mesh)| {
            mesh.positions
                .iter()
                .map(|&point| matrix::apply(&node.world, point))
        });
        Bounds::of_points(placed)
    }

    /// All placed meshes as one, in the scene's space. Material indices stay as they are.
    ///
    /// # Errors
    /// If the scene is not valid, or would pass [`IndexedMesh::MAX_ELEMENTS`].
    pub fn flatten(&self) -> Result<IndexedMesh, Error> {
        self.validate()?;
        self.check_flattened_size()?;
        let mut flat = IndexedMesh::default();
        for (node, mesh) in self.instances() {
            let mut placed = mesh.clone();
            placed.remove_motion();
            placed.transform(&node.world);
            if flat.positions.is_empty() {
                flat = placed;
            } else {
                flat.append(&placed);
            }
        }
        flat.validate()
            .map_err(|error| error.within("after the nodes' transforms"))?;
        Ok(flat)
    }

    /// Checks the size that [`flatten`](Self::flatten) would give, without doing its work. A small file
    /// can place one mesh any number of times.
    ///
    /// # Errors
    /// If the placed meshes together pass [`IndexedMesh::MAX_ELEMENTS`].
    pub fn check_flattened_size(&self) -> Result<(), Error> {
        let size =
            |(_, mesh): (_, &IndexedMesh)| mesh.triangles.len().max(mesh.positions.len()) as u64;
        let (total, limit) = (
            self.instances().map(size).sum::<u64>(),
            IndexedMesh::MAX_ELEMENTS,
        );
        if total > limit as u64 {
            return Err(Error::too_large(format!(
                "the scene's instances come to {total} triangles or vertices; the limit is {limit}"
            )));
        }
        Ok(())
    }

    /// Checks each mesh, and that every index refers to something. Readers return only valid scenes.
    ///
    /// # Errors
    /// Names the first fault found.
    pub fn validate(&self) -> Result<(), Error> {
        let exists = |what: &str, index: Option<usize>, count: usize| match index {
            Some(index) if index >= count => Err(Error::invalid(format!(
                "{what} {index} is not among the {count} that it may use"
            ))),
            _ => Ok(()),
        };
        for (at, mesh) in self.meshes.iter().enumerate() {
            let highest = mesh
                .materials
                .iter()
                .flatten()
                .max()
                .map(|&index| index as usize);
            (mesh
                .validate()
                .and_then(|()| exists("material", highest, self.materials.len())))
            .map_err(|error| error.within(format!("mesh {at}")))?;
        }
        for (at, material) in self.materials.iter().enumerate() {
            let highest = material
                .all_textures()
                .map(|texture| texture.image as usize)
                .max();
            exists("image", highest, self.images.len())
                .map_err(|error| error.within(format!("material {at}")))?;
        }
        for (at, node) in self.nodes.iter().enumerate() {
            let solid = match node.collider {
                Some(Collider::Mesh(mesh) | Collider::Hull(mesh)) => Some(mesh),
                _ => None,
            };
            let mesh = node.mesh.max(node.hidden_mesh).max(solid);
            (exists("parent", node.parent, at)
                .and_then(|()| exists("skin", node.skin, self.skins.len()))
                .and_then(|()| exists("mesh", mesh, self.meshes.len())))
            .map_err(|error| error.within(format!("node {at}")))?;
            if !node
                .local
                .iter()
                .chain(&node.world)
                .flatten()
                .all(|x| x.is_finite())
            {
                return Err(Error::invalid(format!(
                    "node {at}: the transform is not finite"
                )));
            }
        }
        self.validate_motion()
    }
}
