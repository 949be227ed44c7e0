//! Says what the bytes at one spot are spent on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use openacre_foliage::stored::LodModel;
use openacre_mesh_core::stored::{AssetHash, CollisionView, PropModel};
use openacre_worldpart::{AssetRef, CellKey, Channels, ContentHash, Extent, World};
use serde::Serialize;

use super::Report;
use crate::Error;
use crate::baked_cell::BakedCell;

/// Naming an asset means reading a cell, so only the largest are named.
const NAMED_ASSETS: usize = 50;

/// The held cells of one grid, level and layer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// The grid's name.
    pub grid: String,
    /// The HLOD level.
    pub level: u16,
    /// The data layer's name, if there is one.
    pub layer: Option<String>,
    /// How many cells.
    pub cells: u64,
    /// Their bytes, assets aside.
    pub bytes: u64,
}

/// One held cell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CellShare {
    /// Its id.
    pub id: String,
    /// Its bytes, assets aside.
    pub bytes: u64,
}

/// One held asset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AssetShare {
    /// Its name in the store.
    pub hash: ContentHash,
    /// `MESH`, `IMAG`, `SHAP` or `ENGN`.
    pub kind: String,
    /// What it counts for.
    pub bytes: u64,
    /// How many of the held cells need it.
    pub cells: u64,
    /// The id of one of them.
    pub cell: String,
    /// What uses it there: a prop, a material or an engine's asset. Given for the 50 largest.
    pub name: Option<String>,
}

pub(super) fn add(
    report: &mut Report,
    world: &World,
    channels: Channels,
    held: Vec<CellKey>,
) -> Result<(), Error> {
    let (mut shares, mut cells) = (BTreeMap::<_, [u64; 2]>::new(), Vec::new());
    let mut assets = BTreeMap::<AssetRef, (u64, CellKey, Extent)>::new();
    for keys in held.chunk_by(|a, b| a.block() == b.block()) {
        let block = world.find_block(keys[0].block())?.map(|id| world.block(id));
        let block = block.transpose()?.unwrap_or_default();
        for cell in keys.iter().filter_map(|&key| block.find(key)) {
            let (key, bytes) = (cell.key(), cell.bytes_in(channels));
            let share = shares.entry((key.grid, key.level, key.layer)).or_default();
            *share = [share[0] + 1, share[1] + bytes];
            cells.push((Reverse(bytes), key));
            for asset in cell.assets().filter(|it| channels.contains(it.channel())) {
                assets.entry(*asset).or_insert((0, key, cell.extent())).0 += 1;
            }
        }
    }

    let share = |((grid, level, layer), [cells, bytes]): (_, [u64; 2])| Share {
        grid: world
            .grid(grid)
            .map(|it| it.name.clone())
            .unwrap_or_default(),
        level,
        layer: (world.layers().iter().find(|it| it.id() == layer)).map(|it| it.name.clone()),
        cells,
        bytes,
    };
    report.shares = shares.into_iter().map(share).collect();
    report.shares.sort_by_key(|it| Reverse(it.bytes));
    cells.sort_unstable();
    let cell = |&(Reverse(bytes), key): &_| CellShare {
        id: world.cell_id(key),
        bytes,
    };
    report.cells = cells.iter().take(10).map(cell).collect();

    let mut assets: Vec<_> = assets.into_iter().collect();
    assets.sort_by_key(|(asset, _)| Reverse(asset.bytes()));
    for (rank, (asset, (cells, key, extent))) in assets.into_iter().enumerate() {
        let user = (rank < NAMED_ASSETS).then(|| BakedCell::read(world, key, extent));
        let name = user
            .transpose()?
            .and_then(|cell| name_in(&cell, world, asset));
        report.assets.push(AssetShare {
            hash: asset.hash(),
            kind: asset.kind().escape_ascii().to_string(),
            bytes: asset.bytes(),
            cells,
            cell: world.cell_id(key),
            name: name.filter(|it| !it.is_empty()),
        });
    }
    Ok(())
}

fn name_in(cell: &BakedCell, world: &World, asset: AssetRef) -> Option<String> {
    let (hash, drawing): (AssetHash, _) = (asset.hash().to_bytes(), cell.drawing().ok()?);
    let name = match &asset.kind() {
        b"ENGN" => {
            let bytes = cell.asset(world, hash).ok()?;
            return Some(String::from_utf8_lossy(bytes.get(size_of::<u64>()..)?).into_owned());
        }
        b"IMAG" => {
            let mut materials = drawing.materials.iter().flatten();
            materials
                .find(|it| it.textures.iter().flatten().any(|it| it.image == hash))?
                .name
        }
        b"SHAP" => {
            let collision =
                CollisionView::open(cell.view().section(CollisionView::TAG)?.bytes).ok()?;
            collision
                .bodies()
                .flatten()
                .find(|it| it.shapes == hash)?
                .name
        }
        _ if let Some(plant) = plant_with(cell, hash) => plant,
        _ if cell.view().key().level > 0 => "merged props",
        _ => drawing
            .props
            .iter()
            .flatten()
            .find_map(|prop| match prop.model {
                PropModel::Mesh(mesh) => {
                    (mesh == hash && !prop.name.is_empty()).then_some(prop.name)
                }
                PropModel::Engine {
                    asset, stand_in, ..
                } => (stand_in == Some(hash)).then_some(asset),
            })?,
    };
    Some(name.to_owned())
}

/// The foliage or grass that draws a mesh.
fn plant_with(cell: &BakedCell, mesh: AssetHash) -> Option<&str> {
    let plants = cell
        .foliage()
        .ok()?
        .batches()
        .flatten()
        .map(|it| it.appearance());
    let mut all = plants.chain(
        cell.grass()
            .ok()?
            .layers()
            .flatten()
            .map(|it| it.appearance()),
    );
    Some(
        all.find(|it| it.lods().any(|lod| lod.model == LodModel::Mesh(mesh)))?
            .name(),
    )
}
