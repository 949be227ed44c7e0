//! What is true of a world and of an observer, by plain geometry on every cell.

use std::{collections::BTreeMap, rc::Rc};

use openacre_worldpart::{
    Bounds, CellKey, Channel, Channels, ContentHash, FinerLevel, Grid, Observer, Shape, World,
};

pub(super) fn channel_sets() -> [Channels; 3] {
    [
        Channels::ALL,
        Channel::COLLISION.into(),
        Channel::RENDER.into(),
    ]
}

/// One revision of one cell.
pub(super) struct Cell {
    pub(super) key: CellKey,
    pub(super) hash: ContentHash,
    pub(super) grid: Grid,
    pub(super) bounds: Bounds,
    /// For each of the channel sets; `None` if it is nothing to such a client.
    pub(super) bytes: [Option<u64>; 3],
    /// Its own and its layer's.
    pub(super) priority: i32,
    pub(super) assets: Vec<(ContentHash, u64, Channel)>,
    pub(super) levels: Vec<FinerLevel>,
}

#[derive(Default)]
pub(super) struct Facts {
    pub(super) cells: BTreeMap<CellKey, Rc<Cell>>,
    pub(super) children: BTreeMap<CellKey, Vec<Rc<Cell>>>,
}

impl Facts {
    pub(super) fn of(world: &World) -> Self {
        let mut facts = Self::default();
        for id in world.blocks().unwrap() {
            for cell in world.block(id).unwrap().cells() {
                let key = cell.key();
                let bytes = |set: Channels| {
                    let takes_level = key.level == 0 || set.contains(Channel::RENDER);
                    (takes_level && cell.channels().intersects(set)).then(|| cell.bytes_in(set))
                };
                let layer = world.layers().iter().find(|it| it.id() == key.layer);
                let cell = Rc::new(Cell {
                    key,
                    hash: cell.hash(),
                    grid: world.grid(key.grid).unwrap().clone(),
                    bounds: cell.bounds(),
                    bytes: channel_sets().map(bytes),
                    priority: cell.priority() + layer.map_or(0, |it| it.priority),
                    assets: cell
                        .assets()
                        .map(|it| (it.hash(), it.bytes(), it.channel()))
                        .collect(),
                    levels: cell.finer_levels().collect(),
                });
                if key.level < cell.grid.hlod_levels {
                    facts
                        .children
                        .entry(key.parent())
                        .or_default()
                        .push(cell.clone());
                }
                facts.cells.insert(key, cell);
            }
        }
        facts
    }
}

impl Cell {
    /// From `at` to the nearest point of its bounds.
    pub(super) fn offset(&self, at: [f64; 3]) -> [f64; 3] {
        [0, 1, 2]
            .map(|axis| at[axis].clamp(self.bounds.min[axis], self.bounds.max[axis]) - at[axis])
    }

    pub(super) fn distance(&self, observer: &Observer) -> f64 {
        let [x, y, z] = self.offset(observer.position);
        let has_height = self.grid.vertical_range.is_some()
            || matches!(observer.shape, Shape::Sphere | Shape::Volume { .. });
        (x * x + z * z + if has_height { y * y } else { 0.0 }).sqrt()
    }

    fn is_chosen_by(&self, observer: &Observer) -> bool {
        let is_chosen = |names: &Vec<String>| names.contains(&self.grid.name);
        !self.grid.always_loaded && observer.grids.as_ref().is_none_or(is_chosen)
    }

    /// Whether it is within an observer's shape at `at`, with every range longer by `more`.
    fn is_within(&self, observer: &Observer, at: [f64; 3], more: f64) -> bool {
        let (level, [x, y, z]) = (self.key.level, self.offset(at).map(f64::abs));
        let grown = |range: f64| range * observer.range_scale + more;
        let range = grown(self.grid.range_at(level));
        let fits = (self.grid.vertical_range_at(level)).is_none_or(|range| y <= grown(range));
        match observer.shape {
            Shape::Sphere => fits && (x * x + y * y + z * z).sqrt() <= range,
            Shape::Square => fits && x.max(z) <= range,
            Shape::Volume { size } => (0..3).all(|axis| [x, y, z][axis] <= size[axis] / 2.0 + more),
            _ => fits && (x * x + z * z).sqrt() <= range,
        }
    }

    /// For a sector, only if its nearest point is in the slice, which is less than the whole truth.
    fn is_in_slice(&self, observer: &Observer, at: [f64; 3]) -> bool {
        let ([x, _, z], Shape::Sector { facing, angle }) = (self.offset(at), observer.shape) else {
            return true;
        };
        let turn = (facing[0] * z - facing[2] * x).atan2(facing[0] * x + facing[2] * z);
        x.hypot(z) <= observer.must_have.unwrap_or(0.0) || turn.abs().to_degrees() <= angle / 2.0
    }

    pub(super) fn is_in_range(&self, observer: &Observer) -> bool {
        self.is_within(observer, observer.position, 0.0)
            && self.is_chosen_by(observer)
            && self.is_in_slice(observer, observer.position)
    }

    fn path(observer: &Observer) -> (impl Iterator<Item = [f64; 3]>, f64) {
        let steps = if observer.velocity == [0.0; 3] { 0 } else { 16 };
        let at = move |step: u32| {
            let seconds = observer.look_ahead * f64::from(step) / 16.0;
            [0, 1, 2].map(|axis| observer.position[axis] + observer.velocity[axis] * seconds)
        };
        let speed = observer
            .velocity
            .iter()
            .map(|it| it * it)
            .sum::<f64>()
            .sqrt();
        ((0..=steps).map(at), speed)
    }

    /// Whether it is in range now, or will be within the look-ahead.
    pub(super) fn is_ahead(&self, observer: &Observer) -> bool {
        let (mut path, speed) = Self::path(observer);
        let growth = match observer.shape {
            Shape::Volume { .. } => 0.0,
            _ => speed * observer.range_growth,
        };
        self.is_chosen_by(observer)
            && path.any(|at| self.is_within(observer, at, growth) && self.is_in_slice(observer, at))
    }

    /// Whether an observer may want one of its finer levels, margins included.
    pub(super) fn may_want(&self, level: &FinerLevel, observer: &Observer) -> bool {
        let margins = self.grid.holding_range(self.key.level) - self.grid.range_at(self.key.level);
        let lead = Self::path(observer).1 * observer.look_ahead;
        let range = f64::from(level.distance) * observer.range_scale;
        self.is_chosen_by(observer) && self.distance(observer) <= range + margins + lead
    }

    /// Whether an observer may want it, margins included.
    pub(super) fn may_be_near(&self, observer: &Observer) -> bool {
        let (mut path, speed) = Self::path(observer);
        let level = self.key.level;
        let mut more = self.grid.holding_range(level) - self.grid.range_at(level);
        if speed > 0.0 {
            // The test takes in a little more round a slanted path.
            more += speed * (observer.range_growth + observer.look_ahead);
        }
        self.is_chosen_by(observer) && path.any(|at| self.is_within(observer, at, more))
    }
}
