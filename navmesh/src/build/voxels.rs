//! The voxels of one model in one tile, kept so that building that tile again need not read its triangles.

use std::sync::{Arc, Mutex, PoisonError};

use super::solid::{Roof, Span};
use super::treads::Tread;

/// A model that lies in more tiles than this forgets the earliest.
const MOST_TILES: usize = 8;

/// The bits of all the numbers that the voxels depend on, beside the model.
pub(super) type Placing = Vec<u64>;

#[derive(Debug)]
pub(super) struct Voxels {
    /// Each with its column and its row.
    pub(super) spans: Vec<([u32; 2], Span)>,
    pub(super) treads: Vec<Tread>,
    pub(super) roofs: Vec<Roof>,
    /// The lowest and the highest corner of the triangles.
    pub(super) heights: [f64; 2],
}

/// A clone is empty, as its model may go on to get other area types.
#[derive(Debug, Default)]
pub(super) struct KeptVoxels(Mutex<Vec<(Placing, Arc<Voxels>)>>);

impl Clone for KeptVoxels {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl KeptVoxels {
    pub(super) fn get(&self, placing: Placing, make: impl FnOnce() -> Voxels) -> Arc<Voxels> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, voxels)) = kept.iter().find(|it| it.0 == placing) {
            return voxels.clone();
        }
        if kept.len() == MOST_TILES {
            kept.remove(0);
        }
        kept.push_mut((placing, Arc::new(make()))).1.clone()
    }
}
