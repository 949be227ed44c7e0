//! Adds up, row by row, the cells that can be held from each pixel.

use std::{collections::BTreeMap, ops::Range, sync::Mutex, thread};

use rustc_hash::FxHashMap;

use super::{HeatMap, Settings};
use crate::{
    AssetRef, Bounds, CellKey, Channel, ContentHash, FinerLevel, NameId, World, WorldError,
};

/// A cell, or some of its finer levels, is held only while an observer is within `reach` of `bounds`.
struct Claim {
    /// `None` for finer levels alone.
    key: Option<CellKey>,
    bounds: Bounds,
    /// Horizontal, then vertical.
    reach: [f64; 2],
    bytes: u64,
    assets: Range<u32>,
}

#[derive(Default)]
pub(super) struct Claims {
    claims: Vec<Claim>,
    /// Each claim's run of places in `costs`.
    links: Vec<u32>,
    costs: Vec<u64>,
    places: FxHashMap<ContentHash, u32>,
    /// By place.
    levels: FxHashMap<u32, FinerLevel>,
}

impl Claims {
    /// Returns its place.
    fn link(&mut self, asset: &AssetRef) -> u32 {
        let place = *self.places.entry(asset.hash()).or_insert_with(|| {
            self.costs.push(asset.bytes());
            self.costs.len() as u32 - 1
        });
        self.links.push(place);
        place
    }

    fn link_levels(&mut self, levels: &[FinerLevel]) {
        for level in levels {
            let place = self.link(&level.asset);
            self.levels.insert(place, *level);
        }
    }

    pub(super) fn read(world: &World, settings: &Settings) -> Result<Self, WorldError> {
        let (mut all, channels) = (Self::default(), settings.channels);
        let layers: Option<Vec<_>> = (settings.layers.as_ref()).map(|names| {
            names
                .iter()
                .map(|it| NameId::of(it))
                .chain([NameId::NONE])
                .collect()
        });
        let is_held = |name| settings.grid.as_ref().is_none_or(|it| it == name);
        for grid in world.grids().iter().filter(|it| is_held(&it.name)) {
            // A client that draws nothing is sent no proxies.
            let top = if channels.contains(Channel::RENDER) {
                grid.hlod_levels
            } else {
                0
            };
            for level in 0..=top {
                // It looks a second ahead by default, and may have turned back since.
                let travel = settings.speed * (1.0 + grid.unload_delay);
                let across = grid.holding_range(level) + travel;
                let margin = across - grid.range_at(level);
                let up = grid.vertical_range_at(level).map(|it| it + margin);
                let reach = [across, up.unwrap_or(f64::INFINITY)];
                for (key, id) in world.blocks_of(grid.id(), level)? {
                    let above = if level < top {
                        world.find_block(key.parent())?
                    } else {
                        None
                    };
                    let above = above.map(|id| world.block(id)).transpose()?;
                    for cell in world.block(id)?.cells() {
                        let key = cell.key();
                        let is_off = layers.as_ref().is_some_and(|it| !it.contains(&key.layer));
                        if is_off || !cell.channels().intersects(channels) {
                            continue;
                        }
                        let first = all.links.len() as u32;
                        for asset in cell.assets().filter(|it| channels.contains(it.channel())) {
                            all.link(asset);
                        }
                        let levels: Vec<_> = (cell.finer_levels())
                            .filter(|it| {
                                !settings.coarsest && channels.contains(it.asset.channel())
                            })
                            .collect();
                        let reach_of = |it: &FinerLevel| f64::from(it.distance) + margin;
                        let (far, near) = levels
                            .split_at(levels.partition_point(|it| {
                                grid.always_loaded || reach_of(it) >= across
                            }));
                        all.link_levels(far);
                        // Siblings are held together.
                        let parent = above.as_ref().and_then(|it| it.find(key.parent()));
                        all.claims.push(Claim {
                            key: Some(key),
                            bounds: parent.unwrap_or(cell).bounds(),
                            reach,
                            bytes: cell.bytes_in(channels),
                            assets: first..all.links.len() as u32,
                        });
                        for levels in near.chunk_by(|a, b| a.distance == b.distance) {
                            let first = all.links.len() as u32;
                            all.link_levels(levels);
                            all.claims.push(Claim {
                                key: None,
                                bounds: cell.bounds(),
                                reach: [reach_of(&levels[0]), f64::INFINITY],
                                bytes: 0,
                                assets: first..all.links.len() as u32,
                            });
                        }
                    }
                }
            }
        }
        Ok(all)
    }

