//! Holds players' edits until the game's server has approved or refused them.

use std::{collections::BTreeMap, time::Duration};

use openacre_worldpart::schedule::ClientId;

use crate::{
    Proposal,
    edit::{Edit, EditError, Edited, ErrorCode, Reply},
};

const PATIENCE: Duration = Duration::from_secs(10);

pub(super) type Submission = (Edit, Reply<Result<Edited, EditError>>);

#[derive(Default)]
pub(super) struct Approvals {
    /// The operator that last asked to review edits.
    pub(super) reviewer: Option<ClientId>,
    /// Each with its deadline, by number.
    waiting: BTreeMap<u64, (Duration, Submission)>,
    last_request: u64,
}

impl Approvals {
    /// What to send, and to whom. With no reviewer the edit is refused.
    pub(super) fn propose(
        &mut self,
        now: Duration,
        (edit, reply): Submission,
    ) -> Option<(ClientId, Proposal)> {
        let Some(reviewer) = self.reviewer else {
            reply(Err(no_reviewer()));
            return None;
        };
        self.last_request += 1;
        let proposal = Proposal {
            request: self.last_request,
            player: edit.author.clone().unwrap_or_default(),
            edit: edit.clone().into(),
        };
        (self.waiting).insert(self.last_request, (now + PATIENCE, (edit, reply)));
        Some((reviewer, proposal))
    }

    pub(super) fn take(&mut self, request: u64) -> Option<Submission> {
        Some(self.waiting.remove(&request)?.1)
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        Some(self.waiting.first_key_value()?.1.0)
    }

    pub(super) fn refuse_overdue(&mut self, now: Duration) {
        while let Some(first) = self.waiting.first_entry().filter(|it| it.get().0 <= now) {
            let cause = "the game's server did not answer in time";
            (first.remove().1.1)(Err(EditError::new(ErrorCode::TimedOut, cause)));
        }
    }

    pub(super) fn forget(&mut self, client: ClientId) {
        if self.reviewer.take_if(|it| *it == client).is_some() {
            for (_, (_, reply)) in std::mem::take(&mut self.waiting).into_values() {
                reply(Err(no_reviewer()));
            }
        }
    }
}

fn no_reviewer() -> EditError {
    let cause = "the game's server is not there to approve it; send it again later";
    EditError::new(ErrorCode::Busy, cause)
}
