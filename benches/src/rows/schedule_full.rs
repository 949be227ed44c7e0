//! As `schedule.tick`, with three grids, two HLOD levels, a layer, look-ahead and a binding budget.

use std::collections::BTreeMap;

use openacre_worldpart::{
    Bounds, CellBuilder, CellKey, Channel, ContentHash, Grid, Layer, NameId, WorldWriter,
};
use rustc_hash::FxHashSet;

use super::schedule::{Ours, SIDE, TICK_RATE, Walker, side};
use crate::{
    Named, named,
    worlds::{self, CELL_SIZE, RANGE},
};

const CELL_BYTES: u64 = 256;
/// About three quarters of what a client's ten observers want.
const BUDGET: u64 = 7000 * CELL_BYTES;
const TOP: u32 = 2;

/// Each grid at each level: its name, level, cell size and range. The last two are the same squares,
/// and the very last is on a layer.
const TIERS: [(&str, u16, f64, f64); 6] = [
    ("ground", 0, CELL_SIZE, RANGE),
    ("ground", 1, 2.0 * CELL_SIZE, 2.0 * RANGE),
    ("ground", 2, 4.0 * CELL_SIZE, 4.0 * RANGE),
    ("landmarks", 0, 640.0, 2560.0),
    ("props", 0, 128.0, 384.0),
    ("props", 0, 128.0, 384.0),
];

/// A tier, a row and a column, in 10 bits each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Square(u32);

impl Square {
    fn new(tier: u32, x: i32, z: i32) -> Self {
        Self(tier << 20 | (z as u32) << 10 | x as u32)
    }

    fn parts(self) -> (u32, i32, i32) {
        (
            self.0 >> 20,
            (self.0 & 1023) as i32,
            (self.0 >> 10 & 1023) as i32,
        )
    }

    fn count(tier: u32) -> i32 {
        (f64::from(SIDE) * CELL_SIZE / TIERS[tier as usize].2) as i32
    }

    fn all(tier: u32) -> impl Iterator<Item = Self> {
        let count = Self::count(tier);
        (0..count * count).map(move |it| Self::new(tier, it % count, it / count))
    }

    fn key(self) -> CellKey {
        let (tier, x, z) = self.parts();
        let (name, level, ..) = TIERS[tier as usize];
        let mut key = CellKey::new(NameId::of(name), x, z);
        (key.level, key.layer) = (
            level,
            if tier == 5 {
                NameId::of("night")
            } else {
                NameId::NONE
            },
        );
        key
    }

    fn bounds(self) -> Bounds {
        let (tier, x, z) = self.parts();
        let size = TIERS[tier as usize].2;
        let min = [f64::from(x) * size, 0.0, f64::from(z) * size];
        let max = min.map(|at| at + size);
        Bounds { min, max }
    }

    fn children(self) -> [Self; 4] {
        let (tier, x, z) = self.parts();
        [0, 1, 2, 3].map(|corner| Self::new(tier - 1, 2 * x + corner % 2, 2 * z + corner / 2))
    }
}

fn bake() -> tempfile::TempDir {
    let mut grids = [0, 3, 4].map(|tier| Grid::new(TIERS[tier].0, TIERS[tier].2, TIERS[tier].3));
    grids[0].hlod_levels = TOP as u16;
    let folder = worlds::scratch_folder();
    let mut writer = WorldWriter::open(folder.path(), &grids).unwrap();
    writer.set_layers(&[Layer::new("night")]).unwrap();
    let mut blocks = BTreeMap::<_, Vec<_>>::new();
    for square in (0..TIERS.len() as u32).flat_map(Square::all) {
        blocks.entry(square.key().block()).or_default().push(square);
    }
    let build = |square: Square| {
        let mut cell = CellBuilder::new(square.key(), square.bounds().min, square.bounds());
        cell.section(*b"fill", 1, Channel::RENDER, vec![1; 80]);
        cell.finish()
    };
    for squares in blocks.values() {
        let plans: Vec<_> = squares
            .iter()
            .map(|it| (it.key(), ContentHash::default()))
            .collect();
        let build_all = |stale: &[usize]| stale.iter().map(|&it| build(squares[it])).collect();
        writer.write_block(&plans, build_all).unwrap();
    }
    let world = writer.commit().unwrap().world;
    assert_eq!(world.cell_bytes(), world.cell_count() * CELL_BYTES);
    folder
}

/// The budget binds and is filled; all ground in view is shown exactly once; and each observer has
/// the full detail of every grid and layer round it, and a second ahead of it.
fn check(active: &FxHashSet<CellKey>, walkers: &[Walker]) {
    let ancestors = active
        .iter()
        .filter(|key| key.grid == NameId::of("ground"))
        .flat_map(|&key| {
            std::iter::successors(Some(key), |it| {
                (u32::from(it.level) < TOP).then(|| it.parent())
            })
        });
    let held: FxHashSet<_> = ancestors.chain(active.iter().copied()).collect();
    let bytes = held.len() as u64 * CELL_BYTES;
    assert!(
        (BUDGET * 97 / 100..=BUDGET).contains(&bytes),
        "{bytes} bytes are held"
    );
    let distance = |square: Square| {
        let ends = walkers.iter().flat_map(|it| [it.position, tip(it)]);
        ends.map(|at| square.bounds().horizontal_distance(at))
            .fold(f64::INFINITY, f64::min)
    };
    for top in Square::all(TOP).filter(|&it| distance(it) <= TIERS[TOP as usize].3) {
        for middle in top.children() {
            for line in middle.children().map(|cell| [cell, middle, top]) {
                assert_eq!(
                    line.iter().filter(|it| active.contains(&it.key())).count(),
                    1
                );
            }
        }
    }
    let mut near = [0, 3, 4, 5]
        .into_iter()
        .flat_map(Square::all)
        .filter(|&it| distance(it) <= 200.0);
    assert!(near.all(|square| active.contains(&square.key())));
}

fn tip(walker: &Walker) -> [f64; 3] {
    [0, 1, 2].map(|axis| walker.position[axis] + walker.velocity[axis])
}

pub(super) fn full() -> Vec<Named> {
    let (mean, worst) = side(Ours::new(bake(), Some(BUDGET)), 4 * TICK_RATE, check);
    vec![named("a tick", mean), named("the worst", worst)]
}
