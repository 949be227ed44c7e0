//! Erosion by the agent's radius: a true distance, from where each wall stands within its cell.
//!
//! A floor survives if its centre is clear. One whose corners are not is marked, and its outline
//! later draws back by as much as they need.

use glam::DVec2;
use rustc_hash::FxHashMap;

use super::floors::{Floor, Floors, NONE, Rim, SLACK, STEPS, State};
use super::reach::{self, Offset, Reach};
use super::solid::{Footprint, Solid, WHOLE_CELL};
use super::window::Window;
use crate::space::inlined;

/// On a planet cells change shape from place to place, so each square of this many has a table.
const TABLE_SPAN: u16 = 8;
/// The parts of a cell along each of its sides.
const SIDES: [Footprint; 4] = [0x8888, 0xF000, 0x1111, 0x000F];

#[inline]
pub(super) fn distance_to_segment(point: DVec2, from: DVec2, to: DVec2) -> f64 {
    let along = to - from;
    let share = (point - from).dot(along) / (along.length_squared() + 1e-30);
    point.distance(from + along * share.clamp(0.0, 1.0))
}

/// `flat` keeps the table from tile to tile, where all have the same.
pub(super) fn erode(window: &Window, solid: &Solid, floors: &mut Floors, flat: &mut Reach) {
    let mut tables = FxHashMap::<_, Reach>::default();
    if !window.is_curved() {
        flat.fit(window, window.cell_shape(DVec2::ZERO, 0.0));
    }
    for at in 0..floors.rim.len() {
        let Rim {
            floor: id,
            drops,
            void,
            ..
        } = floors.rim[at];
        let floor = floors[id];
        let reach = if window.is_curved() {
            let square = floor.cell.map(|at| at / TABLE_SPAN);
            tables.entry(square).or_insert_with(|| {
                let centre = square.map(|at| f64::from(at * TABLE_SPAN + TABLE_SPAN / 2));
                let mut reach = Reach::default();
                reach.fit(window, window.cell_shape(centre.into(), floor.height));
                reach
            })
        } else {
            &*flat
        };
        for (side, link) in floor.links.into_iter().enumerate() {
            let away = (side + 2) % 4;
            if link != NONE {
                if void != 0 && floors[link].state != State::Ledge {
                    sweep_away(floors, reach, link, side, [(0, void)]);
                }
            } else if void & SIDES[side] == SIDES[side] {
                // Whatever lies beyond is further than the cell's own void.
            } else if drops >> side & 1 != 0 {
                sweep_away(floors, reach, id, away, [(0, WHOLE_CELL)]);
            } else {
                let ([x, z], [left_x, left_z]) = (STEPS[side], STEPS[(away + 1) % 4]);
                // A diagonal wall also runs through cells that touch this floor only at a corner.
                let wall = |shift: i32, unknown| {
                    let column =
                        window.beside(floor.cell, [x + shift * left_x, z + shift * left_z]);
                    blocking(window, solid, &floor, column, unknown)
                };
                let ahead = Some(wall(0, WHOLE_CELL)).filter(|&parts| parts != 0);
                sweep_away(
                    floors,
                    reach,
                    id,
                    away,
                    [
                        (-1, wall(-1, 0)),
                        (0, ahead.unwrap_or(WHOLE_CELL)),
                        (1, wall(1, 0)),
                    ],
                );
            }
        }
    }
}

/// The footprint of what stands in a column, in the way of an agent on the floor. Solid with no
/// wall in it, such as a low ceiling, counts as `unknown`.
#[inline]
fn blocking(
    window: &Window,
    solid: &Solid,
    floor: &Floor,
    column: usize,
    unknown: Footprint,
) -> Footprint {
    let (knee, head) = (
        floor.height + window.climb + SLACK,
        floor.height + window.height - SLACK,
    );
    let in_the_way = solid
        .column(column)
        .filter(|span| span.top > knee && span.bottom < head);
    in_the_way.fold(0, |parts, span| {
        parts
            | if span.footprint == 0 {
                unknown
            } else {
                span.footprint
            }
    })
}

/// Erodes the floors in front of some cells of wall, each given with how far to the left of the middle
/// one it is. It follows links, so other storeys are safe.
#[inline(always)]
fn sweep_away<const N: usize>(
    floors: &mut Floors,
    reach: &Reach,
    first: u32,
    away: usize,
    walls: [(isize, Footprint); N],
) {
    let (ahead, left) = (reach.step(STEPS[away]), reach.step(STEPS[(away + 1) % 4]));
    let (floors, table) = (&mut floors.all[..], reach.table());
    // Gives the floor's links, unless it is out of reach. `offset` is from the middle wall.
    let mut wear = inlined(
        #[inline(always)]
        |floor: u32, offset: isize| {
            let walls = walls.map(|(shift, parts)| (table(offset - shift * left), parts));
            let near = |parts: fn(&Offset) -> Footprint| {
                walls.iter().fold(0, |near, it| near | parts(it.0) & it.1) != 0
            };
            if !near(|it| it.any) {
                return None;
            }
            let floor = floors.get_mut(floor as usize)?;
            if floor.state == State::Open {
                if near(|it| it.centre) {
                    floor.state = State::Eroded;
                } else {
                    floor.marks |= reach::samples_near(walls);
                }
            }
            Some(floor.links)
        },
    );
    let (mut spine, mut offset) = (first, ahead);
    while let Some(links) = wear(spine, offset) {
        for (side, step) in [((away + 1) % 4, left), ((away + 3) % 4, -left)] {
            let (mut rib, mut offset) = (links[side], offset + step);
            while let Some(links) = wear(rib, offset) {
                (rib, offset) = (links[side], offset + step);
            }
        }
        (spine, offset) = (links[away], offset + ahead);
    }
}

/// Erodes islands that are both small and narrow. The margin is wide enough to hold any such
/// island whole, so every tile that it touches comes to the same verdict.
pub(super) fn drop_small_islands(window: &Window, floors: &mut Floors) {
    if window.island_width == 0 {
        return;
    }
    let (mut seen, mut island) = (vec![false; floors.all.len()], Vec::new());
    let counts = |floors: &Floors, floor: u32| {
        floors.is_open(floor)
            && window.is_within(floors[floor].cell, window.margin - window.island_width)
    };
    for first in 0..floors.all.len() as u32 {
        if seen[first as usize] || !counts(floors, first) {
            continue;
        }
        island.clear();
        island.push(first);
        seen[first as usize] = true;
        let mut next = 0;
        while let Some(&floor) = island.get(next) {
            for link in floors[floor].links {
                if counts(floors, link) && !std::mem::replace(&mut seen[link as usize], true) {
                    island.push(link);
                }
            }
            next += 1;
        }
        let is_narrow = |axis: usize| {
            let places = island
                .iter()
                .map(|&floor| usize::from(floors[floor].cell[axis]));
            places.clone().max() < places.min().map(|least| least + window.island_width)
        };
        if island.len() < window.island_cells && is_narrow(0) && is_narrow(1) {
            for &floor in &island {
                floors.all[floor as usize].state = State::Eroded;
            }
        }
    }
}
