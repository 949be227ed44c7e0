//! A chunk of Blosc 1, with the codec and the filter that Houdini uses: LZ4, and a shuffle of bytes.
//!
//! A header is followed by the offset of each block. A block is one or more streams, each after its length.

use crate::{Error, ErrorKind};

const HEADER_LENGTH: usize = 16;
/// Bits of the header's flags. The top three name the codec.
const BYTE_SHUFFLE: u8 = 1;
const UNCOMPRESSED: u8 = 2;
const BIT_SHUFFLE: u8 = 4;
const NOT_SPLIT: u8 = 16;
const LZ4: u8 = 1;
/// A full block has a stream for each byte of its elements, if they are this short and this many.
const MAX_STREAMS: usize = 16;
const MIN_STREAM_LENGTH: usize = 128;

pub(super) struct Chunk<'a> {
    /// With the header.
    pub(super) bytes: &'a [u8],
    pub(super) plain_length: usize,
    flags: u8,
    element_size: usize,
    block_size: usize,
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

impl<'a> Chunk<'a> {
    /// The chunk that `bytes` start with.
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        let parse = || {
            let &[1 | 2, _, flags, element_size @ 1..=u8::MAX] = bytes.first_chunk()? else {
                return None;
            };
            Some(Self {
                bytes: bytes
                    .get(..word(bytes, 12)?)
                    .filter(|it| it.len() >= HEADER_LENGTH)?,
                plain_length: word(bytes, 4)?,
                flags,
                element_size: element_size.into(),
                block_size: word(bytes, 8)?.max(1),
            })
        };
        parse().ok_or_else(|| Error::new("", "its Blosc header is damaged"))
    }

    /// Appends `plain_length` bytes.
    pub(super) fn unpack_onto(&self, plain: &mut Vec<u8>) -> Result<(), Error> {
        if self.flags & UNCOMPRESSED != 0 {
            let stored = self.bytes[HEADER_LENGTH..].get(..self.plain_length);
            plain.extend(stored.ok_or_else(|| Error::new("", "it is cut short"))?);
            return Ok(());
        }
        if self.flags >> 5 != LZ4 || self.flags & BIT_SHUFFLE != 0 {
            let cause =
                "it uses a codec other than LZ4, or a shuffle of bits; save the file with no .sc";
            return Err(Error::new("", cause).of_kind(ErrorKind::Unsupported));
        }
        let mut block = Vec::new();
        for (number, start) in (0..self.plain_length).step_by(self.block_size).enumerate() {
            block.resize(self.block_size.min(self.plain_length - start), 0);
            (self.unpack_block(number, &mut block))
                .ok_or_else(|| Error::new("", format!("block {number} is damaged")))?;
            // The first byte of every element comes first, and so on. Bytes past the last element stay.
            let count = if self.flags & BYTE_SHUFFLE == 0 {
                0
            } else {
                block.len() / self.element_size
            };
            for element in 0..count {
                plain.extend((0..self.element_size).map(|byte| block[byte * count + element]));
            }
            plain.extend(&block[count * self.element_size..]);
        }
        Ok(())
    }

    fn unpack_block(&self, number: usize, block: &mut [u8]) -> Option<()> {
        let is_split = self.flags & NOT_SPLIT == 0
            && block.len() == self.block_size
            && self.element_size <= MAX_STREAMS
            && block.len() / self.element_size >= MIN_STREAM_LENGTH;
        let stream_length = block.len() / if is_split { self.element_size } else { 1 };
        let mut rest = self
            .bytes
            .get(word(self.bytes, HEADER_LENGTH + 4 * number)?..)?;
        for stream in block.chunks_mut(stream_length) {
            let length = word(rest, 0)?;
            let packed;
            (packed, rest) = rest[4..].split_at_checked(length)?;
            // A stream that LZ4 would not shrink is stored as it is.
            if length == stream.len() {
                stream.copy_from_slice(packed);
            } else if length > stream.len()
                || lz4_flex::block::decompress_into(packed, stream).ok()? != stream.len()
            {
                return None;
            }
        }
        Some(())
    }
}
