//! What an edit does to the ground at each point. A stroke reads nothing but that point, so each
//! cell can be worked alone, and neighbours still agree along their border.

use glam::{DVec2, DVec3, Vec3Swizzles};
use openacre_foliage::Area;
use openacre_protocol::edit::{Brush, Op, Road, Surfaces};
use serde::{Deserialize, Serialize};

use super::part::Part;
use super::tile::BORDER_CLEARANCE;
use super::tool::Tool;
use crate::baking::ground::Ground;

/// A smoothing stroke is stored as at most this many shifts a side.
const MAX_SHIFTS: f64 = 128.0;

/// One of the terrain's paint layers; `None` is its own material.
pub(super) type Coat = Option<usize>;

pub(super) enum Stroke {
    /// With the coat of the new faces, if they have one of their own.
    Cut(Tool, Option<Coat>),
    Lift(Brush, f64),
    Flatten(Brush),
    Shift(Shifts),
    Paint(Brush, Coat),
    Pave(Way),
}

/// What smoothing came to when it was done. Storing that spares each cell from reading its neighbours.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Shifts {
    corner: [f64; 2],
    step: [f64; 2],
    /// Row by row, in millimetres.
    rows: Vec<Vec<i32>>,
}

pub(super) struct Way {
    line: Vec<DVec3>,
    half_width: f64,
    shoulder: f64,
    coat: Option<Coat>,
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

pub(super) fn disk([x, _, z]: [f64; 3], radius: f64) -> Area {
    Area::new([x, z], [x, z]).grown(radius)
}

fn coat_named(name: &str, ground: &Ground<'_>) -> Result<Coat, String> {
    let names = || ground.layers.iter().map(|it| it.name);
    match names().position(|it| it == name) {
        None if !name.is_empty() => Err(format!(
            "paint: the terrain has no layer {name:?}; it has {:?}",
            names().collect::<Vec<_>>()
        )),
        coat => Ok(coat),
    }
}

impl Stroke {
    /// `None` if the part leaves the ground alone.
    pub(super) fn of(part: Part<'_>, ground: Option<&Ground<'_>>) -> Result<Option<Self>, String> {
        let terrain = || ground.ok_or_else(|| "the world has no [terrain]".to_owned());
        let coat = |name: &String| coat_named(name, terrain()?);
        let stroke = match part.op {
            Op::Subtract(carve) | Op::Add(carve) => {
                let is_union = matches!(part.op, Op::Add(_));
                return match (&carve.prop, carve.only) {
                    (Some(_), Some(Surfaces::Terrain)) => {
                        Err("give `prop`, or `only` the terrain, not both".into())
                    }
                    (None, Some(Surfaces::Props)) if is_union => {
                        Err("name the `prop` to add to".into())
                    }
                    (Some(_), _) | (None, Some(Surfaces::Props)) => Ok(None),
                    (None, None) if ground.is_none() && !is_union => Ok(None),
                    (None, _) => {
                        let coat = terrain().and(carve.paint.as_ref().map(coat).transpose())?;
                        Ok(Tool::of(part.op).map(|tool| Self::Cut(tool, coat)))
                    }
                };
            }
            Op::Raise(sculpt) => Self::Lift(sculpt.brush.clone(), sculpt.height),
            Op::Lower(sculpt) => Self::Lift(sculpt.brush.clone(), -sculpt.height),
            Op::Flatten(brush) => Self::Flatten(brush.clone()),
            Op::Smooth(_) => Self::Shift(part.outcome.shifts.clone().unwrap_or_default()),
            Op::Paint(paint) => Self::Paint(paint.brush.clone(), coat(&paint.paint)?),
            Op::Road(road) => {
                Self::Pave(Way::new(road, road.paint.as_ref().map(coat).transpose()?))
            }
            _ => return Ok(None),
        };
        if terrain()?.height_scale == 0.0 && !matches!(stroke, Self::Paint(..)) {
            return Err("the terrain's height_scale is 0, so it cannot be shaped".into());
        }
        Ok(Some(stroke))
    }

    /// Rectangles outside which it does nothing.
    pub(super) fn areas(&self) -> Vec<Area> {
        match self {
            Self::Cut(tool, _) => vec![
                super::area_under(tool.bounds.min, tool.bounds.max).grown(2.0 * BORDER_CLEARANCE),
            ],
            Self::Lift(brush, _) | Self::Flatten(brush) | Self::Paint(brush, _) => {
                vec![disk(brush.center, brush.radius)]
            }
            Self::Shift(shifts) => vec![shifts.area()],
            Self::Pave(way) => way.line.windows(2).map(|it| way.round(it)).collect(),
        }
    }

