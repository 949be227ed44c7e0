//! What waits to leave a connection. The bytes of a large cell or asset stay in the buffer that all
//! clients share, and are written, or turned into base64, from there.

use std::{
    collections::VecDeque,
    io::{self, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use openacre_worldpart::Blob;

use crate::{Form, Message, binary, form::RESTING_CAPACITY, json};

/// Shorter data costs less to copy than to write with a call of its own.
const LEAST_SHARED_BYTES: usize = 16 << 10;
/// Of base64, so a multiple of four.
const PIECE_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(crate) struct Outbox {
    /// The frames, less their shared data.
    bytes: Vec<u8>,
    /// How many of `bytes` have left.
    sent: usize,
    shared: VecDeque<Shared>,
    /// What is left of `shared`, as it is spelt on the wire.
    shared_backlog: usize,
}

struct Shared {
    /// Its place in the outbox's own bytes.
    at: usize,
    data: Blob,
    is_base64: bool,
    /// How much of its spelling has left.
    sent: usize,
}

impl Shared {
    fn length(&self) -> usize {
        if self.is_base64 {
            self.data.len().div_ceil(3) * 4
        } else {
            self.data.len()
        }
    }

    fn write_some(&self, out: &mut impl Write, most: usize) -> io::Result<usize> {
        if !self.is_base64 {
            let rest = &self.data[self.sent..];
            return out.write(&rest[..rest.len().min(most)]);
        }
        // Each three bytes are four letters, so any piece can be spelt without those before it.
        let rest = &self.data[self.sent / 4 * 3..];
        let mut letters = [0; PIECE_BYTES];
        let piece = &rest[..rest.len().min(PIECE_BYTES / 4 * 3)];
        let count = BASE64_STANDARD.encode_slice(piece, &mut letters);
        let letters = &letters[self.sent % 4..count.expect("the piece fits")];
        out.write(&letters[..letters.len().min(most)])
    }
}

impl Outbox {
    pub(crate) fn opening_with(bytes: &[u8]) -> Self {
        Self {
            bytes: bytes.to_vec(),
            ..Self::default()
        }
    }

    pub(crate) fn push(&mut self, form: Form, message: &impl Message) {
        let Some((rest, data)) = message.without_data(LEAST_SHARED_BYTES) else {
            return form.encode(message, &mut self.bytes);
        };
        let start = self.bytes.len();
        let tail = rest.encode(form, &mut self.bytes);
        let at = match form {
            Form::Binary => binary::leave_gap_for_data(&mut self.bytes, start, tail, data.len()),
            Form::Json => json::leave_gap_for_data(&mut self.bytes),
        };
        let shared = Shared {
            at,
            data,
            is_base64: form == Form::Json,
            sent: 0,
        };
        self.shared_backlog += shared.length();
        self.shared.push_back(shared);
    }

    pub(crate) fn backlog(&self) -> usize {
        self.bytes.len() - self.sent + self.shared_backlog
    }

    pub(crate) fn holds_shared_data(&self) -> bool {
        !self.shared.is_empty()
    }

    /// The memory that is its alone.
    pub(crate) fn own_bytes(&self) -> usize {
        self.bytes.capacity() + self.shared.capacity() * size_of::<Shared>()
    }

    /// Writes once, up to `most` bytes. Only call it with a backlog.
    pub(crate) fn write_some(&mut self, out: &mut impl Write, most: usize) -> io::Result<usize> {
        if let Some(shared) = self.shared.front_mut().filter(|it| it.at == self.sent) {
            let count = shared.write_some(out, most)?;
            shared.sent += count;
            self.shared_backlog -= count;
            self.shared.pop_front_if(|it| it.sent == it.length());
            return Ok(count);
        }
        let end = self.shared.front().map_or(self.bytes.len(), |it| it.at);
        let count = out.write(&self.bytes[self.sent..end.min(self.sent.saturating_add(most))])?;
        self.sent += count;
        Ok(count)
    }

    /// Frees what has left, once that is worth moving the rest for.
    pub(crate) fn compact(&mut self) {
        if self.sent >= self.bytes.len() - self.sent {
            self.shared.iter_mut().for_each(|it| it.at -= self.sent);
            self.bytes.drain(..std::mem::take(&mut self.sent));
        }
        if self.backlog() == 0 {
            self.bytes.shrink_to(RESTING_CAPACITY);
            self.shared.shrink_to(4);
        }
    }
}

#[cfg(test)]
mod tests {
    use openacre_worldpart::ContentHash;

    use super::*;
    use crate::{Asset, Decoder, Load, ServerMessage};

    /// Takes a few bytes, or very many.
    struct Fitful(Vec<u8>, fastrand::Rng);

    impl Write for Fitful {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let most = [7, 100_000][self.1.usize(..2)];
            let count = self.1.usize(1..=most).min(bytes.len());
            self.0.write(&bytes[..count])
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    fn message(random: &mut fastrand::Rng) -> ServerMessage {
        let length = [250, 16_384, 65_535, 90_000][random.usize(..4)] + random.usize(..3);
        let bytes: Vec<_> = (0..length).map(|_| random.u8(..)).collect();
        let (hash, data) = (ContentHash::of(&bytes), Some(Blob::from(bytes)));
        let (file, length, bytes, offset) = ("a".into(), length as u32, 1, 0);
        if random.bool() {
            ServerMessage::Asset(Asset {
                hash,
                kind: "test".into(),
                bytes,
                file,
                offset,
                length,
                data,
                of: random.bool().then_some(hash),
                level: None,
            })
        } else {
            ServerMessage::Load(Load {
                ticket: 1,
                cell: "c".into(),
                hash,
                bytes,
                file,
                offset,
                length,
                data,
            })
        }
    }

    #[test]
    fn messages_with_shared_data_arrive_whole_however_the_writes_are_cut() {
        for (form, seed) in [Form::Binary, Form::Json].into_iter().zip(1..) {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut outbox, mut out) = (Outbox::default(), Fitful(Vec::new(), random.fork()));
            let messages: Vec<_> = (0..60).map(|_| message(&mut random)).collect();
            let mut coming = messages.iter().peekable();
            while coming.peek().is_some() || outbox.backlog() > 0 {
                if let Some(message) =
                    coming.next_if(|_| outbox.backlog() == 0 || random.u8(..4) == 0)
                {
                    outbox.push(form, message);
                }
                let (before, most) = (outbox.backlog(), random.usize(1..200_000));
                let count = outbox.write_some(&mut out, most).unwrap();
                assert_eq!(outbox.backlog(), before - count);
                assert!(outbox.own_bytes() < 64 << 10);
                outbox.compact();
            }
            let mut decoder = Decoder::new(form);
            decoder.push(&out.0);
            let arrived = std::iter::from_fn(|| decoder.decode::<ServerMessage>().unwrap());
            assert!(arrived.eq(messages), "{form:?}");
        }
    }
}
