//! TIFF heights of any number type, decoded a strip or a tile at a time.

use std::io::{self, SeekFrom};

use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::Source;
use super::geo_keys::Georeference;
use super::lzw::Lzw;
use super::tile::{Sample, Tile, zeroed};
use super::voids::VoidMask;
use crate::heightfield::{each_kind, sample_count};
use crate::{Error, Samples};

/// A header may promise this many bytes, and so many more for each byte of the file. No codec that
/// we read packs tighter.
const FREE_BYTES: u64 = 16 << 20;
const BEST_PACKING: u64 = 4_096;

pub(super) type Tiff<'a> = Decoder<&'a mut dyn Source>;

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

pub(super) fn read(source: &mut dyn Source, length: u64) -> Result<Tile, Error> {
    if longest_layout_tag(source).map_err(|cause| damaged(cause.into()))? > length {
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
    let bits = match tiff.colortype().map_err(damaged)? {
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
    if count.saturating_mul(usize::from(bits / 8)) > most_bytes {
        return Err(damaged(TiffError::LimitsExceeded));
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
        height_scale: place.height_scale,
        ..Tile::new(columns, rows, samples)
    };
    each_kind!(&mut tile.samples, values => layout.decode(&mut tiff, values, &mut tile.voids, place.is_south_up))?;
    Ok(tile)
}

/// The most values that a standard tag of the first image claims. The decoder reserves memory for
/// them before it can be given any limits.
fn longest_layout_tag(source: &mut dyn Source) -> io::Result<u64> {
    const FIRST_PRIVATE_TAG: u64 = 32_768;
    let is_little = source.fill_buf()?.starts_with(b"II");
    let number = |source: &mut dyn Source, size: usize| {
        let mut bytes = [0; 8];
        source.read_exact(&mut bytes[..size])?;
        io::Result::Ok(if is_little {
            u64::from_le_bytes(bytes)
        } else {
            u64::from_be_bytes(bytes) >> (64 - 8 * size)
        })
    };
    source.seek(SeekFrom::Start(2))?;
    // BigTIFF widens offsets and counts to 8 bytes.
    let word = if number(source, 2)? == 43 { 8 } else { 4 };
    source.seek(SeekFrom::Start(word as u64))?;
    let directory = number(source, word)?;
    source.seek(SeekFrom::Start(directory))?;
    let mut longest = 0;
    for _ in 0..number(source, if word == 8 { 8 } else { 2 })? {
        let (tag, _kind) = (number(source, 2)?, number(source, 2)?);
        let (count, _value) = (number(source, word)?, number(source, word)?);
        if tag < FIRST_PRIVATE_TAG {
            longest = longest.max(count);
        }
    }
    source.rewind()?;
    Ok(longest)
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
        let bands = tiff
            .find_tag_unsigned::<u16>(Tag::SamplesPerPixel)?
            .filter(|_| !is_planar)
            .unwrap_or(1);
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
            bands: bands.into(),
        })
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
        let is_native = self.bands == 1
            && matches!(
                (self.format, self.bits),
                (UNSIGNED | SIGNED, 16) | (FLOAT, 32)
            );
        for chunk in 0..across * rows.div_ceil(chunk_height) {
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
                let decoded = match &lzw {
                    Some(lzw) => lzw
                        .read(tiff, self, chunk, [width, height])
                        .map(DecodingResult::F32)
                        .map_err(TiffError::from),
                    None => tiff.read_chunk(chunk as u32),
                };
                let decoded = decoded.map_err(failed)?;
                let (length, level) = levels(&decoded);
                let bands = length / (width * height);
                if bands == 0 {
                    return Err(Error::invalid(format!(
                        "at column {left}, row {top}: the TIFF has too few samples"
                    )));
                }
                if self.is_color
                    && bands >= 3
                    && (0..width * height).any(|at| level(at * bands) != level(at * bands + 2))
                {
                    return Err(Error::unsupported(
                        "the image is in colour; save the heights as one band",
                    ));
                }
                for line in 0..height {
                    for (at, value) in values[start_of(line)..][..width].iter_mut().enumerate() {
                        *value = T::nearest(level((line * width + at) * bands));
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
