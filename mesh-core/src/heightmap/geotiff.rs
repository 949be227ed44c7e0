//! TIFF heights of any number type, decoded a strip or a tile at a time.

use std::io;

use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::Source;
use super::geo_keys::Georeference;
use super::lzw::Lzw;
use super::tiff_source::TiffSource;
use super::tile::{Sample, Tile, zeroed};
use super::voids::VoidMask;
use crate::heightfield::{each_kind, sample_count};
use crate::{Error, Samples};

/// A header may promise this many bytes, and so many more for each byte of the file. No codec that
/// we read packs tighter.
const FREE_BYTES: u64 = 16 << 20;
const BEST_PACKING: u64 = 4_096;

pub(super) type Tiff<'a> = Decoder<TiffSource<'a>>;

fn damaged(cause: TiffError) -> Error {
    match cause {
        TiffError::IoError(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
            Error::invalid("the TIFF is cut short")
        }
        TiffError::UnsupportedError(cause) => Error::unsupported(format!(
            "{cause}; convert the file with `gdal_translate -b 1 -ot Float32 -co COMPRESS=DEFLATE IN OUT`"
        )),
        TiffError::LimitsExceeded => {
            Error::invalid("the TIFF promises far more data than it holds")
        }
        other => Error::invalid(format!("not a readable TIFF: {other}")),
    }
}

fn in_color() -> Error {
    Error::unsupported("the image is in colour; save the heights as one band")
}

pub(super) fn read(source: &mut dyn Source, length: u64) -> Result<Tile, Error> {
    let source = TiffSource::open(source).map_err(|cause| damaged(cause.into()))?;
    if source.longest_tag > length {
        return Err(damaged(TiffError::LimitsExceeded));
    }
    let most_bytes = usize::try_from(
        length
            .saturating_mul(BEST_PACKING)
            .saturating_add(FREE_BYTES),
    )
    .unwrap_or(usize::MAX);
    let mut limits = Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (most_bytes, most_bytes);
    let mut tiff = Decoder::new(source).map_err(damaged)?.with_limits(limits);
    let (columns, rows) = tiff
        .dimensions()
        .map(|(columns, rows)| (columns as usize, rows as usize))
        .map_err(damaged)?;
    let count = sample_count(columns, rows)?;
    let color = tiff.colortype().map_err(damaged)?;
    let bits = match color {
        ColorType::Gray(bits)
        | ColorType::GrayA(bits)
        | ColorType::RGB(bits)
        | ColorType::RGBA(bits)
        | ColorType::Multiband {
            bit_depth: bits, ..
        } if matches!(bits, 8 | 16 | 32 | 64) => bits,
        other => {
            return Err(Error::unsupported(format!(
                "{other:?} pixels are not read; save one band of 8, 16, 32 or 64 bits"
            )));
        }
    };
    let layout = Layout::of(&mut tiff, columns, rows, bits).map_err(damaged)?;
    if layout.work(length) > most_bytes as u128 {
        return Err(damaged(TiffError::LimitsExceeded));
    }
    if layout.bands > usize::from(color.num_samples()) {
        return Err(in_color());
    }
    let samples = match (layout.format, bits) {
        (UNSIGNED, ..=16) => Samples::U16(zeroed(count)?),
        (SIGNED, ..=16) => Samples::I16(zeroed(count)?),
        _ => Samples::F32(zeroed(count)?),
    };
    let place = Georeference::read(&mut tiff, rows);
    let mut tile = Tile {
        nodata: place.nodata,
        spacing: place.spacing,
        location: place.location,
        height_scale: place.height_scale,
        ..Tile::new(columns, rows, samples)
    };
    each_kind!(&mut tile.samples, values => layout.decode(&mut tiff, values, &mut tile.voids, place.is_south_up))?;
    Ok(tile)
}

/// Values of the `SampleFormat` tag.
const UNSIGNED: u16 = 1;
pub(super) const SIGNED: u16 = 2;
pub(super) const FLOAT: u16 = 3;

pub(super) struct Layout {
    columns: usize,
    rows: usize,
    pub(super) format: u16,
    pub(super) bits: u8,
    /// Of a strip or a tile.
    pub(super) chunk: [usize; 2],
    /// The stored length of each chunk.
    pub(super) lengths: Vec<u64>,
    /// Whether the bands are red, green and blue, and so hold heights only if they agree.
    is_color: bool,
    /// The band that is 0 where there is no data.
    alpha: Option<usize>,
    /// Whether each band has chunks of its own.
    is_planar: bool,
    /// In each chunk.
    pub(super) bands: usize,
}

impl Layout {
    fn of(tiff: &mut Tiff<'_>, columns: usize, rows: usize, bits: u8) -> Result<Self, TiffError> {
        let lengths = match tiff.get_chunk_type() {
            ChunkType::Strip => Tag::StripByteCounts,
            ChunkType::Tile => Tag::TileByteCounts,
        };
        let (width, height) = tiff.chunk_dimensions();
        let is_planar = tiff.find_tag_unsigned::<u16>(Tag::PlanarConfiguration)? == Some(2);
        let bands = usize::from(
            tiff.find_tag_unsigned::<u16>(Tag::SamplesPerPixel)?
                .unwrap_or(1),
        );
        let extras: Vec<u16> = tiff
            .find_tag_unsigned_vec(Tag::ExtraSamples)?
            .unwrap_or_default();
        let alpha = matches!(extras.first(), Some(1 | 2)).then(|| bands - extras.len());
        Ok(Self {
            columns,
            rows,
            format: tiff
                .find_tag_unsigned_vec(Tag::SampleFormat)?
                .and_then(|formats| formats.first().copied())
                .unwrap_or(UNSIGNED),
            bits,
            chunk: [width.max(1) as usize, height.max(1) as usize],
            lengths: tiff.get_tag_u64_vec(lengths)?,
            is_color: matches!(tiff.colortype()?, ColorType::RGB(_) | ColorType::RGBA(_)),
            alpha: alpha.filter(|band| (1..4).contains(band)),
            is_planar,
            bands: if is_planar { 1 } else { bands },
        })
    }

