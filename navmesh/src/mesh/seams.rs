//! Joins tiles along their borders. The result does not depend on the order of attaching.

use std::cmp::Ordering;

use super::NavMesh;
use super::attached::{Attached, Portal};
use super::rim::{RimEdge, SEAM_WIDTH};
use crate::space::{Extent, Space};

/// A portal that is yet to be added to the tile in some slot.
type Loose = (u32, Portal);

/// Where on the outlines of its tile's polygons a portal starts.
#[inline(always)]
fn start_of(portal: &Portal) -> (u64, u32) {
    let edge = u64::from(portal.from) << 8 | u64::from(portal.edge);
    (edge, portal.span[0].to_bits())
}

impl Attached {
    /// A box that any tile which joins this one must meet.
    pub(super) fn reach(&self) -> Extent {
        self.extent.grown(self.climb + SEAM_WIDTH)
    }

    /// The border edges whose reach meets `window`, each with that reach.
    fn rim_near(&self, space: &Space, window: Extent) -> impl Iterator<Item = (&RimEdge, Extent)> {
        // Most edges are ruled out by where they lie, seen from above.
        let level = move |edge: &&RimEdge| {
            let ends = [
                edge.ends[0].with_y(window.min.y),
                edge.ends[1].with_y(window.min.y),
            ];
            space.planet || Extent::of(ends).grown(SEAM_WIDTH).meets(&window)
        };
        let edges =
            (self.rim.iter().filter(level)).map(|edge| (edge, edge.reach(space, self.climb)));
        edges.filter(move |(_, reach)| reach.meets(&window))
    }

    /// For each border edge of `gone`, the one here that would join just as it did. Then those that are new.
    fn match_rim(&self, gone: &Self) -> (Vec<Option<&RimEdge>>, Vec<&RimEdge>) {
        let is_alike = (self.origin, self.climb) == (gone.origin, gone.climb);
        let mut fresh = Vec::from_iter(self.rim.iter().rev());
        let same = gone.rim.iter().map(|old| {
            let is_same =
                |new: &&RimEdge| new.stored_ends == old.stored_ends && new.profile == old.profile;
            // A cut leaves most in their order, so the match is near the end.
            let place = is_alike.then(|| fresh.iter().rposition(is_same))??;
            Some(fresh.remove(place))
        });
        (same.collect(), fresh)
    }
}

impl NavMesh {
    /// Joins the tile in a slot to its neighbours, in place of `gone`. Either may be vacant.
    pub(super) fn sew(&mut self, slot: u32, gone: &Attached) {
        let tile = self.slot(slot);
        let (same, fresh) = tile.match_rim(gone);
        let successor = |polygon: u32, edge: u8| {
            let before = |it: &RimEdge| (it.polygon, it.edge) < (polygon, edge);
            same[gone.rim.partition_point(before)]
        };
        let mut loose = Vec::with_capacity(tile.rim.len() + 16);
        // Those of the neighbours' portals that stay, with their places, and the tiles where that is not all.
        let (mut kept, mut disturbed) = (Vec::with_capacity(gone.rim.len() + 16), vec![slot]);
        for portal in gone.portals.iter().filter(|it| it.to.slot != slot) {
            let (mut own, other) = (*portal, portal.to.slot);
            let Some(edge) = successor(portal.from, portal.edge) else {
                disturbed.push(other);
                continue;
            };
            let (far, place) = (&self.slot(other).portals, self.twin(slot, portal) as usize);
            let mut back = far[place];
            (own.from, own.edge) = (edge.polygon, edge.edge);
            (back.to.polygon, back.far_edge) = (edge.polygon, edge.edge);
            own.slack = tile.slack(&self.space, own.ends);
            // Portals that start at one point are ordered by where they lead.
            let beside = [place.wrapping_sub(1), place + 1].map(|it| far.get(it).map(start_of));
            let [before, after] = [(gone, portal), (tile, &own)]
                .map(|(tile, portal)| tile.polygons[portal.from as usize].part);
            if before != after || beside.contains(&Some(start_of(&back))) {
                disturbed.push(other);
            }
            loose.push((slot, own));
            kept.push((other, place, back));
        }
        let inherited = loose.len();
        self.find_seams(slot, &fresh, &mut loose);
        disturbed.extend(loose[inherited..].iter().map(|it| it.0));
        disturbed.sort_unstable();
        disturbed.dedup();

        for (other, place, portal) in kept {
            if disturbed.contains(&other) {
                loose.push((other, portal));
            } else {
                let neighbor = &mut self.slots[other as usize];
                (neighbor.portals[place], neighbor.changed) = (portal, self.revision);
            }
        }
        let mut added = Vec::with_capacity(loose.len());
        for other in disturbed {
            if other != slot {
                (self.slots[other as usize].portals).retain(|portal| portal.to.slot != slot);
            }
            added.clear();
            added.extend(loose.iter().filter(|it| it.0 == other).map(|it| it.1));
            self.add_portals(other, &mut added);
        }
    }

