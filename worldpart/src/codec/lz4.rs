//! LZ4, for bytes of no known layout: a game's own sections, and the pieces of a patch.

use std::borrow::Cow;

use super::{LZ4, LZ4_PLANES, NONE};
use crate::FormatError;

/// The smallest form and its codec; the bytes as they are unless that saves an eighth.
pub(crate) fn smallest(bytes: Vec<u8>) -> (u8, Vec<u8>) {
    let (words, tail) = bytes.as_chunks::<4>();
    let mut planes = Vec::with_capacity(bytes.len());
    for plane in 0..4 {
        let mut last = 0;
        let step =
            |word: &[u8; 4]| word[plane].wrapping_sub(std::mem::replace(&mut last, word[plane]));
        planes.extend(words.iter().map(step));
    }
    planes.extend(tail);
    [(LZ4, &bytes), (LZ4_PLANES, &planes)]
        .map(|(codec, input)| (codec, lz4_flex::block::compress(input)))
        .into_iter()
        .min_by_key(|(_, stored)| stored.len())
        .filter(|(_, stored)| stored.len() <= bytes.len() - bytes.len() / 8)
        .unwrap_or((NONE, bytes))
}

pub(crate) fn decode(
    codec: u8,
    stored: &[u8],
    length: usize,
) -> Result<Cow<'_, [u8]>, FormatError> {
    if codec == NONE {
        return Ok(stored.into());
    }
    let mut bytes = vec![0; length];
    if lz4_flex::block::decompress_into(stored, &mut bytes).ok() != Some(length) {
        return Err(FormatError::malformed(
            "a compressed section does not decode",
        ));
    }
    if codec == LZ4 {
        return Ok(bytes.into());
    }
    let [a, b, c, d] = [0, 1, 2, 3].map(|plane| &bytes[plane * (length / 4)..][..length / 4]);
    let (mut joined, mut last) = (bytes.clone(), [0u8; 4]);
    let steps = a.iter().zip(b).zip(c.iter().zip(d));
    for (word, ((&a, &b), (&c, &d))) in joined.as_chunks_mut().0.iter_mut().zip(steps) {
        last = [0, 1, 2, 3].map(|plane| last[plane].wrapping_add([a, b, c, d][plane]));
        *word = last;
    }
    Ok(joined.into())
}
