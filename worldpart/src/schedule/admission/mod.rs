//! Chooses which wanted cells fit a client's allowance, and queues those that wait.
//!
//! The choice is made again only when observers move or the allowance changes, never because of an
//! ack, so a client at rest always comes to a stop.

mod levels;
mod ranker;
mod shares;

use rustc_hash::FxHashSet;

use crate::ContentHash;
use crate::schedule::{
    client::{
        Account, Candidate, ChunkState, Client, ClientCell, OverBudget, Pass, Rank, Ranking,
        StateId,
    },
    interface::Host,
    observers::Observers,
    resident::ResidentIndex,
    tables::{CellMask, Id, bits},
};
pub(super) use levels::rank_levels;
pub(super) use shares::Shares;

/// With a limit on steps, a queue keeps only about this many of its best cells, which bounds its memory
/// and the time to sort it. The rest are ranked again when those have gone.
const QUEUE_LENGTH: usize = 8192;

/// Cells that fit with a 16th of the allowance to spare will nearly always fit after the next move too.
/// A larger divisor leaves fewer cells to sort, but more often has to sort them all.
const SAFETY_DIVISOR: u64 = 16;

/// Buffers that all clients share.
#[derive(Default)]
pub(crate) struct Admission {
    queue_length: usize,
    ranking: Ranking,
    candidates: Vec<Candidate>,
    admitted: Admitted,
    /// Cells that are admitted all together or not at all.
    group: Vec<(StateId, CellMask)>,
    /// By chunk state, while the choice is being made.
    left_out: Vec<OverBudget>,
}

/// What has been admitted so far.
#[derive(Default)]
struct Admitted {
    bytes: u64,
    /// The least allowance at which something that did not fit would have; or `u64::MAX`.
    least_that_fits_more: u64,
    assets: FxHashSet<ContentHash>,
    /// Those that the group being tried has added.
    new_assets: Vec<ContentHash>,
}

impl Admitted {
    /// Adds all of the cells, or none if they do not fit.
    #[inline]
    fn try_add(
        &mut self,
        group: &[(StateId, CellMask)],
        client: &Client,
        index: &ResidentIndex,
    ) -> bool {
        let channels = client.subscription.channels;
        let mut total = self.bytes;
        self.new_assets.clear();
        for &(id, cells) in group {
            let state = &client.chunks[id];
            let chunk = index.chunk(state.chunk);
            let cells = cells & state.counted().wanted;
            // The chunk itself has the sizes of these, so their index entries are not read.
            let simple = if chunk.is_wholly_in(channels) {
                cells & !chunk.with_assets
            } else {
                0
            };
            total = total.saturating_add(bits(simple).map(|bit| chunk.bytes_of(bit)).sum());
            for bit in bits(cells & !simple) {
                let bytes = index.cost(chunk, bit, channels).bytes(|asset| {
                    let is_new = self.assets.insert(asset.hash);
                    self.new_assets.extend(is_new.then_some(asset.hash));
                    is_new
                });
                total = total.saturating_add(bytes);
            }
        }
        let fits = total <= client.budget.allowance;
        if fits {
            self.bytes = total;
        } else {
            self.least_that_fits_more = self.least_that_fits_more.min(total);
            self.new_assets
                .iter()
                .for_each(|it| _ = self.assets.remove(it));
        }
        fits
    }
}

impl Admission {
    pub(crate) fn new(has_limit_on_steps: bool) -> Self {
        Self {
            queue_length: if has_limit_on_steps {
                QUEUE_LENGTH
            } else {
                usize::MAX
            },
            ..Self::default()
        }
    }

    /// Leaves the client's queue in order, and its admitted cells within its allowance; unless `steps`
    /// are too few, and it returns the unfinished ranking.
    #[inline]
    pub(crate) fn admit(
        &mut self,
        client: &mut Client,
        observers: &Observers,
        steps: usize,
        pass: &mut Pass<'_, impl Host>,
    ) -> Option<Ranking> {
        if let Some(unfinished) = client.work.take_deferred_ranking() {
            self.ranking = unfinished;
        } else if let Some(reason) = client.take_reason_to_rank() {
            self.ranking
                .start(client, pass.index, reason == ReasonToRank::OverBudget);
        } else {
            client.queue.sort();
            return None;
        }
        if !ranker::advance(&mut self.ranking, client, observers, pass.index, steps) {
            return Some(std::mem::take(&mut self.ranking));
        }
        // Input that came between the passes of this ranking calls for another.
        let was_queue_stale = client.queue.is_stale;
        let has_new_input = was_queue_stale
            || client.budget.is_admission_stale
            || client.budget.allowance != self.ranking.allowance;
        if self.ranking.is_over_budget {
            self.fit_to_allowance(client, pass.index);
            self.refill_queue(client, pass.index);
            client.stop_lingering_over_budget(pass);
        } else {
            self.refill_queue(client, pass.index);
        }
        client.budget.is_admission_stale |= has_new_input;
        client.queue.is_stale |= was_queue_stale;
        None
    }

