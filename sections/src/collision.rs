//! What a cell collides with: a heightfield, and placed bodies whose shapes are shared assets.

use bytemuck::{Pod, Zeroable, cast_slice};

use crate::ContentHash;
use crate::frame::{Form, Span, StoredError, bit, pack_bits};

const FORM: Form = Form {
    name: "collision",
    tag: CollisionView::TAG,
    version: CollisionView::VERSION as u32,
};

/// Evenly spaced heights. Each square is cut from its corner of high x and low z to the opposite one.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Ground {
    /// The x and z of the first sample, from the cell's origin.
    pub min: [f32; 2],
    /// Those of the last.
    pub max: [f32; 2],
    /// Samples along x and along z; each at least 2.
    pub samples: [u32; 2],
}

/// A body that is scaled, rotated, then moved. It is never mirrored or sheared.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Body<'a> {
    /// The name of the prop or node that it belongs to.
    pub name: &'a str,
    /// The asset that [`ShapesView`](crate::ShapesView) reads.
    pub shapes: ContentHash,
    /// From the cell's origin.
    pub position: [f32; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    /// Each above 0. All three are equal unless the shapes are all meshes and hulls.
    pub scale: [f32; 3],
}

impl<'a> Body<'a> {
    /// A body for [`write_collision`].
    pub const fn new(
        name: &'a str,
        shapes: ContentHash,
        position: [f32; 3],
        rotation: [f32; 4],
        scale: [f32; 3],
    ) -> Self {
        Self {
            name,
            shapes,
            position,
            rotation,
            scale,
        }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    shapes: ContentHash,
    rotation: [f32; 4],
    position: [f32; 3],
    scale: [f32; 3],
    name: Span,
}

/// The stored form that [`CollisionView`] reads. With the ground come its heights, row after row,
/// and a flag for each square that is a hole, or no flags.
///
/// # Errors
/// If the heights or holes do not match the ground's size, or it would pass 4 GiB.
pub fn write_collision(
    ground: Option<(Ground, &[f32], &[bool])>,
    bodies: &[Body<'_>],
) -> Result<Vec<u8>, StoredError> {
    let mut text = Vec::new();
    let record = |&Body {
                      name,
                      shapes,
                      position,
                      rotation,
                      scale,
                  }| Record {
        shapes,
        rotation,
        position,
        scale,
        name: Span::append(&mut text, str::as_bytes(name)),
    };
    let records: Vec<_> = bodies.iter().map(record).collect();
    let (head, heights, holes) = ground
        .map_or((None, &[][..], &[][..]), |(head, heights, holes)| {
            (Some(head), heights, holes)
        });
    let flags = holes.len() as u64;
    let holes = pack_bits(holes);
    check_ground(head.as_slice(), heights, &holes)?;
    let squares = head.map_or(0, |it| {
        it.samples
            .map(|count| u64::from(count) - 1)
            .iter()
            .product()
    });
    FORM.require(
        flags == 0 || flags == squares,
        "its holes do not match its squares",
    )?;
    FORM.write(&[
        cast_slice(head.as_slice()),
        cast_slice(heights),
        &holes,
        cast_slice(&records),
        &text,
    ])
}

fn check_ground(head: &[Ground], heights: &[f32], holes: &[u8]) -> Result<(), StoredError> {
    let is_whole = match head {
        [] => heights.is_empty() && holes.is_empty(),
        [Ground { samples, .. }] => {
            let [columns, rows] = samples.map(u64::from);
            columns.min(rows) >= 2
                && heights.len() as u64 == columns * rows
                && (holes.is_empty()
                    || holes.len() as u64 == ((columns - 1) * (rows - 1)).div_ceil(8))
        }
        _ => false,
    };
    FORM.require(is_whole, "its heights or holes do not match its ground")
}

/// A cell's collision, read in place. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct CollisionView<'a> {
    ground: Option<Ground>,
    heights: &'a [f32],
    holes: &'a [u8],
    records: &'a [Record],
    text: &'a [u8],
}

impl<'a> CollisionView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"COLL";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`. Each body is checked when it is read.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [head, heights, holes, records, text] = FORM.open(bytes)?;
        let (head, heights) = (FORM.records(head)?, FORM.records(heights)?);
        check_ground(head, heights, holes)?;
        Ok(Self {
            ground: head.first().copied(),
            heights,
            holes,
            records: FORM.records(records)?,
            text,
        })
    }

    /// The heightfield's extent, if the cell has one.
    pub fn ground(&self) -> Option<Ground> {
        self.ground
    }

    /// Its heights above the cell's origin, row after row.
    pub fn heights(&self) -> &'a [f32] {
        self.heights
    }

    /// Whether the square whose first sample is in this column and row is a hole.
    pub fn is_hole(&self, column: usize, row: usize) -> bool {
        let squares = self
            .ground
            .map_or(0, |ground| ground.samples[0] as usize - 1);
        column < squares
            && bit(
                self.holes,
                row.saturating_mul(squares).saturating_add(column),
            )
    }

    /// Every body.
    pub fn bodies(&self) -> impl ExactSizeIterator<Item = Result<Body<'a>, StoredError>> + use<'a> {
        let text = self.text;
        self.records.iter().map(
            move |&Record {
                      shapes,
                      rotation,
                      position,
                      scale,
                      name,
                  }| {
                Ok(Body {
                    name: FORM.text(text, name)?,
                    shapes,
                    position,
                    rotation,
                    scale,
                })
            },
        )
    }
}
