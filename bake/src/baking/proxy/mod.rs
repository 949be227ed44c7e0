//! HLOD proxies. Each is made from the baked cells that it replaces and from nothing else, so their
//! hashes tell whether it must be built again.

mod cluster;
mod foliage;
mod ground;
mod materials;
mod props;

use std::collections::BTreeMap;

use openacre_mesh_core::stored::{Drawing, PropsView, TerrainView};
use openacre_worldpart::{
    BlockKey, Bounds, BuiltCell, CellBuilder, CellKey, CellRef, Channel, ContentHash, Grid, World,
    WorldWriter,
};
use rayon::prelude::*;

use super::blocks::for_each_on_its_own_thread;
use super::cell::{origin_of, padded};
use super::fingerprint::Fingerprint;
use super::grids::Grids;
use super::{BakeSettings, Progress, in_order};
use crate::baked_cell::BakedCell;
use crate::error::Error;
use crate::source;
use materials::Materials;
use props::Sketches;

/// A proxy is first seen from the range of the level below. Detail under this share of that
/// distance, some four pixels of a 1080p screen, is merged away.
const DETAIL: f64 = 1.0 / 256.0;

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
    table: &'a source::Grid,
    sketches: &'a Sketches,
}

/// Writes every level of every grid, over the cells that `writer` has been given.
pub(super) fn write_all(
    grids: &Grids,
    writer: &mut WorldWriter,
    settings: &BakeSettings,
    progress: Progress,
) -> Result<(), Error> {
    let (top, sketches) = (
        grids.all().iter().map(|it| it.hlod_levels).max(),
        Sketches::default(),
    );
    for level in 1..=top.unwrap_or(0) {
        let _span = tracing::info_span!("write_proxies", level).entered();
        let world = &writer.draft()?;
        for grid in grids.all().iter().filter(|it| level <= it.hlod_levels) {
            let below = world.blocks_of(grid.id(), level - 1)?;
            let mut blocks: Vec<_> = below.iter().map(|(key, _)| key.parent()).collect();
            blocks.sort_unstable();
            blocks.dedup();
            let table = grids.table(grid.id());
            let level = Level {
                world,
                writer,
                grid,
                table,
                sketches: &sketches,
            };
            for_each_on_its_own_thread(&blocks, |&block| {
                level.write_block(block)?;
                settings.report(progress)
            })?;
        }
    }
    Ok(())
}

impl Level<'_> {
    fn write_block(&self, block: BlockKey) -> Result<(), Error> {
        let below = self.world.blocks_under(block)?;
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for cell in below.iter().flat_map(|it| it.cells()) {
            families.entry(cell.key().parent()).or_default().push(cell);
        }
        let inputs: Vec<_> = (families.iter())
            .map(|(&key, children)| (key, self.fingerprint(key, children)))
            .collect();
        self.writer.write_block(&inputs, |stale| {
            let keys = stale.par_iter().map(|&place| inputs[place].0);
            in_order(keys.map(|key| self.build(key, &families[&key])))
        })
    }

    fn fingerprint(&self, key: CellKey, children: &[CellRef<'_>]) -> ContentHash {
        let hashes: Vec<_> = children.iter().map(CellRef::hash).collect();
        (Fingerprint::new().value(key))
            .value([
                self.grid.cell_size,
                self.detail(key),
                self.grid.range_at(key.level - 1),
            ])
            .value([self.table.hlod_triangles, self.table.compress.bits()])
            .list(&hashes)
            .finish()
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
            .reduce(|a, b| a.union(&b));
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

        let plants = self.thin_foliage(key, &children)?;
        let bounds = plants
            .bounds
            .map_or(bounds, |it| bounds.union(&padded(it, origin)));

        let (mut proxy, mut materials) =
            (CellBuilder::new(key, origin, bounds), Materials::default());
        if let Some(bytes) = ground::merge(&children, &mut materials).map_err(malformed)? {
            proxy.section(
                TerrainView::TAG,
                TerrainView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        // Even with no props: a proxy always has a render section, so that clients are offered it.
        let bytes = self.merge_props(key, &children, &mut materials, &mut proxy)?;
        proxy.section(PropsView::TAG, PropsView::VERSION, Channel::RENDER, bytes);
        self.add_foliage(&plants, origin, &mut materials, &mut proxy)?;
        materials.add_to(&mut proxy).map_err(malformed)?;
        let priority = entries.iter().map(CellRef::priority).max();
        proxy
            .priority(priority.unwrap_or(0))
            .compress(self.table.compress);
        Ok(proxy.finish()?)
    }
}
