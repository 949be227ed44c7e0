//! The height of a baked world's terrain at one place.

use openacre_baker::cell::{BakedCell, blocks_near};
use openacre_worldpart::World;
use serde::Serialize;

use crate::Error;

/// Stored positions are `f32`, so a cell's bounds may stop just short of the terrain's edge.
const REACH: f64 = 0.001;

/// A point on the terrain.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ground {
    /// In world space.
    pub position: [f64; 3],
    /// The id of the cell that holds it.
    pub cell: String,
}

/// The highest terrain at this x and z, at full detail and as edits have left it. Props do not count.
/// `None` off the terrain or in a hole.
///
/// # Errors
/// If the index or a cell there cannot be read.
pub fn ground_at(world: &World, [x, z]: [f64; 2]) -> Result<Option<Ground>, Error> {
    let (point, mut found) = ([x, 0.0, z], Vec::new());
    for id in blocks_near(world, point, REACH)? {
        let block = world.block(id)?;
        for entry in (block.cells()).filter(|it| it.bounds().horizontal_distance(point) <= REACH) {
            let cell = BakedCell::read(world, entry.key(), entry.extent())?;
            let (origin, patch) = (cell.view().origin(), cell.drawing()?.terrain);
            let height =
                patch.and_then(|it| it.height_at((x - origin[0]) as f32, (z - origin[2]) as f32));
            found.extend(height.map(|y| Ground {
                position: [x, origin[1] + f64::from(y), z],
                cell: cell.id.clone(),
            }));
        }
    }
    Ok((found.into_iter()).max_by(|a, b| a.position[1].total_cmp(&b.position[1])))
}
