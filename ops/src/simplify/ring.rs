//! The triangles round one vertex, gathered once for all that is asked about it.

use glam::Vec3A;

use super::surface::{Corner, GONE, Surface};

/// A triangle at the vertex in hand.
#[derive(Clone, Copy, Default)]
pub(super) struct Sector {
    pub(super) corner: Corner,
    /// Its other vertices, counter-clockwise.
    pub(super) next: u32,
    pub(super) previous: u32,
}

impl Sector {
    #[inline]
    pub(super) fn has(self, vertex: u32) -> bool {
        (self.next == vertex) | (self.previous == vertex)
    }
}

#[derive(Default)]
pub(super) struct Ring {
    pub(super) vertex: u32,
    pub(super) sectors: Vec<Sector>,
}

impl Surface<'_> {
    #[inline]
    pub(super) fn gather(&self, vertex: u32, ring: &mut Ring) {
        ring.vertex = vertex;
        ring.sectors.clear();
        let sectors = self.corners_at(vertex).iter().map(|&corner| {
            let triangle = &self.triangles[corner.triangle()];
            Sector {
                corner,
                next: triangle.vertex(corner.next()),
                previous: triangle.vertex(corner.previous()),
            }
        });
        ring.sectors.extend(sectors);
        // Which are removed cannot be predicted, so this has no branch.
        let (sectors, mut kept) = (&mut ring.sectors[..], 0);
        for at in 0..sectors.len() {
            let sector = sectors[at];
            sectors[kept] = sector;
            kept += usize::from(sector.next != GONE);
        }
        ring.sectors.truncate(kept);
    }

    /// Visits each neighbour with the step to it.
    #[inline]
    pub(super) fn for_each_neighbor(&self, ring: &Ring, mut visit: impl FnMut(u32, Vec3A)) {
        let centre = &self.vertices[ring.vertex as usize];
        for sector in &ring.sectors {
            visit(sector.next, self.position(sector.next) - centre.position);
        }
        if centre.on_border {
            // Only the last neighbour of an open fan is no sector's first.
            for &Sector { previous, .. } in &ring.sectors {
                if self.vertices[previous as usize].on_border
                    && ring.sectors.iter().all(|it| it.next != previous)
                {
                    visit(previous, self.position(previous) - centre.position);
                }
            }
        }
    }

    /// Each wedge of the vertex in hand, and the one that it would join at `onto`, or else itself.
    #[inline]
    pub(super) fn pair_wedges(&self, ring: &Ring, onto: u32, pairs: &mut Vec<[u32; 2]>) {
        pairs.clear();
        if self.wedges.is_empty() {
            return;
        }
        for sector in &ring.sectors {
            let own = self.wedges.of(sector.corner);
            let at = pairs.iter().position(|it| it[0] == own).unwrap_or_else(|| {
                pairs.push([own; 2]);
                pairs.len() - 1
            });
            if sector.next == onto {
                pairs[at][1] = self.wedges.of(sector.corner.next());
            } else if sector.previous == onto {
                pairs[at][1] = self.wedges.of(sector.corner.previous());
            }
        }
    }
}
