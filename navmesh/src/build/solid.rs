//! Solid voxels: each column's sorted runs of solid, with where its walls stand inside the column.

use glam::{DVec2, DVec3};

use super::sweep::{Band, Plane, Strip, Sweep, cells_between, centres_covered};
use super::treads::Tread;
use super::voxels::Voxels;
use crate::space::{higher, lower};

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
    #[inline(always)]
    pub(super) fn is_highest(&self) -> bool {
        self.above == 0
    }

    /// Surfaces within `tie` of each other count as level, and the higher area type wins.
    #[inline(always)]
    fn absorb(&mut self, other: &Self, tie: f32) {
        if other.area != self.area {
            let is_level = (other.tread - self.tread).abs() <= tie;
            if (is_level && other.area > self.area) || (!is_level && other.tread > self.tread) {
                self.area = other.area;
            }
        }
        self.bottom = lower(self.bottom, other.bottom);
        self.top = higher(self.top, other.top);
        self.tread = higher(self.tread, other.tread);
        self.footprint |= other.footprint;
        self.winding = self.winding.wrapping_add(other.winding);
    }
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

/// A face of a [shell](super::shells), in a window's cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Roof {
    pub(super) corners: [DVec3; 3],
    /// The top of the shell's highest opening.
    pub(super) lintel: f32,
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
    /// For each row, the first column that may hold a span and the one after the last.
    used: Vec<[usize; 2]>,
    pub(super) treads: Vec<Tread>,
    pub(super) roofs: Vec<Roof>,
}

impl Solid {
    pub(super) fn reset(&mut self, size: [usize; 2], gap: f32) {
        let cells = size[0] * size[1];
        if size == self.size {
            for z in 0..size[1] {
                let used = self.used(z);
                self.spans[z * size[0]..][used].fill(EMPTY);
            }
        } else {
            self.spans.clear();
            self.spans.reserve_exact(cells * 9 / 8);
        }
        (self.size, self.gap) = (size, gap);
        self.spans.resize(cells, EMPTY);
        self.columns.resize(size[0], Strip::default());
        self.treads.clear();
        self.roofs.clear();
        self.used.clear();
        self.used.resize(size[1], [usize::MAX, 0]);
    }

    /// The columns of a row outside which there is no span.
    pub(super) fn used(&self, z: usize) -> std::ops::Range<usize> {
        let [first, end] = self.used[z];
        first.min(end)..end
    }