    /// The portals both ways between some border edges of the tile in a slot and all other tiles.
    fn find_seams(&self, slot: u32, edges: &[&RimEdge], found: &mut Vec<Loose>) {
        let (space, tile) = (&self.space, self.slot(slot));
        let edges = Vec::from_iter(edges.iter().map(|&it| (it, it.reach(space, tile.climb))));
        let Some(window) = edges.iter().map(|it| it.1).reduce(Extent::union) else {
            return;
        };
        let mut near = Vec::with_capacity(edges.len());
        self.surfaces.search(&window, |other| {
            let (neighbor, reach) = (self.slot(other), self.slot(other).reach());
            near.clear();
            near.extend((edges.iter().copied()).filter(|it| other != slot && it.1.meets(&reach)));
            let Some(window) = near.iter().map(|it| it.1).reduce(Extent::union) else {
                return;
            };
            for (far, reach) in neighbor.rim_near(space, window) {
                for &(own, _) in near.iter().filter(|it| it.1.meets(&reach)) {
                    // Rounding must not depend on which of the two came last.
                    let mut sides = [(slot, own), (other, far)];
                    if neighbor.id < tile.id {
                        sides.reverse();
                    }
                    self.join_edges(sides, found);
                }
            }
        });
    }

    fn join_edges(&self, [near, far]: [(u32, &RimEdge); 2], found: &mut Vec<Loose>) {
        let (space, first, second) = (&self.space, self.slot(near.0), self.slot(far.0));
        let (climb, mut piece) = (first.climb.min(second.climb), 0);
        near.1.join(far.1, space, climb, |span, far_span| {
            found.push((near.0, first.seam(space, (near.1, span), far, piece)));
            found.push((far.0, second.seam(space, (far.1, far_span), near, piece)));
            piece = piece.wrapping_add(1);
        });
    }

    #[inline(always)]
    fn portal_order(&self, a: &Portal, b: &Portal) -> Ordering {
        let target = |it: &Portal| {
            (
                self.slot(it.to.slot).id,
                it.to.polygon,
                it.far_edge,
                it.piece,
            )
        };
        (start_of(a).cmp(&start_of(b))).then_with(|| target(a).cmp(&target(b)))
    }

    /// Merges them into a tile's own, and renews all that follows from its portals.
    fn add_portals(&mut self, slot: u32, added: &mut [Portal]) {
        let mut portals = std::mem::take(&mut self.slots[slot as usize].portals);
        added.sort_unstable_by(|a, b| self.portal_order(a, b));
        let mut end = portals.len();
        portals.extend_from_slice(added);
        for (before, portal) in added.iter().enumerate().rev() {
            let is_before = |it: &Portal| self.portal_order(it, portal).is_lt();
            let place = (portals[..end].iter().rposition(is_before)).map_or(0, |it| it + 1);
            portals.copy_within(place..end, place + before + 1);
            (portals[place + before], end) = (*portal, place);
        }

        let tile = &mut self.slots[slot as usize];
        let (mut polygons, mut touches) = (
            std::mem::take(&mut tile.polygons),
            std::mem::take(&mut tile.touches),
        );
        touches.clear();
        (polygons.iter_mut()).for_each(|it| (it.portals[1], it.has_seams) = (0, false));
        for (portal, end) in portals.iter().zip(1..) {
            let entry = &mut polygons[portal.from as usize];
            entry.portals[1] = end;
            if portal.to.slot != slot {
                entry.has_seams = true;
                let touch = [entry.part, portal.to.slot, self.entry(portal.to).part];
                if touches.last() != Some(&touch) {
                    touches.push(touch);
                }
            }
        }
        touches.sort_unstable();
        touches.dedup();
        let mut first = 0;
        for entry in &mut polygons {
            entry.portals = [first, entry.portals[1].max(first)];
            first = entry.portals[1];
        }

        let tile = &mut self.slots[slot as usize];
        (tile.polygons, tile.portals, tile.touches) = (polygons, portals, touches);
        tile.changed = self.revision;
    }
}
