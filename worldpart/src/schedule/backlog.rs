//! Spreads one client's planning over several passes, so that it cannot stall the others.
//!
//! The work that grows with a client's observers is following and ranking them. Both stop when the
//! client has used its steps, and go on in the next pass. It is sent no cell meanwhile, so it gets the
//! decisions that one long pass would have given.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{
    ClientId, Host, ObserverId, Scheduler, admission::UnfinishedRanking, client::Client, view::View,
};

/// A view is scanned again once it has used all its slack.
pub(super) const WHEN_DUE: f64 = 1.0;
/// Or half of it, if its client is about to be ranked anyway.
const EARLY: f64 = 0.5;

/// The rest of a client's planning.
#[derive(Default)]
pub(super) struct Backlog {
    /// The pass in which it started.
    since: u64,
    /// Observers to refresh, each with the share of its slack that calls for a scan.
    due: VecDeque<(ObserverId, f64)>,
    /// Observers that strayed in later passes. They wait, or a client that keeps moving would never finish.
    later: Vec<ObserverId>,
    /// The first revision of the world whose new cells are still to join the swap.
    pub(super) revised_since: Option<u64>,
    pub(super) ranking: Option<UnfinishedRanking>,
}

/// The steps that a client has used in one pass.
#[derive(Default)]
pub(super) struct Steps {
    pass: u64,
    used: usize,
    /// How often a new revision has set its backlog back. Each doubles its steps, up to a limit, so
    /// that a stream of edits does not starve it.
    setbacks: u32,
}

impl Steps {
    const MOST_DOUBLINGS: u32 = 6;

    #[inline]
    pub(super) fn left_in(&mut self, pass: u64, steps_per_pass: usize) -> usize {
        if std::mem::replace(&mut self.pass, pass) != pass {
            self.used = 0;
        }
        let doublings = self.setbacks.min(Self::MOST_DOUBLINGS);
        (steps_per_pass.saturating_mul(1 << doublings)).saturating_sub(self.used)
    }
}

impl Client {
    #[inline]
    pub(super) fn is_following(&self) -> bool {
        (self.backlog.as_ref()).is_some_and(|it| !it.due.is_empty())
    }

    #[inline]
    pub(super) fn is_ranking(&self) -> bool {
        (self.backlog.as_ref()).is_some_and(|it| it.ranking.is_some())
    }

    /// For a new revision, whose caller is about to refresh these observers.
    pub(super) fn set_back(&mut self, observers: &[u32]) {
        self.cancel_ranking();
        if let Some(backlog) = &mut self.backlog {
            self.steps.setbacks = self.steps.setbacks.saturating_add(1);
            let observers: FxHashSet<_> = observers.iter().collect();
            backlog.due.retain(|(id, _)| !observers.contains(&id.place));
            backlog.later.retain(|id| !observers.contains(&id.place));
        }
    }

    pub(super) fn backlog(&mut self, pass: u64) -> &mut Backlog {
        self.backlog.get_or_insert_with(|| {
            Box::new(Backlog {
                since: pass,
                ..Backlog::default()
            })
        })
    }
}

impl Scheduler {
    /// Whether a client has used its [steps](super::Settings::steps_per_pass) with work still to do.
    /// Its status is then not yet that of its last input.
    pub fn is_behind(&self, id: ClientId) -> bool {
        let is_behind =
            |it: &Client| it.backlog.is_some() || it.observers_wait_after == Some(self.pass);
        self.client(id).is_ok_and(is_behind)
    }

    /// Whether a client is behind, and a new revision has made it start again. It then catches up only
    /// once revisions leave it the time.
    pub fn is_set_back(&self, id: ClientId) -> bool {
        self.client(id)
            .is_ok_and(|client| client.steps.setbacks > 0)
    }

    /// For an observer that has strayed.
    #[inline]
    pub(super) fn follow(&mut self, id: ObserverId, place: u32, host: &mut impl Host) {
        match &mut self.clients[place as usize].backlog {
            Some(backlog) if backlog.since != self.pass => backlog.later.push(id),
            _ => self.refresh_in_turn(id, WHEN_DUE, place, host),
        }
    }

    /// Refreshes an observer now, or in a later pass if its client has no steps left.
    #[inline]
    pub(super) fn refresh_in_turn(
        &mut self,
        id: ObserverId,
        share: f64,
        place: u32,
        host: &mut impl Host,
    ) {
        let client = &mut self.clients[place as usize];
        if client.steps.left_in(self.pass, self.steps_per_pass) == 0 {
            client.backlog(self.pass).due.push_back((id, share));
            return self.mark_dirty(place);
        }
        let was_ranked = !client.wants_changed;
        let has_moved = self.refresh(id.place, share, host);
        let client = &mut self.clients[place as usize];
        client.steps.used += std::mem::take(&mut self.scratch.steps);
        if has_moved && was_ranked && client.binding.is_some() {
            // All its cells are about to be ranked. Views that would soon cause that again go now.
            for index in 1..client.observers.len() {
                let other = self.clients[place as usize].observers[index];
                self.refresh_in_turn(self.trackers.id(other), EARLY, place, host);
            }
        }
    }

    /// Goes on with the observers that earlier passes left.
    pub(super) fn resume_following(&mut self, host: &mut impl Host) {
        for index in 0..self.dirty.len() {
            let place = self.dirty[index];
            while let client = &mut self.clients[place as usize]
                && let Some(backlog) = &mut client.backlog
                && client.steps.left_in(self.pass, self.steps_per_pass) > 0
                && let Some((id, share)) = backlog.due.pop_front()
            {
                let exists = self.trackers.client_of(id).is_some();
                if exists && (share == EARLY || self.trackers.is_due(id.place)) {
                    self.refresh_in_turn(id, share, place, host);
                }
            }
        }
    }

    /// The client has been planned to the end. Observers that strayed meanwhile are next.
    #[inline]
    pub(super) fn end_backlog(&mut self, place: u32) {
        let client = &mut self.clients[place as usize];
        if let Some(mut backlog) = client.backlog.take() {
            client.steps.setbacks = 0;
            client.observers_wait_after = (!backlog.later.is_empty()).then_some(self.pass);
            self.trackers.strayed.append(&mut backlog.later);
        }
    }

    /// Lets go of the index blocks that the observers of departed clients were near.
    pub(super) fn release_abandoned_views(&mut self) {
        let mut steps = 0;
        while steps < self.steps_per_pass
            && let Some(views) = self.abandoned_views.pop_front()
        {
            for patch in views.iter().flat_map(|view: &View| &view.patches) {
                self.atlas.release(patch.chunk);
                steps += 1;
            }
        }
    }
}
