//! Checks that the scheduler's parts agree, by working each running total and derived set out afresh.

use super::{
    Scheduler, Step,
    client::{Account, ChunkState, Client, ClientCell, Interest, Ledger, LevelState, Loads},
    tables::{CellMask, Id, bits},
};

const STEPS: [Step; 4] = [Step::Load, Step::Activate, Step::Deactivate, Step::Unload];

impl Scheduler {
    /// For tests. It holds between any two calls, and takes time in proportion to all that is held.
    ///
    /// # Panics
    /// If the scheduler's state contradicts itself, which is a bug in it. The message names the rule.
    pub fn assert_well_formed(&self) {
        for client in self.clients.values() {
            client.chunks.assert_well_formed();
            for state in client.chunks.values() {
                state.assert_well_formed(self.index.chunk(state.chunk).present);
            }
            self.assert_requests_are_counted(client);
            self.assert_trees_agree(client);
            self.assert_ledger_adds_up(client);
            assert_tickets_match_cells(client);
            assert_migration_matches_cells(client);
            self.assert_listed_once(client);
        }
        self.assert_shared_budget_adds_up();
        self.assert_index_counts_references();
    }

    fn assert_requests_are_counted(&self, client: &Client) {
        let mut expected: Vec<_> = (0..client.chunks.id_limit())
            .map(|_| Interest::default())
            .collect();
        for &slot in &client.observers {
            let observer = self.observers.state(slot);
            assert_eq!(
                self.observers.movement(slot).client,
                client.id.slot,
                "an observer is another client's"
            );
            for nearby in observer.views.iter().flat_map(|view| view.requests()) {
                assert_eq!(
                    client.chunks.id_of(nearby.chunk),
                    Some(nearby.state),
                    "a view has lost its chunk's state"
                );
                expected[nearby.state.index()].change_request(
                    observer.settings.target,
                    0,
                    nearby.requested,
                );
            }
        }
        for (id, state) in client.chunks.iter() {
            assert!(
                state.interest.counts_same_requests(&expected[id.index()]),
                "the requests for {:?} are miscounted",
                state.chunk
            );
        }
    }

    fn assert_trees_agree(&self, client: &Client) {
        for state in client.chunks.values().filter(|it| !it.is_retired) {
            for (parent, children) in self.index.parents(state.chunk, !state.roots()) {
                let parent_is = |set: fn(&ChunkState) -> CellMask| {
                    client
                        .chunks
                        .of_chunk(parent.chunk)
                        .is_some_and(|it| set(it) & parent.mask() != 0)
                };
                let are_active = state.sent.active() & children != 0;
                assert!(
                    !are_active || !parent_is(|it| it.sent.active()),
                    "{parent:?} is active, and so are its children"
                );
                // A new revision leaves the cut to be put right by the next pass.
                if !client.chunks.any_is_dirty() {
                    let are_shown = are_active || state.cut.refined() & children != 0;
                    assert!(
                        !are_shown || parent_is(|it| it.cut.refined()),
                        "cells are shown under {parent:?}, which is not refined"
                    );
                }
                if client.chunks.wanted_dirty().is_empty() {
                    let expected = if parent_is(|it| it.interest.descendant_needed()) {
                        children
                    } else {
                        0
                    };
                    assert_eq!(
                        state.wanted() & children,
                        expected,
                        "the children of {parent:?} are not wanted together"
                    );
                }
            }
        }
    }

    fn assert_ledger_adds_up(&self, client: &Client) {
        let mut expected = Ledger::default();
        for (id, state) in client.chunks.iter() {
            let cost = |bit| client.cost(ClientCell { state: id, bit }, &self.index);
            let charged = state.sent.held() | state.sent.unacked(Step::Unload);
            for (account, cells) in [
                (Account::Wanted, state.counted().wanted),
                (Account::Held, state.sent.held()),
                (Account::Charged, charged),
            ] {
                bits(cells).for_each(|bit| expected.add(account, cost(bit)));
            }
            for bit in bits(state.counted().only_lingering) {
                expected.lingering_bytes += cost(bit).own_bytes;
            }
        }
        for (level, _) in client.levels.iter().filter(|it| it.1 == LevelState::Held) {
            expected.charge_bytes(level.asset.cost);
        }
        let ledger = &client.ledger;
        for account in [Account::Wanted, Account::Held, Account::Charged] {
            assert_eq!(
                ledger.total(account),
                expected.total(account),
                "the {account:?} bytes are miscounted"
            );
        }
        assert_eq!(
            ledger.lingering_bytes, expected.lingering_bytes,
            "the lingering bytes are miscounted"
        );
        assert!(
            ledger.total(Account::Charged) <= client.budget.most(),
            "a client is over its budget"
        );
    }

