//! Patches: what turns one revision of a world into another, sized by what changed.
//!
//! A patch lists the files that the new revision adds. Each is a run of pieces, and a piece may be
//! taken from the old revision as it is, or stored as its difference from there.

mod apply;
mod make;

use bytemuck::{Pod, Zeroable};

pub use apply::apply_patch;
pub use make::write_patch;

use crate::{ContentHash, storage::StoredFile};

const MAGIC: [u8; 4] = *b"OAPT";
const VERSION: u32 = 1;

/// What a patch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct PatchSummary {
    /// The hash of the world that it applies to.
    pub from: ContentHash,
    /// The hash of the world that it gives.
    pub to: ContentHash,
    /// The number of files that it adds.
    pub files: u64,
    /// Its own length.
    pub bytes: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    from: ContentHash,
    to: ContentHash,
    files: u64,
}

/// A stored file's name.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Name {
    /// Counted from 1 along [`StoredFile::KINDS`]; 0 is no file.
    kind: u32,
    hash: ContentHash,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct FileHead {
    name: Name,
    pieces: u32,
}

/// `length` bytes: the stored ones, decoded, XORed with the base's. Either may be shorter.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PieceHead {
    length: u32,
    base: Name,
    base_offset: u32,
    base_length: u32,
    codec: u32,
    /// 0 if the piece is the base, padded with zeros.
    stored_length: u32,
}

impl Name {
    fn of(file: StoredFile) -> Self {
        let hash = file.parts().1;
        let place = StoredFile::KINDS.iter().position(|kind| kind(hash) == file);
        let kind = place.expect("every file is of some kind") as u32 + 1;
        Self { kind, hash }
    }

    fn file(self) -> Option<StoredFile> {
        let kind = StoredFile::KINDS.get((self.kind as usize).checked_sub(1)?)?;
        Some(kind(self.hash))
    }
}

fn xor(bytes: &mut [u8], base: &[u8]) {
    bytes
        .iter_mut()
        .zip(base)
        .for_each(|(byte, base)| *byte ^= base);
}
