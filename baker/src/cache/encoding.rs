//! Turns values into an entry's bytes and back. Numbers are taken as they lie in memory, so that a
//! list of them costs one copy.

use bytemuck::Pod;
use openacre_worldpart::ContentHash;

/// A value that the cache can keep. Decoding must give back exactly what was encoded.
pub(crate) trait Cached: Sized {
    fn encode(&self, out: &mut Encoder);

    /// `None` if the bytes are no such value, which counts as a miss.
    fn decode(from: &mut Decoder<'_>) -> Option<Self>;
}

#[derive(Default)]
pub(crate) struct Encoder(Vec<u8>);

pub(crate) struct Decoder<'a>(&'a [u8]);

pub(super) fn encode(value: &impl Cached) -> Vec<u8> {
    let mut out = Encoder::default();
    value.encode(&mut out);
    out.into_bytes()
}

pub(super) fn decode<T: Cached>(bytes: &[u8]) -> Option<T> {
    let mut from = Decoder(bytes);
    T::decode(&mut from).filter(|_| from.0.is_empty())
}

impl Encoder {
    /// The hash of what was added, as a key.
    pub(crate) fn hash(&self) -> ContentHash {
        ContentHash::of(&self.0)
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub(crate) fn value(&mut self, value: impl Pod) -> &mut Self {
        self.0.extend_from_slice(bytemuck::bytes_of(&value));
        self
    }

    pub(crate) fn list<T: Pod>(&mut self, values: &[T]) -> &mut Self {
        self.value(values.len() as u64);
        self.0.extend_from_slice(bytemuck::cast_slice(values));
        self
    }

    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        self.list(text.as_bytes())
    }

    pub(crate) fn optional_text(&mut self, text: &Option<String>) -> &mut Self {
        self.each(text.as_slice(), |it, out| _ = out.text(it))
    }

    /// One of `all`. Any other value will not decode.
    pub(crate) fn choice<T: PartialEq>(&mut self, all: &[T], value: T) -> &mut Self {
        self.value(all.iter().position(|it| *it == value).unwrap_or(all.len()) as u8)
    }

    /// A list of values that are not plain numbers.
    pub(crate) fn each<T>(&mut self, items: &[T], encode: impl Fn(&T, &mut Self)) -> &mut Self {
        self.value(items.len() as u64);
        items.iter().for_each(|item| encode(item, self));
        self
    }
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn value<T: Pod>(&mut self) -> Option<T> {
        Some(bytemuck::pod_read_unaligned(
            self.0.split_off(..size_of::<T>())?,
        ))
    }

    pub(crate) fn list<T: Pod>(&mut self) -> Option<Vec<T>> {
        let length = self.count()?.checked_mul(size_of::<T>())?;
        Some(bytemuck::pod_collect_to_vec(self.0.split_off(..length)?))
    }

    /// A list of bytes, with no copy.
    pub(crate) fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.count()?;
        self.0.split_off(..length)
    }

    pub(crate) fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?.to_vec()).ok()
    }

    pub(crate) fn optional_text(&mut self) -> Option<Option<String>> {
        Some(self.each(Self::text)?.pop())
    }

    pub(crate) fn choice<T: Copy>(&mut self, all: &[T]) -> Option<T> {
        all.get(usize::from(self.value::<u8>()?)).copied()
    }

    /// What [`Encoder::each`] wrote.
    pub(crate) fn each<T>(&mut self, decode: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.count()?).map(|_| decode(self)).collect()
    }

    fn count(&mut self) -> Option<usize> {
        self.value::<u64>()?.try_into().ok()
    }
}

impl<T: Pod> Cached for Vec<T> {
    fn encode(&self, out: &mut Encoder) {
        out.list(self);
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        from.list()
    }
}

impl<T: Cached> Cached for Option<T> {
    fn encode(&self, out: &mut Encoder) {
        out.each(self.as_slice(), T::encode);
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        Some(from.each(T::decode)?.pop())
    }
}
