//! An FBX mesh as one node places it: in its saved pose, and in that node's space.

use glam::DMat4;
use openacre_render::srgb;

use super::materials::Materials;
use super::space::{Space, affine};
use crate::formats::faces::{
    Faces, Triangulated, compact, finite_or_zero, pick, polygon_ids, unit_or_zero,
};
use crate::{Attribute, Error, IndexedMesh, matrix};

/// UV sets and colour sets are each read up to this many, as in glTF.
pub(super) const MAX_SETS: usize = 16;

/// Each node may need a copy of a mesh, so a small file could ask for any amount of memory. This bounds
/// the values that are read, far above what real files need.
pub(super) struct Allowance(usize);

impl Allowance {
    const FREE: usize = 1 << 22;
    const PER_BYTE: usize = 64;

    pub(super) fn new(file_length: usize) -> Self {
        let values = file_length
            .saturating_mul(Self::PER_BYTE)
            .saturating_add(Self::FREE);
        Self(values.min(10 * IndexedMesh::MAX_ELEMENTS))
    }

    pub(super) fn spend(&mut self, count: usize) -> Result<(), Error> {
        let left = self.0.checked_sub(count);
        self.0 =
            left.ok_or_else(|| Error::too_large("the file describes far more data than it holds"))?;
        Ok(())
    }
}

/// Triangles that know their corners in the file.
struct Surface {
    triangulated: Triangulated,
    /// The file's number for each corner that was kept, and for each face.
    corners: Vec<u32>,
    faces: Vec<u32>,
}

pub(super) fn read_mesh(
    node: &ufbx::Node,
    source: &ufbx::Mesh,
    space: &Space,
    materials: &mut Materials<'_, '_>,
    allowance: &mut Allowance,
) -> Result<IndexedMesh, Error> {
    let [uv_sets, color_sets] = [source.uv_sets.len(), source.color_sets.len()];
    allowance.spend(source.num_vertices + source.num_indices * (2 + uv_sets + color_sets))?;
    if uv_sets.max(color_sets) > MAX_SETS {
        materials.warn("UV sets and colour sets past the 16th are left out");
    }
    if source.num_point_faces + source.num_line_faces > 0 {
        materials.warn("lines and points are left out");
    }
    let mut positions = morphed(source, allowance)?;
    let skin = skin_transforms(node, source, allowance)?;
    for (position, transform) in positions.iter_mut().zip(&skin) {
        *position = matrix::apply(transform, *position);
    }
    if let Some(at) = positions
        .iter()
        .position(|it| !it.iter().all(|x| x.is_finite()))
    {
        return Err(Error::invalid(format!(
            "vertex {at} is not a finite number"
        )));
    }
    let surface = Surface::of(source, &positions)?;
    let mut mesh = IndexedMesh::new(Vec::new(), surface.indices(&source.vertex_indices));
    mesh.normals = surface.normals(source, &skin, &mesh.triangles);
    mesh.positions = pick(&positions, &compact(mesh.triangles.as_flattened_mut()));
    for uvs in source.uv_sets.iter().take(MAX_SETS).map(|it| &it.vertex_uv) {
        let flipped = |uv: &ufbx::Vec2| [uv.x, 1.0 - uv.y].map(finite_or_zero);
        mesh.uvs
            .push(surface.attribute(&uvs.indices, &uvs.values, flipped, [0.0; 2]));
    }
    let mut sets = source
        .color_sets
        .iter()
        .take(MAX_SETS)
        .map(|it| &it.vertex_color);
    mesh.colors = sets
        .next()
        .map(|it| surface.attribute(&it.indices, &it.values, linear_color, [1.0; 4]));
    // Later sets often hold data, so they stay as they are.
    let unchanged = |it: &ufbx::Vec4| [it.x, it.y, it.z, it.w].map(finite_or_zero);
    mesh.extra_colors
        .extend(sets.map(|it| surface.attribute(&it.indices, &it.values, unchanged, [1.0; 4])));
    let faces = &surface.triangulated.faces;
    if !node.materials.is_empty() {
        let slot_of = |face: u32| {
            source
                .face_material
                .get(surface.faces[face as usize] as usize)
                .map_or(0, |&it| it as usize)
        };
        let material_of =
            |&face| Some(materials.index_of(node.materials.get(slot_of(face))?, source));
        mesh.materials = faces.iter().map(material_of).collect();
    }
    mesh.polygons = polygon_ids(faces);
    let named = [&source.element, &node.element]
        .into_iter()
        .find(|it| !it.name.is_empty());
    mesh.name = named.map(|it| it.name.to_string()).unwrap_or_default();
    let geometric = if skin.is_empty() {
        affine(&node.geometry_to_node)
    } else {
        DMat4::IDENTITY
    };
    mesh.transform(&(space.node * geometric).to_cols_array_2d());
    Ok(mesh)
}

