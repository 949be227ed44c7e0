//! A regular grid of heights, kept as compact as its source. Every sample is finite, in holes too.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use openacre_sections::lattice::height_in_square;

use crate::Error;
use crate::heightfield_edits::EditedTiles;

/// Stored values, row after row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Samples {
    /// From unsigned sources of up to 16 bits.
    U16(Vec<u16>),
    /// From signed sources of up to 16 bits.
    I16(Vec<i16>),
    /// From anything wider.
    F32(Vec<f32>),
}

/// Runs the same code on the vector inside any kind of [`Samples`].
macro_rules! each_kind {
    ($samples:expr, $values:ident => $body:expr) => {
        match $samples {
            $crate::Samples::U16($values) => $body,
            $crate::Samples::I16($values) => $body,
            $crate::Samples::F32($values) => $body,
        }
    };
}
#[cfg(feature = "heightmaps")]
pub(crate) use each_kind;

impl Samples {
    /// The values' bytes in this machine's order, for hashing.
    pub fn as_bytes(&self) -> &[u8] {
        each_kind!(self, values => bytemuck::cast_slice(values))
    }

    pub(crate) fn len(&self) -> usize {
        each_kind!(self, values => values.len())
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> f32 {
        each_kind!(self, values => widen(values[index]))
    }
}

#[inline]
fn widen(value: impl Into<f32>) -> f32 {
    value.into()
}

/// What is known of the unit of a source that gives no scale.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(not(feature = "heightmaps"), allow(dead_code))]
pub(crate) enum HeightUnit {
    #[default]
    Metres,
    /// The levels of an image, which may span any height.
    None,
    /// The source names it so.
    Unknown(String),
}

/// A grid of heights. Columns run along +X (east) and rows along +Z (south).
///
/// A sample in a hole still has a plausible height, so slopes beside a hole need no special case.
/// Clones share their samples, and each pays only for the area that it writes to.
#[derive(Clone, Debug)]
pub struct Heightfield {
    columns: usize,
    rows: usize,
    /// As they were before any write.
    original: Arc<Samples>,
    edits: EditedTiles,
    /// Both together, if they have been asked for since the last write.
    merged: OnceLock<Arc<Samples>>,
    /// One bit a sample; empty until there is a hole.
    holes: Arc<Vec<u64>>,
    /// Metres between columns and between rows, if the source says.
    pub spacing: Option<[f64; 2]>,
    /// Metres of height for each stored unit, if the source says: 0.3048 for a GeoTIFF in feet.
    /// It is negative for depths.
    pub height_scale: Option<f64>,
    /// The height of the stored value 0, in metres. Default 0.
    pub height_offset: f64,
    pub(crate) height_unit: HeightUnit,
    /// `spacing` as the source gave it.
    pub(crate) map_spacing: Option<[f64; 2]>,
    /// The spacing along each row; empty unless it changes with latitude.
    pub(crate) row_spacings: Vec<Option<[f64; 2]>>,
}

impl Heightfield {
    /// The most samples in a heightfield or a raster: 65,537 by 65,537.
    pub const MAX_SAMPLES: u64 = 65_537 * 65_537;

    /// Wraps `columns * rows` finite samples.
    ///
    /// # Errors
    /// If the count is wrong, 0 or past [`Self::MAX_SAMPLES`], or a sample is not finite.
    pub fn new(columns: usize, rows: usize, samples: Samples) -> Result<Self, Error> {
        check_sample_count(columns, rows, samples.len())?;
        if let Samples::F32(values) = &samples
            && let Some(at) = values.iter().position(|value| !value.is_finite())
        {
            return Err(Error::invalid(format!(
                "the sample in column {}, row {} is {}",
                at % columns,
                at / columns,
                values[at]
            )));
        }
        Ok(Self {
            columns,
            rows,
            original: Arc::new(samples),
            edits: EditedTiles::default(),
            merged: OnceLock::new(),
            holes: Arc::default(),
            spacing: None,
            height_scale: None,
            height_offset: 0.0,
            height_unit: HeightUnit::default(),
            map_spacing: None,
            row_spacings: Vec::new(),
        })
    }

