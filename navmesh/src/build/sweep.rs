//! Where a triangle lies in each row or column of cells. It is never clipped: its edges are
//! stepped strip by strip, and its plane cell by cell.

use std::hint::select_unpredictable as select;

use glam::{DVec2, DVec3, Vec4};

use super::solid::Footprint;
use crate::space::{higher, lower};

/// The lowest and the highest of (the other horizontal coordinate, height).
pub(super) type Extent = [DVec2; 2];

/// A triangle's corners in order along one horizontal axis, and the slopes of its edges.
pub(super) struct Sweep {
    along: [f64; 3],
    corners: [DVec2; 3],
    /// From corner 0 to 2, 0 to 1, and 1 to 2.
    slopes: [DVec2; 3],
}

impl Sweep {
    #[inline(always)]
    pub(super) fn new(corners: [(f64, DVec2); 3]) -> Self {
        // Their order is as good as random, so it is looked up, with no branch to mispredict.
        const ORDERS: [[usize; 3]; 8] = [
            [0, 1, 2],
            [1, 0, 2],
            [0, 2, 1],
            [0, 1, 2],
            [0, 1, 2],
            [1, 2, 0],
            [2, 0, 1],
            [2, 1, 0],
        ];
        let is_after = |one: usize, other: usize| usize::from(corners[one].0 > corners[other].0);
        let order = &ORDERS[is_after(0, 1) | is_after(1, 2) << 1 | is_after(0, 2) << 2];
        let (a, b, c) = (corners[order[0]], corners[order[1]], corners[order[2]]);
        let slope = |from: (f64, DVec2), to: (f64, DVec2)| {
            (to.1 - from.1) * (1.0 / higher(to.0 - from.0, 1e-9))
        };
        Self {
            along: [a.0, b.0, c.0],
            corners: [a.1, b.1, c.1],
            slopes: [slope(a, c), slope(a, b), slope(b, c)],
        }
    }

    /// Two triangles get the very same point on an edge that they share, so solids do not leak.
    #[inline(always)]
    fn cut(&self, at: f64) -> Extent {
        let long = self.corners[0] + self.slopes[0] * (at - self.along[0]);
        let from = select(at >= self.along[1], 1, 0);
        let short = self.corners[from] + self.slopes[1 + from] * (at - self.along[from]);
        [long.min(short), long.max(short)]
    }

    /// The strips of cells that it enters.
    #[inline(always)]
    pub(super) fn cells(&self, count: usize) -> std::ops::Range<usize> {
        cells_between(self.along[0], self.along[2], count)
    }

    /// Calls `visit` with the triangle's extent in each strip of cells that it enters.
    #[inline(always)]
    pub(super) fn strips(&self, count: usize, mut visit: impl FnMut(usize, Extent)) {
        let [first, middle, last] = self.along;
        let strips = self.cells(count);
        let mut near = self.cut(higher(first, strips.start as i32 as f64));
        if first == last {
            near = [near[0].min(self.corners[2]), near[1].max(self.corners[2])];
        }
        for strip in strips {
            let start = strip as i32 as f64;
            let far = self.cut(lower(last, start + 1.0));
            let corner = *select(
                (middle - start - 0.5).abs() <= 0.5,
                &self.corners[1],
                &far[0],
            );
            visit(
                strip,
                [
                    near[0].min(far[0]).min(corner),
                    near[1].max(far[1]).max(corner),
                ],
            );
            near = far;
        }
    }
}

/// The cells that an interval enters. A point on a border is in the cell after it.
#[inline(always)]
pub(super) fn cells_between(low: f64, high: f64, count: usize) -> std::ops::Range<usize> {
    // Coordinates are multiples of 1/1024, so this is far below a real overlap and above rounding.
    const GRAZE: f64 = 1e-6;
    let limit = count as i32 as f64;
    let first = lower(higher(low + GRAZE, 0.0), limit);
    let end = lower(higher(higher(high - GRAZE, low + GRAZE) + 1.0, 0.0), limit);
    // SAFETY: both were just clamped to between 0 and a window's side; `higher` drops a NaN.
    let [first, end]: [i32; 2] = unsafe { [first.to_int_unchecked(), end.to_int_unchecked()] };
    first as usize..end as usize
}

