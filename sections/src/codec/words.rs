//! Filters for columns of records and of indices.
//!
//! A difference is stored as signed digits of base 256, so a small one of either sign leaves its upper
//! bytes zero.

use super::streams::{Matches, Reader, Writer};
use super::{filter, require};
use crate::StoredError;

const HALVES: u32 = 0x8080_8080;

/// The low two bytes of the result are also the digits of a 16-bit difference.
pub(super) fn to_digits(difference: u32) -> u32 {
    difference.wrapping_add(HALVES) ^ HALVES
}

pub(super) fn from_digits(digits: u32) -> u32 {
    (digits ^ HALVES).wrapping_sub(HALVES)
}

fn widen<const N: usize>(word: [u8; N]) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|at| *word.get(at).unwrap_or(&0)))
}

fn narrow<const N: usize>(value: u32) -> [u8; N] {
    std::array::from_fn(|at| value.to_le_bytes()[at])
}

/// Records as byte planes, each word less an earlier one.
#[derive(Clone, Copy)]
pub(super) struct Words {
    /// The bytes of a record.
    pub(super) stride: usize,
    /// The bytes of a word: 2 or 4.
    pub(super) width: usize,
    /// How many words back the one that is subtracted lies; 0 for none.
    pub(super) lag: usize,
}

impl Words {
    /// Each 32-bit field less the same field of the record before.
    pub(super) const fn delta(stride: usize) -> Self {
        let (width, lag) = (4, stride / 4);
        Self { stride, width, lag }
    }

    /// The planes alone.
    pub(super) const fn planes(stride: usize) -> Self {
        let (width, lag) = (2, 0);
        Self { stride, width, lag }
    }

    /// `run` is whole records.
    pub(super) fn write(self, run: &[u8], writer: &mut Writer) {
        writer.run(filter::WORDS, run.len());
        self.write_body(run, writer);
    }

    pub(super) fn write_body(self, run: &[u8], writer: &mut Writer) {
        for count in [self.stride, self.width, self.lag] {
            writer.count(count);
        }
        let mut differences = run.to_vec();
        match (self.lag, self.width) {
            (0, _) => {}
            (lag, 2) => subtract::<2>(differences.as_chunks_mut().0, lag),
            (lag, _) => subtract::<4>(differences.as_chunks_mut().0, lag),
        }
        writer.planes(&differences, self.stride, Matches::Any);
    }

    pub(super) fn read(reader: &mut Reader<'_>, run: &mut [u8]) -> Result<(), StoredError> {
        let (stride, width, lag) = (reader.count()?, reader.count()?, reader.count()?);
        require(width == 2 || width == 4, "a word has an unknown width")?;
        reader.planes(run, stride)?;
        match (lag, width) {
            (0, _) => {}
            (_, 2) => add::<2>(run.as_chunks_mut().0, lag),
            _ => add::<4>(run.as_chunks_mut().0, lag),
        }
        Ok(())
    }
}

fn subtract<const N: usize>(words: &mut [[u8; N]], lag: usize) {
    for at in (lag..words.len()).rev() {
        let difference = widen(words[at]).wrapping_sub(widen(words[at - lag]));
        words[at] = narrow(to_digits(difference));
    }
}

fn add<const N: usize>(words: &mut [[u8; N]], lag: usize) {
    match lag {
        1 => return add_rows::<N, 1>(words),
        2 => return add_rows::<N, 2>(words),
        3 => return add_rows::<N, 3>(words),
        4 => return add_rows::<N, 4>(words),
        _ => {}
    }
    for at in lag..words.len() {
        words[at] = narrow(from_digits(widen(words[at])).wrapping_add(widen(words[at - lag])));
    }
}

/// The sums stay in registers, where reading each back would wait for its store.
fn add_rows<const N: usize, const LAG: usize>(words: &mut [[u8; N]]) {
    let Some((first, rest)) = words.split_first_chunk_mut::<LAG>() else {
        return;
    };
    let mut sums = first.map(widen);
    let mut add_row = |row: &mut [[u8; N]]| {
        for (sum, word) in sums.iter_mut().zip(row) {
            *sum = sum.wrapping_add(from_digits(widen(*word)));
            *word = narrow(*sum);
        }
    };
    let (rows, last) = rest.as_chunks_mut::<LAG>();
    rows.iter_mut().for_each(|row| add_row(row));
    add_row(last);
}

/// Each 32-bit index as its distance below the first vertex not yet used. In a mesh in cache order,
/// that is 0 for a new vertex, and small for any other.
pub(super) fn write_indices(run: &[u8], writer: &mut Writer) {
    let (mut distances, mut unused) = (run.to_vec(), 0_u32);
    for word in distances.as_chunks_mut::<4>().0 {
        let index = u32::from_le_bytes(*word);
        *word = to_digits(unused.wrapping_sub(index)).to_le_bytes();
        unused = unused.max(index.wrapping_add(1));
    }
    writer.run(filter::INDICES, run.len());
    writer.planes(&distances, 4, Matches::Any);
}

pub(super) fn read_indices(reader: &mut Reader<'_>, run: &mut [u8]) -> Result<(), StoredError> {
    reader.planes(run, 4)?;
    let mut unused = 0_u32;
    for word in run.as_chunks_mut::<4>().0 {
        let index = unused.wrapping_sub(from_digits(u32::from_le_bytes(*word)));
        *word = index.to_le_bytes();
        unused = unused.max(index.wrapping_add(1));
    }
    Ok(())
}
