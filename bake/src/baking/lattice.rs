//! Where the terrain's samples lie along one axis, and where a grid cuts them.
//!
//! Each square between samples goes to the cell under its middle, which cuts the terrain at the
//! sample nearest to each cell border.

use std::ops::{Range, RangeInclusive};

use openacre_worldpart::BlockKey;

/// The samples of one row, or of one column.
#[derive(Debug)]
pub(super) struct Axis {
    pub(super) samples: usize,
    pub(super) spacing: f64,
    pub(super) origin: f64,
    /// Coordinates are rounded to multiples of this, which `f32` holds exactly from any cell's
    /// origin. Neighbours then put their shared border at the very same world points.
    quantum: f64,
    /// In order of `cell`. A cell with no square has no stretch.
    pub(super) stretches: Vec<Stretch>,
}

/// The squares that one column or row of cells holds.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub(super) cell: i32,
    pub(super) squares: Range<usize>,
}

impl Stretch {
    pub(super) fn samples(&self) -> Range<usize> {
        self.squares.start..self.squares.end + 1
    }

    pub(super) fn block(&self) -> i32 {
        self.cell.div_euclid(BlockKey::SIDE)
    }
}

impl Axis {
    pub(super) fn new(samples: usize, origin: f64, spacing: f64, cell_size: f64) -> Self {
        let mut stretches: Vec<Stretch> = Vec::new();
        for square in 0..samples - 1 {
            let cell = ((origin + (square as f64 + 0.5) * spacing) / cell_size).floor() as i32;
            match stretches.last_mut() {
                Some(last) if last.cell == cell => last.squares.end += 1,
                _ => stretches.push(Stretch {
                    cell,
                    squares: square..square + 1,
                }),
            }
        }
        let reach = ((cell_size + spacing) as u64 + 2).next_power_of_two();
        let quantum = reach as f64 / f64::from(1 << f32::MANTISSA_DIGITS);
        Self {
            samples,
            spacing,
            origin,
            quantum,
            stretches,
        }
    }

    /// Whether rounding keeps neighbouring samples apart.
    pub(super) fn is_resolved(&self) -> bool {
        self.spacing >= 4.0 * self.quantum
    }

    pub(super) fn extent(&self) -> RangeInclusive<f64> {
        self.coordinate(0)..=self.coordinate(self.samples - 1)
    }

    pub(super) fn coordinate(&self, sample: usize) -> f64 {
        ((self.origin + sample as f64 * self.spacing) / self.quantum).round() * self.quantum
    }

    /// From 0 at the first sample to 1 at the last.
    pub(super) fn share(&self, sample: usize) -> f32 {
        (sample as f64 / (self.samples - 1) as f64) as f32
    }

    /// The square that holds `at`, and how far along it `at` lies.
    pub(super) fn locate(&self, at: f64) -> Option<(usize, f64)> {
        let (along, last) = ((at - self.origin) / self.spacing, (self.samples - 1) as f64);
        let square = (along as usize).min(self.samples - 2);
        (-1e-6..=last + 1e-6)
            .contains(&along)
            .then_some((square, along - square as f64))
    }

    /// The column or row of cells whose ground lies at `at`.
    pub(super) fn cell_under(&self, at: f64) -> Option<i32> {
        let (square, _) = self.locate(at)?;
        Some(
            self.stretches[self
                .stretches
                .partition_point(|it| it.squares.end <= square)]
            .cell,
        )
    }

    /// A stretch's samples and one more on each side, which its normals depend on.
    pub(super) fn with_halo(&self, stretch: &Stretch) -> Range<usize> {
        stretch.squares.start.saturating_sub(1)..(stretch.squares.end + 2).min(self.samples)
    }

    /// The squares from one place to another, and one more on each side.
    pub(super) fn squares_round(&self, from: f64, to: f64) -> Stretch {
        let square = |at: f64| (((at - self.origin) / self.spacing) as usize).min(self.samples - 2);
        let squares = square(from).saturating_sub(1)..(square(to) + 2).min(self.samples - 1);
        Stretch { cell: 0, squares }
    }

    /// The border between two cells that lies within `reach` of `at`, if one does.
    pub(super) fn border_near(&self, at: f64, reach: f64) -> Option<f64> {
        let near = self.stretches_over(&self.squares_round(at, at).samples());
        let borders = near.iter().map(|it| it.squares.start).filter(|&it| it > 0);
        borders
            .map(|it| self.coordinate(it))
            .find(|it| (it - at).abs() <= reach)
    }

    /// The squares of one column or row of cells, if it has any.
    pub(super) fn stretch(&self, cell: i32) -> Option<&Stretch> {
        let place = self.stretches.binary_search_by_key(&cell, |it| it.cell);
        Some(&self.stretches[place.ok()?])
    }

    /// The columns or rows of cells that have any of these samples.
    pub(super) fn stretches_over(&self, samples: &Range<usize>) -> &[Stretch] {
        let first = self
            .stretches
            .partition_point(|it| it.squares.end < samples.start);
        &self.stretches[first
            ..self
                .stretches
                .partition_point(|it| it.squares.start < samples.end)]
    }

    pub(super) fn blocks(&self) -> Vec<i32> {
        let mut blocks: Vec<_> = self.stretches.iter().map(Stretch::block).collect();
        blocks.dedup();
        blocks
    }

    pub(super) fn stretches_in(&self, block: i32) -> &[Stretch] {
        let before = |block| {
            self.stretches
                .partition_point(|stretch| stretch.block() < block)
        };
        &self.stretches[before(block)..before(block + 1)]
    }
}
