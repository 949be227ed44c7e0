//! Notices the types that a bake scatters nowhere.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use openacre_foliage::Instance;

use super::FoliagePlan;
use crate::terrain::Terrain;

pub(super) struct ScatterRecord {
    has_grown: Vec<AtomicBool>,
    cells: AtomicUsize,
}

impl ScatterRecord {
    pub(super) fn new(types: usize) -> Self {
        Self {
            has_grown: (0..types).map(|_| AtomicBool::new(false)).collect(),
            cells: AtomicUsize::new(0),
        }
    }

    pub(super) fn add(&self, plants: &[Instance]) {
        let flags = plants.iter().map(|it| &self.has_grown[it.species as usize]);
        // Reading first keeps threads from fighting over the cache line.
        (flags.filter(|it| !it.load(Relaxed))).for_each(|it| it.store(true, Relaxed));
    }

    pub(super) fn count_cell(&self) {
        self.cells.fetch_add(1, Relaxed);
    }
}

impl FoliagePlan<'_> {
    /// There are none unless every cell of the terrain was built, as it is when any rule changes.
    pub(crate) fn unused_types(
        &self,
        terrain: &Terrain<'_>,
    ) -> impl Iterator<Item = usize> + use<'_> {
        let is_known = self.scatters() && self.record.cells.load(Relaxed) == terrain.cell_count();
        (0..self.species.len()).filter(move |&index| {
            is_known
                && self.species[index].least_distance().is_some()
                && !self.record.has_grown[index].load(Relaxed)
        })
    }
}
