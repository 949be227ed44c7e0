//! Short moves over the surface: straight until a wall, or sliding along it.

use glam::DVec3;

use super::{Filter, Scratch};
use crate::space::between;
use crate::{Location, NavError, NavMesh, PolygonRef};

/// Where a ray met a wall.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// How much of the way was clear, from 0 to 1.
    pub fraction: f64,
    /// The wall's level unit normal, which points into the walkable side.
    pub normal: [f64; 3],
}

/// The result of a move over the surface.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Walk<'s> {
    /// Where it stopped, on the surface.
    pub end: Location,
    /// The wall that stopped a ray. Always `None` for [`NavMesh::move_along_surface`].
    pub hit: Option<Hit>,
    /// The polygons on the way, from the start's to the end's.
    pub polygons: &'s [PolygonRef],
}

impl NavMesh {
    /// Walks straight towards `target`, seen from above, until it is reached or a wall is met.
    ///
    /// The ray follows the surface, so the target's height is ignored: compare it with the end's
    /// to tell one storey from another. A ray that only grazes a wall or a corner passes. On a
    /// planet, keep rays to under a quarter of the way round.
    ///
    /// # Errors
    /// If `start` is stale, or `target` is not finite.
    pub fn raycast<'s>(
        &self,
        start: Location,
        target: [f64; 3],
        filter: &Filter,
        scratch: &'s mut Scratch,
    ) -> Result<Walk<'s>, NavError> {
        NavError::unless_point(target, "the target")?;
        let (first, from) = self.resolve(start)?;
        let (space, flood) = (&self.space, &mut scratch.flood);
        let ray = [from, space.to_mesh(target)];
        // The farthest that the ray has got, the edge that it left by, and that polygon's place.
        let mut best = (-1.0, DVec3::ZERO, 0);
        flood.begin(first);
        // Through a vertex there may be several ways on, of which some are blind.
        while let Some(key) = flood.next() {
            let tolerance = self.slot(key.slot).tolerance;
            let leaves = |[a, b]: [DVec3; 2]| {
                let inward = space.left_of(a, b).normalize_or_zero();
                let [before, after] = ray.map(|point| inward.dot(point - a));
                let share = before.max(0.0) / (before.max(0.0) - after);
                (after < -tolerance).then_some((share, inward))
            };
            let exit =
                (self.patch(key).edges().filter_map(leaves)).min_by(|a, b| a.0.total_cmp(&b.0));
            let Some((share, inward)) = exit else {
                best = (1.0, DVec3::ZERO, flood.current);
                break;
            };
            if share >= best.0 {
                best = (share, inward, flood.current);
            }
            let point = between(ray, share);
            flood.spill(self, filter, key, |gate| {
                let gap = space.distance(point, space.nearest_on(gate, point));
                (gap <= 2.0 * tolerance).then_some(1.0 - share)
            });
        }
        let (fraction, inward, place) = best;
        let hit = (inward != DVec3::ZERO).then(|| Hit {
            fraction,
            normal: space.direction_to_world(inward),
        });
        Ok(self.finish_walk(place, between(ray, fraction), hit, scratch))
    }

    /// Moves as near to `target` as walls allow, sliding along them. It is for a frame's worth of
    /// movement: it looks only within the circle that has the move as its diameter.
    ///
    /// # Errors
    /// If `start` is stale, or `target` is not finite.
    pub fn move_along_surface<'s>(
        &self,
        start: Location,
        target: [f64; 3],
        filter: &Filter,
        scratch: &'s mut Scratch,
    ) -> Result<Walk<'s>, NavError> {
        NavError::unless_point(target, "the target")?;
        let (first, from) = self.resolve(start)?;
        let (space, flood) = (&self.space, &mut scratch.flood);
        let target = space.to_mesh(target);
        let middle = from.midpoint(target);
        let reach = space.distance(middle, from) + 2.0 * self.slot(first.slot).tolerance;
        let mut best = (f64::INFINITY, from, 0);
        flood.begin(first);
        while best.0 > 0.0
            && let Some(key) = flood.next()
        {
            let point = self.patch(key).confine(target);
            let gap = space.distance(point, target);
            if gap < best.0 {
                best = (gap, point, flood.current);
            }
            if gap > 0.0 {
                flood.spill(self, filter, key, |gate| {
                    let gap = space.distance(middle, space.nearest_on(gate, middle));
                    (gap <= reach).then_some(gap)
                });
            }
        }
        Ok(self.finish_walk(best.2, best.1, None, scratch))
    }

    fn finish_walk<'s>(
        &self,
        place: u32,
        end: DVec3,
        hit: Option<Hit>,
        scratch: &'s mut Scratch,
    ) -> Walk<'s> {
        let key = scratch.flood.polygons[place as usize];
        scratch.polygons.clear();
        (scratch.polygons).extend(scratch.flood.trail(place).map(|key| self.reference(key)));
        scratch.polygons.reverse();
        Walk {
            end: self.location((key, self.patch(key).drape(end))),
            hit,
            polygons: &scratch.polygons,
        }
    }
}
