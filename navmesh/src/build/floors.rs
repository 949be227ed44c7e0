//! Floors: the tops of solid where an agent has room to stand, linked to their four neighbours.
//!
//! The filters for low obstacles, low ceilings and the inside of solids run in the pass that
//! finds the floors. The ledge filter runs on the links, and reads solid only where one is missing.
//! There, the triangles themselves say where the ledge lies, and whether it is a flight of stairs.

use super::UNWALKABLE;
use super::solid::{Footprint, Solid, Span, WHOLE_CELL};
use super::treads::Reliefs;
use super::window::Window;
use crate::space::{higher, inlined, lower};
pub(super) use crate::triangulation::NONE;

/// The step in x and z for each side of a cell. The next side is a quarter turn on.
pub(super) const STEPS: [[i32; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];

/// Lets a step or a gap of exactly the agent's measure pass, whatever the rounding.
pub(super) const SLACK: f32 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Open,
    /// Beside a drop, or on ground that is too uneven.
    Ledge,
    /// Too near a wall, a ledge or an obstacle, or part of a small island.
    Eroded,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Floor {
    pub(super) height: f32,
    pub(super) ceiling: f32,
    /// The floor that can be stepped to on each side. Links are mutual.
    pub(super) links: [u32; 4],
    pub(super) cell: [u16; 2],
    /// Which of the [samples](super::reach) by its corners are too near a wall or a ledge.
    pub(super) marks: u16,
    pub(super) area: u8,
    pub(super) state: State,
}

/// A floor that erosion starts from: it lacks a link, is uneven, or has a drop by a corner.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rim {
    pub(super) floor: u32,
    /// A bit for each side that has a drop.
    pub(super) drops: u8,
    has_relief: bool,
    /// By its links to floors within a step. Stairs that are linked later have been measured.
    is_uneven: bool,
    /// The parts of its own cell to keep clear of.
    pub(super) void: Footprint,
}

/// The floors of one window, in the order of their cells.
#[derive(Debug, Default)]
pub(super) struct Floors {
    pub(super) all: Vec<Floor>,
    /// Where each cell's floors start, and then their count.
    starts: Vec<u32>,
    /// In the same order.
    pub(super) rim: Vec<Rim>,
    /// The cells that have more than one floor.
    pub(super) stacks: Vec<u32>,
    /// For each floor, how many links lead to a height so near its own that they cannot make it uneven.
    smooth_links: Vec<u8>,
    reliefs: Reliefs,
    /// For each span, the shells that its top lies in.
    shells: Vec<i8>,
}

impl std::ops::Index<u32> for Floors {
    type Output = Floor;

    #[inline(always)]
    fn index(&self, floor: u32) -> &Floor {
        &self.all[floor as usize]
    }
}

