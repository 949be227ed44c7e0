//! What an edit does to the terrain at each point. A stroke reads nothing but that point, so each
//! cell can be edited alone, and neighbours still agree along their border.

use glam::{DVec2, DVec3, Vec3Swizzles};
use openacre_baker::props::area_under;
use openacre_baker::terrain::Terrain;
use openacre_foliage::Area;
use openacre_protocol::edit::{Brush, EditError, ErrorCode, Op, Road, Surfaces};

use super::samples::{BORDER_CLEARANCE, CellAreas, cells_under, samples_in, widen};
use crate::journal::{HeightShifts, Operation};
use crate::tool::Tool;

/// A smoothing stroke is stored as at most this many shifts a side.
const MAX_SHIFTS: f64 = 128.0;
/// One stroke may not ask for more work than this many samples take.
const MAX_SAMPLES: usize = 1 << 23;

/// One of the terrain's paint layers; `None` is its base material.
pub(crate) type Paint = Option<usize>;

pub(crate) enum Stroke {
    /// With the paint of the new faces, if they have one of their own.
    Cut(Tool, Option<Paint>),
    Raise(Brush, f64),
    Flatten(Brush),
    Shift(HeightShifts),
    Paint(Brush, Paint),
    Road(RoadPath),
}

/// A road's curve, as short straight segments.
pub(crate) struct RoadPath {
    line: Vec<DVec3>,
    half_width: f64,
    shoulder: f64,
    paint: Option<Paint>,
}

/// 1 up to `full`, then falling smoothly to 0 over `fade`.
fn falloff(distance: f64, full: f64, fade: f64) -> f64 {
    let left = ((full + fade - distance) / fade.max(1e-9)).clamp(0.0, 1.0);
    left * left * (3.0 - 2.0 * left)
}

fn weight(brush: &Brush, at: [f64; 2]) -> f64 {
    let (distance, fade) = (
        DVec3::from(brush.center).xz().distance(at.into()),
        brush.radius * brush.softness,
    );
    brush.strength * falloff(distance, brush.radius - fade, fade)
}

/// The rectangle round a disk.
pub(crate) fn area_of_disk([x, _, z]: [f64; 3], radius: f64) -> Area {
    Area::new([x, z], [x, z]).grown(radius)
}

fn paint_named(name: &str, terrain: &Terrain<'_>) -> Result<Paint, EditError> {
    let names = || terrain.layers.iter().map(|it| it.name);
    match names().position(|it| it == name) {
        None if !name.is_empty() => Err(EditError::new(
            ErrorCode::NoSuchPaint,
            format!(
                "paint: the terrain has no layer {name:?}; it has {:?}",
                names().collect::<Vec<_>>()
            ),
        )),
        paint => Ok(paint),
    }
}

impl Stroke {
    /// `None` if the operation leaves the terrain alone.
    pub(crate) fn of(
        operation: Operation<'_>,
        terrain: Option<&Terrain<'_>>,
    ) -> Result<Option<Self>, EditError> {
        let has_terrain = terrain.is_some();
        let terrain = || {
            terrain.ok_or_else(|| {
                EditError::new(ErrorCode::NotApplicable, "the world has no [terrain]")
            })
        };
        let paint = |name: &String| paint_named(name, terrain()?);
        let stroke = match operation.op {
            Op::Subtract(carve) | Op::Add(carve) => {
                let is_union = matches!(operation.op, Op::Add(_));
                return match (&carve.prop, carve.only) {
                    (Some(_), Some(Surfaces::Terrain)) => Err(EditError::new(
                        ErrorCode::InvalidValue,
                        "give `prop`, or `only` the terrain, not both",
                    )),
                    (None, Some(Surfaces::Props)) if is_union => Err(EditError::new(
                        ErrorCode::InvalidValue,
                        "name the `prop` to add to",
                    )),
                    (Some(_), _) | (None, Some(Surfaces::Props)) => Ok(None),
                    (None, None) if !has_terrain && !is_union => Ok(None),
                    (None, _) => {
                        let paint = terrain().and(carve.paint.as_ref().map(paint).transpose())?;
                        Ok(Tool::of(operation).map(|tool| Self::Cut(tool, paint)))
                    }
                };
            }
            Op::Raise(sculpt) => Self::Raise(sculpt.brush.clone(), sculpt.height),
            Op::Lower(sculpt) => Self::Raise(sculpt.brush.clone(), -sculpt.height),
            Op::Flatten(brush) => Self::Flatten(brush.clone()),
            Op::Smooth(_) => Self::Shift(operation.outcome.shifts.clone().unwrap_or_default()),
            Op::Paint(it) => Self::Paint(it.brush.clone(), paint(&it.paint)?),
            Op::Road(road) => Self::Road(RoadPath::new(
                road,
                road.paint.as_ref().map(paint).transpose()?,
            )),
            _ => return Ok(None),
        };
        if terrain()?.height_scale == 0.0 && !matches!(stroke, Self::Paint(..)) {
            return Err(EditError::new(
                ErrorCode::NotApplicable,
                "the terrain's height_scale is 0, so it cannot be shaped",
            ));
        }
        Ok(Some(stroke))
    }

