//! A smooth curve through some points, as stations about 2 m apart. Each depends only on the four nearest
//! points, so that moving one changes nothing far away.

use std::path::Path;

use glam::DVec2;
use openacre_foliage::Area;
use openacre_mesh_core::curve_point;

use super::files;
use crate::error::Fault;
use crate::source::rules::{MAX_COORDINATE, within};
use crate::source::{Reader, SplinePoint};

const STATION_SPACING: f64 = 2.0;
/// A point this near to the one before is dropped, in metres.
const LEAST_SPAN: f64 = 0.1;
/// Of all the lines of one table, in metres.
const MAX_LENGTH: f64 = 4e6;

#[derive(Clone, Copy)]
pub(super) struct Station {
    pub(super) at: DVec2,
    pub(super) half_width: f64,
    /// The y of the road or the water, once that is known.
    pub(super) level: f64,
    /// With its index, if it is one of the points that were given.
    pub(super) point: Option<(usize, SplinePoint)>,
}

/// Two stations in a row.
#[derive(Clone, Copy)]
pub(super) struct Segment(pub(super) [Station; 2]);

/// How a place lies to a line.
#[derive(Clone, Copy)]
pub(super) struct Nearest {
    pub(super) distance: f64,
    pub(super) half_width: f64,
    pub(super) level: f64,
}

impl Segment {
    /// Round it and its width.
    pub(super) fn area(&self) -> Area {
        let [a, b] = &self.0;
        Area::new(a.at.into(), b.at.into()).grown(a.half_width.max(b.half_width))
    }

    pub(super) fn nearest(&self, at: DVec2) -> Nearest {
        let [a, b] = &self.0;
        let along = b.at - a.at;
        let share = ((at - a.at).dot(along) / along.length_squared().max(1e-18)).clamp(0.0, 1.0);
        Nearest {
            distance: at.distance(a.at + along * share),
            half_width: a.half_width + (b.half_width - a.half_width) * share,
            level: a.level + (b.level - a.level) * share,
        }
    }
}

pub(super) fn segments(line: &[Station]) -> impl Iterator<Item = Segment> {
    line.array_windows().map(|&it| Segment(it))
}

/// The keys that say where a table's lines run.
pub(super) struct Course<'a> {
    pub(super) points: &'a [SplinePoint],
    pub(super) file: Option<&'a Path>,
    pub(super) origin: [f64; 2],
    pub(super) widths: &'a [f64],
}

impl Course<'_> {
    /// What `make` gives for the points and the widths of each line. Each has `fewest` points or more.
    pub(super) fn read<T>(
        &self,
        reader: &Reader<'_>,
        fewest: usize,
        mut make: impl FnMut(&[SplinePoint], &[f64]) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        within("origin", &self.origin, -MAX_COORDINATE..=MAX_COORDINATE)?;
        let mut length = 0.0;
        let mut checked = |points: &[SplinePoint], widths: &[f64]| {
            check(points, widths, fewest)?;
            let spans = points
                .array_windows()
                .map(|[a, b]| DVec2::from(a.at).distance(b.at.into()));
            length += spans.sum::<f64>();
            if length > MAX_LENGTH {
                let message = format!("it is longer than the limit of {} km", MAX_LENGTH / 1e3);
                return Err(Fault::new("points", message));
            }
            make(points, widths)
        };
        let Some(path) = self.file.map(|it| reader.source.folder.join(it)) else {
            return Ok(vec![checked(self.points, self.widths)?]);
        };
        if !self.points.is_empty() {
            return Err(Fault::new("file", "give `points` or `file`, not both"));
        }
        let in_file = |cause| Fault::new("file", format!("{}: {cause}", path.display()));
        let lines = reader.listing(|| files::read(&path, self.origin));
        let each = |line: files::Polyline| {
            let widths = line
                .width
                .as_ref()
                .map_or(self.widths, std::slice::from_ref);
            checked(&line.spline_points(), widths)
                .map_err(|it| in_file(format!("{}: {}: {}", line.place, it.key, it.message)))
        };
        lines.map_err(in_file)?.into_iter().map(each).collect()
    }
}

fn check(points: &[SplinePoint], widths: &[f64], fewest: usize) -> Result<(), Fault> {
    for (index, SplinePoint { at: [x, z], height }) in points.iter().enumerate() {
        let numbers = [*x, height.unwrap_or(0.0), *z];
        within("", &numbers, -MAX_COORDINATE..=MAX_COORDINATE)
            .map_err(|it| it.within(format!("points[{index}]")))?;
    }
    let count = distinct(points).len();
    if count < fewest {
        let message = format!("it needs {fewest} or more distinct points, and has {count}");
        return Err(Fault::new("points", message));
    }
    if ![1, points.len()].contains(&widths.len()) {
        let message = format!(
            "there are {} widths for {} points",
            widths.len(),
            points.len()
        );
        return Err(Fault::new("width", message));
    }
    within("width", widths, 0.1..=1000.0)
}

fn distinct(points: &[SplinePoint]) -> Vec<(usize, SplinePoint)> {
    let mut kept = Vec::from_iter(points.iter().copied().enumerate());
    kept.dedup_by(|a, b| DVec2::from(a.1.at).distance(b.1.at.into()) < LEAST_SPAN);
    kept
}

/// There are two distinct points or more, and one width or one for each.
pub(super) fn stations(points: &[SplinePoint], widths: &[f64]) -> Vec<Station> {
    let points = distinct(points);
    let given = |(index, point): (usize, SplinePoint)| Station {
        at: point.at.into(),
        half_width: widths[index.min(widths.len() - 1)] / 2.0,
        level: 0.0,
        point: Some((index, point)),
    };
    let mut line = vec![given(points[0])];
    for span in 0..points.len() - 1 {
        let around = [span.saturating_sub(1), span, span + 1, span + 2]
            .map(|it| points[it.min(points.len() - 1)].1.at)
            .map(|[x, z]| [x, 0.0, z]);
        let [from, to] = [span, span + 1].map(|it| given(points[it]));
        let pieces = (from.at.distance(to.at) / STATION_SPACING).ceil();
        line.extend((1..pieces as u32).map(|piece| {
            let share = f64::from(piece) / pieces;
            let [x, _, z] = curve_point(around, share);
            Station {
                at: DVec2::new(x, z),
                half_width: from.half_width + (to.half_width - from.half_width) * share,
                level: 0.0,
                point: None,
            }
        }));
        line.push(to);
    }
    line
}
