//! A world's heightmap, as a bake reads it.

use serde::Serialize;

use crate::cache::Cache;
use crate::error::{Error, Fault};
use crate::source::{Reader, WorldSource, rules};

/// A terrain's heights before any edit, with its tiles joined, its voids filled and its window cut.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Heightmap {
    /// Samples along x and along z.
    pub samples: [usize; 2],
    /// Metres between columns and between rows. `None` if neither the terrain nor its file says,
    /// which a bake refuses.
    pub spacing: Option<[f64; 2]>,
    /// Metres from the first sample to the last, along x and along z.
    pub size: Option<[f64; 2]>,
    /// The lowest and the highest stored value.
    pub stored_range: [f64; 2],
    /// Metres for each stored unit.
    pub height_scale: f64,
    /// Whether that is 1 only because neither the terrain nor its file gives a unit.
    pub unitless: bool,
    /// The y of the stored value 0: the file's offset and the terrain's together.
    pub height_offset: f64,
    /// The lowest and the highest y, in metres.
    pub height_range: [f64; 2],
}

/// Reads the heights of the world's terrain, if it has any, and none of its other files.
///
/// # Errors
/// If a key is out of range, or the heights cannot be read.
pub fn heightmap(source: &WorldSource) -> Result<Option<Heightmap>, Error> {
    rules::check(source).map_err(|fault| source.explain(fault))?;
    let Some(terrain) = &source.terrain else {
        return Ok(None);
    };
    let explain = |fault: Fault| source.explain(fault.within("terrain"));
    let field = terrain
        .read_heights(&Reader::new(source, Cache::default(), None))
        .map_err(explain)?;
    let (samples, spacing) = ([field.columns(), field.rows()], terrain.spacing_of(&field));
    // The stored range is what a user needs to see in order to choose a scale.
    let unitless = terrain.assumes_metres(&field);
    let height_scale = if unitless {
        1.0
    } else {
        terrain.height_scale_of(&field).map_err(explain)?
    };
    let height_offset = terrain.height_offset_of(&field);
    let stored_range = field.range().map(f64::from);
    // A negative scale turns the range over.
    let [a, b] = stored_range.map(|value| value * height_scale + height_offset);
    Ok(Some(Heightmap {
        samples,
        spacing,
        size: spacing.map(|it| [0, 1].map(|axis| (samples[axis] - 1) as f64 * it[axis])),
        stored_range,
        height_scale,
        unitless,
        height_offset,
        height_range: [a.min(b), a.max(b)],
    }))
}
