//! Moves the agent, and fits its corridor to where it is.

use glam::DVec3;

use super::{Corridor, Exit, LOOK_AHEAD, Step};
use crate::query::surface::{at_height_of, under_triangle};
use crate::{Location, NavError, NavMesh, PolygonRef, Scratch};

/// A point with at least this share of each corner is well inside a triangle.
const WELL_INSIDE: f64 = 1e-3;

impl Corridor {
    /// Moves the agent as near to `point` as walls allow, and fits the corridor to where it is.
    ///
    /// # Errors
    /// If the point is not finite, or the agent's polygon is stale.
    pub fn move_to(
        &mut self,
        mesh: &NavMesh,
        point: [f64; 3],
        scratch: &mut Scratch,
    ) -> Result<Location, NavError> {
        NavError::unless_point(point, "the target")?;
        mesh.key(self.position.polygon)?;
        self.slide_to(mesh, mesh.space.to_mesh(point), scratch)?;
        Ok(self.position)
    }

    /// The same in mesh space, for an agent whose polygon is not stale.
    #[inline]
    pub(crate) fn slide_to(
        &mut self,
        mesh: &NavMesh,
        point: DVec3,
        scratch: &mut Scratch,
    ) -> Result<DVec3, NavError> {
        // Nearly every move stays on one triangle.
        let space = &mesh.space;
        let Some(ground) =
            (self.triangle).and_then(|it| under_triangle(space, it, point, WELL_INSIDE))
        else {
            return self.walk_to(mesh, point, scratch);
        };
        let point = at_height_of(space, point, ground);
        self.position.point = space.to_world(point);
        Ok(point)
    }

    #[inline(never)]
    fn walk_to(
        &mut self,
        mesh: &NavMesh,
        point: DVec3,
        scratch: &mut Scratch,
    ) -> Result<DVec3, NavError> {
        let (space, filter) = (&mesh.space, &self.options.filter);
        let walk =
            mesh.move_along_surface(self.position, space.to_world(point), filter, scratch)?;
        let (point, mut end) = (space.to_mesh(walk.end.point), walk.end);
        let (index, place) = self.furthest_step_among(walk.polygons);
        self.steps.truncate(index + 1);
        for &polygon in &walk.polygons[place + 1..] {
            self.push(Step {
                polygon,
                point,
                exit: Exit::Portal,
            });
            self.has_strayed = true;
        }
        if let Some(index) = self.later_step_under(mesh, point) {
            self.steps.truncate(index + 1);
            end.polygon = self.steps[index].polygon;
        }
        self.put(mesh, end);
        let patch = mesh.patch(end.polygon.key);
        self.triangle =
            (patch.triangles()).find(|&it| under_triangle(space, it, point, -1e-6).is_some());
        Ok(point)
    }

    /// The furthest step that a walk touched, this side of any link, and its place in that walk.
    fn furthest_step_among(&self, walk: &[PolygonRef]) -> (usize, usize) {
        let (mut shared, mut is_past_bend) = ((self.steps.len() - 1, 0), false);
        for (index, step) in (self.steps.iter().enumerate().rev()).take(walk.len() + LOOK_AHEAD) {
            // A path may step out on to cheaper ground and back, which is no loop to cut out.
            let place = walk.iter().position(|&polygon| polygon == step.polygon);
            if let Some(place) = place.filter(|&place| !is_past_bend || place > shared.1) {
                (shared, is_past_bend) = ((index, place), false);
            }
            match step.exit {
                Exit::Portal => {}
                Exit::Bend => is_past_bend = true,
                Exit::Link(_) => break,
            }
        }
        shared
    }

    /// A point on a portal is in two polygons, and the other may be further along the corridor.
    fn later_step_under(&self, mesh: &NavMesh, point: DVec3) -> Option<usize> {
        let here = self.steps.len() - 1;
        let key = self.steps[here].polygon.key;
        let (tile, space) = (mesh.slot(key.slot), &mesh.space);
        let touching = mesh.exits(key).iter().filter(|exit| {
            space.distance(point, space.nearest_on(tile.gate(exit), point)) <= tile.tolerance
        });
        let ahead = (here.saturating_sub(LOOK_AHEAD)..here).rev();
        let ahead = ahead.take_while(|index| self.steps[index + 1].link().is_none());
        let place = |key| {
            ahead
                .clone()
                .find(|&index| mesh.key(self.steps[index].polygon) == Ok(key))
        };
        touching.filter_map(|exit| place(exit.to)).min()
    }

    /// Puts the agent at the far end of the next link, and gives that place. Call it on reaching a
    /// [`Corner`](super::Corner) that has a link. `None` if there is no link, or it has gone.
    pub fn take_link(&mut self, mesh: &NavMesh) -> Option<Location> {
        let index = self.steps.iter().rposition(|step| step.link().is_some())?;
        let hop = self.hop_from(mesh, index)?;
        self.put(mesh, mesh.location((hop.to, hop.ends[1])));
        self.steps.truncate(index);
        Some(self.position)
    }
}
