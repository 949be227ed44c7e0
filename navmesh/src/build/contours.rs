//! Contours: the rings of corners round each region and round its holes.
//!
//! With x to the right and z up the page, a region lies on the left of its rings.

use glam::{DVec2, Vec2};
use rustc_hash::FxHashMap;

use super::floors::{Floors, NONE, STEPS};
use super::reach::retreat;
use super::regions::Regions;
use super::window::Window;
use crate::space::{higher, lower};
pub(super) use crate::triangulation::turn;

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
    /// Where it was traced: less than half a cell from a cell's corner, along each axis.
    pub(super) traced: Vec2,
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
        self.traced.as_dvec2()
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

/// The corner of the lattice at which a side starts.
#[inline(always)]
fn lattice_corner(floors: &Floors, side: u32) -> DVec2 {
    let ([x, z], [right, down]) = (floors[side / 4].cell, CORNERS[side as usize % 4]);
    DVec2::new((x + right).into(), (z + down).into())
}

/// How far the corner at which a side starts must move towards its floor's centre, along each axis.
#[inline(always)]
fn retreat_at(floors: &Floors, side: u32) -> f64 {
    retreat(floors[side / 4].marks, side as usize % 4)
}

/// The corner between two sides in a line along a wall, drawn straight back from it.
#[inline(always)]
fn place_along_wall(floors: &Floors, before: u32, side: u32) -> DVec2 {
    let end = before / 4 * 4 + (before + 1) % 4;
    let outward = DVec2::from(STEPS[side as usize % 4].map(f64::from));
    lattice_corner(floors, side)
        - outward * higher(retreat_at(floors, end), retreat_at(floors, side))
}

/// The corner at which a side starts, drawn back from any wall there. It depends on the open floors
/// round it and not on their regions, so all rings agree. No ring passes a floor's centre, so none cross.
fn place_corner(window: &Window, floors: &Floors, side: u32, is_inner: bool) -> DVec2 {
    let corner = lattice_corner(floors, side);
    if is_inner {
        return corner;
    }
    // Each floor round the corner is named by its side that starts there.
    let round = |side: u32, exit: u32, turn: u32| {
        let link = floors[side / 4].links[((side + exit) % 4) as usize];
        floors.is_open(link).then(|| link * 4 + (side + turn) % 4)
    };
    let first = std::iter::successors(Some(side), |&side| round(side, 0, 3));
    let first = first.take(4).last().unwrap_or(side);
    let (mut fan, mut count) = ([first; 4], 0);
    for side in std::iter::successors(Some(first), |&side| round(side, 3, 1)).take(4) {
        (fan[count], count) = (side, count + 1);
    }
    let inward = |side: u32| 1.0 - 2.0 * DVec2::from(CORNERS[side as usize % 4].map(f64::from));
    let shift = match fan[..count] {
        [only] => inward(only) * retreat_at(floors, only),
        [a, b] => {
            inward(a).midpoint(inward(b)) * higher(retreat_at(floors, a), retreat_at(floors, b))
        }
        [_, middle, _] => {
            let margin = DVec2::splat(window.margin as f64);
            let on_border = corner.cmpeq(margin) | corner.cmpeq(window.extent() - margin);
            DVec2::select(on_border, DVec2::ZERO, inward(middle)) * retreat_at(floors, middle)
        }
        _ => DVec2::ZERO,
    };
    corner + shift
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
                (*low, *high) = (lower(*low, floor.height), higher(*high, floor.height));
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
        // The last nodes that lie within one straight side of cells along a wall.
        let mut loose = 0;
        loop {
            let side = following(before);
            let is_across = across(side);
            self.untraced[side as usize / 4] &= !(1 << (side % 4));
            let shared = is_across < BORDER;
            let continues = is_across == was_across
                && (!shared || following(opposite(side)) == opposite(before));
            // A border keeps every corner for now, since it must follow the ground's height.
            let is_needed = !continues || side % 4 != before % 4 || is_across == BORDER;
            if is_needed || is_across == WALL {
                let at = if is_needed {
                    place_corner(window, floors, side, continues && shared)
                } else {
                    place_along_wall(floors, before, side)
                };
                // Of those, only the ones round which the wall bends are kept.
                while loose > 0
                    && let [.., a, b] = &self.nodes[first as usize..]
                    && turn(a.at, b.at, at) >= 0.0
                {
                    self.nodes.pop();
                    loose -= 1;
                }
                loose = if is_needed { 0 } else { loose + 1 };
                let id = self.nodes.len() as u32;
                if shared {
                    self.by_side.insert(side, id);
                }
                self.nodes.push(Node {
                    at,
                    traced: at.as_vec2(),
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
