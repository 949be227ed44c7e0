//! Hashes all that a cell's bytes depend on, so that a bake can tell what to keep.

use bytemuck::Pod;
use openacre_worldpart::ContentHash;

/// Raise this whenever the same inputs would give other bytes, so that old cells are rebuilt.
const ALGORITHM_VERSION: u32 = 4;

pub(super) struct Fingerprint(Vec<u8>);

impl Fingerprint {
    pub(super) fn new() -> Self {
        let mut print = Self(Vec::with_capacity(4096));
        print.value(ALGORITHM_VERSION);
        print
    }

    pub(super) fn value(&mut self, value: impl Pod) -> &mut Self {
        self.0.extend_from_slice(bytemuck::bytes_of(&value));
        self
    }

    /// Adds the length too, so that neighbouring lists cannot trade entries.
    pub(super) fn list<T: Pod>(&mut self, values: &[T]) -> &mut Self {
        self.value(values.len() as u64);
        self.0.extend_from_slice(bytemuck::cast_slice(values));
        self
    }

    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.list(text.as_bytes())
    }

    /// Adds a rectangle of a row-major grid of `[columns, rows]` samples of any width.
    pub(super) fn window(
        &mut self,
        bytes: &[u8],
        [columns, rows]: [usize; 2],
        [across, down]: [std::ops::Range<usize>; 2],
    ) {
        let width = bytes.len() / (columns * rows);
        self.value([columns, rows, width, across.len(), down.len()].map(|count| count as u64));
        for row in down {
            let start = (row * columns + across.start) * width;
            self.0
                .extend_from_slice(&bytes[start..][..across.len() * width]);
        }
    }

    pub(super) fn finish(&self) -> ContentHash {
        ContentHash::of(&self.0)
    }
}
