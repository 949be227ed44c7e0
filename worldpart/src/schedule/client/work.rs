//! One client's budget of planning work for each pass, and what it has had to put off.
//!
//! The work that grows with a client's observers is scanning and ranking. Both stop when the client
//! has used its [steps](crate::schedule::Settings::steps_per_pass), and go on in the next pass. It is
//! sent no cell meanwhile, so it gets the decisions that one long pass would have given.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Ranking;
use crate::schedule::interface::{ObserverId, ObserverSlot};

/// Each restart doubles a client's steps, so that a stream of edits does not starve it. This keeps
/// its pass within 64 times the usual, so that it does not stall the others either.
const MAX_DOUBLINGS: u32 = 6;

/// How much of its margin a view must have used to be scanned again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rescan {
    /// All of it.
    WhenDue,
    /// Half of it, because its client is about to be ranked anyway.
    Early,
}

impl Rescan {
    #[inline]
    pub(crate) fn share_of_margin(self) -> f64 {
        match self {
            Self::WhenDue => 1.0,
            Self::Early => 0.5,
        }
    }
}

/// The rest of a client's planning.
#[derive(Default)]
struct Backlog {
    /// The pass in which it started.
    since: u64,
    scans: VecDeque<(ObserverId, Rescan)>,
    /// Observers that came due in later passes. They wait, or a client that keeps moving would never finish.
    postponed: Vec<ObserverId>,
    /// The first revision of the world whose new cells are still to join the swap.
    revised_since: Option<u64>,
    /// What the client wants stays as it is until this ends.
    ranking: Option<Ranking>,
}

#[derive(Default)]
pub(crate) struct Work {
    /// The pass that `steps_used` counts.
    pass: u64,
    steps_used: usize,
    /// How often a new revision has made the backlog start again.
    restarts: u32,
    /// From when the steps run out until the client has been planned to the end.
    backlog: Option<Box<Backlog>>,
    /// The last pass in which a backlog ended with observers postponed. They are scanned in the next.
    postponed_after: Option<u64>,
}

impl Work {
    #[inline]
    pub(crate) fn steps_left(&mut self, pass: u64, steps_per_pass: usize) -> usize {
        if std::mem::replace(&mut self.pass, pass) != pass {
            self.steps_used = 0;
        }
        let doublings = self.restarts.min(MAX_DOUBLINGS);
        (steps_per_pass.saturating_mul(1 << doublings)).saturating_sub(self.steps_used)
    }

    #[inline]
    pub(crate) fn use_steps(&mut self, steps: usize) {
        self.steps_used += steps;
    }

    #[inline]
    pub(crate) fn has_backlog(&self) -> bool {
        self.backlog.is_some()
    }

    #[inline]
    pub(crate) fn has_deferred_scans(&self) -> bool {
        (self.backlog.as_ref()).is_some_and(|it| !it.scans.is_empty())
    }

    /// Whether scans or a ranking are unfinished, so that nothing can be decided yet.
    #[inline]
    pub(crate) fn is_unfinished(&self) -> bool {
        (self.backlog.as_ref()).is_some_and(|it| !it.scans.is_empty() || it.ranking.is_some())
    }

    pub(crate) fn is_behind(&self, pass: u64) -> bool {
        self.has_backlog() || self.postponed_after == Some(pass)
    }

    pub(crate) fn was_restarted(&self) -> bool {
        self.restarts > 0
    }

    fn backlog(&mut self, pass: u64) -> &mut Backlog {
        self.backlog.get_or_insert_with(|| {
            Box::new(Backlog {
                since: pass,
                ..Backlog::default()
            })
        })
    }

    pub(crate) fn defer_scan(&mut self, observer: ObserverId, rescan: Rescan, pass: u64) {
        self.backlog(pass).scans.push_back((observer, rescan));
    }

    pub(crate) fn take_deferred_scan(&mut self) -> Option<(ObserverId, Rescan)> {
        self.backlog.as_mut()?.scans.pop_front()
    }

    /// Keeps an observer for later if an earlier pass left a backlog. Returns whether it did.
    #[inline]
    pub(crate) fn postpone_if_behind(&mut self, observer: ObserverId, pass: u64) -> bool {
        let backlog = self.backlog.as_mut().filter(|it| it.since != pass);
        backlog.map(|it| it.postponed.push(observer)).is_some()
    }

    pub(crate) fn defer_ranking(&mut self, ranking: Ranking, pass: u64) {
        self.backlog(pass).ranking = Some(ranking);
    }

    #[inline]
    pub(crate) fn take_deferred_ranking(&mut self) -> Option<Ranking> {
        self.backlog.as_mut()?.ranking.take()
    }

    /// Notes a revision to be dealt with after the scans, if there is a backlog. Returns whether there is.
    pub(crate) fn defer_revision(&mut self, revision: u64) -> bool {
        (self.backlog.as_mut())
            .map(|it| it.revised_since.get_or_insert(revision))
            .is_some()
    }

    #[inline]
    pub(crate) fn take_deferred_revision(&mut self) -> Option<u64> {
        self.backlog.as_mut()?.revised_since.take()
    }

    /// For a new revision, whose caller is about to scan these observers again.
    pub(crate) fn restart(&mut self, observers: &[ObserverSlot]) {
        if let Some(backlog) = &mut self.backlog {
            self.restarts = self.restarts.saturating_add(1);
            let observers: FxHashSet<_> = observers.iter().collect();
            backlog
                .scans
                .retain(|(id, _)| !observers.contains(&id.slot));
            backlog.postponed.retain(|id| !observers.contains(&id.slot));
        }
    }

    /// The client has been planned to the end. Adds the observers that were postponed to `due`.
    #[inline]
    pub(crate) fn finish(&mut self, pass: u64, due: &mut Vec<ObserverId>) {
        if let Some(mut backlog) = self.backlog.take() {
            self.restarts = 0;
            self.postponed_after = (!backlog.postponed.is_empty()).then_some(pass);
            due.append(&mut backlog.postponed);
        }
    }
}
