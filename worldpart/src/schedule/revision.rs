//! Moves clients from one revision of the world to the next.
//!
//! Only the blocks that changed are read, and only the clients near them are visited. A cell whose
//! bytes are the same moves to the new block with no decision. One that changed stays active, and
//! its successor *stands* in the tree until all successors have loaded and can swap at once.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    Host, Scheduler,
    atlas::Atlas,
    backlog::WHEN_DUE,
    bits::{places, put},
    changes::{self, Changes},
    client::{Client, OldWorld, Pass},
    holding::{Holding, Slot},
    tier::Tier,
};
use crate::{Block, BlockKey, Bounds, CellRef, World, WorldError};

/// With more changed blocks than this, finding who is near costs more than visiting everyone.
const MAX_CHANGES_TESTED: usize = 256;

impl Scheduler {
    /// Goes on with another revision of the world. The next plan starts on the cells that changed.
    ///
    /// # Errors
    /// If a changed part of either index cannot be read. The old revision then stays.
    pub fn set_world(&mut self, world: World, host: &mut impl Host) -> Result<(), WorldError> {
        let _span = tracing::debug_span!("revise", world = %world.hash()).entered();
        let (old, tiers) = (self.atlas.world.clone(), Tier::all(world.grids()));
        let is_alike = tiers == self.atlas.tiers && world.layers() == old.layers();
        // An old index that is damaged must not keep a mended world out.
        let changes = (is_alike.then(|| changes::between(&old, &world).ok())).flatten();
        let mut keys: Vec<_> = match &changes {
            Some(changes) => changes.keys().copied().collect(),
            None => self.atlas.resident_keys(),
        };
        // Parents come first, since a block is linked to its parent as it is admitted.
        keys.sort_unstable_by_key(|key| (std::cmp::Reverse(key.level), *key));
        let needed = keys.iter().filter(|&&key| self.atlas.is_needed(key));
        let blocks = read_blocks(&world, needed)?;

        let retired: Vec<_> = (keys.iter())
            .flat_map(|&key| self.atlas.retire(key))
            .collect();
        let changed = self.changed_places(changes.as_ref());
        let affected = self.affected(changed.as_deref(), &retired);
        (self.atlas.world, self.atlas.tiers) = (world, tiers);
        self.atlas.revision += 1;
        for block in blocks {
            // If its parent cannot be read, the survey that needs it reports that.
            _ = self.atlas.admit(block);
        }
        keys.iter().for_each(|&key| self.atlas.adopt_children(key));

        let old = Arc::new(old);
        for place in affected {
            self.revise(place, &old, is_alike, changed.as_deref(), host);
        }
        self.report_released_blocks(host);
        self.old_worlds.push(old);
        self.is_due = true;
        Ok(())
    }

    /// The tier and bounds of each changed block; `None` if any place may have changed.
    fn changed_places(&self, changes: Option<&Changes>) -> Option<Vec<(usize, Bounds)>> {
        let changes = changes.filter(|changes| changes.len() <= MAX_CHANGES_TESTED)?;
        let tier_of = |key: &BlockKey| {
            let mut tiers = self.atlas.tiers.iter();
            tiers.position(|tier| (tier.grid, tier.level) == (key.grid, key.level))
        };
        let places = changes.iter();
        Some(Vec::from_iter(
            places.filter_map(|(key, &bounds)| Some((tier_of(key)?, bounds))),
        ))
    }

    fn is_near(&self, observer: u32, changed: Option<&[(usize, Bounds)]>) -> bool {
        let views = &self.trackers.get(observer).views;
        changed.is_none_or(|it| {
            it.iter()
                .any(|(tier, bounds)| views[*tier].has_surveyed(bounds))
        })
    }

    /// The clients that hold an old cell, or may want a new one.
    fn affected(&self, changed: Option<&[(usize, Bounds)]>, retired: &[u32]) -> Vec<u32> {
        let is_affected = |client: &Client| {
            client.revising.is_some()
                || retired.iter().any(|&it| client.holding_of(it).is_some())
                || client.observers.iter().any(|&it| self.is_near(it, changed))
        };
        let affected = self.clients.iter().filter(|(_, it)| is_affected(it));
        affected.map(|(place, _)| place as u32).collect()
    }

