//! Packs charts into the unit square at one scale, each as low as its outline lets it go.
//!
//! The square is cut into rows. A chart is the stretches that it covers in each row, and the square is
//! the stretches that are still free, so small charts find the bays and holes of large ones.

use glam::DVec2;
use rustc_hash::FxHashMap;

use super::charts::Chart;
use crate::planar;

/// Times the square root of the number of charts. A usual chart then has some 20 rows.
const ROWS_PER_CHART: f64 = 24.0;
/// Scales to try once one fits. Each gains less than the last.
const ATTEMPTS: usize = 3;

/// Where a chart goes.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// A quarter turn or several, as a complex number whose length is the scale.
    turn: DVec2,
    offset: DVec2,
}

impl Place {
    pub(super) fn of(&self, point: DVec2) -> DVec2 {
        self.turn.rotate(point) + self.offset
    }
}

/// The largest scale found, and each chart's place. Charts keep `gap` from each other and half of it
/// from the square's sides. `None` if the gaps alone overfill the square.
pub(super) fn pack(
    charts: &[Chart],
    area: f64,
    gap: f64,
    texels: u32,
) -> Option<(f64, Vec<Place>)> {
    let sizes: Vec<_> = (charts.iter())
        .map(|it| planar::span(it.flat.iter().copied()))
        .map(|[low, high]| high - low)
        .collect();
    let mut order: Vec<_> = (0..charts.len()).collect();
    order.sort_by(|&a, &b| sizes[b].element_sum().total_cmp(&sizes[a].element_sum()));
    let rows = (ROWS_PER_CHART * (charts.len().max(25) as f64).sqrt())
        .min(f64::from(texels))
        .ceil();
    let longest = (sizes.iter()).fold(f64::MIN_POSITIVE, |most, it| most.max(it.max_element()));
    let largest = (1.0 - gap - 1e-9) / longest;
    let (mut scale, mut too_large) = (
        largest.min(first_guess(charts, area, gap + 0.5 / rows)),
        largest,
    );
    let (smallest, mut best, mut attempts) = (scale / 1024.0, None, 0);
    if charts.len() as f64 * gap * gap > 1.0 {
        return None;
    }
    while attempts < ATTEMPTS && scale > smallest {
        let (mut atlas, mut places) = (Atlas::new(rows as usize, gap), vec![None; charts.len()]);
        let place = |&it: &usize| {
            places[it] = atlas.place(&charts[it], scale);
            places[it].is_some()
        };
        let height = order.iter().all(place).then(|| atlas.height());
        if height.is_some_and(|it| it <= 1.0) {
            best = Some((scale, places.into_iter().flatten().collect()));
        } else {
            too_large = scale;
        }
        attempts += usize::from(best.is_some());
        // The height grows with the area. Aim just short of the top.
        let aim = scale * (0.99 / height.unwrap_or(4.0)).sqrt();
        scale = match best {
            None => aim.min(0.985 * scale),
            Some((fits, _))
                if too_large < 1.01 * fits
                    || height.is_some_and(|it| (0.975..=1.0).contains(&it)) =>
            {
                break;
            }
            Some((fits, _)) if too_large == largest => aim.max(1.005 * fits).min(largest),
            Some((fits, _)) => aim.clamp(
                fits + 0.3 * (too_large - fits),
                fits + 0.7 * (too_large - fits),
            ),
        };
    }
    best
}

/// The scale at which the charts, with a `margin` between them, cover as much as usually fits.
fn first_guess(charts: &[Chart], area: f64, margin: f64) -> f64 {
    const USUAL_SHARE: f64 = 0.85;
    let sides = |chart: &Chart| {
        let length = |&[a, b]: &[u32; 2]| chart.flat[a as usize].distance(chart.flat[b as usize]);
        chart.rim.iter().map(length).sum::<f64>()
    };
    let rims = charts.iter().map(sides).sum::<f64>() * margin / 2.0;
    let room = (USUAL_SHARE - charts.len() as f64 * margin * margin).max(0.01);
    2.0 * room / (rims + (rims * rims + 4.0 * area * room).sqrt())
}

#[derive(Clone, Copy)]
struct Stretch {
    row: usize,
    from: f64,
    to: f64,
}

