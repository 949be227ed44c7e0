//! What the game holds, kept in step with the daemon's decisions across sessions.
//!
//! A new session starts from nothing. What the game held before is then *inherited*: if the daemon
//! offers it again it is acked unseen, and if not it goes when its room is needed or the daemon is done.

use crossbeam::channel::{Receiver, Sender, unbounded};
use openacre_protocol::{self as wire, Change, Load};
use openacre_worldpart::{CellKey, ContentHash};
use rustc_hash::FxHashMap;

use crate::{Asset, Cell, Event, Receipt, client::Observers};

pub(crate) struct Mirror {
    cells: FxHashMap<ContentHash, HeldCell>,
    assets: FxHashMap<ContentHash, HeldAsset>,
    inherited: FxHashMap<CellKey, ContentHash>,
    bytes: u64,
    budget: u64,
    /// Each receipt that the game has, and the ticket that waits for it in this session.
    receipts: FxHashMap<u64, Option<u64>>,
    last_receipt: u64,
    done: (Sender<u64>, Receiver<u64>),
    pub(crate) events: Vec<Event>,
    pub(crate) acks: Vec<u64>,
}

struct HeldCell {
    cell: Cell,
    load_receipt: u64,
    /// While it is active.
    activate_receipt: Option<u64>,
}

struct HeldAsset {
    asset: Asset,
    cells: u32,
    /// This session has offered it, and not dropped it.
    is_offered: bool,
}

