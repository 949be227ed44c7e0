//! TIFF heights of any number type, decoded a strip or a tile at a time.

use std::io;

use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::metadata::Metadata;
use super::tiff_chunks::{Unpacker, ZSTD};
use super::tiff_source::{Image, TiffSource};
use super::tile::{Sample, Tile, zeroed};
use super::voids::VoidMask;
use super::{Source, tiff_tags};
use crate::heightfield::{each_kind, sample_count};
use crate::{Error, Samples};

/// A header may promise this many bytes, and so many more for each byte of the file. Only flat ground
/// in ZSTD packs tighter, so that may promise more: enough for a degree of sea, 3,601 floats a side.
const FREE_BYTES: u64 = 16 << 20;
const BEST_PACKING: u64 = 4_096;
const MORE_FOR_ZSTD: u128 = 48 << 20;
/// Every plane up to the alpha band is unpacked, so that band is sought only among the first few.
const MAX_BANDS: usize = 16;

pub(super) type Tiff<'a> = Decoder<TiffSource<'a>>;

pub(super) fn damaged(cause: TiffError) -> Error {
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

/// The most bytes that a file of this length may unpack to.
fn most_bytes(length: u64) -> usize {
    let bytes = (length.saturating_mul(BEST_PACKING)).saturating_add(FREE_BYTES);
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

fn open(source: &mut dyn Source, length: u64, image: Image) -> Result<Option<Tiff<'_>>, Error> {
    let source = TiffSource::open(source, length, image).map_err(|cause| damaged(cause.into()))?;
    let Some(source) = source else {
        return Ok(None);
    };
    if source.longest_tag > length {
        return Err(damaged(TiffError::LimitsExceeded));
    }
    let mut limits = Limits::default();
    limits.decoding_buffer_size = most_bytes(length);
    limits.intermediate_buffer_size = most_bytes(length);
    let tiff = Decoder::new(source).map_err(damaged)?;
    Ok(Some(tiff.with_limits(limits)))
}

pub(super) fn open_first(
    source: &mut dyn Source,
    length: u64,
    image: Image,
) -> Result<Tiff<'_>, Error> {
    open(source, length, image)?.ok_or_else(|| Error::invalid("the TIFF has no image"))
}

fn size_of(tiff: &mut Tiff<'_>) -> Result<(usize, usize), Error> {
    let (columns, rows) = tiff.dimensions().map_err(damaged)?;
    Ok((columns as usize, rows as usize))
}

/// `nodata` overrides the file's own.
pub(super) fn read(
    source: &mut dyn Source,
    length: u64,
    nodata: Option<f64>,
) -> Result<(Tile, Metadata), Error> {
    let mut tiff = open_first(source, length, Image::First)?;
    let layout = Layout::of_samples(&mut tiff, length)?;
    let Layout {
        columns,
        rows,
        bits,
        ..
    } = layout;
    let count = columns * rows;
    let samples = match (layout.format, bits) {
        (UNSIGNED, ..=16) => Samples::U16(zeroed(count)?),
        (SIGNED, ..=16) => Samples::I16(zeroed(count)?),
        _ => Samples::F32(zeroed(count)?),
    };
    let mut metadata = tiff_tags::read(&mut tiff)?;
    // Terrain tools also save plain TIFFs, whose levels span the whole range as a PNG's do.
    metadata.is_elevation = metadata.transform.is_some();
    let unstored = nodata.or(metadata.nodata).unwrap_or(0.0) as f32;
    let mut tile = Tile::new(columns, rows, samples);
    each_kind!(&mut tile.samples, values => layout.decode(&mut tiff, values, &mut tile.voids, unstored))?;
    apply_own_mask(source, length, &mut tile)?;
    Ok((tile, metadata))
}

/// Marks the voids that a further image of the same file gives.
pub(super) fn apply_own_mask(
    source: &mut dyn Source,
    length: u64,
    tile: &mut Tile,
) -> Result<(), Error> {
    let mask = open(source, length, Image::Mask)
        .and_then(|mask| mask.map_or(Ok(()), |mut mask| apply_mask(&mut mask, length, tile)));
    mask.map_err(|error| error.within("its mask"))
}

