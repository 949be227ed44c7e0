//! The most bytes that a client with one observer can hold, what they are spent on, and the triangles
//! that it draws.
//!
//! [`worst_case`] says what the figures mean.

mod blame;
mod triangles;
mod users;

use openacre_worldpart::World;
use openacre_worldpart::worst_case::{self, SurveyError};
use serde::Serialize;

use crate::{Error, Place};
pub use triangles::{TriangleReport, survey_triangles};
pub use worst_case::{AssetShare, CellShare, HeatMap, Settings, Share};

/// What [`survey`] found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The most bytes anywhere.
    pub worst_bytes: u64,
    /// The middle of the pixel where that is.
    pub worst_at: [f64; 3],
    /// The middle value over all pixels that hold anything.
    pub median_bytes: u64,
    /// The cells held at the worst spot, by grid, level and layer; largest first.
    pub shares: Vec<Share>,
    /// The ten largest of those cells.
    pub cells: Vec<CellShare>,
    /// The assets held there, largest first.
    pub assets: Vec<AssetShare>,
    /// The figure for every place.
    #[serde(skip)]
    pub map: HeatMap,
}

/// Works out the map, the worst spot, and what is to blame there. Only for that blame are any
/// cells read.
///
/// # Errors
/// If a setting is out of range or names no layer, or the world cannot be read.
pub fn survey(world: &World, settings: &Settings) -> Result<Report, Error> {
    let _span = tracing::info_span!("budget").entered();
    let found = worst_case::survey(world, settings).map_err(|error| match error {
        SurveyError::World(cause) => cause.into(),
        SurveyError::Setting { key, message, .. } => {
            let mut place = Place::default();
            place.key = key.to_owned();
            Error::input(place, message)
        }
        other => Error::input(Place::default(), other),
    })?;
    let mut parts = found.breakdown(world, settings.channels)?;
    blame::name(&mut parts.assets, world, settings.channels, &found.held)?;
    Ok(Report {
        worst_bytes: found.worst_bytes,
        worst_at: found.worst_at,
        median_bytes: found.median_bytes,
        shares: parts.shares,
        cells: parts.cells,
        assets: parts.assets,
        map: found.map,
    })
}
