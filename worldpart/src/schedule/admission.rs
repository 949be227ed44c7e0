//! Chooses which wanted cells fit a client's allowance, and queues those that wait.
//!
//! The choice is made again only when observers move or the allowance changes, never because of an
//! ack, so a client at rest always settles.

use rustc_hash::FxHashSet;

use super::{
    Host,
    atlas::Atlas,
    bits::places,
    chunk::CELLS,
    client::{Client, Pass},
    family::Spot,
    holding::{Holding, Slot},
    ledger::Account,
    queue::{Candidate, Rank},
    ranking::Ranking,
    tracker::Trackers,
};
use crate::ContentHash;

/// With a limit on steps, a queue keeps only about this many of its best cells, which bounds its memory
/// and the time to sort it. The rest are ranked again when those have gone.
const QUEUE_LENGTH: usize = 8192;

/// Buffers that all clients share.
#[derive(Default)]
pub(super) struct Admission {
    queue_length: usize,
    ranking: Ranking,
    candidates: Vec<Candidate>,
    basket: Basket,
    /// The holdings and cells of one candidate.
    parts: Vec<(u32, u64)>,
    /// Each holding's denied and coarse cells, while they are being chosen.
    verdicts: Vec<[u64; 2]>,
}

/// A ranking that ran out of steps. What the client wants stays as it is until that ends.
pub(super) struct UnfinishedRanking(Ranking);

/// What has been admitted so far.
#[derive(Default)]
struct Basket {
    spent: u64,
    /// The least allowance at which something that did not fit would have.
    first_change: u64,
    assets: FxHashSet<ContentHash>,
    added: Vec<ContentHash>,
}

impl Basket {
    /// Takes all of the cells, or none if they do not fit.
    #[inline]
    fn take(&mut self, parts: &[(u32, u64)], client: &Client, atlas: &Atlas) -> bool {
        let mut total = self.spent;
        self.added.clear();
        for &(holding, cells) in parts {
            let holding = &client.holdings[holding as usize];
            let chunk = atlas.chunk(holding.chunk);
            let cells = cells & holding.counted;
            let plain = match chunk.channels[1] & !client.channels.bits() {
                0 => cells & !chunk.with_assets,
                _ => 0,
            };
            let cost = |place: u8| u64::from(chunk.costs[place as usize % CELLS]);
            total = total.saturating_add(places(plain).map(cost).sum());
            for place in places(cells & !plain) {
                let bytes = atlas.cargo(chunk, place, client.channels).bytes(|asset| {
                    let is_new = self.assets.insert(asset.hash);
                    self.added.extend(is_new.then_some(asset.hash));
                    is_new
                });
                total = total.saturating_add(bytes);
            }
        }
        if total <= client.allowance {
            self.spent = total;
        } else {
            self.first_change = self.first_change.min(total);
            self.added.iter().for_each(|it| _ = self.assets.remove(it));
        }
        total <= client.allowance
    }
}

impl Admission {
    pub(super) fn new(has_limit_on_steps: bool) -> Self {
        Self {
            queue_length: if has_limit_on_steps {
                QUEUE_LENGTH
            } else {
                usize::MAX
            },
            ..Self::default()
        }
    }

    /// Leaves the client's queue in order, and its wanted cells within its allowance; unless `steps`
    /// are too few, and it returns how far it has come.
    #[inline]
    pub(super) fn admit(
        &mut self,
        client: &mut Client,
        trackers: &Trackers,
        steps: usize,
        pass: &mut Pass<'_, impl Host>,
    ) -> Option<UnfinishedRanking> {
        match client.backlog.as_mut().and_then(|it| it.ranking.take()) {
            Some(UnfinishedRanking(ranking)) => self.ranking = ranking,
            None => match client.take_need_for_ranking() {
                Some(binds) => self.ranking.start(client, pass.atlas, binds),
                None => {
                    client.queue.sort();
                    return None;
                }
            },
        }
        if !self.ranking.advance(client, trackers, pass.atlas, steps) {
            return Some(UnfinishedRanking(std::mem::take(&mut self.ranking)));
        }
        // Input that came between the passes of this ranking calls for another.
        let (wants_changed, is_stale) = (client.wants_changed, client.queue.is_stale);
        let has_new_allowance = client.allowance != self.ranking.allowance;
        if self.ranking.binds {
            self.ration(client, pass.atlas);
            self.requeue(client, pass.atlas);
            client.give_up_denied_lingering(pass);
        } else {
            self.requeue(client, pass.atlas);
        }
        client.wants_changed |= wants_changed || is_stale || has_new_allowance;
        client.queue.is_stale |= is_stale;
        None
    }

