//! Shortens a way through given portals until no small change makes it cheaper.

use glam::DVec3;

use super::cones::Terms;
use super::funnel::{Opening, next_corner};
use super::reach::Rules;
use super::refraction::straighten;
use super::route::{Role, Route, Stop};
use crate::mesh::Key;
use crate::space::Space;

/// Each round can move the way across one more vertex that is no wall's corner.
const ROUNDS: usize = 8;
/// A vertex with more polygons round it than this is taken for a corner.
const WIDEST_FAN: usize = 32;
/// On a planet a string is pinned at least this often, as the cosine of an angle at the centre.
/// Sides of a funnel that went half way round would meet again.
const LONGEST_ARC: f64 = 0.5;

impl Route {
    pub(super) fn pull_taut(&mut self, rules: Rules<'_>, terms: &Terms) {
        let space = &rules.mesh.space;
        if space.planet {
            self.pin_long_arcs();
        }
        self.pull_string(space);
        for round in 0..ROUNDS {
            // Sliding gains less each time, and is soon not worth another pull.
            let has_slid = terms.rates_differ && round < 2 && self.slide_refractions(rules, terms);
            if !(self.pass_open_vertices(rules) || has_slid) {
                break;
            }
            self.pull_string(space);
        }
    }

    fn pin_long_arcs(&mut self) {
        let mut pinned = self.stops[0].point.normalize_or_zero();
        for stop in &mut self.stops {
            let up = stop.point.normalize_or_zero();
            if up.dot(pinned) < LONGEST_ARC && matches!(stop.role, Role::Crossing(_)) {
                stop.role = Role::Fixed;
            }
            if !matches!(stop.role, Role::Crossing(_)) {
                pinned = up;
            }
        }
    }

    /// Finds the shortest way between each two stops that are held in place.
    fn pull_string(&mut self, space: &Space) {
        space.measuring(
            #[inline(always)]
            |space| self.pull_string_in(space),
        );
    }

    #[inline(always)]
    fn pull_string_in(&mut self, space: &Space) {
        let mut apex = 0;
        while apex + 1 < self.stops.len() {
            let ahead = &self.stops[apex + 1..];
            let (point, index) = next_corner(space, self.stops[apex].point, |index| {
                match ahead[index].role {
                    Role::Crossing([left, right]) | Role::Corner([left, right]) => {
                        Opening::Gate([right, left])
                    }
                    _ => Opening::End(ahead[index].point),
                }
            });
            let stretch = &mut self.stops[apex..=apex + 1 + index];
            for stop in &mut stretch[1..=index] {
                if let Role::Corner(gate) = stop.role {
                    stop.role = Role::Crossing(gate);
                }
            }
            let last = &mut stretch[index + 1];
            if let Role::Crossing(gate) | Role::Corner(gate) = last.role {
                (last.point, last.role) = (point, Role::Corner(gate));
            }
            straighten(space, stretch);
            apex += index + 1;
        }
    }

    /// Where the string turns at a vertex with the same ground all round, takes it past the other
    /// side. Tells whether it did.
    fn pass_open_vertices(&mut self, rules: Rules<'_>) -> bool {
        let mut old = std::mem::replace(&mut self.stops, std::mem::take(&mut self.spare));
        self.stops.clear();
        let (mut copied, mut index) = (0, 0);
        while index < old.len() {
            if let Some((run, side)) = fan_at(rules, &old, index).filter(|it| it.0.start >= copied)
                && let ends = [old[run.start - 1].polygon, old[run.end - 1].polygon]
                && go_round(rules, ends, old[index].point, side, |_, _| {})
            {
                self.stops.extend_from_slice(&old[copied..run.start]);
                let vertex = old[index].point;
                go_round(rules, ends, vertex, side, |polygon, gate| {
                    self.add_crossing((polygon, vertex), gate);
                });
                // The next crossing may lead straight back.
                copied = run.end;
                while let Some(&Stop {
                    point,
                    polygon,
                    role: Role::Crossing(gate),
                }) = old.get(copied)
                    && self
                        .stops
                        .len()
                        .checked_sub(2)
                        .is_some_and(|at| self.stops[at].polygon == polygon)
                {
                    self.add_crossing((polygon, point), gate);
                    copied += 1;
                }
                index = copied;
            } else {
                index += 1;
            }
        }
        if copied == 0 {
            std::mem::swap(&mut self.stops, &mut old);
        } else {
            self.stops.extend_from_slice(&old[copied..]);
        }
        self.spare = old;
        copied > 0
    }
}

/// If the stop at `index` is a corner: the stops whose portals end at it, and which end that is.
fn fan_at(
    rules: Rules<'_>,
    stops: &[Stop],
    index: usize,
) -> Option<(std::ops::Range<usize>, usize)> {
    let Role::Corner(gate) = stops[index].role else {
        return None;
    };
    let vertex = stops[index].point;
    let side = usize::from(gate[1].distance_squared(vertex) < gate[0].distance_squared(vertex));
    let touches = |stop: &&Stop| match stop.role {
        Role::Crossing(gate) | Role::Corner(gate) => is_same(rules, gate[side], vertex),
        _ => false,
    };
    let before = stops[..index].iter().rev().take_while(touches).count();
    let after = stops[index + 1..].iter().take_while(touches).count();
    Some((index - before..index + after + 1, side))
}

/// The two sides of a seam may differ in height.
#[inline]
fn is_same(rules: Rules<'_>, a: DVec3, b: DVec3) -> bool {
    rules.mesh.space.level(a, b - a).length_squared() < 1e-5
}

/// Goes from one polygon to another round a vertex, the other way than with it at `side` of each
/// gate. Tells whether it got there without meeting a wall or a change of cost.
#[inline]
fn go_round(
    rules: Rules<'_>,
    [mut polygon, last]: [Key; 2],
    vertex: DVec3,
    side: usize,
    mut cross: impl FnMut(Key, [DVec3; 2]),
) -> bool {
    let rate = rules.rate(polygon);
    for _ in 0..WIDEST_FAN {
        if polygon == last {
            return true;
        }
        // An exit's ends are in the opposite order to a gate's.
        let tile = rules.mesh.slot(polygon.slot);
        let mut exits = tile.exits(polygon.polygon).iter();
        let exit = exits.find(|exit| is_same(rules, tile.place(exit.ends[side]), vertex));
        let Some(exit) = exit.filter(|exit| rules.rate(exit.to) == rate) else {
            return false;
        };
        let [right, left] = tile.gate(exit);
        polygon = exit.to;
        cross(polygon, [left, right]);
    }
    false
}
