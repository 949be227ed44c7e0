//! Making one collapse. A vertex always moves onto a neighbour, so the values that stay are the
//! input's own.

use super::pricing::{Choice, Move};
use super::ring::{Ring, Sector};
use super::surface::Surface;

impl Surface<'_> {
    /// Afterwards `choice.other` is the ring of the vertex that stays.
    #[inline]
    pub(super) fn collapse(&mut self, chosen: Move, choice: &mut Choice) {
        let (Move { step, onto, .. }, vertex) = (chosen, choice.ring.vertex);
        let mut moved = self.quadrics[vertex as usize].moved(step);
        moved.lose(chosen.lost);
        self.quadrics[onto as usize].add(&moved);
        for &pair in &choice.wedges {
            self.wedges.merge(pair, step);
        }
        for &[from, to] in choice.wedges.iter().filter(|it| it[0] != it[1]) {
            for sector in &choice.ring.sectors {
                if self.wedges.of(sector.corner) == from {
                    self.wedges.set(sector.corner, to);
                }
            }
        }
        let (merged, before) = (&mut choice.other, self.triangle_count);
        merged.sectors.retain(|it| !it.has(vertex));
        for &sector in &choice.ring.sectors {
            let corner = sector.corner;
            if sector.has(onto) {
                self.remove_triangle(corner.triangle());
            } else {
                self.triangles[corner.triangle()].set_vertex(corner, onto);
                merged.sectors.push(sector);
            }
        }
        self.cards
            .note_removal(vertex, before - self.triangle_count);
        if chosen.pinches {
            self.is_pinched = true;
            self.remove_fins(merged);
        }
        if self.lists.len() + merged.sectors.len() > self.lists.capacity() {
            self.list_corners();
        }
        let on_border = self.vertices[vertex as usize].on_border;
        self.vertices[vertex as usize].count = 0;
        let kept = &mut self.vertices[onto as usize];
        kept.on_border |= on_border;
        (kept.first, kept.count) = (self.lists.len() as u32, merged.sectors.len() as u32);
        self.lists.extend(merged.sectors.iter().map(|it| it.corner));
    }

    /// Removes the triangles that lie back to back. They go in pairs, so what was closed stays so.
    fn remove_fins(&mut self, ring: &mut Ring) {
        let mut kept = Vec::<Sector>::with_capacity(ring.sectors.len());
        for sector in &ring.sectors {
            if let Some(at) = kept.iter().position(|it| it.backs(sector)) {
                self.remove_triangle(kept.swap_remove(at).corner.triangle());
                self.remove_triangle(sector.corner.triangle());
            } else {
                kept.push(*sector);
            }
        }
        ring.sectors = kept;
    }
}
