//! Follows a coarse route a leg at a time, as its tiles come.

use glam::DVec3;

use super::Corridor;
use crate::mesh::Key;
use crate::query::surface::closest_on_segment;
use crate::{CoarseRoute, Location, NavError, NavMesh, Outcome, Scratch, TileId};

/// A leg ends at the first point of the route that is this many metres on.
const LONGEST_LEG: f64 = 256.0;
/// The next leg is planned this many metres before the end, so that the join makes no corner.
const OVERLAP: f64 = 48.0;
/// A path strays from its route, so this many points just ahead may be on tiles that it does not need.
const MOST_SKIPPED: usize = 3;
/// How far a point of a route may be from the navmesh, in metres.
const WAYPOINT_REACH: f64 = 1.0;
/// An agent off the navmesh is put back on it from at most this many metres away.
const LANDING_REACH: f64 = 8.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Waypoint {
    /// In world space.
    point: [f64; 3],
    /// The tile that it is on, and one more that the way to it may need.
    needs: [TileId; 2],
}

impl Waypoint {
    fn is_loaded(&self, mesh: &NavMesh) -> bool {
        let [own, other] = self.needs;
        mesh.tile(own).is_some() && (own == other || mesh.tile(other).is_some())
    }
}

impl Corridor {
    /// Heads for the end of a route. The corridor leads as far along it as tiles are attached, and
    /// is [`Outcome::Partial`] until it gets to the end. [`Self::repair`] takes it further.
    ///
    /// # Errors
    /// If the agent's polygon is stale.
    pub fn set_route(
        &mut self,
        mesh: &NavMesh,
        route: &CoarseRoute,
        scratch: &mut Scratch,
    ) -> Result<Outcome, NavError> {
        self.keep_route(route);
        self.plan(mesh, scratch)?;
        Ok(self.outcome)
    }

    /// The tiles of its route that `mesh` lacks, the first needed first. One may come more than once.
    pub fn missing(&self, mesh: &NavMesh) -> impl Iterator<Item = TileId> {
        let ahead = self.route[..self.leg_end].iter().rev();
        let mut last = None;
        (ahead.flat_map(|it| [it.needs[1], it.needs[0]]))
            .filter(move |&id| last.replace(id) != Some(id) && mesh.tile(id).is_none())
    }

    /// Whether its route does not fit the attached tiles, so that it needs a new one.
    pub fn has_lost_route(&self) -> bool {
        self.has_lost_route
    }

    pub(crate) fn keep_route(&mut self, route: &CoarseRoute) {
        self.aim_at(route.points().last().copied());
        let points = route.points().iter().zip(&route.needs).rev();
        (self.route).extend(points.map(|(&point, &needs)| Waypoint { point, needs }));
        self.leg_end = self.route.len().saturating_sub(1);
    }

    pub(crate) fn has_route(&self) -> bool {
        !self.route.is_empty()
    }

    /// Whether it ends on its route, short of the target.
    pub(crate) fn is_on_leg(&self) -> bool {
        self.leg_end > 0 && !self.has_lost_route
    }

    #[inline]
    pub(crate) fn can_extend(&self, mesh: &NavMesh) -> bool {
        self.is_on_leg()
            && mesh
                .space
                .to_mesh(self.position.point)
                .distance(self.steps[0].point)
                < OVERLAP
            && self.route[self.leg_end - 1].is_loaded(mesh)
    }

    /// Drops the points that are behind the agent, but for one.
    pub(crate) fn drop_passed_points(&mut self) {
        let here = DVec3::from(self.position.point);
        let gap = |index: &usize| {
            let segment = [*index, index + 1].map(|it| self.route[it].point.into());
            closest_on_segment(segment, here).distance_squared(here)
        };
        let segments = self.leg_end..self.route.len().saturating_sub(1);
        if let Some(next) = segments.min_by(|a, b| gap(a).total_cmp(&gap(b))) {
            self.route.truncate(next + 2);
        }
    }

    /// The number of the point that the next leg should end at: 0 is the target.
    pub(super) fn choose_leg_end(&mut self, mesh: &NavMesh) -> usize {
        self.drop_passed_points();
        let Some(behind) = self.route.len().checked_sub(1) else {
            return 0;
        };
        let is_loaded = |index: &usize| self.route[*index].is_loaded(mesh);
        let Some(first) = (0..behind).rev().take(1 + MOST_SKIPPED).find(is_loaded) else {
            return behind;
        };
        let (mut end, mut metres) = (first, 0.0);
        while end > 0 && metres < LONGEST_LEG && is_loaded(&(end - 1)) {
            metres += DVec3::from(self.route[end].point).distance(self.route[end - 1].point.into());
            end -= 1;
        }
        end
    }

    pub(super) fn locate_point(&self, mesh: &NavMesh, index: usize) -> Option<(Key, DVec3)> {
        let Waypoint { point, needs } = self.route[index];
        let is_allowed = |key: Key| {
            mesh.slot(key.slot).id == needs[0] && self.options.filter.allows(mesh.entry(key))
        };
        mesh.closest(
            mesh.space.to_mesh(point),
            WAYPOINT_REACH,
            is_allowed,
            |_| true,
        )
    }

    /// Leaves the navmesh at the end of the leg, for [`Self::travel`] to go on from there.
    pub(crate) fn leave_leg(&mut self) {
        self.route.truncate(self.leg_end + 1);
    }

    /// The point of the route that the agent is heading for, in world space.
    pub(crate) fn next_point(&self) -> Option<[f64; 3]> {
        Some(self.route[self.route.len().checked_sub(2)?].point)
    }

    /// Moves straight along the route with no regard to the navmesh. Tells whether it is at the end.
    pub(crate) fn travel(&mut self, mut metres: f64) -> bool {
        while let Some(next) = self.next_point().map(DVec3::from) {
            self.leg_end = self.route.len() - 1;
            let here = DVec3::from(self.position.point);
            self.position.point = here.move_towards(next, metres).into();
            metres -= here.distance(next);
            if metres < 0.0 || self.route.len() == 2 {
                return metres >= 0.0;
            }
            self.route.pop();
        }
        true
    }

    /// Puts a travelling agent back on the navmesh if it can: on the ground that the next point is
    /// on, and not on a roof or in a yard that the straight line happens to cross.
    pub(crate) fn land(&mut self, mesh: &NavMesh) -> Option<Location> {
        let next = self.route.len().checked_sub(2);
        let next = next.filter(|&it| self.route[it].is_loaded(mesh))?;
        let part = |key: Key| (key.slot, mesh.entry(key).part);
        let wanted = self.locate_point(mesh, next).map(|it| part(it.0));
        let is_allowed = |key: Key| {
            wanted.is_none_or(|it| it == part(key)) && self.options.filter.allows(mesh.entry(key))
        };
        let here = mesh.space.to_mesh(self.position.point);
        let found = mesh.closest(here, LANDING_REACH, is_allowed, |_| true)?;
        self.put(mesh, mesh.location(found));
        self.stand(mesh);
        Some(self.position)
    }
}
