//! Solid voxels: each column's sorted runs of solid, with where its walls stand inside the column.
//!
//! A triangle is never clipped. Its edges are stepped row by row, and its plane cell by cell.

use glam::{DVec2, DVec3};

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

/// The band of ground that a steep triangle stands on, as distances along its horizontal normal.
struct Band {
    normal: DVec2,
    limits: [f64; 2],
    /// The distance of each part of a cell from the cell's corner.
    parts: [f32; 16],
}

impl Band {
    #[inline]
    fn new(corners: &[DVec3; 3], normal: DVec3) -> Self {
        let normal = DVec2::new(normal.x, normal.z) / (normal.x.abs() + normal.z.abs() + 1e-30);
        let [a, b, c] = corners.map(|corner| normal.dot(DVec2::new(corner.x, corner.z)));
        let [x, z] = normal.as_vec2().to_array();
        let centre = |part: usize| part as f32 * 0.25 + 0.125;
        Self {
            normal,
            limits: [
                lower(a, lower(b, c)) - 0.1251,
                higher(a, higher(b, c)) + 0.1251,
            ],
            parts: std::array::from_fn(|part| x * centre(part % 4) + z * centre(part / 4)),
        }
    }

    /// The parts of a cell that are both in the band and in the given ranges of x and z.
    #[inline(always)]
    fn footprint(&self, cell: DVec2, low: DVec2, high: DVec2) -> Footprint {
        let parts = |low: f64, high: f64| cells_between(low * 4.0, high * 4.0, 4);
        let (low, high) = (low - cell, high - cell);
        let (xs, zs) = (parts(low.x, high.x), parts(low.y, high.y));
        let columns = ((1u32 << xs.end) - (1 << xs.start)) * 0x1111;
        let rectangle = (columns & ((1u32 << (4 * zs.end)) - (1 << (4 * zs.start)))) as u16;
        if xs.len() <= 1 || zs.len() <= 1 {
            return rectangle;
        }
        let [least, most] = self
            .limits
            .map(|limit| (limit - self.normal.dot(cell)) as f32);
        let inside = |bits, (bit, &part): (usize, &f32)| {
            bits | (0u16.wrapping_sub(u16::from((part >= least) & (part <= most))) & (1 << bit))
        };
        rectangle & self.parts.iter().enumerate().fold(0, inside)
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
    columns: Vec<Extent>,
}

impl Solid {
    pub(super) fn reset(&mut self, size: [usize; 2], gap: f32) {
        (self.size, self.gap) = (size, gap);
        self.spans.clear();
        self.spans.reserve_exact(size[0] * size[1] * 9 / 8);
        self.spans.resize(size[0] * size[1], EMPTY);
        self.columns.resize(size[0], [DVec2::ZERO; 2]);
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
        let rows = Sweep::new(corners.map(|at| (at.z, DVec2::new(at.x, at.y))));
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
        Sweep::new(corners.map(|at| (at.x, DVec2::new(at.z, at.y))))
            .strips(width, |x, extent| self.columns[x] = extent);
        let [a, b, c] = corners.map(|corner| corner.x);
        let swept = cells_between(lower(a, lower(b, c)), higher(a, higher(b, c)), width);
        rows.strips(depth, |z, [low, high]| {
            let covered = centres_covered(rows, z, winding);
            let cells = cells_between(low.x, high.x, width);
            for x in cells.start.max(swept.start)..cells.end.min(swept.end) {
                let [near, far] = self.columns[x];
                let cell = DVec2::new(x as i32 as f64, z as i32 as f64);
                let centre = plane.height + plane.slope.dot(cell);
                let span = Span {
                    bottom: higher(centre - plane.rise, higher(low.y, near.y)) as f32,
                    top: lower(centre + plane.rise, lower(high.y, far.y)) as f32,
                    footprint: band.footprint(
                        cell,
                        DVec2::new(low.x, near.x),
                        DVec2::new(high.x, far.x),
                    ),
                    winding: if covered.contains(&x) { winding } else { 0 },
                    ..EMPTY
                };
                self.insert(z * width + x, span);
            }
        });
    }

    #[inline(always)]
    fn insert(&mut self, cell: usize, new: Span) {
        let gap = self.gap;
        let span = &mut self.spans[cell];
        if span.bottom == f32::INFINITY {
            *span = new;
        } else if (span.above == 0)
            & (span.bottom <= new.top + gap)
            & (new.bottom <= span.top + gap)
        {
            span.absorb(&new, gap);
        } else {
            self.insert_among_others(cell, new);
        }
    }

    fn insert_among_others(&mut self, mut at: usize, new: Span) {
        let (gap, fresh) = (self.gap, self.spans.len() as u32);
        while self.spans[at].top + gap < new.bottom {
            if self.spans[at].above == 0 {
                self.spans[at].above = fresh;
                return self.spans.push(new);
            }
            at = self.spans[at].above as usize;
        }
        let mut span = self.spans[at];
        if span.bottom > new.top + gap {
            self.spans[at] = Span {
                above: fresh,
                ..new
            };
            return self.spans.push(span);
        }
        span.absorb(&new, gap);
        while span.above != 0 && self.spans[span.above as usize].bottom <= span.top + gap {
            let next = self.spans[span.above as usize];
            span.absorb(&next, gap);
            span.above = next.above;
        }
        self.spans[at] = span;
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
