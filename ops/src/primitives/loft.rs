//! A surface through a row of sections.

use glam::DVec3;

use super::at_least;
use super::rings::{Rings, distances, is_point, last, line_of, stepped};
use crate::repair::span::loop_normal;
use crate::{Error, Mesh};

/// Finding the best start of a section takes the square of its points.
const MAX_POINTS: usize = 2_000;
/// Corners of different sections that lie this near in their shares of the way round are joined.
const SAME_SHARE: f64 = 1e-6;

/// A surface through a row of sections: a hull, a duct or a horn.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Loft {
    /// Two or more loops of points as x, y, z, in either winding. The first and the last may be one
    /// point, for a tip. Default two squares of 1 m, 1 m apart.
    pub sections: Vec<Vec<[f64; 3]>>,
    /// Whether the sections are lines and not loops, which gives a sheet. Default false.
    pub open: bool,
    /// Whether each loop starts at the point that twists the surface least. Otherwise their first
    /// points are joined. Default true.
    pub align: bool,
    /// Whether the surface goes on from the last section to the first. Default false.
    pub cyclic: bool,
    /// Whether splines join the sections, and not straight lines. Default true.
    pub smooth: bool,
    /// Steps from each section to the next. Default 8 if smooth, or else 1.
    pub segments: Option<u32>,
    /// Whether the ends are closed. Default true.
    pub caps: bool,
    /// Metres along the row to one repeat of the texture. Default: the length of the longest section.
    pub uv_length: Option<f64>,
    /// Edges whose faces differ by more than this many degrees are shaded hard. Default 40.
    pub crease_angle: f64,
}

impl Default for Loft {
    fn default() -> Self {
        let square = |y| {
            vec![
                [-0.5, y, -0.5],
                [0.5, y, -0.5],
                [0.5, y, 0.5],
                [-0.5, y, 0.5],
            ]
        };
        Self {
            sections: vec![square(-0.5), square(0.5)],
            open: false,
            align: true,
            cyclic: false,
            smooth: true,
            segments: None,
            caps: true,
            uv_length: None,
            crease_angle: 40.0,
        }
    }
}

/// Makes a surface through sections of at most 2,000 points each. Sections with equally many points
/// are joined point to point; others by their shares of the way round, with every corner kept.
/// u goes once round, and v follows the length.
///
/// # Errors
/// If a setting is out of range, a section is unusable, or there would be too many triangles.
pub fn loft(settings: &Loft) -> Result<Mesh, Error> {
    let (is_closed, cyclic) = (!settings.open, settings.cyclic);
    let segments = settings
        .segments
        .unwrap_or(if settings.smooth { 8 } else { 1 });
    at_least("segments", segments, 1)?;
    let mut sections = settings.sections()?;
    let rows = sections.len() as f64 * f64::from(segments);
    let widest = sections.iter().map(Vec::len).max().unwrap_or(0);
    Error::check_growth(0, 2.0 * rows * widest as f64)?;
    if is_closed {
        wind_alike(&mut sections, cyclic);
    }
    if is_closed && settings.align {
        for at in 1..sections.len() {
            let start = best_start(&sections[at - 1], &sections[at]);
            sections[at].rotate_left(start);
        }
    }
    let mut shares = Vec::new();
    let mut lines = sections.iter().filter(|it| it.len() > 1);
    if lines.clone().all(|it| it.len() == widest) {
        shares.resize(widest + usize::from(is_closed), 0.0);
        let count = lines.clone().count() as f64;
        for line in lines {
            for (mean, share) in shares.iter_mut().zip(shares_of(line, is_closed)) {
                *mean += share / count;
            }
        }
        sections.iter_mut().for_each(|it| it.resize(widest, it[0]));
    } else {
        shares.extend(lines.by_ref().flat_map(|it| shares_of(it, is_closed)));
        shares.sort_by(f64::total_cmp);
        shares.dedup_by(|next, kept| *next - *kept < SAME_SHARE);
        Error::check_growth(0, 2.0 * rows * shares.len() as f64)?;
        let distinct = &shares[..shares.len() - usize::from(is_closed)];
        for section in &mut sections {
            *section = resampled(section, distinct, is_closed);
        }
    }

    let rail = |point: usize| {
        let points: Vec<_> = sections.iter().map(|it| it[point]).collect();
        stepped(&points, segments, settings.smooth, cyclic)
    };
    let rails: Vec<_> = (0..sections[0].len()).map(rail).collect();
    let mut along = vec![0.0; rails[0].len() + usize::from(cyclic)];
    for rail in &rails {
        for (mean, distance) in along.iter_mut().zip(distances(rail, cyclic)) {
            *mean += distance / rails.len() as f64;
        }
    }
    if along.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(Error::unsuitable(
            "loft",
            "two sections in a row are the same; leave one out",
        ));
    }
    let lengths = sections.iter().map(|it| last(&distances(it, is_closed)));
    let ring = |at: usize| rails.iter().map(|rail| rail[at]).collect();
    let rings = Rings {
        rings: (0..rails[0].len()).map(ring).collect(),
        shares,
        distances: along,
        uv_length: settings.uv_length.unwrap_or(lengths.fold(0.0, f64::max)),
    };
    rings.into_mesh(settings.caps, settings.crease_angle)
}

