//! Heightmaps, weight maps and masks from PNG, RAW, SRTM, GeoTIFF and OpenEXR files.
//!
//! Files are decoded straight into the samples that are returned, which keep their stored values.
//! A map that knows where north is comes out with north at row 0.

mod crs;
mod ellipsoid;
mod geo_keys;
mod geotiff;
mod grid;
mod location;
mod metadata;
mod mosaic;
#[cfg(feature = "exr")]
mod openexr;
mod picture;
mod raw;
mod settings;
mod side_files;
mod tiff_chunks;
mod tiff_source;
mod tiff_tags;
mod tile;
mod units;
mod voids;
mod weights;
mod wkt;

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use location::Location;
use metadata::Metadata;
use openacre_files::open_ordinary;
pub use picture::{encode_png8, encode_png16};
pub use settings::{ByteOrder, Channel, Settings, Voids};
use tile::Tile;

use crate::{Error, Heightfield, Raster};

/// A kind of heightmap file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// `.png`.
    Png,
    /// `.tif` or `.tiff`, with or without GeoTIFF's tags.
    Tiff,
    /// `.hgt`.
    Srtm,
    /// `.raw`, `.r8`, `.r16` or `.r32`: samples with no header, laid out as [`Settings`] says.
    Raw,
    /// `.exr`. It is read only with the feature `exr`.
    Exr,
}

impl Format {
    /// The format that a path's extension names, in any letter case. The file is not opened.
    ///
    /// The readers also know a PNG, a TIFF or an EXR by its first bytes, unless its name says RAW or SRTM.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        match extension_of(path.as_ref()).as_str() {
            "png" => Some(Self::Png),
            "tif" | "tiff" => Some(Self::Tiff),
            "exr" => Some(Self::Exr),
            "hgt" => Some(Self::Srtm),
            "raw" | "r8" | "r16" | "r32" => Some(Self::Raw),
            _ => None,
        }
    }
}