    #[inline(always)]
    fn note_used(&mut self, z: usize, cells: &std::ops::Range<usize>) {
        let [first, end] = self.used[z];
        self.used[z] = [first.min(cells.start), end.max(cells.end)];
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

    /// Every span, with its column and its row.
    pub(super) fn spans(&self) -> impl Iterator<Item = ([u32; 2], Span)> {
        let cells = (0..self.size[1]).flat_map(|z| self.used(z).map(move |x| [x, z]));
        cells.flat_map(|[x, z]| {
            let spans = self.column(z * self.size[0] + x);
            spans.map(move |span| ([x as u32, z as u32], Span { above: 0, ..*span }))
        })
    }

    /// Counts, for each floor that is under something, the shells that it lies in. `counts` ends up
    /// empty, or with a number for each span.
    pub(super) fn count_shells(&self, headroom: f32, counts: &mut Vec<i8>) {
        counts.clear();
        for Roof { corners, lintel } in &self.roofs {
            // Only a floor below the face, and within reach of the lintel, is counted.
            if corners.iter().all(|at| at.y as f32 <= lintel - headroom) {
                continue;
            }
            counts.resize(self.spans.len(), 0);
            let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
            let (plane, winding) = (Plane::new(corners[0], normal), normal.y.signum() as i8);
            let rows = Sweep::new(corners.map(|at| (at.z, DVec2::new(at.x, at.y))));
            for z in rows.cells(self.size[1]) {
                let covered = centres_covered(&rows, z, winding);
                for x in covered.start..covered.end.min(self.size[0]) {
                    let height = plane.height + plane.slope.dot(DVec2::new(x as f64, z as f64));
                    let mut at = z * self.size[0] + x;
                    while self.spans[at].above != 0 && self.spans[at].top + self.gap < height as f32
                    {
                        if lintel - self.spans[at].top < headroom {
                            counts[at] = counts[at].wrapping_add(winding);
                        }
                        at = self.spans[at].above as usize;
                    }
                }
            }
        }
    }

    /// The span with this number, and the number of the one above it. A column's lowest has its cell's.
    #[inline(always)]
    pub(super) fn span(&self, number: usize) -> (&Span, Option<usize>) {
        let span = &self.spans[number];
        (span, (span.above != 0).then_some(span.above as usize))
    }

    /// The lowest span of each of some cells. An empty column's is at infinity.
    pub(super) fn lowest_spans(&self, cells: std::ops::Range<usize>) -> &[Span] {
        &self.spans[cells]
    }

    /// Adds what was kept for a window of the same size.
    pub(super) fn add_voxels(&mut self, voxels: &Voxels) {
        self.treads.extend_from_slice(&voxels.treads);
        self.roofs.extend_from_slice(&voxels.roofs);
        for &([x, z], span) in &voxels.spans {
            let (x, z) = (x as usize, z as usize);
            self.note_used(z, &(x..x + 1));
            self.insert(z * self.size[0] + x, span);
        }
    }

    /// Adds a triangle whose x and z are in cells, and whose y is in metres.
    #[inline]
    pub(super) fn add_triangle(&mut self, corners: &[DVec3; 3], surface: Surface) {
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { self.fill_with_avx2(corners, surface) };
        }
        self.fill(corners, surface);
    }

    /// The same arithmetic, with no fused operations, so the bytes are the same too.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn fill_with_avx2(&mut self, corners: &[DVec3; 3], surface: Surface) {
        self.fill(corners, surface);
    }

    #[inline(always)]
    fn fill(&mut self, corners: &[DVec3; 3], surface: Surface) {
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
        let plane = Plane::new(corners[0], normal);
        let along_z = |corner: usize| {
            (
                corners[corner].z,
                DVec2::new(corners[corner].x, corners[corner].y),
            )
        };
        let rows = Sweep::new([along_z(0), along_z(1), along_z(2)]);
        let winding = if surface.closed {
            i8::from(normal.y > 0.0) - i8::from(normal.y < 0.0)
        } else {
            0
        };
        if !surface.gentle {
            return self.add_steep(&rows, plane, winding, corners, normal);
        }
        if normal.y > 0.0 {
            self.treads.push(Tread::new(corners));
        }
        let [width, depth] = self.size;
        let (step, rise) = (plane.slope.x as f32, plane.rise as f32);
        let sink = if normal.y > 0.0 { 0.0 } else { f32::INFINITY };
        rows.strips(
            depth,
            #[inline(always)]
            |z, [low, high]| {
                let cells = cells_between(low.x, high.x, width);
                self.note_used(z, &cells);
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
            },
        );
    }

    /// A plane says little about a wall's height, so the triangle is also swept along x.
    #[inline(always)]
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
        Sweep::new([along_x(0), along_x(1), along_x(2)]).strips(
            width,
            #[inline(always)]
            |x, extent| {
                self.columns[x] = Strip::new(extent, depth);
                swept = if swept.is_empty() { x } else { swept.start }..x + 1;
            },
        );
        rows.strips(
            depth,
            #[inline(always)]
            |z, extent| {
                let (row, covered) = (Strip::new(extent, width), centres_covered(rows, z, winding));
                let [first, end] = [
                    row.quarters[0] as usize / 4,
                    (row.quarters[1] as usize).div_ceil(4),
                ];
                self.note_used(z, &(first..end));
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
            },
        );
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
            span.absorb(&new, gap);
            let above = span.above as usize;
            if (above != 0) & (self.spans[above].bottom <= new.top + gap) {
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