    fn revise(
        &mut self,
        place: u32,
        old: &Arc<World>,
        is_alike: bool,
        changed: Option<&[(usize, Bounds)]>,
        host: &mut impl Host,
    ) {
        let changed = changed.filter(|_| !self.commons.is_version_1);
        let mut near = self.clients[place as usize].observers.clone();
        near.retain(|&observer| self.is_near(observer, changed));
        let client = &mut self.clients[place as usize];
        if !is_alike {
            for observer in client.observers.clone() {
                self.trackers.withdraw(observer, client, &self.atlas);
            }
        }
        let last_ticket = client.tickets.last();
        let revising = client.revising.get_or_insert_default();
        revising.worlds.push(OldWorld {
            _world: old.clone(),
            revision: self.atlas.revision - 1,
            tickets: revising.last_ticket + 1..=last_ticket,
        });
        (revising.is_pending, revising.last_ticket) = (true, last_ticket);
        client.leave_retired_chunks(&mut self.atlas);
        client.forget_trees(&self.atlas);
        client.note_movement(false);
        client.set_back(&near);
        for observer in near {
            self.trackers.reset(observer);
            self.refresh_in_turn(self.trackers.id(observer), WHEN_DUE, place, host);
        }
        let client = &mut self.clients[place as usize];
        match &mut client.backlog {
            Some(backlog) => _ = backlog.revised_since.get_or_insert(self.atlas.revision),
            None => {
                client.take_stock(&mut Pass {
                    now: self.now,
                    atlas: &self.atlas,
                    host,
                });
                client.stand_new_cells(self.atlas.revision, &self.atlas);
            }
        }
        client.finish_revising(&self.atlas);
        self.mark_dirty(place);
    }
}

fn read_blocks<'a>(
    world: &World,
    keys: impl Iterator<Item = &'a BlockKey>,
) -> Result<Vec<Block>, WorldError> {
    let ids = keys.filter_map(|&key| world.find_block(key).transpose());
    ids.map(|id| world.block(id?)).collect()
}

impl Holding {
    /// The sets that belong to a cell's bytes, wherever those lie.
    fn lasting(&mut self) -> [&mut u64; 7] {
        let [load, activate, deactivate, unload] = &mut self.owed;
        let (held, active, doomed) = (&mut self.held, &mut self.active, &mut self.doomed);
        [held, active, doomed, load, activate, deactivate, unload]
    }

    /// The sets that belong to a cell's place in its tree, whatever its bytes.
    fn placed(&mut self) -> [&mut u64; 2] {
        [&mut self.standing, &mut self.descends]
    }
}

impl Client {
    /// Moves each cell in an old block to its place in the new one, if its bytes are the same.
    fn leave_retired_chunks(&mut self, atlas: &mut Atlas) {
        let (mut moved, mut predecessors) = (FxHashMap::default(), FxHashMap::default());
        let (mut orphans, mut retired_holdings) = (Vec::new(), 0);
        self.for_each_holding(|client, index| {
            let holding = &mut client.holdings[index as usize];
            if !atlas.chunk(holding.chunk).is_retired {
                return;
            }
            holding.is_retired = true;
            retired_holdings += 1;
            let in_use = holding.held | holding.owing();
            let cells = in_use | holding.standing | holding.descends;
            for place in places(cells) {
                let old = Slot {
                    holding: index,
                    place,
                };
                let new = client.successor(old, atlas);
                if let Some(new) = new {
                    client.carry(old, new, Holding::placed);
                }
                // Its entry must match too, or the ledger would give back what it never took.
                let is_same = |new| {
                    let [a, b] = [old, new].map(|slot| client.cell(slot, atlas));
                    let bytes = |it: CellRef<'_>| it.bytes_in(client.channels);
                    a.hash() == b.hash() && bytes(a) == bytes(b) && a.assets().eq(b.assets())
                };
                let is_active = client.holdings[index as usize].active & old.bit() != 0;
                let is_sent = |it: &Slot| client.holdings[it.holding as usize].void & it.bit() == 0;
                match new.filter(is_sent) {
                    Some(new) if is_same(new) => {
                        client.carry_lingering(old, new);
                        client.carry(old, new, Holding::lasting);
                        moved.insert(old, new);
                    }
                    Some(new) if is_active => _ = predecessors.insert(new, old),
                    None if is_active => orphans.push((old, false)),
                    _ => {}
                }
            }
            let holding = &mut client.holdings[index as usize];
            holding.placed().into_iter().for_each(|set| *set = 0);
        });
        for new in predecessors.keys() {
            self.holdings[new.holding as usize].standing |= new.bit();
        }
        self.tickets.relocate(|slot| moved.get(&slot).copied());
        let revising = self.revising.get_or_insert_default();
        (revising.predecessors, revising.orphans) = (predecessors, orphans);
        revising.retired_holdings = retired_holdings;
    }

    /// The same cell in the current world.
    fn successor(&mut self, old: Slot, atlas: &mut Atlas) -> Option<Slot> {
        let key = self.cell(old, atlas).key();
        atlas.open_key(key.block()).ok()?;
        let spot = atlas.find(key)?;
        Some(Slot {
            holding: self.holding_for(spot.chunk, atlas),
            place: spot.place,
        })
    }

