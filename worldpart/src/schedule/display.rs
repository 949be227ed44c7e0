//! Chooses which held cells are active, and unloads those that are neither wanted nor shown.
//!
//! Under each top proxy, what is active is a cut through the tree: a proxy or its descendants, never
//! both. A proxy gives way only when all its children are covered, so no hole opens. Cells of an old
//! revision are shown in place of their successors until all of those have loaded.

use std::cmp::Reverse;

use super::{
    Host, Step,
    atlas::Atlas,
    bits::{places, put},
    client::{Client, Pass},
    family::Spot,
    holding::{Holding, Slot},
};
use crate::{CellKey, LayerState, Swap};

/// Buffers that all clients share.
#[derive(Default)]
pub(super) struct Display {
    round: Vec<u32>,
    going: Vec<Slot>,
    coming: Vec<Slot>,
    /// Activations that replace nothing, with their priorities.
    singles: Vec<(Reverse<i32>, Slot)>,
}

impl Holding {
    /// Proxies that will never be shown, and whose children are not wanted either.
    #[inline]
    fn dead(&self) -> u64 {
        self.refused & !self.refined()
    }

    #[inline]
    fn should_descend(&self) -> u64 {
        let refined = self.refined();
        // Children that are shown stay until their proxy has come.
        let stands_in = !self.showable() & (refined & self.unavailable() | self.descends);
        self.exposed & !self.dead() & (self.whole & refined | stands_in)
    }

    #[inline]
    pub(super) fn expose_roots(&mut self) {
        let shown = (self.lit | self.lit_open) & !self.denied;
        self.exposed = self.exposed & !self.roots | shown & self.roots;
    }
}

/// Whether one is the other, or stands in for it.
fn overlap(mut low: CellKey, mut high: CellKey) -> bool {
    if low.level > high.level {
        (low, high) = (high, low);
    }
    while low.level < high.level {
        low = low.parent();
    }
    low == high
}

impl Display {
    /// Acts on every holding that is marked as unshown.
    #[inline]
    pub(super) fn show(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        while !client.unshown.is_empty() {
            self.do_round(client, pass);
        }
        if client.revising.is_some() {
            self.replace_old_cells(client, pass);
            while !client.unshown.is_empty() {
                self.do_round(client, pass);
            }
        }
    }

    fn do_round(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        let (atlas, mut index, mut has_trees) = (pass.atlas, 0, false);
        while let Some(&place) = client.unshown.get(index) {
            if client.holdings[place as usize].roots != u64::MAX {
                client.find_cover(place, atlas);
                has_trees = true;
            }
            index += 1;
        }
        let mut round = std::mem::take(&mut self.round);
        round.append(&mut client.unshown);
        if has_trees {
            let chunk = |place: u32| atlas.chunk(client.holdings[place as usize].chunk);
            round.sort_by_key(|&place| Reverse(chunk(place).level));
        }
        for &place in &round {
            self.show_holding(place, client, pass);
        }
        self.singles.sort_unstable();
        for (_, slot) in self.singles.drain(..) {
            client.send(Step::Activate, slot, 0, None, pass);
        }
        for place in round.drain(..) {
            let holding = &mut client.holdings[place as usize];
            let unwanted = holding.held & (!holding.admitted() | holding.doomed) & !holding.active;
            if unwanted != 0 {
                client.unload(place, unwanted, pass);
            }
            let holding = &mut client.holdings[place as usize];
            if holding.cover() != holding.covered {
                client.unshown.push(place);
            } else {
                holding.is_unshown = false;
                client.free_if_unused(place, atlas);
            }
        }
        self.round = round;
    }

