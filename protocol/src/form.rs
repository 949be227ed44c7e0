//! Frames messages in either wire form.

use serde::{Deserialize, Serialize};

use crate::{
    DecodeError,
    binary::{self, Record},
    json,
};

/// How messages are spelt on a connection. Both forms carry the same messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Frames with a length, and fields in a fixed order. The client starts with [`Form::opening`].
    Binary,
    /// One JSON object a line.
    Json,
}

/// A [`ClientMessage`](crate::ClientMessage) or a [`ServerMessage`](crate::ServerMessage).
pub trait Message: sealed::Codec + sealed::Data {}

pub(crate) mod sealed {
    use super::{DecodeError, Form};

    /// What a frame says its type is.
    #[derive(Clone, Copy)]
    pub enum Kind<'a> {
        Number(u8),
        Name(&'a str),
    }

    /// For the messages that carry a cell or an asset, as the last of their first fields.
    pub trait Data: Sized {
        /// If it has at least `least` bytes of data: the message without them, and the bytes.
        fn without_data(&self, _least: usize) -> Option<(Self, openacre_worldpart::Blob)> {
            None
        }
    }

    pub trait Codec: Sized {
        const MAX_BYTES: usize;
        /// Returns where the fields of version 1 end, in the binary form.
        fn encode(&self, form: Form, into: &mut Vec<u8>) -> usize;
        fn decode(kind: Kind<'_>, body: &[u8]) -> Result<Self, DecodeError>;
    }
}

use sealed::Kind;

/// Declares a message enum, with each type's number in the binary form and name in JSON.
macro_rules! messages {
    (
        $(#[$about:meta])* $enum:ident, at most $max:expr; {
            $($(#[$doc:meta])* $number:literal $name:literal $variant:ident $(($body:ty))?,)*
        }
    ) => {
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum $enum {
            $($(#[$doc])* $variant $(($body))?,)*
        }

        impl $crate::Message for $enum {}

        impl $crate::form::sealed::Codec for $enum {
            const MAX_BYTES: usize = $max;

            fn encode(&self, form: $crate::Form, into: &mut Vec<u8>) -> usize {
                match self {
                    $($crate::form::messages!(@pattern $variant body $($body)?) => {
                        form.write($number, $name, $crate::form::messages!(@body body $($body)?), into)
                    })*
                }
            }

            fn decode(kind: $crate::form::sealed::Kind<'_>, body: &[u8]) -> Result<Self, $crate::DecodeError> {
                use $crate::form::sealed::Kind;
                match kind {
                    $(Kind::Number($number) | Kind::Name($name) => {
                        Ok(Self::$variant $(($crate::form::read::<$body>(kind, $name, body)?))?)
                    })*
                    Kind::Number(number) => Err($crate::DecodeError::UnknownType(number.to_string())),
                    Kind::Name(name) => Err($crate::DecodeError::UnknownType(format!("{name:?}"))),
                }
            }
        }
    };
    (@pattern $variant:ident $binding:ident) => { Self::$variant };
    (@pattern $variant:ident $binding:ident $body:ty) => { Self::$variant($binding) };
    (@body $binding:ident) => { &() };
    (@body $binding:ident $body:ty) => { $binding };
}

pub(crate) use messages;

pub(crate) fn read<'a, T: Deserialize<'a> + Record>(
    kind: Kind<'_>,
    name: &str,
    body: &'a [u8],
) -> Result<T, DecodeError> {
    let read = match kind {
        Kind::Number(_) => binary::read(body),
        Kind::Name(_) => json::read(body),
    };
    read.map_err(|cause| DecodeError::BadMessage(format!("bad {name} message: {cause}")))
}

impl Form {
    /// What a client sends before its first message.
    pub fn opening(self) -> &'static [u8] {
        match self {
            Self::Binary => b"OACR",
            Self::Json => b"",
        }
    }

    /// Appends one frame.
    pub fn encode(self, message: &impl Message, into: &mut Vec<u8>) {
        message.encode(self, into);
    }

    pub(crate) fn write(
        self,
        number: u8,
        name: &str,
        body: &(impl Serialize + Record),
        into: &mut Vec<u8>,
    ) -> usize {
        match self {
            Self::Binary => binary::write(number, body, into),
            Self::Json => {
                json::write(name, body, into);
                into.len()
            }
        }
    }
}

/// Finds messages in bytes that arrive in pieces of any size.
#[derive(Debug)]
pub struct Decoder {
    form: Option<Form>,
    bytes: Vec<u8>,
    /// Where the next frame starts.
    start: usize,
    /// How much of that frame is known to hold no line break.
    searched: usize,
    max_bytes: usize,
}

impl Decoder {
    /// For a stream whose form is known, and that has no opening.
    pub fn new(form: Form) -> Self {
        Self {
            form: Some(form),
            ..Self::detecting()
        }
    }

    /// For what a client sends: its first bytes give the form.
    pub fn detecting() -> Self {
        Self {
            form: None,
            bytes: Vec::new(),
            start: 0,
            searched: 0,
            max_bytes: usize::MAX,
        }
    }

    /// `None` until it has been detected.
    pub fn form(&self) -> Option<Form> {
        self.form
    }

    /// Limits frames further than their type does, or with `None` no longer.
    pub fn limit_frames(&mut self, max_bytes: Option<usize>) {
        self.max_bytes = max_bytes.unwrap_or(usize::MAX);
    }

    /// Adds bytes that arrived.
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.start));
        self.bytes.extend_from_slice(bytes);
    }

    /// The other end has closed, which also ends a last line that has no line break.
    pub fn finish(&mut self) {
        if self.form == Some(Form::Json) && self.start < self.bytes.len() {
            self.push(b"\n");
        }
    }

    /// The memory that it holds, in bytes.
    pub fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// The length of the next frame, once all of it has arrived. Decoding takes time in proportion.
    pub fn next_length(&mut self) -> Option<usize> {
        let rest = &self.bytes[self.start..];
        match self.form? {
            Form::Binary => {
                let (length, rest) = rest.split_first_chunk()?;
                Some(u32::from_le_bytes(*length) as usize).filter(|&it| it <= rest.len())
            }
            Form::Json => self.find_line_break(),
        }
    }

    /// Passes over blank lines, and does not search the same bytes twice.
    fn find_line_break(&mut self) -> Option<usize> {
        loop {
            let rest = &self.bytes[self.start..];
            let found = memchr::memchr(b'\n', &rest[self.searched..]);
            self.searched = found.map_or(rest.len(), |at| self.searched + at);
            found?;
            if !rest[..self.searched].trim_ascii().is_empty() {
                return Some(self.searched);
            }
            (self.start, self.searched) = (self.start + self.searched + 1, 0);
        }
    }

    /// The next message, or `None` until more bytes come.
    ///
    /// # Errors
    /// If the bytes are not a message. The [`DecodeError`] says whether decoding can go on.
    pub fn decode<M: Message>(&mut self) -> Result<Option<M>, DecodeError> {
        let max_bytes = self.max_bytes.min(M::MAX_BYTES);
        let message = match self.detect()? {
            Some(Form::Binary) => self.next_frame(max_bytes),
            Some(Form::Json) => self.next_line(max_bytes),
            None => Ok(None),
        };
        // One large frame must not leave a large buffer behind.
        let left = self.bytes.len() - self.start;
        if left == 0 || self.start > LARGE_FRAME_BYTES.max(left) {
            self.bytes.drain(..std::mem::take(&mut self.start));
            self.bytes.shrink_to(RESTING_CAPACITY);
        }
        message
    }

    fn detect(&mut self) -> Result<Option<Form>, DecodeError> {
        let opening = Form::Binary.opening();
        if self.form.is_some() {
        } else if self.bytes.starts_with(b"{") {
            self.form = Some(Form::Json);
        } else if self.bytes.starts_with(opening) {
            (self.form, self.start) = (Some(Form::Binary), opening.len());
        } else if !opening.starts_with(&self.bytes) {
            return Err(DecodeError::BrokenFrame(
                "a connection must open with `{` or `OACR`".into(),
            ));
        }
        Ok(self.form)
    }

    fn next_frame<M: Message>(&mut self, max_bytes: usize) -> Result<Option<M>, DecodeError> {
        let Some((length, rest)) = self.bytes[self.start..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_le_bytes(*length) as usize;
        if !(1..=max_bytes).contains(&length) {
            return Err(DecodeError::BrokenFrame(format!(
                "a frame is {length} bytes, but must be 1 to {max_bytes}"
            )));
        }
        let Some(frame) = rest.get(..length) else {
            return Ok(None);
        };
        self.start += size_of::<u32>() + length;
        M::decode(Kind::Number(frame[0]), &frame[1..]).map(Some)
    }

    fn next_line<M: Message>(&mut self, max_bytes: usize) -> Result<Option<M>, DecodeError> {
        let end = self.find_line_break();
        if self.searched > max_bytes {
            return Err(DecodeError::BrokenFrame(format!(
                "a line is over the limit of {max_bytes} bytes"
            )));
        }
        let Some(end) = end else {
            return Ok(None);
        };
        let line = self.bytes[self.start..][..end].trim_ascii();
        (self.start, self.searched) = (self.start + end + 1, 0);
        M::decode(Kind::Name(&json::kind(line)?), line).map(Some)
    }
}

const LARGE_FRAME_BYTES: usize = 1 << 20;

/// What an empty buffer may keep.
pub(crate) const RESTING_CAPACITY: usize = 16 << 10;
