//! The URIs in a glTF file: escaped relative paths, and embedded data.

use data_url::{DataUrl, DataUrlError};
use openacre_files::decode_text;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::Error;

/// All but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The bytes of a `data:` URI, or `None` for any other kind.
pub(super) fn embedded(uri: &str) -> Option<Result<Vec<u8>, Error>> {
    Some(match DataUrl::process(uri) {
        Ok(url) => (url.decode_to_vec().map(|(bytes, _)| bytes))
            .map_err(|cause| Error::invalid(format!("the data URI is not base64: {cause}"))),
        Err(DataUrlError::NoComma) => Err(Error::invalid("the data URI has no comma")),
        Err(DataUrlError::NotADataUrl) => return None,
    })
}

pub(super) fn to_path(uri: &str) -> String {
    let local = (uri.strip_prefix("file://localhost")).or(uri.strip_prefix("file://"));
    let path = match local.or(uri.strip_prefix("file:")) {
        // Windows wants `C:/art`, not `/C:/art`.
        Some(path) if matches!(path.as_bytes(), [b'/', _, b':', ..]) => &path[1..],
        path => path.unwrap_or(uri),
    };
    decode_text(&Vec::from_iter(percent_decode_str(path))).into_owned()
}

pub(super) fn from_file_name(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string()
}
