//! Bytes that cells share.

use std::sync::Arc;

use openacre_mesh_core::stored::ShapesView;
use openacre_worldpart::{AssetRef, Channel, ContentHash, Tag, WorldError, WorldWriter};

/// Bytes that cells share. They are written when a cell that is being built first lists them.
pub struct Asset {
    kind: Tag,
    bytes: Arc<[u8]>,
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
        let bytes = bytes.into();
        Arc::new(Self {
            kind,
            hash: ContentHash::of(&bytes),
            bytes,
            declared_cost,
            level: 0,
        })
    }

    /// A finer level of another asset.
    pub(crate) fn finer(kind: Tag, bytes: Arc<[u8]>, level: u32) -> Arc<Self> {
        Arc::new(Self {
            kind,
            hash: ContentHash::of(&bytes),
            bytes,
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
