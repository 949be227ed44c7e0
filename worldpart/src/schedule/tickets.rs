//! The decisions that one client has not acked, oldest first.

use std::{collections::VecDeque, ops::RangeInclusive};

use super::{Nanos, Step, holding::Slot};

#[derive(Clone, Copy)]
pub(super) struct Owed {
    pub(super) step: Step,
    pub(super) slot: Slot,
    /// What a load counts for in flight; or all that an unload frees, which is 0 if assets decide that.
    pub(super) bytes: u64,
    pub(super) sent: Nanos,
}

#[derive(Default)]
pub(super) struct Tickets {
    last: u64,
    /// An ack out of order leaves a gap, but the first entry is never one.
    entries: VecDeque<(u64, Option<Owed>)>,
    owed: usize,
}

impl Tickets {
    #[inline]
    pub(super) fn issue(&mut self, owed: Owed) -> u64 {
        self.last += 1;
        self.owed += 1;
        self.entries.push_back((self.last, Some(owed)));
        self.last
    }

    #[inline]
    pub(super) fn redeem(&mut self, ticket: u64) -> Option<Owed> {
        let place = match self.entries.front()? {
            (first, _) if *first == ticket => 0,
            _ => self
                .entries
                .binary_search_by_key(&ticket, |entry| entry.0)
                .ok()?,
        };
        let owed = self.entries[place].1.take()?;
        self.owed -= 1;
        while self
            .entries
            .pop_front_if(|entry| entry.1.is_none())
            .is_some()
        {}
        if self.entries.len() > 2 * self.owed + 64 {
            self.entries.retain(|entry| entry.1.is_some());
        }
        if self.owed == 0 && self.entries.capacity() > 256 {
            self.entries = VecDeque::new();
        }
        Some(owed)
    }

    /// Cells whose acks are likely to come soon.
    #[inline]
    pub(super) fn soon_due(&self) -> impl Iterator<Item = Slot> {
        [1, 3]
            .into_iter()
            .filter_map(|it| Some(self.entries.get(it)?.1?.slot))
    }

    pub(super) fn get(&self, ticket: u64) -> Option<Owed> {
        let place = self.entries.binary_search_by_key(&ticket, |entry| entry.0);
        self.entries[place.ok()?].1
    }

    /// Follows cells that have moved to other slots.
    pub(super) fn relocate(&mut self, moved: impl Fn(Slot) -> Option<Slot>) {
        for owed in self.entries.iter_mut().filter_map(|entry| entry.1.as_mut()) {
            owed.slot = moved(owed.slot).unwrap_or(owed.slot);
        }
    }

    pub(super) fn last(&self) -> u64 {
        self.last
    }

    pub(super) fn first_owed(&self) -> Option<u64> {
        self.entries.front().map(|entry| entry.0)
    }

    pub(super) fn owes_any_of(&self, tickets: &RangeInclusive<u64>) -> bool {
        let first = self.entries.partition_point(|it| it.0 < *tickets.start());
        let mut among = (self.entries.range(first..)).take_while(|it| it.0 <= *tickets.end());
        among.any(|it| it.1.is_some())
    }

    pub(super) fn owed(&self) -> usize {
        self.owed
    }

    pub(super) fn oldest(&self) -> Option<Nanos> {
        Some(self.entries.front()?.1?.sent)
    }
}
