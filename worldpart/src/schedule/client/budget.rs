//! How many bytes one client may hold, and whether its cells must be admitted again.

use std::ops::Range;

use super::Rank;

pub(crate) struct Budget {
    /// What it joined with, which it is never charged more than.
    most: u64,
    /// That, or less if it has lowered it since.
    limit: u64,
    /// Its limit, or its share of the overall one if that is less.
    pub(crate) allowance: u64,
    /// While some wanted cells are left out: the allowances for which the same ones would be.
    stable_allowances: Option<Range<u64>>,
    /// What ranked above this fitted with room to spare, when cells were last admitted.
    pub(crate) safe_rank: Rank,
    /// What is wanted, or where the observers are, has changed since cells were last admitted.
    pub(crate) is_admission_stale: bool,
}

impl Budget {
    pub(super) fn new(limit: Option<u64>) -> Self {
        let limit = limit.unwrap_or(u64::MAX);
        Self {
            most: limit,
            limit,
            allowance: limit,
            stable_allowances: None,
            safe_rank: Rank::BEST,
            is_admission_stale: false,
        }
    }

    /// The client's own, or `u64::MAX`.
    #[inline]
    pub(crate) fn limit(&self) -> u64 {
        self.limit
    }

    pub(crate) fn most(&self) -> u64 {
        self.most
    }

    pub(crate) fn set_limit(&mut self, limit: Option<u64>) {
        self.limit = limit.unwrap_or(u64::MAX).min(self.most);
    }

    /// Whether the last admission left wanted cells out.
    #[inline]
    pub(crate) fn is_exceeded(&self) -> bool {
        self.stable_allowances.is_some()
    }

    /// Whether it did, and would leave out the same ones under the present allowance.
    #[inline]
    pub(crate) fn leaves_out_the_same(&self) -> bool {
        (self.stable_allowances.as_ref()).is_some_and(|same| same.contains(&self.allowance))
    }

    /// Admission has left cells out, as it would for any of these allowances.
    pub(crate) fn set_exceeded(&mut self, stable_allowances: Range<u64>) {
        self.stable_allowances = Some(stable_allowances);
    }

    /// All that is wanted fits. Returns whether it did not before.
    #[inline]
    pub(crate) fn clear_exceeded(&mut self) -> bool {
        self.stable_allowances.take().is_some()
    }
}
