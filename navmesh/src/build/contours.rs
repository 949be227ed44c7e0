//! Contours: the rings of corners round each region and round its holes.
//!
//! With x to the right and z up the page, a region lies on the left of its rings.

use glam::DVec2;
use rustc_hash::FxHashMap;

use super::floors::{Floors, NONE};
use super::regions::Regions;
use super::window::Window;

/// What lies across an edge, where it is not another region.
pub(super) const WALL: u32 = NONE;
pub(super) const BORDER: u32 = NONE - 1;

/// The corner at which each side of a cell starts.
pub(super) const CORNERS: [[u16; 2]; 4] = [[1, 0], [1, 1], [0, 1], [0, 0]];

/// A corner of a ring, and the edge that leaves it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    /// In cells; always a multiple of 1/16, so that [`turn`] is exact.
    pub(super) at: DVec2,
    /// Where it was traced.
    pub(super) traced: [u16; 2],
    /// `4 * floor + side` of the first cell side of its edge.
    pub(super) side: u32,
    pub(super) previous: u32,
    /// `NONE` once the node is removed.
    pub(super) next: u32,
    pub(super) ring: u32,
    /// A region, `WALL` or `BORDER`.
    pub(super) across: u32,
    /// Inside a stretch that two regions share: the same corner in the other's ring.
    pub(super) twin: u32,
}