impl Floors {
    pub(super) fn find(&mut self, window: &Window, solid: &Solid) {
        let [width, depth] = window.size;
        let (height, climb) = (window.height - SLACK, window.climb + SLACK);
        solid.count_shells(height, &mut self.shells);
        self.all.clear();
        self.stacks.clear();
        self.smooth_links.clear();
        self.all.reserve_exact(width * depth * 17 / 16);
        self.starts.resize(width * depth + 1, 0);
        let (mut all, mut smooth_links) = (
            std::mem::take(&mut self.all),
            std::mem::take(&mut self.smooth_links),
        );
        let (smooth, is_curved) = (window.unevenness / 2.0, window.is_curved());
        let (starts, shells) = (&mut self.starts[..], &self.shells[..]);
        for z in 0..depth {
            let used = solid.used(z);
            starts[z * width..][..used.start].fill(all.len() as u32);
            let mut west = 0..0;
            let mut x = used.start;
            while x < used.end {
                let (cell, first) = (z * width + x, all.len() as u32);
                starts[cell] = first;
                let north = match cell.checked_sub(width) {
                    Some(north) => starts[north]..starts[north + 1],
                    None => 0..0,
                };
                // Adds a floor, and links it to the two cells before it.
                let mut add = inlined(
                    #[inline(always)]
                    |top: f32, ceiling: f32, area: u8| {
                        let (id, mut own_smooth) = (all.len() as u32, 0);
                        let mut link = |others: &std::ops::Range<u32>, side: usize| {
                            for other in others.clone() {
                                let beside = &mut all[other as usize];
                                let room =
                                    lower(ceiling, beside.ceiling) - higher(top, beside.height);
                                let step = (top - beside.height).abs();
                                if (step <= climb) & (room >= height) {
                                    beside.links[side] = id;
                                    smooth_links[other as usize] += u8::from(step <= smooth);
                                    own_smooth += u8::from(step <= smooth);
                                    return other;
                                }
                            }
                            NONE
                        };
                        let links = [NONE, NONE, link(&west, 0), link(&north, 1)];
                        smooth_links.push(own_smooth);
                        all.push(Floor {
                            height: top,
                            ceiling,
                            links,
                            cell: [x as u16, z as u16],
                            marks: 0,
                            area,
                            state: State::Open,
                        });
                    },
                );
                // A column leaves each solid that it enters, unless it ends at a planet's core.
                let mut inside = 0;
                if is_curved {
                    inside = solid.column(cell).map(|span| i32::from(span.winding)).sum();
                }
                let (mut number, (mut span, mut above)) = (cell, solid.span(cell));
                let (mut tread, mut area) = (span.tread, span.area);
                let is_tread = |span: &Span, tread, area| is_tread(span, tread, area, climb);
                while let Some(next) = above {
                    let (over, further) = solid.span(next);
                    inside -= i32::from(span.winding);
                    if is_tread(span, tread, area)
                        & (over.bottom - span.top >= height)
                        & (inside <= 0)
                        && shells.get(number).is_none_or(|&count| count <= 0)
                    {
                        add(span.top, over.bottom, area);
                    }
                    if over.tread > tread {
                        (tread, area) = (over.tread, over.area);
                    }
                    (number, span, above) = (next, over, further);
                }
                if is_tread(span, tread, area) {
                    add(span.top, f32::INFINITY, area);
                }
                west = first..all.len() as u32;
                if west.len() > 1 {
                    self.stacks.push(cell as u32);
                }
                x += 1;
                if z > 0 && west.len() == 1 && number == cell {
                    let (before, after) = starts.split_at_mut(cell + 1);
                    let row = OpenRow {
                        spans: solid.lowest_spans(cell + 1..z * width + used.end),
                        north: &before[cell + 1 - width..],
                        starts: after,
                    };
                    let count = row.add(window, &mut all, &mut smooth_links);
                    (x, west) = (x + count, all.len() as u32 - 1..all.len() as u32);
                }
            }
            starts[z * width..][used.end..width].fill(all.len() as u32);
        }
        self.starts[width * depth] = all.len() as u32;
        (self.all, self.smooth_links) = (all, smooth_links);
        self.find_rim(window, solid);
        self.link_steps(window);
        self.mark_ledges(window, solid);
    }

    /// Whether it has all four links, and whether its neighbours differ too much in height.
    #[inline(always)]
    fn survey(&self, window: &Window, floor: &Floor) -> (bool, bool) {
        let (mut low, mut high, mut is_linked) = (floor.height, floor.height, true);
        for link in floor.links {
            match self.all.get(link as usize) {
                Some(beside) => {
                    (low, high) = (lower(low, beside.height), higher(high, beside.height))
                }
                None => is_linked = false,
            }
        }
        (is_linked, high - low > window.unevenness)
    }

