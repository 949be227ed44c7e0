//! Compresses stored forms for shipping. Every byte comes back exactly.
//!
//! A form is cut into runs, mostly its columns. Each run has a filter that predicts its values, and what
//! the prediction misses is deflated. The runs name their filters, so the decoder knows no form's layout.
//!
//! ```
//! use openacre_sections::{MeshAsset, codec};
//!
//! let positions: Vec<_> = (0..900).map(|at| [(at % 30) as f32, 0.0, (at / 30) as f32]).collect();
//! let mesh = MeshAsset { positions: &positions, ..MeshAsset::default() }.to_bytes()?;
//!
//! let stored = codec::compress(&mesh, None).bytes;
//! assert!(stored.len() < mesh.len() / 10);
//! assert_eq!(codec::decompress(&stored, mesh.len(), None)?, mesh);
//! # Ok::<(), openacre_sections::StoredError>(())
//! ```

mod heights;
mod layouts;
mod normals;
mod streams;
mod tile_tree;
mod weights;
mod words;

use crate::StoredError;
use heights::HeightGrid;
use streams::{Reader, Writer};
use words::Words;

/// Compressed bytes decode to at most this many times their length, which bounds the memory and the
/// time that a false length can cost.
pub const MAX_RATIO: usize = 1024;

/// The numbers that name the filters in the stored bytes.
mod filter {
    pub(super) const PLAIN: u8 = 0;
    pub(super) const WORDS: u8 = 1;
    pub(super) const INDICES: u8 = 2;
    pub(super) const HEIGHTS: u8 = 3;
    pub(super) const NORMALS: u8 = 4;
    pub(super) const FREE_NORMALS: u8 = 5;
    pub(super) const WEIGHTS: u8 = 6;
    pub(super) const FROM_TERRAIN: u8 = 7;
    pub(super) const TILE_TREE: u8 = 8;
}

/// What [`compress`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compressed {
    /// For [`decompress`]. They do not record their decoded length.
    pub bytes: Vec<u8>,
    /// Whether [`decompress`] must be given the same terrain patch.
    pub needs_terrain: bool,
}

/// Whether `bytes` are a form whose columns [`compress`] knows. Any others are only deflated.
pub fn knows(bytes: &[u8]) -> bool {
    layouts::knows(bytes)
}

/// Compresses a section or an asset. The result is the same on every processor.
///
/// `terrain` is the terrain patch of the same cell, if the reader will have it. Collision then leaves out
/// the heights that it repeats.
pub fn compress(bytes: &[u8], terrain: Option<&[u8]>) -> Compressed {
    let mut writer = Writer::default();
    let needs_terrain = layouts::write(bytes, terrain, &mut writer);
    let mut stored = writer.finish();
    stored.resize(stored.len().max(bytes.len().div_ceil(MAX_RATIO)), 0);
    Compressed {
        bytes: stored,
        needs_terrain,
    }
}

/// The `length` bytes that [`compress`] was given.
///
/// # Errors
/// If `stored` breaks the format, or needs a `terrain` that it is not given. It has no checksum, so other
/// damage gives other bytes.
pub fn decompress(
    stored: &[u8],
    length: usize,
    terrain: Option<&[u8]>,
) -> Result<Vec<u8>, StoredError> {
    require(
        length.div_ceil(MAX_RATIO) <= stored.len(),
        "it is too short for its decoded length",
    )?;
    let mut reader = Reader::new(stored)?;
    let mut bytes = vec![0; length];
    let (mut start, mut grid) = (0, None);
    while start < length {
        let (filter, run_length) = (reader.byte()?, reader.count()?);
        require(
            (1..=length - start).contains(&run_length),
            "a run is empty, or passes the end",
        )?;
        let (earlier, rest) = bytes.split_at_mut(start);
        let run = &mut rest[..run_length];
        match filter {
            filter::PLAIN => reader.fill(run)?,
            filter::WORDS => Words::read(&mut reader, run)?,
            filter::INDICES => words::read_indices(&mut reader, run)?,
            filter::HEIGHTS => grid = Some(HeightGrid::read(&mut reader, run)?),
            filter::NORMALS => normals::read(&mut reader, grid.take(), earlier, run)?,
            filter::FREE_NORMALS => normals::read_free(&mut reader, run)?,
            filter::WEIGHTS => weights::read(&mut reader, run)?,
            filter::TILE_TREE => tile_tree::read(&mut reader, earlier, run)?,
            filter::FROM_TERRAIN => {
                let terrain = terrain.ok_or(malformed("it needs its cell's terrain"))?;
                run.copy_from_slice(part(terrain, reader.count()?, run_length)?);
            }
            _ => return Err(malformed("it has an unknown filter; upgrade Openacre")),
        }
        start += run_length;
    }
    Ok(bytes)
}

fn part(bytes: &[u8], start: usize, length: usize) -> Result<&[u8], StoredError> {
    let part = bytes.get(start..).and_then(|rest| rest.get(..length));
    part.ok_or(malformed("a run refers to bytes that are not there"))
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    let words = bytes.as_chunks().0.iter();
    words.map(|word| f32::from_le_bytes(*word)).collect()
}

fn malformed(cause: &'static str) -> StoredError {
    let form = "compressed data";
    StoredError::Malformed { form, cause }
}

fn require(rule: bool, cause: &'static str) -> Result<(), StoredError> {
    if rule { Ok(()) } else { Err(malformed(cause)) }
}
