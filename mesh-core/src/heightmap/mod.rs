//! Heightmaps from PNG, RAW, SRTM and GeoTIFF files, and weight maps and masks from PNG.

mod settings;

use std::path::Path;

pub use settings::{ByteOrder, Channel, Settings, Voids};

use crate::{Error, Heightfield, Raster};

/// Reads one heightmap.
pub fn read(path: impl AsRef<Path>, _settings: &Settings) -> Result<Heightfield, Error> {
    Err(Error::unsupported("no reader for this format").in_file(path))
}

/// Reads a heightmap from memory. `name` gives the format, and is what errors call the file.
pub fn read_bytes(
    name: impl AsRef<Path>,
    _bytes: &[u8],
    settings: &Settings,
) -> Result<Heightfield, Error> {
    read(name, settings)
}

/// Joins a grid of heightmaps: rows from north to south, each from west to east. `None` is a void.
pub fn read_grid<P: AsRef<Path>>(
    _tiles: &[Vec<Option<P>>],
    _settings: &Settings,
) -> Result<Heightfield, Error> {
    Err(Error::unsupported("no reader for this format"))
}

/// Reads one channel of an image.
pub fn read_raster(path: impl AsRef<Path>, _channel: Channel) -> Result<Raster, Error> {
    Err(Error::unsupported("no reader for this format").in_file(path))
}

/// Reads one channel of an image in memory. `name` is what errors call the file.
pub fn read_raster_bytes(
    name: impl AsRef<Path>,
    _bytes: &[u8],
    channel: Channel,
) -> Result<Raster, Error> {
    read_raster(name, channel)
}

/// Encodes heights, row after row, as a 16-bit grey PNG.
pub fn encode_png16(_columns: usize, _rows: usize, _values: &[u16]) -> Result<Vec<u8>, Error> {
    Err(Error::unsupported("no writer for this format"))
}

/// Encodes a mask or a weight map, row after row, as an 8-bit grey PNG.
pub fn encode_png8(_columns: usize, _rows: usize, _values: &[u8]) -> Result<Vec<u8>, Error> {
    Err(Error::unsupported("no writer for this format"))
}
