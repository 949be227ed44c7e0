//! Joins tiles along their borders. The result does not depend on the order of attaching.

use super::NavMesh;
use super::attached::{Attached, Portal};
use super::rim::{RimEdge, SEAM_WIDTH};
use crate::space::{Extent, Space};

impl Attached {
    /// A box that any tile which joins this one must meet.
    pub(super) fn reach(&self) -> Extent {
        self.extent.grown(self.climb + SEAM_WIDTH)
    }

    fn rim_near(&self, space: &Space, other: &Self) -> Vec<(&RimEdge, Extent)> {
        let window = other.reach();
        // Most edges are ruled out by where they lie, seen from above.
        let level = |edge: &&RimEdge| {
            let ends = [
                edge.ends[0].with_y(window.min.y),
                edge.ends[1].with_y(window.min.y),
            ];
            space.planet || Extent::of(ends).grown(SEAM_WIDTH).meets(&window)
        };
        let edges =
            (self.rim.iter().filter(level)).map(|edge| (edge, edge.reach(space, self.climb)));
        edges.filter(|(_, reach)| reach.meets(&window)).collect()
    }
}

impl NavMesh {
    pub(super) fn sew(&mut self, slot: u32) {
        for other in self.surfaces.meeting(&self.slot(slot).reach()) {
            if other == slot {
                continue;
            }
            // Rounding must not depend on which of the two came last.
            let mut pair = [slot, other];
            pair.sort_by_key(|&slot| self.slot(slot).id);
            let seams = self.seams(pair);
            if !seams[0].is_empty() {
                for (slot, portals) in pair.into_iter().zip(seams) {
                    self.slots[slot as usize].portals.extend(portals);
                }
                self.order_portals(other);
            }
        }
        self.order_portals(slot);
    }

    fn seams(&self, pair: [u32; 2]) -> [Vec<Portal>; 2] {
        let space = &self.space;
        let [first, second] = pair.map(|slot| self.slot(slot));
        let climb = first.climb.min(second.climb);
        let far_edges = second.rim_near(space, first);
        let mut portals = [Vec::new(), Vec::new()];
        if far_edges.is_empty() {
            return portals;
        }
        for (near, reach) in first.rim_near(space, second) {
            for &(far, _) in far_edges.iter().filter(|(_, far)| far.meets(&reach)) {
                let mut piece = 0;
                near.join(far, space, climb, |span, far_span| {
                    portals[0].push(first.seam(space, (near, span), (pair[1], far), piece));
                    portals[1].push(second.seam(space, (far, far_span), (pair[0], near), piece));
                    piece = piece.wrapping_add(1);
                });
            }
        }
        portals
    }

    /// Takes away the portals that lead into `gone`, which was at `slot`.
    pub(super) fn unpick(&mut self, slot: u32, gone: &Attached) {
        let mut neighbors: Vec<u32> = gone.touches.iter().map(|touch| touch[1]).collect();
        neighbors.sort_unstable();
        neighbors.dedup();
        for other in neighbors {
            let portals = &mut self.slots[other as usize].portals;
            portals.retain(|portal| portal.to.slot != slot);
            self.order_portals(other);
        }
    }

    fn order_portals(&mut self, slot: u32) {
        let mut portals = std::mem::take(&mut self.slots[slot as usize].portals);
        let place = |portal: &Portal| (portal.from, portal.edge, portal.span[0].to_bits());
        let target = |portal: &Portal| (self.slot(portal.to.slot).id, portal.to.polygon);
        portals.sort_by(|a, b| (place(a).cmp(&place(b))).then_with(|| target(a).cmp(&target(b))));

        let part = |portal: &Portal| self.slot(slot).polygons[portal.from as usize].part;
        let mut touches: Vec<_> = (portals.iter().filter(|portal| portal.to.slot != slot))
            .map(|portal| [part(portal), portal.to.slot, self.entry(portal.to).part])
            .collect();
        touches.sort_unstable();
        touches.dedup();

        let tile = &mut self.slots[slot as usize];
        let mut next = 0;
        for (entry, polygon) in tile.polygons.iter_mut().zip(0..) {
            let own = portals[next..].iter().take_while(|p| p.from == polygon);
            let first = next;
            next += own.count();
            entry.portals = [first as u32, next as u32];
        }
        tile.portals = portals;
        tile.touches = touches;
        tile.changed = self.revision;
    }
}
