//! Names the largest assets that are held at one spot.

use openacre_baker::cell::BakedCell;
use openacre_worldpart::{AssetRef, CellKey, Channels, World};
use rustc_hash::FxHashMap;

use super::AssetShare;
use super::users::Users;
use crate::Error;

/// Finding an asset's users means reading cells, so that is done only for the largest.
const TRACED_ASSETS: usize = 50;
const NAMED_USERS: usize = 3;

pub(super) fn name(
    assets: &mut [AssetShare],
    world: &World,
    channels: Channels,
    held: &[CellKey],
) -> Result<(), Error> {
    let mut users = Users::of(assets.iter().take(TRACED_ASSETS).map(|it| it.hash));
    let mut traced = FxHashMap::default();
    for keys in held.chunk_by(|a, b| a.block() == b.block()) {
        let block = world.find_block(keys[0].block())?.map(|id| world.block(id));
        let block = block.transpose()?.unwrap_or_default();
        for cell in keys.iter().filter_map(|&key| block.find(key)) {
            let is_traced =
                |it: &&AssetRef| channels.contains(it.channel()) && users.traces(it.hash());
            let listed = Vec::from_iter(cell.assets().filter(is_traced));
            if !listed.is_empty() {
                users.add(&BakedCell::read(world, cell.key(), cell.extent())?)?;
            }
            traced.extend(listed.into_iter().map(|it| (it.hash(), *it)));
        }
    }
    for asset in assets.iter_mut().take(TRACED_ASSETS) {
        let (props, names) = users.take(asset.hash);
        let of_engine = traced.get(&asset.hash).filter(|it| it.kind() == *b"ENGN");
        asset.name = of_engine.and_then(|&it| engine_name(world, it));
        asset.props = props;
        asset.used_by = names.into_iter().take(NAMED_USERS).collect();
    }
    Ok(())
}

/// An engine's asset is stored as its cost, then its name.
fn engine_name(world: &World, asset: AssetRef) -> Option<String> {
    let bytes = world.read_asset(&asset).ok()?;
    Some(String::from_utf8_lossy(bytes.get(size_of::<u64>()..)?).into_owned())
}
