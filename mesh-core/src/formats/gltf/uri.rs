//! The URIs in a glTF file: escaped relative paths, and embedded data.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::Error;
use crate::files::decode_text;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// The bytes of a `data:` URI, or `None` for any other kind.
pub(super) fn embedded(uri: &str) -> Option<Result<Vec<u8>, Error>> {
    let rest = uri.strip_prefix("data:")?;
    Some(match rest.split_once(',') {
        Some((kind, data)) if kind.ends_with("base64") => BASE64.decode(data).or_else(|_| {
            let mut data = unescape(data);
            data.retain(|byte| !byte.is_ascii_whitespace());
            BASE64
                .decode(data)
                .map_err(|cause| Error::invalid(format!("the data URI is not base64: {cause}")))
        }),
        Some((_, data)) => Ok(unescape(data)),
        None => Err(Error::invalid("the data URI has no comma")),
    })
}

pub(super) fn to_path(uri: &str) -> String {
    decode_text(&unescape(uri.strip_prefix("file://").unwrap_or(uri))).into_owned()
}

/// A `%` that starts no escape stays: many exporters write file names as they are.
fn unescape(text: &str) -> Vec<u8> {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    while let Some((&first, after)) = rest.split_first() {
        let digit = |at: usize| char::from(*after.get(at)?).to_digit(16);
        if let (b'%', Some(high), Some(low)) = (first, digit(0), digit(1)) {
            bytes.push((high * 16 + low) as u8);
            rest = &after[2..];
        } else {
            bytes.push(first);
            rest = after;
        }
    }
    bytes
}

pub(super) fn from_file_name(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    name.bytes().map(escape).collect()
}
