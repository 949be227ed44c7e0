//! What a path search is asked, and what it gives.

use glam::DVec3;

use super::Filter;
use super::surface::{closest_on_segment, sides};
use crate::space::between;
use crate::{NavError, NavMesh, PolygonRef};

/// How to search for a path.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PathOptions {
    /// Where the agent may go, and what that costs.
    pub filter: Filter,
    /// Find the shortest walk, seen from above: costs are ignored and links are not taken. By
    /// default the search is several times as fast, heeds both, and is at most 3% longer.
    pub exact: bool,
    /// If the end cannot be reached, go to the reachable point nearest to it. By default such a
    /// search gives up at once, with no points.
    pub partial: bool,
    /// Whether to plan over tiles first. An `exact` search never does.
    pub planning: Planning,
}

/// How many levels a search plans in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Planning {
    /// Two levels where costs differ and the ends are over half a tile apart, or where one level
    /// would take long. Otherwise one.
    #[default]
    Auto,
    /// Polygon by polygon. It keeps nothing between searches, so it suits a filter that is used once.
    OneLevel,
    /// Over the borders of tiles first, and then along that route, unless the ends share a tile.
    TwoLevels,
}

/// How far a path gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    /// It reaches the end.
    Complete,
    /// There is no way to the end, and the path stops as near to it as one can get.
    Partial,
    /// There is no way to the end, and the path is empty.
    #[default]
    Unreachable,
}

/// Where a path takes an off-mesh link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkCrossing {
    /// The link leads from this one of [`Path::points`] to the next.
    pub point: usize,
    /// It leads from this one of [`Path::polygons`] to the next.
    pub polygon: usize,
    /// The link's [`user_id`](crate::tile::OffMeshLink::user_id).
    pub user_id: u32,
}

/// A way across a navmesh. It has no limit on its length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    pub(super) outcome: Outcome,
    pub(super) points: Vec<[f64; 3]>,
    pub(super) polygons: Vec<PolygonRef>,
    /// Where it enters and leaves each polygon, in mesh space.
    pub(crate) legs: Vec<[DVec3; 2]>,
    pub(super) links: Vec<LinkCrossing>,
    pub(super) length: f64,
    pub(super) cost: f64,
}

impl Path {
    /// How far it gets.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Whether it reaches the end.
    pub fn is_complete(&self) -> bool {
        self.outcome == Outcome::Complete
    }

    /// The start, each turn, both ends of each link, and the end. Seen from above, the path is
    /// straight between them; [`NavMesh::follow_surface`] adds the rise and fall of the ground. On
    /// a planet, every crossing from one polygon to the next is a point.
    pub fn points(&self) -> &[[f64; 3]] {
        &self.points
    }

    /// The polygons that it passes through, in order.
    pub fn polygons(&self) -> &[PolygonRef] {
        &self.polygons
    }

    /// The links that it takes, in order.
    pub fn links(&self) -> &[LinkCrossing] {
        &self.links
    }

    /// Metres walked, seen from above, plus the lengths of links. On a planet, walks are measured
    /// at the height of the start.
    pub fn length(&self) -> f64 {
        self.length
    }

    /// The length, with each metre weighted by its area type's cost.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// Whether a tile that it crosses has been removed or replaced since it was found.
    pub fn is_stale(&self, mesh: &NavMesh) -> bool {
        (self.polygons.iter()).any(|&polygon| mesh.key(polygon).is_err())
    }

    pub(super) fn clear(&mut self) {
        self.outcome = Outcome::Unreachable;
        self.points.clear();
        self.polygons.clear();
        self.legs.clear();
        self.links.clear();
        (self.length, self.cost) = (0.0, 0.0);
    }
}

impl NavMesh {
    /// Fills `points` with the path laid on the detail surface: its own points, and one wherever
    /// the slope changes. A link stays one straight segment.
    ///
    /// # Errors
    /// If the path is stale.
    pub fn follow_surface(&self, path: &Path, points: &mut Vec<[f64; 3]>) -> Result<(), NavError> {
        points.clear();
        for (&polygon, &leg) in path.polygons.iter().zip(&path.legs) {
            let patch = self.patch(self.key(polygon)?);
            points.push(patch.drape(leg[0]).into());
            let first = points.len();
            let normal = self.space.left_of(leg[0], leg[1]);
            for side in patch.triangles().flat_map(sides) {
                let [from, to] = side.map(|end| normal.dot(end - leg[0]));
                // A leg that runs along an edge crosses nothing, but passes the vertices on it.
                let passes = from.abs() < 1e-4 * normal.length();
                if passes || (from < 0.0) != (to < 0.0) {
                    let crossing = between(side, if passes { 0.0 } else { from / (from - to) });
                    if (1e-6..1.0 - 1e-6).contains(&self.space.along(leg, crossing)) {
                        points.push(crossing.into());
                    }
                }
            }
            let along = |point: &[f64; 3]| self.space.along(leg, (*point).into());
            points[first..].sort_unstable_by(|a, b| along(a).total_cmp(&along(b)));
            points.push(patch.drape(leg[1]).into());
        }
        drop_straight_points(points);
        (points.iter_mut()).for_each(|point| *point = self.space.to_world((*point).into()));
        Ok(())
    }
}

fn drop_straight_points(points: &mut Vec<[f64; 3]>) {
    points.dedup_by(|next, kept| DVec3::from(*next).distance_squared((*kept).into()) < 1e-6);
    let mut kept = points.len().min(1);
    for index in 1..points.len() {
        let point = DVec3::from(points[index]);
        let is_straight = points.get(index + 1).is_some_and(|&next| {
            let chord = [points[kept - 1].into(), next.into()];
            closest_on_segment(chord, point).distance_squared(point) < 1e-8
        });
        if !is_straight {
            points[kept] = point.into();
            kept += 1;
        }
    }
    points.truncate(kept);
}
