//! What flows from step to step: a mesh with its materials and a selection.

use openacre_mesh_core::mesh::{Blend, Layer};
use openacre_mesh_core::{Image, Material, MeshError, Metadata, Scene, Shading};
use twox_hash::XxHash3_128;

use crate::parts::{self, PIECE};
use crate::{Error, Mesh, Normals, TriangleId, VertexId, Weld, recompute_normals, weld};

/// A mesh, the materials that its triangles number, and the triangles that the next step acts on.
///
/// A model may be in pieces, as after a fracture: the `u32` triangle layer `piece` numbers them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Model {
    /// To give it another, call [`Mesh::replace`]: assigning would lose the pipeline's undo journal.
    pub mesh: Mesh,
    /// The table that the mesh's material layer refers to.
    pub materials: Vec<Material>,
    /// The images that the materials use.
    pub images: Vec<Image>,
    /// `None` means every triangle. An operator that changes ids must set or clear it.
    pub selection: Option<Vec<TriangleId>>,
    /// What its file asked for where a corner has no normal.
    pub shading: Shading,
    /// The credits and `extras` of the files that it was made from.
    pub metadata: Metadata,
}

impl From<Mesh> for Model {
    fn from(mesh: Mesh) -> Self {
        Self {
            mesh,
            ..Self::default()
        }
    }
}

impl Model {
    /// All of a scene as one mesh, in the scene's space. Within each of its meshes, open edges that
    /// lie exactly together are joined, since most formats split vertices at seams.
    ///
    /// # Errors
    /// If the scene is not valid, or is past [`Mesh::MAX_ELEMENTS`].
    pub fn from_scene(scene: &Scene) -> Result<Self, Error> {
        scene
            .validate()
            .and_then(|()| scene.check_flattened_size())
            .map_err(MeshError::from)?;
        let mut shadings = scene.instances().map(|(_, mesh)| mesh.shading);
        let mut model = Self {
            materials: scene.materials.clone(),
            images: scene.images.clone(),
            shading: shadings
                .find(|&it| it != Shading::Creased)
                .unwrap_or_default(),
            metadata: scene.metadata.clone(),
            ..Self::default()
        };
        for (node, source) in scene.instances() {
            let (mut mesh, _) = Mesh::from_indexed(source)?;
            if !mesh.is_closed() {
                weld(
                    &mut mesh,
                    &Weld {
                        tolerance: 0.0,
                        borders_only: true,
                    },
                )?;
            }
            if node.world != openacre_mesh_core::matrix::IDENTITY {
                mesh.transform(&node.world);
            }
            if model.mesh.triangle_count() == 0 {
                model.mesh = mesh;
            } else {
                parts::copy_all(&mut model.mesh, &mesh, &[])?;
            }
        }
        Ok(model)
    }

    /// A scene with one node, or with one for each piece.
    ///
    /// # Errors
    /// If the mesh refuses to be copied, which a valid one does not.
    pub fn to_scene(&self) -> Result<Scene, Error> {
        let mut scene = Scene::default();
        (scene.materials, scene.images) = (self.materials.clone(), self.images.clone());
        scene.metadata.clone_from(&self.metadata);
        let indexed = |mesh: &Mesh| {
            let mut indexed = mesh.to_indexed();
            indexed.shading = self.shading;
            indexed
        };
        if self.piece_layer().is_none() {
            scene.add_mesh(indexed(&self.mesh));
            return Ok(scene);
        }
        for (number, piece) in self.pieces()?.iter().enumerate() {
            let mut mesh = indexed(piece);
            mesh.name = format!("piece_{number}");
            scene.add_mesh(mesh);
        }
        Ok(scene)
    }

    /// A copy of each piece, in order; or of the whole, if it is not in pieces.
    ///
    /// # Errors
    /// If the mesh refuses to be copied, which a valid one does not.
    pub fn pieces(&self) -> Result<Vec<Mesh>, Error> {
        let Some(layer) = self.piece_layer() else {
            return Ok(vec![self.mesh.clone()]);
        };
        let mut pieces = parts::grouped(&self.mesh, |triangle| self.mesh.get(layer, triangle));
        pieces.sort_by_key(|triangles| self.mesh.get(layer, triangles[0]));
        parts::extract_each(&self.mesh, pieces)
    }

    /// Replaces the mesh by these pieces, and clears the selection.
    ///
    /// # Errors
    /// If the pieces use one layer name for different types, or are too large together.
    pub fn set_pieces(&mut self, pieces: impl IntoIterator<Item = Mesh>) -> Result<(), Error> {
        let mut whole = Mesh::new();
        let layer = whole.add_layer::<TriangleId, u32>(PIECE, 0, Blend::Nearest)?;
        parts::join_pieces(&mut whole, layer, pieces)?;
        self.set_mesh(whole);
        Ok(())
    }