    /// Admits the ranked candidates in turn, passing over any that does not fit.
    fn fit_to_allowance(&mut self, client: &mut Client, index: &ResidentIndex) {
        self.left_out.clear();
        self.left_out
            .resize(client.chunks.id_limit(), OverBudget::default());
        self.admitted.assets.clear();
        self.admitted.bytes = 0;
        self.admitted.least_that_fits_more = u64::MAX;
        let from = self.admit_safe_ranks(client, index);
        self.ranking.list(from, client, &mut self.candidates);
        client.budget.safe_rank = from;
        let safe_bytes = client.budget.allowance - client.budget.allowance / SAFETY_DIVISOR;
        let cover = client.orphan_cover(index, |_| true);
        let mut tried_orphans = FxHashSet::default();
        for next in 0..self.candidates.len() {
            let candidate = self.candidates[next];
            let has_all_fitted = self.admitted.least_that_fits_more == u64::MAX;
            if self.admitted.bytes <= safe_bytes && has_all_fitted {
                client.budget.safe_rank = candidate.rank;
            }
            let cell = candidate.cell;
            list_cells(candidate, client, index, &mut self.group);
            // Children come after their proxy, and are never admitted without it.
            let lacks_proxy = cell.is_in(self.left_out[cell.state.index()].cells);
            if !lacks_proxy && self.try_group(client, index) {
                // An orphaned proxy ranks with the best cell that it is shown for.
                if !cover.is_empty()
                    && let Some(orphan) = cover.proxy_above(client.entry(cell, index).key())
                    && tried_orphans.insert(orphan)
                {
                    self.try_orphan(orphan, client, index);
                }
                continue;
            }
            for &(id, cells) in &self.group {
                self.left_out[id.index()].cells |= cells;
            }
            if candidate.is_children() {
                self.left_out[cell.state.index()].parents |= cell.mask();
            }
        }
        let orphans = client.migration.as_ref().map_or(0, |it| it.orphans.len());
        for orphan in (0..orphans).filter(|it| !tried_orphans.contains(it)) {
            self.try_orphan(orphan, client, index);
        }
        client
            .budget
            .set_exceeded(self.admitted.bytes..self.admitted.least_that_fits_more);
        client.for_each_state(|client, id| client.set_over_budget(id, self.left_out[id.index()]));
    }

    /// All that ranks well above the last cut-off nearly always fits again. Admitting it as one group
    /// gives the same result with no sorting. Returns the rank at which the rest starts.
    fn admit_safe_ranks(&mut self, client: &Client, index: &ResidentIndex) -> Rank {
        let safe_rank = client.budget.safe_rank;
        self.group.clear();
        self.ranking
            .for_each(client, index, ChunkState::wanted, |rank, _, id, cells| {
                let cells = if rank < safe_rank { cells } else { 0 };
                match self.group.last_mut() {
                    Some(last) if last.0 == id => last.1 |= cells,
                    _ => self.group.push((id, cells)),
                }
            });
        if client.migration.is_none() && self.admitted.try_add(&self.group, client, index) {
            return safe_rank;
        }
        self.admitted.least_that_fits_more = u64::MAX;
        Rank::BEST
    }

    /// Admits `self.group` if it fits. Its cells' old revisions stay until the swap, if those fit too.
    #[inline]
    fn try_group(&mut self, client: &mut Client, index: &ResidentIndex) -> bool {
        let Some(migration) = &client.migration else {
            return self.admitted.try_add(&self.group, client, index);
        };
        let awaiting_revision_swap = self.group.iter().flat_map(|&(state, cells)| {
            let cells = cells & client.chunks[state].cut.awaiting_revision_swap();
            bits(cells).map(move |bit| ClientCell { state, bit })
        });
        let pairs: Vec<_> = awaiting_revision_swap
            .filter_map(|new| Some((new, *migration.predecessors.get(&new)?)))
            .collect();
        let old = pairs.iter().map(|(_, old)| (old.state, old.mask()));
        let both: Vec<_> = old.chain(self.group.iter().copied()).collect();
        if self.admitted.try_add(&both, client, index) {
            return true;
        }
        pairs
            .into_iter()
            .for_each(|(new, _)| client.drop_from_revision_swap(new));
        self.admitted.try_add(&self.group, client, index)
    }