/// Marks the voids that a `.msk` file gives.
pub(super) fn apply_mask_file(
    source: &mut dyn Source,
    length: u64,
    tile: &mut Tile,
) -> Result<(), Error> {
    let mut mask = open_first(source, length, Image::First)?;
    // GDAL's sign that the file holds a mask for the first band.
    if tiff_tags::gdal_metadata(&mut mask)?.contains("\"INTERNAL_MASK_FLAGS_1\"") {
        apply_mask(&mut mask, length, tile)?;
    }
    Ok(())
}

fn apply_mask(mask: &mut Tiff<'_>, length: u64, tile: &mut Tile) -> Result<(), Error> {
    let (columns, rows) = size_of(mask)?;
    if (columns, rows) != (tile.columns, tile.rows) {
        return Err(Error::invalid(format!(
            "the mask has {columns} by {rows} samples, but the heights have {} by {}",
            tile.columns, tile.rows
        )));
    }
    let bits = mask.colortype().map_err(damaged)?.bit_depth();
    let layout = Layout::of(mask, columns, rows, bits).map_err(damaged)?;
    if !matches!(
        (layout.format, bits, layout.bands),
        (UNSIGNED, 1, 1) | (UNSIGNED, 8, _)
    ) {
        return Err(Error::unsupported("the mask is not of 1 or 8 bits"));
    }
    layout.check(length, tile.samples.len())?;
    layout.decode_mask(mask, &mut tile.voids)
}

/// Values of the `SampleFormat` tag.
const UNSIGNED: u16 = 1;
pub(super) const SIGNED: u16 = 2;
pub(super) const FLOAT: u16 = 3;

pub(super) struct Layout {
    pub(super) columns: usize,
    pub(super) rows: usize,
    pub(super) compression: u16,
    pub(super) format: u16,
    pub(super) bits: u8,
    /// Of a strip or a tile.
    pub(super) chunk: [usize; 2],
    /// The most rows that a chunk stores. A tile is padded to its full height, and a strip is not.
    pub(super) stored_rows: usize,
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
    /// In all the planes together.
    pub(super) all_bands: usize,
}

