//! The binary form: a length, a type, the fields of version 1 in order, and then a tail for all that
//! has been added since. A receiver skips what it does not know of the tail, and gives defaults for
//! what is missing, so either end may be the newer. `docs/protocol.md` has the rule in full.

pub(crate) mod record;
mod values;

pub(crate) use record::Record;
pub(crate) use record::{choice, is_default, record};
pub(crate) use values::{Field, Reader};

const LENGTH_BYTES: usize = size_of::<u32>();

/// Appends a frame. Returns where its tail starts.
pub(crate) fn write(number: u8, body: &impl Record, into: &mut Vec<u8>) -> usize {
    let start = into.len();
    into.extend_from_slice(&[0, 0, 0, 0, number]);
    body.write(into);
    let tail = into.len();
    if body.has_tail() {
        body.write_own_tail(into);
    }
    set_length(&mut into[start..], 0);
    tail
}

pub(crate) fn read<T: Record>(body: &[u8]) -> Result<T, String> {
    let mut reader = Reader::new(body);
    let mut message = T::read(&mut reader)?;
    message.read_own_tail(&mut reader)?;
    Ok(message)
}

/// `more` counts the frame's bytes that are sent from elsewhere.
fn set_length(frame: &mut [u8], more: usize) {
    let length = (frame.len() - LENGTH_BYTES + more) as u32;
    frame[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
}

/// Turns the last frame, which has absent data just before its `tail`, into one with `length` bytes of
/// data, all but the bytes themselves. Returns where those belong.
#[cfg(feature = "socket")]
pub(crate) fn leave_gap_for_data(
    frames: &mut Vec<u8>,
    start: usize,
    tail: usize,
    length: usize,
) -> usize {
    let after = frames.split_off(tail);
    frames.pop();
    Some(length as u64).write(frames);
    let gap = frames.len();
    frames.extend(after);
    set_length(&mut frames[start..], length);
    gap
}
