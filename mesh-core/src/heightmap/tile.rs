//! A decoded heightmap whose voids are known but not yet filled.

use bytemuck::Pod;

use super::Voids;
use super::location::Location;
use super::metadata::{Heights, Metadata};
use super::voids::{self, VoidMask};
use crate::heightfield::each_kind;
use crate::{Error, Heightfield, Samples};

/// No height comes near this. The sentinels at the ends of 32-bit types lie beyond it.
const HUGE: f32 = 1e9;
/// What elevation data marks voids with, often without declaring it.
const CUSTOMARY_NODATA: [f32; 5] = [-32_768.0, -32_767.0, -9_999.0, -99_999.0, -999_999.0];
/// Such a value is a real one, such as a deep trench or a depth in centimetres, if others come this near.
const NEAR_NODATA: f32 = 100.0;

/// A type that heights are stored in.
pub(super) trait Sample: Pod + Into<f32> {
    /// The nearest value of this type.
    fn nearest(value: f32) -> Self;
}

impl Sample for u16 {
    fn nearest(value: f32) -> Self {
        (value + 0.5) as Self
    }
}

impl Sample for i16 {
    fn nearest(value: f32) -> Self {
        (value + 0.5f32.copysign(value)) as Self
    }
}

impl Sample for f32 {
    fn nearest(value: f32) -> Self {
        value
    }
}

pub(super) struct Tile {
    pub(super) columns: usize,
    pub(super) rows: usize,
    pub(super) samples: Samples,
    pub(super) voids: VoidMask,
    pub(super) spacing: Option<[f64; 2]>,
    pub(super) location: Option<Location>,
    pub(super) heights: Heights,
}

impl Tile {
    pub(super) fn new(columns: usize, rows: usize, samples: Samples) -> Self {
        Self {
            columns,
            rows,
            voids: VoidMask::none(samples.len()),
            samples,
            spacing: None,
            location: None,
            heights: Heights::default(),
        }
    }

    pub(super) fn locate(&mut self, location: Location) {
        self.spacing = location.spacing_at(self.rows as f64 / 2.0);
        self.location = Some(location);
    }

    /// `extra` is a nodata value of the user's.
    pub(super) fn mark_voids(&mut self, metadata: &Metadata, extra: Option<f64>) {
        // Every customary value is negative, so nothing else could make a void of an unsigned sample.
        if matches!(self.samples, Samples::U16(_)) && metadata.nodata.or(extra).is_none() {
            return;
        }
        let named =
            [metadata.nodata, extra].map(|value| value.map_or(f32::NAN, |value| value as f32));
        let customary = match (metadata.scaling, metadata.nodata) {
            // Packed heights may use the whole range of their type.
            (Some(scaling), _) if scaling != [1.0, 0.0] => &[][..],
            // SRTM's -32768 outlives conversions that declare another value.
            (_, Some(_)) => &CUSTOMARY_NODATA[..1],
            (_, None) => &CUSTOMARY_NODATA[..],
        };
        let (mut is_used, mut is_real) = ([false; 5], [false; 5]);
        let is_plain = |value: f32| {
            let is_high = value > -9_999.0 + NEAR_NODATA;
            is_high & (value < HUGE) & (value != named[0]) & (value != named[1])
        };
        let is_void = |value: f32| {
            if value.is_nan() || value.abs() >= HUGE || named.contains(&value) {
                return true;
            }
            let is_customary = CUSTOMARY_NODATA.contains(&value);
            for (at, &nodata) in customary.iter().enumerate() {
                is_used[at] |= value == nodata;
                is_real[at] |= !is_customary && (value - nodata).abs() <= NEAR_NODATA;
            }
            false
        };
        let voids = &mut self.voids;
        each_kind!(&self.samples, values => mark(values, voids, is_plain, is_void));
        for (at, &nodata) in customary.iter().enumerate() {
            if is_used[at] && !is_real[at] {
                each_kind!(&self.samples, values => mark(values, voids, |it| it != nodata, |it| it == nodata));
            }
        }
    }

    pub(super) fn flip_rows(&mut self) {
        let (columns, rows) = (self.columns, self.rows);
        each_kind!(&mut self.samples, values => {
            let (upper, lower) = values.split_at_mut(rows / 2 * columns);
            let pairs = upper.chunks_exact_mut(columns).zip(lower.rchunks_exact_mut(columns));
            pairs.for_each(|(upper, lower)| upper.swap_with_slice(lower));
        });
        self.voids = (self.voids).moved(columns, |column, row| (rows - 1 - row) * columns + column);
    }

    pub(super) fn flip_columns(&mut self) {
        let columns = self.columns;
        each_kind!(&mut self.samples, values => values.chunks_exact_mut(columns).for_each(<[_]>::reverse));
        self.voids = (self.voids).moved(columns, |column, row| (row + 1) * columns - 1 - column);
    }

    pub(super) fn transpose(&mut self) {
        let (columns, rows) = (self.columns, self.rows);
        each_kind!(&mut self.samples, values => {
            *values = (0..values.len()).map(|at| values[at % rows * columns + at / rows]).collect();
        });
        self.voids = (self.voids).moved(columns, |column, row| column * rows + row);
        (self.columns, self.rows) = (rows, columns);
    }

    /// The height at an index, unless it is void.
    pub(super) fn known(&self, at: usize) -> Option<f32> {
        (!self.voids.get(at)).then(|| self.samples.get(at))
    }

    pub(super) fn finish(mut self, choice: Voids) -> Result<Heightfield, Error> {
        let void_count = self.voids.count();
        if void_count == self.samples.len() {
            return Err(Error::invalid("every sample is a void"));
        }
        each_kind!(&mut self.samples, values => voids::fill(values, self.columns, &self.voids));
        let mut field = Heightfield::new(self.columns, self.rows, self.samples)?;
        (field.spacing, field.map_spacing) = (self.spacing, self.spacing);
        field.row_spacings = (self.location).map_or(Vec::new(), |it| it.row_spacings(self.rows));
        (field.height_scale, field.height_offset) = (self.heights.scale, self.heights.offset);
        field.height_unit = self.heights.unit;
        if choice == Voids::Holes && void_count > 0 {
            field.set_holes(self.voids.into_words());
        }
        Ok(field)
    }
}

/// `is_plain` has no branches, so it clears whole runs of samples with vector instructions.
fn mark<T: Sample>(
    values: &[T],
    voids: &mut VoidMask,
    is_plain: impl Fn(f32) -> bool,
    mut is_void: impl FnMut(f32) -> bool,
) {
    const RUN: usize = 256;
    for (run, first) in values.chunks(RUN).zip((0..).step_by(RUN)) {
        if !run
            .iter()
            .fold(true, |all, &value| all & is_plain(value.into()))
        {
            let found = run
                .iter()
                .zip(first..)
                .filter(|&(&value, _)| is_void(value.into()));
            found.for_each(|(_, at)| voids.set(at));
        }
    }
}

/// Zeros that take memory only as they are written. Running out is an error, not an abort.
pub(super) fn zeroed<T: Pod>(count: usize) -> Result<Vec<T>, Error> {
    bytemuck::try_zeroed_vec(count)
        .map_err(|()| Error::too_large(format!("there is not enough memory for {count} samples")))
}
