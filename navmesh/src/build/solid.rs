//! Solid voxels: each column's sorted runs of solid, with where its walls stand inside the column.
//!
//! A triangle is never clipped. Its edges are stepped row by row, and its plane cell by cell.

use glam::{DVec2, DVec3, Vec4};

/// The 4 by 4 parts of a cell that steep triangles stand on. Bit `4 * z + x`.
pub(super) type Footprint = u16;

pub(super) const WHOLE_CELL: Footprint = u16::MAX;

/// A run of solid in one column. Heights are metres above the window's base.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) bottom: f32,
    pub(super) top: f32,
    /// The top of the highest gentle surface in the run; minus infinity if it has none.
    pub(super) tread: f32,
    pub(super) footprint: Footprint,
    /// The area type of that surface.
    pub(super) area: u8,
    /// Closed solids entered, less those left, on the way down the column's centre line.
    pub(super) winding: i8,
    /// The next span up, or 0.
    above: u32,
}

const EMPTY: Span = Span {
    bottom: f32::INFINITY,
    top: f32::INFINITY,
    tread: f32::NEG_INFINITY,
    footprint: 0,
    area: 0,
    winding: 0,
    above: 0,
};

impl Span {
    /// Surfaces within `tie` of each other count as level, and the higher area type wins.
    #[inline(always)]
    fn absorb(&mut self, other: &Self, tie: f32) {
        if other.tread > self.tread + tie {
            self.area = other.area;
        } else if other.tread >= self.tread - tie {
            self.area = self.area.max(other.area);
        }
        self.bottom = lower(self.bottom, other.bottom);
        self.top = higher(self.top, other.top);
        self.tread = higher(self.tread, other.tread);
        self.footprint |= other.footprint;
        self.winding = self.winding.wrapping_add(other.winding);
    }
}

/// One instruction, where `f32::min` also takes care of NaN.
#[inline(always)]
pub(super) fn lower<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[inline(always)]
pub(super) fn higher<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// What the rasteriser must know of a triangle besides its corners.
#[derive(Clone, Copy, Debug)]
pub(super) struct Surface {
    pub(super) area: u8,
    /// It is part of a closed solid.
    pub(super) closed: bool,
    /// It is within the slope limit of level, facing up or down.
    pub(super) gentle: bool,
}

/// The lowest and the highest of (the other horizontal coordinate, height).
type Extent = [DVec2; 2];

/// A triangle's corners in order along one horizontal axis, and the slopes of its edges.
struct Sweep {
    along: [f64; 3],
    corners: [DVec2; 3],
    /// From corner 0 to 2, 0 to 1, and 1 to 2.
    slopes: [DVec2; 3],
}

