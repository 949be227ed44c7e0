//! Triangles as files hold them: flat arrays, with no adjacency and no demands on topology.

use glam::DVec3;

use crate::attribute::{Shape, check_indices};
use crate::matrix::{self, Matrix};
use crate::stored::BoxMesh;
use crate::{Attribute, Bounds, Error, JointWeights, MorphTarget};

/// A triangle mesh as flat arrays. Front faces wind counter-clockwise.
///
/// Readers return only valid meshes. After filling the fields yourself, call
/// [`validate`](Self::validate): the other methods panic on an index that is out of range.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct IndexedMesh {
    /// The name in the source file; may be empty.
    pub name: String,
    /// In metres.
    pub positions: Vec<[f64; 3]>,
    /// Indices into `positions`.
    pub triangles: Vec<[u32; 3]>,
    /// Unit normals. Zero marks a corner that has none.
    pub normals: Option<Attribute<[f32; 3]>>,
    /// Unit tangents, with the bitangent's sign in `w`. Zero marks a corner that has none.
    pub tangents: Option<Attribute<[f32; 4]>>,
    /// UV sets. As in glTF, (0, 0) is the top left of the image.
    pub uvs: Vec<Attribute<[f32; 2]>>,
    /// Linear red, green, blue and alpha.
    pub colors: Option<Attribute<[f32; 4]>>,
    /// The colour sets after the first: glTF's `COLOR_1` and on. They tint nothing.
    pub extra_colors: Vec<Attribute<[f32; 4]>>,
    /// Each triangle's index into [`Scene::materials`](crate::Scene::materials). Empty if no
    /// triangle has a material.
    pub materials: Vec<Option<u32>>,
    /// The polygon of the source file that each triangle is part of; ids never decrease. Empty if
    /// each triangle is a polygon of its own.
    pub polygons: Vec<u32>,
    /// What a corner with no normal is drawn with.
    pub shading: Shading,
    /// The mesh's glTF `extras`, as JSON text.
    pub extras: Option<String>,
    /// For each position, the joints of its node's skin that carry it. Empty if there are none.
    pub joint_weights: Vec<JointWeights>,
    /// Its other shapes.
    pub morph_targets: Vec<MorphTarget>,
}

/// How normals are made for the corners that have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shading {
    /// Smooth up to a crease angle, where the file does not say.
    #[default]
    Creased,
    /// Each face has its own, as glTF and OBJ's `s off` ask.
    Flat,
    /// Faces that share a vertex share its normal, as in one of OBJ's smoothing groups.
    Smooth,
}

impl BoxMesh<IndexedMesh> for Bounds {
    fn mesh_of(positions: Vec<[f64; 3]>, triangles: Vec<[u32; 3]>) -> IndexedMesh {
        IndexedMesh::new(positions, triangles)
    }
}

impl IndexedMesh {
    /// The most triangles, and the most vertices, that are read from a file or flattened into one mesh.
    pub const MAX_ELEMENTS: usize = 100_000_000;

    /// A mesh with no attributes.
    pub fn new(positions: Vec<[f64; 3]>, triangles: Vec<[u32; 3]>) -> Self {
        Self {
            positions,
            triangles,
            ..Self::default()
        }
    }

    /// Checks that lengths agree, indices are in range and numbers are finite.
    ///
    /// # Errors
    /// Names the first fault found.
    pub fn validate(&self) -> Result<(), Error> {
        if let Some(at) = self
            .positions
            .iter()
            .position(|&point| !DVec3::from(point).is_finite())
        {
            return Err(Error::invalid(format!(
                "position {at} is not a finite number"
            )));
        }
        check_indices(&self.triangles, self.positions.len())
            .map_err(|error| error.within("positions"))?;
        let shape = Shape {
            vertices: self.positions.len(),
            triangles: &self.triangles,
        };
        if let Some(normals) = &self.normals {
            normals
                .validate(shape)
                .map_err(|error| error.within("normals"))?;
        }
        for (name, attribute) in [("tangents", &self.tangents), ("colours", &self.colors)] {
            if let Some(attribute) = attribute {
                attribute
                    .validate(shape)
                    .map_err(|error| error.within(name))?;
            }
        }
        for (set, colors) in (1..).zip(&self.extra_colors) {
            colors
                .validate(shape)
                .map_err(|error| error.within(format!("colour set {set}")))?;
        }
        for (set, uvs) in self.uvs.iter().enumerate() {
            uvs.validate(shape)
                .map_err(|error| error.within(format!("UV set {set}")))?;
        }
        for (name, count) in [
            ("materials", self.materials.len()),
            ("polygons", self.polygons.len()),
        ] {
            if count != 0 && count != self.triangles.len() {
                return Err(Error::invalid(format!(
                    "{name}: {count} entries for {} triangles",
                    self.triangles.len()
                )));
            }
        }
        self.validate_motion()
    }

    /// The material of a triangle.
    #[inline]
    pub fn material(&self, triangle: usize) -> Option<u32> {
        self.materials.get(triangle).copied().flatten()
    }

    /// How many polygons the source file had.
    pub fn polygon_count(&self) -> usize {
        match self.polygons.as_slice() {
            [] => self.triangles.len(),
            polygons => polygons.chunk_by(PartialEq::eq).count(),
        }
    }

