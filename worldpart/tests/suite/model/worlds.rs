//! Random worlds, their later revisions, and random observers and limits.

use fastrand::Rng;
use openacre_worldpart::{
    CellKey, Channel, Grid, Layer, LayerState, NameId, Observer, Shape, Target, World,
    schedule::Limits,
};

use super::facts::Cell;
use crate::{
    fixture::{self, Sketch},
    rig::{layered, with_proxies},
};

pub(super) const STATES: [LayerState; 3] =
    [LayerState::Unloaded, LayerState::Loaded, LayerState::Active];

const NEAR_CELL_SIZE: f64 = 32.0;

/// The key of the same ground at the grid's first cell size.
pub(super) fn ground(cell: &Cell) -> CellKey {
    let mut key = cell.key;
    if cell.grid.name == "near" && cell.grid.cell_size != NEAR_CELL_SIZE {
        match key.level {
            0 => key.depth -= 1,
            _ => key.level += 1,
        }
    }
    key
}

/// A grid with proxies, a 3D one and one that is always loaded; with holes, small props, props that
/// reach out of their squares, split squares, layers, channels, and shared assets with finer levels.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) grids: Vec<Grid>,
    pub(super) layers: Vec<Layer>,
    cells: Vec<Sketch>,
    proxy_bytes: usize,
    /// The first grid is baked with cells twice as wide, of which `cells` are pieces.
    is_doubled: bool,
}

fn cell(random: &mut Rng, grid: &Grid, x: i32, z: i32) -> Sketch {
    let mut sketch = fixture::square(grid, x, z, random.usize(1..1500));
    match random.u8(..20) {
        0 | 1 => sketch.bounds.min = sketch.bounds.max.map(|at| at - 1.0),
        2 => sketch.bounds.max[0] += random.f64() * 100.0,
        3 | 4 => sketch.priority = random.i32(-2..3),
        5 => sketch.channels = vec![Channel::COLLISION],
        6..14 => sketch.channels.push(Channel::COLLISION),
        _ => {}
    }
    let assets = [1, 2, 3, 104, 105]
        .into_iter()
        .filter(|_| random.u8(..20) == 0);
    sketch
        .assets
        .extend(assets.map(|it| (it, 900 * u64::from(it % 100))));
    sketch.level_distance = (random.u8(..4) != 0).then(|| 1.0 + random.f32() * 150.0);
    sketch
}

fn split(whole: &Sketch) -> impl Iterator<Item = Sketch> + use<> {
    let whole = whole.clone();
    (0..4).map(move |corner| {
        let mut piece = whole.clone();
        (piece.key.x, piece.key.z) = (2 * whole.key.x + corner % 2, 2 * whole.key.z + corner / 2);
        piece.key.depth += 1;
        piece.bounds.max[0] = (piece.bounds.max[0] - f64::from(corner)).max(piece.bounds.min[0]);
        piece
    })
}

impl Source {
    pub(super) fn new(random: &mut Rng) -> Self {
        let mut grids = vec![
            Grid::new("near", NEAR_CELL_SIZE, random.f64() * 90.0),
            Grid::new("tall", 100.0, random.f64() * 200.0),
            Grid::new("always", 100.0, 0.0),
        ];
        (grids[0].hlod_levels, grids[1].hlod_levels) = (random.u16(..4), random.u16(..2));
        (grids[1].cell_height, grids[1].vertical_range) = (Some(50.0), Some(random.f64() * 80.0));
        grids[2].always_loaded = true;
        let mut layers = vec![Layer::new("night"), Layer::new("quest")];
        (layers[0].priority, layers[1].initial) = (random.i32(-1..3), STATES[random.usize(..3)]);
        let mut cells = vec![
            cell(random, &grids[2], 90, 90),
            cell(random, &grids[2], -1, 0),
        ];
        for (grid, half) in grids.iter_mut().zip([9, 3]) {
            grid.unload_delay = [0.0, 0.3][random.usize(..2)];
            for (x, z) in (-half..half).flat_map(|x| (-half..half).map(move |z| (x, z))) {
                for (layer, one_in) in [(NameId::NONE, 1), (layers[0].id(), 8), (layers[1].id(), 8)]
                {
                    let storeys = if grid.cell_height.is_some() {
                        -1..2
                    } else {
                        0..1
                    };
                    for y in storeys {
                        if random.u8(..one_in) != 0 || random.u8(..5) == 0 {
                            continue;
                        }
                        let mut sketch = cell(random, grid, x, z);
                        (sketch.key.layer, sketch.key.y) = (layer, y);
                        sketch.bounds.min[1] = f64::from(y) * 50.0;
                        sketch.bounds.max[1] = f64::from(y) * 50.0 + 40.0;
                        match random.u8(..25) {
                            0 => cells.extend(split(&sketch)),
                            _ => cells.push(sketch),
                        }
                    }
                }
            }
        }
        Self {
            grids,
            layers,
            cells,
            proxy_bytes: random.usize(1..1500),
            is_doubled: false,
        }
    }

