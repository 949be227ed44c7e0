//! Fills voids with a membrane stretched over their rims: Laplace's equation, solved coarse to fine.
//!
//! Each new height is a mean of others, so none can lie outside the range of the real ones.

use super::tile::Sample;

/// Smoothing passes at full size. Each coarser level has a quarter of the samples and gets twice as many.
const FINE_SWEEPS: usize = 12;
const MAX_SWEEPS: usize = 400;

/// One bit for each sample. It takes no memory until one is set.
pub(super) struct VoidMask {
    words: Vec<u64>,
    length: usize,
}

impl VoidMask {
    pub(super) fn none(length: usize) -> Self {
        Self {
            words: Vec::new(),
            length,
        }
    }

    #[inline]
    pub(super) fn get(&self, at: usize) -> bool {
        self.words
            .get(at / 64)
            .is_some_and(|word| word >> (at % 64) & 1 == 1)
    }

    pub(super) fn set(&mut self, at: usize) {
        if self.words.is_empty() {
            self.words = vec![0; self.length.div_ceil(64)];
        }
        self.words[at / 64] |= 1 << (at % 64);
    }

    pub(super) fn invert(&mut self) {
        self.words.resize(self.length.div_ceil(64), 0);
        self.words.iter_mut().for_each(|word| *word = !*word);
        if let (Some(last), used @ 1..) = (self.words.last_mut(), self.length % 64) {
            *last &= (1 << used) - 1;
        }
    }

    /// The same voids, each at the index that `to` gives for its column and row.
    pub(super) fn moved(&self, columns: usize, to: impl Fn(usize, usize) -> usize) -> Self {
        let mut moved = Self::none(self.length);
        self.for_each(columns, |_, column, row| moved.set(to(column, row)));
        moved
    }

    pub(super) fn count(&self) -> usize {
        self.words
            .iter()
            .map(|word| word.count_ones() as usize)
            .sum()
    }

    pub(super) fn into_words(self) -> Vec<u64> {
        self.words
    }

    /// Visits the index, column and row of each void, in order.
    fn for_each(&self, columns: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let (mut row, mut row_start) = (0, 0);
        for (index, &word) in self.words.iter().enumerate() {
            let mut left = word;
            while left != 0 {
                let at = index * 64 + left.trailing_zeros() as usize;
                while at >= row_start + columns {
                    (row, row_start) = (row + 1, row_start + columns);
                }
                visit(at, at - row_start, row);
                left &= left - 1;
            }
        }
    }
}

/// At least one sample must be known.
pub(super) fn fill<T: Sample>(values: &mut [T], columns: usize, voids: &VoidMask) {
    fill_level(values, columns, voids, FINE_SWEEPS);
}

fn fill_level<T: Sample>(values: &mut [T], columns: usize, voids: &VoidMask, sweeps: usize) {
    if voids.count() == 0 {
        return;
    }
    let rows = values.len() / columns;
    let (mut coarse, coarse_voids) = halve(values, columns, voids);
    let width = columns.div_ceil(2);
    fill_level(
        &mut coarse,
        width,
        &coarse_voids,
        (sweeps * 2).min(MAX_SWEEPS),
    );

    // A fine sample lies a quarter of the way from its coarse one to the next nearest.
    let nearest_two = |at: usize, count: usize| {
        [
            at / 2,
            (at / 2 + at % 2 * 2)
                .saturating_sub(1)
                .min(count.div_ceil(2) - 1),
        ]
    };
    let mix = |near: f32, far: f32| near + (far - near) * 0.25;
    voids.for_each(columns, |at, column, row| {
        let [near, far] = nearest_two(column, columns);
        let [own, other] = nearest_two(row, rows)
            .map(|row| mix(coarse[row * width + near], coarse[row * width + far]));
        values[at] = T::nearest(mix(own, other));
    });
    for _ in 0..sweeps {
        voids.for_each(columns, |at, column, row| {
            let beside = |exists: bool, other: usize| -> f32 {
                values[if exists { other } else { at }].into()
            };
            let across =
                beside(column > 0, at.wrapping_sub(1)) + beside(column + 1 < columns, at + 1);
            let along =
                beside(row > 0, at.wrapping_sub(columns)) + beside(row + 1 < rows, at + columns);
            values[at] = T::nearest((across + along) * 0.25);
        });
    }
}

/// The mean of the known samples in each square of four.
fn halve<T: Sample>(values: &[T], columns: usize, voids: &VoidMask) -> (Vec<f32>, VoidMask) {
    let rows = values.len() / columns;
    let count = columns.div_ceil(2) * rows.div_ceil(2);
    let (mut coarse, mut coarse_voids) = (Vec::with_capacity(count), VoidMask::none(count));
    for top in (0..rows).step_by(2) {
        let bottom = (top + 1).min(rows - 1);
        for left in (0..columns).step_by(2) {
            let right = (left + 1).min(columns - 1);
            let square = [
                top * columns + left,
                top * columns + right,
                bottom * columns + left,
                bottom * columns + right,
            ];
            let known = square.into_iter().filter(|&at| !voids.get(at));
            let (sum, found) = known.fold((0.0, 0u8), |(sum, found), at| {
                (sum + values[at].into(), found + 1)
            });
            if found == 0 {
                coarse_voids.set(coarse.len());
            }
            coarse.push(sum / f32::from(found.max(1)));
        }
    }
    (coarse, coarse_voids)
}
