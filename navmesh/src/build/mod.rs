//! Builds navmeshes from triangles and heightfields.
//!
//! Put the input in a [`Geometry`], and call [`build`]. A [`Builder`] makes single tiles on a
//! [`Lattice`], or runs one [`Stage`] at a time.
//!
//! ```
//! use openacre_navmesh::build::{Geometry, Settings, build};
//!
//! let corners = [[0.0, 0.0, 0.0], [0.0, 0.0, 20.0], [20.0, 0.0, 20.0], [20.0, 0.0, 0.0]];
//! let mut geometry = Geometry::new();
//! geometry.add_triangles(&corners, &[[0, 1, 2], [0, 2, 3]])?;
//!
//! let mut settings = Settings::default();
//! settings.agent_radius = 0.4;
//! let mesh = build(&geometry, &settings)?;
//! assert!(mesh.nearest([10.0, 0.0, 10.0], 0.1, &Default::default()).is_some());
//! # Ok::<(), openacre_navmesh::build::BuildError>(())
//! ```

mod bins;
mod builder;
mod chart;
mod closed;
mod contours;
mod detail;
mod erosion;
mod error;
mod floors;
mod geometry;
mod inspect;
mod lattice;
mod leaps;
mod polygons;
mod rasterize;
mod reach;
mod regions;
mod settings;
mod shells;
mod solid;
mod stages;
mod straighten;
mod sweep;
mod treads;
mod variants;
mod volume;
mod voxels;
mod window;

pub use builder::{Builder, build, build_each};
pub use error::BuildError;
pub use geometry::{Geometry, Link, Model, Terrain};
pub use inspect::{FloorCell, FloorKind, Outline, SolidSpan};
pub use lattice::Lattice;
pub use settings::{Partition, Settings};
pub use stages::{Scratch, Stage, TileBuild};

pub use crate::{ObstacleId, Obstacles, Shape};

/// The area type of what is solid, but never walked on. Walkable types run from 0 to 63.
pub const UNWALKABLE: u8 = u8::MAX;

/// The flag of every built polygon.
pub const WALK: u16 = 1;
/// The flag of a link that was found down from a ledge.
pub const DROP: u16 = 2;
/// The flag of a link that was found across a gap.
pub const JUMP: u16 = 4;
/// The flag of a link that was found up a wall.
pub const CLIMB: u16 = 8;
