//! Slides the points where a path changes cost from their samples to where they are cheapest.

use super::cones::Terms;
use super::reach::Rules;
use super::route::{Role, Route, Stop};
use crate::space::{Space, between};

/// Newton's method gets this many tries, and stops at a change of under this many metres.
const TRIES: usize = 12;
const CLOSE_ENOUGH: f64 = 0.01;

impl Route {
    /// Slides each once, and tells whether any moved.
    pub(super) fn slide_refractions(&mut self, rules: Rules<'_>, terms: &Terms) -> bool {
        let bends = |stop: &Stop| !matches!(stop.role, Role::Crossing(_));
        let mut has_moved = false;
        for index in 0..self.stops.len() {
            if matches!(self.stops[index].role, Role::Refraction(_))
                && let Some(before) = self.stops[..index].iter().rposition(bends)
                && let Some(after) = self.stops[index + 1..].iter().position(bends)
            {
                let stretch = &mut self.stops[before..=index + 1 + after];
                has_moved |= slide(rules, terms, stretch, index - before);
            }
        }
        has_moved
    }
}

/// Moves `stops[middle]` along its portal, as far as the first and last stops can still see it.
fn slide(rules: Rules<'_>, terms: &Terms, stops: &mut [Stop], middle: usize) -> bool {
    let space = &rules.mesh.space;
    let Role::Refraction(gate) = stops[middle].role else {
        return false;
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
                (true, true) => return false,
                (false, false) => {}
            }
        }
    }
    let along = space.level(gate[0], gate[1] - gate[0]);
    let length = along.length().max(1e-9);
    // Each anchor as metres along the portal, and the square of its distance from that line.
    let feet = anchors.map(|anchor| {
        let offset = space.level(gate[0], anchor - gate[0]);
        let ahead = offset.dot(along) / length;
        [ahead, (offset.length_squared() - ahead * ahead).max(1e-8)]
    });
    let range = [low.min(now), high.max(now)].map(|share| share * length);
    let best = cheapest_crossing(feet, rates, range, now * length);
    let has_moved = (best - now * length).abs() > CLOSE_ENOUGH;
    if has_moved {
        stops[middle].point = between(gate, best / length);
        straighten(space, &mut stops[..=middle]);
        straighten(space, &mut stops[middle..]);
    }
    has_moved
}

/// Solves Snell's law within a range, by Newton's method with halving to fall back on.
fn cheapest_crossing(feet: [[f64; 2]; 2], rates: [f64; 2], range: [f64; 2], now: f64) -> f64 {
    let measure = |at: f64| {
        let (mut cost, mut slope, mut curvature) = (0.0, 0.0, 0.0);
        for ([foot, squared_gap], rate) in feet.into_iter().zip(rates) {
            let squared = (at - foot) * (at - foot) + squared_gap;
            let share = rate / squared.sqrt();
            cost += share * squared;
            slope += share * (at - foot);
            curvature += share * squared_gap / squared;
        }
        (cost, slope, curvature)
    };
    // The answer lies between the feet.
    let within = |at: f64| at.max(range[0]).min(range[1]);
    let mut low = within(feet[0][0].min(feet[1][0]));
    let mut high = within(feet[0][0].max(feet[1][0]));
    let (mut at, mut best) = (now, (f64::INFINITY, now));
    let mut untried = [true; 2];
    for _ in 0..TRIES {
        let (cost, slope, curvature) = measure(at);
        if cost < best.0 {
            best = (cost, at);
        }
        if slope > 0.0 && at <= high {
            (high, untried[1]) = (at, false);
        } else if slope <= 0.0 && at >= low {
            (low, untried[0]) = (at, false);
        }
        let newton = at - slope / curvature;
        let next = match newton {
            _ if low < newton && newton < high => newton,
            _ if newton <= low && std::mem::take(&mut untried[0]) => low,
            _ if newton >= high && std::mem::take(&mut untried[1]) => high,
            _ => 0.5 * (low + high),
        };
        if (next - at).abs() < 0.1 * CLOSE_ENOUGH {
            break;
        }
        at = next;
    }
    best.1
}

/// Puts the crossings between the first stop and the last on the line that joins those two.
#[inline(always)]
pub(super) fn straighten(space: &Space, stops: &mut [Stop]) {
    let (from, to) = (stops[0].point, stops[stops.len() - 1].point);
    for stop in stops {
        if let Role::Crossing(gate) = stop.role {
            stop.point = between(gate, space.crossing(gate, from, to).clamp(0.0, 1.0));
        }
    }
}
