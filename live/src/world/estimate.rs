//! Refuses an edit whose operations are each within their limits, but would together take too much
//! memory. Only new edits are estimated: what a journal holds always applies.

use std::collections::BTreeSet;
use std::f64::consts::PI;

use openacre_baker::terrain::Terrain;
use openacre_foliage::Species;
use openacre_protocol::edit::{EditError, ErrorCode, Op, Piece};

use crate::foliage::region_of;
use crate::journal::{Operation, Outcome};
use crate::terrain::{Stroke, area_of_disk, cells_under, samples_in};

/// More would not fit in one record of the journal.
const MAX_PLANTS_CHANGED: f64 = 300_000.0;
/// Rules thin what is scattered, so far fewer of these may exist.
const MAX_PLANTS_UNDER_BRUSHES: f64 = 1_000_000.0;
/// All in the box round an operation are scattered, to find those under it.
const MAX_PLANTS_SCATTERED: f64 = 8_000_000.0;
const MAX_SAMPLES_SMOOTHED: f64 = 16_000_000.0;
const MAX_SAMPLES_TOUCHED: f64 = 32_000_000.0;
/// Of what an edit has worked out: its outcomes, and the pieces of what it broke.
pub(crate) const MAX_RESULT_BYTES: usize = 64 << 20;

/// The scatter covers a little over half the terrain with disks as wide as the spacing.
const PLANTS_PER_SQUARE_SPACING: f64 = 0.7;

fn at_most(count: f64, limit: f64, what: &str) -> Result<(), EditError> {
    if count <= limit {
        return Ok(());
    }
    Err(EditError::new(
        ErrorCode::TooLarge,
        format!(
            "it would {}, and the limit for one edit is {limit}; make it smaller, or split it",
            what.replace("{}", &format!("about {count:.0}"))
        ),
    ))
}

/// The plants that these operations may add, change or look at.
pub(super) fn check_plants(operations: &[Op], species: &[Species]) -> Result<(), EditError> {
    let density = |name: Option<&String>| -> f64 {
        let chosen = (species.iter()).filter(|it| name.is_none_or(|name| *name == it.name));
        let spacings = chosen.filter_map(Species::least_distance);
        spacings
            .map(|it| PLANTS_PER_SQUARE_SPACING / (it * it))
            .sum()
    };
    let (mut painted, mut under_brushes) = (0.0, 0.0);
    for op in operations {
        let Some(region) = region_of(Operation::proposed(op))? else {
            continue;
        };
        let [width, depth] =
            [0, 1].map(|axis| region.bounds().max[axis] - region.bounds().min[axis]);
        at_most(
            width * depth * density(None),
            MAX_PLANTS_SCATTERED,
            "scatter {} plants",
        )?;
        match op {
            Op::PaintFoliage(it) => {
                painted += PI * it.radius.powi(2) * it.strength * density(it.foliage.as_ref());
            }
            Op::EraseFoliage(it) | Op::RegenerateFoliage(it) => {
                under_brushes += PI * it.radius.powi(2) * density(it.foliage.as_ref());
            }
            Op::Road(road) => {
                let spans = road.points.windows(2);
                let length: f64 = spans
                    .map(|it| (it[1][0] - it[0][0]).hypot(it[1][2] - it[0][2]))
                    .sum();
                under_brushes += length * road.width * density(None);
            }
            _ => {}
        }
    }
    at_most(painted, MAX_PLANTS_CHANGED, "paint {} plants")?;
    at_most(under_brushes, MAX_PLANTS_UNDER_BRUSHES, "cover {} plants")
}

/// The heights that smoothing would store, and the cells of terrain that would be held at once.
pub(super) fn check_terrain<'a>(
    operations: impl Iterator<Item = Operation<'a>>,
    terrain: &Terrain<'_>,
) -> Result<(), EditError> {
    let sample_area = terrain.axes[0].spacing * terrain.axes[1].spacing;
    let (mut smoothed, mut cells) = (0.0, BTreeSet::new());
    for operation in operations {
        let areas = if let Op::Smooth(brush) = operation.op {
            smoothed += (2.0 * brush.radius).powi(2) / sample_area;
            vec![area_of_disk(brush.center, brush.radius)]
        } else {
            // An operation that is at fault says so when its turn comes.
            let stroke = Stroke::of(operation, Some(terrain)).ok().flatten();
            stroke.map_or_else(Vec::new, |it| it.areas())
        };
        cells.extend(areas.into_iter().flat_map(|it| cells_under(terrain, it)));
    }
    let touched = samples_in(cells.iter(), terrain) as f64;
    at_most(
        touched,
        MAX_SAMPLES_TOUCHED,
        "touch cells with {} samples of terrain",
    )?;
    at_most(
        smoothed,
        MAX_SAMPLES_SMOOTHED,
        "smooth {} samples of terrain",
    )
}

/// About the bytes of an operation's outcome in the journal, and of its pieces in the answer.
pub(super) fn result_bytes(outcome: &Outcome, pieces: &[Piece]) -> usize {
    const BYTES_PER_PLANT: usize = 200;
    // A vertex has a position, a normal and UVs; a triangle, three corners and a material. A shift is
    // about two characters of JSON.
    let shifts = outcome.shifts.as_ref().map_or(0, |it| it.len());
    let meshes = pieces
        .iter()
        .map(|it| 32 * it.positions.len() + 16 * it.triangles.len());
    BYTES_PER_PLANT * outcome.plants.len() + 2 * shifts + meshes.sum::<usize>()
}