    /// Samples along X; at least 1.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Samples along Z; at least 1.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// All stored values. After a [write](Self::write_row) they are `f32`, and asking for them makes a
    /// copy of the whole grid, which [`Self::read_row`] does not.
    pub fn samples(&self) -> &Samples {
        if self.edits.is_empty() {
            return &self.original;
        }
        self.merged
            .get_or_init(|| Arc::new(self.widened([0, 0], [self.columns, self.rows])))
    }

    fn widened(&self, [left, top]: [usize; 2], [columns, rows]: [usize; 2]) -> Samples {
        let mut values = vec![0.0; columns * rows];
        for (row, out) in (top..).zip(values.chunks_exact_mut(columns)) {
            self.read_row(row, left, out);
        }
        Samples::F32(values)
    }

    /// Whether the source is a PNG, RAW or plain TIFF file whose levels have no unit.
    pub fn is_unitless(&self) -> bool {
        self.height_scale.is_none() && self.height_unit == HeightUnit::None
    }

    /// Metres for each stored unit, for a caller that was given none: the source's own, or else 1.
    ///
    /// # Errors
    /// If the source names a unit that is not known, or [has none](Self::is_unitless) and its levels
    /// are too large to be metres.
    pub fn default_height_scale(&self) -> Result<f64, Error> {
        /// From the deepest trench to the highest summit.
        const ON_EARTH: std::ops::RangeInclusive<f32> = -11_000.0..=9_000.0;
        match (self.height_scale, &self.height_unit) {
            (Some(scale), _) => Ok(scale),
            (None, HeightUnit::Metres) => Ok(1.0),
            (None, HeightUnit::Unknown(name)) => Err(Error::invalid(format!(
                "the heights are in {name:?}, which is not a known unit of length"
            ))),
            (None, HeightUnit::None) => match self.range() {
                [low, high] if ON_EARTH.contains(&low) && ON_EARTH.contains(&high) => Ok(1.0),
                [low, high] => Err(Error::invalid(format!(
                    "the heights have no unit, and run from {low} to {high}, which is too far to be metres"
                ))),
            },
        }
    }

    /// One stored value. Panics outside the grid.
    #[inline]
    pub fn get(&self, column: usize, row: usize) -> f32 {
        let at = self.span(column, row, 1).start;
        (self.edits.get(column, row)).unwrap_or_else(|| self.original.get(at))
    }

    /// The stored value on the two triangles of the square that starts at a sample, at shares of
    /// the way across it and down it. Panics outside the grid.
    #[inline]
    pub fn between(&self, [column, row]: [usize; 2], shares: [f64; 2]) -> f64 {
        let at = |right, below| f64::from(self.get(column + right, row + below));
        height_in_square(at, shares)
    }

    /// Fills `out` with the stored values of a row from `first_column` on. Panics outside the grid.
    pub fn read_row(&self, row: usize, first_column: usize, out: &mut [f32]) {
        let span = self.span(first_column, row, out.len());
        each_kind!(&*self.original, values => {
            out.iter_mut().zip(&values[span]).for_each(|(out, &value)| *out = widen(value));
        });
        self.edits.apply(row, first_column, out);
    }

    /// Sets the stored values of a row from `first_column` on, which must be finite. Panics outside
    /// the grid.
    pub fn write_row(&mut self, row: usize, first_column: usize, values: &[f32]) {
        self.span(first_column, row, values.len());
        self.merged.take();
        (self.edits).write([first_column, row], values, &self.original, self.columns);
    }

