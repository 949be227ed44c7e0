//! Where the terrain's samples lie along one axis, and where a grid cuts them.
//!
//! Each square between samples goes to the cell under its middle, which cuts the terrain at the
//! sample nearest to each cell border.

use std::ops::{Range, RangeInclusive};

use openacre_worldpart::BlockKey;

/// The samples of one row, or of one column.
#[derive(Clone, Debug)]
pub struct Axis {
    /// How many there are.
    pub samples: usize,
    /// Metres between them.
    pub spacing: f64,
    /// Where the first is.
    pub origin: f64,
    /// Coordinates are rounded to multiples of this, which `f32` holds exactly from any cell's
    /// origin. Neighbours then put their shared border at the very same world points.
    quantum: f64,
    /// In order of `cell`. A cell with no square has no span.
    pub(crate) spans: Vec<Span>,
}

/// The squares that one column or row of cells holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// That column or row.
    pub cell: i32,
    /// Each is numbered as its first sample.
    pub squares: Range<usize>,
}

impl Span {
    /// Its samples, the last of which is also the next cell's first.
    pub fn samples(&self) -> Range<usize> {
        self.squares.start..self.squares.end + 1
    }

    /// Some of its squares, counted from its first.
    pub fn part(&self, squares: Range<usize>) -> Self {
        let first = self.squares.start;
        Self {
            cell: self.cell,
            squares: first + squares.start..first + squares.end,
        }
    }

    pub(crate) fn block(&self) -> i32 {
        self.cell.div_euclid(BlockKey::SIDE)
    }
}

impl Axis {
    pub(crate) fn new(samples: usize, origin: f64, spacing: f64, cell_size: f64) -> Self {
        let mut spans: Vec<Span> = Vec::new();
        for square in 0..samples - 1 {
            let cell = ((origin + (square as f64 + 0.5) * spacing) / cell_size).floor() as i32;
            match spans.last_mut() {
                Some(last) if last.cell == cell => last.squares.end += 1,
                _ => spans.push(Span {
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
            spans,
        }
    }

    /// Whether rounding keeps neighbouring samples apart.
    pub(crate) fn is_resolved(&self) -> bool {
        self.spacing >= 4.0 * self.quantum
    }

    pub(crate) fn extent(&self) -> RangeInclusive<f64> {
        self.coordinate(0)..=self.coordinate(self.samples - 1)
    }

    /// Where a sample is.
    pub fn coordinate(&self, sample: usize) -> f64 {
        ((self.origin + sample as f64 * self.spacing) / self.quantum).round() * self.quantum
    }

    /// From 0 at the first sample to 1 at the last.
    pub(crate) fn share(&self, sample: usize) -> f32 {
        (sample as f64 / (self.samples - 1) as f64) as f32
    }

    /// From the first sample to the last, in metres.
    pub(crate) fn length(&self) -> f64 {
        (self.samples - 1) as f64 * self.spacing
    }

    /// The square that holds `at`, and how far along it `at` lies.
    pub(crate) fn locate(&self, at: f64) -> Option<(usize, f64)> {
        let (along, last) = ((at - self.origin) / self.spacing, (self.samples - 1) as f64);

        (-1e-6..=last + 1e-6)
            .contains(&along)
            .then(|| openacre_mesh_core::stored::lattice::locate_evenly(self.samples, along))
    }

    /// The column or row of cells whose terrain lies at `at`.
    pub(crate) fn cell_under(&self, at: f64) -> Option<i32> {
        let (square, _) = self.locate(at)?;
        Some(self.spans[self.spans.partition_point(|it| it.squares.end <= square)].cell)
    }

    /// A span's samples and one more on each side, which its normals depend on.
    pub(crate) fn with_halo(&self, span: &Span) -> Range<usize> {
        span.squares.start.saturating_sub(1)..(span.squares.end + 2).min(self.samples)
    }

    /// The squares from one place to another, and one more on each side. They may lie in several cells,
    /// so the span's `cell` is 0.
    pub fn squares_round(&self, from: f64, to: f64) -> Span {
        let square = |at: f64| (((at - self.origin) / self.spacing) as usize).min(self.samples - 2);
        let squares = square(from).saturating_sub(1)..(square(to) + 2).min(self.samples - 1);
        Span { cell: 0, squares }
    }

    /// The squares of one column or row of cells, if it has any.
    pub fn span(&self, cell: i32) -> Option<&Span> {
        let index = self.spans.binary_search_by_key(&cell, |it| it.cell);
        Some(&self.spans[index.ok()?])
    }

    /// The columns or rows of cells that have any of these samples.
    pub fn spans_over(&self, samples: &Range<usize>) -> &[Span] {
        let first = self
            .spans
            .partition_point(|it| it.squares.end < samples.start);
        &self.spans[first
            ..self
                .spans
                .partition_point(|it| it.squares.start < samples.end)]
    }

    pub(crate) fn blocks(&self) -> Vec<i32> {
        let mut blocks: Vec<_> = self.spans.iter().map(Span::block).collect();
        blocks.dedup();
        blocks
    }

    pub(crate) fn spans_in(&self, block: i32) -> &[Span] {
        let before = |block| self.spans.partition_point(|span| span.block() < block);
        &self.spans[before(block)..before(block + 1)]
    }
}
