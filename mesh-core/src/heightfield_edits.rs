//! The parts of a heightfield that were written to, as square tiles of `f32`. A write then costs its own
//! area, and not that of the whole grid.

use std::ops::Range;
use std::sync::Arc;

use crate::Samples;

const SIDE: usize = 64;

/// Clones of a heightfield share their tiles until one is written to.
type Tile = Arc<[f32; SIDE * SIDE]>;

/// Tiles that stand in for the samples under them.
#[derive(Clone, Debug, Default)]
pub(crate) struct EditedTiles {
    /// By row of tiles, then by column. A list reaches only as far as its last tile.
    rows: Vec<Vec<Option<Tile>>>,
}

/// The stretches of these columns that each lie in one tile.
fn stretches(columns: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let tiles = columns.start / SIDE..columns.end.div_ceil(SIDE);
    tiles.map(move |tile| columns.start.max(tile * SIDE)..columns.end.min((tile + 1) * SIDE))
}

fn index_in_tile(column: usize, row: usize) -> usize {
    row % SIDE * SIDE + column % SIDE
}

impl EditedTiles {
    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    #[inline]
    fn tile(&self, column: usize, row: usize) -> Option<&Tile> {
        self.rows.get(row / SIDE)?.get(column / SIDE)?.as_ref()
    }

    /// `None` where the original stands.
    #[inline]
    pub(crate) fn get(&self, column: usize, row: usize) -> Option<f32> {
        Some(self.tile(column, row)?[index_in_tile(column, row)])
    }

    /// Puts the edits over `out`, which has the originals of a row from `first_column` on.
    pub(crate) fn apply(&self, row: usize, first_column: usize, out: &mut [f32]) {
        for columns in stretches(first_column..first_column + out.len()) {
            if let Some(tile) = self.tile(columns.start, row) {
                let own = &tile[index_in_tile(columns.start, row)..][..columns.len()];
                out[columns.start - first_column..][..own.len()].copy_from_slice(own);
            }
        }
    }

    /// A new tile starts as a copy of `original`, which has `width` columns.
    pub(crate) fn write(
        &mut self,
        [first_column, row]: [usize; 2],
        values: &[f32],
        original: &Samples,
        width: usize,
    ) {
        let tiles = grown_to(&mut self.rows, row / SIDE);
        for columns in stretches(first_column..first_column + values.len()) {
            let [left, top] = [columns.start, row].map(|at| at - at % SIDE);
            let tile = grown_to(tiles, left / SIDE).get_or_insert_with(|| {
                // What lies past the grid's edge is never read.
                let index = |at: usize| (top + at / SIDE) * width + left + at % SIDE;
                let last = original.len() - 1;
                Arc::new(std::array::from_fn(|at| original.get(index(at).min(last))))
            });
            let new = &values[columns.start - first_column..][..columns.len()];
            Arc::make_mut(tile)[index_in_tile(columns.start, row)..][..new.len()]
                .copy_from_slice(new);
        }
    }
}

fn grown_to<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    list.resize_with(list.len().max(index + 1), T::default);
    &mut list[index]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Heightfield;

    #[test]
    fn a_written_heightfield_reads_as_a_plain_array_would_and_its_clone_is_left_alone() {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let [columns, rows] = [(); 2].map(|()| random.usize(1..200));
            let first: Vec<_> = (0..columns * rows).map(|_| random.u16(..)).collect();
            let mut expected: Vec<_> = first.iter().copied().map(f32::from).collect();
            let original = Heightfield::new(columns, rows, Samples::U16(first.clone())).unwrap();
            let mut field = original.clone();
            for _ in 0..10 {
                let (row, start) = (random.usize(..rows), random.usize(..columns));
                let values: Vec<_> = (start..random.usize(start..=columns))
                    .map(|_| random.f32())
                    .collect();
                field.write_row(row, start, &values);
                expected[row * columns + start..][..values.len()].copy_from_slice(&values);
                assert_eq!(
                    field.samples(),
                    &Samples::F32(expected.clone()),
                    "seed {seed}"
                );
                let rest = field.part([start, row], [columns - start, 1]).unwrap();
                let wanted = expected[row * columns + start..(row + 1) * columns].to_vec();
                assert_eq!(rest.samples(), &Samples::F32(wanted), "seed {seed}");
            }
            let read = (0..columns * rows).map(|at| field.get(at % columns, at / columns));
            assert!(read.eq(expected), "seed {seed}");
            assert_eq!(original.samples(), &Samples::U16(first));
        }
    }

    #[test]
    fn a_write_copies_only_the_tiles_under_it() {
        let (original, mut edits) = (Samples::U16(vec![0; 1000 * 1000]), EditedTiles::default());
        edits.write([500, 700], &[1.0; 20], &original, 1000);
        assert_eq!(edits.rows.iter().flatten().flatten().count(), 2);
    }
}
