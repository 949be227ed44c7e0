//! Bounds the memory of all observers together, from an estimate made before each is placed.

use openacre_worldpart::{ContentHash, Grid, Observer, Shape, World};

/// For the observers of all clients.
const MAX_BYTES: u64 = 2 << 30;
/// An observer's own records, with the longest id.
const FIXED_BYTES: f64 = 1024.0;
/// The scheduler lists the cells round an observer in chunks of 64, at 48 bytes a chunk.
const BYTES_PER_LISTED_CELL: f64 = 0.75;
/// The state and the ranks of a cell that a client wants, however many of its observers do.
const BYTES_PER_WANTED_CELL: u64 = 24;

/// All that an estimate depends on. A move at the same speed changes none of it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Reach {
    world: ContentHash,
    /// Half the longer horizontal side, if the observer is a volume.
    half_volume: Option<f64>,
    range_scale: f64,
    /// These two are in metres, at its speed.
    range_growth: f64,
    look_ahead: f64,
}

/// What the scheduler keeps for one observer, in a world with one cell to a square.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    reach: Reach,
    own_bytes: u64,
    wanted_cells: u64,
}

impl Estimate {
    /// For the observer as it is now, given its last estimate or the default.
    pub(super) fn updated(self, observer: &Observer, world: &World) -> Self {
        let speed = observer
            .velocity
            .iter()
            .map(|it| it * it)
            .sum::<f64>()
            .sqrt();
        let reach = Reach {
            world: world.hash(),
            half_volume: match observer.shape {
                Shape::Volume { size: [x, _, z] } => Some(x.max(z) / 2.0),
                _ => None,
            },
            range_scale: observer.range_scale,
            range_growth: speed * observer.range_growth,
            look_ahead: speed * observer.look_ahead,
        };
        if reach == self.reach {
            self
        } else {
            Self::of(reach, world)
        }
    }

    fn of(reach: Reach, world: &World) -> Self {
        let (mut listed, mut wanted) = (0.0, 0.0);
        for grid in world.grids() {
            for level in 0..=grid.hlod_levels {
                let size = grid.cell_size_at(level);
                let in_cells = |metres: f64| (metres / size).min(Grid::MAX_RANGE_IN_CELLS);
                let usual = grid.range_at(level) * reach.range_scale + reach.range_growth;
                let range = reach.half_volume.unwrap_or(usual);
                let side = 2.0 * (in_cells(range) + in_cells(reach.look_ahead));
                wanted += side * side;
                // Chunks on the edge stick out by up to their own side.
                listed += (side + 16.0).powi(2);
            }
        }
        let listed = listed.min(world.cell_count() as f64);
        Self {
            reach,
            own_bytes: (FIXED_BYTES + BYTES_PER_LISTED_CELL * listed) as u64,
            wanted_cells: wanted as u64,
        }
    }
}

/// The sum over one client's observers.
#[derive(Clone, Copy, Default)]
pub(super) struct ClientMemory {
    own_bytes: u64,
    wanted_cells: u64,
    /// Its part of the total.
    pub(super) charged: u64,
}

impl ClientMemory {
    /// What it would be if one observer went from `before` to `after`.
    pub(super) fn with(self, before: Estimate, after: Estimate, world: &World) -> Self {
        let own_bytes = self.own_bytes - before.own_bytes + after.own_bytes;
        let wanted_cells = self.wanted_cells - before.wanted_cells + after.wanted_cells;
        let charged = own_bytes + BYTES_PER_WANTED_CELL * wanted_cells.min(world.cell_count());
        Self {
            own_bytes,
            wanted_cells,
            charged,
        }
    }

    /// A client may take no more than it leaves of the `total`, so no client takes it all.
    pub(super) fn may_become(self, next: Self, total: u64) -> bool {
        let left = MAX_BYTES.saturating_sub(total - self.charged + next.charged);
        next.charged <= self.charged.max(left)
    }

    pub(super) fn replace(&mut self, next: Self, total: &mut u64) {
        *total = *total - self.charged + next.charged;
        *self = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_client_leaves_as_much_as_it_takes_and_may_always_shrink() {
        let of = |charged| ClientMemory {
            charged,
            ..ClientMemory::default()
        };
        let may_grow = |before, after, total| of(before).may_become(of(after), total);
        assert!(may_grow(0, 1 << 30, 0) && !may_grow(0, (1 << 30) + 1, 0));
        assert!(may_grow(0, 1 << 29, 1 << 30) && !may_grow(1, (1 << 29) + 2, 1 << 30));
        assert!(may_grow(1 << 30, 1 << 29, 2 << 30));
    }
}
