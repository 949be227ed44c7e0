//! Notices the types that a bake scatters nowhere.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use openacre_foliage::Instance;

use super::Planting;
use crate::baking::ground::Ground;

pub(super) struct Tally {
    has_grown: Vec<AtomicBool>,
    plots: AtomicUsize,
}

impl Tally {
    pub(super) fn new(types: usize) -> Self {
        Self {
            has_grown: (0..types).map(|_| AtomicBool::new(false)).collect(),
            plots: AtomicUsize::new(0),
        }
    }

    pub(super) fn add(&self, plants: &[Instance]) {
        let flags = plants.iter().map(|it| &self.has_grown[it.species as usize]);
        // Reading first keeps threads from fighting over the cache line.
        (flags.filter(|it| !it.load(Relaxed))).for_each(|it| it.store(true, Relaxed));
    }

    pub(super) fn count_plot(&self) {
        self.plots.fetch_add(1, Relaxed);
    }
}

impl Planting<'_> {
    /// There are none unless every cell of the ground was built, as it is when any rule changes.
    pub(in crate::baking) fn barren(
        &self,
        ground: &Ground<'_>,
    ) -> impl Iterator<Item = usize> + use<'_> {
        let is_known = self.scatters() && self.tally.plots.load(Relaxed) == ground.plot_count();
        (0..self.species.len()).filter(move |&index| {
            is_known
                && self.species[index].least_distance().is_some()
                && !self.tally.has_grown[index].load(Relaxed)
        })
    }
}
