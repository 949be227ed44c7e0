//! Finds the heights of roads, and cuts and fills the terrain to those.

use openacre_foliage::{Area, Exclusion, Region};

use super::line::{Course, Segment, Station, segments, stations};
use super::patch::{Banks, Patch, change_cells, check_work, ground_at, layer_named, verge};
use crate::error::Fault;
use crate::source::{Reader, Road};
use crate::spatial_hash::SpatialHash;
use crate::terrain::Terrain;

/// Trunks keep this far from a road's edge, in metres.
const PLANT_MARGIN: f64 = 0.5;

/// One line of a `[[road]]`.
pub(super) struct LaidRoad<'a> {
    pub(super) table: (usize, &'a Road),
    pub(super) line: Vec<Station>,
    banks: Banks,
    paint: Option<usize>,
}

/// Cuts all the roads into the terrain. Each follows the ground as it was without any of them.
pub(super) fn lay<'a>(
    terrain: &mut Terrain<'_>,
    reader: &Reader<'a>,
) -> Result<Vec<LaidRoad<'a>>, Fault> {
    let (mut roads, mut earlier) = (Vec::new(), SpatialHash::new(16.0, Vec::new()));
    for table @ (index, _) in reader.source.roads.iter().enumerate() {
        let lines = read(table, terrain, reader, &mut earlier);
        roads.extend(lines.map_err(|fault| fault.within(format!("road[{index}]")))?);
    }
    let verge = verge(terrain);
    let pieces = roads.iter().enumerate().flat_map(|(number, road)| {
        segments(&road.line)
            .map(move |it| (it.area().grown(verge + road.banks.width), (number, it)))
    });
    change_cells(terrain, &Vec::from_iter(pieces), |patch, near| {
        cut_and_fill(patch, near, &roads, verge)
    });
    Ok(roads)
}

fn read<'a>(
    table @ (_, road): (usize, &'a Road),
    terrain: &Terrain<'_>,
    reader: &Reader<'_>,
    earlier: &mut SpatialHash<Segment>,
) -> Result<Vec<LaidRoad<'a>>, Fault> {
    let course = Course {
        points: &road.points,
        file: road.file.as_deref(),
        origin: road.origin,
        widths: &road.width,
    };
    let (banks, paint) = (
        Banks::new(road.bank_slope, road.bank_width),
        layer_named(terrain, road.paint.as_deref())?,
    );
    let lines = course.read(reader, 2, |points, widths| {
        let mut line = stations(points, widths);
        level(&mut line, road, terrain, earlier)?;
        segments(&line).for_each(|it| _ = earlier.push(it.area(), it));
        Ok(line)
    })?;
    check_work(
        terrain,
        lines
            .iter()
            .flat_map(|it| segments(it))
            .map(|it| it.area().grown(banks.width)),
    )?;
    Ok(Vec::from_iter(lines.into_iter().map(|line| LaidRoad {
        table,
        line,
        banks,
        paint,
    })))
}

/// The highest levels that nowhere pass `limits`, and never rise or fall by more than `steps`.
fn below(limits: impl Iterator<Item = f64>, steps: &[f64]) -> Vec<f64> {
    let mut levels = Vec::from_iter(limits);
    for (index, step) in steps.iter().enumerate() {
        levels[index + 1] = levels[index + 1].min(levels[index] + step);
    }
    for (index, step) in steps.iter().enumerate().rev() {
        levels[index] = levels[index].min(levels[index + 1] + step);
    }
    levels
}

/// The lowest and the highest that each station can be, if it is to reach all the heights that are given.
fn bounds(heights: &[Option<f64>], steps: &[f64]) -> Vec<[f64; 2]> {
    let [low, high] = [-1.0, 1.0].map(|sign| {
        below(
            heights
                .iter()
                .map(|it| it.map_or(f64::INFINITY, |it| sign * it)),
            steps,
        )
    });
    low.into_iter()
        .zip(high)
        .map(|(low, high)| [-low, high])
        .collect()
}

/// The mean of the heights within `reach` of each. That shrinks towards the ends, so they meet the ground.
fn smoothed(heights: &[f64], lengths: &[f64], reach: f64) -> Vec<Option<f64>> {
    let mean = |middle: usize| {
        let (mut first, mut last, mut sum, mut length) = (middle, middle, 0.0, 0.0);
        while length < 2.0 * reach && first > 0 && last < lengths.len() {
            for piece in [first - 1, last] {
                sum += lengths[piece] * heights[piece].midpoint(heights[piece + 1]);
                length += lengths[piece];
            }
            (first, last) = (first - 1, last + 1);
        }
        Some(if length > 0.0 {
            sum / length
        } else {
            heights[middle]
        })
    };
    (0..heights.len()).map(mean).collect()
}

