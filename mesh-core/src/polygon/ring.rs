//! The outline that ears are clipped from (Meisters, "Polygons Have Ears", 1975), and the bridges
//! that make holes part of it.

use std::cmp::Ordering;

use glam::DVec2;

#[derive(Clone, Copy, Debug)]
struct Corner {
    point: DVec2,
    previous: u32,
    next: u32,
}

/// The corners that are left of an outline. Each keeps its number as others are clipped.
#[derive(Debug, Default)]
pub(super) struct Ring(Vec<Corner>);

impl Ring {
    #[inline]
    pub(super) fn load(&mut self, count: usize, point: impl Fn(usize) -> DVec2) {
        self.0.clear();
        self.0.extend((0..count).map(|at| Corner {
            point: point(at),
            previous: if at == 0 { count - 1 } else { at - 1 } as u32,
            next: if at + 1 == count { 0 } else { at + 1 } as u32,
        }));
    }

    #[inline]
    pub(super) fn point(&self, at: u32) -> DVec2 {
        self.0[at as usize].point
    }

    /// The corner between its two neighbours.
    #[inline]
    pub(super) fn ear(&self, at: u32) -> [u32; 3] {
        let corner = &self.0[at as usize];
        [corner.previous, at, corner.next]
    }

    #[inline]
    pub(super) fn ear_points(&self, at: u32) -> [DVec2; 3] {
        let [previous, _, next] = self.ear(at);
        [self.point(previous), self.point(at), self.point(next)]
    }

    /// Takes a corner out. Only its two neighbours, which are returned, change shape.
    #[inline]
    pub(super) fn clip(&mut self, at: u32) -> [u32; 2] {
        let [previous, _, next] = self.ear(at);
        self.0[previous as usize].next = next;
        self.0[next as usize].previous = previous;
        [previous, next]
    }
}

/// Makes `outline` leave its corner `at` for the hole's first, go round the hole, and come back.
pub(super) fn bridge(outline: &mut Vec<u32>, at: usize, hole: Vec<u32>) {
    let back = [hole[0], outline[at]];
    outline.splice(at + 1..at + 1, hole.into_iter().chain(back));
}

#[inline]
pub(super) fn by_x_then_y(a: [f64; 2], b: [f64; 2]) -> Ordering {
    a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1]))
}
