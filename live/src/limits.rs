//! What one operation may ask for. It needs nothing of the world to check.

use std::ops::RangeInclusive;

use openacre_baker::Fault;
use openacre_baker::source::rules::{self, within};
use openacre_foliage::Id;
use openacre_protocol::edit::{Brush, EditError, ErrorCode, FoliageBrush, Op, Properties, Shape};

use crate::journal::{MOST_IN_A_BATCH, Part, ops_of};
use crate::tool;

/// Of the squares that edits are found by: about that of a cell, and so of the areas that are asked for.
pub(crate) const SPATIAL_HASH_SIDE: f64 = 64.0;
/// The longest side of a shape, the width of a brush, and the most that a stroke lifts, in metres.
const MAX_SIZE: f64 = 512.0;
const MIN_SIZE: f64 = 0.01;
const MAX_ROAD_LENGTH: f64 = 4096.0;
const MAX_TRIANGLES: usize = 20_000;
const MAX_FOLIAGE_RADIUS: f64 = 64.0;
pub(crate) const MAX_TOLERANCE: f64 = 1.0;
/// Of one prop's or entity's properties, as JSON.
const MAX_PROPERTY_BYTES: usize = 64 << 10;
/// Further out, a cut would lose detail that shows.
const COORDINATES: RangeInclusive<f64> = -1e7..=1e7;

/// Refuses an edit for one of its values.
pub(crate) fn refuse(Fault { key, message, .. }: Fault) -> EditError {
    EditError::new(ErrorCode::InvalidValue, format!("{key}: {message}"))
}

/// Refuses a prop or an entity that the world has no cell for.
pub(crate) fn refuse_placing(fault: Fault) -> EditError {
    match &*fault.key {
        "layer" => EditError::new(ErrorCode::NoSuchLayer, fault.message),
        _ => EditError::new(ErrorCode::InvalidValue, fault.message),
    }
}

pub(crate) fn check_name(
    key: &str,
    name: &str,
    lengths: RangeInclusive<usize>,
) -> Result<(), Fault> {
    if lengths.contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    let (least, most) = lengths.into_inner();
    Err(Fault::new(
        key,
        format!("it must be {least} to {most} bytes, with no control characters"),
    ))
}

pub(crate) fn check(op: &Op) -> Result<(), Fault> {
    let Op::Batch { edits } = op else {
        return ops_of(op).iter().try_for_each(check_operation);
    };
    within("edits", &[edits.len()], 1..=MOST_IN_A_BATCH)?;
    let mut operations = edits.iter().enumerate();
    operations.try_for_each(|(index, it)| {
        check_operation(it).map_err(|it| it.within(format!("edits[{index}]")))
    })
}

fn check_operation(op: &Op) -> Result<(), Fault> {
    match op {
        Op::Subtract(carve) | Op::Add(carve) => {
            within("tolerance", carve.tolerance.as_slice(), 0.0..=MAX_TOLERANCE)?;
            check_shape(&carve.shape).map_err(|it| it.within("shape"))
        }
        Op::Raise(sculpt) | Op::Lower(sculpt) => {
            check_brush(&sculpt.brush).and(within("height", &[sculpt.height], 0.0..=MAX_SIZE))
        }
        Op::Flatten(brush) | Op::Smooth(brush) => check_brush(brush),
        Op::Paint(paint) => check_brush(&paint.brush),
        Op::Road(road) => {
            within("points", &[road.points.len()], 2..=1024)?;
            within("points", road.points.as_flattened(), COORDINATES)?;
            let spans = road
                .points
                .windows(2)
                .map(|it| (it[1][0] - it[0][0]).hypot(it[1][2] - it[0][2]));
            within("length", &[spans.sum()], MIN_SIZE..=MAX_ROAD_LENGTH)?;
            within("width", &[road.width], MIN_SIZE..=64.0)?;
            within("shoulder", road.shoulder.as_slice(), 0.0..=64.0)
        }
        Op::Place(place) => {
            check_name("prop", &place.prop, 1..=256)?;
            within("position", &place.position, COORDINATES)?;
            within(
                "scale",
                place.scale.as_slice().as_flattened(),
                -100.0..=100.0,
            )?;
            rules::check_pose(
                place.position,
                place.rotation,
                None,
                place.scale.unwrap_or([1.0; 3]),
            )
        }
        Op::Move(to) => {
            within("position", &to.position, COORDINATES)?;
            rules::check_pose(to.position, to.rotation, None, [1.0; 3])
        }
        // Properties are measured once they are merged with the old ones.
        Op::Remove { .. } | Op::ChangeProp { .. } | Op::RemoveEntity { .. } => Ok(()),
        Op::AddEntity(asked) => {
            check_name("entity", &asked.entity, 1..=256)?;
            check_name("class", &asked.class, 0..=256)?;
            within("position", &asked.position, COORDINATES)?;
            let scale = asked.scale.unwrap_or([1.0; 3]);
            rules::check_pose(asked.position, asked.rotation, None, scale)
        }
        Op::MoveEntity(to) => {
            within("position", &to.position, COORDINATES)?;
            rules::check_pose(to.position, to.rotation, None, [1.0; 3])
        }
        Op::ChangeEntity(asked) => {
            check_name("class", asked.class.as_deref().unwrap_or(""), 0..=256)?;
            rules::check_pose([0.0; 3], None, None, asked.scale.unwrap_or([1.0; 3]))
        }
        Op::RemovePlant { plant } => plant_id(plant).map(drop),
        Op::ReplacePlant(asked) => {
            within(
                "scale",
                asked.scale.as_slice().as_flattened(),
                0.001..=100.0,
            )?;
            plant_id(&asked.plant).map(drop)
        }
        Op::Fracture(fracture) => {
            within("pieces", &[fracture.pieces], 1..=256)?;
            within(
                "impact",
                fracture.impact.as_slice().as_flattened(),
                COORDINATES,
            )
        }
        Op::PaintFoliage(brush) | Op::EraseFoliage(brush) | Op::RegenerateFoliage(brush) => {
            check_foliage_brush(brush)
        }
        _ => Err(Fault::new(
            "op",
            format!("{} cannot be part of a batch", op.name()),
        )),
    }
}

