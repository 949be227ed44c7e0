//! What the game holds, kept in step with the daemon's decisions across sessions.
//!
//! A new session starts from nothing. What the game held before is then *inherited*: if the daemon
//! offers it again it is acked unseen, and if not it goes when its room is needed or the daemon is done.

use crossbeam::channel::{Receiver, Sender, unbounded};
use openacre_protocol::{
    self as wire, Ack, Change, ClientMessage, ErrorCode, Failure, Fault, Load,
};
use openacre_worldpart::{CellKey, Channels, ContentHash, Swap};
use rustc_hash::FxHashMap;

use crate::{
    Asset, Cell, Event, Receipt, event::Done, observers::Observers, resumption::Resumption,
};

pub(crate) struct Mirror {
    cells: FxHashMap<ContentHash, HeldCell>,
    assets: FxHashMap<ContentHash, HeldAsset>,
    /// For each finer level, the asset that it is of.
    owners: FxHashMap<ContentHash, ContentHash>,
    inherited: FxHashMap<CellKey, ContentHash>,
    resumption: Resumption,
    channels: Channels,
    bytes: u64,
    budget: u64,
    /// Each receipt that the game has, and the ticket that waits for it in this session.
    receipts: FxHashMap<u64, Awaited>,
    last_receipt: u64,
    done: (Sender<Done>, Receiver<Done>),
    pub(crate) events: Vec<Event>,
    pub(crate) acks: Vec<ClientMessage>,
}

struct Awaited {
    ticket: Option<u64>,
    /// The cell, if the step is its load.
    loads: Option<ContentHash>,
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
    /// Its finer levels, from 1 up.
    levels: Vec<Asset>,
}

