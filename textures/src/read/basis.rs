//! Basis Universal in KTX2: ETC1S and UASTC.

use ktx2::{LevelIndex, SupercompressionScheme as Scheme};

use super::ktx2::File;
use crate::{Bitmap, Error};

pub(super) fn decode(file: &File<'_>) -> Result<Bitmap, Error> {
    let rgba = if file.fields.supercompression_scheme == Some(Scheme::BasisLZ) {
        transcode(file.bytes)?
    } else {
        transcode(&inflated(file)?)?
    };
    Bitmap::new(file.header.size, rgba.as_chunks().0.to_vec())
}

/// A file of only the first layer of the largest level. The transcoder's own inflating would
/// allocate whatever length a file declares.
fn inflated(file: &File<'_>) -> Result<Vec<u8>, Error> {
    let length = file.header.format.level_bytes(file.header.size);
    let data = file.first_layer(length)?;
    let descriptor_at = ktx2::Header::LENGTH + LevelIndex::LENGTH;
    let mut fields = file.fields;
    (fields.level_count, fields.layer_count, fields.face_count) = (1, 0, 1);
    fields.supercompression_scheme = None;
    fields.index.dfd_byte_offset = descriptor_at as u32;
    (fields.index.kvd_byte_offset, fields.index.kvd_byte_length) = (0, 0);
    (fields.index.sgd_byte_offset, fields.index.sgd_byte_length) = (0, 0);
    let level = LevelIndex {
        byte_offset: (descriptor_at + file.descriptor.len()) as u64,
        byte_length: length,
        uncompressed_byte_length: length,
    };
    let (fields, level) = (fields.as_bytes(), level.as_bytes());
    Ok([&fields[..], &level, file.descriptor, &data].concat())
}

#[cfg(feature = "basis")]
fn transcode(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    use basisu::{DecodeFlags, TargetFormat, Transcoder};
    let run = || Transcoder::new(bytes)?.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE);
    // The transcoder panics on some damage, such as a Huffman table that is used but empty.
    match std::panic::catch_unwind(run) {
        Ok(Ok(rgba)) => Ok(rgba),
        Ok(Err(basisu::Error::VideoRequiresState)) => {
            Err(Error::Unsupported("Basis Universal video".into()))
        }
        _ => Err(Error::damaged("its Basis Universal data is not valid")),
    }
}

#[cfg(not(feature = "basis"))]
fn transcode(_: &[u8]) -> Result<Vec<u8>, Error> {
    let what = "Basis Universal, without the `basis` feature of openacre-textures,";
    Err(Error::Unsupported(what.into()))
}