    /// Admits the ranked candidates in turn, passing over any that does not fit.
    fn ration(&mut self, client: &mut Client, atlas: &Atlas) {
        self.verdicts.clear();
        self.verdicts.resize(client.holdings.extent(), [0; 2]);
        self.basket.assets.clear();
        (self.basket.spent, self.basket.first_change) = (0, u64::MAX);
        let from = self.take_the_sure(client, atlas);
        self.ranking.list(from, client, &mut self.candidates);
        client.sure_rank = from;
        let sure_bytes = client.allowance - client.allowance / 16;
        for index in 0..self.candidates.len() {
            let candidate = self.candidates[index];
            if self.basket.spent <= sure_bytes && self.basket.first_change == u64::MAX {
                client.sure_rank = candidate.rank;
            }
            let slot = candidate.slot;
            list_parts(candidate, client, atlas, &mut self.parts);
            let has_parent = self.verdicts[slot.holding as usize][0] & slot.bit() == 0;
            if has_parent && self.take_with_old_cells(client, atlas) {
                continue;
            }
            for &(holding, cells) in &self.parts {
                self.verdicts[holding as usize][0] |= cells;
            }
            if candidate.is_family() {
                self.verdicts[slot.holding as usize][1] |= slot.bit();
            }
        }
        if let Some(mut revising) = client.revising.take() {
            for (old, is_dismissed) in &mut revising.orphans {
                *is_dismissed |= !self.basket.take(&[(old.holding, old.bit())], client, atlas);
            }
            client.revising = Some(revising);
        }
        client.binding = Some(self.basket.spent..self.basket.first_change);
        client.for_each_holding(|it, place| it.set_verdict(place, self.verdicts[place as usize]));
    }

    /// All that ranks well above the last cut nearly always fits again. Taking it in one lot gives
    /// the same result with no sorting. Returns the rank at which the rest starts.
    fn take_the_sure(&mut self, client: &Client, atlas: &Atlas) -> Rank {
        self.parts.clear();
        let wanted = |holding: &Holding| holding.wanted;
        self.ranking
            .for_each(client, atlas, wanted, |rank, _, holding, cells| {
                let cells = if rank < client.sure_rank { cells } else { 0 };
                match self.parts.last_mut() {
                    Some(last) if last.0 == holding => last.1 |= cells,
                    _ => self.parts.push((holding, cells)),
                }
            });
        if client.revising.is_none() && self.basket.take(&self.parts, client, atlas) {
            return client.sure_rank;
        }
        self.basket.first_change = u64::MAX;
        Rank::BEST
    }

    /// Takes the cells in `self.parts`. Their old revisions stay until the swap, if those fit too.
    #[inline]
    fn take_with_old_cells(&mut self, client: &mut Client, atlas: &Atlas) -> bool {
        let Some(revising) = &client.revising else {
            return self.basket.take(&self.parts, client, atlas);
        };
        let standing = self.parts.iter().flat_map(|&(holding, cells)| {
            let standing = cells & client.holdings[holding as usize].standing;
            places(standing).map(move |place| Slot { holding, place })
        });
        let pairs: Vec<_> = standing
            .filter_map(|new| Some((new, *revising.predecessors.get(&new)?)))
            .collect();
        let old = pairs.iter().map(|(_, old)| (old.holding, old.bit()));
        let both: Vec<_> = old.chain(self.parts.iter().copied()).collect();
        if self.basket.take(&both, client, atlas) {
            return true;
        }
        pairs
            .into_iter()
            .for_each(|(new, _)| client.stop_standing(new));
        self.basket.take(&self.parts, client, atlas)
    }

