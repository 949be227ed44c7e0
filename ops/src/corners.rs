//! Steps round a triangle, for tables that number their corners as a mesh does.

use crate::CornerId;

#[inline]
pub(crate) fn next(corner: u32) -> u32 {
    CornerId::new(corner as usize).next().index() as u32
}

#[inline]
pub(crate) fn previous(corner: u32) -> u32 {
    CornerId::new(corner as usize).previous().index() as u32
}
