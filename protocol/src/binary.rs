//! The binary form: a length, a type, then the fields in order. Only this file knows bincode.

use bincode::config::{self, Config};
use serde::{Deserialize, Serialize};

/// A hash comes a byte at a time, and through `io::Write` each byte would be a call to `memcpy`.
struct Appender<'a>(&'a mut Vec<u8>);

impl bincode::enc::write::Writer for Appender<'_> {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) -> Result<(), bincode::error::EncodeError> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

pub(crate) fn write(number: u8, body: &impl Serialize, into: &mut Vec<u8>) {
    let start = into.len();
    into.extend_from_slice(&[0, 0, 0, 0, number]);
    bincode::serde::encode_into_writer(body, Appender(into), config::standard())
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
    // A string is allocated and zeroed at the length that it claims, up to the limit. That must be a
    // constant, so it rises with the frame in steps. It counts a number of one byte as eight.
    match body.len() >> 10 {
        ..4 => within(body, config::standard().with_limit::<{ 64 << 10 }>()),
        4..512 => within(body, config::standard().with_limit::<{ 8 << 20 }>()),
        512..=16_384 => within(body, config::standard().with_limit::<{ 32 << 20 }>()),
        _ => within(
            body,
            config::standard().with_limit::<{ i32::MAX as usize }>(),
        ),
    }
}

/// Turns the frame at `start`, whose last field is absent data, into one with `length` bytes of data,
/// all but the bytes themselves. Returns where those belong.
#[cfg(feature = "socket")]
pub(crate) fn leave_gap_for_data(frames: &mut Vec<u8>, start: usize, length: usize) -> usize {
    frames.pop();
    bincode::serde::encode_into_std_write(Some(length as u64), frames, config::standard())
        .expect("a vector takes any write");
    let whole = (frames.len() - start - size_of::<u32>() + length) as u32;
    frames[start..][..size_of::<u32>()].copy_from_slice(&whole.to_le_bytes());
    frames.len()
}
