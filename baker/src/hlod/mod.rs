//! HLOD proxies. Each is made from the baked cells that it replaces and from nothing else, so their
//! hashes tell whether it must be built again.

mod cluster;
mod crowns;
mod foliage;
mod materials;
mod merged;
mod props;
mod terrain;

use std::collections::{BTreeMap, BTreeSet};

use openacre_mesh_core::stored::{Drawing, PropsView, TerrainView};
use openacre_worldpart::{
    BlockKey, Bounds, BuiltCell, CellBuilder, CellKey, CellRef, Channel, Channels, ContentHash,
    Grid, World, WorldWriter,
};
use rayon::prelude::*;

use crate::assets::IMAGE_ASSET;
use crate::cache::Cache;
use crate::cell::{BakedCell, origin_of, padded};
use crate::error::Error;
use crate::fingerprint::Fingerprint;
use crate::grids::Grids;
use crate::parallel::{in_order, one_at_a_time};
use materials::Materials;
pub use merged::ProxyCache;

/// A proxy is first seen from the range of the level below. Detail under this share of that
/// distance, some two pixels of a 1080p screen, is merged away.
const DETAIL: f64 = 1.0 / 512.0;

/// Raise this when textures would give a proxy other colours. Proxies with none are then kept.
const TEXTURE_DECODING_VERSION: u32 = 1;

/// What a grid's table says of its proxies, and a baked world does not record.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct ProxySettings {
    pub(crate) triangles: u32,
    /// The bits of the channels that are compressed.
    pub(crate) compress: u32,
}

/// One of the cells that a proxy replaces.
struct Child<'a> {
    cell: &'a BakedCell,
    drawing: Drawing<'a>,
    /// Its origin, from the proxy's.
    offset: [f64; 3],
}

/// What all the proxies of one grid and level share.
struct Level<'a> {
    /// Has all the levels below.
    world: &'a World,
    writer: &'a WorldWriter,
    grid: &'a Grid,
    settings: ProxySettings,
    cache: &'a ProxyCache,
}

/// The grids of a world, with the settings of their proxies.
pub struct Proxies<'a> {
    pub(crate) grids: &'a [Grid],
    /// One for each grid.
    pub(crate) settings: Vec<ProxySettings>,
}

impl<'a> Proxies<'a> {
    /// As the world file has them.
    pub fn of(grids: &'a Grids) -> Self {
        let settings = grids.all().iter().map(|grid| {
            let table = grids.table(grid.id());
            ProxySettings {
                triangles: table.hlod_triangles,
                compress: table.compress.bits(),
            }
        });
        Self {
            grids: grids.all(),
            settings: settings.collect(),
        }
    }

    /// Writes every level of every grid, over the cells that `writer` has been given. `check_cancelled`
    /// is called after each block.
    pub(crate) fn write_all(
        &self,
        writer: &mut WorldWriter,
        cache: &Cache,
        check_cancelled: &(dyn Fn() -> Result<(), Error> + Sync),
    ) -> Result<(), Error> {
        let blocks_of = |world: &World, grid: &Grid, level: u16| {
            let below = world.blocks_of(grid.id(), level - 1)?;
            Ok(below.iter().map(|(key, _)| key.parent()).collect())
        };
        self.write(writer, &ProxyCache::over(cache), blocks_of, check_cancelled)
    }

    /// Writes the proxies, at every level, that lie above these blocks of full detail.
    ///
    /// # Errors
    /// If a cell cannot be read, or a proxy cannot be written.
    pub fn write_above(
        &self,
        blocks: &BTreeSet<BlockKey>,
        writer: &mut WorldWriter,
        cache: &ProxyCache,
    ) -> Result<(), Error> {
        let blocks_of = |_: &World, grid: &Grid, level: u16| {
            let own = blocks.iter().filter(|it| it.grid == grid.id());
            Ok(own
                .map(|&key| (0..level).fold(key, |key, _| key.parent()))
                .collect())
        };
        self.write(writer, cache, blocks_of, &|| Ok(()))
    }

    fn write(
        &self,
        writer: &mut WorldWriter,
        cache: &ProxyCache,
        blocks_of: impl Fn(&World, &Grid, u16) -> Result<BTreeSet<BlockKey>, Error>,
        check_cancelled: &(dyn Fn() -> Result<(), Error> + Sync),
    ) -> Result<(), Error> {
        let top = self.grids.iter().map(|it| it.hlod_levels).max();
        for level in 1..=top.unwrap_or(0) {
            let _span = tracing::info_span!("write_proxies", level).entered();
            let world = &writer.draft()?;
            let grids = self.grids.iter().zip(&self.settings);
            for (grid, &settings) in grids.filter(|(it, _)| level <= it.hlod_levels) {
                let blocks = Vec::from_iter(blocks_of(world, grid, level)?);
                let level = Level {
                    world,
                    writer,
                    grid,
                    settings,
                    cache,
                };
                one_at_a_time(&blocks, |&block| {
                    level.write_block(block).and_then(|()| check_cancelled())
                })?;
            }
        }
        Ok(())
    }
}

