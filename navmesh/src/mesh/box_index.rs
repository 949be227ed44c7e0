//! Finds boxes by place, at a cost that does not grow with their number.
//!
//! A box is filed in the hashed grid whose cells are just larger than it, so sizes may differ freely.

use std::collections::BTreeMap;

use glam::{DVec3, I64Vec3};
use rustc_hash::FxHashMap;

use crate::space::Extent;

/// Cells are at least 2 to this power metres wide, so that slivers share their neighbours' grid.
const FINEST: u32 = 5;

#[derive(Debug, Default)]
pub(crate) struct BoxIndex {
    /// A flat world files by x and z alone.
    planet: bool,
    cells: FxHashMap<(u32, I64Vec3), Vec<(u32, Extent)>>,
    /// How many boxes each grid holds.
    grids: BTreeMap<u32, usize>,
}

impl BoxIndex {
    pub(crate) fn new(planet: bool) -> Self {
        Self {
            planet,
            ..Self::default()
        }
    }

    fn filed(&self, point: DVec3) -> DVec3 {
        if self.planet {
            point
        } else {
            point.with_y(0.0)
        }
    }

    fn grid(&self, extent: &Extent) -> u32 {
        let width = self.filed(extent.max - extent.min).max_element() as u64;
        (u64::BITS - width.leading_zeros()).clamp(FINEST, 62)
    }

    fn cell(&self, grid: u32, point: DVec3) -> I64Vec3 {
        self.filed(point).as_i64vec3() >> grid
    }

    fn range(&self, grid: u32, extent: &Extent) -> [I64Vec3; 2] {
        [extent.min, extent.max].map(|corner| self.cell(grid, corner))
    }

    pub(crate) fn insert(&mut self, item: u32, extent: Extent) {
        let grid = self.grid(&extent);
        *self.grids.entry(grid).or_default() += 1;
        for_each_cell(self.range(grid, &extent), |cell| {
            let items = self.cells.entry((grid, cell)).or_default();
            items.push((item, extent));
        });
    }

    /// `extent` must be the one that `item` was inserted with.
    pub(crate) fn remove(&mut self, item: u32, extent: Extent) {
        let grid = self.grid(&extent);
        self.grids.entry(grid).and_modify(|count| *count -= 1);
        self.grids.retain(|_, count| *count > 0);
        for_each_cell(self.range(grid, &extent), |cell| {
            let items = self.cells.entry((grid, cell)).or_default();
            items.retain(|(other, _)| *other != item);
            if items.is_empty() {
                self.cells.remove(&(grid, cell));
            }
        });
    }

    /// Moves an item from one box to another. Either may be none.
    pub(crate) fn relocate(&mut self, item: u32, [from, to]: [Option<Extent>; 2]) {
        if from != to {
            from.into_iter().for_each(|it| self.remove(item, it));
            to.into_iter().for_each(|it| self.insert(item, it));
        }
    }

    /// Calls `found` once with each box that meets `window`, in no fixed order.
    pub(crate) fn search(&self, window: &Extent, mut found: impl FnMut(u32)) {
        let mut report = |grid, cell, items: &[(u32, Extent)]| {
            for (item, extent) in items {
                // Of the cells that both cover, only the first reports it.
                if extent.meets(window) && self.cell(grid, extent.min.max(window.min)) == cell {
                    found(*item);
                }
            }
        };
        for &grid in self.grids.keys() {
            let [low, high] = self.range(grid, window);
            if (high - low + 1).as_dvec3().element_product() > self.cells.len() as f64 {
                (self.cells.iter().filter(|((other, _), _)| *other == grid))
                    .for_each(|(&(_, cell), items)| report(grid, cell, items));
            } else {
                for_each_cell([low, high], |cell| {
                    if let Some(items) = self.cells.get(&(grid, cell)) {
                        report(grid, cell, items);
                    }
                });
            }
        }
    }

    pub(crate) fn meeting(&self, window: &Extent) -> Vec<u32> {
        let mut items = Vec::new();
        self.search(window, |item| items.push(item));
        items
    }
}

fn for_each_cell([low, high]: [I64Vec3; 2], mut visit: impl FnMut(I64Vec3)) {
    for z in low.z..=high.z {
        for y in low.y..=high.y {
            (low.x..=high.x).for_each(|x| visit(I64Vec3::new(x, y, z)));
        }
    }
}
