//! Which way is up, and the axes that tiles are stored along.

use glam::DVec3;

/// Which way is up. All tiles of one navmesh share it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Gravity {
    /// The same everywhere.
    Fixed {
        /// Points away from the ground. Any length but zero.
        up: [f64; 3],
    },
    /// Away from a point: a planet.
    Radial {
        /// The planet's centre, in world space.
        center: [f64; 3],
    },
}

impl Default for Gravity {
    fn default() -> Self {
        Self::Fixed {
            up: [0.0, 1.0, 0.0],
        }
    }
}

impl Gravity {
    /// Whether the numbers are finite, and a fixed up has a direction.
    pub fn is_valid(&self) -> bool {
        match *self {
            Self::Fixed { up } => DVec3::from(up).try_normalize().is_some(),
            Self::Radial { center } => DVec3::from(center).is_finite(),
        }
    }

    /// The world directions of a tile's local x, y and z: right-handed and of unit length. With a
    /// fixed up, local y is up. For +Y, and on a planet, they are the world's own axes.
    pub fn axes(&self) -> [[f64; 3]; 3] {
        let y = match *self {
            Self::Fixed { up } => DVec3::from(up).normalize_or(DVec3::Y),
            Self::Radial { .. } => DVec3::Y,
        };
        let hint = if y.x.abs() < 0.9 { DVec3::X } else { DVec3::Z };
        let z = hint.cross(y).normalize();
        [y.cross(z), y, z].map(Into::into)
    }

    /// The unit up vector at a world point.
    pub fn up_at(&self, point: [f64; 3]) -> [f64; 3] {
        let up = match *self {
            Self::Fixed { up } => DVec3::from(up),
            Self::Radial { center } => DVec3::from(point) - DVec3::from(center),
        };
        up.normalize_or(DVec3::Y).into()
    }
}