impl Level<'_> {
    fn write_block(&self, block: BlockKey) -> Result<(), Error> {
        let below = self.world.blocks_under(block)?;
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for cell in below.iter().flat_map(|it| it.cells()) {
            families.entry(cell.key().parent()).or_default().push(cell);
        }
        if families.is_empty() {
            self.writer.remove_block(block);
        }
        let inputs: Vec<_> = (families.iter())
            .map(|(&key, children)| (key, self.fingerprint(key, children)))
            .collect();
        self.writer.write_block(&inputs, |stale| {
            let keys = stale.par_iter().map(|&index| inputs[index].0);
            in_order(keys.map(|key| self.build(key, &families[&key])))
        })
    }

    fn fingerprint(&self, key: CellKey, children: &[CellRef<'_>]) -> ContentHash {
        let hashes: Vec<_> = children.iter().map(CellRef::hash).collect();
        let mut print = Fingerprint::new();
        let mut assets = children.iter().flat_map(CellRef::assets);
        if assets.any(|asset| asset.kind() == IMAGE_ASSET) {
            print.value(TEXTURE_DECODING_VERSION);
        }
        (print.value(key))
            .value([
                self.grid.cell_size,
                self.detail(key),
                self.grid.range_at(key.level - 1),
            ])
            .value([self.settings.triangles, self.settings.compress])
            .value(self.writer.compressed_assets().bits())
            .list(&hashes)
            .finish()
    }

    /// The distance from which a proxy is first seen.
    fn nearest_view(&self, proxy: CellKey) -> f64 {
        self.grid.range_at(proxy.level - 1)
    }

    /// The size of the smallest thing worth keeping, in metres.
    fn detail(&self, proxy: CellKey) -> f64 {
        let below = proxy.level - 1;
        self.grid.range_at(below).max(self.grid.cell_size_at(below)) * DETAIL
    }

    fn build(&self, key: CellKey, entries: &[CellRef<'_>]) -> Result<BuiltCell, Error> {
        let malformed = |cause| Error::cell(self.world.cell_id(key), cause);
        let bounds = entries
            .iter()
            .map(CellRef::bounds)
            .reduce(|a, b| a.union(b));
        let origin = origin_of(key, self.grid, bounds);
        let bounds: Bounds = padded(bounds.expect("a proxy has a child"), origin);
        let cells = (entries.iter())
            .filter(|it| it.channels().contains(Channel::RENDER))
            .map(|it| BakedCell::read(self.world, it.key(), it.extent()))
            .collect::<Result<Vec<_>, _>>()?;
        let children = cells.iter().map(|cell| {
            let offset = [0, 1, 2].map(|axis| cell.view().origin()[axis] - origin[axis]);
            cell.drawing().map(|drawing| Child {
                cell,
                drawing,
                offset,
            })
        });
        let children = children.collect::<Result<Vec<_>, _>>()?;

        let (mut proxy, mut materials) =
            (CellBuilder::new(key, origin, bounds), Materials::default());
        // Each level doubles it, so the errors of all the levels add up to less than the detail.
        let tolerance = self.detail(key) as f32 / 2.0;
        let (canopies, cache) = (
            self.canopies(key, &children, &mut materials)?,
            &self.cache.on_disk,
        );
        let terrain = terrain::merge(&children, &canopies, tolerance, &mut materials, cache);
        if let Some(bytes) = terrain.map_err(malformed)? {
            proxy.section(
                TerrainView::TAG,
                TerrainView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        // Even with no props: a proxy always has a render section, so that clients are offered it.
        let bytes = self.props(key, &children, entries, &mut materials)?;
        proxy.section(PropsView::TAG, PropsView::VERSION, Channel::RENDER, bytes);
        self.add_foliage(key, &children, origin, &mut materials, &mut proxy)?;
        materials.add_to(&mut proxy, entries).map_err(malformed)?;
        let priority = entries.iter().map(CellRef::priority).max();
        proxy
            .priority(priority.unwrap_or(0))
            .compress(Channels::from_bits(self.settings.compress));
        Ok(proxy.finish()?)
    }
}