    fn requeue(&mut self, client: &mut Client, atlas: &Atlas) {
        let mut queue = std::mem::take(&mut client.queue);
        queue.clear();
        self.ranking.for_each(
            client,
            atlas,
            Holding::waiting,
            |rank, level, holding, cells| {
                for place in places(cells) {
                    // A new revision's cells go first, since they all wait for the last of them.
                    let rank = match client.holdings[holding as usize].standing >> place & 1 {
                        0 => rank,
                        _ => rank.min(Rank::must_have(f32::MAX)),
                    };
                    let candidate = Candidate::cell(Slot { holding, place }, rank, level);
                    queue.push_within(candidate, self.queue_length);
                }
            },
        );
        client.queue = queue;
        client.queue.sort();
    }
}

#[inline]
fn list_parts(candidate: Candidate, client: &Client, atlas: &Atlas, parts: &mut Vec<(u32, u64)>) {
    let Slot { holding, place } = candidate.slot;
    parts.clear();
    if candidate.is_family() {
        let chunk = client.holdings[holding as usize].chunk;
        let children = atlas.children(Spot { chunk, place });
        parts
            .extend(children.filter_map(|(chunk, cells)| Some((client.holding_of(chunk)?, cells))));
    } else {
        parts.push((holding, 1 << place));
    }
}

impl Client {
    /// `None` if its last ranking still holds; otherwise, whether its allowance binds.
    #[inline]
    fn take_need_for_ranking(&mut self) -> Option<bool> {
        let wants_changed = std::mem::take(&mut self.wants_changed);
        let mut must_ration = false;
        if self.ledger.total(Account::Wanted) > self.allowance {
            let still_holds =
                (self.binding.as_ref()).is_some_and(|same| same.contains(&self.allowance));
            must_ration = wants_changed || !still_holds;
        } else if self.binding.take().is_some() {
            self.for_each_holding(|client, place| client.set_verdict(place, [0; 2]));
            self.queue.is_stale = true;
        }
        let is_stale = std::mem::take(&mut self.queue.is_stale) || self.queue.needs_refill();
        (must_ration || is_stale).then_some(must_ration)
    }

    /// What it wants is about to change under a ranking that has not ended.
    pub(super) fn cancel_ranking(&mut self) {
        if (self.backlog.as_mut().and_then(|it| it.ranking.take())).is_some() {
            (self.wants_changed, self.queue.is_stale) = (true, true);
        }
    }

    #[inline]
    fn set_verdict(&mut self, place: u32, [denied, coarse]: [u64; 2]) {
        let holding = &mut self.holdings[place as usize];
        if (holding.denied, holding.coarse) != (denied, coarse) {
            (holding.denied, holding.coarse) = (denied, coarse);
            self.mark_unshown(place);
        }
    }

    /// Cells that only lingered, and lost their room, are not to come back when there is more.
    fn give_up_denied_lingering(&mut self, pass: &mut Pass<'_, impl Host>) {
        if !self.departures.is_empty() {
            self.for_each_holding(|client, place| {
                let holding = &mut client.holdings[place as usize];
                if holding.lingering_cells() & holding.denied != 0 {
                    holding.stop_lingering(holding.denied);
                    client.touch(place);
                }
            });
            self.take_stock(pass);
            // Only cells that were denied have gone, so the choice stands.
            self.wants_changed = false;
        }
        if self.holdings.iter().all(|(_, holding)| holding.denied == 0) {
            // An old revision's cells may still be over the allowance, until they are dismissed.
            self.binding = None;
        }
    }
}
