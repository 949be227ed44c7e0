//! The first stage of a pass: scans the observers that are due, within each client's steps.

use std::time::Duration;

use super::{
    ClientId, Host, ObserverId, Scheduler,
    client::Rescan,
    interface::{ClientSlot, ObserverSlot, nanos},
    tables::prefetch,
};

/// How often an index page that cannot be read is tried again: soon enough after a repair, and too
/// seldom to cost anything.
const UNREAD_PAGE_RETRY: Duration = Duration::from_secs(1);

impl Scheduler {
    /// Whether a client has used its [steps](super::Settings::steps_per_pass) with work still to do.
    /// Its status is then not yet that of its last input.
    pub fn is_behind(&self, id: ClientId) -> bool {
        self.client(id).is_ok_and(|it| it.work.is_behind(self.pass))
    }

    /// Whether a client is behind, and a new revision has made it start again. It then catches up only
    /// once revisions leave it the time.
    pub fn was_restarted(&self, id: ClientId) -> bool {
        self.client(id).is_ok_and(|it| it.work.was_restarted())
    }

    pub(super) fn retry_unread_pages(&mut self) {
        if self.retry_pages_at.take_if(|at| *at <= self.now).is_some() {
            for id in std::mem::take(&mut self.near_unread_pages) {
                if self.observers.client_of(id).is_some() {
                    self.observers.force_full_scan(id.slot);
                }
            }
        }
    }

    pub(super) fn scan_due_observers(&mut self, due: &[ObserverId], host: &mut impl Host) {
        for (position, &id) in due.iter().enumerate() {
            // Each pointer on the way from an id to its chunks is prefetched one turn before the next.
            let coming = |turns: usize| self.observers.get(due.get(position + turns)?.slot);
            if let Some((_, state)) = coming(3) {
                prefetch(state);
            }
            if let Some((_, state)) = coming(2) {
                prefetch(&*state.views);
            }
            if let Some((movement, state)) = coming(1) {
                prefetch(&self.clients[movement.client]);
                (state.views.iter()).for_each(|view| prefetch(&*view.chunks));
            }
            if let Some(client) = self.observers.client_of(id)
                && self.observers.is_due(id.slot)
                && !self.clients[client].work.postpone_if_behind(id, self.pass)
            {
                self.scan_or_defer(id, Rescan::WhenDue, client, host);
            }
        }
    }

    /// Goes on with the scans that earlier passes left.
    pub(super) fn scan_deferred_observers(&mut self, host: &mut impl Host) {
        for position in 0..self.dirty.len() {
            let client = self.dirty[position];
            while let work = &mut self.clients[client].work
                && work.has_backlog()
                && work.steps_left(self.pass, self.steps_per_pass) > 0
                && let Some((id, rescan)) = work.take_deferred_scan()
            {
                let exists = self.observers.client_of(id).is_some();
                if exists && (rescan == Rescan::Early || self.observers.is_due(id.slot)) {
                    self.scan_or_defer(id, rescan, client, host);
                }
            }
        }
    }

    /// Scans an observer now, or in a later pass if its client has no steps left.
    #[inline]
    pub(super) fn scan_or_defer(
        &mut self,
        id: ObserverId,
        rescan: Rescan,
        slot: ClientSlot,
        host: &mut impl Host,
    ) {
        let client = &mut self.clients[slot];
        if client.work.steps_left(self.pass, self.steps_per_pass) == 0 {
            client.work.defer_scan(id, rescan, self.pass);
            return self.mark_dirty(slot);
        }
        let was_up_to_date = !client.budget.is_admission_stale;
        let has_new_anchor = self.scan(id.slot, rescan, slot, host);
        let client = &mut self.clients[slot];
        client
            .work
            .use_steps(std::mem::take(&mut self.scratch.steps));
        if has_new_anchor && was_up_to_date && client.budget.is_exceeded() {
            // All its cells are about to be ranked. Views that would soon cause that again go now.
            for position in 1..client.observers.len() {
                let other = self.clients[slot].observers[position];
                self.scan_or_defer(self.observers.id(other), Rescan::Early, slot, host);
            }
        }
    }

    /// Returns whether any of the observer's views has a new anchor.
    fn scan(
        &mut self,
        observer: ObserverSlot,
        rescan: Rescan,
        slot: ClientSlot,
        host: &mut impl Host,
    ) -> bool {
        let Self {
            observers,
            index,
            scratch,
            ..
        } = self;
        let client = &mut self.clients[slot];
        let scanned = observers.scan(observer, rescan, client, index, scratch, host);
        if client.budget.is_admission_stale {
            self.mark_dirty(slot);
        }
        if scanned.has_unread_pages {
            self.near_unread_pages.insert(self.observers.id(observer));
            self.retry_pages_at
                .get_or_insert(self.now.saturating_add(nanos(UNREAD_PAGE_RETRY)));
        }
        scanned.has_new_anchor
    }

    /// Lets go of the index blocks that the observers of removed clients were near.
    pub(super) fn release_abandoned_views(&mut self) {
        let mut steps = 0;
        while steps < self.steps_per_pass
            && let Some(views) = self.abandoned_views.pop_front()
        {
            for nearby in views.iter().flat_map(|view| &view.chunks) {
                self.index.release(nearby.chunk);
                steps += 1;
            }
        }
    }
}
