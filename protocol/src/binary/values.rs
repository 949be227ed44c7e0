//! Numbers, text, lists and optional values. Only this file knows bincode, whose standard
//! configuration spells the numbers.

use bincode::{
    BorrowDecode, Encode, config,
    error::{DecodeError, EncodeError},
};
use openacre_worldpart::{Blob, Channels, ContentHash};

const PAST_THE_END: &str = "its fields run past the end of the frame";

/// The lists of a frame may take this much memory, and [`LIST_BYTES_PER_BYTE`] more. Without a limit,
/// each byte could be an empty string of 24.
const LIST_BYTES: usize = 32 << 20;
/// A list of small `u32` needs this much.
const LIST_BYTES_PER_BYTE: usize = 4;

/// A value in the binary form.
pub(crate) trait Field: Sized {
    /// Its part that lies in line. For a record, that is the fields that it was first released with.
    fn write(&self, into: &mut Vec<u8>);

    fn read(from: &mut Reader<'_>) -> Result<Self, String>;

    /// Whether a record in it has a later field that is not at its default.
    #[inline]
    fn has_tail(&self) -> bool {
        false
    }

    /// For each record in it, in order: the length of that record's tail, and the tail.
    #[inline]
    fn write_tails(&self, _into: &mut Vec<u8>) {}

    #[inline]
    fn read_tails(&mut self, _from: &mut Reader<'_>) -> Result<(), String> {
        Ok(())
    }
}

/// What is left of a frame, or of a record's tail.
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    list_bytes_left: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let list_bytes_left =
            LIST_BYTES.saturating_add(bytes.len().saturating_mul(LIST_BYTES_PER_BYTE));
        Self {
            bytes,
            list_bytes_left,
        }
    }

    #[inline]
    pub(crate) fn is_at_end(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    fn decode<T: BorrowDecode<'a, ()>>(&mut self) -> Result<T, String> {
        let (value, length) =
            bincode::borrow_decode_from_slice(self.bytes, config::standard()).map_err(describe)?;
        self.bytes = &self.bytes[length..];
        Ok(value)
    }

    /// A field that the sender may not have known of.
    #[inline]
    pub(crate) fn read_or_default<T: Field + Default>(&mut self) -> Result<T, String> {
        if self.is_at_end() {
            Ok(T::default())
        } else {
            T::read(self)
        }
    }

    /// Gives `read` the bytes that a length counts, and then skips whatever it leaves of them.
    pub(super) fn read_counted(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let counted = self.decode()?;
        let rest = std::mem::replace(&mut self.bytes, counted);
        read(self)?;
        self.bytes = rest;
        Ok(())
    }
}

#[cold]
fn describe(error: DecodeError) -> String {
    match error {
        DecodeError::UnexpectedEnd { .. } => PAST_THE_END.into(),
        other => other.to_string(),
    }
}

/// Through `io::Write`, even a single byte would be a call to `memcpy`.
struct Appender<'a>(&'a mut Vec<u8>);

impl bincode::enc::write::Writer for Appender<'_> {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

#[inline]
pub(super) fn encode(value: impl Encode, into: &mut Vec<u8>) {
    bincode::encode_into_writer(value, Appender(into), config::standard())
        .expect("a vector takes any write");
}

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl Field for $scalar {
            #[inline]
            fn write(&self, into: &mut Vec<u8>) {
                encode(self, into);
            }

            #[inline]
            fn read(from: &mut Reader<'_>) -> Result<Self, String> {
                from.decode()
            }
        }
    )*};
}

scalars!(bool, u16, u32, u64, i32, f32, f64);
scalars!([u32; 3], [f32; 2], [f32; 3], [f64; 3], [f64; 4]);

impl Field for String {
    #[inline]
    fn write(&self, into: &mut Vec<u8>) {
        encode(self.as_str(), into);
    }

    #[inline]
    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        from.decode().map(str::to_owned)
    }
}

impl Field for Blob {
    fn write(&self, into: &mut Vec<u8>) {
        encode(&self[..], into);
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        from.decode().map(|bytes: &[u8]| bytes.to_vec().into())
    }
}

impl Field for ContentHash {
    #[inline]
    fn write(&self, into: &mut Vec<u8>) {
        into.extend_from_slice(&self.to_bytes());
    }

    #[inline]
    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        from.decode().map(Self::from_bytes)
    }
}

impl Field for Channels {
    fn write(&self, into: &mut Vec<u8>) {
        encode(self.bits(), into);
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        from.decode().map(Self::from_bits)
    }
}

impl<T: Field> Field for Option<T> {
    #[inline]
    fn write(&self, into: &mut Vec<u8>) {
        into.push(self.is_some().into());
        self.iter().for_each(|value| value.write(into));
    }

    #[inline]
    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        bool::read(from)?.then(|| T::read(from)).transpose()
    }

    #[inline]
    fn has_tail(&self) -> bool {
        self.iter().any(T::has_tail)
    }

    fn write_tails(&self, into: &mut Vec<u8>) {
        self.iter().for_each(|value| value.write_tails(into));
    }

    #[inline]
    fn read_tails(&mut self, from: &mut Reader<'_>) -> Result<(), String> {
        self.iter_mut().try_for_each(|value| value.read_tails(from))
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, into: &mut Vec<u8>) {
        encode(self.len(), into);
        self.iter().for_each(|item| item.write(into));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, String> {
        let count: usize = from.decode()?;
        // No item is shorter than a byte.
        if count > from.bytes.len() {
            return Err(PAST_THE_END.into());
        }
        let left = from
            .list_bytes_left
            .checked_sub(count.saturating_mul(size_of::<T>()));
        from.list_bytes_left = left.ok_or("its lists have too many items")?;
        let mut items = Self::with_capacity(count);
        for _ in 0..count {
            items.push(T::read(from)?);
        }
        Ok(items)
    }

    fn has_tail(&self) -> bool {
        self.iter().any(T::has_tail)
    }

    fn write_tails(&self, into: &mut Vec<u8>) {
        self.iter().for_each(|item| item.write_tails(into));
    }

    fn read_tails(&mut self, from: &mut Reader<'_>) -> Result<(), String> {
        self.iter_mut().try_for_each(|item| item.read_tails(from))
    }
}
