//! Weight maps and masks from any format that heights come in.
//!
//! Integers span the range of their type, and floats 0 to 1. A sample with no data is 0.

use std::path::Path;

use super::geotiff::{self, FLOAT, Layout, SIGNED, damaged};
use super::location::Location;
use super::metadata::Metadata;
use super::picture::{self, luma};
use super::tiff_chunks::Unpacker;
use super::tiff_source::Image;
use super::tile::{Tile, zeroed};
use super::{
    Channel, Format, Settings, Source, extension_of, format_of, raw, side_files, tiff_tags,
    unreadable,
};
use crate::{Error, Raster, Samples};

/// Levels in the file's order, in 16 bits even if they need only 8.
struct Weights {
    tile: Tile,
    metadata: Metadata,
    is_narrow: bool,
}

pub(super) fn no_alpha() -> Error {
    Error::invalid("the image has no alpha channel")
}

/// Where 65,535 means 1. NaN gives 0.
fn level_of(share: f32) -> u16 {
    (share * 65_535.0 + 0.5) as u16
}

pub(super) fn pick(channel: Channel, pixel: [u16; 4]) -> u16 {
    match channel {
        Channel::Grey => luma(pixel),
        Channel::Red => pixel[0],
        Channel::Green => pixel[1],
        Channel::Blue => pixel[2],
        Channel::Alpha => pixel[3],
    }
}

/// With `has_side_files`, `name` is a path beside which they are looked for.
pub(super) fn read(
    name: &Path,
    source: &mut dyn Source,
    length: u64,
    channel: Channel,
    has_side_files: bool,
) -> Result<Raster, Error> {
    let is_png = source
        .fill_buf()
        .map_err(unreadable)?
        .starts_with(b"\x89PNG\r\n\x1a\n");
    let format = if is_png {
        Format::Png
    } else {
        format_of(name, source)?
    };
    if format == Format::Png {
        return picture::read_raster(source, length, channel);
    }
    let overrides = if has_side_files {
        side_files::overrides(name)?
    } else {
        Metadata::default()
    };
    let Weights {
        mut tile,
        metadata,
        is_narrow,
    } = match format {
        Format::Tiff => read_tiff(source, length, channel, overrides.nodata)?,
        Format::Exr => read_exr(source, length, channel)?,
        _ if channel == Channel::Alpha => return Err(no_alpha()),
        _ => read_headerless(name, source, length)?,
    };
    let mut metadata = overrides.or(metadata);
    if has_side_files {
        side_files::complete(name, &mut metadata)?;
        side_files::apply_mask(name, &mut tile)?;
    }
    // Heights are turned north-up, and their weights must stay on top of them.
    if let Some(transform) = metadata.transform {
        Location::orient(&mut tile, transform, metadata.crs)?;
    }
    let levels = (0..tile.samples.len()).map(|at| tile.known(at).unwrap_or(0.0));
    if is_narrow {
        Raster::from_u8(tile.columns, tile.rows, levels.map(|it| it as u8).collect())
    } else {
        Raster::from_u16(
            tile.columns,
            tile.rows,
            levels.map(|it| it as u16).collect(),
        )
    }
}

/// Three or more bands are red, green, blue and alpha, whatever the file calls them.
fn read_tiff(
    source: &mut dyn Source,
    length: u64,
    channel: Channel,
    nodata: Option<f64>,
) -> Result<Weights, Error> {
    let mut tiff = geotiff::open_first(source, length, Image::Bands)?;
    let layout = Layout::of_samples(&mut tiff, length)?;
    let bands = match (channel, layout.all_bands) {
        (Channel::Alpha, 1 | 3) => return Err(no_alpha()),
        (Channel::Alpha, count) => [count.min(4) - 1; 4],
        (_, ..=2) => [0; 4],
        _ => [0, 1, 2, 0],
    };
    let is_narrow = layout.bits == 8 && layout.format != SIGNED;
    let white = match layout.format {
        FLOAT => 1.0,
        SIGNED => (u64::MAX >> (65 - layout.bits)) as f32,
        _ => (u64::MAX >> (64 - layout.bits)) as f32,
    };
    let metadata = tiff_tags::read(&mut tiff)?;
    let nodata = nodata.or(metadata.nodata).map(|it| it as f32);
    let level = |value: f32| match value {
        _ if Some(value) == nodata => 0,
        _ if is_narrow => value as u16,
        _ => level_of(value / white),
    };
    let mut levels = zeroed(layout.columns * layout.rows)?;
    let unpacker = Unpacker::of(&mut tiff, &layout).map_err(damaged)?;
    for chunk in 0..layout.chunks_in_plane() {
        let planes = layout.read_bands(&mut tiff, unpacker.as_ref(), chunk, bands[2])?;
        layout.for_each_pixel(chunk, &planes, 0.0, |at, pixel| {
            levels[at] = pick(channel, bands.map(|band| level(pixel.level(band))));
            Ok(())
        })?;
    }
    let mut tile = Tile::new(layout.columns, layout.rows, Samples::U16(levels));
    geotiff::apply_own_mask(source, length, &mut tile)?;
    Ok(Weights {
        tile,
        metadata,
        is_narrow,
    })
}

#[cfg(feature = "exr")]
fn read_exr(source: &mut dyn Source, length: u64, channel: Channel) -> Result<Weights, Error> {
    let picture = super::openexr::Picture::open(source, length)?;
    if channel == Channel::Alpha && !picture.has_alpha() {
        return Err(no_alpha());
    }
    let [columns, rows] = picture.size;
    let mut levels = zeroed(columns * rows)?;
    picture.for_each_pixel(|at, pixel| levels[at] = pick(channel, pixel.map(level_of)))?;
    Ok(Weights {
        tile: Tile::new(columns, rows, Samples::U16(levels)),
        metadata: Metadata::default(),
        is_narrow: false,
    })
}

#[cfg(not(feature = "exr"))]
fn read_exr(_: &mut dyn Source, _: u64, _: Channel) -> Result<Weights, Error> {
    Err(Error::needs_feature("OpenEXR", "exr"))
}

fn read_headerless(name: &Path, source: &mut dyn Source, length: u64) -> Result<Weights, Error> {
    // Twice a square is never a square, so the length tells 8 bits from 16.
    let is_square = |count: u64| count.isqrt().pow(2) == count;
    let extension = match extension_of(name) {
        extension if extension == "raw" && is_square(length) => "r8".to_owned(),
        extension => extension,
    };
    let bytes_each = match extension.as_str() {
        "r8" => 1,
        "r32" => 4,
        _ => 2,
    };
    let mut tile = if extension == "hgt" {
        raw::read_srtm(source, length, name)?.0
    } else if length.is_multiple_of(bytes_each) && is_square(length / bytes_each) {
        raw::read(source, length, &extension, &Settings::default())?
    } else {
        return Err(Error::invalid(format!(
            "{length} bytes is not a square of {}-bit samples, as a RAW weight map or mask must be",
            bytes_each * 8
        )));
    };
    tile.samples = Samples::U16(match tile.samples {
        Samples::U16(levels) => levels,
        Samples::I16(values) => {
            (values.iter().map(|&it| level_of(f32::from(it) / 32_767.0))).collect()
        }
        Samples::F32(shares) => shares.into_iter().map(level_of).collect(),
    });
    Ok(Weights {
        tile,
        metadata: Metadata::default(),
        is_narrow: bytes_each == 1,
    })
}
