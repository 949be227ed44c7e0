//! A world of a few cells, with proxies, a data layer, an asset and an entity.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use openacre_worldpart::{
    Bounds, CellBuilder, CellKey, Channel, ContentHash, Entity, Grid, Layer, MemoryStorage, World,
    WorldError, WorldWriter,
};

/// The world, and its files.
pub static SAMPLE: LazyLock<(World, MemoryStorage)> = LazyLock::new(|| write().unwrap());

fn write() -> Result<(World, MemoryStorage), WorldError> {
    let (storage, night) = (MemoryStorage::new(), Layer::new("night"));
    let mut grid = Grid::new("near", 64.0, 256.0);
    grid.hlod_levels = 1;
    let mut keys = [[0, 0], [1, 0], [1, 1], [-1, 0]].map(|[x, z]| CellKey::new(grid.id(), x, z));
    keys[2].layer = night.id();
    let mut blocks = BTreeMap::<_, BTreeMap<_, _>>::new();
    for key in keys.into_iter().flat_map(|key| [key, key.parent()]) {
        let block = blocks.entry(key.block()).or_default();
        block.insert(key, ContentHash::of(b"inputs"));
    }

    let mut writer = WorldWriter::in_memory(&storage, std::slice::from_ref(&grid))?;
    writer.set_layers(&[night])?;
    let asset = writer.put_asset(*b"test", Channel::RENDER, b"a shared mesh", None)?;
    let finer = writer.put_level(*b"test", Channel::RENDER, b"more detail", None, 1)?;
    let build = |key: CellKey| {
        let side = grid.cell_size_at(key.level);
        let corner = |step| {
            [
                f64::from(key.x + step) * side,
                0.0,
                f64::from(key.z + step) * side,
            ]
        };
        let (min, max) = (corner(0), corner(1));
        let mut cell = CellBuilder::new(key, min, Bounds { min, max });
        cell.section(*b"test", 1, Channel::COLLISION, vec![7; 40]);
        cell.asset(asset);
        cell.finer_level(openacre_worldpart::FinerLevel::new(
            finer,
            asset.hash(),
            40.0,
        ));
        if key == keys[0] {
            cell.entities(&[Entity::new("spawn", "start", [1.0; 3])]);
        }
        cell.finish()
    };
    for block in blocks.into_values().map(Vec::from_iter) {
        writer.write_block(&block, |stale| {
            stale.iter().map(|&place| build(block[place].0)).collect()
        })?;
    }
    writer.list_entity("spawn", keys[0])?;
    Ok((writer.commit()?.world, storage))
}
