//! The binary form: a length, a type, then the fields in order. Only this file knows bincode.

use bincode::config::{self, Config};
use serde::{Deserialize, Serialize};

/// Bounds what a false length can make a string or a list allocate. Cell data is borrowed from the
/// frame first, and is counted as well, so large frames get the large limit.
const SMALL_LIMIT: usize = 32 << 20;
const LARGE_LIMIT: usize = i32::MAX as usize;

pub(crate) fn write(number: u8, body: &impl Serialize, into: &mut Vec<u8>) {
    let start = into.len();
    into.extend_from_slice(&[0, 0, 0, 0, number]);
    bincode::serde::encode_into_std_write(body, into, config::standard())
        .expect("messages are plain data");
    let length = (into.len() - start - size_of::<u32>()) as u32;
    into[start..][..size_of::<u32>()].copy_from_slice(&length.to_le_bytes());
}

/// Bytes after the last known field are ignored, so that later versions can add fields.
pub(crate) fn read<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, String> {
    fn within<'a, T: Deserialize<'a>>(body: &'a [u8], config: impl Config) -> Result<T, String> {
        match bincode::serde::borrow_decode_from_slice(body, config) {
            Ok((message, _)) => Ok(message),
            Err(
                bincode::error::DecodeError::UnexpectedEnd { .. }
                | bincode::error::DecodeError::LimitExceeded,
            ) => Err("its fields run past the end of the frame".into()),
            Err(cause) => Err(cause.to_string()),
        }
    }
    if body.len() <= SMALL_LIMIT / 2 {
        within(body, config::standard().with_limit::<SMALL_LIMIT>())
    } else {
        within(body, config::standard().with_limit::<LARGE_LIMIT>())
    }
}
