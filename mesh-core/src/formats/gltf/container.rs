//! The GLB container: a header, a JSON chunk and an optional binary chunk.

use crate::Error;

const JSON: &[u8; 4] = b"JSON";
const BINARY: &[u8; 4] = b"BIN\0";

/// The JSON and the binary chunk. Bytes that are not GLB are all JSON, whatever the file's name.
pub(super) fn split(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>), Error> {
    if !bytes.starts_with(b"glTF") {
        return Ok((bytes, None));
    }
    let word = |at: usize| {
        let word = bytes.get(at..).and_then(<[u8]>::first_chunk);
        word.copied()
            .ok_or_else(|| Error::invalid(format!("the file is cut short at byte {}", bytes.len())))
    };
    let version = u32::from_le_bytes(word(4)?);
    if version != 2 {
        return Err(Error::unsupported(format!(
            "GLB version {version} is not read; export it as glTF 2.0"
        )));
    }
    let end = bytes.len().min(u32::from_le_bytes(word(8)?) as usize);
    let (mut json, mut binary, mut at) = (None, None, 12);
    while at + 8 <= end {
        let length = u32::from_le_bytes(word(at)?) as usize;
        let chunk = bytes[at + 8..].get(..length).ok_or_else(|| {
            Error::invalid(format!(
                "the chunk at byte {at} needs {length} bytes, but the file is cut short at byte {}",
                bytes.len()
            ))
        })?;
        match &word(at + 4)? {
            JSON => json = json.or(Some(chunk)),
            BINARY => binary = binary.or(Some(chunk)),
            _ => {}
        }
        at += 8 + length;
    }
    Ok((
        json.ok_or_else(|| Error::invalid("the file has no JSON chunk"))?,
        binary,
    ))
}

pub(super) fn join(json: &[u8], binary: &[u8]) -> Result<Vec<u8>, Error> {
    let chunks = [(JSON, json, b' '), (BINARY, binary, 0)]
        .into_iter()
        .filter(|(_, data, _)| !data.is_empty());
    let total = 12
        + chunks
            .clone()
            .map(|(_, data, _)| 8 + data.len().next_multiple_of(4))
            .sum::<usize>();
    let length = u32::try_from(total)
        .map_err(|_| Error::too_large("a GLB file holds at most 4 GiB; write .gltf instead"))?;
    let mut bytes = Vec::with_capacity(total);
    bytes.extend([*b"glTF", 2u32.to_le_bytes(), length.to_le_bytes()].as_flattened());
    for (kind, data, padding) in chunks {
        bytes.extend((data.len().next_multiple_of(4) as u32).to_le_bytes());
        bytes.extend(kind);
        bytes.extend(data);
        bytes.resize(bytes.len().next_multiple_of(4), padding);
    }
    Ok(bytes)
}
