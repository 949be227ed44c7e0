//! A TIFF's bytes as the decoder is to see them, after a look at the tags of each image in it.

use std::io::{self, Read, Seek, SeekFrom};

use super::Source;

const SUBFILE_TYPE_TAG: u64 = 254;
const PHOTOMETRIC_TAG: u64 = 262;
const FIRST_PRIVATE_TAG: u64 = 32_768;
const SHORT: u64 = 3;
/// Values of the photometric tag.
const WHITE_IS_ZERO: u64 = 0;
const BLACK_IS_ZERO: u64 = 1;
const RGB: u64 = 2;
const TRANSPARENCY_MASK: u64 = 4;
/// The subfile type of a mask at full size. Overviews and their masks also have bit 0.
const FULL_SIZE_MASK: u64 = 4;
/// GDAL writes a mask among the first images: before the overviews, or after some 30 of them.
const MAX_IMAGES: usize = 64;

/// Which image of a file to show.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Image {
    First,
    /// The first, with any colours as plain bands. The decoder would drop a fourth that is not alpha.
    Bands,
    /// The one that marks the first's voids.
    Mask,
}

/// Shows one image as the file's first, and as "black is zero". The decoder would invert the samples
/// of "white is zero", which only says how to draw them, and would refuse a mask.
pub(super) struct TiffSource<'a> {
    source: &'a mut dyn Source,
    pub(super) length: u64,
    position: u64,
    /// Each byte that is shown in place of the file's own, with its position.
    patches: Vec<(u64, u8)>,
    /// The most values that a standard tag claims. The decoder reserves memory for them before it
    /// can be given any limits.
    pub(super) longest_tag: u64,
    is_little: bool,
}

impl<'a> TiffSource<'a> {
    /// `None` if the file has no such image.
    pub(super) fn open(
        source: &'a mut dyn Source,
        length: u64,
        image: Image,
    ) -> io::Result<Option<Self>> {
        source.rewind()?;
        let mut tiff = Self {
            is_little: source.fill_buf()?.starts_with(b"II"),
            source,
            length,
            position: 0,
            patches: Vec::new(),
            longest_tag: 0,
        };
        tiff.seek(SeekFrom::Start(2))?;
        // BigTIFF widens offsets and counts to 8 bytes.
        let word = if tiff.number(2)? == 43 { 8 } else { 4 };
        tiff.seek(SeekFrom::Start(word as u64))?;
        let mut directory = tiff.number(word)?;
        for index in 0..MAX_IMAGES {
            let subfile_type = match tiff.scan(directory, word, image) {
                // Some writers leave junk where the link to a next image goes, which GDAL ignores.
                Err(_) if index > 0 => break,
                scanned => scanned?,
            };
            if image != Image::Mask || index > 0 && subfile_type == FULL_SIZE_MASK {
                tiff.patch(word as u64, word, directory);
                tiff.rewind()?;
                return Ok(Some(tiff));
            }
            directory = tiff.number(word).unwrap_or(0);
            if directory == 0 {
                break;
            }
        }
        Ok(None)
    }

    /// Reads the tags of one image, and returns its subfile type.
    fn scan(&mut self, directory: u64, word: usize, image: Image) -> io::Result<u64> {
        self.seek(SeekFrom::Start(directory))?;
        self.patches.clear();
        self.longest_tag = 0;
        let (mut subfile_type, mut photometric_at) = (0, None);
        for _ in 0..self.number(if word == 8 { 8 } else { 2 })? {
            let (tag, kind, count) = (self.number(2)?, self.number(2)?, self.number(word)?);
            let (at, size) = (self.position, if kind == SHORT { 2 } else { 4 });
            let value = self.number(size)?;
            self.read_exact(&mut [0; 8][size..word])?;
            match (tag, kind, value) {
                (SUBFILE_TYPE_TAG, ..) => subfile_type = value,
                (PHOTOMETRIC_TAG, SHORT, WHITE_IS_ZERO | TRANSPARENCY_MASK) => {
                    photometric_at = Some(at);
                }
                (PHOTOMETRIC_TAG, SHORT, RGB) if image == Image::Bands => photometric_at = Some(at),
                _ => {}
            }
            if tag < FIRST_PRIVATE_TAG {
                self.longest_tag = self.longest_tag.max(count);
            }
        }
        if let Some(at) = photometric_at {
            self.patch(at, 2, BLACK_IS_ZERO);
        }
        Ok(subfile_type)
    }

    fn number(&mut self, size: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.read_exact(&mut bytes[..size])?;
        if !self.is_little {
            bytes[..size].reverse();
        }
        Ok(u64::from_le_bytes(bytes))
    }

    fn patch(&mut self, at: u64, size: usize, value: u64) {
        let mut bytes = value.to_le_bytes()[..size].to_vec();
        if !self.is_little {
            bytes.reverse();
        }
        self.patches.extend((at..).zip(bytes));
    }
}

impl Read for TiffSource<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(into)?;
        for &(at, byte) in &self.patches {
            if let Some(ahead) = at.checked_sub(self.position)
                && ahead < count as u64
            {
                into[ahead as usize] = byte;
            }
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
