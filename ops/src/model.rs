//! An editable mesh with its materials, its nodes and a selection.

use std::borrow::Cow;
use std::sync::Arc;

#[cfg(feature = "formats")]
use openacre_mesh_core::formats;
use openacre_mesh_core::mesh::{Blend, Layer};
use openacre_mesh_core::{Image, Material, MeshError, Metadata, Scene, Shading};

use crate::hierarchy::{Hierarchy, NODE, donors};
use crate::parts::{self, PIECE};
use crate::{Error, Mesh, Mirror, Transform, TriangleId};

/// A mesh, the materials that its triangles number, and the triangles that a pipeline's next step acts on.
///
/// A model may be in pieces, as after a fracture: the `u32` triangle layer `piece` numbers them.
///
/// One that comes from a scene remembers its nodes, skins and animations. The mesh holds all nodes'
/// triangles in the scene's space, and [`to_scene`](Self::to_scene) sorts them back by the triangle
/// layer `node`.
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
    pub(crate) hierarchy: Option<Arc<Hierarchy>>,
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
        let (hierarchy, mesh) = Hierarchy::of(scene)?;
        Ok(Self {
            mesh,
            materials: scene.materials.clone(),
            images: scene.images.clone(),
            shading: shadings
                .find(|&it| it != Shading::Creased)
                .unwrap_or_default(),
            metadata: scene.metadata.clone(),
            hierarchy: Some(Arc::new(hierarchy)),
            ..Self::default()
        })
    }

    /// A scene with the nodes that the model came with, and one for each piece. Nodes that still
    /// show the same mesh share it. Its `warnings` name those that lost their mesh or their skin.
    ///
    /// # Errors
    /// If the mesh refuses to be copied, which a valid one does not.
    pub fn to_scene(&self) -> Result<Scene, Error> {
        let hierarchy = self.hierarchy.clone().unwrap_or_default();
        let mut scene = hierarchy.to_scene(&self.mesh, self.piece_triangles(), self.shading)?;
        (scene.materials, scene.images) = (self.materials.clone(), self.images.clone());
        scene.metadata.clone_from(&self.metadata);
        Ok(scene)
    }

    /// Forgets the nodes, skins, morph targets and animations. The triangles stay where they are.
    pub fn flatten(&mut self) {
        self.hierarchy = None;
        if let Some(layer) = self.mesh.layer::<TriangleId, u32>(NODE) {
            self.mesh.remove_layer(layer);
        }
        if let Some(layer) = self.mesh.joint_weights() {
            self.mesh.remove_layer(layer);
        }
        for layer in self.mesh.morph_targets().collect::<Vec<_>>() {
            self.mesh.remove_layer(layer);
        }
    }

    /// Whether it was read from a file of pieces, each in a node of its own.
    pub fn has_pieces_as_nodes(&self) -> bool {
        self.hierarchy.as_ref().is_some_and(|it| it.is_in_pieces())
    }

    /// As [`transform`](crate::transform) on the whole mesh, but the nodes move too, so that pivots,
    /// instances and animations stay right.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn transform(&mut self, settings: &Transform) -> Result<(), Error> {
        crate::transform(&mut self.mesh, None, settings)?;
        if let Some(hierarchy) = &mut self.hierarchy {
            Arc::make_mut(hierarchy).transform(&settings.matrix());
        }
        Ok(())
    }

    /// As [`mirror`](crate::mirror). If the original is not kept, the nodes are reflected too.
    ///
    /// # Errors
    /// If a setting is out of range, or there would be too many triangles.
    pub fn mirror(&mut self, settings: &Mirror) -> Result<(), Error> {
        crate::mirror(&mut self.mesh, settings)?;
        self.selection = None;
        if let Some(hierarchy) = self.hierarchy.as_mut().filter(|_| !settings.keep_original) {
            Arc::make_mut(hierarchy).transform(&settings.matrix()?);
        }
        Ok(())
    }

    /// Adds another model with its materials and nodes, and returns the new triangles. Those of a
    /// model that has no nodes join the nearest node here. Its pieces come after this one's.
    ///
    /// # Errors
    /// If the mesh would grow too large, or the two use one layer name for different types.
    pub fn append(&mut self, other: &Self) -> Result<Vec<TriangleId>, Error> {
        Error::check_growth(
            self.mesh.triangle_count(),
            other.mesh.triangle_count() as f64,
        )?;
        // The last way to fail, tried before the tables change.
        Mesh::new()
            .with_layers_of(&self.mesh)
            .adopt_layers(&other.mesh)?;
        let (materials, mut added) = (self.adopt_materials(other), Cow::Borrowed(&other.mesh));
        if self.piece_layer().or(other.piece_layer()).is_some() {
            let own = self
                .piece_triangles()
                .unwrap_or_else(|| vec![self.mesh.triangles().collect()]);
            let theirs = other
                .piece_triangles()
                .unwrap_or_else(|| vec![added.triangles().collect()]);
            number_pieces(&mut self.mesh, &own, 0)?;
            number_pieces(added.to_mut(), &theirs, own.len() as u32)?;
        }
        if let Some(theirs) = &other.hierarchy {
            let own = Arc::make_mut(self.hierarchy.get_or_insert_default());
            own.append(&mut self.mesh, (theirs, added.to_mut()), &materials)?;
        }
        parts::copy_all(&mut self.mesh, &added, &materials)
    }

    /// A copy of each piece, in order; or of the whole, if it is not in pieces.
    ///
    /// # Errors
    /// If the mesh refuses to be copied, which a valid one does not.
    pub fn pieces(&self) -> Result<Vec<Mesh>, Error> {
        match self.piece_triangles() {
            Some(pieces) => parts::extract_each(&self.mesh, pieces),
            None => Ok(vec![self.mesh.clone()]),
        }
    }

    /// The triangles of each piece. One that was made since belongs to the piece beside it.
    fn piece_triangles(&self) -> Option<Vec<Vec<TriangleId>>> {
        let (mesh, layer) = (&self.mesh, self.piece_layer()?);
        let donors = donors(mesh, |it| mesh.get(layer, it) != u32::MAX);
        let number = |it: TriangleId| donors[it.index()].map(|donor| mesh.get(layer, donor));
        let mut pieces = parts::grouped(mesh, number);
        pieces.sort_by_key(|triangles| number(triangles[0]));
        Some(pieces)
    }

    /// Replaces the mesh by these pieces, and clears the selection.
    ///
    /// # Errors
    /// If the pieces use one layer name for different types, or are too large together.
    pub fn set_pieces(&mut self, pieces: impl IntoIterator<Item = Mesh>) -> Result<(), Error> {
        let mut whole = Mesh::new();
        let layer = whole.add_layer::<TriangleId, u32>(PIECE, u32::MAX, Blend::Nearest)?;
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

    /// Reads an OBJ, glTF, GLB, PLY or STL file, as [`from_scene`](Self::from_scene) takes it.
    /// What the reader had to leave out is in [`warnings`](Self::warnings).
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
    /// the operators or that format could not keep.
    ///
    /// # Errors
    /// [`Error::File`] if the format is unknown, the model is not valid, or a file cannot be written.
    pub fn write(&self, path: impl AsRef<std::path::Path>) -> Result<Vec<String>, Error> {
        let mut scene = self.to_scene()?;
        let unwritten = formats::write(&scene, path).map_err(Error::File)?;
        scene.warnings.extend(unwritten);
        Ok(scene.warnings)
    }
}

fn number_pieces(mesh: &mut Mesh, pieces: &[Vec<TriangleId>], first: u32) -> Result<(), Error> {
    let layer = mesh.add_layer::<TriangleId, u32>(PIECE, u32::MAX, Blend::Nearest)?;
    for (piece, number) in pieces.iter().zip(first..) {
        piece
            .iter()
            .for_each(|&triangle| mesh.set(layer, triangle, number));
    }
    Ok(())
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