/// Sets each station's level. Where the ground is too steep, the road cuts as much as it fills.
fn level(
    line: &mut [Station],
    road: &Road,
    terrain: &Terrain<'_>,
    earlier: &SpatialHash<Segment>,
) -> Result<(), Fault> {
    let lengths = Vec::from_iter(line.array_windows().map(|[a, b]| a.at.distance(b.at)));
    let steps = Vec::from_iter(lengths.iter().map(|it| it * road.max_grade));
    let ground = Vec::from_iter(line.iter().map(|it| ground_at(terrain, it.at)));
    let ground = bounds(&smoothed(&ground, &lengths, road.smoothing / 2.0), &steps);

    let junction = |Station { at, .. }: &Station| {
        let near = earlier.touching(Area::new((*at).into(), (*at).into()));
        let crossed = near
            .map(|it| it.nearest(*at))
            .filter(|it| it.distance <= it.half_width);
        crossed
            .min_by(|a, b| a.distance.total_cmp(&b.distance))
            .map(|it| it.level)
    };
    let junctions = bounds(&Vec::from_iter(line.iter().map(junction)), &steps);
    let given = bounds(
        &Vec::from_iter(line.iter().map(|it| it.point?.1.height)),
        &steps,
    );
    for (index, station) in line.iter_mut().enumerate() {
        let [low, high] = given[index];
        if let Some((number, _)) = station
            .point
            .filter(|it| it.1.height.is_some() && low > high + 1e-6)
        {
            let message = format!(
                "a max_grade of {} cannot join its height to that of another point",
                road.max_grade
            );
            return Err(Fault::new(format!("points[{number}]"), message));
        }
        let held = |level: f64, [low, high]: [f64; 2]| level.min(high).max(low);
        let free = ground[index][0].midpoint(ground[index][1]);
        station.level = held(held(free, junctions[index]), given[index]);
    }
    Ok(())
}

/// `near` has each segment with the number of its road, in order of those.
fn cut_and_fill(patch: &mut Patch, near: &[&(usize, Segment)], roads: &[LaidRoad<'_>], verge: f64) {
    let count = patch.heights.len();
    let (mut ranges, mut surfaces) = (
        vec![[f64::NEG_INFINITY, f64::INFINITY]; count],
        vec![[0.0; 2]; count],
    );
    for own in near.chunk_by(|a, b| a.0 == b.0) {
        let road = &roads[own[0].0];
        for (_, segment) in own {
            patch.each_near(segment, verge + road.banks.width, |sample, it| {
                let height = road.banks.height(it.distance - it.half_width - verge);
                let [low, high] = &mut ranges[sample];
                (*low, *high) = (low.max(it.level - height), high.min(it.level + height));
            });
        }
        for (sample, it) in patch.nearest_of(own.iter().map(|it| &it.1), verge) {
            // Where roads meet, each counts for most along its own middle.
            let weight = (1.0 + 1e-6 - it.distance / (it.half_width + verge)).powi(2);
            surfaces[sample][0] += weight * it.level;
            surfaces[sample][1] += weight;
            patch.paint(sample, road.paint, it);
            if let Some(area) = road.table.1.area.filter(|_| it.distance <= it.half_width) {
                patch.marks[sample].set_road(area);
            }
        }
    }
    for ((height, [low, high]), [sum, weight]) in patch.heights.iter_mut().zip(ranges).zip(surfaces)
    {
        *height = match () {
            () if weight > 0.0 => sum / weight,
            // The banks of two roads, or of a hairpin, run into each other.
            () if low > high => low.midpoint(high),
            () => height.clamp(low, high),
        };
    }
}

impl LaidRoad<'_> {
    /// The runs of stations from each point that was given to the next, or to the next that ends a span of
    /// `least` metres or more.
    pub(super) fn stretches(&self, least: f64) -> Vec<&[Station]> {
        let points =
            Vec::from_iter((0..self.line.len()).filter(|&it| self.line[it].point.is_some()));
        let is_long = |a: usize, b: usize| self.line[a].at.distance(self.line[b].at) >= least;
        let inner = points
            .array_windows()
            .filter(|&&[a, b, c]| is_long(a, b) || is_long(b, c));
        let ends = [0]
            .into_iter()
            .chain(inner.map(|it| it[1]))
            .chain([self.line.len() - 1]);
        (Vec::from_iter(ends)
            .array_windows()
            .map(|&[from, to]| &self.line[from..=to]))
        .collect()
    }

    pub(super) fn exclusions(&self) -> impl Iterator<Item = Exclusion> {
        let runs = self.stretches(0.0).into_iter().flat_map(|span| {
            (0..span.len() - 1)
                .step_by(8)
                .map(|first| &span[first..span.len().min(first + 9)])
        });
        runs.filter_map(|run| {
            let width = 2.0 * run.iter().map(|it| it.half_width).fold(0.0, f64::max);
            let middle = Vec::from_iter(run.iter().map(|it| it.at.into()));
            Some(Exclusion::new(
                Region::path(&middle, width).ok()?,
                PLANT_MARGIN,
            ))
        })
    }
}
