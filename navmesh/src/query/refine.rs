//! Turns the legs of a coarse way into the portals that it crosses, a tile at a time.

use glam::DVec3;

use super::route::{Role, Route, Stop};
use crate::coarse::{Flows, Leg, NO_POLYGON, Sample, TileGraph};
use crate::mesh::{Attached, Key};

impl Route {
    pub(super) fn begin_at(&mut self, start: (Key, DVec3)) {
        self.stops.clear();
        self.pin(start, Role::Fixed);
    }

    fn pin(&mut self, (polygon, point): (Key, DVec3), role: Role) {
        self.stops.push(Stop {
            point,
            polygon,
            role,
        });
    }

    fn polygon(&self) -> Key {
        self.stops[self.stops.len() - 1].polygon
    }

    /// Follows the tile's flows along one leg.
    pub(super) fn add_leg(&mut self, graph: TileGraph<'_>, leg: Leg, ends: [(Key, DVec3); 2]) {
        let slot = leg.cluster;
        let (tile, table, flows) = (graph.mesh.slot(slot), graph.table(slot), graph.flows(slot));
        let first_sample = |(key, point): (Key, DVec3), node| {
            let sample = flows.first_sample(key.polygon, point - tile.origin, node);
            sample.expect("the search went this way")
        };
        let mut way = std::mem::take(&mut self.samples);
        way.clear();
        match (leg.entry, leg.exit) {
            (Some(entry), Some(exit)) => way.extend(flows.way(entry as u32, exit)),
            (None, Some(exit)) => way.extend(flows.way(first_sample(ends[0], exit), exit)),
            (Some(entry), None) => {
                way.extend(flows.way(first_sample(ends[1], entry), entry));
                way.reverse();
            }
            (None, None) => {}
        }
        let sample = |index: u32| &flows.samples.all[index as usize];
        let key = |polygon| Key { slot, polygon };
        if let Some(entry) = leg.entry {
            let (node, before) = (sample(entry as u32), self.polygon());
            let polygon = key(node.polygons[0]);
            if table.links[entry].is_some() {
                self.pin((polygon, tile.origin + node.point.as_dvec3()), Role::Fixed);
            } else {
                let is_alike = graph.rate(before) == Some(flows.rates[polygon.polygon as usize]);
                self.cross(tile, node, polygon, is_alike);
            }
        }
        for pair in way.windows(2) {
            let [from, to] = [sample(pair[0]), sample(pair[1])];
            let polygon = shared_polygon(flows, [from, to], self.polygon().polygon);
            self.enter(tile, flows, from, key(polygon));
        }
        if let Some(&last) = way.last() {
            let last = sample(last);
            let polygon = leg.exit.map_or(ends[1].0, |_| key(last.polygons[0]));
            self.enter(tile, flows, last, polygon);
            if let Some(link) = leg.exit.and_then(|exit| table.links[exit]) {
                let takeoff = tile.hops[link.hop as usize].ends[0];
                self.pin((polygon, takeoff), Role::Takeoff(link.hop));
            }
        }
        self.samples = way;
    }

    /// Ends it at `point`, in the polygon that it has reached.
    pub(super) fn end_at(&mut self, point: DVec3) {
        self.pin((self.polygon(), point), Role::Fixed);
    }

    /// Goes into a polygon of the same tile, unless it is there already.
    #[inline]
    fn enter(&mut self, tile: &Attached, flows: &Flows, by: &Sample, polygon: Key) {
        if polygon != self.polygon() {
            let [from, to] = by.polygons.map(|it| flows.rates[it as usize]);
            self.cross(tile, by, polygon, from == to);
        }
    }

    #[inline]
    fn cross(&mut self, tile: &Attached, by: &Sample, polygon: Key, is_alike: bool) {
        let [first, second] = tile.gate(&tile.portals[by.portal as usize]);
        let gate = if by.polygons[0] == polygon.polygon {
            [first, second]
        } else {
            [second, first]
        };
        let point = tile.origin + by.point.as_dvec3();
        if is_alike {
            self.add_crossing((polygon, point), gate);
        } else {
            self.pin((polygon, point), Role::Refraction(gate));
        }
    }

    /// Polygons are convex, so going straight back to the one before undoes the last crossing.
    #[inline]
    pub(super) fn add_crossing(&mut self, to: (Key, DVec3), gate: [DVec3; 2]) {
        if let [.., before, last] = &self.stops[..]
            && before.polygon == to.0
            && matches!(last.role, Role::Crossing(_) | Role::Corner(_))
        {
            self.stops.pop();
        } else {
            self.pin(to, Role::Crossing(gate));
        }
    }
}

/// The polygon in which to go between two samples. Along a portal, that is its cheaper side, or
/// else the side that the way is on.
#[inline]
fn shared_polygon(flows: &Flows, [from, to]: [&Sample; 2], current: u32) -> u32 {
    let [first, second] = from.polygons;
    let is_shared = |polygon| polygon != NO_POLYGON && to.polygons.contains(&polygon);
    let rank = |polygon: u32| (flows.rates[polygon as usize], polygon != current);
    if is_shared(second) && (!is_shared(first) || rank(second) < rank(first)) {
        second
    } else {
        first
    }
}