    fn find_rim(&mut self, window: &Window, solid: &Solid) {
        self.rim.clear();
        let mut corners = Vec::new();
        for (_, id) in self.smooth_links.iter().zip(0..).filter(|it| *it.0 != 4) {
            let floor = &self.all[id as usize];
            let (is_linked, is_uneven) = self.survey(window, floor);
            if (is_linked && !is_uneven) || !window.is_within(floor.cell, 1) {
                continue;
            }
            let mut drops = 0;
            for side in (0..4).filter(|&side| floor.links[side] == NONE) {
                if is_drop(window, solid, floor, window.beside(floor.cell, STEPS[side])) {
                    drops |= 1 << side;
                    // Where the drop ends, its ledge runs on into the next cell.
                    let next = floor.links[(side + 1) % 4];
                    let ends = |it: &Floor| it.links[side] != NONE && window.is_within(it.cell, 1);
                    corners.extend(
                        self.all
                            .get(next as usize)
                            .is_some_and(ends)
                            .then_some(next),
                    );
                }
            }
            self.rim.push(Rim {
                floor: id,
                drops,
                has_relief: drops != 0,
                is_uneven,
                void: 0,
            });
        }
        let corner = |floor| Rim {
            floor,
            drops: 0,
            has_relief: true,
            is_uneven: false,
            void: 0,
        };
        corners.sort_unstable();
        self.rim.extend(corners.into_iter().map(corner));
        self.rim.sort_by_key(|rim| rim.floor);
        self.rim.dedup_by(|next, kept| {
            kept.has_relief |= next.floor == kept.floor;
            next.floor == kept.floor
        });
        let brinks = self.rim.iter().filter(|rim| rim.has_relief);
        let brinks = brinks.map(|rim| (rim.floor, &self.all[rim.floor as usize]));
        self.reliefs.measure(window, brinks, &solid.treads);
    }

    /// Links the floors that are too far apart in height only because a cell holds several steps.
    fn link_steps(&mut self, window: &Window) {
        let (headroom, climb) = (window.height - SLACK, window.climb + SLACK);
        let brinks = (0..self.rim.len()).filter(|&at| self.rim[at].has_relief);
        let mut steps = Vec::new();
        for (at, relief) in brinks.zip(&self.reliefs.all) {
            let upper = &self[relief.floor];
            for side in (0..4).filter(|side| self.rim[at].drops >> side & 1 != 0) {
                let leads_up = |&other: &u32| {
                    let below = &self[other];
                    (0.0..=window.stride).contains(&(upper.height - below.height))
                        && below.links[(side + 2) % 4] == NONE
                        && lower(upper.ceiling, below.ceiling) - upper.height >= headroom
                        && relief.is_climbed(side, below.height, climb)
                };
                let mut others = self.in_cell(window.beside(upper.cell, STEPS[side]));
                steps.extend(others.find(leads_up).map(|below| (at, side, below)));
            }
        }
        for (at, side, below) in steps {
            let upper = &mut self.rim[at];
            self.all[upper.floor as usize].links[side] = below;
            self.all[below as usize].links[(side + 2) % 4] = upper.floor;
            upper.drops &= !(1 << side);
        }
    }

    fn mark_ledges(&mut self, window: &Window, solid: &Solid) {
        let mut reliefs = self.reliefs.all.iter().peekable();
        for at in 0..self.rim.len() {
            let Rim {
                floor: id,
                drops,
                is_uneven,
                ..
            } = self.rim[at];
            let (floor, relief) = (self[id], reliefs.next_if(|relief| relief.floor == id));
            let has_drop = |side: usize| {
                let beside = self.all.get(floor.links[side] as usize);
                beside.is_some_and(|it| it.links[(side + 1) % 4] == NONE)
            };
            self.rim[at].void = if is_uneven {
                let mut spans = solid.column(window.beside(floor.cell, [0, 0]));
                let span = spans.find(|span| span.top == floor.height && span.footprint != 0);
                span.map_or(WHOLE_CELL, |span| span.footprint)
            } else {
                // What looked like a drop may have turned out to be stairs.
                let relief = relief.filter(|_| drops != 0 || (0..4).any(has_drop));
                relief.map_or(0, |relief| relief.void(window.climb + SLACK))
            };
            if is_uneven || drops != 0 {
                self.all[id as usize].state = State::Ledge;
            }
        }
    }

    #[inline(always)]
    pub(super) fn in_cell(&self, cell: usize) -> std::ops::Range<u32> {
        self.starts[cell]..self.starts[cell + 1]
    }

