//! The chunks of a TIFF that the `tiff` crate does not unpack for us.
//!
//! It unpacks an LZW tile at the right edge a row at a time, and then fails on some valid files. LZW
//! tiles are what most elevation data comes in. For ZSTD it would need a C library.

use std::io::{self, Read, Seek, SeekFrom};

use tiff::TiffError;
use tiff::decoder::ChunkType;
use tiff::tags::{ByteOrder, Tag};

use super::geotiff::{FLOAT, Layout, SIGNED, Tiff};

/// Values of the `Compression` tag.
const LZW: u16 = 5;
pub(super) const ZSTD: u16 = 50_000;
/// Values of the `Predictor` tag.
const DIFFERENCES: u16 = 2;
const BYTE_PLANES: u16 = 3;
/// Bytes of LZW that are unpacked at a time. They make at most about 3 MB.
const PIECE: usize = 1024;

pub(super) struct Unpacker {
    offsets: Vec<u64>,
    predictor: u16,
    is_little: bool,
}

impl Unpacker {
    /// `None` unless the image is in ZSTD, or in LZW tiles of whole bytes with no 16-bit floats.
    pub(super) fn of(tiff: &mut Tiff<'_>, layout: &Layout) -> Result<Option<Self>, TiffError> {
        let is_lzw = layout.compression == LZW
            && layout.bits >= 8
            && (layout.format != FLOAT || layout.bits >= 32);
        let offsets = match (tiff.get_chunk_type(), layout.compression) {
            (ChunkType::Strip, ZSTD) => Tag::StripOffsets,
            (ChunkType::Tile, compression) if is_lzw || compression == ZSTD => Tag::TileOffsets,
            _ => return Ok(None),
        };
        Ok(Some(Self {
            offsets: tiff.get_tag_u64_vec(offsets)?,
            predictor: tiff.find_tag_unsigned(Tag::Predictor)?.unwrap_or(1),
            is_little: tiff.byte_order() == ByteOrder::LittleEndian,
        }))
    }

    /// Every band of the top left `width` by `height` pixels of a chunk. Single bits stay in their bytes.
    pub(super) fn read(
        &self,
        tiff: &mut Tiff<'_>,
        layout: &Layout,
        chunk: usize,
        [width, height]: [usize; 2],
    ) -> io::Result<Vec<f32>> {
        let (&offset, &length) = self
            .offsets
            .get(chunk)
            .zip(layout.lengths.get(chunk))
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut packed = Vec::new();
        tiff.inner().seek(SeekFrom::Start(offset))?;
        Read::take(tiff.inner(), length).read_to_end(&mut packed)?;
        let row_bytes = (layout.chunk[0] * layout.bands * usize::from(layout.bits)).div_ceil(8);
        let mut bytes = match layout.compression {
            #[cfg(feature = "zstd")]
            ZSTD => unpack_zstd(&packed, row_bytes * layout.stored_rows)?,
            _ => unpack_lzw(&packed, row_bytes * height)?,
        };
        if bytes.len() < row_bytes * height {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if layout.bits == 1 {
            let rows = bytes.chunks_exact(row_bytes).take(height);
            let wanted = rows.flat_map(|row| &row[..width.div_ceil(8)]);
            return Ok(wanted.map(|&byte| byte.into()).collect());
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

/// The output grows with the data found, and stops soon after the last byte that is wanted.
fn unpack_lzw(packed: &[u8], wanted: usize) -> io::Result<Vec<u8>> {
    let mut decoder = weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
    let mut bytes = Vec::new();
    for piece in packed.chunks(PIECE) {
        let status = decoder.into_vec(&mut bytes).decode(piece).status;
        if bytes.len() >= wanted {
            break;
        }
        status.map_err(io::Error::other)?;
    }
    Ok(bytes)
}

/// Stops within a block of `most` bytes, whatever size or window the frame declares.
#[cfg(feature = "zstd")]
fn unpack_zstd(mut packed: &[u8], most: usize) -> io::Result<Vec<u8>> {
    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
    let damaged = |cause: &str| io::Error::other(format!("the ZSTD data {cause}"));
    let mut decoder = FrameDecoder::new();
    (decoder.init(&mut packed)).map_err(|_| damaged("has a damaged header"))?;
    let is_finished = decoder
        .decode_blocks(&mut packed, BlockDecodingStrategy::UptoBytes(most + 1))
        .map_err(|_| damaged("is damaged or cut short"))?;
    if !is_finished {
        return Err(damaged("unpacks to more than its strip or tile"));
    }
    let bytes = decoder.collect().unwrap_or_default();
    match decoder.get_checksum_from_data() {
        stored @ Some(_) if stored != decoder.get_calculated_checksum() => {
            Err(damaged("does not match its checksum"))
        }
        _ => Ok(bytes),
    }
}

fn value_of(word: u64, layout: &Layout) -> f32 {
    let spare = 64 - layout.bits;
    match (layout.format, layout.bits) {
        #[cfg(feature = "zstd")]
        (FLOAT, 16) => half::f16::from_bits(word as u16).to_f32(),
        (FLOAT, 32) => f32::from_bits(word as u32),
        (FLOAT, _) => f64::from_bits(word) as f32,
        (SIGNED, _) => ((word << spare).cast_signed() >> spare) as f32,
        _ => (word << spare >> spare) as f32,
    }
}
