//! Fills lakes, and cuts the beds of rivers.

use glam::DVec2;
use openacre_foliage::Area;

use super::line::{Course, Segment, Station, segments, stations};
use super::patch::{Banks, Patch, change_cells, check_work, ground_at, layer_named, verge};
use crate::error::Fault;
use crate::source::{Lake, Reader, River};
use crate::terrain::{Terrain, Water};

/// A river runs this far below the lowest of its banks, in metres.
const FREEBOARD: f64 = 0.25;

/// `number` is the one that its water is marked with.
pub(super) fn fill_lake(
    terrain: &mut Terrain<'_>,
    reader: &Reader<'_>,
    lake: &Lake,
    number: u32,
) -> Result<(), Fault> {
    let course = Course {
        points: &lake.points,
        file: lake.file.as_deref(),
        origin: lake.origin,
        widths: &[1.0],
    };
    let outlines = if lake.points.is_empty() && lake.file.is_none() {
        lake.level
            .ok_or_else(|| Fault::new("", "give `points` or `file`; or for a sea, its `level`"))?;
        let Area { min, max } = terrain.extent().grown(1.0);
        vec![
            [min, [max[0], min[1]], max, [min[0], max[1]]]
                .map(DVec2::from)
                .to_vec(),
        ]
    } else {
        course.read(reader, 3, |points, _| {
            Ok(Vec::from_iter(points.iter().map(|it| DVec2::from(it.at))))
        })?
    };
    let area = |outline: &[DVec2]| {
        let points = outline.iter().map(|&it| Area::new(it.into(), it.into()));
        points.reduce(Area::union).expect("it has corners")
    };
    check_work(terrain, outlines.iter().map(|it| area(it)))?;
    for outline in &outlines {
        let edges = Vec::from_iter(
            outline
                .iter()
                .copied()
                .zip(outline.iter().copied().cycle().skip(1)),
        );
        let level = lake.level.unwrap_or_else(|| lowest_along(terrain, &edges));
        let water = Water::new(number, level, lake.area, lake.wading_depth);
        let crossings = Crossings::of(terrain, &edges, area(outline));
        change_cells(terrain, &[(area(outline), ())], |patch, _| {
            let rows = patch.marks.chunks_mut(patch.lines[0].len());
            for (marks, &z) in rows.zip(&patch.lines[1]) {
                let crossings = crossings.along(z);
                for (mark, &x) in marks.iter_mut().zip(&patch.lines[0]) {
                    if crossings.partition_point(|&it| it <= x) % 2 == 1 {
                        mark.flood(water);
                    }
                }
            }
        });
    }
    Ok(())
}

fn lowest_along(terrain: &Terrain<'_>, edges: &[(DVec2, DVec2)]) -> f64 {
    let step = verge(terrain) / 2.0;
    let points = edges.iter().flat_map(|&(from, to)| {
        let count = (from.distance(to) / step).ceil().clamp(1.0, 65_536.0);
        (0..count as u32).map(move |it| from.lerp(to, f64::from(it) / count))
    });
    points
        .map(|it| ground_at(terrain, it))
        .fold(f64::MAX, f64::min)
}

/// For each row of samples, its z and the sorted x at which an outline crosses it.
struct Crossings(Vec<(f64, Vec<f64>)>);

impl Crossings {
    fn of(terrain: &Terrain<'_>, edges: &[(DVec2, DVec2)], area: Area) -> Self {
        let axis = &terrain.axes[1];
        let rows = axis.squares_round(area.min[1], area.max[1]).samples();
        let mut rows = Vec::from_iter(rows.map(|it| (axis.coordinate(it), Vec::new())));
        for (a, b) in edges {
            let [first, end] =
                [a.y.min(b.y), a.y.max(b.y)].map(|z| rows.partition_point(|it| it.0 < z));
            for (z, crossings) in &mut rows[first..end] {
                crossings.push(a.x + (*z - a.y) / (b.y - a.y) * (b.x - a.x));
            }
        }
        rows.iter_mut().for_each(|it| it.1.sort_by(f64::total_cmp));
        Self(rows)
    }

    fn along(&self, z: f64) -> &[f64] {
        (self.0.binary_search_by(|it| it.0.total_cmp(&z))).map_or(&[], |it| &self.0[it].1)
    }
}

/// Each line is cut before the next is levelled, so that it can run into the earlier ones.
pub(super) fn cut_river(
    terrain: &mut Terrain<'_>,
    reader: &Reader<'_>,
    river: &River,
    number: u32,
) -> Result<(), Fault> {
    let course = Course {
        points: &river.points,
        file: river.file.as_deref(),
        origin: river.origin,
        widths: &river.width,
    };
    let (banks, verge) = (
        Banks::new(river.bank_slope, river.bank_width),
        verge(terrain),
    );
    let paint = layer_named(terrain, river.paint.as_deref())?;
    let lines = course.read(reader, 2, |points, widths| Ok(stations(points, widths)))?;
    let reach = banks.width.max(verge);
    check_work(
        terrain,
        lines
            .iter()
            .flat_map(|it| segments(it))
            .map(|it| it.area().grown(reach)),
    )?;
    let carve = |patch: &mut Patch, near: &[&Segment]| {
        for (sample, it) in patch.nearest_of(near.iter().copied(), reach) {
            let across = it.distance / it.half_width;
            let bed = it.level - river.depth * (1.0 - across * across).max(0.0)
                + banks.height(it.distance - it.half_width);
            patch.heights[sample] = patch.heights[sample].min(bed);
            patch.paint(sample, paint, it);
            if it.distance <= it.half_width + verge {
                patch.marks[sample].flood(Water::new(
                    number,
                    it.level,
                    river.area,
                    river.wading_depth,
                ));
            }
        }
    };
    for mut line in lines {
        level(&mut line, terrain, verge);
        let pieces = Vec::from_iter(segments(&line).map(|it| (it.area().grown(reach), it)));
        change_cells(terrain, &pieces, carve);
    }
    Ok(())
}

/// The water stays below the ground all round it, so that it needs no dyke. Where that rises, it cuts through.
fn level(line: &mut [Station], terrain: &Terrain<'_>, verge: f64) {
    let water_at = |at: DVec2| {
        let level = terrain
            .shaping
            .water_level(terrain, at.into())
            .map(f64::from);
        level.filter(|&it| it > ground_at(terrain, at))
    };
    let highest = |at: DVec2| water_at(at).unwrap_or_else(|| ground_at(terrain, at) - FREEBOARD);
    if highest(line[0].at) < highest(line[line.len() - 1].at) {
        line.reverse();
    }
    let mut level = f64::MAX;
    for station in line.iter_mut() {
        let round = (0..9)
            .map(|it| DVec2::new(f64::from(it % 3 - 1), f64::from(it / 3 - 1)).normalize_or_zero());
        let rims = [station.half_width, station.half_width + verge];
        let points = round.flat_map(|way| rims.map(|it| station.at + way * it));
        level = points.map(highest).fold(level, f64::min);
        station.level = level;
    }
    // Near a shore the freeboard would take it below the water that it runs into.
    let mut downstream = f64::MIN;
    for station in line.iter_mut().rev() {
        downstream = downstream.max(water_at(station.at).unwrap_or(f64::MIN));
        station.level = station.level.max(downstream.min(station.level + FREEBOARD));
    }
}