    /// Changes, removes, splits and adds cells; and now and then changes a grid or a layer.
    pub(super) fn edit(&mut self, random: &mut Rng) {
        for _ in 0..[1, 3, 20, 300][random.usize(..4)] {
            let place = random.usize(..self.cells.len());
            match random.u8(..12) {
                0 if self.cells.len() > 100 => _ = self.cells.swap_remove(place),
                1 if self.cells[place].key.depth == 0 => {
                    let pieces = split(&self.cells.swap_remove(place));
                    self.cells.extend(pieces);
                }
                2 => {
                    let mut twin = self.cells[place].clone();
                    twin.key.group = NameId::of(&random.u64(..).to_string());
                    self.cells.push(twin);
                }
                _ => self.cells[place].payload = vec![random.u8(..2); random.usize(1..1500)],
            }
        }
        match random.u8(..24) {
            0 => self.grids[0].loading_range = random.f64() * 90.0,
            1 => self.layers[1].initial = STATES[random.usize(..3)],
            2..7 => self.proxy_bytes = random.usize(1..1500),
            7..13 => self.grids[0].hlod_levels = random.u16(..4),
            13 | 14 => self.grids[1].hlod_levels = random.u16(..3),
            15..19 => self.is_doubled ^= true,
            _ => {}
        }
    }

    pub(super) fn bake(&self) -> World {
        let (mut grids, mut cells) = (self.grids.clone(), self.cells.clone());
        if self.is_doubled {
            grids[0].cell_size *= 2.0;
            let near = cells.iter_mut().filter(|it| it.key.grid == grids[0].id());
            near.for_each(|it| it.key.depth += 1);
        }
        let of_grid = |grid: &Grid| {
            let cells = cells.iter().filter(|it| it.key.grid == grid.id());
            with_proxies(grid, cells.cloned().collect(), self.proxy_bytes)
        };
        let mut sketches: Vec<_> = grids.iter().flat_map(of_grid).collect();
        if self.is_doubled {
            // A cell with the same bytes at both sizes would have two keys for its ground.
            let near = sketches
                .iter_mut()
                .filter(|it| it.key.grid == grids[0].id());
            near.for_each(|it| it.payload[0] = u8::MAX);
        }
        layered(&grids, &self.layers, &sketches)
    }
}

pub(super) fn vector(random: &mut Rng, most: f64) -> [f64; 3] {
    [1.0, 0.3, 1.0].map(|share| (random.f64() * 2.0 - 1.0) * most * share)
}

pub(super) fn observer(random: &mut Rng) -> Observer {
    let mut it = Observer::from(vector(random, 350.0));
    for _ in 0..random.u8(..4) {
        match random.u8(..12) {
            0 => it.velocity = vector(random, 80.0),
            1 => (it.velocity, it.range_growth) = (vector(random, 30.0), random.f64()),
            2 => it.look_ahead = random.f64() * 2.0,
            3 => it.range_scale = random.f64() * 2.0,
            4 => it.priority = random.i32(-2..3),
            5 => it.target = Target::Loaded,
            6 => it.grids = Some(vec![["near", "tall"][random.usize(..2)].into()]),
            7 => it.must_have = Some(random.f64() * 60.0),
            8 => it.shape = Shape::Sphere,
            9 => it.shape = Shape::Square,
            10 => {
                let (facing, angle) = (vector(random, 1.0), 1.0 + random.f64() * 359.0);
                it.shape = Shape::Sector { facing, angle };
            }
            _ => {
                let size = vector(random, 200.0).map(f64::abs);
                it.shape = Shape::Volume { size };
            }
        }
    }
    it
}

pub(super) fn limits(random: &mut Rng, scale: u64) -> Limits {
    let mut maybe =
        |one_in: u8, most: u64| (random.u8(..one_in) == 0).then(|| random.u64(1..most * scale));
    let mut limits = Limits::default();
    limits.resident_bytes = maybe(2, 120_000);
    limits.loads_in_flight = maybe(3, 24);
    limits.bytes_in_flight = maybe(6, 40_000);
    limits.loads_per_tick = maybe(5, 24);
    limits.bytes_per_tick = maybe(6, 40_000);
    limits
}
