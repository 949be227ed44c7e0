//! The any-angle search under both kinds of path.
//!
//! After Cui, Harabor and Grastien, "Compromise-free Pathfinding on a Navigation Mesh" (2017): a
//! node is a *root*, where the path last turned, and the cone that it sees through a portal. Roots
//! are the start, the corners of walls, the ends of links, and points spaced along each portal
//! where the cost changes.

mod roots;
mod sweep;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::Queue;
use super::reach::Rules;
use crate::mesh::{Attached, Key, Portal};
use crate::space::Space;
use crate::{Filter, NavMesh};

pub(super) const NONE: u32 = u32::MAX;

/// What stays the same throughout one search.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Terms {
    pub(super) goal: (Key, DVec3),
    /// On a planet, the sphere that distances are measured on.
    pub(super) radius: f64,
    pub(super) haste: f64,
    /// The lowest cost of a metre anywhere.
    pub(super) least_rate: f64,
    pub(super) rates_differ: bool,
    /// Whether the world is flat, and every polygon is allowed at one cost.
    pub(super) is_plain: bool,
    /// Metres between the roots on a portal where the cost changes.
    pub(super) sample_spacing: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// The root is outside the polygon, and sees this part of the portal.
    Cone([f64; 2]),
    /// The root is this end of the parent's portal, and sees what that end hides from the parent.
    Turn(usize),
    /// The root is in the polygon, and sees all of it.
    Source,
    /// A source on a portal where the cost changes.
    Refraction,
    /// A source at the end of this hop of the parent's tile.
    Landing(u32),
    Goal,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) polygon: Key,
    /// The polygon's own portal that the path comes in by, or [`NONE`].
    pub(super) portal: u32,
    pub(super) root: u32,
    pub(super) parent: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Root {
    pub(super) point: DVec3,
    /// Infinite once a cheaper way to the same place has been found.
    cost: f64,
}

pub(super) enum Progress {
    Going,
    Arrived(u32),
    Exhausted,
}

#[derive(Debug, Default)]
pub(super) struct Cones {
    pub(super) nodes: Vec<Node>,
    pub(super) roots: Vec<Root>,
    open: Queue,
    /// The cheapest root so far at each point of each polygon, with turns kept apart from sources.
    best_roots: FxHashMap<(Key, [u32; 3], bool), u32>,
    /// The lowest known costs of reaching the two ends of a portal, by slot and number.
    portal_costs: FxHashMap<[u32; 2], [f64; 2]>,
}

impl Cones {
    pub(super) fn begin(&mut self, (polygon, point): (Key, DVec3)) {
        self.nodes.clear();
        self.roots.clear();
        self.open.clear();
        self.best_roots.clear();
        self.portal_costs.clear();
        self.roots.push(Root { point, cost: 0.0 });
        let start = Node {
            kind: Kind::Source,
            polygon,
            portal: NONE,
            root: 0,
            parent: NONE,
        };
        self.push(start, 0.0);
    }

    pub(super) fn polygons(&self) -> impl Iterator<Item = Key> {
        self.nodes.iter().map(|node| node.polygon)
    }

    #[inline]
    fn push(&mut self, node: Node, estimate: f64) {
        self.open.push(estimate, self.nodes.len() as u32);
        self.nodes.push(node);
    }

    /// Expands at most `allowed` nodes, and tells how many it did.
    pub(super) fn advance(
        &mut self,
        rules: Rules<'_>,
        terms: &Terms,
        allowed: usize,
    ) -> (Progress, usize) {
        for taken in 1..=allowed {
            let progress = if terms.is_plain {
                self.expand::<true>(rules, terms)
            } else {
                self.expand::<false>(rules, terms)
            };
            match progress {
                Progress::Going => {}
                progress => return (progress, taken),
            }
        }
        (Progress::Going, allowed)
    }

    /// Expands the most promising node.
    #[inline]
    fn expand<const PLAIN: bool>(&mut self, rules: Rules<'_>, terms: &Terms) -> Progress {
        let Some(index) = self.open.pop() else {
            return Progress::Exhausted;
        };
        let node = self.nodes[index as usize];
        let root = self.roots[node.root as usize];
        if node.kind == Kind::Goal {
            return Progress::Arrived(index);
        }
        if root.cost.is_finite() {
            let mut step = Step::<PLAIN> {
                cones: self,
                rules,
                terms,
                tile: rules.mesh.slot(node.polygon.slot),
                rate: terms.least_rate,
                index,
                node,
                root,
            };
            step.rate = step.rate_of(node.polygon).unwrap_or(step.rate);
            match node.kind {
                Kind::Cone(span) => step.look_through(span),
                Kind::Turn(end) => step.turn(end),
                _ => step.spread(),
            }
        }
        Progress::Going
    }
}

impl Rules<'_> {
    /// The cost of a metre in a polygon, if it is allowed.
    #[inline]
    pub(super) fn rate(&self, key: Key) -> Option<f64> {
        let entry = self.mesh.entry(key);
        self.filter.cost(entry.area, entry.flags).map(f64::from)
    }
}

/// The expansion of one node. It is compiled apart for [plain](Terms::is_plain) searches.
struct Step<'a, const PLAIN: bool> {
    cones: &'a mut Cones,
    rules: Rules<'a>,
    terms: &'a Terms,
    tile: &'a Attached,
    rate: f64,
    index: u32,
    node: Node,
    root: Root,
}

impl<'a, const PLAIN: bool> Step<'a, PLAIN> {
    #[inline(always)]
    fn space(&self) -> &'a Space {
        if PLAIN {
            &Space::FLAT
        } else {
            &self.rules.mesh.space
        }
    }

    #[inline(always)]
    fn rate_of(&self, key: Key) -> Option<f64> {
        if PLAIN {
            Some(self.rate)
        } else {
            self.rules.rate(key)
        }
    }

    #[inline]
    fn distance(&self, from: DVec3, to: DVec3) -> f64 {
        self.space().distance_at(self.terms.radius, from, to)
    }

    #[inline]
    fn cost_to(&self, point: DVec3) -> f64 {
        self.root.cost + self.rate * self.distance(self.root.point, point)
    }

    /// The allowed ways out, with their numbers and the cost of a metre beyond.
    #[inline]
    fn exits(&self) -> impl Iterator<Item = (u32, &'a Portal, f64)> + use<'a, PLAIN> {
        let (rules, rate, polygon) = (self.rules, self.rate, self.node.polygon.polygon);
        let first = self.tile.polygons[polygon as usize].portals[0];
        ((first..).zip(self.tile.exits(polygon))).filter_map(move |(number, exit)| {
            Some((
                number,
                exit,
                if PLAIN { rate } else { rules.rate(exit.to)? },
            ))
        })
    }
}

impl Terms {
    pub(super) fn new(mesh: &NavMesh, filter: &Filter, start: DVec3, goal: (Key, DVec3)) -> Self {
        let islands = mesh.islands();
        let (least, rates_differ) =
            filter.least_cost_of(islands.polygon_kinds.areas | islands.link_areas);
        Self {
            goal,
            radius: start.length(),
            least_rate: least.into(),
            rates_differ,
            is_plain: !mesh.space.planet
                && !rates_differ
                && filter.allows_all(islands.polygon_kinds),
            ..Self::default()
        }
    }

    /// Never less than the level distance, so that the estimate of the way to go stays low enough.
    pub(super) fn link_length(&self, space: &Space, [from, to]: [DVec3; 2]) -> f64 {
        from.distance(to)
            .max(space.distance_at(self.radius, from, to))
    }
}