impl Layout {
    /// Of an image of whole bytes, that a file of this length could hold.
    pub(super) fn of_samples(tiff: &mut Tiff<'_>, length: u64) -> Result<Self, Error> {
        let (columns, rows) = size_of(tiff)?;
        sample_count(columns, rows)?;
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
        let layout = Self::of(tiff, columns, rows, bits).map_err(damaged)?;
        layout.check(length, 0)?;
        if layout.bands > usize::from(color.num_samples()) {
            return Err(in_color());
        }
        Ok(layout)
    }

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
        let alpha = extras.iter().position(|kind| matches!(kind, 1 | 2));
        let alpha = alpha.map(|extra| bands - extras.len() + extra);
        Ok(Self {
            columns,
            rows,
            compression: tiff.find_tag_unsigned(Tag::Compression)?.unwrap_or(1),
            format: tiff
                .find_tag_unsigned_vec(Tag::SampleFormat)?
                .and_then(|formats| formats.first().copied())
                .unwrap_or(UNSIGNED),
            bits,
            chunk: [width.max(1) as usize, height.max(1) as usize],
            stored_rows: match tiff.get_chunk_type() {
                ChunkType::Strip => rows.min(height as usize),
                ChunkType::Tile => height as usize,
            },
            lengths: tiff.get_tag_u64_vec(lengths)?,
            is_color: matches!(tiff.colortype()?, ColorType::RGB(_) | ColorType::RGBA(_)),
            alpha: alpha.filter(|band| (1..MAX_BANDS).contains(band)),
            is_planar,
            bands: if is_planar { 1 } else { bands },
            all_bands: bands,
        })
    }

    /// Refuses what this build cannot unpack, and more than `spare` bytes beyond what the file could hold.
    fn check(&self, file_length: u64, spare: usize) -> Result<(), Error> {
        let is_zstd = self.compression == ZSTD;
        if is_zstd && !cfg!(feature = "zstd") {
            return Err(Error::needs_feature("ZSTD compression", "zstd"));
        }
        let more = if is_zstd { MORE_FOR_ZSTD } else { 0 };
        if self.work(file_length) > most_bytes(file_length) as u128 + spare as u128 + more {
            return Err(damaged(TiffError::LimitsExceeded));
        }
        Ok(())
    }

    /// The bytes that reading the first plane unpacks, or those that it reads if they are more. Chunks
    /// may share their bytes, and be mostly padding or other bands.
    fn work(&self, file_length: u64) -> u128 {
        let width = self.columns.div_ceil(self.chunk[0]) as u128 * self.chunk[0] as u128;
        let pixel_bits = self.bands as u128 * u128::from(self.bits);
        let lengths = self.lengths.iter().take(self.chunks_in_plane());
        let packed = lengths.map(|&length| u128::from(length.min(file_length)));
        // Only a whole frame of ZSTD can be unpacked, with any padding below the last row.
        let rows = match self.compression {
            ZSTD => self.rows.div_ceil(self.chunk[1]) as u128 * self.stored_rows as u128,
            _ => self.rows as u128,
        };
        (width * rows * pixel_bits / 8).max(packed.sum())
    }

    pub(super) fn chunks_in_plane(&self) -> usize {
        self.columns.div_ceil(self.chunk[0]) * self.rows.div_ceil(self.chunk[1])
    }

    /// The column and row at which a chunk starts, and its width and height less any padding.
    fn extent(&self, chunk: usize) -> ([usize; 2], [usize; 2]) {
        let [width, height] = self.chunk;
        let across = self.columns.div_ceil(width);
        let (left, top) = (chunk % across * width, chunk / across * height);
        let size = [width.min(self.columns - left), height.min(self.rows - top)];
        ([left, top], size)
    }

    /// A chunk in each plane up to that of `last_band`; `None` where it is not stored.
    fn unpack(
        &self,
        tiff: &mut Tiff<'_>,
        unpacker: Option<&Unpacker>,
        chunk: usize,
        size: [usize; 2],
        last_band: usize,
    ) -> Result<Vec<Option<DecodingResult>>, TiffError> {
        let planes = 0..=last_band * usize::from(self.is_planar);
        let read = |chunk: usize| match unpacker {
            _ if self.lengths.get(chunk) == Some(&0) => Ok(None),
            Some(unpacker) => Ok(Some(DecodingResult::F32(
                unpacker.read(tiff, self, chunk, size)?,
            ))),
            None => tiff.read_chunk(chunk as u32).map(Some),
        };
        let chunks = planes.map(|plane| plane * self.chunks_in_plane() + chunk);
        chunks.map(read).collect()
    }

    /// Marks each sample at which the first band is 0, or is not stored.
    fn decode_mask(&self, tiff: &mut Tiff<'_>, voids: &mut VoidMask) -> Result<(), Error> {
        let unpacker = Unpacker::of(tiff, self).map_err(damaged)?;
        for chunk in 0..self.chunks_in_plane() {
            let ([left, top], size @ [width, height]) = self.extent(chunk);
            let planes = self
                .unpack(tiff, unpacker.as_ref(), chunk, size, 0)
                .map_err(damaged)?;
            let plane = planes[0].as_ref().map(levels);
            let is_valid = |column: usize, line: usize| {
                // Rows of bits are padded to whole bytes, and start with the highest bit.
                let (at, bits) = match self.bits {
                    1 => (line * width.div_ceil(8) + column / 8, 0x80 >> (column % 8)),
                    _ => ((line * width + column) * self.bands, 0xff),
                };
                (plane.as_ref())
                    .is_some_and(|(count, level)| at < *count && level(at) as u8 & bits != 0)
            };
            for line in 0..height {
                for column in (0..width).filter(|&column| !is_valid(column, line)) {
                    voids.set((top + line) * self.columns + left + column);
                }
            }
        }
        Ok(())
    }

    /// Fills `values` from the first band. As in GDAL, a chunk that is not stored holds `unstored`.
    fn decode<T: Sample>(
        &self,
        tiff: &mut Tiff<'_>,
        values: &mut [T],
        voids: &mut VoidMask,
        unstored: f32,
    ) -> Result<(), Error> {
        let columns = self.columns;
        let unpacker = Unpacker::of(tiff, self).map_err(damaged)?;
        let is_native = (self.bands, self.is_color, self.alpha) == (1, false, None)
            && matches!(
                (self.format, self.bits),
                (UNSIGNED | SIGNED, 16) | (FLOAT, 32)
            );
        for chunk in 0..self.chunks_in_plane() {
            let ([left, top], [width, height]) = self.extent(chunk);
            let start_of = |line: usize| (top + line) * columns + left;
            let failed = |cause| damaged(cause).within(format_args!("at column {left}, row {top}"));
            if self.alpha.is_none() && self.lengths.get(chunk) == Some(&0) {
                for line in 0..height {
                    values[start_of(line)..][..width].fill(T::nearest(unstored));
                }
            } else if is_native && unpacker.is_none() && width == columns {
                let target =
                    bytemuck::cast_slice_mut(&mut values[top * columns..][..height * columns]);
                tiff.read_chunk_bytes(chunk as u32, target)
                    .map_err(failed)?;
            } else {
                let last_band = self.alpha.unwrap_or(0).max(2 * usize::from(self.is_color));
                let bands = self.read_bands(tiff, unpacker.as_ref(), chunk, last_band)?;
                self.for_each_pixel(chunk, &bands, unstored, |at, pixel| {
                    let first = pixel.level(0);
                    let differs = |band| pixel.level(band).total_cmp(&first).is_ne();
                    values[at] = T::nearest(first);
                    if self.alpha.is_some_and(|band| pixel.level(band) == 0.0) {
                        voids.set(at);
                    } else if self.is_color && (differs(1) || differs(2)) {
                        return Err(in_color());
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// As [`Self::unpack`], for a whole chunk and with its place in any error.
    pub(super) fn read_bands(
        &self,
        tiff: &mut Tiff<'_>,
        unpacker: Option<&Unpacker>,
        chunk: usize,
        last_band: usize,
    ) -> Result<Vec<Option<DecodingResult>>, Error> {
        let ([left, top], size @ [width, height]) = self.extent(chunk);
        let placed = |error: Error| error.within(format_args!("at column {left}, row {top}"));
        let planes = self.unpack(tiff, unpacker, chunk, size, last_band);
        let planes = planes.map_err(|cause| placed(damaged(cause)))?;
        if (planes.iter().flatten()).any(|it| levels(it).0 < width * height * self.bands) {
            return Err(placed(Error::invalid("the TIFF has too few samples")));
        }
        Ok(planes)
    }

    /// Visits each pixel of a chunk that was read, with its index in the image.
    pub(super) fn for_each_pixel(
        &self,
        chunk: usize,
        planes: &[Option<DecodingResult>],
        unstored: f32,
        mut visit: impl FnMut(usize, Pixel<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let ([left, top], [width, height]) = self.extent(chunk);
        let planes: Vec<_> = planes
            .iter()
            .map(|it| Some(levels(it.as_ref()?).1))
            .collect();
        for line in 0..height {
            let start = (top + line) * self.columns + left;
            for (at, index) in (start..).zip(line * width..(line + 1) * width) {
                visit(
                    at,
                    Pixel {
                        layout: self,
                        planes: &planes,
                        index,
                        unstored,
                    },
                )?;
            }
        }
        Ok(())
    }
}

/// Reads a chunk's value at an index.
type Levels<'a> = Box<dyn Fn(usize) -> f32 + 'a>;

pub(super) struct Pixel<'a> {
    layout: &'a Layout,
    planes: &'a [Option<Levels<'a>>],
    /// Within its chunk.
    index: usize,
    unstored: f32,
}

impl Pixel<'_> {
    #[inline]
    pub(super) fn level(&self, band: usize) -> f32 {
        let (plane, at) = if self.layout.is_planar {
            (band, self.index)
        } else {
            (0, self.index * self.layout.bands + band)
        };
        (self.planes[plane].as_ref()).map_or(self.unstored, |level| level(at))
    }
}

/// How many values a chunk has, and a way to read each.
fn levels(chunk: &DecodingResult) -> (usize, Levels<'_>) {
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
