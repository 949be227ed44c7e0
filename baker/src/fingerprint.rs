//! Hashes all that a cell's bytes depend on, so that a bake can tell what to keep.

use bytemuck::Pod;
use openacre_worldpart::ContentHash;

/// Raise this whenever the same inputs would give other bytes, so that old cells are rebuilt.
const ALGORITHM_VERSION: u32 = 9;

/// Gathers values for one hash. They are taken as they lie in memory, in the order given.
///
/// A hash is said to *cover* the values that were added for it.
#[derive(Debug)]
pub struct Fingerprint(Vec<u8>);

impl Default for Fingerprint {
    fn default() -> Self {
        Self::new()
    }
}

impl Fingerprint {
    /// Covers only the version of the bake's algorithms.
    pub fn new() -> Self {
        let mut print = Self(Vec::with_capacity(4096));
        print.value(ALGORITHM_VERSION);
        print
    }

    /// Adds a number, an array of them, or a hash.
    pub fn value(&mut self, value: impl Pod) -> &mut Self {
        self.0.extend_from_slice(bytemuck::bytes_of(&value));
        self
    }

    /// Adds a list with its length, so that neighbouring lists cannot trade entries.
    pub fn list<T: Pod>(&mut self, values: &[T]) -> &mut Self {
        self.value(values.len() as u64);
        self.0.extend_from_slice(bytemuck::cast_slice(values));
        self
    }

    /// Adds text with its length.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.list(text.as_bytes())
    }

    /// Adds a rectangle of a row-major grid of `[columns, rows]` samples of any width.
    pub(crate) fn window(
        &mut self,
        bytes: &[u8],
        [columns, rows]: [usize; 2],
        [across, down]: [std::ops::Range<usize>; 2],
    ) {
        let width = bytes.len() / (columns * rows);
        self.value([columns, rows, width, across.len(), down.len()].map(|count| count as u64));
        let before = self.0.len();
        self.0.reserve(across.len() * down.len() * width);
        for row in down {
            let start = (row * columns + across.start) * width;
            self.0
                .extend_from_slice(&bytes[start..][..across.len() * width]);
        }
        // Only its hash stays, so the next window reuses memory that is still in the processor's cache.
        let hash = ContentHash::of(&self.0[before..]);
        self.0.truncate(before);
        self.value(hash);
    }

    /// The hash of all that was added.
    pub fn finish(&self) -> ContentHash {
        ContentHash::of(&self.0)
    }
}
