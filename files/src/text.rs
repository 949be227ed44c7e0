//! Text and paths as people save and type them.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::UTF_8;

/// The detector is slow, so it sees only this many bytes past the first that is not UTF-8.
const DETECTED_BYTES: usize = 64 << 10;
/// A Western country's domain, which makes the detector prefer Windows-1252 where a few accented
/// letters are all that it has to go on.
const WESTERN: &[u8] = b"uk";

/// Decodes UTF-8, UTF-16 with a byte order mark, or a legacy encoding such as Windows-1252.
/// UTF-8 is not copied.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = match str::from_utf8(bytes) {
        Ok(_) => UTF_8,
        Err(error) => {
            let end = bytes.len().min(error.valid_up_to() + DETECTED_BYTES);
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&bytes[..end], end == bytes.len());
            detector.guess(Some(WESTERN), Utf8Detection::Deny)
        }
    };
    encoding.decode(bytes).0
}

/// Turns a path typed on Windows into one that works anywhere.
///
/// # Errors
/// If it holds a control character, which is what TOML and JSON make of `"models\tree.obj"`.
pub fn portable_path(text: &str) -> Result<PathBuf, PathError> {
    if let Some(control) = text.chars().find(char::is_ascii_control) {
        return Err(PathError { control });
    }
    // Windows needs the backslashes of its verbatim prefix.
    if text.starts_with(r"\\?\") {
        return Ok(text.into());
    }
    Ok(text.replace('\\', "/").into())
}

/// A path holds a control character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PathError {
    /// The first one.
    pub control: char,
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the path holds the control character {:?}, since a backslash in double quotes \
             starts an escape; write the path with `/`",
            self.control
        )
    }
}

impl std::error::Error for PathError {}
