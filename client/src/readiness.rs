//! Keeps asking the daemon where the client stands, and knows when the answer is out of date.

use std::time::{Duration, Instant};

use openacre_protocol::Synced;

/// How often to ask while the daemon is busy with something that it sends no message about.
const RETRY: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Readiness {
    answer: Option<(Synced, Instant)>,
    /// The sync that is under way, if one is.
    asked: Option<Changes>,
    /// Since that sync, or since the last one.
    changes: Changes,
}

#[derive(Clone, Copy, Default)]
struct Changes {
    any: bool,
    /// One that may have put the observers where nothing is loaded.
    jump: bool,
}

impl Readiness {
    pub(crate) fn note_change(&mut self) {
        self.changes.any = true;
    }

    pub(crate) fn note_jump(&mut self) {
        self.changes = Changes {
            any: true,
            jump: true,
        };
    }

    /// When to ask next; `None` while an answer is awaited, or the last one stands.
    pub(crate) fn due_in(&self) -> Option<Duration> {
        match self.answer {
            _ if self.asked.is_some() => None,
            Some((answer, at)) if !self.changes.any => {
                (!answer.idle).then(|| RETRY.saturating_sub(at.elapsed()))
            }
            _ => Some(Duration::ZERO),
        }
    }

    /// Whether to send a sync now.
    pub(crate) fn start_sync_if_due(&mut self) -> bool {
        let is_due = self.due_in() == Some(Duration::ZERO);
        if is_due {
            self.asked = Some(std::mem::take(&mut self.changes));
        }
        is_due
    }

    pub(crate) fn update(&mut self, answer: Synced) {
        (self.answer, self.asked) = (Some((answer, Instant::now())), None);
    }

    pub(crate) fn status(&self) -> Synced {
        let mut status = self.answer.map(|(answer, _)| answer).unwrap_or_default();
        let asked = self.asked.unwrap_or_default();
        status.ready &= !(asked.jump || self.changes.jump);
        status.idle &= !(asked.any || self.changes.any);
        status
    }
}
