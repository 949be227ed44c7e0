//! The editable mesh.

use std::ptr;

use openacre_mesh_core::{self as rust, Attribute, IndexedMesh, RenderMesh, formats};
use openacre_ops::pipeline::Model;
use openacre_ops::{Boolean, Operation as Kept};

use crate::pointers::{In, New, Out, Put, Str, array};
use crate::status::{Fallible, Status, bad_data, call, choice, failed, free, given, invalid, nth};
use crate::values::{Part, Vec3, first_of};

/// An editable triangle mesh, with its materials.
pub struct Mesh {
    pub(crate) model: Model,
    /// What the last `openacre_mesh_buffers` points into.
    drawn: (RenderMesh, Vec<Part>, Vec<u32>),
}

impl From<Model> for Mesh {
    fn from(model: Model) -> Self {
        Self {
            model,
            drawn: Default::default(),
        }
    }
}

/// A mesh that is changed, and another that is read meanwhile.
///
/// # Safety
/// Each is null or a live handle.
pub(crate) unsafe fn pair<'a>(
    mesh: *mut Mesh,
    tool: *const Mesh,
) -> Fallible<(&'a mut Mesh, Option<&'a Mesh>)> {
    if !tool.is_null() && ptr::eq(mesh, tool) {
        return Err(invalid(
            "`mesh` and `tool` are the same mesh; clone it first",
        ));
    }
    // SAFETY: as above, and they differ.
    unsafe { Ok((given(mesh.as_mut(), "mesh")?, tool.as_ref())) }
}

/// Triangles to copy. Front faces are counter-clockwise, and vertices that coincide stay distinct.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct MeshArrays {
    pub struct_size: usize,
    pub vertex_count: usize,
    /// 3 a vertex.
    pub positions: *const f64,
    /// 3 a vertex; may be null.
    pub normals: *const f32,
    /// 2 a vertex; may be null.
    pub uvs: *const f32,
    pub triangle_count: usize,
    /// 3 a triangle.
    pub indices: *const u32,
}

/// With null `arrays` the mesh is empty, as for a pipeline that makes its own.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_new(arrays: In<MeshArrays>, out: New<Mesh>) -> Status {
    out.make(|| {
        let from = arrays.or_default("arrays")?;
        let count_of = |attribute: *const f32| {
            if attribute.is_null() {
                0
            } else {
                from.vertex_count
            }
        };
        // SAFETY: the header's rule for arrays.
        let (positions, triangles, normals, uvs) = unsafe {
            (
                array(from.positions.cast(), from.vertex_count, "positions")?,
                array(from.indices.cast(), from.triangle_count, "indices")?,
                array(from.normals.cast(), count_of(from.normals), "normals")?,
                array(from.uvs.cast(), count_of(from.uvs), "uvs")?,
            )
        };
        let mut mesh = IndexedMesh::new(positions.to_vec(), triangles.to_vec());
        mesh.normals = (!normals.is_empty()).then(|| Attribute::per_vertex(normals.to_vec()));
        mesh.uvs
            .extend((!uvs.is_empty()).then(|| Attribute::per_vertex(uvs.to_vec())));
        mesh.validate().map_err(invalid)?;
        Ok(Model::from(rust::Mesh::from_indexed(&mesh).map_err(invalid)?.0).into())
    })
}

/// Reads the whole scene of an OBJ, glTF, GLB, PLY or STL file.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_read(path: Str, out: New<Mesh>) -> Status {
    out.make(|| {
        let scene = formats::read(path.get("path")?).map_err(bad_data)?;
        Ok(Model::from_scene(&scene).map_err(bad_data)?.into())
    })
}

