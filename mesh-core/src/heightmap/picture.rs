//! PNG files as heights, weights and masks, decoded a row at a time.

use openacre_render::{Compression, Pixels, encode_png};
use png::{BitDepth, Transformations};

use super::tile::{Tile, zeroed};
use super::voids::VoidMask;
use super::weights::{no_alpha, pick};
use super::{Channel, Source};
use crate::heightfield::{check_sample_count, sample_count};
use crate::{Error, Raster, Samples};

/// Deflate packs at most about 1,030 bytes into one, so a header that promises more is false.
const BEST_PACKING: u64 = 1_100;

struct Picture<'a> {
    reader: png::Reader<&'a mut dyn Source>,
    columns: usize,
    rows: usize,
    channels: usize,
    is_wide: bool,
}

fn damaged(cause: png::DecodingError) -> Error {
    match cause {
        png::DecodingError::IoError(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {
            Error::invalid("the PNG is cut short")
        }
        png::DecodingError::IoError(cause) => super::unreadable(cause),
        other => Error::invalid(format!("not a readable PNG: {other}")),
    }
}

impl<'a> Picture<'a> {
    fn open(source: &'a mut dyn Source, length: u64) -> Result<Self, Error> {
        let mut decoder = png::Decoder::new(source);
        // Palettes become colours, and 1, 2 and 4 bits become 8.
        decoder.set_transformations(Transformations::EXPAND);
        decoder.set_ignore_text_chunk(true);
        decoder.set_ignore_iccp_chunk(true);
        let header = decoder.read_header_info().map_err(damaged)?;
        let (columns, rows) = (header.width as usize, header.height as usize);
        if sample_count(columns, rows)? as u64 * header.bits_per_pixel() as u64 / 8
            > length.saturating_mul(BEST_PACKING)
        {
            return Err(Error::invalid(format!(
                "the PNG is cut short: {length} bytes cannot hold {columns} by {rows} pixels"
            )));
        }
        let reader = decoder.read_info().map_err(damaged)?;
        let (color, depth) = reader.output_color_type();
        Ok(Self {
            reader,
            columns,
            rows,
            channels: color.samples(),
            is_wide: depth == BitDepth::Sixteen,
        })
    }

    fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// Visits each pixel's index and its red, green, blue and alpha. Alpha is 1 if there is none.
    fn for_each_pixel(mut self, mut visit: impl FnMut(usize, [u16; 4])) -> Result<(), Error> {
        let (channels, is_wide, columns) = (self.channels, self.is_wide, self.columns);
        let size = channels * (1 + usize::from(is_wide));
        let mut visit_run = |first: usize, bytes: &[u8]| {
            for (at, pixel) in bytes.chunks_exact(size).enumerate() {
                let level = |at: usize| {
                    if is_wide {
                        u16::from_be_bytes([pixel[at * 2], pixel[at * 2 + 1]])
                    } else {
                        pixel[at].into()
                    }
                };
                let rgba = match channels {
                    1 => [level(0), level(0), level(0), 1],
                    2 => [level(0), level(0), level(0), level(1)],
                    3 => [level(0), level(1), level(2), 1],
                    _ => [level(0), level(1), level(2), level(3)],
                };
                visit(first + at, rgba);
            }
        };
        if self.reader.info().interlaced {
            let mut frame = zeroed((columns * self.rows).saturating_mul(size))?;
            self.reader.next_frame(&mut frame).map_err(damaged)?;
            visit_run(0, &frame);
            return Ok(());
        }
        for row in 0..self.rows {
            let line = self.reader.next_row().map_err(damaged)?;
            visit_run(
                row * columns,
                line.ok_or_else(|| Error::invalid(format!("the PNG is cut short at row {row}")))?
                    .data(),
            );
        }
        Ok(())
    }
}

/// Rec. 709 weights in 256ths, so that a grey keeps its exact level.
#[inline]
pub(super) fn luma([red, green, blue, _]: [u16; 4]) -> u16 {
    ((54 * u32::from(red) + 183 * u32::from(green) + 19 * u32::from(blue) + 128) >> 8) as u16
}

/// Transparent pixels are voids.
pub(super) fn read_heights(source: &mut dyn Source, length: u64) -> Result<Tile, Error> {
    let picture = Picture::open(source, length)?;
    let (columns, rows) = (picture.columns, picture.rows);
    let (mut heights, mut voids) = (zeroed(columns * rows)?, VoidMask::none(columns * rows));
    // Paint programs leave a slight tint in grey images. Real colour is a map or a packed encoding.
    let most_tint = if picture.is_wide { 16 << 8 } else { 16 };
    let mut first_colored = None;
    picture.for_each_pixel(|at, pixel @ [red, green, blue, alpha]| {
        heights[at] = luma(pixel);
        if alpha == 0 {
            voids.set(at);
        } else if red.abs_diff(green).max(blue.abs_diff(green)) > most_tint {
            first_colored.get_or_insert(at);
        }
    })?;
    if let Some(at) = first_colored {
        let (column, row) = (at % columns, at / columns);
        return Err(Error::unsupported(format!(
            "the pixel in column {column}, row {row} is in colour; save the heights as a grey image"
        )));
    }
    Ok(Tile {
        voids,
        ..Tile::new(columns, rows, Samples::U16(heights))
    })
}

pub(super) fn read_raster(
    source: &mut dyn Source,
    length: u64,
    channel: Channel,
) -> Result<Raster, Error> {
    let picture = Picture::open(source, length)?;
    let (columns, rows) = (picture.columns, picture.rows);
    if channel == Channel::Alpha && !picture.has_alpha() {
        return Err(no_alpha());
    }
    let level = |pixel| pick(channel, pixel);
    if picture.is_wide {
        let mut values = zeroed(columns * rows)?;
        picture.for_each_pixel(|at, pixel| values[at] = level(pixel))?;
        Raster::from_u16(columns, rows, values)
    } else {
        let mut values = zeroed(columns * rows)?;
        picture.for_each_pixel(|at, pixel| values[at] = level(pixel) as u8)?;
        Raster::from_u8(columns, rows, values)
    }
}

/// Encodes heights, row after row, as a 16-bit grey PNG.
///
/// # Errors
/// If the size is out of range, or does not match the number of values.
pub fn encode_png16(columns: usize, rows: usize, values: &[u16]) -> Result<Vec<u8>, Error> {
    check_sample_count(columns, rows, values.len())?;
    Ok(encode_png(
        [columns, rows],
        Pixels::Grey16(values),
        Compression::Fast,
    )?)
}

/// Encodes a mask or a weight map, row after row, as an 8-bit grey PNG.
///
/// # Errors
/// If the size is out of range, or does not match the number of values.
pub fn encode_png8(columns: usize, rows: usize, values: &[u8]) -> Result<Vec<u8>, Error> {
    check_sample_count(columns, rows, values.len())?;
    Ok(encode_png(
        [columns, rows],
        Pixels::Grey(values),
        Compression::Fast,
    )?)
}