impl Mirror {
    pub(crate) fn new() -> Self {
        Self {
            cells: FxHashMap::default(),
            assets: FxHashMap::default(),
            inherited: FxHashMap::default(),
            bytes: 0,
            budget: u64::MAX,
            receipts: FxHashMap::default(),
            last_receipt: 0,
            done: unbounded(),
            events: Vec::new(),
            acks: Vec::new(),
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn active_cells(&self) -> impl Iterator<Item = &Cell> {
        self.cells
            .values()
            .filter(|held| held.activate_receipt.is_some())
            .map(|held| &held.cell)
    }

    pub(crate) fn dropped_receipts(&self) -> &Receiver<u64> {
        &self.done.1
    }

    /// Turns the receipts that the game has dropped into acks.
    pub(crate) fn collect_receipts(&mut self) {
        self.acks.extend(
            self.done
                .1
                .try_iter()
                .filter_map(|number| self.receipts.remove(&number)?),
        );
    }

    pub(crate) fn begin_session(&mut self, budget: Option<u64>, observers: &Observers) {
        self.budget = budget.unwrap_or(u64::MAX);
        self.acks.clear();
        self.receipts.values_mut().for_each(|ticket| *ticket = None);
        self.inherited = self
            .cells
            .iter()
            .map(|(&hash, held)| (held.cell.view().key(), hash))
            .collect();
        self.assets
            .values_mut()
            .for_each(|held| held.is_offered = false);
        for hash in self.assets.keys().copied().collect::<Vec<_>>() {
            self.drop_asset_if_unused(hash);
        }
        self.make_room(0, observers);
    }

    pub(crate) fn has_inherited(&self) -> bool {
        !self.inherited.is_empty()
    }

    /// The daemon has offered all that it is going to.
    pub(crate) fn drop_inherited(&mut self) {
        for hash in std::mem::take(&mut self.inherited).into_values() {
            self.unload(hash, None);
        }
    }

    /// Unloads inherited cells, furthest first, until `room` more bytes are within the budget.
    fn make_room(&mut self, room: u64, observers: &Observers) {
        while self.bytes.saturating_add(room) > self.budget {
            let distances = self.inherited.iter().map(|(&key, hash)| {
                let bounds = self.cells[hash].cell.view().bounds();
                (
                    observers
                        .values()
                        .map(|&at| bounds.horizontal_distance(at))
                        .fold(f64::INFINITY, f64::min),
                    key,
                )
            });
            let furthest = distances.max_by(|a, b| a.0.total_cmp(&b.0));
            match furthest.and_then(|(_, key)| self.inherited.remove(&key)) {
                Some(hash) => self.unload(hash, None),
                None => return,
            }
        }
    }

    pub(crate) fn take_asset(
        &mut self,
        offer: wire::Asset,
        observers: &Observers,
    ) -> Result<(), String> {
        if let Some(held) = self.assets.get_mut(&offer.hash) {
            held.is_offered = true;
            return Ok(());
        }
        let data = offer.data.ok_or("an asset came with no bytes")?;
        self.make_room(offer.bytes, observers);
        let kind = offer.kind.as_bytes().try_into().unwrap_or_default();
        let asset = Asset {
            hash: offer.hash,
            kind,
            cost: offer.bytes,
            data,
        };
        self.bytes += asset.cost;
        self.events.push(Event::Asset(asset.clone()));
        self.assets.insert(
            offer.hash,
            HeldAsset {
                asset,
                cells: 0,
                is_offered: true,
            },
        );
        Ok(())
    }

    pub(crate) fn drop_asset(&mut self, hash: ContentHash) {
        if let Some(held) = self.assets.get_mut(&hash) {
            held.is_offered = false;
            self.drop_asset_if_unused(hash);
        }
    }

    fn drop_asset_if_unused(&mut self, hash: ContentHash) {
        if self
            .assets
            .get(&hash)
            .is_some_and(|held| held.cells == 0 && !held.is_offered)
            && let Some(held) = self.assets.remove(&hash)
        {
            self.bytes -= held.asset.cost;
            self.events.push(Event::DropAsset(held.asset));
        }
    }

    pub(crate) fn load(&mut self, offer: Load, observers: &Observers) -> Result<(), String> {
        if let Some(held) = self.cells.get(&offer.hash) {
            self.inherited.remove(&held.cell.view().key());
            self.ack_after(held.load_receipt, offer.ticket);
            return Ok(());
        }
        let data = offer.data.ok_or("a cell came with no bytes")?;
        self.make_room(offer.bytes, observers);
        let cell = Cell::new(offer.cell, offer.hash, offer.bytes, data, |hash| {
            Some(self.assets.get(&hash)?.asset.clone())
        })?;
        for asset in cell.assets() {
            self.assets
                .entry(asset.hash)
                .and_modify(|held| held.cells += 1);
        }
        self.bytes += cell.bytes();
        let load_receipt = self.tell(Event::Load, &cell, Some(offer.ticket));
        self.cells.insert(
            offer.hash,
            HeldCell {
                cell,
                load_receipt,
                activate_receipt: None,
            },
        );
        Ok(())
    }

    pub(crate) fn activate(&mut self, change: &Change) {
        let Some(held) = self.cells.get(&change.hash) else {
            return self.acks.push(change.ticket);
        };
        if let Some(receipt) = held.activate_receipt {
            return self.ack_after(receipt, change.ticket);
        }
        let cell = held.cell.clone();
        // The world was baked again between sessions: the two revisions trade places in one poll.
        if let Some(older) = self.inherited.remove(&cell.view().key()) {
            self.unload(older, None);
        }
        let receipt = self.tell(Event::Activate, &cell, Some(change.ticket));
        self.cells
            .entry(change.hash)
            .and_modify(|held| held.activate_receipt = Some(receipt));
    }

    pub(crate) fn deactivate(&mut self, hash: ContentHash, ticket: Option<u64>) {
        let active = self
            .cells
            .get_mut(&hash)
            .and_then(|held| held.activate_receipt.take().map(|_| held.cell.clone()));
        match active {
            Some(cell) => _ = self.tell(Event::Deactivate, &cell, ticket),
            None => self.acks.extend(ticket),
        }
    }

    pub(crate) fn unload(&mut self, hash: ContentHash, ticket: Option<u64>) {
        self.deactivate(hash, None);
        let Some(HeldCell { cell, .. }) = self.cells.remove(&hash) else {
            return self.acks.extend(ticket);
        };
        self.bytes -= cell.bytes();
        self.tell(Event::Unload, &cell, ticket);
        for asset in cell.assets() {
            self.assets
                .entry(asset.hash)
                .and_modify(|held| held.cells -= 1);
            self.drop_asset_if_unused(asset.hash);
        }
    }

    /// Returns the number of the event's receipt.
    fn tell(&mut self, event: fn(Cell, Receipt) -> Event, cell: &Cell, ticket: Option<u64>) -> u64 {
        self.last_receipt += 1;
        self.receipts.insert(self.last_receipt, ticket);
        self.events.push(event(
            cell.clone(),
            Receipt {
                number: self.last_receipt,
                done: self.done.0.clone(),
            },
        ));
        self.last_receipt
    }

    /// Acks a step that the game was told of in an earlier session, once it has finished it.
    fn ack_after(&mut self, receipt: u64, ticket: u64) {
        match self.receipts.get_mut(&receipt) {
            Some(waiting) => *waiting = Some(ticket),
            None => self.acks.push(ticket),
        }
    }
}