fn extension_of(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// Reads one heightmap: `.png`, `.tif`, `.tiff`, `.exr`, `.hgt`, `.raw`, `.r8`, `.r16` or `.r32`.
/// An `.aux.xml`, world file, `.prj` or `.msk` beside it is read too.
///
/// # Errors
/// If one of the files cannot be read, or [`read_bytes`] refuses it.
pub fn read(path: impl AsRef<Path>, settings: &Settings) -> Result<Heightfield, Error> {
    let path = path.as_ref();
    read_tile(path, settings)?
        .finish(settings.voids)
        .map_err(|error| error.in_file(path))
}

/// Reads a heightmap from memory. `name` gives the format, and is what errors call the file.
///
/// # Errors
/// If the format is unknown, or the heightmap is malformed, unsupported, too large or all voids.
pub fn read_bytes(
    name: impl AsRef<Path>,
    bytes: &[u8],
    settings: &Settings,
) -> Result<Heightfield, Error> {
    let (source, length) = (&mut Cursor::new(bytes), bytes.len() as u64);
    decode(name.as_ref(), source, length, settings, None)
        .and_then(|(tile, metadata)| interpret(tile, &metadata, settings))
        .and_then(|tile| tile.finish(settings.voids))
        .map_err(|error| error.in_file(name))
}

/// Joins a grid of heightmaps: rows from north to south, each from west to east.
///
/// `None` is a tile that does not exist, such as open sea, and becomes a void. A path that cannot be
/// read is an error. Voids are filled after joining, so they leave no step at a tile's edge.
///
/// # Errors
/// If a file cannot be read or decoded, or the tiles do not fit together.
pub fn read_grid<P: AsRef<Path>>(
    tiles: &[Vec<Option<P>>],
    settings: &Settings,
) -> Result<Heightfield, Error> {
    let load = |path: &Path| read_tile(path, settings).map(|tile| (path.to_owned(), tile));
    let load_row = |row: &Vec<Option<P>>| {
        row.iter()
            .map(|path| path.as_ref().map(|path| load(path.as_ref())).transpose())
            .collect()
    };
    let loaded = tiles.iter().map(load_row).collect::<Result<_, Error>>()?;
    grid::join(loaded, settings.shared_edges)?.finish(settings.voids)
}

/// Reads one channel of a weight map or a mask, in any format that [`read`] takes.
///
/// Integers span the range of their type. Floats are clamped to between 0 and 1, and a sample with no
/// data is 0. A RAW file is square and little-endian. Side files are read, except beside a PNG.
///
/// # Errors
/// If one of the files cannot be read, or [`read_raster_bytes`] refuses it.
pub fn read_raster(path: impl AsRef<Path>, channel: Channel) -> Result<Raster, Error> {
    let path = path.as_ref();
    let raster = open(path)
        .and_then(|(mut file, length)| weights::read(path, &mut file, length, channel, true));
    raster.map_err(|error| error.in_file(path))
}

/// As [`read_raster`], from memory. `name` gives the format, and is what errors call the file.
///
/// # Errors
/// If the format is unknown, or the image is malformed, unsupported, too large or lacks the channel.
pub fn read_raster_bytes(
    name: impl AsRef<Path>,
    bytes: &[u8],
    channel: Channel,
) -> Result<Raster, Error> {
    let (source, length) = (&mut Cursor::new(bytes), bytes.len() as u64);
    weights::read(name.as_ref(), source, length, channel, false)
        .map_err(|error| error.in_file(name))
}

/// A file or bytes in memory. Decoders take it as a trait object, so each is compiled once.
trait Source: BufRead + Seek {}

impl<T: BufRead + Seek> Source for T {}

fn unreadable(cause: std::io::Error) -> Error {
    Error::io("read the file", &cause)
}

fn open(path: &Path) -> Result<(BufReader<File>, u64), Error> {
    let file = open_ordinary(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    Ok((BufReader::with_capacity(1 << 16, file), length))
}

fn read_tile(path: &Path, settings: &Settings) -> Result<Tile, Error> {
    let read = || {
        let (mut file, length) = open(path)?;
        let overrides = side_files::overrides(path)?;
        let (mut tile, own) = decode(path, &mut file, length, settings, overrides.nodata)?;
        let mut metadata = overrides.or(own);
        side_files::complete(path, &mut metadata)?;
        side_files::apply_mask(path, &mut tile)?;
        interpret(tile, &metadata, settings)
    };
    read().map_err(|error| error.in_file(path))
}

/// Gives samples in the file's order their voids, their unit and their place.
fn interpret(mut tile: Tile, metadata: &Metadata, settings: &Settings) -> Result<Tile, Error> {
    tile.mark_voids(metadata, settings.nodata);
    tile.heights = metadata.heights()?;
    if let Some(transform) = metadata.transform {
        let location = Location::orient(&mut tile, transform, metadata.crs)?;
        tile.locate(location);
    }
    if settings.flip_rows {
        tile.flip_rows();
    }
    Ok(tile)
}

/// `nodata` overrides the file's own.
fn decode(
    name: &Path,
    source: &mut dyn Source,
    length: u64,
    settings: &Settings,
    nodata: Option<f64>,
) -> Result<(Tile, Metadata), Error> {
    let _span = tracing::debug_span!("read_heightmap", file = %name.display()).entered();
    let bare = |tile| (tile, Metadata::default());
    match format_of(name, source)? {
        Format::Srtm => raw::read_srtm(source, length, name),
        Format::Raw => raw::read(source, length, &extension_of(name), settings).map(bare),
        Format::Png => picture::read_heights(source, length).map(bare),
        Format::Tiff => geotiff::read(source, length, nodata),
        #[cfg(feature = "exr")]
        Format::Exr => openexr::read_heights(source, length).map(bare),
        #[cfg(not(feature = "exr"))]
        Format::Exr => Err(Error::needs_feature("OpenEXR", "exr")),
    }
}

fn format_of(name: &Path, source: &mut dyn Source) -> Result<Format, Error> {
    let extension = extension_of(name);
    let opening = source.fill_buf().map_err(unreadable)?;
    if opening.starts_with(b"version https://git-lfs") {
        return Err(Error::invalid(
            "this is a Git LFS pointer, not the heightmap; run `git lfs pull`",
        ));
    }
    // Headerless formats can start with anything, so only the others are told by their signature.
    match (Format::of(name), extension.as_str(), opening) {
        (Some(format @ (Format::Srtm | Format::Raw)), ..) => Ok(format),
        (.., [0x89, b'P', b'N', b'G', ..]) => Ok(Format::Png),
        (.., [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]) => Ok(Format::Tiff),
        (.., [b'v', b'/', b'1', 1, ..]) => Ok(Format::Exr),
        (Some(Format::Png | Format::Tiff), ..) => Err(Error::invalid(
            "the file does not start as a PNG or a TIFF does",
        )),
        (Some(Format::Exr), ..) => Err(Error::invalid("the file does not start as an EXR does")),
        (_, "asc" | "xyz" | "dem" | "dt0" | "dt1" | "dt2" | "bil" | "img" | "vrt", _) => {
            Err(Error::unsupported(format!(
                "a .{extension} file is not read; convert it with `gdal_translate IN OUT.tif`"
            )))
        }
        (_, "zip" | "gz", _) => Err(Error::unsupported(
            "archives are not read; unpack the heightmap first",
        )),
        _ => Err(Error::unsupported(
            "not a known heightmap format; use .png, .tif, .exr, .hgt, .r16, .r32 or .raw",
        )),
    }
}
