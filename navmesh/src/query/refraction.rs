//! Slides the points where a path changes cost from their samples to where they are cheapest.

use super::cones::Terms;
use super::reach::Rules;
use super::route::{Role, Route, Stop};
use crate::space::{Space, between};

const SWEEPS: usize = 4;
/// Each narrows the range by a third, which leaves under a thousandth of it.
const NARROWINGS: usize = 18;

impl Route {
    pub(super) fn settle_refractions(&mut self, rules: Rules<'_>, terms: &Terms) {
        let bends = |stop: &Stop| !matches!(stop.role, Role::Crossing(_));
        for _ in 0..SWEEPS {
            for index in 0..self.stops.len() {
                if matches!(self.stops[index].role, Role::Refraction(_))
                    && let Some(before) = self.stops[..index].iter().rposition(bends)
                    && let Some(after) = self.stops[index + 1..].iter().position(bends)
                {
                    let stretch = &mut self.stops[before..=index + 1 + after];
                    settle(rules, terms, stretch, index - before);
                }
            }
        }
    }
}

/// Moves `stops[middle]` along its portal, as far as the first and last stops can still see it.
fn settle(rules: Rules<'_>, terms: &Terms, stops: &mut [Stop], middle: usize) {
    let space = &rules.mesh.space;
    let Role::Refraction(gate) = stops[middle].role else {
        return;
    };
    let anchors = [stops[0].point, stops[stops.len() - 1].point];
    let rates = [0, middle].map(|i| rules.rate(stops[i].polygon).unwrap_or(terms.least_rate));
    let now = space.along(gate, stops[middle].point);
    let [mut low, mut high] = [0.0_f64, 1.0];
    for (index, stop) in stops.iter().enumerate() {
        let Role::Crossing(window) = stop.role else {
            continue;
        };
        let anchor = anchors[usize::from(index > middle)];
        for (end, post) in window.into_iter().enumerate() {
            // Going forward, a portal's first end is on the left.
            let sign = if (end == 0) == (index < middle) {
                -1.0
            } else {
                1.0
            };
            let inward = space.left_of(anchor, post) * sign;
            let [first, last] = gate.map(|point| inward.dot(point - anchor));
            match (first < 0.0, last < 0.0) {
                (true, false) => low = low.max(first / (first - last)),
                (false, true) => high = high.min(first / (first - last)),
                (true, true) => return,
                (false, false) => {}
            }
        }
    }
    (low, high) = (low.min(now), high.max(now));
    let cost = |along| {
        let leg = |i: usize| space.distance_at(terms.radius, anchors[i], between(gate, along));
        rates[0] * leg(0) + rates[1] * leg(1)
    };
    for _ in 0..NARROWINGS {
        let third = (high - low) / 3.0;
        if cost(low + third) < cost(high - third) {
            high -= third
        } else {
            low += third
        }
    }
    let best = 0.5 * (low + high);
    if cost(best) < cost(now) {
        stops[middle].point = between(gate, best);
        straighten(space, &mut stops[..=middle]);
        straighten(space, &mut stops[middle..]);
    }
}

fn straighten(space: &Space, stops: &mut [Stop]) {
    let (from, to) = (stops[0].point, stops[stops.len() - 1].point);
    for stop in stops {
        if let Role::Crossing(gate) = stop.role {
            stop.point = between(gate, space.crossing(gate, from, to).clamp(0.0, 1.0));
        }
    }
}
