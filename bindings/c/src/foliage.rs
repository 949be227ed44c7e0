//! A cell's plants.

use openacre_foliage::stored::{Batch, LodModel};

use crate::cell::Cell;
use crate::pointers::{Buffer, Out};
use crate::status::{Fallible, Status, bad_data, call, given, nth};
use crate::values::{Hash, Text, first_of};

fn batch_of(cell: Option<&Cell>, index: usize) -> Fallible<Batch<'_>> {
    let batches = given(cell, "cell")?
        .0
        .foliage()
        .map_err(bad_data)?
        .batches();
    nth(batches, index, "batch of plants")?.map_err(bad_data)
}

/// The plants of one type in one cell.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PlantBatch {
    pub struct_size: usize,
    pub name: Text,
    pub plant_count: usize,
    pub lod_count: usize,
    /// Round every LOD, from a plant's root.
    pub bounds: [[f32; 3]; 2],
    pub fade_distance: f32,
    pub cull_distance: f32,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_plant_batch(
    cell: Option<&Cell>,
    batch: usize,
    out: Out<PlantBatch>,
) -> Status {
    out.fill(|| {
        let batch = batch_of(cell, batch)?;
        let look = batch.appearance();
        let [fade_distance, cull_distance] = look.fade();
        Ok(PlantBatch {
            struct_size: 0,
            name: look.name().into(),
            plant_count: batch.len(),
            lod_count: look.lods().len(),
            bounds: look.bounds(),
            fade_distance,
            cull_distance,
        })
    })
}

/// One level of detail of a plant: a mesh asset, or else an engine's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PlantLod {
    pub struct_size: usize,
    pub mesh: Hash,
    pub engine_asset: Text,
    /// It is drawn from this distance until the next one is.
    pub distance: f32,
    /// Added to the mesh's positions, to put its root at the origin.
    pub offset: [f32; 3],
    /// One of the cell's materials for each part of the mesh.
    pub materials: *const u32,
    pub material_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_plant_lod(
    cell: Option<&Cell>,
    batch: usize,
    index: usize,
    out: Out<PlantLod>,
) -> Status {
    out.fill(|| {
        let lod = nth(batch_of(cell, batch)?.appearance().lods(), index, "LOD")?;
        let (mesh, engine_asset) = match lod.model {
            LodModel::Mesh(hash) => (hash, ""),
            LodModel::Engine(name) => (Default::default(), name),
        };
        Ok(PlantLod {
            struct_size: 0,
            mesh: mesh.into(),
            engine_asset: engine_asset.into(),
            distance: lod.distance,
            offset: lod.offset,
            materials: first_of(lod.materials),
            material_count: lod.materials.len(),
        })
    })
}

/// A plant is scaled, rotated, then moved.
#[repr(C)]
pub struct Plant {
    /// The same in every bake.
    pub id: u64,
    pub position: [f32; 3],
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
}

/// Unpacks a batch's plants.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_cell_copy_plants(
    cell: Option<&Cell>,
    batch: usize,
    plants: *mut Plant,
    capacity: usize,
) -> Status {
    // SAFETY: the header's rule for arrays.
    let plants = unsafe { Buffer::new(plants, capacity) };
    call(|| {
        let unpacked = batch_of(cell, batch)?
            .instances([0.0; 3])
            .into_iter()
            .map(|it| Plant {
                id: it.id.0,
                position: it.position.map(|at| at as f32),
                rotation: it.rotation,
                scale: it.scale,
            });
        plants.fill(unpacked, "plants").map(drop)
    })
}
