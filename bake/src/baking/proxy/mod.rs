//! HLOD proxies. Each is made from the baked cells that it replaces and from nothing else, so their
//! hashes tell whether it must be built again.

mod cluster;
mod foliage;
mod ground;
mod materials;
mod props;

use std::collections::{BTreeMap, BTreeSet};

use openacre_mesh_core::stored::{Drawing, PropsView, TerrainView};
use openacre_worldpart::{
    BlockKey, Bounds, BuiltCell, CellBuilder, CellKey, CellRef, Channel, Channels, ContentHash,
    Grid, World, WorldWriter,
};
use rayon::prelude::*;

use super::blocks::for_each_on_its_own_thread;
use super::cell::{origin_of, padded};
use super::fingerprint::Fingerprint;
use super::in_order;
use crate::baked_cell::BakedCell;
use crate::error::Error;
use materials::Materials;
pub(super) use props::Sketches;

/// A proxy is first seen from the range of the level below. Detail under this share of that
/// distance, some four pixels of a 1080p screen, is merged away.
const DETAIL: f64 = 1.0 / 256.0;

/// What a grid's table says of its proxies, and a baked world does not record.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Style {
    pub(super) triangles: u32,
    /// The bits of the channels that are compressed.
    pub(super) compress: u32,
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
    style: Style,
    sketches: &'a Sketches,
}

/// Writes every level of every grid, over the cells that `writer` has been given; or only what lies
/// above some blocks of full detail. `go_on` is called after each block.
pub(super) fn write(
    grids: &[Grid],
    styles: &[Style],
    writer: &mut WorldWriter,
    above: Option<&BTreeSet<BlockKey>>,
    sketches: &Sketches,
    go_on: &(dyn Fn() -> Result<(), Error> + Sync),
) -> Result<(), Error> {
    let top = grids.iter().map(|it| it.hlod_levels).max();
    for level in 1..=top.unwrap_or(0) {
        let _span = tracing::info_span!("write_proxies", level).entered();
        let world = &writer.draft()?;
        for (grid, &style) in grids
            .iter()
            .zip(styles)
            .filter(|(it, _)| level <= it.hlod_levels)
        {
            let blocks: BTreeSet<_> = match above {
                None => world
                    .blocks_of(grid.id(), level - 1)?
                    .iter()
                    .map(|(key, _)| key.parent())
                    .collect(),
                Some(blocks) => {
                    let own = blocks.iter().filter(|it| it.grid == grid.id());
                    own.map(|&key| (0..level).fold(key, |key, _| key.parent()))
                        .collect()
                }
            };
            let level = Level {
                world,
                writer,
                grid,
                style,
                sketches,
            };
            for_each_on_its_own_thread(&Vec::from_iter(blocks), |&block| {
                level.write_block(block).and_then(|()| go_on())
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
        if families.is_empty() {
            self.writer.remove_block(block);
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
            .value([self.style.triangles, self.style.compress])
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
        let bytes = self.merge_props(
            key,
            &children,
            bytes_of(entries),
            &mut materials,
            &mut proxy,
        )?;
        proxy.section(PropsView::TAG, PropsView::VERSION, Channel::RENDER, bytes);
        self.add_foliage(&plants, origin, &mut materials, &mut proxy)?;
        materials.add_to(&mut proxy).map_err(malformed)?;
        let priority = entries.iter().map(CellRef::priority).max();
        proxy
            .priority(priority.unwrap_or(0))
            .compress(Channels::from_bits(self.style.compress));
        Ok(proxy.finish()?)
    }
}

/// What the cells cost together, with each of their assets once.
fn bytes_of(cells: &[CellRef<'_>]) -> u64 {
    let assets: BTreeSet<_> = cells.iter().flat_map(CellRef::assets).collect();
    let assets = assets.into_iter().map(|it| it.bytes());
    cells.iter().map(CellRef::bytes).chain(assets).sum()
}