/// A chart with the gap round it, whose box starts at the origin.
struct Outline {
    /// The longest comes first, since it is the likeliest not to fit.
    stretches: Vec<Stretch>,
    rows: usize,
    width: f64,
    /// The mean of its rows, by length.
    middle: f64,
    /// It fills so much of its box that turning it upside down gains nothing.
    is_box_like: bool,
    place: Place,
}

impl Outline {
    fn new(chart: &Chart, turn: DVec2, row_height: f64, gap: f64) -> Self {
        let [low, high] = planar::span(chart.flat.iter().map(|&it| turn.rotate(it)));
        let (size, offset) = (high - low + gap, gap / 2.0 - low);
        let rows = (size.y / row_height).ceil().max(1.0) as usize;
        let mut stretches = Vec::with_capacity(2 * rows + 2 * chart.rim.len());
        let mut crossings = Vec::with_capacity(2 * rows);
        // What lies in a row is on the rim, or else above or below a point inside on its middle line.
        for ends in &chart.rim {
            let [a, b] = ends.map(|it| turn.rotate(chart.flat[it as usize]) + offset);
            let [a, b] = if a.y <= b.y { [a, b] } else { [b, a] };
            let slope = (b.x - a.x) / (b.y - a.y);
            let x_at = |y: f64| match y {
                _ if y <= a.y => a.x,
                _ if y >= b.y => b.x,
                _ => a.x + slope * (y - a.y),
            };
            let row_of = |y: f64| ((y / row_height) as usize).min(rows - 1);
            for row in row_of(a.y - gap / 2.0)..=row_of(b.y + gap / 2.0) {
                let (y, reach) = ((row as f64 + 0.5) * row_height, (row_height + gap) / 2.0);
                let [p, q] = if a.y < b.y {
                    [x_at(y - reach), x_at(y + reach)]
                } else {
                    [a.x, b.x]
                };
                let (from, to) = (p.min(q) - gap / 2.0, p.max(q) + gap / 2.0);
                stretches.push(Stretch { row, from, to });
                if a.y <= y && y < b.y {
                    crossings.push((row, x_at(y)));
                }
            }
        }
        crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let inside = crossings.as_chunks().0.iter();
        stretches.extend(inside.map(|&[(row, from), (_, to)]| Stretch { row, from, to }));
        stretches.sort_unstable_by(|a, b| a.row.cmp(&b.row).then(a.from.total_cmp(&b.from)));
        stretches.dedup_by(|next, kept| {
            let touches = next.row == kept.row && next.from <= kept.to + gap;
            if touches {
                kept.to = kept.to.max(next.to);
            }
            touches
        });
        let length = |it: &Stretch| it.to - it.from;
        let area = stretches.iter().map(length).sum::<f64>();
        let moment = stretches.iter().map(|it| length(it) * it.row as f64);
        let middle = moment.sum::<f64>() / area.max(f64::MIN_POSITIVE);
        let longest = (0..stretches.len())
            .max_by(|&a, &b| length(&stretches[a]).total_cmp(&length(&stretches[b])));
        longest.inspect(|&it| stretches.swap(0, it));
        Self {
            stretches,
            rows,
            width: size.x,
            middle,
            is_box_like: area > 0.9 * size.x * rows as f64,
            place: Place { turn, offset },
        }
    }

    fn upside_down(&self, row_height: f64) -> Self {
        let stretches = self.stretches.iter().map(|it| Stretch {
            row: self.rows - 1 - it.row,
            from: self.width - it.to,
            to: self.width - it.from,
        });
        let corner = DVec2::new(self.width, self.rows as f64 * row_height);
        Self {
            stretches: stretches.collect(),
            middle: (self.rows - 1) as f64 - self.middle,
            place: Place {
                turn: -self.place.turn,
                offset: corner - self.place.offset,
            },
            ..*self
        }
    }

    /// The same for outlines of much the same size, that lean the same way.
    fn class(&self) -> [u16; 3] {
        // The exponent, and the first two bits after it.
        let round = |value: f64| (value.to_bits() >> 50) as u16;
        let lean = 8.0 * (self.middle + 0.5) / self.rows as f64;
        [
            round(self.width),
            round(self.rows as f64),
            lean.round() as u16,
        ]
    }
}

/// The square, with as much again above it, to tell how far too large a scale is.
struct Atlas {
    /// For each row, from left to right.
    free: Vec<Vec<[f64; 2]>>,
    /// The length of each row's longest.
    longest: Vec<f64>,
    rows_used: usize,
    row_height: f64,
    gap: f64,
    /// For each [`Outline::class`], the row below which the last such found no room. Not looking there
    /// again keeps the time in step with the number of charts.
    floors: FxHashMap<[u16; 3], usize>,
}

