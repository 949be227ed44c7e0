//! Replaces the world by a new revision. Only the blocks that changed are read, and only the clients
//! near them are visited. Each of those then migrates at its own pace.

use std::sync::Arc;

use super::{
    Host, Scheduler,
    client::{Client, Pass, Rescan},
    interface::{ClientSlot, ObserverSlot},
    resident::{
        ChunkId, GridLevel, GridLevelId,
        changes::{self, Changes},
    },
    tables::Id,
};
use crate::{Block, BlockKey, Bounds, World, WorldError};

/// With more changed blocks than this, finding who is near costs more than visiting everyone.
const MAX_CHANGES_TESTED: usize = 256;

/// The grid level and bounds of each changed block; `None` if anything may have changed.
type ChangedAreas<'a> = Option<&'a [(GridLevelId, Bounds)]>;

impl Scheduler {
    /// Goes on with another revision of the world. The next plan starts on the cells that changed.
    ///
    /// # Errors
    /// If a changed part of either index cannot be read. The old revision then stays.
    pub fn set_world(&mut self, world: World, host: &mut impl Host) -> Result<(), WorldError> {
        let _span = tracing::debug_span!("revise", world = %world.hash()).entered();
        let old = self.index.world.clone();
        let grid_levels = GridLevel::all(world.grids());
        let has_same_layout =
            grid_levels == self.index.grid_levels && world.layers() == old.layers();
        // An old index that is damaged must not keep a repaired world out.
        let changes = (has_same_layout.then(|| changes::between(&old, &world).ok())).flatten();
        let mut keys: Vec<_> = match &changes {
            Some(changes) => changes.keys().copied().collect(),
            None => self.index.resident_keys(),
        };
        // Parents come first, since a block is linked to its parent as it is inserted.
        keys.sort_unstable_by_key(|key| (std::cmp::Reverse(key.level), *key));
        let in_use = keys.iter().filter(|&&key| self.index.is_in_use(key));
        let blocks = read_blocks(&world, in_use)?;

        let retired: Vec<_> = (keys.iter())
            .flat_map(|&key| self.index.retire(key))
            .collect();
        let areas = self.changed_areas(changes.as_ref());
        let affected = self.affected_clients(areas.as_deref(), &retired);
        self.index.world = world;
        self.index.grid_levels = grid_levels;
        self.index.revision += 1;
        for block in blocks {
            // If its parent cannot be read, the query that needs it reports that.
            _ = self.index.insert(block);
        }
        keys.iter().for_each(|&key| self.index.relink_children(key));

        let old = Arc::new(old);
        let areas = areas.as_deref().filter(|_| !self.revisions_rescan_all);
        for slot in affected {
            self.migrate(slot, &old, has_same_layout, areas, host);
        }
        self.report_released_blocks(host);
        self.old_worlds.push(old);
        self.needs_pass = true;
        Ok(())
    }

    fn changed_areas(&self, changes: Option<&Changes>) -> Option<Vec<(GridLevelId, Bounds)>> {
        let changes = changes.filter(|changes| changes.len() <= MAX_CHANGES_TESTED)?;
        let area = |(key, &bounds): (&BlockKey, &Bounds)| {
            Some((self.index.find_grid_level(key.grid, key.level)?, bounds))
        };
        Some(changes.iter().filter_map(area).collect())
    }

    fn is_near(&self, observer: ObserverSlot, areas: ChangedAreas<'_>) -> bool {
        let views = &self.observers.state(observer).views;
        let is_in_view =
            |(level, bounds): &(GridLevelId, Bounds)| views[level.index()].is_affected_by(bounds);
        areas.is_none_or(|areas| areas.iter().any(is_in_view))
    }

    /// The clients that hold an old cell, or may want a new one.
    fn affected_clients(&self, areas: ChangedAreas<'_>, retired: &[ChunkId]) -> Vec<ClientSlot> {
        let is_affected = |client: &&Client| {
            client.migration.is_some()
                || retired.iter().any(|&it| client.chunks.id_of(it).is_some())
                || client.observers.iter().any(|&it| self.is_near(it, areas))
        };
        self.clients
            .values()
            .filter(is_affected)
            .map(|client| client.id.slot)
            .collect()
    }

    fn migrate(
        &mut self,
        slot: ClientSlot,
        old: &Arc<World>,
        has_same_layout: bool,
        areas: ChangedAreas<'_>,
        host: &mut impl Host,
    ) {
        let mut near = self.clients[slot].observers.clone();
        near.retain(|&observer| self.is_near(observer, areas));
        let client = &mut self.clients[slot];
        if !has_same_layout {
            for observer in client.observers.clone() {
                self.observers
                    .withdraw_requests(observer, client, &self.index);
            }
        }
        client.start_migration(old, &mut self.index);
        client.work.restart(&near);
        for observer in near {
            self.observers.force_full_scan(observer);
            self.scan_or_defer(self.observers.id(observer), Rescan::WhenDue, slot, host);
        }
        let client = &mut self.clients[slot];
        if !client.work.defer_revision(self.index.revision) {
            client.update_wanted(&mut Pass {
                now: self.now,
                index: &self.index,
                host,
            });
            client.add_new_cells_to_swap(self.index.revision, &self.index);
        }
        client.release_old_revisions(&self.index);
        self.mark_dirty(slot);
    }
}

fn read_blocks<'a>(
    world: &World,
    keys: impl Iterator<Item = &'a BlockKey>,
) -> Result<Vec<Block>, WorldError> {
    let ids = keys.filter_map(|&key| world.find_block(key).transpose());
    ids.map(|id| world.block(id?)).collect()
}
