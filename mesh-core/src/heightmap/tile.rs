//! A decoded heightmap whose voids are known but not yet filled.

use bytemuck::Pod;

use super::Voids;
use super::voids::{self, VoidMask};
use crate::heightfield::each_kind;
use crate::{Error, Heightfield, Samples};

/// No height comes near this. The sentinels at the ends of 32-bit types lie beyond it.
const HUGE: f32 = 1e9;
/// What elevation data marks voids with, often without declaring it.
const CUSTOMARY_NODATA: [f32; 4] = [-32_767.0, -9_999.0, -99_999.0, -999_999.0];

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

/// Where a tile lies on its map, in that map's own units.
#[derive(Clone, Copy)]
pub(super) struct Location {
    /// How far east and how far south its north-western corner is.
    pub(super) corner: [f64; 2],
    pub(super) step: [f64; 2],
}

pub(super) struct Tile {
    pub(super) columns: usize,
    pub(super) rows: usize,
    pub(super) samples: Samples,
    pub(super) voids: VoidMask,
    /// As the file declares it.
    pub(super) nodata: Option<f64>,
    pub(super) spacing: Option<[f64; 2]>,
    pub(super) location: Option<Location>,
    pub(super) height_scale: Option<f64>,
}

impl Tile {
    pub(super) fn new(columns: usize, rows: usize, samples: Samples) -> Self {
        Self {
            columns,
            rows,
            voids: VoidMask::none(samples.len()),
            samples,
            nodata: None,
            spacing: None,
            location: None,
            height_scale: None,
        }
    }

    pub(super) fn mark_voids(&mut self, extra: Option<f64>) {
        let declared =
            [self.nodata, extra].map(|value| value.map_or(f32::NAN, |value| value as f32));
        let guess = self.nodata.is_none();
        let is_void = |value: f32| {
            let is_sentinel = value <= -9_999.0
                && (value == -32_768.0 || guess && CUSTOMARY_NODATA.contains(&value));
            is_sentinel
                || value.is_nan()
                || value.abs() >= HUGE
                || value == declared[0]
                || value == declared[1]
        };
        let is_plain = |value: f32| {
            (value > -9_999.0) & (value < HUGE) & (value != declared[0]) & (value != declared[1])
        };
        each_kind!(&self.samples, values => mark(values, &mut self.voids, is_plain, is_void));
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
        (field.spacing, field.height_scale) = (self.spacing, self.height_scale);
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
    is_void: impl Fn(f32) -> bool,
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