impl Atlas {
    fn new(rows: usize, gap: f64) -> Self {
        Self {
            free: vec![vec![[0.0, 1.0]]; 2 * rows],
            longest: vec![1.0; 2 * rows],
            rows_used: 0,
            row_height: 1.0 / rows as f64,
            gap,
            floors: FxHashMap::default(),
        }
    }

    fn height(&self) -> f64 {
        self.rows_used as f64 / (self.free.len() / 2) as f64
    }

    /// Tries four quarter turns, and takes that whose middle comes lowest.
    fn place(&mut self, chart: &Chart, scale: f64) -> Option<Place> {
        let [flat, upright] = [DVec2::X, DVec2::Y]
            .map(|it| Outline::new(chart, it * scale, self.row_height, self.gap));
        let [a, b] = [&flat, &upright]
            .map(|it| (!flat.is_box_like).then(|| it.upside_down(self.row_height)));
        let (mut lowest, mut best) = (f64::INFINITY, None);
        for outline in [Some(&flat), a.as_ref(), Some(&upright), b.as_ref()]
            .into_iter()
            .flatten()
        {
            let floor = self.floors.get(&outline.class()).copied().unwrap_or(0);
            // Sticking out of the square counts for much more than lying high in it.
            let top = self.free.len() / 2;
            let cost = |row: usize| {
                row as f64
                    + outline.middle
                    + 100.0 * (row + outline.rows).saturating_sub(top) as f64
            };
            let (mut row, bound) = (floor, lowest);
            while row + outline.rows <= self.free.len() && cost(row) < bound {
                if let Some(x) = self.leftmost(outline, row) {
                    (lowest, best) = (cost(row), Some((outline, row, x)));
                    break;
                }
                row += 1;
            }
            // Like charts differ enough that the next may fit a little lower.
            let floor = floor.max(row.saturating_sub(outline.rows / 4));
            self.floors.insert(outline.class(), floor);
        }
        let (outline, row, x) = best?;
        for it in &outline.stretches {
            self.take(row + it.row, [x + it.from, x + it.to]);
        }
        self.rows_used = self.rows_used.max(row + outline.rows);
        let offset = outline.place.offset + DVec2::new(x, row as f64 * self.row_height);
        Some(Place {
            offset,
            ..outline.place
        })
    }

    /// Slides the outline to the right past whatever a stretch meets, until none meets anything.
    fn leftmost(&self, outline: &Outline, row: usize) -> Option<f64> {
        /// Covers the rounding of a slide, so that a stretch which has slid is seen to fit.
        const SLACK: f64 = 1e-12;
        let stretches = &outline.stretches[..];
        // Steps that share no factor with the count visit them all, and far-apart ones first.
        let count = stretches.len();
        let step = [13, 17, 19, 1]
            .into_iter()
            .find(|it| !count.is_multiple_of(*it))
            .unwrap_or(1)
            % count.max(1);
        let (mut x, mut clear, mut next) = (0.0, 0, 0);
        while clear < count {
            let it = &stretches[next];
            if it.to - it.from > self.longest[row + it.row] + SLACK {
                return None;
            }
            let free = &self.free[row + it.row];
            let first = free.partition_point(|[_, end]| end + SLACK < x + it.to);
            let is_long = |[start, end]: &&[f64; 2]| end - start + SLACK >= it.to - it.from;
            let [start, _] = free[first..].iter().find(is_long)?;
            if x + it.from + SLACK < *start {
                (x, clear) = (start - it.from, 0);
            }
            clear += 1;
            next += step;
            next -= if next >= count { count } else { 0 };
        }
        Some(x)
    }

    fn take(&mut self, row: usize, [from, to]: [f64; 2]) {
        let free = &mut self.free[row];
        let place = free.partition_point(|[_, end]| *end < from.midpoint(to));
        let Some(&[start, end]) = free.get(place) else {
            return;
        };
        let rest = [[start, from], [to, end]].into_iter();
        free.splice(
            place..=place,
            rest.filter(|[start, end]| end - start > self.gap),
        );
        self.longest[row] = free
            .iter()
            .fold(0.0, |most, [start, end]| most.max(end - start));
    }
}