    /// The orphan at `position` stays until the swap, if it fits.
    fn try_orphan(&mut self, position: usize, client: &mut Client, index: &ResidentIndex) {
        if let Some(mut migration) = client.migration.take() {
            let orphan = &mut migration.orphans[position];
            let alone = [(orphan.cell.state, orphan.cell.mask())];
            orphan.goes_at_once |= !self.admitted.try_add(&alone, client, index);
            client.migration = Some(migration);
        }
    }

    fn refill_queue(&mut self, client: &mut Client, index: &ResidentIndex) {
        let mut queue = std::mem::take(&mut client.queue);
        queue.clear();
        self.ranking.for_each(
            client,
            index,
            ChunkState::waiting,
            |rank, level, state, cells| {
                for bit in bits(cells) {
                    let cell = ClientCell { state, bit };
                    // A new revision's cells go early, since the swap waits for the last of them.
                    let awaits_swap = cell.is_in(client.chunks[state].cut.awaiting_revision_swap());
                    let rank = if awaits_swap {
                        rank.min(Rank::must_have(f32::MAX))
                    } else {
                        rank
                    };
                    queue.push_within(Candidate::cell(cell, rank, level), self.queue_length);
                }
            },
        );
        client.queue = queue;
        client.queue.sort();
    }
}

#[inline]
fn list_cells(
    candidate: Candidate,
    client: &Client,
    index: &ResidentIndex,
    group: &mut Vec<(StateId, CellMask)>,
) {
    group.clear();
    if candidate.is_children() {
        let children = index.children(client.chunks.index_cell(candidate.cell));
        group.extend(
            children.filter_map(|(chunk, cells)| Some((client.chunks.id_of(chunk)?, cells))),
        );
    } else {
        group.push((candidate.cell.state, candidate.cell.mask()));
    }
}

#[derive(PartialEq, Eq)]
enum ReasonToRank {
    /// Which cells fit must be chosen again.
    OverBudget,
    /// Only the order of the loads is out of date.
    StaleQueue,
}

impl Client {
    /// `None` if its last ranking still holds.
    #[inline]
    fn take_reason_to_rank(&mut self) -> Option<ReasonToRank> {
        let is_admission_stale = std::mem::take(&mut self.budget.is_admission_stale);
        let mut must_choose = false;
        if self.ledger.total(Account::Wanted) > self.budget.allowance {
            must_choose = is_admission_stale || !self.budget.leaves_out_the_same();
        } else if self.budget.clear_exceeded() {
            self.for_each_state(|client, id| client.set_over_budget(id, OverBudget::default()));
            self.queue.is_stale = true;
        }
        let is_queue_stale = std::mem::take(&mut self.queue.is_stale) || self.queue.needs_refill();
        if must_choose {
            Some(ReasonToRank::OverBudget)
        } else {
            is_queue_stale.then_some(ReasonToRank::StaleQueue)
        }
    }

    #[inline]
    fn set_over_budget(&mut self, id: StateId, over_budget: OverBudget) {
        if self.chunks[id].excluded.set_over_budget(over_budget) {
            self.chunks.mark_active_dirty(id);
        }
    }

    /// Cells that only lingered, and lost their room, are not to come back when there is more.
    fn stop_lingering_over_budget(&mut self, pass: &mut Pass<'_, impl Host>) {
        if self.timers.has_unload_delays() {
            self.for_each_state(|client, id| {
                let state = &mut client.chunks[id];
                let left_out = state.excluded.over_budget().cells;
                if state.interest.lingering() & left_out != 0 {
                    state.interest.stop_lingering(left_out);
                    client.chunks.mark_wanted_dirty(id);
                }
            });
            self.update_wanted(pass);
            // Only cells that were left out have gone, so the choice holds.
            self.budget.is_admission_stale = false;
        }
        if self
            .chunks
            .values()
            .all(|state| state.excluded.over_budget().cells == 0)
        {
            // An old revision's cells may still be over the allowance, until they are deactivated.
            self.budget.clear_exceeded();
        }
    }
}