impl Loft {
    fn sections(&self) -> Result<Vec<Vec<DVec3>>, Error> {
        let count = self.sections.len();
        Error::check_setting(
            count >= 2 + usize::from(self.cyclic),
            "sections",
            format_args!("{count} long"),
            "2 or more, or 3 if cyclic",
        )?;
        let section = |(points, number): (&Vec<[f64; 3]>, usize)| {
            let line = line_of("sections", points, !self.open)?;
            let is_tip = line.len() == 1 && !self.cyclic && (number == 1 || number == count);
            let cause = match line.len() {
                _ if is_tip => return Ok(line),
                0 | 1 => "has too few points; only an end may be a tip",
                length if length > MAX_POINTS => "has over 2,000 points",
                _ if !self.open && loop_normal(&line) == DVec3::ZERO => {
                    "encloses no area; for a sheet, set `open`"
                }
                _ => return Ok(line),
            };
            Err(Error::unsuitable(
                "loft",
                format_args!("section {number} {cause}"),
            ))
        };
        let sections = self.sections.iter().zip(1..).map(section);
        let sections = sections.collect::<Result<Vec<_>, _>>()?;
        if sections.iter().all(|it| is_point(it)) {
            return Err(Error::unsuitable(
                "loft",
                "two tips need a section between them",
            ));
        }
        Ok(sections)
    }
}

fn middle(section: &[DVec3]) -> DVec3 {
    section.iter().sum::<DVec3>() / section.len() as f64
}

/// Makes each loop run counter-clockwise, seen along the row, and keeps its first point.
fn wind_alike(sections: &mut [Vec<DVec3>], cyclic: bool) {
    let middles: Vec<_> = sections.iter().map(|it| middle(it)).collect();
    let (count, mut before) = (middles.len(), DVec3::ZERO);
    for (at, section) in sections.iter_mut().enumerate() {
        let [back, ahead] = if cyclic {
            [(at + count - 1) % count, (at + 1) % count]
        } else {
            [at.saturating_sub(1), (at + 1).min(count - 1)]
        };
        let normal = loop_normal(section).normalize_or_zero();
        let forward = (middles[ahead] - middles[back]).normalize_or_zero();
        // A section that faces as the last did follows it, so that a row can turn back inside
        // itself, as at the lip of a vase.
        let is_parallel = normal.dot(before).abs() > 0.9;
        let backward = if is_parallel { before } else { -forward };
        before = normal;
        if normal.dot(backward) < 0.0 {
            section[1..].reverse();
            before = -normal;
        }
    }
}

fn shares_of(section: &[DVec3], is_closed: bool) -> Vec<f64> {
    let round = distances(section, is_closed);
    round.iter().map(|at| at / last(&round)).collect()
}

/// The section's points at these shares of its length, which ascend.
fn resampled(section: &[DVec3], shares: &[f64], is_closed: bool) -> Vec<DVec3> {
    if section.len() == 1 {
        return vec![section[0]; shares.len()];
    }
    let (own, mut side) = (shares_of(section, is_closed), 0);
    let point = |&share: &f64| {
        while side + 2 < own.len() && own[side + 1] <= share {
            side += 1;
        }
        let t = (share - own[side]) / (own[side + 1] - own[side]);
        section[side].lerp(section[(side + 1) % section.len()], t)
    };
    shares.iter().map(point).collect()
}

/// The point of a loop to start at, so that it matches the loop before it best.
fn best_start(before: &[DVec3], section: &[DVec3]) -> usize {
    const SAMPLES: u32 = 32;
    let shares: Vec<_> = (0..SAMPLES)
        .map(|at| f64::from(at) / f64::from(SAMPLES))
        .collect();
    let centered = |points: &[DVec3]| {
        let points = if before.len() == section.len() {
            points.to_vec()
        } else {
            resampled(points, &shares, true)
        };
        let middle = middle(&points);
        points.into_iter().map(move |at| at - middle)
    };
    let wanted: Vec<_> = centered(before).collect();
    let (mut turned, mut best) = (section.to_vec(), (f64::INFINITY, 0));
    for start in 0..section.len() {
        let gaps = centered(&turned)
            .zip(&wanted)
            .map(|(a, &b)| a.distance_squared(b));
        let gap: f64 = gaps.sum();
        // The margin lets the first of equal choices win, whatever the rounding.
        if gap < best.0 * (1.0 - 1e-9) {
            best = (gap, start);
        }
        turned.rotate_left(1);
    }
    best.1
}
