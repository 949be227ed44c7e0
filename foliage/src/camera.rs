//! What a camera sees, and the matrices that come of it.

use glam::{DVec3, Mat4, Quat, Vec3, Vec4};
use openacre_sections::PIXEL_ANGLE;

/// A point of view. Near and far planes play no part: each type has its own cull distance.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Camera {
    /// Where it is.
    pub eye: [f64; 3],
    /// Multiplies every LOD, fade and cull distance. Default 1.
    pub distance_scale: f32,
    /// How far wind or any other deformer moves a vertex of a plant of scale 1, in metres. Bounds
    /// grow by it, and by more for larger plants. Default 0.
    pub sway: f32,
    /// Unit normals that point inward, and offsets, measured from the eye.
    planes: [[f32; 4]; 4],
}

impl Camera {
    /// Sees in every direction, as a shadow pass may need to.
    pub fn all_round(eye: [f64; 3]) -> Self {
        Self {
            eye,
            distance_scale: 1.0,
            sway: 0.0,
            planes: [[0.0; 4]; 4],
        }
    }

    /// Looks at `target` with +Y up. The angle of view is vertical, and `aspect` is width over height.
    pub fn looking_at(eye: [f64; 3], target: [f64; 3], field_of_view: f32, aspect: f32) -> Self {
        let ahead = (DVec3::from(target) - DVec3::from(eye))
            .as_vec3()
            .normalize_or(Vec3::NEG_Z);
        let right = ahead.cross(Vec3::Y).normalize_or(Vec3::X);
        let (up, slope) = (
            right.cross(ahead),
            libm::tanf(field_of_view.to_radians() / 2.0),
        );
        let sides = [(right, aspect), (-right, aspect), (up, 1.0), (-up, 1.0)];
        let planes = sides.map(|(side, width)| {
            (ahead * slope * width + side)
                .normalize_or_zero()
                .extend(0.0)
                .into()
        });
        Self {
            planes,
            ..Self::all_round(eye)
        }
    }

    /// From the columns of a matrix that takes points measured from `eye` to clip space. Any depth
    /// range serves, and so does an orthographic projection.
    pub fn from_view_projection(eye: [f64; 3], columns: [[f32; 4]; 4]) -> Self {
        let matrix = Mat4::from_cols_array_2d(&columns);
        let [x, y, w] = [0, 1, 3].map(|row| matrix.row(row));
        let planes = [w + x, w - x, w + y, w - y]
            .map(|plane| (plane / plane.truncate().length().max(f32::MIN_POSITIVE)).into());
        Self {
            planes,
            ..Self::all_round(eye)
        }
    }

    /// Sets [`distance_scale`](Self::distance_scale) so that no LOD errs by more than a pixel on a screen
    /// `height` pixels high. The angle of view is vertical.
    pub fn fit_to_screen(&mut self, height: f32, field_of_view: f32) {
        let pixel = 2.0 * libm::tanf(field_of_view.to_radians() / 2.0) / height;
        self.distance_scale = PIXEL_ANGLE / pixel;
    }

    /// Moves each side of the view outward, as for things outside it that cast shadows into it.
    pub fn widen(&mut self, metres: f32) {
        self.planes.iter_mut().for_each(|plane| plane[3] += metres);
    }

    /// The four sides of the view: unit normals that point inward, and offsets, measured from the eye.
    pub fn planes(&self) -> [[f32; 4]; 4] {
        self.planes
    }

    /// Whether a sphere reaches inside all four sides of the view.
    pub fn sees(&self, center: [f64; 3], radius: f64) -> bool {
        self.sees_offset(self.offset_of(center), radius as f32)
    }

    pub(crate) fn offset_of(&self, point: [f64; 3]) -> Vec3 {
        (DVec3::from(point) - DVec3::from(self.eye)).as_vec3()
    }

    #[inline]
    pub(crate) fn sees_offset(&self, center: Vec3, radius: f32) -> bool {
        self.planes
            .iter()
            .all(|&plane| Vec4::from(plane).dot(center.extend(1.0)) >= -radius)
    }

    /// Whether any point of a box, measured from the eye, may be within `margin` of the view.
    pub(crate) fn may_see(&self, [min, max]: [Vec3; 2], margin: f32) -> bool {
        self.planes.iter().all(|&plane| {
            let (plane, normal) = (Vec4::from(plane), Vec3::from_slice(&plane));
            plane.dot(Vec3::select(normal.cmpge(Vec3::ZERO), max, min).extend(1.0)) >= -margin
        })
    }
}

/// Matrices to upload, in a list for each LOD. Keep one for each type and clear it each frame, and
/// culling allocates nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draws {
    lods: Vec<Vec<[[f32; 4]; 3]>>,
}

impl Draws {
    /// The instances to draw with one LOD. Each is the three rows of a matrix that takes the LOD's
    /// stored vertices to metres from the camera's eye.
    pub fn matrices(&self, lod: usize) -> &[[[f32; 4]; 3]] {
        self.lods.get(lod).map_or(&[], Vec::as_slice)
    }

    /// How many instances there are in all.
    pub fn len(&self) -> usize {
        self.lods.iter().map(Vec::len).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Empties the lists, and keeps their memory.
    pub fn clear(&mut self) {
        self.lods.iter_mut().for_each(Vec::clear);
    }

    #[inline]
    pub(crate) fn push(
        &mut self,
        lod: usize,
        translation: Vec3,
        rotation: Quat,
        scale: Vec3,
        offset: Vec3,
    ) {
        if self.lods.len() <= lod {
            self.lods.resize(lod + 1, Vec::new());
        }
        let matrix = Mat4::from_scale_rotation_translation(
            scale,
            rotation,
            translation + rotation * (scale * offset),
        );
        self.lods[lod].push([0, 1, 2].map(|row| matrix.row(row).into()));
    }
}
