//! A cell's terrain and props, read in place.

use openacre_client::stored::{self, PropModel, TerrainView};

use crate::cell::Cell;
use crate::pointers::{Buffer, Out};
use crate::status::{Fallible, Status, bad_data, call, given, missing, nth};
use crate::values::{Hash, Text, first_of};

pub(crate) fn drawing_of(cell: Option<&Cell>) -> Fallible<stored::Drawing<'_>> {
    given(cell, "cell")?.0.drawing().map_err(bad_data)
}

fn terrain_of(cell: Option<&Cell>) -> Fallible<TerrainView<'_>> {
    drawing_of(cell)?
        .terrain
        .ok_or_else(|| Status::NotFound.because("the cell has no terrain"))
}

/// How many of each thing a cell draws.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Drawing {
    pub struct_size: usize,
    pub has_terrain: bool,
    pub prop_count: usize,
    pub material_count: usize,
    pub plant_batch_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_drawing(cell: Option<&Cell>, out: Out<Drawing>) -> Status {
    out.fill(|| {
        let drawing = drawing_of(cell)?;
        Ok(Drawing {
            struct_size: 0,
            has_terrain: drawing.terrain.is_some(),
            prop_count: drawing.props.len(),
            material_count: drawing.materials.len(),
            plant_batch_count: given(cell, "cell")?
                .0
                .foliage()
                .map_err(bad_data)?
                .batches()
                .len(),
        })
    })
}

/// A material on the ground. With a `tile_size` above 0 its UVs are phase + (x, z) / tile_size;
/// otherwise they are the terrain's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Surface {
    pub material: u32,
    pub tile_size: f32,
    pub phase: [f32; 2],
}

impl From<stored::Surface> for Surface {
    fn from(
        stored::Surface {
            material,
            tile_size,
            phase,
        }: stored::Surface,
    ) -> Self {
        Self {
            material,
            tile_size,
            phase,
        }
    }
}

/// The ground. Sample `row * columns + column` lies at (xs[column], heights[sample], zs[row]).
/// Holes, craters and a proxy's rim show only in its triangles.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Terrain {
    pub struct_size: usize,
    pub columns: usize,
    pub rows: usize,
    pub xs: *const f32,
    pub zs: *const f32,
    pub heights: *const f32,
    /// The samples, and then any free vertices.
    pub vertex_count: usize,
    pub triangle_count: usize,
    /// What shows where no layer is painted.
    pub base: Surface,
    pub layer_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_terrain(cell: Option<&Cell>, out: Out<Terrain>) -> Status {
    out.fill(|| {
        let terrain = terrain_of(cell)?;
        Ok(Terrain {
            struct_size: 0,
            columns: terrain.columns(),
            rows: terrain.rows(),
            xs: first_of(terrain.xs()),
            zs: first_of(terrain.zs()),
            heights: first_of(terrain.heights()),
            vertex_count: terrain.vertex_count(),
            triangle_count: terrain.triangle_count(),
            base: terrain.base().into(),
            layer_count: terrain.layers().len(),
        })
    })
}

/// Writes 3, 3 and 2 floats for each vertex into those of the arrays that are not null.
/// The UVs run from 0 to 1 across the whole terrain. `capacity` counts vertices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_cell_copy_terrain_vertices(
    cell: Option<&Cell>,
    positions: *mut f32,
    normals: *mut f32,
    uvs: *mut f32,
    capacity: usize,
) -> Status {
    call(|| {
        let terrain = terrain_of(cell)?;
        // SAFETY: the header's rule for arrays.
        unsafe {
            Buffer::new(positions.cast(), capacity).fill(terrain.positions(), "positions")?;
            Buffer::new(normals.cast(), capacity).fill(terrain.normals(), "normals")?;
            Buffer::new(uvs.cast(), capacity)
                .fill(terrain.uvs(), "uvs")
                .map(drop)
        }
    })
}

/// Writes 3 indices for each triangle, counter-clockwise from above. `capacity` counts triangles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_cell_copy_terrain_triangles(
    cell: Option<&Cell>,
    indices: *mut u32,
    capacity: usize,
) -> Status {
    // SAFETY: the header's rule for arrays.
    let indices = unsafe { Buffer::new(indices.cast(), capacity) };
    call(|| {
        indices
            .fill(terrain_of(cell)?.triangles(), "indices")
            .map(drop)
    })
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct PaintLayer {
    pub struct_size: usize,
    pub name: Text,
    /// Its place among all of the world's layers.
    pub index: u32,
    pub surface: Surface,
    /// For each vertex, out of 255. The base takes what the layers leave.
    pub weights: *const u8,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_paint_layer(
    cell: Option<&Cell>,
    index: usize,
    out: Out<PaintLayer>,
) -> Status {
    out.fill(|| {
        let layer = nth(terrain_of(cell)?.layers(), index, "paint layer")?.map_err(bad_data)?;
        Ok(PaintLayer {
            struct_size: 0,
            name: layer.name.into(),
            index: layer.index,
            surface: layer.surface.into(),
            weights: first_of(layer.weights),
        })
    })
}

/// A placed model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Prop {
    pub struct_size: usize,
    pub name: Text,
    /// Its coarsest mesh asset, whose finer levels are its other LODs; or an engine asset's stand-in.
    pub mesh: Hash,
    /// If not empty, the engine draws its own asset of this name.
    pub engine_asset: Text,
    /// Added to a stand-in's positions before the transform.
    pub stand_in_offset: [f32; 3],
    /// Where the x, y and z axes go, then the translation. It may shear.
    pub transform: [[f32; 3]; 4],
    /// Whether front faces become clockwise.
    pub mirrored: bool,
    pub bounds: [[f32; 3]; 2],
    /// One of the cell's materials for each part of the mesh.
    pub materials: *const u32,
    pub material_count: usize,
    /// A JSON object of the game's own keys and values; or empty.
    pub properties: Text,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_prop(cell: Option<&Cell>, index: usize, out: Out<Prop>) -> Status {
    out.fill(|| {
        let props = drawing_of(cell)?.props;
        if index >= props.len() {
            return Err(missing(index, props.len(), "prop"));
        }
        let prop = props.get(index).map_err(bad_data)?;
        let (mesh, engine_asset, stand_in_offset) = match prop.model {
            PropModel::Mesh(hash) => (hash, "", [0.0; 3]),
            PropModel::Engine {
                asset,
                stand_in,
                stand_in_offset,
            } => (stand_in.unwrap_or_default(), asset, stand_in_offset),
        };
        Ok(Prop {
            struct_size: 0,
            name: prop.name.into(),
            mesh: mesh.into(),
            engine_asset: engine_asset.into(),
            stand_in_offset,
            transform: prop.transform,
            mirrored: prop.mirrored,
            bounds: prop.bounds,
            materials: first_of(prop.materials),
            material_count: prop.materials.len(),
            properties: prop.properties.into(),
        })
    })
}
