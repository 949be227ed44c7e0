//! A TIFF's bytes as the decoder is to see them, after a look at the first image's tags.

use std::io::{self, Read, Seek, SeekFrom};

use super::Source;

const FIRST_PRIVATE_TAG: u64 = 32_768;
const PHOTOMETRIC_TAG: u64 = 262;
const SHORT: u64 = 3;

/// Shows "white is zero" as "black is zero". That tag only says how to draw the samples, but the
/// decoder would invert them.
pub(super) struct TiffSource<'a> {
    source: &'a mut dyn Source,
    position: u64,
    /// Where the low byte of that tag's value lies, if it is 0.
    white_is_zero: Option<u64>,
    /// The most values that a standard tag claims. The decoder reserves memory for them before it
    /// can be given any limits.
    pub(super) longest_tag: u64,
}

impl<'a> TiffSource<'a> {
    pub(super) fn open(source: &'a mut dyn Source) -> io::Result<Self> {
        let is_little = source.fill_buf()?.starts_with(b"II");
        let number = |source: &mut dyn Source, size: usize| {
            let mut bytes = [0; 8];
            source.read_exact(&mut bytes[..size])?;
            io::Result::Ok(if is_little {
                u64::from_le_bytes(bytes)
            } else {
                u64::from_be_bytes(bytes) >> (64 - 8 * size)
            })
        };
        source.seek(SeekFrom::Start(2))?;
        // BigTIFF widens offsets and counts to 8 bytes.
        let word = if number(source, 2)? == 43 { 8 } else { 4 };
        source.seek(SeekFrom::Start(word as u64))?;
        let directory = number(source, word)?;
        source.seek(SeekFrom::Start(directory))?;
        let (mut longest_tag, mut white_is_zero) = (0, None);
        for _ in 0..number(source, if word == 8 { 8 } else { 2 })? {
            let (tag, kind) = (number(source, 2)?, number(source, 2)?);
            let (count, short) = (number(source, word)?, number(source, 2)?);
            if (tag, kind, short) == (PHOTOMETRIC_TAG, SHORT, 0) {
                white_is_zero = Some(source.stream_position()? - 1 - u64::from(is_little));
            }
            number(source, word - 2)?;
            if tag < FIRST_PRIVATE_TAG {
                longest_tag = longest_tag.max(count);
            }
        }
        source.rewind()?;
        Ok(Self {
            source,
            position: 0,
            white_is_zero,
            longest_tag,
        })
    }
}

impl Read for TiffSource<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(into)?;
        let ahead = self
            .white_is_zero
            .and_then(|at| at.checked_sub(self.position));
        if let Some(ahead) = ahead.filter(|&ahead| ahead < count as u64) {
            into[ahead as usize] = 1;
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for TiffSource<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.source.seek(to)?;
        Ok(self.position)
    }
}