fn linear_color(color: &ufbx::Vec4) -> [f32; 4] {
    let [r, g, b, alpha] =
        [color.x, color.y, color.z, color.w].map(|it| finite_or_zero(it).clamp(0.0, 1.0));
    [
        srgb::to_linear(r),
        srgb::to_linear(g),
        srgb::to_linear(b),
        alpha,
    ]
}

/// The positions, with each blend shape at its saved weight.
fn morphed(source: &ufbx::Mesh, allowance: &mut Allowance) -> Result<Vec<[f64; 3]>, Error> {
    let mut positions = source.vertices.to_vec();
    for blend in &source.blend_deformers {
        for channel in &blend.channels {
            let applied = channel
                .keyframes
                .iter()
                .filter(|it| it.effective_weight != 0.0);
            allowance.spend(
                1 + channel.keyframes.len() + applied.map(|it| it.shape.num_offsets).sum::<usize>(),
            )?;
        }
        ufbx::add_blend_vertex_offsets(blend, &mut positions, 1.0);
    }
    Ok(positions.iter().map(|it| [it.x, it.y, it.z]).collect())
}

/// What takes each vertex to the node's space; empty if the mesh has no skin.
fn skin_transforms(
    node: &ufbx::Node,
    source: &ufbx::Mesh,
    allowance: &mut Allowance,
) -> Result<Vec<matrix::Matrix>, Error> {
    let skin = source
        .skin_deformers
        .first()
        .filter(|it| it.vertices.len() >= source.vertices.len());
    let Some((skin, from_world)) = skin.zip(affine(&node.node_to_world).try_inverse()) else {
        return Ok(Vec::new());
    };
    allowance.spend(skin.weights.len())?;
    let to_world = |vertex| {
        affine(&ufbx::get_skin_vertex_matrix(
            skin,
            vertex,
            &node.geometry_to_world,
        ))
    };
    Ok((0..source.vertices.len())
        .map(|vertex| (from_world * to_world(vertex)).to_cols_array_2d())
        .collect())
}

impl Surface {
    fn of(source: &ufbx::Mesh, positions: &[[f64; 3]]) -> Result<Self, Error> {
        let (mut outlines, mut corners, mut faces) = (Faces::default(), Vec::new(), Vec::new());
        for (number, face) in (0..).zip(&source.faces).filter(|it| it.1.num_indices >= 3) {
            for corner in face.index_begin..face.index_begin + face.num_indices {
                let vertex = source
                    .vertex_indices
                    .get(corner as usize)
                    .filter(|&&it| (it as usize) < positions.len());
                outlines.corners.push(*vertex.ok_or_else(|| {
                    Error::invalid(format!(
                        "face {number} uses a vertex beyond the {} that there are",
                        positions.len()
                    ))
                })?);
                corners.push(corner);
            }
            outlines.close()?;
            faces.push(number);
        }
        let triangulated = (outlines.triangulate(positions))
            .map_err(|(face, error)| error.within(format_args!("face {}", faces[face])))?;
        Ok(Self {
            triangulated,
            corners,
            faces,
        })
    }

    /// Turns an index for each of the file's corners into three for each triangle.
    fn indices(&self, of_corner: &[u32]) -> Vec<[u32; 3]> {
        (self.triangulated).indices(|at| {
            of_corner
                .get(self.corners[at] as usize)
                .map_or(u32::MAX, |&it| it)
        })
    }

    /// A corner whose index is out of range gets `blank`.
    fn attribute<S, T: Copy>(
        &self,
        indices: &[u32],
        values: &[S],
        convert: impl Fn(&S) -> T,
        blank: T,
    ) -> Attribute<T> {
        let mut corners = self.indices(indices);
        let used = compact(corners.as_flattened_mut());
        Attribute {
            values: used
                .iter()
                .map(|&at| values.get(at as usize).map_or(blank, &convert))
                .collect(),
            corners: Some(corners),
        }
    }

    /// `triangles` still index the file's vertices, as `skin` does.
    fn normals(
        &self,
        source: &ufbx::Mesh,
        skin: &[matrix::Matrix],
        triangles: &[[u32; 3]],
    ) -> Option<Attribute<[f32; 3]>> {
        let stored = Some(&source.vertex_normal).filter(|it| it.exists)?;
        let unit = |it: &ufbx::Vec3| unit_or_zero([it.x, it.y, it.z]);
        let normals = self.attribute(&stored.indices, &stored.values, unit, [0.0; 3]);
        if skin.is_empty() {
            return Some(normals);
        }
        // Corners that shared a normal may now turn in different ways.
        let corners =
            (triangles.as_flattened().iter()).zip(normals.indices(triangles).as_flattened());
        let turned = corners.map(|(&vertex, &normal)| {
            matrix::turn(
                &matrix::normal_part(&skin[vertex as usize]),
                normals.values[normal as usize],
            )
        });
        Some(Attribute {
            values: turned.collect(),
            corners: Some(
                (0..triangles.len() as u32)
                    .map(|at| [0, 1, 2].map(|corner| 3 * at + corner))
                    .collect(),
            ),
        })
    }
}
