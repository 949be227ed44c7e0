//! The decisions that one client has not acked, oldest first.

use std::{collections::VecDeque, ops::RangeInclusive};

use super::ClientCell;
use crate::schedule::interface::{Nanos, Step};

/// Gaps are swept out once they outnumber the tickets by this many, so a sweep costs little for each ack.
const SPARE_GAPS: usize = 64;
/// A buffer that a burst has grown past this is freed when it empties, as there may be thousands of clients.
const KEPT_CAPACITY: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct Unacked {
    pub(crate) step: Step,
    pub(crate) cell: ClientCell,
    /// What a load counts for in flight; or all that an unload frees, which is 0 if assets decide that.
    pub(crate) bytes: u64,
    pub(crate) sent_at: Nanos,
}

#[derive(Default)]
pub(crate) struct Tickets {
    last: u64,
    /// An ack out of order leaves a gap, but the first entry is never one.
    entries: VecDeque<(u64, Option<Unacked>)>,
    unacked_count: usize,
    last_ack_at: Nanos,
    pub(crate) timeout_restarted_at: Nanos,
    last_swap: u64,
}

impl Tickets {
    #[inline]
    pub(super) fn issue(&mut self, unacked: Unacked) -> u64 {
        self.last += 1;
        self.unacked_count += 1;
        self.entries.push_back((self.last, Some(unacked)));
        self.last
    }

    pub(super) fn next_swap_id(&mut self) -> u64 {
        self.last_swap += 1;
        self.last_swap
    }

    fn position_of(&self, ticket: u64) -> Option<usize> {
        self.entries
            .binary_search_by_key(&ticket, |entry| entry.0)
            .ok()
    }

    #[inline]
    pub(super) fn ack(&mut self, ticket: u64, now: Nanos) -> Option<Unacked> {
        let is_in_order = self.entries.front()?.0 == ticket;
        let position = if is_in_order {
            0
        } else {
            self.position_of(ticket)?
        };
        let unacked = self.entries[position].1.take()?;
        self.unacked_count -= 1;
        self.last_ack_at = now;
        while self
            .entries
            .pop_front_if(|entry| entry.1.is_none())
            .is_some()
        {}
        if self.entries.len() > 2 * self.unacked_count + SPARE_GAPS {
            self.entries.retain(|entry| entry.1.is_some());
        }
        if self.unacked_count == 0 && self.entries.capacity() > KEPT_CAPACITY {
            self.entries = VecDeque::new();
        }
        Some(unacked)
    }

    /// Cells whose acks are likely to come soon, but not before a prefetch has had its time.
    #[inline]
    pub(super) fn likely_next(&self) -> impl Iterator<Item = ClientCell> {
        // Acks mostly come in order, and the one at 0 is being handled now.
        [1, 3]
            .into_iter()
            .filter_map(|it| Some(self.entries.get(it)?.1?.cell))
    }

    pub(crate) fn get(&self, ticket: u64) -> Option<Unacked> {
        self.entries[self.position_of(ticket)?].1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Unacked> {
        self.entries.iter().filter_map(|entry| entry.1)
    }

    /// Follows cells that have moved to a new revision's chunks.
    pub(super) fn relocate(&mut self, moved: impl Fn(ClientCell) -> Option<ClientCell>) {
        for unacked in self.entries.iter_mut().filter_map(|entry| entry.1.as_mut()) {
            unacked.cell = moved(unacked.cell).unwrap_or(unacked.cell);
        }
    }

    pub(super) fn last(&self) -> u64 {
        self.last
    }

    pub(super) fn are_acked_up_to(&self, ticket: u64) -> bool {
        self.entries.front().is_none_or(|first| first.0 > ticket)
    }

    pub(super) fn any_is_unacked(&self, tickets: &RangeInclusive<u64>) -> bool {
        let first = self.entries.partition_point(|it| it.0 < *tickets.start());
        let mut among = (self.entries.range(first..)).take_while(|it| it.0 <= *tickets.end());
        among.any(|it| it.1.is_some())
    }

    pub(crate) fn unacked_count(&self) -> usize {
        self.unacked_count
    }

    /// When the oldest unacked decision was sent.
    pub(crate) fn oldest(&self) -> Option<Nanos> {
        Some(self.entries.front()?.1?.sent_at)
    }

    /// Since when the client has owed an ack and given none.
    pub(crate) fn silent_since(&self) -> Option<Nanos> {
        Some(self.oldest()?.max(self.last_ack_at))
    }
}