    /// A copy of the `size` columns and rows that start at the sample `first`, with their holes.
    /// Of a map in degrees or in Mercator, it has the spacing of its own middle latitude.
    ///
    /// # Errors
    /// If that part is empty, or reaches outside the grid.
    pub fn part(&self, first: [usize; 2], size: [usize; 2]) -> Result<Self, Error> {
        let ([left, top], [columns, rows]) = (first, size);
        if left.saturating_add(columns) > self.columns || top.saturating_add(rows) > self.rows {
            return Err(Error::invalid(format!(
                "{columns} by {rows} samples from column {left}, row {top} reach outside the {} by {} that there are",
                self.columns, self.rows
            )));
        }
        sample_count(columns, rows)?;
        let places = || (top..top + rows).flat_map(|row| self.span(left, row, columns));
        let samples = match &*self.original {
            _ if !self.edits.is_empty() => self.widened(first, size),
            Samples::U16(all) => Samples::U16(places().map(|at| all[at]).collect()),
            Samples::I16(all) => Samples::I16(places().map(|at| all[at]).collect()),
            Samples::F32(all) => Samples::F32(places().map(|at| all[at]).collect()),
        };
        let mut part = Self {
            columns,
            rows,
            original: Arc::new(samples),
            edits: EditedTiles::default(),
            merged: OnceLock::new(),
            holes: Arc::default(),
            height_unit: self.height_unit.clone(),
            row_spacings: (self.row_spacings.get(top..top + rows)).map_or(Vec::new(), Vec::from),
            ..*self
        };
        // A spacing that the caller has set holds at every latitude.
        if self.spacing == self.map_spacing && rows < self.row_spacings.len() {
            let [above, below] = [(rows - 1) / 2, rows / 2].map(|row| part.row_spacings[row]);
            let middle =
                |(a, b): ([f64; 2], [f64; 2])| [0, 1].map(|axis| a[axis].midpoint(b[axis]));
            part.map_spacing = above.zip(below).map(middle);
            part.spacing = part.map_spacing;
        }
        for at in (0..columns * rows).filter(|_| self.has_holes()) {
            if self.is_hole(left + at % columns, top + at / columns) {
                part.punch_hole(at % columns, at / columns);
            }
        }
        Ok(part)
    }

    /// The lowest and the highest stored value.
    pub fn range(&self) -> [f32; 2] {
        let widest = |[low, high]: [f32; 2], value: f32| [low.min(value), high.max(value)];
        each_kind!(self.samples(), values => values.iter().map(|&value| widen(value)).fold([f32::MAX, f32::MIN], widest))
    }

    /// Whether any sample is in a hole.
    pub fn has_holes(&self) -> bool {
        !self.holes.is_empty()
    }

    /// Whether there is no ground at a sample. Panics outside the grid.
    #[inline]
    pub fn is_hole(&self, column: usize, row: usize) -> bool {
        let at = self.span(column, row, 1).start;
        self.holes
            .get(at / 64)
            .is_some_and(|word| word >> (at % 64) & 1 == 1)
    }

    /// Marks a sample as having no ground. Panics outside the grid.
    pub fn punch_hole(&mut self, column: usize, row: usize) {
        let at = self.span(column, row, 1).start;
        let holes = Arc::make_mut(&mut self.holes);
        holes.resize(self.original.len().div_ceil(64), 0);
        holes[at / 64] |= 1 << (at % 64);
    }

    /// Takes one bit for each sample, lowest first, or no words at all.
    #[cfg(feature = "heightmaps")]
    pub(crate) fn set_holes(&mut self, holes: Vec<u64>) {
        self.holes = Arc::new(holes);
    }

    #[inline]
    fn span(&self, column: usize, row: usize, count: usize) -> Range<usize> {
        assert!(
            column + count <= self.columns && row < self.rows,
            "sample outside the heightfield"
        );
        let start = row * self.columns + column;
        start..start + count
    }
}

impl PartialEq for Heightfield {
    fn eq(&self, other: &Self) -> bool {
        let numbers = |it: &Self| {
            let spacings = [it.spacing, it.map_spacing];
            (it.columns, spacings, it.height_scale, it.height_offset)
        };
        numbers(self) == numbers(other)
            && self.height_unit == other.height_unit
            && self.row_spacings == other.row_spacings
            && self.holes == other.holes
            && self.samples() == other.samples()
    }
}

/// The number of samples in a grid, if it is neither empty nor past the limit.
pub(crate) fn sample_count(columns: usize, rows: usize) -> Result<usize, Error> {
    match columns.checked_mul(rows) {
        Some(0) => Err(Error::invalid(format!(
            "a grid of {columns} by {rows} samples is empty"
        ))),
        Some(count) if count as u64 <= Heightfield::MAX_SAMPLES => Ok(count),
        _ => Err(Error::too_large(format!(
            "{columns} by {rows} samples is past the limit of 65537 by 65537"
        ))),
    }
}

pub(crate) fn check_sample_count(columns: usize, rows: usize, found: usize) -> Result<(), Error> {
    if sample_count(columns, rows)? != found {
        return Err(Error::invalid(format!(
            "{found} samples do not make a grid of {columns} by {rows}"
        )));
    }
    Ok(())
}
