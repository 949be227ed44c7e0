//! Erosion by the agent's radius: a true distance, from where each wall stands within its cell.
//!
//! A table says which parts of a wall's cell are too near each cell round it, so the test for a
//! floor is one `and`. A floor that survives is clear of walls over the whole of its square.

use glam::{DMat2, DVec2};
use rustc_hash::FxHashMap;

use super::floors::{Floor, Floors, NONE, SLACK, STEPS, State};
use super::solid::{Footprint, Solid, WHOLE_CELL};
use super::window::Window;

/// On a planet cells change shape from place to place, so each square of this many has a table.
const TABLE_SPAN: u16 = 8;

/// For each offset from a wall's cell, the parts of the wall's cell that are within the radius.
#[derive(Debug)]
struct Reach {
    half: i32,
    parts: Vec<Footprint>,
}

impl Reach {
    /// `shape` takes an offset in cells to metres.
    fn new(window: &Window, shape: DMat2) -> Self {
        let half = window.reach as i32;
        let too_near = |x: i32, z: i32, part: usize| {
            let centre = DVec2::new((part % 4) as f64 + 0.5, (part / 4) as f64 + 0.5) / 4.0;
            let corner = DVec2::new(x.into(), z.into()) - centre;
            let sides = [
                (DVec2::ZERO, DVec2::X),
                (DVec2::ZERO, DVec2::Y),
                (DVec2::X, DVec2::Y),
                (DVec2::Y, DVec2::X),
            ];
            sides.iter().any(|&(from, along)| {
                let (from, along) = (shape * (corner + from), shape * along);
                distance_to_segment(DVec2::ZERO, from, from + along) < window.clearance
            })
        };
        let offsets = (-half..=half).flat_map(|z| (-half..=half).map(move |x| (x, z)));
        let parts = offsets.map(|(x, z)| {
            (0..16)
                .map(|part| u16::from(too_near(x, z, part)) << part)
                .sum()
        });
        Self {
            half,
            parts: parts.collect(),
        }
    }

    #[inline(always)]
    fn at(&self, [x, z]: [i32; 2]) -> Footprint {
        if x.abs().max(z.abs()) <= self.half {
            self.parts[((z + self.half) * (2 * self.half + 1) + x + self.half) as usize]
        } else {
            0
        }
    }
}

#[inline]
pub(super) fn distance_to_segment(point: DVec2, from: DVec2, to: DVec2) -> f64 {
    let along = to - from;
    let share = (point - from).dot(along) / (along.length_squared() + 1e-30);
    point.distance(from + along * share.clamp(0.0, 1.0))
}

pub(super) fn erode(window: &Window, solid: &Solid, floors: &mut Floors) {
    let mut tables = FxHashMap::default();
    for at in 0..floors.rim.len() {
        let id = floors.rim[at];
        let floor = floors[id];
        let square = floor.cell.map(|at| {
            if window.is_curved() {
                at / TABLE_SPAN
            } else {
                0
            }
        });
        let reach = tables.entry(square).or_insert_with(|| {
            let centre = square.map(|at| f64::from(at * TABLE_SPAN + TABLE_SPAN / 2));
            Reach::new(window, window.cell_shape(centre.into(), floor.height))
        });
        for (side, link) in floor.links.into_iter().enumerate() {
            if floor.state == State::Ledge {
                if link != NONE && floors[link].state != State::Ledge {
                    let edge = if floor.footprint == 0 {
                        WHOLE_CELL
                    } else {
                        floor.footprint
                    };
                    sweep_away(floors, reach, link, side, [0, edge, 0]);
                }
            } else if link == NONE {
                let away = (side + 2) % 4;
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
                    [wall(-1, 0), ahead.unwrap_or(WHOLE_CELL), wall(1, 0)],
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

/// Erodes the floors in front of three cells of wall. It follows links, so other storeys are safe.
#[inline]
fn sweep_away(floors: &mut Floors, reach: &Reach, first: u32, away: usize, walls: [Footprint; 3]) {
    let ([ahead_x, ahead_z], [left_x, left_z]) = (STEPS[away], STEPS[(away + 1) % 4]);
    let is_near = |ahead: i32, left: i32| {
        let from = |wall: i32| {
            reach.at([
                ahead * ahead_x + (left - wall) * left_x,
                ahead * ahead_z + (left - wall) * left_z,
            ])
        };
        (from(0) & walls[1]) != 0 || (from(-1) & walls[0]) != 0 || (from(1) & walls[2]) != 0
    };
    let mut wear = |floor: u32| {
        let floor = &mut floors.all[floor as usize];
        if floor.state == State::Open {
            floor.state = State::Eroded;
        }
        floor.links
    };
    let (mut spine, mut ahead) = (first, 1);
    while spine != NONE && is_near(ahead, 0) {
        let links = wear(spine);
        for (side, step) in [((away + 1) % 4, 1), ((away + 3) % 4, -1)] {
            let (mut rib, mut left) = (links[side], step);
            while rib != NONE && is_near(ahead, left) {
                (rib, left) = (wear(rib)[side], left + step);
            }
        }
        (spine, ahead) = (links[away], ahead + 1);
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
