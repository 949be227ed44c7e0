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
    pub(crate) channel: u32,
    pub(crate) level: u32,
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

    /// 0 for an asset that cells need. Its [finer levels](FinerLevel) count up from 1.
    pub fn level(&self) -> u32 {
        self.level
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

/// More detail for an asset, such as a texture's next mip. No cell needs it: it streams while an
/// observer is near a cell that lists it, and there is room.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FinerLevel {
    /// Its own bytes.
    pub asset: AssetRef,
    /// The asset that it adds to.
    pub of: ContentHash,
    /// It is wanted within this many metres of the cell's bounds.
    pub distance: f32,
}

impl FinerLevel {
    /// A level that is wanted this far away is wanted wherever its cell is.
    pub const MAX_DISTANCE: f32 = 1e6;

    /// `asset` is from `WorldWriter::put_level`.
    pub fn new(asset: AssetRef, of: ContentHash, distance: f32) -> Self {
        Self {
            asset,
            of,
            distance,
        }
    }

    pub(crate) fn is_valid_distance(distance: f32) -> bool {
        distance > 0.0 && distance <= Self::MAX_DISTANCE
    }
}
