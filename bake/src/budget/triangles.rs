//! How many triangles a player draws from each place.

use openacre_client::drawing::{Camera, DrawList};
use openacre_worldpart::{LayerState, World};
use rayon::prelude::*;
use serde::Serialize;

use super::Settings;
use crate::resting::client_at;
use crate::{Error, Place, inspect};

/// Above the ground, in metres.
const EYE_HEIGHT: f64 = 2.0;
/// Along the world's longer side. Each takes a client's first load.
const USUAL_SAMPLES: f64 = 16.0;
const MOST_SAMPLES: f64 = 256.0;

/// What [`survey_triangles`] found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TriangleReport {
    /// The most from any of the eyes.
    pub worst: u64,
    /// That eye.
    pub worst_at: [f64; 3],
    /// The middle value over all the eyes that draw anything.
    pub median: u64,
    /// The x and z where the first square starts. Each square has an eye over its middle.
    #[serde(skip)]
    pub corner: [f64; 2],
    /// The side of a square, in metres.
    #[serde(skip)]
    pub pixel: f64,
    /// Squares along x and along z.
    #[serde(skip)]
    pub size: [usize; 2],
    /// The figure of each square, row after row.
    #[serde(skip)]
    pub triangles: Vec<u64>,
}

/// Counts what a default `DrawList` gives in every direction, grass aside, for a client at rest 2 m above
/// the ground at each point of a lattice. Between the points there may be more. Of `settings`, only the
/// layers and the resolution count.
///
/// # Errors
/// If the resolution gives more than 256 points a side, a layer is unknown, or the world cannot be read.
pub fn survey_triangles(world: &World, settings: &Settings) -> Result<TriangleReport, Error> {
    let _span = tracing::info_span!("triangles").entered();
    let Some(bounds) = world.bounds() else {
        return Ok(TriangleReport::default());
    };
    let [width, _, depth] = bounds.size();
    let pixel = (settings.resolution).unwrap_or((width.max(depth) / USUAL_SAMPLES).max(1.0));
    if !(pixel > 0.0 && width.max(depth) / pixel <= MOST_SAMPLES) {
        let mut place = Place::default();
        "resolution".clone_into(&mut place.key);
        let least = (width.max(depth) / MOST_SAMPLES).ceil();
        let message = format!(
            "triangles are counted at most {MOST_SAMPLES} times a side, so give {least} or more"
        );
        return Err(Error::input(place, message));
    }
    let size = [width, depth].map(|side| ((side / pixel).ceil() as usize).max(1));
    let corner = [0, 1].map(|axis| bounds.center()[2 * axis] - size[axis] as f64 * pixel / 2.0);
    let all = || Vec::from_iter(world.layers().iter().map(|it| it.name.clone()));
    let (all, held) = (all(), settings.layers.clone().unwrap_or_else(all));
    let layers = (all.iter().map(|it| (&**it, LayerState::Unloaded)))
        .chain(held.iter().map(|it| (&**it, LayerState::Active)));
    let layers = Vec::from_iter(layers);

    let count_at = |place: usize| {
        let square = [place % size[0], place / size[0]];
        let [x, z] = [0, 1].map(|axis| corner[axis] + (square[axis] as f64 + 0.5) * pixel);
        let ground = inspect::ground_at(world, [x, z])?.map_or(bounds.min[1], |it| it.position[1]);
        let (eye, mut list) = ([x, ground + EYE_HEIGHT, z], DrawList::default());
        list.settings.tufts_per_update = 0;
        (list.update(
            &client_at(world, eye, 1.0, &layers)?,
            &Camera::all_round(eye),
            0.0,
        ))
        .map_err(|it| Error::cell(it.cell, it.cause))?;
        Ok((list.triangles(), eye))
    };
    let counts: Vec<_> = (0..size[0] * size[1])
        .into_par_iter()
        .map(count_at)
        .collect();
    let counts = counts.into_iter().collect::<Result<Vec<_>, Error>>()?;
    let &(worst, worst_at) = counts
        .iter()
        .max_by_key(|it| it.0)
        .expect("there is a square");
    let triangles = Vec::from_iter(counts.iter().map(|it| it.0));
    let mut sorted = Vec::from_iter(triangles.iter().copied().filter(|&it| it > 0));
    sorted.sort_unstable();
    Ok(TriangleReport {
        worst,
        worst_at,
        median: sorted.get(sorted.len() / 2).copied().unwrap_or(0),
        corner,
        pixel,
        size,
        triangles,
    })
}