    /// The box round the positions, or `None` if there are none.
    pub fn bounds(&self) -> Option<Bounds> {
        Bounds::of_points(self.positions.iter().copied())
    }

    /// The surface area, in square metres.
    pub fn area(&self) -> f64 {
        (0..self.triangles.len()).fold(0.0, |sum, triangle| sum + self.cross(triangle).length())
            / 2.0
    }

    /// The enclosed volume in cubic metres, if the mesh is closed; negative if it is inside out.
    pub fn volume(&self) -> f64 {
        let corner =
            |triangle: usize| DVec3::from(self.positions[self.triangles[triangle][0] as usize]);
        // Measuring from a point of the mesh keeps the digits far from the origin.
        let cone = |triangle| (corner(triangle) - corner(0)).dot(self.cross(triangle));
        (0..self.triangles.len()).fold(0.0, |sum, triangle| sum + cone(triangle)) / 6.0
    }

    /// A triangle's normal, with twice its area as length.
    #[inline]
    pub(crate) fn cross(&self, triangle: usize) -> DVec3 {
        let [a, b, c] = self.corner_points(triangle);
        (b - a).cross(c - a)
    }

    #[inline]
    pub(crate) fn corner_points(&self, triangle: usize) -> [DVec3; 3] {
        self.triangles[triangle].map(|vertex| self.positions[vertex as usize].into())
    }

    /// Moves positions, normals and tangents. A mirror also reverses the winding, so fronts stay fronts.
    pub fn transform(&mut self, transform: &Matrix) {
        if *transform == matrix::IDENTITY {
            return;
        }
        for position in &mut self.positions {
            *position = matrix::apply(transform, *position);
        }
        if transform[..3] == matrix::IDENTITY[..3] {
            return;
        }
        self.transform_morph_targets(transform);
        let mirrors = matrix::mirrors(transform);
        let (along, across) = (
            matrix::linear_part(transform),
            matrix::normal_part(transform),
        );
        for normal in self
            .normals
            .iter_mut()
            .flat_map(|normals| &mut normals.values)
        {
            *normal = matrix::turn(&across, *normal);
        }
        for [x, y, z, w] in self
            .tangents
            .iter_mut()
            .flat_map(|tangents| &mut tangents.values)
        {
            [*x, *y, *z] = matrix::turn(&along, [*x, *y, *z]);
            *w = if mirrors { -*w } else { *w };
        }
        if mirrors {
            self.triangles
                .iter_mut()
                .for_each(|corners| corners.swap(1, 2));
            self.normals.iter_mut().for_each(Attribute::reverse_winding);
            self.uvs.iter_mut().for_each(Attribute::reverse_winding);
            self.tangents
                .iter_mut()
                .chain(&mut self.colors)
                .chain(&mut self.extra_colors)
                .for_each(Attribute::reverse_winding);
        }
    }

    /// Adds another mesh whose material indices refer to the same table. Where only one of the two
    /// has an attribute, the other gets zeros, or white for colours. The result has the first
    /// shading that is not the default.
    pub fn append(&mut self, other: &Self) {
        self.append_motion(other);
        let own = Shape {
            vertices: self.positions.len(),
            triangles: &self.triangles,
        };
        let added = Shape {
            vertices: other.positions.len(),
            triangles: &other.triangles,
        };
        if self.normals.is_some() || other.normals.is_some() {
            self.normals.get_or_insert_default().append(
                own,
                other.normals.as_ref(),
                added,
                [0.0; 3],
            );
        }
        if self.tangents.is_some() || other.tangents.is_some() {
            self.tangents.get_or_insert_default().append(
                own,
                other.tangents.as_ref(),
                added,
                [0.0; 4],
            );
        }
        if self.colors.is_some() || other.colors.is_some() {
            self.colors
                .get_or_insert_default()
                .append(own, other.colors.as_ref(), added, [1.0; 4]);
        }
        let sets = self.extra_colors.len().max(other.extra_colors.len());
        self.extra_colors.resize_with(sets, Attribute::default);
        for (set, colors) in self.extra_colors.iter_mut().enumerate() {
            colors.append(own, other.extra_colors.get(set), added, [1.0; 4]);
        }
        if self.shading == Shading::Creased {
            self.shading = other.shading;
        }
        self.uvs
            .resize_with(self.uvs.len().max(other.uvs.len()), Attribute::default);
        for (set, uvs) in self.uvs.iter_mut().enumerate() {
            uvs.append(own, other.uvs.get(set), added, [0.0; 2]);
        }

        let (before, count) = (self.triangles.len(), other.triangles.len());
        if !(self.materials.is_empty() && other.materials.is_empty()) {
            self.materials.resize(before, None);
            self.materials.extend_from_slice(&other.materials);
            self.materials.resize(before + count, None);
        }
        if !(self.polygons.is_empty() && other.polygons.is_empty()) {
            self.polygons
                .extend(self.polygons.len() as u32..before as u32);
            let first = self.polygons.last().map_or(0, |last| last + 1);
            self.polygons.extend(
                (0..count).map(|at| first + other.polygons.get(at).map_or(at as u32, |&id| id)),
            );
        }
        let first = self.positions.len() as u32;
        self.triangles.extend(
            other
                .triangles
                .iter()
                .map(|corners| corners.map(|vertex| vertex + first)),
        );
        self.positions.extend_from_slice(&other.positions);
    }
}