/// Height as a function of a cell's coordinates.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// At the centre of cell (0, 0).
    pub(super) height: f64,
    pub(super) slope: DVec2,
    /// The most that it rises from a cell's centre to a corner.
    pub(super) rise: f64,
}

impl Plane {
    #[inline(always)]
    pub(super) fn new(point: DVec3, normal: DVec3) -> Self {
        if normal.y == 0.0 {
            return Self {
                height: 0.0,
                slope: DVec2::ZERO,
                rise: f64::INFINITY,
            };
        }
        let slope = DVec2::new(normal.x, normal.z) * (-1.0 / normal.y);
        Self {
            height: point.y + slope.dot(DVec2::new(0.5 - point.x, 0.5 - point.z)),
            slope,
            rise: 0.5 * slope.abs().element_sum(),
        }
    }
}

/// Where a steep triangle lies within one row or column of cells.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Strip {
    /// Along the strip, in quarters of a cell; the end is left out.
    pub(super) quarters: [u32; 2],
    pub(super) heights: [f32; 2],
}

impl Strip {
    #[inline(always)]
    pub(super) fn new([low, high]: Extent, cells: usize) -> Self {
        let quarters = cells_between(low.x * 4.0, high.x * 4.0, cells * 4);
        Self {
            quarters: [quarters.start as u32, quarters.end as u32],
            heights: [low.y as f32, high.y as f32],
        }
    }

    /// The parts of a cell that it reaches, given those that lie before each quarter.
    #[inline(always)]
    pub(super) fn parts(&self, cell: usize, before: &[Footprint; 5]) -> Footprint {
        let before = |quarter: u32| before[quarter.saturating_sub(cell as u32 * 4).min(4) as usize];
        before(self.quarters[1]) & !before(self.quarters[0])
    }
}

/// The band of ground that a steep triangle stands on, as distances along its horizontal normal.
pub(super) struct Band {
    normal: DVec2,
    middle: f64,
    half_width: f32,
    /// The distance of each part of a cell from the cell's corner, row by row.
    parts: [Vec4; 4],
}

impl Band {
    #[inline(always)]
    pub(super) fn new(corners: &[DVec3; 3], normal: DVec3) -> Self {
        let normal = DVec2::new(normal.x, normal.z) / (normal.x.abs() + normal.z.abs() + 1e-30);
        let distance = |corner: usize| normal.dot(DVec2::new(corners[corner].x, corners[corner].z));
        let (a, b, c) = (distance(0), distance(1), distance(2));
        let (least, most) = (lower(a, lower(b, c)), higher(a, higher(b, c)));
        let first =
            Vec4::new(0.125, 0.375, 0.625, 0.875) * normal.x as f32 + 0.125 * normal.y as f32;
        let step = 0.25 * normal.y as f32;
        Self {
            normal,
            middle: (least + most) / 2.0,
            // A part counts if any of it is in the band.
            half_width: ((most - least) / 2.0) as f32 + 0.1251,
            parts: [first, first + step, first + 2.0 * step, first + 3.0 * step],
        }
    }

    #[inline(always)]
    pub(super) fn parts(&self, cell: DVec2) -> Footprint {
        let middle = (self.middle - self.normal.dot(cell)) as f32;
        let row = |z: usize| {
            (self.parts[z] - middle)
                .abs()
                .cmple(Vec4::splat(self.half_width))
                .bitmask()
                << (4 * z)
        };
        (row(0) | row(1) | row(2) | row(3)) as Footprint
    }
}

/// The cells of a row whose centres a solid's face covers. A centre on an edge goes to one side.
#[inline(always)]
pub(super) fn centres_covered(rows: &Sweep, z: usize, winding: i8) -> std::ops::Range<usize> {
    let middle = z as i32 as f64 + 0.5;
    if winding == 0 || middle < rows.along[0] || middle >= rows.along[2] {
        return 0..0;
    }
    let [low, high] = rows.cut(middle);
    (low.x + 0.5) as usize..(high.x + 0.5) as usize
}