    #[inline]
    fn show_holding(&mut self, place: u32, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        let holding = &mut client.holdings[place as usize];
        if holding.is_retired {
            return;
        }
        holding.expose_roots();
        for cell in places(holding.should_descend() ^ holding.descends) {
            self.reveal(place, 1 << cell, client, pass.atlas);
            self.send_swap(client, pass);
        }
        self.reveal(place, u64::MAX, client, pass.atlas);
        if client.revising.is_some() && !self.coming.is_empty() {
            // An activation may have to take an old cell's place.
            return self.send_swap(client, pass);
        }
        for slot in self.going.drain(..) {
            client.send(Step::Deactivate, slot, 0, None, pass);
        }
        let chunk = pass.atlas.chunk(client.holdings[place as usize].chunk);
        let with_priority = |slot: Slot| (Reverse(pass.atlas.priority(chunk, slot.place)), slot);
        self.singles
            .extend(self.coming.drain(..).map(with_priority));
    }

    /// Brings `cells` and their descendants up to date, and lists those that go and come.
    fn reveal(&mut self, place: u32, cells: u64, client: &mut Client, atlas: &Atlas) {
        let holding = &mut client.holdings[place as usize];
        let turned = (holding.should_descend() ^ holding.descends) & cells;
        holding.descends ^= turned;
        let shown = holding.exposed & holding.showable() & !(holding.descends | holding.void);
        let coming = shown & !(holding.active | holding.standing) & cells;
        let (going, fallen) = (
            holding.active & !shown & cells,
            holding.standing & !shown & cells,
        );
        holding.active ^= coming | going;
        holding.standing ^= fallen;
        let (chunk, descends) = (holding.chunk, holding.descends);
        let slot = |cell| Slot {
            holding: place,
            place: cell,
        };
        self.coming.extend(places(coming).map(slot));
        self.going.extend(places(going).map(slot));
        for cell in places(fallen) {
            let revising = client.revising.as_mut();
            if let Some(old) = revising.and_then(|it| it.predecessors.remove(&slot(cell))) {
                self.take_down(old, client);
            }
        }
        for cell in places(turned) {
            for (chunk, cells) in atlas.children(Spot { chunk, place: cell }) {
                if let Some(part) = client.holding_of(chunk) {
                    let exposed = &mut client.holdings[part as usize].exposed;
                    put(exposed, cells, descends >> cell & 1 != 0);
                    client.mark_unshown(part);
                    self.reveal(part, cells, client, atlas);
                }
            }
        }
    }

    /// Lists an active cell of an old revision as going.
    fn take_down(&mut self, old: Slot, client: &mut Client) {
        client.holdings[old.holding as usize].active &= !old.bit();
        client.touch(old.holding);
        client.mark_unshown(old.holding);
        self.going.push(old);
    }

    fn take_down_orphans(
        &mut self,
        client: &mut Client,
        goes: impl Fn(&Client, Slot, bool) -> bool,
    ) {
        let Some(revising) = &mut client.revising else {
            return;
        };
        let mut orphans = std::mem::take(&mut revising.orphans);
        orphans.retain(|&(old, is_dismissed)| {
            let goes = goes(client, old, is_dismissed);
            if goes {
                self.take_down(old, client);
            }
            !goes
        });
        client.revising.get_or_insert_default().orphans = orphans;
    }

    /// Sends what goes and what comes, marked as belonging together if there are both.
    fn send_swap(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        if client
            .revising
            .as_ref()
            .is_some_and(|it| !it.orphans.is_empty())
        {
            let key = |client: &Client, slot| client.cell(slot, pass.atlas).key();
            let keys: Vec<_> = self.coming.iter().map(|&it| key(client, it)).collect();
            self.take_down_orphans(client, |client, old, _| {
                keys.iter().any(|&new| overlap(new, key(client, old)))
            });
        }
        let swap = (!self.going.is_empty() && !self.coming.is_empty()).then(|| {
            client.swaps += 1;
            Swap {
                id: client.swaps,
                size: (self.going.len() + self.coming.len()) as u64,
            }
        });
        for slot in self.going.drain(..) {
            client.send(Step::Deactivate, slot, 0, swap, pass);
        }
        for slot in self.coming.drain(..) {
            client.send(Step::Activate, slot, 0, swap, pass);
        }
    }

