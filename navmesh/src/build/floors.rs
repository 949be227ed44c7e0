//! Floors: the tops of solid where an agent has room to stand, linked to their four neighbours.
//!
//! The filters for low obstacles, low ceilings and the inside of solids run in the pass that
//! finds the floors. The ledge filter runs on the links, and reads solid only where one is missing.
//! There, the triangles themselves say where the ledge lies, and whether it is a flight of stairs.

use super::UNWALKABLE;
use super::solid::{Solid, Span, WHOLE_CELL, higher, lower};
use super::treads::Reliefs;
use super::window::Window;

/// No floor, region, node or edge.
pub(super) const NONE: u32 = u32::MAX;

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
    /// On a ledge, the parts of the cell to keep clear of. On an open floor, which of the
    /// [samples](super::reach) by its corners are too near a wall.
    pub(super) marks: u16,
    pub(super) area: u8,
    pub(super) state: State,
}

/// The floors of one window, in the order of their cells.
#[derive(Debug, Default)]
pub(super) struct Floors {
    pub(super) all: Vec<Floor>,
    /// Where each cell's floors start, and then their count.
    starts: Vec<u32>,
    /// Ledges, and floors that lack a link: erosion starts from these.
    pub(super) rim: Vec<u32>,
    /// For each floor of the rim, the sides that have a drop.
    pub(super) drops: Vec<u8>,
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
        self.all.reserve_exact(width * depth * 17 / 16);
        self.starts.resize(width * depth + 1, 0);
        for z in 0..depth {
            let used = solid.used(z);
            self.starts[z * width..][..used.start].fill(self.all.len() as u32);
            for x in used.clone() {
                let cell = z * width + x;
                self.starts[cell] = self.all.len() as u32;
                if let Some(span) = solid.only_span(cell) {
                    if span.top - span.tread <= climb && span.area != UNWALKABLE {
                        self.add(window, [x, z], span, f32::INFINITY, span.area);
                    }
                    continue;
                }
                let mut inside: i32 = solid.column(cell).map(|span| i32::from(span.winding)).sum();
                let (mut tread, mut area) = (f32::NEG_INFINITY, 0);
                let mut spans = solid.numbered_column(cell).peekable();
                while let Some((number, span)) = spans.next() {
                    inside -= i32::from(span.winding);
                    if span.tread > tread {
                        (tread, area) = (span.tread, span.area);
                    }
                    let ceiling = spans.peek().map_or(f32::INFINITY, |above| above.1.bottom);
                    if span.top - tread <= climb
                        && ceiling - span.top >= height
                        && inside <= 0
                        && self.shells.get(number).is_none_or(|&count| count <= 0)
                        && area != UNWALKABLE
                    {
                        self.add(window, [x, z], span, ceiling, area);
                    }
                }
            }
            self.starts[z * width..][used.end..width].fill(self.all.len() as u32);
        }
        self.starts[width * depth] = self.all.len() as u32;
        self.find_rim(window, solid);
        self.link_steps(window);
        self.mark_ledges(window, solid);
    }

    /// Links a new floor to the two cells before it.
    #[inline(always)]
    fn add(&mut self, window: &Window, [x, z]: [usize; 2], span: &Span, ceiling: f32, area: u8) {
        let (cell, id, height) = (z * window.size[0] + x, self.all.len() as u32, span.top);
        let (headroom, climb) = (window.height - SLACK, window.climb + SLACK);
        let west = if x > 0 { self.in_cell(cell - 1) } else { 0..0 };
        let north = if z > 0 {
            self.in_cell(cell - window.size[0])
        } else {
            0..0
        };
        let mut link = |others: std::ops::Range<u32>, side: usize| {
            for other in others {
                let beside = &mut self.all[other as usize];
                let room = lower(ceiling, beside.ceiling) - higher(height, beside.height);
                if ((height - beside.height).abs() <= climb) & (room >= headroom) {
                    beside.links[side] = id;
                    return other;
                }
            }
            NONE
        };
        let links = [NONE, NONE, link(west, 0), link(north, 1)];
        self.all.push(Floor {
            height,
            ceiling,
            links,
            cell: [x as u16, z as u16],
            marks: 0,
            area,
            state: State::Open,
        });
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
        self.drops.clear();
        for (floor, id) in self.all.iter().zip(0..) {
            if self.survey(window, floor) == (true, false) || !window.is_within(floor.cell, 1) {
                continue;
            }
            let drops = |side: usize| {
                let drops = floor.links[side] == NONE
                    && is_drop(window, solid, floor, window.beside(floor.cell, STEPS[side]));
                u8::from(drops) << side
            };
            self.rim.push(id);
            self.drops.push(drops(0) | drops(1) | drops(2) | drops(3));
        }
        let brinks = (self.rim.iter().zip(&self.drops)).filter(|&(_, &drops)| drops != 0);
        let brinks = brinks.map(|(&id, _)| (id, &self.all[id as usize]));
        self.reliefs.measure(window, brinks, &solid.treads);
    }

    /// Links the floors that are too far apart in height only because a cell holds several steps.
    fn link_steps(&mut self, window: &Window) {
        let (headroom, climb) = (window.height - SLACK, window.climb + SLACK);
        let brinks = (0..self.drops.len()).filter(|&at| self.drops[at] != 0);
        let mut steps = Vec::new();
        for (at, relief) in brinks.zip(&self.reliefs.all) {
            let upper = &self[relief.floor];
            for side in (0..4).filter(|side| self.drops[at] >> side & 1 != 0) {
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
            self.all[self.rim[at] as usize].links[side] = below;
            self.all[below as usize].links[(side + 2) % 4] = self.rim[at];
            self.drops[at] &= !(1 << side);
        }
    }

    fn mark_ledges(&mut self, window: &Window, solid: &Solid) {
        let mut reliefs = self.reliefs.all.iter().peekable();
        for (&id, &drops) in self.rim.iter().zip(&self.drops) {
            let (floor, relief) = (self[id], reliefs.next_if(|relief| relief.floor == id));
            let marks = if self.survey(window, &floor).1 {
                let mut spans = solid.column(window.beside(floor.cell, [0, 0]));
                let span = spans.find(|span| span.top == floor.height && span.footprint != 0);
                Some(span.map_or(WHOLE_CELL, |span| span.footprint))
            } else {
                (relief.filter(|_| drops != 0)).map(|relief| relief.void(window.climb + SLACK))
            };
            if let Some(marks) = marks {
                let floor = &mut self.all[id as usize];
                (floor.state, floor.marks) = (State::Ledge, marks);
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

/// Whether an agent that walks from a floor into a column falls further than it can climb.
fn is_drop(window: &Window, solid: &Solid, floor: &Floor, column: usize) -> bool {
    let lowest = floor.height - window.climb - SLACK;
    let first = solid.column(column).find(|span| span.top >= lowest);
    first.is_none_or(|span| span.bottom - floor.height >= window.height - SLACK)
}
