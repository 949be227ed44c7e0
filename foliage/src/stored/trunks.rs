//! A cell's trunks, for a physics engine or a server that loads nothing to draw.

use bytemuck::{Pod, Zeroable, cast_slice};
use openacre_sections::{Form, StoredError};

use crate::Id;

const FORM: Form = Form {
    name: "trunk list",
    tag: TrunksView::TAG,
    version: TrunksView::VERSION as u32,
};

/// A cylinder, in metres from the cell's origin.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Trunk {
    /// The middle of its foot.
    pub base: [f32; 3],
    /// The middle of its top.
    pub top: [f32; 3],
    /// In metres.
    pub radius: f32,
}

/// The stored form of `trunks`, which [`TrunksView`] reads.
///
/// # Errors
/// If it would pass 4 GiB.
pub fn write_trunks(trunks: &[Trunk]) -> Result<Vec<u8>, StoredError> {
    FORM.write(&[cast_slice(trunks)])
}

/// As [`write_trunks`], each with the id of its plant.
///
/// # Errors
/// If it would pass 4 GiB.
pub fn write_trunks_with_ids(trunks: &[(Trunk, Id)]) -> Result<Vec<u8>, StoredError> {
    let (trunks, ids): (Vec<_>, Vec<_>) =
        (trunks.iter().map(|(it, id)| (*it, id.0.to_le_bytes()))).unzip();
    FORM.write(&[cast_slice(&trunks), ids.as_flattened()])
}

/// A cell's trunks, read in place. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrunksView<'a> {
    trunks: &'a [Trunk],
    ids: &'a [[u8; 8]],
}

impl<'a> TrunksView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"TRNK";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [trunks, ids] = FORM.open_with_optional(bytes, 1)?;
        Ok(Self {
            trunks: FORM.records(trunks)?,
            ids: FORM.records(ids)?,
        })
    }

    /// Every trunk.
    pub fn trunks(&self) -> &'a [Trunk] {
        self.trunks
    }

    /// The id of the plant whose trunk has this index; `None` in a cell that 0.1.0 baked.
    pub fn id(&self, index: usize) -> Option<Id> {
        self.ids.get(index).map(|&it| Id(u64::from_le_bytes(it)))
    }
}
