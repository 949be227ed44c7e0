//! Why a build failed.

use crate::{StoredError, TileId};

/// Why a navmesh or a tile could not be built. A tile with nothing to walk on is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// Reads as: `` `cell_size` is -1, but must be from 0.001 to 1000 ``.
    #[error("`{name}` is {value}, but must be {rule}")]
    #[non_exhaustive]
    Setting {
        /// The field of [`Settings`](super::Settings).
        name: &'static str,
        /// What it was set to.
        value: String,
        /// What it may be.
        rule: String,
    },
    /// Reads as: `vertex 12: a coordinate is not a number, or is over 1e10 m`.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    Input {
        /// The vertex, triangle, volume or link.
        place: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The work was refused before anything large was allocated.
    #[error("{what}; {remedy}")]
    #[non_exhaustive]
    TooLarge {
        /// What is past which limit.
        what: String,
        /// The setting to change.
        remedy: &'static str,
    },
    /// No tile of a whole navmesh has any polygon.
    #[error(
        "nothing is walkable: check that floors face up, that the model is in metres, and \
         `agent_radius`, `agent_height` and `max_slope`"
    )]
    NothingWalkable,
    /// A region's outline could not be cut into polygons, even unsimplified.
    #[error("tile {tile}: the outline near {near:?} cannot be cut into polygons")]
    #[non_exhaustive]
    Outline {
        /// The tile.
        tile: TileId,
        /// A world point on the outline.
        near: [f64; 3],
    },
    /// The stored form cannot hold the tile.
    #[error("tile {tile}: {source}")]
    #[non_exhaustive]
    Stored {
        /// The tile.
        tile: TileId,
        /// The rule that it breaks.
        source: StoredError,
    },
    /// The navmesh would not take a tile, such as one for another gravity.
    #[error(transparent)]
    Attach(#[from] crate::NavError),
    /// The progress callback asked to stop.
    #[error("the build was cancelled")]
    Cancelled,
}

impl BuildError {
    pub(super) fn setting(
        name: &'static str,
        value: impl std::fmt::Debug,
        rule: impl Into<String>,
    ) -> Self {
        Self::Setting {
            name,
            value: format!("{value:?}"),
            rule: rule.into(),
        }
    }

    pub(super) fn input(place: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Input {
            place: place.into(),
            cause: cause.into(),
        }
    }
}
