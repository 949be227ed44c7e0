//! A cell's trunks, for a physics engine or a server that loads nothing to draw.

use bytemuck::{Pod, Zeroable, cast_slice};
use openacre_sections::{Form, StoredError};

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

/// A cell's trunks, read in place. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrunksView<'a>(&'a [Trunk]);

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
        let [trunks] = FORM.open(bytes)?;
        FORM.records(trunks).map(Self)
    }

    /// Every trunk.
    pub fn trunks(&self) -> &'a [Trunk] {
        self.0
    }
}