    /// The new height and the share of paint at each point of `area`, given its height now.
    pub(super) fn within(&self, area: Area) -> impl Fn([f64; 2], f64) -> (f64, f64) {
        let pieces: Vec<_> = match self {
            Self::Pave(way) => way
                .line
                .windows(2)
                .filter(|it| way.round(it).overlap(&area).is_some())
                .collect(),
            _ => Vec::new(),
        };
        move |at, y| match self {
            Self::Cut(..) => (y, 0.0),
            Self::Lift(brush, height) => (y + height * weight(brush, at), 0.0),
            Self::Flatten(brush) => (y + (brush.center[1] - y) * weight(brush, at), 0.0),
            Self::Shift(shifts) => (y + shifts.at(at), 0.0),
            Self::Paint(brush, _) => (y, weight(brush, at)),
            Self::Pave(way) => way.pave(&pieces, at.into(), y),
        }
    }

    /// What it paints with, if it paints.
    pub(super) fn coat(&self) -> Option<Coat> {
        match self {
            Self::Paint(_, coat) => Some(*coat),
            Self::Pave(way) => way.coat,
            _ => None,
        }
    }
}

impl Shifts {
    pub(super) fn len(&self) -> usize {
        self.rows.iter().map(Vec::len).sum()
    }

    /// What brings each point under `brush` towards the mean of those round it.
    pub(super) fn smoothing(brush: &Brush, ground: &Ground<'_>) -> Self {
        let area = disk(brush.center, brush.radius);
        let step = ground
            .axes
            .each_ref()
            .map(|it| it.spacing * (2.0 * brush.radius / MAX_SHIFTS / it.spacing).ceil());
        let corner = [0, 1].map(|axis| {
            let origin = ground.axes[axis].origin;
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
        let height = |[x, z]: [f64; 2]| ground.height_at(x, z);
        let shift = |column, row| {
            let own = height(point(column, row))?;
            let round = (0..9)
                .map(|it| height(point(column + it % 3 - 1, row + it / 3 - 1)).unwrap_or(own));
            Some(
                ((round.sum::<f64>() / 9.0 - own) * weight(brush, point(column, row)) * 1000.0)
                    .round() as i32,
            )
        };
        let rows = (0..rows).map(|row| {
            (0..columns)
                .map(|column| shift(column, row).unwrap_or(0))
                .collect()
        });
        Self {
            corner,
            step,
            rows: rows.collect(),
        }
    }

    fn area(&self) -> Area {
        let counts = [self.rows.first().map_or(0, Vec::len), self.rows.len()];
        Area::new(
            self.corner,
            [0, 1].map(|axis| self.corner[axis] + counts[axis] as f64 * self.step[axis]),
        )
    }

    fn at(&self, at: [f64; 2]) -> f64 {
        let along = (DVec2::from(at) - DVec2::from(self.corner)) / DVec2::from(self.step);
        let (first, share) = (along.floor(), along - along.floor());
        let value = |right: f64, below: f64| {
            let index = |at: f64| usize::try_from(at as i64).ok();
            let stored = || {
                self.rows
                    .get(index(first.y + below)?)?
                    .get(index(first.x + right)?)
            };
            stored().map_or(0.0, |&it| f64::from(it) / 1000.0)
        };
        let row = |below| value(0.0, below) * (1.0 - share.x) + value(1.0, below) * share.x;
        row(0.0) * (1.0 - share.y) + row(1.0) * share.y
    }
}

impl Way {
    pub(super) fn new(road: &Road, coat: Option<Coat>) -> Self {
        let line = openacre_mesh_core::curve_through(&road.points);
        Self {
            line: line.into_iter().map(DVec3::from).collect(),
            half_width: road.width / 2.0,
            shoulder: road.shoulder.unwrap_or(road.width),
            coat,
        }
    }

    /// Its middle, seen from above.
    pub(super) fn plan(&self) -> Vec<[f64; 2]> {
        self.line.iter().map(|it| it.xz().into()).collect()
    }

    fn round(&self, piece: &[DVec3]) -> Area {
        super::area_under(piece[0].into(), piece[1].into()).grown(self.half_width + self.shoulder)
    }

    fn pave(&self, pieces: &[&[DVec3]], at: DVec2, y: f64) -> (f64, f64) {
        let nearest = pieces.iter().map(|piece| {
            let (start, along) = (piece[0].xz(), (piece[1] - piece[0]).xz());
            let share =
                ((at - start).dot(along) / along.length_squared().max(1e-18)).clamp(0.0, 1.0);
            (
                at.distance(start + along * share),
                piece[0].y + (piece[1].y - piece[0].y) * share,
            )
        });
        let Some((distance, level)) = nearest.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            return (y, 0.0);
        };
        let paint = falloff(distance, self.half_width, self.shoulder / 3.0);
        (
            y + (level - y) * falloff(distance, self.half_width, self.shoulder),
            paint,
        )
    }
}
