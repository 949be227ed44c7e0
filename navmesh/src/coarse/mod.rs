//! The coarse level of planning: over attached tiles, and over summaries of tiles that are not loaded.

mod cell;
mod field;
mod graph;
mod ground;
mod joins;
mod landmarks;
mod regions;
mod samples;
mod standing;
mod summarise;
mod summary;
mod sweeps;
mod table;
mod tables;

pub use graph::CoarseGraph;
pub use summary::TileSummary;

pub(crate) use field::{Estimate, Field, Graph, Leg};
pub(crate) use graph::RegionGraph;
pub(crate) use samples::{NO_POLYGON, Sample};
pub(crate) use table::Flows;
pub(crate) use tables::{TableCache, TileGraph};
