//! Sorts the input by tile, as runs of triangles, so that each tile reads only what is near it.

use std::ops::Range;

use glam::{DVec3, Vec3Swizzles};
use rustc_hash::FxHashMap;

use super::error::BuildError;
use super::geometry::{Geometry, Part};
use super::lattice::{Lattice, MOST_TILES, TileRange, too_many_tiles};
use super::settings::Settings;
use super::window::obstacle_clearance;
use crate::TileId;
use crate::shape::Prism;

/// The most times that a run may be entered in a tile, all told.
const MOST_ENTRIES: u64 = 1 << 27;
/// A run takes in this many triangles that are not needed, sooner than end.
const SPARE: u32 = 2;

/// What one tile reads, as indices into the geometry, in the geometry's order.
#[derive(Clone, Debug, Default)]
pub(super) struct Bin {
    /// A part, and a run of its triangles.
    pub(super) runs: Vec<(u32, Range<u32>)>,
    pub(super) terrains: Vec<u32>,
    pub(super) volumes: Vec<u32>,
    pub(super) links: Vec<u32>,
}

impl Bin {
    /// For a single tile. Triangles are left for the rasteriser to pass over.
    pub(super) fn of_tile(lattice: &Lattice, geometry: &Geometry<'_>, tile: TileId) -> Self {
        let cells = lattice.rectangle(tile, lattice.margin + 1);
        let is_near = |part: &Part<'_>| {
            lattice
                .chart(tile)
                .cover(&part.bounds.corners().map(DVec3::from), cells)
                .is_some()
        };
        let parts = geometry
            .parts
            .iter()
            .zip(0..)
            .filter(|(part, _)| is_near(part));
        let links = geometry
            .links
            .iter()
            .zip(0..)
            .filter(|(link, _)| lattice.tile_at(link.start) == tile);
        Self {
            runs: parts
                .map(|(part, id)| (id, 0..part.model.triangles.len() as u32))
                .collect(),
            terrains: (0..geometry.terrains.len() as u32).collect(),
            volumes: (0..geometry.volumes.len() as u32).collect(),
            links: links.map(|(_, id)| id).collect(),
        }
    }
}

/// The corners of a box round the floors that a volume can change.
fn influence(prism: &Prism, settings: &Settings) -> [DVec3; 8] {
    prism.corners(
        obstacle_clearance(settings),
        [settings.agent_height.max(settings.cell_height), 0.0],
    )
}

#[derive(Debug, Default)]
pub(super) struct Bins {
    by_tile: FxHashMap<TileId, Bin>,
    entries: u64,
}

impl Bins {
    pub(super) fn new(
        lattice: &Lattice,
        settings: &Settings,
        geometry: &Geometry<'_>,
    ) -> Result<Self, BuildError> {
        let mut bins = Self::default();
        for (part, id) in geometry.parts.iter().zip(0..) {
            bins.add_part(lattice, part, id)?;
        }
        for (terrain, id) in geometry.terrains.iter().zip(0..) {
            for range in
                lattice.ranges(&terrain.bounds().corners().map(DVec3::from), lattice.margin)
            {
                bins.enter(range, |bin| bin.terrains.push(id))?;
            }
        }
        for ((shape, _), id) in geometry.volumes.iter().zip(0..) {
            let corners = influence(&Prism::new(shape, settings.gravity()), settings);
            bins.for_each_near(lattice, &corners, |bin| bin.volumes.push(id));
        }
        for (link, id) in geometry.links.iter().zip(0..) {
            bins.by_tile
                .entry(lattice.tile_at(link.start))
                .or_default()
                .links
                .push(id);
        }
        Ok(bins)
    }

    /// Visits the tiles that have input, and whose margin the hull of some points may touch.
    fn for_each_near(
        &mut self,
        lattice: &Lattice,
        points: &[DVec3],
        mut visit: impl FnMut(&mut Bin),
    ) {
        for range in lattice.ranges(points, lattice.margin) {
            if range.count() <= self.by_tile.len() as u64 {
                range
                    .tiles()
                    .for_each(|tile| self.by_tile.get_mut(&tile).into_iter().for_each(&mut visit));
            } else {
                self.by_tile
                    .iter_mut()
                    .filter(|(tile, _)| range.contains(**tile))
                    .for_each(|(_, bin)| visit(bin));
            }
        }
    }

    fn add_part(&mut self, lattice: &Lattice, part: &Part<'_>, id: u32) -> Result<(), BuildError> {
        let model = &part.model;
        // A triangle within a thousandth of a cell of a margin may be rounded into it.
        let margin = lattice.margin + 1;
        let mut enter = |range, run: Range<u32>| {
            self.enter(range, |bin| match bin.runs.last_mut() {
                Some((part, last)) if *part == id && last.end + SPARE >= run.start => {
                    last.end = run.end
                }
                _ => bin.runs.push((id, run.clone())),
            })
        };
        let chart = lattice.charts[0];
        if chart.radius.is_some() {
            for (corners, at) in model.triangles.iter().zip(0..) {
                let corners = corners.map(|vertex| {
                    part.transform
                        .transform_point3(model.positions[vertex as usize].into())
                });
                lattice
                    .ranges(&corners, margin)
                    .try_for_each(|range| enter(range, at..at + 1))?;
            }
            return Ok(());
        }
        let to_local = chart.local_from_world() * part.transform;
        let positions = &*model.positions;
        let place = |vertex: u32| {
            chart
                .project(to_local.transform_point3(positions[vertex as usize].into()))
                .xz()
        };
        let mut boxes = model.triangles.iter().map(|corners| {
            let (a, b, c) = (place(corners[0]), place(corners[1]), place(corners[2]));
            [a.min(b).min(c), a.max(b).max(c)]
        });
        let Some(mut current) = boxes.next().map(|cells| lattice.range(0, cells, margin)) else {
            return Ok(());
        };
        // Most triangles lie well within the same one tile as the triangle before.
        let inner = |range: TileRange| {
            let [low, high] = lattice.rectangle(TileId::new(range.low.x, range.low.y), 0);
            let inset = if range.low == range.high {
                margin as f64 + 1.0
            } else {
                f64::INFINITY
            };
            [low + inset, high - inset]
        };
        let (mut start, mut within) = (0, inner(current));
        for ([low, high], at) in boxes.zip(1..) {
            if (low.cmpgt(within[0]) & high.cmplt(within[1])).all() {
                continue;
            }
            let range = lattice.range(0, [low, high], margin);
            if range != current {
                enter(current, start..at)?;
                (current, start, within) = (range, at, inner(range));
            }
        }
        enter(current, start..model.triangles.len() as u32)
    }

    fn enter(&mut self, range: TileRange, mut add: impl FnMut(&mut Bin)) -> Result<(), BuildError> {
        self.entries = self.entries.saturating_add(range.count());
        if range.count().max(self.by_tile.len() as u64) > MOST_TILES || self.entries > MOST_ENTRIES
        {
            return Err(too_many_tiles());
        }
        range
            .tiles()
            .for_each(|tile| add(self.by_tile.entry(tile).or_default()));
        Ok(())
    }

    pub(super) fn in_order(&self) -> Vec<(TileId, &Bin)> {
        let mut bins: Vec<_> = self
            .by_tile
            .iter()
            .map(|(&tile, bin)| (tile, bin))
            .collect();
        bins.sort_unstable_by_key(|&(tile, _)| tile);
        bins
    }
}
