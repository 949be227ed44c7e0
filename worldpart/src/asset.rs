//! Meshes and images that cells share.

use bytemuck::{Pod, Zeroable};

use crate::{Channel, ContentHash, Extent, Tag, storage::StoredFile};

/// A shared mesh or image: stored once, and resident while any cell that lists it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct AssetRef {
    pub(crate) hash: ContentHash,
    pub(crate) cost: u64,
    pub(crate) length: u32,
    pub(crate) kind: Tag,
    /// Wide, so that the record has no padding.
    pub(crate) channel: u64,
}

impl AssetRef {
    /// The largest cost that an asset may declare: 1 TiB.
    pub const MAX_COST: u64 = 1 << 40;

    /// The hash of its bytes, which is also its name.
    pub fn hash(&self) -> ContentHash {
        self.hash
    }

    /// What it counts for in a budget: its length, unless the bake declared more.
    pub fn bytes(&self) -> u64 {
        self.cost
    }

    /// What sort of thing its bytes are.
    pub fn kind(&self) -> Tag {
        self.kind
    }

    /// Who needs it.
    #[inline]
    pub fn channel(&self) -> Channel {
        Channel(self.channel as u8)
    }

    /// Where its bytes lie.
    pub fn extent(&self) -> Extent {
        Extent {
            file: StoredFile::Asset(self.hash),
            offset: 0,
            length: self.length,
            hash: self.hash,
        }
    }
}
