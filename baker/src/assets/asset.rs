//! Bytes that cells share.

use std::sync::Arc;

use bytes::Bytes;
use openacre_mesh_core::stored::ShapesView;
use openacre_worldpart::{
    AssetRef, Channel, ContentHash, FinerLevel, Tag, WorldError, WorldWriter,
};

use crate::spill::{Spill, SpillFile};

/// Bytes that cells share. They are written when a cell that is being built first lists them.
pub struct Asset {
    kind: Tag,
    bytes: Bytes,
    declared_cost: Option<u64>,
    level: u32,
    hash: ContentHash,
}

impl Asset {
    pub(crate) fn new(
        kind: Tag,
        bytes: impl Into<Arc<[u8]>>,
        declared_cost: Option<u64>,
    ) -> Arc<Self> {
        let bytes = Bytes::from_owner(bytes.into());
        Arc::new(Self {
            kind,
            hash: ContentHash::of(&bytes),
            bytes,
            declared_cost,
            level: 0,
        })
    }

    /// From 1 up, a finer level of another asset.
    pub(crate) fn level(kind: Tag, bytes: Arc<[u8]>, level: u32) -> Arc<Self> {
        Arc::new(Self {
            kind,
            hash: ContentHash::of(&bytes),
            bytes: Bytes::from_owner(bytes),
            declared_cost: None,
            level,
        })
    }

    /// The hash of its bytes, which names it.
    pub fn hash(&self) -> ContentHash {
        self.hash
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What it counts for in a budget.
    pub(crate) fn cost(&self) -> u64 {
        self.declared_cost.unwrap_or(0).max(self.bytes.len() as u64)
    }

    pub(crate) fn store(&self, writer: &WorldWriter) -> Result<AssetRef, WorldError> {
        if let Some(stored) = writer.asset(self.hash) {
            return Ok(stored);
        }
        let channel = match self.kind {
            ShapesView::TAG => Channel::COLLISION,
            _ => Channel::RENDER,
        };
        writer.put_level(
            self.kind,
            channel,
            &self.bytes,
            self.declared_cost,
            self.level,
        )
    }
}

impl Spill for Asset {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        Self {
            bytes: self.bytes.spilled(file),
            ..*self
        }
    }
}

/// Rounds up to one of four steps in each doubling, so that neighbouring cells mostly share their distances.
pub(super) fn level_distance(distance: f32) -> f32 {
    const STEP: u32 = 1 << (f32::MANTISSA_DIGITS - 3);
    let distance = if distance >= 1.0 { distance } else { 1.0 };
    let bits = distance.min(FinerLevel::MAX_DISTANCE).to_bits();
    f32::from_bits(bits.next_multiple_of(STEP)).min(FinerLevel::MAX_DISTANCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_is_level_distance_by_at_most_a_quarter_and_is_always_valid() {
        for (given, expected) in [(64.0, 64.0), (64.1, 80.0), (100.0, 112.0), (0.0, 1.0)] {
            assert_eq!(level_distance(given), expected);
        }
        assert_eq!(level_distance(f32::INFINITY), FinerLevel::MAX_DISTANCE);
        assert_eq!(level_distance(f32::NAN), 1.0);
    }
}
