//! Asking for memory some collapses ahead. A ring is three loads deep, and in a large mesh each misses.

use super::surface::Surface;
use crate::prefetch::prefetch;

/// How many visits lie between one load and the next that depends on it.
const LEAD: usize = 3;

impl Surface<'_> {
    /// `upcoming` will be visited in order, and `targets` says where each is likely to go.
    #[inline]
    pub(super) fn prefetch(&self, upcoming: &[u32], targets: &[u32]) {
        let ends = |depth: usize| {
            let item = upcoming.get(depth * LEAD);
            let vertex = item.filter(|&&it| (it as usize) < self.vertices.len());
            vertex
                .map(|&it| [it, targets[it as usize]])
                .into_iter()
                .flatten()
        };
        for vertex in ends(3) {
            prefetch(&self.vertices[vertex as usize]);
            prefetch(&self.quadrics[vertex as usize]);
            prefetch(self.quadrics.as_ptr().wrapping_add(vertex as usize + 1));
        }
        for vertex in ends(2) {
            let corners = self.corners_at(vertex).as_ptr_range();
            prefetch(corners.start);
            prefetch(corners.end);
        }
        for vertex in ends(1) {
            // A fixed count costs a few needless hints, and saves a mispredicted branch.
            let first = self.vertices[vertex as usize].first as usize;
            for corner in self.lists[first..].first_chunk::<8>().into_iter().flatten() {
                prefetch(self.triangles.as_ptr().wrapping_add(corner.triangle()));
            }
        }
    }
}
