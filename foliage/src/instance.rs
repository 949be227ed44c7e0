//! One plant, and its name.

use std::fmt;

use glam::{Quat, Vec3};
use openacre_mesh_core::{Bounds, Matrix, matrix};

use crate::chance::{Purpose, share};

/// Names one plant for good. A scattered plant's comes from the seed, its type's name and spacing,
/// and its place. As text it is `i` and 16 hexadecimal digits, which no spreadsheet takes for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u64);

impl Id {
    /// Reads the text form, in either letter case.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(['i', 'I'])?;
        let is_whole = digits.len() == 16 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        u64::from_str_radix(digits, 16)
            .ok()
            .filter(|_| is_whole)
            .map(Self)
    }

    /// From 0 to just under 1, evenly. Where plants are thinned with distance, low ranks stay longest.
    #[inline]
    pub fn rank(self) -> f32 {
        share(self.0, Purpose::Fade)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{:016x}", self.0)
    }
}

/// One plant. Its model is scaled, rotated, then moved.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instance {
    /// Its name.
    pub id: Id,
    /// Its type: a place in the list of species, types or batches that it came with.
    pub species: u32,
    /// Where its root is, in the world.
    pub position: [f64; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    /// Along its own axes.
    pub scale: [f32; 3],
}

impl Instance {
    /// An upright plant of its model's size.
    pub fn new(id: Id, species: u32, position: [f64; 3]) -> Self {
        Self {
            id,
            species,
            position,
            rotation: [0.0, 0.0, 0.0, 1.0],
            scale: [1.0; 3],
        }
    }

    /// The x and z of its root.
    #[inline]
    pub fn position_xz(&self) -> [f64; 2] {
        [self.position[0], self.position[2]]
    }

    /// From its model's space to the world.
    pub fn matrix(&self) -> Matrix {
        matrix::compose(
            self.position,
            self.rotation.map(f64::from),
            self.scale.map(f64::from),
        )
    }

    /// A box round it, given the bounds of its model.
    pub fn bounds(&self, model: &Bounds) -> Bounds {
        let transform @ [x, y, z, _] = self.matrix();
        let (center, size) = (matrix::apply(&transform, model.center()), model.size());
        let half = |axis: usize| {
            (x[axis].abs() * size[0] + y[axis].abs() * size[1] + z[axis].abs() * size[2]) / 2.0
        };
        Bounds {
            min: [0, 1, 2].map(|axis| center[axis] - half(axis)),
            max: [0, 1, 2].map(|axis| center[axis] + half(axis)),
        }
    }

    /// The centre and radius of a sphere round it, given the bounds of its model.
    pub fn sphere(&self, model: &Bounds) -> ([f64; 3], f64) {
        let [center, size] = [model.center(), model.size()]
            .map(|it| Vec3::from(it.map(|part| part as f32)) * Vec3::from(self.scale));
        let offset = (Quat::from_array(self.rotation) * center).as_dvec3();
        (
            (glam::DVec3::from(self.position) + offset).into(),
            f64::from(size.length()) / 2.0,
        )
    }
}
