//! Bytes that cells share.

use std::sync::Arc;

use openacre_mesh_core::Image;
use openacre_mesh_core::stored::ShapesView;
use openacre_textures as textures;
use openacre_worldpart::{AssetRef, Channel, ContentHash, Tag, WorldError, WorldWriter};

/// The kind of an asset that holds an image file's bytes.
pub(crate) const IMAGE_ASSET: Tag = *b"IMAG";

/// Bytes that cells share. They are written when a cell that is being built first lists them.
pub struct Asset {
    kind: Tag,
    bytes: Arc<[u8]>,
    declared_cost: Option<u64>,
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
        })
    }

    /// It costs what a GPU will hold. One in a format that only an engine reads costs its length.
    pub(crate) fn image(image: &Image) -> Result<Arc<Self>, textures::Error> {
        let gpu_bytes = match textures::Header::read(&image.bytes) {
            Ok(header) => Some(header.gpu_bytes()),
            Err(textures::Error::Unsupported(_)) => None,
            Err(damage) => return Err(damage),
        };
        Ok(Self::new(IMAGE_ASSET, image.bytes.clone(), gpu_bytes))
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
        writer.put_asset(self.kind, channel, &self.bytes, self.declared_cost)
    }
}
