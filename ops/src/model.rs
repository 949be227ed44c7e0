//! An editable mesh with its materials and a selection.

#[cfg(feature = "formats")]
use openacre_mesh_core::formats;
use openacre_mesh_core::mesh::{Blend, Layer};
use openacre_mesh_core::{Image, Material, MeshError, Metadata, Scene, Shading};

use crate::parts::{self, PIECE};
use crate::{Error, Mesh, TriangleId, Weld, weld};

/// A mesh, the materials that its triangles number, and the triangles that a pipeline's next step acts on.
///
/// A model may be in pieces, as after a fracture: the `u32` triangle layer `piece` numbers them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Model {
    /// To give it another, call [`Mesh::replace`]: assigning would lose its undo journal.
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
    /// What reading its file had to leave out, such as a missing texture.
    pub warnings: Vec<String>,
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
                index_of(&mut self.images, other.images[old as usize].clone())
            });
            index_of(&mut self.materials, material)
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

    pub(crate) fn piece_layer(&self) -> Option<Layer<TriangleId, u32>> {
        self.mesh.layer(PIECE)
    }
}

#[cfg(feature = "formats")]
impl Model {
    pub(crate) fn validate(&self) -> Result<(), Error> {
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

    /// Reads an OBJ, glTF, GLB, PLY or STL file, as [`from_scene`](Self::from_scene) takes it: its
    /// nodes become one mesh. What the reader had to leave out is in [`warnings`](Self::warnings).
    ///
    /// # Errors
    /// [`Error::File`] if the file cannot be read; or as [`from_scene`](Self::from_scene).
    pub fn read(path: impl AsRef<std::path::Path>) -> Result<Self, Error> {
        Self::read_with(path, &formats::Settings::default())
    }

    /// As [`read`](Self::read), with the folders that side files may come from. An image file gives
    /// a model with that image and no triangles, which is how a pipeline takes one.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn read_with(
        path: impl AsRef<std::path::Path>,
        settings: &formats::Settings,
    ) -> Result<Self, Error> {
        if let Some(image) = formats::read_image(path.as_ref()) {
            let images = vec![image.map_err(Error::File)?];
            return Ok(Self {
                images,
                ..Self::default()
            });
        }
        let scene = formats::read_with(path, settings).map_err(Error::File)?;
        let model = Self::from_scene(&scene)?;
        Ok(Self {
            warnings: scene.warnings,
            ..model
        })
    }

    /// Writes a file in the format of its extension, whole or not at all. Returns warnings about what
    /// that format could not hold.
    ///
    /// # Errors
    /// [`Error::File`] if the format is unknown, the model is not valid, or a file cannot be written.
    pub fn write(&self, path: impl AsRef<std::path::Path>) -> Result<Vec<String>, Error> {
        formats::write(&self.to_scene()?, path).map_err(Error::File)
    }
}

fn index_of<T: PartialEq>(table: &mut Vec<T>, item: T) -> u32 {
    table
        .iter()
        .position(|known| *known == item)
        .unwrap_or_else(|| {
            table.push(item);
            table.len() - 1
        }) as u32
}
