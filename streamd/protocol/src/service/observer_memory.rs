//! Bounds the memory of all observers together, from an estimate made before each is placed.

use openacre_worldpart::{Grid, Observer, Shape, World};

/// For the observers of all clients.
const MAX_BYTES: u64 = 2 << 30;
/// An observer's own records, with the longest id.
const FIXED_BYTES: f64 = 1024.0;
/// The scheduler lists the cells round an observer in runs of 64, at 48 bytes a run.
const BYTES_PER_CELL: f64 = 0.75;

/// What the scheduler keeps for an observer, at most, in a world with one cell to a square.
pub(super) fn estimate(observer: &Observer, world: &World) -> u64 {
    let speed = observer
        .velocity
        .iter()
        .map(|it| it * it)
        .sum::<f64>()
        .sqrt();
    let cells_in_reach = |grid: &Grid, level: u16| {
        let size = grid.cell_size_at(level);
        let in_cells = |metres: f64| (metres / size).min(Grid::MAX_RANGE_IN_CELLS);
        let range = match observer.shape {
            Shape::Volume { size: [x, _, z] } => x.max(z) / 2.0,
            _ => grid.range_at(level) * observer.range_scale + speed * observer.range_growth,
        };
        // Runs on the rim stick out by up to their own side.
        let radius = in_cells(range) + in_cells(speed * observer.look_ahead) + 8.0;
        (2.0 * radius).powi(2)
    };
    let grids = world.grids().iter();
    let cells =
        grids.flat_map(|grid| (0..=grid.hlod_levels).map(move |it| cells_in_reach(grid, it)));
    (FIXED_BYTES + BYTES_PER_CELL * cells.sum::<f64>().min(world.cell_count() as f64)) as u64
}

/// Whether a client may go from `before` bytes to `after`, when all together have `total`. It may take
/// no more than it leaves, so no client takes it all.
pub(super) fn may_grow(before: u64, after: u64, total: u64) -> bool {
    after <= before || after <= MAX_BYTES.saturating_sub(total - before + after)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_client_leaves_as_much_as_it_takes_and_may_always_shrink() {
        assert!(may_grow(0, 1 << 30, 0) && !may_grow(0, (1 << 30) + 1, 0));
        assert!(may_grow(0, 1 << 29, 1 << 30) && !may_grow(1, (1 << 29) + 2, 1 << 30));
        assert!(may_grow(1 << 30, 1 << 29, 2 << 30));
    }
}
