//! Maps the world to cells and heights, and back.
//!
//! A planet has six charts, the faces of a cube seen from its centre. In that projection straight
//! lines are great circles, so polygons stay convex and two faces agree on their common edge.

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec3Swizzles};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Chart {
    /// The world directions of local x, y and z. Local y is up, or the middle of the face.
    pub(super) axes: DMat3,
    pub(super) center: DVec3,
    pub(super) cell_size: f64,
    /// On a planet, the distance from the centre that has height 0.
    pub(super) radius: Option<f64>,
}

impl Chart {
    pub(super) fn face_axes(face: u8) -> DMat3 {
        let sign = if face.is_multiple_of(2) { 1.0 } else { -1.0 };
        let up = sign * DVec3::AXES[usize::from(face / 2 + 1) % 3];
        let x = DVec3::AXES[usize::from(face / 2) % 3];
        DMat3::from_cols(x, up, x.cross(up))
    }

    /// From the world to metres along the chart's axes.
    pub(super) fn local_from_world(&self) -> DAffine3 {
        DAffine3::from_mat3(self.axes.transpose()) * DAffine3::from_translation(-self.center)
    }

    /// Cells in x and z, and height in y. On a planet, the point must be in front of the face.
    #[inline(always)]
    pub(super) fn project(&self, local: DVec3) -> DVec3 {
        let (scale, height) = match self.radius {
            None => (1.0 / self.cell_size, local.y),
            Some(radius) => (radius / (self.cell_size * local.y), local.length() - radius),
        };
        DVec3::new(
            local.x * scale + self.shift(),
            height,
            local.z * scale + self.shift(),
        )
    }

    /// Cells count from a face's corner.
    #[inline(always)]
    fn shift(&self) -> f64 {
        self.radius.map_or(0.0, |radius| radius / self.cell_size)
    }

    #[inline]
    pub(super) fn to_world(self, cells: DVec2, height: f64) -> DVec3 {
        let across = (cells - self.shift()) * self.cell_size;
        let local = match self.radius {
            None => DVec3::new(across.x, height, across.y),
            Some(radius) => DVec3::new(across.x, radius, across.y).normalize() * (radius + height),
        };
        self.center + self.axes * local
    }

    /// On a planet: whether local points all lie beyond one side of the pyramid over some cells.
    #[inline]
    pub(super) fn all_outside(&self, points: &[DVec3], cells: [DVec2; 2]) -> bool {
        let [low, high] = cells.map(|cells| cells / self.shift() - 1.0);
        let beyond = |at: &DVec3| {
            at.xz().cmplt(low * at.y).bitmask() | at.xz().cmpgt(high * at.y).bitmask() << 2
        };
        points.iter().fold(15, |sides, at| sides & beyond(at)) != 0
    }

    /// The part of a rectangle of cells that the convex hull of some world points may cover.
    pub(super) fn cover(&self, points: &[DVec3], within: [DVec2; 2]) -> Option<[DVec2; 2]> {
        let to_local = self.local_from_world();
        let mut local = [DVec3::ZERO; 8];
        let local = &mut local[..points.len()];
        local
            .iter_mut()
            .zip(points)
            .for_each(|(local, &at)| *local = to_local.transform_point3(at));
        if self.radius.is_some() && local.iter().any(|at| at.y <= 0.0) {
            return (!self.all_outside(local, within) && local.iter().any(|at| at.y > 0.0))
                .then_some(within);
        }
        let cells = local.iter().map(|&at| self.project(at).xz());
        let [low, high] = cells.fold([DVec2::MAX, DVec2::MIN], |[low, high], at| {
            [low.min(at), high.max(at)]
        });
        let (low, high) = (low.max(within[0]), high.min(within[1]));
        low.cmple(high).all().then_some([low, high])
    }

    /// A world box round a rectangle of cells between two heights.
    pub(super) fn bounds(&self, cells: [DVec2; 2], heights: [f64; 2]) -> openacre_sections::Bounds {
        let corner = |at: usize| {
            self.to_world(
                DVec2::new(cells[at & 1].x, cells[at >> 1 & 1].y),
                heights[at >> 2],
            )
        };
        let [low, high] = (0..8)
            .map(corner)
            .fold([DVec3::MAX, DVec3::MIN], |[low, high], at| {
                [low.min(at), high.max(at)]
            });
        // The top of a planet's tile bulges above its corners.
        let bulge = self.radius.map_or(0.0, |radius| {
            let angle = cells[0].distance(cells[1]) * self.cell_size / radius;
            (radius + heights[0].max(heights[1])).abs() * (angle * angle / 8.0).min(1.0)
        });
        openacre_sections::Bounds {
            min: (low - bulge).into(),
            max: (high + bulge).into(),
        }
    }
}