    fn carry<const N: usize>(
        &mut self,
        old: Slot,
        new: Slot,
        sets: fn(&mut Holding) -> [&mut u64; N],
    ) {
        let pair = (self.holdings).get2_mut(old.holding as usize, new.holding as usize);
        let (from, to) = pair.expect("both holdings are in use");
        for (from, to) in sets(from).into_iter().zip(sets(to)) {
            *to |= (*from >> old.place & 1) << new.place;
            *from &= !old.bit();
        }
    }

    fn carry_lingering(&mut self, old: Slot, new: Slot) {
        let mut batches = self.holdings[old.holding as usize]
            .lingering
            .iter()
            .flat_map(|it| it.iter());
        if let Some(&(due, _)) = batches.find(|(_, cells)| cells & old.bit() != 0) {
            self.linger(new.holding, new.bit(), due);
            self.carry(old, new, |holding| [&mut holding.lit]);
        }
    }

    /// Has all that follows from the links between chunks derived afresh, as those have changed.
    fn forget_trees(&mut self, atlas: &Atlas) {
        self.for_each_holding(|client, place| {
            let chunk = client.holdings[place as usize].chunk;
            let layer = client.layer_state(atlas.chunk(chunk).layer, &atlas.world);
            let roots = client.roots_of(chunk, atlas);
            let it = &mut client.holdings[place as usize];
            (it.layer, it.roots, it.standing) = (layer, roots, it.standing & !it.active);
            [it.wanted, it.near, it.open, it.lit_open] = [0; 4];
            [it.coarse, it.whole, it.covered] = [0; 3];
            client.touch(place);
        });
        self.for_each_holding(|client, place| {
            let holding = &client.holdings[place as usize];
            if !holding.is_retired {
                client.expose(place, holding.active | holding.standing, atlas);
            }
        });
        self.for_each_holding(|client, place| {
            let Holding { chunk, roots, .. } = client.holdings[place as usize];
            for (parent, cells) in atlas.parents(chunk, !roots) {
                let above = client.holding_of(parent.chunk);
                let descends = above.map_or(0, |it| client.holdings[it as usize].descends);
                let exposed = &mut client.holdings[place as usize].exposed;
                put(exposed, cells, descends & parent.bit() != 0);
            }
        });
        self.queue.clear();
    }

    /// Cells that are shown have ancestors that give way to them, even if those are new.
    fn expose(&mut self, place: u32, cells: u64, atlas: &Atlas) {
        let holding = &self.holdings[place as usize];
        for (parent, _) in atlas.parents(holding.chunk, cells & !holding.roots) {
            let above = self.holding_for(parent.chunk, atlas);
            self.holdings[above as usize].descends |= parent.bit();
            self.expose(above, parent.bit(), atlas);
        }
    }

    /// Cells that are new in a place that is shown join the swap. Their siblings do not wait for them.
    pub(super) fn stand_new_cells(&mut self, since: u64, atlas: &Atlas) {
        let has_old_cells = (self.revising.as_ref())
            .is_some_and(|it| !it.predecessors.is_empty() || !it.orphans.is_empty());
        for (_, holding) in self.holdings.iter_mut() {
            if atlas.chunk(holding.chunk).revision >= since && !holding.is_retired {
                holding.expose_roots();
                let new = holding.waiting() & holding.exposed & !holding.descends;
                holding.standing |= if has_old_cells {
                    new
                } else {
                    new & !holding.roots
                };
            }
        }
    }

    /// The old revision of a standing cell goes now, without waiting for the swap.
    pub(super) fn stop_standing(&mut self, new: Slot) {
        self.holdings[new.holding as usize].standing &= !new.bit();
        self.mark_unshown(new.holding);
        if let Some(revising) = &mut self.revising {
            let old = revising.predecessors.remove(&new);
            revising.orphans.extend(old.map(|old| (old, true)));
        }
    }

    /// Lets go of old revisions once nothing that was sent can refer to their files.
    pub(super) fn finish_revising(&mut self, atlas: &Atlas) {
        let is_acked = |last| self.tickets.first_owed().is_none_or(|first| first > last);
        self.revising
            .take_if(|it| !it.is_pending && it.retired_holdings == 0 && is_acked(it.last_ticket));
        // A client that lags, or a world that keeps changing, must not keep every revision since.
        if let Some(revising) = self.revising.as_mut().filter(|it| it.worlds.len() > 1) {
            let retired = self.holdings.iter().filter(|(_, it)| it.is_retired);
            let held: Vec<_> = retired
                .map(|(_, it)| atlas.chunk(it.chunk).last_revision)
                .collect();
            (revising.worlds)
                .retain(|it| held.contains(&it.revision) || self.tickets.owes_any_of(&it.tickets));
        }
    }
}