/// Writes any of those formats, by its extension, whole or not at all.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_write(mesh: Option<&Mesh>, path: Str) -> Status {
    call(|| {
        let scene = given(mesh, "mesh")?.model.to_scene().map_err(failed)?;
        formats::write(&scene, path.get("path")?)
            .map(drop)
            .map_err(bad_data)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_clone(mesh: Option<&Mesh>, out: New<Mesh>) -> Status {
    out.make(|| Ok(given(mesh, "mesh")?.model.clone().into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_free(mesh: Option<Box<Mesh>>) {
    free(mesh);
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MeshInfo {
    pub struct_size: usize,
    pub vertex_count: usize,
    pub triangle_count: usize,
    pub closed: bool,
    pub area: f64,
    /// Of a closed mesh; negative if it is inside out.
    pub volume: f64,
    pub min: Vec3,
    pub max: Vec3,
}

/// It reads every triangle.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_info(mesh: Option<&Mesh>, out: Out<MeshInfo>) -> Status {
    out.fill(|| {
        let mesh = &given(mesh, "mesh")?.model.mesh;
        let (min, max) = mesh.bounds().map(|it| (it.min, it.max)).unwrap_or_default();
        Ok(MeshInfo {
            struct_size: 0,
            vertex_count: mesh.vertex_count(),
            triangle_count: mesh.triangle_count(),
            closed: mesh.is_closed(),
            area: mesh.area(),
            volume: mesh.volume(),
            min: min.into(),
            max: max.into(),
        })
    })
}

/// A mesh with its vertices split at seams, to draw. The arrays last until the mesh is asked again, or freed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MeshBuffers {
    pub struct_size: usize,
    pub vertex_count: usize,
    pub positions: *const f64,
    /// Generated where the mesh has none.
    pub normals: *const f32,
    /// The first set, or null.
    pub uvs: *const f32,
    pub triangle_count: usize,
    pub indices: *const u32,
    pub parts: *const Part,
    /// Each part's material; UINT32_MAX for none.
    pub part_materials: *const u32,
    pub part_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_buffers(mesh: Option<&mut Mesh>, out: Out<MeshBuffers>) -> Status {
    out.fill(|| {
        let Mesh {
            model,
            drawn: (render, parts, materials),
        } = given(mesh, "mesh")?;
        *render = model
            .mesh
            .to_indexed()
            .to_render(IndexedMesh::DEFAULT_CREASE_ANGLE);
        (*parts, *materials) = (render.parts.iter())
            .map(|part| {
                let [first_triangle, triangle_count] =
                    [part.indices.start, part.indices.len()].map(|it| (it / 3) as u32);
                (
                    Part {
                        first_triangle,
                        triangle_count,
                    },
                    part.material.unwrap_or(u32::MAX),
                )
            })
            .unzip();
        Ok(MeshBuffers {
            struct_size: 0,
            vertex_count: render.positions.len(),
            positions: first_of(&render.positions),
            normals: first_of(&render.normals),
            uvs: render.uvs.first().map_or(ptr::null(), |it| first_of(it)),
            triangle_count: render.indices.len() / 3,
            indices: first_of(&render.indices),
            parts: first_of(parts),
            part_materials: first_of(materials),
            part_count: parts.len(),
        })
    })
}

/// A copy of one piece, as after a fracture. Ask for each index in turn, until NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_piece(mesh: Option<&Mesh>, index: usize, out: New<Mesh>) -> Status {
    out.make(|| {
        let whole = &given(mesh, "mesh")?.model;
        let mut piece = Model::from(nth(
            whole.pieces().map_err(failed)?.into_iter(),
            index,
            "piece",
        )?);
        (piece.materials, piece.images) = (whole.materials.clone(), whole.images.clone());
        Ok(piece.into())
    })
}

/// Where a ray first meets the mesh, and that face's normal; or NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_mesh_raycast(
    mesh: Option<&Mesh>,
    origin: Vec3,
    direction: Vec3,
    max_distance: f64,
    point: Put<Vec3>,
    normal: Put<Vec3>,
) -> Status {
    call(|| {
        let mesh = &given(mesh, "mesh")?.model.mesh;
        let hit = mesh.raycast(origin.into(), direction.into(), max_distance);
        let hit = hit.ok_or_else(|| Status::NotFound.because("the ray meets nothing"))?;
        point.set(hit.position.into());
        normal.set(mesh.triangle_normal(hit.triangle).into());
        Ok(())
    })
}

#[repr(u32)]
pub enum Operation {
    Union = 0,
    Difference = 1,
    Intersection = 2,
}

/// An OpenacreOperation with a solid tool, in place: the cost follows the cut, not the mesh.
/// The tool's material numbers are copied as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_mesh_boolean(
    mesh: *mut Mesh,
    tool: *const Mesh,
    operation: u32,
) -> Status {
    call(|| {
        // SAFETY: the header's rule for handles.
        let (Mesh { model, .. }, tool) = unsafe { pair(mesh, tool) }?;
        let kept = choice(
            [Kept::Union, Kept::Difference, Kept::Intersection],
            operation,
            "operation",
        )?;
        openacre_ops::boolean(
            &mut model.mesh,
            &given(tool, "tool")?.model.mesh,
            &Boolean::from(kept),
        )
        .map_err(failed)?;
        model.selection = None;
        Ok(())
    })
}
