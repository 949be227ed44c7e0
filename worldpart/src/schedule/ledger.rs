//! One client's bytes. An asset counts once in each account, however many cells there list it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::atlas::Cargo;
use crate::{AssetRef, ContentHash};

#[derive(Clone, Copy)]
pub(super) enum Account {
    /// Cells that are wanted and can be offered, and those of an old revision that are still shown.
    Wanted,
    /// Cells between their load and their unload.
    Held,
    /// Cells between their load and their unload's ack. Budgets are promises about this one.
    Charged,
}

#[derive(Default)]
pub(super) struct Ledger {
    totals: [u64; 3],
    assets: FxHashMap<ContentHash, Uses>,
}

struct Uses {
    cost: u64,
    cells: [u32; 3],
}

impl Ledger {
    #[inline]
    pub(super) fn total(&self, account: Account) -> u64 {
        self.totals[account as usize]
    }

    pub(super) fn has(&self, account: Account, asset: &AssetRef) -> bool {
        self.assets
            .get(&asset.hash)
            .is_some_and(|uses| uses.cells[account as usize] != 0)
    }

    /// What adding `cargo` would add to the total.
    #[inline]
    pub(super) fn price(&self, account: Account, cargo: Cargo<'_>) -> u64 {
        cargo.bytes(|asset| !self.has(account, asset))
    }

    #[inline]
    pub(super) fn add<'a>(
        &mut self,
        account: Account,
        cargo: Cargo<'a>,
        mut on_first: impl FnMut(&'a AssetRef),
    ) {
        let account = account as usize;
        self.totals[account] += cargo.own_bytes;
        for asset in cargo.assets() {
            let uses = self.assets.entry(asset.hash).or_insert(Uses {
                cost: asset.cost,
                cells: [0; 3],
            });
            uses.cells[account] += 1;
            if uses.cells[account] == 1 {
                self.totals[account] += uses.cost;
                on_first(asset);
            }
        }
    }

    /// For cargo with no assets.
    #[inline]
    pub(super) fn remove_plain(&mut self, account: Account, bytes: u64) {
        self.totals[account as usize] -= bytes;
    }

    #[inline]
    pub(super) fn remove<'a>(
        &mut self,
        account: Account,
        cargo: Cargo<'a>,
        mut on_last: impl FnMut(&'a AssetRef),
    ) {
        let account = account as usize;
        self.totals[account] -= cargo.own_bytes;
        for asset in cargo.assets() {
            let Entry::Occupied(mut entry) = self.assets.entry(asset.hash) else {
                unreachable!("only cargo that was added is removed");
            };
            let uses = entry.get_mut();
            uses.cells[account] -= 1;
            if uses.cells[account] == 0 {
                self.totals[account] -= uses.cost;
                on_last(asset);
            }
            if uses.cells == [0; 3] {
                entry.remove();
            }
        }
    }
}
