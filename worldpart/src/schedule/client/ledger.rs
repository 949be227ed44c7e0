//! One client's bytes. An asset counts once in each account, however many cells there list it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::schedule::resident::CellCost;
use crate::{AssetRef, ContentHash};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Account {
    /// Cells that are wanted and can be offered, and those of an old revision that are still shown.
    Wanted,
    /// Cells between their load and their unload.
    Held,
    /// Cells between their load and their unload's ack, and finer levels. Budgets are promises about this one.
    Charged,
}

#[derive(Default)]
pub(crate) struct Ledger {
    totals: [u64; 3],
    assets: FxHashMap<ContentHash, AssetUse>,
    /// The own bytes of the cells that are wanted only because they linger.
    pub(crate) lingering_bytes: u64,
    /// Assets that are no longer charged, and that the client has not been told to drop.
    unused_assets: Vec<AssetRef>,
}

struct AssetUse {
    bytes: u64,
    /// How many cells in each account list it.
    cells: [u32; 3],
}

impl Ledger {
    #[inline]
    pub(crate) fn total(&self, account: Account) -> u64 {
        self.totals[account as usize]
    }

    /// The client's claim on the overall budget. Lingering cells only get room that no one claims.
    pub(crate) fn demand(&self) -> u64 {
        self.total(Account::Wanted) - self.lingering_bytes
    }

    pub(super) fn has(&self, account: Account, asset: ContentHash) -> bool {
        self.assets
            .get(&asset)
            .is_some_and(|it| it.cells[account as usize] != 0)
    }

    /// What adding this cell would add to the total.
    #[inline]
    pub(super) fn extra_bytes(&self, account: Account, cost: CellCost<'_>) -> u64 {
        cost.bytes(|asset| !self.has(account, asset.hash))
    }

    #[inline]
    pub(crate) fn add(&mut self, account: Account, cost: CellCost<'_>) {
        self.add_with(account, cost, drop);
    }

    /// As [`Ledger::add`], and shows `on_new` each asset that the account did not have.
    #[inline]
    pub(super) fn add_with<'a>(
        &mut self,
        account: Account,
        cost: CellCost<'a>,
        mut on_new: impl FnMut(&'a AssetRef),
    ) {
        let account = account as usize;
        self.totals[account] += cost.own_bytes;
        for asset in cost.assets() {
            let uses = self.assets.entry(asset.hash).or_insert(AssetUse {
                bytes: asset.cost,
                cells: [0; 3],
            });
            uses.cells[account] += 1;
            if uses.cells[account] == 1 {
                self.totals[account] += uses.bytes;
                on_new(asset);
            }
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, account: Account, cost: CellCost<'_>) {
        let is_charged = matches!(account, Account::Charged);
        let account = account as usize;
        self.totals[account] -= cost.own_bytes;
        for asset in cost.assets() {
            let Entry::Occupied(mut entry) = self.assets.entry(asset.hash) else {
                unreachable!("only a cell that was added is removed");
            };
            let uses = entry.get_mut();
            uses.cells[account] -= 1;
            if uses.cells[account] == 0 {
                self.totals[account] -= uses.bytes;
                if is_charged {
                    self.unused_assets.push(*asset);
                }
            }
            if uses.cells == [0; 3] {
                entry.remove();
            }
        }
    }

    /// For a finer level.
    pub(crate) fn charge_bytes(&mut self, bytes: u64) {
        self.totals[Account::Charged as usize] += bytes;
    }

    /// For a finer level; or for a cell with no assets, without reading its index entry.
    #[inline]
    pub(super) fn uncharge_bytes(&mut self, bytes: u64) {
        self.totals[Account::Charged as usize] -= bytes;
    }

    #[inline]
    pub(super) fn has_unused_assets(&self) -> bool {
        !self.unused_assets.is_empty()
    }

    #[inline]
    pub(super) fn take_unused_assets(&mut self) -> impl Iterator<Item = AssetRef> {
        self.unused_assets.drain(..)
    }
}
