//! Says what the bytes at the worst spot are spent on, as far as the index tells.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::Survey;
use crate::{AssetRef, CellKey, Channels, ContentHash, World, WorldError};

/// What [`Survey::breakdown`] found. Its shares and its assets add up to the worst figure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// The held cells by grid, level and layer; largest first.
    pub shares: Vec<Share>,
    /// The ten largest of those cells.
    pub cells: Vec<CellShare>,
    /// The held assets, largest first.
    pub assets: Vec<AssetShare>,
}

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
    /// What it counts for, with its finer levels that are held there.
    pub bytes: u64,
    /// The part of that which those levels take.
    pub level_bytes: u64,
    /// How many of the held cells need it.
    pub cells: u64,
    /// The id of one of them.
    pub cell: String,
    /// The engine's name for it, if it is an engine's asset; no other has a name of its own. This and
    /// the fields below take geometry to find, so only `openacre::budget` gives them, for the 50 largest.
    pub name: Option<String>,
    /// How many full-detail props in the held cells draw it or collide as it.
    pub props: u64,
    /// The first three names, in alphabetical order, of the props, plants or materials that use it there.
    pub used_by: Vec<String>,
}

impl Survey {
    /// `world` and `channels` are those that were surveyed.
    ///
    /// # Errors
    /// If the index cannot be read.
    pub fn breakdown(&self, world: &World, channels: Channels) -> Result<Breakdown, WorldError> {
        let (mut shares, mut cells) = (BTreeMap::<_, [u64; 2]>::new(), Vec::new());
        let (mut assets, mut report) = (
            BTreeMap::<AssetRef, (u64, CellKey)>::new(),
            Breakdown::default(),
        );
        for keys in self.held.chunk_by(|a, b| a.block() == b.block()) {
            let block = world.find_block(keys[0].block())?.map(|id| world.block(id));
            let block = block.transpose()?.unwrap_or_default();
            for cell in keys.iter().filter_map(|&key| block.find(key)) {
                let (key, bytes) = (cell.key(), cell.bytes_in(channels));
                let share = shares.entry((key.grid, key.level, key.layer)).or_default();
                *share = [share[0] + 1, share[1] + bytes];
                cells.push((Reverse(bytes), key));
                for asset in cell.assets().filter(|it| channels.contains(it.channel())) {
                    assets.entry(*asset).or_insert((0, key)).0 += 1;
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
        let mut finer = BTreeMap::<_, u64>::new();
        for level in &self.levels {
            *finer.entry(level.of).or_default() += level.asset.bytes();
        }
        let level_bytes = |asset: &AssetRef| finer.get(&asset.hash()).copied().unwrap_or(0);
        assets.sort_by_key(|(asset, _)| Reverse(asset.bytes() + level_bytes(asset)));
        let share = |(asset, (cells, key)): (AssetRef, _)| AssetShare {
            hash: asset.hash(),
            kind: asset.kind().escape_ascii().to_string(),
            bytes: asset.bytes() + level_bytes(&asset),
            level_bytes: level_bytes(&asset),
            cells,
            cell: world.cell_id(key),
            name: None,
            props: 0,
            used_by: Vec::new(),
        };
        report.assets = assets.into_iter().map(share).collect();
        Ok(report)
    }
}
