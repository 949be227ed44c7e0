//! The 128-bit hash that names and checks everything stored.

use std::{fmt, fs::File, io, path::Path, str::FromStr};

use bytemuck::{Pod, Zeroable};
#[cfg(feature = "serde")]
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use twox_hash::XxHash3_128;

/// The XXH3-128 hash of some bytes, most significant byte first. Prints as 32 hex digits.
///
/// It catches damage, not forgery.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct ContentHash([u8; 16]);

impl ContentHash {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(XxHash3_128::oneshot(bytes).to_be_bytes())
    }

    /// Hashes a file's bytes, without holding them all.
    ///
    /// # Errors
    /// If it cannot be read, or is not a regular file: opening a pipe would block.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        if !path.metadata()?.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let mut file = io::BufReader::with_capacity(1 << 16, File::open(path)?);
        let mut hasher = ContentHasher::default();
        io::copy(&mut file, &mut hasher)?;
        Ok(hasher.finish())
    }

    /// Wraps a hash that was stored or computed elsewhere.
    pub const fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The stored form.
    pub const fn to_bytes(self) -> [u8; 16] {
        self.0
    }

    /// The digits that it prints as, in ASCII. This is several times faster than formatting.
    pub fn hex_digits(self) -> [u8; 32] {
        let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
        bytemuck::cast(self.0.map(|byte| [digit(byte >> 4), digit(byte & 15)]))
    }
}

/// Makes a [`ContentHash`] of bytes that come in pieces.
#[derive(Default)]
pub struct ContentHasher(XxHash3_128);

impl ContentHasher {
    /// Adds the next piece.
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }

    /// The hash of all the pieces so far.
    pub fn finish(&self) -> ContentHash {
        ContentHash(self.0.finish_128().to_be_bytes())
    }
}

impl io::Write for ContentHasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Display for ContentHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.hex_digits()).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for ContentHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Text that is not a [`ContentHash`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a hash must be 32 hex digits")]
#[non_exhaustive]
pub struct ParseHashError;

impl FromStr for ContentHash {
    type Err = ParseHashError;

    fn from_str(text: &str) -> Result<Self, ParseHashError> {
        let is_hash = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        match u128::from_str_radix(text, 16) {
            Ok(value) if is_hash => Ok(Self(value.to_be_bytes())),
            _ => Err(ParseHashError),
        }
    }
}

#[cfg(feature = "serde")]
impl Serialize for ContentHash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

#[cfg(feature = "serde")]
impl<'de> Deserialize<'de> for ContentHash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?
                .parse()
                .map_err(de::Error::custom)
        } else {
            Deserialize::deserialize(deserializer).map(Self)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_empty_input_has_the_published_xxh3_hash() {
        let text = "99aa06d3014798d86001c324468d497f";
        assert_eq!(ContentHash::of(b"").to_string(), text);
        assert_eq!(text.parse::<ContentHash>().unwrap(), ContentHash::of(b""));
        assert!(text.replacen('9', "+", 1).parse::<ContentHash>().is_err());
    }
}
