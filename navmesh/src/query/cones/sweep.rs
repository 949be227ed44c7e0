//! Carries a root's view across one polygon, to the portals beyond.

use glam::DVec3;

use super::{Kind, Node, Step};
use crate::mesh::Portal;
use crate::space::{between, within};

impl<const PLAIN: bool> Step<'_, PLAIN> {
    pub(super) fn look_through(&mut self, span: [f64; 2]) {
        let (space, root) = (self.space(), self.root.point);
        let entrance = self
            .tile
            .gate(&self.tile.portals[self.node.portal as usize]);
        let rims = span.map(|along| between(entrance, along));
        // Both point out of the cone: one to its left, and one to its right.
        let outward = [space.left_of(root, rims[0]), -space.left_of(root, rims[1])];
        let grazing = outward.map(|normal| self.tile.tolerance * normal.abs().element_sum());
        let mut hides = self.seek_targets(Some((entrance, span)));
        for (number, exit, rate) in self.exits() {
            if (number == self.node.portal) | self.is_dead_end(exit, rate) {
                continue;
            }
            let gate = self.tile.gate(exit);
            let [right, left] = [gate[0] - root, gate[1] - root];
            // How far out of each side of the cone the end nearer that side lies, then the other.
            let past_left = [
                space.aside(outward[0], left),
                space.aside(outward[0], right),
            ];
            let past_right = [
                space.aside(outward[1], right),
                space.aside(outward[1], left),
            ];
            hides[0] |= (past_left[0] > 0.0) | (past_left[1] > 0.0);
            hides[1] |= (past_right[0] > 0.0) | (past_right[1] > 0.0);
            let grazes =
                |past: [f64; 2], width| (past[0].abs() <= width) & (past[1].abs() <= width);
            if grazes(past_left, grazing[0]) | grazes(past_right, grazing[1]) {
                self.slide(exit, gate, rate);
            }
            if past_left[1] < 0.0
                && past_right[1] < 0.0
                && space.aside(space.left_of(gate[0], gate[1]), right) < 0.0
            {
                let seen = [hidden_share(past_right), 1.0 - hidden_share(past_left)];
                self.cross(exit, gate, seen, rate);
            }
        }
        for end in 0..2 {
            if hides[end] && span[end] == end as f64 {
                let (polygon, portal, point) = (self.node.polygon, self.node.portal, rims[end]);
                self.add_root(
                    Kind::Turn(end),
                    polygon,
                    portal,
                    point,
                    self.cost_to(point),
                    1.0,
                );
            }
        }
    }

    pub(super) fn turn(&mut self, end: usize) {
        let Some((polygon, vertex)) = self.corner(self.node.polygon, self.node.portal, end) else {
            return;
        };
        if self.claim(
            (polygon, vertex.map(f32::to_bits), true),
            self.node.root,
            self.root.cost,
        ) {
            let parent = self.cones.nodes[self.node.parent as usize];
            let behind = self.cones.roots[parent.root as usize].point;
            let left = self.space().left_of(behind, self.root.point);
            self.shine(if end == 0 { left } else { -left }, end);
        }
    }

    pub(super) fn spread(&mut self) {
        let place = self.place(self.node.polygon, self.root.point);
        if self.node.kind == Kind::Refraction || self.claim(place, self.node.root, self.root.cost) {
            self.shine(DVec3::ZERO, 0);
        }
    }

    /// Expands a root that lies in the polygon, over the side that `toward` points to; all of it
    /// if that is zero. `end` is the end of each portal that may stick out of that side.
    fn shine(&mut self, toward: DVec3, end: usize) {
        let (space, root, tolerance) = (self.space(), self.root.point, self.tile.tolerance);
        self.seek_targets(None);
        for (number, exit, rate) in self.exits() {
            // Only a change of cost makes it worth going back, further along the same portal.
            if (number == self.node.portal && rate == self.rate) | self.is_dead_end(exit, rate) {
                continue;
            }
            let gate = self.tile.gate(exit);
            let inward = space.left_of(gate[0], gate[1]);
            let depth = space.aside(inward, root - gate[0]);
            let behind = [gate[end], gate[1 - end]].map(|point| -space.aside(toward, point - root));
            if depth > 0.0 && depth * depth > tolerance * tolerance * space.aside(inward, inward) {
                if behind[0] <= 0.0 || behind[1] < 0.0 {
                    let mut seen = [0.0, 1.0];
                    seen[end] = (end as f64 - hidden_share(behind)).abs();
                    self.cross(exit, gate, seen, rate);
                }
            } else {
                self.slide(exit, gate, rate);
            }
        }
    }

    /// Whether all that lies beyond an exit is one polygon, with nothing to gain by going in.
    #[inline(always)]
    fn is_dead_end(&self, exit: &Portal, rate: f64) -> bool {
        let beyond = self.rules.mesh.entry(exit.to);
        (beyond.portals[1] - beyond.portals[0] == 1)
            & !beyond.has_hops
            & (exit.to != self.terms.goal.0)
            & (PLAIN || rate == self.rate)
    }

    /// Carries the root's view through the part `seen` of a portal.
    #[inline(always)]
    fn cross(&mut self, exit: &Portal, gate: [DVec3; 2], seen: [f64; 2], rate: f64) {
        let slack = f64::from(exit.slack);
        let [from, to] = seen.map(|along| match along {
            _ if along < slack => 0.0,
            _ if along > 1.0 - slack => 1.0,
            _ => along,
        });
        if from.partial_cmp(&to).is_none_or(|order| order.is_ge()) {
            return;
        }
        if !PLAIN && rate != self.rate {
            return self.refract(exit, gate, [from, to]);
        }
        let (mesh, terms, root) = (self.rules.mesh, self.terms, self.root.point);
        let portal = mesh.twin(self.node.polygon.slot, exit);
        let via = self.space().crossing(gate, root, terms.goal.1);
        let via = between(gate, within(via, [from, to]));
        let metres = self.distance(root, via) + terms.haste * self.distance(via, terms.goal.1);
        let mut estimate = self.root.cost + terms.least_rate * metres;
        if !PLAIN && terms.rates_differ {
            if self.is_outdone([exit.to.slot, portal], gate, [from, to]) {
                return;
            }
            let nearest = between(gate, within(self.space().along(gate, root), [from, to]));
            estimate += (self.rate - terms.least_rate).max(0.0) * self.distance(root, nearest);
        }
        let node = Node {
            kind: Kind::Cone([1.0 - to, 1.0 - from]),
            polygon: exit.to,
            portal,
            root: self.node.root,
            parent: self.index,
        };
        self.cones.push(node, estimate);
    }

    /// Whether all of a cone is reached more cheaply by way of an end of its portal. Rows of roots
    /// would otherwise each sweep the same ground (Xin and Wang, "Improving Chen and Han's
    /// algorithm on the discrete geodesic problem", 2009).
    fn is_outdone(&mut self, portal: [u32; 2], gate: [DVec3; 2], seen: [f64; 2]) -> bool {
        let rims = seen.map(|along| between(gate, along));
        let direct = rims.map(|rim| self.cost_to(rim));
        let walk = |end: usize, rim: usize| self.rate * self.distance(gate[end], rims[rim]);
        let (near, far) = ([walk(0, 0), walk(1, 1)], [walk(0, 1), walk(1, 0)]);
        let margin = self.rate * self.tile.tolerance;
        let known = (self.cones.portal_costs.entry(portal)).or_insert([f64::INFINITY; 2]);
        let outdone = (0..2).any(|end| known[end] + far[end] + margin < direct[1 - end]);
        (0..2).for_each(|end| known[end] = known[end].min(direct[end] + near[end]));
        outdone
    }
}

/// The share of a portal, from one end, that lies past a line. Takes how far past it each end is.
#[inline]
fn hidden_share([near, far]: [f64; 2]) -> f64 {
    if near > 0.0 { near / (near - far) } else { 0.0 }
}