    /// The cells that it reaches.
    pub(crate) fn cell_areas(&self, terrain: &Terrain<'_>) -> Result<CellAreas, EditError> {
        let mut cells = CellAreas::new();
        for area in self.areas() {
            cells_under(terrain, area).for_each(|square| widen(&mut cells, square, area));
        }
        if samples_in(cells.keys(), terrain) > MAX_SAMPLES {
            return Err(EditError::new(
                ErrorCode::TooLarge,
                format!(
                    "it covers cells with over {MAX_SAMPLES} samples of terrain; make it smaller"
                ),
            ));
        }
        Ok(cells)
    }

    /// Rectangles outside which it does nothing.
    pub(crate) fn areas(&self) -> Vec<Area> {
        match self {
            Self::Cut(tool, _) => vec![area_under(tool.bounds).grown(2.0 * BORDER_CLEARANCE)],
            Self::Raise(brush, _) | Self::Flatten(brush) | Self::Paint(brush, _) => {
                vec![area_of_disk(brush.center, brush.radius)]
            }
            Self::Shift(shifts) => vec![shifts.area()],
            Self::Road(road) => road.line.windows(2).map(|it| road.area_of(it)).collect(),
        }
    }

    /// The new height and the share of paint at each point of `area`, given its height now.
    pub(crate) fn effect_in(&self, area: Area) -> impl Fn([f64; 2], f64) -> (f64, f64) {
        let segments: Vec<_> = match self {
            Self::Road(road) => road
                .line
                .windows(2)
                .filter(|it| road.area_of(it).overlap(&area).is_some())
                .collect(),
            _ => Vec::new(),
        };
        move |at, y| match self {
            Self::Cut(..) => (y, 0.0),
            Self::Raise(brush, height) => (y + height * weight(brush, at), 0.0),
            Self::Flatten(brush) => (y + (brush.center[1] - y) * weight(brush, at), 0.0),
            Self::Shift(shifts) => (y + shifts.at(at), 0.0),
            Self::Paint(brush, _) => (y, weight(brush, at)),
            Self::Road(road) => road.grade(&segments, at.into(), y),
        }
    }

    /// What it paints with, if it paints.
    pub(crate) fn paint(&self) -> Option<Paint> {
        match self {
            Self::Paint(_, paint) => Some(*paint),
            Self::Road(road) => road.paint,
            _ => None,
        }
    }
}

impl RoadPath {
    pub(crate) fn new(road: &Road, paint: Option<Paint>) -> Self {
        let line = openacre_mesh_core::curve_through(&road.points);
        Self {
            line: line.into_iter().map(DVec3::from).collect(),
            half_width: road.width / 2.0,
            shoulder: road.shoulder.unwrap_or(road.width),
            paint,
        }
    }

    /// Its middle, seen from above.
    pub(crate) fn center_line(&self) -> Vec<[f64; 2]> {
        self.line.iter().map(|it| it.xz().into()).collect()
    }

    fn area_of(&self, segment: &[DVec3]) -> Area {
        Area::new(segment[0].xz().into(), segment[1].xz().into())
            .grown(self.half_width + self.shoulder)
    }

    /// The new height and the share of paint at a point whose height is `y`.
    fn grade(&self, segments: &[&[DVec3]], at: DVec2, y: f64) -> (f64, f64) {
        let nearest = segments.iter().map(|segment| {
            let (start, along) = (segment[0].xz(), (segment[1] - segment[0]).xz());
            let share =
                ((at - start).dot(along) / along.length_squared().max(1e-18)).clamp(0.0, 1.0);
            (
                at.distance(start + along * share),
                segment[0].y + (segment[1].y - segment[0].y) * share,
            )
        });
        let Some((distance, level)) = nearest.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            return (y, 0.0);
        };
        // The paint ends well inside the shoulder, so that the bank keeps its own.
        let paint = falloff(distance, self.half_width, self.shoulder / 3.0);
        (
            y + (level - y) * falloff(distance, self.half_width, self.shoulder),
            paint,
        )
    }
}

/// The shifts that bring each point under `brush` towards the mean of those round it.
pub(crate) fn smoothing(brush: &Brush, terrain: &Terrain<'_>) -> HeightShifts {
    let area = area_of_disk(brush.center, brush.radius);
    let step = terrain
        .axes
        .each_ref()
        .map(|it| it.spacing * (2.0 * brush.radius / MAX_SHIFTS / it.spacing).ceil());
    let corner = [0, 1].map(|axis| {
        let origin = terrain.axes[axis].origin;
        origin + ((area.min[axis] - origin) / step[axis]).floor() * step[axis]
    });
    let [columns, rows] =
        [0, 1].map(|axis| ((area.max[axis] - corner[axis]) / step[axis]) as i32 + 2);
    let point = |column: i32, row: i32| {
        [
            corner[0] + f64::from(column) * step[0],
            corner[1] + f64::from(row) * step[1],
        ]
    };
    let height = |[x, z]: [f64; 2]| terrain.height_at(x, z);
    let shift = |column, row| {
        let own = height(point(column, row))?;
        let round =
            (0..9).map(|it| height(point(column + it % 3 - 1, row + it / 3 - 1)).unwrap_or(own));
        Some(
            ((round.sum::<f64>() / 9.0 - own) * weight(brush, point(column, row)) * 1000.0).round()
                as i32,
        )
    };
    let rows = (0..rows).map(|row| {
        (0..columns)
            .map(|column| shift(column, row).unwrap_or(0))
            .collect()
    });
    HeightShifts {
        corner,
        step,
        rows: rows.collect(),
    }
}
