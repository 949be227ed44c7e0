//! The impostors that a cell's props and plants have.

use bytemuck::{Pod, Zeroable, cast_slice};

use super::Impostor;
use crate::ContentHash;
use crate::frame::{Form, Span, StoredError};

const FORM: Form = Form {
    name: "impostor list",
    tag: ImpostorsView::TAG,
    version: ImpostorsView::VERSION as u32,
};

const HEMISPHERE: u32 = 1;
/// Far more than any atlas has.
const MOST_FRAMES: u32 = 1024;

/// The impostor of whatever a cell draws with one mesh and one choice of materials.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ImpostorEntry<'a> {
    /// The mesh asset that it stands for.
    pub mesh: ContentHash,
    /// For each part of that mesh, an entry of the cell's material table.
    pub materials: &'a [u32],
    /// How its frames lie.
    pub impostor: Impostor,
    /// The entry of the table that has its atlas.
    pub atlas: u32,
}

impl<'a> ImpostorEntry<'a> {
    /// An entry for [`write_impostors`].
    pub const fn new(
        mesh: ContentHash,
        materials: &'a [u32],
        impostor: Impostor,
        atlas: u32,
    ) -> Self {
        Self {
            mesh,
            materials,
            impostor,
            atlas,
        }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    mesh: ContentHash,
    materials: Span,
    center: [f32; 3],
    radius: f32,
    error: f32,
    frames: u32,
    atlas: u32,
    flags: u32,
}

/// The stored form of `entries`, which [`ImpostorsView`] reads. Order and repeats do not matter.
///
/// # Errors
/// If it would pass 4 GiB.
pub fn write_impostors(entries: &[ImpostorEntry<'_>]) -> Result<Vec<u8>, StoredError> {
    let mut sorted = entries.to_vec();
    sorted.sort_by_key(|it| (it.mesh, it.materials));
    sorted.dedup_by_key(|it| (it.mesh, it.materials));
    let mut materials = Vec::new();
    let records = sorted.iter().map(|entry| Record {
        mesh: entry.mesh,
        materials: Span::append(&mut materials, entry.materials),
        center: entry.impostor.center,
        radius: entry.impostor.radius,
        error: entry.impostor.error,
        frames: entry.impostor.frames,
        atlas: entry.atlas,
        flags: u32::from(entry.impostor.is_hemisphere) * HEMISPHERE,
    });
    let records: Vec<_> = records.collect();
    FORM.write(&[cast_slice(&records), cast_slice(&materials)])
}

/// A cell's impostors, read in place. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct ImpostorsView<'a> {
    /// In order of mesh.
    records: &'a [Record],
    materials: &'a [u32],
}

impl<'a> ImpostorsView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"IMPO";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`. Each entry is checked when it is read.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [records, materials] = FORM.open(bytes)?;
        Ok(Self {
            records: FORM.records(records)?,
            materials: FORM.records(materials)?,
        })
    }

    /// The impostor of a prop or a plant with this mesh and these materials, if it has one.
    ///
    /// # Errors
    /// If its entry is malformed.
    pub fn find(
        &self,
        mesh: ContentHash,
        materials: &[u32],
    ) -> Result<Option<ImpostorEntry<'a>>, StoredError> {
        let first = self.records.partition_point(|it| it.mesh < mesh);
        let mut own = self.records[first..]
            .iter()
            .take_while(|it| it.mesh == mesh);
        let found = own.find(|it| it.materials.of(self.materials) == Some(materials));
        found.map(|it| self.entry(it)).transpose()
    }

    /// Every entry.
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = Result<ImpostorEntry<'a>, StoredError>> + use<'a> {
        let view = *self;
        self.records.iter().map(move |it| view.entry(it))
    }

    fn entry(&self, record: &Record) -> Result<ImpostorEntry<'a>, StoredError> {
        FORM.require(
            (2..=MOST_FRAMES).contains(&record.frames),
            "an atlas has too few frames, or too many",
        )?;
        let materials = record.materials.of(self.materials);
        Ok(ImpostorEntry {
            mesh: record.mesh,
            materials: materials
                .ok_or_else(|| FORM.malformed("an entry's materials lie outside their column"))?,
            impostor: Impostor {
                center: record.center,
                radius: record.radius,
                frames: record.frames,
                is_hemisphere: record.flags & HEMISPHERE != 0,
                error: record.error,
            },
            atlas: record.atlas,
        })
    }
}
