//! The baseline of `schedule.tick`: what one would write for a single grid of equal squares.
//!
//! An observer wants the squares within its range and some slack, and does nothing until it has used
//! that up. It then compares its old and new span in each row, and counts for each client and cell.

use std::ops::Range;

use openacre_worldpart::{CellKey, ContentHash, schedule::Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::schedule::{CLIENTS, OBSERVERS_EACH, Planner, SIDE, Walker, key};
use crate::worlds::{CELL_SIZE, RANGE};

const SLACK: f64 = 24.0;
const REACH: f64 = RANGE + SLACK;

#[derive(Default)]
struct Held {
    observers: u16,
    is_active: bool,
}

pub(super) struct Incremental {
    hashes: Vec<ContentHash>,
    /// Where each observer was when its squares were last found.
    anchors: Vec<[f64; 2]>,
    held: Vec<FxHashMap<u32, Held>>,
    sent: Vec<(usize, Step, u32, ContentHash)>,
    acked: Vec<(usize, Step, u32, ContentHash)>,
}

fn span(middle: f64, half: f64) -> Range<i32> {
    let [first, last] = [middle - half, middle + half].map(|at| (at / CELL_SIZE).floor() as i32);
    first.max(0)..last.min(SIDE - 1) + 1
}

fn columns([x, z]: [f64; 2], row: i32) -> Range<i32> {
    let gap = z - z.clamp(f64::from(row) * CELL_SIZE, f64::from(row + 1) * CELL_SIZE);
    match REACH * REACH - gap * gap {
        square if square >= 0.0 => span(x, square.sqrt()),
        _ => 0..0,
    }
}

/// Each cell in reach of `anchor` but not of `other`.
fn only_near(anchor: [f64; 2], other: [f64; 2]) -> impl Iterator<Item = u32> {
    span(anchor[1], REACH).flat_map(move |row| {
        let (own, shared) = (columns(anchor, row), columns(other, row));
        let shared = if shared.is_empty() { 0..0 } else { shared };
        let sides =
            (own.start..own.end.min(shared.start)).chain(own.start.max(shared.end)..own.end);
        sides.map(move |column| (row * SIDE + column) as u32)
    })
}

impl Incremental {
    pub(super) fn new() -> Self {
        let cells = 0..SIDE * SIDE;
        Self {
            hashes: cells.map(|it| ContentHash::of(&it.to_le_bytes())).collect(),
            anchors: vec![[-1e6; 2]; CLIENTS * OBSERVERS_EACH],
            held: (0..CLIENTS).map(|_| FxHashMap::default()).collect(),
            sent: Vec::new(),
            acked: Vec::new(),
        }
    }
}

impl Planner for Incremental {
    fn tick(&mut self, walkers: &[Walker]) {
        std::mem::swap(&mut self.sent, &mut self.acked);
        for (client, step, cell, hash) in self.acked.drain(..) {
            if step == Step::Load
                && let Some(held) = self.held[client].get_mut(&cell)
                && !std::mem::replace(&mut held.is_active, true)
            {
                self.sent.push((client, Step::Activate, cell, hash));
            }
        }
        for (index, (anchor, walker)) in self.anchors.iter_mut().zip(walkers).enumerate() {
            let new = [walker.position[0], walker.position[2]];
            if (new[0] - anchor[0]).powi(2) + (new[1] - anchor[1]).powi(2) <= SLACK * SLACK {
                continue;
            }
            let (client, old) = (index / OBSERVERS_EACH, std::mem::replace(anchor, new));
            let cells = &mut self.held[client];
            let mut send =
                |step, cell| (self.sent).push((client, step, cell, self.hashes[cell as usize]));
            only_near(new, old).for_each(|cell| {
                let held = cells.entry(cell).or_default();
                held.observers += 1;
                if held.observers == 1 {
                    send(Step::Load, cell);
                }
            });
            only_near(old, new).for_each(|cell| {
                let held = cells.get_mut(&cell).unwrap();
                held.observers -= 1;
                if held.observers == 0 {
                    if cells.remove(&cell).unwrap().is_active {
                        send(Step::Deactivate, cell);
                    }
                    send(Step::Unload, cell);
                }
            });
        }
    }

    fn first_clients_cells(&self) -> FxHashSet<CellKey> {
        let active = self.held[0].iter().filter(|(_, held)| held.is_active);
        let keys = active.map(|(&cell, _)| key(cell as i32 % SIDE, cell as i32 / SIDE));
        keys.collect()
    }
}
