//! What can go wrong in attaching and in queries.

use crate::{Gravity, StoredError, TileId};

/// Why a navmesh could not be opened, changed or queried.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NavError {
    /// Stored bytes are damaged, or from another release.
    #[error(transparent)]
    Stored(#[from] StoredError),
    /// A tile does not agree with the others about which way is up.
    #[error("tile {tile} has gravity {found:?}, but the other tiles have {expected:?}")]
    #[non_exhaustive]
    Gravity {
        /// The tile that was refused.
        tile: TileId,
        /// Its gravity.
        found: Gravity,
        /// That of the tiles already there.
        expected: Gravity,
    },
    /// A polygon's tile has been removed or replaced. Find the place again with
    /// [`NavMesh::nearest`](crate::NavMesh::nearest).
    #[error("the polygon's tile has been removed or replaced")]
    Stale,
    /// An obstacle's shape is out of range.
    #[error("the obstacle: {cause}")]
    #[non_exhaustive]
    Obstacle {
        /// What is wrong with it.
        cause: &'static str,
    },
    /// A number is not finite, or is out of range.
    #[error("{name} must be {rule}")]
    #[non_exhaustive]
    Argument {
        /// Which argument or setting.
        name: &'static str,
        /// What it must be.
        rule: &'static str,
    },
}

impl NavError {
    pub(crate) fn unless(holds: bool, name: &'static str, rule: &'static str) -> Result<(), Self> {
        if holds {
            Ok(())
        } else {
            Err(Self::Argument { name, rule })
        }
    }

    pub(crate) fn unless_radius(radius: f64) -> Result<(), Self> {
        Self::unless(radius >= 0.0, "the radius", "0 or more")
    }

    pub(crate) fn unless_point(point: [f64; 3], name: &'static str) -> Result<(), Self> {
        let holds = point.iter().all(|value| value.abs() <= 1e12);
        Self::unless(holds, name, "finite, and within 1e12 m of the origin")
    }
}