pub(crate) fn plant_id(text: &str) -> Result<Id, Fault> {
    Id::parse(text).ok_or_else(|| Fault::new("plant", "an id is `i` and 16 hex digits"))
}

/// The text of the JSON object `old`, with these keys set, and those that are `null` removed.
pub(crate) fn merged_properties(old: &str, changes: &Properties) -> Result<String, EditError> {
    let mut all: Properties = serde_json::from_str(old).unwrap_or_default();
    for (key, value) in changes {
        match value {
            serde_json::Value::Null => all.remove(key),
            _ => all.insert(key.clone(), value.clone()),
        };
    }
    let mut all = serde_json::Value::from(all);
    // Another crate in the build can make serde_json keep keys in their first order.
    all.sort_all_objects();
    let text = all.to_string();
    if text.len() > MAX_PROPERTY_BYTES.max(old.len()) {
        let message = format!(
            "properties: they would take {} bytes, and the limit is {MAX_PROPERTY_BYTES}",
            text.len()
        );
        return Err(EditError::new(ErrorCode::TooLarge, message));
    }
    Ok(text)
}

/// A snapshot's numbers were worked out from edits within the limits, so they are not far outside them.
pub(crate) fn check_part(part: &Part) -> Result<(), Fault> {
    let numbers = -1e8..=1e8;
    match part {
        Part::Mesh(mesh) => within("bounds", mesh.bounds.as_flattened(), numbers),
        Part::Poses { poses, .. } => poses.iter().try_for_each(|pose| {
            if let Some((transform, anchor)) = &pose.moved_to {
                within("moved_to", transform.as_flattened(), numbers.clone())?;
                within("moved_to", anchor, numbers.clone())?;
            }
            within(
                "added",
                pose.added.as_slice().as_flattened().as_flattened(),
                numbers.clone(),
            )
        }),
        _ => Ok(()),
    }
}

fn check_shape(shape: &Shape) -> Result<(), Fault> {
    let sizes = MIN_SIZE..=MAX_SIZE;
    match shape {
        Shape::Box { min, max } => {
            within("box", [*min, *max].as_flattened(), COORDINATES)?;
            within(
                "box: max less min",
                &[0, 1, 2].map(|axis| max[axis] - min[axis]),
                sizes.clone(),
            )?;
        }
        Shape::Sphere { center, radius } => {
            within("sphere.center", center, COORDINATES)?;
            within("sphere.radius", &[*radius], MIN_SIZE..=MAX_SIZE / 2.0)?;
        }
        Shape::Cylinder { start, end, radius } => {
            within("cylinder", [*start, *end].as_flattened(), COORDINATES)?;
            within("cylinder.radius", &[*radius], MIN_SIZE..=MAX_SIZE / 2.0)?;
            let length = glam::DVec3::from(*start).distance((*end).into());
            within("cylinder: its length", &[length], sizes.clone())?;
        }
        Shape::Mesh {
            positions,
            triangles,
        } => {
            within("mesh.triangles", &[triangles.len()], 4..=MAX_TRIANGLES)?;
            within("mesh.positions", &[positions.len()], 4..=3 * MAX_TRIANGLES)?;
            within("mesh.positions", positions.as_flattened(), COORDINATES)?;
        }
        _ => return Err(Fault::new("", "this kind of shape is not known")),
    }
    let bounds = tool::bounds_of(shape).expect("it has points");
    within("its size", &bounds.size(), sizes)
}

fn check_brush(brush: &Brush) -> Result<(), Fault> {
    within("center", &brush.center, COORDINATES)?;
    within("radius", &[brush.radius], MIN_SIZE..=MAX_SIZE / 2.0)?;
    within("strength", &[brush.strength], 0.0..=1.0)?;
    within("softness", &[brush.softness], 0.0..=1.0)
}

fn check_foliage_brush(brush: &FoliageBrush) -> Result<(), Fault> {
    within("center", &brush.center, COORDINATES)?;
    within("radius", &[brush.radius], MIN_SIZE..=MAX_FOLIAGE_RADIUS)?;
    within("strength", &[brush.strength], 0.0..=1.0)
}
