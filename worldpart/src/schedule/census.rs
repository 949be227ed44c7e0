//! A look from outside at what clients hold and want, for tools. It changes nothing.

use rustc_hash::FxHashMap;

use super::{ClientId, ObserverId, Scheduler, bits::places, holding::Holding, ledger::Account};
use crate::{Bounds, CellKey, NameId, Observer};

/// Where a cell stands. Of several clients' states, the one that comes first here is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CellState {
    /// Wanted, but damaged, too large, or failed by the client.
    Failed,
    /// Shown, and wanted.
    Active,
    /// Sent, and not yet acked.
    Loading,
    /// To be sent.
    Queued,
    /// Wanted, but the budget is spent on better cells.
    OverBudget,
    /// Shown, until its unload delay has passed.
    Leaving,
    /// Held, but not shown.
    Hidden,
}

impl CellState {
    /// In order.
    pub const ALL: [Self; 7] = [
        Self::Failed,
        Self::Active,
        Self::Loading,
        Self::Queued,
        Self::OverBudget,
        Self::Leaving,
        Self::Hidden,
    ];
}

/// The cells of a chunk in each of [`CellState::ALL`].
type Sets = [u64; CellState::ALL.len()];

/// One cell; or in a coarse census, up to 64 neighbours, with the key of one and the commonest state.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sighting {
    /// Which cell.
    pub key: CellKey,
    /// The box round its content.
    pub bounds: Bounds,
    /// Where it stands.
    pub state: CellState,
}

/// What [`Scheduler::census`] found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Census {
    /// In no order.
    pub sightings: Vec<Sighting>,
    /// There were too many cells to list each one.
    pub is_coarse: bool,
    /// How many cells are in each of [`CellState::ALL`].
    pub counts: [u64; CellState::ALL.len()],
}

/// One client's side of the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Demand {
    /// The bytes of all that its observers want.
    pub wanted_bytes: u64,
    /// Its budget, or its share of the overall one if that is less.
    pub allowance: Option<u64>,
}

fn sets_of(holding: &Holding) -> Sets {
    let (wanted, leaving) = (
        holding.wanted & !holding.void,
        holding.spare | !holding.wanted,
    );
    [
        wanted & holding.unavailable(),
        holding.active & !leaving,
        holding.held & !holding.loaded(),
        holding.waiting(),
        wanted & holding.denied,
        holding.active,
        holding.held,
    ]
}

impl Scheduler {
    /// The cells that one client, or any, holds or wants. It looks at each group of up to 64
    /// neighbours whose grid, HLOD level, layer and bounds `takes` accepts, and gives at most `most`
    /// sightings. The time follows what is held, not the size of the world.
    pub fn census(
        &self,
        client: Option<ClientId>,
        takes: impl Fn(NameId, u16, NameId, &Bounds) -> bool,
        most: usize,
    ) -> Census {
        let mut chunks = FxHashMap::<u32, Sets>::default();
        let clients = self.clients.iter().map(|(_, it)| it);
        for client in clients.filter(|it| client.is_none_or(|id| id == it.id)) {
            for (_, holding) in client.holdings.iter().filter(|(_, it)| !it.is_retired) {
                let chunk = self.atlas.chunk(holding.chunk);
                let grid = self.atlas.tiers[usize::from(chunk.tier)].grid;
                if takes(grid, chunk.level, chunk.layer, &chunk.bounds) {
                    let all = chunks.entry(holding.chunk).or_default();
                    (all.iter_mut().zip(sets_of(holding))).for_each(|(all, own)| *all |= own);
                }
            }
        }
        let mut census = Census::default();
        for (&chunk, sets) in &mut chunks {
            let mut untold = self.atlas.chunk(chunk).present;
            for (set, count) in sets.iter_mut().zip(&mut census.counts) {
                *set &= untold;
                untold &= !*set;
                *count += u64::from(set.count_ones());
            }
        }
        census.is_coarse = census.counts.iter().sum::<u64>() > most as u64;
        for (&chunk, sets) in &chunks {
            let chunk = self.atlas.chunk(chunk);
            let states = sets.iter().zip(CellState::ALL).filter(|it| *it.0 != 0);
            let sight = |place, state| {
                let cell = self.atlas.cell(chunk, place);
                let bounds = if census.is_coarse {
                    chunk.bounds
                } else {
                    cell.bounds()
                };
                Sighting {
                    key: cell.key(),
                    bounds,
                    state,
                }
            };
            if !census.is_coarse {
                let cells = states.flat_map(|(&set, state)| places(set).map(move |it| (it, state)));
                census
                    .sightings
                    .extend(cells.map(|(place, state)| sight(place, state)));
            } else if census.sightings.len() < most {
                let commonest = states.max_by_key(|it| it.0.count_ones());
                census
                    .sightings
                    .extend(commonest.map(|(set, state)| sight(set.trailing_zeros() as u8, state)));
            }
        }
        census
    }

    /// `None` if there is no such client.
    pub fn demand(&self, id: ClientId) -> Option<Demand> {
        let client = self.client(id).ok()?;
        let is_shared = self.settings.overall.resident_bytes.is_some();
        let allowance = if is_shared {
            client.allowance
        } else {
            client.budget
        };
        Some(Demand {
            wanted_bytes: client.ledger.total(Account::Wanted),
            allowance: Some(allowance).filter(|&bytes| bytes != u64::MAX),
        })
    }

    /// An observer as it was last placed; `None` if it has been removed.
    pub fn observer(&self, id: ObserverId) -> Option<Observer> {
        self.trackers.client_of(id)?;
        let (mover, tracker) = self.trackers.find(id)?;
        Some(Observer {
            position: mover.motion.position,
            velocity: mover.motion.velocity,
            shape: tracker.shape,
            ..tracker.observer.clone()
        })
    }
}
