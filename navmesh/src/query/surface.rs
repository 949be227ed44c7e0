//! The detail surface of one polygon.

use glam::DVec3;

use crate::NavMesh;
use crate::mesh::{Attached, Key};
use crate::space::{Space, between};
use crate::tile::{PolygonView, TileView};

/// One polygon, with its points in mesh space.
#[derive(Clone, Copy)]
pub(crate) struct Patch<'a> {
    space: &'a Space,
    tile: &'a Attached,
    vertices: &'a [[f32; 3]],
    polygon: PolygonView<'a>,
}

impl NavMesh {
    pub(crate) fn patch(&self, key: Key) -> Patch<'_> {
        let tile = self.slot(key.slot);
        Patch::new(&self.space, tile, &tile.view(), key.polygon)
    }
}

impl<'a> Patch<'a> {
    pub(crate) fn new(
        space: &'a Space,
        tile: &'a Attached,
        view: &TileView<'a>,
        index: u32,
    ) -> Self {
        Self {
            space,
            tile,
            vertices: view.vertices(),
            polygon: view.polygon(index),
        }
    }

    fn at(&self, vertex: u32) -> DVec3 {
        self.tile.place(self.vertices[vertex as usize])
    }

    pub(crate) fn edges(self) -> impl Iterator<Item = [DVec3; 2]> + Clone {
        (self.polygon.edges()).map(move |([from, to], _)| [self.at(from), self.at(to)])
    }

    pub(crate) fn triangles(&self) -> impl Iterator<Item = [DVec3; 3]> + Clone {
        (self.polygon.triangles()).map(|[a, b, c]| [self.at(a), self.at(b), self.at(c)])
    }

    /// Whether `point` is inside or on the edge, seen from above.
    pub(crate) fn covers(&self, point: DVec3) -> bool {
        let mut has_area = false;
        let inside = self.edges().all(|[from, to]| {
            let inward = self.space.left_of(from, to);
            let depth = inward.dot(point - from);
            has_area |= depth > 1e-9;
            depth >= 0.0 || depth * depth <= 1e-12 * inward.length_squared()
        });
        inside && has_area
    }

    /// `point`, moved up or down onto the surface. Outside the polygon, the nearest height serves.
    pub(crate) fn drape(&self, point: DVec3) -> DVec3 {
        let space = self.space;
        let inside = (self.triangles()).find_map(|it| under_triangle(space, it, point, -1e-6));
        let ground = inside.unwrap_or_else(|| {
            let sides = self.triangles().flat_map(sides);
            let gap = |other: DVec3| space.level(point, other - point).length_squared();
            least_by(sides.map(|side| space.nearest_on(side, point)), gap).unwrap_or(point)
        });
        at_height_of(space, point, ground)
    }

    /// The point of the polygon that is nearest to `point`, seen from above. Its height is rough.
    pub(crate) fn confine(&self, point: DVec3) -> DVec3 {
        if self.covers(point) {
            return point;
        }
        let candidates = self.edges().map(|edge| self.space.nearest_on(edge, point));
        least_by(candidates, |other| self.space.distance(point, other)).unwrap_or(point)
    }

    /// The point of the surface that is nearest to `point` in space.
    pub(crate) fn closest(&self, point: DVec3) -> DVec3 {
        let candidates = self
            .triangles()
            .map(|corners| closest_on_triangle(corners, point));
        least_by(candidates, |other| other.distance_squared(point)).unwrap_or(point)
    }
}

#[inline]
pub(crate) fn at_height_of(space: &Space, point: DVec3, ground: DVec3) -> DVec3 {
    if space.planet {
        space.up(point) * ground.length()
    } else {
        point.with_y(ground.y)
    }
}

/// The point of a triangle straight above or below `point`, if no corner weighs less than `least` there.
#[inline]
pub(crate) fn under_triangle(
    space: &Space,
    [a, b, c]: [DVec3; 3],
    point: DVec3,
    least: f64,
) -> Option<DVec3> {
    let weights = DVec3::new(
        space.left_of(point, b).dot(c - point),
        space.left_of(point, c).dot(a - point),
        space.left_of(point, a).dot(b - point),
    );
    let total = weights.element_sum();
    let weights = weights / total;
    (total.abs() > 1e-12 && weights.min_element() >= least)
        .then(|| a + (b - a) * weights.y + (c - a) * weights.z)
}

pub(crate) fn sides([a, b, c]: [DVec3; 3]) -> [[DVec3; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

fn least_by(points: impl Iterator<Item = DVec3>, gap: impl Fn(DVec3) -> f64) -> Option<DVec3> {
    let measured = points.map(|point| (gap(point), point));
    Some(measured.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
}

pub(crate) fn closest_on_triangle(corners @ [a, b, c]: [DVec3; 3], point: DVec3) -> DVec3 {
    let normal = (b - a).cross(c - a);
    let within = |[from, to]: [DVec3; 2]| normal.cross(to - from).dot(point - from) > 0.0;
    if sides(corners).into_iter().all(within) {
        return point - (point - a).project_onto(normal);
    }
    let candidates = sides(corners)
        .into_iter()
        .map(|side| closest_on_segment(side, point));
    least_by(candidates, |other| other.distance_squared(point)).unwrap_or(a)
}

pub(crate) fn closest_on_segment(segment @ [from, to]: [DVec3; 2], point: DVec3) -> DVec3 {
    let share = (point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
    between(segment, share.clamp(0.0, 1.0))
}
