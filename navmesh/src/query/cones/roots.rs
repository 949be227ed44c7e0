//! Where new roots arise: at corners, changes of cost, links and the goal.

use std::collections::hash_map::Entry;

use glam::DVec3;

use super::{Kind, NONE, Node, Root, Step};
use crate::mesh::{Key, Portal};
use crate::space::between;

/// The most gaps between the roots on one portal where the cost changes.
const MOST_GAPS: f64 = 16.0;
/// A vertex with more polygons round it than this is taken for a corner, which is always safe.
const WIDEST_FAN: usize = 64;

impl<const PLAIN: bool> Step<'_, PLAIN> {
    /// Whether the root with this number and cost is the cheapest so far at `place`.
    pub(super) fn claim(&mut self, place: (Key, [u32; 3], bool), root: u32, cost: f64) -> bool {
        match self.cones.best_roots.entry(place) {
            Entry::Vacant(vacant) => {
                vacant.insert(root);
            }
            Entry::Occupied(mut holder) => {
                let rival = &mut self.cones.roots[*holder.get() as usize];
                if rival.cost <= cost + 1e-6 {
                    return false;
                }
                rival.cost = f64::INFINITY;
                holder.insert(root);
            }
        }
        true
    }

    /// Names a source's point to a millimetre or so, which absorbs the drift of going round a vertex.
    pub(super) fn place(&self, polygon: Key, point: DVec3) -> (Key, [u32; 3], bool) {
        let local = point - self.rules.mesh.slot(polygon.slot).origin;
        (
            polygon,
            (local * 1024.0 + 0.25).as_ivec3().as_uvec3().into(),
            false,
        )
    }

    /// Goes round the vertex at one end of a portal, away from that portal. If something stops the
    /// way, the vertex is a corner, and the last polygon and its copy of the vertex name it.
    pub(super) fn corner(
        &self,
        first: Key,
        mut portal: u32,
        end: usize,
    ) -> Option<(Key, [f32; 3])> {
        let (mesh, mut polygon) = (self.rules.mesh, first);
        let mut vertex = [0.0; 3];
        for _ in 0..WIDEST_FAN {
            vertex = mesh.slot(polygon.slot).portals[portal as usize].ends[end];
            let next = (mesh.exits(polygon).iter()).find(|exit| exit.ends[1 - end] == vertex);
            let Some(next) = next.filter(|next| self.rate_of(next.to) == Some(self.rate)) else {
                break;
            };
            if next.to == first {
                return None;
            }
            (portal, polygon) = (mesh.twin(polygon.slot, next), next.to);
        }
        Some((polygon, vertex))
    }

    /// Enters a portal that lies in line with the root, at its nearest point.
    pub(super) fn slide(&mut self, exit: &Portal, gate: [DVec3; 2], rate: f64) {
        if !PLAIN && rate != self.rate {
            return self.refract(exit, gate, [0.0, 1.0]);
        }
        let along = self.space().along(gate, self.root.point);
        let nearest = along.clamp(0.0, 1.0);
        let twin = self.rules.mesh.twin(self.node.polygon.slot, exit);
        // Away from the root and with no corner there, other cones see past this portal.
        if (along - nearest).abs() <= 2.0 * f64::from(exit.slack)
            || self
                .corner(exit.to, twin, usize::from(along < 0.0))
                .is_some()
        {
            let point = between(gate, nearest);
            self.add_root(Kind::Source, exit.to, twin, point, self.cost_to(point), 1.0);
        }
    }

    /// Puts roots along the part `seen` of a portal where the cost changes.
    pub(super) fn refract(&mut self, exit: &Portal, gate: [DVec3; 2], seen: [f64; 2]) {
        let twin = self.rules.mesh.twin(self.node.polygon.slot, exit);
        let gaps = (self.distance(gate[0], gate[1]) / self.terms.sample_spacing).ceil();
        let gaps = gaps.clamp(1.0, MOST_GAPS);
        let slack = f64::from(exit.slack);
        let samples = ((seen[0] - slack) * gaps).ceil() as u32..=((seen[1] + slack) * gaps) as u32;
        for sample in samples {
            let point = between(gate, (f64::from(sample) / gaps).min(1.0));
            let cost = self.cost_to(point);
            // Each is seen from many roots, so the losers are kept out of the queue.
            if self.claim(
                self.place(exit.to, point),
                self.cones.roots.len() as u32,
                cost,
            ) {
                self.add_root(Kind::Refraction, exit.to, twin, point, cost, 1.0);
            }
        }
    }

    #[inline]
    pub(super) fn add_root(
        &mut self,
        kind: Kind,
        polygon: Key,
        portal: u32,
        point: DVec3,
        cost: f64,
        delay: f64,
    ) {
        let to_go = self.terms.least_rate * self.distance(point, self.terms.goal.1);
        let node = Node {
            kind,
            polygon,
            portal,
            root: self.cones.roots.len() as u32,
            parent: self.index,
        };
        self.cones.roots.push(Root { point, cost });
        self.cones
            .push(node, delay * (cost + self.terms.haste * to_go));
    }

    /// Heads for the goal and for links, if the polygon has them. Tells which sides of the window
    /// hide one.
    #[inline]
    pub(super) fn seek_targets(&mut self, window: Option<([DVec3; 2], [f64; 2])>) -> [bool; 2] {
        let mut hides = [false; 2];
        let (polygon, goal) = self.terms.goal;
        if polygon == self.node.polygon {
            let (cost, delay) = self.approach(goal, window, &mut hides);
            self.add_root(Kind::Goal, polygon, NONE, goal, cost, delay);
        }
        for number in self.tile.hops_from(self.node.polygon.polygon) {
            let hop = &self.tile.hops[number];
            if self.rules.links
                && self.rate_of(hop.to).is_some()
                && let Some(rate) = self.rules.filter.cost(hop.link.area, hop.link.flags)
            {
                let (cost, delay) = self.approach(hop.ends[0], window, &mut hides);
                let cost = cost + f64::from(rate) * self.terms.link_length(self.space(), hop.ends);
                self.add_root(
                    Kind::Landing(number as u32),
                    hop.to,
                    NONE,
                    hop.ends[1],
                    cost,
                    delay,
                );
            }
        }
        hides
    }

    /// The cost of reaching a point of the polygon, and a factor that puts the attempt off.
    ///
    /// A hidden point is reached by bending at the window's rim. That is a true path, and catches
    /// a point in the hairline between two cones, but a taut path must get there first.
    fn approach(
        &self,
        point: DVec3,
        window: Option<([DVec3; 2], [f64; 2])>,
        hides: &mut [bool; 2],
    ) -> (f64, f64) {
        if let Some((gate, span)) = window {
            let along = self.space().crossing(gate, self.root.point, point);
            let slack = f64::from(self.tile.portals[self.node.portal as usize].slack);
            if along < span[0] - slack || along > span[1] + slack {
                let end = usize::from(along > span[1]);
                hides[end] = true;
                let rim = between(gate, span[end]);
                let cost = self.cost_to(rim) + self.rate * self.distance(rim, point);
                return (cost, self.terms.haste + 1e-6);
            }
        }
        (self.cost_to(point), 1.0)
    }
}
