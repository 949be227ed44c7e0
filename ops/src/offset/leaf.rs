//! The distances from a point to four triangles at once.

use glam::{DVec3, Vec2, Vec3, Vec4};

use crate::TriangleId;

/// Each lane has a triangle in a frame of its own, with its first corner at the origin, the second on
/// the x axis and the third at positive y. So even a sliver's distance is right to within rounding.
#[derive(Default)]
pub(super) struct Leaf {
    origin: [Vec4; 3],
    axes: [[Vec4; 3]; 3],
    /// The x of the second corner, and the x and y of the third.
    corners: [Vec4; 3],
    /// One over the squared length of the sides from the first and the second corner to the third.
    inverses: [Vec4; 2],
    pub(super) triangles: [u32; 4],
}

impl Leaf {
    /// One to four triangles. The last is repeated in the lanes that are left.
    pub(super) fn new(faces: impl Fn(usize) -> (TriangleId, [Vec3; 3]), count: usize) -> Self {
        let mut leaf = Self::default();
        for lane in 0..4 {
            let (triangle, corners @ [a, ..]) = faces(lane.min(count - 1));
            let [_, b, c] = corners.map(|it| it.as_dvec3() - a.as_dvec3());
            let x = b
                .try_normalize()
                .unwrap_or_else(|| c.normalize_or(DVec3::X));
            let y =
                (x.cross(c).cross(x).try_normalize()).unwrap_or_else(|| x.any_orthonormal_vector());
            let (second, third) = (
                b.dot(x) as f32,
                Vec2::new(c.dot(x) as f32, c.dot(y).abs() as f32),
            );
            for (at, value) in [second, third.x, third.y].into_iter().enumerate() {
                (leaf.origin[at][lane], leaf.corners[at][lane]) = (a[at], value);
                for (axis, way) in leaf.axes.iter_mut().zip([x, y, x.cross(y)]) {
                    axis[at][lane] = way[at] as f32;
                }
            }
            for (inverse, side) in leaf
                .inverses
                .iter_mut()
                .zip([third, third - Vec2::X * second])
            {
                inverse[lane] = side.length_squared().max(1e-30).recip();
            }
            leaf.triangles[lane] = triangle.index() as u32;
        }
        leaf
    }

    #[inline(always)]
    pub(super) fn squared_distances(&self, [x, y, z]: [Vec4; 3]) -> Vec4 {
        let offset = [x - self.origin[0], y - self.origin[1], z - self.origin[2]];
        let along =
            |axis: &[Vec4; 3]| offset[0] * axis[0] + offset[1] * axis[1] + offset[2] * axis[2];
        let (x, y, height) = (
            along(&self.axes[0]),
            along(&self.axes[1]),
            along(&self.axes[2]),
        );
        let [second, third_x, third_y] = self.corners;
        // The squared distance to a side that ends at the third corner, and twice the area to its left.
        let to_side = |x: Vec4, run: Vec4, inverse: Vec4| {
            let share = ((x * run + y * third_y) * inverse).clamp(Vec4::ZERO, Vec4::ONE);
            let (dx, dy) = (x - share * run, y - share * third_y);
            (dx * dx + dy * dy, run * y - third_y * x)
        };
        let left = to_side(x, third_x, self.inverses[0]);
        let right = to_side(x - second, third_x - second, self.inverses[1]);
        let beyond = x - x.clamp(Vec4::ZERO, second);
        let outside = (beyond * beyond + y * y).min(left.0).min(right.0);
        let is_inside = y.min(-left.1).min(right.1).cmpgt(Vec4::ZERO);
        height * height + Vec4::select(is_inside, Vec4::ZERO, outside)
    }
}