impl Mirror {
    pub(crate) fn new(channels: Channels) -> Self {
        Self {
            resumption: Resumption::default(),
            channels,
            cells: FxHashMap::default(),
            assets: FxHashMap::default(),
            owners: FxHashMap::default(),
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

    pub(crate) fn asset(&self, hash: ContentHash) -> Option<&Asset> {
        self.assets.get(&hash).map(|held| &held.asset)
    }

    pub(crate) fn levels_of(&self, asset: ContentHash) -> &[Asset] {
        self.assets.get(&asset).map_or(&[], |held| &held.levels)
    }

    pub(crate) fn dropped_receipts(&self) -> &Receiver<Done> {
        &self.done.1
    }

    /// Turns the receipts that the game has dropped into acks.
    pub(crate) fn collect_receipts(&mut self) {
        while let Ok((number, failure)) = self.done.1.try_recv() {
            let Some(Awaited { ticket, loads }) = self.receipts.remove(&number) else {
                continue;
            };
            match (ticket, loads.zip(failure)) {
                (_, None) => self.ack(ticket),
                (Some(ticket), Some((_, reason))) => {
                    self.acks
                        .push(ClientMessage::Fail(Failure::new(ticket, reason)));
                }
                // Its session is over, and the next must not take it for loaded.
                (None, Some((hash, _))) => {
                    self.inherited.retain(|_, inherited| *inherited != hash);
                    self.unload(hash, None);
                }
            }
        }
    }

    fn ack(&mut self, ticket: Option<u64>) {
        (self.acks).extend(ticket.map(|ticket| ClientMessage::Ack(Ack::new(ticket))));
    }

    pub(crate) fn begin_session(&mut self, budget: Option<u64>, observers: &Observers) {
        self.budget = budget.unwrap_or(u64::MAX);
        self.acks.clear();
        self.receipts.values_mut().for_each(|it| it.ticket = None);
        self.resumption =
            Resumption::new(self.active_cells().map(|it| (it.view().key(), it.hash())));
        // The last session may have ended in mid-swap. Of a cell's revisions, the one on show stays.
        let mut held = Vec::from_iter(self.cells.iter().map(|(&hash, held)| {
            (
                held.activate_receipt.is_some(),
                hash,
                held.cell.view().key(),
            )
        }));
        held.sort_unstable();
        self.inherited.clear();
        for (_, hash, key) in held {
            if let Some(other) = self.inherited.insert(key, hash) {
                self.unload(other, None);
            }
        }
        self.assets
            .values_mut()
            .for_each(|held| held.is_offered = false);
        for hash in self.assets.keys().copied().collect::<Vec<_>>() {
            // Nothing would tell when those that are no longer wanted can go.
            self.keep_levels(hash, 0);
            self.drop_asset_if_unused(hash);
        }
        self.make_room(0, observers);
    }

    pub(crate) fn is_resuming(&self) -> bool {
        !self.inherited.is_empty() || !self.resumption.is_over()
    }

    /// Whether the daemon takes a cell for active that the game has not been told to show.
    pub(crate) fn is_behind(&self) -> bool {
        self.resumption.has_deferred()
    }

    /// The daemon has offered all that it is going to, so the game now shows what it says.
    pub(crate) fn finish_resuming(&mut self) {
        let (to_hide, to_show) = std::mem::take(&mut self.resumption).finish();
        to_hide.for_each(|hash| self.hide(hash, None, None));
        to_show.for_each(|hash| self.show(hash, None, None));
        for hash in std::mem::take(&mut self.inherited).into_values() {
            self.unload(hash, None);
        }
    }

    /// Unloads inherited cells, furthest first, until `room` more bytes are within the budget.
    fn make_room(&mut self, room: u64, observers: &Observers) {
        while self.bytes.saturating_add(room) > self.budget {
            let distances = self.inherited.iter().map(|(&key, hash)| {
                let bounds = self.cells[hash].cell.view().bounds();
                (observers.distance_to(&bounds), key)
            });
            let furthest = distances.max_by(|a, b| a.0.total_cmp(&b.0));
            match furthest.and_then(|(_, key)| self.inherited.remove(&key)) {
                Some(hash) => self.unload(hash, None),
                None => return,
            }
        }
    }

    /// One that could not be read is passed over, and the loads that need it then fail.
    pub(crate) fn take_asset(&mut self, offer: wire::Asset, observers: &Observers) {
        if let Some(held) = self.assets.get_mut(&offer.hash) {
            held.is_offered = true;
            return;
        }
        let Some(data) = offer.data else { return };
        self.make_room(offer.bytes, observers);
        let kind = offer.kind.as_bytes().try_into().unwrap_or_default();
        let asset = Asset {
            hash: offer.hash,
            kind,
            cost: offer.bytes,
            data,
            level_of: offer.of,
            level: offer.level.unwrap_or(0),
        };
        if let Some(owner) = asset.level_of {
            return self.take_level(owner, asset);
        }
        self.bytes += asset.cost;
        self.events.push(Event::Asset(asset.clone()));
        self.assets.insert(
            offer.hash,
            HeldAsset {
                asset,
                cells: 0,
                is_offered: true,
                levels: Vec::new(),
            },
        );
    }

    /// It is passed over if its asset, or a coarser level, could not be read.
    fn take_level(&mut self, owner: ContentHash, level: Asset) {
        let held = self.assets.get_mut(&owner);
        if let Some(held) = held.filter(|it| it.levels.len() + 1 == level.level as usize) {
            self.bytes += level.cost;
            self.owners.insert(level.hash, owner);
            held.levels.push(level.clone());
            self.events.push(Event::Level(level));
        }
    }

    /// Drops all but the first `count` levels of an asset, the finest first.
    fn keep_levels(&mut self, owner: ContentHash, count: usize) {
        let levels = self
            .assets
            .get_mut(&owner)
            .map(|it| it.levels.split_off(count));
        for level in levels.into_iter().flatten().rev() {
            self.bytes -= level.cost;
            self.owners.remove(&level.hash);
            self.events.push(Event::DropLevel(level));
        }
    }

    pub(crate) fn drop_asset(&mut self, hash: ContentHash) {
        if let Some(&owner) = self.owners.get(&hash) {
            let coarser = self
                .levels_of(owner)
                .iter()
                .take_while(|it| it.hash != hash);
            self.keep_levels(owner, coarser.count());
        } else if let Some(held) = self.assets.get_mut(&hash) {
            held.is_offered = false;
            self.drop_asset_if_unused(hash);
        }
    }

    fn drop_asset_if_unused(&mut self, hash: ContentHash) {
        if (self.assets.get(&hash)).is_none_or(|held| held.cells > 0 || held.is_offered) {
            return;
        }
        self.keep_levels(hash, 0);
        if let Some(held) = self.assets.remove(&hash) {
            self.bytes -= held.asset.cost;
            self.events.push(Event::DropAsset(held.asset));
        }
    }

    pub(crate) fn load(&mut self, offer: Load, observers: &Observers) {
        if let Some(held) = self.cells.get(&offer.hash) {
            self.inherited.remove(&held.cell.view().key());
            return self.ack_after(held.load_receipt, offer.ticket);
        }
        let fail = |reason| ClientMessage::Fail(Failure::new(offer.ticket, reason));
        let Some(data) = offer.data else {
            return self.acks.push(fail("its bytes cannot be read".to_owned()));
        };
        self.make_room(offer.bytes, observers);
        let asset = |hash| Some(self.assets.get(&hash)?.asset.clone());
        let cell = match Cell::new(
            offer.cell,
            offer.hash,
            offer.bytes,
            data,
            |listed| self.channels.contains(listed.channel()),
            asset,
        ) {
            Ok(cell) => cell,
            Err(problem) => {
                self.events
                    .push(Event::Error(Fault::new(ErrorCode::Damaged, &problem)));
                return self.acks.push(fail(problem));
            }
        };
        for asset in cell.assets() {
            self.assets
                .entry(asset.hash)
                .and_modify(|held| held.cells += 1);
        }
        self.bytes += cell.bytes();
        let load_receipt = self.emit(Event::Load, &cell, Some(offer.ticket), None);
        (self.receipts.entry(load_receipt)).and_modify(|it| it.loads = Some(offer.hash));
        let held = HeldCell {
            cell,
            load_receipt,
            activate_receipt: None,
        };
        self.cells.insert(offer.hash, held);
    }

    pub(crate) fn activate(&mut self, change: &Change) {
        let Some(held) = self.cells.get(&change.hash).filter(|_| self.is_resuming()) else {
            return self.show(change.hash, Some(change.ticket), change.swap);
        };
        let key = held.cell.view().key();
        // The world was baked again between sessions: the two revisions trade places in one poll.
        if let Some(older) = self.inherited.remove(&key) {
            self.unload(older, None);
        }
        if self.resumption.may_show(key, change.hash) {
            self.show(change.hash, Some(change.ticket), change.swap)
        } else {
            self.ack(Some(change.ticket))
        }
    }

    fn show(&mut self, hash: ContentHash, ticket: Option<u64>, swap: Option<Swap>) {
        let Some(held) = self.cells.get(&hash) else {
            return self.ack(ticket);
        };
        if let Some(receipt) = held.activate_receipt {
            return ticket
                .into_iter()
                .for_each(|it| self.ack_after(receipt, it));
        }
        let receipt = self.emit(Event::Activate, &held.cell.clone(), ticket, swap);
        (self.cells.entry(hash)).and_modify(|held| held.activate_receipt = Some(receipt));
    }

    pub(crate) fn hide(&mut self, hash: ContentHash, ticket: Option<u64>, swap: Option<Swap>) {
        let Some(held) = self.cells.get_mut(&hash) else {
            return self.ack(ticket);
        };
        let (cell, was_active) = (held.cell.clone(), held.activate_receipt.take().is_some());
        if !self.resumption.is_over() {
            self.resumption.forget(cell.view().key(), hash);
        }
        if was_active {
            self.emit(Event::Deactivate, &cell, ticket, swap);
        } else {
            self.ack(ticket);
        }
    }

    pub(crate) fn unload(&mut self, hash: ContentHash, ticket: Option<u64>) {
        self.hide(hash, None, None);
        let Some(HeldCell { cell, .. }) = self.cells.remove(&hash) else {
            return self.ack(ticket);
        };
        self.bytes -= cell.bytes();
        self.emit(Event::Unload, &cell, ticket, None);
        for asset in cell.assets() {
            self.assets
                .entry(asset.hash)
                .and_modify(|held| held.cells -= 1);
            self.drop_asset_if_unused(asset.hash);
        }
    }

    /// Returns the number of the event's receipt.
    fn emit(
        &mut self,
        event: fn(Cell, Receipt) -> Event,
        cell: &Cell,
        ticket: Option<u64>,
        swap: Option<Swap>,
    ) -> u64 {
        self.last_receipt += 1;
        self.receipts.insert(
            self.last_receipt,
            Awaited {
                ticket,
                loads: None,
            },
        );
        self.events.push(event(
            cell.clone(),
            Receipt {
                number: self.last_receipt,
                swap,
                failure: None,
                done: self.done.0.clone(),
            },
        ));
        self.last_receipt
    }

    /// Acks a step that the game was told of in an earlier session, once it has finished it.
    fn ack_after(&mut self, receipt: u64, ticket: u64) {
        match self.receipts.get_mut(&receipt) {
            Some(waiting) => waiting.ticket = Some(ticket),
            None => self.ack(Some(ticket)),
        }
    }
}
