//! Turns the chain of nodes that reached the goal into a [`Path`].

use glam::DVec3;

use super::cones::{Cones, Kind, Terms};
use super::reach::Rules;
use super::{LinkCrossing, Path};
use crate::mesh::Key;
use crate::space::{Space, between, within};

/// Sliding one bend gives its neighbours room to slide again, this many times at most.
const SWEEPS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// The path goes straight through this portal.
    Crossing([DVec3; 2]),
    /// It turns at an end of this portal.
    Corner([DVec3; 2]),
    /// It bends on this portal, at whatever point is cheapest.
    Refraction([DVec3; 2]),
    /// A corner, an end of the path, or the end of a link.
    Fixed,
    /// The start of this hop of the polygon's tile.
    Takeoff(u32),
}

/// A point of the path, and the polygon that it goes on in from there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stop {
    pub(super) point: DVec3,
    pub(super) polygon: Key,
    pub(super) role: Role,
}

#[derive(Debug, Default)]
pub(super) struct Route {
    pub(super) stops: Vec<Stop>,
    /// Working memory.
    pub(super) spare: Vec<Stop>,
    pub(super) samples: Vec<u32>,
}

impl Route {
    pub(super) fn trace(&mut self, rules: Rules<'_>, terms: &Terms, cones: &Cones, mut index: u32) {
        let mesh = rules.mesh;
        self.stops.clear();
        let mut ahead = terms.goal.1;
        while let Some(node) = cones.nodes.get(index as usize) {
            let (tile, root) = (
                mesh.slot(node.polygon.slot),
                cones.roots[node.root as usize].point,
            );
            let portal = || &tile.portals[node.portal as usize];
            let (point, role) = match node.kind {
                Kind::Cone(span) => {
                    let gate = tile.gate(portal());
                    let straight = mesh.space.crossing(gate, root, ahead);
                    let along = within(straight, span);
                    let bends = (along - straight).abs() > 4.0 * f64::from(portal().slack);
                    let role = if bends {
                        Role::Fixed
                    } else {
                        Role::Crossing(gate)
                    };
                    (between(gate, along), role)
                }
                Kind::Refraction => (root, Role::Refraction(tile.gate(portal()))),
                _ => (root, Role::Fixed),
            };
            let polygon = node.polygon;
            self.stops.push(Stop {
                point,
                polygon,
                role,
            });
            if !matches!(role, Role::Crossing(_)) {
                ahead = point;
            }
            if let Kind::Landing(hop) = node.kind {
                let polygon = cones.nodes[node.parent as usize].polygon;
                ahead = mesh.slot(polygon.slot).hops[hop as usize].ends[0];
                self.stops.push(Stop {
                    point: ahead,
                    polygon,
                    role: Role::Takeoff(hop),
                });
            }
            index = node.parent;
        }
        self.stops.reverse();
        for _ in 0..SWEEPS {
            if !(terms.rates_differ && self.slide_refractions(rules, terms)) {
                break;
            }
        }
    }

    pub(super) fn write(&self, rules: Rules<'_>, terms: &Terms, path: &mut Path) {
        rules.mesh.space.measuring(
            #[inline(always)]
            |space| self.write_in(space, rules, terms, path),
        );
        (path.points.iter_mut())
            .for_each(|point| *point = rules.mesh.space.to_world((*point).into()));
    }

    /// Leaves its points in mesh space.
    #[inline(always)]
    fn write_in(&self, space: &Space, rules: Rules<'_>, terms: &Terms, path: &mut Path) {
        let (mesh, mut length, mut cost) = (rules.mesh, 0.0, 0.0);
        path.clear();
        // Points up to here stay, even if the path goes straight through them.
        let mut pinned = 1;
        let mut landed = true;
        for (index, stop) in self.stops.iter().enumerate() {
            let next = self.stops.get(index + 1).unwrap_or(stop).point;
            if landed
                || path
                    .polygons
                    .last()
                    .is_none_or(|last| last.key != stop.polygon)
            {
                path.polygons.push(mesh.reference(stop.polygon));
                path.legs.push([stop.point; 2]);
            }
            if space.planet || !matches!(stop.role, Role::Crossing(_)) {
                let tolerance = mesh.slot(stop.polygon.slot).tolerance;
                while let [.., before, last] =
                    path.points[pinned.min(path.points.len()).max(1) - 1..]
                {
                    let [before, last] = [before, last].map(DVec3::from);
                    let chord = if space.planet {
                        [stop.point; 2]
                    } else {
                        [before, stop.point]
                    };
                    let straight = space.nearest_on(chord, last);
                    if space.level(last, straight - last).length_squared() > tolerance * tolerance {
                        break;
                    }
                    path.points.pop();
                }
                path.points.push(stop.point.into());
            }
            landed = false;
            let (metres, rate) = if let Role::Takeoff(hop) = stop.role {
                let hop = &mesh.slot(stop.polygon.slot).hops[hop as usize];
                path.links.push(LinkCrossing {
                    point: path.points.len() - 1,
                    polygon: path.polygons.len() - 1,
                    user_id: hop.link.user_id,
                });
                (pinned, landed) = (path.points.len() + 1, true);
                let rate = rules.filter.cost(hop.link.area, hop.link.flags);
                (terms.link_length(space, hop.ends), rate.map(f64::from))
            } else {
                path.legs
                    .last_mut()
                    .into_iter()
                    .for_each(|leg| leg[1] = next);
                let metres = space.distance_at(terms.radius, stop.point, next);
                (metres, rules.rate(stop.polygon))
            };
            length += metres;
            cost += metres * rate.unwrap_or(terms.least_rate);
        }
        (path.length, path.cost) = (length, cost);
    }
}
