//! The entropy coding under the filters: one shared stream for all that is short, and a stream with a
//! code of its own for each long array.

use zlib_rs::{
    Deflate, DeflateConfig, DeflateFlush, Inflate, InflateFlush, Status, Strategy, compress_bound,
};

use super::{MAX_RATIO, malformed, require};
use crate::StoredError;

/// A Huffman table takes some 30 bytes, and microseconds to build, so a shorter array shares one.
const SHORTEST_STREAM: usize = 256;
/// Above this, a thorough search for matches would hold up a bake or a daemon for seconds.
const LONGEST_THOROUGH: usize = 1 << 20;
/// Below this, as in the columns of a cell's plants, inflating costs too little to give up bytes for.
const SHORTEST_SLOW: usize = 1 << 14;
const WINDOW_BITS: u8 = 15;
/// Inflating is several times slower within this many bytes of the end of its buffer.
const SLACK: usize = 320;

/// How a long array is stored.
const ZEROS: u8 = 0;
const STORED: u8 = 1;
const DEFLATED: u8 = 2;

/// What is worth searching an array for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Matches {
    /// In what a good prediction leaves, other matches are chance, and cost more than they save.
    Runs,
    Any,
}

#[derive(Default)]
pub(super) struct Writer {
    shared: Vec<u8>,
    streams: Vec<u8>,
}

fn deflate(bytes: &[u8], strategy: Strategy) -> Vec<u8> {
    let mut deflater = Deflate::new_with_config(DeflateConfig {
        level: if bytes.len() > LONGEST_THOROUGH { 3 } else { 6 },
        window_bits: -i32::from(WINDOW_BITS),
        strategy,
        ..DeflateConfig::default()
    });
    let mut stored = vec![0; compress_bound(bytes.len())];
    let status = deflater.compress(bytes, &mut stored, DeflateFlush::Finish);
    assert_eq!(status, Ok(Status::StreamEnd), "there was room for it all");
    stored.truncate(deflater.total_out() as usize);
    stored
}

fn push_count(into: &mut Vec<u8>, mut count: usize) {
    while count >= 128 {
        into.push(count as u8 | 128);
        count >>= 7;
    }
    into.push(count as u8);
}

impl Writer {
    /// Starts a run that decodes to `length` bytes.
    pub(super) fn run(&mut self, filter: u8, length: usize) {
        self.shared.push(filter);
        self.count(length);
    }

    pub(super) fn count(&mut self, count: usize) {
        push_count(&mut self.shared, count);
    }

    pub(super) fn float(&mut self, value: f64) {
        self.shared.extend(value.to_le_bytes());
    }

    pub(super) fn array(&mut self, bytes: &[u8], matches: Matches) {
        if bytes.len() < SHORTEST_STREAM {
            return self.shared.extend(bytes);
        }
        if bytes.iter().all(|&byte| byte == 0) {
            return self.shared.push(ZEROS);
        }
        let mut deflated = deflate(bytes, Strategy::Rle);
        if matches == Matches::Any {
            deflated = std::cmp::min_by_key(deflated, deflate(bytes, Strategy::Default), Vec::len);
        }
        // Noise is copied many times faster than it is inflated. Asking for a quarter and not a sixteenth
        // makes mips a tenth larger, and decode 2.5 times as fast.
        let share = if bytes.len() < SHORTEST_SLOW { 16 } else { 4 };
        if deflated.len() > bytes.len() - bytes.len() / share {
            self.shared.push(STORED);
            self.streams.extend(bytes);
        } else {
            self.shared.push(DEFLATED);
            self.streams.extend(deflated);
        }
    }

    /// Writes byte 0 of every record, then byte 1, and so on.
    pub(super) fn planes(&mut self, records: &[u8], stride: usize, matches: Matches) {
        let plane = |place| records.iter().skip(place).step_by(stride).copied();
        let planes: Vec<_> = (0..stride).flat_map(plane).collect();
        for array in planes.chunks(array_length(records.len(), stride)) {
            self.array(array, matches);
        }
    }

    pub(super) fn append(&mut self, other: Self) {
        self.shared.extend(other.shared);
        self.streams.extend(other.streams);
    }

    /// About what it would add to another writer's result.
    pub(super) fn cost(&self) -> usize {
        let is_short = self.shared.len() < 64;
        let deflated = || deflate(&self.shared, Strategy::Default).len();
        self.streams.len()
            + if is_short {
                self.shared.len()
            } else {
                deflated()
            }
    }

    pub(super) fn finish(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        push_count(&mut bytes, self.shared.len());
        bytes.extend(deflate(&self.shared, Strategy::Default));
        bytes.extend(self.streams);
        // The reader holds the shared stream to the same ratio as the whole.
        bytes.resize(bytes.len().max(self.shared.len().div_ceil(MAX_RATIO)), 0);
        bytes
    }
}

