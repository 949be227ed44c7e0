//! A look from outside at what clients hold and want, for tools. It changes nothing.

use rustc_hash::FxHashMap;

use super::{
    ClientId, ObserverId, Scheduler,
    client::{Account, ChunkState},
    resident::ChunkId,
    tables::{CellMask, bits},
};
use crate::{Bounds, CellKey, NameId, Observer};

/// Where a cell stands. Of several clients' states, the one that comes first here is given.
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
type Sets = [CellMask; CellState::ALL.len()];

/// One cell; or in a coarse snapshot, up to 64 neighbours, with the key of one and the commonest state.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CellSnapshot {
    /// Which cell.
    pub key: CellKey,
    /// The box round its content.
    pub bounds: Bounds,
    /// Where it stands.
    pub state: CellState,
}

/// What [`Scheduler::snapshot`] found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// In no order.
    pub cells: Vec<CellSnapshot>,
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

/// A cell may be in several. The first counts.
fn sets_of(state: &ChunkState) -> Sets {
    let wanted = state.wanted() & !state.excluded.empty();
    let leaving = state.counted().only_lingering | !state.wanted();
    [
        wanted & state.excluded.unavailable(),
        state.sent.active() & !leaving,
        state.sent.held() & !state.sent.loaded(),
        state.waiting(),
        wanted & state.excluded.over_budget().cells,
        state.sent.active(),
        state.sent.held(),
    ]
}

impl Scheduler {
    /// The cells that one client, or any, holds or wants. It looks at each group of up to 64
    /// neighbours whose grid, HLOD level, layer and bounds `takes` accepts, and gives at most `most`
    /// entries. The time follows what is held, not the size of the world.
    pub fn snapshot(
        &self,
        client: Option<ClientId>,
        takes: impl Fn(NameId, u16, NameId, &Bounds) -> bool,
        most: usize,
    ) -> Snapshot {
        let mut chunks = FxHashMap::<ChunkId, Sets>::default();
        for client in self
            .clients
            .values()
            .filter(|it| client.is_none_or(|id| id == it.id))
        {
            for state in client.chunks.values().filter(|it| !it.is_retired) {
                let chunk = self.index.chunk(state.chunk);
                let grid = self.index.grid_level(chunk.grid_level).grid;
                if takes(grid, chunk.hlod_level, chunk.layer, &chunk.bounds) {
                    let all = chunks.entry(state.chunk).or_default();
                    (all.iter_mut().zip(sets_of(state))).for_each(|(all, own)| *all |= own);
                }
            }
        }
        let mut snapshot = Snapshot::default();
        for (&chunk, sets) in &mut chunks {
            let mut uncounted = self.index.chunk(chunk).present;
            for (set, count) in sets.iter_mut().zip(&mut snapshot.counts) {
                *set &= uncounted;
                uncounted &= !*set;
                *count += u64::from(set.count_ones());
            }
        }
        snapshot.is_coarse = snapshot.counts.iter().sum::<u64>() > most as u64;
        for (&chunk, sets) in &chunks {
            let chunk = self.index.chunk(chunk);
            let states = sets.iter().zip(CellState::ALL).filter(|it| *it.0 != 0);
            let describe = |bit, state| {
                let cell = self.index.cell(chunk, bit);
                let bounds = if snapshot.is_coarse {
                    chunk.bounds
                } else {
                    cell.bounds()
                };
                CellSnapshot {
                    key: cell.key(),
                    bounds,
                    state,
                }
            };
            if !snapshot.is_coarse {
                let cells = states.flat_map(|(&set, state)| bits(set).map(move |it| (it, state)));
                snapshot
                    .cells
                    .extend(cells.map(|(bit, state)| describe(bit, state)));
            } else if snapshot.cells.len() < most {
                let commonest = states.max_by_key(|it| it.0.count_ones());
                snapshot.cells.extend(
                    commonest.map(|(set, state)| describe(set.trailing_zeros() as u8, state)),
                );
            }
        }
        snapshot
    }

    /// `None` if there is no such client.
    pub fn demand(&self, id: ClientId) -> Option<Demand> {
        let client = self.client(id).ok()?;
        let is_shared = self.settings.overall.resident_bytes.is_some();
        let allowance = if is_shared {
            client.budget.allowance
        } else {
            client.budget.limit()
        };
        Some(Demand {
            wanted_bytes: client.ledger.total(Account::Wanted),
            allowance: Some(allowance).filter(|&bytes| bytes != u64::MAX),
        })
    }

    /// An observer as it was last placed; `None` if it has been removed.
    pub fn observer(&self, id: ObserverId) -> Option<Observer> {
        self.observers.client_of(id)?;
        let (movement, observer) = self.observers.get(id.slot)?;
        Some(Observer {
            position: movement.motion.position,
            velocity: movement.motion.velocity,
            shape: observer.shape,
            ..observer.settings.clone()
        })
    }
}
