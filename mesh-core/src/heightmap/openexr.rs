//! OpenEXR files as heights, weights and masks, decoded a block at a time.

use std::collections::HashSet;

use exr::block::UncompressedBlock;
use exr::block::chunk::{Chunk, CompressedBlock};
use exr::block::reader::{ChunksReader, Reader};
use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::attribute::{ChannelList, SampleType};
use exr::meta::header::Header;
use exr::prelude::f16;

use super::Source;
use super::tile::{Tile, zeroed};
use super::voids::VoidMask;
use crate::heightfield::sample_count;
use crate::{Error, Samples};

/// A header may promise this many bytes, and so many more for each byte of the file. Only a flat
/// image packs tighter.
const FREE_BYTES: u128 = 64 << 20;
const BEST_PACKING: u128 = 4_096;
/// Lossy compression leaves a tint in a grey image, of up to this share of its level.
const MOST_TINT: f32 = 0.02;

/// The display window of a file's first part.
pub(super) struct Picture<'a> {
    reader: Reader<&'a mut dyn Source>,
    pub(super) size: [usize; 2],
    /// The channels that give red, green and blue. In a grey image they are the same.
    colors: [usize; 3],
    alpha: Option<usize>,
}

fn damaged(cause: exr::error::Error) -> Error {
    match cause {
        exr::error::Error::NotSupported(what) => Error::unsupported(format!(
            "{what}; save a flat EXR with ZIP or PIZ compression"
        )),
        exr::error::Error::Invalid(what) if what.contains("missing bytes") => {
            Error::invalid("the EXR is cut short")
        }
        other => Error::invalid(format!("not a readable EXR: {other}")),
    }
}

impl<'a> Picture<'a> {
    pub(super) fn open(source: &'a mut dyn Source, length: u64) -> Result<Self, Error> {
        let reader =
            Error::catch_panic(|| Reader::read_from_buffered(source, false).map_err(damaged));
        let reader = reader.map_err(|error| error.within("its header"))?;
        let header =
            (reader.headers().first()).ok_or_else(|| Error::invalid("the EXR has no image"))?;
        let Vec2(columns, rows) = header.shared_attributes.display_window.size;
        let shown = sample_count(columns, rows)? as u128 * size_of::<f32>() as u128;
        let bytes_of = |Vec2(width, height): Vec2<usize>| {
            width as u128 * height as u128 * header.channels.bytes_per_pixel as u128
        };
        let stored = bytes_of(header.layer_size).max(bytes_of(header.max_block_pixel_size()));
        if shown.max(stored) > FREE_BYTES + BEST_PACKING * u128::from(length) {
            return Err(Error::invalid(format!(
                "the EXR promises far more data than it holds: {} bytes from {length}",
                shown.max(stored)
            )));
        }
        let (colors, alpha) = choose_channels(&header.channels)?;
        Ok(Self {
            reader,
            size: [columns, rows],
            colors,
            alpha,
        })
    }

    pub(super) fn has_alpha(&self) -> bool {
        self.alpha.is_some()
    }

    /// Visits each stored pixel's index and its red, green, blue and alpha. Alpha is 1 if there is none.
    pub(super) fn for_each_pixel(
        self,
        mut visit: impl FnMut(usize, [f32; 4]),
    ) -> Result<(), Error> {
        let header = self.reader.headers()[0].clone();
        let (data, display) = (
            header.own_attributes.layer_position,
            header.shared_attributes.display_window.position,
        );
        let shift = [
            i64::from(data.0) - i64::from(display.0),
            i64::from(data.1) - i64::from(display.1),
        ];
        let shown = |axis: usize, at: usize| {
            usize::try_from(at as i64 + shift[axis])
                .ok()
                .filter(|&at| at < self.size[axis])
        };
        let is_wanted = |layer: usize, level: Vec2<usize>| layer == 0 && level == Vec2(0, 0);
        let chunks = Error::catch_panic(|| {
            (self
                .reader
                .filter_chunks(false, |_, _, it| is_wanted(it.layer, it.level)))
            .map_err(damaged)
        });
        let mut chunks = chunks.map_err(|error| error.within("its table of blocks"))?;
        let mut seen = HashSet::new();
        for number in 0..chunks.expected_chunk_count() {
            let block = Error::catch_panic(|| {
                let chunk = chunks
                    .next()
                    .ok_or_else(|| Error::invalid("it is missing"))?;
                let chunk = chunk.map_err(damaged)?;
                check_chunk(&chunk, &header)?;
                let block = UncompressedBlock::decompress_chunk(chunk, chunks.meta_data(), false)
                    .map_err(damaged)?;
                // With as many blocks as places, and none repeated, no place is left out.
                if !is_wanted(block.index.layer, block.index.level)
                    || !seen.insert(block.index.pixel_position)
                {
                    return Err(Error::invalid("it takes the place of another"));
                }
                Ok(block)
            });
            let block = block.map_err(|error| error.within(format_args!("block {number}")))?;
            let colors = self
                .colors
                .map(|channel| values_of(&block, &header.channels, channel));
            let alpha = self
                .alpha
                .map(|channel| values_of(&block, &header.channels, channel));
            let (Vec2(left, top), Vec2(width, height)) =
                (block.index.pixel_position, block.index.pixel_size);
            for at in 0..width * height {
                if let Some((column, row)) =
                    shown(0, left + at % width).zip(shown(1, top + at / width))
                {
                    let [red, green, blue] = colors.each_ref().map(|values| values[at]);
                    let alpha = alpha.as_ref().map_or(1.0, |values| values[at]);
                    visit(row * self.size[0] + column, [red, green, blue, alpha]);
                }
            }
        }
        Ok(())
    }
}

