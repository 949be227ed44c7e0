//! Cells and assets as handles, with their raw bytes and their entities.

use openacre_client::{self as rust, FoundEntity};

use crate::pointers::{New, Out, Put, Str};
use crate::status::{Status, bad_data, call, free, given, invalid, nth};
use crate::values::{Bytes, Hash, Text, Vec3};

/// One revision of a cell, with its assets. What is read from it lasts as long as it does.
pub struct Cell(pub(crate) rust::Cell);

/// A mesh, image or body that cells share. What is read from it lasts as long as it does.
pub struct Asset(pub(crate) rust::Asset);

/// Another handle to the same bytes, which the game owns. Nothing is copied.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_retain(cell: Option<&Cell>, out: New<Cell>) -> Status {
    out.make(|| Ok(Cell(given(cell, "cell")?.0.clone())))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_free(cell: Option<Box<Cell>>) {
    free(cell);
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct CellInfo {
    pub struct_size: usize,
    /// Such as "near.3.-4"; the same in every bake.
    pub id: Text,
    pub hash: Hash,
    /// Every `float` position in the cell counts from here.
    pub origin: Vec3,
    pub min: Vec3,
    pub max: Vec3,
    /// What it counts for in the budget.
    pub bytes: u64,
    /// 0 at full detail, and more for a proxy.
    pub level: u32,
    pub entity_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_info(cell: Option<&Cell>, out: Out<CellInfo>) -> Status {
    out.fill(|| {
        let Cell(cell) = given(cell, "cell")?;
        let view = cell.view();
        Ok(CellInfo {
            struct_size: 0,
            id: cell.id().into(),
            hash: cell.hash().into(),
            origin: view.origin().into(),
            min: view.bounds().min.into(),
            max: view.bounds().max.into(),
            bytes: cell.bytes(),
            level: view.key().level.into(),
            entity_count: cell.entities().map_err(bad_data)?.iter().len(),
        })
    })
}

/// The section with a tag of four letters, your own included. It is aligned to 16 bytes.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_section(cell: Option<&Cell>, tag: Str, out: Put<Bytes>) -> Status {
    call(|| {
        let (Cell(cell), tag) = (given(cell, "cell")?, tag.get("tag")?);
        let letters = tag
            .as_bytes()
            .try_into()
            .map_err(|_| invalid(format!("the tag {tag:?} is not four bytes")))?;
        let absent =
            || Status::NotFound.because(format!("cell {} has no section {tag}", cell.id()));
        out.set(
            cell.view()
                .section(letters)
                .ok_or_else(absent)?
                .bytes
                .into(),
        );
        Ok(())
    })
}

/// A spawn point, trigger or other thing with no mesh, in world space.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Entity {
    pub struct_size: usize,
    pub id: Text,
    pub class_name: Text,
    pub position: Vec3,
    /// A quaternion: x, y, z, w.
    pub rotation: [f64; 4],
    pub scale: Vec3,
    /// A JSON object.
    pub properties: Text,
}

impl Entity {
    pub(crate) fn found(id: &str, entity: &FoundEntity) -> Self {
        Self {
            struct_size: size_of::<Self>(),
            id: id.into(),
            class_name: entity.class.as_str().into(),
            position: entity.position.into(),
            rotation: entity.rotation,
            scale: entity.scale.into(),
            properties: entity.properties.as_str().into(),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_entity(
    cell: Option<&Cell>,
    index: usize,
    out: Out<Entity>,
) -> Status {
    out.fill(|| {
        // A view's entities borrow their text from the cell.
        let entity = nth(
            given(cell, "cell")?.0.entities().map_err(bad_data)?.iter(),
            index,
            "entity",
        )?;
        Ok(Entity {
            struct_size: 0,
            id: (*entity.id).into(),
            class_name: (*entity.class).into(),
            position: entity.position.into(),
            rotation: entity.rotation,
            scale: entity.scale.into(),
            properties: (*entity.properties).into(),
        })
    })
}

/// A handle, which the game owns, to an asset that one of the cell's props, plants, bodies or materials names.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_asset(cell: Option<&Cell>, hash: Hash, out: New<Asset>) -> Status {
    out.make(|| {
        let Cell(cell) = given(cell, "cell")?;
        let absent = || {
            let hash = rust::ContentHash::from_bytes(hash.bytes);
            Status::NotFound.because(format!("cell {} has no asset {hash}", cell.id()))
        };
        Ok(Asset(
            cell.asset(rust::ContentHash::from_bytes(hash.bytes))
                .ok_or_else(absent)?
                .clone(),
        ))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_asset_retain(asset: Option<&Asset>, out: New<Asset>) -> Status {
    out.make(|| Ok(Asset(given(asset, "asset")?.0.clone())))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_asset_free(asset: Option<Box<Asset>>) {
    free(asset);
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct AssetInfo {
    pub struct_size: usize,
    pub hash: Hash,
    /// "MESH", "IMAG", "MIPS", "SHAP" or "ENGN", with a terminating zero.
    pub kind: [std::ffi::c_char; 8],
    /// An image's are those of a file: KTX2, unless the world keeps the originals.
    pub data: Bytes,
    /// What it counts for in the budget.
    pub bytes: u64,
    /// For a finer level, the asset that it adds to; otherwise zeros.
    pub level_of: Hash,
    /// 0 for an asset that cells need. Its finer levels count up from 1.
    pub level: u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_asset_info(asset: Option<&Asset>, out: Out<AssetInfo>) -> Status {
    out.fill(|| {
        let Asset(asset) = given(asset, "asset")?;
        Ok(AssetInfo {
            struct_size: 0,
            hash: asset.hash().into(),
            kind: std::array::from_fn(|at| asset.kind().get(at).map_or(0, |&letter| letter as _)),
            data: asset.data()[..].into(),
            bytes: asset.bytes(),
            level_of: asset.level_of().unwrap_or_default().into(),
            level: asset.level(),
        })
    })
}
