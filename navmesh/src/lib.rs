//! Navigation meshes for flat worlds and planets: build, query and crowds.
//!
//! A [`NavMesh`] is a set of [`Tile`]s, which come from the `build` module, from a file, or from your
//! own polygons through [`tile::TileData`]. Tiles are read in place, and can be attached, replaced
//! and detached at any time. Queries take `&self` and a [`Scratch`], and allocate nothing once warm.
//!
//! ```
//! # #[cfg(feature = "build")] {
//! use openacre_navmesh::build::{Geometry, Settings, build};
//! use openacre_navmesh::{NavMesh, PathOptions, Scratch};
//!
//! // A floor 20 m square, and a wall most of the way across it.
//! let floor = [[0.0, 0.0, 0.0], [0.0, 0.0, 20.0], [20.0, 0.0, 20.0], [20.0, 0.0, 0.0]];
//! let wall = [[10.0, 0.0, 0.0], [10.0, 3.0, 0.0], [10.0, 3.0, 15.0], [10.0, 0.0, 15.0]];
//! let mut geometry = Geometry::new();
//! geometry.add_triangles(&floor, &[[0, 1, 2], [0, 2, 3]])?;
//! geometry.add_triangles(&wall, &[[0, 1, 2], [0, 2, 3]])?;
//! let file = build(&geometry, &Settings::default())?.to_bytes()?;
//!
//! let mesh = NavMesh::from_bytes(file)?;
//! let (options, mut scratch) = (PathOptions::default(), Scratch::new());
//! let start = mesh.nearest([5.0, 0.0, 5.0], 2.0, &options.filter).ok_or("no floor")?;
//! let end = mesh.nearest([15.0, 0.0, 5.0], 2.0, &options.filter).ok_or("no floor")?;
//! let path = mesh.find_path(start, end, &options, &mut scratch)?;
//! assert!(path.is_complete());
//! assert!(path.points().iter().any(|point| point[2] > 15.5));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A level in a model file needs no other dependency:
//!
//! ```
//! # #[cfg(all(feature = "build", feature = "formats"))] {
//! use openacre_navmesh::build::{Geometry, Settings, build};
//! use openacre_navmesh::mesh_core::formats;
//!
//! # let folder = tempfile::tempdir()?;
//! # let level_obj = folder.path().join("level.obj");
//! # std::fs::write(&level_obj, "v 0 0 0\nv 0 0 9\nv 9 0 9\nv 9 0 0\nf 1 2 3 4\n")?;
//! let level = formats::read(&level_obj)?;
//! let mut geometry = Geometry::new();
//! // Every material is area type 0.
//! geometry.add_scene(&level, |_| 0)?;
//! let mesh = build(&geometry, &Settings::default())?;
//! assert!(mesh.polygon_count() > 0);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Corridor`] keeps one agent's path good as things move, and a [`Crowd`] steers many. A
//! [`CoarseGraph`] plans through tiles that are not loaded, and says which are needed.
//!
//! [`Obstacles`] cuts shapes out of any tiles, and [`ActiveTiles`] follows a world's cells and data layers.
//!
//! Building fails with a `BuildError`, and all else with a [`NavError`] or a [`StoredError`]. "No way
//! there" is an [`Outcome`], not an error. There are [`tile::AREA_TYPES`] area types, and a path has no
//! limit on its length.
//!
//! | Feature | Adds |
//! |---|---|
//! | `build` (default) | The `build` module. A game that only queries does not need it |
//! | `parallel` (default) | Builds tiles on the current rayon pool |
//! | `threads` (with `parallel`) | Updates crowds, and prepares costs, on the current rayon pool |
//! | `detour` (default) | Export to Detour's tile format |
//! | `draw` (default) | Coloured meshes of navmeshes, paths and build stages |
//! | `formats` (default) | `mesh_core::formats`, which reads OBJ, glTF, GLB, PLY and STL |
//! | `serde`, `schema` | `Serialize`, `Deserialize` and `JsonSchema` for the build's settings |

#[cfg(feature = "build")]
pub mod build;
mod carve;
mod coarse;
mod corridor;
mod crowd;
#[cfg(feature = "detour")]
pub mod detour;
#[cfg(feature = "draw")]
pub mod draw;
mod error;
mod gravity;
mod layers;
mod mesh;
mod query;
mod shape;
mod shelf;
mod space;
pub mod tile;
mod triangulation;

pub use carve::{ObstacleId, Obstacles};
pub use coarse::{CoarseGraph, TileSummary};
pub use corridor::{Corner, Corridor};
pub use crowd::{Activity, Agent, AgentId, Crowd, Walker};
pub use error::NavError;
pub use gravity::Gravity;
pub use layers::{ActiveTiles, CellTiles};
pub use mesh::{Location, NavMesh, PolygonInfo, PolygonRef};
pub use openacre_mesh_core as mesh_core;
pub use openacre_sections::StoredError;
pub use query::{
    CoarseRoute, Filter, Hit, LinkCrossing, Outcome, Path, PathOptions, Planning, Scratch, Walk,
    Wall,
};
pub use shape::Shape;
pub use tile::{Tile, TileId};
