//! The heat maps of `openacre budget`.

use indicatif::{HumanBytes, HumanCount};
use openacre::budget::{Report, TriangleReport};

use super::chart::{Chart, FAINT, INK, LINE, blend, extent, ramp};

/// The longer side of a map, in pixels of the picture.
const SIDE: f64 = 800.0;

/// A figure for each square of the world.
pub(super) struct Heat<'a> {
    title: &'static str,
    show: fn(u64) -> String,
    corner: [f64; 2],
    pixel: f64,
    size: [usize; 2],
    values: &'a [u64],
    worst: (u64, [f64; 3]),
    median: u64,
    limit: Option<u64>,
}

impl<'a> Heat<'a> {
    pub(super) fn of_bytes(report: &'a Report, limit: Option<u64>) -> Self {
        Self {
            title: "Resident bytes",
            show: |it| HumanBytes(it).to_string(),
            corner: report.map.corner,
            pixel: report.map.pixel,
            size: report.map.size,
            values: &report.map.bytes,
            worst: (report.worst_bytes, report.worst_at),
            median: report.median_bytes,
            limit,
        }
    }

    pub(super) fn of_triangles(report: &'a TriangleReport, limit: Option<u64>) -> Self {
        Self {
            title: "Drawn",
            show: |it| format!("{} triangles", HumanCount(it)),
            corner: report.corner,
            pixel: report.pixel,
            size: report.size,
            values: &report.triangles,
            worst: (report.worst, report.worst_at),
            median: report.median,
            limit,
        }
    }

    pub(super) fn worst(&self) -> String {
        let (worst, [x, y, z]) = self.worst;
        format!("{} at {x:.0},{y:.0},{z:.0}", (self.show)(worst))
    }

    pub(super) fn median(&self) -> String {
        (self.show)(self.median)
    }

    /// What is over the limit, if anything is.
    pub(super) fn excess(&self) -> Option<String> {
        let limit = self.limit.filter(|&it| self.worst.0 > it)?;
        let over = self.values.iter().filter(|&&it| it > limit).count();
        let share = 100.0 * over as f64 / self.values.len() as f64;
        let (worst, limit) = (self.worst(), (self.show)(limit));
        Some(format!(
            "{worst} is over the limit of {limit}, as is {share:.1}% of the map"
        ))
    }

    fn zoom(&self) -> f64 {
        SIDE / self.size[0].max(self.size[1]).max(1) as f64
    }

    /// With its titles and its legend.
    fn extent(&self) -> [f64; 2] {
        let [width, height] = self.size.map(|it| it as f64 * self.zoom());
        let text = Chart::width_of(&self.heading());
        [width.max(text).max(600.0) + 2.0 * LINE, height + 6.0 * LINE]
    }

    fn heading(&self) -> String {
        let over = self
            .limit
            .map(|it| format!("; red is over {}", (self.show)(it)));
        format!(
            "{}: at most {}{}",
            self.title,
            self.worst(),
            over.unwrap_or_default()
        )
    }

    fn draw(&self, chart: &mut Chart, left: f64) {
        let (corner, zoom, (worst, worst_at)) =
            ([left + LINE, 3.0 * LINE], self.zoom(), self.worst);
        let least = self.values.iter().copied().min().unwrap_or(0);
        // Where pixels share one of the picture's, the largest is drawn last.
        let mut order: Vec<_> = self.values.iter().copied().zip(0_usize..).collect();
        order.sort_unstable();
        for (value, place) in order {
            let mut color = ramp((value - least) as f64 / (worst - least).max(1) as f64);
            if self.limit.is_some_and(|limit| value > limit) {
                color = blend(color, [235, 45, 45], 0.7);
            }
            let pixel = [place % self.size[0], place / self.size[0]];
            let at =
                |step: usize| [0, 1].map(|axis| corner[axis] + (pixel[axis] + step) as f64 * zoom);
            chart.fill(at(0), at(1), color, 1.0);
        }
        let spot = [0, 1].map(|axis| {
            corner[axis] + (worst_at[2 * axis] - self.corner[axis]) / self.pixel * zoom
        });
        for (reach, color) in [(9.0, [0; 3]), (8.0, INK), (7.0, INK), (6.0, [0; 3])] {
            chart.outline(
                spot.map(|it| it - reach),
                spot.map(|it| it + reach),
                color,
                1.0,
            );
        }
        chart.write([corner[0], 0.6 * LINE], &self.heading(), INK);
        let end = [0, 1].map(|axis| self.corner[axis] + self.size[axis] as f64 * self.pixel);
        chart.write([corner[0], 1.6 * LINE], &extent(self.corner, end), FAINT);
        let [low, high] = [least, worst].map(self.show);
        let below = corner[1] + self.size[1] as f64 * zoom + 0.7 * LINE;
        chart.legend([corner[0], below], 400.0, [&low, &high]);
    }
}

/// Side by side.
pub(super) fn draw(maps: &[Heat<'_>]) -> Chart {
    let extents = maps.iter().map(Heat::extent);
    let mut chart =
        Chart::new(extents.fold([0.0; 2], |all, it| [all[0] + it[0], it[1].max(all[1])]));
    let mut left = 0.0;
    for map in maps {
        map.draw(&mut chart, left);
        left += map.extent()[0];
    }
    chart
}