    #[inline(always)]
    pub(super) fn is_open(&self, floor: u32) -> bool {
        (self.all.get(floor as usize)).is_some_and(|floor| floor.state == State::Open)
    }

    /// The corner where a side starts: a name that the linked floors round it agree on, and its
    /// height. On a slope, the corner is the highest point of the lowest of them.
    pub(super) fn corner(&self, floor: u32, side: usize) -> (u32, f32) {
        let (mut name, mut height) = (floor * 4 + side as u32, self[floor].height);
        for (exit, turn) in [(0, 3), (3, 1)] {
            let (mut at, mut side) = (floor, side);
            for _ in 0..3 {
                at = self[at].links[(side + exit) % 4];
                if at == NONE {
                    break;
                }
                side = (side + turn) % 4;
                name = name.min(at * 4 + side as u32);
                height = lower(height, self[at].height);
            }
            if at != NONE {
                break;
            }
        }
        (name, height)
    }
}

/// Whether a span's top can be stood on. An empty column has no tread, and its top is infinite.
#[inline(always)]
fn is_tread(span: &Span, tread: f32, area: u8, climb: f32) -> bool {
    (span.top - tread <= climb) & (area != UNWALKABLE)
}

/// The rest of a row, after a floor that is alone in its cell and has open sky.
struct OpenRow<'a> {
    spans: &'a [Span],
    /// Where each cell's floors start: in the row before, and in this one.
    north: &'a [u32],
    starts: &'a mut [u32],
}

impl OpenRow<'_> {
    /// Most ground is smooth and has nothing over it. This adds the floors of such cells, with a
    /// third of the work, and tells how many there were.
    #[inline(never)]
    fn add(self, window: &Window, all: &mut Vec<Floor>, smooth_links: &mut Vec<u8>) -> usize {
        let (first, north) = (all.len(), self.north[0] as usize);
        let (climb, west) = (window.climb + SLACK, all[first - 1]);
        let (smooth, mut height) = (lower(window.unevenness / 2.0, climb), west.height);
        let cells = self.spans.iter().zip(&self.north[1..]).zip(&all[north..]);
        let is_open = |&(((span, &end), beside), alone): &(((&Span, &u32), &Floor), u32)| {
            let step = (span.top - std::mem::replace(&mut height, span.top)).abs();
            (span.is_highest() && is_tread(span, span.tread, span.area, climb))
                && (end == alone && beside.ceiling == f32::INFINITY)
                && (step <= smooth && (span.top - beside.height).abs() <= smooth)
        };
        let count = cells.zip(north as u32 + 1..).take_while(is_open).count();
        let ids = first as u32..(first + count) as u32;
        for ((start, beside), id) in (self.starts.iter_mut().zip(&mut all[north..])).zip(ids) {
            (*start, beside.links[1]) = (id, id);
        }
        if count > 0 {
            all[first - 1].links[0] = first as u32;
            all.extend(
                self.spans[..count]
                    .iter()
                    .enumerate()
                    .map(|(at, span)| Floor {
                        height: span.top,
                        links: [first + at + 1, NONE as usize, first + at - 1, north + at]
                            .map(|it| it as u32),
                        cell: [west.cell[0] + 1 + at as u16, west.cell[1]],
                        area: span.area,
                        ..west
                    }),
            );
            all[first + count - 1].links[0] = NONE;
            (smooth_links[north..][..count].iter_mut()).for_each(|links| *links += 1);
            smooth_links[first - 1] += 1;
            // West, north and east; but the last has yet to get one to the east.
            smooth_links.resize(first + count - 1, 3);
            smooth_links.push(2);
        }
        count
    }
}

/// Whether an agent that walks from a floor into a column falls further than it can climb.
fn is_drop(window: &Window, solid: &Solid, floor: &Floor, column: usize) -> bool {
    let lowest = floor.height - window.climb - SLACK;
    let first = solid.column(column).find(|span| span.top >= lowest);
    first.is_none_or(|span| span.bottom - floor.height >= window.height - SLACK)
}
