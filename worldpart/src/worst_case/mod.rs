//! The most bytes that a client with one observer can hold, for every place, from the index alone.
//!
//! Each figure is an upper bound: it counts every cell that the scheduler may keep for an observer
//! anywhere in that pixel, with its assets and their finer levels once, and with proxies both shown and
//! hidden.

mod breakdown;
mod sweep;

use crate::{CellKey, Channels, FinerLevel, World, WorldError};
pub use breakdown::{AssetShare, Breakdown, CellShare, Share};
use sweep::Claims;

/// The longest side of a map.
const MAX_PIXELS: usize = 8192;
/// With storeys, the world's height is tried in this many bands.
const BANDS: u32 = 32;

/// The client that is asked about.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The data layers that it holds. Default: all of them, which is the worst case.
    pub layers: Option<Vec<String>>,
    /// The name of the only grid that it holds. Default none, for all of them.
    pub grid: Option<String>,
    /// The channels that it takes. Default: all.
    pub channels: Channels,
    /// Its observer's top speed, in metres a second, which adds the cells that it loads ahead and
    /// those that wait out `unload_delay`. Default 0.
    pub speed: f64,
    /// The side of a pixel, in metres. Smaller is tighter and slower. Default: a sixteenth of the
    /// finest cell, or what fits the world into 1,024 pixels.
    pub resolution: Option<f64>,
    /// Leaves out assets' finer levels, which gives the least budget at which no cell is missing.
    /// Default false.
    pub coarsest: bool,
}

/// What [`survey`] found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Survey {
    /// The most bytes anywhere.
    pub worst_bytes: u64,
    /// The middle of the pixel where that is.
    pub worst_at: [f64; 3],
    /// The middle value over all pixels that hold anything.
    pub median_bytes: u64,
    /// The cells held at the worst spot, block by block.
    pub held: Vec<CellKey>,
    /// The finer levels held there.
    pub levels: Vec<FinerLevel>,
    /// The figure for every place.
    pub map: HeatMap,
}

/// Why there is no survey.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SurveyError {
    /// A setting does not suit this world.
    #[error("{key}: {message}")]
    #[non_exhaustive]
    Setting {
        /// The field of [`Settings`].
        key: &'static str,
        /// What is wrong with it.
        message: String,
    },
    /// The index cannot be read.
    #[error(transparent)]
    World(#[from] WorldError),
}

/// Bytes over the XZ plane. No place outside it holds more than the nearest place inside.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HeatMap {
    /// The x and z where the first pixel starts.
    pub corner: [f64; 2],
    /// The side of a pixel, in metres.
    pub pixel: f64,
    /// Pixels along x and along z.
    pub size: [usize; 2],
    /// Row after row.
    pub bytes: Vec<u64>,
}

impl HeatMap {
    /// The bound for an observer at this x and z.
    pub fn at(&self, point: [f64; 2]) -> u64 {
        let [column, row] = [0, 1].map(|axis| {
            let along = (point[axis] - self.corner[axis]) / self.pixel;
            (along as usize).min(self.size[axis].saturating_sub(1))
        });
        self.bytes
            .get(row * self.size[0] + column)
            .copied()
            .unwrap_or(0)
    }
}

/// Works out the map and the worst spot. It reads no cell.
///
/// # Errors
/// If a setting is out of range or names no layer or grid, or the index cannot be read.
pub fn survey(world: &World, settings: &Settings) -> Result<Survey, SurveyError> {
    let refuse = |key, message| Err(SurveyError::Setting { key, message });
    let known: Vec<_> = world.layers().iter().map(|it| &it.name).collect();
    if let Some(name) = settings
        .layers
        .iter()
        .flatten()
        .find(|it| !known.contains(it))
    {
        return refuse(
            "layers",
            format!("there is no layer {name:?}; the world has {known:?}"),
        );
    } else if let Some(name) = &settings.grid
        && !world.grids().iter().any(|it| it.name == *name)
    {
        return refuse("grid", format!("there is no grid {name:?}"));
    } else if !(0.0..=1e6).contains(&settings.speed) {
        return refuse(
            "speed",
            format!("{} is not from 0 to 1000000", settings.speed),
        );
    }
    let claims = Claims::read(world, settings)?;
    let Some(area) = claims.area() else {
        return Ok(Survey::default());
    };
    let sides = [0, 2].map(|axis| area.max[axis] - area.min[axis]);
    let finest = world
        .grids()
        .iter()
        .map(|it| it.cell_size)
        .fold(f64::MAX, f64::min);
    let longest = sides[0].max(sides[1]);
    let pixel = settings
        .resolution
        .unwrap_or((finest / 16.0).max(longest / 1024.0));
    // In whole millimetres, so that the message gives a value that works.
    let least = (1e3 * longest / MAX_PIXELS as f64).ceil().max(1.0) / 1e3;
    if !(least..=1e12).contains(&pixel) {
        return refuse(
            "resolution",
            format!("{pixel} is not {least:.3} m or more, as this world's size needs"),
        );
    }
    let size = sides.map(|side| ((side / pixel).ceil() as usize).max(1));
    let corner = [area.min[0], area.min[2]];
    let mut map = HeatMap {
        corner,
        pixel,
        size,
        bytes: vec![0; size[0] * size[1]],
    };

    let has_storeys = world.grids().iter().any(|it| it.vertical_range.is_some());
    let bands = if has_storeys { BANDS } else { 1 };
    let height =
        |band: u32| area.min[1] + (area.max[1] - area.min[1]) * f64::from(band) / f64::from(bands);
    let mut worst = (0, 0, [area.min[1]; 2]);
    for band in (0..bands).map(|it| [height(it), height(it + 1)]) {
        for (place, bytes) in claims.sweep(&map, band).into_iter().enumerate() {
            map.bytes[place] = map.bytes[place].max(bytes);
            if bytes > worst.0 {
                worst = (bytes, place, band);
            }
        }
    }

    let (worst_bytes, place, band) = worst;
    let spot = [place % size[0], place / size[0]];
    let [x, z] = [0, 1].map(|axis| corner[axis] + (spot[axis] as f64 + 0.5) * pixel);
    let mut held: Vec<_> = map.bytes.iter().copied().filter(|&it| it > 0).collect();
    held.sort_unstable();
    let (cells, levels) = claims.held_at(&map, spot, band);
    Ok(Survey {
        worst_bytes,
        worst_at: [x, band[0].midpoint(band[1]), z],
        median_bytes: held.get(held.len() / 2).copied().unwrap_or(0),
        held: cells,
        levels,
        map,
    })
}