impl Node {
    pub(super) fn traced_at(&self) -> DVec2 {
        DVec2::new(self.traced[0].into(), self.traced[1].into())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Ring {
    pub(super) region: u32,
    pub(super) area: u8,
    /// Its nodes as traced, in order.
    pub(super) traced: std::ops::Range<u32>,
    /// One of the nodes that remain, and their number.
    pub(super) first: u32,
    pub(super) count: u32,
}

#[derive(Debug, Default)]
pub(super) struct Contours {
    pub(super) nodes: Vec<Node>,
    /// Grouped by region, with the outer ring before the holes.
    pub(super) rings: Vec<Ring>,
    /// Each region's lowest and highest floor.
    pub(super) heights: Vec<[f32; 2]>,
    /// For each floor, the sides that are on a ring and not traced yet.
    untraced: Vec<u8>,
    starts: Vec<(u32, u32)>,
    by_side: FxHashMap<u32, u32>,
}

/// Twice the area of a triangle: positive if it turns left.
#[inline(always)]
pub(super) fn turn(a: DVec2, b: DVec2, c: DVec2) -> f64 {
    (b - a).perp_dot(c - a)
}

impl std::ops::Index<u32> for Contours {
    type Output = Node;

    #[inline(always)]
    fn index(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }
}

impl Contours {
    pub(super) fn trace(&mut self, window: &Window, floors: &Floors, regions: &Regions) {
        self.nodes.clear();
        self.rings.clear();
        self.by_side.clear();
        self.starts.clear();
        self.heights.clear();
        self.heights
            .resize(regions.count, [f32::INFINITY, f32::NEG_INFINITY]);
        self.untraced.clear();
        self.untraced.resize(floors.all.len(), 0);
        for (id, (floor, &region)) in floors.all.iter().zip(&regions.of_floor).enumerate() {
            let Some([low, high]) = self.heights.get_mut(region as usize) else {
                continue;
            };
            if floor.height < *low || floor.height > *high {
                (*low, *high) = (low.min(floor.height), high.max(floor.height));
            }
            let differs = |side: usize| {
                u8::from(regions.of_floor.get(floor.links[side] as usize) != Some(&region)) << side
            };
            let sides = differs(0) | differs(1) | differs(2) | differs(3);
            self.untraced[id] = sides;
            // Every ring has a side that faces -z, and a region's first is on its outer ring.
            if sides & 8 != 0 {
                self.starts.push((region, id as u32));
            }
        }
        for at in 0..self.starts.len() {
            let (_, floor) = self.starts[at];
            if self.untraced[floor as usize] & 8 != 0 {
                self.trace_ring(window, floors, &regions.of_floor, floor * 4 + 3);
            }
        }
        for node in self.nodes.iter_mut().filter(|node| node.twin != NONE) {
            node.twin = self.by_side.get(&node.twin).map_or(NONE, |&twin| twin);
        }
        self.rings.sort_by_key(|ring| ring.region);
        for (id, ring) in self.rings.iter().enumerate() {
            ring.traced
                .clone()
                .for_each(|node| self.nodes[node as usize].ring = id as u32);
        }
    }

    fn trace_ring(&mut self, window: &Window, floors: &Floors, regions: &[u32], start: u32) {
        let region_of = |floor: u32| regions.get(floor as usize).map_or(NONE, |&region| region);
        let link = |side: u32| floors[side / 4].links[side as usize % 4];
        let opposite = |side: u32| link(side) * 4 + (side + 2) % 4;
        let across = |side: u32| match region_of(link(side)) {
            NONE if floors.is_open(link(side))
                && !window.is_within(floors[link(side)].cell, window.margin) =>
            {
                BORDER
            }
            region => region,
        };
        let following = |side: u32| {
            let mut next = side / 4 * 4 + (side + 1) % 4;
            while region_of(link(next)) == regions[side as usize / 4] {
                next = link(next) * 4 + (next + 3) % 4;
            }
            next
        };
        let first = self.nodes.len() as u32;
        let (mut before, mut was_across) = (start, across(start));
        loop {
            let side = following(before);
            let is_across = across(side);
            self.untraced[side as usize / 4] &= !(1 << (side % 4));
            let shared = is_across < BORDER;
            let continues = is_across == was_across
                && (!shared || following(opposite(side)) == opposite(before));
            // A border keeps every corner for now, since it must follow the ground's height.
            if !continues || side % 4 != before % 4 || is_across == BORDER {
                let ([x, z], [dx, dz]) = (floors[side / 4].cell, CORNERS[side as usize % 4]);
                let id = self.nodes.len() as u32;
                if shared {
                    self.by_side.insert(side, id);
                }
                self.nodes.push(Node {
                    at: DVec2::new((x + dx).into(), (z + dz).into()),
                    traced: [x + dx, z + dz],
                    side,
                    previous: id.wrapping_sub(1),
                    next: id + 1,
                    ring: NONE,
                    across: is_across,
                    twin: if shared && continues {
                        opposite(before)
                    } else {
                        NONE
                    },
                });
            }
            (before, was_across) = (side, is_across);
            if side == start {
                break;
            }
        }
        let end = self.nodes.len() as u32;
        self.nodes[first as usize].previous = end - 1;
        self.nodes[end as usize - 1].next = first;
        self.rings.push(Ring {
            region: regions[start as usize / 4],
            area: floors[start / 4].area,
            traced: first..end,
            first,
            count: end - first,
        });
    }

    /// The nodes that remain in a ring.
    pub(super) fn walk(&self, ring: &Ring) -> impl Iterator<Item = u32> + Clone {
        std::iter::successors(Some(ring.first), |&node| Some(self[node].next))
            .take(ring.count as usize)
    }

    /// Each region's rings.
    pub(super) fn by_region(&self) -> impl Iterator<Item = &[Ring]> {
        self.rings.chunk_by(|a, b| a.region == b.region)
    }

    /// The height of the ground at a node.
    pub(super) fn height(&self, ground: &Ground<'_>, node: u32) -> f32 {
        let node = &self[node];
        let (_, height) = ground.floors.corner(node.side / 4, node.side as usize % 4);
        if node.at == node.traced_at() {
            height
        } else {
            ground.height(node.at, self.rings[node.ring as usize].region, height)
        }
    }
}

/// Heights of the floors under a region.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub(super) window: &'a Window,
    pub(super) floors: &'a Floors,
    pub(super) regions: &'a Regions,
}

impl Ground<'_> {
    /// At the cell corner nearest a point. Where a straightened edge has strayed over another
    /// region, the floor nearest in height to `guess` is taken.
    #[inline]
    pub(super) fn height(&self, at: DVec2, region: u32, guess: f32) -> f32 {
        let corner = [(at.x + 0.5) as u16, (at.y + 0.5) as u16];
        let mut nearest = (f32::INFINITY, NONE, 0);
        for side in [3, 0, 1, 2] {
            let cell = self
                .window
                .beside(corner, CORNERS[side].map(|step| -i32::from(step)));
            for floor in self.floors.in_cell(cell) {
                if self.regions.of_floor[floor as usize] == region {
                    return self.floors.corner(floor, side).1;
                }
                let gap = (self.floors[floor].height - guess).abs();
                if gap < nearest.0 && self.floors.is_open(floor) {
                    nearest = (gap, floor, side);
                }
            }
        }
        match nearest {
            (_, NONE, _) => guess,
            (_, floor, side) => self.floors.corner(floor, side).1,
        }
    }
}