    /// Once every standing cell has loaded, swaps them all for the old revision's cells.
    #[cold]
    fn replace_old_cells(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        if client.revising.as_ref().is_none_or(|it| !it.is_pending) {
            return;
        }
        let is_due = (client.holdings.iter()).all(|(_, it)| it.standing & !it.at_hand() == 0);
        self.take_down_orphans(client, |client, old, is_dismissed| {
            let layer = client.holdings[old.holding as usize].layer;
            is_due || is_dismissed || layer != LayerState::Active
        });
        if is_due {
            let revising = client.revising.get_or_insert_default();
            revising.is_pending = false;
            let mut old: Vec<_> = std::mem::take(&mut revising.predecessors)
                .into_values()
                .collect();
            old.sort_unstable();
            old.into_iter().for_each(|old| self.take_down(old, client));
            for (index, holding) in client.holdings.iter_mut() {
                self.coming
                    .extend(places(holding.standing).map(|place| Slot {
                        holding: index as u32,
                        place,
                    }));
                holding.active |= std::mem::take(&mut holding.standing);
            }
        }
        self.send_swap(client, pass);
    }
}

impl Holding {
    /// What `covered` should be. It matters only to parents.
    #[inline]
    fn cover(&self) -> u64 {
        if self.roots == u64::MAX {
            return 0;
        }
        let by_children = self.whole & !self.dead() & (self.refined() | self.descends);
        (self.showable() | by_children) & !self.roots
    }
}

impl Client {
    /// Tells the ancestors of a holding's cells whether those can be shown.
    fn find_cover(&mut self, place: u32, atlas: &Atlas) {
        let holding = &mut self.holdings[place as usize];
        let covered = holding.cover();
        let changed = std::mem::replace(&mut holding.covered, covered) ^ covered;
        for (parent, _) in atlas.parents(holding.chunk, changed) {
            let is_whole = atlas.children(parent).all(|(chunk, cells)| {
                let part = self.holding_of(chunk);
                part.is_some_and(|part| cells & !self.holdings[part as usize].covered == 0)
            });
            let above = match self.holding_of(parent.chunk) {
                None if is_whole => self.holding_for(parent.chunk, atlas),
                None => continue,
                Some(above) => above,
            };
            let whole = &mut self.holdings[above as usize].whole;
            if (*whole & parent.bit() != 0) != is_whole {
                *whole ^= parent.bit();
                self.mark_unshown(above);
                self.find_cover(above, atlas);
            }
        }
    }

    /// Gives up the cells that are shown only until their proxy comes, since it needs their room.
    #[cold]
    pub(super) fn doom_stand_ins(&mut self, atlas: &Atlas) {
        self.for_each_holding(|client, place| {
            let holding = &client.holdings[place as usize];
            let mut stand_ins = (holding.active | holding.standing) & !holding.admitted();
            for (parent, cells) in atlas.parents(holding.chunk, stand_ins & !holding.roots) {
                if client.is_on_its_way(parent, atlas) {
                    stand_ins &= !cells;
                }
            }
            if stand_ins != 0 && !holding.is_retired {
                let (active, standing) = (holding.active, holding.standing);
                client.holdings[place as usize].doomed |= stand_ins & active;
                client.mark_unshown(place);
                for cell in places(stand_ins & standing) {
                    client.stop_standing(Slot {
                        holding: place,
                        place: cell,
                    });
                }
            }
        });
    }

    /// Whether this proxy or one above it has been sent, and waits only for an ack to be shown.
    fn is_on_its_way(&self, proxy: Spot, atlas: &Atlas) -> bool {
        let Some(holding) = self
            .holding_of(proxy.chunk)
            .map(|it| &self.holdings[it as usize])
        else {
            return false;
        };
        holding.held & holding.admitted() & holding.owing() & proxy.bit() != 0
            || (atlas.parents(proxy.chunk, proxy.bit()))
                .any(|(it, _)| self.is_on_its_way(it, atlas))
    }
}