    /// Replaces the mesh in a way that can be undone, and clears the selection.
    pub fn set_mesh(&mut self, mesh: Mesh) {
        self.mesh.replace(mesh);
        self.selection = None;
    }

    /// Adds the materials and images of another model that this one lacks. Returns the number here
    /// of each of the other's materials.
    pub fn adopt_materials(&mut self, other: &Self) -> Vec<u32> {
        let adopt = |material: &Material| {
            let mut material = material.clone();
            material.renumber_images(|old| {
                place_of(&mut self.images, other.images[old as usize].clone())
            });
            place_of(&mut self.materials, material)
        };
        other.materials.iter().map(adopt).collect()
    }

    /// The number of the first material with this name, which is added in plain white if it is new.
    pub fn material_named(&mut self, name: &str) -> u32 {
        let known = self.materials.iter().position(|it| it.name == name);
        known.unwrap_or_else(|| {
            self.materials.push(Material::default());
            let last = self.materials.len() - 1;
            self.materials[last].name = name.to_owned();
            last
        }) as u32
    }

    /// Stores the normals of a smooth model, so that faces which are added later meet it at hard edges.
    pub(super) fn store_smooth_normals(&mut self) -> Result<(), Error> {
        if self.shading == Shading::Smooth {
            let smooth = Normals {
                crease_angle: 180.0,
                only_broken: true,
            };
            recompute_normals(&mut self.mesh, None, &smooth)?;
            self.shading = Shading::Creased;
        }
        Ok(())
    }

    pub(super) fn piece_layer(&self) -> Option<Layer<TriangleId, u32>> {
        self.mesh.layer(PIECE)
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        self.mesh.validate()?;
        self.mesh
            .require(self.selection.as_deref().unwrap_or_default())?;
        let (materials, images) = (self.materials.len(), self.images.len());
        let numbers = self
            .mesh
            .materials()
            .map_or(&[][..], |layer| self.mesh.values(layer));
        let is_missing =
            |number: &&u32| (materials..u32::MAX as usize).contains(&(**number as usize));
        if let Some(number) = self
            .mesh
            .triangles()
            .filter_map(|it| numbers.get(it.index()))
            .find(is_missing)
        {
            return Err(Error::unsuitable(
                "use the model",
                format!("it has no material {number}; give a name to add one"),
            ));
        }
        if self
            .materials
            .iter()
            .flat_map(Material::all_textures)
            .any(|it| it.image as usize >= images)
        {
            return Err(Error::unsuitable(
                "use the model",
                "a material uses an image that it does not have",
            ));
        }
        Ok(())
    }

    /// Covers ids too, because results may depend on them.
    pub(super) fn content_hash(&self) -> u128 {
        let (mesh, mut hasher) = (&self.mesh, XxHash3_128::new());
        let mut field = |bytes: &[u8]| {
            hasher.write(&bytes.len().to_le_bytes());
            hasher.write(bytes);
        };
        field(bytemuck::cast_slice(mesh.positions()));
        let corners = mesh.corners().map(|it| {
            [
                it.index(),
                mesh.corner_vertex(it).index(),
                mesh.corner_edge(it).index(),
            ]
        });
        field(bytemuck::cast_slice(
            &corners
                .map(|ids| ids.map(|id| id as u32))
                .collect::<Vec<_>>(),
        ));
        for layer in mesh.layers() {
            field(
                format!(
                    "{:?}",
                    (
                        layer.name,
                        layer.domain,
                        layer.scalar,
                        layer.width,
                        layer.blend
                    )
                )
                .as_bytes(),
            );
            field(bytemuck::cast_slice(layer.words));
        }
        field(format!("{:?}", (&self.materials, &self.images, &self.selection)).as_bytes());
        field(format!("{:?}", (self.shading, &self.metadata)).as_bytes());
        self.images.iter().for_each(|image| field(&image.bytes));
        hasher.finish_128()
    }

    /// Its size in memory, with room for a BVH. Images are shared with the inputs, and not counted.
    pub(super) fn bytes(&self) -> usize {
        let layers: usize = self
            .mesh
            .layers()
            .map(|layer| size_of_val(layer.words))
            .sum();
        let selection = size_of_val(self.selection.as_deref().unwrap_or_default());
        let tables = 100 * self.mesh.slots::<TriangleId>() + 32 * self.mesh.slots::<VertexId>();
        size_of::<Self>() + size_of_val(&self.materials[..]) + layers + selection + tables
    }
}

fn place_of<T: PartialEq>(table: &mut Vec<T>, item: T) -> u32 {
    table
        .iter()
        .position(|known| *known == item)
        .unwrap_or_else(|| {
            table.push(item);
            table.len() - 1
        }) as u32
}
