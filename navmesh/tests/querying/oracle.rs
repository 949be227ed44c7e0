//! Shortest paths by a visibility graph over a level's solid cells. It never sees a polygon.

use crate::levels::Level;

type Point = [f64; 2];

fn side(a: Point, b: Point, p: Point) -> f64 {
    ((b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0])) / distance(a, b)
}

pub(crate) fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

pub(crate) struct Oracle {
    /// The open cells, each with its inside on the positive side of every edge.
    floor: Vec<[Point; 4]>,
    pub(crate) walls: Vec<[Point; 2]>,
    corners: Vec<Point>,
    /// The shortest way between each two corners.
    between: Vec<Vec<f64>>,
}

impl Oracle {
    pub(crate) fn new(level: &Level) -> Self {
        let (mut floor, mut walls, mut corners) = (Vec::new(), Vec::new(), Vec::new());
        for (x, z) in (0..level.size.pow(2)).map(|i| (i % level.size, i / level.size)) {
            if level.cell(x, z).is_some() {
                let ring = [(x, z), (x + 1, z), (x + 1, z + 1), (x, z + 1)]
                    .map(|(x, z)| level.corner(x, z));
                let beside = [
                    (x, z.wrapping_sub(1)),
                    (x + 1, z),
                    (x, z + 1),
                    (x.wrapping_sub(1), z),
                ];
                for i in (0..4).filter(|&i| level.cell(beside[i].0, beside[i].1).is_none()) {
                    walls.push([ring[i], ring[(i + 1) % 4]]);
                    corners.push(ring[i]);
                }
                floor.push(ring);
            }
        }
        let mut oracle = Self {
            floor,
            walls,
            corners,
            between: Vec::new(),
        };
        let mut table: Vec<_> = oracle
            .corners
            .iter()
            .map(|&corner| oracle.sights(corner))
            .collect();
        for via in 0..table.len() {
            let onward = table[via].clone();
            for row in &mut table {
                let first = row[via];
                (row.iter_mut().zip(&onward))
                    .for_each(|(best, rest)| *best = best.min(first + rest));
            }
        }
        oracle.between = table;
        oracle
    }

    /// How much of the segment, from its start, lies on open cells grown by `slack`.
    pub(crate) fn clear_share(&self, from: Point, to: Point, slack: f64) -> f64 {
        let near = |ring: &&[Point; 4]| {
            (0..2).all(|i| {
                ring[0][i] < from[i].max(to[i]) + 1.0 && ring[2][i] > from[i].min(to[i]) - 1.0
            })
        };
        let clip = |ring: &[Point; 4]| {
            (0..4).try_fold([0.0_f64, 1.0_f64], |[low, high], i| {
                let [a, b] = [from, to].map(|p| side(ring[i], ring[(i + 1) % 4], p) + slack);
                match (a < 0.0, b < 0.0) {
                    (true, true) => None,
                    (true, false) => Some([low.max(a / (a - b)), high]),
                    (false, true) => Some([low, high.min(a / (a - b))]),
                    (false, false) => Some([low, high]),
                }
            })
        };
        let mut spans: Vec<_> = self.floor.iter().filter(near).filter_map(clip).collect();
        spans.sort_by(|a, b| a[0].total_cmp(&b[0]));
        (spans.iter()).fold(
            0.0,
            |reach, &[low, high]| if low <= reach { high.max(reach) } else { reach },
        )
    }

    fn sight(&self, from: Point, to: Point) -> f64 {
        if self.clear_share(from, to, 1e-7) == 1.0 {
            distance(from, to)
        } else {
            f64::INFINITY
        }
    }

    fn sights(&self, from: Point) -> Vec<f64> {
        self.corners
            .iter()
            .map(|&corner| self.sight(from, corner))
            .collect()
    }

    /// Infinite if there is no way.
    pub(crate) fn shortest(&self, from: Point, to: Point) -> f64 {
        let last = self.sights(to);
        let by_corners =
            (self.sights(from).into_iter().zip(&self.between)).flat_map(|(first, row)| {
                row.iter()
                    .zip(&last)
                    .map(move |(middle, last)| first + middle + last)
            });
        by_corners.fold(self.sight(from, to), f64::min)
    }

    pub(crate) fn allows(&self, level: &Level, points: &[[f64; 3]]) -> bool {
        (points.windows(2))
            .all(|pair| self.clear_share(level.plan(pair[0]), level.plan(pair[1]), 0.005) == 1.0)
    }
}