impl Sweep {
    #[inline(always)]
    fn new([mut a, mut b, mut c]: [(f64, DVec2); 3]) -> Self {
        if a.0 > b.0 {
            (a, b) = (b, a);
        }
        if b.0 > c.0 {
            (b, c) = (c, b);
        }
        if a.0 > b.0 {
            (a, b) = (b, a);
        }
        let slope = |from: (f64, DVec2), to: (f64, DVec2)| match to.0 > from.0 {
            true => (to.1 - from.1) * (1.0 / (to.0 - from.0)),
            false => DVec2::ZERO,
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
        let from = usize::from(at >= self.along[1]);
        let short = self.corners[from] + self.slopes[1 + from] * (at - self.along[from]);
        [long.min(short), long.max(short)]
    }

    /// Calls `visit` with the triangle's extent in each strip of cells that it enters.
    #[inline(always)]
    fn strips(&self, count: usize, mut visit: impl FnMut(usize, Extent)) {
        let [first, middle, last] = self.along;
        let strips = cells_between(first, last, count);
        let mut near = self.cut(higher(first, strips.start as i32 as f64));
        if first == last {
            near = [near[0].min(self.corners[2]), near[1].max(self.corners[2])];
        }
        for strip in strips {
            let start = strip as i32 as f64;
            let far = self.cut(lower(last, start + 1.0));
            let mut extent = [near[0].min(far[0]), near[1].max(far[1])];
            if (start <= middle) & (middle <= start + 1.0) {
                let corner = self.corners[1];
                extent = [extent[0].min(corner), extent[1].max(corner)];
            }
            visit(strip, extent);
            near = far;
        }
    }
}

/// The cells that an interval enters. A point on a border is in the cell after it.
#[inline(always)]
fn cells_between(low: f64, high: f64, count: usize) -> std::ops::Range<usize> {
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
struct Plane {
    /// At the centre of cell (0, 0).
    height: f64,
    slope: DVec2,
    /// The most that it rises from a cell's centre to a corner.
    rise: f64,
}

impl Plane {
    #[inline(always)]
    fn new(point: DVec3, normal: DVec3) -> Self {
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
struct Strip {
    /// Along the strip, in quarters of a cell; the end is left out.
    quarters: [u32; 2],
    heights: [f32; 2],
}

impl Strip {
    #[inline(always)]
    fn new([low, high]: Extent, cells: usize) -> Self {
        let quarters = cells_between(low.x * 4.0, high.x * 4.0, cells * 4);
        Self {
            quarters: [quarters.start as u32, quarters.end as u32],
            heights: [low.y as f32, high.y as f32],
        }
    }

    /// The parts of a cell that it reaches, given those that lie before each quarter.
    #[inline(always)]
    fn parts(&self, cell: usize, before: &[Footprint; 5]) -> Footprint {
        let before = |quarter: u32| before[quarter.saturating_sub(cell as u32 * 4).min(4) as usize];
        before(self.quarters[1]) & !before(self.quarters[0])
    }
}

/// The band of ground that a steep triangle stands on, as distances along its horizontal normal.
struct Band {
    normal: DVec2,
    middle: f64,
    half_width: f32,
    /// The distance of each part of a cell from the cell's corner, row by row.
    parts: [Vec4; 4],
}

impl Band {
    #[inline]
    fn new(corners: &[DVec3; 3], normal: DVec3) -> Self {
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
    fn parts(&self, cell: DVec2) -> Footprint {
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

/// The columns of one window.
#[derive(Debug, Default)]
pub(super) struct Solid {
    size: [usize; 2],
    /// Runs closer than this are joined.
    gap: f32,
    /// Each column's lowest span, row after row, and then all the others.
    spans: Vec<Span>,
    columns: Vec<Strip>,
}

impl Solid {
    pub(super) fn reset(&mut self, size: [usize; 2], gap: f32) {
        (self.size, self.gap) = (size, gap);
        self.spans.clear();
        self.spans.reserve_exact(size[0] * size[1] * 9 / 8);
        self.spans.resize(size[0] * size[1], EMPTY);
        self.columns.resize(size[0], Strip::default());
    }

    /// A column's spans from the bottom up.
    #[inline(always)]
    pub(super) fn column(&self, cell: usize) -> impl Iterator<Item = &Span> + Clone {
        let mut next = Some(&self.spans[cell]).filter(|span| span.bottom != f32::INFINITY);
        std::iter::from_fn(move || {
            let span = next?;
            next = (span.above != 0).then(|| &self.spans[span.above as usize]);
            Some(span)
        })
    }

    /// A column's lowest span, if it has no other. That of an empty column has no tread.
    #[inline(always)]
    pub(super) fn only_span(&self, cell: usize) -> Option<&Span> {
        Some(&self.spans[cell]).filter(|span| span.above == 0)
    }

    /// Adds a triangle whose x and z are in cells, and whose y is in metres.
    pub(super) fn add_triangle(&mut self, corners: [DVec3; 3], surface: Surface) {
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
        let plane = Plane::new(corners[0], normal);
        let along_z = |corner: usize| {
            (
                corners[corner].z,
                DVec2::new(corners[corner].x, corners[corner].y),
            )
        };
        let rows = Sweep::new([along_z(0), along_z(1), along_z(2)]);
        let winding = match surface.closed {
            true => i8::from(normal.y > 0.0) - i8::from(normal.y < 0.0),
            false => 0,
        };
        if !surface.gentle {
            return self.add_steep(&rows, plane, winding, &corners, normal);
        }
        let [width, depth] = self.size;
        let (step, rise) = (plane.slope.x as f32, plane.rise as f32);
        let sink = if normal.y > 0.0 { 0.0 } else { f32::INFINITY };
        rows.strips(depth, |z, [low, high]| {
            let cells = cells_between(low.x, high.x, width);
            let covered = centres_covered(&rows, z, winding);
            let first = DVec2::new(cells.start as i32 as f64, z as i32 as f64);
            let start = (plane.height + plane.slope.dot(first)) as f32;
            let (least, most) = (low.y as f32, high.y as f32);
            let mut steps = 0.0;
            for x in cells {
                let centre = start + step * steps;
                steps += 1.0;
                let top = lower(centre + rise, most);
                let span = Span {
                    bottom: higher(centre - rise, least),
                    top,
                    tread: top - sink,
                    area: surface.area,
                    winding: if covered.contains(&x) { winding } else { 0 },
                    ..EMPTY
                };
                self.insert(z * width + x, span);
            }
        });
    }

    /// A plane says little about a wall's height, so the triangle is also swept along x.
    fn add_steep(
        &mut self,
        rows: &Sweep,
        plane: Plane,
        winding: i8,
        corners: &[DVec3; 3],
        normal: DVec3,
    ) {
        let [width, depth] = self.size;
        let band = Band::new(corners, normal);
        let mut swept = 0..0;
        let along_x = |corner: usize| {
            (
                corners[corner].x,
                DVec2::new(corners[corner].z, corners[corner].y),
            )
        };
        Sweep::new([along_x(0), along_x(1), along_x(2)]).strips(width, |x, extent| {
            self.columns[x] = Strip::new(extent, depth);
            swept = if swept.is_empty() { x } else { swept.start }..x + 1;
        });
        rows.strips(depth, |z, extent| {
            let (row, covered) = (Strip::new(extent, width), centres_covered(rows, z, winding));
            let [first, end] = [
                row.quarters[0] as usize / 4,
                (row.quarters[1] as usize).div_ceil(4),
            ];
            for x in first.max(swept.start)..end.min(swept.end) {
                let column = &self.columns[x];
                let cell = DVec2::new(x as i32 as f64, z as i32 as f64);
                let centre = plane.height + plane.slope.dot(cell);
                let span = Span {
                    bottom: higher(
                        (centre - plane.rise) as f32,
                        higher(row.heights[0], column.heights[0]),
                    ),
                    top: lower(
                        (centre + plane.rise) as f32,
                        lower(row.heights[1], column.heights[1]),
                    ),
                    footprint: band.parts(cell)
                        & row.parts(x, &[0, 0x1111, 0x3333, 0x7777, 0xFFFF])
                        & column.parts(z, &[0, 0x000F, 0x00FF, 0x0FFF, 0xFFFF]),
                    winding: if covered.contains(&x) { winding } else { 0 },
                    ..EMPTY
                };
                self.insert(z * width + x, span);
            }
        });
    }

    #[inline(always)]
    fn insert(&mut self, mut at: usize, new: Span) {
        let gap = self.gap;
        let mut span = &mut self.spans[at];
        // An empty column's top is infinite, so it stops here too.
        while span.top + gap < new.bottom && span.above != 0 {
            at = span.above as usize;
            span = &mut self.spans[at];
        }
        if span.bottom == f32::INFINITY {
            *span = new;
        } else if (span.bottom <= new.top + gap) & (new.bottom <= span.top + gap) {
            let grows = (span.above != 0) & (new.top > span.top);
            span.absorb(&new, gap);
            if grows {
                self.absorb_above(at);
            }
        } else {
            self.insert_apart(at, new);
        }
    }

    #[inline]
    fn insert_apart(&mut self, at: usize, new: Span) {
        let (span, fresh) = (self.spans[at], self.spans.len() as u32);
        let (below, above) = if span.bottom > new.top {
            (new, span)
        } else {
            (span, new)
        };
        self.spans[at] = Span {
            above: fresh,
            ..below
        };
        self.spans.push(above);
    }

    fn absorb_above(&mut self, at: usize) {
        loop {
            let (above, top) = (self.spans[at].above as usize, self.spans[at].top);
            if above == 0 || self.spans[above].bottom > top + self.gap {
                return;
            }
            let next = self.spans[above];
            self.spans[at].absorb(&next, self.gap);
            self.spans[at].above = next.above;
        }
    }
}

/// The cells of a row whose centres a solid's face covers. A centre on an edge goes to one side.
#[inline(always)]
fn centres_covered(rows: &Sweep, z: usize, winding: i8) -> std::ops::Range<usize> {
    let middle = z as i32 as f64 + 0.5;
    if winding == 0 || middle < rows.along[0] || middle >= rows.along[2] {
        return 0..0;
    }
    let [low, high] = rows.cut(middle);
    (low.x + 0.5) as usize..(high.x + 0.5) as usize
}