/// Each plane is an array of its own, unless they are short: then they make one together.
fn array_length(length: usize, stride: usize) -> usize {
    match length / stride {
        ..SHORTEST_STREAM => length.max(1),
        records => records,
    }
}

pub(super) struct Reader<'a> {
    shared: Vec<u8>,
    /// How much of `shared` has been read.
    used: usize,
    streams: &'a [u8],
    inflater: Inflate,
}

fn cut_short() -> StoredError {
    malformed("it is cut short")
}

fn take_count(bytes: &mut &[u8]) -> Result<usize, StoredError> {
    let mut count = 0_u64;
    for shift in (0..35).step_by(7) {
        let byte = *bytes.split_off_first().ok_or_else(cut_short)?;
        count |= u64::from(byte & 127) << shift;
        if byte < 128 && count < 1 << 31 {
            return Ok(count as usize);
        }
    }
    Err(malformed("a count is too large"))
}

impl<'a> Reader<'a> {
    pub(super) fn new(mut stored: &'a [u8]) -> Result<Self, StoredError> {
        let most = stored.len().saturating_mul(MAX_RATIO);
        let length = take_count(&mut stored)?;
        require(length <= most, "it is too short for its shared stream")?;
        let mut reader = Self {
            shared: Vec::new(),
            used: 0,
            streams: stored,
            inflater: Inflate::new(false, WINDOW_BITS),
        };
        let mut shared = vec![0; length + SLACK];
        reader.inflate(&mut shared, length)?;
        shared.truncate(length);
        reader.shared = shared;
        Ok(reader)
    }

    /// Into the first `length` bytes. Only a stream that is refused changes the rest.
    fn inflate(&mut self, into: &mut [u8], length: usize) -> Result<(), StoredError> {
        self.inflater.reset(false);
        let status = (self.inflater).decompress(self.streams, into, InflateFlush::Finish);
        require(
            status == Ok(Status::StreamEnd) && self.inflater.total_out() == length as u64,
            "a stream is damaged, or has the wrong length",
        )?;
        self.streams = &self.streams[self.inflater.total_in() as usize..];
        Ok(())
    }

    fn take(&mut self, length: usize) -> Result<&[u8], StoredError> {
        let taken = self.shared[self.used..].get(..length);
        let taken = taken.ok_or_else(cut_short)?;
        self.used += length;
        Ok(taken)
    }

    pub(super) fn byte(&mut self) -> Result<u8, StoredError> {
        Ok(self.take(1)?[0])
    }

    /// Below 2³¹.
    pub(super) fn count(&mut self) -> Result<usize, StoredError> {
        let mut rest = &self.shared[self.used..];
        let count = take_count(&mut rest)?;
        self.used = self.shared.len() - rest.len();
        Ok(count)
    }

    pub(super) fn float(&mut self) -> Result<f64, StoredError> {
        let bytes = self.take(8)?.try_into().expect("eight were taken");
        Ok(f64::from_le_bytes(bytes))
    }

    /// Reads an array into bytes that are zero.
    pub(super) fn fill(&mut self, into: &mut [u8]) -> Result<(), StoredError> {
        self.fill_unless_zero(into, into.len()).map(drop)
    }

    /// Reads an array of `length` into the start of `into`. Returns false, and leaves that alone, if it
    /// is stored as nothing but zeros.
    fn fill_unless_zero(&mut self, into: &mut [u8], length: usize) -> Result<bool, StoredError> {
        if length < SHORTEST_STREAM {
            into[..length].copy_from_slice(self.take(length)?);
            return Ok(true);
        }
        match self.byte()? {
            ZEROS => return Ok(false),
            STORED => {
                let stored = self.streams.split_off(..length);
                into[..length].copy_from_slice(stored.ok_or_else(cut_short)?);
            }
            DEFLATED => self.inflate(into, length)?,
            _ => return Err(malformed("an array is stored in an unknown way")),
        }
        Ok(true)
    }

    /// Reads what [`Writer::planes`] wrote of `length` bytes, and visits each plane that may not be zero.
    pub(super) fn each_plane(
        &mut self,
        length: usize,
        stride: usize,
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<(), StoredError> {
        require(
            stride > 0 && length > 0 && length.is_multiple_of(stride),
            "a run ends inside a record",
        )?;
        let (records, length) = (length / stride, array_length(length, stride));
        let mut array = vec![0; length + SLACK];
        for first in (0..stride).step_by(length / records) {
            if self.fill_unless_zero(&mut array, length)? {
                (first..)
                    .zip(array[..length].chunks_exact(records))
                    .for_each(|(place, plane)| visit(place, plane));
            }
        }
        Ok(())
    }

    /// Reads what [`Writer::planes`] wrote into records that are zero.
    pub(super) fn planes(&mut self, records: &mut [u8], stride: usize) -> Result<(), StoredError> {
        self.each_plane(records.len(), stride, |place, plane| {
            for (record, &byte) in records.chunks_exact_mut(stride).zip(plane) {
                record[place] = byte;
            }
        })
    }
}
