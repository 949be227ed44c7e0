//! What lies round a point. Each query spreads from polygon to polygon, so it never sees through a
//! wall or into another storey. Links are not taken.

use glam::DVec3;

use super::{Filter, Scratch};
use crate::mesh::Key;
use crate::space::between;
use crate::{Location, NavError, NavMesh, PolygonRef};

/// The nearest wall: an edge of the navmesh, or of what the filter allows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Wall {
    /// Metres to it, seen from above. Real walls are the agent's radius further off.
    pub distance: f64,
    /// Its nearest point.
    pub point: [f64; 3],
    /// Its level unit normal, which points into the walkable side.
    pub normal: [f64; 3],
}

impl NavMesh {
    /// The nearest wall within `radius` metres, which may be infinite.
    ///
    /// # Errors
    /// If `center` is stale, or the radius is not 0 or more.
    pub fn nearest_wall(
        &self,
        center: Location,
        mut radius: f64,
        filter: &Filter,
        scratch: &mut Scratch,
    ) -> Result<Option<Wall>, NavError> {
        NavError::unless_radius(radius)?;
        let (first, center) = self.resolve(center)?;
        let (space, flood) = (&self.space, &mut scratch.flood);
        let mut nearest = None;
        flood.begin(first);
        while let Some(key) = flood.next() {
            self.for_each_wall(key, filter, |wall| {
                let point = space.nearest_on(wall, center);
                let distance = space.distance(center, point);
                if distance <= radius {
                    radius = distance;
                    let normal = space.left_of(wall[0], wall[1]).normalize_or_zero();
                    nearest = Some(Wall {
                        distance,
                        point: space.to_world(point),
                        normal: space.direction_to_world(normal),
                    });
                }
            });
            flood.spill(self, filter, key, |gate| {
                self.gap_within(gate, center, radius)
            });
        }
        Ok(nearest)
    }

    fn gap_within(&self, gate: [DVec3; 2], center: DVec3, radius: f64) -> Option<f64> {
        let gap = (self.space).distance(center, self.space.nearest_on(gate, center));
        (gap <= radius).then_some(gap)
    }

    /// The parts of a polygon's edges that no allowed portal covers.
    fn for_each_wall(&self, key: Key, filter: &Filter, mut found: impl FnMut([DVec3; 2])) {
        for (index, edge) in self.patch(key).edges().enumerate() {
            let open = (self.exits(key).iter()).filter(|exit| {
                usize::from(exit.edge) == index && filter.allows(self.entry(exit.to))
            });
            let least = self.slot(key.slot).tolerance / edge[0].distance(edge[1]);
            let mut covered = 0.0;
            for [from, to] in open.map(|exit| exit.span.map(f64::from)).chain([[1.0; 2]]) {
                if from - covered > least {
                    found([between(edge, covered), between(edge, from)]);
                }
                covered = to.max(covered);
            }
        }
    }

    /// The polygons that can be walked to without leaving a circle, the centre's own first.
    ///
    /// # Errors
    /// If `center` is stale, or the radius is not 0 or more.
    pub fn polygons_in_circle<'s>(
        &self,
        center: Location,
        radius: f64,
        filter: &Filter,
        scratch: &'s mut Scratch,
    ) -> Result<&'s [PolygonRef], NavError> {
        NavError::unless_radius(radius)?;
        let (first, center) = self.resolve(center)?;
        Ok(self.gather(first, filter, scratch, |gate| {
            self.gap_within(gate, center, radius)
        }))
    }

    /// The polygons that can be walked to from `start` without leaving a convex shape, the start's
    /// own first. `corners` go round the shape either way; their heights are ignored.
    ///
    /// # Errors
    /// If `start` is stale, or there are not three finite corners.
    pub fn polygons_in_shape<'s>(
        &self,
        start: Location,
        corners: &[[f64; 3]],
        filter: &Filter,
        scratch: &'s mut Scratch,
    ) -> Result<&'s [PolygonRef], NavError> {
        NavError::unless(corners.len() >= 3, "the shape", "3 corners or more")?;
        (corners.iter()).try_for_each(|&corner| NavError::unless_point(corner, "a corner"))?;
        let (first, start) = self.resolve(start)?;
        let corner = |index: usize| self.space.to_mesh(corners[index % corners.len()]);
        let sides =
            (0..corners.len()).map(|i| (corner(i), self.space.left_of(corner(i), corner(i + 1))));
        let area: f64 = sides
            .clone()
            .map(|(on, left)| left.dot(corner(0) - on))
            .sum();
        Ok(self.gather(first, filter, scratch, |gate| {
            let [mut low, mut high] = [0.0_f64, 1.0];
            for (on, left) in sides.clone() {
                let [from, to] = gate.map(|end| left.dot(end - on) * area.signum());
                match (from < 0.0, to < 0.0) {
                    (true, true) => return None,
                    (true, false) => low = low.max(from / (from - to)),
                    (false, true) => high = high.min(from / (from - to)),
                    (false, false) => {}
                }
            }
            (low <= high).then(|| start.distance(between(gate, low)))
        }))
    }

    fn gather<'s>(
        &self,
        first: Key,
        filter: &Filter,
        scratch: &'s mut Scratch,
        gap: impl Fn([DVec3; 2]) -> Option<f64>,
    ) -> &'s [PolygonRef] {
        scratch.polygons.clear();
        scratch.flood.begin(first);
        while let Some(key) = scratch.flood.next() {
            scratch.polygons.push(self.reference(key));
            scratch.flood.spill(self, filter, key, &gap);
        }
        &scratch.polygons
    }
}
