//! Chooses which wanted cells fit a client's allowance, and ranks those that wait.
//!
//! The choice is made again only when observers move or the allowance changes, never because of an
//! ack, so a client at rest always settles.

use rustc_hash::FxHashSet;
use slab::Slab;

use super::{
    Host,
    bits::places,
    chunk::CELLS,
    client::{Client, Pass},
    holding::{Holding, Slot},
    ledger::Account,
    observer::Observer,
    queue::Candidate,
};
use crate::ContentHash;

/// Buffers that all clients share.
#[derive(Default)]
pub(super) struct Admission {
    /// For each holding, its cells' distances to the nearest observer.
    distances: Vec<[f32; CELLS]>,
    ranked: Vec<Candidate>,
    assets: FxHashSet<ContentHash>,
}

impl Admission {
    /// Leaves the client's queue in order, and its wanted cells within its allowance.
    #[inline]
    pub(super) fn admit(
        &mut self,
        client: &mut Client,
        observers: &Slab<Observer>,
        pass: &mut Pass<'_, impl Host>,
    ) {
        let wants_changed = std::mem::take(&mut client.wants_changed);
        if client.ledger.total(Account::Wanted) > client.allowance {
            let still_holds = client
                .binding
                .as_ref()
                .is_some_and(|same| same.contains(&client.allowance));
            if wants_changed || !still_holds {
                self.rank(client, observers, pass, |holding| {
                    holding.wanted & !holding.refused
                });
                self.ration(client, pass);
                return self.requeue(client);
            }
        } else if client.binding.take().is_some() {
            client
                .holdings
                .iter_mut()
                .for_each(|(_, holding)| holding.denied = 0);
            client.queue.is_stale = true;
        }
        if client.queue.is_stale {
            self.rank(client, observers, pass, Holding::waiting);
            self.requeue(client);
        }
        client.queue.sort();
    }

    /// Puts the cells that `select` picks into `self.ranked`, best first.
    fn rank<H>(
        &mut self,
        client: &Client,
        observers: &Slab<Observer>,
        pass: &Pass<'_, H>,
        select: impl Fn(&Holding) -> u64,
    ) {
        self.distances.resize(
            self.distances.len().max(client.holdings.capacity()),
            [0.0; CELLS],
        );
        for (place, _) in client
            .holdings
            .iter()
            .filter(|(_, holding)| select(holding) != 0)
        {
            self.distances[place] = [f32::INFINITY; CELLS];
        }
        for view in client
            .observers
            .iter()
            .flat_map(|&place| &observers[place as usize].views)
        {
            for patch in view.patches.iter().filter(|patch| patch.mask != 0) {
                for cell in places(patch.mask & select(&client.holdings[patch.holding as usize])) {
                    let nearest = &mut self.distances[patch.holding as usize][cell as usize];
                    *nearest =
                        nearest.min(pass.atlas.chunk(patch.chunk).distance(cell, view.anchor));
                }
            }
        }
        self.ranked.clear();
        for (index, holding) in &client.holdings {
            for place in places(select(holding)) {
                let chunk = pass.atlas.chunk(holding.chunk);
                let reach = &pass.reaches[chunk.grid as usize];
                let slot = Slot {
                    holding: index as u32,
                    place,
                };
                let mut distance = self.distances[index][place as usize];
                // Priority is for cells that may be in range, not for those that are merely kept.
                let may_be_in_range = f64::from(distance) <= 1.0001 * reach.enter;
                let priority = if may_be_in_range {
                    pass.atlas.priority(chunk, place)
                } else {
                    i32::MIN
                };
                // A held cell counts as a little nearer, so that near-equals do not trade places.
                if holding.held & slot.bit() != 0 {
                    distance = (distance - reach.slack as f32).max(0.0);
                }
                self.ranked.push(Candidate::new(slot, priority, distance));
            }
        }
        self.ranked.sort_unstable();
    }

    /// Admits the ranked cells in turn, passing over any that does not fit, and evicts the rest.
    fn ration(&mut self, client: &mut Client, pass: &mut Pass<'_, impl Host>) {
        client
            .holdings
            .iter_mut()
            .for_each(|(_, holding)| holding.denied = 0);
        self.assets.clear();
        let (mut spent, mut first_change) = (0_u64, u64::MAX);
        for &Candidate { slot, .. } in &self.ranked {
            let holding = &mut client.holdings[slot.holding as usize];
            let cargo = pass
                .atlas
                .cargo(pass.atlas.chunk(holding.chunk), slot.place);
            let total =
                spent.saturating_add(cargo.bytes(|asset| !self.assets.contains(&asset.hash)));
            if total <= client.allowance {
                spent = total;
                self.assets.extend(cargo.assets().map(|asset| asset.hash));
            } else {
                holding.denied |= slot.bit();
                first_change = first_change.min(total);
            }
        }
        client.binding = Some(spent..first_change);
        for place in 0..client.holdings.capacity() {
            match client
                .holdings
                .get(place)
                .map_or(0, |holding| holding.held & holding.denied)
            {
                0 => {}
                evicted => client.unload(place as u32, evicted, pass),
            }
        }
    }

    fn requeue(&self, client: &mut Client) {
        let holdings = &client.holdings;
        let waits =
            |it: &Candidate| holdings[it.slot.holding as usize].waiting() & it.slot.bit() != 0;
        client
            .queue
            .refill(self.ranked.iter().copied().filter(waits));
    }
}
