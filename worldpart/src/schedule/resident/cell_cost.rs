//! What a cell counts for in one client's budget: its own bytes, and its assets'.

use crate::{AssetRef, CellRef, Channels};

#[derive(Clone, Copy)]
pub(crate) struct CellCost<'a> {
    /// Of its sections in the client's channels.
    pub(crate) own_bytes: u64,
    /// Only if it has assets, so that other cells' index entries are never read.
    pub(super) with_assets: Option<CellRef<'a>>,
    pub(super) channels: Channels,
}

impl<'a> CellCost<'a> {
    /// Those in the client's channels.
    #[inline]
    pub(crate) fn assets(&self) -> impl Iterator<Item = &'a AssetRef> + use<'a> {
        let channels = self.channels;
        let listed = self.with_assets.into_iter().flat_map(|cell| cell.assets());
        listed.filter(move |asset| channels.contains(asset.channel()))
    }

    #[inline]
    pub(crate) fn bytes_if_no_assets(&self) -> Option<u64> {
        self.with_assets.is_none().then_some(self.own_bytes)
    }

    /// Its own bytes, and those of the assets that `counts` picks.
    #[inline]
    pub(crate) fn bytes(&self, mut counts: impl FnMut(&AssetRef) -> bool) -> u64 {
        self.assets()
            .filter(|asset| counts(asset))
            .fold(self.own_bytes, |sum, asset| sum.saturating_add(asset.cost))
    }
}