    /// Round all that is streamed; or, if everything is always loaded, round that.
    pub(super) fn area(&self) -> Option<Bounds> {
        let streamed = self.claims.iter().filter(|it| it.reach[0].is_finite());
        let first = self.claims.first().map(|it| it.bounds);
        streamed.map(|it| it.bounds).reduce(Bounds::union).or(first)
    }

    /// The bytes for each pixel of `map`, for an observer between two heights.
    pub(super) fn sweep(&self, map: &HeatMap, band: [f64; 2]) -> Vec<u64> {
        // Listing claims by strips of rows, not by rows, keeps the lists short.
        const STRIP: usize = 16;
        let mut strips = vec![Vec::new(); map.size[1].div_ceil(STRIP)];
        for claim in self.claims.iter().filter(|it| it.reaches(band)) {
            let rows = claim.pixels(map, 1, claim.reach[0]);
            (strips[rows.start / STRIP..rows.end.div_ceil(STRIP)].iter_mut())
                .for_each(|it| it.push(claim));
        }
        let mut bytes = vec![0; map.bytes.len()];
        let rows = Mutex::new(bytes.chunks_mut(map.size[0]).enumerate());
        let next_row = || rows.lock().ok()?.next();
        let work = || {
            let mut users = vec![0; self.costs.len()];
            while let Some((row, out)) = next_row() {
                self.sweep_row(&strips[row / STRIP], map, row, &mut users, out);
            }
        };
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism().map_or(1, usize::from) {
                // Without it, the others do more.
                _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        bytes
    }

    /// `users` counts the held cells that need each asset, and is all zeros before and after.
    fn sweep_row(
        &self,
        claims: &[&Claim],
        map: &HeatMap,
        row: usize,
        users: &mut [u32],
        out: &mut [u64],
    ) {
        let mut events = Vec::new();
        for &claim in claims {
            let columns = claim.columns(map, row);
            if !columns.is_empty() {
                events.extend([(columns.start, true, claim), (columns.end, false, claim)]);
            }
        }
        events.sort_unstable_by_key(|event| event.0);
        let (mut total, mut done) = (0_u64, 0);
        for (column, enters, claim) in events {
            out[done..column].fill(total);
            done = column;
            let mut change = claim.bytes;
            for &asset in &self.links[claim.assets.start as usize..claim.assets.end as usize] {
                let users = &mut users[asset as usize];
                *users = if enters { *users + 1 } else { *users - 1 };
                change += if *users == u32::from(enters) {
                    self.costs[asset as usize]
                } else {
                    0
                };
            }
            total = if enters {
                total + change
            } else {
                total - change
            };
        }
    }

    pub(super) fn held_at(
        &self,
        map: &HeatMap,
        [column, row]: [usize; 2],
        band: [f64; 2],
    ) -> (Vec<CellKey>, Vec<FinerLevel>) {
        let is_held = |it: &&Claim| it.reaches(band) && it.columns(map, row).contains(&column);
        let held = self.claims.iter().filter(is_held);
        let links = |it: &Claim| &self.links[it.assets.start as usize..it.assets.end as usize];
        let levels: BTreeMap<_, _> = (held.clone().flat_map(links))
            .filter_map(|place| self.levels.get_key_value(place))
            .collect();
        let cells = held.filter_map(|it| it.key).collect();
        (cells, levels.into_values().copied().collect())
    }
}

impl Claim {
    fn gap(&self, axis: usize, [low, high]: [f64; 2]) -> f64 {
        (self.bounds.min[axis] - high)
            .max(low - self.bounds.max[axis])
            .max(0.0)
    }

    fn reaches(&self, band: [f64; 2]) -> bool {
        self.gap(1, band) <= self.reach[1]
    }

    /// The columns or the rows that come within `reach` of the bounds along that axis.
    fn pixels(&self, map: &HeatMap, axis: usize, reach: f64) -> Range<usize> {
        let pixel = |at: f64| ((at - map.corner[axis]) / map.pixel).floor();
        let ends = [
            pixel(self.bounds.min[2 * axis] - reach),
            pixel(self.bounds.max[2 * axis] + reach) + 1.0,
        ];
        let [start, end] = ends.map(|it| (it as usize).min(map.size[axis]));
        start..end
    }

    fn columns(&self, map: &HeatMap, row: usize) -> Range<usize> {
        let gap = self.gap(
            2,
            [row, row + 1].map(|it| map.corner[1] + it as f64 * map.pixel),
        );
        if gap <= self.reach[0] {
            self.pixels(map, 0, (self.reach[0].powi(2) - gap * gap).sqrt())
        } else {
            0..0
        }
    }
}