    /// The bytes that reading the first plane unpacks, or those that it reads if they are more. Chunks
    /// may share their bytes, and be mostly padding or other bands.
    fn work(&self, file_length: u64) -> u128 {
        let width = self.columns.div_ceil(self.chunk[0]) as u128 * self.chunk[0] as u128;
        let pixel = self.bands as u128 * u128::from(self.bits / 8);
        let lengths = self.lengths.iter().take(self.chunks_in_plane());
        let packed = lengths.map(|&length| u128::from(length.min(file_length)));
        (width * self.rows as u128 * pixel).max(packed.sum())
    }

    fn chunks_in_plane(&self) -> usize {
        self.columns.div_ceil(self.chunk[0]) * self.rows.div_ceil(self.chunk[1])
    }

    /// A chunk in each of the planes that matter; `None` where it is not stored.
    fn unpack(
        &self,
        tiff: &mut Tiff<'_>,
        lzw: Option<&Lzw>,
        chunk: usize,
        size: [usize; 2],
    ) -> Result<Vec<Option<DecodingResult>>, TiffError> {
        let last_band = self.alpha.unwrap_or(0).max(2 * usize::from(self.is_color));
        let planes = 0..=last_band * usize::from(self.is_planar);
        let read = |chunk: usize| match lzw {
            _ if self.lengths.get(chunk) == Some(&0) => Ok(None),
            Some(lzw) => Ok(Some(DecodingResult::F32(
                lzw.read(tiff, self, chunk, size)?,
            ))),
            None => tiff.read_chunk(chunk as u32).map(Some),
        };
        let chunks = planes.map(|plane| plane * self.chunks_in_plane() + chunk);
        chunks.map(read).collect()
    }

    /// Fills `values` from the first band.
    fn decode<T: Sample>(
        &self,
        tiff: &mut Tiff<'_>,
        values: &mut [T],
        voids: &mut VoidMask,
        is_south_up: bool,
    ) -> Result<(), Error> {
        let Self {
            columns,
            rows,
            chunk: [chunk_width, chunk_height],
            ..
        } = *self;
        let lzw = Lzw::of(tiff, self).map_err(damaged)?;
        let across = columns.div_ceil(chunk_width);
        let is_native = (self.bands, self.is_color, self.alpha) == (1, false, None)
            && matches!(
                (self.format, self.bits),
                (UNSIGNED | SIGNED, 16) | (FLOAT, 32)
            );
        for chunk in 0..self.chunks_in_plane() {
            let (left, top) = (chunk % across * chunk_width, chunk / across * chunk_height);
            let (width, height) = (
                chunk_width.min(columns - left),
                chunk_height.min(rows - top),
            );
            let start_of = |line: usize| if is_south_up { rows - 1 - top - line } else { top + line } * columns + left;
            let failed = |cause| damaged(cause).within(format_args!("at column {left}, row {top}"));
            // GDAL stores nothing for a chunk that has no data.
            if self.lengths.get(chunk) == Some(&0) {
                (0..height)
                    .flat_map(|line| start_of(line)..start_of(line) + width)
                    .for_each(|at| voids.set(at));
            } else if is_native && lzw.is_none() && width == columns && !is_south_up {
                let target =
                    bytemuck::cast_slice_mut(&mut values[top * columns..][..height * columns]);
                tiff.read_chunk_bytes(chunk as u32, target)
                    .map_err(failed)?;
            } else {
                let planes = self.unpack(tiff, lzw.as_ref(), chunk, [width, height]);
                let planes = planes.map_err(failed)?;
                let planes: Vec<_> = planes.iter().map(|it| it.as_ref().map(levels)).collect();
                if planes
                    .iter()
                    .flatten()
                    .any(|it| it.0 < width * height * self.bands)
                {
                    return Err(Error::invalid(format!(
                        "at column {left}, row {top}: the TIFF has too few samples"
                    )));
                }
                let level = |pixel: usize, band: usize| {
                    let (plane, at) = match self.is_planar {
                        true => (band, pixel),
                        false => (0, pixel * self.bands + band),
                    };
                    planes[plane].as_ref().map_or(0.0, |(_, level)| level(at))
                };
                for line in 0..height {
                    for (at, pixel) in (start_of(line)..).zip(line * width..(line + 1) * width) {
                        let first = level(pixel, 0);
                        let differs = |band| level(pixel, band).total_cmp(&first).is_ne();
                        values[at] = T::nearest(first);
                        if self.alpha.is_some_and(|band| level(pixel, band) == 0.0) {
                            voids.set(at);
                        } else if self.is_color && (differs(1) || differs(2)) {
                            return Err(in_color());
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// How many values a chunk has, and a way to read each.
fn levels(chunk: &DecodingResult) -> (usize, Box<dyn Fn(usize) -> f32 + '_>) {
    macro_rules! widened {
        ($($kind:ident)*) => {
            match chunk {
                $(DecodingResult::$kind(values) => (values.len(), Box::new(|at| values[at] as f32)),)*
                DecodingResult::F16(values) => (values.len(), Box::new(|at| values[at].to_f32())),
                DecodingResult::F32(values) => (values.len(), Box::new(|at| values[at])),
            }
        };
    }
    widened!(U8 U16 U32 U64 I8 I16 I32 I64 F64)
}
