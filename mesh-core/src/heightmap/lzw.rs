//! LZW chunks of a TIFF, unpacked whole.
//!
//! The `tiff` crate unpacks a tile at the right edge a row at a time, and then fails on some valid
//! files. LZW tiles are what most elevation data comes in.

use std::io::{self, Read, Seek, SeekFrom};

use tiff::TiffError;
use tiff::tags::{ByteOrder, Tag};

use super::geotiff::{FLOAT, Layout, SIGNED, Tiff};

/// Values of the `Predictor` tag.
const DIFFERENCES: u16 = 2;
const BYTE_PLANES: u16 = 3;
/// Packed bytes that are unpacked at a time. They make at most about 3 MB.
const PIECE: usize = 1024;

pub(super) struct Lzw {
    offsets: Vec<u64>,
    predictor: u16,
    is_little: bool,
}

impl Lzw {
    /// `None` unless the image is in LZW tiles, of whole bytes, with no 16-bit floats.
    pub(super) fn of(tiff: &mut Tiff<'_>, layout: &Layout) -> Result<Option<Self>, TiffError> {
        let applies = tiff.find_tag_unsigned::<u16>(Tag::Compression)? == Some(5)
            && layout.bits >= 8
            && (layout.format != FLOAT || layout.bits >= 32);
        let Some(offsets) = tiff
            .find_tag_unsigned_vec(Tag::TileOffsets)?
            .filter(|_| applies)
        else {
            return Ok(None);
        };
        Ok(Some(Self {
            offsets,
            predictor: tiff.find_tag_unsigned(Tag::Predictor)?.unwrap_or(1),
            is_little: tiff.byte_order() == ByteOrder::LittleEndian,
        }))
    }

    /// Every band of the top left `width` by `height` pixels of a tile.
    pub(super) fn read(
        &self,
        tiff: &mut Tiff<'_>,
        layout: &Layout,
        tile: usize,
        [width, height]: [usize; 2],
    ) -> io::Result<Vec<f32>> {
        let (&offset, &length) = self
            .offsets
            .get(tile)
            .zip(layout.lengths.get(tile))
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        let (mut packed, mut bytes) = (Vec::new(), Vec::new());
        tiff.inner().seek(SeekFrom::Start(offset))?;
        Read::take(tiff.inner(), length).read_to_end(&mut packed)?;
        let row_bytes = layout.chunk[0] * layout.bands * usize::from(layout.bits / 8);
        let mut decoder = weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
        // The output grows with the data found, and stops soon after the last row that is wanted.
        let mut pieces = packed.chunks(PIECE);
        while bytes.len() < row_bytes * height {
            let piece = pieces.next().ok_or(io::ErrorKind::UnexpectedEof)?;
            let status = decoder.into_vec(&mut bytes).decode(piece).status;
            if bytes.len() < row_bytes * height {
                status.map_err(io::Error::other)?;
            }
        }
        let mut values = Vec::with_capacity(width * height * layout.bands);
        let mut words = Vec::new();
        for row in bytes.chunks_exact_mut(row_bytes).take(height) {
            self.undo_prediction(row, layout, &mut words);
            values.extend(
                words[..width * layout.bands]
                    .iter()
                    .map(|&word| value_of(word, layout)),
            );
        }
        Ok(values)
    }

    /// Leaves each sample of a row in the low bits of a word.
    fn undo_prediction(&self, row: &mut [u8], layout: &Layout, words: &mut Vec<u64>) {
        let (size, bands) = (usize::from(layout.bits / 8), layout.bands);
        let count = row.len() / size;
        if self.predictor == BYTE_PLANES {
            (bands..row.len()).for_each(|at| row[at] = row[at].wrapping_add(row[at - bands]));
        }
        // Counted from the most significant.
        let byte = |sample: usize, rank: usize| match (self.predictor, self.is_little) {
            (BYTE_PLANES, _) => row[rank * count + sample],
            (_, true) => row[sample * size + size - 1 - rank],
            (_, false) => row[sample * size + rank],
        };
        words.clear();
        words.extend((0..count).map(|sample| {
            (0..size).fold(0, |word, rank| word << 8 | u64::from(byte(sample, rank)))
        }));
        if self.predictor == DIFFERENCES {
            (bands..count).for_each(|at| words[at] = words[at].wrapping_add(words[at - bands]));
        }
    }
}

fn value_of(word: u64, layout: &Layout) -> f32 {
    let spare = 64 - layout.bits;
    match (layout.format, layout.bits) {
        (FLOAT, 32) => f32::from_bits(word as u32),
        (FLOAT, _) => f64::from_bits(word) as f32,
        (SIGNED, _) => ((word << spare).cast_signed() >> spare) as f32,
        _ => (word << spare >> spare) as f32,
    }
}