    fn assert_listed_once(&self, client: &Client) {
        let slot = client.id.slot;
        let dirty = self.dirty.iter().filter(|&&it| it == slot);
        assert_eq!(
            dirty.count(),
            usize::from(client.listed.as_dirty),
            "the dirty list and a client's flag disagree"
        );
        let turns = self.round_robin.iter().filter(|&&it| it == slot);
        assert_eq!(
            turns.count(),
            usize::from(client.listed.in_round_robin),
            "the round robin and a client's flag disagree"
        );
        let wake_ups = self.wake_ups.iter().filter(|it| it.1 == slot);
        assert!(
            wake_ups.map(|it| it.0).eq(client.listed.to_wake_at),
            "the wake-ups and a client's own disagree"
        );
        assert!(
            client.listed.as_dirty || !client.work.has_backlog(),
            "a backlog will never be finished"
        );
    }

    fn assert_shared_budget_adds_up(&self) {
        let mut in_flight = Loads::default();
        let mut charged = 0;
        for client in self.clients.values() {
            in_flight.count += client.throttle.in_flight().count;
            in_flight.bytes += client.throttle.in_flight().bytes;
            charged += client.ledger.total(Account::Charged);
        }
        assert_eq!(
            self.shared.throttle.in_flight(),
            in_flight,
            "the overall loads in flight are miscounted"
        );
        assert_eq!(
            self.shared.charged, charged,
            "the overall bytes are miscounted"
        );
        assert!(
            charged <= self.shared.limit,
            "the clients are over the overall budget"
        );
    }

    fn assert_index_counts_references(&self) {
        let observers = self.clients.values().flat_map(|it| &it.observers);
        let views = observers
            .map(|&slot| &self.observers.state(slot).views)
            .chain(&self.abandoned_views)
            .flatten();
        let from_views = views.flat_map(|view| &view.chunks).map(|it| it.chunk);
        let states = self.clients.values().flat_map(|it| it.chunks.values());
        self.index
            .assert_well_formed(from_views.chain(states.map(|it| it.chunk)));
    }
}

fn assert_tickets_match_cells(client: &Client) {
    let mut unacked = vec![[0; STEPS.len()]; client.chunks.id_limit()];
    let mut in_flight = Loads::default();
    for ticket in client.tickets.iter() {
        let cells = &mut unacked[ticket.cell.state.index()][ticket.step as usize];
        assert!(!ticket.cell.is_in(*cells), "one step has two tickets");
        assert!(
            client.chunks.get(ticket.cell.state).is_some(),
            "a ticket's cell is gone"
        );
        *cells |= ticket.cell.mask();
        if ticket.step == Step::Load {
            in_flight.count += 1;
            in_flight.bytes += ticket.bytes;
        }
    }
    for (id, state) in client.chunks.iter() {
        assert_eq!(
            STEPS.map(|step| state.sent.unacked(step)),
            unacked[id.index()],
            "the tickets and the unacked cells of {:?} disagree",
            state.chunk
        );
    }
    assert_eq!(
        client.tickets.unacked_count(),
        client.tickets.iter().count(),
        "the tickets are miscounted"
    );
    assert_eq!(
        client.throttle.in_flight(),
        in_flight,
        "the loads in flight are miscounted"
    );
}

fn assert_migration_matches_cells(client: &Client) {
    let retired = || client.chunks.values().filter(|it| it.is_retired);
    let Some(migration) = &client.migration else {
        return assert_eq!(retired().count(), 0, "old cells outlast their migration");
    };
    assert_eq!(
        migration.retired_states as usize,
        retired().count(),
        "the retired chunks are miscounted"
    );
    for new in migration.predecessors.keys() {
        assert!(
            new.is_in(client.chunks[new.state].cut.awaiting_revision_swap()),
            "an old cell waits for one that awaits no swap"
        );
    }
    let orphans = migration.orphans.iter().map(|it| &it.cell);
    let old: Vec<_> = migration.predecessors.values().chain(orphans).collect();
    assert!(
        old.iter()
            .all(|it| it.is_in(client.chunks[it.state].sent.active())),
        "an old cell is to be deactivated twice"
    );
    let active: u32 = retired().map(|it| it.sent.active().count_ones()).sum();
    assert_eq!(
        active as usize,
        old.len(),
        "an old cell will never be deactivated"
    );
}

#[cfg(all(test, feature = "write"))]
mod tests {
    use super::*;
    use crate::{
        Channels, Grid, MemoryStorage, WorldWriter,
        schedule::{Limits, Settings},
    };

    #[test]
    #[should_panic(expected = "the lingering bytes are miscounted")]
    fn a_total_that_no_cell_accounts_for_is_caught() {
        let writer =
            WorldWriter::in_memory(&MemoryStorage::new(), &[Grid::new("near", 64.0, 64.0)]);
        let world = writer.and_then(WorldWriter::commit).unwrap().world;
        let mut scheduler = Scheduler::new(world, &Settings::default());
        let client = scheduler.add_client(&Limits::default(), Channels::ALL);
        scheduler.clients[client.slot].ledger.lingering_bytes = 1;
        scheduler.assert_well_formed();
    }
}