/// One channel of a block, row after row.
fn values_of(block: &UncompressedBlock, channels: &ChannelList, channel: usize) -> Vec<f32> {
    let mut values = Vec::with_capacity(block.index.pixel_size.area());
    for line in block
        .lines(channels)
        .filter(|it| it.location.channel == channel)
    {
        let (pairs, words) = (
            line.value.as_chunks().0.iter(),
            line.value.as_chunks().0.iter(),
        );
        match channels.list[channel].sample_type {
            SampleType::F16 => values.extend(pairs.map(|&it| f16::from_ne_bytes(it).to_f32())),
            SampleType::F32 => values.extend(words.map(|&it| f32::from_ne_bytes(it))),
            SampleType::U32 => values.extend(words.map(|&it| u32::from_ne_bytes(it) as f32)),
        }
    }
    values
}

/// Refuses a chunk of another part, whose size was not checked. A DWA chunk also starts with the sizes
/// of its sections, for which the decoder reserves memory on trust.
fn check_chunk(chunk: &Chunk, header: &Header) -> Result<(), Error> {
    let bytes = match &chunk.compressed_block {
        CompressedBlock::ScanLine(block) if chunk.layer_index == 0 => &block.compressed_pixels_le,
        CompressedBlock::Tile(block) if chunk.layer_index == 0 => &block.compressed_pixels_le,
        _ => return Err(Error::invalid("it belongs to another image")),
    };
    if !matches!(
        header.compression,
        Compression::DWAA(_) | Compression::DWAB(_)
    ) {
        return Ok(());
    }
    let place = header.get_block_data_indices(&chunk.compressed_block);
    let place = place.and_then(|it| header.get_absolute_block_pixel_coordinates(it));
    let (Vec2(width, height), pixel_bytes) = (
        place.map_err(damaged)?.size,
        header.channels.bytes_per_pixel,
    );
    let is_raw = bytes.len() == width * height * pixel_bytes;
    // DWA pads to squares of 8 pixels, and its run lengths at worst double the data.
    let most = 2 * (width as u64 + 8) * (height as u64 + 8) * pixel_bytes as u64;
    let mut sizes = bytes
        .as_chunks()
        .0
        .iter()
        .take(10)
        .map(|&it| u64::from_le_bytes(it));
    if !is_raw && sizes.any(|size| size > most) {
        return Err(Error::invalid("it promises far more data than it holds"));
    }
    Ok(())
}

/// Names are `layer.channel`. The layer is `height`, or else the one with no name, or else the first.
fn choose_channels(channels: &ChannelList) -> Result<([usize; 3], Option<usize>), Error> {
    let names: Vec<_> = channels.list.iter().map(|it| it.name.to_string()).collect();
    let lower: Vec<_> = names.iter().map(|it| it.to_lowercase()).collect();
    let split: Vec<_> = lower
        .iter()
        .map(|it| it.rsplit_once('.').unwrap_or(("", it)))
        .collect();
    let layers = || split.iter().map(|it| it.0);
    let named = ["height", ""]
        .into_iter()
        .find(|&name| layers().any(|it| it == name));
    let layer = named.or(layers().next()).unwrap_or_default();
    let find = |name| split.iter().position(|&it| it == (layer, name));
    let alpha = find("a");
    let members: Vec<_> = (0..split.len())
        .filter(|&at| split[at].0 == layer && Some(at) != alpha)
        .collect();
    let colors = match (
        find("height"),
        ["r", "g", "b"].map(find),
        &members[..],
        alpha,
    ) {
        (Some(grey), ..) | (_, _, &[grey], _) => [grey; 3],
        (_, [Some(red), Some(green), Some(blue)], ..) => [red, green, blue],
        (_, _, [], Some(alpha)) => return Ok(([alpha; 3], Some(alpha))),
        _ => {
            [find("y").or(find("r")).ok_or_else(|| {
                Error::unsupported(format!(
                    "none of the channels {:?} is named `height`, `Y` or `R`; save only one",
                    &names[..names.len().min(8)]
                ))
            })?; 3]
        }
    };
    Ok((colors, alpha))
}

/// Pixels that are transparent or not stored are voids.
pub(super) fn read_heights(source: &mut dyn Source, length: u64) -> Result<Tile, Error> {
    let picture = Picture::open(source, length)?;
    let [columns, rows] = picture.size;
    let has_own_alpha = picture.alpha != Some(picture.colors[0]);
    let (mut heights, mut clear) = (
        zeroed::<f32>(columns * rows)?,
        VoidMask::none(columns * rows),
    );
    heights.fill(f32::NAN);
    let (mut first_colored, mut is_only_red, mut is_all_clear) = (None, true, true);
    picture.for_each_pixel(|at, [red, green, blue, alpha]| {
        heights[at] = red;
        if alpha == 0.0 && has_own_alpha {
            clear.set(at);
        } else {
            is_all_clear = false;
        }
        is_only_red &= green == 0.0 && blue == 0.0;
        if (green - red).abs().max((blue - red).abs()) > MOST_TINT * red.abs().max(1.0) {
            first_colored.get_or_insert(at);
        }
    })?;
    if let Some(at) = first_colored.filter(|_| !is_only_red) {
        let (column, row) = (at % columns, at / columns);
        return Err(Error::unsupported(format!(
            "the pixel in column {column}, row {row} is in colour; save the heights as one channel"
        )));
    }
    let mut tile = Tile::new(columns, rows, Samples::F32(heights));
    // Compositors fill an alpha channel that was never set with zeros.
    if !is_all_clear {
        tile.voids = clear;
    }
    Ok(tile)
}
